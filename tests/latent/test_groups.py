"""``compare_groups`` and ``transfer_latents`` on planted populations."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.models.groups import with_shifted_column
from lcd import DataWarning, Graph, compare_groups, discover_latents, transfer_latents
from lcd.experiments.latent_metrics import latent_errors
from lcd.experiments.latent_models import latent_model
from lcd.graphs import Network
from lcd.latent.groups.common_graph import cochran

PAIR = latent_model("SM1", children=4, gap=0.5, shuffle=False, seed=1)
DIAMOND = latent_model("SM3", children=4, gap=0.4, shuffle=False, seed=3)
SCALES = {"L1": ["X1", "X2", "X3", "X4"], "L2": ["X5", "X6", "X7", "X8"]}


def stacked(*tables):
    return pd.concat([rows.assign(g=name) for name, rows in zip("abc", tables, strict=False)])


def with_table(truth, node, table, parents=None):
    network = truth.network
    parents = network.parents | ({} if parents is None else {node: parents})
    return replace(truth, network=Network(parents, network.tables | {node: np.array(table)}))


def ratings(
    n, seed, mean=0.0, slope=0.5, bias=0.0, signs=(1, 1, -1, -1, 1, 1, 1, 1), cuts=(-1, 0, 1)
):
    """Two traits of four items. The fourth item may be easier by ``bias``."""
    rng = np.random.default_rng(seed)
    first = rng.normal(mean, 1, n)
    second = slope * (first - mean) + np.sqrt(1 - slope**2) * rng.normal(size=n)
    felt = np.repeat([first, second], 4, 0).T * signs * 0.75
    felt += 0.66 * rng.normal(size=(n, 8)) + bias * (np.arange(8) == 3)
    return pd.DataFrame(np.digitize(felt, cuts), columns=[f"X{j + 1}" for j in range(8)])


def exact(truth, model):
    return latent_errors(truth, model.clusters, model.graph)["exact"]


def test_other_shares_are_not_other_measurement():
    other = with_table(PAIR, "L1", [0.15, 0.85])
    found = compare_groups(stacked(PAIR.sample(1500), other.sample(1500, 1)), "g")
    assert (found.differing, found.incomparable, found.n_rows) == ((), (), 3000)
    shares = found.distributions.query("latent == 'L1' and group == 'b'")
    assert ((shares.lower < 0.85) & (shares.upper > 0.85)).sum() == 1
    assert (shares.upper - shares.lower < 0.1).all()
    assert found.graph == Graph.parse("L1 -- L2") and found.edges.p_value.min() > 0.05


def test_a_shifted_column_and_a_reversed_edge_are_named_among_three_groups():
    turned = with_table(PAIR, "L2", PAIR.network.tables["L2"][::-1])
    other = with_shifted_column(turned, "X6", 0.25).sample(1500, 2)
    data = stacked(PAIR.sample(1500), PAIR.sample(1500, 1), other)
    found = compare_groups(
        data.mask((np.arange(4500) % 9 == 0)[:, None] & (data.columns == "X1")), "g"
    )
    assert found.differing == ("X6",) and found.invariance.df["X6"] == 8
    assert found.invariance["shift"]["X6"] == pytest.approx(0.25, abs=0.05)
    assert found.edges.p_value.max() < 1e-6 and "X6 (by 0.2" in repr(found)


def test_traits_means_edges_and_a_biased_item():
    data = stacked(ratings(1500, 0), ratings(1500, 1, mean=0.6, slope=-0.2, bias=0.5))
    found = compare_groups(data, "g")
    assert (found.kind, found.differing) == ("traits", ("X4",))
    means = found.distributions.query("measure == 'mean'").set_index(["latent", "group"])
    assert abs(means.estimate["L1", "b"]) == pytest.approx(0.3 / np.hypot(1, 0.3), abs=0.04)
    assert means.lower["L2", "a"] < 0 < means.upper["L2", "a"]
    assert found.edges.magnitude.prod() == pytest.approx(-0.1, abs=0.04)
    assert found.edges.p_value.max() < 1e-6
    assert len([ax for ax in found.plot().axes if ax.axison]) == 3


def test_a_latent_with_no_common_measure_is_flagged():
    other = PAIR
    for column in PAIR.clusters["L2"]:
        other = with_shifted_column(other, column, 0.3)
    data = stacked(PAIR.sample(2000), other.sample(2000, 1))
    found = compare_groups(data, "g", clusters=PAIR.clusters, n_states=2)
    assert found.incomparable == ("L2",) and "NOT COMPARABLE: L2" in repr(found)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.iloc[:-290], "group 'b' has under 30 rows"),
        (lambda d: d.assign(g="a"), "2 to 50 groups"),
        (lambda d: d.drop(columns="g"), "'g'"),
    ],
)
def test_bad_groups_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        compare_groups(
            change(stacked(PAIR.sample(300), PAIR.sample(300, 1))), "g", clusters=PAIR.clusters
        )


def test_rows_without_a_group_get_a_warning():
    data = pd.concat([stacked(PAIR.sample(300), PAIR.sample(300, 1)), PAIR.sample(7)])
    with pytest.warns(DataWarning, match="the 7 rows that have no 'g'"):
        assert compare_groups(data, "g").n_rows == 600


def test_cochrans_test_loses_one_estimates_degrees_of_freedom():
    # Three estimates of two numbers. By hand, Q is 2 / 1 + 6 / 2 = 5.
    estimates = [(np.array(b), np.diag([1.0, 2.0])) for b in ([0, 0], [1, 0], [2, 3])]
    assert cochran(estimates) == pytest.approx(stats.chi2.sf(5, df=4))


def test_a_floor_does_not_pass_for_a_smaller_spread():
    low = ratings(6000, 1, mean=-1.5, signs=1, cuts=(0, 0.7, 1.4))
    data = stacked(ratings(6000, 0, signs=1, cuts=(0, 0.7, 1.4)), low)
    assert (low[SCALES["L1"]] == 0).all(axis=1).mean() > 0.6
    found = compare_groups(data, "g", clusters=SCALES, kind="traits")
    of = found.distributions.set_index(["latent", "measure", "group"]).estimate["L1"]
    assert of["sd", "b"] / of["sd", "a"] == pytest.approx(1, abs=0.05)
    assert (of["mean", "b"] - of["mean", "a"]) / of["sd", "a"] == pytest.approx(-1.5, abs=0.08)
    assert (found.n_rows, found.differing) == (12000, ())


def test_means_and_spreads_are_those_of_lavaans_model_of_groups():
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], 1500)
    trait = rng.normal(np.array([0, -1.5, 0.5])[group], np.array([1, 1, 0.7])[group])
    responses = trait[:, None] * [0.8, 1.0, 1.2, 1.4] + rng.normal(size=(4500, 4))
    data = pd.DataFrame(np.digitize(responses, [-1, 0, 1]), columns=[*"wxyz"]).assign(g=group)
    found = compare_groups(data, "g", clusters={"L": [*"wxyz"]}, kind="traits")
    means, spreads = found.distributions.estimate.to_numpy().reshape(2, 3)
    # lavaan 0.6.14, parameterization = "theta", with equal loadings, thresholds and residuals.
    assert (means - means[0]) / spreads[0] == pytest.approx([0, -1.551, 0.522], abs=0.02)
    assert spreads / spreads[0] == pytest.approx([1, 1.056, 0.723], abs=0.02)


def test_a_small_group_may_never_give_some_answers():
    cuts = np.linspace(-2.5, 2.5, 10)
    data = stacked(ratings(600, 0, cuts=cuts), ratings(30, 1, mean=-1.5, cuts=cuts))
    found = compare_groups(data, "g", clusters={"L": SCALES["L1"]}, kind="traits")
    assert data[data.g == "b"].X1.nunique() < 9
    gap = found.differences.iloc[0]
    assert gap.lower < -1.43 < gap.upper < -0.5 and not found.differing


def test_measurements_may_measure_a_trait_and_numbers_may_name_groups():
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1], 500)
    scores = (rng.normal(size=1000) + group)[:, None] + 0.7 * rng.normal(size=(1000, 3))
    found = compare_groups(pd.DataFrame(scores, columns=[*"xyz"]).assign(g=group), "g")
    gap = found.differences.iloc[0]
    assert found.kind == "traits" and gap.lower < 1 / np.hypot(1, 0.5) < gap.upper


def test_a_difference_has_the_error_of_two_shares():
    """With columns that tell the state for sure, the binomial formula holds."""
    state = np.r_[np.arange(1000) < 300, np.arange(500) < 250].astype(int)
    data = pd.DataFrame(dict.fromkeys("xyz", state)).assign(g=np.repeat([*"ab"], [1000, 500]))
    found = compare_groups(data, "g", clusters={"L": [*"xyz"]}, n_states=2)
    row = found.differences.set_index(["group", "measure"]).loc["b", "state 1"]
    assert len(found.differences) == 2 and row.estimate == pytest.approx(0.2, abs=1e-4)
    margin = 1.96 * np.sqrt(0.3 * 0.7 / 1000 + 0.5 * 0.5 / 500)
    assert row.upper - row.estimate == pytest.approx(margin, rel=0.01)
    assert found.tables["L"].loc["x", 1].tolist() == pytest.approx([0, 1], abs=1e-4)


def test_what_a_group_was_not_asked_is_used_where_it_was():
    # Without X1, most of L1's columns fall with it in group a.
    first = ratings(1500, 0).drop(columns=["X1"])
    second = ratings(1500, 1, mean=0.6)
    third = ratings(1500, 2, mean=0.6, bias=0.6).drop(columns=SCALES["L2"])
    with pytest.warns(DataWarning, match="In group 'c', under two columns of L2"):
        found = compare_groups(stacked(first, second, third), "g", clusters=SCALES)
    assert (found.differing, found.n_rows) == (("X4",), 4500)
    assert found.invariance.df[["X1", "X2", "X5"]].tolist() == [4, 8, 4]
    gaps = found.differences.query("measure == 'mean'").set_index(["latent", "group"])
    assert gaps.estimate["L1"].tolist() == pytest.approx([0.58, 0.58], abs=0.1)
    assert gaps.estimate["L2"].isna().tolist() == [False, True] and "not known" in repr(found)
    assert found.edges.magnitude[:2].tolist() == pytest.approx([0.5, 0.5], abs=0.07)


def test_weights_undo_a_sample_that_favours_high_answers():
    data = stacked(ratings(3000, 0), ratings(6000, 1))
    is_thinned = (data.g == "b") & (data.X5 + data.X6 + data.X7 + data.X8 < 6)
    data = data.assign(w=1 + 3 * is_thinned)[~is_thinned | (data.index % 4 == 0)]
    gaps = {}
    for weights in (None, "w"):
        found = compare_groups(data, "g", clusters=SCALES, kind="traits", weights=weights)
        gaps[weights] = found.differences.set_index(["latent", "measure"]).loc["L2", "mean"]
    assert gaps[None].lower > 0.2 and gaps["w"].lower < 0 < gaps["w"].upper


@pytest.mark.parametrize("kind", ["classes", "traits"])
def test_copies_within_a_unit_add_no_evidence(kind):
    people = stacked(ratings(400, 0), ratings(400, 1, mean=0.3)).assign(unit=range(800))
    options = {"clusters": {"L": SCALES["L2"]}, "kind": kind}
    options["n_states"] = 2 if kind == "classes" else None
    once = compare_groups(people, "g", **options)
    copied = compare_groups(pd.concat([people] * 6), "g", units="unit", strata="g", **options)
    assert copied.differing == ()
    ratios = [found.invariance.likelihood_ratio.sum() for found in (once, copied)]
    assert ratios[1] == pytest.approx(ratios[0], rel=0.3)
    widths = [
        x.differences.eval("upper - lower") / ((1 + x.inflation) / 2) ** 0.5
        for x in (once, copied)
    ]
    assert [*widths[1]] == pytest.approx([*widths[0]], rel=0.1)


def independent_with_straight_liners(n, seed):
    rows = ratings(n, seed, slope=0)
    rows.iloc[: n // 15] = 3
    return rows


def test_straight_liners_make_no_edge_and_no_difference():
    data = stacked(ratings(2000, 0, slope=0), independent_with_straight_liners(2000, 1))
    with pytest.warns(DataWarning, match="nearly one answer"):
        found = compare_groups(data, "g", clusters=SCALES)
    assert found.groups["b"] == pytest.approx(2000 - 133, abs=15) and not found.differing
    kept = compare_groups(data, "g", clusters=SCALES, keep_straight_liners=True)
    assert kept.n_rows == 4000


def test_a_source_lends_nothing_of_its_straight_liners():
    source = independent_with_straight_liners(4000, 1)
    with pytest.warns(DataWarning, match=r"Leaving out 2\d\d rows of 'source 1'"):
        model = transfer_latents(ratings(200, 0, slope=0), [source], clusters=SCALES)
    assert model.sources.borrowed.all() and "edge" not in [*model.sources.part]


@cache
def borrowed():
    return transfer_latents(DIAMOND.sample(200), {"big": DIAMOND.sample(5000, 1)})


def test_two_hundred_rows_borrow_what_they_cannot_find():
    alone = discover_latents(DIAMOND.sample(200), clusters=DIAMOND.clusters, n_states=2)
    assert exact(DIAMOND, borrowed()) and not exact(DIAMOND, alone)
    assert borrowed().sources.borrowed.all() and borrowed().n_rows == 200

    def error(model):
        fitted, true = model.network.tables, DIAMOND.network.tables
        return np.mean(
            [
                min(abs(t - true[x]).max() for t in (fitted[x], fitted[x][::-1]))
                for x in DIAMOND.columns
            ]
        )

    assert error(borrowed()) < error(alone) / 2


def test_the_result_is_a_full_model():
    model = borrowed().rename({"L4": "last"})
    assert ("L2", "last") in [*model.sources.names] and "from big: its clusters" in repr(model)
    effect = model.effect("last", "X13")
    assert (effect.lower < effect.upper).all(axis=None)
    assert model.posterior(DIAMOND.sample(5)).shape == (5, 8)
    assert model.bootstrap(3).n_latents[4] > 0.5  # a resample may refuse the source


@pytest.mark.parametrize("source_has_edge", [True, False])
def test_the_target_refuses_an_edge_and_a_column(source_has_edge):
    apart = replace(with_table(PAIR, "L2", [0.5, 0.5], ()), structure=Graph(["L1", "L2"]))
    ours, theirs = (apart, PAIR) if source_has_edge else (PAIR, apart)
    source = with_shifted_column(theirs, "X2", 0.3).sample(5000, 1)
    model = transfer_latents(ours.sample(600), [source])
    refused = model.sources[~model.sources.borrowed]
    assert exact(ours, model) and [*refused.names] == [("X2",), ("L1", "L2")]


def test_a_column_that_measures_another_latent_here_is_moved():
    truth = latent_model("SM2", children=5, gap=0.4, shuffle=False, seed=2)
    source = with_table(truth, "X5", truth.network.tables["X5"], ("L3",)).sample(5000, 1)
    model = transfer_latents(truth.sample(120), [source])
    assert exact(truth, model) and [*model.sources.names[~model.sources.borrowed]] == [("X5",)]


def test_no_sources_is_plain_discovery():
    for sources in ([], [PAIR.sample(9)[:0]], [PAIR.sample(500)[["X1", "X2"]]]):
        assert exact(PAIR, transfer_latents(PAIR.sample(1000), sources))


def test_an_unrelated_source_changes_nothing():
    target = DIAMOND.sample(1000)
    model = transfer_latents(target, [latent_model("Star", children=4, gap=0.4).sample(3000)])
    pd.testing.assert_frame_equal(model.edges, discover_latents(target).edges)
    assert not model.sources.borrowed.any()


def test_sources_may_lack_columns_and_whole_latents():
    first = DIAMOND.sample(4000, 1).drop(columns=["X1", *DIAMOND.clusters["L4"]])
    second = DIAMOND.sample(4000, 2).drop(columns=[*DIAMOND.clusters["L1"]]).assign(extra=1)
    model = transfer_latents(DIAMOND.sample(400), {"first": first, "second": second})
    assert model.clusters == DIAMOND.clusters
    assert model.graph.skeleton >= DIAMOND.structure.skeleton
    assert not model.graph.adjacent("L2", "L3")  # joined only where L1 is lacking
    assert ("X1",) not in [*model.sources.names]
    with pytest.raises(ValueError, match="'odd' shares no column"):
        transfer_latents(DIAMOND.sample(400), {"odd": first.add_prefix("q")})


def test_an_observed_outcome_and_knowledge():
    truth = latent_model(
        Graph.parse("L1 -> L2 -> y"), children=4, gap=0.4, observed=["y"], shuffle=False
    )
    options = {"observed": ["y"], "tiers": [["L1"], ["L2"], ["y"]]}
    model = transfer_latents(truth.sample(200), [truth.sample(5000, 1)], **options)
    assert model.graph == truth.structure and model.effect("L2", "y").identified


def test_traits_borrow_loadings_and_a_weak_edge():
    target, source = ratings(120, 5, mean=0.4, slope=0.2), ratings(5000, 1, slope=0.2)
    model = transfer_latents(target, [source])
    with pytest.warns(DataWarning, match="Too few rows"):
        alone = discover_latents(target, clusters=model.clusters, kind="traits")
    assert model.kind == "traits" and model.graph.skeleton and not alone.graph.skeleton
    spread = [m.loadings.abs().sum(axis=1).std() for m in (model, alone)]
    assert spread[0] < spread[1] / 2
    assert np.isfinite(model.effect("L1", "X1").lower).all(axis=None)


@pytest.mark.parametrize("seed", [2, 3])
def test_an_edge_that_neither_graph_has_is_not_drawn(seed):
    apart = DIAMOND
    for latent in DIAMOND.clusters:
        apart = with_table(apart, latent, DIAMOND.network.marginal([latent]), ())
    target = apart.sample(200, seed)
    options = {"clusters": DIAMOND.clusters, "kind": "classes"}
    model = transfer_latents(target, [DIAMOND.sample(5000, 1)], **options)
    assert model.graph.skeleton <= DIAMOND.structure.skeleton


def test_a_source_lends_its_odds_ratios_and_not_its_shares():
    """Most of the target is in the states that go together in the source, by chance alone."""
    source = with_table(with_table(PAIR, "L1", [0.5, 0.5]), "L2", [[0.8, 0.2], [0.2, 0.8]])
    apart = with_table(with_table(PAIR, "L1", [0.88, 0.12]), "L2", [0.88, 0.12], ())
    options = {"clusters": PAIR.clusters, "kind": "classes"}
    assert not transfer_latents(
        apart.sample(400), [source.sample(3000)], **options
    ).graph.skeleton


def test_a_weighted_target_is_fitted_to_its_weights():
    target = ratings(600, 3, signs=1)
    weights = np.where(target.X1 + target.X2 + target.X3 + target.X4 > 6, 3, 1)
    options = {"clusters": SCALES, "kind": "traits"}
    model = transfer_latents(target, [ratings(3000, 1, signs=1)], weights=weights, **options)
    top = np.average(target.X1 == 3, weights=weights)
    assert model.network.marginal(["X1"])[3] == pytest.approx(top, abs=0.025)
    assert top > (target.X1 == 3).mean() + 0.06 and model.n_rows == 600
