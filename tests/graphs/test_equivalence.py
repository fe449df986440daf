"""The oracle here is brute force: orient a skeleton in every way, and see what agrees."""

from functools import partial
from itertools import product

import networkx as nx
import numpy as np
import pytest

from benchmarks.models.dags import random_dag
from lcd.graphs import (
    Graph,
    apply_meek_rules,
    consistent_extension,
    cpdag,
    d_separated,
    pc,
    v_structures,
)


def dags(count, size=5, density=0.5):
    rng = np.random.default_rng(0)
    return [random_dag("ABCDEFG"[:size], density, rng) for _ in range(count)]


def members(dag):
    for flips in product([1, -1], repeat=len(dag.directed_edges)):
        edges = [edge[::flip] for edge, flip in zip(dag.directed_edges, flips, strict=True)]
        other = Graph(dag.nodes, edges)
        if v_structures(other) == v_structures(dag) and acyclic(other):
            yield other


def acyclic(graph):
    return nx.is_directed_acyclic_graph(nx.DiGraph(list(graph.directed_edges)))


def common(dag, graphs):
    arrows = set.intersection(*(set(graph.directed_edges) for graph in graphs))
    return Graph(dag.nodes, arrows, set(dag.directed_edges) - arrows)


def test_the_cpdag_keeps_the_arrows_that_all_members_share():
    for dag in dags(60):
        everyone = list(members(dag))
        assert cpdag(dag) == common(dag, everyone)
        assert consistent_extension(cpdag(dag)) in everyone


def test_meeks_rules_are_complete_given_one_more_arrow():
    for dag in dags(60, density=0.65):
        pattern, everyone = cpdag(dag), list(members(dag))
        for edge in set(dag.directed_edges) - set(pattern.directed_edges):
            lines = [line for line in pattern.undirected_edges if set(line) != set(edge)]
            known = Graph(dag.nodes, [*pattern.directed_edges, edge], lines)
            agreeing = [other for other in everyone if edge in other.directed_edges]
            assert apply_meek_rules(known) == common(dag, agreeing)


def test_what_is_no_dag_is_refused():
    with pytest.raises(ValueError, match="cycle"):
        cpdag(Graph.parse("A -> B -> C -> A"))
    with pytest.raises(ValueError, match="No DAG fits"):
        consistent_extension(Graph.parse("A -- B -- C -- D -- A"))


def test_pc_is_exact_under_the_oracle():
    for dag in dags(40, size=6, density=0.4):
        result = pc(dag.nodes, partial(d_separated, dag))
        assert (result.graph, result.conflicts) == (cpdag(dag), ())
        assert all(d_separated(dag, *pair, s) for pair, s in result.separating_sets.items())


def test_colliders_that_disagree_about_an_edge_leave_it_undirected():
    apart = [{*"AC"}, {*"BD"}, {*"AD"}]
    result = pc("ABCD", lambda a, b, given: not given and {a, b} in apart)
    assert set(result.conflicts) == {("A", "B", "C"), ("B", "C", "D")}
    assert result.graph == Graph.parse("A -> B -- C <- D")


def test_a_lying_test_gives_no_cycle_and_names_do_not_matter():
    def liar(seed, number, a, b, given):
        key = [seed, *sorted([number[a], number[b]]), *sorted(number[v] for v in given)]
        return np.random.default_rng(key).random() < (0.1 if given else 0.4)

    names, conflicts = "ABCDEF", 0
    forward, backward = ({v: i for i, v in enumerate(order)} for order in (names, names[::-1]))
    for seed in range(150):
        one, other = (pc(names, partial(liar, seed, number)) for number in (forward, backward))
        renamed = [
            [(names[backward[a]], names[backward[b]]) for a, b in edges]
            for edges in (other.graph.directed_edges, other.graph.undirected_edges)
        ]
        assert acyclic(one.graph)
        assert one.graph == Graph(names, *renamed)
        conflicts += bool(one.conflicts)
    assert conflicts > 30
