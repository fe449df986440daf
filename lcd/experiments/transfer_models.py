"""The transfer benchmark's generator: the paper's Section 4.1, and a hostile case."""

from itertools import permutations

import numpy as np

from lcd.data import Table
from lcd.graphs import Graph, Network

HOSTILE_CHANGE = 0.9


def related_network(
    network: Network, change: float, n_rows: int, seed: int | np.random.Generator = 0
) -> Network:
    """Add k random edges, delete k of the original ones, and refit the tables.

    Parameters
    ----------
    network
        The true network.
    change
        The paper's pMod. k is this share of the edges, rounded, and at least 1 unless
        ``change`` is 0.
    n_rows
        The size of the sample of the true network on which the tables are fitted.

    Examples
    --------
    >>> from lcd.experiments.networks import asia
    >>> related = related_network(asia(), 0.4, 1000)
    >>> len(related.graph.skeleton - asia().graph.skeleton)
    3
    """
    rng = np.random.default_rng(seed)
    dag = _changed(network.graph, change, rng)
    # We code the rows ourselves, since `encode` would forget a category that the sample lacks.
    codes = Network(network.parents, network.tables).sample(n_rows, rng)
    names, labels = zip(*network.labels.items(), strict=True)
    fitted = Network.fit(Table(names, labels, codes.to_numpy(), np.ones(n_rows)), dag)
    return Network(fitted.parents, {v: fitted.tables[v] for v in names}, network.labels)


def hostile_network(
    network: Network, n_rows: int, seed: int | np.random.Generator = 0
) -> Network:
    """Change 90% of the edges, and give each node that gained a parent a random table.

    For two categories, each row's probability is uniform on [0.05, 0.95]. For more, each
    entry is, and the row is then normalised.
    """
    rng = np.random.default_rng(seed)
    related = related_network(network, HOSTILE_CHANGE, n_rows, rng)
    for node, old in related.tables.items():
        if related.graph.pa[node] - network.graph.pa[node]:
            table = rng.uniform(0.05, 0.95, old.shape)
            if network.sizes[node] == 2:
                table[..., 0] = 1 - table[..., 1]
            related = related.with_table(node, table / table.sum(axis=-1, keepdims=True))
    return related


def _changed(dag: Graph, change: float, rng: np.random.Generator) -> Graph:
    """Add k arrows that close no cycle, and then delete k of the original ones."""
    if not 0 <= change <= 1:
        raise ValueError(f"change must be a share of the edges, from 0 to 1, not {change!r}.")
    original = dag.directed_edges
    k = round(change * len(original))
    if change and original:
        k = max(k, 1)
    arrows = list(original)
    pairs = list(permutations(dag.nodes, 2))
    for i in rng.permutation(len(pairs)):
        a, b = pairs[i]
        if len(arrows) == len(original) + k:
            break
        if (a, b) not in arrows and not Graph(dag.nodes, arrows).leads_to(b, a):
            arrows.append((a, b))
    deleted = {original[i] for i in rng.permutation(len(original))[:k]}
    return Graph(dag.nodes, set(arrows) - deleted)
