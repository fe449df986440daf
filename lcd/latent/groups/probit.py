"""A trait in groups, as the tables of a network: chapter 14's model, on a grid of values.

In group g the trait θ is normal, with a mean and a spread of its own. A column's response is
linear in θ with standard normal noise, and is cut at thresholds:

    P(X <= k | θ) = Φ(τ_k - a θ).

So a group that is piled at a scale's floor lies far below the lowest threshold, and its spread
is read from how many of its people rise above that on several columns at once.
"""

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from lcd.latent.ordinal import density
from lcd.network.conditionals import TINY, TOLERANCE
from lcd.network.fisher import Expansion, fisher_scoring

#: The trait's values, in about the standard deviations of all the groups together.
POINTS = np.linspace(-6, 6, 37)
_LEAST_SPREAD = 0.25  # a narrower curve would slip between the points
_PRIOR_ROWS = 1e-3  # of each answer at θ = 0, so that one never given has finite thresholds


class Normal:
    """P(trait | group), as (groups, points).

    Only the groups' differences can be told: the columns could make up for any shift and
    stretch of the whole scale. So one mean and one spread do not count as parameters.
    """

    def fit(self, counts: np.ndarray) -> np.ndarray:
        means, spreads = moments(counts / counts.sum(axis=1, keepdims=True))
        z = (POINTS - means[:, None]) / spreads.clip(_LEAST_SPREAD)[:, None]
        return softmax(-(z**2) / 2, axis=1)

    def n_parameters(self, shape: tuple[int, ...]) -> int:
        return 2 * (shape[0] - 1)

    def basis(self, shape: tuple[int, ...]) -> np.ndarray:
        each_group = np.eye(shape[0])[1:, :, None]  # but the first, which sets the scale
        return np.vstack([each_group * POINTS, each_group * POINTS**2])


class Probit:
    """P(answer | trait), as (points, categories). The parameters are a, τ_1, τ_2 and so on.

    They are kept from one M step to the next, and ``basis`` is that of the last.
    """

    def __init__(self, n_categories: int) -> None:
        equal_shares = ndtri(np.arange(1, n_categories) / n_categories)
        self._parameters = np.r_[0.0, equal_shares]

    def fit(self, counts: np.ndarray) -> np.ndarray:
        """The log-likelihood is concave, so there is one maximum."""
        counts = counts + _PRIOR_ROWS * (POINTS == 0)[:, None]
        totals = counts.sum(axis=1, keepdims=True)

        def cost(parameters: np.ndarray) -> float:
            if (np.diff(parameters[1:]) <= 0).any():  # two thresholds have crossed
                return np.inf
            return -2 * np.vdot(counts, np.log(probit_table(parameters)))

        def expansion(parameters: np.ndarray) -> Expansion:
            scores = _scores(parameters).reshape(-1, counts.size)  # (parameters, cells)
            information = (scores * (totals * probit_table(parameters)).ravel()) @ scores.T
            return scores @ counts.ravel(), information + TINY * np.eye(len(scores)), cost

        self._parameters, _ = fisher_scoring(self._parameters, expansion, TOLERANCE)
        return probit_table(self._parameters)

    @property
    def slope(self) -> float:
        return float(self._parameters[0])

    def n_parameters(self, shape: tuple[int, ...]) -> int:
        return len(self._parameters)

    def basis(self, shape: tuple[int, ...]) -> np.ndarray:
        return _scores(self._parameters)


def _scores(parameters: np.ndarray) -> np.ndarray:
    """The derivatives of the table's logarithms, as (parameters, points, categories)."""
    # Raising τ_k moves its density from answer k + 1 to answer k.
    moved = -np.diff(np.eye(len(parameters)), axis=0)  # (thresholds, categories)
    by_threshold = density(_limits(parameters)).T[:, :, None] * moved[:, None, :]
    # Raising a is like lowering every threshold by θ.
    by_slope = -POINTS[:, None] * by_threshold.sum(axis=0)
    return np.vstack([by_slope[None], by_threshold]) / probit_table(parameters)


def moments(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of distributions over the points."""
    mean = chances @ POINTS
    return mean, np.sqrt(np.abs(chances @ POINTS**2 - mean**2))


def probit_table(parameters: np.ndarray) -> np.ndarray:
    """P(answer | θ) at each of the points."""
    below = ndtr(_limits(parameters))
    return np.diff(below, prepend=0, append=1).clip(TINY)


def _limits(parameters: np.ndarray) -> np.ndarray:
    """τ_k - a θ, as (points, thresholds)."""
    return parameters[1:] - parameters[0] * POINTS[:, None]
