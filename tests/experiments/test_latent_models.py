from functools import partial

import numpy as np
import pytest

from benchmarks.models.agreement import adjusted_rand_index
from lcd.experiments.impure_models import impure_model
from lcd.experiments.latent_metrics import latent_errors
from lcd.experiments.latent_models import latent_model, random_table
from lcd.experiments.trait_models import trait_model
from lcd.graphs import Graph

DIAMOND = latent_model("SM3", shuffle=False)


def test_tables_follow_the_same_law_as_plain_redrawing():
    rng = np.random.default_rng(0)
    plain = rng.dirichlet(np.ones(3), (20_000, 2))
    gaps = np.abs(plain[:, 0] - plain[:, 1]).sum(axis=1) / 2
    plain = plain[(plain.min(axis=(1, 2)) >= 0.05) & (gaps >= 0.3)]
    ours = np.array([random_table([2], 3, 0.3, rng) for _ in range(2000)])
    assert ours.min() >= 0.05
    assert np.abs(ours[:, 0] - ours[:, 1]).sum(axis=1).min() / 2 >= 0.3
    levels = [0.1, 0.3, 0.5, 0.7, 0.9]
    np.testing.assert_allclose(np.quantile(ours, levels), np.quantile(plain, levels), atol=0.01)


def test_a_sample_hides_the_latents_and_who_belongs_to_whom():
    truth = latent_model("SM2", children=4)
    assert list(truth.sample(5)) == [f"X{i}" for i in range(1, 13)]
    assert truth.clusters != latent_model("SM2", children=4, shuffle=False).clusters


def test_an_impossible_gap_is_refused():
    with pytest.raises(ValueError, match="Lower gap"):
        latent_model("SM1", gap=0.95)


def test_the_truth_under_other_names_is_exact():
    clusters = dict(zip("dcba", DIAMOND.clusters.values(), strict=True))
    errors = latent_errors(DIAMOND, clusters, Graph.parse("d -- c -> a, d -- b -> a"))
    assert {name for name, value in errors.items() if value} == {"exact", "exact_clusters"}


def test_errors_counted_by_hand():
    one, two, three, four = DIAMOND.clusters.values()
    clusters = {"a": one + two[:2], "c": three, "d": four}
    assert latent_errors(DIAMOND, clusters, Graph.parse("a -- d <- c")) == {
        "latent_omission": 1 / 4,
        "latent_commission": 0,
        "mismeasurement": 2 / 12,
        "exact_clusters": False,
        "edge_omission": 3 / 4,
        "edge_commission": 1 / 2,
        "orientation_omission": 1 / 2,
        "exact": False,
    }
    assert latent_errors(DIAMOND, {}, Graph())["latent_omission"] == 1


def test_adjusted_rand_index_by_hand():
    true = {"a": "uvw", "b": "xyz"}
    assert adjusted_rand_index(true, {1: "zyx", 2: "wvu"}) == 1
    assert adjusted_rand_index(true, {1: "uvwxyz"}) == adjusted_rand_index(true, {}) == 0
    # Of 15 pairs, 6 are together in the truth, 3 in the finding and 2 in both.
    expected = (2 - 6 * 3 / 15) / (4.5 - 6 * 3 / 15)
    assert adjusted_rand_index(true, {1: "uv", 2: "wx", 3: "yz"}) == pytest.approx(expected)


@pytest.mark.parametrize("text", ["A -- B", "A -> B -> C -> A"])
@pytest.mark.parametrize("draw", [latent_model, trait_model, partial(impure_model, "traits")])
def test_a_structure_must_be_a_dag(draw, text):
    with pytest.raises(ValueError, match="Expected a DAG"):
        draw(Graph.parse(text))


def test_too_many_traits_are_refused_and_not_waited_for():
    chain = Graph.parse(" -> ".join(f"L{i}" for i in range(40)))
    with pytest.raises(ValueError, match="40 nodes, and trait_model is limited to 20"):
        trait_model(chain)
