"""``ges`` against the ``ges`` package, and on the tables and options that people bring."""

import pickle
import warnings
from functools import cache
from itertools import combinations

import ges as peer
import numpy as np
import pandas as pd
import pytest

from benchmarks.models.dags import random_dag
from lcd.data import DataWarning, encode
from lcd.experiments.networks import asia, coma, example_network
from lcd.graphs import Graph, Network, cpdag
from lcd.scoring import bdeu, ges
from lcd.scoring.scores import BDeu
from lcd.scoring.search import SCORES


def random_sample(seed):
    rng = np.random.default_rng(seed)
    dag = random_dag(list(range(rng.integers(4, 9))), rng.uniform(0.2, 0.6), rng)
    sizes = rng.integers(2, 4, size=len(dag.nodes))
    parents = {v: dag.parents(v) for v in dag.nodes}
    tables = {v: rng.dirichlet(np.ones(sizes[v]), sizes[list(parents[v])]) for v in parents}
    return Network(parents, tables).sample(int(rng.choice([200, 1000, 5000])), rng)


class PeerScore:
    """A score in the form that the ``ges`` package asks for."""

    def __init__(self, table):
        self.p, self.score = len(table.names), BDeu(table)

    def local_score(self, node, parents):
        return self.score(node, parents)

    def full_score(self, empty):
        return sum(self.score(v, ()) for v in range(self.p))


@cache
def chest():
    return asia().sample(3000, seed=2)


def test_same_class_as_the_ges_package_on_100_random_networks():
    deletions = 0
    for seed in range(100):
        data = random_sample(seed)
        matrix, score = peer.fit(PeerScore(encode(data)), phases=["forward", "backward"])
        found = ges(data, score="bdeu")
        assert np.array_equal(found.graph.to_adjacency(), matrix), seed
        assert found.score == pytest.approx(score)
        deletions += sum(step.operator == "delete" for step in found.steps)
    assert deletions > 0


def test_a_large_sample_gives_the_true_class():
    data = coma().sample(50_000, seed=0)
    assert ges(data).graph == ges(data, score="bic").graph == cpdag(coma().graph)


@pytest.mark.parametrize("name", ["sparse", "bdeu", "bic"])
def test_the_fast_path_takes_the_same_steps_as_a_plain_score(name):
    data = example_network("child").sample(2000, seed=0)
    plain = SCORES[name](encode(data), 1.0).__call__  # which has no fast path
    assert ges(data, score=name).steps == ges(data, score=plain).steps


def test_steps_lead_to_the_result():
    found = ges(chest(), equivalent_sample_size=5)
    assert found.steps[-1].graph == found.graph
    for step in found.steps:
        cost = len(step.graph.skeleton) * np.log((8 - 3) / 2)
        assert step.score == pytest.approx(bdeu(chest(), step.graph, 5) - cost)
    assert pickle.loads(pickle.dumps(found)) == found


def test_turning_never_lowers_the_score_and_sometimes_raises_it():
    rises = [ges(d, turning=True).score - ges(d).score for d in map(random_sample, range(40))]
    assert min(rises) > -1e-9 and max(rises) > 1


@pytest.mark.parametrize("seed", range(8))
def test_order_labels_and_a_constant_column_do_not_matter(seed):
    data = random_sample(seed)[:200].add_prefix("x")
    data["copy"] = data["x0"]  # exact ties
    other = data.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    other = other.map(lambda code: "zyx"[code]).assign(constant="same")
    ours, theirs = ges(data, bootstrap=3), ges(other, bootstrap=3)
    assert ours.graph.directed_edges == theirs.graph.directed_edges
    assert ours.graph.undirected_edges == theirs.graph.undirected_edges
    assert ours.score == pytest.approx(theirs.score)
    pd.testing.assert_frame_equal(ours.strengths, theirs.strengths)


def test_a_frequency_table_is_the_same_as_its_rows():
    tally = chest().value_counts().reset_index(name="people")
    assert ges(tally, counts="people") == ges(chest())


def test_one_or_two_columns():
    assert ges(chest()[["smoke", "bronc"]]).graph == Graph.parse("smoke -- bronc")
    assert ges(chest()[["smoke"]]).graph == Graph(["smoke"])


def test_incomplete_rows_can_be_left_out_with_a_warning():
    data = chest().copy()
    data.loc[:99, "xray"] = "refused"
    with pytest.warns(DataWarning, match="2,900 complete rows"):
        found = ges(data, missing="refused", incomplete="drop")
    assert found == ges(chest()[100:]) and found.n_rows == 2900
    with pytest.warns(DataWarning, match="2,900 complete rows"):
        assert ges(data, missing="refused", score=lambda node, parents: 0).n_rows == 2900


def test_few_rows_get_a_warning():
    with pytest.warns(DataWarning, match="Too few rows"):
        ges(chest()[:12])
    with warnings.catch_warnings(action="error"):
        ges(chest()[:50])


def test_requiring_what_is_found_anyway_loses_nothing():
    for data in map(random_sample, range(15)):
        free = ges(data)
        edges = free.dag.directed_edges
        for required in [edges, edges[::2], *([edge] for edge in edges[:3])]:
            found = ges(data, required=required)
            assert found.graph.skeleton == free.graph.skeleton
            assert not found.steps or found.steps[-1].graph == found.graph
            assert set(found.graph.directed_edges) >= {*required, *free.graph.directed_edges}


def test_knowledge_that_disagrees_with_the_data():
    free = ges(chest()).graph
    found = ges(chest(), required=[("asia", "smoke")])
    assert found.graph.skeleton == free.skeleton | {frozenset(["asia", "smoke"])}
    assert found.steps[0].operator == "start"
    apart = [("smoke", "bronc"), ("bronc", "smoke")]
    assert not ges(chest(), forbidden=apart).graph.adjacent("smoke", "bronc")
    dag = ges(chest(), max_parents=1).dag
    assert max(len(dag.parents(v)) for v in dag.nodes) == 1


def test_tiers_point_every_edge_between_them_forwards():
    tiers = [["dysp", "xray"], ["either", "bronc"], ["lung", "tub", "smoke"]]  # backwards
    graph, crossing = ges(chest(), tiers=tiers).graph, 0
    for early, late in combinations(tiers, 2):
        joined = {(a, b) for a in early for b in late if graph.adjacent(a, b)}
        assert joined <= set(graph.directed_edges)
        crossing += len(joined)
    assert crossing >= 5


def test_strengths_tell_a_firm_edge_from_a_false_one():
    data = coma().sample(400, seed=0)
    found = ges(data, bootstrap=40)
    table = found.strengths.set_index(["source", "target"])
    strength = {frozenset(pair): share for pair, share in table.strength.items()}
    assert strength[frozenset(["calcium", "coma"])] == 1
    assert strength.get(frozenset(["calcium", "headache"]), 0) < 0.3
    assert np.allclose(table.forward + table.backward + table.undirected, table.strength)
    edges = {*found.graph.directed_edges, *found.graph.undirected_edges}
    assert set(table.index[table.in_graph]) == edges
    assert found.graph == ges(data).graph and "edge over 99% likely" in repr(found)
    assert not found.strengths.equals(ges(data, bootstrap=40, seed=1).strengths)


def test_strengths_do_not_depend_on_the_number_of_jobs():
    from joblib import parallel_config

    with parallel_config(backend="threading"):
        shared = ges(chest(), bootstrap=6, n_jobs=2)
    assert shared.strengths.equals(ges(chest(), bootstrap=6).strengths)


def test_the_fitted_network_answers_queries():
    from pgmpy.inference import VariableElimination

    model = ges(coma().sample(50_000, seed=0)).to_pgmpy()
    assert model.check_model()
    answer = VariableElimination(model).query(["calcium"], {"cancer": "yes"})
    assert answer.get_value(calcium="yes") == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(score="k2"), "'bdeu', 'bic' or a function"),
        (dict(equivalent_sample_size=-1), "equivalent_sample_size"),
        (dict(bootstrap=True), "bootstrap must be a whole number"),
        (dict(bootstrap=5, score=lambda node, parents: 0), "your own score"),
        (dict(n_jobs=0), "n_jobs"),
        (dict(required=[("smoke", "cancer")]), "'cancer', which is not a column"),
    ],
)
def test_bad_options_to_ges(options, message):
    with pytest.raises(ValueError, match=message):
        ges(chest(), **options)


def test_the_picture_shows_the_strengths():
    import matplotlib.pyplot as plt

    drawn = ges(chest()[["smoke", "bronc"]], bootstrap=5).plot()
    assert {text.get_text() for text in drawn.axes[0].texts} == {"smoke", "bronc", "1.00"}
    plt.close(drawn)
