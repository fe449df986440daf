"""Impure columns and hidden parents, on planted models of both kinds with 10,000 rows.

    python benchmarks/impure.py [CASE ...]

Nothing is given but the case's options. A case goes through its structures in turn.
"""

import sys
import warnings
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from lcd import DataWarning, Graph, discover_latents
from lcd.experiments.impure_models import impure_model
from lcd.experiments.latent_models import STRUCTURES

ROWS, RUNS = 10_000, 100
FEWER = {("two hidden", "classes"): 20}  # each takes most of a minute
PLAIN = [STRUCTURES[name] for name in ("Star", "SM3", "SM2", "Collider")]


def under(top, *numbers):
    return ", ".join(f"{top} -> L{i}" for i in numbers)


ONE = [Graph.parse(under("H1", *range(1, k + 1))) for k in (4, 5)]
TWO = [Graph.parse(f"H1 -> H2, {under('H1', 1, 2, 3, 4)}, {under('H2', 5, 6, 7, 8)}")]
BOTH = {"pure": False, "hierarchy": True}
# The structures, whether the columns are impure, the children of a latent, and the options.
CASES = {
    "impure": (PLAIN, True, 4, {"pure": False}),
    "pure": (PLAIN, False, 4, BOTH),
    "hidden": (ONE, False, 3, {"hierarchy": True}),
    "two hidden": (TWO, False, 3, {"hierarchy": True}),
}


def draw(kind, structures, impure, children, seed):
    rng, structure = np.random.default_rng([seed, children]), structures[seed % len(structures)]
    hidden = [v for v in structure.nodes if v.startswith("H")]
    truth = impure_model(
        kind, structure, impure=impure, hidden=hidden, children=children, seed=rng
    )
    return truth, truth.sample(ROWS, rng)


def run(case, kind, seed):
    warnings.simplefilter("ignore", DataWarning)
    *setting, options = CASES[case]
    truth, data = draw(kind, *setting, seed)
    found = discover_latents(data, progress=False, **options)
    columns = [x for own in found.clusters.values() for x in own]
    return {
        "case": case,
        "kind": kind,
        "runs": 1,
        "exact": truth.is_found_by(found),
        "any_impure": bool(found.links) or len(columns) > len(set(columns)),
        "any_hidden": not all(found.clusters.values()),
    }


def timed(kind, seed):
    """25 columns: six latents under a hidden parent, with both impurities."""
    truth, data = draw(kind, [Graph.parse(under("H1", *range(1, 7)))], True, 4, seed)
    row = {"kind": kind, "runs": 1}
    for name, options in {"default": {}, "both": BOTH}.items():
        start, found = process_time(), discover_latents(data, progress=False, **options)
        row[f"seconds_{name}"] = process_time() - start
        row |= {f"hint_{word}": word in repr(found) for word in BOTH if not options}
    return row | {"exact": truth.is_found_by(found)}


if __name__ == "__main__":
    folder, kinds = Path(__file__).parent / "results", ["classes", "traits"]
    cases = [(c, k) for c in sys.argv[1:] or CASES for k in kinds]
    grid = [(*case, s) for case in cases for s in range(FEWER.get(case, RUNS))]
    counts = pd.DataFrame(Parallel(-1)(delayed(run)(*setting) for setting in grid))
    print(counts := counts.groupby(["case", "kind"], sort=False).sum())
    if not sys.argv[1:]:
        counts.to_csv(folder / "impure.csv")
        times = pd.DataFrame(
            Parallel(-1)(delayed(timed)(k, s) for k in kinds for s in range(10))
        )
        print((times := times.groupby("kind").sum().round(1)).to_string())
        times.to_csv(folder / "impure_time.csv")
