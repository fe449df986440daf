"""Fit the latents and the observed columns together, and search for the graph among them.

The nodes are the latents and then the observed columns. Whichever DAG of a class was found or
given, the fit is on the same member, so that no table's form can favour an arrow.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lcd.data import Table, warn
from lcd.graphs import Graph, Network
from lcd.graphs.knowledge import Knowledge
from lcd.latent import classes
from lcd.latent.class_evidence import ClassEvidence
from lcd.latent.constants import (
    BY_VALUE,
    FEWEST_CHILDREN,
    MOST_CELLS,
    MOST_PARENTS,
    MOST_TABLE_CELLS,
    REFITS,
)
from lcd.latent.criteria import price_of_edge
from lcd.latent.forms import best_forms, features_of, full_forms
from lcd.latent.habits import warn_of_no_order
from lcd.latent.ordinal import Ordinal
from lcd.latent.structure import (
    TOO_DENSE,
    Dag,
    Evidence,
    Structure,
    class_of,
    find_structure,
    given_structure,
    heaviest_tree,
    thinned,
)
from lcd.latent.trait_evidence import TraitEvidence
from lcd.latent.traits import fit_traits
from lcd.names import Name, listing
from lcd.network import Fit, fit_network

Clusters = Mapping[Name, Sequence[Name]]


class Question(NamedTuple):
    """The nodes and what is known of them, or else the whole graph."""

    knowledge: Knowledge
    graph: Graph | None
    progress: bool | None

    def structure(self, evidence: Evidence, n: float, widely: bool = True) -> Structure:
        if self.graph is not None:
            return given_structure(evidence, self.graph, self.knowledge.nodes, n)
        return find_structure(evidence, self.knowledge, n, self.progress, widely)


def with_classes(
    table: Table, clusters: Clusters, sizes: Mapping[Name, int], question: Question, seed: int
) -> tuple[Structure, Evidence, Fit]:
    """From a tree, search near the fit and refit, until the class stops changing."""
    nodes, alone = question.knowledge.nodes, {}
    for v, columns in clusters.items():
        own = table.select(columns)
        if len(columns) >= FEWEST_CHILDREN and not classes.identifies(own.sizes, sizes[v]):
            warn(
                f"The columns of {v} have too few categories to identify {sizes[v]} states on "
                "their own, so other tables may fit as well. Lower n_states, or add columns."
            )
        alone[v] = classes.fit_states(own, v, sizes[v], seed).network
    for v in (observed := nodes[len(clusters) :]):
        counts = table.contingency([v])
        alone[v] = Network({}, {v: counts / counts.sum()})
    n, ties = table.total, classes.ties(table, alone)

    def refit(start: Mapping[Name, Network], dag: Dag, tolerance: float) -> Fit:
        dag = thinned(dag, list(sizes.values()), ties)
        _check_tables(dag, nodes, [alone[v].sizes[v] for v in nodes])
        network = classes.joined(table, start, dag)
        forms = full_forms(network, features_of(network, nodes, table), observed, n)
        return fit_network(network, table, tolerance, forms)

    # The evidence is taken near the data's own graph, whatever the user believes.
    dag, free = heaviest_tree(ties), Knowledge(nodes)
    fit = refit(alone, dag, classes.ROUGH)
    evidence = ClassEvidence(fit.network, nodes, table)
    for _ in range(REFITS):
        before, dag = dag, find_structure(evidence, free, n, question.progress, False).dag
        if class_of(dag) == class_of(before):
            break
        fit = refit(dict.fromkeys(nodes, fit.network), dag, classes.ROUGH / 10)
        evidence = ClassEvidence(fit.network, nodes, table)
    structure = question.structure(evidence, n)
    fit = refit(dict.fromkeys(nodes, fit.network), structure.dag, classes.FINE)
    if evidence.refused:
        warn(
            f"Some edges were not tried, as a class may have {MOST_PARENTS} parents, and with "
            f"them {MOST_CELLS:,} joint states"
            + f", or {MOST_TABLE_CELLS:,} with the observed columns'" * bool(observed)
            + ". Lower n_states, or use kind='traits'."
        )
    if any(len(fit.network.parents[nodes[y]]) < len(xs) for y, xs in structure.dag.items()):
        warn(TOO_DENSE)
    network = classes.in_order(fit.network, clusters)
    if not fit.conditionals:
        return structure, evidence, fit._replace(network=network)
    forms = best_forms(network, features_of(network, nodes, table), table, fit.conditionals)
    return structure, evidence, fit_network(network, table, classes.FINE, forms)


def with_traits(
    ordinal: Ordinal, clusters: Clusters, question: Question
) -> tuple[Structure, Evidence, Any]:
    """Search on the nodes' free correlations, and fit the graph that is found.

    An observed column is a trait with that one column. It acts through the response behind it,
    as an opinion does, unless the data show that it acts by its value, as a treatment does.
    """
    nodes, names, n = question.knowledge.nodes, ordinal.pairs.table.names, ordinal.pairs.n
    place = {x: a for a, v in enumerate(nodes) for x in clusters.get(v, [v])}
    labels = np.array([place[x] for x in names])
    observed = [j for j, x in enumerate(names) if x in nodes]
    warn_of_no_order(ordinal, observed)

    def cost(by_value: tuple[int, ...]) -> float:
        evidence = TraitEvidence(fit_traits(ordinal, labels, None, by_value))
        dag = find_structure(evidence, Knowledge(nodes), n, question.progress, False).dag
        price = sum(map(len, dag.values())) * price_of_edge(n, 1) + BY_VALUE * len(by_value)
        return price + fit_traits(ordinal, labels, dag, by_value).chi_square

    by_value: tuple[int, ...] = ()
    least = cost(by_value) if observed else 0
    for j in observed:
        if (trial := cost((*by_value, j))) < least:
            by_value, least = (*by_value, j), trial
    evidence = TraitEvidence(fit_traits(ordinal, labels, None, by_value))
    structure = question.structure(evidence, n)
    return structure, evidence, fit_traits(ordinal, labels, structure.dag, by_value)


def _check_tables(dag: Dag, nodes: Sequence[Name], sizes: Sequence[int]) -> None:
    for y, xs in dag.items():
        if (cells := math.prod(sizes[v] for v in (*xs, y))) > 10 * MOST_TABLE_CELLS:
            raise ValueError(
                f"The table of {nodes[y]!r} given {listing(nodes[x] for x in xs)} would have "
                f"{cells:,} cells; the limit is {10 * MOST_TABLE_CELLS:,}. Merge categories, "
                "or use kind='traits'."
            )
