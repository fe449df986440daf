"""Traits in groups: loadings and thresholds are shared, and the means and spreads differ."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, softmax

from lcd.data import Table
from lcd.graphs import Network
from lcd.latent.groups.invariance import Group
from lcd.latent.groups.members import Member, Shared
from lcd.latent.groups.probit import POINTS, Normal, Probit, moments, probit_table
from lcd.latent.kind import Clusters
from lcd.latent.measure.stage import Scales
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import Pairs
from lcd.latent.settings import Settings
from lcd.latent.traits.fitting import fit_traits
from lcd.latent.traits.kind import TraitKind
from lcd.names import Name

_STRONGEST_START = 0.95  # a loading


class GroupedTraits:
    """A ``Grouped``, whose tables are those of ``probit``."""

    limits = (-math.inf, math.inf)

    def __init__(self, found: Sequence[Scales], settings: Settings) -> None:
        """Unlike classes, traits need nothing more of the first stage than their clusters."""

    def start(self, latent: Name, rows: Table) -> Network:
        ordinal = Ordinal(Pairs(rows))
        loadings = fit_traits(ordinal, np.zeros(len(rows.names), int)).loadings[:, 0]
        loadings = loadings.clip(-_STRONGEST_START, _STRONGEST_START)
        tables = {latent: softmax(-(POINTS**2) / 2)}
        for x, loading, cuts in zip(rows.names, loadings, ordinal.thresholds, strict=True):
            noise = math.sqrt(1 - loading**2)  # which the probit model takes as its unit
            tables[x] = probit_table(np.r_[loading, cuts] / noise)
        return Network(dict.fromkeys(rows.names, (latent,)), tables)

    def of_latent(self) -> Normal:
        return Normal()

    def of_column(self, n_categories: int) -> Probit:
        return Probit(n_categories)

    def measures(self, shares: np.ndarray, table: np.ndarray) -> dict[str, np.ndarray]:
        """In standard deviations of all the groups together, from their mean."""
        centre, unit = moments(shares @ table)
        means, spreads = moments(table)
        return {"mean": (means - centre) / unit, "sd": spreads / unit}

    def states(self, prior: np.ndarray) -> np.ndarray:
        """The thirds of all the groups together. A point may be split between two."""
        below = np.r_[0, prior.cumsum()]
        return np.array([3 * np.diff(below.clip(k / 3, (k + 1) / 3)) for k in range(3)])

    def kind(self, rows: Table, clusters: Clusters, shared: Shared, group: Group) -> TraitKind:
        """With the shared slopes and thresholds, in the units of this group's own spread."""
        loadings = {}
        thresholds = {}
        for latent, fit in shared.items():
            network = fit.network(group, rows)
            _, spread = moments(network.tables[latent])
            for column in fit.shared_by(group).keys() & rows.names:
                form = (fit.fit.conditionals or {})[column]
                assert isinstance(form, Probit)
                slope = spread * form.slope
                loadings[column] = slope / math.hypot(slope, 1)
                below = network.marginal([column]).cumsum()[:-1]
                thresholds[column] = ndtri(below)
        return TraitKind(Ordinal(Pairs(rows)), clusters, loadings, thresholds)

    def worth(self, target: Member, x: Name, y: Name, given: Sequence[Name]) -> float:
        return target.worth(x, y, given)

    def worth_as_in(
        self, source: Member, target: Member, x: Name, y: Name, given: Sequence[Name]
    ) -> float:
        """The normal density of the target's Fisher z around the source's, and around zero."""
        ours, variance = target.association(x, y, given)
        theirs, their_variance = source.association(x, y, given)
        both = variance + their_variance
        twice = ours**2 / variance - (ours - theirs) ** 2 / both - np.log(both / variance)
        return twice.item() / 2
