"""The errors of Tables 2 and 3. The slides only name them: the definitions are ours."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from math import comb
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from lcd.experiments.latent_models import LatentTruth
from lcd.graphs import Graph, cpdag
from lcd.names import Name

Clusters = Mapping[Any, Sequence[Name]]


def shared_columns(true: Clusters, found: Clusters) -> np.ndarray:
    """How many columns each two clusters have in common, as (found, true)."""
    shared = [len(set(a).intersection(b)) for a, b in product(found.values(), true.values())]
    return np.array(shared, dtype=int).reshape(len(found), len(true))


def match_latents(true: Clusters, found: Clusters) -> dict[Name, Name]:
    """Pair found latents with true ones, one to one, by most shared children."""
    shared = shared_columns(true, found)
    pairs = np.transpose(linear_sum_assignment(shared, maximize=True))
    return {list(found)[i]: list(true)[j] for i, j in pairs if shared[i, j]}


def latent_errors(
    truth: LatentTruth, clusters: Clusters, graph: Graph | None = None
) -> dict[str, float]:
    """Table 2's three errors and ``exact_clusters``; with a graph, Table 3's and ``exact``.

    Omission and commission of latents are per true latent, and mismeasurement (columns under a
    wrong latent) is per column. Edge omission is per true edge, edge commission per true
    non-adjacent pair, and orientation omission per arrow of the true CPDAG; each is 0 when
    there is nothing to count. Only edges between matched latents are counted as commissions.
    """
    match = match_latents(truth.clusters, clusters)
    k = len(truth.clusters)
    misplaced = set()
    for latent, columns in clusters.items():
        partners_columns = truth.clusters[match[latent]] if latent in match else ()
        misplaced |= set(columns).difference(partners_columns)
    exact_clusters = _as_sets(clusters) == _as_sets(truth.clusters)
    errors = {
        "latent_omission": (k - len(match)) / k,
        "latent_commission": (len(clusters) - len(match)) / k,
        "mismeasurement": len(misplaced) / len(truth.columns),
        "exact_clusters": exact_clusters,
    }
    if graph is None:
        return errors

    true = cpdag(truth.structure)
    arcs = [(match[a], match[b]) for a, b in graph.arcs if a in match and b in match]
    found = Graph(true.nodes, arcs=arcs)
    n_edges = len(true.skeleton)
    lost_arrows = set(true.directed_edges) - set(found.directed_edges)
    return errors | {
        "edge_omission": len(true.skeleton - found.skeleton) / max(n_edges, 1),
        "edge_commission": len(found.skeleton - true.skeleton) / max(comb(k, 2) - n_edges, 1),
        "orientation_omission": len(lost_arrows) / max(len(true.directed_edges), 1),
        "exact": exact_clusters and found == true,
    }


def _as_sets(clusters: Clusters) -> Counter[frozenset[Name]]:
    return Counter(map(frozenset, clusters.values()))
