"""Markov equivalence: from a DAG to its class, and from a class back to one DAG."""

from collections.abc import Set
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from lcd.graphs.graph import Edge, Graph, flipped, reached
from lcd.names import Name, commas, ordered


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
        if b not in graph.adj[a]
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
    return equivalence_class(dag)


def equivalence_class(pdag: Graph) -> Graph:
    """The CPDAG of a DAG, or of the DAGs that extend a partly directed graph.

    Meek's rules would give it too, but one pass from parents to children is enough to tell
    which arrows are compelled (Chickering 1995).
    """
    dag = extension(pdag)
    position = {y: i for i, y in enumerate(dag)}
    compelled: dict[Name, set[Name]] = {}  # the parents that y has in every DAG of the class
    arcs = []
    for y, parents in dag.items():
        compelled[y] = parents
        if parents:
            x = max(parents, key=position.__getitem__)
            # All are compelled if w -> x -> y with w and y apart, or z -> y <- x with z and x
            # apart. If not, y has only the compelled parents of x.
            if compelled[x] <= parents and parents - dag[x] == {x}:
                compelled[y] = compelled[x]
            arcs += [(v, y) for v in parents]
            arcs += [(y, v) for v in parents - compelled[y]]
    return Graph(pdag.nodes, arcs=arcs)


def apply_meek_rules(pdag: Graph) -> Graph:
    """Orient the edges that the arrows force (Meek 1995), but never so as to close a cycle.

    Examples
    --------
    >>> apply_meek_rules(Graph.parse("A -> B -- C"))
    A -> B
    B -> C
    """
    while True:
        lines = pdag.arcs & flipped(pdag.arcs)
        forced = {(a, b) for a, b in lines if _is_forced(pdag, a, b)}
        oriented = orient_together(pdag, forced)
        if oriented == pdag:
            return oriented
        pdag = oriented


def _is_forced(graph: Graph, a: Name, b: Name) -> bool:
    """Whether one of Meek's four rules turns a -- b into a -> b."""
    # Rule 1: c -> a -- b, with c and b apart. Then b -> a would be a new v-structure.
    if graph.pa[a] - graph.adj[b]:
        return True
    # Rule 2: a -> c -> b. Then b -> a would close a cycle.
    if graph.ch[a] & graph.pa[b]:
        return True
    # Rule 3: a -- c -> b and a -- d -> b, with c and d apart.
    middle = graph.ne[a] & graph.pa[b]
    if not _joined_to_all(graph, middle, middle):
        return True
    # Rule 4, which only prior knowledge can call on: a -- d -> c -> b, with a and c adjacent
    # and d and b apart.
    apart_from_b = graph.ne[a] - graph.adj[b]
    return any(graph.pa[c] & apart_from_b for c in graph.adj[a] & graph.pa[b])


def _joined_to_all(graph: Graph, some: Set[Name], others: Set[Name]) -> bool:
    """Whether each of some nodes is adjacent to all the others, but for itself."""
    return all(others - graph.adj[v] <= {v} for v in some)


def orient_together(pdag: Graph, proposed: set[Edge]) -> Graph:
    """Turn some undirected edges into the ``proposed`` arrows, all at once.

    An arrow that would lie on a cycle is left out, and a -> b beside b -> a is a cycle. So
    proposals that contradict each other cancel, whatever their order.
    """
    every = Graph(arcs=[*pdag.directed_edges, *proposed])
    sound = {(a, b) for a, b in proposed if a not in reached(every.onward, b)}
    return Graph(pdag.nodes, arcs=pdag.arcs - flipped(sound))


def consistent_extension(pdag: Graph) -> Graph:
    """One DAG with the same skeleton, arrows and v-structures (Dor and Tarsi 1992).

    Examples
    --------
    >>> consistent_extension(Graph.parse("A -- B -- C"))
    A -> B
    B -> C
    """
    arrows = []
    for y, parents in extension(pdag).items():
        arrows += [(x, y) for x in parents]
    return Graph(pdag.nodes, arcs=arrows)


def extension(pdag: Graph) -> dict[Name, set[Name]]:
    """The same DAG as each node's parents, with parents before children."""
    left = set(pdag.nodes)
    last_first = {}
    while left:
        n_left = len(left)
        for y in reversed(pdag.nodes):
            # A node can come last if it has no child, and turning its edges inward makes no
            # new v-structure.
            if y in left and left.isdisjoint(pdag.ch[y]):
                around = pdag.adj[y] & left
                if len(around) < 2 or _joined_to_all(pdag, pdag.ne[y] & left, around):
                    last_first[y] = around
                    left.remove(y)
        if len(left) == n_left:
            raise ValueError(
                "No DAG fits this graph: any way to orient the edges among "
                f"{commas(ordered(left))} makes a cycle or a new v-structure."
            )
    return dict(reversed(last_first.items()))


def meetings(dag: Graph) -> dict[tuple[Name, Name, Name], int]:
    """Where two edges meet and their ends are not joined: 1 for a collider, and else -1."""
    return {
        (a, node, b): 1 if {a, b} <= dag.pa[node] else -1
        for node in dag.nodes
        for a, b in combinations(dag.parents(node) + dag.children(node), 2)
        if b not in dag.adj[a]
    }
