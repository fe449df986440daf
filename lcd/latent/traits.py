"""Latents as continuous traits: a linear Gaussian DAG behind ordered answers.

A column's response is its loading times its trait, plus noise. The model is fitted to the
correlations of the answers' normal scores, as they would be if each were linear in its
response.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from lcd.data import Table
from lcd.graphs import Network
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import upward
from lcd.latent.structure import Dag
from lcd.names import Name

_LEAST_NOISE = 0.01  # of a response's variance: keeps a perfect column from dividing by zero
_TOLERANCE, _MOST_STEPS = 1e-3, 2_000

#: Values of a trait, in cells whose walls include the two terciles.
GRID = np.arange(-14, 15) * 2 * ndtri(2 / 3) / 3
_WALLS = np.r_[-np.inf, (GRID[1:] + GRID[:-1]) / 2, np.inf]
WEIGHTS = np.diff(ndtr(_WALLS))
SLICES = np.digitize(GRID, ndtri([1 / 3, 2 / 3]))


@dataclass(frozen=True, eq=False)
class Traits:
    """A fit, in which column i measures trait ``labels[i]`` and the traits follow ``dag``.

    ``slopes`` are the loadings of the normal scores, and ``between`` the traits' correlations.
    A trait with one column is an observed node. It is that column's response or, for the
    columns ``by_value``, its normal score.
    """

    ordinal: Ordinal
    labels: np.ndarray
    dag: Dag
    slopes: np.ndarray
    between: np.ndarray
    converged: bool
    by_value: tuple[int, ...] = ()

    @property
    def table(self) -> Table:
        return self.ordinal.pairs.table

    @cached_property
    def observed(self) -> np.ndarray:
        """Whether each column is a node."""
        return np.bincount(self.labels)[self.labels] == 1

    @cached_property
    def loadings(self) -> np.ndarray:
        """The correlation of each column's response with its trait."""
        most = np.sqrt(1 - _LEAST_NOISE)
        return np.clip(self.slopes / self.ordinal.attenuation, -most, most)

    @property
    def covariances(self) -> np.ndarray:
        """What the columns owe to their traits."""
        return np.outer(self.slopes, self.slopes) * self.between[self.labels][:, self.labels]

    @cached_property
    def implied(self) -> np.ndarray:
        """The model's correlations among the columns."""
        return self.covariances + np.diag(1 - self.slopes**2)

    @cached_property
    def chi_square(self) -> float:
        """The likelihood ratio against a model in which every correlation is free."""
        ratio = np.linalg.solve(self.implied, self.seen)
        return self.ordinal.pairs.n * (ratio.trace() - np.linalg.slogdet(ratio)[1] - len(ratio))

    @property
    def log_likelihood(self) -> float:
        """The Gaussian log-likelihood of the columns' correlations."""
        free = np.linalg.slogdet(2 * np.pi * np.e * self.ordinal.matrix)[1]
        return float(-(self.ordinal.pairs.n * free + self.chi_square) / 2)

    @cached_property
    def stretch(self) -> np.ndarray:
        """What turns each node's correlations into its response's: 1, but for ``by_value``."""
        stretch, own = np.ones(len(self.between)), list(self.by_value)
        stretch[self.labels[own]] = (
            self.ordinal.pairs.answered**0.5 / self.ordinal.attenuation
        )[own]
        return stretch

    @cached_property
    def seen(self) -> np.ndarray:
        return _filled(self.ordinal, self.implied)

    @property
    def n_parameters(self) -> int:
        """The loadings and the edges."""
        return int((~self.observed).sum()) + sum(map(len, self.dag.values()))

    def tables(self) -> list[np.ndarray]:
        """Each column's chance of each category, at each value of ``GRID``."""
        tables = []
        for loading, cuts, order in zip(
            self.loadings, self.ordinal.thresholds, self.ordinal.orders, strict=True
        ):
            below = ndtr((cuts - loading * GRID[:, None]) / np.sqrt(1 - loading**2))
            tables.append(np.diff(below, prepend=0, append=1)[:, np.argsort(order)])
        return tables

    def network(self, dag: Dag, names: Sequence[Name], slices: np.ndarray) -> Network:
        """A discrete network, whose state s gathers the values of ``GRID`` with ``slices`` s.

        A parent acts through its slice's mean, and its spread in the slice counts as noise.
        A node that has its column's name gets that column's categories for states.
        """
        table, fine = self.table, self.tables()
        members = [
            fine[table.index(v)].T if v in table.names else np.eye(slices.max() + 1)[slices].T
            for v in names
        ]
        within = [member * WEIGHTS / (member @ WEIGHTS)[:, None] for member in members]
        means = [shares @ GRID for shares in within]
        spread = np.array(
            [
                1 - member @ WEIGHTS @ mean**2
                for member, mean in zip(members, means, strict=True)
            ]
        ).clip(0)
        tables: dict[Name, np.ndarray] = {}
        parents: dict[Name, list[Name]] = {}
        for y, xs in dag.items():
            weights, noise = regression(self.between, y, list(xs))
            pulls = (weight * means[x] for weight, x in zip(weights, xs, strict=True))
            centre = sum(np.ix_(*pulls), np.zeros(()))[..., None]
            below = ndtr((_WALLS - centre) / np.sqrt(noise + spread[list(xs)] @ weights**2))
            tables[names[y]] = np.diff(below) @ members[y].T
            parents[names[y]] = [names[x] for x in xs]
        for column, a, chances in zip(table.names, self.labels, fine, strict=True):
            if column not in tables:
                tables[column], parents[column] = within[a] @ chances, [names[a]]
        return Network(parents, tables, dict(zip(table.names, table.labels, strict=True)))


def fit_traits(
    ordinal: Ordinal, labels: np.ndarray, dag: Dag | None = None, by_value: tuple[int, ...] = ()
) -> Traits:
    """Maximise the Gaussian likelihood by EM (Rubin and Thayer 1982).

    Without a DAG the traits' correlations are free.
    """
    k, n = labels.max() + 1, ordinal.pairs.n
    member, everything = np.eye(k)[labels], {y: tuple(range(y)) for y in range(k)}
    seen, slopes, between = ordinal.matrix, _first_slopes(ordinal, member), np.eye(k)
    # An observed node's slope is known: only coarseness and gaps part it from its column.
    observed, known = np.bincount(labels)[labels] == 1, ordinal.attenuation.copy()
    known[list(by_value)] = np.sqrt(ordinal.pairs.answered[list(by_value)])
    noise, converged = 1 - slopes**2, False
    for _ in range(_MOST_STEPS):
        # E step: the traits' expected products with the columns, and with each other.
        scaled = member * (slopes / noise)[:, None]
        doubt = np.linalg.inv(np.linalg.inv(between) + np.diag(slopes @ scaled))
        cross = seen @ scaled @ doubt
        products = doubt + doubt @ scaled.T @ cross
        # M step: each column on its trait, and each trait on its parents.
        scale = np.sqrt(products.diagonal())
        products /= np.outer(scale, scale)
        before = np.append(slopes, between)
        slopes = np.where(observed, known, (cross / scale * member).sum(axis=1))
        slopes = slopes.clip(-np.sqrt(1 - _LEAST_NOISE), np.sqrt(1 - _LEAST_NOISE))
        noise, between = 1 - slopes**2, products if dag is None else _under(dag, products)
        seen = _filled(ordinal, np.outer(slopes, slopes) * between[labels][:, labels])
        if converged := np.abs(np.append(slopes, between) - before).max() < _TOLERANCE / n**0.5:
            break
    signs = np.array([upward(slopes[own]) for own in member.T > 0])
    between = between * np.outer(signs, signs)
    return Traits(
        ordinal, labels, dag or everything, slopes * signs[labels], between, converged, by_value
    )


def _first_slopes(ordinal: Ordinal, member: np.ndarray) -> np.ndarray:
    """Each cluster's first principal component.

    Forms that share no rows get one each, signed so as to agree on the traits' correlations.
    """
    slopes, first, forms = np.zeros(len(member)), None, ordinal.pairs.forms
    for form in forms == np.unique(forms)[:, None]:
        spread = np.zeros_like(member)
        for a, own in enumerate((member.T > 0) & form):
            if own.any():
                values, vectors = np.linalg.eigh(ordinal.matrix[np.ix_(own, own)])
                spread[own, a] = 0.8 * vectors[:, -1] * np.sqrt(values[-1])
        between = spread.T @ ordinal.matrix @ spread
        first = between if first is None else first
        slopes += spread @ np.where(np.linalg.eigh(first * between)[1][:, -1] < 0, -1, 1)
    return slopes


def _filled(ordinal: Ordinal, implied: np.ndarray) -> np.ndarray:
    """The observed correlations. The model stands in for rows that a pair does not share.

    It does so too where it exceeds a correlation that is only a bound.
    """
    overlap = ordinal.pairs.overlap * ~(
        ordinal.bounds & (ordinal.matrix * (implied - ordinal.matrix) > 0)
    )
    return overlap * ordinal.matrix + (1 - overlap) * implied


def regression(between: np.ndarray, y: int, xs: list[int]) -> tuple[np.ndarray, float]:
    weights = np.linalg.solve(between[np.ix_(xs, xs)], between[xs, y])
    return weights, between[y, y] - weights @ between[xs, y]


def _under(dag: Dag, products: np.ndarray) -> np.ndarray:
    """The correlations of a linear DAG that was fitted to these."""
    return linear_dag(dag, {y: regression(products, y, list(xs)) for y, xs in dag.items()})


def linear_dag(dag: Dag, fits: Mapping[int, tuple[np.ndarray, float]]) -> np.ndarray:
    """The correlations that follow from each node's weights and the variance of its noise."""
    inverse = np.zeros((len(dag), len(dag)))
    for y, (weights, noise) in fits.items():
        residual = np.zeros(len(dag))
        residual[[y, *dag[y]]] = 1, *-weights
        inverse += np.outer(residual, residual) / noise
    covariance = np.linalg.inv(inverse)
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
