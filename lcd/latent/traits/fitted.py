"""A fitted model of traits, and the questions that it answers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lcd.data import warn
from lcd.graphs import Graph, Network
from lcd.latent.criteria import dispersion
from lcd.latent.kind import Clusters, Goodness, Intervention, Query
from lcd.latent.orders import high_end
from lcd.latent.structure.dags import TOO_DENSE, member_of, thinned
from lcd.latent.traits.effect import as_partial_correlation, joint_chances
from lcd.latent.traits.estimates import Estimates, Quantity
from lcd.latent.traits.fitting import Traits
from lcd.latent.traits.grid import IN_THIRD, TERCILES, WEIGHTS, Grid, chances
from lcd.names import Name, listing
from lcd.network.covariance import delta_method, jacobian

THIRDS = ("low", "middle", "high")
_MOST_LINKS = 2  # as parents of one column of the network


@dataclass(frozen=True, eq=False)
class FittedTraits:
    """A :class:`~lcd.latent.kind.Fitted`.

    ``log_likelihood`` is the greatest Gaussian one. ``heywood`` has the variables that are left
    no residual, and ``free`` the estimates with every edge that the nodes may have.
    """

    estimates: Estimates
    nodes: Sequence[Name]
    log_likelihood: float
    heywood: tuple[int, ...] = ()
    free: Estimates | None = None

    linear = True

    @property
    def traits(self) -> Traits:
        return self.estimates.traits

    @property
    def variables(self) -> list[Name]:
        """In the order of the two matrices. An observed node is there twice."""
        return [*self.traits.table.names, *self.nodes]

    def number(self, name: Name) -> int:
        """The variable of a node, or else of a column's response."""
        names = self.traits.table.names
        return len(names) + self.nodes.index(name) if name in self.nodes else names.index(name)

    @property
    def notes(self) -> list[str]:
        if by_value := [str(self.variables[j]) for j in self.traits.by_value]:
            return [f"used as plain numbers, with no trait behind them: {', '.join(by_value)}"]
        return []

    @property
    def doubts(self) -> list[str]:
        if not self.heywood:
            return []
        names = listing(self.variables[v] for v in self.heywood)
        return [
            f"A Heywood case: the fit leaves {names} "
            "next to no variance of its own, which distorts the estimates around it. Look for "
            "near copies, and drop, link or merge them."
        ]

    def labels(self, name: Name) -> Sequence[Hashable]:
        table = self.traits.table
        return table.labels[table.index(name)] if name in table.names else THIRDS

    def order(self, column: Name) -> tuple[Hashable, ...]:
        if column not in self.traits.table.names:
            return THIRDS
        labels = self.labels(column)
        codes = self.traits.ordinal.orders[self.traits.table.index(column)]
        return tuple(labels[code] for code in codes)

    def high_ends(self, clusters: Clusters) -> dict[Name, dict[Name, Hashable]]:
        ends = {}
        for node, loadings in zip(self.nodes, self.traits.loadings.T, strict=True):
            loading = dict(zip(self.traits.table.names, loadings, strict=True))
            if columns := clusters.get(node, [node]):
                ends[node] = {x: high_end(self.order(x), loading[x]) for x in columns}
        return ends

    def describe(self, latent: Name) -> str:
        return "trait"

    def renamed(self, names: Mapping[Name, Name]) -> FittedTraits:
        return replace(self, nodes=[names.get(v, v) for v in self.nodes])

    # The model as tables, with each trait cut into thirds.

    def prior(self, latent: Name) -> np.ndarray:
        return WEIGHTS @ IN_THIRD

    def table(self, latent: Name, column: Name) -> np.ndarray:
        traits = self.traits
        j = traits.table.index(column)
        r = traits.loadings[j] @ traits.between[self.nodes.index(latent)]
        return 3 * IN_THIRD.T * WEIGHTS @ chances(traits.ordinal, j, r)

    def table_errors(self, latent: Name, column: Name) -> np.ndarray:
        _, covariance = self._chances(latent, column)
        return 3 * np.sqrt(np.abs(covariance.diagonal())).reshape(3, -1)

    def posteriors(self, columns: Sequence[Name], codes: np.ndarray) -> dict[Name, np.ndarray]:
        thirds = self.expected(columns, codes, IN_THIRD)
        return {node: thirds[:, a].T for a, node in enumerate(self.nodes)}

    def expected(
        self, columns: Sequence[Name], codes: np.ndarray, functions: np.ndarray
    ) -> np.ndarray:
        """Posterior means of some functions on ``GRID``, as (rows, traits, functions)."""
        places = [columns.index(column) for column in self.traits.table.names]
        return Grid(self.traits).expected(codes[:, places], functions)

    def network(self, graph: Graph) -> Network:
        """A network has only arrows, so some stand in for the links and for a <-> b."""
        traits = self.traits
        whole = member_of(graph, self.nodes)
        for pair in traits.confounded:
            earlier, later = (node for node in whole if node in pair)
            whole[later] = tuple(sorted({*whole[later], *whole[earlier], earlier}))
        sizes = {a: len(self.labels(v)) for a, v in enumerate(self.nodes)}
        dag = thinned(whole, sizes, np.abs(traits.between))
        if dag != whole:
            warn(TOO_DENSE)

        # An impure column is a node, under its traits and its closest earlier links.
        grid = Grid(traits)
        names = list(self.nodes)
        for j in grid.impure:
            linked = np.flatnonzero(traits.links[j])
            closest = linked[np.argsort(-np.abs(traits.ram.noise[j, linked]), stable=True)]
            own = np.flatnonzero(traits.measures[j])
            dag[len(names)] = (*own, *grid.labels[closest[:_MOST_LINKS]])
            names.append(traits.table.names[j])
        return grid.network(dag, names, IN_THIRD)

    def joint(self, first: Name, second: Name) -> np.ndarray:
        return self._chances(first, second)[0]

    def two_way(self, first: Name, second: Name) -> np.ndarray:
        i, j = map(self.traits.table.index, (first, second))
        r = self.traits.ram.implied[i, j]
        thresholds = self.traits.ordinal.thresholds
        return joint_chances(r, r, thresholds[i], thresholds[j])[self._cells(first, second)]

    # How well it fits.

    def goodness(self, pairs: pd.DataFrame, n: float) -> Goodness:
        indices = self.estimates.uncertainty
        return Goodness(
            self.log_likelihood,
            self.traits.n_parameters + len(self.traits.labels),
            self.traits.converged,
            dispersion(indices.chi_square, indices.df),
            indices.explained,
            indices.srmr,
            indices.rmsea,
            indices.cfi,
        )

    def nested_score(self, other: FittedTraits) -> tuple[float, int]:
        return self.log_likelihood, self.traits.n_parameters

    # Effects.

    def saturated(self, pairs: Sequence[tuple[Name, Name]]) -> FittedTraits:
        return replace(self, estimates=self.free or self.estimates)

    def intervention(self, query: Query) -> Intervention:
        cause, outcome, dag, held, summary = query
        if held is None:
            table, covariance = self._chances(cause, outcome, Quantity(0.0), summary)
            return Intervention(table, covariance, 0.0, np.zeros((2, 3)))

        x, y, *adjustment = map(self.number, [cause, outcome, *held])
        parents = [self.number(node) for node in dag.parents(outcome) if node != cause]
        if dag.leads_to(outcome, cause):  # so nothing lies between cause and outcome
            parents = adjustment
        direct = self.estimates.direct_effect(x, y, parents)
        total = self.estimates.total_effect(x, y, adjustment)
        indirect = Quantity(total.value - direct.value, total.derivatives - direct.derivatives)
        parts = direct, indirect, total
        slopes = np.array([[part.value for part in parts], self.estimates.errors(parts)])
        table, covariance = self._chances(cause, outcome, total, summary)
        r = as_partial_correlation(total.value, self.traits.ram.correlations, x, y, adjustment)
        return Intervention(table, covariance, r, slopes)

    def _chances(
        self,
        cause: Name,
        outcome: Name,
        slope: Quantity | None = None,
        summary: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The summary of P(x) P(y | do(x)) at this slope, and its covariance.

        With no slope it is that of P(x, y).
        """
        by_value = [self.variables[j] for j in self.traits.by_value]
        stretch = self.traits.stretch[self.nodes.index(outcome)] if outcome in by_value else 1
        cells = self._cells(cause, outcome)
        correlation = self.estimates.correlation(self.number(cause), self.number(outcome))
        of_cause = self._thresholds(cause)
        quantities = [slope or correlation, correlation, *of_cause, *self._thresholds(outcome)]

        def table(point: np.ndarray) -> np.ndarray:
            beta, r = stretch * point[:2]
            down, across = np.split(point[2:], [len(of_cause)])
            return summary(joint_chances(beta, r, down, across, cause in by_value)[cells])

        point = np.array([quantity.value for quantity in quantities])
        covariance = self.estimates.covariance_of(quantities)
        return table(point), delta_method(jacobian(table, point), covariance)

    def _thresholds(self, name: Name) -> list[Quantity]:
        if name in self.traits.table.names:
            return self.estimates.thresholds(self.traits.table.index(name))
        return list(map(Quantity, TERCILES))

    def _cells(self, *names: Name) -> tuple[np.ndarray, ...]:
        """The index that takes a table from the order of low to high to that of the labels."""
        return np.ix_(*(list(map(self.order(x).index, self.labels(x))) for x in names))
