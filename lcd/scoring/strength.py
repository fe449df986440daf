"""How often each edge comes back in bootstrap samples (Friedman, Goldszmidt and Wyner 1999).

That share overstates a chance edge, because every resample inherits the sample's accident. So
``probability`` also asks of each resample's edge how likely it is on the real rows, when most
pairs of columns have none.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit

from lcd.data import Name, Table
from lcd.graphs import Graph
from lcd.graphs.gains import LocalScore
from lcd.graphs.greedy import Search
from lcd.progress import track

COLUMNS = ["source", "target", "in_graph", "strength", "forward", "backward", "undirected"]


def edge_strengths(
    table: Table,
    graph: Graph,
    learn: Callable[[Table], Search],
    score: LocalScore,
    n_resamples: int,
    *,
    seed: int = 0,
    n_jobs: int = 1,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Learn a graph from each resample, and tabulate the edges as ``GESResult.strengths``."""
    from joblib import Parallel, delayed

    streams = np.random.default_rng(seed).spawn(n_resamples)
    jobs = (delayed(_relearn)(table, learn, rng) for rng in streams)
    graphs = Parallel(n_jobs=n_jobs, return_as="generator")(jobs)
    arrows: Counter = Counter()
    lines: Counter = Counter()
    belief: dict[frozenset[Name], float] = defaultdict(float)
    # The prior odds of an edge, if every number of edges is equally likely (Scott and Berger
    # 2010), given the others.
    edges, pairs = max(len(graph.skeleton), 1), math.comb(sum(k > 1 for k in table.sizes), 2)
    odds = math.log(edges / max(pairs - edges + 1, 1))
    for found, dag in track(graphs, "Bootstrap", n_resamples, progress):
        arrows.update(found.directed_edges)
        lines.update(found.undirected_edges)
        for (a, b), gain in edge_gains(score, dag).items():
            belief[frozenset((a, b))] += expit(gain + odds)

    own, rows = set(graph.directed_edges), []
    for a, b in combinations(graph.nodes, 2):
        if (pair := frozenset((a, b))) in belief or pair in graph.skeleton:
            undirected = lines[a, b]
            if (b, a) in own:  # list the pair as the graph points it
                a, b = b, a
            tally = np.array([arrows[a, b], arrows[b, a], undirected])
            shares = np.array([tally.sum(), *tally, belief[pair]]) / n_resamples
            rows.append((a, b, graph.adjacent(a, b), *shares))
    frame = pd.DataFrame(rows, columns=[*COLUMNS, "probability"]).astype({"in_graph": bool})
    return frame.sort_values("strength", ascending=False, kind="stable", ignore_index=True)


def edge_gains(score: LocalScore, dag: Graph) -> dict[tuple[Name, Name], float]:
    """What the score would lose without each arrow of a DAG."""
    return {
        (x, y): score(y, parents) - score(y, tuple(v for v in parents if v != x))
        for y in dag.nodes
        for parents in [dag.parents(y)]
        for x in parents
    }


def _relearn(
    table: Table, learn: Callable[[Table], Search], rng: np.random.Generator
) -> tuple[Graph, Graph]:
    found = learn(table.resample(rng))
    return found.graph, found.dag
