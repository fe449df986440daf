"""Latents as continuous traits: a linear Gaussian DAG behind ordered answers.

A column's response is its loading times its trait, plus noise. The model is fitted to the
correlations of the answers' normal scores, as they would be if each were linear in its
response.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from lcd.data import Table
from lcd.graphs import Network
from lcd.latent.constants import FEW_SHARED
from lcd.latent.criteria import price_of_edge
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
    """

    ordinal: Ordinal
    labels: np.ndarray
    dag: Dag
    slopes: np.ndarray
    between: np.ndarray
    converged: bool

    @property
    def table(self) -> Table:
        return self.ordinal.pairs.table

    @cached_property
    def loadings(self) -> np.ndarray:
        """The correlation of each column's response with its trait."""
        most = np.sqrt(1 - _LEAST_NOISE)
        return np.clip(self.slopes / self.ordinal.attenuation, -most, most)

    @cached_property
    def implied(self) -> np.ndarray:
        """The model's correlations among the columns."""
        shared = np.outer(self.slopes, self.slopes) * self.between[self.labels][:, self.labels]
        return shared + np.diag(1 - self.slopes**2)

    @cached_property
    def seen(self) -> np.ndarray:
        return _filled(self.ordinal, self.implied)

    @property
    def n_parameters(self) -> int:
        """The loadings and the edges."""
        return len(self.labels) + sum(map(len, self.dag.values()))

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
        """
        member = np.eye(slices.max() + 1)[slices].T
        within = member * WEIGHTS / (member @ WEIGHTS)[:, None]
        means, table = within @ GRID, self.table
        spread = max(1 - (member @ WEIGHTS) @ means**2, 0)
        tables: dict[Name, np.ndarray] = {}
        parents: dict[Name, list[Name]] = {}
        for y, xs in dag.items():
            weights, noise = _regression(self.between, y, list(xs))
            centre = sum(np.ix_(*np.outer(weights, means)), np.zeros(()))[..., None]
            below = ndtr((_WALLS - centre) / np.sqrt(noise + spread * weights @ weights))
            tables[names[y]], parents[names[y]] = (
                np.diff(below) @ member.T,
                [names[x] for x in xs],
            )
        for column, a, fine in zip(table.names, self.labels, self.tables(), strict=True):
            tables[column], parents[column] = within @ fine, [names[a]]
        return Network(parents, tables, dict(zip(table.names, table.labels, strict=True)))


def fit_traits(ordinal: Ordinal, labels: np.ndarray, dag: Dag | None = None) -> Traits:
    """Maximise the Gaussian likelihood by EM (Rubin and Thayer 1982).

    Without a DAG the traits' correlations are free.
    """
    k, n = labels.max() + 1, ordinal.pairs.n
    member, everything = np.eye(k)[labels], {y: tuple(range(y)) for y in range(k)}
    seen, slopes, between = ordinal.matrix, _first_slopes(ordinal, member), np.eye(k)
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
        slopes = (cross / scale * member).sum(axis=1)
        slopes = slopes.clip(-np.sqrt(1 - _LEAST_NOISE), np.sqrt(1 - _LEAST_NOISE))
        noise, between = 1 - slopes**2, products if dag is None else _under(dag, products)
        seen = _filled(ordinal, np.outer(slopes, slopes) * between[labels][:, labels])
        if converged := np.abs(np.append(slopes, between) - before).max() < _TOLERANCE / n**0.5:
            break
    signs = np.array([upward(slopes[own]) for own in member.T > 0])
    between = between * np.outer(signs, signs)
    return Traits(
        ordinal, labels, dag or everything, slopes * signs[labels], between, converged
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


def _regression(between: np.ndarray, y: int, xs: list[int]) -> tuple[np.ndarray, float]:
    weights = np.linalg.solve(between[np.ix_(xs, xs)], between[xs, y])
    return weights, between[y, y] - weights @ between[xs, y]


def _under(dag: Dag, products: np.ndarray) -> np.ndarray:
    """The correlations of a linear DAG that was fitted to these."""
    inverse = np.zeros_like(products)
    for y, xs in dag.items():
        weights, noise = _regression(products, y, list(xs))
        residual = np.zeros(len(products))
        residual[[y, *xs]] = 1, *-weights
        inverse += np.outer(residual, residual) / noise
    covariance = np.linalg.inv(inverse)
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


class TraitEvidence:
    """Partial correlations of traits, with standard errors that allow for their measurement."""

    def __init__(self, free: Traits) -> None:
        self.between, k, m = free.between, len(free.between), len(free.labels)
        first, second = np.triu_indices(k, 1)
        self._place = np.zeros((k, k), dtype=int)
        self._place[first, second] = self._place[second, first] = np.arange(len(first))

        # Each parameter moves the implied matrix by uv' + vu': a correlation, a slope, a noise.
        member, pairs = np.eye(k)[free.labels], free.ordinal.pairs
        spread, unit = member * free.slopes[:, None], np.eye(m)
        u = np.hstack([spread[:, first], unit, unit])
        v = np.hstack([spread[:, second], (spread @ free.between)[:, free.labels], unit / 2])
        precision = np.linalg.inv(free.implied)
        mixed = u.T @ precision @ v
        information = (u.T @ precision @ u) * (v.T @ precision @ v) + mixed * mixed.T
        covariance = np.linalg.inv(pairs.n * information + 1e-6 * np.eye(len(information)))
        shared = member.T @ pairs.overlap @ member / np.outer(*[member.sum(axis=0)] * 2)
        self._shared, self._price = np.maximum(shared, np.eye(k)), price_of_edge(pairs.n, 1)
        wider = 1 / np.sqrt(shared[first, second] + 1e-9)
        self._covariance = covariance[: len(first), : len(first)] * np.outer(wider, wider)

    def test(self, x: int, y: int, given: Sequence[int]) -> tuple[float, int]:
        z, error = self._fisher(x, y, given)
        # A test that missing rows have blunted may find an edge, but cannot vouch for none.
        blunt = self._shared[np.ix_(*[[x, y, *given]] * 2)].min() < FEW_SHARED
        return np.nan if blunt and (z / error) ** 2 < self._price else (z / error) ** 2, 1

    def size(self, x: int, y: int, given: Sequence[int]) -> tuple[float, float, float]:
        z, error = self._fisher(x, y, given)
        return np.tanh(z), np.tanh(z - 1.96 * error), np.tanh(z + 1.96 * error)

    def _fisher(self, x: int, y: int, given: Sequence[int]) -> tuple[float, float]:
        """Fisher's z of the partial correlation, and its standard error by the delta method."""
        among = np.array([x, y, *given])
        precision = np.linalg.inv(self.between[among[:, None], among])
        a, b = precision[:2] / np.sqrt(precision.diagonal()[:2, None])
        r = -a[1] / b[1]
        slope = a[:, None] * (b + r * a) + b[:, None] * (a + r * b)
        np.fill_diagonal(slope, 0)
        place, slope = self._place[among[:, None], among].ravel(), slope.ravel() / 2
        variance = slope @ self._covariance[place[:, None], place] @ slope
        return np.arctanh(r), np.sqrt(variance) / (1 - r**2)
