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
