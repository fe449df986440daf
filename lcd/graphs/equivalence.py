"""Markov equivalence: from a DAG to its class, and from a class back to one DAG."""

from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from lcd.graphs.draft import Draft
from lcd.graphs.graph import Graph
from lcd.names import Name


def topological_order(dag: Graph) -> tuple[Name, ...]:
    """The nodes with parents before children. Refuses a graph that is not a DAG."""
    if dag.undirected_edges:
        a, b = dag.undirected_edges[0]
        raise ValueError(f"Expected a DAG, but {a} -- {b} has no direction.")
    sorter: TopologicalSorter[Name] = TopologicalSorter({node: () for node in dag.nodes})
    for parent, child in dag.directed_edges:
        sorter.add(child, parent)
    try:
        return tuple(sorter.static_order())
    except CycleError as error:
        cycle = " -> ".join(map(str, error.args[1]))
        raise ValueError(f"Expected a DAG, but there is a cycle: {cycle}.") from None


def v_structures(graph: Graph) -> tuple[tuple[Name, Name, Name], ...]:
    """Each (a, c, b) with a -> c <- b and no edge between a and b."""
    return tuple(
        (a, c, b)
        for c in graph.nodes
        for a, b in combinations(graph.parents(c), 2)
        if frozenset((a, b)) not in graph.skeleton
    )


def cpdag(dag: Graph) -> Graph:
    """The DAG's equivalence class: its skeleton, its v-structures, and what they force.

    Examples
    --------
    >>> cpdag(Graph.parse("A -> B -> C <- D"))
    B -> C
    D -> C
    A -- B
    """
    topological_order(dag)
    arrows = {edge for a, c, b in v_structures(dag) for edge in [(a, c), (b, c)]}
    return apply_meek_rules(Graph(dag.nodes, arrows, set(dag.directed_edges) - arrows))


def apply_meek_rules(pdag: Graph) -> Graph:
    """Orient the edges that the arrows force (Meek 1995), but never so as to close a cycle.

    Examples
    --------
    >>> apply_meek_rules(Graph.parse("A -> B -- C"))
    A -> B
    B -> C
    """
    graph = Draft(pdag)
    while True:
        forced = {
            (a, b)
            for a in graph.nodes
            for b in graph.neighbours[a]
            if any(rule(graph, a, b) for rule in RULES)
        }
        if not graph.orient_together(forced):
            return graph.freeze()


def rule_1(graph: Draft, a: Name, b: Name) -> bool:
    """c -> a -- b, with c and b apart: b -> a would be a new v-structure."""
    return bool(graph.parents[a] - graph.adjacent[b])


def rule_2(graph: Draft, a: Name, b: Name) -> bool:
    """a -> c -> b: b -> a would be a cycle."""
    return bool(graph.children[a] & graph.parents[b])


def rule_3(graph: Draft, a: Name, b: Name) -> bool:
    """a -- c -> b and a -- d -> b, with c and d apart."""
    middle = graph.neighbours[a] & graph.parents[b]
    return any(d not in graph.adjacent[c] for c, d in combinations(middle, 2))


def rule_4(graph: Draft, a: Name, b: Name) -> bool:
    """a -- d -> c -> b, with a and c adjacent and d and b apart. Needs prior knowledge."""
    return any(
        (graph.parents[c] & graph.neighbours[a]) - graph.adjacent[b]
        for c in graph.parents[b] & graph.adjacent[a]
    )


RULES = (rule_1, rule_2, rule_3, rule_4)


def consistent_extension(pdag: Graph) -> Graph:
    """One DAG with the same skeleton, arrows and v-structures (Dor and Tarsi 1992).

    Examples
    --------
    >>> consistent_extension(Graph.parse("A -- B -- C"))
    A -> B
    B -> C
    """
    graph, arrows, left = Draft(pdag), list(pdag.directed_edges), list(pdag.nodes)
    while left:
        for node in reversed(left):
            # A node can come last if pointing its edges inward makes no new v-structure.
            if not graph.children[node] and all(
                graph.adjacent[node] - {other} <= graph.adjacent[other]
                for other in graph.neighbours[node]
            ):
                break
        else:
            raise ValueError(
                "No DAG fits this graph: any way to orient the edges among "
                f"{', '.join(map(str, left))} makes a cycle or a new v-structure."
            )
        arrows += [(other, node) for other in graph.neighbours[node]]
        for other in list(graph.adjacent[node]):
            graph.remove(node, other)
        left.remove(node)
    return Graph(pdag.nodes, arrows)


def meetings(dag: Graph) -> dict[tuple[Name, Name, Name], int]:
    """Where two edges meet and their ends are not joined: 1 for a collider, and else -1."""
    return {
        (a, node, b): 1 if {a, b} <= {*dag.parents(node)} else -1
        for node in dag.nodes
        for a, b in combinations(dag.parents(node) + dag.children(node), 2)
        if not dag.adjacent(a, b)
    }
