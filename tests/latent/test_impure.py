"""Columns with two parents, links and hidden parents, against planted models."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from lcd import Graph, discover_latents
from lcd.experiments.impure_models import impure_model
from lcd.experiments.latent_models import STRUCTURES

KINDS = pytest.mark.parametrize("kind", ["classes", "traits"])
OVER_FOUR = Graph.parse("H1 -> L1, H1 -> L2, H1 -> L3, H1 -> L4")
BOTH = {"pure": False, "hierarchy": True}


@cache
def planted(kind):
    """Everything at once: a hidden parent, a column with two parents and a link."""
    truth = impure_model(kind, OVER_FOUR, hidden=["H1"], seed=1)
    data = truth.sample(10_000, 1)
    return truth, data, discover_latents(data, **BOTH)


def shared_column(truth):
    columns = [x for own in truth.clusters.values() for x in own]
    (x,) = {x for x in columns if columns.count(x) == 2}
    return x, [v for v, own in truth.clusters.items() if x in own]


@KINDS
def test_both_options_find_the_planted_model(kind):
    truth, _, model = planted(kind)
    assert truth.is_found_by(model)
    assert (model.kind, model.clusters["H1"], model.links) == (kind, (), truth.links)
    assert not model.fit.poor and "note:" not in repr(model)


@KINDS
def test_each_option_is_needed_and_the_summary_names_it(kind):
    truth, data, _ = planted(kind)
    plain = discover_latents(data)
    assert not plain.links and all(plain.clusters.values())
    assert "with pure=False" in repr(plain)
    impure = discover_latents(data, pure=False)
    assert impure.links == truth.links and "with hierarchy=True" in repr(impure)


@KINDS
@pytest.mark.parametrize("structure", ["Star", "SM3"])
def test_nothing_is_invented_in_a_plain_model(kind, structure):
    truth = impure_model(kind, STRUCTURES[structure], impure=False, children=3, seed=2)
    data = truth.sample(5000, 2)
    model = discover_latents(data, **BOTH)
    assert model.clusters == truth.clusters and not model.links
    assert "Try" not in repr(discover_latents(data))


def test_impurities_between_two_classes_do_not_merge_them():
    truth = impure_model("classes", Graph.parse("L1 -> L2 -> L3"), seed=1)
    assert truth.is_found_by(discover_latents(truth.sample(10_000, 1), pure=False))


@KINDS
def test_a_parent_of_three_is_a_tie_and_the_edges_stay(kind):
    structure = Graph.parse("H1 -> L1, H1 -> L2, H1 -> L3")
    truth = impure_model(kind, structure, impure=False, hidden=["H1"], seed=3)
    model = discover_latents(truth.sample(20_000, 3), hierarchy=True)
    assert list(model.clusters) == ["L1", "L2", "L3"] and len(model.graph.skeleton) == 3
    assert "cannot tell a hidden parent of L1, L2, L3" in repr(model)


@KINDS
def test_the_fitted_network_reproduces_the_impure_tables(kind):
    truth, _, model = planted(kind)
    big, (x, parents) = truth.sample(200_000, 9), shared_column(truth)
    pairs = [truth.links[0], *((x, truth.clusters[v][0]) for v in parents)]
    for a, b in pairs:
        seen = pd.crosstab(big[a], big[b], normalize=True).to_numpy()
        # A trait's network has only its thirds.
        assert np.abs(model.network.marginal([a, b]) - seen).max() < 0.01 + 0.02 * (
            kind == "traits"
        )
    exported = model.to_pgmpy()
    assert exported.check_model() and "H1" in exported.latents
    assert set(exported.get_parents(x)) >= set(parents)


@KINDS
def test_tables_and_posteriors(kind):
    truth, data, model = planted(kind)
    x, parents = shared_column(truth)
    assert list(model.tables) == list(model.standard_errors) == ["L1", "L2", "L3", "L4"]
    shares = data[x].value_counts(normalize=True)
    for v in parents:
        averaged = model.tables[v].loc[x] @ model.priors[v]
        assert np.allclose(averaged, shares[averaged.index], atol=0.01)
        assert model.standard_errors[v].loc[x].to_numpy().max() < 0.02
    posterior = model.posterior(data)
    assert np.allclose(posterior["H1"].mean(), model.priors["H1"], atol=0.02)
    assert posterior["H1"].std().max() > 0.15  # the answers do speak of it
    assert list(model.classify(data.head())) == list(model.clusters)


@KINDS
def test_effects_go_through_a_hidden_parent_and_not_between_its_children(kind):
    truth, _, model = planted(kind)
    across = model.effect("L1", "L2")
    assert across.identified and across.adjustment == ("H1",)
    assert np.ptp(across.estimates.to_numpy(), axis=0).max() < 1e-6
    assert np.ptp(across.association.to_numpy(), axis=0).max() > 0.1
    down = model.effect("H1", "L1")
    assert np.allclose(down.estimates, down.association, atol=1e-6)
    assert (down.lower < down.estimates).all(axis=None)
    with pytest.raises(ValueError, match="is linked to"):
        model.effect(truth.links[0][0], "L1")


@KINDS
def test_the_found_model_can_be_given_back_and_beats_the_one_without_its_parent(kind):
    _, data, model = planted(kind)
    given = {"kind": kind, "pure": False}
    again = discover_latents(data, clusters=model.clusters, graph=model.graph, **given)
    assert again.fit.log_likelihood == pytest.approx(model.fit.log_likelihood, abs=1)
    flat = {v: own for v, own in model.clusters.items() if own}
    assert model.compare(discover_latents(data, clusters=flat, **given)).preferred == "first"
    assert model.rename({"H1": "g"}).graph.children("g") == ("L1", "L2", "L3", "L4")


@KINDS
def test_with_an_observed_cause_gaps_and_knowledge(kind):
    structure = Graph.parse("L5 -> H1, H1 -> L1, H1 -> L2, H1 -> L3, H1 -> L4")
    truth = impure_model(kind, structure, impure=False, hidden=["H1"], children=3, seed=4)
    data = truth.sample(10_000, 4).drop(columns=list(truth.clusters["L5"][1:]))
    data = data.rename(columns={truth.clusters["L5"][0]: "z"})
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.03)
    model = discover_latents(data, observed=["z"], tiers=[["z"], ...], **BOTH)
    assert model.graph.parents("H1") == ("z",) and len(model.graph.skeleton) == 5
    assert model.effect("z", "L1").identified


def test_the_bootstrap_counts_links_and_matches_hidden_parents():
    truth, _, model = planted("traits")
    stability = model.bootstrap(3)
    assert stability.links[truth.links[0]] == 1
    edges = stability.edges
    assert (edges.adjacent[(edges[["first", "second"]] == "H1").any(axis=1)] == 1).all()


def test_an_impure_trait_model_keeps_unit_variances_on_skewed_ratings():
    data = planted("traits")[1].clip(upper=3)
    implied = discover_latents(data, pure=False, kind="traits").fitted.traits.ram.implied
    assert np.allclose(implied.diagonal(), 1, atol=0.02)


@KINDS
def test_the_figures_show_the_link_and_the_hidden_parent(kind):
    from lcd.display.results import pictures

    drawn = [figure for _, figure in pictures(planted(kind)[2])]
    ax = drawn[0].axes[0]
    assert "H1" in [text.get_text() for text in ax.texts]
    unlinked = replace(planted(kind)[2], links=()).plot().axes[0]
    assert len(ax.patches) == len(unlinked.patches) + 1
    assert len(drawn[1].subfigs) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "tensor-rank", "pure": False}, "cannot take pure=False"),
        ({"method": "tensor-rank", "hierarchy": True}, "cannot take hierarchy"),
        ({"clusters": {"A": ["X1", "X2", "X3"], "B": ["X3", "X5", "X6"]}}, "pure=False"),
        ({"clusters": {"A": ["X1", "X2", "X3"], "top": []}}, "'top' has no columns"),
        ({"clusters": {"A": ["X1", "X2"], "B": ["X2", "X5", "X6"]}, "pure": False}, "own"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        discover_latents(planted("traits")[1], **options)
