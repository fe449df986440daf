"""A graph in a report, and the reports of the results that are mainly a graph."""

import math
from collections.abc import Iterable, Mapping
from functools import singledispatch

from matplotlib.figure import Figure

from lcd.display.report.page import Columns, Page, and_list, picture, sentence
from lcd.display.results.diagrams import draw
from lcd.graphs import Graph
from lcd.graphs.doubts import EdgeDoubts, some_of
from lcd.graphs.graph import Edge
from lcd.latent.kind import Clusters
from lcd.latent.results.summary import pair_lines
from lcd.result import Estimate, Result
from lcd.scoring import GESResult, KTLResult, TransferResult

MOST_SENTENCES = 8  # about edges, in the answer
MARKS = {"->": "→", "<-": "←", "--": "—", "": "and"}
CAPTION = (
    "An arrow runs from cause to effect. A plain line joins two that are directly related, "
    "where the data cannot tell which affects which."
)


@singledispatch
def describe(result: Result, page: Page) -> None:
    """Put a result on the page. This is for one that has only clusters, or a graph, or both."""
    graph = result if isinstance(result, Graph) else getattr(result, "graph", Graph())
    if hasattr(result, "clusters"):
        add_clusters(page, result.clusters)
    if len(graph.nodes) > 1:
        add_graph(page, EdgeDoubts(graph), draw(result), {})
    if page.record.call:
        page.doubts.append("This method does not say how sure its findings are.")


@describe.register
def _search(result: GESResult, page: Page) -> None:
    add_graph(page, result.edge_doubts, draw(result), {})
    if result.strengths is None:
        page.doubts.append("No bootstrap was run, so nothing here says how sure an edge is.")
    words = f"The graph's score is {result.score:,.2f}. It compares graphs on these rows only."
    page.add("Fit", words)
    if isinstance(result, KTLResult | TransferResult):
        sources = and_list(f"{key} ({n:,} rows)" for key, n in result.source_rows.items())
        page.add(
            "Answer",
            f"The tables to borrow from were {sources}. The figure shows how much each lent, "
            "from 0 to 1. A source's trust, where shown, is the chance that it is related.",
        )


def add_clusters(page: Page, clusters: Clusters, sort: str = "") -> None:
    """The latents in a sentence, and what measures each."""
    noun = "hidden cause" if len(clusters) == 1 else "hidden causes"
    lines = [
        f"{v} is measured by {and_list(own)}."
        if own
        else f"{v} lies behind other hidden causes."
        for v, own in clusters.items()
    ]
    opening = f"The model has {len(clusters) or 'no'} {noun}{sort if clusters else ''}."
    page.add("Answer", opening, lines)


def edge_names(graph: Graph, edges: Iterable[Edge]) -> list[str]:
    return [f"{a} {MARKS[graph.mark(a, b)]} {b}" for a, b in edges]


def add_graph(
    page: Page,
    doubts: EdgeDoubts,
    figure: Figure,
    sizes: Mapping[Edge, Estimate],
    is_signed: bool = False,
) -> None:
    """The edges in sentences, as a figure and as a table, and the doubts about them."""
    graph = doubts.graph
    edges = list(sizes or doubts.edge or graph.edges)  # each with its ends in their order
    opening = "The graph says:"
    if not edges:
        opening = f"No edge was found among {and_list(graph.nodes)}."
    elif len(edges) > MOST_SENTENCES:
        opening = f"The graph has {len(edges)} edges, which are listed below. Among them:"
    first = edges[:MOST_SENTENCES]
    page.add(
        "Answer", opening, [_claim(doubts, x, sizes[x] if is_signed else None) for x in first]
    )

    names = edge_names(graph, edges)
    columns: Columns = {"edge": names}
    if sizes:
        columns["size, with 95% interval"] = sizes.values()
    if doubts.edge or doubts.assumed:
        columns["how sure"] = [doubts.remark(edge, below=math.inf) for edge in edges]
    circles = " A circle is a hidden cause, and a box is a column." if graph.latents else ""
    page.add("Graph", picture(figure, CAPTION + circles), columns)

    remarks = zip(names, map(doubts.remark, edges), strict=True)
    unsure = some_of(f"{name} ({remark})" for name, remark in remarks if remark)
    if unsure:
        page.doubts.append(f"These edges are unsure, or assumed and not found: {unsure}.")
    page.doubts += map(
        sentence, pair_lines("the data cannot rule out a further edge", doubts.unknown)
    )


def _claim(doubts: EdgeDoubts, edge: Edge, signed: Estimate | None) -> str:
    """What an edge says, in words that are as sure as the data."""
    a, b = edge
    is_assumed = edge in doubts.assumed
    verb = "may" if edge in doubts.unsure_edges + doubts.unsure_arrows else "appears to"
    claim = f"{a} {verb} affect {b}"
    if is_assumed and doubts.edge.get(edge, 0) < 0.5:  # so the data alone would not draw it
        claim = f"{a} is assumed to affect {b}"
    elif doubts.graph.mark(a, b) == "--":
        claim = f"{a} {verb} be directly related to {b}, with no known direction"
    elif is_assumed:
        claim += ", if the assumed direction is right"
    if signed is None:
        return f"{claim}."
    if signed.lower <= 0 <= signed.upper:
        return f"{claim}, with no clear sign: {signed}."
    way = "higher" if signed.value > 0 else "lower"
    return f"{claim}. Higher {a} goes with {way} {b}: {signed}."
