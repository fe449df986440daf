"""What is known about a graph before the data are seen."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain, product

from lcd.graphs.arguments import Edges, Tiers, read_edges, read_tiers
from lcd.graphs.equivalence import apply_meek_rules, consistent_extension, equivalence_class
from lcd.graphs.graph import Edge, Graph, flipped, reached
from lcd.names import Name, listing, ordered
from lcd.options import check_whole


class Knowledge:
    """Required and forbidden arrows, time tiers and a limit on parents.

    An equivalence class agrees with the knowledge if one of its DAGs does.

    Parameters
    ----------
    nodes
        The names of all nodes.
    required, forbidden
        Pairs ``(cause, effect)``. Forbid both directions to keep two nodes apart.
    tiers
        Groups of nodes, earliest first. No arrow points from a later tier to an earlier
        one. A node in no tier is free, unless a tier is ``...``, which stands for them all.
    max_parents
        The most parents that a node may have.
    set_aside
        Names that are no longer nodes, and that `forbidden` and `tiers` may still hold.

    Raises
    ------
    ValueError
        If no DAG could agree. The message names the edges at fault.

    Examples
    --------
    >>> Knowledge(["age", "pay"], required=[("pay", "age")], tiers=[["age"], ["pay"]])
    Traceback (most recent call last):
    ValueError: Required edges point from a later tier to an earlier one: pay -> age. ...
    """

    def __init__(
        self,
        nodes: Sequence[Name],
        *,
        required: Edges = (),
        forbidden: Edges = (),
        tiers: Tiers = (),
        max_parents: int | None = None,
        set_aside: Collection[Name] = (),
    ) -> None:
        self.nodes = tuple(nodes)
        if len(set(nodes)) < len(nodes):
            raise ValueError("nodes holds a name twice. Give each node its own name.")
        self.max_parents = len(nodes) if max_parents is None else max_parents
        check_whole("max_parents", self.max_parents, 0)

        required = read_edges(required, "required")
        forbidden = read_edges(forbidden, "forbidden")
        groups = read_tiers(tiers)
        self._check_names("required", required)
        self._check_names("forbidden", forbidden, *set_aside)
        self._check_names("tiers", groups, *set_aside, ...)
        backwards = self._against_tiers(groups)

        self.required = set(required)
        heads = [b for _, b in self.required]
        onward = Graph(arcs=required).onward
        on_a_cycle = {(a, b) for a, b in required if a in reached(onward, b)}
        too_many = {(a, b) for a, b in required if heads.count(b) > self.max_parents}
        _refuse(self.required & set(forbidden), "are also forbidden")
        _refuse(self.required & backwards, "point from a later tier to an earlier one")
        _refuse(on_a_cycle, "form a cycle")
        _refuse(too_many, f"exceed max_parents={max_parents}")
        #: Every arrow that is ruled out. It is empty if nothing is known about the edges.
        self.forbidden = backwards.union(forbidden, flipped(required))

    def further_parents(
        self, y: Name, parents: Collection[Name], candidates: Iterable[Name]
    ) -> list[Name]:
        """The candidates that y may have beside these parents, if it may have these."""
        if len(parents) >= self.max_parents or self.forbidden.intersection(
            product(parents, [y])
        ):
            return []
        return [x for x in candidates if (x, y) not in self.forbidden]

    def graph(self, cpdag: Graph) -> Graph:
        """The class, with the arrows that the knowledge gives and those that follow."""
        return apply_meek_rules(self._oriented(cpdag)) if self.forbidden else cpdag

    def member(self, cpdag: Graph) -> Graph | None:
        """A DAG of the class that agrees with the knowledge, or None if none does."""
        if not self.forbidden:
            return consistent_extension(cpdag)
        try:
            dag = consistent_extension(self._oriented(cpdag))
        except ValueError:
            return None
        return dag if self.required <= dag.arcs and equivalence_class(dag) == cpdag else None

    def nearest(self, dag: Graph) -> Graph:
        """A DAG of the required arrows, and each edge of ``dag`` that still fits either way."""
        found = Graph(self.nodes, self.required)
        backwards = [(y, x) for x, y in dag.directed_edges]
        for x, y in [*dag.directed_edges, *backwards]:
            if self.further_parents(y, found.pa[y], [x]) and not found.leads_to(y, x):
                found = Graph(self.nodes, [(x, y)], arcs=found.arcs)
        return found

    def _oriented(self, cpdag: Graph) -> Graph:
        """Drop each direction that is ruled out, and with both an edge."""
        return Graph(self.nodes, arcs=cpdag.arcs - self.forbidden)

    def _check_names(
        self, argument: str, groups: Iterable[Iterable[Name]], *also: Name
    ) -> None:
        for name in chain(*groups):
            if name not in self.nodes + also:
                raise ValueError(
                    f"{argument} names {name!r}, which is not a column. "
                    f"Choose from {listing(self.nodes, 12)}."
                )

    def _against_tiers(self, groups: list[list[Name]]) -> set[Edge]:
        """The arrows that would point from a later tier to an earlier one."""
        unnamed = set(self.nodes).difference(*groups)
        backwards: set[Edge] = set()
        earlier: set[Name] = set()
        for group in groups:
            tier = set(group).intersection(self.nodes)
            if ... in group:
                tier |= unnamed
            if tier & earlier:
                twice = listing(ordered(tier & earlier))
                raise ValueError(f"tiers holds {twice} in two tiers. Keep one of them.")
            backwards.update(product(tier, earlier))
            earlier |= tier
        return backwards


def _refuse(edges: set[Edge], fault: str) -> None:
    """Name the required edges that have a fault, if any have."""
    if edges:
        listed = ", ".join(ordered(f"{a} -> {b}" for a, b in edges))
        raise ValueError(f"Required edges {fault}: {listed}. Drop an edge or relax the rule.")
