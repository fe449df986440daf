"""The linear model of traits on planted data: gaps by design, coverage, and a shared shock.

Usage: python benchmarks/traits.py [runs]. The clusters are given. "filter, found" searches for
the graph, and the other cases are given it.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from models.skipping import booklets, filtered
from tqdm import tqdm

from lcd import DataWarning, Graph, discover_latents
from lcd.experiments.path_models import mediation, two_waves

WAVES = "a1 -> a2, a1 -> b2, b1 -> a2, b1 -> b2, a1 <-> b1, a2 <-> b2"


def fitted(data, **options):
    clusters = data.columns.groupby(data.columns.str.split("_").str[0])
    return discover_latents(data, clusters=clusters, kind="traits", progress=False, **options)


def scored(what, table, truth):
    """A row for each estimate: its error, and whether its interval covers the truth."""
    covered = (table.lower <= truth) & (truth <= table.upper)
    return pd.DataFrame({"what": what, "error": table.estimate - truth, "right": covered})


def of_relation(model, relation):
    return model.parameters[model.parameters.relation == relation]


def filter_found(seed):
    model = fitted(filtered(mediation(5000, seed)))
    exact = model.graph == Graph.parse("a -- b -- c")
    error = model.correlations.loc["a", "b"] - 0.5
    return [pd.DataFrame([{"what": "graph; a with b", "error": error, "right": exact}])]


def mediation_given(data):
    model = fitted(data, graph="a -> b -> c, a -> c")
    return [
        scored("loadings", of_relation(model, "=~"), 0.75),
        scored("paths", of_relation(model, "->"), np.array([0.5, 0.2, 0.5])),
        scored("slopes", model.effect("a", "c").slopes, np.array([0.2, 0.25, 0.45])),
    ]


def booklets_given(seed):
    loadings = of_relation(fitted(booklets(3000, seed)), "=~")
    return [
        scored("first booklet", loadings[:6], 0.7),
        scored("second booklets", loadings[6:], 0.7),
    ]


def waves_given(seed):
    model = fitted(two_waves(2000, seed), graph=WAVES)
    paths = of_relation(model, "->")
    across = paths.source.str[0] != paths.target.str[0]
    return [
        scored("cross-lags", paths[across], 0),
        scored("stabilities", paths[~across], 0.6),
        scored("covariances", of_relation(model, "<->"), np.array([0.4, 0.6])),
    ]


CASES = {
    "filter, found": filter_found,
    "mediation, complete": lambda seed: mediation_given(mediation(2000, seed, 0.2)),
    "mediation, filter": lambda seed: mediation_given(filtered(mediation(2000, seed, 0.2))),
    "booklets": booklets_given,
    "two waves": waves_given,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", DataWarning)
    runs = int(sys.argv[1]) if sys.argv[1:] else 100
    rows = []
    for seed in tqdm(range(2200, 2200 + runs), disable=None):
        for case, run in CASES.items():
            rows += [part.assign(case=case, seed=seed) for part in run(seed)]
    results = (
        pd.concat(rows)
        .groupby(["case", "what"], sort=False)
        .agg(
            runs=("seed", "nunique"),
            estimates=("error", "size"),
            bias=("error", "mean"),
            right=("right", "mean"),
        )
    )
    results.round(3).to_csv(Path(__file__).parent / "results" / "traits.csv")
    print(results.round(3))
