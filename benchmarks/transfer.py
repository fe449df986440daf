"""``transfer_ges`` beside simpler ways to borrow, with a new target and sources in each run.

    python benchmarks/transfer.py

``four`` has sources with 10% to 40% of their edges changed, and 2p to 20p rows for p columns.
The other cases are chapter 13's, on seeds that its stored runs do not use. ``gaps`` blanks 12%
of the cells in 200 rows of child. Each constant of the model is also switched off.
"""

import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from lcd import ges, transfer_ges
from lcd.data import Table, encode, encode_together
from lcd.experiments import transfer_grid as grid
from lcd.experiments.transfer_metrics import graph_errors, graph_metrics
from lcd.experiments.transfer_models import related_network
from lcd.graphs import Network
from lcd.network import Inference
from lcd.scoring import transfer, trust

FIRST_SEED = 2000
RUNS = {"coma": 50, "asia": 50, "child": 10}
CASES = ("four", "close", "far", "remote", "hostile")
SWITCHES = {"no lent rows": (trust, "LENT_ROWS", 0), "none ignored": (transfer, "TRUSTED", -1)}
SWITCHED = ("four", "remote", "hostile")


def tables(network, case, seed):
    truth = grid.true_network(network)
    if case != "four":
        n = grid.TARGET_ROWS[network][seed % 10]
        return grid.target_rows(network, n, seed), [grid.source_rows(network, case, seed)]
    rng = np.random.default_rng(seed)
    rows = grid.SOURCE_ROWS[network]
    related = [related_network(truth, change, rows, rng) for change in (0.1, 0.2, 0.3, 0.4)]
    target = grid.target_rows(network, len(truth.sizes) * (2 + seed % 19), seed)
    return target, [encode(source.sample(rows, rng)) for source in related]


def with_site(target, sources):
    """All the rows, and a column that says which table each is from. The target is 0."""
    own, others = encode_together(target, sources)
    parts = [own, *others.values()]
    codes = [np.insert(part.codes, 0, site, axis=1) for site, part in enumerate(parts)]
    return Table(
        ("site", *own.names),
        (tuple(range(len(parts))), *own.labels),
        np.vstack(codes),
        np.hstack([part.counts for part in parts]),
    ).gathered()


def run(network, case, seed):
    warnings.simplefilter("ignore")
    truth = grid.true_network(network)
    target, sources = tables(network, case, seed)
    found = transfer_ges(target, sources, progress=False)
    graphs = {"ges": found.target_graph, "transfer": found.graph}
    if case in SWITCHED and network != "child":
        for name, switch in SWITCHES.items():
            with patch.object(*switch):
                graphs[name] = transfer_ges(target, sources, progress=False).graph
    errors = pd.DataFrame([graph_errors(truth.graph, x) for x in graphs.values()], list(graphs))
    results = graph_metrics(truth.graph, errors)[["f1", "arrow_f1"]]

    # Each network knows every category, so that all are judged on the same unseen rows.
    codes = found.code(truth.sample(1000, grid.stream(seed, "unseen")))

    def held_out(fitted, names=found.table.names, codes=codes):
        return Inference(fitted, names, codes).log_likelihoods(fitted.tables).mean()

    by_site = ges(
        with_site(target, sources), tiers=[["site"], ...], progress=False
    ).to_network()
    at_target = held_out(by_site, ("site", *found.table.names), np.insert(codes, 0, 0, axis=1))
    logs = {
        "ges": held_out(Network.fit(found.table, found.target_graph)),
        "pooling": held_out(ges(grid.pooled(target, *sources), progress=False).to_network()),
        "pooling by site": at_target - np.log(by_site.tables["site"][0]),
    }
    gains = held_out(found.to_network()) - pd.Series(logs)
    results = results.join(gains.rename("transfer_gains"), how="outer")
    return results.rename_axis("method").reset_index().assign(network=network, case=case)


def run_gaps(seed):
    warnings.simplefilter("ignore")
    truth = grid.true_network("child")
    rng = grid.stream(seed, "gaps")
    target = truth.sample(200, rng)
    holed = target.mask(rng.random(target.shape) < 0.12)
    source = grid.source_rows("child", "close", seed)
    rows = []
    for method, rows_given in {"complete target": target, "transfer": holed}.items():
        found = transfer_ges(rows_given, [source], progress=False)
        rows.append((method, found.graph.compare(truth.graph).f1))
    rows.append(("ges", found.target_graph.compare(truth.graph).f1))
    return pd.DataFrame(rows, columns=["method", "f1"]).assign(network="child", case="gaps")


def summarise(runs):
    groups = pd.concat(runs).groupby(["network", "case", "method"])
    table = groups.mean().assign(error=groups.transfer_gains.sem(), runs=groups.size()).round(3)
    table.to_csv(Path(__file__).parent / "results" / "transfer.csv")
    print(table.to_string())


if __name__ == "__main__":
    jobs = [delayed(run_gaps)(FIRST_SEED + k) for k in range(RUNS["child"])]
    for network, runs in RUNS.items():
        for seed in range(FIRST_SEED, FIRST_SEED + runs):
            jobs += [delayed(run)(network, case, seed) for case in CASES]
    summarise(Parallel(-1)(jobs))
