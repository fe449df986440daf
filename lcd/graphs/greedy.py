"""Greedy equivalence search (Chickering 2002) over any local score."""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, cycle
from operator import attrgetter
from typing import NamedTuple, Self

from lcd.graphs import operators
from lcd.graphs.equivalence import equivalence_class
from lcd.graphs.gains import EdgeGain, Gains, LocalScore, ScoreGains, VStructureScores
from lcd.graphs.graph import Edge, Graph, flipped
from lcd.graphs.knowledge import Knowledge
from lcd.graphs.operators import Move
from lcd.names import Name, commas, ordered
from lcd.progress import track


@dataclass(frozen=True, repr=False)
class Step:
    """One move of the search.

    Attributes
    ----------
    operator
        ``"insert"``, ``"delete"`` or ``"turn"``. Under prior knowledge the search may begin
        from the required edges, or from what it found without the knowledge. Its first step
        is then ``"start"``, which has only a graph and a score. A thorough search also has
        ``"restart"``, which removes the edges at ``y`` to climb again from there.
    x, y
        The move is made on the edge ``x -> y``, which the class may leave undirected.
    subset
        T, H or C: the neighbours of ``y`` whose edges the move orients.
    gain
        The change of score that the move was chosen for.
    score
        The score after it.
    arcs, knowledge
        The class after it as the search holds it, from which ``graph`` is made when asked for.
    """

    operator: str
    x: Name
    y: Name
    subset: tuple[Name, ...]
    gain: float = field(compare=False)
    score: float = field(compare=False)
    arcs: frozenset[Edge]
    knowledge: Knowledge = field(compare=False)

    @cached_property
    def graph(self) -> Graph:
        """The class after the move."""
        return self.knowledge.graph(Graph(self.knowledge.nodes, arcs=self.arcs))

    @property
    def assumed(self) -> set[Edge]:
        """The arrows of ``graph`` that the prior knowledge gave, or that follow from it."""
        # Their reverse is ruled out, or else the class itself leaves it open.
        return flipped(self.knowledge.forbidden | self.arcs) & set(self.graph.directed_edges)

    def __repr__(self) -> str:
        if self.operator == "start":
            return f"Start with {len(self.graph.skeleton)} edge(s) that fit the knowledge"
        if self.operator == "restart":
            return f"Restart without the edges at {self.y} {self.gain:+.2f}"
        subset = commas(self.subset)
        return f"{self.operator.title()}({self.x}, {self.y}, {{{subset}}}) {self.gain:+.2f}"


class Search(NamedTuple):
    """The class found, one DAG in it, that DAG's score, and the moves that led there."""

    graph: Graph
    dag: Graph
    score: float
    steps: tuple[Step, ...]


class Phase(NamedTuple):
    """An operator: how to list its moves into one node, and make one."""

    name: str
    moves: Callable[[Graph, Name, Gains, Knowledge, float], Iterator[Move]]
    apply: Callable[[Graph, Move], Graph | None]


FORWARD = Phase("insert", operators.inserts, operators.insert)
BACKWARD = Phase("delete", operators.deletes, operators.delete)
TURNING = Phase("turn", operators.turns, operators.point_at_y)


def greedy_equivalence_search(
    nodes: Iterable[Name],
    local_score: LocalScore,
    *,
    knowledge: Knowledge | None = None,
    turning: bool = False,
    thorough: bool = False,
    v_structure_scores: VStructureScores | None = None,
    progress: bool | None = None,
) -> Search:
    """Make the best Insert while one raises the score, and then the best Delete.

    The search ends even if the score differs between equivalent DAGs: it never returns to a
    class that it has left. The score reported is then that of one fixed member, ``dag``.

    Parameters
    ----------
    nodes
        Their names. If two gains are equal up to rounding, the names' order decides.
    local_score
        ``local_score(node, parents)``, higher being better. It is called once per family.
        A ``Score`` is asked for many families at once.
    knowledge
        Constraints on the DAG, over the same ``nodes``.
    turning
        Also reverse edges, and repeat the three phases until none finds a move.
    thorough
        Do that, and then try to escape from where it ends. See ``escape``.
    v_structure_scores
        ``{(a, c, b): bonus}``, added to the score of a DAG with ``a -> c <- b`` and no edge
        between ``a`` and ``b``.

    Examples
    --------
    >>> def score(node, parents):  # a charge per parent, and a prize for A -> C <- B
    ...     ends = {"A", "B"} & set(parents) if node == "C" else {"C"} & set(parents)
    ...     return 2 * len(ends) ** 2 - len(parents)
    >>> greedy_equivalence_search("ABC", score).graph
    A -> C
    B -> C
    """
    nodes = tuple(nodes)
    gains = ScoreGains(nodes, local_score, v_structure_scores)
    walk = best_walk(gains, knowledge or Knowledge(nodes), turning or thorough, progress)
    if thorough:
        walk = escape(walk, progress)
    return walk.result()


def greedy_search_by_gain(
    gain: EdgeGain, knowledge: Knowledge, progress: bool | None = None
) -> Search:
    """The same search, for a score known only through its differences.

    ``gain(x, y, given)`` is the evidence that x and y are dependent given y's other parents,
    and negative if they seem independent. The empty graph scores zero.
    """
    return best_walk(Gains(gain), knowledge, False, progress).result()


class Walk:
    """One climb through equivalence classes, from that of the ``start`` and required arrows."""

    def __init__(self, gains: Gains, knowledge: Knowledge, start: Iterable[Edge] = ()) -> None:
        self.gains = gains
        self.knowledge = knowledge
        self.cpdag = equivalence_class(Graph(knowledge.nodes, knowledge.required.union(start)))
        self.dag = knowledge.member(self.cpdag) or self.cpdag  # the start agrees, so it has one
        self.score = gains.total(self.dag, 0.0)
        self.steps: list[Step] = []
        self._visited = {self.cpdag.arcs}
        if self.cpdag.arcs:
            self.record("start", Move(-0.0, None, None, set()))

    def climb(self, turning: bool, progress: bool | None) -> Self:
        for _ in track(self._rounds(turning), "GES moves", progress=progress):
            pass
        return self

    def result(self) -> Search:
        return Search(self.knowledge.graph(self.cpdag), self.dag, self.score, tuple(self.steps))

    def record(self, operator: str, move: Move) -> None:
        loss, x, y, subset = move
        self.steps.append(
            Step(
                operator,
                x,
                y,
                ordered(subset),
                -loss,
                self.score,
                self.cpdag.arcs,
                self.knowledge,
            )
        )

    def _rounds(self, turning: bool) -> Iterator[Move]:
        while True:
            before = self.cpdag
            yield from self._run(FORWARD)
            yield from self._run(BACKWARD)
            if turning:
                yield from self._run(TURNING)
            if not turning or self.cpdag == before:
                return

    def _run(self, phase: Phase) -> Iterator[Move]:
        """Make this phase's best move until none gains anything."""
        listed_for: dict[Name, object] = {}
        moves = {}  # into each node
        limit = -self.gains.tolerance
        while True:
            for y in self.knowledge.nodes:
                surroundings = self.cpdag if phase is TURNING else self._surroundings(y)
                if surroundings != listed_for.get(y):  # rescore only where the graph changed
                    listed = phase.moves(self.cpdag, y, self.gains, self.knowledge, limit)
                    moves[y] = list(listed)
                    listed_for[y] = surroundings
            for move in self._best_first(chain(*moves.values())):
                if self._make(phase, move):
                    yield move
                    break
            else:
                return

    def _surroundings(self, y: Name) -> object:
        """All that the Inserts and Deletes into ``y`` depend on."""
        graph = self.cpdag
        # A v-structure's bonus also turns on who is joined to y's parents and children.
        around = graph.adj[y] if self.gains.bonuses else graph.ne[y]
        return graph.pa[y], graph.adj[y], graph.ne[y], {v: graph.adj[v] for v in around}

    def _best_first(self, moves: Iterable[Move]) -> Iterator[Move]:
        """The moves by their gains. Among gains that are equal, the nodes' order decides."""

        def places(move: Move) -> list[int]:
            return self.cpdag.positions([move.x, move.y, *reversed(ordered(move.subset))])

        loss = attrgetter("loss")
        left = sorted(moves, key=loss)
        while left:
            n_equal = bisect(left, left[0].loss + self.gains.tolerance, key=loss)
            yield from sorted(left[:n_equal], key=places)
            del left[:n_equal]

    def _make(self, phase: Phase, move: Move) -> bool:
        """Make a move, if it is valid and leads to a new class that the knowledge allows."""
        pdag = phase.apply(self.cpdag, move)
        if pdag is None:
            return False
        cpdag = equivalence_class(pdag)
        dag = self.knowledge.member(cpdag)
        if dag is None or cpdag.arcs in self._visited:
            return False
        self.cpdag = cpdag
        self.dag = dag
        self.score = self.gains.total(dag, self.score - move.loss)
        self._visited.add(cpdag.arcs)
        self.record(phase.name, move)
        return True


def best_walk(gains: Gains, knowledge: Knowledge, turning: bool, progress: bool | None) -> Walk:
    """Climb from the empty graph. With knowledge, also start from the answer without it."""
    informed = Walk(gains, knowledge).climb(turning, progress)
    if not knowledge.forbidden:
        return informed
    ignorance = Knowledge(knowledge.nodes, max_parents=knowledge.max_parents)
    free = Walk(gains, ignorance).climb(turning, progress)
    if informed.cpdag == free.cpdag:
        return informed
    agreeing = knowledge.member(free.cpdag)
    if agreeing is not None:
        # The free answer stands: being told a right edge must not lose the others.
        return Walk(gains, knowledge, agreeing.arcs)
    mended = Walk(gains, knowledge, knowledge.nearest(free.dag).arcs).climb(turning, progress)
    if isinstance(gains, ScoreGains):
        better = mended.score > informed.score + gains.tolerance
    else:  # sums of gains from two starts do not compare, so take the sparser
        better = len(mended.dag.arcs) < len(informed.dag.arcs)
    return mended if better else informed


def escape(best: Walk, progress: bool | None) -> Walk:
    """Iterated local search: cut one node loose, climb again, and keep what scores higher.

    It ends when every node has been tried since the last gain.
    """
    tried = set()
    for y in track(cycle(best.knowledge.nodes), "Restarts", progress=progress):
        if y in tried:
            break
        tried.add(y)
        walk = Walk(
            best.gains, best.knowledge, [edge for edge in best.dag.arcs if y not in edge]
        )
        if walk.cpdag == best.cpdag:
            continue
        walk.steps = list(best.steps)
        walk.record("restart", Move(best.score - walk.score, None, y, set()))
        walk.climb(turning=True, progress=False)
        if walk.score > best.score + best.gains.tolerance:
            best = walk
            tried.clear()
    return best
