"""What to adjust for, in each graph that is left open.

A cause's parents block every back-door path (Pearl 1995). Where the graphs leave its parents
open, each set that they allow gives a possible effect (Maathuis, Kalisch and Bühlmann 2009).
"""

from collections.abc import Iterable
from contextlib import suppress

from lcd.graphs import Graph
from lcd.graphs.equivalence import consistent_extension, equivalence_class
from lcd.names import Name, ordered


def dags_by_parents(graphs: Iterable[Graph], node: Name) -> dict[tuple[Name, ...], Graph]:
    """For each set of parents that the node can have, the first DAG that gives it those.

    Examples
    --------
    >>> list(dags_by_parents([Graph.parse("A -- B -- C")], "B"))  # both would make a collider
    [(), ('A',), ('C',)]
    """
    found: dict[tuple[Name, ...], Graph] = {}
    for graph in graphs:
        for chosen in _cliques(graph, graph.neighbours(node)):
            parents = ordered(graph.pa[node].union(chosen))
            if parents in found:
                continue
            against = {(node, v) if v in chosen else (v, node) for v in graph.ne[node]}
            with suppress(ValueError):  # no DAG has those arrows
                dag = consistent_extension(Graph(graph.nodes, arcs=graph.arcs - against))
                if equivalence_class(dag) == equivalence_class(graph):
                    found[parents] = dag
    return found


def _cliques(graph: Graph, nodes: Iterable[Name]) -> list[tuple[Name, ...]]:
    """The sets of these nodes that could all be parents and make no collider, least first."""
    cliques: list[tuple[Name, ...]] = [()]
    for node in nodes:
        cliques += [(*clique, node) for clique in cliques if graph.adj[node].issuperset(clique)]
    return sorted(cliques, key=len)
