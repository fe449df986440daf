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

Function = Callable[[Network], np.ndarray]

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
    gradient : array (parameters)
        The sum of the scores, which is zero at a maximum.
    slopes : dict of arrays (parameters of the node, *its table)
        The derivatives of each table's logarithms.
    """

    def __init__(
        self,
        network: Network,
        table: Table,
        conditionals: Mapping[Name, Conditional] | None = None,
        ridge: float = _RIDGE,
        covariance: np.ndarray | None = None,
    ) -> None:
        self.network, self.table = network, table
        self.slopes: dict[Name, np.ndarray] = {}
        self.places, size = dict[Name, np.ndarray](), 0
        for v, chances in network.tables.items():
            basis = (conditionals or {}).get(v, FreeTable()).basis(chances.shape)
            self.slopes[v] = basis - (basis * chances).sum(axis=-1, keepdims=True)
            self.places[v], size = size + np.arange(len(basis)), size + len(basis)
        if covariance is not None:  # of a saved model, which has no rows
            self.covariance = covariance
            return
        self.information, spread = np.zeros((2, size, size))
        self.gradient = np.zeros(size)
        for rows, scores in self.scores():
            self.gradient += scores @ table.counts[rows]
            self.information += (scaled := scores * np.sqrt(table.counts[rows])) @ scaled.T
            if table.squares is not None:
                spread += scores * table.squares[rows] @ scores.T
        prior = ridge * np.eye(size)
        self.inverse = self.covariance = np.linalg.inv(self.information + prior)
        if table.squares is not None:
            self.covariance = self.inverse @ (spread + prior) @ self.inverse

    def scores(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Some rows at a time, their scores as (parameters, rows).

        A score is the complete row's, averaged over what the row leaves hidden (Louis 1982).
        """
        network, table = self.network, self.table
        slopes = {v: s.reshape(-1, network.tables[v].size).T for v, s in self.slopes.items()}
        for first in range(0, len(table.codes), _CHUNK):
            rows = slice(first, first + _CHUNK)
            inference = Inference(network, table.names, table.codes[rows])
            yield rows, np.hstack([*inference.averages(network.tables, slopes).values()]).T

    def of_table(self, node: Name) -> np.ndarray:
        """The standard error of each entry of a node's table."""
        slopes, places = self.slopes[node] * self.network.tables[node], self.places[node]
        pulled = np.tensordot(self.covariance[np.ix_(places, places)], slopes, 1)
        return np.sqrt(np.abs((slopes * pulled).sum(axis=0)))

    def of(self, function: Function, nodes: Iterable[Name]) -> np.ndarray:
        """The standard errors of a function of the tables of ``nodes``."""
        variances = self.covariance_of(function, nodes).diagonal()
        return np.sqrt(np.abs(variances)).reshape(np.shape(function(self.network)))

    def covariance_of(self, function: Function, nodes: Iterable[Name]) -> np.ndarray:
        """The covariance of the same, flattened, by the delta method."""
        nodes, value, slopes = list(nodes), function(self.network), []
        for v in nodes:
            for slope in self.slopes[v]:
                moved = self.network.with_table(v, self.network.tables[v] * (1 + STEP * slope))
                slopes.append((function(moved) - value) / STEP)
        places = np.concatenate([self.places[v] for v in nodes])
        flat = np.reshape(slopes, (len(places), np.size(value)))
        return flat.T @ self.covariance[np.ix_(places, places)] @ flat
