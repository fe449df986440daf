"""Effects by adjustment, against those of planted models whose arrows are cut."""

from functools import cache
from itertools import permutations, product

import numpy as np
import pytest

from benchmarks.models.dags import random_dag
from benchmarks.models.effects import true_effect
from lcd import Graph, discover_latents
from lcd.experiments.latent_models import latent_model
from lcd.experiments.trait_models import trait_model
from lcd.graphs import cpdag
from lcd.latent.results.identification import dags_by_parents

DAG, OBSERVED = Graph.parse("z -> L1 -> L2 -> y, z -> y"), ["y", "z"]
TRUTHS = {
    "classes": latent_model(DAG, observed=OBSERVED, child_gap=0.4, shuffle=False, seed=1),
    "traits": trait_model(DAG, observed=OBSERVED, children=4, seed=1),
}
both_kinds = pytest.mark.parametrize("kind", TRUTHS)


@cache
def fitted(kind, graph=DAG, n=40_000, seed=0):
    truth = TRUTHS[kind]
    options = {"clusters": truth.clusters, "observed": OBSERVED, "kind": kind}
    return discover_latents(truth.sample(n, seed), graph=graph, **options)


def error(estimates, true):
    """The largest, whichever way a latent's states are numbered."""
    ways = product([1, -1], repeat=2)
    return min(abs(estimates.to_numpy() - true[::a, ::b]).max() for a, b in ways)


@both_kinds
def test_every_effect_is_the_planted_one(kind):
    for cause, outcome in [*permutations(DAG.nodes, 2), ("z", "X1")]:
        effect = fitted(kind).effect(cause, outcome)
        assert effect.identified
        assert error(effect.estimates, true_effect(TRUTHS[kind], cause, outcome)) < 0.02
    effect = fitted(kind).effect("L2", "y")
    assert effect.adjustment == ("L1",)
    assert error(effect.association, true_effect(TRUTHS[kind], "L2", "y")) > 0.03


@both_kinds
def test_setting_an_outcome_or_an_indicator_moves_nothing(kind):
    for cause, outcome in [("y", "L2"), ("X1", "y")]:
        effect = fitted(kind).effect(cause, outcome)
        assert np.ptp(effect.estimates, axis=0).max() < 1e-6
        assert np.ptp(effect.association, axis=0).max() > 0.01
        assert "no effect" in repr(effect)


@both_kinds
def test_an_open_direction_gives_every_possible_effect_and_says_so(kind):
    effect = fitted(kind, None).effect("L1", "L2")
    assert not effect.identified and effect.adjustment is None
    assert effect.estimates.isna().all(axis=None)
    assert "NOT IDENTIFIED" in repr(effect) and "if L1 -> L2" in repr(effect)
    none, some = sorted(effect.possible, key=lambda one: np.ptp(one.estimates, axis=0).max())
    assert error(some.estimates, true_effect(TRUTHS[kind], "L1", "L2")) < 0.02
    assert np.ptp(none.estimates, axis=0).max() < 1e-6
    assert effect.lower.equals(np.minimum(none.lower, some.lower))
    assert effect.upper.equals(np.maximum(none.upper, some.upper))


@both_kinds
def test_an_interval_is_as_wide_as_the_estimates_vary(kind):
    effects = [fitted(kind, n=3000, seed=seed).effect("L2", "y") for seed in range(25)]
    changes = np.array([e.contrast(*e.estimates.index[[-1, 0]]).loc[1] for e in effects])
    stated = np.mean(changes[:, 2] - changes[:, 1]) / 3.92
    assert stated == pytest.approx(abs(changes[:, 0]).std(ddof=1), rel=0.35)


@pytest.mark.parametrize("seed", range(8))
def test_the_parent_sets_are_those_of_the_dags_in_the_class(seed):
    graph = cpdag(random_dag(list("abcde"), 0.5, np.random.default_rng(seed)))
    dags = [
        Graph(order, [sorted(edge, key=order.index) for edge in graph.skeleton])
        for order in permutations("abcde")
    ]
    members = [dag for dag in dags if cpdag(dag) == graph]
    for v in "abcde":
        assert set(map(frozenset, dags_by_parents([graph], v))) == {
            frozenset(d.parents(v)) for d in members
        }


def test_the_figure_has_each_possible_effect_beside_the_association():
    effect = fitted("classes", None).effect("L2", "y")
    (ax,) = effect.plot().axes
    assert ax.lines[0].get_ydata() == pytest.approx(effect.association[1].to_numpy())
    assert len(ax.containers) == len(effect.possible) > 1


@pytest.mark.parametrize(("pair", "words"), [("wy", "'w' is not in"), ("yy", "both the cause")])
def test_a_bad_question_is_named(pair, words):
    with pytest.raises(ValueError, match=words):
        fitted("classes").effect(*pair)


def test_an_effect_that_rests_on_an_unsure_edge_says_so():
    data = TRUTHS["classes"].sample(1000, seed=6)  # which leaves the arrow in doubt
    model = discover_latents(data, observed=OBSERVED, tiers=[["z"], ...])
    assert 0.5 < model.edges.set_index(["source", "target"]).forward["L2", "y"] < 0.9
    effect = model.effect("L2", "y")
    assert not effect.identified and ("L2", "y") in effect.unsure
    assert "if L2 -> y" in repr(effect) and "if y -> L2" in repr(effect)
    assert not fitted("classes").effect("L2", "y").unsure
