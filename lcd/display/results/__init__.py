"""The figure of each type of result, and what a notebook shows of it."""

from collections.abc import Callable
from html import escape
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from lcd.display.results import diagrams, intervals, latent
from lcd.display.style import figure_of, image_tag, png
from lcd.display.text import with_fonts
from lcd.graphs import Graph, GraphComparison
from lcd.latent import (
    Effect,
    GroupComparison,
    LatentClasses,
    LatentModel,
    RankTestResult,
    Stability,
)
from lcd.result import Result
from lcd.scoring import GESResult, KTLResult, TransferResult

MOST_IN_DETAIL = 40  # columns: past this the details fill two screens, and take seconds

#: A subclass comes before its base.
FIGURES: dict[type, Callable[[Any], Figure]] = {
    LatentModel: diagrams.draw_model,
    TransferResult: diagrams.draw_transfer,
    KTLResult: diagrams.draw_ktl,
    GESResult: diagrams.draw_search,
    GraphComparison: diagrams.draw_comparison,
    Effect: intervals.draw_effect,
    GroupComparison: intervals.draw_groups,
    LatentClasses: intervals.draw_classes,
    Stability: latent.draw_stability,
    RankTestResult: latent.draw_rank_test,
}


def plot(result: Result) -> Figure:
    """The result's figure, with fonts for its names."""
    own = [draw for cls, draw in FIGURES.items() if isinstance(result, cls)]
    return with_fonts(own[0](result) if own else diagrams.draw_plain(result))


def pictures(result: Result) -> list[tuple[str, Figure]]:
    """What a notebook shows of the result: figures, each after its alt text."""
    has_graph = hasattr(result, "graph") or hasattr(result, "clusters")
    if not has_graph and not isinstance(result, (Graph, *FIGURES)):
        return []
    figure = plot(result)
    shown = [(f"A drawing of: {result!r}", figure)]
    if not isinstance(result, LatentModel) or not result.clusters:
        return shown
    if sum(map(len, result.clusters.values())) > MOST_IN_DETAIL:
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
