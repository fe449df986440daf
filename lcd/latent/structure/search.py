"""The graph among the latents, and how sure each edge is. One search serves both kinds."""

import heapq
import math
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from lcd.graphs import Graph, apply_meek_rules, consistent_extension
from lcd.graphs.equivalence import equivalence_class
from lcd.graphs.gains import EdgeGain, Gains, VStructureScores
from lcd.graphs.greedy import BACKWARD, FORWARD, Phase, greedy_search_by_gain
from lcd.graphs.knowledge import Knowledge
from lcd.graphs.operators import Move
from lcd.latent.constants import MOST_GRAPHS, OPEN_ODDS, PATIENCE, WINDOW
from lcd.latent.structure.dags import member_of
from lcd.names import Name, ordered

Scores = dict[Graph, float]  # the log-probability of each class, up to a constant


class Structure(NamedTuple):
    """The best class of graphs, and what else the data allow.

    ``graph`` has the arrows that knowledge adds to the class. ``chances[x, y]`` are those of no
    edge, x -> y, x <- y and x -- y, for two of ``nodes`` by number. ``open_graphs`` are the
    classes that the data leave open, the best first. A given graph has none.
    """

    nodes: Sequence[Name]
    graph: Graph
    chances: np.ndarray  # (nodes, nodes, 4)
    open_graphs: tuple[Graph, ...] = ()


def find_structure(
    worth: EdgeGain,
    knowledge: Knowledge,
    progress: bool | None,
    widely: bool = True,
    first: Graph | None = None,
    v_structure_scores: VStructureScores | None = None,
) -> Structure:
    """GES, and then ``widely`` the classes around its answer (Madigan and Raftery 1994).

    A ``first`` graph takes the place of GES's answer. Around it, a graph also earns its
    ``v_structure_scores``.
    """
    worth = cache(worth)
    if first is None:
        first = greedy_search_by_gain(worth, knowledge, progress).dag
    else:
        first = knowledge.nearest(consistent_extension(first))
    start = equivalence_class(first)
    if not widely:
        return structure_of({start: 0.0}, -math.inf, knowledge)
    gains = Gains(worth, v_structure_scores)
    return structure_of(*classes_around(start, gains, knowledge), knowledge)


def structure_of(scores: Scores, unexplored: float, knowledge: Knowledge) -> Structure:
    """Sum up some scored classes. A mark's chance goes by the best class that has it."""
    nodes = knowledge.nodes
    top = max(scores.values())
    best = np.full((len(nodes), len(nodes), 4), -np.inf)
    open_graphs = []
    shown: set[tuple] = set()
    for cpdag in sorted(scores, key=lambda cpdag: -scores[cpdag]):
        graph = knowledge.graph(cpdag)
        best = np.maximum(best, np.where(_marks(graph, nodes), scores[cpdag], -np.inf))
        # An effect turns on its cause's surroundings, so keep only graphs that show new ones.
        if top - scores[cpdag] <= math.log(OPEN_ODDS) and not _surroundings(graph) <= shown:
            shown |= _surroundings(graph)
            open_graphs.append(graph)
    # A class that the search had no time for might turn any edge of the best one.
    is_joined = ~_marks(open_graphs[0], nodes)[..., 0]
    best[is_joined, 1:] = np.maximum(best[is_joined, 1:], unexplored)
    odds = np.exp(best - top)
    # An edge has the odds of its best class, which its three marks share (equation 15.8).
    marks = odds[..., 1:]
    marks *= marks.max(axis=2, keepdims=True) / (marks.sum(axis=2, keepdims=True) + 1e-300)
    chances = odds / odds.sum(axis=2, keepdims=True)
    return Structure(nodes, open_graphs[0], chances, tuple(open_graphs))


def given_structure(worth: EdgeGain, graph: Graph, nodes: Sequence[Name]) -> Structure:
    """The user's graph, with each edge's chance if the rest of that graph is right."""
    graph = apply_meek_rules(Graph(nodes, graph.directed_edges, graph.undirected_edges))
    dag = member_of(graph, nodes)
    present = np.zeros((len(nodes), len(nodes), 1))
    for x, y in combinations(dag, 2):
        others = tuple(nodes[v] for v in dag[y] if v != x)
        log_odds = np.nan_to_num(worth(nodes[x], nodes[y], others))
        present[x, y] = present[y, x] = expit(log_odds)
    marks = _marks(graph, nodes)
    marks[..., 3] |= marks[..., 0]  # an edge that the graph lacks has no direction
    return Structure(nodes, graph, np.dstack([1 - present, present * marks[..., 1:]]))


class _Scored:
    """The classes that have been reached, and a queue of those to follow up."""

    def __init__(self, start: Graph, gains: Gains, knowledge: Knowledge) -> None:
        self.gains = gains
        self.knowledge = knowledge
        self.scores = {start.arcs: 0.0}  # thousands of classes are kept, so only as their arcs
        self.queue = [(0.0, 0, start.arcs)]  # of equal scores, the first found comes first
        self._drawn: set[frozenset] = set()  # many moves draw the same graph

    def moves(
        self, phase: Phase, graph: Graph, into: Iterable[Name], loss: float
    ) -> list[Move]:
        """The moves on arrows into these nodes that lose less than ``loss``."""
        listed: list[Move] = []
        for y in into:
            listed += phase.moves(graph, y, self.gains, self.knowledge, loss)
        return sorted(listed, key=lambda move: move.loss)

    def make(self, phase: Phase, graph: Graph, move: Move, to_follow: bool = True) -> None:
        """Score the class that a move reaches. A Delete that then gains is made at once."""
        pdag = phase.apply(graph, move)
        if pdag is None or pdag.arcs in self._drawn:
            return
        self._drawn.add(pdag.arcs)
        reached = equivalence_class(pdag)
        if reached.arcs in self.scores:
            return
        if self.knowledge.forbidden and not self.knowledge.member(reached):
            return
        score = self.scores[graph.arcs] - move.loss
        self.scores[reached.arcs] = score
        if to_follow or move.loss < 0:
            heapq.heappush(self.queue, (-score, len(self.scores), reached.arcs))
        changed = ordered({y for _, y in graph.arcs ^ reached.arcs})
        for deletion in self.moves(BACKWARD, reached, changed, 0):
            self.make(BACKWARD, reached, deletion)


def classes_around(start: Graph, gains: Gains, knowledge: Knowledge) -> tuple[Scores, float]:
    """Scores of the classes that Insert and Delete reach, and the best score left unexplored.

    The best class is followed up first, and another only if it gives some pair a new mark.
    Mixtures of changes that were seen apart are many, and say nothing more.

    An Insert may turn arrows round if it puts an edge back in another way, or if it closes a
    triangle and so allows a Delete that gains. Only such Inserts are followed up.
    """
    nodes = knowledge.nodes
    found = _Scored(start, gains, knowledge)
    scores = found.scores
    top = -math.inf
    enough = PATIENCE
    while found.queue and len(scores) < min(enough, MOST_GRAPHS):
        *_, arcs = heapq.heappop(found.queue)
        graph = Graph(nodes, arcs=arcs)
        marks = _marks(graph, nodes)
        if scores[arcs] > top:
            top = scores[arcs]
            followed = marks
            best = graph
            enough = len(scores) + PATIENCE
        elif (marks <= followed).all():
            continue
        followed |= marks
        behind = top - scores[arcs]
        for move in found.moves(FORWARD, graph, nodes, WINDOW - behind):
            closes_triangle = bool(graph.adj[move.x] & graph.adj[move.y])
            may_turn = closes_triangle or best.adjacent(move.x, move.y)
            if may_turn or graph is best:
                found.make(FORWARD, graph, move, may_turn)
        for move in found.moves(BACKWARD, graph, nodes, WINDOW - behind):
            found.make(BACKWARD, graph, move)
    unexplored = -found.queue[0][0] if found.queue else -math.inf
    return {Graph(nodes, arcs=arcs): score for arcs, score in scores.items()}, unexplored


def _marks(graph: Graph, nodes: Sequence[Name]) -> np.ndarray:
    """Which of the four marks each pair has, as (nodes, nodes, 4)."""
    arcs = np.zeros((len(nodes), len(nodes)), dtype=int)  # [x, y] is 1 for x -> y or x -- y
    for x, y in graph.arcs:
        arcs[nodes.index(x), nodes.index(y)] = 1
    return np.eye(4, dtype=bool)[arcs + 2 * arcs.T]


def _surroundings(graph: Graph) -> set[tuple]:
    """For each node, all that decides which parents it may have."""
    found = set()
    for y, around in graph.adj.items():
        joined = frozenset((v, frozenset(graph.adj[v] & around)) for v in graph.ne[y])
        found.add((y, frozenset(graph.pa[y]), joined))
    return found
