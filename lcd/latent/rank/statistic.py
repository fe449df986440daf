"""`rank_test`: check and count some columns, and run ``lcd.papers.rank_test`` on them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from math import isnan, nan
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import xlogy

from lcd.data import Data, Missing, Table, encode, warn
from lcd.data.warning import TooFewRowsWarning
from lcd.latent.latent_class import fit_latent_classes
from lcd.latent.rank.tables import as_columns, check_size, commonest_first, is_sparse, shape_of
from lcd.names import Name, commas
from lcd.options import check_choice, check_whole
from lcd.papers import rank_test as paper
from lcd.papers.algorithm_1 import Columns
from lcd.papers.rank_condition import highest_rank
from lcd.progress import track
from lcd.record import recorded
from lcd.result import Result

if TYPE_CHECKING:
    from tensorly.cp_tensor import CPTensor

SPARSE_BOOTSTRAP = 199
BOOTSTRAP_BATCH_CELLS = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class RankTestResult(Result):
    """The outcome of :func:`~lcd.rank_test`.

    Attributes
    ----------
    columns, rank
        What was tested.
    statistic
        G², or Pearson's X² for ``method="least-squares"``.
    df
        The degrees of freedom.
    p_value
        Small when the table needs a higher rank. With no degrees of freedom, the chi-squared
        one is an upper bound. NaN when the rank is not `testable`.
    log_likelihood
        Of the fitted model, in natural logarithms.
    converged
        Whether the best fit had stopped improving.
    decomposition
        The fitted probability tensor. Its weights are P(L), largest first, and its factors are
        P(X | L), in the order of `columns`.
    labels
        Each column's categories, in the order of its factor's rows.
    n_bootstrap
        The number of simulated tables behind `p_value`; 0 if it is the chi-squared one.
    method, n_rows
        The test that was made, and the number of rows that it used.
    """

    columns: tuple[Name, ...]
    rank: int
    statistic: float
    df: int
    p_value: float
    log_likelihood: float
    converged: bool
    decomposition: CPTensor
    labels: tuple[tuple[Hashable, ...], ...]
    n_bootstrap: int
    method: str
    n_rows: int

    @property
    def testable(self) -> bool:
        """False if no table of this shape could refute this rank."""
        return not isnan(self.p_value)

    @property
    def used_columns(self) -> tuple[Name, ...]:
        return self.columns

    def _summary(self) -> str:
        name = "G²" if self.method == "likelihood" else "least-squares X²"
        if self.n_bootstrap:
            source = f"{self.n_bootstrap} bootstrap tables"
        elif self.df:
            source = "chi-squared"
        else:
            source = "an upper bound: only the model's inequalities are tested"
        verdict = f"{name} = {self.statistic:.2f}, df = {self.df}, "
        verdict += f"p = {self.p_value:.2g} ({source})"
        if not self.testable:
            verdict = "not testable at this rank"
        note = "" if self.converged else ", not converged"
        return (
            f"Rank {self.rank} for {commas(self.columns)} ({self.n_rows:,} rows)\n"
            f"  {verdict}\n"
            f"  log-likelihood {self.log_likelihood:.2f}{note}"
        )


@recorded
def rank_test(
    data: Data,
    columns: Iterable[Name],
    rank: int,
    *,
    method: str = "likelihood",
    restarts: int = 40,
    n_bootstrap: int | None = None,
    counts: Name | None = None,
    missing: Missing = (),
    seed: int = 0,
    progress: bool | None = None,
) -> RankTestResult:
    """Test whether the joint distribution of some columns has non-negative rank at most `rank`.

    That holds when one hidden variable with `rank` states makes the columns independent. We fit
    that latent class model by maximum likelihood and measure its misfit by G². Rows with a
    missing answer in one of `columns` are left out, with a warning.

    Parameters
    ----------
    data
        A DataFrame or 2-D array of categorical columns.
    columns
        Two or more of its columns, whose table may have up to 100,000 cells.
    rank
        The rank to test. One that leaves no degrees of freedom can still be rejected, because
        the model's terms are not negative. If every table of this shape has at most that rank,
        the model is fitted, but the result is not `testable` and its p-value is NaN.
    method
        ``"least-squares"`` is the test in the code of Chen et al.: one randomly started
        least-squares fit of 800 iterations, and Pearson's X² on cells - 1 degrees of freedom.
    restarts
        Random starts for EM.
    n_bootstrap
        Take the p-value from this many tables drawn from the fitted model, or from the
        chi-squared distribution if 0. By default 199 are drawn when there are degrees of
        freedom and the table is sparse: it has under ten rows a cell, or over a fifth of its
        cells expect less than one row. The smallest p-value that a bootstrap can give is
        1 / (n_bootstrap + 1).
    counts
        The column of counts, if `data` is a frequency table.
    missing
        Labels that stand for a missing answer.
    seed
        Seeds the starts and the bootstrap.
    progress
        Show a progress bar for the bootstrap. By default, only when it is long.

    Examples
    --------
    >>> from lcd.experiments.surveys import stouffer_toby
    >>> rank_test(stouffer_toby(), ["A", "B", "C", "D"], 2, counts="count")
    Rank 2 for A, B, C, D (216 rows)
      G² = 2.72, df = 6, p = 0.84 (chi-squared)
      log-likelihood -504.47
    """
    from tensorly.cp_tensor import CPTensor

    check_whole("rank", rank, 1)
    check_whole("restarts", restarts, 1)
    check_choice("method", method, ("likelihood", "least-squares"))
    if n_bootstrap is not None:
        check_whole("n_bootstrap", n_bootstrap, 0)
    if n_bootstrap and method != "likelihood":
        raise ValueError("n_bootstrap needs method='likelihood': leave out one of the two.")
    names = as_columns(columns)
    given = encode(data, names, counts=counts, missing=missing)
    table = _table_to_test(given, names, rank)
    observed = table.contingency(table.names)
    df = paper.degrees_of_freedom(observed.shape, rank)

    if method == "likelihood":
        fits = fit_latent_classes([observed], rank, restarts=restarts, seed=seed)
        weights = fits.weights[0]
        factors = [factor[0] for factor in fits.factors]
        converged = bool(fits.converged[0])
        expected = fits.expected[0]
        statistic, p_value = paper.likelihood_ratio_test(observed, expected, rank)
        if n_bootstrap is None and df:  # without df, the bound is safe on sparse tables too
            many_thin_cells = np.mean(expected < 1) > 0.2
            if is_sparse(table, names) or many_thin_cells:
                n_bootstrap = SPARSE_BOOTSTRAP
    else:
        weights, factors, converged = paper.least_squares_fit(observed, rank, seed)
        expected = np.maximum(table.n_rows * CPTensor((weights, factors)).to_tensor(), 1e-100)
        statistic, p_value = paper.pearson_test(observed, expected)
        df = observed.size - 1

    if rank == highest_rank(observed.shape):
        warn(
            f"Rank {rank} is not testable on {list(names)}: every such table has at most that "
            "rank. Test a lower rank, or add a column."
        )
        p_value = nan
        df = n_bootstrap = 0
    elif table.n_rows < observed.size:
        warn(
            f"Too few rows: {table.n_rows:,} for a table of {observed.size:,} cells, so "
            "the test has little power. Merge categories or test fewer columns.",
            TooFewRowsWarning,
        )
    if n_bootstrap:
        p_value = _bootstrap(statistic, expected, rank, n_bootstrap, restarts, seed, progress)

    # Back to the caller's order of columns, and of each column's categories.
    labels = []
    reordered = []
    for name in names:
        as_fitted = table.labels_of[name]
        labels.append(tuple(label for label in given.labels_of[name] if label in as_fitted))
        reordered.append(factors[table.index(name)][list(map(as_fitted.index, labels[-1]))])
    return RankTestResult(
        columns=names,
        rank=int(rank),
        statistic=statistic,
        df=df,
        p_value=p_value,
        log_likelihood=float(xlogy(observed, expected / table.n_rows).sum()),
        converged=converged,
        decomposition=CPTensor((weights, reordered)),
        labels=tuple(labels),
        n_bootstrap=int(n_bootstrap or 0),
        method=method,
        n_rows=table.n_rows,
    )


def _table_to_test(given: Table, names: Columns, rank: int) -> Table:
    """The complete rows, if this rank can be fitted to their table."""
    if len(names) < 2:
        raise ValueError(f"columns must name two or more columns, not {list(names)}.")
    if 0 in given.sizes:
        raise ValueError(f"Nobody answered {given.names[given.sizes.index(0)]!r}. Test others.")
    table = commonest_first(given.complete())
    shape = shape_of(table, names)
    if rank > highest_rank(shape):
        raise ValueError(
            f"rank={rank} is impossible: the columns {list(names)} have "
            f"{commas(shape)} categories, and no such table has a "
            f"rank above {highest_rank(shape)}. Test a lower rank, or add a column."
        )
    check_size(table, names, rank)
    return table


def _bootstrap(
    statistic: float,
    expected: np.ndarray,
    rank: int,
    n_tables: int,
    restarts: int,
    seed: int,
    progress: bool | None,
) -> float:
    """Run the bootstrap in batches, under a progress bar, with a quicker EM."""

    def fit(tables: np.ndarray, rank: int, threshold: float) -> np.ndarray:
        fewer = min(restarts, 3 * rank)
        return fit_latent_classes(
            tables, rank, restarts=fewer, tolerance=1e-3, threshold=threshold, seed=seed
        ).expected

    batch = max(1, BOOTSTRAP_BATCH_CELLS // expected.size)
    sizes = [min(batch, n_tables - done) for done in range(0, n_tables, batch)]
    batch_sizes = track(sizes, "Bootstrap", progress=progress)
    rng = np.random.default_rng(seed)
    return paper.bootstrap_p_value(statistic, expected, rank, batch_sizes, fit, rng)
