"""One group's own fit, with latents that mean what they mean in the other groups."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Protocol

import numpy as np

from lcd.data import Table
from lcd.data.warning import silenced
from lcd.latent.constants import FEWEST_ANCHORS
from lcd.latent.groups.invariance import Forms, Group, Invariance
from lcd.latent.kind import Clusters, Kind, Pilot, solve
from lcd.latent.measure.stage import informative
from lcd.latent.pipeline import with_misfit
from lcd.latent.results.fit import FitMeasures, diagnose
from lcd.latent.structure.assumed import Assumed
from lcd.latent.structure.evidence import Evidence, Test
from lcd.latent.structure.problem import Problem
from lcd.latent.structure.search import Structure
from lcd.names import Name

Shared = Mapping[Name, Invariance]  # by latent


class Grouped(Forms, Protocol):
    """What one kind of latent must be able to do in groups."""

    limits: tuple[float, float]  # between which its measures lie

    def measures(self, shares: np.ndarray, table: np.ndarray) -> dict[str, np.ndarray]:
        """What to report of each group, from P(group) and P(latent | group)."""

    def states(self, prior: np.ndarray) -> np.ndarray:
        """P(value | state) for the states that a result shows, from P(value)."""

    def kind(self, rows: Table, clusters: Clusters, shared: Shared, group: Group) -> Kind:
        """How to fit a group's rows, holding the measurement that it shares with others."""

    def worth(self, target: Member, x: Name, y: Name, given: Sequence[Name]) -> float:
        """log B, the Bayes factor of a small table for an edge of any size against none."""

    def worth_as_in(
        self, source: Member, target: Member, x: Name, y: Name, given: Sequence[Name]
    ) -> float:
        """log R, the same for an edge of the source's size. NaN if they cannot be compared."""


@dataclass(frozen=True, eq=False)
class Member(Evidence):
    """A group's evidence on edges. It is NaN for a latent that the group was not asked of."""

    kind: Kind
    pilot: Pilot

    @classmethod
    def fit(
        cls,
        rows: Table,
        clusters: Clusters,
        shared: Shared,
        group: Group,
        grouped: Grouped,
        assumed: Assumed,
    ) -> Member:
        """Fit the latents of ``clusters``, whose columns must vary in these rows."""
        rows = informative(rows.select([*assumed.observed, *chain(*clusters.values())]))
        shared = {v: fit for v, fit in shared.items() if group in fit.groups}
        kind = grouped.kind(rows, clusters, shared, group)
        pilot = with_misfit(kind, kind.pilot(Problem(tuple(clusters), rows, assumed)))
        return cls(pilot.tests, pilot.problem.nodes, rows, pilot.problem.inflation, kind, pilot)

    @cached_property
    def structure(self) -> Structure:
        """The graph that this group's rows give by themselves."""
        return self.pilot.problem.structure(self.worth)

    def measures_of_fit(self) -> FitMeasures:
        """How well the shared measurement, with this group's own graph, fits its rows."""
        with silenced():  # its doubts would be about a graph that is never shown
            fitted = self.kind.fitted(solve(self.kind, self.pilot, final=False))
        rows = self.pilot.problem.table
        return diagnose(fitted, rows, (), rows.names).fit

    def has(self, *nodes: Name) -> bool:
        return set(nodes) <= set(self.nodes)

    def test(self, x: Name, y: Name, given: Sequence[Name]) -> Test:
        return super().test(x, y, given) if self.has(x, y, *given) else (math.nan, 1)

    def size(self, x: Name, y: Name, given: Sequence[Name]) -> tuple[float, ...]:
        return super().size(x, y, given) if self.has(x, y, *given) else (math.nan,) * 3


def measured_in(rows: Table, clusters: Clusters) -> dict[Name, list[Name]]:
    """The latents that these rows measure, each with those of its columns that vary there."""
    varying = informative(rows).names
    measured = {}
    for latent, columns in clusters.items():
        own = [x for x in columns if x in varying]
        if len(own) >= FEWEST_ANCHORS:
            measured[latent] = own
    return measured


def of_groups(table: Table, by: Name, groups: Collection[Group]) -> Table:
    """The rows of some groups. The labels of every column are taken to run from low to high."""
    is_wanted = np.isin(
        table.codes[:, table.index(by)], [*map(table.labels_of[by].index, groups)]
    )
    return replace(table.rows(is_wanted), stated=frozenset(table.names))
