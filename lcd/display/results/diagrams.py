"""A result's graph, with a legend for whatever is unsure, assumed or borrowed in it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import singledispatch
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lcd.display.graphs import draw_graph
from lcd.display.style import COLOURS, add_legend, figure_of
from lcd.display.tensors import draw_matrix
from lcd.display.text import short
from lcd.graphs import Graph, GraphComparison
from lcd.graphs.doubts import MOST_PAIRS, EdgeDoubts
from lcd.graphs.graph import Edge, flipped
from lcd.latent import LatentModel
from lcd.result import Result
from lcd.scoring import GESResult, KTLResult, TransferResult

#: The legend's key for each style. All but the first two are arguments of ``draw_graph``.
KEYS: dict[str, dict[str, Any]] = {
    "plain": {},
    "undrawn": {"ls": ""},
    "unsure": {"ls": "--"},
    "hollow": {"marker": ">", "mfc": "white"},
    "unknown": {"ls": ":", "color": COLOURS.grey},
    "links": {"color": COLOURS.green},
}
#: For each list of a ``GraphComparison``, its words, its style and its colour.
VERDICTS = {
    "agreed": ("as expected", "plain", COLOURS.black),
    "undecided": ("an arrow in only one", "plain", COLOURS.sky),
    "reversed": ("reversed", "plain", COLOURS.purple),
    "extra": ("not expected", "plain", COLOURS.orange),
    "missing": ("expected, not found", "unsure", COLOURS.grey),
}
LEGEND_WIDTH = 4.4  # in inches


class Mark(NamedTuple):
    """Some edges that are drawn alike, with their words in the legend."""

    label: str
    edges: Collection[Edge]
    style: str = "plain"
    colour: str | None = None


def draw_marked(graph: Graph, marks: Sequence[Mark], note: str = "", **options: Any) -> Figure:
    styles: dict[str, Any] = defaultdict(list)
    colours = {}
    keys = []
    for mark in marks:
        styles[mark.style] += mark.edges
        if mark.colour:
            colours.update(dict.fromkeys(mark.edges, mark.colour))
        if mark.edges:
            look: dict[str, Any] = {"color": mark.colour or COLOURS.black} | KEYS[mark.style]
            keys.append(Line2D([], [], label=mark.label, **look))
    styles.pop("plain", None)
    styles.pop("undrawn", None)
    title = None if graph.nodes or options.get("clusters") else "The graph has no nodes"
    ax = draw_graph(graph, edge_colours=colours, title=title, **styles, **options)
    figure = figure_of(ax)
    note = note if graph.skeleton else ""
    spare = LEGEND_WIDTH - figure.get_figwidth()
    if spare > 0 and (keys or note):
        # The axes are in inches. Stretching them would pull the numbers off their arcs.
        figure.set_figwidth(LEGEND_WIDTH)
        left, right = ax.get_xlim()
        ax.set_xlim(left - spare / 2, right + spare / 2)
    add_legend(figure, keys, note)
    return figure


def doubt_marks(doubts: EdgeDoubts) -> list[Mark]:
    unknown = Mark("edge not ruled out", doubts.unknown, "unknown")
    if len(doubts.unknown) > MOST_PAIRS:  # so many lines would hide the edges
        label = f"edge not ruled out in {len(doubts.unknown)} more pairs"
        unknown = Mark(label, doubts.unknown, "undrawn")
    return [
        Mark("assumed, not found", doubts.assumed, colour=COLOURS.purple),
        Mark("edge unsure", doubts.unsure_edges, "unsure"),
        Mark("arrow unsure", doubts.unsure_arrows, "hollow"),
        unknown,
    ]


@singledispatch
def draw(result: Result) -> Figure:
    """A result's figure. By default that is its graph, with its clusters if it has any."""
    graph = result if isinstance(result, Graph) else getattr(result, "graph", Graph())
    clusters = getattr(result, "clusters", None)
    return draw_marked(graph, [], clusters=clusters, questions=result.record.questions)


@draw.register
def draw_model(model: LatentModel, with_columns: bool = True) -> Figure:
    """The nodes, with each edge's size, and the latents' columns around them."""
    marks = doubt_marks(model.edge_doubts)
    sizes = model.edge_sizes
    # An arc beside an arrow goes by the reversed pair, so that each has its own number.
    shared = {pair[::-1] if pair in sizes else pair: r for pair, r in model.confounded.items()}
    labels = {edge: f"{size.value:z.2f}" for edge, size in (sizes | shared).items()}
    marks.append(Mark("assumed to share a cause", shared, "links"))
    options: dict[str, Any] = {"clusters": dict.fromkeys(model.clusters, ())}
    if with_columns:
        marks.append(Mark("linked columns", [(a, b) for a, b in model.links], "links"))
        options = {"clusters": model.clusters, "questions": model.record.questions}
    return draw_marked(model.graph, marks, model.words.on_edges, edge_labels=labels, **options)


@draw.register
def _search(result: GESResult, marks: Sequence[Mark] = ()) -> Figure:
    """The class of graphs, with each edge's support if a bootstrap was run."""
    labels = {}
    if result.strengths is not None:
        labels = {(x.source, x.target): f"{x.support:.2f}" for x in result.edges.itertuples()}
    return draw_marked(
        result.graph,
        [*marks, *doubt_marks(result.edge_doubts)],
        "Numbers are the probability of each edge as drawn." if labels else "",
        edge_labels=labels,
        questions=result.record.questions,
    )


@draw.register
def _transfer(result: TransferResult) -> Figure:
    """The graph, beside the share of each variable's table that each source gave."""
    gained = [(a, b) for a, b in result.graph.skeleton - result.target_graph.skeleton]
    marks = [
        Mark("not found by the target alone", gained, colour=COLOURS.orange),
        Mark("on the sources' word", result.unchecked, "unsure", COLOURS.orange),
    ]
    figure = _search(result, marks)
    shares = result.borrowed.rename(columns=lambda key: f"{key} ({result.trust[key]:.2f})")
    return _with_shares(figure, shares, "source (trust)", "Borrowed")


@draw.register
def _ktl(result: KTLResult) -> Figure:
    """The graph, beside the weights of Equation 7."""
    return _with_shares(_search(result), result.weights, "source", "Weight")


def _with_shares(figure: Figure, shares: pd.DataFrame, xlabel: str, title: str) -> Figure:
    """Widen a graph's figure by a heat map of variables by sources."""
    if shares.empty:
        return figure
    rows = [short(name, 28) for name in shares.index]
    columns = [short(name, 28) for name in shares.columns]
    cells = 0.45 * len(columns) + 0.3  # in inches
    labels = 0.7 + 0.075 * max(map(len, rows + columns))
    width, height = figure.get_size_inches()
    figure.set_size_inches(width + cells + labels, max(height, 0.25 * len(rows)) + labels)
    grid = figure.add_gridspec(1, 2, width_ratios=[width, cells])
    figure.axes[0].set_subplotspec(grid[0])
    ax = figure.add_subplot(grid[1])
    draw_matrix(shares, rows, columns, xlabel=xlabel, title=title, limit=1, ax=ax)
    ax.set_aspect("auto")
    return figure


@draw.register
def _comparison(result: GraphComparison) -> Figure:
    """The graph found, coloured by verdict, with the missing edges dashed."""
    found = result.found
    missing = result.expected.arcs & {*result.missing, *flipped(result.missing)}
    marks = []
    for verdict, (words, *look) in VERDICTS.items():
        edges = getattr(result, verdict)
        marks.append(Mark(f"{words}: {len(edges)}", edges, *look))
    return draw_marked(
        Graph(found.nodes, arcs=found.arcs | missing, latents=found.latents), marks
    )
