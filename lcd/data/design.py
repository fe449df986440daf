"""A survey's design: the sampling units that were drawn, and the strata that they lie in.

People of one unit, such as a village or a school, tend to answer alike. So the evidence lies in
how the units of a stratum differ, and not in how people do. As is usual, units are taken to be
drawn with replacement, and the later stages of sampling are left inside their totals.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Design:
    """Which units a table's rows came from.

    ``weights[i, u]`` is the weight of the people in unit u who gave row i, and ``strata[u]`` is
    the number of that unit's stratum. A part of the table keeps every unit, even one that has
    none of its rows: that the unit has none is part of the sampling error.
    """

    weights: sparse.csr_array  # (rows, units)
    strata: np.ndarray  # (units,)

    @property
    def degrees_of_freedom(self) -> int:
        """The units that have rows, less their strata (Korn and Graubard 1999)."""
        occupied = self.strata[self.weights.sum(axis=0) > 0]
        return max(len(occupied) - len(np.unique(occupied)), 1)

    def covariance(self, totals: np.ndarray) -> np.ndarray:
        """The covariance of a sum over the units, from their ``totals``, as (units, values).

        It is Σ_h n_h / (n_h - 1) Σ_u (z_u - m_h)(z_u - m_h)', where stratum h has n_h units,
        whose totals z_u have the mean m_h.
        """
        n_units = np.bincount(self.strata)[self.strata]  # in each unit's stratum
        means = pd.DataFrame(totals).groupby(self.strata).transform("mean").to_numpy()
        deviations = (totals - means) * np.sqrt(n_units / (n_units - 1))[:, None]
        return deviations.T @ deviations

    def draw_units(self, rng: np.random.Generator) -> np.ndarray:
        """A bootstrap sample, as a factor on each unit's weights (Rao and Wu 1988).

        Drawing one unit fewer than a stratum has gives totals the variance above.
        """
        factors = np.zeros(len(self.strata))
        for members in pd.Series(self.strata).groupby(self.strata).indices.values():
            n = len(members)
            times_drawn = rng.multinomial(n - 1, np.full(n, 1 / n))
            factors[members] = times_drawn * n / (n - 1)
        return factors
