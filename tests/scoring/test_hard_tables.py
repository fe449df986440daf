"""ges on tables with gaps, rare columns and local optima, and the doubt that it reports."""

import numpy as np
import pandas as pd
import pytest

import lcd
from lcd.experiments.networks import asia, coma, example_network


@pytest.mark.parametrize("name", ["child", "alarm"])
def test_gaps_cost_little(name):
    truth = example_network(name)
    data = truth.sample(5000, seed=7)
    holed = data.mask(np.random.default_rng(7).random(data.shape) < 0.1)
    found = lcd.ges(holed, incomplete="use")
    assert found.n_rows == 5000
    assert (
        found.graph.compare(truth.graph).f1 > lcd.ges(data).graph.compare(truth.graph).f1 - 0.05
    )
    with pytest.warns(lcd.DataWarning, match='incomplete="use"'):
        lcd.ges(holed)


def test_gaps_that_depend_on_other_answers_make_no_edge_and_no_bias():
    """Among the complete rows a and b are dependent, since their effect decides the gaps."""
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=(2, 8000))
    c = rng.random(8000) < 0.1 + 0.4 * a + 0.4 * b
    data = pd.DataFrame(
        {"a": np.where(c & (rng.random(8000) < 0.6), np.nan, a), "b": b, "c": c}
    )
    found = lcd.ges(data, incomplete="use")
    assert found.graph == lcd.Graph.parse("a -> c <- b")
    assert found.to_network().marginal(["a"])[1] == pytest.approx(0.5, abs=0.02)
    assert data.a.mean() < 0.45


def test_without_gaps_the_option_changes_nothing():
    assert lcd.ges(coma().sample(500), incomplete="use") == lcd.ges(coma().sample(500))


def test_thorough_never_scores_below_turning_and_sometimes_above():
    gains = []
    for seed in range(4):
        data, known = example_network("alarm").sample(1000, seed), {"max_parents": 3}
        known |= {"forbidden": [("HR", "CO")]} if seed % 2 else {}
        found = lcd.ges(data, thorough=True, **known)
        gains.append(found.score - lcd.ges(data, turning=True, **known).score)
        assert found.score == pytest.approx(lcd.bdeu(data, found.dag))
        assert found.steps[-1].graph == found.graph
        assert not set(known.get("forbidden", ())) & set(found.dag.directed_edges)
    assert min(gains) >= 0 and max(gains) > 5


@pytest.mark.filterwarnings("error::lcd.DataWarning")
def test_rare_columns_get_a_warning_whose_remedy_works():
    data = pd.DataFrame(np.random.default_rng(0).random((1000, 30)) < 0.05)
    with pytest.warns(lcd.DataWarning, match='score="bic"'):
        lcd.ges(data)
    assert len(lcd.ges(data, score="bic").graph.skeleton) <= 4
    lcd.ges(asia().sample(5000))  # whose rare columns have real edges


def test_noise_is_not_shown_as_sure():
    """The strongest of many chance edges recurs in most resamples."""
    tables = [np.random.default_rng(seed).integers(2, size=(500, 20)) for seed in range(3)]
    strengths = pd.concat(lcd.ges(table, bootstrap=20).strengths for table in tables)
    assert strengths.strength.max() > 0.7 > 0.5 > strengths.probability.max()
    real = lcd.ges(coma().sample(5000), bootstrap=20).strengths
    assert real.probability[:4].min() > 0.95


def test_the_summary_parts_adjacency_from_direction_and_shows_likely_absent_edges():
    found = lcd.ges(example_network("child").sample(500), bootstrap=20)
    rows, text = found.strengths.set_index(["source", "target"]), repr(found)
    for a, b in found.graph.directed_edges:
        row = rows.loc[a, b]
        assert f"{a} -> {b}  (strength {row.strength:.2f}, this arrow {row.forward:.2f}" in text
    absent = rows[~rows.in_graph & (rows.strength >= 0.5)]
    assert text.count("absent") == len(absent) > 0


def test_a_column_that_is_constant_in_the_target_has_only_unchecked_edges():
    target = asia().sample(60).assign(tub="no")
    found = lcd.transfer_ges(target, [asia().sample(20_000, 1)])
    own = found.origins[(found.origins.source == "tub") | (found.origins.target == "tub")]
    assert len(own) and not own.checked.any()


def test_columns_that_share_no_rows_get_a_warning():
    data, odd = asia().sample(2000), np.arange(2000) % 2 == 1
    data = data.assign(smoke=data.smoke.mask(odd), bronc=data.bronc.mask(~odd))
    with pytest.warns(lcd.DataWarning, match="'bronc' and 'smoke' share no rows[.]"):
        lcd.ges(data, incomplete="use")
