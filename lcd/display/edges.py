"""A drawn graph's edges, as curves that pass the other boxes, and the edges' labels."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.patches import ArrowStyle, ConnectionStyle, FancyArrowPatch
from matplotlib.path import Path
from matplotlib.text import Text
from scipy.spatial import KDTree

from lcd.display.layout import Positions, Sizes
from lcd.graphs.graph import Edge
from lcd.names import Name

BULGES = np.array([0, 0.15, 0.3, 0.45, 0.6, 0.8])  # in inches, to either side
STEPS = np.linspace(0, 1, 61)  # at which a curve is looked at
LABEL = np.array([0.42, 0.2])  # the room that a number takes, in inches


def curve(start: np.ndarray, end: np.ndarray, bend: float, t: np.ndarray = STEPS) -> np.ndarray:
    """Points along matplotlib's ``arc3``, a parabola that bulges by half of bend x length."""
    dx, dy = end - start
    t = t[:, None]
    return start + t * (dx, dy) + 2 * bend * t * (1 - t) * (dy, -dx)


def clearest_bend(a: Name, b: Name, at: Positions, sizes: Sizes, least: float = 0) -> float:
    """The gentlest bend that passes the most other nodes, and bulges by ``least`` or more."""
    boxes = np.reshape([(at[v], sizes[v] + 0.1) for v in at if v not in (a, b)], (-1, 2, 2))
    along = at[b] - at[a]
    outward = np.linalg.det([at[a] - np.mean(list(at.values()), axis=0), along])
    n_hits = {}
    for size in 2 * (least + BULGES) / np.linalg.norm(along):
        for bend in np.copysign(size, [outward, -outward]):  # away from the middle first
            n_hits[bend] = _overlaps(curve(at[a], at[b], bend), boxes).any(axis=0).sum()
            if not n_hits[bend]:
                return bend
    return min(n_hits, key=n_hits.__getitem__)


def label_spots(
    edges: Iterable[Edge], curves: Mapping[Edge, np.ndarray], at: Positions, sizes: Sizes
) -> dict[Edge, np.ndarray]:
    """For each edge, the point near its middle that is clearest of nodes, labels and edges."""
    boxes = [(at[node], sizes[node] + LABEL) for node in at]
    lines = KDTree(np.reshape(list(curves.values()), (-1, 2)))
    spots = {}
    # A short edge has the fewest spots, so it chooses first.
    for edge in sorted(edges, key=lambda edge: np.ptp(curves[edge], axis=0).sum()):
        covered = _overlaps(curves[edge], np.array(boxes)).sum(axis=1)
        crowding = lines.query_ball_point(curves[edge], 0.2, return_length=True)
        cost = 100 * covered + np.log(crowding) + np.abs(STEPS - 0.5)
        spots[edge] = curves[edge][cost.argmin()]
        boxes.append((spots[edge], 2 * LABEL))
    return spots


def _overlaps(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """How deep each point lies in each box, as (points, boxes). A box is (centre, size)."""
    return (boxes[:, 1] / 2 - np.abs(points[:, None] - boxes[:, 0])).min(axis=2).clip(0)


def add_edge(ax: Axes, tail: Text, head: Text, bend: float, color: str, **look: Any) -> None:
    """Join two labels' boxes. The ``look`` has properties of a ``FancyArrowPatch``."""
    arrow = partial(
        FancyArrowPatch,
        posA=tail.get_position(),
        posB=head.get_position(),
        patchA=tail.get_bbox_patch(),
        patchB=head.get_bbox_patch(),
        connectionstyle=_Between(bend),
        edgecolor=color,
        facecolor=color,
        in_layout=False,
        clip_on=False,
    )
    ax.add_artist(arrow(**look))
    if look["arrowstyle"] != "-" and "ls" in look:  # a dashed head would not read as one
        look.update(arrowstyle=_Head(), ls="-")
        ax.add_artist(arrow(**look))


class BoxesFirst(Artist):
    """Sizes the labels' boxes, which have no size until drawn, before the edges under them."""

    def __init__(self, texts: Iterable[Text]) -> None:
        super().__init__()
        self.texts = list(texts)

    def draw(self, renderer: RendererBase) -> None:
        for text in self.texts:
            text.update_bbox_position_size(renderer)


class _Head(ArrowStyle.CurveFilledB):
    """An arrow without its shaft, which is the first of its paths."""

    def transmute(self, path: Path, mutation_size: float, linewidth: float) -> Any:
        parts: Any = super().transmute(path, mutation_size, linewidth)
        return [part[1:] for part in parts]


class _Between(ConnectionStyle.Arc3):
    """The part of the curve outside both boxes. Matplotlib's own search is ten times slower."""

    def __call__(self, a: np.ndarray, b: np.ndarray, **ends: Any) -> Path:  # type: ignore[override]
        t = np.linspace(0, 1, int(np.hypot(*(b - a))) + 50)  # about a pixel apart
        points = curve(a, b, self.rad, t)
        first = t[ends["patchA"].contains_points(points, 4)].max(initial=0)
        last = t[ends["patchB"].contains_points(points, 4)].min(initial=1)
        start, middle, end = curve(a, b, self.rad, np.linspace(first, last, 3))
        control = 2 * middle - (start + end) / 2  # a piece of a parabola is a parabola
        return Path([start, control, end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
