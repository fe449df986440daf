"""Latent class analysis: one hidden variable, given which all the columns are independent."""

import math
from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd
from scipy.special import xlogy

from lcd.data import Data, Missing, Table, Weights, encode, warn
from lcd.latent.class_analysis.diagnosis import (
    check_identified,
    in_words,
    more_may_fit,
    warn_of_boundary,
    warn_of_coinciding,
)
from lcd.latent.class_analysis.estimation import FINE, bootstrap_test, fit_classes
from lcd.latent.class_analysis.result import LatentClasses
from lcd.latent.classes.mixture import Mixture, Solution, count_parameters
from lcd.names import Name
from lcd.options import check_whole
from lcd.progress import track
from lcd.record import recorded

# Limits, which bound time and memory.
MAX_CLASSES = 20
MAX_COLUMNS = 200
MAX_PARAMETERS = 3_000
MAX_MARKS = 50_000_000  # distinct rows times categories
MAX_STARTS = 1_000

ROWS_A_PARAMETER = 3  # standard errors are 5% too large at 10, 21% at 3, and 70% at 1.5


@recorded
def latent_classes(
    data: Data,
    n_classes: int | Iterable[int] | None = None,
    *,
    n_starts: int = 30,
    n_bootstrap: int = 0,
    counts: Name | None = None,
    missing: Missing = (),
    weights: Weights = None,
    units: Weights = None,
    strata: Weights = None,
    seed: int = 0,
    progress: bool | None = None,
) -> LatentClasses:
    """Find the classes of rows within which all the columns are independent.

    This is the latent class model of Lazarsfeld and Goodman, fitted by maximum likelihood with
    no smoothing. A row with gaps counts for the answers that it has, which is sound if whether
    an answer is missing depends only on the answers that are given.

    Parameters
    ----------
    data
        A DataFrame or 2-D array of 2 to 200 categorical columns. A column whose answers never
        vary is left out. The distinct rows times the categories of all the columns may come to
        50 million, and a model may have 3,000 parameters.
    n_classes
        The number of classes, from 1 to 20, or several numbers such as ``range(1, 7)``, among
        which BIC chooses. By default it chooses from 1 up, until two in a row do no better.
    n_starts
        Random starts of EM for each number of classes, up to 1,000.
    n_bootstrap
        Test each number of classes against one fewer, on this many samples drawn from the
        smaller model (McLachlan 1987). The samples have the gaps that the data have. The test
        does not change which model is reported, and cannot be made with a survey's design.
    counts
        The column of counts, if `data` is a frequency table.
    missing
        Labels that stand for a missing answer.
    weights
        Survey weights: a column's name, or a number for each row. Only their ratios matter.
        AIC and BIC then take the effective sample size for the number of rows.
    units, strata
        The survey's primary sampling units and its strata: a column's name, or a label for each
        row. The standard errors then rest on how the units of each stratum differ.
    seed
        Seeds the starts and the bootstrap.
    progress
        Show progress bars. By default, only when the run is long.

    Returns
    -------
    lcd.latent.LatentClasses
        ``.priors`` and ``.tables`` with their standard errors, the ``.comparison`` of the
        numbers of classes, and ``.posterior(data)`` and ``.classify(data)`` for any rows.

    Warns
    -----
    lcd.DataWarning
        If the reported model is not identified, has classes that coincide or estimates of 0,
        has under three rows a parameter, did not converge, or has the most classes tried.

    Examples
    --------
    >>> from lcd.experiments.surveys import stouffer_toby
    >>> model = latent_classes(stouffer_toby(), counts="count")
    >>> model.n_classes, round(model.log_likelihood, 2)
    (2, -504.47)
    >>> model.priors.round(2).tolist(), model.prior_errors.round(2).tolist()
    ([0.72, 0.28], [0.06, 0.06])
    >>> model.tables.loc["D"].round(2).to_numpy()
    array([[0.87, 0.23],
           [0.13, 0.77]])
    """
    wanted = _read_numbers(n_classes)
    check_whole("n_starts", n_starts, 1)
    check_whole("n_bootstrap", n_bootstrap, 0)
    check_whole("seed", seed, 0)
    if n_starts > MAX_STARTS:
        raise ValueError(f"n_starts is {n_starts:,}; the limit is {MAX_STARTS:,}. Use fewer.")
    table = encode(
        data, counts=counts, missing=missing, weights=weights, units=units, strata=strata
    )
    constant = tuple(x for x in table.names if len(table.labels_of[x]) < 2)
    if constant:
        table = table.select(set(table.names) - set(constant))
    _check_table(table, max(wanted or [2]), n_bootstrap)

    mixture = Mixture(table)
    fits, r = _fit_each(mixture, wanted, n_starts, seed, progress)
    comparison = pd.DataFrame(
        [_measures(mixture, fit) for fit in fits.values()], pd.Index(fits, name="n_classes")
    )
    if n_bootstrap:
        comparison[["statistic", "p_value"]] = [
            bootstrap_test(mixture, fit, n_starts, n_bootstrap, seed, progress)
            for fit in fits.values()
        ]
    parameters, log_likelihood, converged = fits[r]

    answers = [(x, label) for x in table.names for label in table.labels_of[x]]
    unknown = check_identified(mixture, parameters)
    warn_of_coinciding(mixture, parameters)
    if not unknown.all():
        warn_of_boundary(mixture, parameters, answers)
    n_parameters = count_parameters(table.sizes, r)
    if table.total < ROWS_A_PARAMETER * n_parameters:
        in_effect = "" if table.squares is None else " in effect"
        warn(
            f"Too few rows: {table.total:,.0f}{in_effect}, "
            f"for {n_parameters:,} parameters. Below {ROWS_A_PARAMETER} rows a parameter, "
            "classes are easily missed and the standard errors are unreliable. Merge "
            "categories, or use fewer columns or classes."
        )
    if not converged:
        warn(f"EM did not converge for {in_words(r)}: the likelihood is very flat. Try fewer.")
    classes = pd.RangeIndex(r, name="class")
    index = pd.MultiIndex.from_tuples(answers, names=["column", "category"])
    return LatentClasses(
        n_classes=r,
        log_likelihood=log_likelihood,
        n_parameters=n_parameters,
        comparison=comparison,
        priors=pd.Series(parameters[:, 0], classes, name="share", copy=True),
        tables=pd.DataFrame(parameters[:, 1:].T, index, classes, copy=True),
        identified=not unknown.any(),
        converged=converged,
        n_rows=table.n_rows,
        table=table,
        parameters=parameters,
        unknown=unknown,
        constant=constant,
        missing=missing,
    )


def _fit_each(
    mixture: Mixture, wanted: list[int] | None, n_starts: int, seed: int, progress: bool | None
) -> tuple[dict[int, Solution], int]:
    """Fit the wanted numbers of classes, or go up until BIC turns. Say which it prefers."""
    most = min(
        MAX_CLASSES, (MAX_PARAMETERS + 1) // (count_parameters(mixture.table.sizes, 1) + 1)
    )
    fits: dict[int, Solution] = {}
    # An iterator has no length, so the bar of an open search promises no end.
    for r in track(wanted or iter(range(1, most + 1)), "Numbers of classes", progress=progress):
        fits[r] = fit_classes(mixture, r, n_starts, np.random.default_rng([seed, r]))
        best = min(fits, key=lambda r: _bic(mixture, fits[r]))
        if wanted is None and r == best + 2:
            break
    if wanted is None and best == most:
        warn(
            f"BIC is still falling at {in_words(best)}, the most that the limits allow here. "
            "The columns may have several hidden causes: try discover_latents."
        )
    elif len(fits) > 1 and best == max(fits):
        warn(more_may_fit(best))
    return fits | {best: mixture.climb(fits[best].parameters[None], FINE)}, best


def _bic(mixture: Mixture, fit: Solution) -> float:
    free = count_parameters(mixture.table.sizes, len(fit.parameters))
    return -2 * fit.log_likelihood + free * math.log(mixture.counts.sum())


def _measures(mixture: Mixture, fit: Solution) -> dict[str, float]:
    r = len(fit.parameters)
    posterior = mixture.posterior(fit.parameters)
    free = count_parameters(mixture.table.sizes, r)
    entropy = np.average(-xlogy(posterior, posterior).sum(axis=0), weights=mixture.counts)
    return {
        "log_likelihood": fit.log_likelihood,
        "n_parameters": free,
        "aic": -2 * fit.log_likelihood + 2 * free,
        "bic": _bic(mixture, fit),
        "entropy": 1 - entropy / math.log(r) if r > 1 else np.nan,
        "smallest_class": fit.parameters[:, 0].min(),
    }


def _read_numbers(n_classes: int | Iterable[int] | None) -> list[int] | None:
    if n_classes is None:
        return None
    numbers: list = [n_classes]
    if np.iterable(n_classes) and not isinstance(n_classes, str):
        numbers = list(islice(n_classes, 1_000))  # it may be endless
    if not numbers:
        raise ValueError("n_classes is empty. Give a number or several, or leave it out.")
    for r in numbers:
        check_whole("n_classes", r, 1)
        if r > MAX_CLASSES:
            raise ValueError(f"n_classes has {r}; the limit is {MAX_CLASSES}. Ask for fewer.")
    return sorted(set(map(int, numbers)))


def _check_table(table: Table, most_classes: int, n_bootstrap: int) -> None:
    m = len(table.names)
    if m < 2:
        raise ValueError(
            f"Latent classes take two or more columns whose answers vary, and the data have "
            f"{m}. Add more."
        )
    if m > MAX_COLUMNS:
        raise ValueError(f"The table has {m} columns; the limit is {MAX_COLUMNS}. Choose some.")
    free = count_parameters(table.sizes, most_classes)
    if free > MAX_PARAMETERS:
        raise ValueError(
            f"The model with {in_words(most_classes)} would have {free:,} parameters; the "
            f"limit is {MAX_PARAMETERS:,}. Merge categories, or use fewer columns or classes."
        )
    if n_bootstrap and table.squares is not None:
        raise ValueError(
            "The bootstrap test cannot be made with weights, units or strata: it draws rows "
            "singly and with equal chances, and the survey did not. Leave out n_bootstrap, and "
            "compare by BIC."
        )
    categories = sum(table.sizes)
    rows = len(table.codes)
    if n_bootstrap:  # a sample may have more distinct rows than the data
        rows = max(rows, min(table.n_rows, math.prod(table.sizes)))
    if rows * categories > MAX_MARKS:
        raise ValueError(
            f"{'A bootstrap sample may have' if n_bootstrap else 'The table has'} {rows:,} "
            f"distinct rows and {categories:,} categories; the limit for their product is "
            f"{MAX_MARKS:,}. Use a sample of the rows, or fewer columns."
        )
