"""The one graph type: a DAG, a CPDAG, or anything between."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import pandas as pd

from lcd.graphs import export
from lcd.graphs import text as graph_text
from lcd.names import Name, listing, ordered
from lcd.result import Result

if TYPE_CHECKING:
    import networkx as nx

    from lcd.graphs.comparison import GraphComparison

Edge = tuple[Name, Name]


@dataclass(frozen=True, init=False, repr=False)
class Graph(Result):
    """A partially directed graph. Nodes and edges are sorted, so equal graphs compare equal.

    ``latents`` are the nodes that figures and exports mark as hidden. A discovered graph has
    them already. They play no part in equality.

    Examples
    --------
    >>> graph = Graph(directed_edges=[("lung", "either")], undirected_edges=[("smoke", "lung")])
    >>> print(graph)
    lung -> either
    lung -- smoke
    >>> graph == Graph.parse("smoke -- lung -> either")
    True
    """

    nodes: tuple[Name, ...]
    directed_edges: tuple[Edge, ...]
    undirected_edges: tuple[Edge, ...]
    latents: tuple[Name, ...] = field(default=(), compare=False)

    def __init__(
        self,
        nodes: Iterable[Name] = (),
        directed_edges: Iterable[Edge] = (),
        undirected_edges: Iterable[Edge] = (),
        *,
        latents: Iterable[Name] = (),
    ) -> None:
        arrows, lines = (
            [(a, b) for a, b in directed_edges],
            [(a, b) for a, b in undirected_edges],
        )
        names = ordered({*nodes, *chain(*arrows, *lines)})
        rank = {name: i for i, name in enumerate(names)}

        def tidy(edges: Iterable[Edge]) -> tuple[Edge, ...]:
            return tuple(sorted(set(edges), key=lambda edge: (rank[edge[0]], rank[edge[1]])))

        lines = [(a, b) if rank[a] < rank[b] else (b, a) for a, b in lines]
        object.__setattr__(self, "nodes", names)
        object.__setattr__(self, "directed_edges", tidy(arrows))
        object.__setattr__(self, "undirected_edges", tidy(lines))
        hidden = self._hidden(latents)
        object.__setattr__(self, "latents", tuple(v for v in names if v in hidden))
        seen: set[frozenset[Name]] = set()
        for a, b in self.directed_edges + self.undirected_edges:
            if a == b:
                raise ValueError(f"An edge cannot join {a!r} to itself.")
            if frozenset((a, b)) in seen:
                raise ValueError(f"{a!r} and {b!r} are joined twice, in different directions.")
            seen.add(frozenset((a, b)))

    @classmethod
    def parse(cls, text: str) -> Graph:
        """Read edges as we print them, such as ``"A -> B <- C, C -- D, E"``.

        A name with a comma or an arrow in it goes in double quotes.
        """
        return cls(*graph_text.parse(text))

    def compare(self, expected: Graph | str | Iterable[Edge]) -> GraphComparison:
        """This graph against the one that you expected, as counts and as a picture.

        ``expected`` may be text, or pairs ``(cause, effect)``. A node that it leaves out is
        expected to have no edge.

        Examples
        --------
        >>> Graph.parse("A -> B -- C, D -> C").compare("A -> B -> C, A -> D")
        1 agreed, 1 undecided, 0 reversed, 1 extra, 1 missing (SHD 3, adjacency F1 0.67)
          undecided: B -- C
          extra: D -> C
          missing: A -> D
        """
        from lcd.graphs.comparison import compare
        from lcd.graphs.knowledge import read_edges

        if isinstance(expected, str):
            expected = Graph.parse(expected).renamed({str(v): v for v in self.nodes})
        elif not isinstance(expected, Graph):
            expected = Graph(directed_edges=read_edges(expected, "expected"))
        return compare(self, expected)

    def parents(self, node: Name) -> tuple[Name, ...]:
        """The nodes with an arrow into this one."""
        self._check(node)
        return tuple(a for a, b in self.directed_edges if b == node)

    def children(self, node: Name) -> tuple[Name, ...]:
        """The nodes that this one has an arrow into."""
        self._check(node)
        return tuple(b for a, b in self.directed_edges if a == node)

    def neighbours(self, node: Name) -> tuple[Name, ...]:
        """The nodes joined to this one by an undirected edge."""
        self._check(node)
        return tuple(a if b == node else b for a, b in self.undirected_edges if node in (a, b))

    def adjacent(self, a: Name, b: Name) -> bool:
        """Whether an edge of any kind joins the two."""
        self._check(a, b)
        return frozenset((a, b)) in self.skeleton

    @cached_property
    def skeleton(self) -> frozenset[frozenset[Name]]:
        """The adjacent pairs, without directions."""
        return frozenset(map(frozenset, self.directed_edges + self.undirected_edges))

    def renamed(self, names: Mapping[Name, Name]) -> Graph:
        """The same graph with other names for some nodes."""
        arrows, lines = (
            [(names.get(a, a), names.get(b, b)) for a, b in edges]
            for edges in (self.directed_edges, self.undirected_edges)
        )
        nodes, latents = ([names.get(v, v) for v in own] for own in (self.nodes, self.latents))
        return Graph(nodes, arrows, lines, latents=latents)

    def to_networkx(self) -> nx.DiGraph:
        """A DiGraph. An undirected edge becomes two arcs, each with ``directed=False``."""
        return export.to_networkx(self)

    def to_pgmpy(self) -> Any:
        """A pgmpy ``PDAG``, whose ``to_dag()`` picks one member of the class."""
        return export.to_pgmpy(self)

    def to_edge_table(self) -> pd.DataFrame:
        """One row per edge, with the columns ``source``, ``target`` and ``directed``."""
        return export.to_edge_table(self)

    def to_adjacency(self) -> pd.DataFrame:
        """A labelled matrix: 1 in row a, column b for a -> b, and in both cells for a -- b."""
        return export.to_adjacency(self)

    def to_dot(self, *, latents: Iterable[Name] = ()) -> str:
        """Text in Graphviz's DOT language, with its own and these ``latents`` as ellipses."""
        return export.to_dot(self, self._hidden(latents))

    def to_dagitty(self, *, latents: Iterable[Name] = ()) -> str:
        """Text in dagitty's syntax, with its own and these ``latents`` marked as such."""
        return export.to_dagitty(self, self._hidden(latents))

    def _check(self, *nodes: Name) -> None:
        for node in nodes:
            if node not in self.nodes:
                raise ValueError(f"There is no node {node!r}; there are {listing(self.nodes)}.")

    def _hidden(self, latents: Iterable[Name]) -> set[Name]:
        return {*self.latents, *([latents] if isinstance(latents, str) else latents)}

    def _summary(self) -> str:
        joined = set(chain(*self.skeleton))
        alone = [node for node in self.nodes if node not in joined]
        return graph_text.lines_of(self.directed_edges, self.undirected_edges, alone)


class AmongLatents:
    """For a result with ``clusters`` and a ``graph``: the graph learns its latents."""

    def __post_init__(self: Any) -> None:
        object.__setattr__(self, "graph", replace(self.graph, latents=tuple(self.clusters)))
