"""The forms that a node's distribution given its parents may take.

Every form yields a table, with an axis for each parent and the node's last, so inference never
needs to know which it is.
"""

import math
from typing import Protocol

import numpy as np

TINY = 1e-12  # no probability is exactly zero, from where EM could never move it


class Conditional(Protocol):
    """A family of tables. EM needs the first two methods, and standard errors the third."""

    def fit(self, counts: np.ndarray) -> np.ndarray:
        """The M step: the family's likeliest table, given expected counts of the same shape."""

    def n_parameters(self, shape: tuple[int, ...]) -> int:
        """The number of free parameters in a table of this shape."""

    def basis(self, shape: tuple[int, ...]) -> np.ndarray:
        """What each parameter adds to the table's logarithms, as (parameters, *shape)."""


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
