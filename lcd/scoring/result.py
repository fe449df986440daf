"""What a score-based search returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from lcd.data import Data, Missing, Name, Table, code_rows
from lcd.data.missing import declared
from lcd.graphs import Graph, Network
from lcd.graphs.doubts import EdgeDoubts
from lcd.graphs.greedy import Search, Step
from lcd.graphs.network import posterior_mean
from lcd.network import Inference
from lcd.result import Result

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

LIKELY = 0.5  # the summary lists an absent edge that so many resamples have


@dataclass(frozen=True, kw_only=True, repr=False)
class GESResult(Result):
    """The equivalence class that a greedy search found.

    Attributes
    ----------
    graph
        The CPDAG, with any further arrows that prior knowledge implies.
    dag
        One DAG of the class. Its arrows on undirected edges are arbitrary.
    score
        The score of ``dag``.
    steps
        The moves in order. Each has ``operator``, ``x``, ``y``, ``subset`` and ``gain``, and
        the ``score`` and ``graph`` after it.
    n_rows
        The number of rows used.
    strengths
        With ``bootstrap``, a row for each pair that is joined in the graph or in a resample.
        ``strength`` is the share of resamples that join ``source`` and ``target``. It is the
        sum of ``forward`` (source -> target), ``backward`` and ``undirected``. ``in_graph``
        marks the edges of ``graph``. A chance edge can have a high ``strength``, since every
        resample inherits the accident. ``probability`` allows for that: it estimates the
        chance that the two are really adjacent, and errs on the low side.
    """

    graph: Graph
    dag: Graph
    score: float = field(compare=False)  # rounding differs between codings of one table
    steps: tuple[Step, ...]
    n_rows: int
    equivalent_sample_size: float
    table: Table = field(compare=False)
    strengths: pd.DataFrame | None = field(default=None, compare=False)
    missing: Missing = field(default=(), compare=False)  # as declared, for new rows
    _rows: Table | None = field(default=None, compare=False)  # ``table``, with its gaps filled
    _network: Network | None = field(default=None, compare=False)  # if saved, without rows

    @classmethod
    def from_search(
        cls,
        search: Search,
        table: Table,
        rows: Table,
        equivalent_sample_size: float,
        missing: Missing,
        **more: object,
    ) -> Self:
        """Gather a search, its table, and the complete rows that it scored."""
        return cls(
            **search._asdict(),
            n_rows=table.n_rows,
            equivalent_sample_size=equivalent_sample_size,
            table=table,
            missing={name: declared(name, missing) for name in table.names},
            _rows=rows,
            **more,  # type: ignore[arg-type]
        )

    @property
    def used_columns(self) -> tuple[Name, ...]:
        return self.graph.nodes

    @property
    def edges(self) -> pd.DataFrame:
        """A row for each edge of ``graph``, from ``source`` to ``target``.

        ``directed`` marks the arrows. ``assumed`` marks those that were given and not found:
        by ``required``, ``forbidden`` or ``tiers``, or by what follows from them.

        With ``bootstrap`` it has the columns of ``strengths`` too, and ``support``, the number
        that a figure shows. That is ``probability``, or for an arrow ``forward`` if it is less.
        """
        assumed = self.steps[-1].assumed if self.steps else ()
        edges = self.graph.to_edge_table().astype({"directed": bool})
        edges["assumed"] = np.array([edge in assumed for edge in self.graph.edges], dtype=bool)
        if self.strengths is None:
            return edges
        rated = self.strengths[self.strengths.in_graph].drop(columns="in_graph")
        edges = edges.merge(rated.astype(edges.dtypes[["source", "target"]]))
        direction = edges.forward.where(edges.directed, 1.0)
        return edges.assign(support=np.minimum(edges.probability, direction))

    def to_network(self) -> Network:
        """``dag`` with its probability tables: posterior means under the BDeu prior.

        After a transfer, the tables draw on the sources as far as the method borrowed.
        """
        if self._network is not None:
            return self._network
        names = self.table.names
        parents = {node: self.dag.parents(node) for node in names}
        tables = {node: self._fit_table(node, [*parents[node], node]) for node in names}
        return Network(parents, tables, self.table.labels_of)

    def to_pgmpy(self) -> "DiscreteBayesianNetwork":
        """The same fitted network as a pgmpy ``DiscreteBayesianNetwork``."""
        return self.to_network().to_pgmpy()

    def log_probability(self, rows: Data, *, missing: Missing | None = None) -> pd.Series:
        """The natural logarithm of each new row's probability under ``to_network()``.

        Gaps are summed out, and a category that the fit never saw is refused. By default
        ``missing`` is what it was in the fit. Of two results, the one with the higher mean on
        rows that neither has seen is the better model of them.
        """
        codes = self.code(rows, missing=missing)
        network = self.to_network()
        logs = np.zeros(len(codes))
        if len(codes):
            logs = Inference(network, self.table.names, codes).log_likelihoods(network.tables)
        index = rows.index if isinstance(rows, pd.DataFrame) else None
        return pd.Series(logs, index, name="log_probability")

    def code(self, rows: Data, *, missing: Missing | None = None) -> np.ndarray:
        """New rows as positions among ``table``'s labels, with -1 for a gap."""
        return code_rows(
            rows,
            self.table.names,
            self.table.labels,
            missing=self.missing if missing is None else missing,
            codebook=self.record.codebook,
        )

    def is_blank(self, rows: Data, missing: Missing | None = None) -> np.ndarray:
        """Whether each row answers none of the columns."""
        return self.code(rows, missing=missing).max(axis=1, initial=-1) < 0

    def _fit_table(self, node: Name, family: Sequence[Name]) -> np.ndarray:
        """P(node | parents), with an axis for each of the family."""
        return posterior_mean(self._counts(family), self.equivalent_sample_size)

    def _counts(self, family: Sequence[Name]) -> np.ndarray:
        return (self._rows or self.table).contingency(family)

    @property
    def edge_doubts(self) -> EdgeDoubts:
        edges = {(x.source, x.target): x for x in self.edges.itertuples()}
        assumed = [pair for pair, edge in edges.items() if edge.assumed]
        if self.strengths is None:
            return EdgeDoubts(self.graph, assumed=assumed)
        absent = self.strengths[~self.strengths.in_graph & (self.strengths.strength >= LIKELY)]
        return EdgeDoubts(
            self.graph,
            edge={pair: edge.probability for pair, edge in edges.items()},
            arrow={pair: edge.forward for pair, edge in edges.items() if edge.directed},
            assumed=assumed,
            unknown=list(zip(absent.source, absent.target, strict=True)),
        )

    def _summary(self) -> str:
        steps = "1 step" if len(self.steps) == 1 else f"{len(self.steps)} steps"
        doubts = self.edge_doubts
        lines = repr(self.graph).split("\n")  # the edges come first
        for i, edge in enumerate(self.graph.edges):
            remark = doubts.remark(edge, below=np.inf)
            if remark:
                lines[i] += f"  ({remark})"
        lines += [f"absent, but in many resamples: {a} and {b}" for a, b in doubts.unknown]
        return "\n".join([f"Score {self.score:,.2f} on {self.n_rows:,} rows, {steps}", *lines])


def describe_shares(title: str, shares: pd.DataFrame) -> str:
    """A variables-by-sources table as further lines of a result's text."""
    if shares.empty:
        return ""
    return f"\n\n{title}\n" + shares.to_string(float_format="{:.2f}".format, line_width=88)
