"""Algorithms 1 and 2 and the estimate of r, under oracles and on samples."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from benchmarks.models.dags import random_dag
from lcd import DataWarning, Graph, find_clusters, pc_tensor_rank
from lcd.data import encode
from lcd.experiments.latent_metrics import latent_errors
from lcd.experiments.latent_models import latent_model
from lcd.graphs import Network, cpdag, d_separated
from lcd.latent import RankOracle, tensor_rank
from lcd.latent.rank.estimate import matrix_rank_p_value
from lcd.latent.rank.testers import SampleTester

TRUTH = latent_model("Collider", gap=0.4, shuffle=False, seed=1)
DATA = TRUTH.sample(50_000)


def recovered(truth, data, n_states=None):
    found = find_clusters(data, n_states)
    structure = pc_tensor_rank(data, found.clusters, n_states)
    return latent_errors(truth, found.clusters, structure.graph)["exact"]


def noise(n, m, categories=3):
    return pd.DataFrame(np.random.default_rng(0).integers(categories, size=(n, m)))


def test_graph_oracle_gives_exact_clusters_and_class():
    rng = np.random.default_rng(0)
    for _ in range(200):
        k, r = rng.integers(1, 6), rng.integers(2, 4)
        dag = random_dag([f"L{i}" for i in range(k)], rng.uniform(0.1, 0.8), rng)
        children = rng.integers(3, 5, size=k)
        truth = latent_model(
            dag, children=children, n_states=r, n_categories=4, gap=0, seed=rng
        )
        assert recovered(truth, RankOracle.from_graph(truth.network.graph, truth.network.sizes))


def test_exact_distribution_as_oracle():
    oracle = RankOracle(TRUTH.columns, lambda xs: tensor_rank(TRUTH.network.marginal(xs)))
    assert recovered(TRUTH, oracle)


def test_independent_columns_are_no_cluster():
    oracle = RankOracle("ABCD", lambda columns: 1)
    for data in (oracle, noise(5000, 4)):
        found = find_clusters(data, 2)
        assert not found.clusters and len(found.unassigned) == 4
        assert all("exactly 2" in reason for reason in found.unassigned.values())
        assert find_clusters(data).n_states == 1


def test_an_irrelevant_column_joins_the_clusters_as_the_published_rules_imply():
    edges = latent_model("SM1").network.graph.directed_edges
    dag = Graph(["noise"], edges)
    sizes = {node: 2 if node.startswith("L") else 3 for node in dag.nodes}
    assert [
        len(c) for c in find_clusters(RankOracle.from_graph(dag, sizes)).clusters.values()
    ] == [7]


@pytest.mark.parametrize("structure", ["SM1", "SM2", "Collider", "Star"])
def test_large_samples(structure):
    truths = [latent_model(structure, gap=0.4, seed=seed) for seed in range(3)]
    assert sum(recovered(truth, truth.sample(100_000, 7), 2) for truth in truths) >= 2


@pytest.mark.parametrize(("r", "d", "children"), [(3, 5, 3), (2, 2, 4), (2, [3, 4, 5] * 2, 3)])
def test_other_numbers_of_states_and_categories(r, d, children):
    truth = latent_model("SM1", n_states=r, n_categories=d, children=children, gap=0.4, seed=2)
    found = find_clusters(truth.sample(200_000, 1))
    assert found.n_states == r and latent_errors(truth, found.clusters)["exact_clusters"]


def test_rule_1_refutes_binary_columns_by_an_inequality():
    coins = noise(4000, 3, categories=2)
    coins[3] = (coins[0] + coins[1]) % 2  # independent in pairs, but not all together
    found = find_clusters(coins, 2)
    assert not found.clusters
    tester = SampleTester(encode(coins), 0.05, seed=0, progress=False)
    assert tester.at_most([(0, 1, 3), (0, 1, 2)], 2) == [False, True]


def test_three_binary_columns_are_a_cluster_only_within_the_inequalities():
    cells = pd.DataFrame(np.ndindex(2, 2, 2))
    parity = cells.assign(count=np.where(cells.sum(axis=1) % 2, 100, 1000))
    found = find_clusters(parity, 2, counts="count")
    assert not found.clusters and "rank above 2" in found.unassigned[0]
    siblings = latent_model(Graph(["L1"]), n_categories=2, gap=0.5).sample(4400)
    assert find_clusters(siblings, 2).clusters == {"L1": ("X1", "X2", "X3")}


def test_a_triple_that_fails_rule_1_has_three_parents():
    truth = latent_model(Graph.parse("L1 -> L2 <- L3, L4"), shuffle=False)
    parent = {x: latent for latent, xs in truth.clusters.items() for x in xs}
    oracle = RankOracle.from_graph(truth.network.graph, truth.network.sizes)
    failing = [triple for triple in combinations(parent, 3) if oracle.rank(triple) != 2]
    assert failing and all(len({parent[x] for x in triple}) == 3 for triple in failing)


def test_theorem_4_7_needs_positivity():
    diamond = latent_model("SM3", shuffle=False).network
    l3 = [[[1, 0], [0.7, 0.3]], [[1, 0], [0.2, 0.8]]]  # P(L3 = 1 | L2 = 0) = 0
    network = Network(diamond.parents | {"L3": ("L1", "L2")}, diamond.tables | {"L3": l3})
    assert d_separated(network.graph, "L1", "L4", ["L2", "L3"])
    assert tensor_rank(network.marginal(["X1", "X10", "X4", "X5", "X7", "X8"])) == 3


@pytest.mark.parametrize("categories", [(3, 3, 3, 3), (5, 2, 4, 3)])
def test_the_strongest_children_stand_for_a_latent(categories):
    rng = np.random.default_rng(0)
    latent = rng.integers(2, size=5000)
    reliabilities = {"weak": 0.2, "best": 0.9, "weakest": 0.1, "second": 0.6}
    data = pd.DataFrame()
    for (name, reliability), size in zip(reliabilities.items(), categories, strict=True):
        guess = rng.integers(size, size=5000)
        data[name] = np.where(rng.random(5000) < reliability, latent, guess)
    assert pc_tensor_rank(data, {"L": list(data)}, 2).indicators == {"L": ("best", "second")}


def test_matrix_rank_test():
    rng = np.random.default_rng(0)
    table = rng.poisson(30, size=(3, 4))
    pearson = chi2_contingency(table).pvalue
    assert matrix_rank_p_value(table, 1) == pytest.approx(pearson, abs=0.002)
    pair = latent_model("SM1", n_categories=5, shuffle=False).network.marginal(["X1", "X2"])
    tables = rng.multinomial(5000, pair.ravel(), size=1000).reshape(-1, 5, 5)
    assert 0.03 < np.mean([matrix_rank_p_value(table, 2) < 0.05 for table in tables]) < 0.07


def test_estimate_stops_below_the_number_of_categories():
    data = latent_model("SM1", n_states=3, gap=0.4).sample(50_000)
    with pytest.warns(DataWarning, match="rank above 2"):
        assert find_clusters(data).n_states == 2


def test_labels_order_counts_and_a_constant_column_change_nothing():
    words = DATA.map({0: "z", 1: "m", 2: "a"}.get).iloc[::-1, ::-1]
    tally = words.value_counts().reset_index(name="people").assign(wave="first")
    tally.loc[:50, "wave"] = None
    found = find_clusters(tally, counts="people")
    assert found.clusters == TRUTH.clusters and found.unassigned == {"wave": "constant"}
    assert found.n_rows == 50_000
    backwards = {latent: xs[::-1] for latent, xs in reversed(TRUTH.clusters.items())}
    result = pc_tensor_rank(tally, backwards, counts="people")
    assert result.graph == cpdag(TRUTH.structure)
    assert result.separating_sets == {("L1", "L3"): ()}
    assert result.indicators == pc_tensor_rank(DATA, TRUTH.clusters).indicators


def test_incomplete_rows_are_left_out_aloud():
    data = DATA.copy()
    data.loc[:999, "X2"] = -9
    with pytest.warns(DataWarning, match="49,000 complete rows"):
        assert find_clusters(data, missing=[-9]).n_rows == 49_000
    with pytest.warns(DataWarning, match="49,000 complete rows"):
        assert pc_tensor_rank(data, TRUTH.clusters, missing=[-9]).n_rows == 49_000


def test_levels():
    assert find_clusters(DATA, 2).level == pytest.approx(0.05 / (84 + 126))
    assert pc_tensor_rank(DATA, TRUTH.clusters, 2).level == pytest.approx(0.05 / 3)
    harsh = find_clusters(DATA, 2, alpha=0.9, correction=None)
    assert harsh.level == 0.9 and not harsh.clusters


def test_latents_do_not_take_the_names_of_columns():
    found = find_clusters(DATA.rename(columns=lambda name: name.replace("X", "L")))
    assert list(found.clusters) == ["LL1", "LL2", "LL3"]


def test_no_cluster_and_one_cluster():
    assert pc_tensor_rank(DATA, {}).graph.nodes == ()
    assert pc_tensor_rank(DATA, {"only": ["X1", "X2", "X3"]}).graph == Graph(["only"])


def test_two_latents_of_three_states_are_tested_at_rank_nine():
    truth = latent_model("SM3", n_states=3, n_categories=4, gap=0.1)
    oracle = RankOracle.from_graph(truth.network.graph, truth.network.sizes)
    assert pc_tensor_rank(oracle, truth.clusters).graph == cpdag(truth.structure)


def test_max_conditioning():
    truth = latent_model("SM2")
    oracle = RankOracle.from_graph(truth.network.graph, truth.network.sizes)
    assert len(pc_tensor_rank(oracle, truth.clusters, max_conditioning=0).graph.skeleton) == 3
    assert len(pc_tensor_rank(oracle, truth.clusters, max_conditioning=1).graph.skeleton) == 2


def test_too_few_rows():
    with pytest.warns(DataWarning, match="Too few rows for Algorithm 1"):
        find_clusters(DATA[:20])
    with pytest.warns(DataWarning, match="Too few rows to trust"):
        pc_tensor_rank(DATA[:80], TRUTH.clusters, 2)
    copies = pd.concat([noise(60, 1)] * 6, axis=1, ignore_index=True)
    with pytest.warns(DataWarning, match="kept without"):
        result = pc_tensor_rank(copies, {"a": [0, 1], "b": [2, 3], "c": [4, 5]}, 2)
    assert len(result.graph.skeleton) == 3


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (noise(500, 2), {}, "three columns"),
        (noise(500, 3) * 0, {}, "three columns"),
        (noise(0, 4), {}, "empty"),
        (noise(500, 4), {"n_states": 1}, "n_states must be"),
        (noise(500, 4), {"n_states": 27}, "n_states=27 is not testable"),
        (noise(500, 4), {"alpha": 5}, "alpha must be"),
        (noise(500, 4), {"correction": "holm"}, "correction must be"),
        (noise(500, 81), {}, "limited to 80 columns"),
        (noise(500, 60, 7), {}, "300,000,000 cells"),
        (noise(2000, 4, 20), {}, "limits are 100,000"),
    ],
)
def test_find_clusters_refuses(data, options, message):
    with pytest.raises(ValueError, match=message):
        find_clusters(data, **options)


@pytest.mark.parametrize(
    ("clusters", "n_states", "message"),
    [
        ({"a": ["X1", "nope"]}, 2, "'nope'"),
        ({"a": ["X1", "X2"], "b": ["X2", "X3"]}, 2, "'X2' more than once"),
        ({"a": ["X1", "X2"], "b": "X3"}, 2, "'b' needs two columns"),
        ([["X1", "X2"]], 2, "must map"),
        (TRUTH.clusters, 4, "n_states=4 is impossible"),
    ],
)
def test_pc_tensor_rank_refuses(clusters, n_states, message):
    with pytest.raises(ValueError, match=message):
        pc_tensor_rank(DATA[:2000], clusters, n_states)
