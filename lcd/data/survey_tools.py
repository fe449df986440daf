"""What Qualtrics and SurveyMonkey add to a table: more headers, bookkeeping, and trial rows."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from lcd.data.cells import SAMPLED_LINES
from lcd.data.codebook import code_of, value_labels
from lcd.data.labels import as_number
from lcd.data.warning import warn
from lcd.names import Name

# The columns that are the tools' own and no question's, by name or by the text under the name,
# as `_field` writes them. The names are the same in every language.
QUALTRICS_ONLY = re.compile(
    "response(id|set|type)|recipient(email|firstname|lastname)|external(data)?reference"
    "|location(accuracy|latitude|longitude)|recordeddate|durationinseconds"
    "|distributionchannel|userlanguage"
)
BOTH_TOOLS = "(start|end)date|(ip|email)address"
QUALTRICS = re.compile(f"{QUALTRICS_ONLY.pattern}|{BOTH_TOOLS}|status|progress|finished|name")
SURVEYMONKEY = re.compile(
    f"(respondent|collector)id|{BOTH_TOOLS}|date(created|modified)|(first|last)name"
    "|custom(data)?1"
)
# What SurveyMonkey writes under a question that has no parts.
PLACEHOLDERS = ("Response", "Open-Ended Response")

# Qualtrics's Status adds up flags: 1 preview, 2 test, 4 imported, 8 spam, 16 offline.
TRIAL_FLAGS = 1 | 2 | 8
TRIAL_WORDS = re.compile(
    r"(?i)preview|\btest\b|spam|vorschau|aperçu|vista previa|anteprima|voorbeeld|visualiza"
)


def is_surveymonkey(names: Iterable[Name]) -> bool:
    """Whether this line is the header of a SurveyMonkey export."""
    return {"respondentid", "collectorid"}.issubset(map(_field, names))


def read_header(rows: np.ndarray, texts: np.ndarray) -> tuple[list[str], dict[str, str], int]:
    """The columns' names, their questions, and how many of the first rows are header.

    ``rows`` has each cell's position in ``texts``.
    """
    names, *below = texts[rows[:3]].tolist()
    if not below:
        return names, {}, 1
    second = below[0]
    questions = {name: text for name, text in zip(names, second, strict=True) if text}
    if _has_import_ids(second):
        return names, {}, 2
    if _has_import_ids(below[-1]):
        return names, questions, 3
    if _is_persons(rows[1], rows[2:SAMPLED_LINES]):
        return names, {}, 1
    if _has_qualtrics_questions(names, second):
        return names, questions, 2
    # SurveyMonkey's second line has no respondent, and words that no other line has.
    lacks_respondent = is_surveymonkey(names) and "respondentid" not in map(_field, questions)
    placeholders = rows[:, np.isin(second, PLACEHOLDERS)]
    if lacks_respondent or 1 in (placeholders == placeholders[1]).sum(axis=0):
        return _with_parts(names, second), {}, 2
    return names, {}, 1


def bookkeeping(table: pd.DataFrame) -> list[str]:
    """The columns that a survey tool added for its own records."""
    if is_surveymonkey(table):
        return [name for name in table if SURVEYMONKEY.fullmatch(_field(name))]
    return [table.columns[j] for j in _qualtrics_columns(table).values()]


def without_trials(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out the rows that Qualtrics marks as previews, tests or spam."""
    people = table
    for field, j in _qualtrics_columns(table).items():
        if field in ("distributionchannel", "responsetype", "status"):
            marks = people.iloc[:, j]
            people = people[~marks.isin(_trial_marks(marks))]
    if len(people) < len(table):
        warn(
            f"Leaving out {len(table) - len(people):,} of the rows as previews, tests or spam, "
            "which is how Qualtrics marks them."
        )
    return people


def _field(text: object) -> str:
    """One spelling for "Response ID", "ResponseId" and "response_id"."""
    return re.sub(r"[\W_]", "", str(text)).casefold()


def _qualtrics_fields(texts: Iterable[Name]) -> dict[str, int]:
    """The position of each of Qualtrics's own fields, if these texts are from Qualtrics."""
    fields = list(map(_field, texts))
    own = {field: fields.index(field) for field in filter(QUALTRICS.fullmatch, fields)}
    # Any table may have a status and a start date.
    return own if len(own) > 1 and any(map(QUALTRICS_ONLY.fullmatch, own)) else {}


def _qualtrics_columns(table: pd.DataFrame) -> dict[str, int]:
    """The same for a table, by its names or by its questions."""
    by_name = _qualtrics_fields(table)
    by_question = _qualtrics_fields(map(table.attrs.get("questions", {}).get, table))
    # The texts are surer, and older exports name these columns V1 to V10. But in another
    # language only a few of the texts read as in English.
    own = by_question if 2 * len(by_question) > len(by_name) else by_name
    # Anyone may give a response an id or a type. Then it takes Qualtrics's own form of id.
    telling = set(filter(QUALTRICS_ONLY.fullmatch, own)) - {"responseid", "responsetype"}
    if not telling and not by_question:
        first = table.iloc[:1, list(own.values())].to_numpy().flat
        return own if any(str(cell).startswith("R_") for cell in first) else {}
    return own


def _trial_marks(column: pd.Series) -> list[object]:
    """Those of a status or a channel, as codes or in words, that stand for a trial."""
    codes = {x: as_number(code_of(x, value_labels(column))) for x in column.dropna().unique()}
    trials = [mark for mark, code in codes.items() if int(code or 0) & TRIAL_FLAGS]
    # A status of one's own counts 1, 2, 3. Qualtrics has no 3, and has real responses too.
    if 3 in codes.values() or len(trials) == len(codes):
        trials = []
    return trials + [mark for mark in codes if TRIAL_WORDS.search(str(mark))]


def _is_persons(row: np.ndarray, others: np.ndarray) -> bool:
    """Whether half of a line's cells are answers that some of the others give.

    They must not all give it: a ticked box repeats the name that the header has for it.
    """
    answered = others > 0
    agrees = (answered & (others == row)).any(axis=0)
    differs = (answered & (others != row)).any(axis=0)
    return 2 * (agrees & differs).sum() >= np.count_nonzero(row)


def _has_import_ids(row: list[str]) -> bool:
    """Whether this is the line of internal names that ends the header of Qualtrics's CSV."""
    return any(re.match(r"""\{\s*["']?ImportId""", text) for text in row)


def _has_qualtrics_questions(names: list[str], second: list[str]) -> bool:
    """Whether the second line has question texts, as in Qualtrics's Excel and older CSV."""
    in_english = set(filter(QUALTRICS.fullmatch, map(_field, second)))
    if len(in_english - {"ipaddress"}) > 1:  # which is a person's status too
        return True
    # In any language it has words, where a person has dates, numbers and an id such as R_x.
    own = [second[j] for j in _qualtrics_fields(names).values()]
    return bool(own) and not any(re.search(r"\d|^R_|^$", text) for text in own)


def _with_parts(questions: list[str], parts: list[str]) -> list[str]:
    """Name each column by its question and its part. A question stands above its first part."""
    names = []
    current = ""
    for question, part in zip(questions, parts, strict=True):
        current = question or current
        has_part = part and part not in PLACEHOLDERS
        names.append(f"{current} - {part}" if has_part else question)
    return names
