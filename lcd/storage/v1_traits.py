"""A model of traits as version 1 stored it: on the scale of the columns' normal scores."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from lcd.latent.ordinal import Ordinal
from lcd.latent.structure.dags import Dag
from lcd.latent.traits.estimates import Estimates
from lcd.latent.traits.fitting import Traits
from lcd.latent.traits.ram import A, Ram, S
from lcd.network.covariance import delta_method


class StoredTraits(NamedTuple):
    """``pattern`` has the scores' slopes on the nodes, and ``noise`` their covariances left."""

    ordinal: Ordinal
    labels: np.ndarray
    dag: Dag
    pattern: np.ndarray
    noise: np.ndarray
    between: np.ndarray
    converged: bool
    by_value: tuple[int, ...]

    def estimates(self, covariance: np.ndarray) -> Estimates:
        """``covariance`` was of the edges, the slopes, the links and then the thresholds."""
        m = len(self.labels)
        entries = np.zeros((2, m + len(self.between), m + len(self.between)))
        ram = Ram(m, entries, entries != 0)
        ram.loadings[:] = self.pattern / self.ordinal.attenuation[:, None]
        measuring = np.bincount(self.labels)[self.labels, None] > 1
        ram.free[A, :m, m:] = (self.pattern != 0) & measuring
        # A link keeps its correlation, now between what the two responses have left.
        unexplained = 1 - (ram.loadings @ self.between * ram.loadings).sum(axis=1)
        spreads = np.sqrt(unexplained.clip(0.01) / self.noise.diagonal())
        link_scales = np.outer(spreads, spreads)
        links = np.tril(self.noise, -1) != 0
        ram.entries[S, :m, :m] = links * self.noise * link_scales
        ram.free[S, :m, :m] = links
        ram = ram.with_graph(self.dag, self.between)

        # The derivatives of today's parameters in the stored ones, in the stored order.
        edges = [(m + y, m + x) for y, parents in self.dag.items() for x in parents]
        slopes = [(j, m + a) for j, a in np.argwhere(self.pattern)]
        stored = [*edges, *slopes, *map(tuple, np.argwhere(links))]
        derivatives = block_diag(
            _standardising(ram, np.array(edges, dtype=int).reshape(-1, 2)),
            np.diag([1 / self.ordinal.attenuation[j] for j, _ in slopes]),
            np.diag(link_scales[links]),
            np.eye(len(covariance) - len(stored)),
        )
        rows = [stored.index((to, source)) for _, to, source in np.argwhere(ram.free)]
        rows += range(len(stored), len(covariance))
        traits = Traits(self.ordinal, self.labels, ram, self.converged, self.by_value)
        return Estimates(traits, saved_covariance=delta_method(derivatives[rows], covariance))


def _standardising(ram: Ram, edges: np.ndarray) -> np.ndarray:
    """A stored weight moved with the noises held, and so changed the nodes' spreads."""
    to, source = edges.T
    spreads = ram.effects[:, to] * ram.correlations[:, source]  # (variables, edges)
    return np.eye(len(edges)) + ram.entries[A, to, source, None] * (
        spreads[source] - spreads[to]
    )
