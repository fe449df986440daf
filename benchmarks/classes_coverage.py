"""How often the 95% intervals of ``latent_classes`` hold the truth, and what else it says.

    python benchmarks/classes_coverage.py

Each run plants new tables, and fits the true number of classes. An interval is the estimate
give or take 1.96 standard errors, and one that is NaN counts as a miss. ``tables`` pools every
entry but the first of each distribution, and ``shares`` the classes' shares.

In an ``unequal`` sample, a person's chance of being drawn depends on the first two answers and
on luck, and the weight is its inverse. ``tables_unweighted`` is the coverage without them.
``bic_right`` is how often BIC finds the number of classes, and ``warned`` how often the fit
gives a warning, other than of an estimate on the ``boundary``.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from lcd import latent_classes
from lcd.graphs import Network

RUNS = 200
SETTINGS = [  # shares, columns, categories, rows, share of answers missing
    ((0.6, 0.4), 6, 2, 500, 0),
    ((0.5, 0.3, 0.2), 8, 3, 1_000, 0),
    ((0.5, 0.3, 0.2), 8, 3, 2_000, 0.2),
    ((0.4, 0.3, 0.2, 0.1), 12, 4, 5_000, 0),
]


def planted(shares, m, d, rng):
    """Each class leans to one answer of each column, and any two differ on most columns."""
    while True:
        leans = rng.integers(d, size=(len(shares), m))
        if ((leans[:, None] != leans).sum(axis=-1) + m * np.eye(len(shares)) >= m * 0.6).all():
            break
    tables = {
        j: 0.5 * np.eye(d)[leans[:, j]] + 0.5 * rng.dirichlet([8] * d, len(shares))
        for j in range(m)
    }
    return Network(dict.fromkeys(tables, ["class"]), tables | {"class": shares})


def draw(truth, n, gaps, unequal, rng):
    data, weights = truth.sample(12 * n if unequal else n, rng).drop(columns="class"), None
    if unequal:
        chance = np.where(data[0] == 0, 1, 0.3) * np.where(data[1] == 0, 0.5, 1)
        chance *= rng.uniform(0.5, 1, len(data))
        drawn = np.flatnonzero(rng.random(len(data)) < chance)[:n]
        data, weights = data.iloc[drawn], 1 / chance[drawn]
    return data.mask(rng.random(data.shape) < gaps), weights


def covered(truth, model):
    true = np.hstack([table for v, table in truth.tables.items() if v != "class"]).T
    found = model.tables.to_numpy()
    order = linear_sum_assignment(abs(true[:, :, None] - found[:, None]).sum(axis=0))[1]
    inside = abs(found[:, order] - true) <= 1.96 * model.standard_errors[order].to_numpy()
    shares = (
        abs(model.priors[order] - truth.tables["class"]) <= 1.96 * model.prior_errors[order]
    )
    return inside[model.tables.index.get_level_values("category") > 0], shares


def run(shares, m, d, n, gaps, unequal, seed):
    rng = np.random.default_rng(seed)
    truth = planted(shares, m, d, rng)
    data, weights = draw(truth, n, gaps, unequal, rng)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = latent_classes(data, len(shares), weights=weights, n_starts=10)
    boundary = ["boundary" in str(note.message) for note in caught]
    tables, priors = covered(truth, model)
    row = {"intervals": tables.size, "tables": tables.mean(), "shares": priors.mean()}
    row |= {"boundary": any(boundary), "warned": not all(boundary)}
    with warnings.catch_warnings(action="ignore"):
        chosen = latent_classes(data, weights=weights, n_starts=5)
        row["bic_right"] = chosen.n_classes == len(shares)
        if unequal:
            naive = latent_classes(data, len(shares), n_starts=10)
            row["tables_unweighted"] = covered(truth, naive)[0].mean()
    return row


if __name__ == "__main__":
    rows = []
    for shares, m, d, n, gaps in SETTINGS:
        for unequal in (False, True):
            runs = pd.DataFrame(run(shares, m, d, n, gaps, unequal, i) for i in range(RUNS))
            row = {"classes": len(shares), "columns": m, "categories": d, "n_rows": n}
            row |= {"gaps": gaps, "unequal": unequal, "runs": RUNS} | dict(runs.mean())
            rows.append(row | {"intervals": runs["intervals"].sum()})
    results = pd.DataFrame(rows).round(3)
    results.to_csv(Path(__file__).parent / "results" / "classes_coverage.csv", index=False)
    print(results.to_string(index=False))
