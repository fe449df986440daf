"""Random models for the latent benchmark.

The slides do not say how their tables were drawn. Ours has one knob, ``gap``: how far, at
least, a change of one parent's state moves its child's distribution.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from lcd.graphs import Graph, Network
from lcd.graphs.equivalence import topological_order
from lcd.names import Name, ordered
from lcd.options import check_choice

STRUCTURES = {
    "SM1": Graph.parse("L1 -> L2"),
    "SM2": Graph.parse("L1 -> L2 -> L3"),
    "SM3": Graph.parse("L1 -> L2 -> L4, L1 -> L3 -> L4"),
    "Collider": Graph.parse("L1 -> L2 <- L3"),
    "Star": Graph.parse("L1 -> L2, L1 -> L3, L1 -> L4"),
}
SMALLEST_ENTRY = 0.05
MAX_REDRAWS = 2_000


@dataclass(frozen=True)
class LatentTruth:
    """A planted model: the whole network, each latent's children, and the latents' DAG."""

    network: Network
    clusters: Mapping[Name, tuple[Name, ...]]
    structure: Graph

    @property
    def columns(self) -> tuple[Name, ...]:
        return ordered(v for v in self.network.tables if v not in self.clusters)

    def sample(self, n: int, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        """n rows of the observed columns."""
        return self.network.sample(n, seed)[list(self.columns)]


def latent_model(
    structure: str | Graph,
    *,
    children: int | Sequence[int] = 3,
    n_states: int | Sequence[int] = 2,
    n_categories: int | Sequence[int] = 3,
    gap: float = 0.3,
    child_gap: float | None = None,
    observed: Sequence[Name] = (),
    shuffle: bool = True,
    seed: int | np.random.Generator = 0,
) -> LatentTruth:
    """Draw tables for a DAG of latents, each with pure children.

    ``children`` is 3 for the slides' MM1 and 4 for MM2. It and ``n_states`` may be given per
    latent, and ``n_categories`` per column. With ``shuffle`` a column's name says nothing
    about its parent; without it, X1 to X3 are the children of L1, and so on. The children
    may have a ``child_gap`` of their own. Nodes that are ``observed`` are columns themselves,
    and have no children; ``n_states`` counts for them too.

    Examples
    --------
    >>> latent_model("SM1", shuffle=False).clusters
    {'L1': ('X1', 'X2', 'X3'), 'L2': ('X4', 'X5', 'X6')}
    """
    dag = named_structure(structure, STRUCTURES)
    rng = np.random.default_rng(seed)
    latents = [node for node in dag.nodes if node not in observed]
    latent_of = np.repeat(range(len(latents)), children)  # (columns,)
    numbers = rng.permutation(len(latent_of)) if shuffle else range(len(latent_of))

    parents = {node: dag.parents(node) for node in dag.nodes}
    sizes = dict(zip(parents, np.full(len(parents), n_states).tolist(), strict=True))
    tables = {}
    for node, its_parents in parents.items():
        tables[node] = random_table([sizes[v] for v in its_parents], sizes[node], gap, rng)

    if child_gap is not None:
        gap = child_gap
    categories = np.full(len(latent_of), n_categories).tolist()
    for number, i, size in zip(numbers, latent_of, categories, strict=True):
        column = f"X{number + 1}"
        parents[column] = (latents[i],)
        tables[column] = random_table([sizes[latents[i]]], size, gap, rng)
    network = Network(parents, tables)
    clusters = {v: ordered(network.graph.ch[v] - dag.ch[v]) for v in latents}
    return LatentTruth(network, clusters, dag)


def named_structure(structure: str | Graph, known: Mapping[str, Graph]) -> Graph:
    """Read an argument that is a DAG, or the name of one."""
    if not isinstance(structure, str):
        topological_order(structure)  # refuses a cycle, and an edge without a direction
        return structure
    check_choice("structure", structure, known)
    return known[structure]


def random_table(
    parent_sizes: Sequence[int],
    size: int,
    gap: float | Sequence[float],
    rng: np.random.Generator,
) -> np.ndarray:
    """Flat Dirichlet rows, redrawn until no entry is rare and each parent moves them by gap."""
    floor = SMALLEST_ENTRY if parent_sizes else max(SMALLEST_ENTRY, 0.5 / size)
    spare = 1 - floor * size
    gaps = np.full(len(parent_sizes), gap)
    for _ in range(MAX_REDRAWS if spare > 0 else 0):
        # A flat Dirichlet given that no entry is under the floor is a shrunken flat Dirichlet.
        tables = floor + spare * rng.dirichlet(np.ones(size), (256, *parent_sizes))
        good = np.ones(len(tables), dtype=bool)
        for axis, k in enumerate(parent_sizes):
            # Average over the other parents' states: (k, tables, size).
            rows = (
                np.moveaxis(tables, axis + 1, 0).reshape(k, len(tables), -1, size).mean(axis=2)
            )
            for first, second in combinations(rows, 2):
                total_variation = np.abs(first - second).sum(axis=1) / 2
                good &= total_variation >= gaps[axis]
        if good.any():
            return tables[good.argmax()]
    raise ValueError(
        f"Found no table of {size} categories under parents of {list(parent_sizes)} states "
        f"with gap {gap} and no entry under {floor}. Lower gap, or use fewer parents or states."
    )
