"""The scores of a search on a table, as natural logarithms: BDeu, BIC, and a prior on edges."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Real

import numpy as np
from scipy.special import logit, xlogy

from lcd.data import Data, Missing, Name, Table, encode
from lcd.graphs import Graph, consistent_extension
from lcd.graphs.arguments import Edges, read_edges
from lcd.graphs.equivalence import topological_order
from lcd.graphs.gains import Score
from lcd.papers import bdeu as paper
from lcd.scoring.counting import PackedColumns, as_sample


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
    if isinstance(edges, Graph):
        dag = consistent_extension(edges) if edges.undirected_edges else edges
    else:
        dag = Graph(directed_edges=read_edges(edges, "edges"))
    for node in topological_order(dag):  # refuses a cycle
        table.index(node)  # refuses an unknown column
    return paper.bdeu(as_sample([table]), Graph(table.names, dag.directed_edges), sample_size)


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

    def __init__(self, table: Table) -> None:
        self.table = table
        self._sample = as_sample([table])
        self._packed = PackedColumns(self._sample)
        self._position = {name: j for j, name in enumerate(table.names)}
        self._sizes = np.array(table.sizes)
        self._known: dict[frozenset[Name], float] = {}

    @abstractmethod
    def cell_terms(self, counts: np.ndarray, n_cells: float | np.ndarray) -> np.ndarray:
        """What each count adds to F, in a table of ``n_cells``. An empty cell adds nothing."""

    def cost_per_cell(self) -> float:
        """What F pays for the size of the table."""
        return 0.0

    def __call__(self, node: Name, parents: Sequence[Name]) -> float:
        return self._term(frozenset([*parents, node])) - self._term(frozenset(parents))

    def additions(
        self, node: Name, parents: Sequence[Name], extras: Sequence[Name]
    ) -> np.ndarray:
        q = paper.n_cells(self._sample, parents)
        r = self._sample.sizes[node]
        if not self._packed.worth_using(q * r, len(extras)):
            return super().additions(node, parents, extras)
        counts = self._packed.against_all(node, parents)  # (j, k, categories)
        with_node = self._terms(counts.reshape(-1, counts.shape[-1]), q * r)
        without_node = self._terms(counts.sum(axis=1), q)
        wanted = [self._position[name] for name in extras]
        return (with_node - without_node)[wanted]

    def _term(self, columns: frozenset[Name]) -> float:
        """F of a set of columns."""
        if columns not in self._known:
            in_order = sorted(columns, key=self._position.__getitem__)  # to round alike
            cell, _ = paper.number_cells(self._sample, in_order)
            counts = np.bincount(cell, self._sample.frequencies[0])
            n_cells = float(paper.n_cells(self._sample, columns))
            fit = self.cell_terms(counts[counts > 0], n_cells).sum()
            self._known[columns] = float(fit - self.cost_per_cell() * n_cells)
        return self._known[columns]

    def _terms(self, counts: np.ndarray, n_cells: int) -> np.ndarray:
        """F of a set with each column added, from counts (its cell, any column's category)."""
        wider = float(n_cells) * self._sizes  # (columns,)
        by_category = self.cell_terms(counts, np.repeat(wider, self._sizes)).sum(axis=0)
        first_categories = np.cumsum(self._sizes) - self._sizes
        return np.add.reduceat(by_category, first_categories) - self.cost_per_cell() * wider


class BDeu(TableScore):
    """The log marginal likelihood, under a prior spread evenly over each family's cells."""

    def __init__(self, table: Table, equivalent_sample_size: float = 1.0) -> None:
        super().__init__(table)
        self.equivalent_sample_size = equivalent_sample_size

    def cell_terms(self, counts: np.ndarray, n_cells: float | np.ndarray) -> np.ndarray:
        return paper.log_rising_factorial(self.equivalent_sample_size / n_cells, counts)


class BIC(TableScore):
    """The maximised log-likelihood, less half of log n for each free parameter."""

    def cell_terms(self, counts: np.ndarray, n_cells: float | np.ndarray) -> np.ndarray:
        return xlogy(counts, counts)

    def cost_per_cell(self) -> float:
        return math.log(self.table.total) / 2


class Posterior(Score):
    """log P(rows | graph) + log P(graph), up to a constant, if edges are independent a priori.

    ``log_odds`` are those of an edge: one number, or a symmetric matrix over ``names``.
    Equivalent DAGs join the same pairs, so the prior treats them alike.
    """

    def __init__(
        self, likelihood: Score, names: Sequence[Name], log_odds: float | np.ndarray
    ) -> None:
        self.likelihood = likelihood
        self._position = {name: j for j, name in enumerate(names)}
        self._log_odds = np.broadcast_to(log_odds, (len(names), len(names)))

    def __call__(self, node: Name, parents: Sequence[Name]) -> float:
        return self.likelihood(node, parents) + math.fsum(self._odds(node, parents))

    def additions(
        self, node: Name, parents: Sequence[Name], extras: Sequence[Name]
    ) -> np.ndarray:
        prior = self._odds(node, parents).sum() + self._odds(node, extras)
        return self.likelihood.additions(node, parents, extras) + prior

    def _odds(self, node: Name, others: Sequence[Name]) -> np.ndarray:
        row = self._log_odds[self._position[node]]
        return row[[self._position[name] for name in others]]


def sparse_bdeu(table: Table, equivalent_sample_size: float) -> Posterior:
    """BDeu, under a prior that expects as many edges as columns (Jones et al. 2005).

    BDeu expects even shares, so it pays a column of rare answers a little for almost any
    parent (Steck 2008). Among many pairs that makes many false edges, and this prior ends them.
    """
    return Posterior(BDeu(table, equivalent_sample_size), table.names, sparse_log_odds(table))


def sparse_log_odds(table: Table) -> float:
    """The prior log odds of an edge between two of p columns. Its chance is 2 / (p - 1)."""
    p = sum(size > 1 for size in table.sizes)
    return logit(2 / max(p - 1, 4))  # and at most a half
