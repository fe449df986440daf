"""A graph that was found, against one that was expected."""

from __future__ import annotations

from dataclasses import dataclass

from lcd.graphs.graph import Edge, Graph
from lcd.graphs.text import written
from lcd.result import Result

VERDICTS = ("agreed", "undecided", "reversed", "extra", "missing")


@dataclass(frozen=True, repr=False)
class GraphComparison(Result):
    """What :meth:`lcd.Graph.compare` returns. Each pair with an edge is in one of five lists.

    Attributes
    ----------
    found, expected
        The two graphs.
    agreed, undecided, reversed
        The edges that both have: with the same mark, with an arrow in only one, and with
        opposite arrows. They are listed as ``found`` has them.
    extra, missing
        The edges that only ``found`` has, and those that only ``expected`` has.
    """

    found: Graph
    expected: Graph
    agreed: tuple[Edge, ...]
    undecided: tuple[Edge, ...]
    reversed: tuple[Edge, ...]
    extra: tuple[Edge, ...]
    missing: tuple[Edge, ...]

    @property
    def counts(self) -> dict[str, int]:
        """The length of each list."""
        return {verdict: len(getattr(self, verdict)) for verdict in VERDICTS}

    @property
    def shd(self) -> int:
        """The structural Hamming distance, or number of pairs that are not ``agreed``."""
        return sum(self.counts.values()) - len(self.agreed)

    @property
    def f1(self) -> float:
        """The harmonic mean of the adjacencies' precision and recall. It ignores arrows."""
        ours, theirs = self.found.skeleton, self.expected.skeleton
        return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours or theirs else 1.0

    def _summary(self) -> str:
        counts = ", ".join(f"{n} {verdict}" for verdict, n in self.counts.items())
        lines = [f"{counts} (SHD {self.shd}, adjacency F1 {self.f1:.2f})"]
        for verdict in VERDICTS[1:]:
            arrows = (self.expected if verdict == "missing" else self.found).directed_edges
            edges = [
                f"{written(a)} {'->' if (a, b) in arrows else '--'} {written(b)}"
                for a, b in getattr(self, verdict)
            ]
            lines += [f"{verdict}: {', '.join(edges)}"] * bool(edges)
        return "\n  ".join(lines)


def compare(found: Graph, expected: Graph) -> GraphComparison:
    found._check(*expected.nodes)
    lists: dict[str, list[Edge]] = {verdict: [] for verdict in VERDICTS}
    ours, theirs = set(found.directed_edges), set(expected.directed_edges)
    for a, b in found.directed_edges + found.undirected_edges:
        if frozenset((a, b)) not in expected.skeleton:
            verdict = "extra"
        elif ((a, b) in ours) != ((a, b) in theirs or (b, a) in theirs):
            verdict = "undecided"
        else:
            verdict = "reversed" if (b, a) in theirs else "agreed"
        lists[verdict].append((a, b))
    for edge in expected.directed_edges + expected.undirected_edges:
        lists["missing"] += [edge] * (frozenset(edge) not in found.skeleton)
    return GraphComparison(found, expected, *(tuple(lists[key]) for key in VERDICTS))
