"""BDeu and BIC against pgmpy and against the probability of the rows, one by one."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from lcd.data import encode
from lcd.data.counting import count
from lcd.experiments.networks import asia
from lcd.graphs import Graph, cpdag
from lcd.papers.bdeu import local_score
from lcd.scoring import bdeu
from lcd.scoring.counting import aligned, family_counts, stacked
from lcd.scoring.scores import BIC, BDeu


def noise(n, sizes, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({f"x{i}": rng.integers(k, size=n) for i, k in enumerate(sizes)})


def row_by_row(data, node, parents, s):
    """The log probability of a column when each row is predicted from those before it."""
    q, r = math.prod(data[p].nunique() for p in parents), data[node].nunique()
    seen, total = Counter(), 0.0
    for row in data[[*parents, node]].itertuples(index=False):
        total += math.log((seen[row[:]] + s / q / r) / (seen[row[:-1]] + s / q))
        seen.update([row[:], row[:-1]])
    return total


@pytest.mark.parametrize("s", [0.1, 1.0, 10.0])
def test_bdeu_and_bic_agree_with_pgmpy(s):
    from pgmpy import structure_score as peer

    data, dag = asia().sample(600, seed=1), asia().graph
    theirs = peer.BDeu(data, equivalent_sample_size=s)
    expected = sum(theirs.local_score(v, dag.parents(v)) for v in dag.nodes)
    assert bdeu(data, dag.directed_edges, s) == pytest.approx(expected, abs=1e-8)
    assert bdeu(data, cpdag(dag), s) == pytest.approx(expected, abs=1e-8)
    ours, theirs = BIC(encode(data)), peer.BIC(data)
    for v in dag.nodes:
        assert ours(v, dag.parents(v)) == pytest.approx(theirs.local_score(v, dag.parents(v)))


@pytest.mark.parametrize("n_parents", [0, 2, 9, 60])
def test_any_number_of_parent_configurations(n_parents):
    data = noise(150, [3] * 61)
    data = pd.concat([data, data[:70]])
    table, parents = encode(data), list(data.columns[1 : 1 + n_parents])
    expected = pytest.approx(row_by_row(data, "x0", parents, 2.0))
    assert BDeu(table, 2.0)("x0", parents) == expected
    counts, q = family_counts(stacked([table], table.names), "x0", parents)
    assert counts.shape[1] <= 150 and q == 3**n_parents
    assert local_score(counts[0], 3**n_parents, 2.0) == expected


@pytest.mark.parametrize("kind", [BDeu, BIC])
@pytest.mark.parametrize("n", [60, 9000])
def test_scoring_many_at_once_changes_nothing(kind, n):
    table = encode(noise(n, [2, 3, 1, 4, 2, 2, 7, 3, 2]))
    for k in range(7):
        node, parents, extras = table.names[0], table.names[1 : 1 + k], table.names[1 + k :]
        one_by_one = [kind(table)(node, (*parents, x)) for x in extras]
        assert kind(table).additions(node, parents, extras) == pytest.approx(one_by_one)


def test_family_counts_line_up_across_tables():
    target = pd.DataFrame({"a": ["u", "u", "v"], "b": [0, 1, 1]})
    source = pd.DataFrame({"b": [1, 1], "a": ["w", "u"]})
    stack = stacked(aligned([encode(target), encode(source)]), ["a", "b"])
    counts, _ = family_counts(stack, "b", ["a"])
    assert counts.tolist() == [[[1, 1], [0, 1], [0, 0]], [[0, 1], [0, 0], [0, 1]]]


def test_fractional_counts():
    expected = 2 * math.lgamma(1.0) - math.lgamma(2.0) - math.log(math.pi)
    assert local_score(np.array([[0.5, 0.5]]), 1) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("edges", "s", "message"),
    [
        ([("x0", "nope")], 1, "no column 'nope'"),
        ([("x0", "x1"), ("x1", "x2"), ("x2", "x0")], 1, "cycle"),
        (Graph.parse("x0 -> x1 -> x2 -> x0"), 1, "cycle"),
        (("x0", "x1"), 1, "pairs"),
        ([], 0, "equivalent_sample_size"),
        ([], float("nan"), "equivalent_sample_size"),
    ],
)
def test_bad_input_to_bdeu(edges, s, message):
    with pytest.raises(ValueError, match=message):
        bdeu(noise(50, [2, 2, 2]), edges, s)


@pytest.mark.parametrize("n_given", [0, 2, 12])
def test_the_counter_agrees_with_pandas_on_rows_with_gaps(n_given):
    data = noise(400, [3] * 14)
    data = data.mask(np.random.default_rng(1).random(data.shape) < 0.05)
    given = list(data.columns[1 : 1 + n_given])
    counts = count(encode(data), ["x0"], given)
    answered = data[[*given, "x0"]].dropna().assign(everyone=0)
    expected = answered.groupby(["everyone", *given]).x0.value_counts().unstack(fill_value=0)
    assert counts[counts.any(axis=1)].tolist() == expected[[0, 1, 2]].to_numpy().tolist()
