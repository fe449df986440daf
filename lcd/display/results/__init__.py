"""The figure of each type of result, and what a notebook shows of it."""

from html import escape

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from lcd.display.results import intervals, latent  # noqa: F401  They add cases to ``draw``.
from lcd.display.results.diagrams import draw
from lcd.display.style import figure_of, image_tag, png
from lcd.display.text import with_fonts
from lcd.graphs import Graph
from lcd.latent import Comparison, LatentModel
from lcd.result import Result

MOST_IN_DETAIL = 40  # columns: past this the details fill two screens, and take seconds


def plot(result: Result) -> Figure:
    """The result's figure, with fonts for its names."""
    return with_fonts(draw(result))


def pictures(result: Result) -> list[tuple[str, Figure]]:
    """What a notebook shows of the result: figures, each after its alt text."""
    if isinstance(result, Comparison):
        return []
    figure = plot(result)
    shown = [(f"A drawing of: {result!r}", figure)]
    if not isinstance(result, LatentModel) or not result.clusters:
        return shown
    if len(result.indicators) > MOST_IN_DETAIL:
        figure.suptitle("More: lcd.display.draw_profiles and draw_associations", size=9)
        return shown
    matrix = figure_of(latent.draw_associations(result))
    return [
        *shown,
        ("The answers at each level of each latent", latent.draw_profiles(result)),
        ("The association between each pair of columns", matrix),
    ]


def html(result: Result) -> str:
    """The result's text, and under it its pictures."""
    # These two classes keep MathJax from typesetting a name with dollar signs in it.
    summary = f'<pre class="tex2jax_ignore mathjax_ignore">{escape(repr(result))}</pre>'
    with plt.ioff():
        images = [image_tag(png(figure), alt) for alt, figure in pictures(result)]
    return "".join(images if isinstance(result, Graph) else [summary, *images])
