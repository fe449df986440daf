"""Tests of independence among latent classes and observed columns, from one fit of them all."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, product

import numpy as np

from lcd.data import Table
from lcd.graphs import Network
from lcd.latent.classes.joint_tables import JointTable, JointTables
from lcd.latent.constants import MOST_CELLS, MOST_PARENTS, MOST_TABLE_CELLS
from lcd.latent.structure.evidence import Test, best_test
from lcd.names import Name
from lcd.network.covariance import rao_scott

_NOT_TRIED = (
    f"Some edges were not tried, as a class may have {MOST_PARENTS} parents, and with them "
    f"{MOST_CELLS:,} joint states, or {MOST_TABLE_CELLS:,} with those of any observed columns. "
    "Lower n_states, or use kind='traits'."
)


class ClassEvidence:
    """The ``EdgeTests`` of a fitted network: Wald tests, and shifts in total variation.

    A latent is measured by its pure children, and a hidden parent by the latents that
    ``anchors`` gives it. A column whose table other groups share is ``lent`` so many of their
    rows for each of ours.
    """

    def __init__(
        self,
        network: Network,
        nodes: Sequence[Name],
        table: Table,
        anchors: Mapping[Name, Sequence[Name]] | None = None,
        lent: Mapping[Name, float] | None = None,
    ) -> None:
        pure = [v for v, parents in network.parents.items() if v in nodes or len(parents) == 1]
        if len(pure) < len(network.parents):
            tables = {v: network.tables[v] for v in pure}
            network = Network(network.parents, tables, network.labels)
            table = table.select(tables.keys() & table.names)
        self.nodes = nodes
        self.joints = JointTables(network, nodes, table, anchors or {}, lent or {})
        self.doubts: list[str] = []

    def test(self, x: int, y: int, given: Sequence[int]) -> Test:
        """The best of ``tests``."""
        return best_test(self.tests(x, y, given))

    def tests(self, x: int, y: int, given: Sequence[int]) -> list[Test]:
        """A test in each stratum at once and, with an observed node, tests that pool them.

        The pooled tests have the parameters of a logistic or an ordered conditional. They are
        the same with x and y exchanged, so no form favours a direction.
        """
        table = self._arranged(x, y, given)
        if table is None:
            return [(math.nan, 1)]
        start = table.start + 1e-300  # (x, y, strata)

        # Under independence, the product of two features centred in each stratum has mean zero.
        of_x = [_centred(f, start.sum(axis=1)) for f in self.joints.features[self.nodes[x]]]
        of_y = [_centred(f, start.sum(axis=0)) for f in self.joints.features[self.nodes[y]]]
        products = []
        if table.free:
            strata = np.eye(start.shape[2])
            products.append(np.einsum("axs,bys,cs->abcxys", of_x[0], of_y[0], strata))
        if any(self.nodes[v] in self.joints.observed for v in (x, y, *given)):
            products += [np.einsum("axs,bys->abxys", a, b) for a, b in product(of_x, of_y)]

        has_design = self.joints.table.design is not None
        tests = []
        by_size = {weights.size: weights for weights in products}  # one test of each size
        for weights in by_size.values():
            weights = weights.reshape(-1, start.size)
            means = weights @ table.chances.ravel()
            covariance = table.covariance_of(weights, simple=has_design)
            covariance += 1e-12 * covariance.trace() * np.eye(len(means))
            chi_square = means @ np.linalg.solve(covariance, means)
            if has_design:
                actual = table.covariance_of(weights)
                chi_square = rao_scott(chi_square, covariance, actual, self.joints.table)
            tests.append((chi_square, len(means)))
        return tests

    def association(
        self, x: int, y: int, given: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Log odds ratios, which do not depend on the states' shares, and their covariance."""
        table = self._arranged(x, y, given)
        if table is None:
            return np.array([math.nan]), np.eye(1)
        joint = np.maximum(table.chances, 0.5 / self.joints.table.total).ravel()
        rows, columns, strata = map(np.eye, table.chances.shape)
        signs = np.kron(np.kron(np.diff(rows, axis=0), np.diff(columns, axis=0)), strata)
        return signs @ np.log(joint), table.covariance_of(signs / joint)

    def size(self, x: int, y: int, given: Sequence[int], reach: float) -> tuple[float, ...]:
        """The most that a change in x's state shifts y, on average over the given states."""
        table = self._arranged(x, y, given)
        if table is None:
            return math.nan, math.nan, math.nan
        least = 0.1 / max(self.joints.table.total, 10 * table.chances.size)
        joint = np.maximum(table.chances, least)  # (x, y, strata)
        totals = joint.sum(axis=1, keepdims=True)
        chances = joint / totals

        def signs_for(a: int, b: int) -> np.ndarray:
            """The weights on ``chances`` that give the distance between two states of x."""
            # A stratum counts as far as it holds both states (Mantel and Haenszel 1959).
            weights = 1 / (1 / totals[a] + 1 / totals[b])
            signs = np.zeros_like(joint)
            signs[a] = np.sign(chances[a] - chances[b]) * weights / weights.sum() / 2
            signs[b] = -signs[a]
            return signs

        every = (signs_for(a, b) for a, b in combinations(range(len(joint)), 2))
        signs = max(every, key=lambda signs: (signs * chances).sum())
        shift = (signs * chances).sum()
        slopes = (signs - (signs * chances).sum(axis=1, keepdims=True)) / totals
        margin = reach * np.sqrt(table.covariance_of(slopes.ravel()))
        return shift, max(shift - margin, 0), min(shift + margin, 1)

    def _arranged(self, x: int, y: int, given: Sequence[int]) -> JointTable | None:
        """The joint table as (x, y, strata). One past a limit is noted as a doubt instead."""
        among = sorted([x, y, *given])
        sizes = {self.nodes[v]: self.joints.network.sizes[self.nodes[v]] for v in among}
        hidden = [size for node, size in sizes.items() if node not in self.joints.observed]
        n_cells = math.prod(sizes.values())
        if (
            len(hidden) > MOST_PARENTS + 1
            or math.prod(hidden) > MOST_CELLS
            or n_cells > MOST_TABLE_CELLS
        ):
            self.doubts = [_NOT_TRIED]
            return None
        table = self.joints.of(tuple(sizes))
        cells: np.ndarray = np.arange(n_cells).reshape(table.start.shape)
        cells = np.moveaxis(cells, [among.index(x), among.index(y)], [0, 1])
        cells = cells.reshape(*cells.shape[:2], -1)
        return table._replace(
            start=table.start.take(cells),
            chances=table.chances.take(cells),
            slopes=table.slopes.reshape(-1, n_cells).take(cells, axis=1),
        )


def _centred(features: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """(states, features) less their mean in each stratum, as (features, states, strata)."""
    means = features.T @ margin / margin.sum(axis=0)
    return features.T[:, :, None] - means[:, None, :]
