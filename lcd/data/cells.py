"""From the cells of a text file or a sheet to one table: a header, and rows that match it."""

import csv
import io
from collections import Counter
from itertools import islice
from statistics import median

import numpy as np
import pandas as pd

from lcd.data.labels import as_number, meaning, tidy
from lcd.data.suspects import could_be_refusal
from lcd.data.warning import warn

LINE = "line in the file"  # the name of the index
SEPARATORS = (",", ";", "\t", "|")
# What Qualtrics writes under the names of the columns that are its own and no question's.
QUALTRICS = {
    *("Start Date", "End Date", "Response Type", "IP Address", "Progress", "Finished"),
    *("Duration (in seconds)", "Recorded Date", "Response ID", "External Data Reference"),
    *("Recipient Last Name", "Recipient First Name", "Recipient Email", "User Language"),
    *("Location Latitude", "Location Longitude", "Distribution Channel"),
}


def of_text(text: str, separator: str | None, skip: int) -> pd.DataFrame:
    """Each line's cells, by line number. A short line ends in None, and an empty cell is ""."""
    lines = list(islice(io.StringIO(text, newline=""), skip, None))
    mark = separator or _separator(lines)
    reader = csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True)
    rows, line, swallowing = {}, skip + 1, []
    try:
        for row in reader:
            own = lines[line - skip - 1 : reader.line_num]
            # A real line break in a cell shares one row's separators among its lines.
            if own[1:] and all(x.count(mark) >= len(row) - 1 > 0 for x in own if x.strip()):
                swallowing.append(f"{line} to {skip + reader.line_num}")
            rows[line], line = row, skip + reader.line_num + 1
    except csv.Error:
        raise ValueError(
            f"A quotation mark on line {line} opens a cell, and none closes it just before a "
            f"separator, within {csv.field_size_limit():,} characters. Mend the line."
        ) from None
    if swallowing:
        warn(
            f"Quotation marks join lines {', '.join(swallowing[:3])} into one row, though each "
            "looks like a row of its own. If a mark is a stray one, delete it."
        )
    width = max(map(len, rows.values()), default=0)
    padded = [row + [None] * (width - len(row)) for row in rows.values()]
    return pd.DataFrame(padded, list(rows), dtype=object)


def _separator(lines: list[str]) -> str:
    """The mark that splits the most lines alike.

    A tie goes to the mark that splits the first lines alike, since the header is among them.
    After that it goes against the comma, which answers and decimals also hold.
    """

    def evenness(mark: str) -> tuple[float, ...]:
        rows = csv.reader((line[:100_000] for line in lines[:200]), delimiter=mark)
        try:
            widths = [len(row) for row in rows if row] or [1]
        except csv.Error:  # a quote that never closes, which the reading itself will place
            widths = [line.count(mark) + 1 for line in lines[:200]]
        ((usual, times),) = Counter(widths).most_common(1)
        share, at_the_top = round(times / len(widths), 1), widths[:10].count(usual)
        return min(median(widths), 2), share, at_the_top, mark != ",", usual

    return max(SEPARATORS, key=evenness)


def of_sheet(sheets: dict[str, pd.DataFrame], sheet: str | None, skip: int) -> pd.DataFrame:
    """The cells of the chosen sheet, or of the only one that has any."""
    filled = [name for name, cells in sheets.items() if cells.size] or list(sheets)
    if sheet not in sheets and (sheet is not None or len(filled) > 1):
        raise ValueError(f"Choose a sheet with sheet=NAME: the workbook has {filled}.")
    cells = sheets[sheet or filled[0]].astype(object).fillna("")
    return cells.set_axis(cells.index + 1).iloc[skip:]


def to_table(cells: pd.DataFrame, as_text: bool = False) -> pd.DataFrame:
    """Find the header, and read the rows under it. Only an empty cell is a missing answer."""
    cells = cells.apply(_tidied) if cells.size else cells
    filled = cells.notna() & (cells != "")
    written = filled.any(axis=1)
    if written.sum() < 2:
        raise ValueError("The table is empty: it needs a header and some rows.")
    top = _header_line(cells[written], filled[written])
    header, named = cells.loc[top], filled.loc[top]
    whole = cells.loc[:, named].notna().all(axis=1)
    # A line of separators among the rows is a person who answered nothing.
    rows = (written | whole & written[::-1].cummax()) & (cells.index > top)
    body, filled = cells[rows], filled[rows]
    # A line may stop short of separators that trail the header, but not of a named column.
    ragged = ~whole[rows] | filled.loc[:, header.isna()].any(axis=1)
    if ragged.any():
        line = ragged.idxmax()
        n = body.loc[line].count()
        raise ValueError(
            f"Line {line} has {n} cell{'s' * int(n != 1)}, but the header on line {top} has "
            f"{header.count()}. Mend or delete line {line}; if a title comes first, or the "
            f"separator is wrong, use skip_rows=N or separator=CHAR."
        )
    used = named | filled.any()
    header, body = header[used], body.loc[:, used].fillna("")
    names = [name or f"Unnamed: {j}" for j, name in header.items()]
    questions, body = _qualtrics(body)
    ticks = (body.eq(header) | body.eq("")).all().all()  # a ticked box may repeat its name
    if body.eq(header).any().all() and not ticks:
        raise ValueError(
            f"The names on line {top} recur below it as answers. Give the table one header "
            f"line, above all its rows."
        )
    columns = {j: column if as_text else _values(column) for j, column in body.items()}
    table = pd.DataFrame(columns).set_axis(names, axis=1).rename_axis(LINE)
    if questions:
        asked = zip(names, questions, strict=True)
        table.attrs["questions"] = {name: text for name, text in asked if text}
        status = body.loc[:, [text == "Response Type" for text in questions]]
        if trials := status.isin(["Survey Preview", "Survey Test", "Spam"]).sum().sum():
            warn(f"Qualtrics marks {trials:,} of the rows as previews or spam. Delete them.")
    return table


def _qualtrics(body: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """The question texts, if Qualtrics's lines follow the header, and the rows after those."""
    internal = [line.str.match(r'\{\s*"?ImportId').any() for _, line in body[:2].iterrows()]
    if any(internal):
        extra = internal.index(True) + 1
        return list(body.iloc[0]) * (extra - 1), body[extra:]
    if (
        len(body) and len(QUALTRICS.intersection(body.iloc[0])) > 1
    ):  # its Excel has no such line
        return list(body.iloc[0]), body[1:]
    return [], body


def check_no_stray_line(table: pd.DataFrame) -> None:
    """Refuse a line of answers that no other gives: a second header, a total or a note."""
    if table.index.name != LINE or len(table) < 30 or not table.columns.is_unique:
        return
    table = pd.DataFrame(table.to_numpy(object), table.index)
    table = table.loc[:, table.nunique() <= table.count() / 5]  # the categorical columns
    if table.shape[1] < 2:
        return
    lone = table.where(table.apply(lambda column: column.map(column.value_counts())) == 1)
    n_lone, n = lone.count(axis=1), table.count(axis=1)
    at_the_edge = table.index.isin([table.index[0], *table.index[-3:]])
    # A line of means may hit on a real answer here and there.
    wholly, mostly = (n_lone == n) & (n > 0), (n_lone >= 3) & (2 * n_lone > n)
    stray = np.where(at_the_edge, wholly | mostly, wholly & mostly)
    for (line, row), edge in zip(lone[stray].iterrows(), at_the_edge[stray], strict=True):
        # One person's refusals repeat a code or a word. Totals may repeat any number.
        totals = edge and not all(map(could_be_refusal, row.dropna()))
        if totals or 2 * row.nunique() > row.count():
            remedy = ", or use skip_rows=N if it is the real header" * int(
                line == table.index[0]
            )
            raise ValueError(
                f"Line {line} ({row.dropna().iloc[0]!r}, ...) has answers that no other has, "
                f"so it looks like a second header, a total or a note. Delete it{remedy}."
            )


def _header_line(cells: pd.DataFrame, filled: pd.DataFrame) -> int:
    """Skip a title: lines at the top that fill one cell, or under half of the columns."""
    taken = filled.sum(axis=1)
    width = taken.quantile(0.9, interpolation="nearest")
    narrow = (2 * taken < width) | ((taken == 1) & (width > 1))
    top = int(narrow.idxmin())
    if top != cells.index[0]:
        title = cells.iloc[0][filled.iloc[0]].iloc[0]
        warn(f"Taking line {top} as the header, and what is above it ({title!r}) as a title.")
    return top


def _tidied(column: pd.Series) -> pd.Series:
    codes, texts = pd.factorize(column)
    return pd.Series(np.array([*map(tidy, texts), None], object)[codes], column.index, object)


def _values(column: pd.Series) -> pd.Series:
    """Read "2" and "2.0" as 2, and a blank as missing. A column of numbers becomes numeric."""
    codes, texts = pd.factorize(column.mask(column == ""))
    values = [x if isinstance(x := meaning(text), int) else text for text in texts]
    numbers = {value: as_number(value) for value in values}
    exact = all(x is not None and abs(x) < 2**53 for x in numbers.values())
    if exact and len(set(numbers.values())) == len(numbers):  # not the codes 1.1 and 1.10
        values = [v if isinstance(v, int) else numbers[v] for v in values]
    return pd.Series(np.array([*values, np.nan], object)[codes], column.index).infer_objects()
