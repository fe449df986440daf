"""The five projects. Each plants a model, and returns its tables and its true answer."""

import numpy as np
import pandas as pd

from lcd import Graph
from lcd.experiments.latent_models import latent_model, random_table
from lcd.experiments.trait_models import trait_model
from lcd.experiments.transfer_models import hostile_network, related_network
from lcd.graphs import Network, cpdag

SHAPES = [
    "L1 -> L2 -> L3 -> L4",
    "L1 -> L2, L1 -> L3, L1 -> L4",
    "L1 -> L3 <- L2, L3 -> L4",
    "L1 -> L2 -> L3 <- L4",
    "L1 -> L2 -> L4 <- L3 <- L1",
]


def _network(rng):
    """Eight binary nodes and ten strong edges, with names that say nothing of their order."""
    nodes = [str(x) for x in rng.permutation(list("ABCDEFGH"))]
    counts = [0, 1, *rng.permutation([1, 1, 1, 2, 2, 2])]
    parents = {
        node: tuple(nodes[j] for j in rng.choice(i, count, replace=False))
        for i, (node, count) in enumerate(zip(nodes, counts, strict=True))
    }
    tables = {node: random_table([2] * len(own), 2, 0.35, rng) for node, own in parents.items()}
    return Network(parents, tables)


def _rows(network, n, rng):
    return network.sample(n, rng).sort_index(axis=1)


def _edges(dag, name=str):
    graph = cpdag(dag)
    marks = {"->": graph.directed_edges, "--": graph.undirected_edges}
    return [f"{name(a)} {mark} {name(b)}" for mark in marks for a, b in marks[mark]]


def graph(rng):
    network = _network(rng)
    return {"rows": _rows(network, 20_000, rng)}, {"edges": _edges(network.graph)}


def classes(rng):
    r = int(rng.integers(2, 5))
    shares = 0.1 + (1 - 0.1 * r) * rng.dirichlet(np.ones(r))
    columns = [f"Q{j}" for j in range(1, 6)]
    tables = {  # each class has a favourite answer of its own
        x: 0.45 * np.eye(4)[rng.permutation(4)[:r]] + 0.55 * rng.dirichlet([5] * 4, r)
        for x in columns
    }
    rows = _rows(Network(dict.fromkeys(columns, ["L"]), tables | {"L": shares}), 8000, rng)
    return {"rows": rows[columns]}, {"n_classes": r, "shares": shares.tolist()}


def questionnaire(rng):
    kind, dag = str(rng.choice(["classes", "traits"])), Graph.parse(str(rng.choice(SHAPES)))
    if kind == "traits":
        truth = trait_model(dag, children=4, seed=rng)
        rows = truth.sample(8000, rng)
    else:
        truth = latent_model(dag, children=4, n_categories=5, gap=0.35, child_gap=0.5, seed=rng)
        rows = truth.sample(8000, rng) + 1
    rows["stray"] = rng.integers(1, 6, len(rows))
    unsure = (rng.random((len(rows), 1)) < 0.1) & (rng.random(rows.shape) < 0.5)
    name = dict(
        zip(rng.permutation(rows.columns), [f"Q{j:02}" for j in range(1, 18)], strict=True)
    )
    rows = rows.mask(unsure, 9).rename(columns=name).sort_index(axis=1)
    rows.insert(0, "id", np.arange(1, len(rows) + 1))
    clusters = {v: sorted(name[x] for x in own) for v, own in truth.clusters.items()}
    return {"rows": rows}, {
        "kind": kind,
        "stray": name["stray"],
        "clusters": list(clusters.values()),
        "edges": _edges(dag, lambda v: clusters[v][0]),
    }


def transfer(rng):
    network, names = _network(rng), [f"source{k}" for k in range(1, 7)]
    related = sorted(map(str, rng.choice(names, rng.integers(2, 4), replace=False)))
    tables = {"target": _rows(network, 150, rng)}
    for name in names:
        source = (
            related_network(network, 0.2, 5000, rng)
            if name in related
            else hostile_network(network, 5000, rng)
        )
        tables[name] = _rows(source, 5000, rng)
    return tables, {"related": related, "edges": _edges(network.graph)}


def effect(rng):
    """Each shortcut of chapter 17 must miss the truth by more than the marking allows.

    Classifying first shrinks the effect by a share, so the effect is large and the questions
    are weak. Night staff are more stressed and take less leave, so a failure to adjust shrinks
    it too, and two mistakes cannot cancel.

    The right method must not lose marks by luck. So there are enough rows that the marking's
    0.04 is four standard errors in the worst case, which is the largest effect with the
    strongest question left out.
    """
    n = 120_000
    true = float(rng.uniform(0.3, 0.7))
    city, nights = rng.integers(2, size=(2, n))
    stress = rng.random(n) < 0.1 + 0.35 * city + rng.uniform(0.35, 0.45) * nights
    # The questions differ in strength, and the odd one is moved towards the rest, so that the
    # hospitals' raw means do not give it away.
    strengths, odd = rng.permutation([0.2, 0.28, 0.36, 0.44, 0.52]), int(rng.integers(5))
    yes = rng.uniform(0.18, 0.26, 5) + stress[:, None] * strengths
    yes[:, odd] += (0.07 if strengths[odd] < 0.35 else -0.07) * city
    rows = pd.DataFrame(rng.random((n, 5)) < yes, columns=[f"Q{j}" for j in range(1, 6)])
    leave = rng.random(n) < 0.04 + true * stress + rng.uniform(0.2, 0.25) * (1 - nights)
    rows = rows.assign(city=city, nights=nights, leave=leave).astype(int)
    reach = 0.014  # a right analysis gives 0.01 to 0.02, and the marking allows a factor of 2
    answer = {"effect": true, "interval": [true - reach, true + reach]}
    return {"rows": rows}, answer | {"differing": f"Q{odd + 1}"}


PROJECTS = {
    "1-graph": graph,
    "2-classes": classes,
    "3-questionnaire": questionnaire,
    "4-transfer": transfer,
    "5-effect": effect,
}
