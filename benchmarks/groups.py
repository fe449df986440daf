"""``transfer_latents`` and ``compare_groups`` on planted models.

    python benchmarks/groups.py [transfer] [neither] [compare] [floor] [design] [--runs N]

``transfer``, ``neither`` and ``compare`` plant classes: four children, gap 0.4. A source has
5,000 rows. It is the target's model (``close``), or has one edge added or removed and one
column shifted by 0.3 (``differing``), or is drawn afresh (``unrelated``), with the target's
clusters in every other run. In ``neither`` the source is chapter 19's hospital, and the
target's four latents are independent. In ``compare`` two groups of 1,000 rows differ in the
shares of their first latent, and perhaps in one column. Nothing is given to either method.

``floor`` has two traits of one spread in two groups, of which one is piled at the floor.
``design`` samples villages within strata, and people by unequal chances. Its groups are whole
strata, as countries are, or in every other run cut across the villages, as sexes do. Both are
told the clusters.
"""

import argparse
import warnings
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from models.groups import with_other_edge, with_shifted_column
from scipy.special import ndtr

from lcd import compare_groups, discover_latents, transfer_latents
from lcd.experiments.latent_metrics import latent_errors
from lcd.experiments.latent_models import latent_model
from lcd.graphs import Network

GAP = 0.4
STRUCTURES = ["SM2", "Collider", "Star", "SM3"]
SOURCES = {
    200: ["close", "differing"],
    500: ["differing", "unrelated"],
    2000: ["differing", "unrelated"],
}
SCALES = {v: [f"{v.lower()}{i}" for i in range(4)] for v in "AB"}
LOADING = 0.75
CUTS = [-1.2, -0.4, 0.4, 1.2]


def planted(structure, rng, shuffle=False):
    return latent_model(structure, children=4, gap=GAP, shuffle=shuffle, seed=rng)


def transfer(rows, seed):
    rng = np.random.default_rng([seed, rows])
    truth = planted(STRUCTURES[seed % 4], rng)
    data = truth.sample(rows, rng)
    column = rng.choice(truth.columns)
    others = {
        "close": truth,
        "differing": with_shifted_column(with_other_edge(truth, 0.3, rng), column, 0.3),
        "unrelated": planted(STRUCTURES[seed % 4 ^ 1], rng, shuffle=seed % 8 < 4),
    }
    found = {"alone": discover_latents(data, progress=False)}
    for case in SOURCES[rows]:
        found[case] = transfer_latents(data, [others[case].sample(5000, rng)], progress=False)
    return {k: latent_errors(truth, m.clusters, m.graph)["exact"] for k, m in found.items()}


def neither(rows, seed):
    truth = planted("SM3", 3)
    network = truth.network
    parents = network.parents | dict.fromkeys(truth.clusters, ())
    tables = network.tables | {v: network.marginal([v]) for v in truth.clusters}
    target = replace(truth, network=Network(parents, tables)).sample(rows, 100 + seed)
    hospital = truth.sample(5000, seed=1).assign(X6=lambda answers: 2 - answers.X6)
    model = transfer_latents(target, [hospital], progress=False)
    return {
        "borrowed": model.clusters == truth.clusters,
        "neither's edge": bool(model.graph.skeleton - truth.structure.skeleton),
        "source's edge": bool(model.graph.skeleton & truth.structure.skeleton),
    }


def compare(shift, seed):
    rng = np.random.default_rng([seed + 1000 * bool(shift), 1])
    truth = planted("SM1", rng)
    column = rng.choice(truth.columns)
    share = rng.uniform(0.25, 0.75)
    other = replace(truth, network=truth.network.with_table("L1", np.array([share, 1 - share])))
    first = truth.sample(1000, rng).assign(g=0)
    second = with_shifted_column(other, column, shift).sample(1000, rng).assign(g=1)
    named = set(compare_groups(pd.concat([first, second]), "g", progress=False).differing)
    shifted = {column} if shift else set()
    return {"named": bool(named & shifted), "false": bool(named - shifted)}


def answers(latents, noise):
    """Four ratings of each of two latents, from (rows, 2) and standard normal (rows, 8)."""
    responses = LOADING * np.repeat(latents, 4, axis=1) + np.sqrt(1 - LOADING**2) * noise
    return pd.DataFrame(np.digitize(responses, CUTS), columns=[*SCALES["A"], *SCALES["B"]])


def floor(mean, seed):
    rng = np.random.default_rng([seed, 2])
    group = np.repeat([0, 1], 1500)
    traits = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 3000) + mean * group[:, None]
    data = answers(traits, rng.normal(size=(3000, 8))).assign(g=group)
    found = compare_groups(data, "g", clusters=SCALES, kind="traits", progress=False)
    spreads = found.distributions.query("latent == 'A' and measure == 'sd'").estimate.to_numpy()
    return {
        "answers at the floor": (data[group == 1][SCALES["A"]] == 0).mean(axis=None),
        "ratio of spreads": spreads[1] / spreads[0],
        "edge covered": ((found.edges.lower < 0.5) & (found.edges.upper > 0.5)).mean(),
        "edge said to differ": found.edges.p_value.min() < 0.05,
        "rows kept": found.n_rows / 3000,
        "false": bool(found.differing),
    }


def design(kind, sample, seed):
    """The second group is higher on A by 0.4 before any cut, and A and B are independent."""
    rng = np.random.default_rng([seed, 3])
    is_complex = sample != "simple"
    village = np.repeat(np.arange(120), 40)  # in 8 strata of 15
    stratum = village // 15
    group = stratum % 2 if seed % 2 else rng.integers(2, size=len(village))

    def normal(n_columns, share):
        """Standard normal, with this share of its variance common to a village's group."""
        share *= is_complex
        common = rng.normal(size=(120, 2, n_columns))[village, group]
        return share**0.5 * common + (1 - share) ** 0.5 * rng.normal(size=common.shape)

    latents = normal(2, 0.15) + np.outer(group, [0.4, 0])
    truth = 0.4 / np.hypot(1, 0.2)
    if kind == "classes":
        latents = np.where(latents > 0, 1.0, -1.0)
        truth = ndtr(0.4) - 0.5
    data = answers(latents, normal(8, 0.05)).assign(g=group, village=village, stratum=stratum)
    chance = np.where(latents[:, 0] > 0, 0.7, 0.3) if is_complex else 0.5
    data = data.assign(w=1 / chance)[rng.random(len(data)) < chance]

    options = {"n_states": 2} if kind == "classes" else {"kind": kind}
    if sample == "design given":
        options |= {"weights": "w", "units": "village", "strata": "stratum"}
    found = compare_groups(data, "g", clusters=SCALES, progress=False, **options)
    gaps = found.differences.query("measure in ('mean', 'state 1')")
    covered = (gaps.lower < [truth, 0]) & (gaps.upper > [truth, 0])
    return {
        "covered": covered.mean(),
        "false alarm": bool(found.differing),
        "false edge": bool(found.graph.skeleton),
        "inflation": found.inflation,
    }


SETTINGS = {
    transfer: {"rows": list(SOURCES)},
    neither: {"rows": [200]},
    compare: {"shift": [0, 0.2]},
    floor: {"mean": [-2]},
    design: {
        "kind": ["traits", "classes"],
        "sample": ["simple", "design given", "design ignored"],
    },
}


def run(benchmark, setting, seed):
    with warnings.catch_warnings(action="ignore"):
        return setting | benchmark(**setting, seed=seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    for benchmark, grid in SETTINGS.items():
        if args.names and benchmark.__name__ not in args.names:
            continue
        settings = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        jobs = [delayed(run)(benchmark, x, seed) for x in settings for seed in range(args.runs)]
        runs = pd.DataFrame(Parallel(args.jobs)(jobs)).set_index(list(grid)).astype(float)
        means = runs.groupby(list(grid), sort=False).mean().round(3).assign(runs=args.runs)
        print(means.to_string(), flush=True)
        means.to_csv(Path(__file__).parent / "results" / f"groups_{benchmark.__name__}.csv")
