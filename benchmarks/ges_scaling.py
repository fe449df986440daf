"""Time and memory of ``ges`` as the rows grow to a million and the columns to 100.

    python benchmarks/ges_scaling.py

Each network has about 1.4 edges per column, two to four categories and flat Dirichlet
tables. ``memory_mb`` is how far the call raises the peak resident memory of a fresh process
that already holds the table (one byte per answer, ``table_mb``). It needs Linux or macOS.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from models.dags import random_dag

from lcd.graphs import Network
from lcd.scoring import ges

SIZES = [(n, m) for m in (10, 30, 100) for n in (1_000, 10_000, 100_000, 1_000_000)]


def random_network(n_columns):
    rng = np.random.default_rng(n_columns)
    dag = random_dag(list(range(n_columns)), 3 / (n_columns - 1), rng)
    sizes = rng.integers(2, 5, size=n_columns)
    parents = {v: list(dag.parents(v)[:3]) for v in dag.nodes}
    tables = {v: rng.dirichlet(np.ones(sizes[v]), sizes[parents[v]]) for v in parents}
    return Network(parents, tables)


def peak_mb():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def write_sample(path, n_rows, n_columns):
    np.save(path, random_network(n_columns).sample(n_rows, 0).to_numpy(np.int8))


def measure(path):
    data = pd.DataFrame(np.load(path), copy=False)
    before, start = peak_mb(), time.process_time()
    found = ges(data, score="bdeu", progress=False)
    seconds, memory = time.process_time() - start, peak_mb() - before
    true, edges = random_network(data.shape[1]).graph.skeleton, found.graph.skeleton
    return dict(
        rows=len(data),
        columns=data.shape[1],
        distinct_rows=len(found.table.counts),
        seconds=round(seconds, 2),
        table_mb=round(data.size / 2**20, 1),
        memory_mb=round(memory),
        adjacency_f1=round(2 * len(true & edges) / (len(true) + len(edges)), 2),
    )


if __name__ == "__main__":
    rows = []
    # A new process for each task, because a peak can only rise.
    with (
        multiprocessing.Pool(1, maxtasksperchild=1) as pool,
        tempfile.TemporaryDirectory() as tmp,
    ):
        for size in SIZES:
            pool.apply(write_sample, (Path(tmp) / "rows.npy", *size))
            rows.append(pool.apply(measure, (Path(tmp) / "rows.npy",)))
    results = pd.DataFrame(rows)
    results.to_csv(Path(__file__).parent / "results" / "ges_scaling.csv", index=False)
    print(results.to_string(index=False))
