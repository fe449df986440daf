"""Survey weights, in every call that takes them."""

import numpy as np
import pandas as pd
import pytest

import lcd
from lcd.data import encode
from lcd.experiments.latent_models import latent_model
from lcd.experiments.trait_models import trait_model

CLASSES = latent_model("SM1", gap=0.5, shuffle=False).sample(3000)
TRAITS = trait_model("chain", children=3).sample(3000)
WEIGHTS = np.random.default_rng(0).uniform(1, 4, 3000)
CALLS = {
    "ges": lambda **k: [lcd.ges(CLASSES.assign(**k.pop("more", {})), **k).score],
    "latent_classes": lambda **k: lcd.latent_classes(
        CLASSES.assign(**k.pop("more", {})), 2, **k
    ).standard_errors.to_numpy(),
    "classes": lambda **k: (
        lcd.discover_latents(CLASSES.assign(**k.pop("more", {})), **k)
        .edges[["magnitude", "lower"]]
        .to_numpy()
    ),
    "traits": lambda **k: (
        lcd.discover_latents(TRAITS.assign(**k.pop("more", {})), **k)
        .edges[["magnitude", "lower"]]
        .to_numpy()
    ),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_only_the_ratios_of_the_weights_matter(call):
    weighted = call(weights=WEIGHTS)
    assert call(weights="w", more={"w": WEIGHTS * 1e4}) == pytest.approx(weighted, rel=1e-4)
    assert call(weights=np.full(3000, 0.3)) == pytest.approx(call())
    assert weighted != pytest.approx(call(), rel=1e-3)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    ("bad", "words"), [(-2, "negative"), (np.nan, "missing"), ("heavy", "'heavy'")]
)
def test_a_bad_weight_is_named(call, bad, words):
    with pytest.raises(ValueError, match=f"'w'.*{words}"):
        call(weights="w", more={"w": [*WEIGHTS[1:], bad]})


def test_weights_add_up_to_the_effective_sample_size_of_kish():
    table = encode(CLASSES, weights=WEIGHTS)
    assert table.total == pytest.approx(WEIGHTS.sum() ** 2 / (WEIGHTS**2).sum())
    assert table.n_rows == 3000
    shares = pd.Series(WEIGHTS).groupby(CLASSES.X1).sum() / WEIGHTS.sum()
    assert table.contingency(["X1"]) / table.total == pytest.approx(shares.to_numpy())


def test_weights_remove_the_edge_that_an_unequal_sample_makes():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.integers(2, size=(8000, 2)), columns=["a", "b"])
    chance = np.where(people.a == people.b, 0.9, 0.3)
    asked = people.assign(w=1 / chance)[rng.random(8000) < chance]
    assert lcd.ges(asked[["a", "b"]]).graph.adjacent("a", "b")
    assert not lcd.ges(asked, weights="w").graph.adjacent("a", "b")


@pytest.mark.parametrize(
    ("truth", "kind"),
    [
        (latent_model("SM1", gap=0.4), {"n_states": 2}),
        (trait_model("chain", children=3), {"kind": "traits"}),
    ],
)
def test_weights_undo_a_sample_that_favours_some_answers(truth, kind):
    people, rng = truth.sample(30_000), np.random.default_rng(1)
    first, last = (people[xs[0]] for xs in (truth.clusters["L1"], truth.clusters["L2"]))
    chance = np.where((first == first.mode()[0]) == (last == last.mode()[0]), 1, 0.15)
    asked = people.assign(w=1 / chance)[rng.random(len(people)) < chance]

    def tables(rows, **options):
        found = lcd.discover_latents(rows, clusters=truth.clusters, **kind, **options)
        return pd.concat(found.tables).to_numpy()

    whole = tables(people)
    assert abs(tables(asked, weights="w") - whole).max() < 0.03
    assert abs(tables(asked) - whole).max() > 0.06
