"""Observed nodes and effects, on planted models of both kinds.

    python benchmarks/effects.py [recovery] [bias]

``recovery`` names the observed columns and nothing else. It counts exact graphs, and how often
the 95% intervals hold the planted value, also when the causal order is given (``ordered``).
``bias`` repeats one model, beside classifying first.
"""

import sys
import warnings
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from models.dags import random_dag
from models.effects import true_effect
from tqdm import tqdm

from lcd import DataWarning, Graph, discover_latents, ges
from lcd.experiments.latent_metrics import match_latents
from lcd.experiments.latent_models import latent_model
from lcd.experiments.trait_models import trait_model
from lcd.graphs import cpdag
from lcd.graphs.equivalence import topological_order

CONFOUNDED, OBSERVED = Graph.parse("z -> L1 -> L2 -> y, z -> y"), ["z", "y"]
KINDS, CASES = ["classes", "traits"], ["confounded", "random", "weighted"]
ROWS, RUNS, SAMPLES = 5_000, 100, 1_000


def plant(kind, case, rng):
    """A random DAG has three latents and two observed nodes, and each edge with chance 0.4."""
    while True:
        dag = CONFOUNDED
        if case == "random":
            dag = random_dag(["L1", "L2", "L3", *OBSERVED], 0.4, rng)
        try:
            if kind == "traits":
                return trait_model(dag, observed=OBSERVED, seed=rng)
            return latent_model(dag, observed=OBSERVED, child_gap=0.4, seed=rng)
        except ValueError:  # no tables or weights keep every edge of this graph strong
            continue


def unequal_sample(truth, rng):
    """The outcome, the cause and an item change the chance of being asked, up to 12-fold."""
    people = truth.sample(20 * ROWS, rng)
    chance = (1 + 2 * people.y) * (2 - people.z) * (1 + (people.X1 == 1)) / 12
    return people.assign(weight=1 / chance)[rng.random(len(people)) < chance].head(ROWS)


def aligned(truth, found):
    """The model under the planted names, and the planted state that each of its states is."""
    found = found.rename(match_latents(truth.clusters, found.clusters))
    states = dict.fromkeys(truth.columns, slice(None))
    for v, columns in truth.clusters.items():
        if found.kind == "traits":
            agree = found.loadings[v][list(columns)] @ truth.loadings[list(columns)]
        else:
            planted = np.hstack([truth.network.tables[x] for x in columns])
            agree = np.diff(found.tables[v].to_numpy())[:, 0] @ np.diff(planted, axis=0)[0]
        states[v] = slice(None, None, 1 if agree > 0 else -1)
    return found, states


def intervals(truth, found):
    """Whether each interval holds the planted value, by the kind of interval."""
    found, states = aligned(truth, found)
    held = {"identified": [], "unidentified": [], "tables": []}
    for cause, outcome in permutations(truth.structure.nodes, 2):
        true = true_effect(truth, cause, outcome)[states[cause], states[outcome]]
        effect = found.effect(cause, outcome)
        inside = (effect.lower - 1e-9 <= true) & (true <= effect.upper + 1e-9)
        # A true absence of effect is too easy, and a binary outcome's two columns are one.
        if not effect.identified or np.ptp(true, axis=0).max() > 1e-6:
            cells = inside.to_numpy()[:, 1:].ravel().tolist()
            held["identified" if effect.identified else "unidentified"] += cells
    for v, columns in truth.clusters.items():
        for x in columns:
            true = true_effect(truth, v, x)[states[v]].T
            table, error = (
                t[v].loc[x].sort_index() for t in (found.tables, found.standard_errors)
            )
            if table.shape == true.shape:
                held["tables"] += (
                    (abs(table - true) <= 1.96 * error).to_numpy().ravel().tolist()
                )
    return held


def recover(kind, case, seed):
    warnings.simplefilter("ignore", DataWarning)
    rng = np.random.default_rng([seed, CASES.index(case)])
    truth = plant(kind, case, rng)
    data = unequal_sample(truth, rng) if case == "weighted" else truth.sample(ROWS, rng)
    options = {"weights": "weight" if case == "weighted" else None, "progress": False}
    found = discover_latents(data, observed=OBSERVED, **options)
    row = {
        "kind": kind,
        "case": case,
        "runs": 1,
        "measured": 0,
        "exact": 0,
        "classify_first": 0,
    }
    if set(found.clusters.values()) != set(truth.clusters.values()):
        return row
    names, true = match_latents(truth.clusters, found.clusters), cpdag(truth.structure)
    row["exact"] = int(found.graph.renamed(names) == true)
    alone = discover_latents(data.drop(columns=OBSERVED), **options)
    if alone.clusters == found.clusters:
        classified = alone.classify(data).join(data.filter([*OBSERVED, "weight"]))
        row["classify_first"] = int(ges(classified, **options).graph.renamed(names) == true)
    if found.kind == kind and set(found.n_states.values()) == {2 if kind == "classes" else 3}:
        row["measured"] = 1
        # With the causal order known, every effect is identified.
        ours = {planted: v for v, planted in names.items()}
        tiers = [[ours.get(v, v)] for v in topological_order(truth.structure)]
        told = discover_latents(data, observed=OBSERVED, tiers=tiers, **options)
        both = intervals(truth, found) | {"ordered": intervals(truth, told)["identified"]}
        if not row["exact"]:
            both["on_wrong_graph"] = both.pop("identified")
        for name, held in both.items():
            row |= {name: len(held), f"{name}_held": sum(held)}
    return row


def errors_of_effect(kind, seed):
    """In the change of P(y = 1) from L2's first state to its last."""
    warnings.simplefilter("ignore", DataWarning)
    truth = plant(kind, "confounded", np.random.default_rng(0))
    data, true = truth.sample(ROWS, seed), true_effect(truth, "L2", "y")[:, 1]
    options = {"clusters": truth.clusters, "kind": kind, "progress": False}
    tiers = [["z"], ["L1"], ["L2"], ["y"]]
    joint = discover_latents(data, observed=OBSERVED, tiers=tiers, **options)
    ours = joint.effect("L2", "y").estimates[1].to_numpy()
    # The two-step route is given its best adjustment set, z, which is measured without error.
    classes = discover_latents(data, **options).classify(data).L2
    theirs = data.y.groupby([classes, data.z]).mean().unstack() @ data.z.value_counts(True)
    true, *found = (abs(x[-1] - x[0]) for x in (true, ours, theirs.to_numpy()))
    return {
        "kind": kind,
        "true": true,
        "joint": found[0] - true,
        "classify_first": found[1] - true,
    }


def table_of(function, grid):
    rows = Parallel(-1, return_as="generator")(delayed(function)(*setting) for setting in grid)
    return pd.DataFrame(tqdm(rows, function.__name__, len(grid), disable=None))


def recovery():
    grid = [(kind, case, seed) for kind in KINDS for case in CASES for seed in range(RUNS)]
    return table_of(recover, grid).groupby(["kind", "case"]).sum().astype(int)


def bias():
    runs = table_of(errors_of_effect, [(k, seed) for k in KINDS for seed in range(SAMPLES)])
    groups = runs.groupby("kind")
    return groups.mean().join(groups.sem().drop(columns="true"), rsuffix="_error").round(4)


if __name__ == "__main__":
    for part in (recovery, bias):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            results = part()
            results.to_csv(Path(__file__).parent / "results" / f"effects_{part.__name__}.csv")
            print(results.to_string())
