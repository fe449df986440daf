"""Which nodes the graph has, and what is known of it before the search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lcd.data import Table
from lcd.graphs import Graph
from lcd.graphs.equivalence import equivalence_class
from lcd.graphs.gains import EdgeGain, VStructureScores
from lcd.graphs.knowledge import Knowledge
from lcd.latent.criteria import price_of_edge
from lcd.latent.structure.assumed import Assumed
from lcd.latent.structure.dags import Dag, member_of
from lcd.latent.structure.evidence import EdgeTests, Evidence
from lcd.latent.structure.search import Structure, find_structure, given_structure
from lcd.names import Name


@dataclass(frozen=True)
class Problem:
    """The latents that have columns, the rows, and what the user says of the graph.

    ``hidden_parents`` has, for each latent without columns, the latents that measure it as
    columns would. Those have no other edge, so they take no part in the search. ``inflation``
    is the factor by which misfit multiplies every variance.
    """

    latents: tuple[Name, ...]
    table: Table
    assumed: Assumed = field(default_factory=Assumed)
    hidden_parents: Mapping[Name, tuple[Name, ...]] = field(default_factory=dict)
    inflation: float = 1.0
    progress: bool | None = False

    @property
    def nodes(self) -> list[Name]:
        """All of them, in the order in which a ``Dag`` numbers them."""
        return [*self.latents, *self.assumed.observed, *self.hidden_parents]

    def price_of_edge(self, df: int) -> float:
        """In units of a chi-square that has been divided by the inflation."""
        return price_of_edge(self.table.total, df, self.inflation)

    @property
    def parent_of(self) -> dict[Name, Name]:
        """The hidden parent of each latent that measures one."""
        return {v: parent for parent, own in self.hidden_parents.items() for v in own}

    @property
    def fixed_arrows(self) -> Dag:
        """The same, by number."""
        number = self.nodes.index
        return {number(v): (number(parent),) for v, parent in self.parent_of.items()}

    @property
    def searched(self) -> list[Name]:
        """The nodes whose edges are to be found."""
        return [node for node in self.nodes if node not in self.parent_of]

    def with_parent(self, parent: Name, children: Sequence[Name]) -> "Problem":
        """The same problem with one more hidden parent."""
        return replace(self, hidden_parents={**self.hidden_parents, parent: tuple(children)})

    def evidence(self, tests: EdgeTests) -> Evidence:
        """What a kind's tests say of these nodes."""
        return Evidence(tests, self.nodes, self.table, self.inflation)

    def quick_dag(self, tests: EdgeTests) -> Dag:
        """The DAG that a quick search finds, whatever the user believes."""
        worth = self.evidence(tests).worth
        found = find_structure(worth, Knowledge(self.searched), self.progress, widely=False)
        return self.dag(found.graph)

    def structure(
        self,
        worth: EdgeGain,
        widely: bool = True,
        first: Graph | None = None,
        v_structure_scores: VStructureScores | None = None,
    ) -> Structure:
        """The graph as given, or as ``find_structure`` finds it, over all the nodes."""
        if self.assumed.graph is not None:

            def worth_as_assumed(x: Name, y: Name, parents: Sequence[Name]) -> float:
                held = self.assumed.held_fixed(x, y, parents)
                return np.nan if held is None else worth(x, y, tuple(held))

            return given_structure(worth_as_assumed, self.assumed.graph, self.nodes)
        latents = [v for v in self.searched if v not in self.assumed.observed]
        knowledge = self.assumed.lifted(self.parent_of).knowledge(latents)
        found = find_structure(
            worth, knowledge, self.progress, widely, first, v_structure_scores
        )
        if not self.hidden_parents:
            return found

        downwards = [(parent, child) for child, parent in self.parent_of.items()]
        graphs = tuple(
            Graph(self.nodes, [*graph.directed_edges, *downwards], graph.undirected_edges)
            for graph in found.open_graphs
        )
        whole = given_structure(worth, graphs[0], self.nodes)
        places = [self.nodes.index(node) for node in found.nodes]
        whole.chances[np.ix_(places, places)] = found.chances
        return whole._replace(open_graphs=graphs)

    def dag(self, graph: Graph) -> Dag:
        """The member of a class on which it is fitted.

        It is the same whichever member was found or given, so that no table's form can favour
        an arrow.
        """
        nodes = self.nodes
        fixed = self.fixed_arrows
        cpdag = equivalence_class(graph)
        dag = {
            y: tuple(x for x in parents if x not in fixed)
            for y, parents in member_of(cpdag, nodes).items()
            if y not in fixed
        }
        return dag | fixed
