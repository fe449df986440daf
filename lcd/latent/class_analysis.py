"""Latent class analysis: one hidden variable, given which all the columns are independent."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from lcd.data import Data, Missing, Table, Weights, code_rows, encode, warn
from lcd.graphs import Network
from lcd.latent.mixture import Mixture, Solution
from lcd.latent.rank.dimension import degrees_of_freedom
from lcd.names import Name, listing
from lcd.network import Errors
from lcd.options import check_whole
from lcd.progress import track
from lcd.result import Result

# Limits, which bound time and memory.
MAX_CLASSES = 20
MAX_COLUMNS = 200
MAX_PARAMETERS = 3_000
MAX_MARKS = 50_000_000  # distinct rows times categories
MAX_STARTS = 1_000

# A direction is flat if the data hold under this share of its information. In 120 identified
# fits to 1,000 rows the least share was 2e-4; in 70 unidentified ones it was 1e-6 at most.
FLAT = 1e-5
# An estimate is 0 if it stands for under this many people. In those 120 fits, 163 estimates
# were under 0.0001 people, and 3 lay between that and this.
ZERO = 0.01
# Classes coincide if their squared Hellinger distances add up to less, as they do for four
# yes-or-no answers whose chances are 0.5 and 0.54. A spare class fitted to an exact table is
# typically within 1e-7 of another, and the closest two classes of those 120 were 0.02 apart.
ALIKE = 0.005
ROWS_A_PARAMETER = 3  # standard errors are 5% too large at 10, 21% at 3, and 70% at 1.5
_FEW_COLUMNS = 8  # with more, every model of up to 20 classes has as many dimensions as counted
_MOST_LINES = 40  # of profiles in the summary


@dataclass(frozen=True, repr=False, eq=False)
class LatentClasses(Result):
    """What :func:`lcd.latent_classes` returns. Classes are numbered from 0, largest first.

    Attributes
    ----------
    n_classes, log_likelihood, n_parameters
        Of the reported model. With survey weights, the log-likelihood is the weighted one, and
        the weights add up to the effective sample size.
    comparison
        A row for each number of classes that was fitted: ``log_likelihood``, ``n_parameters``,
        ``aic``, ``bic``, ``entropy`` and the ``smallest_class``'s share. ``entropy`` runs from
        0, if the answers leave every class equally likely, to 1, if they settle it. After a
        bootstrap, ``statistic`` is twice the gain in log-likelihood over one class fewer, and a
        small ``p_value`` rejects that smaller model.
    priors
        Each class's share of the population.
    tables
        P(answer | class), with a row per answer and a column per class.
    identified
        False if other values of the parameters, close by, would fit as well.
    converged
        False if EM ran out of steps.
    n_rows
        The number of people.
    """

    n_classes: int
    log_likelihood: float
    n_parameters: int
    comparison: pd.DataFrame
    priors: pd.Series
    tables: pd.DataFrame
    identified: bool
    converged: bool
    n_rows: int
    _table: Table = field(kw_only=True)
    _parameters: np.ndarray = field(kw_only=True)
    _unknown: np.ndarray = field(kw_only=True)  # which parameters are not identified
    _constant: tuple[Name, ...] = field(kw_only=True)
    _missing: Missing = field(kw_only=True)

    @property
    def standard_errors(self) -> pd.DataFrame:
        """The standard error of each entry of ``tables``, or NaN if it is not identified.

        They come from the outer product of the scores, as poLCA's do, and with survey weights
        from the sandwich. They take the model as right, its number of classes included. An
        estimate of 0 or 1 gets about 0, which is no measure of its doubt.
        """
        return pd.DataFrame(self._errors[:, 1:].T, self.tables.index, self.tables.columns)

    @property
    def prior_errors(self) -> pd.Series:
        """The standard error of each entry of ``priors``."""
        return pd.Series(self._errors[:, 0], self.priors.index, name="standard error")

    def posterior(self, data: Data, *, missing: Missing | None = None) -> pd.DataFrame:
        """P(class | a row's answers), with a column for each class.

        The rows may be those that the model was fitted to or new ones, and keep their order and
        index. Answers may be missing. By default ``missing`` is what it was in the fit.
        """
        return self._posterior(self._read(data, missing), data)

    def classify(self, data: Data, *, missing: Missing | None = None) -> pd.Series:
        """Each row's most probable class. Rows with no answer get a warning."""
        codes = self._read(data, missing)
        if blank := (codes < 0).all(axis=1).sum():
            warn(
                f"{blank:,} of the rows answer none of the model's columns. The class given "
                "for those is only the largest one, and says nothing of them."
            )
        posterior = self._posterior(codes, data)
        return pd.Series(posterior.to_numpy().argmax(axis=1), posterior.index, name="class")

    def _read(self, data: Data, missing: Missing | None) -> np.ndarray:
        missing = self._missing if missing is None else missing
        return code_rows(data, self._table.names, self._table.labels, missing=missing)

    def _posterior(self, codes: np.ndarray, data: Data) -> pd.DataFrame:
        parts = [
            Mixture(part, np.ones(len(part)), self._table.sizes).posterior(self._parameters)
            for part in np.array_split(codes, 1 + len(codes) // 10_000)  # to bound the memory
        ]
        index = data.index if isinstance(data, pd.DataFrame) else None
        return pd.DataFrame(np.hstack(parts).T, index, self.tables.columns)

    @cached_property
    def _errors(self) -> np.ndarray:
        # Nodes go by position, so that the latent's name is no column's.
        columns, sizes = range(len(self._table.names)), self._table.sizes
        shares, *parts = np.split(self._parameters, np.cumsum([1, *sizes[:-1]]), axis=1)
        tables: dict[Name, np.ndarray] = {"class": shares[:, 0]}
        tables.update(enumerate(parts))
        network = Network(dict.fromkeys(columns, ("class",)), tables)
        errors = Errors(network, replace(self._table, names=tuple(columns)))
        found = np.column_stack([errors.of_table(node) for node in tables])
        return np.where(self._unknown, np.nan, found)

    def __repr__(self) -> str:
        own, table = self.comparison.loc[self.n_classes], self._table
        rows = f"{self.n_rows:,} rows"
        rows += f", worth {table.total:,.0f} with their weights" * (table.squares is not None)
        lines = [
            f"{_classes(self.n_classes, 'latent ')} behind {len(table.names)} columns ({rows})",
            f"log-likelihood {self.log_likelihood:,.2f}, {self.n_parameters} parameters, "
            f"BIC {own.bic:,.1f}" + f", entropy {own.entropy:.2f}" * (self.n_classes > 1),
        ]
        if len(self.comparison) > 1:
            lines.append(f"chosen by BIC from {listing(self.comparison.index, MAX_CLASSES)}")
        if not self.identified:
            lines.append("NOT IDENTIFIED: other values fit as well as these")
        if not self.converged:
            lines.append("NOT CONVERGED: EM ran out of steps")
        if self._constant:
            lines.append(f"left out, as their answers never vary: {listing(self._constant)}")
        lines.append("chance of each answer in each class (standard error):")
        return "\n  ".join([*lines, *self._profiles()])

    def _profiles(self) -> list[str]:
        names = ["share", *(f"{column}: {label}" for column, label in self.tables.index)]
        width = max(map(len, names[: _MOST_LINES + 1]))
        lines = [" " * width + "".join(f"{f'class {c}':>14}" for c in range(self.n_classes))]
        for name, values, errors in zip(names, self._parameters.T, self._errors.T, strict=True):
            cells = (f"{p:.2f} ({e:.2f})" for p, e in zip(values, errors, strict=True))
            lines.append(name.ljust(width) + "".join(cell.rjust(14) for cell in cells))
        rest = len(self.tables) - _MOST_LINES
        return lines[: _MOST_LINES + 2] + [f"and {rest:,} more in .tables"] * (rest > 0)


def latent_classes(
    data: Data,
    n_classes: int | Iterable[int] | None = None,
    *,
    n_starts: int = 30,
    n_bootstrap: int = 0,
    counts: Name | None = None,
    missing: Missing = (),
    weights: Weights = None,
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
        does not change which model is reported, and cannot be made with survey weights.
    counts
        The column of counts, if `data` is a frequency table.
    missing
        Labels that stand for a missing answer.
    weights
        Survey weights: a column's name, or a number for each row. Only their ratios matter.
        AIC and BIC then take the effective sample size for the number of rows. Strata and
        clusters of the sample are not allowed for.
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
        has under three rows a parameter, or did not converge.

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
    table = encode(data, counts=counts, missing=missing, weights=weights)
    constant = tuple(x for x, size in zip(table.names, table.sizes, strict=True) if size < 2)
    if constant:
        table = table.select(set(table.names) - set(constant))
    _check_table(table, max(wanted or [2]), n_bootstrap)

    mixture = Mixture(table.codes, table.counts, table.sizes)
    fits, r = _fit_each(mixture, wanted, n_starts, seed, progress)
    comparison = pd.DataFrame(
        [_measures(mixture, fit) for fit in fits.values()], pd.Index(fits, name="n_classes")
    )
    if n_bootstrap:
        comparison[["statistic", "p_value"]] = [
            _bootstrap(mixture, fit, n_starts, n_bootstrap, seed, progress)
            for fit in fits.values()
        ]
    parameters, log_likelihood, converged = fits[r]

    answers = [(x, v) for x, vs in zip(table.names, table.labels, strict=True) for v in vs]
    unknown = _check_identified(mixture, parameters)
    _warn_of_coinciding(mixture, parameters, table.names)
    if not unknown.all():
        _warn_of_boundary(mixture, parameters, answers)
    n_parameters = _n_parameters(table.sizes, r)
    if table.total < ROWS_A_PARAMETER * n_parameters:
        warn(
            f"Too few rows: {table.total:,.0f}{' in effect' * (table.squares is not None)}, "
            f"for {n_parameters:,} parameters. Below {ROWS_A_PARAMETER} rows a parameter, "
            "classes are easily missed and the standard errors are unreliable. Merge "
            "categories, or use fewer columns or classes."
        )
    if not converged:
        warn(f"EM did not converge for {_classes(r)}: the likelihood is very flat. Try fewer.")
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
        _table=table,
        _parameters=parameters,
        _unknown=unknown,
        _constant=constant,
        _missing=missing,
    )


def _fit_each(
    mixture: Mixture, wanted: list[int] | None, n_starts: int, seed: int, progress: bool | None
) -> tuple[dict[int, Solution], int]:
    """Fit the wanted numbers of classes, or go up until BIC turns. Say which it prefers."""
    most = min(MAX_CLASSES, (MAX_PARAMETERS + 1) // (_n_parameters(mixture.sizes, 1) + 1))
    fits: dict[int, Solution] = {}
    # An iterator has no length, so the bar of an open search promises no end.
    for r in track(wanted or iter(range(1, most + 1)), "Numbers of classes", progress=progress):
        fits[r] = mixture.fit(r, n_starts, np.random.default_rng([seed, r]))
        best = min(fits, key=lambda r: _bic(mixture, fits[r]))
        if wanted is None and r == best + 2:
            break
    if wanted is None and best == most:
        warn(
            f"BIC is still falling at {_classes(best)}, the most that the limits allow here. "
            "The columns may have several hidden causes: try discover_latents."
        )
    return fits | {best: mixture.refine(fits[best].parameters)}, best


def _bic(mixture: Mixture, fit: Solution) -> float:
    free = _n_parameters(mixture.sizes, len(fit.parameters))
    return -2 * fit.log_likelihood + free * math.log(mixture.counts.sum())


def _measures(mixture: Mixture, fit: Solution) -> dict[str, float]:
    r, posterior = len(fit.parameters), mixture.posterior(fit.parameters)
    free = _n_parameters(mixture.sizes, r)
    doubt = np.average(-xlogy(posterior, posterior).sum(axis=0), weights=mixture.counts)
    return {
        "log_likelihood": fit.log_likelihood,
        "n_parameters": free,
        "aic": -2 * fit.log_likelihood + 2 * free,
        "bic": _bic(mixture, fit),
        "entropy": 1 - doubt / math.log(r) if r > 1 else np.nan,
        "smallest_class": fit.parameters[:, 0].min(),
    }


def _bootstrap(
    mixture: Mixture,
    fit: Solution,
    n_starts: int,
    n_bootstrap: int,
    seed: int,
    progress: bool | None,
) -> tuple[float, float]:
    """The likelihood ratio of r classes against r - 1, and its p-value."""
    if (r := len(fit.parameters)) == 1:
        return np.nan, np.nan
    rng = np.random.default_rng([seed, r - 1])
    null = mixture.fit(r - 1, n_starts, rng)
    gain, as_large = max(fit.log_likelihood - null.log_likelihood, 0), 0
    for _ in track(range(n_bootstrap), f"Bootstrap, {r} against {r - 1}", progress=progress):
        sample = mixture.simulate(null.parameters, rng)
        fewer, more = (sample.fit(k, n_starts, rng).log_likelihood for k in (r - 1, r))
        as_large += max(more - fewer, 0) >= gain - 1e-3  # saturated models tie at 0
    return 2 * gain, (as_large + 1) / (n_bootstrap + 1)


def _check_identified(mixture: Mixture, parameters: np.ndarray) -> np.ndarray:
    """Warn if the model is not identified, and mark the parameters that are not."""
    r, sizes = len(parameters), mixture.sizes
    free, room = _n_parameters(sizes, r), math.prod(sizes) - 1
    unknown, reason = np.ones(parameters.shape, dtype=bool), None
    if free > room:
        reason = f"the table of these columns has only {room:,} free cells"
    elif (
        r > 1
        and len(sizes) <= _FEW_COLUMNS
        and (rank := room - degrees_of_freedom(sizes, r)) < free
    ):
        reason = (
            f"their information has rank {rank:,} at most, whatever the data (Goodman 1974)"
        )
    else:
        flat = _flat_directions(mixture.information(parameters))
        unknown = ((flat**2).sum(axis=1) > FLAT).reshape(parameters.shape)
        if flat.size:
            reason = f"their information has rank {free - flat.shape[1]:,} at this estimate"
    if reason:
        warn(
            f"The model with {_classes(r)} is not identified: it has {free:,} parameters, but "
            f"{reason}. Other values can fit as well, and get no standard errors. Ask for "
            "fewer classes, or add columns."
        )
    return unknown


def _flat_directions(information: np.ndarray) -> np.ndarray:
    """The directions in which the likelihood does not bend, as columns."""
    try:  # the quick way to learn that there are none
        np.linalg.cholesky(information - FLAT * np.eye(len(information)))
        return information[:, :0]
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(information)
        return vectors[:, values < FLAT]


def _warn_of_coinciding(
    mixture: Mixture, parameters: np.ndarray, names: tuple[Name, ...]
) -> None:
    """Two classes that differ in one column at most are one class, with their mean there."""
    found = []
    for a, b in combinations(range(len(parameters)), 2):
        overlaps = np.add.reduceat(np.sqrt(parameters[a] * parameters[b]), mixture.first)[1:]
        distances, odd = 1 - overlaps, overlaps.argmin()  # Hellinger's, squared
        if distances.sum() - distances[odd] < ALIKE:
            but = f" (in every column but {names[odd]!r})" * bool(distances.sum() >= ALIKE)
            found.append(f"{a} and {b}{but}")
    if found:
        warn(
            f"Classes coincide, giving nearly the same answers: {_some(found)}. Fewer classes "
            "would describe nearly the same population."
        )


def _warn_of_boundary(
    mixture: Mixture, parameters: np.ndarray, answers: list[tuple[Name, Any]]
) -> None:
    shares, chances = parameters[:, :1], parameters[:, 1:]
    people = chances * shares * mixture.counts.sum()
    zero = (people < ZERO) & (chances < ZERO**2 * (shares.T @ chances))
    found = [
        f"{answers[k][0]!r} = {answers[k][1]!r} in class {c}" for c, k in np.argwhere(zero)
    ]
    if found:
        warn(
            f"Estimates on the boundary, with probability 0: {_some(found)}. Their standard "
            "errors say nothing, and the others take these zeros as known."
        )


def _read_numbers(n_classes: Any) -> list[int] | None:
    if n_classes is None:
        return None
    several = np.iterable(n_classes) and not isinstance(n_classes, str)
    numbers = list(islice(n_classes, 1_000)) if several else [n_classes]
    if not numbers:
        raise ValueError("n_classes is empty. Give a number or several, or leave it out.")
    for r in numbers:
        check_whole("n_classes", r, 1)
        if r > MAX_CLASSES:
            raise ValueError(f"n_classes has {r}; the limit is {MAX_CLASSES}. Ask for fewer.")
    return sorted(set(map(int, numbers)))


def _check_table(table: Table, most_classes: int, n_bootstrap: int) -> None:
    m, categories, rows = len(table.names), sum(table.sizes), len(table.codes)
    if m < 2:
        raise ValueError(
            f"Latent classes take two or more columns whose answers vary, and the data have "
            f"{m}. Add more."
        )
    if m > MAX_COLUMNS:
        raise ValueError(f"The table has {m} columns; the limit is {MAX_COLUMNS}. Choose some.")
    if (free := _n_parameters(table.sizes, most_classes)) > MAX_PARAMETERS:
        raise ValueError(
            f"The model with {_classes(most_classes)} would have {free:,} parameters; the "
            f"limit is {MAX_PARAMETERS:,}. Merge categories, or use fewer columns or classes."
        )
    if n_bootstrap and table.squares is not None:
        raise ValueError(
            "The bootstrap test cannot be made with weights: it draws rows with equal chances, "
            "and the survey did not. Leave out n_bootstrap, and compare by BIC."
        )
    if n_bootstrap:  # a sample may have more distinct rows than the data
        rows = max(rows, min(table.n_rows, math.prod(table.sizes)))
    if rows * categories > MAX_MARKS:
        raise ValueError(
            f"{'A bootstrap sample may have' if n_bootstrap else 'The table has'} {rows:,} "
            f"distinct rows and {categories:,} categories; the limit for their product is "
            f"{MAX_MARKS:,}. Use a sample of the rows, or fewer columns."
        )


def _n_parameters(sizes: tuple[int, ...], r: int) -> int:
    return r * (1 + sum(sizes) - len(sizes)) - 1


def _classes(r: int, kind: str = "") -> str:
    return f"{r} {kind}class{'es' * (r > 1)}"


def _some(phrases: list[str], most: int = 3) -> str:
    return "; ".join(phrases[:most]) + f"; and {len(phrases) - most:,} more" * (
        len(phrases) > most
    )
