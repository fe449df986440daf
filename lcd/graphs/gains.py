"""What the greedy search asks of a score: the gain from one more parent, computed once."""

import math
from collections.abc import Callable, Mapping, Sequence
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
        self._gain = cache(lambda x, y, parents: gain(x, y, ordered(parents)))
        self.bonuses = v_structure_scores or {}

    def of(self, graph: Graph, x: Name, y: Name, parents: frozenset[Name]) -> float:
        """What x -> y adds, in a DAG of the class where y's other parents are ``parents``."""
        return self._gain(x, y, parents) + self.bonus(graph, x, y, parents)

    def of_each(
        self, graph: Graph, tails: Sequence[Name], y: Name, parents: frozenset[Name]
    ) -> dict[Name, float]:
        """The same, for each x of ``tails``."""
        return {x: self.of(graph, x, y, parents) for x in tails}

    def bonus(self, graph: Graph, x: Name, y: Name, parents: frozenset[Name]) -> float:
        """The bonuses of the v-structures that x -> y makes, less those that it shields."""
        if not self.bonuses:
            return 0.0
        common = graph.adj[x] & graph.adj[y]
        made = [self._bonus_of(x, y, t) for t in parents - graph.adj[x]]  # x -> y <- t
        shielded = [self._bonus_of(x, c, y) for c in common - parents]  # x -> c <- y
        return math.fsum(made) - math.fsum(shielded)

    def total(self, dag: Graph, running: float) -> float:
        """The score of a DAG. Without local scores, the sum of the gains that led to it."""
        return running

    def _bonus_of(self, a: Name, collider: Name, b: Name) -> float:
        return self.bonuses.get((a, collider, b)) or self.bonuses.get((b, collider, a), 0.0)


class ScoreGains(Gains):
    """Gains as differences of local scores."""

    def __init__(
        self,
        nodes: Sequence[Name],
        local_score: LocalScore,
        v_structure_scores: VStructureScores | None = None,
    ) -> None:
        self._local_score = local_score
        self.bonuses = v_structure_scores or {}
        self._score = cache(self._score_of)
        # For y and some parents, y's scores with each further parent that a batch has had.
        self._batches: dict[tuple[Name, frozenset[Name]], dict[Name, float]] = {}
        # Rounding errors grow with the scores themselves.
        self.tolerance += 1e-12 * sum(abs(self._score(y, frozenset())) for y in nodes)

    def of(self, graph: Graph, x: Name, y: Name, parents: frozenset[Name]) -> float:
        gain = self._score(y, parents | {x}) - self._score(y, parents)
        return gain + self.bonus(graph, x, y, parents)

    def of_each(
        self, graph: Graph, tails: Sequence[Name], y: Name, parents: frozenset[Name]
    ) -> dict[Name, float]:
        if not isinstance(self._local_score, Score):
            return super().of_each(graph, tails, y, parents)
        batch = self._batches.setdefault((y, parents), {})
        new = [x for x in tails if x not in batch]
        if new:
            scores = self._local_score.additions(y, ordered(parents), new)
            batch.update(zip(new, scores.tolist(), strict=True))
        before = self._score(y, parents)
        return {x: batch[x] - before + self.bonus(graph, x, y, parents) for x in tails}

    def total(self, dag: Graph, running: float) -> float:
        terms = [self._score(y, frozenset(parents)) for y, parents in dag.pa.items()]
        for (a, collider, b), bonus in self.bonuses.items():
            if {a, b} <= dag.pa[collider] and b not in dag.adj[a]:
                terms.append(bonus)
        return math.fsum(terms)

    def _score_of(self, y: Name, parents: frozenset[Name]) -> float:
        in_order = ordered(parents)
        if self._batches:
            for x in in_order:
                batch = self._batches.get((y, parents - {x}), {})
                if x in batch:
                    return batch[x]
        value = float(self._local_score(y, in_order))
        # Minus infinity may rule a family out, but the search must start somewhere.
        if not (math.isfinite(value) or (parents and value < 0)):
            raise ValueError(
                f"The score of {y!r} with parents {list(in_order)} is {value}. "
                "Return a finite number."
            )
        return value
