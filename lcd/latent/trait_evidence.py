"""Tests of independence among traits and observed columns, from their free correlations."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from lcd.latent.constants import FEW_SHARED
from lcd.latent.criteria import price_of_edge
from lcd.latent.trait_errors import TraitErrors
from lcd.latent.traits import Traits


class TraitEvidence:
    """Partial correlations of traits, with standard errors that allow for their measurement."""

    def __init__(self, free: Traits) -> None:
        self.between, k = free.between, len(free.between)
        first, second = np.triu_indices(k, 1)
        self._place = np.zeros((k, k), dtype=int)
        self._place[first, second] = self._place[second, first] = np.arange(len(first))
        member, pairs = np.eye(k)[free.labels], free.ordinal.pairs
        shared = member.T @ pairs.overlap @ member / np.outer(*[member.sum(axis=0)] * 2)
        self._shared, self._price = np.maximum(shared, np.eye(k)), price_of_edge(pairs.n, 1)
        if k > 1 and (free.observed.any() or free.table.squares is not None):
            errors = TraitErrors(free)
            self._covariance = errors.covariance_of(lambda fit: fit.between[first, second], ())
            self._covariance += np.diag(shared[first, second] == 0)
        else:
            wider = 1 / np.sqrt(shared[first, second] + 1e-9)
            self._covariance = _normal_theory(free) * np.outer(wider, wider)

    def test(self, x: int, y: int, given: Sequence[int]) -> tuple[float, int]:
        z, error = self._fisher(x, y, given)
        # A test that missing rows have blunted may find an edge, but cannot vouch for none.
        blunt = self._shared[np.ix_(*[[x, y, *given]] * 2)].min() < FEW_SHARED
        return np.nan if blunt and (z / error) ** 2 < self._price else (z / error) ** 2, 1

    def p_value(self, x: int, y: int, given: Sequence[int]) -> float:
        return float(chdtrc(1, self.test(x, y, given)[0]))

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


def _normal_theory(free: Traits) -> np.ndarray:
    """The correlations' covariance, if the columns' normal scores were normal."""
    first, second = np.triu_indices(len(free.between), 1)
    # Each parameter moves the implied matrix by uv' + vu': a correlation, a slope, a noise.
    spread = np.eye(len(free.between))[free.labels] * free.slopes[:, None]
    unit, n = np.eye(len(spread)), free.ordinal.pairs.n
    u = np.hstack([spread[:, first], unit, unit])
    v = np.hstack([spread[:, second], (spread @ free.between)[:, free.labels], unit / 2])
    precision = np.linalg.inv(free.implied)
    mixed = u.T @ precision @ v
    information = (u.T @ precision @ u) * (v.T @ precision @ v) + mixed * mixed.T
    covariance = np.linalg.inv(n * information + 1e-6 * np.eye(len(information)))
    return covariance[: len(first), : len(first)]
