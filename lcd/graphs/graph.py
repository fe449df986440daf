"""The one graph type: a DAG, a CPDAG, or anything between. And how two of them compare."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from lcd.graphs import export
from lcd.graphs.arguments import name_set, read_edges
from lcd.graphs.text import Edge as Edge
from lcd.graphs.text import parse, written
from lcd.names import Name, listing, ordered
from lcd.result import Result

if TYPE_CHECKING:  # the algorithms need none of these, so only an export imports one
    import networkx as nx
    import pandas as pd
    from pgmpy.base import PDAG

VERDICTS = ("agreed", "undecided", "reversed", "extra", "missing")
# An edge's mark, by whether it has an arc forwards and an arc backwards.
_MARKS = {(True, False): "->", (False, True): "<-", (True, True): "--", (False, False): ""}


@dataclass(frozen=True, init=False, repr=False)
class Graph(Result):
    """A partially directed graph. Nodes and edges are sorted, so equal graphs compare equal.

    ``latents`` are the nodes that figures and exports mark as hidden. A discovered graph has
    them already. They play no part in equality.

    The algorithms see a graph as sets. ``arcs`` has (a, b) for a -> b, and both (a, b) and
    (b, a) for a -- b. ``pa[y]``, ``ch[y]``, ``ne[y]`` and ``adj[y]`` are y's parents, children,
    neighbours and adjacent nodes. ``onward[y]`` has its children and neighbours together.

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
    arcs: frozenset[Edge]
    latents: tuple[Name, ...] = field(compare=False)

    def __init__(
        self,
        nodes: Iterable[Name] = (),
        directed_edges: Iterable[Edge] = (),
        undirected_edges: Iterable[Edge] = (),
        *,
        latents: Iterable[Name] = (),
        arcs: Iterable[Edge] = (),
    ) -> None:
        arrows = [(a, b) for a, b in directed_edges]
        lines = [(a, b) for a, b in undirected_edges]
        arcs = frozenset(arcs).union(arrows, lines, flipped(lines))
        for a, b in arrows + lines:
            if a == b:
                raise ValueError(f"An edge cannot join {a!r} to itself.")
        for a, b in arrows:
            if (b, a) in arcs:
                raise ValueError(f"{a!r} and {b!r} are joined twice, in different directions.")
        names = ordered({*nodes, *chain(*arcs)})
        hidden = ordered(name_set(latents).intersection(names))
        vars(self).update(nodes=names, arcs=arcs, latents=hidden)  # it is frozen

    @classmethod
    def parse(cls, text: str) -> Graph:
        """Read edges as we print them, such as ``"A -> B <- C, C -- D, E"``, or with → and ←.

        A name with a comma or an arrow in it goes in double quotes.
        """
        nodes, directed, undirected, bidirected = parse(text)
        if bidirected:
            a, b = bidirected[0]
            raise ValueError(
                f"A Graph has no edge such as {a} <-> {b}, which is from another tool's format "
                "or a model of traits. Write each edge as 'a -> b' or 'a -- b'."
            )
        return cls(nodes, directed, undirected)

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
        if isinstance(expected, str):
            expected = Graph.parse(expected).renamed({str(v): v for v in self.nodes})
        elif not isinstance(expected, Graph):
            expected = Graph(directed_edges=read_edges(expected, "expected"))
        self.check_nodes(*expected.nodes)

        lists: dict[str, tuple[Edge, ...]] = dict.fromkeys(VERDICTS, ())
        for edge in self.edges:
            lists[_verdict(self.mark(*edge), expected.mark(*edge))] += (edge,)
        lists["missing"] = tuple(edge for edge in expected.edges if not self.mark(*edge))
        return GraphComparison(self, expected, **lists)

    @cached_property
    def directed_edges(self) -> tuple[Edge, ...]:
        """Each (a, b) with a -> b."""
        return tuple(sorted(self.arcs - self._flipped, key=self.positions))

    @cached_property
    def undirected_edges(self) -> tuple[Edge, ...]:
        """Each (a, b) with a -- b, where a is the earlier node."""
        lines = set(map(ordered, self.arcs & self._flipped))
        return tuple(sorted(lines, key=self.positions))  # type: ignore[arg-type]

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The directed edges, and then the undirected ones."""
        return self.directed_edges + self.undirected_edges

    @cached_property
    def skeleton(self) -> frozenset[frozenset[Name]]:
        """The adjacent pairs, without directions."""
        return frozenset(map(frozenset, self.arcs))

    @cached_property
    def pa(self) -> dict[Name, set[Name]]:
        return self._by_tail(self._flipped - self.arcs)

    @cached_property
    def ch(self) -> dict[Name, set[Name]]:
        return self._by_tail(self.arcs - self._flipped)

    @cached_property
    def ne(self) -> dict[Name, set[Name]]:
        return self._by_tail(self.arcs & self._flipped)

    @cached_property
    def adj(self) -> dict[Name, set[Name]]:
        return self._by_tail(self.arcs | self._flipped)

    @cached_property
    def onward(self) -> dict[Name, set[Name]]:
        return self._by_tail(self.arcs)

    def parents(self, node: Name) -> tuple[Name, ...]:
        """The nodes with an arrow into this one."""
        self.check_nodes(node)
        return ordered(self.pa[node])

    def children(self, node: Name) -> tuple[Name, ...]:
        """The nodes that this one has an arrow into."""
        self.check_nodes(node)
        return ordered(self.ch[node])

    def neighbours(self, node: Name) -> tuple[Name, ...]:
        """The nodes joined to this one by an undirected edge."""
        self.check_nodes(node)
        return ordered(self.ne[node])

    def adjacents(self, node: Name) -> tuple[Name, ...]:
        """The nodes joined to this one by an edge of any kind."""
        return ordered(self.adj[node])

    def adjacent(self, a: Name, b: Name) -> bool:
        """Whether an edge of any kind joins the two."""
        self.check_nodes(a, b)
        return b in self.adj[a]

    def mark(self, a: Name, b: Name) -> str:
        """The edge from a to b, as ``"->"``, ``"<-"`` or ``"--"``. Empty if there is none."""
        return _MARKS[(a, b) in self.arcs, (b, a) in self.arcs]

    def leads_to(self, start: Name, end: Name) -> bool:
        """Whether arrows alone lead from one node to the other."""
        return end in reached(self.ch, start)

    def positions(self, names: Iterable[Name]) -> list[int]:
        """Where each of these stands in ``nodes``."""
        return list(map(self.nodes.index, names))

    def renamed(self, names: Mapping[Name, Name]) -> Graph:
        """The same graph with other names for some nodes."""
        new = {v: names.get(v, v) for v in self.nodes}
        arrows = [(new[a], new[b]) for a, b in self.directed_edges]
        lines = [(new[a], new[b]) for a, b in self.undirected_edges]
        return Graph(new.values(), arrows, lines, latents=[new[v] for v in self.latents])

    def to_networkx(self) -> nx.DiGraph:
        """A DiGraph. An undirected edge becomes two arcs, each with ``directed=False``."""
        import networkx as nx

        digraph = nx.DiGraph()
        digraph.add_nodes_from(self.nodes)
        digraph.add_nodes_from(self.latents, latent=True)
        digraph.add_edges_from(self.directed_edges, directed=True)
        for a, b in self.undirected_edges:
            digraph.add_edges_from([(a, b), (b, a)], directed=False)
        return digraph

    def to_pgmpy(self) -> PDAG:
        """A pgmpy ``PDAG``, whose ``to_dag()`` picks one member of the class."""
        from pgmpy.base import PDAG

        pdag = PDAG(list(self.directed_edges), list(self.undirected_edges))
        pdag.add_nodes_from(self.nodes)
        pdag.latents = set(self.latents)
        return pdag

    def to_edge_table(self) -> pd.DataFrame:
        """One row per edge, with the columns ``source``, ``target`` and ``directed``."""
        import pandas as pd

        rows = [(a, b, b in self.ch[a]) for a, b in self.edges]
        return pd.DataFrame(rows, columns=["source", "target", "directed"])

    def to_adjacency(self) -> pd.DataFrame:
        """A labelled matrix: 1 in row a, column b for a -> b, and in both cells for a -- b."""
        import networkx as nx

        return nx.to_pandas_adjacency(self.to_networkx(), dtype=int)

    def to_dot(self, *, latents: Iterable[Name] = ()) -> str:
        """Text in Graphviz's DOT language, with its own and these ``latents`` as ellipses."""
        return export.to_dot(self, self.hidden(latents))

    def to_dagitty(self, *, latents: Iterable[Name] = ()) -> str:
        """Text in dagitty's syntax, with its own and these ``latents`` marked as such."""
        return export.to_dagitty(self, self.hidden(latents))

    def check_nodes(self, *nodes: Name) -> None:
        """Refuse a name that is not a node."""
        for node in nodes:
            if node not in self.nodes:
                raise ValueError(f"There is no node {node!r}; there are {listing(self.nodes)}.")

    def hidden(self, latents: Iterable[Name] = ()) -> set[Name]:
        """The graph's own latents, and one or more others."""
        return name_set(latents).union(self.latents)

    def edge_text(self, edge: Edge) -> str:
        """An edge as it is printed."""
        return f" {self.mark(*edge)} ".join(map(written, edge))

    @cached_property
    def _flipped(self) -> set[Edge]:
        return flipped(self.arcs)

    def _by_tail(self, arcs: Iterable[Edge]) -> dict[Name, set[Name]]:
        heads: dict[Name, set[Name]] = {node: set() for node in self.nodes}
        for tail, head in arcs:
            heads[tail].add(head)
        return heads

    def _summary(self) -> str:
        lines = list(map(self.edge_text, self.edges))
        alone = [written(node, alone=True) for node in self.nodes if not self.adj[node]]
        if alone:
            lines.append(f"(no edges: {', '.join(alone)})")
        return "\n".join(lines) or "(no nodes)"


def flipped(arcs: Iterable[Edge]) -> set[Edge]:
    """Each arc, turned round."""
    return {(b, a) for a, b in arcs}


def reached(
    steps: Mapping[Name, Set[Name]], *starts: Name, blocked: Set[Name] = frozenset()
) -> set[Name]:
    """The starts, and the nodes to which ``steps`` lead from them, avoiding the blocked."""
    seen = set(starts)
    stack = list(starts)
    while stack:
        for node in steps[stack.pop()]:
            if node not in seen and node not in blocked:
                seen.add(node)
                stack.append(node)
    return seen


@dataclass(frozen=True, repr=False)
class GraphComparison(Result):
    """What :meth:`lcd.Graph.compare` returns. Each pair with an edge is in one of five lists.

    Attributes
    ----------
    found, expected
        The two graphs.
    agreed, undecided, reversed
        The edges that both have: with the same mark, with an arrow in only one, and with
        opposite arrows. They are listed as ``found`` has them.
    extra, missing
        The edges that only ``found`` has, and those that only ``expected`` has.
    """

    found: Graph
    expected: Graph
    agreed: tuple[Edge, ...]
    undecided: tuple[Edge, ...]
    reversed: tuple[Edge, ...]
    extra: tuple[Edge, ...]
    missing: tuple[Edge, ...]

    @property
    def counts(self) -> dict[str, int]:
        """The length of each list."""
        return {verdict: len(getattr(self, verdict)) for verdict in VERDICTS}

    @property
    def shd(self) -> int:
        """The structural Hamming distance, or number of pairs that are not ``agreed``."""
        return sum(self.counts.values()) - len(self.agreed)

    @property
    def f1(self) -> float:
        """The harmonic mean of the adjacencies' precision and recall. It ignores arrows."""
        shared = len(self.found.skeleton & self.expected.skeleton)
        total = len(self.found.skeleton) + len(self.expected.skeleton)
        return 2 * shared / total if total else 1.0

    def _summary(self) -> str:
        counts = ", ".join(f"{n} {verdict}" for verdict, n in self.counts.items())
        lines = [f"{counts} (SHD {self.shd}, adjacency F1 {self.f1:.2f})"]
        for verdict in VERDICTS[1:]:
            graph = self.expected if verdict == "missing" else self.found
            edges = ", ".join(map(graph.edge_text, getattr(self, verdict)))
            if edges:
                lines.append(f"{verdict}: {edges}")
        return "\n  ".join(lines)


def _verdict(found: str, expected: str) -> str:
    """What to call an edge that was found with one mark, and expected with another."""
    if not expected:
        return "extra"
    if found == expected:
        return "agreed"
    return "undecided" if "--" in (found, expected) else "reversed"


class AmongLatents:
    """For a result with ``clusters`` and a ``graph``: the graph learns its latents."""

    def __post_init__(self: Any) -> None:
        object.__setattr__(self, "graph", replace(self.graph, latents=tuple(self.clusters)))

    @property
    def used_columns(self: Any) -> tuple[Name, ...]:
        observed = [v for v in self.graph.nodes if v not in self.clusters]
        return tuple(dict.fromkeys(chain(*self.clusters.values(), observed)))
