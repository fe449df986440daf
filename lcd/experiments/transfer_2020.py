"""Tables 1 and 2 of Rodríguez-López and Sucar (2020), by the design of its Section 5."""

from functools import lru_cache, partial

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import chdtrc, rel_entr

from lcd.data import Table, encode
from lcd.data.warning import silenced
from lcd.experiments.grid import Grid, Row, combinations
from lcd.experiments.transfer_grid import by_seed, search, stream, true_network
from lcd.experiments.transfer_metrics import graph_errors
from lcd.experiments.transfer_models import related_network
from lcd.graphs import Network, cpdag, pc
from lcd.names import Name

LEVEL = 0.05  # of PC's tests, which the paper does not give
RANDOM = [f"random {p}" for p in range(5, 11)]
# The numbers of sets of sources, or of random networks.
RUNS = {"coma": 100, "asia": 100, "sachs": 10} | dict.fromkeys(RANDOM, 10)


def random_network(p: int, rng: np.random.Generator) -> Network:
    """A connected DAG with at most p / 2 parents to a node, and uniform binary tables.

    As in Ide and Cozman (2002), a long walk that adds and removes edges forgets its start.
    """
    dag = nx.path_graph(p, nx.DiGraph)
    for a, b in rng.integers(p, size=(20 * p * p, 2)).tolist():
        if dag.has_edge(a, b):
            dag.remove_edge(a, b)
            if not nx.is_weakly_connected(dag):
                dag.add_edge(a, b)
        elif dag.in_degree(b) < p // 2 and not nx.has_path(dag, b, a):
            dag.add_edge(a, b)
    parents = {v: tuple(dag.predecessors(v)) for v in dag}
    return Network(parents, {v: rng.dirichlet([1, 1], [2] * len(parents[v])) for v in dag})


def independent(table: Table, a: Name, b: Name, given: tuple[Name, ...]) -> bool:
    """The G test, whose statistic is 2n times the conditional mutual information."""
    counts = table.contingency([a, b, *given])  # (a, b, ...)
    strata = counts.sum(axis=(0, 1))
    expected = counts.sum(axis=1)[:, None] * counts.sum(axis=0) / np.maximum(strata, 1)
    g = 2 * rel_entr(counts, expected).sum()
    df = (counts.shape[0] - 1) * (counts.shape[1] - 1) * np.count_nonzero(strata)
    return df == 0 or bool(chdtrc(df, max(g, 0)) > LEVEL)


@lru_cache(maxsize=2)
def _truth_and_sources(network: str, seed: int) -> tuple[Network, list[Table]]:
    """The true network and its sources, with the sizes of Sections 5.3 and 5.4."""
    rng = stream(seed, network, 2020)
    if network in RANDOM:
        p = int(network.split()[1])
        truth = random_network(p, rng)
        changes = [0.1, 0.1, 0.4]
        r = 2
        n_rows = 100 * 2 ** (p // 2 + 1) * (p - 1)
    else:
        truth = true_network(network)
        changes = [0.1, 0.2, 0.3, 0.4]
        r = max(truth.sizes.values())  # in each of the three, every variable has as many
        n_rows = 100 * r ** (len(truth.sizes) // 2 + 1)
    related = [related_network(truth, change, r * n_rows, rng) for change in changes]
    return truth, [encode(source.sample(n_rows, rng)) for source in related]


def run_2020(seed: int, network: str, multiple: int, method: str) -> dict[str, int]:
    """One row of the grid, for a target with ``multiple`` rows for each column."""
    truth, sources = _truth_and_sources(network, seed)
    rng = stream(seed, network, multiple, 2020)
    with silenced():  # the targets are small on purpose
        target = encode(truth.sample(multiple * len(truth.sizes), rng))
    if method == "pc":
        found = pc(target.names, partial(independent, target)).graph
    else:
        found = search(method, target, sources, version=2020).graph
    true = cpdag(truth.graph)
    sizes = {"true_edges": len(true.skeleton), "true_arrows": len(true.directed_edges)}
    return graph_errors(truth.graph, found) | sizes


def with_measures(runs: pd.DataFrame) -> pd.DataFrame:
    """Add the paper's five measures. Those of arrowheads are NaN if the truth has none."""
    arrows = runs.true_arrows.where(runs.true_arrows > 0)
    return runs.assign(
        AP=runs.right_edges / runs.edges.clip(lower=1),
        AR=runs.right_edges / runs.true_edges,
        AHP=(runs.right_arrows / runs.arrows.clip(lower=1)).where(arrows.notna()),
        AHR=runs.right_arrows / arrows,
        NSHD=runs.shd / runs.true_edges,
    )


def _targets(network: str, seed: int) -> list[Row]:
    """Each network's targets go through the paper's sizes, p to 20p, equally often."""
    stride = 5 if network == "sachs" else 10
    multiples = range(1 + seed % stride, 21, stride)
    return combinations(multiple=multiples, method=["pc", "ges", "pool", "ktl", "transfer"])


PAPER_2020 = Grid("transfer_2020", by_seed(RUNS, _targets), run_2020)
