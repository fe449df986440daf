"""What a fitted model reports, against the planted tables, pgmpy and SciPy."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from pgmpy.inference import VariableElimination
from scipy.stats.contingency import association

from lcd import discover_latents
from lcd.display import draw_profiles
from lcd.experiments.latent_models import latent_model

TRUTH = latent_model("Collider", gap=0.4, shuffle=False)
DATA = TRUTH.sample(20_000)


@cache
def model():
    return discover_latents(DATA)


def test_the_planted_tables_come_back():
    for latent, columns in TRUTH.clusters.items():
        prior = TRUTH.network.marginal([latent])
        first = model().tables[latent][0].loc[columns[0]].to_numpy()
        order = np.argsort(np.abs(TRUTH.network.tables[columns[0]] - first).sum(axis=1))
        assert model().priors[latent].to_numpy() == pytest.approx(prior[order], abs=0.03)
        for column in columns:
            fitted = model().tables[latent].loc[column].to_numpy().T
            assert fitted == pytest.approx(TRUTH.network.tables[column][order], abs=0.03)


def test_posteriors_agree_with_pgmpy():
    rows = DATA.head(4).astype(float).set_axis(list("wxyz"))
    rows.loc["w", ["X1", "X5"]] = rows.loc["x", :] = np.nan
    posterior, peer = model().posterior(rows), VariableElimination(model().to_pgmpy())
    for name, row in rows.iterrows():
        for latent in TRUTH.clusters:
            evidence = row.dropna().astype(int).to_dict()
            expected = peer.query([latent], evidence, show_progress=False).values
            assert posterior.loc[name, latent].to_numpy() == pytest.approx(expected)


def test_new_rows_are_read_by_label():
    some = DATA[DATA["X1"] == 2].iloc[:20, ::-1]
    pd.testing.assert_frame_equal(
        model().posterior(some), model().posterior(DATA).loc[some.index]
    )
    with pytest.raises(ValueError, match="'X1'"):
        model().posterior(some.assign(X1=7))


def test_the_likelihood_is_the_networks_and_beats_the_truth():
    def log_likelihood(network):
        return np.log(network.marginal(list(DATA))[tuple(DATA.to_numpy().T)]).sum()

    fit = model().fit
    assert fit.log_likelihood == pytest.approx(log_likelihood(model().network))
    assert 0 < fit.log_likelihood - log_likelihood(TRUTH.network) < fit.n_parameters
    assert (fit.n_parameters, fit.dispersion, fit.converged) == (9 * 4 + 6, 1, True)


def test_a_direct_link_is_the_worst_pair():
    copied = np.random.default_rng(0).random(len(DATA)) < 0.15
    linked = DATA.assign(X7=DATA["X7"].mask(copied, DATA["X2"]))
    worst = discover_latents(linked, clusters=TRUTH.clusters).worst_pairs(1)
    assert worst[["first", "second"]].values.tolist() == [["X2", "X7"]]


def test_associations_are_cramers_v():
    expected = association(pd.crosstab(DATA["X1"], DATA["X5"]).to_numpy())
    assert model().associations().loc["X1", "X5"] == pytest.approx(expected)


def test_the_bootstrap_is_the_same_in_parallel():
    one, two = (model().bootstrap(4, n_jobs=jobs) for jobs in (1, 2))
    assert one.edges.equals(two.edges)
    assert one.together.equals(two.together)
    assert (one.together.loc["X1", "X2"], one.together.loc["X1", "X4"]) == (1, 0)
    commonest = one.edges[["forward", "backward"]].round()
    assert commonest.values.tolist() == [[1, 0], [0, 0], [0, 1]]
    assert one.plot().axes[0].images[0].get_array().sum() == 27


def test_profiles_draw_the_tables():
    bars = draw_profiles(model(), ["L2"]).axes[1].patches
    widths = [bar.get_width() for bar in bars]
    assert widths == pytest.approx(model().tables["L2"][1].tolist())


def test_names_stay_text_in_the_display():
    hostile = DATA[:3000].rename(columns={"X1": "<b>$\\x$"}).replace({0: "$\\y$", 1: "<i>"})
    shown = discover_latents(hostile)._repr_html_()
    assert shown.count("<img") == 3
    assert "<b>" not in shown
    assert "&lt;b&gt;" in shown
