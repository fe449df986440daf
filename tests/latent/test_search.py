"""The search among graphs, against a list of every DAG."""

import math
from functools import cache
from itertools import combinations, permutations, product

import numpy as np
import pytest

from lcd import Graph
from lcd.graphs import cpdag
from lcd.graphs.knowledge import Knowledge
from lcd.latent.structure import search

NODES = tuple("abcd")
PAIRS = list(combinations(range(4), 2))


def planted(weights, n, price):
    """The exact score of a family, and the worth of an edge, for linear Gaussian nodes."""
    spread = np.linalg.inv(np.eye(len(weights)) - weights)
    covariance = spread.T @ spread

    @cache
    def score(y, parents):
        family = ["abcde".index(v) for v in (y, *parents)]
        precision = np.linalg.inv(covariance[np.ix_(family, family)])
        return (n * math.log(precision[0, 0]) - price * len(parents)) / 2

    return score, lambda x, y, given: score(y, (x, *given)) - score(y, tuple(given))


@cache
def every_dag():
    dags = set()
    for order, kept in product(permutations(NODES), product([0, 1], repeat=6)):
        arrows = [(order[x], order[y]) for (x, y), k in zip(PAIRS, kept, strict=True) if k]
        dags.add(Graph(NODES, arrows))
    return {cpdag(dag): dag for dag in dags}


@pytest.mark.parametrize(("price", "tolerance"), [(2.5, 0.15), (9, 0.02)])
def test_the_chances_are_those_of_the_best_of_all_classes(price, tolerance):
    errors = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        weights = np.triu(rng.uniform(0.1, 0.7, (4, 4)) * (rng.random((4, 4)) < 0.6), 1)
        score, worth = planted(weights, 400, price)
        scores = {
            graph: sum(score(y, dag.parents(y)) for y in NODES)
            for graph, dag in every_dag().items()
        }
        found = search.find_structure(worth, Knowledge(NODES), False)
        assert scores[found.graph] == pytest.approx(max(scores.values()))
        for x, y in PAIRS:
            best = {True: -math.inf, False: -math.inf}
            for graph, value in scores.items():
                joined = graph.adjacent(NODES[x], NODES[y])
                best[joined] = max(best[joined], value)
            absent = 1 / (1 + math.exp(best[True] - best[False]))
            errors.append(abs(found.chances[x, y, 0] - absent))
        exact = search.structure_of(scores, -math.inf, Knowledge(NODES))
        errors.append(np.abs(found.chances - exact.chances).max())
    assert max(errors) < tolerance


def test_a_search_that_is_cut_short_is_not_sure_of_an_arrow(monkeypatch):
    """An arrow needs three more edges before it can turn, and each costs little."""
    weights = np.zeros((5, 5))
    weights[:4, 4] = 0.5
    _, worth = planted(weights, 400, 1.0)
    monkeypatch.setattr(search, "MOST_GRAPHS", 2)
    found = search.find_structure(worth, Knowledge(tuple("abcde")), False)
    assert found.graph == Graph.parse("a -> e <- b, c -> e <- d")
    assert (found.chances[:4, 4, 0] < 0.01).all()
    assert (found.chances[:4, 4, 1] < 0.9).all()
