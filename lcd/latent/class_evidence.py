"""Tests of independence among latent classes, from one fit of the whole network.

For a few latents at a time, one Newton step frees their joint table from the fitted graph. The
columns' tables move with it, because an error in those can look like an edge.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from lcd.data import Table
from lcd.graphs import Network
from lcd.latent.constants import MOST_CELLS, MOST_PARENTS
from lcd.names import Name
from lcd.network import Inference

_CHUNK, _MOST_HELD = 2_000, 10**7  # rows at a time, and covariances kept for reuse


class ClassEvidence:
    """Wald tests, and shifts in total variation, for the latents of a fitted network."""

    def __init__(self, network: Network, latents: Sequence[Name], table: Table) -> None:
        self.network, self.latents, self.table = network, latents, table
        self.inference = Inference(network, table.names, table.codes)
        self.evidence = self.inference.evidence(network.tables)[0]
        self._known: dict[tuple[Name, ...], tuple[np.ndarray, ...]] = {}
        self._held = 0
        self.refused = False  # whether any test was too large

    def test(self, x: int, y: int, given: Sequence[int]) -> tuple[float, int]:
        found = self._arranged(x, y, given)
        if found is None:
            return math.nan, 1
        start, joint, covariance = found
        # Independence is P(x, y, s) = P(x, s) P(y, s) / P(s). These are its derivatives.
        r, t, strata = start.shape
        of_x = np.eye(r)[:-1, :, None] - (start.sum(axis=1) / start.sum(axis=(0, 1)))[:-1, None]
        of_y = np.eye(t)[:-1, :, None] - (start.sum(axis=0) / start.sum(axis=(0, 1)))[:-1, None]
        slopes = np.einsum("axs,bys,cs->abcxys", of_x, of_y, np.eye(strata))
        slopes = slopes.reshape(-1, joint.size)
        gaps = slopes @ joint.ravel()
        return gaps @ np.linalg.solve(slopes @ covariance @ slopes.T, gaps), len(gaps)

    def size(self, x: int, y: int, given: Sequence[int]) -> tuple[float, float, float]:
        """The most that a change in x's state shifts y, on average over the given states."""
        found = self._arranged(x, y, given)
        if found is None:
            return math.nan, math.nan, math.nan
        joint = np.maximum(found[1], 0.1 / self.table.total)
        rows = joint.sum(axis=1, keepdims=True)
        chances, shifts = joint / rows, []
        for a, b in combinations(range(len(joint)), 2):
            # A stratum counts as far as it holds both states (Mantel and Haenszel 1959).
            weights = 1 / (1 / rows[a] + 1 / rows[b])
            signs = np.zeros_like(joint)
            signs[[a, b]] = (
                np.sign(chances[[a, b]] - chances[[b, a]]) * weights / weights.sum() / 2
            )
            shifts.append(((signs * chances).sum(), signs))
        shift, signs = max(shifts, key=lambda pair: pair[0])
        slopes = ((signs - (signs * chances).sum(axis=1, keepdims=True)) / rows).ravel()
        margin = 1.96 * np.sqrt(slopes @ found[2] @ slopes)
        return shift, max(shift - margin, 0), min(shift + margin, 1)

    def _arranged(self, x: int, y: int, given: Sequence[int]) -> tuple[np.ndarray, ...] | None:
        """``_estimate``, with axes for x, y and the given states. None if it is too large."""
        among = sorted([x, y, *given])
        sizes = [self.network.sizes[self.latents[v]] for v in among]
        if math.prod(sizes) > MOST_CELLS or len(given) >= MOST_PARENTS:
            self.refused = True
            return None
        latents = tuple(self.latents[v] for v in among)
        if latents not in self._known:
            if self._held > _MOST_HELD:
                self._known, self._held = {}, 0
            self._known[latents] = self._estimate(latents)
            self._held += math.prod(sizes) ** 2
        start, joint, covariance = self._known[latents]
        cells = np.arange(len(start)).reshape(sizes)
        cells = np.moveaxis(cells, [among.index(x), among.index(y)], [0, 1])
        cells = cells.reshape(*cells.shape[:2], -1)
        return start[cells], joint[cells], covariance[np.ix_(cells.ravel(), cells.ravel())]

    def _estimate(self, latents: tuple[Name, ...]) -> tuple[np.ndarray, ...]:
        """The joint table in the fit, that table after the step, and its covariance."""
        start, counts = self.network.marginal(latents), self.table.counts
        gradient: Any = 0.0
        information: Any = 0.0
        for first in range(0, len(counts), _CHUNK):
            rows = slice(first, first + _CHUNK)
            root = np.sqrt(counts[rows])
            scores = self._scores(latents, start, rows) * root
            gradient, information = gradient + scores @ root, information + scores @ scores.T
        cells, n = start.size, self.table.total
        gradient[:cells] -= n  # the table must add up to one
        # One row's worth of information keeps what the data cannot tell from being infinite.
        inverse = np.linalg.solve(
            information + np.eye(len(gradient)), np.eye(len(gradient), cells)
        )
        start = start.ravel()
        return (
            start,
            start + gradient @ inverse,
            inverse[:cells] - np.outer(start, start) / (n + 1),
        )

    def _scores(self, latents: Sequence[Name], joint: np.ndarray, rows: slice) -> np.ndarray:
        """Each row's derivatives: for the joint table's cells, then the columns' log-odds."""
        likelihood = np.ones(1)
        for v in latents:
            likelihood = likelihood[..., None, :] * self.evidence[v][:, rows]
        likelihood /= np.tensordot(joint, likelihood, joint.ndim) + 1e-300
        posterior, scores = likelihood * joint[..., None], [likelihood.reshape(joint.size, -1)]
        for axis, v in enumerate(latents):
            states = posterior.sum(axis=tuple(a for a in range(joint.ndim) if a != axis))
            for x in self.inference.leaves[v]:
                codes, table = (
                    self.table.codes[rows, self.table.index(x)],
                    self.network.tables[x],
                )
                given = codes == np.arange(1, table.shape[1])[:, None]
                surprise = given - table[:, 1:, None] * (codes >= 0)
                scores.append((states[:, None] * surprise).reshape(-1, len(codes)))
        return np.vstack(scores)
