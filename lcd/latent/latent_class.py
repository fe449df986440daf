"""Maximum likelihood for the latent class model, on many contingency tables at once.

A probability tensor has non-negative rank at most r exactly when it is the distribution of a
latent class model with r states, so fitting the one is fitting the other.

The parameters of one fit are one array of shape (r, d_1 + ... + d_m), holding P(L = c, X_i = a)
with the categories of all the columns side by side. Fits are stacked along a first axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from lcd.network.em import next_longest, squarem_leap
from lcd.papers.rank_test import g_squared

BATCH_CELLS = 50_000  # cells worked on together: bounds the memory, and stays in cache
_FLOOR = 1e-14  # no parameter is exactly zero, from where EM could never move it
_PATIENCE = 2000  # a fit that needs more cycles than this to reach the threshold is given up


@dataclass(frozen=True, eq=False)
class LatentClassFits:
    """The best fit found for each of a batch of tables. The first axis is the table.

    Attributes
    ----------
    weights : array (tables, r)
        P(L), largest first.
    factors : tuple of arrays (tables, d_i, r)
        P(X_i | L) for each column.
    expected : array (tables, d_1, ..., d_m)
        The fitted counts.
    log_likelihood, statistic : arrays (tables,)
        The log-likelihood, and G² against the saturated model.
    converged : boolean array (tables,)
        False where the best start ran out of cycles.
    """

    weights: np.ndarray
    factors: tuple[np.ndarray, ...]
    expected: np.ndarray
    log_likelihood: np.ndarray
    statistic: np.ndarray
    converged: np.ndarray


def fit_latent_classes(
    tables: ArrayLike,
    rank: int,
    *,
    restarts: int = 10,
    tolerance: float = 1e-6,
    max_cycles: int = 1000,
    threshold: float | None = None,
    seed: int = 0,
) -> LatentClassFits:
    """Fit a latent class model to each table by EM, keeping the best of several starts.

    Parameters
    ----------
    tables : array (tables, d_1, ..., d_m)
        Counts. For a single table pass ``table[None]``.
    rank : int
        The number of latent states.
    restarts : int
        Random starts. Every table gets the same ones, so its fit does not depend on the batch.
    tolerance : float
        A start has converged when G² falls by less than this in three cycles running.
    max_cycles : int
        The most cycles for one start. A cycle is three EM steps.
    threshold : float, optional
        For callers who only ask whether G² is below this value. A fit stops once the answer is
        plain, which is much quicker, and its G² is then only an upper bound.
    seed : int
        Seeds the starts.

    Examples
    --------
    >>> fits = fit_latent_classes([[[30, 0], [0, 10]]], 2)
    >>> fits.weights.round(2)
    array([[0.75, 0.25]])
    """
    observed = np.asarray(tables, dtype=float)
    model = _Model(observed.shape[1:])
    counts = observed.reshape(len(observed), *model.matrix_shape)
    starts = model.random_starts(1 if rank == 1 else restarts, rank, seed)

    # There is a fit for each table and start.
    parameters = np.tile(starts, (len(counts), 1, 1, 1))
    statistic = np.full(parameters.shape[:2], np.inf)
    converged = np.zeros(parameters.shape[:2], dtype=bool)
    # One start settles most tables that are below a threshold. The rest get all the others.
    numbers = np.arange(len(starts))
    rounds = [numbers >= 0] if threshold is None else [numbers == 0, numbers > 0]
    threshold = -np.inf if threshold is None else threshold
    batch_size = max(1, BATCH_CELLS // counts[0].size)
    for in_round in rounds:
        jobs = np.argwhere(np.outer(statistic.min(axis=1) > threshold, in_round))
        for first in range(0, len(jobs), batch_size):
            table, start = jobs[first : first + batch_size].T
            parameters[table, start], statistic[table, start], converged[table, start] = _climb(
                model, counts[table], starts[start], tolerance, max_cycles, threshold
            )

    best = np.arange(len(counts)), statistic.argmin(axis=1)
    largest_first = np.argsort(-model.split(parameters[best])[0], axis=1, stable=True)
    ordered = np.take_along_axis(parameters[best], largest_first[:, :, None], axis=1)
    weights, conditionals = model.split(ordered)
    _, fitted = model.em_step(counts, ordered)
    expected = fitted * counts.sum(axis=(1, 2), keepdims=True)
    return LatentClassFits(
        weights=weights,
        factors=tuple(np.split(conditionals.mT, model.offsets[1:-1], axis=1)),
        expected=expected.reshape(observed.shape),
        log_likelihood=_inner(counts, np.log(fitted)),
        statistic=g_squared(counts, expected),
        converged=converged[best],
    )


def _climb(
    model: "_Model",
    counts: np.ndarray,
    parameters: np.ndarray,
    tolerance: float,
    max_cycles: int,
    threshold: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Run EM from one start per table; return the parameters, G² and whether each converged.

    The cycle is that of ``lcd.network.em``: two EM steps, a leap, and a third step. But here
    each fit has a table of its own, and only the third step is scored, which is quicker.
    """
    n = counts.sum(axis=(1, 2))
    shares = counts / n[:, None, None]
    saturated = _inner(shares, np.log(np.where(shares > 0, shares, 1)))  # Σ p log p
    statistic = np.full(len(n), np.inf)
    longest = np.ones(len(n))  # the longest leap allowed
    small_gains = np.zeros(len(n), dtype=int)  # cycles running
    done = np.zeros(len(n), dtype=bool)
    for _ in range(max_cycles):
        active = np.flatnonzero(~done)
        if len(active) == 0:
            break
        own = shares[active]
        current = parameters[active]
        once, _ = model.em_step(own, current)
        twice, _ = model.em_step(own, once)
        leap, length = squarem_leap(current, once, twice, longest[active])
        landed, fitted = model.em_step(own, leap)

        # A leap that raises G² is undone. One of length 1 is plain EM, which cannot raise it.
        at_leap = 2 * n[active] * (saturated[active] - _inner(own, np.log(fitted)))
        gain = statistic[active] - at_leap
        kept = (gain >= 0) | (length == 1)
        parameters[active] = np.where(kept[:, None, None], landed, twice)
        longest[active] = next_longest(longest[active], length, kept)
        statistic[active[kept]] = at_leap[kept]

        # Far above a threshold, a gain that is tiny beside the distance changes no answer.
        small = gain < tolerance
        if threshold > -np.inf:
            small |= gain < (statistic[active] - threshold) / _PATIENCE
        small_gains[active] = np.where(small, small_gains[active] + kept, 0)
        done = (small_gains >= 3) | (statistic <= threshold)
    return parameters, statistic, done


class _Model:
    """The latent class model for tables of one shape.

    Half of the columns index the rows of a matrix and the other half its columns. The fitted
    table is then a product of two thin matrices, and an EM step is a few matrix
    multiplications. Below, D = d_1 + ... + d_m.
    """

    def __init__(self, shape: Sequence[int]) -> None:
        self.offsets = np.cumsum((0, *shape))  # where each column's categories start, among D
        self.picks = []  # for each half, (its columns, its cells): each cell's categories
        self.indicators = []  # the same as zeros and ones, (its cells, D)
        half = len(shape) // 2
        for part in (slice(0, half), slice(half, len(shape))):
            categories = np.indices(shape[part]).reshape(len(shape[part]), -1)
            pick = categories + self.offsets[part, None]
            self.picks.append(pick)
            self.indicators.append(np.eye(self.offsets[-1])[pick].sum(axis=0))
        self.matrix_shape = [len(indicator) for indicator in self.indicators]
        column_of = np.repeat(np.arange(len(shape)), shape)
        self.same_column = np.equal.outer(column_of, column_of).astype(float)  # (D, D)

    def random_starts(self, number: int, rank: int, seed: int) -> np.ndarray:
        """Draw starts with equal weights and each P(X_i | L = c) uniform on its simplex."""
        draws = np.random.default_rng(seed).exponential(size=(number, rank, self.offsets[-1]))
        return draws / _times(draws, self.same_column) / rank

    def split(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn P(L, X_i) into P(L), as (fits, r), and P(X_i | L), as (fits, r, D)."""
        totals = _times(parameters, self.same_column)
        weights = totals[:, :, 0]
        return weights / weights.sum(axis=1, keepdims=True), parameters / totals

    def em_step(
        self, shares: np.ndarray, parameters: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the next parameters, and the probabilities that the present ones imply."""
        weights, conditionals = self.split(parameters)
        left = _product(conditionals, self.picks[0])
        left *= weights[:, :, None]  # P(L, first half): (fits, r, rows)
        right = _product(conditionals, self.picks[1])  # P(second half | L)
        fitted = left.mT @ right  # equation (4.2): (fits, rows, columns)

        # E step: state c gets left[c] right[c] / fitted of each cell's share. M step: add that
        # up over the other half, and then over the cells that have each category.
        ratio = shares / fitted
        updated = _times(left * (right @ ratio.mT), self.indicators[0])
        updated += _times(right * (left @ ratio), self.indicators[1])
        return np.maximum(updated, _FLOOR, out=updated), fitted


def _product(conditionals: np.ndarray, pick: np.ndarray) -> np.ndarray:
    """Multiply out P(X_i | L) over some columns, for every combination of their categories."""
    return reduce(np.multiply, [conditionals.take(own, axis=2) for own in pick])


def _times(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Compute ``stack @ matrix`` as one large product, not many small ones."""
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:2], -1)


def _inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Sum ``a * b`` within each member of the batch."""
    return np.einsum("bij,bij->b", a, b)
