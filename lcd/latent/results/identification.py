"""What to adjust for, in each graph that is left open.

A cause's parents block every back-door path (Pearl 1995). Where the graphs leave its parents
open, each set that they allow gives a possible effect (Maathuis, Kalisch and Bühlmann 2009).
"""

from collections.abc import Iterable, Iterator
from itertools import combinations

from lcd.graphs import Graph
from lcd.graphs.equivalence import consistent_extension, equivalence_class
from lcd.names import Name


def dags_by_parents(graphs: Iterable[Graph], node: Name) -> dict[tuple[Name, ...], Graph]:
    """For each set of parents that the node can have, the first DAG that gives it those.

    Examples
    --------
    >>> list(dags_by_parents([Graph.parse("A -- B -- C")], "B"))  # both would make a collider
    [(), ('A',), ('C',)]
    """
    found: dict[tuple[Name, ...], Graph] = {}
    for graph in graphs:
        for chosen in _joined_neighbours(graph, node):
            parents = tuple(
                v for v in graph.nodes if v in chosen or graph.mark(v, node) == "->"
            )
            if parents not in found and (dag := _dag_with(graph, node, parents)):
                found[parents] = dag
    return found


def _joined_neighbours(graph: Graph, node: Name) -> Iterator[tuple[Name, ...]]:
    """The sets of neighbours that could all point in and make no collider, the least first."""
    neighbours = graph.neighbours(node)
    for size in range(len(neighbours) + 1):
        sets = [
            chosen
            for chosen in combinations(neighbours, size)
            if all(graph.adjacent(a, b) for a, b in combinations(chosen, 2))
        ]
        if not sets:
            return
        yield from sets


def _dag_with(graph: Graph, node: Name, parents: tuple[Name, ...]) -> Graph | None:
    """A DAG of the graph's class in which the node has just these parents, if there is one."""
    inwards = [(v, node) for v in graph.neighbours(node) if v in parents]
    outwards = [(node, v) for v in graph.neighbours(node) if v not in parents]
    elsewhere = [edge for edge in graph.undirected_edges if node not in edge]
    oriented = Graph(graph.nodes, [*graph.directed_edges, *inwards, *outwards], elsewhere)
    try:
        dag = consistent_extension(oriented)
    except ValueError:
        return None
    return dag if equivalence_class(dag) == equivalence_class(graph) else None
