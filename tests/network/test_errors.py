"""Logistic tables and standard errors, against statsmodels and formulas."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from lcd.data import encode
from lcd.graphs import Network
from lcd.network import Errors, Logistic, fit_network

RNG = np.random.default_rng(0)
TRUTH = Network(
    {"y": ["a", "b"]},
    {"a": [0.5, 0.3, 0.2], "b": [0.6, 0.4], "y": RNG.dirichlet([6] * 3, (3, 2))},
)
DATA = TRUTH.sample(4000)
INDICATORS = [np.eye(k)[:, 1:] for k in (3, 2, 3)]


def test_a_logistic_table_is_a_multinomial_regression():
    x = sm.add_constant(pd.get_dummies(DATA[["a", "b"]].astype(str), drop_first=True) * 1.0)
    theirs = sm.MNLogit(DATA.y, x).fit(disp=False)
    form = Logistic(INDICATORS)
    ours = form.fit(encode(DATA).contingency(["a", "b", "y"]))
    assert ours[DATA.a, DATA.b] == pytest.approx(theirs.predict(), abs=1e-4)
    assert form.n_parameters(ours.shape) == theirs.params.size


def test_an_ordered_table_has_one_odds_ratio_for_all_adjacent_categories():
    form = Logistic([np.c_[:3], np.c_[:3]])
    table = form.fit(encode(DATA).contingency(["a", "y"]))
    ratios = np.diff(np.diff(np.log(table), axis=0), axis=1)
    assert np.ptp(ratios) < 1e-9 < abs(ratios[0, 0])
    assert form.n_parameters(table.shape) == 3


@pytest.mark.parametrize("weighted", [False, True])
def test_the_error_of_a_share_is_the_textbook_one(weighted):
    w = 1 + 4.0 * weighted * (DATA.y == 0) * DATA.b
    table = encode(DATA, weights=w.to_numpy())
    network = fit_network(TRUTH, table, 1e-9).network
    errors, share = Errors(network, table), np.average(DATA.b, weights=w)
    expected = np.sqrt(((w * (DATA.b - share)) ** 2).sum()) / w.sum()
    assert errors.of_table("b")[1] == pytest.approx(expected, rel=0.01)
    expected = np.sqrt(((w * (DATA.y.eq(0) - network.marginal(["y"])[0])) ** 2).sum()) / w.sum()
    saturated = Network(
        {"b": ["a"], "y": ["a", "b"]}, network.tables | {"b": np.full((3, 2), 0.5)}
    )
    errors = Errors(fit_network(saturated, table, 1e-9).network, table)
    found = errors.of(lambda other: other.marginal(["y"]), "aby")
    assert found[0] == pytest.approx(expected, rel=0.01)
