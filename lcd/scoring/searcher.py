"""One greedy search on one table: what ``ges`` and the transfer methods do alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from lcd.data import Table, TooFewRowsWarning, warn
from lcd.graphs.arguments import Edges, Tiers
from lcd.graphs.gains import LocalScore, VStructureScores
from lcd.graphs.greedy import Search, greedy_equivalence_search
from lcd.graphs.knowledge import Knowledge
from lcd.scoring.incomplete import structural_em
from lcd.scoring.scores import sparse_bdeu

FEW_ROWS = 30


class Learned(NamedTuple):
    """What a search found, and the complete rows that it scored: any gaps are filled."""

    search: Search
    rows: Table


@dataclass(frozen=True)
class Searcher:
    """The settings of a search. ``ges`` describes them."""

    knowledge: Knowledge
    sample_size: float
    turning: bool = False
    thorough: bool = False
    seed: int = 0
    progress: bool | None = False

    def learn(
        self,
        table: Table,
        score_of: Callable[[Table], LocalScore],
        v_structures: VStructureScores | None = None,
    ) -> Learned:
        """Fill any gaps, and search under the score that ``score_of`` builds on the rows."""
        quick = replace(self, thorough=False, progress=False)

        def m_step(rows: Table) -> Search:
            return quick.search(score_of(rows), v_structures)

        rows = structural_em(table, m_step, self.sample_size, self.seed, self.progress)
        return Learned(self.search(score_of(rows), v_structures), rows)

    def learn_alone(self, table: Table) -> Learned:
        """What ``ges`` finds by default."""
        return self.learn(table, lambda rows: sparse_bdeu(rows, self.sample_size))

    def search(self, score: LocalScore, v_structures: VStructureScores | None = None) -> Search:
        return greedy_equivalence_search(
            self.knowledge.nodes,
            score,
            knowledge=self.knowledge,
            turning=self.turning,
            thorough=self.thorough,
            v_structure_scores=v_structures,
            progress=self.progress,
        )


def knowledge_of(
    table: Table,
    given: Table,
    required: Edges,
    forbidden: Edges,
    tiers: Tiers,
    max_parents: int | None,
) -> Knowledge:
    """The user's knowledge of ``table``, which is ``given`` without its empty columns."""
    return Knowledge(
        table.names,
        required=required,
        forbidden=forbidden,
        tiers=tiers,
        max_parents=max_parents,
        set_aside=set(given.names) - set(table.names),
    )


def warn_of_few_rows(table: Table) -> None:
    """Warn if a search has too few rows to be trusted."""
    sizes = sorted([1, *table.sizes])
    largest_pair = sizes[-1] * sizes[-2]  # cells, which the first move must weigh
    needed = max(FEW_ROWS, 2 * largest_pair, sum(size > 1 for size in sizes))
    if table.total < needed:
        warn(
            f"Too few rows for a reliable search: {table.total:,.0f}, where these columns call "
            f"for at least {needed:,}. Expect missing and false edges. Merge rare categories, "
            f"or use fewer columns.",
            TooFewRowsWarning,
        )
