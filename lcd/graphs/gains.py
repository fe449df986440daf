"""What the greedy search asks of a score: the gain from one more parent, computed once."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cache

import numpy as np

from lcd.graphs.graph import Graph
from lcd.names import Name, ordered

Parents = tuple[Name, ...]
EdgeGain = Callable[[Name, Name, Parents], float]
LocalScore = Callable[[Name, Parents], float]
VStructureScores = Mapping[tuple[Name, Name, Name], float]


class Score:
    """A local score that may know a quick way to score many families at once."""

    def __call__(self, node: Name, parents: Sequence[Name]) -> float:
        """The score of one family."""
        raise NotImplementedError

    def additions(
        self, node: Name, parents: Sequence[Name], extras: Sequence[Name]
    ) -> np.ndarray:
        """The node's score with each one of ``extras`` as a further parent."""
        return np.array([self(node, (*parents, x)) for x in extras])


class Gains:
    """The gains of a function ``gain(x, y, other parents of y)``, and of some v-structures.

    A family cannot see whether its parents are joined, so no local score can tell a v-structure
    from a triangle. ``v_structure_scores`` has a bonus for each (a, c, b) that it lists.
    Equivalent DAGs have the same v-structures, and so earn the same bonus.
    """

    #: Two gains this close are equal, and a gain this small is none.
    tolerance = 1e-9

    def __init__(
        self, gain: EdgeGain, v_structure_scores: VStructureScores | None = None
    ) -> None:
        self._gain = gain
        self.bonuses = v_structure_scores or {}
        self._known: dict[tuple[Name, frozenset[Name]], dict[Name, float]] = defaultdict(dict)

    def of(self, graph: Graph, x: Name, y: Name, parents: Set[Name]) -> float:
        """What x -> y adds, in a DAG of the class where y's other parents are ``parents``."""
        return self.of_each(graph, [x], y, parents)[x]

    def of_each(
        self, graph: Graph, tails: Sequence[Name], y: Name, parents: Set[Name]
    ) -> dict[Name, float]:
        """The same, for each x of ``tails``."""
        known = self._known[y, frozenset(parents)]
        new = [x for x in tails if x not in known]
        if new:
            known.update(zip(new, self._compute(new, y, ordered(parents)), strict=True))
        if not self.bonuses:
            return {x: known[x] for x in tails}
        gains = {}
        for x in tails:
            made = [self._bonus(x, y, t) for t in parents - graph.adj[x]]  # x -> y <- t
            common = graph.adj[x] & graph.adj[y]
            shielded = [self._bonus(x, c, y) for c in common - parents]  # x -> c <- y
            gains[x] = known[x] + math.fsum(made) - math.fsum(shielded)
        return gains

    def total(self, dag: Graph, running: float) -> float:
        """The score of a DAG. Without local scores, the sum of the gains that led to it."""
        return running

    def _compute(self, tails: Sequence[Name], y: Name, parents: Parents) -> Iterable[float]:
        return [self._gain(x, y, parents) for x in tails]

    def _bonus(self, a: Name, collider: Name, b: Name) -> float:
        return self.bonuses.get((a, collider, b)) or self.bonuses.get((b, collider, a), 0.0)


class ScoreGains(Gains):
    """Gains as differences of local scores."""

    def __init__(
        self,
        nodes: Sequence[Name],
        local_score: LocalScore,
        v_structure_scores: VStructureScores | None = None,
    ) -> None:
        super().__init__(self._difference, v_structure_scores)
        self._local_score = local_score
        self._score = cache(self._checked_score)
        # Rounding errors grow with the scores themselves.
        self.tolerance += 1e-12 * sum(abs(self._score(y, ())) for y in nodes)

    def total(self, dag: Graph, running: float) -> float:
        terms = [self._score(y, ordered(parents)) for y, parents in dag.pa.items()]
        for (a, collider, b), bonus in self.bonuses.items():
            if {a, b} <= dag.pa[collider] and b not in dag.adj[a]:
                terms.append(bonus)
        return math.fsum(terms)

    def _compute(self, tails: Sequence[Name], y: Name, parents: Parents) -> Iterable[float]:
        if not isinstance(self._local_score, Score):
            return super()._compute(tails, y, parents)
        return (
            self._local_score.additions(y, parents, tails) - self._score(y, parents)
        ).tolist()

    def _difference(self, x: Name, y: Name, parents: Parents) -> float:
        return self._score(y, ordered([*parents, x])) - self._score(y, parents)

    def _checked_score(self, y: Name, parents: Parents) -> float:
        value = float(self._local_score(y, parents))
        # Minus infinity may rule a family out, but the search must start somewhere.
        if not (math.isfinite(value) or (parents and value < 0)):
            raise ValueError(
                f"The score of {y!r} with parents {list(parents)} is {value}. "
                "Return a finite number."
            )
        return value
