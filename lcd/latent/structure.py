"""The graph among the latents, and how sure each edge is. One search serves both kinds.

An edge is worth half of its chi-square less its price, which is about what it adds to the
log-probability of the graph.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from lcd.graphs.bit_graph import BitGraph, equivalence_class, members
from lcd.graphs.gains import Gains
from lcd.graphs.greedy import BACKWARD, FORWARD, Phase, greedy_search_by_gain
from lcd.graphs.knowledge import Knowledge
from lcd.graphs.network import cliques
from lcd.graphs.operators import Move
from lcd.latent.constants import MOST_CLIQUE_CELLS, MOST_GRAPHS, PATIENCE, SMALL, SURE, WINDOW
from lcd.latent.criteria import price_of_edge
from lcd.names import Name

Dag = dict[int, tuple[int, ...]]  # each latent's parents, which come before it
EDGE_COLUMNS = {
    **{"source": object, "target": object, "in_graph": bool},
    **dict.fromkeys(["strength", "forward", "backward", "undirected"], float),
    **{"magnitude": float, "lower": float, "upper": float, "unknown": bool},
}
TOO_DENSE = (
    "The latent graph is too dense for exact inference, so the fitted network leaves out its "
    "weakest edges. The graph itself keeps them."
)


class Evidence(Protocol):
    """What the data say of latents x and y, given some others. NaN if they cannot say."""

    def test(self, x: int, y: int, given: Sequence[int]) -> tuple[float, int]:
        """Wald's chi-square against independence, and its degrees of freedom."""

    def size(self, x: int, y: int, given: Sequence[int]) -> tuple[float, float, float]:
        """The magnitude of an edge from x to y, and its 95% interval."""


class Structure(NamedTuple):
    """The best class of graphs, and the chance of each mark between each pair of latents.

    ``chances[x, y]`` is for no edge, x -> y, x <- y and x -- y.
    """

    cpdag: BitGraph
    chances: np.ndarray

    @property
    def dag(self) -> Dag:
        return {y: tuple(members(xs)) for y, xs in (self.cpdag.extension() or {}).items()}


def find_structure(
    evidence: Evidence, k: int, n: int, progress: bool | None, widely: bool = True
) -> Structure:
    """GES, and then ``widely`` the classes around its answer (Madigan and Raftery 1994).

    The best classes are followed up first. A mark's chance goes by the best class that has it.
    """

    @cache
    def gain(x: Any, y: Any, given: Any) -> float:
        chi_square, df = evidence.test(x, y, given)
        return (chi_square - price_of_edge(n, df)) / 2

    gains = Gains(range(k), gain)
    found = greedy_search_by_gain(range(k), gain, progress=progress).graph
    arcs = found.to_adjacency().to_numpy(bool)
    start = BitGraph.from_arcs([sum(1 << x for x in range(k) if arcs[x, y]) for y in range(k)])

    scores = _classes_around(start, gains) if widely else {start: 0.0}
    best = np.full((k, k, 4), -np.inf)
    for graph, score in scores.items():
        best = np.maximum(best, np.where(_marks(graph), score, -np.inf))
    weights = np.exp(best - best.max())
    return Structure(max(scores, key=scores.__getitem__), weights / weights.sum(2)[..., None])


def _classes_around(start: BitGraph, gains: Gains) -> dict[BitGraph, float]:
    """Scores of the classes that Insert and Delete reach, following up the best first.

    An Insert that closes a triangle may allow a Delete that gains, and the two together turn
    some arrows round. So a Delete that gains is made at once, and from any class but the best
    only such Inserts are tried.
    """
    scores, queue, free = {start: 0.0}, [(0.0, start)], Knowledge(gains.nodes)

    def moves(phase: Phase, graph: BitGraph, into: Iterable[int], loss: float) -> list[Move]:
        listed = (move for y in into for move in phase.moves(graph, y, gains, free))
        return sorted(move for move in listed if move.loss < loss)

    def make(phase: Phase, graph: BitGraph, move: Move) -> None:
        pdag = phase.apply(graph, move)
        if pdag and (other := equivalence_class(pdag.extension() or {})) not in scores:
            scores[other] = scores[graph] - move.loss
            heapq.heappush(queue, (-scores[other], other))
            changed = [
                y
                for y, (a, b) in enumerate(zip(graph.arcs(), other.arcs(), strict=True))
                if a != b
            ]
            for then in moves(BACKWARD, other, changed, 0):
                if {then.x, then.y} != {move.x, move.y}:
                    make(BACKWARD, other, then)

    top, enough = 0.0, PATIENCE
    while queue and len(scores) < min(enough, MOST_GRAPHS):
        _, graph = heapq.heappop(queue)
        if scores[graph] > top:
            top, enough = scores[graph], len(scores) + PATIENCE
        behind = top - scores[graph]
        for phase in (FORWARD, BACKWARD):
            for move in moves(phase, graph, range(len(gains.nodes)), WINDOW - behind):
                if (
                    phase is BACKWARD
                    or not behind
                    or graph.adjacent[move.x] & graph.adjacent[move.y]
                ):
                    make(phase, graph, move)
    return scores


def _marks(graph: BitGraph) -> np.ndarray:
    k = len(graph.parents)
    arcs = (np.array(graph.arcs(), dtype=object) >> np.arange(k)[:, None] & 1).astype(int)
    return np.eye(4, dtype=bool)[arcs + 2 * arcs.T]


def edge_table(structure: Structure, evidence: Evidence, names: Sequence[Name]) -> pd.DataFrame:
    """A row for each pair of latents, as ``LatentModel.edges`` describes it."""
    cpdag, dag, rows = structure.cpdag, structure.dag, []
    for x, y in combinations(dag, 2):
        joined = x in dag[y]
        if not joined:
            given = dag[y]
        else:  # the same in every DAG of the class that points the edge this way
            given = tuple(members(cpdag.parents[y] | cpdag.neighbours[y] & cpdag.adjacent[x]))
        if x > y and not cpdag.parents[y] >> x & 1:
            x, y = y, x
        absent, *marks = structure.chances[x, y]
        size, lower, upper = evidence.size(x, y, [v for v in given if v not in (x, y)])
        unknown = not joined and not (absent >= SURE and lower > -SMALL and upper < SMALL)
        rows.append(
            (names[x], names[y], joined, 1 - absent, *marks, size, lower, upper, unknown)
        )
    frame = pd.DataFrame(rows, columns=list(EDGE_COLUMNS)).astype(EDGE_COLUMNS)
    order = np.lexsort((-frame.magnitude.abs(), ~frame.unknown, ~frame.in_graph))
    return frame.iloc[order].reset_index(drop=True)


def class_of(dag: Dag) -> BitGraph:
    return equivalence_class({y: sum(1 << x for x in xs) for y, xs in dag.items()})


def heaviest_tree(weights: np.ndarray) -> Dag:
    """The spanning tree of greatest weight (Chow and Liu 1968), pointing away from node 0."""
    tree = minimum_spanning_tree(weights.max() + 1 - weights)
    order, parent = breadth_first_order(tree, 0, directed=False)
    return {v: (int(parent[v]),) if v else () for v in order.tolist()}


def thinned(dag: Dag, sizes: Sequence[int], ties: np.ndarray) -> Dag:
    """The DAG without as many of its weakest edges as exact inference needs gone."""
    while True:
        size: dict[Any, int] = dict(enumerate(sizes))
        steps = cliques([(*xs, y) for y, xs in dag.items()], size).values()
        if max(math.prod(size[v] for v in step) for step in steps) <= MOST_CLIQUE_CELLS:
            return dag
        edges = [(x, y) for y, xs in dag.items() for x in xs if len(xs) > 1]
        x, y = min(edges, key=lambda edge: ties[edge])
        dag = dag | {y: tuple(v for v in dag[y] if v != x)}
