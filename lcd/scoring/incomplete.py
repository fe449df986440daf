"""Learning a graph from rows with gaps, by structural EM (Friedman 1998).

The E step fills each gap several times over, with draws from the current network given the rest
of its row. The M step is the ordinary search, on those rows with each copy at its share of the
weight. This is sound if whether a cell is missing depends only on cells that are not.

Filled gaps bear out the graph that filled them. From the empty graph, a column that a tenth of
the people answered would stay without edges. So EM starts from what the answers alone show.

It has no vector of parameters to extrapolate, so ``lcd.network.em`` cannot drive it.
"""

from collections.abc import Callable

import numpy as np

from lcd.data import Name, Table, warn
from lcd.data.counting import count
from lcd.graphs import Graph
from lcd.graphs.greedy import Search, greedy_search_by_gain
from lcd.graphs.knowledge import Knowledge
from lcd.graphs.network import posterior_mean
from lcd.papers.bdeu import local_score
from lcd.progress import track
from lcd.scoring.counting import n_cells, recoded
from lcd.scoring.scores import sparse_log_odds

COPIES = 5  # of a row with gaps
ENOUGH_ROWS = 100_000  # there are fewer copies if they would pass this
MAX_ROWS_WITH_GAPS = 5_000_000
ROUNDS = 8  # searches, at most
SWEEPS = 5  # passes over the gaps between two searches


def structural_em(
    table: Table,
    search: Callable[[Table], Search],
    sample_size: float,
    seed: int,
    progress: bool | None = False,
) -> Table:
    """The table with its gaps filled, under the graph on which ``search`` settles."""
    if not table.has_gaps:
        return table
    rows = FilledRows(table, sample_size, seed)
    rows.redraw(available_case_dag(table, sample_size), rows.given)
    graphs_seen = []
    for _ in track(range(ROUNDS), "Structural EM", progress=progress):
        found = search(rows.table)
        if found.graph in graphs_seen:
            break
        graphs_seen.append(found.graph)
        rows.redraw(found.dag, rows.table)
    return recoded(rows.table, table.labels)


def available_case_dag(table: Table, sample_size: float) -> Graph:
    """GES, with each edge weighed on the rows that answer its whole family."""
    log_odds = sparse_log_odds(table)

    def gain(x: Name, y: Name, others: tuple[Name, ...]) -> float:
        counts = count(table, [x, y], given=others)  # (others, x, y)
        by_parents = counts.reshape(-1, counts.shape[2])
        with_x = local_score(by_parents, n_cells(table, [x, *others]), sample_size)
        without_x = local_score(counts.sum(axis=1), n_cells(table, others), sample_size)
        return with_x - without_x + log_odds

    return greedy_search_by_gain(gain, Knowledge(table.names), progress=False).dag


def warn_of_pairs_apart(table: Table) -> None:
    """Filling cannot join two columns that nobody answered together."""
    if not table.has_gaps:
        return
    answered = (table.codes >= 0).astype(np.float32)  # (rows, columns)
    apart = np.argwhere(np.triu(answered.T @ answered == 0, 1))
    if len(apart):
        first, second = (table.names[j] for j in apart[0])
        others = f", nor do {len(apart) - 1:,} more pairs" if len(apart) > 1 else ""
        warn(
            f"Columns {first!r} and {second!r} share no rows{others}. The data cannot say if "
            "such a pair has an edge, so read nothing into its absence."
        )


class FilledRows:
    """``table`` has the complete rows, and copies of each other row with its gaps filled."""

    def __init__(self, given: Table, sample_size: float, seed: int) -> None:
        self.sample_size = sample_size
        self.rng = np.random.default_rng(seed)
        given = _commonest_first(given)
        self.given = given
        people = given.headcounts
        has_gaps = (given.codes < 0).any(axis=1)
        n_with_gaps = int(people[has_gaps].sum())
        if n_with_gaps > MAX_ROWS_WITH_GAPS:
            raise ValueError(
                f"{n_with_gaps:,} rows have gaps, and the limit is {MAX_ROWS_WITH_GAPS:,}. "
                "Take a sample."
            )
        per_person = np.clip(ENOUGH_ROWS // n_with_gaps, 1, COPIES)
        copies = np.where(has_gaps, people * per_person, 1)
        self.codes = np.repeat(given.codes.T, copies, axis=1)  # (columns, rows)
        self.gaps = [np.flatnonzero(column < 0) for column in self.codes]
        weights = np.repeat(given.counts / copies, copies)
        self.codes[self.codes < 0] = 0  # until the first draw
        self.table = Table(given.names, given.labels, self.codes.T, weights)  # sees each draw

    def redraw(self, dag: Graph, fitted_to: Table) -> None:
        for _ in range(SWEEPS):
            self._sweep(dag, fitted_to)

    def _sweep(self, dag: Graph, fitted_to: Table) -> None:
        """Fit the DAG's tables, and draw each gap given its Markov blanket (Gibbs sampling)."""
        log_tables = {}
        for node in self.table.names:
            family = (*dag.parents(node), node)
            chances = posterior_mean(fitted_to.contingency(family), self.sample_size)
            log_tables[tuple(map(self.table.index, family))] = np.log(chances)

        for y, gaps in enumerate(self.gaps):
            # The largest of the log probabilities, each with Gumbel noise, is a draw.
            belief = self.rng.gumbel(size=(len(gaps), self.table.sizes[y]))
            for columns, log_table in log_tables.items():
                if y in columns:
                    others = tuple(self.codes[x, gaps] for x in columns if x != y)
                    belief += np.moveaxis(log_table, columns.index(y), -1)[others]
            self.codes[y, gaps] = belief.argmax(axis=1)


def _commonest_first(table: Table) -> Table:
    """Order each column's categories by their counts, so that no draw depends on a label."""
    labels = []
    for name, own in table.labels_of.items():
        order = np.argsort(-table.contingency([name]), stable=True)
        labels.append(tuple(own[k] for k in order))
    return table.relabelled(labels)
