import hashlib
import json
import os
import re
import tracemalloc
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lcd
from lcd.cli import main
from lcd.experiments.latent_models import latent_model
from lcd.experiments.networks import coma
from lcd.experiments.trait_models import trait_model

SAMPLES = Path(__file__).parent / "samples"
HOSTILE = "<script>alert('$x$')</script>"
TRUTH = latent_model("SM1", gap=0.5, shuffle=False)
CLASSES = TRUTH.sample(1500).assign(age=np.arange(1500) % 60, w=[1, 2.5] * 750)
ITEMS = CLASSES.iloc[:, :6].rename(columns={"X1": HOSTILE})
ITEMS.attrs["questions"] = {"X2": f"Is {HOSTILE} safe?"}
TRAITS = trait_model("chain", children=3).sample(1000)
SMALL, LARGE = coma().sample(100), coma().sample(2000, 1)
BUILT_FROM_ROWS = ("fitted", "saturated", "kept", "table", "refit", "diagnostics")
FITS = {
    "classes": lambda: lcd.discover_latents(
        CLASSES, observed=["age"], weights="w", tiers=[["age"], ...], required=[("age", "L1")]
    ),
    "traits": lambda: lcd.discover_latents(TRAITS, required=[("L1", "L2")], pure=False),
    "questions": lambda: lcd.discover_latents(ITEMS).rename({"L1": HOSTILE * 2}),
    "no latent": lambda: lcd.discover_latents(
        np.random.default_rng(0).integers(2, size=(300, 4))
    ),
    "borrowed": lambda: lcd.transfer_latents(TRUTH.sample(200), [TRUTH.sample(2000, 1)]),
    "tensor-rank": lambda: lcd.discover_latents(ITEMS, "tensor-rank"),
    "latent_classes": lambda: lcd.latent_classes(ITEMS, [1, 2]),
    "intervals": lambda: lcd.latent_classes(ITEMS.apply(pd.cut, bins=3), 2),
    "groups": lambda: lcd.compare_groups(ITEMS.assign(g=[HOSTILE, "b"] * 750), "g"),
    "ges": lambda: lcd.ges(ITEMS, bootstrap=3, tiers=[["X2"], ...]),
    "transfer_ges": lambda: lcd.transfer_ges(SMALL, {HOSTILE: LARGE}, bootstrap=2),
    "ktl_weges": lambda: lcd.ktl_weges(SMALL, [LARGE]),
    "rank_test": lambda: lcd.rank_test(ITEMS, ITEMS.columns[:4], 2),
    "find_clusters": lambda: lcd.find_clusters(ITEMS),
    "pc_tensor_rank": lambda: lcd.pc_tensor_rank(CLASSES, TRUTH.clusters),
    "effect": lambda: fitted("questions").effect("L2", HOSTILE),
    "stability": lambda: fitted("questions").bootstrap(2),
    "comparison": lambda: fitted("traits").compare(fitted("traits")),
    "graph": lambda: lcd.Graph([(1, 2), 3.5], [(HOSTILE, 0)], latents=[0]),
    "two graphs": lambda: fitted("ges").graph.compare("X2 -> X3"),
}


@cache
def fitted(name):
    return FITS[name]()


def assert_same(ours, theirs):
    if isinstance(ours, dict):
        assert list(ours) == list(theirs)
        for key in ours:
            assert_same(ours[key], theirs[key])
    elif isinstance(ours, pd.DataFrame | pd.Series):
        same = pd.testing.assert_frame_equal
        same(
            pd.DataFrame(ours),
            pd.DataFrame(theirs),
            check_index_type=False,
            check_column_type=False,
        )
    else:
        assert repr(ours) == repr(theirs)


@pytest.mark.parametrize("name", FITS)
def test_a_loaded_result_has_every_member_of_the_original(tmp_path, name):
    result, path = fitted(name), tmp_path / "result.json"
    result.save(path)
    lcd.load(path).save(path)
    loaded = lcd.load(path)
    assert (type(loaded), repr(loaded)) == (type(result), repr(result))
    assert loaded.record == result.record.only(result.used_columns)
    for member in set(dir(result)) - {"record", *BUILT_FROM_ROWS}:
        if not member.startswith("_") and not callable(value := getattr(result, member)):
            assert_same(value, getattr(loaded, member))
    if hasattr(result, "to_network"):
        assert_same(result.to_network().tables, loaded.to_network().tables)
        assert [x.graph for x in result.steps] == [x.graph for x in loaded.steps]


@pytest.mark.parametrize(("name", "rows"), [("classes", CLASSES), ("traits", TRAITS)])
def test_a_loaded_model_gives_the_same_posteriors_and_effects(tmp_path, name, rows):
    fitted(name).save(tmp_path / "m.json")
    ours, theirs = (
        m.rename({"L1": "a"}) for m in (fitted(name), lcd.load(tmp_path / "m.json"))
    )
    assert repr(ours) == repr(theirs)
    assert_same(ours.posterior(rows), theirs.posterior(rows))
    assert_same(ours.effect("a", "X5").upper, theirs.effect("a", "X5").upper)
    assert_same(ours.associations(), theirs.associations())
    assert_same(ours.worst_pairs(), theirs.worst_pairs())
    for needs_rows in (theirs.bootstrap, lambda: theirs.compare(ours)):
        with pytest.raises(ValueError, match="^This needs the rows"):
            needs_rows()


def test_the_file_has_no_rows(tmp_path):
    sizes = []
    for n in (1000, 20_000):
        data = trait_model("chain", children=3).sample(n)
        lcd.discover_latents(data, weights=1 + np.arange(n) % 7).save(tmp_path / "m.json")
        sizes.append((tmp_path / "m.json").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0]


def with_private_columns(data):
    """Text with a typo and a word for "no answer", which get warnings; and a constant."""
    letters = np.random.default_rng(5).choice([*"abcd"], len(data))
    notes = [f"Private note {letter * 5}" for letter in letters]
    notes[0] = "Private note aaaa"
    notes[1:30] = ["refused"] * 29
    data = data.assign(note=notes, site="Private clinic")
    data.attrs = {
        "questions": {"note": "Private question", "X1": "Public question"},
        "labels": {"note": {1: "Private label"}},
        "missing": {"site": ["Private code"]},
    }
    return data


PRIVATE = with_private_columns(TRUTH.sample(1500))
PRIVATE_TRAITS = with_private_columns(TRAITS)
GAPS = {"missing": {"note": ["Private note bbbbb"]}}
WITH_UNUSED_COLUMNS = {
    "classes": lambda: lcd.discover_latents(PRIVATE, **GAPS),
    "traits": lambda: lcd.discover_latents(PRIVATE_TRAITS, **GAPS),
    "given": lambda: lcd.discover_latents(PRIVATE, clusters=TRUTH.clusters, **GAPS),
    "tensor-rank": lambda: lcd.discover_latents(PRIVATE.drop(columns="note"), "tensor-rank"),
    "effect": lambda: lcd.discover_latents(PRIVATE).effect("L1", "X1"),
    "stability": lambda: lcd.discover_latents(PRIVATE).bootstrap(2),
    "borrowed classes": lambda: lcd.transfer_latents(PRIVATE[:400], [PRIVATE]),
    "borrowed traits": lambda: lcd.transfer_latents(PRIVATE_TRAITS[:400], [PRIVATE_TRAITS]),
    "groups": lambda: lcd.compare_groups(PRIVATE.assign(g=[0, 1] * 750), "g"),
    "latent_classes": lambda: lcd.latent_classes(PRIVATE.drop(columns="note"), 2),
    "transfer_ges": lambda: lcd.transfer_ges(PRIVATE.iloc[:200, :6], {"all": PRIVATE}),
    "rank_test": lambda: lcd.rank_test(PRIVATE, ["X1", "X2", "X3", "X4"], 2),
    "find_clusters": lambda: lcd.find_clusters(PRIVATE.drop(columns="note")),
    "pc_tensor_rank": lambda: lcd.pc_tensor_rank(PRIVATE, TRUTH.clusters),
}


@pytest.mark.filterwarnings("ignore::lcd.DataWarning")
@pytest.mark.parametrize("name", WITH_UNUSED_COLUMNS)
def test_a_file_and_a_report_hold_only_the_name_of_an_unused_column(tmp_path, name):
    result = WITH_UNUSED_COLUMNS[name]()
    result.save(tmp_path / "m.json")
    result.report(tmp_path / "r.html")
    for path in tmp_path.iterdir():
        text = path.read_text(encoding="utf-8")
        assert "Private" not in text and "'refused'" not in text
        assert "Public question" in text
    loaded = lcd.load(tmp_path / "m.json")
    assert getattr(loaded, "unassigned", None) == getattr(result, "unassigned", None)
    if hasattr(loaded, "associations"):
        assert "note" not in loaded.associations()
        assert "note" not in loaded.worst_pairs(1000).to_numpy()
        rows = PRIVATE_TRAITS if "traits" in name else PRIVATE
        assert_same(loaded.posterior(rows[:9]), result.posterior(rows[:9]))


@pytest.mark.filterwarnings("ignore::lcd.DataWarning")
@pytest.mark.parametrize("name", ["latent", "classes", "transfer"])
def test_a_code_of_an_unused_column_is_in_no_warning_or_setting(tmp_path, name):
    rng = np.random.default_rng(6)
    data = TRUTH.sample(1500)
    data.loc[:29, "X1"] = 8888
    extra = {"ward": rng.choice([1, 2, 3, 7777], 1500), "pay": rng.choice([1, 2, 66661], 1500)}
    options = {"missing": {"pay": [66661, 66662]}}
    if name == "latent":
        result = lcd.discover_latents(data.assign(**extra), **options)
    elif name == "classes":
        result = lcd.latent_classes(data.assign(ward=7777, pay=66661), 2, **options)
    else:
        result = lcd.transfer_ges(data[:200], [data.assign(**extra)], **options)
    assert not {"ward", "pay"} & set(result.used_columns)
    result.save(tmp_path / "m.json")
    result.report(tmp_path / "r.html")
    for path in tmp_path.iterdir():
        text = re.sub(r"[\w+/=.]{20,}", "", path.read_text(encoding="utf-8"))  # not in arrays
        assert not re.search(r"\b(7777|66661|66662)\b", text)
        assert name == "classes" or "8888" in text  # a used column's code may be quoted


def test_the_command_line_stores_no_code_of_an_unused_column(tmp_path, capsys):
    ages = np.where(np.arange(1500) % 10, np.random.default_rng(6).integers(18, 70, 1500), 9999)
    TRUTH.sample(1500).assign(age=ages).to_csv(table := tmp_path / "t.csv", index=False)
    assert main(["latent", str(table), "--bin", "age", "--save", f"{tmp_path}/m.json"]) == 0
    assert "Taking 9999 as missing in 'age'" in capsys.readouterr().err
    loaded = lcd.load(tmp_path / "m.json")
    assert "age" in loaded.unassigned and "9999" not in repr(loaded.record)


def rewritten(value, number):
    """JSON with its keys reversed, and its numbers put through ``number``."""
    if isinstance(value, dict):
        return {key: rewritten(value[key], number) for key in reversed(value)}
    if isinstance(value, list):
        return [rewritten(item, number) for item in value]
    return number(value) if type(value) in (int, float) else value


def as_javascript(number):
    return int(float(number)) if float(number).is_integer() else number


@pytest.mark.parametrize("name", ["classes", "traits", "transfer_ges", "graph"])
@pytest.mark.parametrize(
    ("number", "encoding"),
    [(as_javascript, "utf-8"), (float, "utf-8-sig"), (lambda x: float(f"{x:.14g}"), "utf-16")],
)
def test_a_file_opens_after_a_tool_has_reformatted_it(tmp_path, name, number, encoding):
    fitted(name).save(path := tmp_path / "m.json")
    stored = rewritten(json.loads(path.read_text()), number)
    path.write_text(json.dumps(stored, indent=4, ensure_ascii=False), encoding=encoding)
    assert repr(lcd.load(path)) == repr(fitted(name))


@pytest.mark.parametrize("name", ["classes", "traits", "ges"])
def test_a_reformatted_file_of_version_1_opens_and_an_edited_one_does_not(tmp_path, name):
    original = SAMPLES / "saved-v1" / f"{name}.json"
    path = tmp_path / "m.json"
    path.write_text(json.dumps(rewritten(json.loads(original.read_text()), as_javascript)))
    with pytest.warns(lcd.DataWarning, match="rewritten"):
        assert repr(lcd.load(path)) == repr(lcd.load(original))
    path.write_text(original.read_text().replace('"n_rows": 1', '"n_rows": 2'))
    with pytest.raises(ValueError, match="damaged"):
        lcd.load(path)


@pytest.mark.parametrize("depth", [400, 900, 100_000])
def test_deep_json_is_refused(tmp_path, depth):
    deep = "[" * depth + "]" * depth
    digest = hashlib.sha256(deep.encode()).hexdigest()
    ours = f'{{"format": "lcd result", "version": 2, "sha256": "{digest}", "result": {deep}}}'
    for text in (deep, ours):
        (tmp_path / "m.json").write_text(text)
        with pytest.raises(ValueError, match="damaged"):
            lcd.load(tmp_path / "m.json")


def test_a_large_file_of_another_kind_is_refused_unread(tmp_path):
    (tmp_path / "m.json").write_text("[" + "[1.5, 2]," * 1_000_000 + "0]")
    load = lcd.load
    tracemalloc.start()
    with pytest.raises(ValueError, match="not a result"):
        load(tmp_path / "m.json")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000


@pytest.mark.parametrize("method", ["save", "report"])
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left")])
def test_a_failure_leaves_the_old_file_whole(tmp_path, monkeypatch, method, failure):
    def fail(*_):
        raise failure

    (path := tmp_path / "old.html").write_text("good")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        getattr(fitted("graph"), method)(path)
    assert (path.read_text(), os.listdir(tmp_path)) == ("good", ["old.html"])


def test_a_refusal_leaves_the_old_file_whole(tmp_path, monkeypatch):
    page, paper = tmp_path / "old.html", tmp_path / "old.pdf"
    page.write_text("good")
    paper.write_text("good")
    with pytest.raises(ValueError, match="web page"):
        fitted("graph").report(paper)
    with pytest.raises(ValueError, match="not in the model"):
        fitted("traits").report(page, effects=[("L1", "mistyped")])
    with pytest.raises(ValueError, match="cannot be saved"):
        lcd.Graph([b"bytes"]).save(page)
    monkeypatch.setattr(os, "access", lambda *_: False)  # as a chmod would, but for root
    with pytest.raises(PermissionError):
        fitted("graph").save(page)
    assert page.read_text() == paper.read_text() == "good"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:900], "damaged"),
        (lambda text: text.replace("1500", "1501"), "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace('"version": 2', '"version": 3', 1), "later release"),
        (lambda text: (SAMPLES / "ges-v1.json").read_text(), "--save"),
    ],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, spoil, message):
    fitted("ges").save(path := tmp_path / "m.json")
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ValueError, match=message):
        lcd.load(path)


def test_a_stored_codebook_of_version_1_still_reads_codes():
    model = lcd.load(SAMPLES / "saved-v1" / "codebook.json")
    chances = model.posterior(pd.DataFrame([[9, 2, 2, 2]], columns=[*"ABCD"]))
    assert chances.iloc[0].tolist() == pytest.approx([0.057201, 0.942799], abs=1e-6)
