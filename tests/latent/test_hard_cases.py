"""Data that mislead a search for latents: each gets the right answer, or a warning."""

import warnings

import numpy as np
import pandas as pd
import pytest

from lcd import DataWarning, Graph, discover_latents
from lcd.data.warning import silenced
from lcd.experiments.latent_metrics import latent_errors
from lcd.experiments.latent_models import LatentTruth, latent_model
from lcd.experiments.trait_models import trait_model
from lcd.graphs import Network

pytestmark = pytest.mark.filterwarnings("error::lcd.DataWarning")

# Seven pathologists' verdicts on 118 slides (Holmquist, McMahan and Williams 1967), as
# tabulated by Agresti (2002, Table 13.1). Each key is one pattern of the seven.
CARCINOMA = {
    **{"0000000": 34, "0000100": 2, "0100000": 6, "0100001": 1, "0100100": 4, "0100101": 5},
    **{"1000000": 2, "1010101": 1, "1100000": 2, "1100001": 1, "1100100": 2, "1100101": 7},
    **{"1100111": 1, "1101001": 1, "1101101": 2, "1101111": 3, "1110101": 13, "1110111": 5},
    **{"1111101": 10, "1111111": 16},
}


def is_exact(truth, found):
    return latent_errors(truth, found.clusters, found.graph)["exact"]


def many_states(structure, r, seed=0):
    """Latents of r states. Each parent and each column mostly follows one permutation."""
    dag, rng = Graph.parse(structure), np.random.default_rng(seed)
    parents, tables = {v: dag.parents(v) for v in dag.nodes}, {}
    for v in dag.nodes:
        cells = np.indices((r,) * (len(parents[v]) + 1))
        weights = 1 + sum(r * (rng.permutation(r)[own] == cells[-1]) for own in cells[:-1])
        weights = weights * np.ones(cells[0].shape)
        tables[v] = weights / weights.sum(axis=-1, keepdims=True)
    clusters = {v: tuple(f"X{v[1]}{j}" for j in range(4)) for v in dag.nodes}
    for v, columns in clusters.items():
        for x in columns:
            parents[x], tables[x] = (v,), 0.7 * np.eye(r)[rng.permutation(r)] + 0.3 / r
    return LatentTruth(Network(parents, tables), clusters, dag)


@pytest.mark.parametrize("n", [2000, 20_000])
def test_the_textbook_latent_class_model_is_one_latent(n):
    rng = np.random.default_rng(0)
    z = rng.integers(2, size=(n, 1))
    found = discover_latents(np.where(rng.random((n, 20)) < 0.8, z, 1 - z))
    assert (found.kind, found.n_states, found.unassigned) == ("classes", {"L1": 2}, {})


@pytest.mark.parametrize(("r", "seed"), [(3, 2), (4, 5), (3, 6), (4, 7)])
def test_so_is_one_with_more_classes(r, seed):
    rng = np.random.default_rng(seed)
    z = rng.integers(r, size=3000)
    found = discover_latents(rng.random((3000, 16)) < rng.uniform(0.1, 0.9, (r, 16))[z])
    assert (found.kind, found.n_states) == ("classes", {"L1": r})


@pytest.mark.parametrize(("loading", "cut"), [(0.7, 1.6), (0.8, 1.6), (0.7, 2)])
@pytest.mark.parametrize("n", [2000, 20_000])
def test_easy_and_hard_items_are_one_trait(n, loading, cut):
    rng = np.random.default_rng(0)
    felt = loading * rng.normal(size=(n, 1)) + np.sqrt(1 - loading**2) * rng.normal(
        size=(n, 10)
    )
    warnings.filterwarnings("ignore", "A Heywood case")  # few rows give the rarest answers
    found = discover_latents(felt > np.repeat([-cut, cut], 5))
    assert (found.kind, len(found.clusters), found.unassigned) == ("traits", 1, {})


@pytest.mark.parametrize("share", [0.03, 0.15])
@pytest.mark.parametrize("codes", [[6], ["F"]])
def test_a_code_for_no_answer_is_named(codes, share):
    truth, rng = trait_model("chain", seed=1), np.random.default_rng(0)
    data = truth.sample(2000)
    if codes == ["F"]:  # so that it does not stand out as a word among numbers
        data = data.map(" ABCDE".__getitem__)
    hidden = (rng.random((2000, 1)) < share) & (rng.random(data.shape) < 0.5)
    data = data.mask(hidden, rng.choice(codes, data.shape))
    with pytest.warns(DataWarning) as caught:
        discover_latents(data)
    assert "code for no answer" in str(caught[0].message)
    assert f"missing={codes}" in str(caught[0].message)
    assert is_exact(truth, discover_latents(data, missing=codes))


def test_a_split_ballot_leaves_edges_unknown_until_the_scales_are_given():
    truth = trait_model("chain", children=6, seed=1)
    data = truth.sample(4000).mask(np.add.outer(range(4000), range(18)) % 2 == 1)
    with pytest.warns(DataWarning, match="81 pairs of columns share no rows.*give them as"):
        found = discover_latents(data)
    with pytest.warns(DataWarning, match="share no rows.*so an edge may be unknown.$"):
        told = discover_latents(data, clusters=truth.clusters)
    scales = list(map(set, truth.clusters.values()))
    assert all(any(set(xs) <= scale for scale in scales) for xs in found.clusters.values())
    form = {v: int(columns[0][1:]) % 2 for v, columns in found.clusters.items()}
    across = found.edges.source.map(form) != found.edges.target.map(form)
    assert found.edges.unknown[across].tolist() == [True] * 9
    assert is_exact(truth, told)


@pytest.mark.parametrize("length", [6, 9])
def test_a_markov_chain_of_columns_has_no_latent(length):
    rng, columns = np.random.default_rng(0), []
    for _ in range(length):
        fresh = rng.integers(5, size=5000)
        columns.append(
            np.where(rng.random(5000) < 0.6, columns[-1], fresh) if columns else fresh
        )
    found = discover_latents(np.transpose(columns))
    assert not found.clusters
    assert "direct links" in found.unassigned[0]


@pytest.mark.parametrize(
    ("structure", "r", "told"),
    [
        ("L1 -> L2 <- L3", 5, None),
        ("L1 -> L2 <- L3", 7, 7),
        ("L1 -> L4 <- L2, L3 -> L4", 5, None),
    ],
)
def test_latents_of_many_states_keep_their_parents(structure, r, told):
    truth = many_states(structure, r)
    found = discover_latents(truth.sample(20_000), n_states=told)
    assert is_exact(truth, found)
    assert set(found.n_states.values()) == {r}
    assert found.fit.dispersion == 1


def test_a_test_too_large_to_make_gets_a_warning():
    truth = many_states("L1 -> L2 <- L3", 11)
    with pytest.warns(DataWarning, match="Some edges were not tried"):
        discover_latents(truth.sample(3000), clusters=truth.clusters, n_states=11)


def test_the_likelihoods_of_the_carcinoma_table_are_polcas():
    data = pd.DataFrame(map(list, CARCINOMA)).assign(n=CARCINOMA.values())
    with pytest.warns(DataWarning, match="Too few rows"):
        fits = [
            discover_latents(data, n_latents=1, n_states=r, counts="n").fit for r in (2, 3, 4)
        ]
        chosen = discover_latents(data, kind="classes", n_latents=1, counts="n")
    published = [-317.2568, -293.705, -289.2858]
    assert [fit.log_likelihood for fit in fits] == pytest.approx(published, abs=0.005)
    assert chosen.n_states == {"L1": 3}
    assert fits[0].srmr > fits[1].srmr > fits[2].srmr
    assert fits[0].dispersion > fits[1].dispersion


@pytest.mark.parametrize("kind", ["classes", "traits"])
def test_states_mean_the_same_in_two_groups(kind):
    truth = trait_model(Graph(["L1"]), children=4, seed=3)
    data = truth.sample(6000)
    data = data.apply(lambda x: x if (truth.loadings[x.name] > 0) == (x.name < "X3") else 6 - x)
    high = data["X1"] + np.random.default_rng(0).normal(0, 2, 6000) > 3
    for group in (data[high], data[~high]):  # the commoner end differs, and the vote is a tie
        with silenced():  # choosing the rows by X1 bends its order
            table = discover_latents(group, kind=kind, clusters=truth.clusters).tables["L1"]
        assert (np.diff(table.loc["X1"].index.to_numpy() @ table.loc["X1"]) > 0).all()


def test_a_blank_row_is_not_classified_in_silence():
    data = latent_model("SM1").sample(2000)
    found = discover_latents(data)
    found.classify(data)
    with pytest.warns(DataWarning, match="1 of the rows answer none"):
        found.classify(data.reindex([0, -1]))


def test_a_resample_that_fails_is_reported():
    truth = latent_model("SM1", gap=0.5, shuffle=False)
    data = truth.sample(1000).assign(X1=[1] + [0] * 999)
    found = discover_latents(data, clusters=truth.clusters)
    with pytest.warns(DataWarning, match="resamples failed.*'X1' is constant"):
        stability = found.bootstrap(8)
    assert stability.n_failed + stability.n_resamples == 8
    assert stability.n_latents == {2: 1.0}


@pytest.mark.parametrize("shape", [(3, 5), (12, 30), (60, 60)])
def test_tiny_tables_give_a_result(shape):
    rng = np.random.default_rng(0)
    data = np.digitize(rng.normal(size=shape) + 2 * rng.normal(size=(shape[0], 1)), [-1, 1])
    for options in ({}, {"n_latents": 1}, {"n_latents": 1, "kind": "classes"}):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", DataWarning)
            assert np.isfinite(discover_latents(data, **options).fit.bic)


def test_a_column_saved_three_times_is_kept_once():
    truth = trait_model("chain", seed=1)
    data = truth.sample(2000)
    found = discover_latents(data.assign(Y=data["X1"], Z=6 - data["X1"]))
    assert found.unassigned == dict.fromkeys("YZ", "a near-duplicate of X1")
    assert is_exact(truth, found)


def test_a_table_in_which_nothing_varies_has_an_empty_result():
    found = discover_latents(pd.DataFrame(1, range(300), list("abc")))
    assert found.edges.empty
    assert found.worst_pairs().empty
    assert set(found.unassigned.values()) == {"constant"}


def test_the_wording_of_half_a_scale_does_not_split_it():
    rng = np.random.default_rng(1)
    felt = 0.75 * rng.normal(size=(4000, 1)) + 0.55 * rng.normal(size=(4000, 10))
    felt[:, :5] += 0.35 * rng.normal(size=(4000, 1))
    felt += rng.normal(size=(4000, 10)) @ rng.normal(0, 0.14, (10, 10))
    assert len(discover_latents(np.digitize(felt, [-1.3, -0.4, 0.4, 1.3])).clusters) == 1


@pytest.mark.parametrize("truth", [trait_model(Graph("AB")), latent_model("SM1", gap=0.5)])
def test_scales_that_share_no_rows_are_not_joined(truth):
    data, (first, second) = truth.sample(4000), map(list, truth.clusters.values())
    data = pd.concat([data[first][:2000], data[second][2000:]])
    with pytest.warns(DataWarning, match="share no rows"):
        found = discover_latents(data)
    assert set(found.clusters.values()) == set(truth.clusters.values())
    assert found.edges.unknown.tolist() == [True]


@pytest.mark.parametrize("shared", [0, 20])
def test_two_scales_that_share_no_rows_keep_their_other_edges(shared):
    truth = trait_model("collider", seed=1)
    data, turn = truth.sample(4000).astype(float), np.arange(4000)
    data.loc[(turn % 2 == 0) & (turn >= shared), list(truth.clusters["L1"])] = np.nan
    data.loc[(turn % 2 == 1) & (turn >= shared), list(truth.clusters["L3"])] = np.nan
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        found = discover_latents(data)
    assert found.graph.skeleton == truth.structure.skeleton
    assert found.edges.unknown.tolist() == [False, False, True]


def test_a_chain_of_columns_beside_real_scales_is_set_aside():
    truth, rng = trait_model("chain", seed=1), np.random.default_rng(0)
    data, last = truth.sample(5000), np.arange(5000) % 5 + 1
    for name in "abcdef":
        data[name] = last = np.where(rng.random(5000) < 0.6, last, rng.integers(1, 6, 5000))
    found = discover_latents(data)
    assert list(found.unassigned) == list("abcdef")
    assert is_exact(truth, found)


def test_an_answer_that_nobody_gave_does_not_turn_a_column_round():
    truth = trait_model(Graph(["L1"]), seed=1)
    words = ["", "never", "rarely", "sometimes", "often", "always"]
    data = truth.sample(2000).assign(X2=lambda d: d.X2.clip(upper=4))
    orders = discover_latents(data.map(words.__getitem__)).orders
    assert orders["X2"] == tuple(word for word in orders["X1"] if word != "always")


def test_a_latent_may_be_named_by_a_tuple():
    truth = trait_model("chain", children=3)
    data = truth.sample(1000)
    found = discover_latents(data, clusters={(v, 0): xs for v, xs in truth.clusters.items()})
    plain = discover_latents(data, clusters=truth.clusters)
    assert found.worst_pairs().equals(plain.worst_pairs())
    assert (found.classify(data).to_numpy() == plain.classify(data).to_numpy()).all()
