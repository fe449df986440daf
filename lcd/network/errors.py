"""Standard errors of a fitted network, and of anything computed from it.

A row's *score* is the derivative of its log-likelihood. The scores' weighted products estimate
the information A. With survey weights, the estimates' covariance is the sandwich A⁻¹ B A⁻¹
(Binder 1983), where B has the weights squared. Without them B = A.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from lcd.data import Table
from lcd.graphs import Network
from lcd.names import Name
from lcd.network.conditionals import Conditional, FreeTable
from lcd.network.inference import Inference

Z = 1.96  # standard errors to each side of a 95% interval
STEP = 1e-5  # of a numerical derivative
_CHUNK = 2_000  # rows at a time
_RIDGE = 0.01  # a prior of ±10 on each log-odds, so that what the data cannot tell stays finite


class Errors:
    """The sampling covariance of a network's parameters, given the rows it was fitted to.

    Attributes
    ----------
    information, covariance : arrays (parameters, parameters)
        A, and the estimates' covariance. Node v has the parameters ``places[v]``.
    """

    def __init__(
        self,
        network: Network,
        table: Table,
        conditionals: Mapping[Name, Conditional] | None = None,
    ) -> None:
        self.network, self.table = network, table
        self._slopes: dict[Name, np.ndarray] = {}  # of each table's logarithms
        self.places, size = dict[Name, np.ndarray](), 0
        for v, chances in network.tables.items():
            basis = (conditionals or {}).get(v, FreeTable()).basis(chances.shape)
            self._slopes[v] = basis - (basis * chances).sum(axis=-1, keepdims=True)
            self.places[v], size = size + np.arange(len(basis)), size + len(basis)
        self.information, spread = np.zeros((2, size, size))
        for rows, scores in self.scores():
            self.information += (scaled := scores * np.sqrt(table.counts[rows])) @ scaled.T
            if table.squares is not None:
                spread += scores * table.squares[rows] @ scores.T
        ridge = _RIDGE * np.eye(size)
        self.inverse = self.covariance = np.linalg.inv(self.information + ridge)
        if table.squares is not None:
            self.covariance = self.inverse @ (spread + ridge) @ self.inverse

    def scores(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Some rows at a time, their scores as (parameters, rows).

        A score is the complete row's, averaged over what the row leaves hidden (Louis 1982).
        """
        network, table = self.network, self.table
        for first in range(0, len(table.codes), _CHUNK):
            rows, parts = slice(first, first + _CHUNK), []
            inference = Inference(network, table.names, table.codes[rows])
            families = inference.family_posteriors(network.tables)
            for v, slopes in self._slopes.items():
                if v in families:
                    joint = families[v]
                else:
                    parent = families[network.parents[v][0]]
                    given = table.codes[rows, table.index(v)] == np.c_[: network.sizes[v]]
                    joint = parent.reshape(-1, *parent.shape[-2:]).sum(axis=0)[:, None] * given
                parts.append(np.tensordot(slopes, joint, slopes.ndim - 1))
            yield rows, np.vstack(parts)

    def of_table(self, node: Name) -> np.ndarray:
        """The standard error of each entry of a node's table."""
        return self._spread(self._slopes[node] * self.network.tables[node], self.places[node])

    def of(
        self, function: Callable[[Network], np.ndarray], nodes: Iterable[Name]
    ) -> np.ndarray:
        """The standard errors of a function of the tables of ``nodes``, by the delta method."""
        nodes, value, slopes = list(nodes), function(self.network), []
        for v in nodes:
            for slope in self._slopes[v]:
                moved = self.network.with_table(v, self.network.tables[v] * (1 + STEP * slope))
                slopes.append((function(moved) - value) / STEP)
        return self._spread(np.array(slopes), np.concatenate([self.places[v] for v in nodes]))

    def _spread(self, slopes: np.ndarray, places: np.ndarray) -> np.ndarray:
        pulled = np.tensordot(self.covariance[np.ix_(places, places)], slopes, 1)
        return np.sqrt(np.maximum((slopes * pulled).sum(axis=0), 0))
