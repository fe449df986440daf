"""Latents in a stratified, clustered and weighted sample: coverage, and false edges.

    python benchmarks/design.py classes|traits [RUNS]

Three latents have four columns each. The strata differ in size and in A, and a person's chance
of being drawn depends on the first answer. Each sample is analysed with its ``design``, and
with its ``weights`` alone. ``simple`` is a simple random sample of as many people. The clusters
and the causal order are given.

Among classes A causes B, and C is independent of both. Each sampling unit has its own shares of
A and of C and its own table of B given A, drawn about the population's. ``shares`` is how often
a 95% interval of ``latent_classes`` on A's columns holds a class's share, and ``edge`` the same
for the size of A -> B in ``discover_latents``.

Among traits A causes B and B causes C. Each unit has its own means and its own two slopes.
``paths`` and ``loadings`` are how often an interval of ``.parameters`` holds the population's.

``false_edges`` is the share of the absent edges that are drawn.
"""

import sys
import warnings
from functools import partial
from itertools import chain, product
from pathlib import Path

import numpy as np
import pandas as pd

from lcd import DataWarning, discover_latents, latent_classes
from lcd.data import encode
from lcd.network.covariance import z_value

RUNS = 100
SETTINGS = {  # states (0 for traits), strata, units in each, people in each
    "classes": [(2, 20, 3, 40), (3, 15, 2, 100)],
    "traits": [(0, 20, 3, 40)],
}
ALIKE = (
    0.1  # the intraclass correlation of a latent's state, or of a trait's residual, in a unit
)
SHARES = {2: [0.6, 0.4], 3: [0.5, 0.3, 0.2]}
B_GIVEN_A = {
    2: [[0.7, 0.3], [0.3, 0.7]],
    3: [[0.65, 0.2, 0.15], [0.3, 0.5, 0.2], [0.2, 0.15, 0.65]],
}
SHIFT = {2: 0.4, 3: 0.5}  # the largest total variation between two rows of that table
PATH = 0.5
PATH_SPREAD = 0.15  # between units
LOADING = 0.75
CUTS = [-0.5, 0.2, 0.8, 1.4]
TIERS = [["A"], ["B"], ["C"]]
CLUSTERS = {v: [f"{v.lower()}{j}" for j in range(4)] for v in "ABC"}


def choose(chances, rng):
    """One state for each row of chances."""
    return rng.multinomial(1, chances).argmax(axis=1)


def people(n, r, shares_of_a, shares_of_c, b_given_a, rng):
    """A column repeats its latent's state with chance 0.65, and is otherwise random."""
    states = {"A": rng.choice(r, n, p=shares_of_a), "C": rng.choice(r, n, p=shares_of_c)}
    states["B"] = choose(np.array(b_given_a)[states["A"]], rng)
    columns = {}
    for latent, names in CLUSTERS.items():
        for name in names:
            is_repeated = rng.random(n) < 0.65
            columns[name] = np.where(is_repeated, states[latent], rng.integers(r + 1, size=n))
    return pd.DataFrame(columns)


def unit_of_classes(n, r, lean, rng):
    def about(chances):
        return rng.dirichlet(np.array(chances) * (1 / ALIKE - 1))

    shares = np.array(SHARES[r])
    shares[:2] += [-lean, lean]
    b_given_a = [about(row) for row in B_GIVEN_A[r]]
    return people(n, r, about(shares), about(SHARES[r]), b_given_a, rng)


def ratings(n, mean, unexplained, n_draws, rng):
    """A varies so much about this mean. A unit's effects are drawn once, or for each row."""

    def residual(variance):
        own = np.sqrt(ALIKE) * rng.normal(size=n_draws) + np.sqrt(1 - ALIKE) * rng.normal(
            size=n
        )
        return np.sqrt(variance) * own

    traits = [mean + residual(unexplained)]
    for _ in "BC":
        slope = rng.normal(PATH, PATH_SPREAD, n_draws)
        traits.append(slope * traits[-1] + residual(1 - PATH**2 - PATH_SPREAD**2))
    responses = rng.normal(LOADING * np.repeat(traits, 4, axis=0), np.sqrt(1 - LOADING**2))
    return pd.DataFrame(np.digitize(responses.T, CUTS), columns=[*chain(*CLUSTERS.values())])


def survey(r, n_strata, n_units, n_people, rng):
    sizes = np.linspace(1, 3, n_strata)
    lean = np.linspace(-0.15, 0.15, n_strata)
    lean -= np.average(lean, weights=sizes)  # so that the population has SHARES
    means = 3 * lean
    unexplained = 1 - np.average(means**2, weights=sizes)

    units = []
    n = 4 * n_people // 3
    for stratum, unit in product(range(n_strata), range(n_units)):
        if r:
            listed = unit_of_classes(n, r, lean[stratum], rng)
        else:
            listed = ratings(n, means[stratum], unexplained, 1, rng)
        chance = np.where(listed.a0 == 0, 0.5, 0.9)
        listed = listed.assign(weight=sizes[stratum] / chance, unit=unit, stratum=stratum)
        units.append(listed[rng.random(len(listed)) < chance])
    return pd.concat(units, ignore_index=True)


def analyse_traits(data, **design):
    model = discover_latents(
        data, kind="traits", clusters=CLUSTERS, tiers=TIERS, progress=False, **design
    )
    rows = model.parameters.set_index(["source", "target"])
    paths = rows.reindex([("A", "B"), ("B", "C")])  # one that is not found is not covered
    loadings = rows[rows.relation == "=~"]
    return {
        "paths": ((paths.lower <= PATH) & (paths.upper >= PATH)).mean(),
        "loadings": ((loadings.lower <= LOADING) & (loadings.upper >= LOADING)).mean(),
        "edge_found": paths.estimate.notna().mean(),
        "false_edges": model.graph.adjacent("A", "C"),
    }


def analyse_classes(r, data, **design):
    own = data[[*CLUSTERS["A"], *design.values()]]
    classes = latent_classes(own, r, n_starts=5, **design)
    state = classes.tables.loc["a1"].idxmax().to_numpy() % r  # the answer that each class likes
    margin = z_value(encode(own, **design)) * classes.prior_errors
    shares = abs(classes.priors - np.array(SHARES[r])[state]) <= margin

    model = discover_latents(
        data, n_states=r, clusters=CLUSTERS, tiers=TIERS, progress=False, **design
    )
    edges = model.edges.set_index(["source", "target"])
    edge = edges.loc["A", "B"]
    return {
        "shares": shares.mean(),
        "edge": edge.lower <= SHIFT[r] <= edge.upper,
        "edge_found": edge.in_graph,
        "false_edges": edges.in_graph.drop(("A", "B")).mean(),
    }


def run(r, n_strata, n_units, n_people, seed):
    rng = np.random.default_rng([seed, r])
    data = survey(r, n_strata, n_units, n_people, rng)
    if r:
        simple = people(len(data), r, SHARES[r], SHARES[r], B_GIVEN_A[r], rng)
        analyse = partial(analyse_classes, r)
    else:
        simple = ratings(len(data), 0, 1, len(data), rng)
        analyse = analyse_traits
    found = {
        "design": analyse(data, weights="weight", units="unit", strata="stratum"),
        "weights": analyse(data, weights="weight"),
        "simple": analyse(simple),
    }
    setting = {"states": r, "strata": n_strata, "units": n_strata * n_units}
    return [setting | {"analysis": name, "n_rows": len(data)} | found[name] for name in found]


if __name__ == "__main__":
    warnings.simplefilter("ignore", DataWarning)
    kind = sys.argv[1]
    runs = int(sys.argv[2]) if sys.argv[2:] else RUNS
    rows = []
    for setting in SETTINGS[kind]:
        for seed in range(runs):
            rows += run(*setting, seed)
    by_case = pd.DataFrame(rows).groupby(["states", "strata", "units", "analysis"], sort=False)
    results = by_case.mean().round(3).assign(runs=runs).reset_index()
    if runs == RUNS:
        results.to_csv(Path(__file__).parent / "results" / f"design_{kind}.csv", index=False)
    print(results.to_string(index=False))
