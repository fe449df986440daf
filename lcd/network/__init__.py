"""Networks in which some nodes are hidden: their conditionals, exact inference, and EM."""

from lcd.network.conditionals import Conditional, FreeTable, Logistic
from lcd.network.em import Fit, fit_network
from lcd.network.errors import Errors
from lcd.network.inference import Inference

__all__ = ["Conditional", "Errors", "Fit", "FreeTable", "Inference", "Logistic", "fit_network"]
