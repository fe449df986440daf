"""What the baselines share: how they read a table, and what they return."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf

from lcd.data import Data, Missing, Name, Table, encode, warn
from lcd.data.warning import TooFewRowsWarning
from lcd.graphs import Graph
from lcd.graphs.graph import AmongLatents, Edge
from lcd.names import commas, latent_names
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
        lines = [f"{name}: {commas(its)}" for name, its in self.clusters.items()]
        lines += map(self.graph.edge_text, self.graph.edges)
        if self.unassigned:
            lines.append(f"unassigned: {commas(self.unassigned)}")
        return "\n".join(lines)


def read(data: Data, counts: Name | None, missing: Missing) -> tuple[Table, list[Name]]:
    """The complete rows of the columns that vary, and the names of those that do not."""
    table = encode(data, counts=counts, missing=missing).complete()
    varying = [name for name in table.names if len(table.labels_of[name]) > 1]
    if not 3 <= len(varying) <= MAX_BASELINE_COLUMNS:
        raise ValueError(
            f"The baselines need 3 to {MAX_BASELINE_COLUMNS} columns that vary, and the data "
            f"have {len(varying)}. Choose other columns."
        )
    if table.n_rows < FEW_ROWS:
        warn(
            f"{table.n_rows} rows are too few for this method: it needs {FEW_ROWS} or more.",
            TooFewRowsWarning,
        )
    return table.select(varying), [name for name in table.names if name not in varying]


def report(
    table: Table,
    constant: Iterable[Name],
    clusters: Mapping[Name, Sequence[int]],
    arcs: Iterable[Edge],
    reason: str,
) -> BaselineResult:
    """Name the latents L1, L2, ... in column order. `arcs` join the keys of `clusters`."""
    order = sorted(clusters, key=lambda k: min(clusters[k], default=inf))
    names: dict[Name, Name] = dict(
        zip(order, latent_names(len(order), table.names), strict=True)
    )
    named = {}
    for k in order:
        named[names[k]] = tuple(table.names[j] for j in sorted(clusters[k]))
    placed = set().union(*named.values())
    unassigned = {column: reason for column in table.names if column not in placed}
    unassigned |= dict.fromkeys(constant, "it never varies")
    graph = Graph(clusters, arcs=arcs).renamed(names)
    return BaselineResult(named, graph, unassigned, table.n_rows)
