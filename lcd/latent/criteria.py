"""How far misfit discounts the evidence, and the prices of parameters and edges."""

import math
from typing import NamedTuple

from scipy.special import chdtri

from lcd.latent.constants import LEVEL


def dispersion(chi_square: float, df: float) -> float:
    """Misfit per degree of freedom, or 1 if chance can account for it."""
    df = max(df, 1)
    return float(chi_square / df) if chi_square > chdtri(df, LEVEL) else 1.0


class Misfit(NamedTuple):
    """How badly the columns fit their latents, whatever the graph among those."""

    overall: float  # the dispersion of the columns' associations
    stray: float  # the same for each column's associations with the other nodes alone
    reliability: float  # the share of a node's variance that its columns recover, on average


def inflation(misfit: Misfit) -> float:
    """The factor φ by which misfit multiplies every variance, so that n rows count as n / φ.

    Each column of a latent gives its own estimate of an association with another node. Where
    those disagree d times as much as chance allows, their mean is d times as uncertain. That
    holds for the part of the variance that the columns bring, which is about 1 - reliability
    for each end of an edge. As d - 1 grows in step with n, more rows do not shrink this doubt
    (Wu and Browne 2015).
    """
    d = max(misfit.overall, misfit.stray)
    return 1 + 2 * (1 - misfit.reliability) * (d - 1)


def price_of_parameter(n: float, dispersion: float) -> float:
    """BIC's price, where a dispersion of d divides both the chi-square and the rows by d."""
    return dispersion * math.log(max(n / dispersion, math.e))


def price_of_edge(n: float, df: int, inflation: float = 1.0) -> float:
    """BIC's price once, and AIC's for each parameter.

    BIC's is a part of the evidence, so the inflation divides it as it does a chi-square. That
    leaves AIC for a rough model, in which no edge is likely to be exactly zero.
    """
    return math.log(n) / inflation + 2 * df
