"""What the baselines share: how they read a table, and what they return."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lcd.data import Data, Missing, Name, Table, encode, warn
from lcd.graphs import Graph
from lcd.graphs.graph import AmongLatents
from lcd.result import Result

MAX_BASELINE_COLUMNS = 32
FEW_ROWS = 200


@dataclass(frozen=True, repr=False)
class BaselineResult(AmongLatents, Result):
    """What a baseline found.

    Attributes
    ----------
    clusters
        Each latent's columns. A hidden node deep in a latent tree may have none.
    graph
        The graph among the latents.
    unassigned
        The columns in no cluster, each with the reason.
    n_rows
        The number of rows used: those with no missing answer.
    """

    clusters: Mapping[Name, tuple[Name, ...]]
    graph: Graph
    unassigned: Mapping[Name, str]
    n_rows: int

    def _summary(self) -> str:
        lines = [f"{name}: {', '.join(map(str, its))}" for name, its in self.clusters.items()]
        lines += [f"{a} -> {b}" for a, b in self.graph.directed_edges]
        lines += [f"{a} -- {b}" for a, b in self.graph.undirected_edges]
        if self.unassigned:
            lines.append(f"unassigned: {', '.join(map(str, self.unassigned))}")
        return "\n".join(lines)


def read(data: Data, counts: Name | None, missing: Missing) -> tuple[Table, list[Name]]:
    """The complete rows of the columns that vary, and the names of those that do not."""
    table = encode(data, counts=counts, missing=missing).complete()
    constant = [name for name, size in zip(table.names, table.sizes, strict=True) if size < 2]
    if not 3 <= (m := len(table.names) - len(constant)) <= MAX_BASELINE_COLUMNS:
        raise ValueError(
            f"The baselines need 3 to {MAX_BASELINE_COLUMNS} columns that vary, and the data "
            f"have {m}. Choose other columns."
        )
    if table.n_rows < FEW_ROWS:
        warn(f"{table.n_rows} rows are too few for this method: it needs {FEW_ROWS} or more.")
    if constant:
        table = table.select(name for name in table.names if name not in constant)
    return table, constant


def report(
    table: Table,
    constant: Iterable[Name],
    clusters: Sequence[Sequence[int]],
    among: Graph,
    reason: str,
) -> BaselineResult:
    """Name the latents L1, L2, ... in column order. The nodes of `among` index `clusters`."""
    order = sorted(range(len(clusters)), key=lambda k: min(clusters[k], default=np.inf))
    prefix = "L"
    while any(f"{prefix}{i + 1}" in table.names for i in order):
        prefix += "L"
    name: dict[Name, Name] = {k: f"{prefix}{i}" for i, k in enumerate(order, start=1)}
    named = {name[k]: tuple(table.names[j] for j in sorted(clusters[k])) for k in order}
    graph = Graph(
        named,
        [(name[a], name[b]) for a, b in among.directed_edges],
        [(name[a], name[b]) for a, b in among.undirected_edges],
    )
    placed = {column for columns in named.values() for column in columns}
    unassigned = {column: reason for column in table.names if column not in placed}
    unassigned |= dict.fromkeys(constant, "it never varies")
    return BaselineResult(named, graph, unassigned, table.n_rows)
