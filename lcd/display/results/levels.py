"""How the readings of a questionnaire nest."""

from itertools import groupby

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from lcd.display.style import figure_of, new_figure
from lcd.display.text import plain, short, with_fonts
from lcd.latent import LatentModel

_ROW = 0.17  # inches for each column of the data


def draw_levels(model: LatentModel) -> Figure:
    """Each of ``model.levels`` as a stack of blocks, from the broadest reading to the finest.

    A scale that cuts across the scales to its left is drawn in several pieces.
    """
    levels = dict(sorted(model.levels.items()))
    owners = []  # for each level, the number of each column's cluster
    for clusters in levels.values():
        owners.append({x: a for a, own in enumerate(clusters.values()) for x in own})
    columns = sorted(model.indicators, key=lambda x: [owner[x] for owner in owners])
    chosen = next(iter(model.levels))

    ax = new_figure(2 + 1.2 * len(levels), 0.8 + _ROW * len(columns)).subplots()
    for (k, clusters), owner in zip(levels.items(), owners, strict=True):
        title = f"{k} (chosen)" if k == chosen else str(k)
        top = -0.5
        for a, run in groupby(columns, owner.__getitem__):
            height = len(list(run))
            block = ax.bar(
                title, height, 0.9, top, color=plt.colormaps["Set3"](a % 12), ec="white", lw=2
            )
            ax.bar_label(block, [plain(short(list(clusters)[a], 12))], label_type="center")
            top += height
    ax.set_yticks(range(len(columns)), [plain(short(x, 20)) for x in columns], size=9)
    ax.set(title="number of latents", ylim=(len(columns) - 0.49, -0.5), frame_on=False)
    ax.xaxis.tick_top()
    ax.tick_params(length=0)
    return with_fonts(figure_of(ax))
