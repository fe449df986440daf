"""Latent classes in groups: every table is free, and groups differ in the states' shares."""

import math
from collections.abc import Callable, Sequence
from statistics import mode

import numpy as np

from lcd.data import Table
from lcd.graphs import Network
from lcd.latent.classes import fitting
from lcd.latent.classes.kind import ClassKind
from lcd.latent.constants import MOST_CELLS
from lcd.latent.groups.invariance import Group
from lcd.latent.groups.members import Member, Shared
from lcd.latent.kind import Clusters
from lcd.latent.measure.stage import Scales
from lcd.latent.pipeline import numbers_of_states
from lcd.latent.settings import Settings
from lcd.latent.structure.evidence import worth_of_edge
from lcd.names import Name
from lcd.network.conditionals import TINY, FreeTable
from lcd.network.em import run_em
from lcd.network.inference import allowed

_TOLERANCE = 0.01  # of EM, in the log-likelihood of a table of a few cells
_MOST_CYCLES = 10
_SWEEPS = 10  # of raking, over all the axes


class GroupedClasses:
    """A ``Grouped``. A latent's number of states is as in the first of ``found`` to have it."""

    limits = (0.0, 1.0)

    def __init__(self, found: Sequence[Scales], settings: Settings) -> None:
        self.seed = settings.seed
        self._n_states: dict[Name, int] = {}  # by column
        for scales in reversed(found):
            for latent, r in numbers_of_states(scales, settings).items():
                self._n_states |= dict.fromkeys(scales.clusters[latent], r)

    def start(self, latent: Name, rows: Table) -> Network:
        fit = fitting.fit_states(rows, latent, self._states_behind(rows.names), self.seed)
        return fitting.in_order(fit.network, {latent: rows.names})

    def of_latent(self) -> FreeTable:
        return FreeTable()

    def of_column(self, n_categories: int) -> FreeTable:
        return FreeTable()

    def measures(self, shares: np.ndarray, table: np.ndarray) -> dict[str, np.ndarray]:
        return {f"state {s}": by_group for s, by_group in enumerate(table.T)}

    def states(self, prior: np.ndarray) -> np.ndarray:
        return np.eye(len(prior))

    def kind(self, rows: Table, clusters: Clusters, shared: Shared, group: Group) -> ClassKind:
        sizes = {latent: self._states_behind(own) for latent, own in clusters.items()}
        starts = {}
        lent: dict[Name, float] = {}
        for latent, fit in shared.items():
            starts[latent] = fit.network(group, rows)
            sizes[latent] = starts[latent].sizes[latent]
            lent |= {x: ratio for x, ratio in fit.shared_by(group).items() if x in rows.names}
        return ClassKind(rows, clusters, sizes, self.seed, starts, lent)

    def worth(self, target: Member, x: Name, y: Name, given: Sequence[Name]) -> float:
        """By the likelihood ratio, with the measurement held. Wald's test needs more rows."""
        nodes = (x, y, *given)
        if _is_too_large(target, nodes):
            return target.worth(x, y, given)
        likelihood = _Likelihood(target, nodes)
        gain = likelihood.maximum(_normalised) - likelihood.maximum(_independent)
        n_x, n_y, *strata = likelihood.fitted.shape
        df = (n_x - 1) * (n_y - 1) * math.prod(strata)
        return worth_of_edge((2 * gain, df), target.table.total, target.inflation)

    def worth_as_in(
        self, source: Member, target: Member, x: Name, y: Name, given: Sequence[Name]
    ) -> float:
        """The source lends its odds ratios. The states' shares stay the target's."""
        nodes = (x, y, *given)
        theirs = source.pilot.estimate.network
        ours = target.pilot.estimate.network
        if _is_too_large(target, nodes) or any(
            theirs.labels[v] != ours.labels[v] for v in nodes
        ):
            return math.nan
        likelihood = _Likelihood(target, nodes)
        joint = raked(theirs.marginal(nodes), likelihood.fitted)
        return likelihood.of(joint) - likelihood.of(_independent(joint))

    def _states_behind(self, columns: Sequence[Name]) -> int:
        return mode([self._n_states[x] for x in columns if x in self._n_states] or [2])


class _Likelihood:
    """A group's log-likelihood as a function of some nodes' joint table, divided by φ."""

    def __init__(self, member: Member, nodes: Sequence[Name]) -> None:
        table = member.table
        self.fitted = member.pilot.estimate.network.marginal(nodes)
        self.counts = table.counts / member.inflation
        by_state = np.ones(1)  # P(row | the nodes' states), with the rows on the last axis
        for node, size in zip(nodes, self.fitted.shape, strict=True):
            if node in table.names:
                own = allowed(table.codes[:, table.index(node)], size)
            else:
                own = member.pilot.tests.joints.likelihoods[node]  # type: ignore[attr-defined]
            by_state = by_state[..., None, :] * own
        self.by_cell = by_state.reshape(self.fitted.size, -1)  # (cells, rows)

    def of(self, joint: np.ndarray) -> float:
        return float(np.log(joint.ravel() @ self.by_cell + TINY) @ self.counts)

    def maximum(self, m_step: Callable[[np.ndarray], np.ndarray]) -> float:
        """By EM, among the tables that ``m_step`` makes of expected counts."""

        def project(joints: np.ndarray) -> np.ndarray:
            return m_step(joints[0])[None]  # the driver sees one start

        def step(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            by_row = joints.ravel() @ self.by_cell + TINY
            expected = joints * (self.by_cell @ (self.counts / by_row)).reshape(joints.shape)
            return project(expected), np.log([by_row]) @ self.counts

        start = 0.9 * self.fitted + 0.1 / self.fitted.size  # EM is slow to fill an empty cell
        found = run_em(step, project, project(start[None]), _TOLERANCE, _MOST_CYCLES)
        return self.of(found.parameters)


def _is_too_large(member: Member, nodes: Sequence[Name]) -> bool:
    return math.prod(member.pilot.estimate.network.sizes[v] for v in nodes) > MOST_CELLS


def _normalised(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum()


def _independent(counts: np.ndarray) -> np.ndarray:
    """P(x | z) P(y, z), from counts whose axes are x, y and then those of z."""
    x_and_z = counts.sum(axis=1, keepdims=True)
    y_and_z = counts.sum(axis=0, keepdims=True)
    return _normalised(x_and_z * y_and_z / (counts.sum(axis=(0, 1)) + TINY))


def raked(joint: np.ndarray, like: np.ndarray) -> np.ndarray:
    """A table with one's odds ratios and the other's margins (Deming and Stephan 1940)."""
    axes = range(joint.ndim)
    for axis in _SWEEPS * list(axes):
        rest = tuple(other for other in axes if other != axis)
        joint = joint * like.sum(rest, keepdims=True) / (joint.sum(rest, keepdims=True) + TINY)
    return joint
