"""The sampling covariance of any estimates: the sandwich, and the delta method.

Estimates solve an equation Σ w s(θ) = 0, in which each row has a weight w and a *score* s. For
maximum likelihood the score is the derivative of the row's log-likelihood. The estimates'
covariance is the sandwich A⁻¹ B A⁻ᵀ (Binder 1983). The *information* A is how fast the sum
falls as θ moves, and the *meat* B = Σ w² s s' is the sum's variance.

With sampling units or strata, B is instead the variance of the units' totals of w s.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from lcd.data import Table

Z = 1.96  # standard errors to each side of a 95% interval
STEP = 1e-5  # of a numerical derivative


class ScoreSums(NamedTuple):
    """Sums over the rows. Without survey weights, the two matrices are the same."""

    gradient: np.ndarray  # Σ w s, as (parameters,): zero at the estimates
    information: np.ndarray  # Σ w s s', which estimates A if the scores are a likelihood's
    meat: np.ndarray  # Σ w² s s' or the design's variance, as (parameters, parameters)


def sum_scores(
    scores_of: Callable[[slice], np.ndarray], table: Table, block_size: int = 2_000
) -> ScoreSums:
    """Add up the rows' scores, a block of rows at a time, which bounds the memory.

    ``scores_of(rows)`` gives those of ``table.codes[rows]``, as (parameters, rows). If it gives
    the rows' influences A⁻¹ s instead, the meat is already the whole sandwich.
    """
    gradient = information = meat = unit_totals = np.zeros(())
    for first in range(0, len(table.codes), block_size):
        rows = slice(first, first + block_size)
        scores = scores_of(rows)
        gradient = gradient + scores @ table.counts[rows].astype(scores.dtype)
        information = information + _outer_products(scores, table.counts[rows])
        if table.design is not None:
            # (units, rows) @ (rows, parameters)
            unit_totals = unit_totals + table.design.weights[rows].T @ scores.T
        elif table.squares is not None:
            meat = meat + _outer_products(scores, table.squares[rows])
    if table.design is not None:
        meat = table.design.covariance(unit_totals)
    elif table.squares is None:
        meat = information
    return ScoreSums(gradient, information, meat)


def z_value(table: Table) -> float:
    """How many standard errors a 95% interval reaches to each side: more if units are few."""
    if np.isinf(table.degrees_of_freedom):
        return Z
    return float(special.stdtrit(table.degrees_of_freedom, 0.975))


def rao_scott(
    statistic: float, simple: np.ndarray, covariance: np.ndarray, table: Table
) -> float:
    """Correct a test of q estimates for the weights and the design (Rao and Scott 1984).

    ``statistic`` is a likelihood ratio or a Wald statistic that takes the sample as simple.
    ``simple`` is the (q, q) covariance that it assumes, a block of A⁻¹, and ``covariance`` is
    that block of the sandwich. The result is again chi-square, with q degrees of freedom.
    A Wald statistic from the sandwich itself would reject too often unless units far exceed q.
    """
    effects = np.linalg.solve(simple, covariance)  # its eigenvalues are the design effects
    ratio = max(statistic, 0) / np.trace(effects)
    df = np.trace(effects) ** 2 / np.trace(effects @ effects)  # Satterthwaite's
    if np.isinf(table.degrees_of_freedom):
        p_value = special.chdtrc(df, df * ratio)
    else:
        p_value = special.fdtrc(df, df * table.degrees_of_freedom, ratio)
    if p_value == 0:  # past what a float can hold
        return float(len(effects) * ratio)
    return float(special.chdtri(len(effects), p_value))


def sandwich(information: np.ndarray, meat: np.ndarray, ridge: float = 0.0) -> np.ndarray:
    """The covariance A⁻¹ B A⁻ᵀ, as (parameters, parameters).

    ``ridge`` is the precision of a prior on each parameter. It keeps what the data cannot tell
    from being infinite.
    """
    prior = ridge * np.eye(len(information))
    bread = np.linalg.inv(information + prior)
    return bread if meat is information else delta_method(bread, meat + prior)


def delta_method(derivatives: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The covariance J V J' of some values, whose derivatives J are (values, parameters)."""
    return derivatives @ covariance @ derivatives.T


def jacobian(function: Callable[[np.ndarray], np.ndarray], point: np.ndarray) -> np.ndarray:
    """A function's derivatives at a point by forward differences, as (values, parameters)."""
    value = np.ravel(function(point))
    derivatives = np.empty((len(value), len(point)))
    for j, nudge in enumerate(STEP * np.eye(len(point))):
        derivatives[:, j] = (np.ravel(function(point + nudge)) - value) / STEP
    return derivatives


def _outer_products(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ w s s'. A matrix times its own transpose takes half the time of another product."""
    scaled = scores * np.sqrt(weights, dtype=scores.dtype)
    return scaled @ scaled.T
