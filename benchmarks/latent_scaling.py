"""Time and memory of ``discover_latents`` as the rows and columns grow.

Each size runs in a fresh process, whose peak memory includes the sample and the libraries.
"""

import resource
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from time import process_time
from types import SimpleNamespace

import numpy as np
import pandas as pd
from models.questionnaires import chain_of_traits

from lcd import Graph, discover_latents
from lcd.experiments.latent_metrics import latent_errors
from lcd.experiments.latent_models import latent_model

CASES = [  # the kind, the latents, the children of each, and the rows
    ("classes", 15, 4, 5_000),
    ("classes", 15, 4, 50_000),
    ("classes", 40, 5, 5_000),
    ("traits", 40, 5, 5_000),
]


def classes(k, children, n):
    rng = np.random.default_rng(0)
    names = [f"L{i + 1}" for i in range(k)]
    # A random tree, in which every fourth latent takes a second parent.
    edges = [
        (names[parent], names[i])
        for i in range(1, k)
        for parent in rng.choice(i, 1 + (i % 4 == 0), replace=False)
    ]
    truth = latent_model(Graph(names, edges), children=children, seed=rng)
    return truth, truth.sample(n, rng)


def traits(k, children, n):
    data, scales = chain_of_traits([children] * k, n, 0)
    chain = Graph(scales, pairwise(scales))
    return SimpleNamespace(clusters=scales, structure=chain, columns=tuple(data)), data


def measure(kind, k, children, n):
    truth, data = {"classes": classes, "traits": traits}[kind](k, children, n)
    start = process_time()
    found = discover_latents(data, progress=False)
    seconds = process_time() - start
    errors = latent_errors(truth, found.clusters, found.graph)
    return {
        "kind": kind,
        "columns": k * children,
        "rows": n,
        "cpu_seconds": round(seconds, 1),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "edges": len(found.graph.skeleton),
        "planted_edges": len(truth.structure.skeleton),
    } | {name: int(errors[name]) for name in ("exact_clusters", "exact")}


if __name__ == "__main__":
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = pd.DataFrame(pool.starmap(measure, CASES, chunksize=1))
    results.to_csv(Path(__file__).parent / "results" / "latent_scaling.csv", index=False)
    print(results)
