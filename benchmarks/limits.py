"""Each call at its stated limit: CPU seconds, and the peak memory of its process.

python benchmarks/limits.py                  # all, and store them
python benchmarks/limits.py find_clusters    # those whose names start so
"""

import multiprocessing
import resource
import sys
import warnings
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

import lcd
from lcd.experiments.baselines import bayesian_pyramid, bpc, latent_tree
from lcd.experiments.latent_models import latent_model
from lcd.experiments.trait_models import trait_model
from lcd.graphs import Network
from lcd.graphs.greedy import greedy_equivalence_search
from lcd.latent import tensor_rank


def copies(n, m, categories, states=2, per_latent=None):
    """Columns with random tables, under a chain of latents that each copy the last or not."""
    rng, columns = np.random.default_rng(0), []
    latent = rng.integers(states, size=n)
    for j in range(m):
        if j % (per_latent or m) == 0:
            latent = np.where(rng.random(n) < 0.5, latent, rng.integers(states, size=n))
        liked = rng.permutation(max(categories, states))[:states] % categories
        columns.append(
            np.where(rng.random(n) < 0.6, liked[latent], rng.integers(categories, size=n))
        )
    return pd.DataFrame(np.transpose(columns)).add_prefix("X")


def low_rank(shape, rank):
    rng = np.random.default_rng(0)
    factors = [rng.dirichlet(np.ones(d), rank) for d in shape]
    return np.einsum(*[x for i, f in enumerate(factors) for x in (f, [len(shape), i])])


def eight_latents():
    chain = lcd.Graph.parse(" -> ".join(f"L{i}" for i in range(1, 9)))
    return latent_model(chain, children=4).sample(5000)


def rank_of_all(rank):
    return lambda data: lcd.rank_test(data, data.columns, rank)


CASES = {  # the input, and the call that is timed
    "ges, 1,000 columns": (lambda: copies(1000, 1000, 2, per_latent=2), lcd.ges),
    "ges, 250 categories": (lambda: copies(100_000, 10, 250, 250), lcd.ges),
    "ges, 5 million rows with gaps": (
        lambda: (x := copies(5_000_000, 5, 3)).mask(np.eye(5, dtype=bool)[x.index % 5]),
        lambda data: lcd.ges(data, incomplete="use"),
    ),
    "greedy_equivalence_search, 14 nodes all joined": (
        lambda: range(14),
        lambda nodes: greedy_equivalence_search(nodes, lambda _, parents: len(parents) ** 2),
    ),
    "Network.fit, 10 million cells": (
        lambda: copies(100_000, 7, 10),
        lambda data: Network.fit(data, lcd.Graph(data, [(x, "X6") for x in data.columns[:6]])),
    ),
    "discover_latents, 200 columns of 10 categories": (
        lambda: copies(5000, 200, 10, per_latent=20),
        lcd.discover_latents,
    ),
    "discover_latents, 12 states": (
        lambda: copies(5000, 12, 12, 12, per_latent=6),
        lambda data: lcd.discover_latents(data, n_states=12),
    ),
    "compare_groups, 50 groups": (
        lambda: copies(15_000, 12, 3, per_latent=4).assign(g=np.arange(15_000) % 50),
        lambda data: lcd.compare_groups(data, "g"),
    ),
    "latent_classes, 200 columns and 125,000 rows": (
        lambda: copies(125_000, 200, 2),
        lambda data: lcd.latent_classes(data, 2),
    ),
    "latent_classes, 20 classes and 2,899 parameters": (
        lambda: copies(5000, 36, 5, 20),
        lambda data: lcd.latent_classes(data, 20),
    ),
    "rank_test, 100,000 cells": (lambda: copies(20_000, 5, 10), rank_of_all(2)),
    "rank_test, 2,500 parameters": (lambda: copies(100_000, 2, 250, 5), rank_of_all(5)),
    "find_clusters, 80 columns": (
        lambda: copies(50_000, 80, 3, per_latent=4),
        lambda data: lcd.find_clusters(data, 2),
    ),
    "tensor_rank, 10 x 10 x 10 of rank 10": (lambda: low_rank((10, 10, 10), 10), tensor_rank),
    "tensor_rank, 20,000 cells of rank 2": (lambda: low_rank((20, 10, 10, 10), 2), tensor_rank),
    "trait_model, a chain of 20": (
        lambda: lcd.Graph.parse(" -> ".join(f"L{i}" for i in range(20))),
        trait_model,
    ),
    "bpc, 32 columns": (eight_latents, bpc),
    "latent_tree, 32 columns": (eight_latents, latent_tree),
    "bayesian_pyramid, 32 columns": (
        eight_latents,
        lambda data: bayesian_pyramid(data, max_latents=8),
    ),
}


def measure(name):
    warnings.simplefilter("ignore", lcd.DataWarning)
    make, call = CASES[name]
    given, start = make(), process_time()
    call(given)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(row := (name, round(process_time() - start, 1), megabytes), flush=True)
    return row


if __name__ == "__main__":
    names = [name for name in CASES if name.startswith(tuple(sys.argv[1:]) or "")]
    with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        rows = pool.map(measure, names, chunksize=1)
    if not sys.argv[1:]:
        results = pd.DataFrame(rows, columns=["case", "seconds", "megabytes"])
        results.to_csv(Path(__file__).parent / "results" / "limits.csv", index=False)
