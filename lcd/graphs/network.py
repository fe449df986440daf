"""A discrete Bayesian network: a DAG with a probability table at each node."""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lcd.graphs.equivalence import consistent_extension, topological_order
from lcd.graphs.graph import Graph, reached
from lcd.names import Name

if TYPE_CHECKING:  # only the methods that take or give a table of rows import these
    import pandas as pd
    from pgmpy.models import DiscreteBayesianNetwork

    from lcd.data import Data

Factor = tuple[tuple[Name, ...], np.ndarray]  # some nodes, and a table with an axis for each


class Network:
    """``tables[v]`` is P(v | parents), with an axis for each of ``parents[v]`` and v's last.

    Examples
    --------
    >>> network = Network(
    ...     parents={"rain": (), "wet": ("rain",)},
    ...     tables={"rain": [0.8, 0.2], "wet": [[0.9, 0.1], [0.2, 0.8]]},
    ... )
    >>> network.marginal(["wet"]).round(2).tolist()
    [0.76, 0.24]
    """

    def __init__(
        self,
        parents: Mapping[Any, Sequence[Name]],
        tables: Mapping[Any, Any],
        labels: Mapping[Any, Sequence[Hashable]] | None = None,
    ) -> None:
        self.parents = {node: tuple(parents.get(node, ())) for node in tables}
        self.tables = {node: np.asarray(table, dtype=float) for node, table in tables.items()}
        self.sizes = {node: table.shape[-1] for node, table in self.tables.items()}
        labels = labels or {}
        self.labels = {v: tuple(labels.get(v, range(k))) for v, k in self.sizes.items()}
        arrows = []
        for node, its_parents in self.parents.items():
            arrows += [(parent, node) for parent in its_parents]
        self.graph = Graph(tables, arrows)
        self._order = topological_order(self.graph)
        for node, table in self.tables.items():
            shape = tuple(self.sizes.get(v) for v in (*self.parents[node], node))
            if table.shape != shape:
                raise ValueError(f"The table of {node!r} has shape {table.shape}, not {shape}.")
            if not (table.min() >= 0 and np.abs(table.sum(axis=-1) - 1).max() < 1e-4):
                raise ValueError(f"Each row of the table of {node!r} must be a distribution.")

    @classmethod
    def fit(cls, data: Data, dag: Graph, equivalent_sample_size: float = 1.0) -> Network:
        """Posterior mean tables under the BDeu prior, for a DAG or one member of a class."""
        from lcd.data import Table, encode

        table = data if isinstance(data, Table) else encode(data, dag.nodes)
        dag = consistent_extension(dag)
        parents = {node: dag.parents(node) for node in dag.nodes}
        tables = {}
        for node in dag.nodes:
            seen = table.contingency([*parents[node], node])
            tables[node] = posterior_mean(seen, equivalent_sample_size)
        return cls(parents, tables, table.labels_of)

    def with_table(self, node: Name, table: np.ndarray) -> Network:
        """The same network with another table, of the same shape, at one node."""
        other = copy.copy(self)
        other.tables = self.tables | {node: table}
        return other

    def renamed(self, names: Mapping[Name, Name]) -> Network:
        """The same network with other names for some nodes."""
        new = {v: names.get(v, v) for v in self.tables}
        parents = {new[v]: tuple(map(new.get, own)) for v, own in self.parents.items()}
        tables = {new[v]: table for v, table in self.tables.items()}
        labels = {new[v]: own for v, own in self.labels.items()}
        return Network(parents, tables, labels)

    def sample(self, n: int, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        """Draw n rows by forward sampling: parents first, then their children."""
        import pandas as pd

        rng = np.random.default_rng(seed)
        codes: dict[Name, np.ndarray] = {}
        for node in self._order:
            # A row's state is the number of cumulative probabilities that its draw passes.
            cumulative = self.tables[node].cumsum(axis=-1)[..., :-1]
            by_row = cumulative[tuple(codes[parent] for parent in self.parents[node])]
            codes[node] = (rng.random((n, 1)) >= by_row).sum(axis=-1, dtype=np.int16)
        return pd.DataFrame(
            {v: pd.Index([*self.labels[v]]).take(codes[v]) for v in self.tables}
        )

    def marginal(self, columns: Sequence[Name]) -> np.ndarray:
        """The exact joint distribution of some nodes, with one axis each."""
        factors = [((*self.parents[v], v), self.tables[v]) for v in self.ancestors(columns)]
        scopes = [scope for scope, _ in factors]
        # Variable elimination: multiply the tables that hold v, and sum v out.
        for v, clique in cliques(scopes, self.sizes, columns).items():
            with_v = [(scope, table) for scope, table in factors if v in scope]
            factors = [(scope, table) for scope, table in factors if v not in scope]
            factors.append((clique[1:], _product(with_v, clique[1:])))
        return _product(factors, columns)

    def ancestors(self, nodes: Sequence[Name]) -> list[Name]:
        """These nodes and their ancestors, whose tables alone decide their distribution."""
        self.graph.check_nodes(*nodes)
        needed = reached(self.graph.pa, *nodes)
        return [node for node in self._order if node in needed]

    def conditional(self, node: Name, given: Sequence[Name]) -> np.ndarray:
        """P(node | given), as a table with the node's axis last."""
        joint = self.marginal([*given, node]) + 1e-300
        return joint / joint.sum(axis=-1, keepdims=True)

    def to_pgmpy(self, *, latents: Sequence[Name] = ()) -> DiscreteBayesianNetwork:
        """The same network as a pgmpy ``DiscreteBayesianNetwork``."""
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork

        model = DiscreteBayesianNetwork()
        model.add_nodes_from(self.graph.nodes)
        model.add_edges_from(self.graph.directed_edges)
        model.latents = set(latents)
        for node, parents in self.parents.items():
            cpd = TabularCPD(
                node,
                self.sizes[node],
                self.tables[node].reshape(-1, self.sizes[node]).T,
                evidence=list(parents) or None,
                evidence_card=[self.sizes[parent] for parent in parents] or None,
                state_names={v: list(self.labels[v]) for v in (node, *parents)},
            )
            model.add_cpds(cpd)
        return model

    def __repr__(self) -> str:
        return f"Network of {len(self.tables)} nodes\n{self.graph}"


def cliques(
    scopes: Sequence[Sequence[Name]], sizes: Mapping[Name, int], kept: Sequence[Name] = ()
) -> dict[Name, tuple[Name, ...]]:
    """An order in which to sum out all nodes but the kept, the cheapest first.

    Each node comes with those that it then shares a table with, itself included, in that order.
    """
    joined: dict[Name, set[Name]] = {}
    for scope in scopes:
        for v in scope:
            joined.setdefault(v, set()).update(scope)
    found = {}

    def cells(node: Name) -> int:
        return math.prod(sizes[u] for u in joined[node])

    costs = {v: cells(v) for v in joined if v not in kept}
    while costs:
        v = min(costs, key=costs.__getitem__)
        del costs[v]
        found[v] = joined.pop(v)
        for u in found[v] - {v}:
            joined[u] = (joined[u] | found[v]) - {v}
            if u in costs:
                costs[u] = cells(u)
    order = {v: i for i, v in enumerate([*found, *kept])}
    return {v: tuple(sorted(clique, key=order.__getitem__)) for v, clique in found.items()}


def _product(factors: Sequence[Factor], kept: Sequence[Name]) -> np.ndarray:
    """Multiply tables, and sum out the nodes that are not kept."""
    axes: dict[Name, int] = {}
    result: np.ndarray = np.ones(())
    for scope, table in factors:
        before = list(axes.values())
        own = [axes.setdefault(v, len(axes)) for v in scope]
        result = np.einsum(result, before, table, own, list(axes.values()))
    return np.einsum(result, list(axes.values()), [axes[v] for v in kept])


def posterior_mean(counts: np.ndarray, equivalent_sample_size: float) -> np.ndarray:
    """P(node | parents) under the BDeu prior, from a family's counts with the node last."""
    counts = counts + equivalent_sample_size / counts.size
    counts[counts.sum(axis=-1) == 0] = 1  # no data and no prior: uniform
    return counts / counts.sum(axis=-1, keepdims=True)
