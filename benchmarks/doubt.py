"""Whether stated doubt is true doubt: on right models with weak edges, and on rough ones.

    python benchmarks/doubt.py [weak] [told] [rough] [--runs N]

The clusters and the kind are given, and nothing else. Every run counts, whatever its graph.
An effect is the change in the chance of the outcome's last value, as the cause goes from its
first value to its last. Each run asks for those of a few random pairs, so many are zero.
"""

import argparse
import warnings
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from models.dags import random_dag
from models.effects import true_effect
from scipy import special
from tqdm import tqdm

from lcd import DataWarning, Graph, discover_latents
from lcd.experiments.latent_models import LatentTruth
from lcd.experiments.trait_models import CUTS, TraitTruth
from lcd.graphs import Network, cpdag

CHILDREN, PAIRS = 4, 6
WEIGHTS = (0.05, 0.7)  # of an edge, in size; for classes, times LOG_ODDS
LOG_ODDS = 3.5
LOADINGS = (0.6, 0.85)
STRAY = (0.03, 0.09)  # the range of the standard deviation of a rough model's stray loadings
LINKS = (0.02, 0.05)  # the same for the correlations of its columns' noises


def plant_dag(k, rng):
    """Each latent has two neighbours on average. Returns the DAG and its weights [from, to]."""
    dag = random_dag([f"L{a + 1}" for a in range(k)], min(2 / (k - 1), 0.6), rng)
    sizes = rng.uniform(*WEIGHTS, (k, k)) * rng.choice([-1, 1], (k, k))
    return dag, dag.to_adjacency().to_numpy() * sizes


def plant_columns(dag, rough, rng):
    """The clusters, the loadings [latent, column], and the mixing of the columns' noises."""
    k, m = len(dag.nodes), CHILDREN * len(dag.nodes)
    clusters = {v: tuple(f"{v}x{j}" for j in range(CHILDREN)) for v in dag.nodes}
    own = np.repeat(np.eye(k), CHILDREN, axis=1)
    loadings = own * rng.uniform(*LOADINGS, m)
    mixing = np.eye(m)
    if rough:
        loadings += (1 - own) * rng.normal(0, rng.uniform(*STRAY), (k, m))
        mixing += np.triu(rng.normal(0, rng.uniform(*LINKS), (m, m)), 1)
    return clusters, loadings, mixing * np.sqrt(1 - (own * loadings).sum(axis=0) ** 2)


def traits(dag, weights, n, rough, rng):
    spread = np.linalg.inv(np.eye(len(weights)) - weights)
    spread /= np.linalg.norm(spread, axis=0)
    clusters, loadings, mixing = plant_columns(dag, rough, rng)
    values = rng.normal(size=(n, len(spread))) @ spread
    responses = values @ loadings + rng.normal(size=(n, len(mixing))) @ mixing
    data = pd.DataFrame(1 + np.digitize(responses, CUTS), columns=sum(clusters.values(), ()))
    correlations = pd.DataFrame(spread.T @ spread, dag.nodes, dag.nodes)
    return TraitTruth(dag, correlations, clusters, pd.Series(), pd.DataFrame()), data


def classes(dag, weights, n, rough, rng):
    """Binary latents, logistic in their parents, behind answers of three categories."""
    tables = {}
    for y, node in enumerate(dag.nodes):
        own = LOG_ODDS * weights[[dag.nodes.index(v) for v in dag.parents(node)], y]
        log_odds = np.tensordot(own, np.indices([2] * len(own)) - 0.5, 1)
        tables[node] = np.stack([special.expit(-log_odds), special.expit(log_odds)], axis=-1)
    network = Network({v: dag.parents(v) for v in dag.nodes}, tables)
    clusters, loadings, mixing = plant_columns(dag, rough, rng)
    values = 2 * network.sample(n, rng)[list(dag.nodes)].to_numpy(float) - 1
    responses = values @ loadings + rng.normal(size=(n, len(mixing))) @ mixing
    data = pd.DataFrame(np.digitize(responses, [-0.5, 0.5]), columns=sum(clusters.values(), ()))
    return LatentTruth(network, clusters, dag), data


def fit(kind, truth, data, **known):
    warnings.simplefilter("ignore", DataWarning)
    asked = {"n_states": 2} if kind == "classes" else {"kind": "traits"}
    return discover_latents(data, clusters=truth.clusters, progress=False, **asked, **known)


def interval(model, cause, outcome):
    effect = model.effect(cause, outcome)
    change = effect.contrast(effect.lower.index[-1], effect.lower.index[0]).iloc[-1]
    return change.lower, change.upper


def run(setting, kind, n, seed):
    rng = np.random.default_rng(seed)
    # Small graphs are the commoner, as they are in practice.
    k = (
        rng.choice(np.arange(4, 21), p=special.softmax(-np.arange(17) / 4))
        if setting == "rough"
        else 4
    )
    dag, weights = plant_dag(k, rng)
    pairs = rng.permutation(list(permutations(dag.nodes, 2)))[:PAIRS].tolist()
    truth, data = KINDS[kind](dag, weights, n, setting == "rough", rng)
    model = fit(kind, truth, data)

    true = cpdag(dag)
    row = {"setting": setting, "kind": kind, "rows": n, "runs": 1, "latents": k}
    row |= {"exact": model.graph == true, "inflation": model.inflation}
    row["rmsea"] = model.fit.rmsea
    edges = [
        true.adjacent(e.source, e.target) for e in model.edges.itertuples() if e.strength >= 0.9
    ]
    sure = [(e.source, e.target) for e in model.edges.itertuples() if e.forward >= 0.9]
    sure += [(e.target, e.source) for e in model.edges.itertuples() if e.backward >= 0.9]
    arrows = [arrow in true.directed_edges for arrow in sure]
    row["arrows_in_dag"] = sum(arrow in dag.directed_edges for arrow in sure)
    covered = {"null": [], "real": []}
    for cause, outcome in pairs:
        chances = true_effect(truth, cause, outcome)[:, -1]
        change = chances[-1] - chances[0] if dag.leads_to(cause, outcome) else 0.0
        lower, upper = interval(model, cause, outcome)
        covered["real" if change else "null"].append(lower <= change <= upper)
    for name, right in {"edges": edges, "arrows": arrows, **covered}.items():
        row |= {name: len(right), f"{name}_right": sum(right)}
    return row


def told(setting, kind, n, seed):
    """A total effect of 0.25 through a mediator, with the order given."""
    dag = Graph.parse("L1 -> L2 -> L3")
    weights = np.diag([0.577, 0.5] if kind == "traits" else [0.628, 0.628], 1)
    truth, data = KINDS[kind](dag, weights, n, False, np.random.default_rng(seed))
    lower, _ = interval(fit(kind, truth, data, tiers=[["L1"], ["L2"], ["L3"]]), "L1", "L3")
    return {"setting": setting, "kind": kind, "rows": n, "runs": 1, "excludes_zero": lower > 0}


KINDS = {"traits": traits, "classes": classes}
SETTINGS = {"weak": (run, [500, 5_000]), "told": (told, [600]), "rough": (run, [4_000, 40_000])}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("settings", nargs="*", default=list(SETTINGS))
    parser.add_argument("--runs", type=int, default=100)
    args = parser.parse_args()
    for setting in args.settings:
        function, sizes = SETTINGS[setting]
        grid = [
            (setting, kind, n, s) for kind in KINDS for n in sizes for s in range(args.runs)
        ]
        rows = Parallel(-1, return_as="generator")(delayed(function)(*each) for each in grid)
        runs = pd.DataFrame(tqdm(rows, setting, len(grid), disable=None)).drop(
            columns="setting"
        )
        medians = [name for name in ("latents", "inflation", "rmsea") if name in runs]
        groups = runs.groupby(["kind", "rows"])
        results = groups.sum().drop(columns=medians).join(groups[medians].median().round(3))
        results.to_csv(Path(__file__).parent / "results" / f"doubt_{setting}.csv")
        print(results.to_string())
