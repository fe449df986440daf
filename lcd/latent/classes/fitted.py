"""A fitted network of classes, and the questions that it answers."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lcd.data import Table
from lcd.graphs import Graph, Network, consistent_extension
from lcd.latent.classes.fitting import FINE, ROUGH, by_name, fit_in_forms, with_parents
from lcd.latent.classes.forms import features_of, full_forms
from lcd.latent.classes.misfit import two_way_of
from lcd.latent.constants import MOST_SATURATED_CELLS
from lcd.latent.criteria import dispersion
from lcd.latent.kind import Clusters, Goodness, Intervention, Query
from lcd.latent.orders import high_ends_in
from lcd.latent.structure.dags import clique_cells, member_of
from lcd.latent.two_way import TwoWay, share_explained
from lcd.names import Name
from lcd.network import Errors, Fit, Inference, fit_network


@dataclass(frozen=True, eq=False)
class FittedClasses:
    """A :class:`~lcd.latent.kind.Fitted`, in which the ``lent`` columns' tables were given."""

    fit: Fit
    nodes: Sequence[Name]
    rows: Table
    lent: Sequence[Name] = ()
    saved_covariance: np.ndarray | None = None  # of a model that has no rows any more
    notes: Sequence[str] = ()

    linear = False

    @cached_property
    def errors(self) -> Errors:
        errors = Errors(self.fit.network, self.rows, self.fit.conditionals)
        if self.saved_covariance is not None:
            errors.covariance = self.saved_covariance
        return errors

    def labels(self, name: Name) -> Sequence[Hashable]:
        return self.fit.network.labels[name]

    def order(self, column: Name) -> tuple[Hashable, ...]:
        return tuple(self.labels(column))

    def high_ends(self, clusters: Clusters) -> dict[Name, dict[Name, Hashable]]:
        network = self.fit.network
        return {v: high_ends_in(network, v, own) for v, own in clusters.items() if own}

    def describe(self, latent: Name) -> str:
        return f"{self.fit.network.sizes[latent]} states"

    def prior(self, latent: Name) -> np.ndarray:
        return self.fit.network.marginal([latent])

    def table(self, latent: Name, column: Name) -> np.ndarray:
        return self.fit.network.conditional(column, [latent])

    def table_errors(self, latent: Name, column: Name) -> np.ndarray:
        if self.fit.network.parents[column] == (latent,):
            return self.errors.of_table(column)
        nodes = self.fit.network.ancestors([column])
        return self.errors.of(lambda network: network.conditional(column, [latent]), nodes)

    def posteriors(self, columns: Sequence[Name], codes: np.ndarray) -> dict[Name, np.ndarray]:
        network = self.fit.network
        return Inference(network, columns, codes).posteriors(network.tables)

    def network(self, graph: Graph) -> Network:
        fitted = self.fit.network
        if not any(b in fitted.parents[a] for a, b in graph.directed_edges):
            return fitted
        dag = consistent_extension(graph)
        return with_parents(fitted, {node: dag.parents(node) for node in dag.nodes})

    def joint(self, first: Name, second: Name) -> np.ndarray:
        return self.fit.network.marginal([first, second])

    def two_way(self, first: Name, second: Name) -> np.ndarray:
        return self._two_way(first, second)

    @cached_property
    def _two_way(self) -> TwoWay:
        return two_way_of(self.fit.network)

    def goodness(self, pairs: pd.DataFrame, n: float) -> Goodness:
        fit = self.fit
        g2, apart, df = pairs[["G2", "apart", "df"]].sum()
        sizes = fit.network.sizes
        n_margins = sum(sizes[column] - 1 for column in self.rows.names if column in sizes)
        # The parameters are fitted to whole rows, so the pairs lose only about half as many df.
        spent = min(fit.n_parameters - n_margins, df) / 2
        return Goodness(
            fit.log_likelihood,
            fit.n_parameters,
            bool(fit.converged),
            dispersion=dispersion(g2, df - spent),
            explained=share_explained(g2, apart, df, df),
            srmr=float(np.sqrt(max(g2, 0) / max(pairs["n"].sum(), 1))),
        )

    def nested_score(self, other: FittedClasses) -> tuple[float, int]:
        fit = self.fit
        if fit.conditionals or other.fit.conditionals:
            features = features_of(fit.network, self.nodes, self.rows)
            forms = full_forms(fit.network, features, self.nodes, 0)
            fit = fit_network(fit.network, self.rows, FINE, forms)
        return fit.log_likelihood, fit.n_parameters

    def intervention(self, query: Query) -> Intervention:
        def effect(network: Network) -> np.ndarray:
            joint = back_door(network, query.cause, query.outcome, query.adjustment)
            return query.summary(joint)

        network = self.fit.network
        involved = network.ancestors([query.cause, query.outcome, *(query.adjustment or ())])
        return Intervention(effect(network), self.errors.covariance_of(effect, involved))

    def saturated(self, pairs: Sequence[tuple[Name, Name]]) -> FittedClasses:
        network = self.fit.network
        parents = self._affordable(pairs)
        if all(len(own) == len(network.parents[v]) for v, own in parents.items()):
            return self
        start = with_parents(network, parents)
        fit = fit_in_forms(start, self.nodes, self.rows, ROUGH / 100, self.lent)
        return replace(self, fit=fit, saved_covariance=None)

    def _affordable(self, pairs: Sequence[tuple[Name, Name]]) -> dict[Name, tuple[Name, ...]]:
        """The nodes' parents, with each further edge that leaves the tables small."""
        network = self.fit.network
        nodes = self.nodes
        arrows = [(parent, node) for node in nodes for parent in network.parents[node]]
        dag = member_of(Graph(nodes, arrows), nodes)
        sizes = [network.sizes[node] for node in nodes]
        hidden = {v: size for v, size in enumerate(sizes) if nodes[v] not in self.rows.names}
        most = max(clique_cells(dag, hidden), MOST_SATURATED_CELLS)
        for pair in pairs:
            parent, child = (v for v in dag if nodes[v] in pair)  # in the DAG's own order
            wider = dag | {child: tuple(sorted({*dag[child], parent}))}
            n_cells = math.prod(sizes[v] for v in (*wider[child], child))
            if n_cells <= MOST_SATURATED_CELLS**2 and clique_cells(wider, hidden) <= most:
                dag = wider
        return by_name(dag, nodes)

    def renamed(self, names: Mapping[Name, Name]) -> FittedClasses:
        forms = {names.get(v, v): form for v, form in (self.fit.conditionals or {}).items()}
        fit = self.fit._replace(network=self.fit.network.renamed(names), conditionals=forms)
        return replace(self, fit=fit, nodes=[names.get(v, v) for v in self.nodes])


def back_door(
    network: Network, cause: Name, outcome: Name, adjustment: Sequence[Name] | None
) -> np.ndarray:
    """P(x) P(y | do(x)), where P(y | do(x)) = Σ_z P(z) P(y | x, z). None stands for no path."""
    if adjustment is None:
        return np.outer(network.marginal([cause]), network.marginal([outcome]))
    joint = network.marginal([*adjustment, cause, outcome]) + 1e-300
    joint = joint.reshape(-1, *joint.shape[-2:])  # (z, x, y)
    chances = joint / joint.sum(axis=2, keepdims=True)
    after = np.tensordot(joint.sum(axis=(1, 2)), chances, 1)  # (x, y)
    return joint.sum(axis=(0, 2))[:, None] * after
