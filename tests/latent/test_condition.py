"""Theorem 3.3's two sides, against brute force and against closed-form criteria."""

from functools import reduce
from itertools import combinations
from math import prod

import networkx as nx
import numpy as np
import pytest

from benchmarks.models.dags import random_dag
from lcd.experiments.latent_models import latent_model
from lcd.graphs import Graph
from lcd.latent.condition import graph_rank, tensor_rank


def separates(digraph, columns, given):
    free = [column for column in columns if column not in given]
    return all(nx.is_d_separator(digraph, a, b, set(given)) for a, b in combinations(free, 2))


@pytest.mark.parametrize("seed", range(100))
def test_graph_rank_is_the_best_of_all_subsets(seed):
    rng = np.random.default_rng(seed)
    dag = random_dag(list("ABCDEFGH"), rng.uniform(0.1, 0.6), rng)
    sizes = {node: int(rng.integers(1 + (seed % 5 > 0), 6)) for node in dag.nodes}
    columns = rng.choice(dag.nodes, rng.integers(2, 6), replace=False).tolist()
    digraph = dag.to_networkx()

    def states(nodes):
        return prod(sizes[node] for node in nodes)

    subsets = sorted((s for k in range(9) for s in combinations(dag.nodes, k)), key=states)
    best = next(s for s in subsets if separates(digraph, columns, s))
    found = graph_rank(dag, sizes, columns)
    assert found.rank == states(best) == states(found.separating_set)
    assert separates(digraph, columns, found.separating_set)
    assert graph_rank(dag, sizes, columns[::-1]) == found


@pytest.mark.parametrize(
    ("structure", "columns", "rank", "separating_set"),
    [
        ("SM3", "X7 X8 X9 X2", 2, ("L3",)),  # the slides' two examples
        ("SM3", "X4 X7 X1 X2", 2, ("L1",)),
        ("SM3", "X1 X2 X4 X5", 4, ("L1", "L2")),
        ("Collider", "X1 X7", 1, ()),
    ],
)
def test_both_sides_on_known_cases(structure, columns, rank, separating_set):
    network = latent_model(structure, shuffle=False).network
    found = graph_rank(network.graph, network.sizes, columns.split())
    assert (found.rank, found.separating_set) == (rank, separating_set)
    assert tensor_rank(network.marginal(columns.split())) == rank


@pytest.mark.parametrize(("n_states", "expected"), [(3, ("L",)), (4, ("A",))])
def test_a_column_separates_only_when_it_is_cheaper(n_states, expected):
    sizes = {"L": n_states, "A": 3, "B": 5}
    assert graph_rank(Graph.parse("A <- L -> B"), sizes, ["A", "B"]).separating_set == expected


@pytest.mark.parametrize(
    ("graph", "sizes", "columns", "message"),
    [
        ("A -> B", {"A": 2, "B": 2}, ["A", "Z"], "'Z' is not a node"),
        ("A -> B", {"A": 2, "B": 2}, ["A"], "two or more"),
        ("A -> B", {"A": 2, "B": 2}, ["A", "A"], "each once"),
        ("A <- L -> B", {"A": 2, "B": 2}, ["A", "B"], "sizes must give 'L'"),
        ("A -> B", {"A": 2, "B": 0}, ["A", "B"], "sizes must give 'B'"),
        ("A -- B", {"A": 2, "B": 2}, ["A", "B"], "undirected"),
        ("A -> B -> C -> A", {"A": 2, "B": 2, "C": 2}, ["A", "B"], "cycle"),
    ],
)
def test_graph_rank_names_the_fault(graph, sizes, columns, message):
    with pytest.raises(ValueError, match=message):
        graph_rank(Graph.parse(graph), sizes, columns)


def rank_by_signs(core):
    """The rank of a generic positive 2x2x2 tensor, from the determinants of its six faces.

    Allman, Rhodes, Sturmfels and Zwiernik (2015) for rank 2; Seigal and Montúfar (2018) for 3.
    """
    signs = np.sign([np.linalg.det(np.moveaxis(core, axis, 0)) for axis in range(3)])
    agree = signs[:, 0] == signs[:, 1]
    if agree.all() and signs[:, 0].prod() > 0:
        return 2
    return 3 if agree.any() else 4


def test_tensor_rank_agrees_with_the_sign_criteria():
    cores = np.random.default_rng(0).dirichlet(np.ones(8), 300).reshape(-1, 2, 2, 2)
    for rank in (2, 3, 4):
        chosen = [core for core in cores if rank_by_signs(core) == rank][:8]
        assert [tensor_rank(core) for core in chosen] == [rank] * 8


@pytest.mark.parametrize("seed", range(10))
def test_tensor_rank_on_the_far_ends_of_a_long_chain(seed):
    chain = Graph.parse(" -> ".join(f"L{i}" for i in range(1, 12)))
    network = latent_model(chain, shuffle=False, seed=seed).network
    assert tensor_rank(network.marginal(["X1", "X16", "X31"])) == 2
    assert tensor_rank(network.marginal(["X1", "X2", "X31", "X32"])) == 4


@pytest.mark.parametrize("strength", [0.1, 0.01, 0.001])
def test_one_strong_indicator_beside_two_weak_ones(strength):
    strong, weak = [[0.9, 0.1], [0.2, 0.8]], [[0.4, 0.6], [0.4 + strength, 0.6 - strength]]
    assert tensor_rank(np.einsum("l,li,lj,lk->ijk", [0.3, 0.7], strong, weak, weak)) == 2


@pytest.mark.parametrize(("shape", "rank"), [((5, 5, 5), 3), ((4, 4, 4), 5), ((3, 4, 3, 2), 4)])
def test_tensor_rank_finds_a_planted_rank(shape, rank):
    rng = np.random.default_rng(1)
    terms = [[rng.dirichlet(np.ones(d)) for d in shape] for _ in range(rank)]
    tensor = sum(reduce(np.multiply.outer, vectors) for vectors in terms)
    assert tensor_rank(tensor) == tensor_rank(1e6 * tensor.T[::-1], seed=3) == rank


@pytest.mark.parametrize(
    ("tensor", "rank"),
    [
        ([[1, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 1]], 4),  # its ordinary rank is 3
        ([[[0, 1], [1, 0]], [[1, 0], [0, 0]]], 3),  # a limit of tensors of ordinary rank 2
        ([[[1, 0], [0, 0]], [[0, 0], [0, 1]]], 2),
        ([[1, 0, 0], [0, 0, 0], [0, 0, 1e-13]], 2),  # an unused category and a rare one
        ([[[1, 2]], [[2, 4]]], 1),
        ([0.3, 0.7], 1),
    ],
)
def test_tensor_rank_with_zeros_and_trivial_axes(tensor, rank):
    assert tensor_rank(tensor) == rank


def test_tolerance_says_what_counts_as_zero():
    tensor = np.array([[1, 1], [1, 1 + 1e-7]])
    assert (tensor_rank(tensor), tensor_rank(tensor, tolerance=1e-5)) == (2, 1)


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        ([[1, -1], [1, 1]], "non-negative"),
        ([[1, np.nan], [1, 1]], "finite"),
        (np.zeros((2, 2)), "not all zero"),
        ([[1, 2], [3]], "rectangular"),
        (np.ones((30, 30, 30)), "20,000 cells"),
        (np.random.default_rng(0).random((6, 6, 6, 6)), "rank_test"),
    ],
)
def test_tensor_rank_names_the_fault(tensor, message):
    with pytest.raises(ValueError, match=message):
        tensor_rank(tensor)
