"""Inference and EM against sums over the whole joint table."""

import numpy as np
import pytest

from benchmarks.models.dags import random_dag
from lcd.data import encode
from lcd.graphs import Network
from lcd.network import FreeTable, Inference, fit_network


def random_network(seed):
    rng = np.random.default_rng(seed)
    dag = random_dag(list("abcdefg"), 0.4, rng)
    sizes, parents = (
        {v: rng.integers(2, 4) for v in dag.nodes},
        {v: dag.parents(v) for v in dag.nodes},
    )
    shapes = {v: [sizes[p] for p in parents[v]] for v in dag.nodes}
    return Network(parents, {v: rng.dirichlet([2] * sizes[v], shapes[v]) for v in dag.nodes})


def whole_joint(network):
    terms = ",".join("".join((*network.parents[v], v)) for v in network.tables)
    return np.einsum(terms + "->abcdefg", *network.tables.values())


@pytest.mark.parametrize("seed", range(10))
def test_inference_agrees_with_the_whole_joint_table(seed):
    network, rng = random_network(seed), np.random.default_rng(seed)
    joint, seen = whole_joint(network), list("aceg")
    assert network.marginal(["f", "b"]) == pytest.approx(np.einsum("abcdefg->fb", joint))
    codes = np.where(rng.random((6, 4)) < 0.2, -1, network.sample(6)[seen])
    inference = Inference(network, seen, codes)
    logs, posteriors = (
        inference.log_likelihoods(network.tables),
        inference.posteriors(network.tables),
    )
    for i, row in enumerate(codes):
        marks = [
            (np.arange(network.sizes[v]) == c) | (c < 0) for v, c in zip(seen, row, strict=True)
        ]
        left = np.einsum("abcdefg,a,c,e,g->d", joint, *marks)
        assert logs[i] == pytest.approx(np.log(left.sum()))
        assert posteriors["d"][:, i] == pytest.approx(left / left.sum())


@pytest.mark.parametrize("most_cases", [1, 100])
@pytest.mark.parametrize("seed", range(4))
def test_expected_counts_are_the_slopes_of_the_likelihood(seed, most_cases, monkeypatch):
    """Whether a gap splits its row or its column counts as hidden, and in several blocks."""
    monkeypatch.setattr("lcd.network.inference._MOST_CASES", most_cases)
    monkeypatch.setattr("lcd.network.inference._BLOCK_CELLS", 1)
    network, rng = random_network(seed), np.random.default_rng(seed)
    seen = list("abdeg")
    codes = np.where(rng.random((600, 5)) < 0.2, -1, network.sample(600)[seen])
    marks = [
        (np.arange(network.sizes[v]) == own[:, None]) | (own[:, None] < 0)
        for v, own in zip(seen, codes.T, strict=True)
    ]

    def logs(other):
        joint = whole_joint(other).sum(axis=(2, 5))
        return np.log(np.einsum("abdeg,na,nb,nd,ne,ng->n", joint, *marks, optimize=True))

    counts = rng.integers(1, 5, 600)
    inference = Inference(network, seen, codes)
    log_likelihood, expected = inference.expect(network.tables, counts)
    assert log_likelihood == pytest.approx(logs(network) @ counts)

    moves = {}  # one for each table, which keeps it a distribution
    for v, table in network.tables.items():
        move = rng.normal(size=(1, *table.shape))
        moves[v] = move - (move * table).sum(axis=-1, keepdims=True)
    for v, scores in zip(moves, inference.averages(network.tables, moves), strict=True):
        moved = network.with_table(v, network.tables[v] * (1 + 1e-6 * moves[v][0]))
        assert scores == pytest.approx((logs(moved) - logs(network)) / 1e-6, abs=1e-4)
        assert (expected[v] * moves[v]).sum() == pytest.approx(scores @ counts)


def test_the_marginal_of_a_long_chain():
    step = np.array([[0.99, 0.01], [0.02, 0.98]])
    chain = Network(
        {v: [v - 1] for v in range(1, 60)}, {0: [1, 0]} | dict.fromkeys(range(1, 60), step)
    )
    assert chain.marginal([59]) == pytest.approx(np.linalg.matrix_power(step, 59)[0])


def test_with_nothing_hidden_em_gives_the_counted_tables():
    network = random_network(0)
    table = encode(network.sample(20_000))
    counted = Network.fit(table, network.graph, 1e-9)
    fit = fit_network(network, table, 1e-6)
    for node, expected in counted.tables.items():
        assert fit.network.tables[node] == pytest.approx(expected)


def test_a_fixed_table_stays_as_it_was():
    network = random_network(0)
    fit = fit_network(network, encode(network.sample(500)), 1e-6, fixed=["g"])
    kept = [v for v in "abcdefg" if np.allclose(fit.network.tables[v], network.tables[v])]
    assert kept == ["g"]


def test_a_conditional_of_another_form_plugs_in():
    class Ignoring(FreeTable):
        """The same distribution, whatever the parent."""

        def fit(self, counts):
            return super().fit(counts.sum(axis=0)) * np.ones_like(counts)

        def n_parameters(self, shape):
            return shape[-1] - 1

    network = Network({"b": ["a"]}, {"a": [0.5, 0.5], "b": [[0.9, 0.1], [0.3, 0.7]]})
    data = network.sample(1000)
    fit = fit_network(network, encode(data), 1e-6, {"b": Ignoring()})
    assert fit.network.tables["b"][:, 1] == pytest.approx([data["b"].mean()] * 2)
    assert fit.n_parameters == 2
