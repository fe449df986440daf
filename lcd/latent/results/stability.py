"""How often each finding recurs in resamples of the rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, combinations, permutations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from lcd.graphs import Graph
from lcd.latent.kind import Clusters
from lcd.names import Name, commas
from lcd.result import Result

if TYPE_CHECKING:
    from lcd.latent.results.outcome import LatentResult


@dataclass(frozen=True, repr=False, eq=False)
class Stability(Result):
    """How often each finding recurs when the rows are resampled.

    Attributes
    ----------
    together
        For each pair of columns, the share of resamples that put them in one cluster. The
        diagonal is the share that put the column in any cluster.
    edges
        For each pair of nodes, the share with an edge (``adjacent``), which is the sum of
        ``forward`` (first -> second), ``backward`` and ``undirected``. A resample's latent
        stands for one of ours if it has most of that latent's columns, and not of another's.
    n_latents
        The share of resamples with each number of latents.
    n_resamples, n_rows
        The number of resamples that the shares are of, and of rows in each.
    n_failed
        The number of further resamples that could not be fitted.
    links
        The share of resamples with each link that any of them has, the commonest first.
    """

    together: pd.DataFrame
    edges: pd.DataFrame
    n_latents: Mapping[int, float]
    n_resamples: int
    n_rows: int
    n_failed: int = 0
    links: Mapping[tuple[Name, ...], float] = field(default_factory=dict)

    @property
    def used_columns(self) -> tuple[Name, ...]:
        return tuple(self.together.index)

    @property
    def findings(self) -> list[str]:
        """A line for the number of latents, and for each edge and link that was ever found."""
        numbers = commas(f"{k} in {share:.0%}" for k, share in self.n_latents.items())
        lines = [f"latents: {numbers}"]
        for a, b, adjacent, forward, backward, _ in self.edges.itertuples(index=False):
            if adjacent:
                arrows = f"-> {forward:.0%}, <- {backward:.0%}"
                lines.append(f"{a} and {b} adjacent in {adjacent:.0%} ({arrows})")
        lines += [f"{a} and {b} linked in {share:.0%}" for (a, b), share in self.links.items()]
        return lines

    def _summary(self) -> str:
        size = f"{self.n_resamples} resamples of {self.n_rows:,} rows"
        if self.n_failed:
            size += f", and {self.n_failed} that failed"
        return "\n  ".join([size, *self.findings])


class Findings(NamedTuple):
    """What is compared across the resamples."""

    clusters: Clusters
    graph: Graph
    links: Sequence[tuple[Name, ...]]


def tally(ours: LatentResult, resamples: Sequence[Findings], n_failed: int) -> Stability:
    """Count the resamples' findings, under the names of our own."""
    n = len(resamples)
    columns = list(dict.fromkeys(chain(*ours.clusters.values(), ours.unassigned)))
    together = np.zeros((len(columns), len(columns)))
    marks = Counter[tuple[Name, str, Name]]()
    for theirs in resamples:
        clusters = theirs.clusters.values()
        member = np.array([[x in own for own in clusters] for x in columns], int)
        together += member @ member.T > 0
        names = _match(ours.clusters, theirs.clusters) | {node: node for node in ours.observed}
        names |= _match(_hidden_parents(ours), _hidden_parents(theirs))
        for a, b in permutations(names, 2):
            marks[names[a], theirs.graph.mark(a, b), names[b]] += 1

    rows = []
    for a, b in combinations([*ours.clusters, *ours.observed], 2):
        counts = np.array([marks[a, mark, b] for mark in ("->", "<-", "--")])
        rows.append((a, b, counts.sum() / n, *counts / n))
    headings = ["first", "second", "adjacent", "forward", "backward", "undirected"]
    numbers = Counter(len(theirs.clusters) for theirs in resamples)
    links = Counter(link for theirs in resamples for link in theirs.links)
    return Stability(
        together=pd.DataFrame(together / n, columns, columns),
        edges=pd.DataFrame(rows, columns=headings),
        n_latents={k: numbers[k] / n for k in sorted(numbers)},
        n_resamples=n,
        n_rows=ours.n_rows,
        n_failed=n_failed,
        links={link: count / n for link, count in links.most_common()},
    )


def _hidden_parents(found: Findings | LatentResult) -> Clusters:
    """Each hidden parent, with its children's columns."""
    clusters = found.clusters
    return {
        parent: [x for child in found.graph.children(parent) for x in clusters.get(child, ())]
        for parent, own in clusters.items()
        if not own
    }


def _match(ours: Clusters, theirs: Clusters) -> dict[Name, Name]:
    """Each of their latents that has most of the columns of just one of ours."""
    match = {}
    for latent, columns in theirs.items():
        held = [v for v, own in ours.items() if 2 * len(set(own) & set(columns)) > len(own)]
        if len(held) == 1:
            match[latent] = held[0]
    return match
