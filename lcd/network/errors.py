"""Standard errors of a fitted network, and of anything computed from it."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from lcd.data import Table
from lcd.graphs import Network
from lcd.names import Name
from lcd.network.conditionals import Forms, FreeTable
from lcd.network.covariance import ScoreSums, delta_method, jacobian, sandwich, sum_scores
from lcd.network.inference import Inference

Function = Callable[[Network], np.ndarray]

_RIDGE = 0.01  # a prior of ±10 on each log-odds, so that what the data cannot tell stays finite


class Errors:
    """The sampling covariance of a network's parameters, given the rows it was fitted to.

    Node v has the parameters ``places[v]``. ``slopes[v]`` are the derivatives of its table's
    logarithms by them, as (parameters, *the table).
    """

    def __init__(
        self, network: Network, table: Table, conditionals: Forms | None = None
    ) -> None:
        self.network = network
        self.table = table
        self.slopes: dict[Name, np.ndarray] = {}
        self.places: dict[Name, np.ndarray] = {}
        n_parameters = 0
        for node, chances in network.tables.items():
            basis = (conditionals or {}).get(node, FreeTable()).basis(chances.shape)
            # Each distribution must still add up to one, which takes off the basis's mean.
            self.slopes[node] = basis - (basis * chances).sum(axis=-1, keepdims=True)
            self.places[node] = n_parameters + np.arange(len(basis))
            n_parameters += len(basis)

    @cached_property
    def sums(self) -> ScoreSums:
        """A score is the complete row's, averaged over what the row hides (Louis 1982)."""

        def scores(rows: slice) -> np.ndarray:
            inference = Inference(self.network, self.table.names, self.table.codes[rows])
            return inference.averages(self.network.tables, self.slopes)

        return sum_scores(scores, self.table)

    @cached_property
    def covariance(self) -> np.ndarray:
        """Of all the parameters. A saved model has no rows, and sets it instead."""
        return sandwich(self.sums.information, self.sums.meat, _RIDGE)

    @property
    def simple_covariance(self) -> np.ndarray:
        """What ``covariance`` would be in a simple random sample of the same effective size."""
        return sandwich(self.sums.information, self.sums.information, _RIDGE)

    def of_table(self, node: Name) -> np.ndarray:
        """The standard error of each entry of a node's table."""
        chances = self.network.tables[node]
        derivatives = (self.slopes[node] * chances).reshape(-1, chances.size).T
        return _errors(self._propagate(derivatives, [node])).reshape(chances.shape)

    def of(self, function: Function, nodes: Sequence[Name]) -> np.ndarray:
        """The standard errors of a function of the tables of ``nodes``."""
        return _errors(self.covariance_of(function, nodes)).reshape(
            function(self.network).shape
        )

    def covariance_of(self, function: Function, nodes: Sequence[Name]) -> np.ndarray:
        """The covariance of the same, flattened."""
        derivatives = np.hstack([self._derivatives(function, node) for node in nodes])
        return self._propagate(derivatives, nodes)

    def _derivatives(self, function: Function, node: Name) -> np.ndarray:
        """By one node's parameters, as (values, parameters)."""

        def after(change: np.ndarray) -> np.ndarray:
            moved = self.network.tables[node] * (1 + np.tensordot(change, self.slopes[node], 1))
            return function(self.network.with_table(node, moved))

        return jacobian(after, np.zeros(len(self.slopes[node])))

    def _propagate(self, derivatives: np.ndarray, nodes: Sequence[Name]) -> np.ndarray:
        """The covariance of values with these derivatives by the nodes' parameters."""
        places = np.concatenate([self.places[node] for node in nodes])
        return delta_method(derivatives, self.covariance[np.ix_(places, places)])


def _errors(covariance: np.ndarray) -> np.ndarray:
    """Standard errors. Rounding can leave a variance of zero just below it."""
    return np.sqrt(np.abs(covariance.diagonal()))
