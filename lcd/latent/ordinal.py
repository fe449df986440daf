"""Columns as ordered answers: the order of the categories, and polychoric correlations.

An answer is taken to say between which thresholds a standard normal response fell. The
polychoric correlation of two columns is the correlation of their responses.
"""

import copy
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.distance import squareform
from scipy.special import ndtr

from lcd.latent.constants import FEW_SHARED, SELECTIVE
from lcd.latent.orders import learn_orders
from lcd.latent.pairs import Pairs, normal_scores, thresholds
from lcd.names import Name

MOST_CORRELATION = 0.95  # up to which the terms of Mehler's series that we keep are enough
_TERMS = 60
_BISECTIONS = 20
_FEW_ROWS = 3  # in a corner of a table, which then bounds a correlation on one side only
_LEAST_VARIANCE = 0.01  # of any combination of the columns


class Ordinal:
    """The ordinal reading of a table. Some columns' orders may be ``given``, as labels.

    Attributes
    ----------
    orders, thresholds, scores : lists of arrays
        Each column's categories from low to high, the cuts between them, and each category's
        normal score: its mean response, standardised.
    steps : array (columns, thresholds)
        How far a column's normal score rises at each of its thresholds.
    pearson, polychoric : arrays (columns, columns)
        The correlations of the answers' normal scores, and of the responses behind them, on the
        rows that each pair shares.
    bounds : array (columns, columns)
        Whether a table is so empty in one corner that the correlation could be much larger.
    selects : array (columns, columns)
        Whether the answer to the first says who answers the second, as a filter question does.
    attenuation : array (columns)
        The correlation of each column's normal score with its response.
    matrix : array (columns, columns)
        The polychoric correlations, attenuated. They then vary between samples as ordinary
        correlations do, but easy and hard items no longer look like different things.
    """

    def __init__(
        self,
        pairs: Pairs,
        observed: Collection[Name] = (),
        given: Mapping[Name, Sequence[Hashable]] | None = None,
    ) -> None:
        self.orders = [np.array(order) for order in learn_orders(pairs, observed)]
        for j, labels in enumerate(pairs.table.labels):
            stated = (given or {}).get(pairs.table.names[j], ())
            if set(labels) <= set(stated):
                self.orders[j] = np.argsort(list(map(stated.index, labels)))
        self.pairs = pairs
        self._read_margins(pairs.shares)
        # Those who answer one column may spread more on another, so each pair has its spreads.
        means, spreads = _among_answerers(pairs, self.scores)
        pearson = pairs.between(self.scores) / (spreads * spreads.T) + np.eye(len(spreads))
        self._read_correlations(pearson, pairs.together)
        chance = 4 / np.sqrt(np.maximum(pairs.together, 1))  # four standard errors of a mean
        self.selects = np.abs(means) > np.maximum(chance, SELECTIVE)

    def with_thresholds(self, thresholds: Iterable[np.ndarray]) -> "Ordinal":
        """The same correlations, of responses that are cut elsewhere."""
        other = copy.copy(self)
        other.thresholds = list(thresholds)
        return other

    def with_moments(self, gained: np.ndarray, products: np.ndarray) -> "Ordinal":
        """The reading of the same table with its gaps filled.

        In that, the share of answers above each threshold has ``gained`` so much, and the
        present ``scores`` have these mean ``products``, as (columns, columns).
        """
        below = ndtr(np.concatenate(self.thresholds)) - gained
        shares = []
        means = self.steps @ gained
        covariance = products - np.outer(means, means)
        for j, order in enumerate(self.orders):
            own = np.diff(below[self.pairs.owner == j], prepend=0, append=1)[np.argsort(order)]
            shares.append(own)
            covariance[j, j] = own @ (self.scores[j] - means[j]) ** 2

        filled = copy.copy(self)
        filled._read_margins(shares)
        filled._read_correlations(standardised(covariance), self.pairs.n)
        return filled

    def _read_margins(self, shares: list[np.ndarray]) -> None:
        self.thresholds = list(map(thresholds, shares, self.orders))
        self.scores = list(map(normal_scores, shares, self.orders))
        self.steps = block_diag(*(np.diff(np.sort(scores)) for scores in self.scores))

    def _read_correlations(self, pearson: np.ndarray, together: np.ndarray | float) -> None:
        """Solve Mehler's formula for each pair's ρ, by bisection."""
        hermite = hermite_steps(np.concatenate(self.thresholds), _TERMS) @ self.steps.T
        first, second = np.triu_indices_from(pearson, 1)
        series = hermite[:, first] * hermite[:, second]  # (terms, pairs)
        # Half a row against the trend, or a table with an empty corner would give a ρ of 1.
        largest = self.steps.max(axis=1, initial=0)
        half_row = (np.outer(largest, largest) / (2 * np.maximum(together, 1)))[first, second]
        seen = pearson[first, second]
        rho = np.zeros(len(seen))
        for step in 0.5 ** np.arange(1, _BISECTIONS + 1):
            rho += step * np.sign(seen - mehler(rho, series) - rho * half_row)
        self.pearson = pearson
        self.polychoric = np.eye(len(pearson)) + squareform(rho)

        gained = np.abs(mehler(np.sign(rho) * MOST_CORRELATION, series)) - np.abs(seen)
        nearly_empty = squareform(gained < 2 * _FEW_ROWS * half_row)
        self.bounds = nearly_empty & (self.pairs.overlap > FEW_SHARED)

        # A gap says as little as an average answer, so it weakens a column as coarseness does.
        self.attenuation = hermite[0] * np.sqrt(self.pairs.answered)
        matrix = self.polychoric * np.outer(self.attenuation, self.attenuation)
        np.fill_diagonal(matrix, 1)
        self.matrix = positive_definite(matrix, _LEAST_VARIANCE)  # the pairs need not agree


def mehler(rho: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Cov(f(X), g(Y)) = Σ f_k g_k ρᵏ, for standard normal X and Y that correlate ρ.

    f_k is f's coefficient on the k-th Hermite polynomial. ``series`` has f_k g_k, from k = 1.
    """
    return rho * np.vecdot(np.vander(rho, len(series), increasing=True), series.T)


def hermite_steps(cuts: np.ndarray, n_terms: int) -> np.ndarray:
    """Those coefficients for a unit step at each cut: φ(τ) He_{k-1}(τ) / √k!, by recurrence."""
    terms = [np.zeros_like(cuts), density(cuts)]
    for k in range(2, n_terms + 1):
        terms.append((cuts * terms[-1] - (k - 2) / np.sqrt(k - 1) * terms[-2]) / np.sqrt(k))
    return np.array(terms[1:])


def positive_definite(correlations: np.ndarray, least: float) -> np.ndarray:
    """The same, or the nearby correlations whose eigenvalues were raised to ``least``."""
    values, vectors = np.linalg.eigh(correlations)
    if values[0] >= least:
        return correlations
    return standardised(vectors * values.clip(least) @ vectors.T)


def density(x: np.ndarray) -> np.ndarray:
    """φ, that of the standard normal distribution."""
    return np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)


def standardised(covariance: np.ndarray) -> np.ndarray:
    """The correlations that go with these covariances."""
    spreads = np.sqrt(covariance.diagonal())
    return covariance / np.outer(spreads, spreads)


def _among_answerers(pairs: Pairs, scores: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the spread of each column's score, among those who answer each column."""
    values = block_diag(*scores)  # (columns, categories)
    members = block_diag(*map(np.ones_like, scores))
    margins = pairs.counts @ members.T  # (categories, the other column)
    together = np.maximum(pairs.together, 1e-9)
    mean = values @ margins / together
    square = values**2 @ margins / together
    return mean, np.sqrt(np.maximum(square - mean**2, _LEAST_VARIANCE))
