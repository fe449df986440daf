"""The planted models that several benchmarks share, and the scoring of one run."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from models.dags import random_dag
from tqdm import tqdm

from lcd import DataWarning, discover_latents
from lcd.experiments import latent_models, trait_models
from lcd.experiments.latent_metrics import latent_errors, match_latents
from lcd.graphs import cpdag

CLASS_CASES = {
    "MM1, 5,000 rows": {"n": 5_000},
    "MM2, 5,000 rows": {"n": 5_000, "children": 4},
    "MM1, 50,000 rows": {"n": 50_000},
    "MM2, 50,000 rows": {"n": 50_000, "children": 4},
    "three states": {"n": 20_000, "children": 4, "n_states": 3, "n_categories": 5},
    "noise and gaps": {"n": 10_000, "untidy": True},
}
RATING_CASES = {"ratings, 1,000 rows": 1_000, "ratings, 5,000 rows": 5_000}
CLASS_STRUCTURES = list(latent_models.STRUCTURES)
RATING_STRUCTURES = [*trait_models.STRUCTURES, "random, 5", "random, 6"]


def draw_classes(structure, seed, n, untidy=False, **model):
    rng = np.random.default_rng([seed, CLASS_STRUCTURES.index(structure)])
    truth = latent_models.latent_model(structure, seed=rng, **model)
    data = truth.sample(n, rng)
    if untidy:
        data = data.assign(N1=rng.integers(3, size=n), N2=rng.integers(3, size=n))
        data = data.mask(rng.random(data.shape) < 0.1)
    return truth, data


def draw_ratings(structure, seed, n):
    """A random DAG has each edge with chance 0.4, and is redrawn if no weights suit it."""
    rng = np.random.default_rng([seed, RATING_STRUCTURES.index(structure)])
    while True:
        dag = structure
        if structure.startswith("random"):
            dag = random_dag([f"L{a + 1}" for a in range(int(dag[-1]))], 0.4, rng)
        try:
            truth = trait_models.trait_model(dag, seed=rng)
        except ValueError:
            continue
        return truth, truth.sample(n, rng)


def draw(case, structure, seed):
    if case in RATING_CASES:
        return draw_ratings(structure, seed, RATING_CASES[case])
    return draw_classes(structure, seed, **CLASS_CASES[case])


def confidence(truth, found):
    """Counts of edges and arrows: the true, those called 90% sure, and the right among those.

    A claim about a latent that matches no true one is wrong.
    """
    true, match = cpdag(truth.structure), match_latents(truth.clusters, found.clusters)
    edges, arrows = [], []
    for edge in found.edges.itertuples():
        a, b = match.get(edge.source), match.get(edge.target)
        if edge.strength >= 0.9:
            edges.append(frozenset((a, b)) in true.skeleton)
        for chance, arrow in ((edge.forward, (a, b)), (edge.backward, (b, a))):
            if chance >= 0.9:
                arrows.append(arrow in true.directed_edges)
    return {
        **{
            "true_edges": len(true.skeleton),
            "sure_edges": len(edges),
            "right_edges": sum(edges),
        },
        "true_arrows": len(true.directed_edges),
        **{"sure_arrows": len(arrows), "right_arrows": sum(arrows)},
    }


def run(case, structure, seed, method="likelihood"):
    """One run with nothing given. A sample that the tensor rank method refuses is a miss."""
    warnings.simplefilter("ignore", DataWarning)
    truth, data = draw(case, structure, seed)
    row = {"case": case, "structure": structure, "runs": 1}
    try:
        found = discover_latents(data, method, progress=False)
    except ValueError:
        if method == "likelihood":
            raise
        return row | {"exact_clusters": 0, "exact": 0}
    errors = latent_errors(truth, found.clusters, found.graph)
    row |= {name: int(errors[name]) for name in ("exact_clusters", "exact")}
    if method == "likelihood":
        row["right_kind"] = int(found.kind == ("traits" if case in RATING_CASES else "classes"))
        row |= confidence(truth, found)
    return row


def tally(cases, structures, seeds, method="likelihood", n_jobs=-1):
    """The counts over some seeds, for each case and structure."""
    grid = [(case, s, seed, method) for case in cases for s in structures for seed in seeds]
    rows = Parallel(n_jobs, return_as="generator")(delayed(run)(*setting) for setting in grid)
    runs = pd.DataFrame(tqdm(rows, method, len(grid), disable=None))
    return runs.groupby(["case", "structure"], sort=False).sum()
