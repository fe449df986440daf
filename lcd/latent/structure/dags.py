"""DAGs on numbered nodes, as the kinds fit them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from lcd.graphs import Graph
from lcd.graphs.equivalence import equivalence_class, extension
from lcd.graphs.network import cliques
from lcd.latent.constants import MOST_CLIQUE_CELLS
from lcd.names import Name, ordered

Dag = dict[int, tuple[int, ...]]  # each node's parents, which come before it

TOO_DENSE = (
    "The latent graph is too dense for exact inference, so the fitted network leaves out its "
    "weakest edges. The graph itself keeps them."
)


def member_of(graph: Graph, nodes: Sequence[Name]) -> Dag:
    """One DAG that a partly directed graph allows, with its nodes numbered in this order."""
    arcs = [(nodes.index(a), nodes.index(b)) for a, b in graph.arcs]
    dag = extension(Graph(range(len(nodes)), arcs=arcs))
    return {y: ordered(parents) for y, parents in dag.items()}  # type: ignore[arg-type, misc]


def class_of(dag: Dag) -> Graph:
    """The DAG's equivalence class."""
    return equivalence_class(Graph(dag, [(x, y) for y in dag for x in dag[y]]))


def heaviest_tree(weights: np.ndarray) -> Dag:
    """The spanning tree of greatest weight (Chow and Liu 1968), pointing away from node 0."""
    tree = minimum_spanning_tree(weights.max() + 1 - weights)
    order, parent = breadth_first_order(tree, 0, directed=False)
    return {v: (int(parent[v]),) if v else () for v in order.tolist()}


def clique_cells(dag: Dag, sizes: Mapping[int, int]) -> int:
    """The most joint states in one step of exact inference.

    ``sizes`` has the latents' numbers of states. The observed nodes cost nothing.
    """
    size_of: dict[Name, int] = dict(sizes.items())
    families = [[v for v in (*parents, y) if v in sizes] for y, parents in dag.items()]
    steps = cliques(families, size_of).values()
    return max((math.prod(size_of[v] for v in step) for step in steps), default=1)


def thinned(dag: Dag, sizes: Mapping[int, int], closeness: np.ndarray) -> Dag:
    """The DAG without as many of its weakest edges as exact inference needs gone."""
    while clique_cells(dag, sizes) > MOST_CLIQUE_CELLS:
        costly = [(x, y) for y, xs in dag.items() for x in xs if len(xs) > 1 and x in sizes]
        x, y = min(costly, key=lambda edge: closeness[edge])
        dag = dag | {y: tuple(v for v in dag[y] if v != x)}
    return dag
