"""The scores of a search on a table, as natural logarithms: BDeu, BIC, and a prior on edges."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache, partial
from numbers import Real

import numpy as np
from scipy.special import logit, xlogy

from lcd.data import Data, Missing, Name, Table, encode
from lcd.data.counting import count
from lcd.graphs import Graph, consistent_extension
from lcd.graphs.arguments import Edges, read_edges
from lcd.graphs.equivalence import topological_order
from lcd.graphs.gains import Score
from lcd.names import ordered
from lcd.papers import bdeu as paper
from lcd.scoring.counting import PackedColumns, family_counts, n_cells, stacked


def bdeu(
    data: Data,
    edges: Edges | Graph,
    equivalent_sample_size: float = 1.0,
    *,
    counts: Name | None = None,
    missing: Missing = (),
) -> float:
    """The BDeu score of a DAG: the natural logarithm of the data's probability under it.

    Parameters
    ----------
    data
        Categorical columns. Every column is a node. Rows with a missing answer are left
        out, with a warning.
    edges
        Pairs ``(parent, child)``, or a graph. Equivalent DAGs score alike, so a class will do.
    equivalent_sample_size
        The weight of the prior, in rows.
    counts, missing
        A column of frequencies, and the labels that mean "no answer".

    Examples
    --------
    >>> import pandas as pd
    >>> days = pd.DataFrame({"rain": [0, 0, 0, 1, 1, 1], "wet": [0, 0, 0, 1, 1, 1]})
    >>> round(bdeu(days, []), 2), round(bdeu(days, [("rain", "wet")]), 2)
    (-10.64, -7.28)
    """
    sample_size = check_sample_size(equivalent_sample_size)
    table = encode(data, counts=counts, missing=missing).complete()
    if not isinstance(edges, Graph):
        dag = Graph(table.names, read_edges(edges, "edges"))
    elif edges.undirected_edges:
        dag = consistent_extension(edges)
    else:
        dag = edges
    topological_order(dag)  # refuses a cycle
    dag = Graph(table.names + dag.nodes, dag.arcs)
    return paper.bdeu(dag, partial(family_counts, stacked([table], dag.nodes)), sample_size)


def check_sample_size(value: object) -> float:
    """The equivalent sample size as a float, if it is one."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(
            f"equivalent_sample_size must be a positive number, such as 1, not {value!r}."
        )
    return float(value)


class TableScore(Score, ABC):
    """A local score F(parents and node) - F(parents), where F sums over a table's cells.

    BDeu and BIC both have this form. It is the reason that they score equivalent DAGs alike,
    and it lets families share their terms.
    """

    cost_per_cell = 0.0  # what F pays for each cell of the table

    def __init__(self, table: Table) -> None:
        self.table = table
        self._packed = PackedColumns(table)
        self._term = cache(self._term_of)
        self._sizes = np.array(table.sizes, dtype=float)
        self._column_of = np.repeat(range(len(table.sizes)), table.sizes)  # each category's

    @abstractmethod
    def cell_terms(self, counts: np.ndarray, n_cells: float | np.ndarray) -> np.ndarray:
        """What each count adds to F, in a table of ``n_cells``. An empty cell adds nothing."""

    def __call__(self, node: Name, parents: Sequence[Name]) -> float:
        return self._term(ordered([*parents, node])) - self._term(ordered(parents))

    def additions(
        self, node: Name, parents: Sequence[Name], extras: Sequence[Name]
    ) -> np.ndarray:
        family_cells = n_cells(self.table, [*parents, node])
        if not self._packed.worth_using(family_cells, len(extras)):
            return super().additions(node, parents, extras)
        counts = self._packed.against_all(node, parents)  # (j, k, categories)
        with_node = self._terms(counts.reshape(-1, counts.shape[2]), family_cells)
        without_node = self._terms(counts.sum(axis=1), n_cells(self.table, parents))
        return (with_node - without_node)[[self.table.position[x] for x in extras]]

    def _term_of(self, columns: Sequence[Name]) -> float:
        """F of a set of columns."""
        counts = count(self.table, (), given=columns)
        size = float(n_cells(self.table, columns))
        return float(
            self.cell_terms(counts[counts > 0], size).sum() - self.cost_per_cell * size
        )

    def _terms(self, counts: np.ndarray, size: int) -> np.ndarray:
        """F of a set with each column added, from counts (its cell, any column's category)."""
        wider = size * self._sizes  # (columns,)
        by_category = self.cell_terms(counts, wider[self._column_of]).sum(axis=0)
        return np.bincount(self._column_of, by_category) - self.cost_per_cell * wider


class BDeu(TableScore):
    """The log marginal likelihood, under a prior spread evenly over each family's cells."""

    def __init__(self, table: Table, equivalent_sample_size: float = 1.0) -> None:
        super().__init__(table)
        self.equivalent_sample_size = equivalent_sample_size

    def cell_terms(self, counts: np.ndarray, n_cells: float | np.ndarray) -> np.ndarray:
        return paper.log_rising_factorial(self.equivalent_sample_size / n_cells, counts)


class BIC(TableScore):
    """The maximised log-likelihood, less half of log n for each free parameter."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.cost_per_cell = math.log(table.total) / 2

    def cell_terms(self, counts: np.ndarray, n_cells: float | np.ndarray) -> np.ndarray:
        return xlogy(counts, counts)


class Posterior(Score):
    """log P(rows | graph) + log P(graph), up to a constant, if edges are independent a priori.

    ``log_odds`` are those of an edge: one number, or a symmetric matrix over the columns.
    Equivalent DAGs join the same pairs, so the prior treats them alike.
    """

    def __init__(self, likelihood: Score, table: Table, log_odds: float | np.ndarray) -> None:
        self.likelihood = likelihood
        self._position = table.position
        self._log_odds = np.broadcast_to(log_odds, [len(table.names)] * 2)

    def __call__(self, node: Name, parents: Sequence[Name]) -> float:
        return self.likelihood(node, parents) + self._odds(node, parents).sum()

    def additions(
        self, node: Name, parents: Sequence[Name], extras: Sequence[Name]
    ) -> np.ndarray:
        prior = self._odds(node, parents).sum() + self._odds(node, extras)
        return self.likelihood.additions(node, parents, extras) + prior

    def _odds(self, node: Name, others: Sequence[Name]) -> np.ndarray:
        return self._log_odds[self._position[node], [self._position[x] for x in others]]


def sparse_bdeu(table: Table, equivalent_sample_size: float) -> Posterior:
    """BDeu, under a prior that expects as many edges as columns (Jones et al. 2005).

    BDeu expects even shares, so it pays a column of rare answers a little for almost any
    parent (Steck 2008). Among many pairs that makes many false edges, and this prior ends them.
    """
    return Posterior(BDeu(table, equivalent_sample_size), table, sparse_log_odds(table))


def sparse_log_odds(table: Table) -> float:
    """The prior log odds of an edge between two of p columns. Its chance is 2 / (p - 1)."""
    p = sum(size > 1 for size in table.sizes)
    return logit(2 / max(p - 1, 4))  # and at most a half
