"""Every two-way table of a data set, as one matrix of correlations.

A column of d categories is d - 1 uncorrelated contrasts of unit variance. Two columns then have
a block of correlations, and n times its sum of squares is Pearson's chi-square for their table.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import null_space
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from lcd.data import Table
from lcd.latent.constants import SMALL

_CHUNK = 4096  # rows expanded into indicators at a time


class Pairs:
    """The two-way tables, each from the rows that answer both of its columns.

    Attributes
    ----------
    counts, apart, covariance : arrays (categories, categories)
        The tables side by side, the counts that independence would give, and their indicators'
        covariances. Column j has ``cells[j]``.
    together : array (columns, columns)
        The number of rows that answer both.
    contrasts : list of arrays (categories, categories - 1)
        The value of each of a column's contrasts at each of its categories.
    matrix : array (contrasts, contrasts)
        Their correlations, with zeros within a column. ``owner`` says whose each contrast is.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.n = table.total
        sizes = np.array(table.sizes)
        starts = np.cumsum(sizes) - sizes
        self.cells = [slice(a, a + d) for a, d in zip(starts, sizes, strict=True)]
        self.counts = _two_way_tables(table, starts)
        self.shares = [x / x.sum() for x in np.split(self.counts.diagonal(), starts[1:])]

        column = np.repeat(np.arange(len(sizes)), sizes)
        margins = np.add.reduceat(self.counts, starts, axis=1)  # (categories, columns)
        self.together = np.add.reduceat(margins, starts, axis=0)
        both = np.maximum(self.together, 1)[np.ix_(column, column)]
        self.apart = margins[:, column] * margins[:, column].T / both
        self.covariance = (self.counts - self.apart) / both
        self.covariance[column[:, None] == column] = 0

        self.contrasts = [_contrasts(shares, self.n) for shares in self.shares]
        self.owner = np.repeat(np.arange(len(sizes)), sizes - 1)
        self.matrix = self.between(self.contrasts)

    def between(self, scores: list[np.ndarray]) -> np.ndarray:
        """The covariances of numbers given to each column's categories."""
        blocks = [score.reshape(len(score), -1) for score in scores]
        spread = sparse.block_diag(blocks, format="csr")  # (categories, scores)
        return np.asarray(spread.T @ self.covariance @ spread)

    @cached_property
    def phi_squared(self) -> np.ndarray:
        """Pearson's chi-square per row, for each pair of columns."""
        return block_sums(self.matrix**2, self.owner)

    @cached_property
    def df(self) -> np.ndarray:
        """The mean of each pair's chi-square under independence."""
        variances = [
            p @ c**2 - (p @ c) ** 2 for p, c in zip(self.shares, self.contrasts, strict=True)
        ]
        each = np.array([variance.sum() for variance in variances])
        return (np.outer(each, each) - np.diag(each**2)) * (self.together > 1)

    @cached_property
    def phi(self) -> np.ndarray:
        """The size of each pair's association beyond chance, as a correlation with no sign."""
        return np.sqrt(np.maximum(self.phi_squared - self.df / np.maximum(self.together, 1), 0))

    @property
    def unsigned(self) -> np.ndarray:
        """``phi``, weakened by each column's gaps so that all pairs are equally precise."""
        return self.phi * np.sqrt(np.outer(self.answered, self.answered))

    @cached_property
    def answered(self) -> np.ndarray:
        """The share of rows that answer each column."""
        return self.together.diagonal() / self.n

    @cached_property
    def forms(self) -> np.ndarray:
        """A number for each column, shared by those that a chain of common rows connects."""
        return connected_components(self.together > 0)[1]

    @cached_property
    def overlap(self) -> np.ndarray:
        """The rows that a pair shares, as a part of what unrelated gaps would leave it."""
        return np.minimum(self.together / self.n / np.outer(self.answered, self.answered), 1)


def block_sums(matrix: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """Add up the entries that belong to each pair of columns. ``owner`` is sorted."""
    starts = np.unique(owner, return_index=True)[1]
    return np.add.reduceat(np.add.reduceat(matrix, starts, axis=0), starts, axis=1)


def upward(loadings: np.ndarray) -> int:
    """The sign under which most of a latent's columns rise with it. The first breaks a tie.

    A loading near zero has only part of a vote, so that chance cannot turn the latent round.
    """
    votes = np.clip(loadings / SMALL, -1, 1)
    return 1 if votes.sum() + votes[0] / 2 >= 0 else -1


def thresholds(shares: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The cuts that part a standard normal response into these shares, in this order."""
    return ndtri(np.cumsum(shares[order])[:-1])


def normal_scores(shares: np.ndarray, order: Sequence[int] | np.ndarray) -> np.ndarray:
    """The mean response in each category, scaled to unit variance."""
    order = np.array(order)
    density = np.exp(-(thresholds(shares, order) ** 2) / 2)
    scores = np.empty(len(order))
    # E[Z | a < Z < b] = (φ(a) - φ(b)) / P(a < Z < b)
    scores[order] = -np.diff(density, prepend=0, append=0) / shares[order]
    return scores / np.sqrt(shares @ scores**2)


def _two_way_tables(table: Table, starts: np.ndarray) -> np.ndarray:
    width = sum(table.sizes)
    counts = np.zeros((width + 1, width + 1))  # the last place collects the missing answers
    for first in range(0, len(table.codes), _CHUNK):
        rows = slice(first, first + _CHUNK)
        where = np.where(table.codes[rows] < 0, width, table.codes[rows] + starts)
        marks = np.zeros((len(where), width + 1))
        np.put_along_axis(marks, where, np.sqrt(table.counts[rows])[:, None], axis=1)
        counts += marks.T @ marks
    return counts[:-1, :-1].round(6)


def _contrasts(shares: np.ndarray, n: float) -> np.ndarray:
    """A rare category is damped, or one coincidence would count as a perfect correlation."""
    damped = np.maximum(shares, 0.5 / np.sqrt(n))
    centred = null_space(np.sqrt(shares)[None])  # (categories, categories - 1), orthonormal
    return centred / np.sqrt(damped)[:, None]
