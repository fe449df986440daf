"""An edge of a drawn graph: a curve that runs from one label's box to another's."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.patches import ArrowStyle, ConnectionStyle, FancyArrowPatch
from matplotlib.path import Path
from matplotlib.text import Text


def curve(a: Sequence[float], b: Sequence[float], bend: float, t: np.ndarray) -> np.ndarray:
    """Points along matplotlib's ``arc3`` curve from a to b."""
    start, end, t = np.array(a), np.array(b), t[:, None]
    control = (start + end) / 2 + bend * np.array([end[1] - start[1], start[0] - end[0]])
    return (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end


class Arrow(FancyArrowPatch):
    """An arrow that stops at two labels' boxes, which have no size until they are drawn."""

    def __init__(self, ends: tuple[Text, Text], bend: float, **style: Any) -> None:
        a, b = (end.get_bbox_patch() for end in ends)
        style |= {"shrinkA": 1.5, "shrinkB": 1.5, "connectionstyle": _Between(bend)}
        super().__init__(patchA=a, patchB=b, **style)
        self.ends = ends

    def draw(self, renderer: Any) -> None:
        for end in self.ends:
            end.update_bbox_position_size(renderer)
        super().draw(renderer)
        directed = isinstance(self.get_arrowstyle(), ArrowStyle.CurveFilledB)
        if directed and self.get_linestyle() != "solid":
            head = copy.copy(self)  # a dashed head would not read as one, so go over it
            head.stale_callback = None
            head.set(arrowstyle=_Head(), linestyle="solid")
            FancyArrowPatch.draw(head, renderer)


class _Between(ConnectionStyle.Arc3):
    """The part of the curve outside both boxes. Matplotlib's own search is ten times slower."""

    def __call__(self, a: Any, b: Any, **ends: Any) -> Path:  # type: ignore[override]
        pixels = max(np.hypot(*(b - a)), 1)
        t = np.linspace(0, 1, int(pixels) + 2)
        points = curve(a, b, self.rad, t)
        in_a, in_b = (ends[box].contains_points(points, 0) for box in ("patchA", "patchB"))
        first = t[in_a].max(initial=0) + ends["shrinkA"] / pixels
        last = t[in_b].min(initial=1) - ends["shrinkB"] / pixels
        start, middle, end = curve(a, b, self.rad, np.linspace(first, last, 3))
        control = 2 * middle - (start + end) / 2  # a piece of a parabola is a parabola
        return Path([start, control, end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])


class _Head(ArrowStyle.CurveFilledB):
    """An arrow without its shaft."""

    def transmute(self, path: Any, mutation_size: float, linewidth: float) -> Any:
        parts: Any = super().transmute(path, mutation_size, linewidth)
        paths, fillable = parts
        return paths[1:], fillable[1:]
