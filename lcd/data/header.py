"""From the cells of a file to a table: find the header, and read the rows under it."""

import re

import numpy as np
import pandas as pd

from lcd.data.cells import Cells
from lcd.data.labels import as_number, meaning
from lcd.data.missing import GAP_MARKS
from lcd.data.survey_tools import is_surveymonkey, read_header
from lcd.data.warning import warn

# A first line is a person's if this share of it could be answers. Not all of it, since one
# may be a typo. Not half, since a real header can name a column "smoker" after its answer.
ANSWERS_IN_A_ROW = 0.75


def to_table(cells: Cells, as_text: bool) -> pd.DataFrame:
    """The table under the header. With ``as_text``, its numbers stay as they were written."""
    rows = _rows(cells)
    texts = cells.texts
    names, questions, n_header_lines = read_header(rows.to_numpy(), texts)
    if n_header_lines == 1:
        _check_is_header(rows, texts)
    body = rows.iloc[n_header_lines:]
    columns = {}
    for j, column in enumerate(body.to_numpy().T):
        if names[j] or column.any():
            places, distinct = pd.factorize(column)
            values = texts[distinct].tolist()
            columns[j] = pd.Series(values if as_text else _values(values)).array.take(places)
    table = pd.DataFrame(columns, body.index, copy=False)
    table.columns = [names[j] or f"Unnamed: {j}" for j in columns]
    if questions:
        table.attrs["questions"] = questions
    return table


def _rows(cells: Cells) -> pd.DataFrame:
    """The codes from the header to the last row. Refuse a line of another width."""
    codes, _, widths = cells
    n_filled = pd.Series(np.count_nonzero(codes, axis=1), codes.index)
    written = n_filled[n_filled > 0]
    if len(written) < 2:
        raise ValueError("The table is empty: it needs a header and some rows.")
    top = _header_line(cells, written)

    # A line may stop short of separators that trail the header, but not of a named column.
    is_short = widths <= np.flatnonzero(codes.loc[top])[-1]
    overflows = codes.iloc[:, widths[top] :].any(axis=1)
    # A blank line is no row, but a line of separators is a person who answered nothing.
    is_row = ~is_short | (n_filled > 0)
    for line, width in widths[is_row & (is_short | overflows)].loc[top:].items():
        raise ValueError(
            f"Line {line} has {width} {'cell' if width == 1 else 'cells'}, but the header on "
            f"line {top} has {widths[top]}. Mend or delete line {line}; if a title comes "
            "first, or the separator is wrong, use skip_rows=N or separator=CHAR."
        )
    return codes[is_row].loc[top : written.index[-1]]


def _header_line(cells: Cells, n_filled: pd.Series) -> int:
    """Skip a title: lines at the top that fill one cell, or under half of the columns."""
    width = n_filled.quantile(0.9, interpolation="nearest")
    top = (n_filled >= max(width / 2, min(width, 2))).idxmax()
    first = n_filled.index[0]
    opening = cells.texts[cells.codes.loc[first]]
    if top == first or is_surveymonkey(opening):  # whose header is mostly empty cells
        return first
    title = next(filter(None, opening))
    warn(f"Taking line {top} as the header, and what is above it ({title!r}) as a title.")
    return top


def _check_is_header(rows: pd.DataFrame, texts: np.ndarray) -> None:
    """Refuse a first line that reads like the rows below it, or that comes again among them."""
    names = texts[rows.iloc[0]]
    numbers = [number for number in map(as_number, names) if number is not None]
    # Columns may be named by their numbers or years, in order. Other numbers are answers.
    is_numbered = len(numbers) > 1 and numbers == sorted(set(numbers))

    could_be_answer = []
    for name, column in zip(names, rows.to_numpy().T, strict=True):
        answers = column[column > 0][1:]
        distinct = texts[pd.unique(answers)]
        if not name:
            continue
        if name in GAP_MARKS:
            could_be_answer.append(True)
        elif name in distinct:
            if len(distinct) > 1:  # or else it is a box, which repeats its name when ticked
                could_be_answer.append(True)
        elif 0 < 2 * len(distinct) <= len(answers):  # an id is new in every row: no evidence
            could_be_answer.append(as_number(name) is not None and not is_numbered)
    if could_be_answer and np.mean(could_be_answer) >= (1 if is_numbered else ANSWERS_IN_A_ROW):
        raise ValueError(
            f"The names on line {rows.index[0]} look like the answers below it. Give the "
            "table one header line, above all its rows, with names that are not answers."
        )


def _values(texts: list[str]) -> list[object]:
    """Read a column's different texts: "2" and "2.0" as 2, and a gap as NaN."""
    gaps = GAP_MARKS | {""}
    if any(re.fullmatch("[A-Z]{2}|APAC|EMEA", text) for text in set(texts) - gaps):
        gaps.remove("NA")  # beside EU or ZA it is North America or Namibia
    whole = {text: meaning(text) for text in texts if isinstance(meaning(text), int)}
    others = {text: as_number(text) for text in set(texts) - gaps - set(whole)}
    exact = {number for number in others.values() if number is not None and abs(number) < 2**53}
    value_of: dict[str, object] = {**dict.fromkeys(gaps, np.nan), **whole}
    if len(exact) == len(others):  # none is a word, and 1.1 and 1.10 may be two codes
        value_of.update(others)
    return [value_of.get(text, text) for text in texts]
