"""Estimate r, the latents' number of states, from the matrix rank of two-way tables.

Two children of one latent have a table of rank r, and no two columns have a higher one.
"""

from itertools import combinations
from math import comb

import numpy as np
from scipy.special import chdtrc

from lcd.data import Table, warn
from lcd.latent.rank.tables import smallest_first


def matrix_rank_p_value(counts: np.ndarray, rank: int) -> float:
    """Test that a two-way table has matrix rank at most `rank` (Robin and Smith 2000).

    The characteristic-root statistic is n times the sum of the squared singular values past the
    first `rank`. We take them from the table scaled by its margins, so that at rank 1 it is
    Pearson's X². Its limit is a weighted sum of chi-squared variables, which we replace by the
    scaled chi-squared distribution with the same mean and variance.
    """
    if rank >= min(counts.shape):
        return 1.0
    shares = counts / counts.sum()  # (d_1, d_2)
    row_scale = np.sqrt(shares.sum(axis=1))[:, None]  # (d_1, 1)
    column_scale = np.sqrt(shares.sum(axis=0))[:, None]  # (d_2, 1)
    left, singular, right = np.linalg.svd(shares / row_scale / column_scale.T)
    statistic = counts.sum() * np.sum(singular[rank:] ** 2)

    # The weights are the eigenvalues of the covariance C of the table's part outside the first
    # `rank` directions. Their sum, tr C, and their sum of squares, tr C², are all that we need.
    row_scores = left[:, rank:] / row_scale  # (d_1, d_1 - rank)
    column_scores = right[rank:].T / column_scale  # (d_2, d_2 - rank)
    row_kernel = row_scores @ row_scores.T  # (d_1, d_1)
    column_kernel = column_scores @ column_scores.T  # (d_2, d_2)
    total = np.diag(row_kernel) @ shares @ np.diag(column_kernel)
    squares = np.sum(shares * (row_kernel**2 @ shares @ column_kernel**2))
    if total < 1e-12:
        return 1.0
    return float(chdtrc(total**2 / squares, statistic * total / squares))


def estimate_n_states(table: Table, alpha: float) -> int:
    """Return the smallest rank that no pair of columns rejects.

    The method assumes that every column has more categories than r, so the estimate stops there
    (or at 2, for binary columns), with a warning if the tables ask for more.
    """
    columns = smallest_first(table)
    m = len(columns)
    # One false rejection would spoil every later test, so we are as strict as Algorithm 1.
    level = alpha / max(comb(m, 2), comb(m, 3) + comb(m, 4))
    pairs = [table.contingency(pair) for pair in combinations(columns, 2)]
    fewest = len(table.labels_of[columns[0]])
    highest = max(2, fewest - 1)
    for rank in range(1, highest + 1):
        if all(matrix_rank_p_value(counts, rank) > level for counts in pairs):
            return rank
    warn(
        f"Some two-way tables have a rank above {highest}, but the column {columns[0]!r} has "
        f"only {fewest} categories, and the tensor rank method assumes more categories than "
        f"states. Going on with n_states={highest}; pass n_states to choose another."
    )
    return highest
