"""The Insert and Delete operators of Chickering (2002), and the optional Turn, on a CPDAG.

Chickering lists, for each pair X, Y, the subsets T or H of Y's neighbours. In both of
his validity tests one set of those neighbours must be a clique: NA ∪ T for Insert and
NA minus H for Delete, where NA holds the neighbours of Y that are adjacent to X. We
list the same operators clique by clique, so that the many X that share a clique, and
with it a set of parents for Y, can be scored together. Only the moves that lose less
than ``limit`` are listed.
"""

from collections.abc import Iterator, Set
from itertools import product
from typing import NamedTuple

from lcd.graphs.gains import Gains
from lcd.graphs.graph import Graph, reached
from lcd.graphs.knowledge import Knowledge
from lcd.names import Name, listing, ordered

#: The most cliques among one node's undirected neighbours: 13 that are all adjacent.
MAX_CLIQUES = 2**13


class Move(NamedTuple):
    """The score that an operator loses, and its arguments."""

    loss: float
    x: Name
    y: Name
    subset: Set[Name]


def cliques_around(graph: Graph, y: Name) -> list[frozenset[Name]]:
    """Every set of mutually adjacent neighbours of ``y``, the empty set included."""
    cliques: list[frozenset[Name]] = [frozenset()]
    for v in ordered(graph.ne[y]):
        cliques += [clique | {v} for clique in cliques if clique <= graph.adj[v]]
        if len(cliques) > MAX_CLIQUES:
            raise ValueError(
                f"{y!r} and {listing(ordered(cliques[-1]))} are all "
                "joined, which leaves too many moves to try. Drop columns that "
                "repeat or are computed from others, or set max_parents."
            )
    return cliques


def inserts(
    graph: Graph, y: Name, gains: Gains, knowledge: Knowledge, limit: float
) -> Iterator[Move]:
    """Each Insert(x, y, T) that passes the clique test of Theorem 15."""
    apart = [x for x in graph.nodes if x != y and x not in graph.adj[y]]
    for clique in cliques_around(graph, y):
        outside = graph.ne[y] - clique
        passing = [x for x in apart if outside.isdisjoint(graph.adj[x])]  # NA is in the clique
        parents = clique | graph.pa[y]
        tails = knowledge.further_parents(y, parents, passing)
        if not tails:
            continue
        for x, gain in gains.of_each(graph, tails, y, parents).items():  # Corollary 16
            if -gain < limit:
                yield Move(-gain, x, y, clique - graph.adj[x])


def insert(graph: Graph, move: Move) -> Graph | None:
    """Add x -> y and point T at y (Definition 12). None if that would close a cycle."""
    _, x, y, subset = move
    common = graph.ne[y] & graph.adj[x]  # NA
    if x in reached(graph.onward, y, blocked=common | subset):  # the path test of Theorem 15
        return None
    return point_at_y(graph, move)


def deletes(
    graph: Graph, y: Name, gains: Gains, knowledge: Knowledge, limit: float
) -> Iterator[Move]:
    """Each Delete(x, y, H) that passes the clique test of Theorem 17."""
    cliques = cliques_around(graph, y)
    for x in ordered(graph.pa[y] | graph.ne[y]):
        common = graph.ne[y] & graph.adj[x]  # NA
        others = graph.pa[y] - {x}
        for clique in filter(common.issuperset, cliques):
            loss = gains.of(graph, x, y, clique | others)  # Corollary 18
            if loss < limit:
                yield Move(loss, x, y, common - clique)


def delete(graph: Graph, move: Move) -> Graph:
    """Remove the edge between x and y, and point both at H (Definition 13)."""
    _, x, y, subset = move
    gone = {(x, y), (y, x), *product(subset, [y]), *product(subset & graph.ne[x], [x])}
    return Graph(graph.nodes, arcs=graph.arcs - gone)


def turns(
    graph: Graph, y: Name, gains: Gains, knowledge: Knowledge, limit: float
) -> Iterator[Move]:
    """Each way to reverse y -> x in a DAG where y has the neighbours C as parents.

    These are the moves of Hauser and Bühlmann (2012), Section 4.3.
    """
    for clique in cliques_around(graph, y):
        parents = clique | graph.pa[y]
        # Each x is a child of y in that DAG, though the class may leave the edge undirected.
        children = ordered(graph.ch[y] | (graph.ne[y] - clique))
        for x in knowledge.further_parents(y, parents, children):
            common = graph.ne[y] & graph.adj[x]
            if x in graph.ne[y]:
                # It must make a v-structure, and no path among y's neighbours a cycle.
                others = graph.pa[x] | (clique & common)  # the other parents of x
                blocked = (set(graph.nodes) - graph.ne[y]) | others | {x}
                apart = clique - common
                if not apart or common & reached(graph.onward, *apart, blocked=blocked):
                    continue
            else:
                # NA must be in the clique, and no other path from y to x may close a cycle.
                others = graph.pa[x] - {y}
                blocked = graph.ne[x] | clique | {x}
                if common - clique or others & reached(graph.onward, y, blocked=blocked):
                    continue
            loss = gains.of(graph, y, x, frozenset(others)) - gains.of(graph, x, y, parents)
            if loss < limit:
                yield Move(loss, x, y, clique)


def point_at_y(graph: Graph, move: Move) -> Graph:
    """Draw an arrow to y from x and from each of the subset. That is all of a Turn."""
    tails = [move.x, *move.subset]
    kept = graph.arcs.difference(product([move.y], tails))
    return Graph(graph.nodes, arcs=kept.union(product(tails, [move.y])))
