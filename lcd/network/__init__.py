"""Networks in which some nodes are hidden: their conditionals, exact inference, and fitting.

``em``, ``fisher`` and ``covariance`` know no model, and serve every estimator of the package.
"""

from lcd.network.conditionals import Conditional, FreeTable, Logistic
from lcd.network.errors import Errors
from lcd.network.fitting import Fit, fit_network
from lcd.network.inference import Inference

__all__ = ["Conditional", "Errors", "Fit", "FreeTable", "Inference", "Logistic", "fit_network"]
