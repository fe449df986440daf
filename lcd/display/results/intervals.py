"""Figures of estimates with their 95% intervals: effects, groups and latent classes."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lcd.display.results.diagrams import draw
from lcd.display.style import COLOURS, add_heading, add_legend, panels
from lcd.display.text import plain, short
from lcd.latent import Effect, GroupComparison, LatentClasses
from lcd.latent.orders import direction_lines
from lcd.network.covariance import z_value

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
    asked = [x for x in (effect.cause, effect.outcome) if x in effect.record.questions]
    questions = [short(effect.record.label(x), 70) for x in asked]
    add_heading(figure, questions + direction_lines(effect.high_ends))
    add_legend(figure, axes[0].get_legend_handles_labels()[0], "Bars are 95% intervals.", 1)
    return figure


@draw.register
def _groups(result: GroupComparison) -> Figure:
    """A panel for each state's share, trait's mean and edge. A line is a group's interval."""
    contents = []
    shown = result.distributions.query("measure not in ['state 0', 'sd']")
    for (latent, measure), rows in shown.groupby(["latent", "measure"], sort=False):
        title = f"{latent} (not comparable)" if latent in result.incomparable else latent
        xlabel = measure if measure == "mean" else f"share in {measure}"
        contents.append((title, xlabel, rows, rows.estimate))
    for (a, b), rows in result.edges.groupby(["source", "target"], sort=False):
        contents.append((f"{a} and {b}", "size of the edge", rows, rows.magnitude))
    labels = [plain(short(label, 30)) for label in result.groups]
    margin = 0.08 * max(map(len, labels)) + 0.3
    figure, axes = panels(len(contents), 3, (2.0, 0.24 * len(labels) + 1.1), (margin, 0))
    for ax, (title, xlabel, rows, estimates) in zip(axes, contents, strict=True):
        places = [*map(list(result.groups).index, rows.group)]
        ax.hlines(places, rows.lower, rows.upper, color=COLOURS.blue)
        ax.plot(estimates, places, "o", color=COLOURS.blue, markersize=4)
        ax.set(xlabel=xlabel, ylim=(len(labels) - 0.5, -0.5))
        ax.set_title(plain(title), size=10)
        ax.set_yticks(range(len(labels)), labels)
        ax.locator_params("x", nbins=4)
    add_heading(figure, direction_lines(result.high_ends))
    return figure


def class_intervals(model: LatentClasses) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The lower and upper ends for the entries of ``model.tables``."""
    margins = z_value(model.table) * model.standard_errors
    return (model.tables - margins).clip(0, 1), (model.tables + margins).clip(0, 1)


@draw.register
def _classes(model: LatentClasses) -> Figure:
    """A panel for each class, and in it a bar for each answer, with its 95% interval."""
    tables = model.tables[:MOST_ANSWERS]
    lower, upper = (ends[:MOST_ANSWERS] for ends in class_intervals(model))
    names = [plain(f"{short(model.record.label(x))}: {short(a)}") for x, a in tables.index]
    column_number = tables.index.get_level_values(0).factorize()[0]
    y = np.arange(len(names)) + 0.6 * column_number  # with a gap between two columns
    margin = 0.5 + 0.068 * max(map(len, names))
    figure, axes = panels(model.n_classes, 5, (1.65, 0.95 + 0.18 * y[-1]), (margin, 0.35))
    for c, ax in enumerate(axes):
        ax.barh(y, tables[c], height=0.8, color=COLOURS.sky)
        ax.hlines(y, lower[c], upper[c], COLOURS.black, lw=1)
        title = f"class {c}\n{model.priors[c]:.0%}"
        if model.prior_errors[c] > 0:
            title += f" ± {z_value(model.table) * model.prior_errors[c]:.0%}"
        ax.set_title(title, size=9.5)
        ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"], size=8)
        ax.set_yticks(y, names, size=9)
        ax.set(xlim=(0, 1), ylim=(y[-1] + 0.8, -0.8), axisbelow=True)
        ax.grid(axis="x", color="#DDDDDD")
    label = "chance of each answer, with its 95% interval where it is identified"
    if len(model.tables) > MOST_ANSWERS:
        label += f"\nthe first {MOST_ANSWERS} of {len(model.tables):,} answers"
    figure.supxlabel(label, size=9.5)
    return figure
