"""How often each edge comes back in bootstrap samples (Friedman, Goldszmidt and Wyner 1999).

That share overstates a chance edge, because every resample inherits the sample's accident. So
``probability`` also asks of each resample's edge how likely it is on the real rows, when most
pairs of columns have none.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit

from lcd.data import Name, Table
from lcd.graphs import Graph
from lcd.graphs.gains import LocalScore
from lcd.graphs.graph import Edge
from lcd.graphs.greedy import Search
from lcd.names import ordered
from lcd.progress import track

SHARES = ["strength", "forward", "backward", "undirected", "probability"]


def edge_strengths(
    table: Table,
    graph: Graph,
    learn: Callable[[Table], Search],
    score: LocalScore,
    n_resamples: int,
    seed: int,
    n_jobs: int,
    progress: bool | None,
) -> pd.DataFrame:
    """Learn a graph from each resample, and tabulate the edges as ``GESResult.strengths``."""
    from joblib import Parallel, delayed

    def relearn(rng: np.random.Generator) -> Search:
        return learn(table.resample(rng))

    # The prior odds of an edge, given the others, if every number of edges is equally likely
    # (Scott and Berger 2010).
    n_edges = max(len(graph.skeleton), 1)
    n_pairs = math.comb(sum(size > 1 for size in table.sizes), 2)
    log_odds = math.log(n_edges / max(n_pairs - n_edges + 1, 1))

    streams = np.random.default_rng(seed).spawn(n_resamples)
    searches = Parallel(n_jobs, return_as="generator")(map(delayed(relearn), streams))
    totals: dict[Edge, np.ndarray] = defaultdict(lambda: np.zeros(len(SHARES)))
    for found in track(searches, "Bootstrap", n_resamples, progress):
        for arrow in found.dag.arcs:
            belief = expit(arrow_gain(score, found.dag, *arrow) + log_odds)
            for pair in (arrow, arrow[::-1]):
                mark = found.graph.mark(*pair)
                totals[pair] += [1, mark == "->", mark == "<-", mark == "--", belief]

    rows = []
    for a, b in combinations(graph.nodes, 2):
        if graph.mark(a, b) == "<-":  # list the pair as the graph points it
            a, b = b, a
        if (a, b) in totals or graph.mark(a, b):
            rows.append((a, b, graph.adjacent(a, b), *totals[a, b] / n_resamples))
    frame = pd.DataFrame(rows, columns=["source", "target", "in_graph", *SHARES])
    frame = frame.astype({"in_graph": bool})
    return frame.sort_values("strength", ascending=False, kind="stable", ignore_index=True)


def arrow_gain(score: LocalScore, dag: Graph, parent: Name, child: Name) -> float:
    """What the score would lose without one arrow of a DAG."""
    return score(child, dag.parents(child)) - score(child, ordered(dag.pa[child] - {parent}))
