"""Planted latent classes in a second population, which differs in a known way."""

from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np

from lcd.experiments.latent_models import LatentTruth, random_table
from lcd.graphs import Graph, Network
from lcd.names import Name


def with_shifted_column(truth: LatentTruth, column: Name, shift: float) -> LatentTruth:
    """In each state, move this much chance from the column's commonest answer to its rarest."""
    table = truth.network.tables[column].copy()
    for row in table:
        rarest = row.argmin()
        row[row.argmax()] -= shift
        row[rarest] += shift
    return replace(truth, network=truth.network.with_table(column, table))


def with_other_edge(truth: LatentTruth, gap: float, rng: np.random.Generator) -> LatentTruth:
    """Pick two latents. Remove their edge or else add one, and redraw the child's table."""
    order = list(nx.topological_sort(truth.structure.to_networkx()))
    pairs = list(combinations(order, 2))
    edge = pairs[rng.integers(len(pairs))]
    structure = Graph(truth.structure.nodes, {*truth.structure.directed_edges} ^ {edge})
    network = truth.network
    child = edge[1]
    parents = structure.parents(child)
    table = random_table([network.sizes[v] for v in parents], network.sizes[child], gap, rng)
    network = Network(network.parents | {child: parents}, network.tables | {child: table})
    return replace(truth, network=network, structure=structure)
