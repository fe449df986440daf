"""The lines in which a fitted model describes its graph."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

import pandas as pd

from lcd.graphs import Graph
from lcd.graphs.doubts import MOST_PAIRS, EdgeDoubts
from lcd.graphs.graph import Edge
from lcd.names import Name, commas
from lcd.result import Estimate

T = TypeVar("T")
Note = tuple[str, Sequence[Name]]  # a key of NOTES, and the columns or latents it is about

NOT_RULED_OUT = "edge not ruled out"
IMPURE = "impure"
HIDDEN = "hidden"
TIE = "tie"
NOTES = {
    IMPURE: "There are signs that {} may measure a second latent, or depend on another column.",
    HIDDEN: "One hidden parent could replace the edges among {}.",
    TIE: "The data cannot tell a hidden parent of {} from the edges among them.",
}
REMEDIES = {
    IMPURE: "To let a column do that, fit with pure=False.",
    HIDDEN: "To look for such a parent, fit with hierarchy=True.",
}


def edge_doubts(graph: Graph, edges: pd.DataFrame, unknown: Sequence[Edge]) -> EdgeDoubts:
    """From a table with the probabilities of the graph's edges."""
    forward = by_pair(edges, edges.forward)
    return EdgeDoubts(
        graph,
        edge=by_pair(edges, edges.strength),
        arrow={pair: forward[pair] for pair in graph.directed_edges if pair in forward},
        assumed=pairs_in(edges[edges.assumed]) if "assumed" in edges else (),
        unknown=unknown,
    )


def pairs_in(edges: pd.DataFrame) -> list[Edge]:
    return list(zip(edges.source, edges.target, strict=True))


def estimates(frame: pd.DataFrame, value: str = "estimate") -> list[Estimate]:
    """Each row's number with its interval."""
    return list(map(Estimate, frame[value], frame.lower, frame.upper))


def by_pair(frame: pd.DataFrame, values: Iterable[T]) -> dict[Edge, T]:
    """A value for each row, by its source and its target."""
    return dict(zip(pairs_in(frame), values, strict=True))


def edge_line(doubts: EdgeDoubts, edge: Edge, size: Estimate | str) -> str:
    line = f"{edge[0]} {doubts.graph.mark(*edge)} {edge[1]}  {size}"
    remark = doubts.remark(edge)
    return f"{line}, {remark}" if remark else line


def pair_lines(label: str, pairs: Collection[Edge]) -> list[str]:
    """A line that lists these pairs if there are any, or counts them if there are many."""
    names = [f"{a} and {b}" for a, b in pairs]
    if len(names) > MOST_PAIRS:
        return [f"{label}: {len(names)} pairs, such as {'; '.join(names[:3])}"]
    return [f"{label}: {'; '.join(names)}"] if names else []


def inflation_doubts(inflation: float) -> list[str]:
    widening = f"{inflation**0.5:.1f}"
    if widening == "1.0":
        return []
    return [f"To allow for the model's misfit, intervals are made {widening} times as wide."]


def source_lines(report: pd.DataFrame) -> list[str]:
    """What each source lent, and what the target refused."""
    lines = []
    for key, rows in report.groupby("source", sort=False):
        if not rows.borrowed.any():
            lines.append(f"from {key}: nothing, as the target does not bear out its clusters")
            continue
        kept = rows[rows.borrowed].part.value_counts()
        pairs = kept.get("edge", 0) + kept.get("no edge", 0)
        lines.append(
            f"from {key}: its clusters, the measurement of {kept.get('column', 0)} columns, "
            f"and its verdict on {pairs} {'pair' if pairs == 1 else 'pairs'}"
        )
        refused = []
        for part, names in rows[~rows.borrowed][["part", "names"]].to_numpy():
            both = " and ".join(map(str, names))
            refused.append(both if part == "column" else f"{part} at {both}")
        if refused:
            lines.append(f"refused from {key}: {commas(refused)}")
    return lines
