"""What the user says of the graph: its observed nodes, and some of its arrows or all."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, permutations

from lcd.data import DataError
from lcd.data.table import check_known
from lcd.graphs import Graph, consistent_extension, d_separated
from lcd.graphs.arguments import Edges, Tiers, read_edges, read_tiers
from lcd.graphs.equivalence import topological_order
from lcd.graphs.knowledge import Knowledge
from lcd.graphs.text import parse
from lcd.latent.constants import FEWEST_CHILDREN
from lcd.names import Name, listing, ordered


@dataclass(frozen=True)
class Assumed:
    """The arguments of ``discover_latents`` that have these names, checked.

    ``confounded`` has the pairs that the text of ``graph`` joins by ``<->``.
    """

    observed: tuple[Name, ...] = ()
    required: Sequence[tuple[Name, Name]] = ()
    forbidden: Sequence[tuple[Name, Name]] = ()
    tiers: Sequence[Sequence[Name]] = ()
    graph: Graph | None = None
    confounded: Sequence[tuple[Name, Name]] = ()

    def knowledge(self, latents: Sequence[Name]) -> Knowledge:
        """The knowledge about these latents and then the observed columns."""
        nodes = [*latents, *self.observed]
        for argument, names in self.named.items():
            if unknown := [name for name in names if name not in nodes]:
                raise ValueError(
                    f"{argument} names {listing(unknown)}, but the nodes of the graph are "
                    f"{listing(nodes, 12) or 'none'}. To name a latent, give it in clusters."
                )
        return Knowledge(
            nodes, required=self.required, forbidden=self.forbidden, tiers=self.tiers
        )

    def hidden_parents(
        self, clusters: Mapping[Name, Sequence[Name]]
    ) -> dict[Name, tuple[Name, ...]]:
        """For each given latent that has no columns, the latents that measure it.

        Those are its children that have no other edge.
        """
        graph = self.graph or Graph()
        found = {}
        for parent, columns in clusters.items():
            if columns:
                continue
            children = graph.children(parent) if parent in graph.nodes else ()
            found[parent] = tuple(
                child
                for child in children
                if clusters.get(child) and graph.adjacents(child) == (parent,)
            )
            if len(found[parent]) < FEWEST_CHILDREN:
                raise ValueError(
                    f"In clusters, {parent!r} has no columns, so graph must point it to three "
                    "or more latents that have no other edge. Add those arrows, or some "
                    "columns."
                )
        return found

    def lifted(self, parent_of: Mapping[Name, Name]) -> "Assumed":
        """With each hidden parent in place of its children, in the tier of the earliest."""
        tiers = []
        placed: set[Name] = set()
        for tier in self.tiers:
            nodes = dict.fromkeys(parent_of.get(node, node) for node in tier)
            tiers.append([node for node in nodes if node not in placed])
            placed.update(nodes)
        forbidden = [pair for pair in self.forbidden if parent_of.keys().isdisjoint(pair)]
        return replace(self, forbidden=forbidden, tiers=tiers)

    def allowed_arrows(self, latents: Sequence[Name]) -> set[tuple[Name, Name]]:
        """The arrows among these latents and the observed columns that are not ruled out."""
        knowledge = self.knowledge(latents)
        return set(permutations(knowledge.nodes, 2)) - knowledge.forbidden

    def given_edges(self, graph: Graph) -> set[frozenset[Name]]:
        """The edges of a result's graph that were given, or whose arrows were."""
        if self.graph is not None:
            return set(graph.skeleton)
        allowed = self.allowed_arrows([v for v in graph.nodes if v not in self.observed])
        return {frozenset((a, b)) for a, b in graph.directed_edges if (b, a) not in allowed}

    def held_fixed(self, x: Name, y: Name, parents: Sequence[Name]) -> Sequence[Name] | None:
        """What to hold fixed to test an edge between x and y. None if nothing will do.

        In a DAG the later node's other ``parents`` will. A ``<->`` is a hidden cause of its two
        nodes, and may open a path through those. Then the pair's ancestors block every other
        path if any nodes do (Richardson and Spirtes 2002).
        """
        if self.graph is None or not self.confounded:
            return parents
        edges = [edge for edge in self.graph.directed_edges if {*edge} != {x, y}]
        for pair in self.confounded:
            edges += [(frozenset(pair), node) for node in pair]
        dag = Graph([*dict.fromkeys([*self.graph.nodes, x, y])], edges)
        others = [v for v in self.graph.nodes if v not in (x, y)]
        ancestors = [v for v in others if dag.leads_to(v, x) or dag.leads_to(v, y)]
        return next(
            (held for held in (parents, ancestors) if d_separated(dag, x, y, held)), None
        )

    @property
    def named(self) -> dict[str, list[Name]]:
        """The nodes that each argument speaks of, if it speaks of any."""
        named = {
            "required": list(chain(*self.required)),
            "forbidden": list(chain(*self.forbidden)),
            "tiers": [node for node in chain(*self.tiers) if node is not ...],
            "graph": list(self.graph.nodes if self.graph else ()),
        }
        return {argument: nodes for argument, nodes in named.items() if nodes}


def read_assumed(
    columns: Sequence[Name],
    clusters: Mapping[Name, Sequence[Name]] | None,
    observed: Iterable[Name],
    required: Edges,
    forbidden: Edges,
    tiers: Tiers,
    graph: Graph | str | Edges | None,
) -> Assumed:
    """Refuse whatever can be seen to be wrong before the latents are found."""
    observed = [observed] if isinstance(observed, str | int) else list(observed)
    check_known(observed, columns)
    for latent, own in (clusters or {}).items():
        if both := [x for x in own if x in observed]:
            raise ValueError(
                f"Column {listing(both)} is both observed and in the cluster of {latent!r}. A "
                "column either measures a latent or is a node of the graph: choose one."
            )
    given, confounded = (None, []) if graph is None else _read_graph(graph)
    assumed = Assumed(
        ordered(set(observed)),
        read_edges(required, "required"),
        read_edges(forbidden, "forbidden"),
        read_tiers(tiers),
        given,
        confounded,
    )
    if graph is not None and (others := [key for key in assumed.named if key != "graph"]):
        raise ValueError(f"graph fixes every edge, so {others[0]} has no use. Give only one.")
    latents = list(clusters or ())
    for argument, names in assumed.named.items():
        for name in names:
            if name in observed or name in latents:
                continue
            if name in columns:
                raise DataError(
                    f"{argument} names the column {name!r}, which is no node of the graph. To "
                    "make it one, list it in observed.",
                    see=["observed"],
                )
            if clusters is None and re.fullmatch(r"L+\d+", str(name)):
                latents.append(name)  # the search may find it
    assumed.knowledge(latents)
    return assumed


def _read_graph(graph: Graph | str | Edges) -> tuple[Graph, list[tuple[Name, Name]]]:
    """The graph, and the pairs that it joins by ``<->``."""
    confounded: list[tuple[Name, Name]] = []
    if isinstance(graph, str):
        nodes, directed, undirected, bidirected = parse(graph)
        graph = Graph(dict.fromkeys(nodes), directed, undirected)
        confounded = read_pairs(bidirected, "graph")
        if confounded and undirected:
            raise ValueError(
                "A graph with <-> must give every other edge its direction, and "
                "{} -- {} has none. Write it as -> or as <->.".format(*undirected[0])
            )
    elif not isinstance(graph, Graph):
        graph = Graph(directed_edges=read_edges(graph, "graph"))
    topological_order(Graph(graph.nodes, graph.directed_edges))  # names a cycle
    consistent_extension(graph)
    return graph, confounded


def read_pairs(pairs: Edges, argument: str) -> list[tuple[Name, Name]]:
    """Each pair once, whichever way round it is written."""
    found = {frozenset(pair): pair for pair in read_edges(pairs, argument)}
    if alone := [pair[0] for names, pair in found.items() if len(names) == 1]:
        raise ValueError(f"{argument} joins {listing(alone)} to itself. Name two.")
    return list(found.values())
