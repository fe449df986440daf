"""The linear model of traits against lavaan, numerical derivatives and planted truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.models.skipping import BOOKLET_CUTS, booklets
from lcd.data import encode
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import Pairs
from lcd.latent.traits.estimates import Estimates
from lcd.latent.traits.fitter import LEAST_NOISE
from lcd.latent.traits.fitting import fit_traits
from lcd.latent.traits.gaps import Filled
from lcd.latent.traits.influences import Influences
from lcd.latent.traits.ram import A, S, unidentified
from lcd.network.covariance import jacobian

CUTS = (-1.2, -0.4, 0.4, 1.2)


def panel(n, seed=0):
    """a -> c and b -> d, with a <-> b and c <-> d. a0 is linked to c0, and d2 has a stray a."""
    rng = np.random.default_rng(seed)
    a, b = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], n, method="cholesky").T
    shocks = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], n, method="cholesky").T
    traits = {"a": a, "b": b, "c": 0.6 * a + 0.8 * shocks[0], "d": 0.6 * b + 0.8 * shocks[1]}
    felt = {
        f"{name}{i}": loading * trait + np.sqrt(1 - loading**2) * rng.normal(size=n)
        for name, trait in traits.items()
        for i, loading in enumerate([0.8, 0.7, 0.6])
    }
    shared = 0.4 * rng.normal(size=n)
    felt["a0"] += shared
    felt["c0"] += shared
    felt["d2"] += 0.7 * a
    return pd.DataFrame({x: 1 + np.digitize(own, CUTS) for x, own in felt.items()})


def free_fit(data, **options):
    table = encode(data, **options)
    labels = np.unique([name[0] for name in table.names], return_inverse=True)[1]
    return fit_traits(Ordinal(Pairs(table)), labels)


def estimated(traits):
    filled = Filled(traits)
    return Estimates.of(replace(traits, ordinal=filled.ordinal), filled)


def panel_model(data):
    free = free_fit(data)
    linked = replace(free, ram=free.ram.with_column(6, [2], [0]))
    return linked.with_graph(
        {0: (), 1: (), 2: (0, 1), 3: (0, 1)}, free.between, [(0, 1), (2, 3)]
    ).fitted()


# lavaan 0.6.14, sem(ordered = TRUE): the standardised estimates, their errors, and then
# chisq.scaled, df, rmsea.scaled, srmr and cfi.scaled.
LAVAAN = {
    "ratings": (
        "0.705 0.721 0.616 0.803 0.705 0.566 0.714 0.76 0.611 0.636 0.618 0.857 "
        "0.577 -0.005 0.413 0.47 0.403 0.36 0.267",
        "0.0231 0.0228 0.0245 0.0217 0.022 0.0256 0.0226 0.0225 0.0248 0.0207 0.0213 0.019 "
        "0.0348 0.0392 0.0326 0.032 0.0325 0.0447 0.0384",
        "540.638 47 0.084 0.053 0.929",
    ),
    "binary": (
        "0.69 0.73 0.655 0.781 0.734 0.522 0.732 0.74 0.627 0.672 0.594 0.882 "
        "0.589 0.056 0.38 0.506 0.369 0.241 0.324",
        "0.0344 0.0354 0.0351 0.0351 0.035 0.039 0.0345 0.0342 0.0354 0.0288 0.0316 0.0292 "
        "0.047 0.0523 0.0458 0.0437 0.046 0.0709 0.0682",
        "271.011 47 0.056 0.062 0.938",
    ),
}


@pytest.mark.parametrize("answers", LAVAAN)
def test_estimates_errors_and_indices_agree_with_lavaan(answers):
    data = panel(1500) if answers == "ratings" else panel(1500) > 3
    found = estimated(panel_model(data))
    loadings = [found.path(12 + j // 3, j) for j in range(12)]
    paths = [found.path(x, y) for y in (14, 15) for x in (12, 13)]
    shared = [found.residual_correlation(*pair) for pair in [(12, 13), (14, 15), (0, 6)]]
    quantities = [*loadings, *paths, *shared]
    estimates, errors, indices = (np.array(x.split(), float) for x in LAVAAN[answers])
    assert [own.value for own in quantities] == pytest.approx(estimates, abs=0.02)
    assert found.errors(quantities) == pytest.approx(errors, rel=0.1)
    fit = found.uncertainty
    assert [fit.chi_square, fit.df] == pytest.approx(indices[:2], rel=0.1)
    assert [fit.rmsea, fit.srmr, fit.cfi] == pytest.approx(indices[2:], abs=0.005)


def test_the_derivatives_agree_with_differences():
    ram = panel_model(panel(300)).ram
    first, second = np.triu_indices(16, 1)
    numerical = jacobian(lambda x: ram.with_values(x).correlations[first, second], ram.values)
    assert ram.derivatives(first, second) == pytest.approx(numerical, abs=1e-4)
    u, v, chain = ram.moves
    by_moves = np.einsum("ie,je,ep->ijp", u, v, chain)
    numerical = jacobian(lambda x: ram.with_values(x).implied, ram.values).reshape(12, 12, -1)
    assert by_moves + by_moves.swapaxes(0, 1) == pytest.approx(numerical, abs=1e-4)


@pytest.mark.parametrize(
    "quantity",
    [
        lambda found: found.slope(12, 14, [13, 15]),
        lambda found: found.partial_correlation(12, 14, [13, 3]),
        lambda found: found.total_effect(12, 6, []),
        lambda found: found.residual_correlation(14, 15),
    ],
)
def test_so_do_those_of_what_is_reported(quantity):
    traits = panel_model(panel(300))

    def at(values):
        return quantity(Estimates(replace(traits, ram=traits.ram.with_values(values))))

    numerical = jacobian(lambda values: at(values).value, traits.ram.values)[0]
    assert at(traits.ram.values).derivatives == pytest.approx(numerical, abs=1e-4)


def test_a_rows_influence_is_what_more_such_rows_do():
    counted = (panel(20_000)[["a1", "b1"]] - [0, 2]).clip(1).value_counts().reset_index()

    def statistics(frame):
        ordinal = Ordinal(Pairs(encode(frame, counts="count")))
        return ordinal, np.r_[ordinal.polychoric[0, 1], *ordinal.thresholds]

    ordinal, before = statistics(counted)
    influences = Influences(ordinal)
    for row in range(len(counted)):
        more = counted.assign(count=counted["count"] + 20 * (counted.index == row))
        codes = counted.loc[[row], ["a1", "b1"]].to_numpy() - 1
        expected = influences.of(influences.marks(codes))[:, 0]
        assert (statistics(more)[1] - before) * 1000 == pytest.approx(expected, abs=0.05)


def test_a_modification_index_is_near_the_fall_in_chi_square():
    free = free_fit(panel(1500).drop(columns="d2"))
    linked = replace(free, ram=free.ram.with_column(6, [2], [0])).fitted()
    assert free.gains[6, 4] == pytest.approx(free.chi_square - linked.chi_square, rel=0.1)


def test_a_second_loadings_index_is_near_the_fall_in_chi_square():
    rng = np.random.default_rng(0)
    traits = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], 3000)
    loadings = np.kron(np.eye(2), np.full(4, 0.7))
    loadings[1, 0] = 0.15
    responses = traits @ loadings + 0.7 * rng.normal(size=(3000, 8))
    table = encode(pd.DataFrame(np.digitize(responses, [-1, 0, 1])))
    free = fit_traits(Ordinal(Pairs(table)), np.repeat([0, 1], 4))
    crossed = replace(free, ram=free.ram.with_column(0, [0, 1], [])).fitted()
    assert free.gains.max() == free.gains[0, 1] > 20
    assert free.gains[0, 1] == pytest.approx(free.chi_square - crossed.chi_square, rel=0.1)


def test_identification_names_the_parameters_that_can_move():
    free = free_fit(panel(300))
    assert not unidentified(panel_model(panel(300)).ram).any()
    bow = free.ram.with_graph({0: (), 1: (0,), 2: (), 3: (2,)}, free.between, [(0, 1)])
    assert np.argwhere(bow.free)[unidentified(bow)].tolist() == [[A, 13, 12], [S, 13, 12]]
    instrument = free.ram.with_graph({2: (), 0: (2,), 1: (0,), 3: ()}, free.between, [(0, 1)])
    assert not unidentified(instrument).any()


def test_a_residual_stops_at_its_floor():
    rng = np.random.default_rng(0)
    correlations = [[1, 0.6, 0.6], [0.6, 1, 0.2], [0.6, 0.2, 1]]  # a loading of 1.34
    answers = np.digitize(rng.multivariate_normal([0] * 3, correlations, 2000), CUTS)
    found = estimated(free_fit(pd.DataFrame(answers, columns=["a0", "a1", "a2"]))).traits
    assert found.converged
    assert found.ram.residuals[0] == pytest.approx(LEAST_NOISE, abs=0.001)


def test_booklets_bias_neither_loadings_nor_thresholds():
    pairwise = free_fit(booklets(20_000))
    assert pairwise.loadings.min() < 0.6
    found = estimated(pairwise)
    estimates = np.r_[found.traits.ram.values, *found.traits.ordinal.thresholds]
    z = (estimates - np.r_[[0.7] * 18, BOOKLET_CUTS]) / np.sqrt(found.covariance.diagonal())
    assert np.abs(z).max() < 3
    assert found.uncertainty.rmsea < 0.005


def test_what_a_filter_hides_widens_the_errors():
    """Over 350 samples, the correlation's estimates have a standard deviation of 0.035."""
    data = panel(3000).loc[:, "a0":"b2"].astype(float)
    data.loc[data.a1 < 3, "b0":] = np.nan
    found = estimated(free_fit(data))
    assert found.traits.between[0, 1] == pytest.approx(0.4, abs=0.05)
    assert np.sqrt(found.node_covariance[0, 0]) == pytest.approx(0.035, rel=0.15)


def test_one_gap_changes_next_to_nothing():
    data = panel(1000).astype(float)
    whole = estimated(free_fit(data))
    data.iloc[0, 0] = np.nan
    gapped = estimated(free_fit(data))
    assert gapped.traits.ram.values == pytest.approx(whole.traits.ram.values, abs=0.002)
    assert gapped.covariance.diagonal() == pytest.approx(whole.covariance.diagonal(), rel=0.02)
