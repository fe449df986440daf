"""Each row's influence on the polychoric correlations and on the thresholds.

An estimate differs from its true value by about the mean of the rows' influences, so their
variance gives its standard error (Muthén 1984).

A polychoric correlation ρ solves mean(u v) = f(ρ, τ), where u and v are two columns' normal
scores, f is their covariance in the model, and τ are the thresholds. A row's influence on ρ is
therefore (u v - f - ∂f/∂τ · its influence on τ) / (∂f/∂ρ).
"""

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from scipy.spatial.distance import squareform
from scipy.special import ndtr

from lcd.latent.ordinal import MOST_CORRELATION, Ordinal, density
from lcd.latent.pairs import block_sums


class Influences:
    """The influences of rows that are given as *marks*, one for each threshold of each column.

    A mark is 1 if the answer is above the threshold and else 0, less the share that is above.
    So a normal score is the sum of its column's marks times ``ordinal.steps``. The
    *statistics* are the correlations, in the order of ``np.triu_indices``, then the thresholds.
    """

    def __init__(self, ordinal: Ordinal) -> None:
        self.ordinal = ordinal
        self.pairs = np.triu_indices_from(ordinal.polychoric, 1)
        self._marks = [  # for each column, as (thresholds, categories)
            (np.argsort(order) > np.arange(len(cuts))[:, None]) - ndtr(-cuts)[:, None]
            for order, cuts in zip(ordinal.orders, ordinal.thresholds, strict=True)
        ]

        # Between thresholds s and t of two columns: where t lies, given that s was just met.
        cuts = np.concatenate(ordinal.thresholds)
        owner = ordinal.pairs.owner
        steps = ordinal.steps
        rho = ordinal.polychoric[np.ix_(owner, owner)].clip(-MOST_CORRELATION, MOST_CORRELATION)
        width = np.sqrt(1 - rho**2)
        beyond = (cuts - rho * cuts[:, None]) / width
        by_rho = steps * density(cuts) @ (density(beyond) / width) @ steps.T
        self._slopes = np.maximum(by_rho[self.pairs], 1e-9)[:, None]  # ∂f/∂ρ
        # -∂f/∂τ times a mark's influence on τ, as (thresholds, the other column of the pair).
        self._by_mark = steps.sum(axis=0)[:, None] * (ndtr(beyond) - ndtr(cuts)) @ steps.T

        # The part of the influences that is linear in the marks, as (statistics, thresholds).
        cut, other = np.nonzero(owner[:, None] != range(len(steps)))
        pair = squareform(range(len(self._slopes)))[owner[cut], other]
        on_pairs = sparse.csr_array((self._by_mark[cut, other], (pair, cut))) / self._slopes
        self._linear = sparse.vstack([on_pairs, sparse.diags_array(-1 / density(cuts))], "csr")

    def marks(self, codes: np.ndarray) -> np.ndarray:
        """For these rows of a table, as (thresholds, rows). A gap is left to the caller."""
        return np.vstack([own[:, x] for own, x in zip(self._marks, codes.T, strict=True)])

    def of(self, marks: np.ndarray, covariances: sparse.coo_array | None = None) -> np.ndarray:
        """The influences, as (statistics, rows).

        Where the marks are only expected, each pair's scores have ``covariances`` too.
        """
        first, second = self.pairs
        scores = self.ordinal.steps @ marks
        products = scores[first] * scores[second]
        if covariances is not None:
            products[covariances.coords] += covariances.data
        products -= self.ordinal.pearson[first, second, None]
        products /= self._slopes
        influences = self._linear @ marks
        influences[: len(products)] += products
        return influences

    def variances(self) -> np.ndarray:
        """That of the influence on each correlation, among the rows that answer the pair."""
        pairs = self.ordinal.pairs
        column = np.repeat(range(len(pairs.together)), pairs.table.sizes)  # of each category
        scores = np.concatenate(self.ordinal.scores)
        linear = block_diag(*self._marks).T @ self._by_mark[:, column]
        cells = np.outer(scores, scores) + linear + linear.T  # (categories, categories)
        together = np.maximum(pairs.together, 1)
        mean = block_sums(pairs.counts * cells, column) / together
        square = block_sums(pairs.counts * cells**2, column) / together
        # Half a row against the trend, or a table with an empty corner would look exact.
        largest = self.ordinal.steps.max(axis=1)
        half_row = np.outer(largest, largest) ** 2 / (2 * together)
        return (square - mean**2 + half_row)[self.pairs] / self._slopes.ravel() ** 2
