"""What a parameter and an edge cost, in units of chi-square."""

import math

from scipy.special import chdtri

from lcd.latent.constants import LEVEL, MISFIT_PRICE


def dispersion(chi_square: float, df: float) -> float:
    """Misfit per degree of freedom, or 1 if chance can account for it."""
    df = max(df, 1)
    return float(chi_square / df) if chi_square > chdtri(df, LEVEL) else 1.0


def price_of_parameter(n: float, dispersion: float) -> float:
    """BIC's price, raised where no model fits, so that more rows stop buying more latents."""
    return math.log(n) + MISFIT_PRICE * (dispersion - 1)


def price_of_edge(n: float, df: int) -> float:
    """BIC's price once, and AIC's for each parameter. Misfit is no reason to omit an edge."""
    return math.log(n) + 2 * df
