"""Misfit and the doubt about the graph reach every probability and interval."""

import math
from functools import cache

import numpy as np
import pandas as pd
import pytest

import lcd
from lcd import discover_latents
from lcd.latent.results.robustness import e_value, robustness_value

KINDS = {"traits": {"kind": "traits"}, "classes": {"n_states": 2}}
CLUSTERS = {v: [f"{v}{j}" for j in range(4)] for v in "abc"}


def sample(kind, n, weights, stray=0.0, seed=0):
    """Latents a, b and c, with weights on a -> b, b -> c and a -> c, and stray loadings."""
    rng = np.random.default_rng(seed)
    loadings = np.repeat(np.eye(3), 4, axis=1)
    loadings = 0.75 * loadings + (1 - loadings) * rng.normal(0, stray, (3, 12))

    def latent(pull):
        value = pull + rng.normal(size=n)
        return np.sign(value) if kind == "classes" else value / value.std()

    a = latent(0)
    b = latent(weights[0] * a)
    c = latent(weights[1] * b + weights[2] * a)
    responses = np.c_[a, b, c] @ loadings + 0.66 * rng.normal(size=(n, 12))
    columns = [x for own in CLUSTERS.values() for x in own]
    return pd.DataFrame(np.digitize(responses, [-0.5, 0.5]), columns=columns)


@cache
def fit(kind, n, weights, stray=0.0, seed=0, **known):
    data = sample(kind, n, weights, stray, seed)
    return discover_latents(data, clusters=CLUSTERS, **KINDS[kind], **known)


def change(effect):
    return effect.contrast(effect.lower.index[-1], effect.lower.index[0]).iloc[-1]


def edge(model, a, b):
    return model.edges.set_index(["source", "target"]).loc[a, b]


CHAIN, APART, ORDER = (0.6, 0.6, 0), (0, 0, 0), (("a",), ("b",), ("c",))


@pytest.mark.parametrize("kind", KINDS)
def test_a_right_model_pays_nothing_for_misfit(kind):
    assert fit(kind, 3000, CHAIN).inflation == 1


@pytest.mark.parametrize("kind", KINDS)
def test_stray_loadings_make_no_edge_however_many_the_rows(kind):
    few, many = (fit(kind, n, APART, stray=0.08) for n in (3000, 30_000))
    assert not few.graph.skeleton | many.graph.skeleton
    assert (many.independences.chi_square * many.inflation).max() > 17  # sure, if exact
    assert 6 < many.inflation / few.inflation < 14
    wide, still = (np.mean(m.edges.upper - m.edges.lower) for m in (few, many))
    assert still > 0.6 * wide


@pytest.mark.parametrize("kind", KINDS)
def test_a_rough_model_vouches_for_no_missing_edge(kind):
    """AIC's price alone gives odds of e to 1 against an edge that the data do not show."""
    right, rough = (fit(kind, 30_000, APART, stray=stray) for stray in (0.0, 0.08))
    assert not right.edges.unknown.any()
    assert rough.edges.unknown.all()
    assert rough.edges.strength.min() > 0.2


@pytest.mark.parametrize("kind", KINDS)
def test_misfit_widens_an_effect_by_the_root_of_the_inflation(kind):
    model = fit(kind, 3000, CHAIN, stray=0.08, graph="a -> b -> c")
    effect = model.effect("a", "b")
    error = np.sqrt(effect.candidates[0].intervention.covariance[0, 0])
    margin = effect.upper.iloc[0, 0] - effect.estimates.iloc[0, 0]
    assert model.inflation > 3
    assert margin == pytest.approx(1.96 * error * math.sqrt(model.inflation))


@pytest.mark.parametrize("kind", KINDS)
def test_a_missing_edge_is_not_taken_as_zero_unless_it_is_given(kind):
    found = change(fit(kind, 600, APART, tiers=ORDER).effect("a", "c"))
    assert found.lower < -0.03 < 0.03 < found.upper
    against_the_order = fit(kind, 600, APART, tiers=ORDER).effect("c", "a")
    given = fit(kind, 600, APART, graph="a, b, c").effect("a", "c")
    assert change(against_the_order).tolist() == change(given).tolist() == [0, 0, 0]
    assert given.graph_given
    assert not against_the_order.graph_given


def test_an_effect_against_an_arrow_that_won_by_a_hair_is_open():
    """With a weak edge between its parents, a collider could point any way."""
    for seed in range(20):
        model = fit("traits", 800, (0.13, 0.6, 0.6), seed=seed)
        if model.graph.parents("c") == ("a", "b") and edge(model, "a", "c").forward < 0.9:
            break
    effect = model.effect("c", "a")
    assert model.graph.parents("c") == ("a", "b")
    assert not effect.identified
    assert change(effect).lower <= 0
    assert change(effect).upper > 0.2


@pytest.mark.parametrize("kind", KINDS)
def test_an_open_effect_names_the_arrow_that_would_settle_it(kind):
    effect = fit(kind, 3000, CHAIN).effect("b", "c")
    assert list(effect.cases) == ["b -> c", "c -> b"]
    told = fit(kind, 3000, CHAIN, required=(("b", "c"),)).effect("b", "c")
    assert change(effect.cases["b -> c"]).estimate == pytest.approx(change(told).estimate, 0.01)
    assert change(effect.cases["c -> b"]).tolist() == [0, 0, 0]
    assert told.identified
    assert not told.cases


def test_assumed_is_told_from_found():
    def assumed(**known):
        edges = fit("traits", 3000, CHAIN, **known).edges
        return set(map(tuple, edges[edges.assumed][["source", "target"]].to_numpy()))

    assert assumed() == set()
    assert assumed(graph="a -> b -> c") == assumed(tiers=ORDER) == {("a", "b"), ("b", "c")}
    assert assumed(required=(("b", "c"),)) == {("b", "c")}


def test_the_robustness_value_is_the_confounder_that_leaves_nothing():
    share = robustness_value(0.3, "x", "y").value
    with_x = math.sqrt(share)
    with_y = 0.3 / with_x  # so that the confounder makes the whole correlation of x and y
    given_x = (with_y - 0.3 * with_x) / math.sqrt((1 - 0.3**2) * (1 - with_x**2))
    assert given_x**2 == pytest.approx(share)


def test_the_e_value_is_the_published_one():
    """VanderWeele and Ding (2017) give 7.2 for a risk ratio of 3.9."""
    chances = np.array([[0.1, 0.45, 0.45], [0.39, 0.305, 0.305]])
    assert float(e_value(chances, "x", "y")) == pytest.approx(7.26, abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_keeps_its_doubt(kind, tmp_path):
    model = fit(kind, 3000, CHAIN, stray=0.08)
    model.save(tmp_path / "model.json")
    opened = lcd.load(tmp_path / "model.json").rename({"a": "first"})
    ours, theirs = model.effect("a", "c"), opened.effect("first", "c")
    np.testing.assert_allclose(change(ours), change(theirs))
    assert ours.robustness.value == theirs.robustness.value
