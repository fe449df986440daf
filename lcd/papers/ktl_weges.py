"""KTL-WeGES: GES on the target's counts plus a weighted share of each source's.

Rodríguez López, Sucar and Orihuela Espina, "Toward knowledge transfer for learning Markov
equivalence classes", and the later version by Rodríguez-López and Sucar (2020), "Knowledge
transfer for learning Markov equivalence classes". Each version's equations have its numbers.

Throughout, ``counts[table, j, k]`` is one family's N_ijk. Table 0 is the target, and the
others are the sources, which the papers call auxiliary datasets. A `Reading` has the equations
of one version, and settles what its paper leaves open.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from lcd.graphs.greedy import Search, greedy_equivalence_search
from lcd.graphs.knowledge import Knowledge
from lcd.papers.bdeu import Count, local_score


def ktl_weges(
    columns: Sequence[Hashable],
    count: Count,
    reading: Reading,
    equivalent_sample_size: float = 1.0,
    knowledge: Knowledge | None = None,
    progress: bool | None = False,
) -> Search:
    """Algorithm 1 of 2020: add edges while the score rises, and then delete them.

    The weights depend on the family, so equivalent DAGs need not score alike, and GES has
    lost its guarantee. Our search still ends, since it never returns to a class.
    ``knowledge`` and ``progress`` are options of that search, and no part of the papers.
    """

    def score(node: Hashable, parents: Sequence[Hashable]) -> float:
        return weighted_score(count, node, parents, reading, equivalent_sample_size)

    return greedy_equivalence_search(columns, score, knowledge=knowledge, progress=progress)


def weighted_score(
    count: Count,
    node: Hashable,
    parents: Sequence[Hashable],
    reading: Reading,
    equivalent_sample_size: float = 1.0,
) -> float:
    """One family's BDeu score on its combined counts: localScoreKTL in Algorithm 1 of 2020."""
    counts, q = count(node, parents)
    weights = reading.weights(counts, q)
    return local_score(reading.combined(counts, weights), q, equivalent_sample_size)


@dataclass(frozen=True)
class Reading:
    """The first version, under one way to settle what its paper leaves open."""

    divergence: str = "printed"  # Equation 6 as it stands, or "kl" for what it approximates
    smoothing: float = 1.0  # added to each count before two tables are compared
    log_base: float = 2.0  # of Equation 6
    combine: str = "sum"  # of several sources. Or only the "best", or "pool" them first

    def weights(self, counts: np.ndarray, q: int) -> np.ndarray:
        """Equations 6 and 7: W_i of each source. Only the version of 2020 needs ``q``."""
        target = counts[0]  # (j, k)
        sources = counts[1:]  # (sources, j, k)
        if self.combine == "pool":  # each source gets the weight of all of them together
            sources = np.broadcast_to(sources.sum(axis=0), sources.shape)

        terms = self.log_ratios(target, sources)  # (sources, j, k)
        if self.divergence == "kl":  # each term counts by P_T(pa) P_T(x | pa)
            p_parents = target.sum(axis=1, keepdims=True) / target.sum()  # (j, 1)
            terms *= p_parents * self.conditional(target)
        divergence = terms.sum(axis=(1, 2))  # Equation 6
        weights = 2.0 ** -np.abs(divergence)  # Equation 7

        if self.combine == "best":
            best = np.isclose(weights, weights.max(initial=0), rtol=1e-9, atol=0)
            return weights * best / best.sum()  # sources that tie share the place
        return weights

    def combined(self, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Equation 5: the counts to score, as (j, k)."""
        return counts[0] + np.tensordot(weights, counts[1:], axes=1)

    def conditional(self, counts: np.ndarray) -> np.ndarray:
        """P(x | pa). Without smoothing, it is 0 for a configuration that has no rows."""
        smoothed = counts + self.smoothing
        totals = smoothed.sum(axis=-1, keepdims=True)
        return smoothed / np.where(totals > 0, totals, 1)

    def log_ratios(self, target: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """log P_T(x | pa) / P_S(x | pa), as (sources, j, k), and 0 where either is 0."""
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(self.conditional(target) / self.conditional(sources))
        logs[~np.isfinite(logs)] = 0
        return logs / math.log(self.log_base)


class Reading2020(Reading):
    """The version of 2020. It leaves open only the smoothing and the logarithm's base."""

    def weights(self, counts: np.ndarray, q: int) -> np.ndarray:
        """Equations 4 and 5: W_s of each source."""
        target = counts[0]  # (j, k)
        r = target.shape[1]
        # A configuration that no table shows has a log ratio of 0, but it counts in q.
        terms = self.conditional(target) * self.log_ratios(target, counts[1:])
        divergence = terms.sum(axis=(1, 2)) / (r * q)  # Equation 5
        return 2.0 ** -np.abs(divergence)  # Equation 4

    def combined(self, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Equation 7: the first version's counts, scaled up to all the tables' rows."""
        weighted = super().combined(counts, weights)
        scale = counts.sum() / weighted.sum()  # the paper's K
        return scale * weighted
