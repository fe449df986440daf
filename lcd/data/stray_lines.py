"""Lines that are no person's: a second header, a total or a note.

People repeat each other's answers, and such a line does not. So a repeated answer speaks for a
line, and a new one against it, in a column where new answers are rare.
"""

import re

import numpy as np
import pandas as pd

from lcd.data.cells import LINE
from lcd.data.labels import as_number
from lcd.data.missing import is_usual_code
from lcd.data.wording import declines

FEWEST_ROWS = 30  # in a smaller table, many people give numbers that nobody else does
ROWS_PER_ANSWER = 4  # new answers are rare in a column with so many rows for each of its others
CLOSING_LINES = 10  # notes may take so many lines, but at most a quarter of the table


def check_no_stray_line(table: pd.DataFrame) -> None:
    """Refuse a line of a text file or a sheet whose answers no person gives."""
    if table.index.name != LINE or min(table.shape) < 2:
        return
    is_odd, n_repeated = _evidence(table)
    n_odd = is_odd.sum(axis=1)
    at_the_edge = np.zeros(len(table), bool)
    at_the_edge[0] = at_the_edge[-3:] = True
    is_stray = (n_repeated == 0) & (n_odd >= np.where(at_the_edge, 1, 3))
    is_stray |= at_the_edge & (n_odd >= 3) & (n_odd > n_repeated)  # a mean may be an answer
    for i in np.flatnonzero(is_stray).tolist():
        answers = table.iloc[i][is_odd[i]].tolist()
        is_one_reply = 2 * len(set(answers)) <= len(answers)  # as if to refuse every question
        if is_one_reply and not at_the_edge[i]:
            continue
        people = table[n_repeated > 0]
        if all(_may_be_given(answer, is_one_reply, i == 0, people) for answer in answers):
            continue
        other_way = ", or use skip_rows=N if it is the real header" if i == 0 else ""
        raise ValueError(
            f"Line {table.index[i]} ({answers[0]!r}, ...) has answers that no other has, so it "
            f"looks like a second header, a total or a note. Delete it{other_way}."
        )


def _evidence(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Which cells speak against their line, and how many of each line's speak for it."""
    is_small = len(table) < FEWEST_ROWS
    is_odd = np.zeros(table.shape, bool, order="F")
    n_repeated = np.zeros(len(table), int)
    for j, (_, column) in enumerate(table.items()):
        codes, distinct = pd.factorize(column)
        has_words = not pd.api.types.is_numeric_dtype(column)
        if has_words and (is_small or not _is_categorical(codes)):
            # Every id is new, but ids have one form, such as p0, and a note has another.
            forms = pd.Index(re.sub(r"\w*\d\w*", "0", str(text)) for text in distinct)
            codes = np.append(forms.factorize()[0], -1)[codes]
        is_new = _is_new(codes)
        n_repeated += (codes >= 0) & ~is_new
        if _is_categorical(codes) and (has_words or not is_small):
            is_odd[:, j] = is_new
        elif is_small and has_words and j == 0:
            # So few rows show little. But notes start the closing lines, and leave gaps in
            # them. Under a column of names, which are all new, they must leave all the rest.
            fullest = table.count(axis=1)[::-1].cummax()[::-1]  # from each line on
            is_odd[:, j] = is_new & (fullest < (2 if is_new.all() else fullest.max()))
    return is_odd, n_repeated


def _is_categorical(codes: np.ndarray) -> bool:
    return ROWS_PER_ANSWER * max(codes.max(), 1) < (codes >= 0).sum()


def _is_new(codes: np.ndarray) -> np.ndarray:
    """Whether each answer is given only once, or only in the closing lines."""
    n_closing = min(CLOSING_LINES, len(codes) // 4)
    # The codes count up in the order of first appearance, with -1 for no answer.
    is_new = np.bincount(codes + 1) == 1  # by code, from -1 up
    is_new[codes[: len(codes) - n_closing].max() + 2 :] = True
    is_new[0] = False
    return is_new[codes + 1]


def _may_be_given(
    answer: str | float, is_one_reply: bool, is_first: bool, people: pd.DataFrame
) -> bool:
    """Whether a person may give this answer, though nobody else does in its column.

    A line of totals may repeat any number, a line of units any mark, and a second header any
    word. But people decline, and questions often share their answers.
    """
    number = as_number(answer)
    if number is not None:
        return is_one_reply and (number == 0 or is_usual_code(number))
    if not any(map(str.isalpha, str(answer))):
        return False
    is_shared = bool(people.isin([answer]).any(axis=None))
    return is_shared or declines(answer) or (is_one_reply and not is_first)
