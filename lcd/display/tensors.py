"""Drawing tables of numbers: a matrix as a heat map, a tensor as a row of slices."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from lcd.display.style import COLOURS, figure_of, new_figure
from lcd.display.text import plain, short, with_fonts


def draw_matrix(
    values: ArrayLike,
    rows: Sequence[Hashable] | None = None,
    columns: Sequence[Hashable] | None = None,
    *,
    xlabel: str = "",
    ylabel: str = "",
    title: str | None = None,
    fmt: str | None = ".2f",
    limit: float | None = None,
    colourbar: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A heat map, with each value written in its cell unless ``fmt`` is None.

    Shades of blue run from 0 to ``limit``; if any value is negative, from red at ``-limit``.
    ``colourbar`` is the label of a colour bar, if one is wanted.
    """
    values = np.asarray(values, dtype=float)
    height, width = values.shape
    across = [plain(short(x)) for x in (range(width) if columns is None else columns)]
    down = [plain(short(x)) for x in (range(height) if rows is None else rows)]
    if ax is None:
        cell = 0.55 if fmt else max(0.16, 2.6 / max(values.shape))
        margin = 0.9 + 0.07 * max(map(len, across + down))
        bar = 1 if colourbar else 0
        ax = new_figure(cell * width + margin + bar, cell * height + margin - 0.2).subplots()
    limit = limit or float(np.nanmax(np.abs(values), initial=0)) or 1.0
    cmap, least = ("RdBu", -limit) if (values < -1e-12).any() else ("Blues", 0)
    image = ax.imshow(values, cmap, vmin=least, vmax=limit)
    crowded = max(map(len, across)) > (5 if fmt else 1)
    ax.set_xticks(range(width), across, rotation=90 if crowded else 0)
    ax.set_yticks(range(height), down)
    ax.tick_params(length=0, labelsize=9 if fmt else 8)
    ax.set(xlabel=xlabel, ylabel=ylabel, title=title, frame_on=False)
    for (i, j), value in np.ndenumerate(values):
        if fmt and not np.isnan(value):
            ink = "white" if abs(value) > 0.6 * limit else COLOURS.black
            ax.text(j, i, format(value, fmt), ha="center", va="center", color=ink, size=8.5)
    if colourbar is not None:
        ax.figure.colorbar(image, ax=ax, label=colourbar, shrink=0.7)
    return with_fonts(ax)


def draw_tensor(
    tensor: ArrayLike,
    names: Sequence[Hashable] | None = None,
    *,
    labels: Sequence[Sequence[Hashable]] | None = None,
    title: str | None = None,
    fmt: str | None = ".3f",
    limit: float | None = None,
    axes: ArrayLike | None = None,
) -> Figure:
    """A tensor of two to four axes, as slices over its first two, on one colour scale.

    The third axis runs across the page and the fourth down it. Pass ``axes``, one per slice,
    to draw into a figure of your own.
    """
    tensor = np.asarray(tensor, dtype=float)
    if not 2 <= tensor.ndim <= 4:
        raise ValueError(f"Only tensors of 2 to 4 axes can be drawn, not {tensor.ndim}.")
    shown = [plain(name) for name in names or [f"X{i + 1}" for i in range(tensor.ndim)]]
    labels = labels or [range(size) for size in tensor.shape]
    height, width, across, down = (*tensor.shape, 1, 1)[:4]
    if axes is None:
        figure = new_figure(
            across * (0.55 * width + 0.4) + 0.4, down * (0.55 * height + 0.7) + 0.4
        )
        axes = figure.subplots(down, across, squeeze=False)
    grid = np.reshape(axes, (down, across))
    for (row, column), ax in np.ndenumerate(grid):
        fixed = (column, row)[: tensor.ndim - 2]
        draw_matrix(
            tensor[(..., *fixed)],
            labels[0],
            labels[1],
            xlabel=shown[1] if row == down - 1 else "",
            ylabel=shown[0] if column == 0 else "",
            fmt=fmt,
            limit=limit or float(np.abs(tensor).max()),
            ax=ax,
        )
        given = [f"{shown[i]} = {plain(labels[i][k])}" for i, k in enumerate(fixed, start=2)]
        ax.set_title(", ".join(given), size=9.5)
    figure = figure_of(grid[0, 0])
    if title:
        figure.suptitle(title)
    return figure
