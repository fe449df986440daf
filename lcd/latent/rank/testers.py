"""Two ways to answer the question that Algorithms 1 and 2 ask: is this rank at most that?"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, compress
from math import prod

import numpy as np

from lcd.data import Table
from lcd.graphs import Graph
from lcd.latent.condition import graph_rank
from lcd.latent.latent_class import BATCH_CELLS, fit_latent_classes
from lcd.latent.rank.tables import shape_of, smallest_first
from lcd.names import Name, commas
from lcd.papers import rank_test
from lcd.papers.algorithm_1 import Columns
from lcd.progress import track


class RankTester(ABC):
    """What the two algorithms need to know about a distribution."""

    columns: Columns
    level: float | None = None  # of each test; an oracle makes none
    n_rows: int | None = None

    @abstractmethod
    def at_most(self, column_sets: Sequence[Columns], rank: int) -> list[bool]:
        """Say for each set of columns whether its tensor has at most this rank."""

    def keep(
        self, triples: Sequence[Columns], rank: int, *, adding: Columns = ()
    ) -> list[Columns]:
        """Keep the triples whose tensor, with any columns added, has at most this rank."""
        passed = self.at_most([triple + adding for triple in triples], rank)
        return list(compress(triples, passed))


class RankOracle(RankTester):
    """True ranks, to pass to `find_clusters` or `pc_tensor_rank` in place of the data.

    Parameters
    ----------
    columns
        The observed variables.
    rank_of
        Takes a tuple of columns and returns the rank of their probability tensor. It is called
        at most once for each set of columns.

    Examples
    --------
    >>> from lcd.graphs import Graph
    >>> dag = Graph.parse("L -> A, L -> B, L -> C")
    >>> oracle = RankOracle.from_graph(dag, {"L": 2, "A": 3, "B": 3, "C": 3})
    >>> oracle.rank(["A", "B", "C"])
    2
    """

    def __init__(self, columns: Iterable[Name], rank_of: Callable[[Columns], int]) -> None:
        self.columns = tuple(columns)
        if len(set(self.columns)) < len(self.columns):
            raise ValueError(f"columns must name each column once, not {list(self.columns)}.")
        self._rank_of = rank_of
        self._ranks: dict[frozenset[Name], int] = {}

    @classmethod
    def from_graph(
        cls, dag: Graph, sizes: Mapping[Name, int], *, columns: Iterable[Name] | None = None
    ) -> RankOracle:
        """Read ranks off a DAG by Theorem 3.3.

        `sizes` gives each node's number of states or categories. The observed `columns` are by
        default the nodes without children.
        """
        if columns is None:
            columns = [node for node in dag.nodes if not dag.children(node)]
        # Childless nodes with the same parents and size can stand in for each other.
        role = {v: (dag.parents(v), sizes.get(v)) for v in dag.nodes if not dag.children(v)}
        ranks = {}

        def rank_of(chosen: Columns) -> int:
            roles = frozenset(Counter(role.get(v, v) for v in chosen).items())
            if roles not in ranks:
                ranks[roles] = graph_rank(dag, sizes, chosen).rank
            return ranks[roles]

        return cls(columns, rank_of)

    def rank(self, columns: Iterable[Name]) -> int:
        """Return the rank of these columns' probability tensor."""
        chosen = tuple(dict.fromkeys(columns))
        key = frozenset(chosen)
        if key not in self._ranks:
            self._ranks[key] = self._rank_of(chosen)
        return self._ranks[key]

    def at_most(self, column_sets: Sequence[Columns], rank: int) -> list[bool]:
        """Say for each set of columns whether its tensor has at most this rank."""
        return [self.rank(columns) <= rank for columns in column_sets]

    def highest_pair_rank(self, columns: Columns) -> int:
        """Return r, the highest rank of any two of these columns."""
        return max(map(self.rank, combinations(columns, 2)), default=1)

    def __repr__(self) -> str:
        return f"RankOracle({commas(self.columns)})"


class SampleTester(RankTester):
    """The G² test at one level, with its fits batched and its answers kept.

    The reference is always chi-squared: no affordable bootstrap reaches a corrected level.
    """

    level: float

    def __init__(self, table: Table, level: float, seed: int, progress: bool | None) -> None:
        self.table = replace(table, counts=table.counts.astype(float))  # quicker to count
        self.level = level
        self.seed = seed
        self.n_rows = table.n_rows
        self._position = {column: i for i, column in enumerate(smallest_first(table))}
        self.columns = tuple(name for name in table.names if name in self._position)
        self._progress = False if progress is False else None  # a bar only for a long round
        self._answers: dict[int, dict[Columns, bool]] = defaultdict(dict)  # by rank

    def at_most(self, column_sets: Sequence[Columns], rank: int) -> list[bool]:
        """Say for each set of columns whether the sample is consistent with this rank."""
        # Sorting each table's axes by size leaves few shapes, and so few and large batches.
        asked = [
            tuple(sorted(chosen, key=self._position.__getitem__)) for chosen in column_sets
        ]
        answers = self._answers[rank]
        by_shape = defaultdict(list)
        for columns in asked:
            if columns not in answers:
                by_shape[shape_of(self.table, columns)].append(columns)
        batches = []
        for shape, group in by_shape.items():
            size = max(1, BATCH_CELLS // prod(shape))
            batches += [group[first : first + size] for first in range(0, len(group), size)]

        for batch in track(batches, f"Testing rank {rank}", progress=self._progress):
            counts = np.array([self.table.contingency(columns) for columns in batch])
            verdicts = rank_test.rank_at_most(counts, rank, self.level, self._fit)
            answers.update(zip(batch, verdicts.tolist(), strict=True))
        return [answers[columns] for columns in asked]

    def _fit(self, tables: np.ndarray, rank: int, threshold: float) -> np.ndarray:
        """A quicker EM than `rank_test`'s, since only the verdict is wanted."""
        return fit_latent_classes(
            tables,
            rank,
            restarts=min(2 * rank, 8),
            tolerance=1e-3,
            max_cycles=300,
            threshold=threshold,
            seed=self.seed,
        ).expected
