"""Only people are rows, and every person is one, however a survey tool exports them."""

import csv
import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import lcd
from lcd.cli import main

pytestmark = pytest.mark.filterwarnings("error::lcd.DataWarning")

N = 120
ANSWERS = pd.DataFrame(np.random.default_rng(0).integers(1, 5, (N, 3)), columns=["a", "b", "c"])
PEOPLE = ANSWERS.values.tolist()
WITH_IDS = [[f"p{i}", *row] for i, row in enumerate(PEOPLE)]


@pytest.fixture(params=["t.csv", "t.xlsx"])
def saved(request, tmp_path):
    """Save some lines, padded to one width, as text or as a workbook."""

    def save(lines):
        path = tmp_path / request.param
        width = max(map(len, lines))
        padded = [[*line, *[None] * (width - len(line))] for line in lines]
        if path.suffix == ".xlsx":
            pd.DataFrame(padded, dtype=object).to_excel(path, header=False, index=False)
        else:
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(padded)
        return path

    return save


@pytest.mark.parametrize("word", ["Response", "Open-Ended Response"])
def test_surveymonkeys_second_header_is_no_person(saved, word):
    table = lcd.read(saved([[*ANSWERS], [word] * 3, *PEOPLE]))
    pd.testing.assert_frame_equal(table, ANSWERS)


@pytest.mark.parametrize(
    "own", [["Respondent ID", "Collector ID"], ["respondent_id", "collector_id"]]
)
def test_a_surveymonkey_grid_is_named_by_its_parts(saved, capsys, own):
    parts = [f"part {j}" for j in range(9)]
    people = [[9000 + i, 77, *row * 3] for i, row in enumerate(PEOPLE)]
    path = saved([[*own, "How often?"], ["", "", *parts], *people])
    table = lcd.read(path)
    assert list(table) == [*own, *(f"How often? - {part}" for part in parts)]
    assert table.values.tolist() == people
    assert main(["ges", str(path), "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["graph"]["nodes"]) == 9


def test_response_may_be_an_answer(saved):
    rows = [["Response", 1], ["No response", 2]] * 20
    assert lcd.read(saved([["outcome", "arm"], *rows])).values.tolist() == rows


@pytest.mark.parametrize("word", ["Antwort", "Réponse"])
def test_another_second_header_is_refused(saved, word):
    with pytest.raises(ValueError, match="Line 2 .* second header"):
        lcd.read(saved([[*ANSWERS], [word] * 3, *PEOPLE]))


@pytest.mark.parametrize("marks", [["", "-", "-"], ["?"] * 3, ["---"] * 3])
@pytest.mark.parametrize("n", [8, N])
def test_a_line_of_marks_is_no_person(saved, marks, n):
    for lines in ([marks, *PEOPLE[:n]], [*PEOPLE[:n], marks]):
        with pytest.raises(ValueError, match="second header, a total or a note"):
            lcd.read(saved([[*ANSWERS], *lines]))


def test_a_word_that_others_give_to_another_question_is_no_note(saved):
    rows = [["agree", "agree", "neither"], ["oppose", "agree", "oppose"], ["agree"] * 3]
    assert len(lcd.read(saved([[*ANSWERS], *rows, ["neither"]]))) == 4


@pytest.mark.parametrize(
    "notes",
    [
        [["Note", "weighted"], ["Note", "spring wave"]],
        [["Note", "see the codebook"]] * 2,
        [["Note", f"number {i}"] for i in range(7)],
        [["Source: our own survey"]],
        [[], ["Notes:"], ["1 means never"]],
    ],
)
@pytest.mark.parametrize("ids", [False, True])
def test_closing_notes_are_refused(saved, notes, ids):
    lines = [["id", *ANSWERS], *WITH_IDS] if ids else [[*ANSWERS], *PEOPLE]
    with pytest.raises(ValueError, match="a total or a note"):
        lcd.read(saved(lines + notes))


def test_a_note_under_a_small_table_is_refused_but_a_rare_answer_is_not(saved):
    with pytest.raises(ValueError, match="a total or a note"):
        lcd.read(saved([[*ANSWERS], *PEOPLE[:20], ["Note", "weighted"]]))
    for row in ([7, 8, 9], ["refused", 2, 1]):
        assert len(lcd.read(saved([[*ANSWERS], *PEOPLE[:20], row]))) == 21


TALLY = [["f", "no", 31], ["f", "yes", 12], ["m", "no", 25], ["m", "yes", 18]]
SMALL = {
    "a tally": TALLY,
    "three rows": TALLY[:3],
    "codes": PEOPLE[:7],
    "words": [[f"{'uvwxyz'[i % 6]}ard", "yes" if i % 2 else "no", "x"] for i in range(13)],
    "names": [[name, *PEOPLE[i][:2]] for i, name in enumerate(["Ann", "Bo", "Cy", "Di"])],
}


@pytest.mark.parametrize("rows", SMALL)
@pytest.mark.parametrize(
    "notes", [[["Source: our own survey"]], [[], ["* rounded"], ["1 means never"]]]
)
def test_a_note_under_a_few_rows_is_refused(saved, rows, notes):
    lines = [[*ANSWERS], *SMALL[rows]]
    assert lcd.read(saved(lines)).values.tolist() == SMALL[rows]
    with pytest.raises(ValueError, match="a total or a note"):
        lcd.read(saved(lines + notes))


@pytest.mark.parametrize("total", [["Total", "", 86], ["Note", "weighted"]])
def test_a_total_under_a_tally_is_refused(saved, total):
    with pytest.raises(ValueError, match="Line 6 .* a total or a note"):
        lcd.read(saved([[*ANSWERS], *TALLY, total]))


@pytest.mark.parametrize(
    ("rows", "last"),
    [("a tally", ["other", "yes"]), ("a tally", ["other", "maybe", 2]), ("names", ["Ed", 9])],
)
def test_the_last_of_a_few_rows_may_have_new_answers(saved, rows, last):
    assert len(lcd.read(saved([[*ANSWERS], *SMALL[rows], last]))) == 5


@pytest.mark.parametrize("row", [["p500"], ["p500", 2], ["p500", *["refused"] * 3]])
def test_a_person_who_says_little_is_no_note(saved, row):
    assert len(lcd.read(saved([["id", *ANSWERS], *WITH_IDS, row]))) == N + 1
    assert len(lcd.read(saved([["id", *ANSWERS], row, *WITH_IDS]))) == N + 1


@pytest.mark.parametrize(
    "lines",
    [
        WITH_IDS,
        [["p500", 1, 2, 3], *WITH_IDS],
        [["p500", 2, "", 1], *WITH_IDS],
        [["p500", 9, 2, 1], *WITH_IDS],
        [["p500", "NA", "NA", 1], *WITH_IDS],
        [[i, 20.5 + i, f"2024-01-01 10:{i}", *row] for i, row in enumerate(PEOPLE)],
        [[f"p{i}", "yes" if i % 2 else "no", "fm"[i % 3 > 0]] for i in range(N)],
        WITH_IDS[:12],
    ],
)
def test_a_first_row_is_never_lost_as_a_header(saved, lines):
    with pytest.raises(ValueError, match="one header line"):
        lcd.read(saved(lines))


def test_a_header_may_have_numbers_or_some_of_its_answers(saved):
    for names in ([3, 4, 5], [2019, 2021, 2023]):
        assert lcd.read(saved([names, *PEOPLE])).values.tolist() == PEOPLE
    rows = [["smoker", "married", "old"], ["not", "single", "young"]] * 20
    assert lcd.read(saved([["smoker", "married", "age"], *rows])).values.tolist() == rows


NAMES = ["StartDate", "Status", "Finished", "ResponseId"]
ENGLISH = ["Start Date", "Response Type", "Finished", "Response ID"]
GERMAN = ["Startdatum", "Antworttyp", "Beendet", "Antwort-ID"]
OLDER = ["StartDate", "Status", "Finished", "ResponseID"]
TEXTS = ["First?", "Second?", "Third?"]
HEADERS = {
    "English": [[*NAMES, *ANSWERS], ENGLISH + TEXTS],
    "German": [[*NAMES, *ANSWERS], GERMAN + TEXTS],
    "three lines": [[*NAMES, *ANSWERS], GERMAN + TEXTS, ['{"ImportId":"x"}'] * 7],
    "older": [["V1", "V2", "V3", "V4", *ANSWERS], OLDER + TEXTS],
    "older, three lines": [[*OLDER, *ANSWERS], OLDER + TEXTS, ["{'ImportId': 'x'}"] * 7],
    "names alone": [[*NAMES, *ANSWERS]],
}
CODES = [0, 4, 16], [1, 2, 8, 9, 12, 17]
WORDS = ["IP Address", "Imported"], ["Survey Preview", "Survey Test", "Spam"] * 2
GERMAN_WORDS = ["IP-Adresse"], ["Umfragevorschau", "Spam"] * 3


def responses(real, trials):
    rows = [(status, [4, 4, 4]) for status in trials]
    rows += [(real[i % len(real)], row) for i, row in enumerate(PEOPLE)]
    return [["2024-03-01", status, 1, f"R_{i}", *row] for i, (status, row) in enumerate(rows)]


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("statuses", [CODES, WORDS, GERMAN_WORDS])
def test_qualtrics_previews_and_spam_are_left_out_aloud(saved, header, statuses):
    with pytest.warns(lcd.DataWarning, match="Leaving out 6 of the rows"):
        table = lcd.read(saved(HEADERS[header] + responses(*statuses)))
    pd.testing.assert_frame_equal(table[[*ANSWERS]], ANSWERS)
    assert header == "names alone" or table.attrs["questions"]["b"] == "Second?"


@pytest.mark.parametrize("labels", [{}, {0: "Adres IP", 1: "Podgląd"}])
@pytest.mark.parametrize("header", ["English", "German", "older"])
def test_qualtrics_previews_in_an_spss_export(tmp_path, capsys, header, labels):
    names, texts = HEADERS[header]
    path = str(tmp_path / "t.sav")
    rows = pd.DataFrame(responses(*CODES), columns=names)
    pyreadstat.write_sav(
        rows, path, column_labels=texts, variable_value_labels={names[1]: labels}
    )
    assert main(["ges", path, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["n_rows"], report["graph"]["nodes"]) == (N, [*ANSWERS])


def test_a_status_of_ones_own_costs_no_rows(saved):
    rows = responses([1, 2], [])
    assert (
        len(lcd.read(saved([["StartDate", "Status", "Finished", "id", *ANSWERS], *rows]))) == N
    )
    texts = ["Start Date", "Are you married?", "Finished", "Response ID", *TEXTS]
    assert len(lcd.read(saved([[*NAMES, *ANSWERS], texts, *rows]))) == N


@pytest.mark.parametrize("own", [[0, 1], [1, 2], [1, 2, 3, 4], ["tested", "untested"]])
@pytest.mark.parametrize("names", [["response_id", "status"], ["name", "response_type"]])
def test_names_like_those_of_qualtrics_cost_no_rows(saved, names, own):
    rows = [["x", own[i % len(own)], *row] for i, row in enumerate(PEOPLE)]
    assert lcd.read(saved([[*names, *ANSWERS], *rows])).values.tolist() == rows


@pytest.mark.parametrize("words", [["finished", "progress"], ["Response", "none"]])
def test_a_first_person_with_a_tools_words_is_no_header(saved, words):
    rows = [[*words, *PEOPLE[0]], *(["open", "none", *row] for row in PEOPLE)]
    assert lcd.read(saved([["state", "phase", *ANSWERS], *rows])).values.tolist() == rows


@pytest.mark.parametrize("word", ["Refused", "don't know"])
def test_a_person_who_only_declines_once_is_no_note(saved, word):
    for lines in ([[word], *PEOPLE], [*PEOPLE, [word]]):
        assert len(lcd.read(saved([[*ANSWERS], *lines]))) == N + 1
