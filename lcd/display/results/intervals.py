"""Figures of estimates with their 95% intervals."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lcd.display.results.diagrams import draw
from lcd.display.style import COLOURS, add_heading, add_legend, panels
from lcd.display.text import plain, short
from lcd.latent import Comparison, Effect, GroupComparison, LatentClasses, RankTestResult
from lcd.latent.orders import direction_lines
from lcd.network.covariance import z_value
from lcd.result import Record

MOST_ANSWERS = 120  # more than this cannot be read on a page
INKS = [COLOURS.blue, COLOURS.black, COLOURS.sky, COLOURS.green, COLOURS.purple, COLOURS.orange]


@draw.register
def _effect(effect: Effect) -> Figure:
    """A panel for each value of the outcome, with each possible effect and its intervals."""
    names = [plain(value) for value in effect.association.index]
    outcomes = list(effect.association.columns)
    if len(outcomes) == 2:  # one is the mirror image of the other
        del outcomes[0]
    figure, axes = panels(len(outcomes), 3, (2.1, 2.5), (0.3, 0))
    places = np.arange(len(names))
    possible = effect.possible
    shifts = np.linspace(-0.25, 0.25, 2 * len(possible) + 1)[1::2]
    for ax, outcome in zip(axes, outcomes, strict=True):
        association = effect.association[outcome].to_numpy()
        ax.plot(
            association, "s--", c=COLOURS.grey, mfc="white", lw=1.2, label="plain association"
        )
        for i, one in enumerate(possible):
            middle = one.estimates[outcome]
            ax.errorbar(
                places + shifts[i],
                middle,
                [middle - one.lower[outcome], one.upper[outcome] - middle],
                fmt="o-",
                color=INKS[i % len(INKS)],
                lw=1.6,
                markersize=4,
                capsize=3,
                label=plain(f"{'effect' if effect.identified else 'possibly'}: {one.reading}"),
            )
        ax.set_title(plain(f"{short(effect.outcome, 20)} = {outcome}"), size=10, wrap=True)
        ax.set_xticks(places, names)
        if len("  ".join(names)) > 24:
            ax.set_xticks(places, names, rotation=35, ha="right", rotation_mode="anchor")
        ax.set(xlabel=plain(effect.cause), xlim=(-0.5, len(names) - 0.5), ylim=(0, 1))
    axes[0].set_ylabel("chance")
    add_heading(figure, direction_lines(effect.high_ends))
    add_legend(figure, axes[0].get_legend_handles_labels()[0], "Bars are 95% intervals.", 1)
    return figure


def _draw_rows(labels: Sequence[str], contents: dict[str, np.ndarray]) -> Figure:
    """A panel for each title, and in it a dot for each label.

    A panel's array is (labels, 3), with each estimate and the ends of its interval, or
    (labels, 1) if there are no intervals.
    """
    margin = 0.07 * max(map(len, labels)) + 0.5
    figure, axes = panels(len(contents), 4, (1.8, 0.19 * len(labels) + 1), (margin, 0))
    places = np.arange(len(labels))
    for ax, (title, values) in zip(axes, contents.items(), strict=True):
        ax.hlines(places, values.min(axis=1), values.max(axis=1), COLOURS.blue, lw=2)
        ax.plot(values[:, 0], places, "o", color=COLOURS.blue, markersize=4, clip_on=False)
        ax.set_title(plain(title), size=9.5)
        ax.set_yticks(places, map(plain, labels), size=9)
        ax.set(ylim=(len(labels) - 0.5, -0.5), axisbelow=True)
        ax.locator_params("x", nbins=3)
        ax.grid(color="#E8E8E8")
    return figure


@draw.register
def _groups(result: GroupComparison) -> Figure:
    """A panel for each state's share, trait's mean and edge, with a line for each group."""

    def by_group(rows: pd.DataFrame, value: str) -> np.ndarray:
        every = rows.set_index("group").reindex(list(result.groups))
        return every[[value, "lower", "upper"]].to_numpy(float)

    contents = {}
    shown = result.distributions.query("measure not in ['state 0', 'sd']")
    for (latent, measure), rows in shown.groupby(["latent", "measure"], sort=False):
        name = short(latent, 22)
        what = measure if measure == "mean" else f"share in {measure}"
        if latent in result.incomparable:
            what += "\n(not comparable)"
        contents[f"{name}:\n{what}"] = by_group(rows, "estimate")
    for (a, b), rows in result.edges.groupby(["source", "target"], sort=False):
        contents[f"edge of {a}\nand {b}"] = by_group(rows, "magnitude")
    figure = _draw_rows([short(group) for group in result.groups], contents)
    add_heading(figure, direction_lines(result.high_ends))
    return figure


@draw.register
def _comparison(result: Comparison) -> Figure:
    """Each model's BIC."""
    bic = result.table[["bic"]]
    return _draw_rows(bic.index, {"BIC (lower is better)": bic.to_numpy()})


@draw.register
def _classes(model: LatentClasses) -> Figure:
    """The chance of each answer in each class, with its interval where it is identified."""
    z = z_value(model.table)
    margins = z * model.standard_errors.fillna(0)
    ends = np.dstack([model.tables, model.tables - margins, model.tables + margins])
    shares = [
        f"{share:.0%} ± {z * error:.0%}" if error > 0 else f"{share:.0%}"
        for share, error in zip(model.priors, model.prior_errors, strict=True)
    ]
    return _draw_chances(model.record, model.tables.index, shares, ends.clip(0, 1))


@draw.register
def _rank_test(result: RankTestResult) -> Figure:
    """The chance of each answer in each state of the fitted decomposition."""
    weights, factors = result.decomposition
    columns = zip(result.columns, result.labels, strict=True)
    answers = [(column, label) for column, labels in columns for label in labels]
    shares = map("{:.0%}".format, weights)
    return _draw_chances(result.record, answers, shares, np.vstack(factors)[..., None])


def _draw_chances(
    record: Record, answers: Sequence[tuple], shares: Iterable[str], chances: np.ndarray
) -> Figure:
    """A panel for each class. ``chances`` is (answers, classes, 3), or 1 with no intervals."""
    labels = [f"{short(record.label(x))}: {short(a)}" for x, a in answers[:MOST_ANSWERS]]
    contents = {
        f"class {c} ({share})": chances[:MOST_ANSWERS, c] for c, share in enumerate(shares)
    }
    figure = _draw_rows(labels, contents)
    for ax in figure.axes:
        ax.set_xlim(0, 1)
    which = (
        f"the first {MOST_ANSWERS} answers" if len(answers) > MOST_ANSWERS else "each answer"
    )
    figure.supxlabel(f"chance of {which}, with any 95% interval that is known", size=9.5)
    return figure
