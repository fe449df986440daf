"""Test the hypothesis Rank(T) <= r on a table of counts.

A probability tensor has non-negative rank at most r exactly when it is a latent class model
with r states. So we fit that model, and ask whether its misfit is more than chance allows.

The slides of Chen et al. (2024) give no test. `least_squares_fit` and `pearson_test` are the
one in the authors' code. The rest is the classical likelihood-ratio test, which keeps its level
and is our default. The equations' numbers are those of chapter 6.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from math import prod

import numpy as np
from scipy.special import chdtrc, chdtri, xlogy  # chi-squared's upper tail, and its inverse

from lcd.papers.rank_condition import highest_rank

# fit(tables, rank, threshold) gives the expected counts of the most likely latent class model,
# for tables stacked along a first axis. It may stop once it is plain on which side of the
# threshold a table's G² lies. We pass in the EM of lcd/latent/latent_class.py.
Fit = Callable[[np.ndarray, int, float], np.ndarray]


def g_squared(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """G² = 2 Σ N log(N / E), equation (6.1), for each of a stack of tables."""
    terms = xlogy(observed, observed / expected).reshape(len(observed), -1)  # (tables, cells)
    return np.maximum(2 * terms.sum(axis=1), 0)  # rounding can take a perfect fit below 0


def likelihood_ratio_test(
    observed: np.ndarray, expected: np.ndarray, rank: int
) -> tuple[float, float]:
    """Return one table's G², and its p-value by chi-squared (Wilks 1938)."""
    statistic = float(g_squared(observed[None], expected[None])[0])
    return statistic, float(chdtrc(reference_df(observed.shape, rank), statistic))


def rank_at_most(tables: np.ndarray, rank: int, level: float, fit: Fit) -> np.ndarray:
    """The same test on a stack of tables, as the algorithms use it: True unless it rejects."""
    shape = tables.shape[1:]
    if rank >= highest_rank(shape):
        return np.full(len(tables), True)
    critical_value = float(chdtri(reference_df(shape, rank), level))
    expected = fit(tables, rank, critical_value)
    return g_squared(tables, expected) <= critical_value


def reference_df(shape: Sequence[int], rank: int) -> int:
    """The degrees of freedom of the chi-squared distribution that G² is compared with.

    A model with none left can still be refuted, since non-negative terms reach only a part of
    all tables. Wilks's theorem fails there, so we use a bound. Rescaling a tensor's slices
    keeps its rank, so through the true tensor runs a smooth part of the model with as many
    dimensions as independence has. The whole model fits no worse than that part. So the
    degrees of freedom of rank 1 give a p-value that may be too large, but is not too small.
    """
    return degrees_of_freedom(shape, rank) or degrees_of_freedom(shape, 1)


def degrees_of_freedom(sizes: Iterable[int], rank: int) -> int:
    """Count the equations that a rank imposes on a table with these numbers of categories.

    This is the number of cells less the dimension of the tensors of that rank. Counting
    parameters overstates the dimension whenever different parameters give the same tensor, so
    we take the rank of the Jacobian at a random point instead (Goodman 1974).

    Examples
    --------
    >>> degrees_of_freedom([3, 3, 3, 3], 2)
    63
    >>> degrees_of_freedom([2, 2, 2, 2], 3)  # counting parameters would give 1
    2
    """
    shape = tuple(sorted(int(size) for size in sizes if size > 1))
    if not shape or rank >= highest_rank(shape):
        return 0
    return prod(shape) - dimension(shape, rank)


@lru_cache(maxsize=1024)
def dimension(shape: tuple[int, ...], rank: int) -> int:
    """The rank of the Jacobian J of T = Σ_s A_1[:, s] ⊗ ... ⊗ A_m[:, s] in the factors A_i.

    J has a row for every cell. J'J has the same rank, is small, and has a closed form.
    """
    rng = np.random.default_rng(0)
    factors = [rng.normal(size=(size, rank)) for size in shape]  # A_i: (d_i, r)
    factors = [factor / np.linalg.norm(factor, axis=0) for factor in factors]
    grams = np.array([factor.T @ factor for factor in factors])  # A_i'A_i: (m, r, r)

    def block(i: int, j: int) -> np.ndarray:
        # The inner products of dT/dA_i[a, s] with dT/dA_j[b, t]: (d_i r, d_j r).
        other_axes = np.delete(grams, [i, j], axis=0).prod(axis=0)  # (r, r)
        if i == j:
            return np.kron(np.eye(shape[i]), other_axes)
        entries = np.einsum("at,bs,st->asbt", factors[i], factors[j], other_axes)
        return entries.reshape(shape[i] * rank, shape[j] * rank)

    axes = range(len(shape))
    gram = np.block([[block(i, j) for j in axes] for i in axes])
    return int(np.linalg.matrix_rank(gram, hermitian=True))


def bootstrap_p_value(
    statistic: float,
    expected: np.ndarray,
    rank: int,
    batch_sizes: Iterable[int],
    fit: Fit,
    rng: np.random.Generator,
) -> float:
    """For a sparse table: the share of tables drawn from the fit whose G² is as large.

    ``statistic`` and ``expected`` are the real table's. The draws are made so many at a time
    as ``batch_sizes`` says, and their number is its sum.
    """
    n = round(expected.sum())
    probabilities = expected.ravel() / expected.sum()
    threshold = statistic - 1e-4  # small tables repeat, and a tie counts as being as large
    as_large = [True]  # the real table is one of them, so the p-value is never 0
    for size in batch_sizes:
        drawn = rng.multinomial(n, probabilities, size).reshape(size, *expected.shape)
        as_large.extend(g_squared(drawn, fit(drawn, rank, threshold)) > threshold)
    return float(np.mean(as_large))


def least_squares_fit(
    observed: np.ndarray, rank: int, seed: int
) -> tuple[np.ndarray, list[np.ndarray], bool]:
    """Fit as the authors do, from one start. Return P(L), each P(X_i | L), and convergence."""
    from tensorly.decomposition import non_negative_parafac  # slow to import, and seldom used

    (weights, factors), errors = non_negative_parafac(
        observed / observed.sum(),
        rank,
        n_iter_max=800,
        init="random",
        tol=np.finfo(float).tiny,  # never stop early; with tol=0 no errors would be recorded
        random_state=seed,
        return_errors=True,
    )
    converged = bool(abs(errors[-1] - errors[-2]) < 1e-6)

    # Move each term's scale from its vectors into its weight, and put the largest term first.
    totals = [factor.sum(axis=0) for factor in factors]  # each (r,)
    weights = weights * np.prod(totals, axis=0)
    order = np.argsort(-weights)
    conditionals = [(factor / factor.sum(axis=0))[:, order] for factor in factors]  # (d_i, r)
    return weights[order] / weights.sum(), conditionals, converged


def pearson_test(observed: np.ndarray, expected: np.ndarray) -> tuple[float, float]:
    """Return X² and the authors' p-value, on cells - 1 degrees of freedom whatever the rank."""
    statistic = float(np.sum((observed - expected) ** 2 / expected))
    return statistic, float(chdtrc(observed.size - 1, statistic))
