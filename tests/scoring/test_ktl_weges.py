"""KTL-WeGES against its equations, worked by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

from lcd import DataWarning, bdeu, ges, ktl_weges
from lcd.data import encode
from lcd.experiments.networks import asia, coma
from lcd.papers.bdeu import local_score
from lcd.papers.ktl_weges import Reading2020
from lcd.scoring.ktl_weges import WeightedScore

HERE = pd.DataFrame({"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1], "n": [30, 10, 15, 45]})
THERE = HERE.assign(n=[320, 80, 300, 300])
ARROW = {"counts": "n", "required": [("X", "Y")]}


def test_equations_6_and_7_by_hand():
    ratio = (0.75 * 0.25 * 0.25 * 0.75) / (0.8 * 0.2 * 0.5 * 0.5)
    for base in (2, math.e, 10):
        found = ktl_weges(HERE, {"s": THERE}, smoothing=0, log_base=base, **ARROW)
        assert found.weights.loc["Y", "s"] == pytest.approx(2 ** -abs(math.log(ratio, base)))
        assert found.weights.loc["X", "s"] == pytest.approx(1)


def test_the_true_divergence_agrees_with_scipy():
    rows = [entropy([3, 1], [4, 1], base=2), entropy([1, 3], [1, 1], base=2)]
    found = ktl_weges(HERE, {"s": THERE}, smoothing=0, divergence="kl", **ARROW)
    assert found.weights.loc["Y", "s"] == pytest.approx(2 ** -np.dot([0.4, 0.6], rows))


@pytest.mark.parametrize(("combine", "copies"), [("sum", 3), ("best", 2), ("pool", 3)])
def test_sources_like_the_target_are_simply_added(combine, copies):
    found = ktl_weges(HERE, [HERE, HERE], smoothing=0, combine=combine, counts="n")
    pooled = HERE.assign(n=copies * HERE["n"])
    assert found.score == pytest.approx(bdeu(pooled, [("X", "Y")], counts="n"))
    expected = ges(pooled, counts="n").to_network().marginal(["X", "Y"])
    assert found.to_network().marginal(["X", "Y"]) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_without_source_rows_it_is_ges(seed):
    target = asia().sample(400, seed)
    plain = ges(target, score="bdeu")
    for sources in ([], [target[:0]]):
        found = ktl_weges(target, sources)
        assert (found.graph, found.score) == (plain.graph, pytest.approx(plain.score))


@pytest.mark.parametrize("seed", range(5))
def test_the_search_ends_and_ignores_the_order_of_columns(seed):
    target, source = coma().sample(100, seed), coma().sample(1600, seed + 10)
    found = ktl_weges(target, [source])
    assert ktl_weges(target.iloc[:, ::-1], [source.iloc[::-1, ::-1]]).graph == found.graph


def test_rows_with_gaps_are_left_out_and_counted():
    target, source = coma().sample(100), coma().sample(1600, 1)
    with pytest.warns(DataWarning) as caught:
        found = ktl_weges(
            target.assign(coma=target.coma[10:]), {"s": source.assign(coma=source.coma[50:])}
        )
    assert str(caught[0].message).startswith("Using the 90 complete rows of 100.")
    assert str(caught[1].message).startswith("In 's': Using the 1,550 complete rows of 1,600.")
    assert (found.n_rows, found.source_rows) == (90, {"s": 1550})
    assert found.score == pytest.approx(ktl_weges(target[10:], [source[50:]]).score)


def test_the_fitted_tables_have_the_weighted_counts():
    found = ktl_weges(HERE, {"s": THERE}, **ARROW)
    counts = (HERE.n + found.weights.loc["Y", "s"] * THERE.n + 1 / 4).to_numpy().reshape(2, 2)
    assert found.to_network().tables["Y"] == pytest.approx(counts / counts.sum(1)[:, None])


def test_bad_input_is_named():
    with pytest.raises(ValueError, match=r"'s' has no answers for 'Y'"):
        ktl_weges(HERE, {"s": THERE.rename(columns={"Y": "Z"})}, counts="n")
    for option in ("divergence", "smoothing", "log_base", "combine"):
        with pytest.raises(ValueError, match=option):
            ktl_weges(HERE, [THERE], counts="n", **{option: -1})


def test_the_2020_version_by_hand():
    here = pd.DataFrame({"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1], "n": [7, 1, 2, 6]})
    tables = [encode(t, counts="n") for t in (here, here.assign(n=[49, 49, 19, 79]))]
    ours, theirs = np.array([[0.8, 0.2], [0.3, 0.7]]), np.array([[0.5, 0.5], [0.2, 0.8]])
    weight = 2 ** -(entropy(ours, theirs, base=2, axis=1).sum() / 4)  # Equations 4 and 5
    counts = np.array([[7, 1], [2, 6]]) + weight * np.array([[49, 49], [19, 79]])
    score = WeightedScore(tables, Reading2020())
    assert score.weights("Y", ["X"]) == pytest.approx([weight])
    assert score("Y", ["X"]) == pytest.approx(local_score(counts * 212 / counts.sum(), 2))


def test_the_2020_version_no_longer_rewards_dense_graphs():
    target, sources = asia().sample(160), [asia().sample(3200, seed) for seed in (1, 2, 3)]
    first, later = (ktl_weges(target, sources, version=v).graph for v in (None, 2020))
    assert len(later.skeleton ^ asia().graph.skeleton) <= 2 and len(first.skeleton) > 12


@pytest.mark.parametrize("options", [{"version": 2019}, {"version": 2020, "combine": "best"}])
def test_a_bad_version_is_refused(options):
    with pytest.raises(ValueError, match="version"):
        ktl_weges(asia().sample(200), [asia().sample(200, 1)], **options)
