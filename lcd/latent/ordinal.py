"""Columns as ordered answers: the order of the categories, and polychoric correlations.

An answer is taken to say between which thresholds a standard normal response fell. The
polychoric correlation of two columns is the correlation of their responses.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.linalg import block_diag
from scipy.special import eval_hermitenorm, factorial, ndtri

from lcd.data.numbers import Range
from lcd.latent.constants import FEW_SHARED
from lcd.latent.pairs import Pairs
from lcd.names import Name

Order = tuple[int, ...]

_TERMS = np.arange(1, 61)  # of Mehler's series, which then holds up to a correlation of 0.95
_FEW_ROWS = 3  # in a corner of a table, which then bounds a correlation on one side only
_LEAST_VARIANCE = 0.01  # of any combination of the columns


class Ordinal:
    """The ordinal reading of a table. Some columns' orders may be ``given``, as labels.

    Attributes
    ----------
    orders, thresholds, scores : lists of arrays
        Each column's categories from low to high, the cuts between them, and each category's
        normal score: its mean response, standardised.
    pearson, polychoric : arrays (columns, columns)
        The correlations of the answers' normal scores, and of the responses behind them, on the
        rows that each pair shares.
    bounds : array (columns, columns)
        Whether a table is so empty in one corner that the correlation could be much larger.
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
        given: Mapping[Name, Sequence[Any]] | None = None,
    ) -> None:
        self.orders = [np.array(order) for order in learn_orders(pairs, observed)]
        for j, (x, labels) in enumerate(
            zip(pairs.table.names, pairs.table.labels, strict=True)
        ):
            if given and {*labels} <= {*given.get(x, ())}:
                self.orders[j] = np.argsort([given[x].index(label) for label in labels])
        columns = list(zip(pairs.shares, self.orders, strict=True))
        self.thresholds = [_thresholds(shares[order]) for shares, order in columns]
        self.scores = scores = [_normal_scores(shares, order) for shares, order in columns]
        # Those who answer one column may spread more on another, as voters do on their party.
        spread = block_diag(*scores)
        margins = pairs.counts @ (block_diag(*map(np.ones_like, scores))).T
        mean, square = (spread**p @ margins / np.maximum(pairs.together, 1e-9) for p in (1, 2))
        widths = np.sqrt(np.maximum(square - mean**2, _LEAST_VARIANCE))
        self.pearson = pairs.between(scores) / (widths * widths.T) + np.eye(len(scores))

        # Mehler's formula: Cov(f(X), g(Y)) is the sum over k of f_k g_k rho^k, where f_k is
        # f's coefficient on the k-th Hermite polynomial. We solve it for rho, by bisection.
        hermite = np.array(
            [
                _hermite_steps(cuts) @ np.diff(score[order])
                for cuts, score, order in zip(self.thresholds, scores, self.orders, strict=True)
            ]
        )
        fidelity = hermite[:, 0]
        series = np.einsum("ik,jk->kij", hermite, hermite)
        # Half a row against the trend, or a table with an empty corner would give a rho of 1.
        steps = np.array([np.diff(np.sort(score)).max() for score in scores])
        half_row = np.outer(steps, steps) / (2 * np.maximum(pairs.together, 1))
        rho = np.zeros_like(self.pearson)
        for step in 0.5 ** np.arange(1, 17):
            rho += step * np.sign(self.pearson - rho * (polyval(rho, series, False) + half_row))
        most = np.sign(rho) * 0.95
        gained = np.abs(most * polyval(most, series, False)) - np.abs(self.pearson)
        self.bounds = (gained < 2 * _FEW_ROWS * half_row) & (pairs.overlap > FEW_SHARED)
        np.fill_diagonal(rho, 1)
        self.polychoric = (rho + rho.T) / 2

        # A gap says as little as an average answer, so it weakens a column as coarseness does.
        self.pairs, self.attenuation = pairs, fidelity * np.sqrt(pairs.answered)
        self.matrix = self.polychoric * np.outer(self.attenuation, self.attenuation)
        np.fill_diagonal(self.matrix, 1)
        values, vectors = np.linalg.eigh(self.matrix)
        if values[0] < _LEAST_VARIANCE:  # estimates made pair by pair need not agree
            mended = vectors * np.maximum(values, _LEAST_VARIANCE) @ vectors.T
            self.matrix = mended / np.sqrt(np.outer(mended.diagonal(), mended.diagonal()))


def learn_orders(pairs: Pairs, observed: Collection[Name] = ()) -> list[Order]:
    """Each column's order: the one that best predicts the columns that it goes with.

    The labels' own order is free, and so is the one that most columns with these labels seem
    to have. Any other must overcome odds of one to the number of orders. The evidence for an
    order counts up to double, by the share of those columns that seem to have it. The
    ``observed`` columns are no guide: schooling is ordered, though it rises and falls with age.
    """
    guides = np.array([name not in observed for name in pairs.table.names])
    labels, scores = pairs.table.labels, _leading_scores(pairs, guides)
    votes: dict[object, Counter[Order]] = defaultdict(Counter)
    for its_labels, score in zip(labels, scores, strict=True):
        votes[its_labels][_order_of(score)] += 1
    free = [
        [tuple(range(len(x))), *(order for order, k in votes[x].most_common(1) if k > 1)]
        for x in labels
    ]

    for turn in range(3):  # the first among the free orders alone
        orders = []
        for j, pull in enumerate(_pulls(pairs, scores, guides)):
            shares = pairs.shares[j]
            price = dict.fromkeys(free[j], 0.0)
            if turn and not isinstance(labels[j][0], Range):
                price.setdefault(_order_of(pull / shares), 2 * math.lgamma(len(shares) + 1))
            worth = {}
            for order, cost in price.items():
                evidence = pairs.together[j, j] * (_normal_scores(shares, order) @ pull) ** 2
                agreeing = votes[labels[j]][order] / votes[labels[j]].total()
                worth[order] = evidence * (1 + agreeing) - cost
            orders.append(max(worth, key=worth.__getitem__))
        scores = list(map(_normal_scores, pairs.shares, orders))

    # A column in which nobody gave some answer must still run the same way as the others.
    named = [[x[i] for i in order] for x, order in zip(labels, orders, strict=True)]
    for j, own in enumerate(named):
        fullest = max((other for other in named if set(own) <= set(other)), key=len)
        if [label for label in fullest if label in own] == own[::-1]:
            orders[j] = orders[j][::-1]
    return orders


def _pulls(pairs: Pairs, scores: list[np.ndarray], guides: np.ndarray) -> list[np.ndarray]:
    """Each category's covariance with a standardised sum of the related columns."""
    among, pulls = pairs.between(scores) + np.eye(len(scores)), []
    with_each = pairs.covariance @ block_diag(*scores).T * guides
    for cells, contrasts in zip(pairs.cells, pairs.contrasts, strict=True):
        strip = contrasts.T @ with_each[cells]
        weights = (_main_axis(strip, (strip**2).sum(axis=0)) @ strip) ** 3
        pulls.append(
            with_each[cells] @ weights / np.sqrt(max(weights @ among @ weights, 1e-300))
        )
    return pulls


def _main_axis(strip: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.linalg.eigh(strip * weights @ strip.T)[1][:, -1]


def _leading_scores(pairs: Pairs, guides: np.ndarray) -> list[np.ndarray]:
    """The scoring of each column that correlates most with its closest columns.

    Equal weights would let a habit of giving extreme answers, which ties every column a little
    to every other, outweigh the few strong ties within a scale.
    """
    return [
        contrasts
        @ _main_axis(
            pairs.matrix[pairs.owner == j], (pairs.phi_squared[j] * guides)[pairs.owner]
        )
        for j, contrasts in enumerate(pairs.contrasts)
    ]


def _order_of(score: np.ndarray) -> Order:
    """The categories by their scores, up or down so as to end on the later label."""
    order = np.argsort(score, kind="stable")
    return tuple((order if order[0] < order[-1] else order[::-1]).tolist())


def _thresholds(shares: np.ndarray) -> np.ndarray:
    return ndtri(np.cumsum(shares)[:-1])


def _normal_scores(shares: np.ndarray, order: Order | np.ndarray) -> np.ndarray:
    """The mean response in each category, scaled to unit variance."""
    order = np.array(order)
    density = np.exp(-(_thresholds(shares[order]) ** 2) / 2)
    scores = np.empty(len(order))
    scores[order] = -np.diff(density, prepend=0, append=0) / shares[order]
    return scores / np.sqrt(shares @ scores**2)


def _hermite_steps(cuts: np.ndarray) -> np.ndarray:
    """The Hermite coefficients of a unit step at each cut, as (terms, cuts)."""
    density, k = np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi), _TERMS[:, None]
    return density * eval_hermitenorm(k - 1, cuts) / np.sqrt(factorial(k))
