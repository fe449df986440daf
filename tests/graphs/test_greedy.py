"""The search against brute force over every DAG on four nodes, and against oracles."""

from collections import defaultdict
from contextlib import suppress
from functools import cache
from itertools import combinations, permutations, product
from zlib import crc32

import numpy as np
import pytest

from benchmarks.models.dags import random_dag
from lcd.graphs import Graph, consistent_extension, cpdag, d_separated, v_structures
from lcd.graphs.equivalence import topological_order
from lcd.graphs.gains import ScoreGains
from lcd.graphs.greedy import greedy_equivalence_search, greedy_search_by_gain
from lcd.graphs.knowledge import Knowledge
from lcd.graphs.operators import point_at_y, turns

NODES = "ABCD"


@cache
def class_of():
    """Each DAG on four nodes, as a set of arrows, with its class."""
    found, pairs = {}, list(combinations(NODES, 2))
    for marks in product([0, 1, -1], repeat=len(pairs)):
        arrows = frozenset(p[::mark] for p, mark in zip(pairs, marks, strict=True) if mark)
        try:
            found[arrows] = cpdag(Graph(NODES, arrows))
        except ValueError:  # a cycle
            continue
    return found


@cache
def members_of():
    members = defaultdict(list)
    for arrows, graph in class_of().items():
        members[graph].append(arrows)
    return members


def equivalent_score(rng):
    """A random local score that is the same for equivalent DAGs."""
    term = defaultdict(rng.normal)
    return lambda v, parents: term[frozenset([v, *parents])] - term[frozenset(parents)]


def total(score, arrows):
    return sum(score(v, [a for a, b in arrows if b == v]) for v in NODES)


def brute_force(score, turning, bonus=None):
    """GES as defined: the best class one edge away from any DAG of the present class."""

    @cache
    def value(dag):
        earned = sum(bonus[triple] for triple in v_structures(class_of()[dag])) if bonus else 0
        return total(score, dag) + earned

    changes = [
        lambda dag: [dag | {edge} for edge in permutations(NODES, 2)],
        lambda dag: [dag - {edge} for edge in dag],
        lambda dag: [dag - {edge} | {edge[::-1]} for edge in dag],
    ]
    best, path = frozenset(), []
    while True:
        before = best
        for change in changes[: 2 + turning]:
            while True:
                members = members_of()[class_of()[best]]
                near = [new for dag in members for new in change(dag) if new in class_of()]
                top = max([best, *near], key=value)
                if value(top) < value(best) + 1e-9:
                    break
                best = top
                path.append(class_of()[best])
        if not turning or best == before:
            return path, value(best)


@pytest.mark.parametrize("turning", [False, True])
def test_every_step_is_the_best_neighbouring_class(turning):
    assert (len(class_of()), len(members_of())) == (543, 185)
    used = set()
    for seed in range(300):
        score = equivalent_score(np.random.default_rng(seed))
        found = greedy_equivalence_search(NODES, score, turning=turning)
        path, best = brute_force(score, turning)
        assert [step.graph for step in found.steps] == path
        assert found.score == pytest.approx(best)
        used |= {step.operator for step in found.steps}
    assert used == {"insert", "delete", *["turn"] * turning}


def test_a_bonus_for_v_structures_is_searched_exactly():
    triples = [(a, c, b) for a, c, b in permutations(NODES, 3) if a < b]
    used = set()
    for seed in range(300):
        rng = np.random.default_rng(seed)
        score = equivalent_score(rng)
        bonus = {triple: rng.normal(scale=3) for triple in triples}
        found = greedy_equivalence_search(NODES, score, turning=True, v_structure_scores=bonus)
        path, best = brute_force(score, True, bonus)
        assert [step.graph for step in found.steps] == path
        assert found.score == pytest.approx(best)
        used |= {step.operator for step in found.steps}
    assert used == {"insert", "delete", "turn"}


def class_members(dag):
    """The DAGs of a class, reached by reversing covered edges (Chickering 1995)."""
    found, queue = {dag}, [dag]
    for member in queue:
        for a, b in member.directed_edges:
            if {*member.parents(a), a} == set(member.parents(b)):
                new = Graph(dag.nodes, {*member.directed_edges, (b, a)} - {(a, b)})
                if new not in found:
                    found.add(new)
                    queue.append(new)
    return found


def test_turns_are_the_reversals_of_one_edge_in_any_member():
    rng, nodes = np.random.default_rng(0), range(6)
    for _ in range(80):
        dag, score = random_dag(nodes, rng.uniform(0.3, 0.8), rng), equivalent_score(rng)
        expected = {}
        for member in class_members(dag):
            for a, b in member.directed_edges:
                new = Graph(nodes, {*member.directed_edges, (b, a)} - {(a, b)})
                with suppress(ValueError):  # a cycle
                    expected[cpdag(new)] = sum(
                        score(v, new.parents(v)) - score(v, member.parents(v)) for v in (a, b)
                    )
        expected.pop(cpdag(dag), None)
        graph, gains = cpdag(dag), ScoreGains(nodes, score)
        found = {
            cpdag(consistent_extension(point_at_y(graph, move))): -move.loss
            for y in nodes
            for move in turns(graph, y, gains, Knowledge(nodes), np.inf)
        }
        assert found == pytest.approx(expected)


def test_an_oracle_leads_to_the_true_class():
    rng = np.random.default_rng(0)
    for _ in range(40):
        truth = random_dag(list("ABCDEF"), 0.4, rng)

        def gain(x, y, given, truth=truth):
            return -1.0 if d_separated(truth, x, y, given) else 1.0

        assert greedy_search_by_gain(gain, Knowledge(truth.nodes)).graph == cpdag(truth)


def test_knowledge_is_obeyed_and_orients_just_what_it_implies():
    rng, restarted = np.random.default_rng(1), 0
    for run in range(300):
        edges = list(permutations(NODES, 2))
        drawn = [edges[i] for i in rng.permutation(len(edges))]
        required, forbidden, limit = drawn[: run % 3], drawn[3:5], int(rng.integers(1, 4))
        tiers = [[v] for v in rng.permutation(list(NODES))[: run % 4].tolist()]
        banned = {*forbidden, *((late[0], early[0]) for early, late in combinations(tiers, 2))}
        agreeing = {
            dag
            for dag in class_of()
            if dag >= set(required)
            and not dag & banned
            and all(sum(b == v for _, b in dag) <= limit for v in NODES)
        }
        options = dict(required=required, forbidden=forbidden, tiers=tiers, max_parents=limit)
        if not agreeing:
            with pytest.raises(ValueError, match="Required edges"):
                Knowledge(NODES, **options)
            continue
        score = equivalent_score(rng)
        found = greedy_equivalence_search(
            NODES, score, knowledge=Knowledge(NODES, **options), turning=run % 5 == 0
        )
        dag = frozenset(found.dag.directed_edges)
        assert dag in agreeing
        assert found.score == pytest.approx(total(score, dag))
        shared = frozenset.intersection(*agreeing.intersection(members_of()[class_of()[dag]]))
        assert set(found.graph.directed_edges) == shared
        assert found.graph.skeleton == found.dag.skeleton
        restarted += any(step.operator == "start" for step in found.steps)
    assert restarted > 50


def test_a_score_that_differs_within_a_class_cannot_cycle():
    for seed in range(20):
        drawn = defaultdict(np.random.default_rng(seed).normal)
        found = greedy_equivalence_search(
            range(6), lambda *family, drawn=drawn: drawn[family], turning=True
        )
        assert len({step.graph for step in found.steps}) == len(found.steps) > 0
        assert found.score == pytest.approx(
            sum(drawn[v, found.dag.parents(v)] for v in topological_order(found.dag))
        )


def test_a_complete_graph_scores_each_family_once():
    asked = []

    def score(node, parents):
        asked.append((node, parents))
        return len(parents)

    assert len(greedy_equivalence_search(range(8), score).graph.undirected_edges) == 28
    assert len(asked) == len(set(asked))


def test_rounding_does_not_break_ties():
    def search(seed):
        rng = np.random.default_rng(seed)
        return greedy_equivalence_search(
            range(6), lambda v, parents: -1e6 + bool(parents) + 1e-9 * rng.normal()
        )

    assert len({search(seed).graph for seed in range(10)}) == 1


def test_nothing_depends_on_the_order_of_a_set():
    def outcomes(salt):
        class Name(str):  # as under another PYTHONHASHSEED
            def __hash__(self):
                return hash((salt, str(self)))

        nodes = a, b, c, d, e = [Name(v) for v in "ABCDE"]
        knowledge = Knowledge([*nodes, 7], required=[(e, d)], tiers=[[c], [a]])
        with pytest.raises(ValueError, match="twice") as refusal:
            Graph(nodes, [(a, b), (b, a), (c, d), (d, c)])
        found = [str(refusal.value)]
        for seed in range(4):

            def score(node, parents, seed=seed):  # full of ties, and not score equivalent
                return crc32(repr((seed, node, parents)).encode()) % 3

            for known in (None, knowledge):
                search = greedy_equivalence_search(
                    knowledge.nodes, score, knowledge=known, turning=True, thorough=seed == 0
                )
                found.append(repr(search))
        return found

    assert outcomes(0) == outcomes(1) == outcomes(2)


def test_minus_infinity_rules_a_family_out_and_nan_is_refused():
    def score(node, parents):
        return -np.inf if len(parents) > 1 else len(parents)

    assert len(greedy_equivalence_search("ABC", score).graph.skeleton) == 2
    with pytest.raises(ValueError, match="score of 'A'.*nan"):
        greedy_equivalence_search("ABC", lambda node, parents: np.nan)


def test_too_large_a_clique_is_refused(monkeypatch):
    monkeypatch.setattr("lcd.graphs.operators.MAX_CLIQUES", 16)
    with pytest.raises(ValueError, match="max_parents"):
        greedy_equivalence_search(range(9), lambda node, parents: len(parents) ** 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(required=[("A", "B")], forbidden=[("A", "B")]), "also forbidden: A -> B"),
        (dict(required=[("A", "B"), ("B", "A"), ("B", "C")]), r"cycle: A -> B, B -> A\."),
        (dict(required=[("A", "B"), ("B", "C"), ("C", "A")]), "A -> B, B -> C, C -> A"),
        (dict(required=[("A", "A")]), "cycle: A -> A"),
        (dict(required=[("B", "A")], tiers=[["A"], ["B"]]), "earlier one: B -> A"),
        (dict(required=[("A", "C"), ("B", "C")], max_parents=1), "=1: A -> C, B -> C"),
        (dict(forbidden=[("A", "Z")]), "forbidden names 'Z'"),
        (dict(tiers=[["A"], ["A", "B"]]), "'A' in two tiers"),
        (dict(tiers=["A", "B"]), "list of lists"),
        (dict(required=("A", "B")), "pairs"),
        (dict(required=[{"A", "B"}]), "pairs"),
        (dict(max_parents=-1), "max_parents"),
        (dict(max_parents=1.5), "max_parents"),
    ],
)
def test_bad_knowledge_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        Knowledge(NODES, **options)
