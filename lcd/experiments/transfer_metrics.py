"""How far a found equivalence class is from the true one."""

import math

import pandas as pd

from lcd.graphs import Graph, cpdag


def graph_errors(true_dag: Graph, found: Graph) -> dict[str, int]:
    """The counts from which every metric of the transfer benchmark follows.

    ``edges`` and ``arrows`` are those found, and ``right_edges`` and ``right_arrows`` those
    that the true CPDAG has too. ``shd`` counts the pairs on which the two CPDAGs differ.

    Examples
    --------
    >>> graph_errors(Graph.parse("A -> C <- B"), Graph.parse("A -- C, B"))
    {'edges': 1, 'right_edges': 1, 'arrows': 0, 'right_arrows': 0, 'shd': 2}
    """
    truth = cpdag(true_dag)
    differing = set(map(frozenset, truth.arcs ^ found.arcs))
    return {
        "edges": len(found.skeleton),
        "right_edges": len(truth.skeleton & found.skeleton),
        "arrows": len(found.directed_edges),
        "right_arrows": len(set(truth.directed_edges) & set(found.directed_edges)),
        "shd": len(differing),
    }


def graph_metrics(true_dag: Graph, errors: pd.DataFrame) -> pd.DataFrame:
    """Add the metrics to a table with one row of ``graph_errors`` for each run.

    ``precision``, ``recall`` and ``f1`` are of the adjacencies; the paper calls the first two
    TPR and TDR. A graph without edges has precision 0. ``arrow_f1`` is F1 on the arrows of the
    CPDAG. ``nshd`` is ``shd`` per true edge; the other two ``nshd`` are per node and per pair.
    """
    truth = cpdag(true_dag)
    n_edges = len(truth.skeleton)
    n_nodes = len(truth.nodes)
    all_arrows = errors.arrows + len(truth.directed_edges)
    return errors.assign(
        precision=errors.right_edges / errors.edges.clip(lower=1),
        recall=errors.right_edges / n_edges,
        f1=2 * errors.right_edges / (errors.edges + n_edges),
        arrow_f1=(2 * errors.right_arrows / all_arrows).fillna(1.0),
        nshd=errors.shd / n_edges,
        nshd_per_node=errors.shd / n_nodes,
        nshd_per_pair=errors.shd / math.comb(n_nodes, 2),
    )
