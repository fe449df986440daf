"""``transfer_latents`` and ``compare_groups`` on planted classes: four children, gap 0.4.

    python benchmarks/groups.py [transfer] [compare]

A source has 5,000 rows. It is the target's model (``close``), or has one edge added or removed
and one column shifted by 0.3 (``differing``), or is drawn afresh (``unrelated``), with the
target's clusters in every other run. Two groups have 1,000 rows each, and differ in the shares
of their first latent, and perhaps in one column. Nothing is given to either method.
"""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from lcd import compare_groups, discover_latents, transfer_latents
from lcd.experiments.group_models import with_other_edge, with_shifted_column
from lcd.experiments.latent_metrics import latent_errors
from lcd.experiments.latent_models import latent_model

GAP, STRUCTURES = 0.4, ["SM2", "Collider", "Star", "SM3"]
SOURCES = {
    200: ["close", "differing"],
    500: ["differing", "unrelated"],
    2000: ["differing", "unrelated"],
}


def planted(structure, rng, shuffle=False):
    return latent_model(structure, children=4, gap=GAP, shuffle=shuffle, seed=rng)


def transfer(n, seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng([seed, n])
    truth = planted(STRUCTURES[seed % 4], rng)
    data, column = truth.sample(n, rng), rng.choice(truth.columns)
    others = {
        "close": truth,
        "differing": with_shifted_column(with_other_edge(truth, 0.3, rng), column, 0.3),
        "unrelated": planted(STRUCTURES[seed % 4 ^ 1], rng, shuffle=seed % 8 < 4),
    }
    found = {"alone": discover_latents(data, progress=False)}
    for case in SOURCES[n]:
        found[case] = transfer_latents(data, [others[case].sample(5000, rng)], progress=False)
    exact = {k: latent_errors(truth, m.clusters, m.graph)["exact"] for k, m in found.items()}
    return {"rows": n, "runs": 1} | {key: int(value) for key, value in exact.items()}


def compare(shift, seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng([seed, 1])
    truth = planted("SM1", rng)
    column, share = rng.choice(truth.columns), rng.uniform(0.25, 0.75)
    other = replace(truth, network=truth.network.with_table("L1", np.array([share, 1 - share])))
    rows = [
        truth.sample(1000, rng),
        with_shifted_column(other, column, shift).sample(1000, rng),
    ]
    found = compare_groups(pd.concat([x.assign(g=g) for g, x in enumerate(rows)]), "g")
    others = {*found.differing} - ({column} if shift else set())
    return {
        "shift": shift,
        "runs": 1,
        "named": bool(shift) and column in found.differing,
        "false": bool(others),
    }


if __name__ == "__main__":
    runs = {
        "transfer": [(n, s) for n in SOURCES for s in range(100)],
        "compare": [(0, s) for s in range(1000)] + [(0.2, s) for s in range(1000, 1200)],
    }
    for name in sys.argv[1:] or runs:
        rows = pd.DataFrame(Parallel(-1)(delayed(globals()[name])(*run) for run in runs[name]))
        print(
            counts := rows.groupby([*rows.columns[: rows.columns.get_loc("runs")]]).sum(
                min_count=1
            )
        )
        counts.to_csv(Path(__file__).parent / "results" / f"groups_{name}.csv")
