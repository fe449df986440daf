import codecs
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lcd
from benchmarks.models.groups import with_shifted_column
from lcd.cli import main
from lcd.cli.tables import read_missing
from lcd.experiments.impure_models import impure_model
from lcd.experiments.latent_models import latent_model
from lcd.experiments.networks import coma
from lcd.experiments.trait_models import trait_model

TABLE = coma().sample(600).assign(pets=["None", "Café, two", "N/A"] * 200, kids=[0, 1] * 300)
CSV = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Save a file, run a command on it, and return the status and what was printed."""
    monkeypatch.chdir(tmp_path)

    def command(*words, text=CSV):
        Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        try:
            status = main(words)
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return command


def assert_same_as_the_library(printed):
    with pytest.warns(lcd.DataWarning, match="'N/A' as a real answer"):
        expected = lcd.ges(TABLE)
    report = json.loads(printed)
    assert lcd.Graph(**report["graph"]) == expected.graph
    assert (report["n_rows"], report["score"]) == (600, pytest.approx(expected.score))


SAVED_AS = {
    "clean": (CSV, ""),
    "semicolons": (TABLE.to_csv(index=False, sep=";"), ""),
    "tabs": (TABLE.to_csv(index=False, sep="\t"), ""),
    "byte-order mark": ("\ufeff" + CSV, ""),
    "Windows line ends": (CSV.replace("\n", "\r\n"), ""),
    "old Mac line ends": (CSV.replace("\n", "\r"), ""),
    "blank lines": ("\n\n" + CSV.replace("\n", "\n\n", 9) + ",,,,,,\n \n", ""),
    "title": ("Clinic survey, spring\n\n" + CSV, ""),
    "padded title": ("Clinic survey,,,,,,\n,,,,,,\n" + CSV, ""),
    "wide title": ("a,b,c,d,e\n" + CSV, "--skip-rows 1"),
    "trailing separators": (CSV.replace("\n", ",\n"), ""),
    "a late trailing separator": (CSV[:-1] + ",\n", ""),
    "stray spaces": (CSV.replace("None,", "None ,", 50), ""),
    "an empty column": (TABLE.assign(notes="").to_csv(index=False), "--tier notes coma"),
    "refusals with a comma": (CSV + "-9,-9,-9,-9,-9,refused,-8\n", "--missing -9,-8,refused"),
    "refusals by column": (CSV + ",,,,,9,9\n", "--missing pets=9 kids=9"),
    "floats": (CSV.replace(",1\n", ",1.0\n", 50), ""),
    "Windows encoding": (CSV.encode("cp1252"), "--encoding cp1252"),
    "row numbers": (TABLE.rename_axis("id").to_csv(), "--drop id"),
    "frequencies": (TABLE.value_counts().to_csv(), "--counts count"),
    "refusals": (CSV + "-9,-9,-9,-9,-9,refused,-9\n" * 2, "--missing -9 refused"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_answer(run, form):
    text, flags = SAVED_AS[form]
    status, out, _ = run("ges", "t.csv", "--json", *flags.split(), text=text)
    assert status == 0
    assert_same_as_the_library(out)


def test_a_workbook_with_a_title_and_two_sheets(run):
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"Read me": ["Spring wave"]}).to_excel(book, sheet_name="notes")
        TABLE.to_excel(book, sheet_name="answers", index=False, startrow=2, startcol=1)
        book.sheets["answers"]["A1"] = "Clinic survey"
    assert "--sheet" in run("ges", "t.xlsx")[2]
    assert_same_as_the_library(run("ges", "t.xlsx", "--sheet", "answers", "--json")[1])


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (CSV.encode("cp1252"), "", "--encoding"),
        (CSV.encode("utf-16"), "", "--encoding"),
        (CSV.encode("cp1252"), "--encoding ascii", "not ascii text. Give another"),
        (f'{CSV}no,no,no,no,no,"None,0\n{BODY.replace(chr(34), "")}', "", "line 602"),
        (CSV, "--missing income=99", "no column 'income'"),
        (CSV, "--bin kids=65", "needs its comma"),
        (CSV, "--bin pets", "should hold numbers"),
        (CSV, "--save t.csv", "overwritten"),
        (CSV, "--expect coma->comma", "--expect names 'comma'"),
        (CSV, "--encoding martian", "martian"),
        ("", "", "empty"),
        (HEADER, "", "empty"),
        (BODY, "", "header"),
        (CSV + CSV, "", "header"),
        (CSV + "yes,no\n", "", "Line 602 has 2 cells"),
        (CSV + "a,b,c,d,e,f,g,h\n", "", "line 602"),
        (f"{HEADER}\na,b,c,d,e,f,g,h\n{BODY}", "", "Line 2 has 8 cells"),
        (f"{HEADER}\nA?,B?,C?,D?,E?,F?,G?\n{BODY}", "", "second header"),
        (CSV + "Total,,,,,,300\n", "", "total"),
        (CSV + "600,600,600,600,600,600,600\n", "", "total"),
        (CSV + "0.4,0.4,0.4,0.4,0.4,0.4,1.0\n", "", "total"),
        ("Wave 1,March,2026,spring,,,\n" + CSV, "", "--skip-rows"),
        (CSV.replace("kids", "pets"), "", "Duplicate column name 'pets'"),
        (TABLE.to_csv(), "", "'Unnamed: 0'"),
        (CSV.replace("None", "none", 5), "", "'pets'"),
        (CSV.replace(",", " "), "", "--separator"),
        (CSV, "--columns coma comma", "no column 'comma'"),
        (CSV, "--require coma pets --forbid coma pets", "pets"),
        (CSV, "--figure graph.doc", ".svg"),
        (CSV, "--figure nowhere/graph.svg", "no folder"),
        (CSV, "--max-parents many", "many"),
    ],
    ids=lambda value: repr(value)[-20:],
)
def test_bad_input_gets_one_line_that_names_the_cause(run, text, flags, cause):
    status, out, err = run("ges", "t.csv", *flags.split(), text=text)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_a_missing_file_is_named(run):
    assert run("ges", "lost.csv") == (
        2,
        "",
        "lcd: error: lost.csv: No such file or directory.\n",
    )


@pytest.mark.parametrize("command", ["latent", "classes", "ges", "transfer", "score"])
def test_help_shows_an_example(run, command):
    assert f"example:\n  lcd {command} " in run(command, "--help")[1]


@pytest.mark.parametrize("method", ["likelihood", "tensor-rank"])
def test_latent_finds_planted_clusters_and_draws_them(run, method):
    truth = latent_model("SM1", gap=0.5)
    flags = ["--method", method, "--json", "--figure", "g.svg"]
    _, out, _ = run("latent", "t.csv", *flags, text=truth.sample(20_000).to_csv(index=False))
    found = json.loads(out)["clusters"].values()
    assert sorted(map(tuple, found)) == sorted(truth.clusters.values())
    assert "<svg" in Path("g.svg").read_text()


@pytest.mark.parametrize("method", ["transfer-ges", "ktl-weges"])
def test_transfer_matches_a_source_by_name(run, method):
    target, source = coma().sample(80), coma().sample(2000, seed=1)
    source.iloc[:, ::-1].to_csv("s.csv", index=False, sep=";")
    words = ["transfer", "t.csv", "s.csv", "--json", "--method", method]
    report = json.loads(run(*words, text=target.to_csv(index=False))[1])
    call = lcd.ktl_weges if method == "ktl-weges" else lcd.transfer_ges
    assert lcd.Graph(**report["graph"]) == call(target, [source]).graph


@pytest.mark.parametrize("command", ["latent", "ges", "transfer"])
def test_json_keeps_every_key_of_version_1(run, command):
    def keys(report):
        nested = [(part, key) for part in ("settings", "graph") for key in report[part]]
        return {*nested, *((key, type(value)) for key, value in report.items())}

    stored = json.loads((SAMPLES / f"{command}-v1.json").read_text())
    TABLE.to_csv("s.csv", index=False)
    today = json.loads(run(command, "t.csv", *["s.csv"] * (command == "transfer"), "--json")[1])
    assert stored["version"] == 1
    assert keys(stored) <= keys(today)
    assert lcd.Graph(**stored["graph"]).skeleton


def test_json_has_the_kind_the_fit_and_the_edges(run):
    data = trait_model("chain", children=3).sample(1000)
    report = json.loads(run("latent", "t.csv", "--json", text=data.to_csv(index=False))[1])
    stored = json.loads((SAMPLES / "latent-v1-traits.json").read_text())
    assert stored.keys() <= report.keys()
    assert stored["fit"].keys() <= report["fit"].keys()
    assert stored["edges"][0].keys() <= report["edges"][0].keys()
    found = lcd.discover_latents(data)
    assert (report["kind"], report["fit"]["poor"]) == ("traits", False)
    assert report["fit"]["rmsea"] == pytest.approx(found.fit.rmsea, abs=1e-6)
    assert report["edges"][0]["magnitude"] == pytest.approx(found.edges.magnitude[0], abs=1e-6)
    assert report["loadings"]["X1"]["L1"] == pytest.approx(found.loadings.iloc[0, 0], abs=1e-6)
    told = run("latent", "t.csv", "--kind", "classes", text=data.to_csv(index=False))[1]
    assert "kind: classes (as asked" in told


CONFOUNDED = lcd.Graph.parse("z -> L1 -> L2 -> y, z -> y")
SURVEY = (
    latent_model(CONFOUNDED, observed=["y", "z"], child_gap=0.4, shuffle=False, seed=1)
    .sample(8000)
    .assign(w=[1, 1.5] * 4000)
)
QUESTION = (
    "latent t.csv --observed y,z --weights w --rename L2 trust --tier z --tier ... "
    "--forbid y trust --effect trust y --compare z->L1->trust->y --json"
)


def has_keys_of(stored, today):
    """At every depth, with the first record of a list standing for all."""
    if isinstance(stored, dict):
        return all(key in today and has_keys_of(stored[key], today[key]) for key in stored)
    return not isinstance(stored, list) or all(map(has_keys_of, stored[:1], today))


def test_a_question_gets_the_answer_of_the_library(run):
    words = [*QUESTION.split(), "--effect-figure", "e.svg"]
    report = json.loads(run(*words, text=SURVEY.to_csv(index=False))[1])
    model = lcd.discover_latents(SURVEY, observed=["y", "z"], weights="w", tiers=[["z"], ...])
    assert lcd.Graph(**report["graph"]) == CONFOUNDED.renamed({"L2": "trust"})
    (effect,) = report["effects"]
    lower = model.effect("L2", "y").lower.to_numpy().ravel()
    assert [cell["lower"] for cell in effect["chances"]] == pytest.approx(lower, abs=1e-6)
    assert (effect["adjustment"], report["comparison"]["preferred"]) == (["L1"], "first")
    assert "<svg" in Path("e.svg").read_text()
    assert has_keys_of(json.loads((SAMPLES / "latent-v1-effects.json").read_text()), report)


def test_impure_columns_and_a_hidden_parent(run):
    structure = lcd.Graph.parse("H1 -> L1, H1 -> L2, H1 -> L3, H1 -> L4")
    truth = impure_model("traits", structure, hidden=["H1"], seed=1)
    text = truth.sample(10_000, 1).to_csv(index=False)
    assert "fit with --impure." in run("latent", "t.csv", text=text)[1]
    words = "latent t.csv --impure --hierarchy --compare L1->L2->L3->L4 --json"
    report = json.loads(run(*words.split(), text=text)[1])
    assert (report["links"], report["clusters"]["H1"]) == ([list(truth.links[0])], [])
    assert report["comparison"]["preferred"] == "first"


def test_groups_and_borrowed_latents(run):
    truth = latent_model("SM1", gap=0.5, children=4, shuffle=False)
    other = with_shifted_column(truth, "X2", 0.3).sample(2000, 1)
    both = pd.concat([truth.sample(1000).assign(site="a"), other.assign(site="b")])
    words = "groups t.csv --by site --figure g.svg --json"
    report = json.loads(run(*words.split(), text=both.to_csv(index=False))[1])
    assert report["differing"] == ["X2"] and "<svg" in Path("g.svg").read_text()
    assert has_keys_of(json.loads((SAMPLES / "groups-v1.json").read_text()), report)

    both = both.assign(village=both.index % 20, w=1 + both.index % 3)
    words = "groups t.csv --by site --weights w --units village --strata site --json"
    report = json.loads(run(*words.split(), text=both.to_csv(index=False))[1])
    assert report["differing"] == ["X2"] and not report["unassigned"]
    assert [row["group"] for row in report["differences"]] == ["b"] * 4

    other.to_csv("big.csv", index=False)
    small = truth.sample(300).to_csv(index=False)
    assert (
        "refused from big.csv: X2"
        in run("latent", "t.csv", "--borrow", "big.csv", text=small)[1]
    )
    report = json.loads(run("latent", "t.csv", "--borrow", "big.csv", "--json", text=small)[1])
    assert report["sources"][2] == {
        "source": "big.csv",
        "part": "column",
        "names": ["X2"],
        "borrowed": False,
    }
    assert (
        "--impure" in run("latent", "t.csv", "--borrow", "big.csv", "--impure", text=small)[2]
    )


def test_the_2020_version_of_ktl_weges(run):
    source = coma().sample(2000, 1)
    source.to_csv("s.csv", index=False)
    words = ["transfer", "t.csv", "s.csv", "--year", "2020", "--json"]
    target = coma().sample(100)
    assert "ktl-weges" in run(*words, text=target.to_csv(index=False))[2]
    weighted = target.assign(w=2).to_csv(index=False)
    refusal = run(*words, "--method", "ktl-weges", "--weights", "w", text=weighted)[2]
    assert "--weights" in refusal and "cannot go with --method ktl-weges" in refusal
    report = json.loads(
        run(*words, "--method", "ktl-weges", text=target.to_csv(index=False))[1]
    )
    assert report["score"] == pytest.approx(lcd.ktl_weges(target, [source], version=2020).score)


def test_clusters_and_a_graph_of_ones_own(run):
    words = "latent t.csv --cluster mood X1,X2,X3 --observed z --graph mood->z --effect mood z"
    out = run(*words.split(), text=SURVEY.to_csv(index=False))[1]
    assert "mood -> z" in out and "P(z | do(mood))" in out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--effect-figure e.svg", "--effect once"),
        ("--cluster a X1 X2 --cluster a X4 X5", "one name"),
        ("--method tensor-rank --effect L1 L2", "default method"),
        ("--require z y", "--observed"),
        ("--rename L9 mood", "no latent 'L9'"),
        ("--counts w", "--weights"),
    ],
)
def test_a_bad_question_gets_one_line(run, flags, cause):
    status, out, err = run("latent", "t.csv", *flags.split(), text=SURVEY.to_csv(index=False))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_classes_gives_the_answer_of_the_library(run):
    words = "classes t.csv --columns X1 X2 X3 --weights w --n-classes 1 2 --json --figure c.svg"
    report = json.loads(run(*words.split(), text=SURVEY.to_csv(index=False))[1])
    with pytest.warns(lcd.DataWarning, match="the most that were tried"):
        model = lcd.latent_classes(SURVEY[["X1", "X2", "X3", "w"]], [1, 2], weights="w")
    assert report["log_likelihood"] == pytest.approx(model.log_likelihood)
    errors = [cell["standard_error"] for cell in report["tables"]]
    assert errors == pytest.approx(model.standard_errors.to_numpy().ravel(), abs=1e-6)
    assert has_keys_of(json.loads((SAMPLES / "classes-v1.json").read_text()), report)


def test_ges_takes_weights(run):
    out = run("ges", "t.csv", "--weights", "w", "--json", text=SURVEY.to_csv(index=False))[1]
    assert json.loads(out)["score"] == pytest.approx(lcd.ges(SURVEY, weights="w").score)


def test_ges_uses_rows_with_gaps_by_default(run):
    holed = coma().sample(600).mask(np.random.default_rng(0).random((600, 5)) < 0.1)
    text = holed.to_csv(index=False)
    assert "complete rows of 600" in run("ges", "t.csv", "--incomplete", "drop", text=text)[2]
    words = "ges t.csv --thorough --json --expect-figure e.svg --expect"
    report = json.loads(run(*words.split(), str(coma().graph), text=text)[1])
    assert (report["n_rows"], report["expected"]["extra"]) == (600, [])
    assert "<svg" in Path("e.svg").read_text()


@pytest.mark.parametrize("command", ["latent", "classes --n-classes 2"])
def test_a_saved_model_scores_a_second_wave_with_the_same_bins(run, command):
    first = SURVEY[["X1", "X2", "X3"]].assign(age=20 + 9 * SURVEY.X1 + np.arange(8000) % 41)
    words = (
        f"{command} --bin age=35,50 --missing 99 --save m.json --report r.html --json".split()
    )
    assert run(words[0], "t.csv", *words[1:], text=first.to_csv(index=False))[0] == 0
    second = first[:4].assign(age=[34.9, 35, 200, 99], id=["=1+1", "-3", "c", "d"])
    second.loc[3, ["X1", "X2", "X3"]] = 99
    _, out, err = run(
        "score", "m.json", "t.csv", "--keep", "id", text=second.to_csv(index=False)
    )
    scores, model = pd.read_csv(io.StringIO(out)), lcd.load("m.json")
    assert scores.id.tolist() == ["'=1+1", "-3", "c", "d"]
    alike = second.assign(age=[0, 49, 50, None])[:3]
    chances = scores.filter(like="P(")
    assert chances[:3].to_numpy() == pytest.approx(model.posterior(alike).to_numpy(), abs=1e-6)
    assert chances.iloc[3].isna().all() and "1 of the rows" in err
    assert "age=35,50" in Path("r.html").read_text()


def test_bins_have_equal_shares(run):
    data = SURVEY[["X1", "X2"]].assign(age=np.arange(8000) / 100)
    words = "classes t.csv --n-classes 1 --bin age --json"
    cells = json.loads(run(*words.split(), text=data.to_csv(index=False))[1])["tables"]
    assert {c["category"]: c["chance"] for c in cells if c["column"] == "age"} == dict.fromkeys(
        ["under 20", "20 to under 40", "40 to under 60", "60 or more"], 0.25
    )


def test_a_narrow_or_closed_output_ends_quietly(tmp_path):
    TABLE.rename(columns={"coma": "昏睡"}).to_csv(tmp_path / "t.csv", index=False)
    words = [sys.executable, "-m", "lcd", "ges", tmp_path / "t.csv", "--drop", "pets"]
    done = subprocess.run(
        words, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"") and rb"\u660f" in done.stdout
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run(words, stdout=writer, stderr=subprocess.PIPE).stderr == b""
    os.close(writer)


def test_ctrl_c_during_the_imports_ends_quietly():
    program = """
import runpy, sys
def interrupt(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        raise KeyboardInterrupt
sys.addaudithook(interrupt)
runpy.run_module("lcd", run_name="__main__")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "lcd: interrupted\n")


def test_a_few_new_rows_are_scored_but_a_note_under_them_is_not(run):
    rows = TABLE[["pets", "coma", "kids"]]
    with pytest.warns(lcd.DataWarning):
        lcd.ges(rows).save("m.json")
    text = "pets,coma,kids\nNone,no,0\nNone,no,1\nN/A,,\n"
    assert run("score", "m.json", "t.csv", text=text)[1].count("\n") == 4
    assert "'Note', which" in run("score", "m.json", "t.csv", text=text + "Note,,\n")[2]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["a=1,2,b=1"], {"a": ["1", "2"], "b": ["1"], "c": []}),
        (["c=No, never", "x=y"], {"a": ["x=y"], "b": ["x=y"], "c": ["x=y", "No, never"]}),
        (
            ["No, never", "8, 9", "9 = refused", ">=5"],
            ["No, never", *"89", "9 = refused", ">=5"],
        ),
    ],
)
def test_a_label_may_have_a_comma_or_an_equals_sign(words, expected):
    table = pd.DataFrame({"a": [1, 2], "b": [1, 2], "c": ["No, never", "x=y"]})
    assert read_missing(words, [table]) == expected


def test_kept_columns_are_copied_as_written(run):
    rows = SURVEY[["X1", "X2", "X3"]]
    lcd.latent_classes(rows, 2).save("m.json")
    text = rows[:3].assign(id=["007", "+4412", "1.50"]).to_csv(index=False)
    lines = run("score", "m.json", "t.csv", "--keep", "id", text=text)[1].splitlines()
    assert [line.split(",")[0] for line in lines] == ["id", "007", "+4412", "1.50"]


@pytest.mark.parametrize("code", [-9, 999])
def test_an_undeclared_code_is_not_binned(run, code):
    ages = np.where(np.arange(600) % 10, 20 + np.arange(600) % 53, code)
    text = coma().sample(600).assign(age=ages).to_csv(index=False)
    _, out, err = run("ges", "t.csv", "--bin", "age", "--incomplete", "drop", text=text)
    assert f"Taking {code} as missing in 'age'" in err and "540 complete rows" in err
    flags = ["--bin", "age", "--incomplete", "drop", "--missing", str(code)]
    _, declared_out, declared_err = run("ges", "t.csv", *flags, text=text)
    assert out == declared_out and "Taking" not in declared_err


def test_scores_keep_their_ids_on_a_narrow_console_and_in_excel(run, monkeypatch):
    rows = SURVEY[["X1", "X2", "X3"]]
    lcd.latent_classes(rows, 2).save("m.json")
    text = rows[:2].assign(id=["Ω7", "é8"]).to_csv(index=False)
    words = ["score", "m.json", "t.csv", "--keep", "id"]
    run(*words, "--output", "s.csv", text=text)
    written = Path("s.csv").read_bytes()
    assert written.startswith(codecs.BOM_UTF8 + b"id,") and "\nΩ7,".encode() in written
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    run(*words, text=text)
    assert sys.stdout.buffer.getvalue() == written


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--report out.pdf", "must end in .html"),
        ("--report out.docx", "must end in .html"),
        ("--observed y --effect L1 yy", "'yy'"),
        ("--expect L1->yy", "--expect names 'yy'"),
        ("--compare L1->yy", "--compare names 'yy'"),
        ("--rename L1 trust --effect turst X1", "'turst'"),
        ("--cluster mood X1 X2 X3 --effect L1 X1", "'L1'"),
    ],
)
def test_a_slip_is_refused_before_the_fit(run, flags, cause):
    # The fit itself would refuse this table, for its identifier.
    text = SURVEY[:300].rename_axis("id").to_csv()
    status, _, err = run("latent", "t.csv", *flags.split(), text=text)
    assert status == 2 and cause in err


@pytest.mark.parametrize("name", ["f.svg", "f.PDF"])
def test_a_figure_that_fails_leaves_the_old_one_whole(run, monkeypatch, name):
    text = SURVEY[["X1", "X2"]].to_csv(index=False)
    assert run("ges", "t.csv", "--figure", name, text=text)[0] == 0
    old = Path(name).read_bytes()

    def fail_halfway(figure, file, **options):
        with file if isinstance(file, io.IOBase) else open(file, "wb") as stream:
            stream.write(b"half")
        raise ValueError("cannot draw")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fail_halfway)
    assert run("ges", "t.csv", "--figure", name, text=text)[0] == 2
    assert Path(name).read_bytes() == old


@pytest.mark.skipif(os.name != "posix", reason="no /dev/fd")
def test_scores_sent_to_an_open_stream_are_added_to_its_file(run):
    rows = SURVEY[["X1", "X2", "X3"]]
    lcd.latent_classes(rows, 2).save("m.json")
    text = rows[:2].to_csv(index=False)
    scores = run("score", "m.json", "t.csv", text=text)[1]
    Path("all.csv").write_text("earlier\n")
    with open("all.csv", "a") as file:  # as the shell's >> opens it
        run("score", "m.json", "t.csv", "--output", f"/dev/fd/{file.fileno()}", text=text)
    assert Path("all.csv").read_text() == "earlier\n" + scores
