"""The estimates that are reported, and anything that follows from them, with its error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcd.latent.traits.fitting import Traits
from lcd.latent.traits.gaps import Filled
from lcd.latent.traits.ram import A, S, partial_correlation
from lcd.latent.traits.uncertainty import Uncertainty, uncertainty
from lcd.network.covariance import delta_method


class Quantity(NamedTuple):
    """A function of the parameters and then the thresholds. Derivatives left off are zero."""

    value: float
    derivatives: np.ndarray = np.zeros(0)


@dataclass(frozen=True, eq=False)
class Estimates:
    """A least-squares fit to the ``filled`` table. A saved one has its covariance instead.

    The methods number the variables as the two matrices do: the columns, and then the nodes.
    """

    traits: Traits
    filled: Filled | None = None
    saved_covariance: np.ndarray | None = None

    @classmethod
    def of(cls, start: Traits, filled: Filled) -> "Estimates":
        traits = start.fitted(filled.least_squares)
        return cls(replace(traits, converged=traits.converged and filled.converged), filled)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        assert self.filled is not None
        return uncertainty(self.traits.ram, self.filled)

    @property
    def covariance(self) -> np.ndarray:
        """The sampling covariance of the parameters, and then the thresholds."""
        if self.saved_covariance is None:
            return self.uncertainty.covariance
        return self.saved_covariance

    @cached_property
    def node_covariance(self) -> np.ndarray:
        """That of the nodes' correlations, in the order of ``np.triu_indices``."""
        size = self.traits.n_parameters
        return delta_method(self.traits.ram.node_derivatives, self.covariance[:size, :size])

    def covariance_of(self, quantities: Sequence[Quantity]) -> np.ndarray:
        derivatives = np.zeros((len(quantities), len(self.covariance)))
        for row, (_, own) in zip(derivatives, quantities, strict=True):
            row[: len(own)] = own
        return delta_method(derivatives, self.covariance)

    def errors(self, quantities: Sequence[Quantity]) -> np.ndarray:
        """Their standard errors."""
        return np.sqrt(np.abs(self.covariance_of(quantities).diagonal()))

    def thresholds(self, j: int) -> list[Quantity]:
        thresholds = self.traits.ordinal.thresholds
        first = self.traits.n_parameters + sum(map(len, thresholds[:j]))
        units = np.eye(len(thresholds[j]), len(self.covariance), first)
        return list(map(Quantity, thresholds[j], units))

    def correlation(self, x: int, y: int) -> Quantity:
        ram = self.traits.ram
        return Quantity(ram.correlations[x, y], ram.derivatives([x], [y])[0])

    def partial_correlation(self, x: int, y: int, given: Sequence[int]) -> Quantity:
        among = [x, y, *given]
        r, derivatives = partial_correlation(self.traits.ram.correlations[np.ix_(among, among)])
        return self._of_correlations(r, derivatives, among)

    def slope(self, x: int, y: int, given: Sequence[int]) -> Quantity:
        """The standardised weight of x in the regression of y on x and the ``given``.

        With K for the inverse of their correlations, it is -K₀₁ / K₀₀, and dK = -K dΣ K.
        """
        among = [y, x, *given]
        of_y, of_x, *_ = np.linalg.inv(self.traits.ram.correlations[np.ix_(among, among)])
        slope = -of_y[1] / of_y[0]
        derivatives = np.outer(of_y, of_x + slope * of_y) / of_y[0]
        return self._of_correlations(slope, derivatives + derivatives.T, among)

    def path(self, x: int, y: int) -> Quantity:
        """The entry of A for x -> y."""
        return self._entry(A, y, x)

    def direct_effect(self, x: int, y: int, parents: Sequence[int]) -> Quantity:
        """x's weight beside y's other ``parents``, unless shared causes spoil a regression."""
        return self.path(x, y) if self.traits.confounded else self.slope(x, y, parents)

    def total_effect(self, x: int, y: int, adjustment: Sequence[int]) -> Quantity:
        """x's weight beside the ``adjustment``, by the back-door rule.

        With shared causes it is the sum over the directed paths of the products of their
        weights (Wright 1934).
        """
        if not self.traits.confounded:
            return self.slope(x, y, adjustment)
        effects = self.traits.ram.effects
        matrix, to, source = self.traits.ram.places
        return Quantity(effects[y, x], effects[y, to] * effects[source, x] * (matrix == A))

    def residual_correlation(self, x: int, y: int) -> Quantity:
        """The entry of S for x <-> y, where x < y, over the two residuals' spreads."""
        variances = self.traits.ram.residuals[[x, y]]
        of_logs = 1 / variances @ self.traits.ram.residual_derivatives[[x, y]]
        spreads = np.sqrt(variances.prod())
        entry, of_entry = self._entry(S, y, x)
        return Quantity(entry / spreads, (of_entry - entry * of_logs / 2) / spreads)

    def _entry(self, *place: int) -> Quantity:
        ram = self.traits.ram
        is_it = (np.transpose(ram.places) == place).all(axis=1)
        return Quantity(ram.entries[place], 1.0 * is_it)

    def _of_correlations(
        self, value: float, derivatives: np.ndarray, among: Sequence[int]
    ) -> Quantity:
        """The chain rule, from a value's derivatives in some variables' correlations."""
        pairs = np.triu_indices(len(among), 1)
        of_pairs = self.traits.ram.derivatives(*np.take(among, pairs))
        return Quantity(value, derivatives[pairs] @ of_pairs)
