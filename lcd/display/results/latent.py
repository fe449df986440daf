"""Figures of measurement: how each state answers, and which columns go together."""

from collections.abc import Iterable

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from lcd.display.results.diagrams import draw
from lcd.display.style import COLOURS, figure_of, new_figure
from lcd.display.tensors import draw_matrix
from lcd.display.text import plain, short, with_fonts
from lcd.latent import LatentModel, Stability
from lcd.names import Name

MOST_IN_LEGEND = 12


def draw_profiles(model: LatentModel, latents: Iterable[Name] | None = None) -> Figure:
    """How the rows in each state answer: a panel per state, and in it a bar per column.

    A bar is split by the chance of each category, in the order of the labels. A trait's
    panels are its low, middle and high thirds.
    """
    tables = model.tables
    chosen = list(tables if latents is None else latents)
    if not chosen or not set(chosen) <= set(tables):
        raise ValueError(f"Choose one or more of the latents {list(tables)}.")
    names = {x: plain(short(model.record.label(x))) for x in model.indicators}
    heights = [0.22 * len(model.clusters[v]) + 1.3 for v in chosen]
    panels = 1.6 * max(3, *model.n_states.values())  # in inches
    figure = new_figure(panels + 0.07 * max(map(len, names.values())) + 0.5, sum(heights))
    rows = figure.subfigures(len(chosen), 1, squeeze=False, height_ratios=heights)
    for row, latent in zip(rows.flat, chosen, strict=True):
        columns = model.clusters[latent]
        axes = row.subplots(1, model.n_states[latent], sharey=True)
        for state, state_name in enumerate(model.state_names(latent)):
            ax = axes[state]
            for y, column in enumerate(columns):
                chances = tables[latent][state].loc[column].to_numpy()
                left = chances.cumsum() - chances
                ax.barh(y, chances, left=left, color=_shades(len(chances)), ec="white", lw=0.5)
            ax.set_title(plain(f"{short(latent, 20)}:\n{state_name}"), size=9.5)
            ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"], size=8)
            ax.set(xlim=(0, 1), ylim=(len(columns) - 0.5, -0.5))
        axes[0].set_yticks(range(len(columns)), [names[x] for x in columns], size=9)
        keys, *others = {tuple(tables[latent].loc[column].index) for column in columns}
        if others or len(keys) > MOST_IN_LEGEND:
            keys = ("first category", "last category")
        row.legend(
            [Patch(color=colour) for colour in _shades(len(keys))],
            [plain(short(key)) + " " for key in keys],
            loc="outside lower center",
            ncols=len(keys) if sum(len(str(key)) + 5 for key in keys) < 70 else 4,
            title="chance of each answer",
            title_fontsize=8,
            fontsize=8,
            frameon=False,
            handlelength=1,
            columnspacing=1,
        )
    return with_fonts(figure)


def _shades(number: int) -> np.ndarray:
    return plt.colormaps["cividis"](np.linspace(0.05, 0.95, number))


def draw_associations(model: LatentModel, ax: Axes | None = None) -> Axes:
    """Cramér's V for each pair of columns, with a box round each cluster."""
    values = model.associations()
    values = values.mask(np.eye(len(values), dtype=bool))  # a diagonal of ones drowns the rest
    names = list(values)
    ax = draw_matrix(values, names, names, fmt=None, colourbar="Cramér's V", ax=ax)
    boxed: set[Name] = set()
    for own in model.clusters.values():
        corner = len(boxed) - 0.5
        side = len(set(own) - boxed)  # a column with two parents stands with the first
        box = Rectangle((corner, corner), side, side, fill=False, lw=1.5, clip_on=False)
        ax.add_patch(box).set_edgecolor(COLOURS.orange)
        boxed.update(own)
    return ax


@draw.register
def _stability(result: Stability) -> Figure:
    """How often each pair of columns shares a cluster."""
    names = list(result.together)
    scale = "share of resamples together"
    ax = draw_matrix(result.together, names, names, fmt=None, limit=1, colourbar=scale)
    return figure_of(ax)
