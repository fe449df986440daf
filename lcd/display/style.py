"""The one figure style."""

import base64
import io
import math
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple, cast

import matplotlib.pyplot as plt
from cycler import cycler
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from lcd.display.text import plain, with_fonts

Inches = tuple[float, float]  # a width and a height


class Colours(NamedTuple):
    """Okabe and Ito's colour-blind safe palette, by name or by position."""

    blue: str = "#0072B2"
    orange: str = "#E69F00"
    green: str = "#009E73"
    red: str = "#C1272D"  # deeper than theirs, which passes for orange
    purple: str = "#CC79A7"
    sky: str = "#56B4E9"
    grey: str = "#767676"
    black: str = "#222222"


COLOURS = Colours()
# The colours that have no meaning of their own come first.
_CYCLE = ("blue", "grey", "sky", "black", "green", "purple", "orange", "red")

STYLE: dict[Any, Any] = {
    "figure.figsize": (6.8, 3.6),
    "figure.dpi": 110,
    "figure.constrained_layout.use": True,
    # Opaque, so that a figure stays readable in a dark notebook.
    "figure.facecolor": "white",
    "axes.facecolor": "white",
    "axes.prop_cycle": cycler(color=[getattr(COLOURS, name) for name in _CYCLE]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "font.size": 10,
    "image.cmap": "Blues",
    "legend.frameon": False,
    "lines.linewidth": 2,
}


def use_style() -> None:
    """Give every later matplotlib figure the book's style."""
    plt.switch_backend(plt.get_backend())  # a notebook's backend resets the style as it loads
    plt.rcParams.update(STYLE)


def new_figure(width: float, height: float) -> Figure:
    """A figure of so many inches, which looks right whether or not ``use_style`` was called."""
    return plt.figure(figsize=(width, height), layout="constrained", facecolor="white")


def figure_of(ax: Axes) -> Figure:
    return cast(Figure, ax.figure)


def panels(
    number: int, most_across: int, size: Inches, margin: Inches
) -> tuple[Figure, list[Axes]]:
    """So many panels of one size, in rows, with one scale up the side."""
    down = math.ceil(number / most_across)
    across = math.ceil(number / down)
    figure = new_figure(max(across * size[0] + margin[0], 5), down * size[1] + margin[1])
    axes = list(figure.subplots(down, across, sharey=True, squeeze=False).flat)
    for ax in axes[number:]:
        ax.set_axis_off()
    return figure, axes[:number]


def add_heading(figure: Figure, lines: Sequence[str]) -> None:
    """Small lines of a user's text above a figure, which grows to hold them."""
    if lines:
        figure.set_figheight(figure.get_figheight() + 0.2 * len(lines))
        figure.suptitle("\n".join(map(plain, lines)), size=9, wrap=True)


def add_legend(
    figure: Figure, keys: Sequence[Artist], title: str = "", across: int = 2
) -> None:
    """A legend of labelled artists under a figure, which grows to hold it."""
    if keys or title:
        n_lines = math.ceil(len(keys) / across) + len(title.splitlines())
        figure.set_figheight(figure.get_figheight() + 0.1 + 0.22 * n_lines)
        figure.legend(
            handles=keys or [Patch(visible=False, label=" ")],
            loc="outside lower center",
            ncols=across,
            title=title,
            title_fontsize=9,
            fontsize=9,
            frameon=False,
        )


def png(figure: Figure) -> bytes:
    """Render a figure and close it."""
    plt.close(figure)
    figure.set_dpi(100)
    buffer = io.BytesIO()
    FigureCanvasAgg(with_fonts(figure)).print_png(buffer)  # savefig would draw it twice
    return buffer.getvalue()


def image_tag(picture: bytes, alt: str, attributes: str = ' style="max-width:100%"') -> str:
    """A PNG as an HTML image that needs no other file."""
    source = "data:image/png;base64," + base64.b64encode(picture).decode()
    return f'<img src="{source}" alt="{escape(alt)}"{attributes}>'
