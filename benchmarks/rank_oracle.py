"""Algorithms 1 and 2 under the graph oracle, on random three-pure-children models."""

from pathlib import Path

import numpy as np
import pandas as pd
from models.dags import random_dag

from lcd import find_clusters, pc_tensor_rank
from lcd.experiments.latent_metrics import latent_errors
from lcd.experiments.latent_models import latent_model
from lcd.latent import RankOracle


def run(seed):
    rng = np.random.default_rng(seed)
    k, r = int(rng.integers(2, 7)), int(rng.integers(2, 4))
    dag = random_dag([f"L{i + 1}" for i in range(k)], rng.uniform(0.1, 0.8), rng)
    children = rng.integers(3, 5, size=k)
    # The oracle reads only the graph and the sizes, so the tables need no gap.
    truth = latent_model(
        dag, children=children, n_states=r, n_categories=r + 1, gap=0, seed=rng
    )
    oracle = RankOracle.from_graph(truth.network.graph, truth.network.sizes)
    found = find_clusters(oracle)
    errors = latent_errors(truth, found.clusters, pc_tensor_rank(oracle, found.clusters).graph)
    return {
        "latents": k,
        "models": 1,
        "right_r": found.n_states == r,
        "exact_clusters": errors["exact_clusters"],
        "exact": errors["exact"],
    }


if __name__ == "__main__":
    results = pd.DataFrame(map(run, range(1000, 1200))).groupby("latents").sum()
    results.to_csv(Path(__file__).parent / "results" / "rank_oracle.csv")
    print(results)
