"""``latent_classes`` against poLCA, planted models, and the likelihood written out."""

import warnings
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from lcd import DataWarning, latent_classes
from lcd.data import Table, encode
from lcd.experiments.surveys import gss82, stouffer_toby
from lcd.graphs import Network
from lcd.latent.class_analysis import analysis
from lcd.latent.class_analysis.diagnosis import information
from lcd.latent.class_analysis.estimation import fit_classes, simulate
from lcd.latent.classes import mixture
from lcd.latent.classes.mixture import Mixture

pytestmark = pytest.mark.filterwarnings("error")


def planted(shares=(0.5, 0.3, 0.2), m=6):
    """Class c gives answer c with chance 0.7."""
    table = (0.15 + 0.55 * np.eye(3))[: len(shares)]
    tables = {f"X{j}": table for j in range(m)}
    return Network(dict.fromkeys(tables, ["L"]), tables | {"L": shares})


def sample(n, seed=0, **options):
    return planted(**options).sample(n, seed).drop(columns="L")


def noted(*arguments, **options):
    """The model, and its warnings as one text."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = latent_classes(*arguments, **options)
    assert all(note.category is DataWarning for note in caught)
    return model, " ".join(str(note.message) for note in caught)


def people(tally):
    rows = tally.loc[tally.index.repeat(tally["count"])].drop(columns="count")
    return rows[sorted(rows)].reset_index(drop=True)


def gss_with_gaps():
    rows = people(gss82())
    return rows.mask(np.arange(rows.size).reshape(rows.shape) % 7 == 0)


def exact(network, n=100_000):
    """The frequency table that a model expects."""
    columns = [v for v in network.tables if v != "L"]
    cells = pd.DataFrame(product(*(network.labels[v] for v in columns)), columns=columns)
    return cells.assign(count=(n * network.marginal(columns)).round().ravel())


def joint(model, data):
    """P(row, class), written out."""
    found = np.tile(model.priors, (len(data), 1))
    for column in data:
        found *= model.tables.loc[column].reindex(data[column]).fillna(1).to_numpy()
    return found


@pytest.mark.parametrize(
    ("table", "r", "published"),
    [
        (stouffer_toby, 1, -543.6498),
        (stouffer_toby, 2, -504.4677),
        (stouffer_toby, 3, -503.3011),
        (gss82, 2, -2783.268),
        (gss82, 3, -2754.545),
        (gss82, 4, -2746.621),
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_published_log_likelihoods(table, r, published, seed):
    model = noted(table(), r, counts="count", seed=seed)[0]
    assert model.log_likelihood == pytest.approx(published, abs=0.005)
    assert (model.n_classes, model.n_rows) == (r, table()["count"].sum()) and model.converged


# From poLCA 1.6.0.1 with na.rm = FALSE: aic, bic, P, P.se and probs.se, largest class first.
POLCA = {
    "Stouffer-Toby": (
        lambda: people(stouffer_toby()),
        [1026.935, 1057.313],
        [0.7208, 0.2792],
        [0.0561, 0.0561],
        [
            [0.0393, 0.0393, 0.0489, 0.0489, 0.0482, 0.0482, 0.0379, 0.0379],
            [0.0254, 0.0254, 0.0649, 0.0649, 0.0642, 0.0642, 0.0929, 0.0929],
        ],
    ),
    "GSS, with zeros": (
        lambda: people(gss82()),
        [5549.091, 5650.926],
        [0.6208, 0.2070, 0.1723],
        [0.0455, 0.0519, 0.0351],
        [
            [0.0241, 0.0241, 0.0186, 0.0000, 0.0186, 0.0116, 0.0202, 0.0157, 0.0000, 0.0000],
            [0.0515, 0.0515, 0.0348, 0.0188, 0.0370, 0.0251, 0.0393, 0.0245, 0.1530, 0.1530],
            [0.0619, 0.0619, 0.0367, 0.0251, 0.0431, 0.0448, 0.1082, 0.0921, 0.0386, 0.0386],
        ],
    ),
    "GSS, with gaps": (
        gss_with_gaps,
        [4828.346, 4894.538],
        [0.7860, 0.2140],
        [0.0544, 0.0544],
        [
            [0.0317, 0.0317, 0.0139, 0.0059, 0.0162, 0.0131, 0.0270, 0.0195, 0.0152, 0.0152],
            [0.0773, 0.0773, 0.0419, 0.0258, 0.0504, 0.0457, 0.1155, 0.0953, 0.0409, 0.0409],
        ],
    ),
}


@pytest.mark.parametrize("case", POLCA)
def test_standard_errors_and_criteria_are_polcas(case):
    data, criteria, shares, share_errors, errors = POLCA[case]
    model = noted(data(), len(shares))[0]
    assert model.comparison[["aic", "bic"]].iloc[0].tolist() == pytest.approx(
        criteria, abs=0.01
    )
    assert model.priors.tolist() == pytest.approx(shares, abs=0.0005)
    assert model.prior_errors.tolist() == pytest.approx(share_errors, abs=0.001)
    assert pytest.approx(np.array(errors), abs=0.002) == model.standard_errors.to_numpy().T
    assert model.standard_errors.index.equals(model.tables.index)


@pytest.mark.parametrize("shares", [(1.0,), (0.7, 0.3), (0.5, 0.3, 0.2)])
def test_bic_finds_the_planted_classes_without_a_warning(shares):
    model, r = latent_classes(sample(2000, shares=shares), n_starts=10), len(shares)
    assert model.n_classes == r and model.identified
    assert model.comparison.index.tolist() == list(range(1, r + 3))
    assert model.priors.tolist() == pytest.approx(shares, abs=0.04)
    assert model.tables.loc["X3"].T.to_numpy() == pytest.approx(
        planted(shares).tables["X3"], abs=0.06
    )


def test_a_range_is_compared_and_each_fit_is_the_one_made_alone():
    data = sample(1000)
    model = latent_classes(data, [4, 2, 3, 3])
    assert model.comparison.index.tolist() == [2, 3, 4] and model.n_classes == 3
    assert model.tables.equals(latent_classes(data, np.int64(3)).tables)


def test_one_class_is_the_columns_own_shares():
    data = sample(4000, shares=(1.0,))
    model, shares = (
        latent_classes(data, 1),
        data["X0"].value_counts(normalize=True).sort_index(),
    )
    assert model.tables[0]["X0"].tolist() == pytest.approx(shares.tolist())
    binomial = np.sqrt(shares * (1 - shares) / 4000).tolist()
    assert model.standard_errors[0]["X0"].tolist() == pytest.approx(binomial, rel=0.02)
    assert (model.posterior(data) == 1).all(axis=None) and model.prior_errors[0] == 0


def test_likelihood_posterior_and_entropy_written_out():
    data = gss_with_gaps().sample(frac=1, random_state=0)
    model = latent_classes(data.fillna("refused"), 2, missing="refused")
    both = joint(model, data)
    posterior = both / both.sum(axis=1, keepdims=True)
    assert model.log_likelihood == pytest.approx(np.log(both.sum(axis=1)).sum())
    entropy = 1 + (posterior * np.log2(posterior)).sum(axis=1).mean()
    assert model.comparison.loc[2, "entropy"] == pytest.approx(entropy)
    assert model.comparison.loc[2, "smallest_class"] == model.priors.min()
    found = model.posterior(data.fillna("refused").iloc[:, ::-1].assign(other=1))
    assert found.index.equals(data.index) and found.to_numpy() == pytest.approx(posterior)
    assert model.classify(data).equals(pd.Series(posterior.argmax(axis=1), data.index))


def test_new_rows_that_are_blank_unknown_or_absent():
    data = sample(500)
    model, blank = latent_classes(data, 2), data[:0].reindex(["nobody"])
    assert model.posterior(blank).loc["nobody"].tolist() == pytest.approx(model.priors.tolist())
    with pytest.warns(DataWarning, match="1 of the rows answer none"):
        model.classify(blank)
    with pytest.raises(ValueError, match="'X1' has 7, which the model never saw"):
        model.posterior(data.assign(X1=7))
    assert model.posterior(data[:0]).shape == (0, 2) and model.classify(data[:0]).empty


def test_the_form_of_the_table_changes_nothing():
    data = sample(600).rename(columns={"X0": "class"})
    model = latent_classes(data, 3)
    for other in (
        latent_classes(data.sample(frac=1, random_state=0).iloc[:, ::-1], 3),
        latent_classes(data.value_counts().reset_index(name="k"), 3, counts="k"),
        latent_classes(data.assign(wave="spring", empty=None), 3),
        latent_classes(data, 3, weights=np.full(600, 2.5)),
    ):
        assert other.tables.equals(model.tables) and other.n_rows == 600
        assert other.standard_errors.equals(model.standard_errors)
    assert "never vary: 'wave'" in repr(latent_classes(data.assign(wave=1), 1))


def test_weights_count_as_repeats_and_only_their_ratios_matter():
    data = sample(800).assign(w=np.random.default_rng(0).integers(1, 6, 800))
    model, repeated = latent_classes(data, 3, weights="w"), latent_classes(data, 3, counts="w")
    effective = data.w.sum() ** 2 / (data.w**2).sum()
    assert model.tables.to_numpy() == pytest.approx(repeated.tables.to_numpy(), abs=1e-4)
    value = repeated.log_likelihood * effective / data.w.sum()
    assert model.comparison.bic[3] == pytest.approx(-2 * value + 38 * np.log(effective))
    scaled = latent_classes(data.assign(w=data.w * 1e-3 / 7), 3, weights="w")
    for name in ("tables", "standard_errors", "comparison"):
        pd.testing.assert_frame_equal(getattr(scaled, name), getattr(model, name), atol=1e-5)
    assert model.n_rows == 800 and f"worth {effective:.0f}" in repr(model)


@pytest.mark.parametrize("unequal", [False, True])
def test_intervals_cover(unequal):
    truth, inside = planted((0.7, 0.3)), []
    true = np.vstack([truth.tables["X0"].T] * 6)
    for seed in range(60):
        data, rng = sample(1500, seed, shares=(0.7, 0.3)), np.random.default_rng([seed, 1])
        chance = np.where(unequal & (data.X0 == 0), 0.25, 1)
        drawn = rng.random(1500) < chance
        model = noted(data[drawn], 2, weights=1 / chance[drawn], n_starts=3)[0]
        inside.append(abs(model.tables - true) <= 1.96 * model.standard_errors)
    assert 0.92 <= np.mean(inside) <= 0.97


def test_the_bootstrap_rejects_too_few_classes_and_no_more():
    model = latent_classes(
        stouffer_toby(), [1, 2, 3], counts="count", n_bootstrap=19, n_starts=5
    )
    found = model.comparison
    assert found.statistic[[2, 3]].tolist() == pytest.approx([78.364, 2.333], abs=0.01)
    assert np.isnan(found.p_value[1]) and found.p_value[2] == 0.05 and found.p_value[3] > 0.2
    alone = latent_classes(stouffer_toby(), 2, counts="count", n_bootstrap=19, n_starts=5)
    assert alone.comparison.loc[2].equals(found.loc[2])


def test_a_bootstrap_sample_has_the_models_answers_and_the_datas_gaps():
    codes, n = np.array([[0, 0, 0], [1, -1, 2]]), 10**9
    parameters = np.array([[0.7, *[0.7, 0.15, 0.15] * 3], [0.3, *[0.15, 0.7, 0.15] * 3]])
    table = Table(tuple("abc"), ((0, 1, 2),) * 3, codes, np.array([n, 5])).gathered()
    drawn = simulate(Mixture(table), parameters, np.random.default_rng(0))
    whole = (drawn.codes >= 0).all(axis=1)
    assert drawn.counts[~whole].sum() == 5 and (drawn.codes[~whole, 1] == -1).all()
    expected = planted((0.7, 0.3)).marginal(["X0", "X1", "X2"]).ravel()
    assert drawn.counts[whole] / n == pytest.approx(expected, abs=1e-4)


def test_the_information_is_the_curvature_of_the_likelihood():
    table = encode(gss_with_gaps())
    rows = Mixture(table)
    best = fit_classes(rows, 2, 5, np.random.default_rng(0)).parameters

    def value(move):
        moved = rows.normalised(best + move)[None]
        return rows.em_step(moved, rows.marks * 1.0)[1][0]

    move = rows.normalised(best * np.random.default_rng(0).normal(1, 1e-3, best.shape)) - best
    expected = table.total * best * np.where(rows.owner > 0, best[:, :1], 1)
    scaled = (move / best * np.sqrt(expected)).ravel()
    bend = 2 * value(0) - value(move) - value(-move)
    assert scaled @ information(rows, best) @ scaled == pytest.approx(bend, rel=1e-3)


@pytest.mark.parametrize(
    ("columns", "r", "reason"),
    [
        ("ABCD", 3, "14 parameters, but their information has rank 13"),
        ("ABCD", 4, "19 parameters, but the table of these columns has only 15"),
        ("AB", 2, "5 parameters, but the table of these columns has only 3"),
    ],
)
def test_a_model_with_too_many_parameters_is_not_identified(columns, r, reason):
    model, said = noted(people(stouffer_toby())[list(columns)], r)
    assert reason in said and not model.identified and "NOT IDENTIFIED" in repr(model)
    assert model.standard_errors.isna().all(axis=None) and model.prior_errors.isna().all()


def test_a_saturated_model_can_be_identified():
    assert noted(people(stouffer_toby())[["B", "C", "D"]], 2)[0].identified


def test_gaps_can_leave_a_model_unidentified():
    data = sample(3000, shares=(0.6, 0.4), m=4)
    data.loc[:1499, ["X0", "X1"]] = data.loc[1500:, ["X2", "X3"]] = np.nan  # a split ballot
    model, said = noted(data, 2)
    assert "at this estimate" in said and not model.identified


def test_only_what_is_not_identified_loses_its_standard_error():
    data = pd.DataFrame(np.repeat([[0] * 4, [1] * 4], [300, 200], axis=0))
    data[4] = np.where(data[0] == 0, np.arange(500) % 2, np.nan)  # asked of one class alone
    model, said = noted(data, 2)
    assert "11 parameters, but their information has rank 10" in said
    assert model.standard_errors.isna().sum().tolist() == [0, 2]
    assert model.standard_errors.loc[4][1].isna().all()


def test_answers_that_one_person_gives_raise_no_alarm():
    data = sample(500)
    data.loc[0, ["X0", "X1"]] = 3
    assert latent_classes(data, 1).identified and noted(data, 3)[0].identified


@pytest.mark.parametrize("seed", range(3))
def test_a_spare_class_coincides_with_another(seed):
    tally = pd.DataFrame(product([0, 1], repeat=5)).assign(count=50)
    model, said = noted(tally, 2, counts="count", seed=seed)
    assert "Classes coincide, giving nearly the same answers: 0 and 1" in said
    differences = abs(model.tables[0] - model.tables[1]).groupby("column").max()
    assert differences.nlargest(2).min() < 0.05


def test_classes_of_rare_answers_do_not_coincide():
    tables = {f"X{j}": [[0.995, 0.005], [0.955, 0.045]] for j in range(8)}
    truth = Network(dict.fromkeys(tables, ["L"]), tables | {"L": [0.6, 0.4]})
    model = latent_classes(exact(truth, 10**9), 2, counts="count")
    assert model.priors.tolist() == pytest.approx([0.6, 0.4], abs=0.01)


def test_zeros_are_named_and_only_for_the_reported_model():
    model, said = noted(gss82(), counts="count")
    assert said.startswith(
        "Estimates on the boundary, with probability 0: 'cooperation' = 'impatient' in class "
        "0; 'understanding' = 'fair or poor' in class 0. "
    )
    assert (model.tables < 1e-6).sum(axis=None).sum() == 2 and model.identified
    assert latent_classes(stouffer_toby(), range(1, 6), counts="count").n_classes == 2


def test_other_warnings(monkeypatch):
    assert "Too few rows: 12, for 12 parameters" in noted(sample(12), 1)[1]
    monkeypatch.setattr(analysis, "MAX_PARAMETERS", 30)
    assert "BIC is still falling at 2 classes" in noted(sample(1000))[1]
    monkeypatch.setattr(mixture, "MAX_CYCLES", 1)
    model, said = noted(sample(1000), 2)
    assert "did not converge" in said and not model.converged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(
            ({"n_classes": r}, "whole number")
            for r in (0, 2.5, True, "3", [1, 0], np.array(2.0))
        ),
        ({"n_classes": []}, "empty"),
        ({"n_classes": range(1, 10**12)}, "limit is 20"),
        ({"n_starts": 0}, "n_starts"),
        ({"n_starts": 10**6}, "limit is 1,000"),
        ({"n_bootstrap": -1}, "n_bootstrap"),
        ({"n_bootstrap": 9, "weights": np.arange(1, 51)}, "cannot be made with weights"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        latent_classes(sample(50), **options)


def test_tables_past_the_limits_are_refused(monkeypatch):
    wide = np.random.default_rng(0).integers(3, size=(60, 201))
    for data, r, message in [
        (wide, 2, "201 columns; the limit is 200"),
        (wide[:, :200], 8, "3,207 parameters; the limit is 3,000"),
        (wide[:, :1], None, "two or more columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            latent_classes(data, r)
    monkeypatch.setattr(analysis, "MAX_MARKS", 1000)
    with pytest.raises(ValueError, match="60 distinct rows and 60 categories"):
        latent_classes(wide[:, :20])


def test_the_summary_and_the_figure_show_the_estimates_and_keep_labels_as_text():
    data = people(stouffer_toby()).replace("universalistic", r"$5 or $\frac{")
    model = latent_classes(data, 2)
    assert "share 0.72 (0.06) 0.28 (0.06)" in " ".join(repr(model).split())
    drawn = model.plot()
    drawn.canvas.draw()
    for c, ax in enumerate(drawn.axes):
        assert ax.lines[0].get_xdata() == pytest.approx(model.tables[c].to_numpy())
        ends = np.array(ax.collections[0].get_segments())[:, :, 0]
        upper = (model.tables + 1.96 * model.standard_errors)[c].clip(upper=1)
        assert ends[:, 1] == pytest.approx(upper.to_numpy())
    plt.close(drawn)
    assert "<img" in noted(data, 3)[0]._repr_html_()


def test_it_says_when_the_best_number_is_the_last_one_tried():
    with pytest.warns(DataWarning, match="most that were tried, so more may fit"):
        model = latent_classes(stouffer_toby(), [1, 2], counts="count")
    assert "more may fit" in repr(model)
    for numbers in (2, [2, 3], None):
        model = latent_classes(stouffer_toby(), numbers, counts="count")
        assert "may fit" not in repr(model) + "".join(model.record.warnings)
