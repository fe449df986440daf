"""Tests of independence among traits and observed columns, from their free correlations."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from scipy.spatial.distance import squareform

from lcd.latent.constants import FEW_SHARED
from lcd.latent.criteria import price_of_edge
from lcd.latent.pairs import upward
from lcd.latent.traits.fitter import LeastSquares, fit_ram, scoring
from lcd.latent.traits.fitting import Traits
from lcd.latent.traits.ram import Ram, complete_dag, partial_correlation
from lcd.network.covariance import delta_method, rao_scott

_upper = cache(np.triu_indices)  # a search makes thousands of small tests


class TraitEvidence:
    """Partial correlations of the nodes, with errors that allow for their measurement.

    ``covariance`` is that of ``free.between``, in the order of ``np.triu_indices``. The hidden
    parents are numbered after the nodes of ``free``, and have these ``children``.
    """

    doubts = ()

    def __init__(
        self,
        free: Traits,
        covariance: np.ndarray,
        children: Mapping[int, Sequence[int]] | None = None,
    ) -> None:
        self._table = free.table
        self._covariance = covariance
        self._children = children or {}
        self.through_children = cache(self._through_children)
        self.between = free.between
        for own in self._children.values():
            self.between = _with_parent(self.between, own)

        # The mean overlap in rows of two nodes' columns.
        identity = np.eye(len(free.between))
        shares = identity[free.labels] / np.bincount(free.labels)
        shared = np.maximum(shares.T @ free.ordinal.pairs.overlap @ shares, identity)
        self._shared = np.pad(shared, (0, len(self._children)), "maximum")

    def tests(self, x: int, y: int, given: Sequence[int]) -> list[tuple[float, int]]:
        among = np.array([x, y, *given])
        z, error = self._fisher(among)
        chi_square = (z / error) ** 2
        if self._table.design is not None:  # with few units, the error is itself unsure
            chi_square = rao_scott(chi_square, np.eye(1), np.eye(1), self._table)
        # A test that missing rows have blunted may find an edge, but cannot vouch for none.
        is_blunt = self._shared[among[:, None], among].min() < FEW_SHARED
        if is_blunt and chi_square < price_of_edge(self._table.total, 1):
            chi_square = np.nan
        return [(chi_square, 1)]

    def size(self, x: int, y: int, given: Sequence[int], reach: float) -> tuple[float, ...]:
        z, error = self._fisher(np.array([x, y, *given]))
        return tuple(np.tanh([z, z - reach * error, z + reach * error]))

    def association(
        self, x: int, y: int, given: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fisher's z, which is free of the traits' means and spreads, and its variance."""
        z, error = self._fisher(np.array([x, y, *given]))
        return np.array([z]), np.array([[error**2]])

    def _through_children(self, *among: int) -> tuple[np.ndarray, np.ndarray, float]:
        """Correlations that include a hidden parent's, their covariance, and a chi-square.

        The parent is measured by those of its children that are not under test, as a trait is
        by its columns. So this is the linear model again, with the free nodes for columns.
        """
        # Each free node stands for one of ``among``: for itself, or for its hidden parent.
        stands_for = {v: a for a, v in enumerate(among) if v not in self._children}
        for a, v in enumerate(among):
            stands_for |= {u: a for u in self._children.get(v, ()) if u not in among}
        nodes = np.array(list(stands_for))
        labels = np.array(list(stands_for.values()))
        measured = np.take(among, labels)
        start = Ram.of_clusters(labels, self.between[nodes, measured], nodes != measured)
        start = start.with_graph(
            complete_dag(range(len(among))), self.between[np.ix_(among, among)]
        )

        seen, covariance = _part(self.between, self._covariance, nodes)
        fit = LeastSquares(seen, np.linalg.inv(covariance), self._table.total)
        ram, _ = fit_ram(start, fit)
        covariance = delta_method(ram.node_derivatives, np.linalg.inv(scoring(ram, fit)[1]))
        return ram.between, covariance, fit.chi_square(ram, ram)

    def _fisher(self, among: np.ndarray) -> tuple[float, float]:
        """Fisher's z of the first two nodes given the rest, and its standard error."""
        if self._children.keys().isdisjoint(among):
            between, covariance = _part(self.between, self._covariance, among)
        else:
            in_order = np.sort(among)
            between, covariance, _ = self.through_children(*in_order)
            between, covariance = _part(between, covariance, in_order.searchsorted(among))
        if np.linalg.eigvalsh(between)[0] <= 0:
            return np.nan, np.nan
        r, derivatives = partial_correlation(between)
        variance = delta_method(derivatives[_upper(len(among), 1)], covariance)
        return np.arctanh(r), np.sqrt(variance) / (1 - r**2)


def _part(
    between: np.ndarray, covariance: np.ndarray, nodes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The correlations of some of the nodes, and their covariance."""
    first, second = _upper(len(nodes), 1)
    places = _places(len(covariance))[nodes[first], nodes[second]]
    return between[nodes[:, None], nodes], covariance[places[:, None], places]


@cache
def _places(n_pairs: int) -> np.ndarray:
    """Where each pair of nodes stands in the order of ``np.triu_indices``."""
    return squareform(np.arange(n_pairs))


def _with_parent(between: np.ndarray, children: Sequence[int]) -> np.ndarray:
    """With a first guess at a parent: its children's first principal component, and noise."""
    values, vectors = np.linalg.eigh(between[np.ix_(children, children)])
    weights = vectors[:, -1] * upward(vectors[:, -1]) / np.sqrt(values[-1])
    row = 0.9 * between[:, children] @ weights
    return np.block([[between, row[:, None]], [row, 1]])
