"""Drawing a graph: latents as circles, columns as boxes."""

import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from numpy.typing import ArrayLike

from lcd.display.edges import BoxesFirst, add_edge, clearest_bend, curve, label_spots
from lcd.display.layout import Positions, Sizes, place, stretched
from lcd.display.style import COLOURS, new_figure
from lcd.display.text import families, plain, short
from lcd.graphs import Graph
from lcd.graphs.graph import Edge
from lcd.names import Name

FONT_SIZE = 10
CIRCLE = 4  # a latent's name with more letters gets an ellipse

T = TypeVar("T")
Look = dict[str, Any]  # matplotlib's properties of a box or an edge
COLUMN: Look = {"boxstyle": "square,pad=0.35", "fc": "white", "ec": COLOURS.black, "lw": 0.9}
CAUSAL = COLUMN | {"ec": COLOURS.blue, "lw": 1.6}
LATENT = {"boxstyle": "ellipse,pad=0.35", "fc": "#DCECF7"}
SHORT_LATENT = LATENT | {"boxstyle": "circle,pad=0.35"}
PICKED = {"fc": "#FBE3AE", "ec": COLOURS.orange, "lw": 1.6}
SHADED = {"fc": "#595959"}
# Behind an edge's number. Without the frame, the edge could pass for a minus sign.
PAPER = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": "0.75", "lw": 0.5}
MEASURES = {"color": COLOURS.grey, "lw": 0.9, "mutation_scale": 9}
DASHED = {"ls": (0, (3, 2))}
HOLLOW = {"facecolor": "white", "mutation_scale": 17}
UNKNOWN: Look = {"color": COLOURS.grey, "lw": 1.3, "ls": ":", "arrowstyle": "-"}
LINK: Look = {"color": COLOURS.green, "lw": 1.5, "arrowstyle": "-"}


def draw_graph(
    graph: Graph,
    *,
    latents: Iterable[Name] = (),
    clusters: Mapping[Name, Sequence[Name]] | None = None,
    positions: Mapping[Name, ArrayLike] | None = None,
    highlight: Iterable[Name | Edge] = (),
    shaded: Iterable[Name] = (),
    edge_colours: Mapping[Edge, str] | None = None,
    edge_labels: Mapping[Edge, object] | None = None,
    title: str | None = None,
    ax: Axes | None = None,
    unsure: Iterable[Edge] = (),
    hollow: Iterable[Edge] = (),
    unknown: Iterable[Edge] = (),
    links: Iterable[Sequence[Name]] = (),
    questions: Mapping[Name, str] | None = None,
) -> Axes:
    """Draw a graph, on a new figure of the size that it needs unless ``ax`` is given.

    Parameters
    ----------
    latents
        Nodes to draw as circles.
    clusters
        Each latent's columns, added to the graph with thin grey measurement arrows.
    positions
        A point for each node, to keep several drawings alike. Any scale will do.
    highlight
        Nodes, and edges as pairs, to pick out in orange.
    shaded
        Nodes to fill in solid grey, as for a conditioning set.
    edge_colours, edge_labels
        By pair, in either order.
    unsure, hollow
        Edges to draw dashed, and arrows to draw with a hollow head.
    unknown
        Pairs with no edge, to join by a grey dotted line.
    links
        Pairs of columns or of nodes, to join by a green arc.
    questions
        A text to show after some nodes' names.
    """
    clusters = clusters or {}
    measured = [(latent, column) for latent in clusters for column in clusters[latent]]
    whole = Graph(
        [*graph.nodes, *clusters], [*graph.directed_edges, *measured], graph.undirected_edges
    )
    hidden = {*graph.hidden(latents), *clusters}
    causal = set(hidden)
    if clusters:  # the graph's other nodes are then observed causes and outcomes
        causal |= set(graph.nodes).difference(*clusters.values())

    # Each node's text, box and place.
    texts, boxes, sizes = {}, {}, {}
    for node in whole.nodes:
        question = (questions or {}).get(node)
        text = f"{node}: {short(question, 100)}" if question else str(node)
        texts[node] = _wrapped(text, 16 if node in graph.nodes else 44)
        boxes[node] = dict(CAUSAL if node in causal else COLUMN)
        if node in hidden:
            boxes[node] |= LATENT if len(text) > CIRCLE else SHORT_LATENT
        sizes[node] = _size(texts[node], node in hidden)
    at = {}
    if positions:
        at = stretched(positions, sizes)
    elif sizes:
        at = place(whole, causal, sizes, gap=0.8 if edge_labels else (0.3, 0.5))

    # The marks that were asked for. The unknown pairs come first, to lie under the edges.
    looks = {(a, b): dict(UNKNOWN) for a, b in unknown}
    looks |= _edge_looks(whole, hidden, causal)
    colours = dict(edge_colours or {})
    for picked in highlight:
        if picked in boxes:
            boxes[picked] |= PICKED
        elif isinstance(picked, tuple):
            colours[picked] = COLOURS.orange
    for node in boxes.keys() & set(shaded):
        boxes[node] |= SHADED
    for edge, colour in _as_drawn(colours, looks).items():
        looks[edge] |= {"color": colour, "lw": 2.4}
    for edge in _as_drawn(dict.fromkeys(unsure), looks):
        looks[edge] |= DASHED
    for edge in looks.keys() & set(hollow):
        looks[edge] |= HOLLOW

    # Where the lines run: each has its ends, its bend and its look.
    lines = []
    for a, b in links:
        lines.append(((a, b), clearest_bend(a, b, at, sizes, 0.25 + sizes[a][0] / 2), LINK))
    for (a, b), look in looks.items():
        if (a, b) in measured and len(whole.pa[b]) == 1:  # its layout leaves it a way
            lines.append(((a, b), 0.0, look | {"posB": _near_side(b, a, at, sizes)}))
        else:
            lines.append(((a, b), clearest_bend(a, b, at, sizes), look))
    curves = {(a, b): curve(at[a], at[b], bend) for (a, b), bend, _ in lines}
    corners = [at[node] + np.outer((-1, 1), sizes[node] / 2 + 0.1) for node in at]
    ax, scale = _axes_around([*corners, *curves.values()], ax, title)

    drawn = {v: _add_text(ax, at[v], texts[v], boxes[v], FONT_SIZE * scale) for v in at}
    ax.add_artist(BoxesFirst(drawn.values()))
    for (a, b), bend, look in lines:
        add_edge(ax, drawn[a], drawn[b], bend, **look)
    labels = _as_drawn(edge_labels or {}, curves)
    for edge, spot in label_spots(labels, curves, at, sizes).items():
        _add_text(ax, spot, str(labels[edge]), PAPER, 8)
    return ax


def _edge_looks(
    graph: Graph, hidden: Collection[Name], causal: Collection[Name]
) -> dict[Edge, Look]:
    looks = {}
    for a, b in graph.edges:
        looks[a, b] = {
            "color": COLOURS.blue if a in causal else COLOURS.black,
            "lw": 1.8 if hidden else 1.3,
            "arrowstyle": "-|>" if graph.mark(a, b) == "->" else "-",
            "mutation_scale": 13,
        }
        if a in hidden and b not in causal:
            looks[a, b] |= MEASURES
    return looks


def _as_drawn(by_pair: Mapping[Edge, T], drawn: Iterable[Edge]) -> dict[Edge, T]:
    """The values of those pairs that are drawn, whichever end each was given by."""
    both_ways = {(b, a): value for (a, b), value in by_pair.items()} | dict(by_pair)
    return {edge: both_ways[edge] for edge in drawn if edge in both_ways}


def _wrapped(text: str, width: int) -> str:
    """Lines of about this width. A word is cut only if it is very long."""
    longest = max(map(len, text.split()), default=0)
    return textwrap.fill(text, max(width, min(longest, 24)))


def _size(text: str, is_round: bool) -> np.ndarray:
    """A label's width and height in inches, with its box."""
    font = FontProperties(family=families(text), size=FONT_SIZE)
    lines = plain(text).split("\n")
    points = max(text_to_path.get_text_width_height_descent(x, font, False)[0] for x in lines)
    size = np.array([points / 72 + 0.11, 0.17 * len(lines) + 0.08])
    if not is_round:
        return size
    return np.full(2, size.max()) if len(text) <= CIRCLE else 1.42 * size


def _near_side(column: Name, latent: Name, at: Positions, sizes: Sizes) -> np.ndarray:
    """Where to aim: an arrow to a wide column's centre would cross its neighbours."""
    reach = np.array([sizes[column][0] / 2 - 0.12, 0])
    return at[latent].clip(at[column] - reach, at[column] + reach)


def _axes_around(
    points: list[np.ndarray], ax: Axes | None, title: str | None
) -> tuple[Axes, float]:
    """Axes that hold these points, and how much the labels must shrink to fit them."""
    everything = np.vstack(points or [np.zeros(2)])
    need = np.ptp(everything, axis=0) + 0.1
    if ax is None:
        have = np.maximum(need, (0.09 * len(title or ""), 0))
        ax = new_figure(have[0] + 0.1, have[1] + (0.4 if title else 0.1)).subplots()
    else:
        have = 1.15 * np.array(ax.bbox.size) / ax.figure.dpi
    span = np.maximum(need, have / 1.5)  # a small graph is not stretched far
    low = everything.min(axis=0) - 0.05 - (span - need) / 2
    high = low + span
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set_axis_off()
    if title:
        ax.set_title(title)
    return ax, np.clip(1.2 * (have / need).min(), 0.8, 1)


def _add_text(ax: Axes, at: np.ndarray, text: str, box: Look, size: float) -> Text:
    ink = "white" if box["fc"] == SHADED["fc"] else COLOURS.black
    look: Look = {"bbox": box, "size": size, "color": ink, "family": families(text)}
    return ax.text(at[0], at[1], plain(text), ha="center", va="center", **look)
