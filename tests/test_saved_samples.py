"""Files that a release saved open whole. Never write a released version's samples again.

Beside each folder of samples is ``values.json``: what :func:`values_of` gave for each result
under the release that saved it. Until a version of the format is released, running this file
writes that version's samples.
"""

import json
import warnings
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tensorly.cp_tensor import CPTensor

import lcd
from lcd.experiments.latent_models import latent_model
from lcd.experiments.networks import coma
from lcd.experiments.trait_models import trait_model
from lcd.graphs import Network
from lcd.latent import FitMeasures
from lcd.storage import FORMAT_VERSION
from lcd.storage.codec import objects_in
from lcd.storage.v2 import ENTRIES

SAMPLES = Path(__file__).parent / "samples"
FILES = [
    f"{path.parent.name}/{path.stem}"
    for path in sorted(SAMPLES.glob("saved-v*/*.json"))
    if path.stem != "values"
]
FIT = [field.name for field in fields(FitMeasures)] + ["poor"]
STEP = ("operator", "x", "y", "subset", "gain", "score", "description", "graph")


def plain(value):
    """A value as JSON. A dict may gain keys in a later release, and a list may not change."""
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, float):
        return float(f"{value:.7g}") if np.isfinite(value) else str(value)
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, pd.DataFrame):
        columns = {str(name): plain(column.tolist()) for name, column in value.items()}
        return {"index": plain(value.index.tolist()), "columns": columns}
    if isinstance(value, CPTensor):
        return plain([value.weights, value.factors])
    if isinstance(value, pd.Series | Mapping):
        return plain(list(value.items()))
    if isinstance(value, lcd.Graph):
        return plain([value.nodes, value.directed_edges, value.undirected_edges, value.latents])
    if isinstance(value, Network):
        return {v: plain(getattr(value, v)) for v in ("parents", "tables", "labels")}
    if isinstance(value, FitMeasures):
        return members_of(value, FIT)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value)


def members_of(result, names=None):
    names = names or [name for name in dir(result) if not name.startswith("_")]
    found = {name: getattr(result, name) for name in names if hasattr(result, name)}
    steps = [members_of(step, STEP) for step in found.pop("steps", ())]
    members = {name: plain(value) for name, value in found.items() if not callable(value)}
    return {**members, "steps": steps}


def values_of(result, asked):
    """The result's members, and its answers to the questions that ``asked`` holds."""
    values = members_of(result, asked.get("members"))
    if "rows" in asked:
        rows = pd.DataFrame(asked["rows"])
        values["posterior()"] = plain(result.posterior(rows))
        if hasattr(result, "scores"):
            values["scores()"] = plain(result.scores(rows))
    for cause, outcome in asked.get("effects", ()):
        effect = result.effect(cause, outcome)
        values[f"{cause} on {outcome}"] = members_of(effect, ["estimates", "lower", "upper"])
    for method in ("worst_pairs", "associations", "to_network"):
        if hasattr(result, method):
            values[f"{method}()"] = plain(getattr(result, method)())
    return values


def assert_holds(found, expected, where):
    if isinstance(expected, dict):
        for key, part in expected.items():
            assert key in found, f"{where} has lost {key}"
            assert_holds(found[key], part, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for i, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
            assert_holds(ours, theirs, f"{where}[{i}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-4, abs=1e-6), where
    else:
        assert found == expected, where


@cache
def recorded_in(folder):
    return json.loads((SAMPLES / folder / "values.json").read_text())


@pytest.mark.parametrize("sample", FILES)
def test_a_sample_opens_whole_and_can_be_saved_again(sample, tmp_path):
    folder, name = sample.split("/")
    recorded = recorded_in(folder)[name]
    opened = lcd.load(SAMPLES / f"{sample}.json")
    opened.save(tmp_path / "again.json")
    again = lcd.load(tmp_path / "again.json")
    assert type(opened).__name__ == type(again).__name__ == recorded["type"]
    values = dict(recorded["values"])
    values.pop("skeleton", None)  # the text of a set, whose order changes from run to run
    if "possible" in values:  # recorded as text, whose words may change and numbers may not
        for effect, text in zip(again.possible, values.pop("possible"), strict=True):
            assert effect.cells.map(str).to_string() in text
    with warnings.catch_warnings(action="ignore", category=lcd.DataWarning):
        assert_holds(values_of(opened, recorded["asked"]), values, name)
        if getattr(opened, "unassigned", None):  # of which a new file keeps only the names
            values.pop("worst_pairs()", None)
            values.pop("associations()", None)
        assert_holds(values_of(again, recorded["asked"]), values, name)
    assert repr(opened) == repr(again)


def test_the_keys_of_the_format_are_as_written_down(tmp_path):
    """A rename inside the package must not change a file."""
    written = {}
    for sample in FILES:
        lcd.load(SAMPLES / f"{sample}.json").save(tmp_path / "again.json")
        for stored in objects_in(json.loads((tmp_path / "again.json").read_text())):
            written[stored["type"]] = sorted(stored["parts"])
    lines = (SAMPLES / "keys-v2.txt").read_text().splitlines()
    assert written == {name: sorted(keys) for name, *keys in map(str.split, lines)}
    assert written.keys() == ENTRIES.keys()


#: The members whose values a new sample records, where its result has them.
MEMBERS = [
    "clusters",
    "unassigned",
    "n_states",
    "graph",
    "n_rows",
    "links",
    "kind",
    "edges",
    "independences",
    "fit",
    "inflation",
    "orders",
    "high_ends",
    "off_scale",
    "levels",
    "priors",
    "tables",
    "standard_errors",
    "loadings",
    "parameters",
    "r_squared",
    "sources",
    "estimates",
    "lower",
    "upper",
    "slopes",
    "identified",
    "graph_given",
    "distributions",
    "differences",
    "invariance",
    "score",
    "strengths",
    "trust",
    "borrowed",
    "weights",
    "p_value",
    "preferred",
    "comparison",
    "together",
    "counts",
]


def new_samples():
    """By name, a result and the rows to score with it."""
    rng = np.random.default_rng(0)
    ratings = trait_model("chain", children=3).sample(600)
    scale = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
    words = ratings.map(dict(zip(np.unique(ratings), scale, strict=True)).get)
    words.iloc[::40, 0] = "Prefer not to say"
    classes = latent_model("SM1", gap=0.5, shuffle=False).sample(800)
    design = {"weights": rng.uniform(1, 2, 800), "units": np.arange(800) // 10}
    small, large = coma().sample(100), coma().sample(1000, 1)
    traits = lcd.discover_latents(words, order=scale, required=[("L1", "L2")])
    own = lcd.discover_latents(ratings, clusters=traits.clusters, graph="L1 -> L2, L2 <-> L3")
    model = lcd.discover_latents(classes, **design)
    apart = lcd.discover_latents(classes, clusters=model.clusters, graph="L1, L2", **design)
    return {
        "traits": (traits, words),
        "traits-given": (own, ratings),
        "classes": (model, classes),
        "borrowed": (lcd.transfer_latents(classes[:200], [classes[200:]]), classes),
        "effect": (traits.effect("L1", "L3"), None),
        "comparison": (model.compare(apart), None),
        "stability": (lcd.discover_latents(classes).bootstrap(2), None),
        "groups": (lcd.compare_groups(ratings.assign(g=["a", "b"] * 300), "g"), None),
        "latent_classes": (lcd.latent_classes(classes, [1, 2], **design), classes),
        "ges": (lcd.ges(large.mask(rng.random(large.shape) < 0.1), bootstrap=2), None),
        "transfer_ges": (lcd.transfer_ges(small, [large]), None),
        "ktl_weges": (lcd.ktl_weges(small, [large]), None),
        "tensor-rank": (lcd.discover_latents(classes, "tensor-rank"), None),
        "rank_test": (lcd.rank_test(classes, ["X1", "X2", "X3", "X4"], 2), None),
    }


if __name__ == "__main__":
    folder = SAMPLES / f"saved-v{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    lines = []
    for name, (result, rows) in new_samples().items():
        asked = {"members": [member for member in MEMBERS if hasattr(result, member)]}
        if rows is not None:
            asked["rows"] = rows[1:4].to_dict("list")
        if hasattr(result, "effect"):
            asked["effects"] = [("L1", "L2")]
        recorded = {
            "type": type(result).__name__,
            "asked": asked,
            "values": values_of(result, asked),
        }
        lines.append(f"{json.dumps(name)}: {json.dumps(recorded)}")
        result.save(folder / f"{name}.json")
    (folder / "values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
