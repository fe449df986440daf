"""The forms that a node's distribution given its parents may take.

Every form yields a table, with an axis for each parent and the node's last, so inference never
needs to know which it is.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from lcd.names import Name
from lcd.network.fisher import Expansion, fisher_scoring

TINY = 1e-12  # no probability is exactly zero, from where EM could never move it
_RIDGE = 1e-3  # keeps a log-odds finite when some answer is never given
TOLERANCE = 3e-4  # of an M step: after one that gains so little, the next would gain its square


class Conditional(Protocol):
    """A family of tables. EM needs the first two methods, and standard errors the third."""

    def fit(self, counts: np.ndarray) -> np.ndarray:
        """The M step: the family's likeliest table, given expected counts of the same shape."""

    def n_parameters(self, shape: tuple[int, ...]) -> int:
        """The number of free parameters in a table of this shape."""

    def basis(self, shape: tuple[int, ...]) -> np.ndarray:
        """What each parameter adds to the table's logarithms, as (parameters, *shape)."""


Forms = Mapping[Name, Conditional]  # by node; one that is left out has a free table


class FreeTable:
    """Any distribution, for each combination of the parents' states."""

    def fit(self, counts: np.ndarray) -> np.ndarray:
        counts = counts + TINY
        return counts / counts.sum(axis=-1, keepdims=True)

    def n_parameters(self, shape: tuple[int, ...]) -> int:
        return math.prod(shape[:-1]) * (shape[-1] - 1)

    def basis(self, shape: tuple[int, ...]) -> np.ndarray:
        cells = np.eye(math.prod(shape)).reshape(-1, shape[-1], *shape)
        return cells[:, 1:].reshape(-1, *shape)


class Logistic:
    """Log-odds that add over the parents: log P(y | x) = a(y) + Σ f(x_i)' B_i g(y) + constant.

    ``features`` has a matrix (states, features) for each parent, f, and the node's last, g.
    With an indicator for each state but the first, this is multinomial logistic regression.
    With one score for each of the node's states it is *ordered*: the adjacent-category model
    (Agresti 2013, section 8.3).
    """

    def __init__(self, features: Sequence[np.ndarray]) -> None:
        self.features = list(features)
        *parents, self._g = self.features
        states = np.indices([len(f) for f in parents]).reshape(len(parents), -1)
        # x has a row for each combination of the parents' states, with all their features.
        self._x = np.hstack([f[own] for f, own in zip(parents, states, strict=True)])
        # θ holds a for each state but the first, and then B. Each fit starts from the last.
        self._theta = np.zeros(len(self._g) - 1 + self._x.shape[1] * self._g.shape[1])

    def fit(self, counts: np.ndarray) -> np.ndarray:
        """On the combinations of the parents' states that occur."""
        flat = counts.reshape(len(self._x), -1)
        x = self._x[flat.any(axis=1)]
        flat = flat[flat.any(axis=1)]  # (combinations, states)
        statistics = self._statistics(x)

        def cost(theta: np.ndarray) -> float:
            return _RIDGE * theta @ theta - 2 * np.vdot(flat, self._logs(x, theta))

        def expansion(theta: np.ndarray) -> Expansion:
            chances = np.exp(self._logs(x, theta))
            expected = chances * flat.sum(axis=1, keepdims=True)
            # With t centred given x, the gradient is Σ n t, and the information Σ E[n] t t'.
            t = (statistics - chances[:, None] @ statistics).reshape(flat.size, -1)
            gradient = flat.ravel() @ t - _RIDGE * theta
            information = t.T * expected.ravel() @ t + _RIDGE * np.eye(len(theta))
            return gradient, information, cost

        self._theta, _ = fisher_scoring(self._theta, expansion, TOLERANCE)
        return np.exp(self._logs(self._x, self._theta)).reshape(counts.shape)

    def n_parameters(self, shape: tuple[int, ...]) -> int:
        return len(self._theta)

    def basis(self, shape: tuple[int, ...]) -> np.ndarray:
        return np.moveaxis(self._statistics(self._x), -1, 0).reshape(-1, *shape)

    def _statistics(self, x: np.ndarray) -> np.ndarray:
        """What each parameter adds to the log-odds, as (combinations, states, parameters)."""
        intercepts = np.tile(np.eye(len(self._g))[:, 1:], (len(x), 1, 1))
        slopes = np.einsum("ci,sj->csij", x, self._g).reshape(len(x), len(self._g), -1)
        return np.dstack([intercepts, slopes])

    def _logs(self, x: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """log P(y | x), as (combinations, states)."""
        first_slope = len(self._g) - 1
        odds = x @ theta[first_slope:].reshape(x.shape[1], -1) @ self._g.T
        odds[:, 1:] += theta[:first_slope]
        return odds - np.logaddexp.reduce(odds, axis=1, keepdims=True)
