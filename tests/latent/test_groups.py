"""``compare_groups`` and ``transfer_latents`` on planted populations."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from lcd import DataWarning, Graph, compare_groups, discover_latents, transfer_latents
from lcd.experiments.group_models import with_shifted_column
from lcd.experiments.latent_metrics import latent_errors
from lcd.experiments.latent_models import latent_model
from lcd.graphs import Network

PAIR = latent_model("SM1", children=4, gap=0.5, shuffle=False, seed=1)
DIAMOND = latent_model("SM3", children=4, gap=0.4, shuffle=False, seed=3)


def stacked(*tables):
    return pd.concat([rows.assign(g=name) for name, rows in zip("abc", tables, strict=False)])


def with_table(truth, node, table, parents=None):
    network = truth.network
    parents = network.parents | ({} if parents is None else {node: parents})
    return replace(truth, network=Network(parents, network.tables | {node: np.array(table)}))


def ratings(n, seed, mean=0.0, slope=0.5, bias=0.0):
    """Two traits of four items. The fourth item may be easier by ``bias``."""
    rng = np.random.default_rng(seed)
    first = rng.normal(mean, 1, n)
    second = slope * (first - mean) + np.sqrt(1 - slope**2) * rng.normal(size=n)
    felt = np.repeat([first, second], 4, 0).T * [1, 1, -1, -1, 1, 1, 1, 1] * 0.75
    felt += 0.66 * rng.normal(size=(n, 8)) + bias * (np.arange(8) == 3)
    return pd.DataFrame(np.digitize(felt, [-1, 0, 1]), columns=[f"X{j + 1}" for j in range(8)])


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
        (lambda d: d.assign(X3=d.X3.where(d.g == "a")), "In group 'b', column 'X3'"),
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
    assert model.bootstrap(1).n_latents == {4: 1}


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
