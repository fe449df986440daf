"""The cells of a text file or a sheet, before we know which line is the header.

A survey has millions of cells but few different texts. So each text is tidied once, and a cell
is only the position of its text in a list.
"""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from statistics import median_high
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lcd.data.labels import tidy
from lcd.data.warning import warn

LINE = "line in the file"  # the name of the index
SEPARATORS = ",;\t|"
SAMPLED_LINES = 200  # the separator is chosen on so many lines,
TOP_LINES = 10  # and the header is among so many
BLOCK_ROWS = 2_000  # coded together
BREAK = "\0"  # no text file or sheet has this character


class Cells(NamedTuple):
    """A cell holds ``texts[code]``. Code 0 is the empty cell, and pads a line that is short."""

    codes: pd.DataFrame  # indexed by line
    texts: np.ndarray
    widths: pd.Series  # how many cells each line has


def text_cells(lines: list[str], separator: str | None, skip_rows: int) -> Cells:
    """Split the lines of a text file into cells."""
    lines = lines[skip_rows:]
    unquoted = re.sub('"[^"]*"', "x", "".join(lines[:SAMPLED_LINES]))
    sample = re.split("[\r\n]+", unquoted.strip("\r\n"))
    separator = separator or max(SEPARATORS, key=lambda mark: _evenness(sample, mark))
    return _gather(_split(lines, separator, skip_rows))


def sheet_cells(sheets: dict[str, pd.DataFrame], sheet: str | None, skip_rows: int) -> Cells:
    """The cells of the chosen sheet, or of the only one that has any."""
    filled = [name for name in sheets if sheets[name].size] or list(sheets)
    if sheet is None and len(filled) == 1:
        sheet = filled[0]
    if sheet not in sheets:
        raise ValueError(f"Choose a sheet with sheet=NAME: the workbook has {filled}.")
    rows = sheets[sheet].fillna("").to_numpy()[skip_rows:]
    return _gather(enumerate(map(BREAK.join, rows), start=skip_rows + 1))


def _gather(numbered_rows: Iterator[tuple[int, str]]) -> Cells:
    """Code the rows a block at a time, so that their texts are never all in memory.

    A row is one text, with a BREAK between its cells. Arrow splits it and finds the different
    texts in half the time that Python would take.
    """
    code_of = {"": 0}
    width_of: dict[int, int] = {}
    blocks = [np.zeros(0, np.uint8)]
    while block := dict(islice(numbered_rows, BLOCK_ROWS)):
        rows = pc.split_pattern(pa.array(block.values(), pa.large_string()), BREAK)
        cells = rows.flatten().dictionary_encode()
        codes = [code_of.setdefault(tidy(x), len(code_of)) for x in cells.dictionary.tolist()]
        blocks.append(np.array(codes, np.min_scalar_type(len(code_of))).take(cells.indices))
        width_of.update(zip(block, rows.value_lengths().tolist(), strict=True))

    widths = pd.Series(width_of, dtype=int).rename_axis(LINE)
    has_cell = np.arange(max(widths, default=0)) < np.c_[widths]  # (lines, widest line)
    grid = np.zeros(has_cell.shape, blocks[-1].dtype)
    grid[has_cell] = np.concatenate(blocks)
    return Cells(pd.DataFrame(grid, widths.index), np.array(list(code_of), object), widths)


def _split(lines: list[str], separator: str, skipped: int) -> Iterator[tuple[int, str]]:
    """Each row's line number, and its cells with a BREAK between them."""
    numbered = enumerate(lines, start=skipped + 1)
    for number, line in numbered:
        if '"' not in line and separator != " ":  # several spaces are one separator
            if line.rstrip("\r\n"):
                yield number, line.rstrip("\r\n").replace(separator, BREAK)
            continue
        # A quoted cell may run on, and then the reader takes the next lines too.
        following = chain([line], (text for _, text in numbered))
        reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            row = next(reader)
        except csv.Error:
            raise ValueError(
                f"A quotation mark on line {number} opens a cell, and none closes it just "
                f"before a separator, within {csv.field_size_limit():,} characters. Mend the "
                "line."
            ) from None
        # A real line break shares out a row's separators among its lines.
        start = number - skipped - 1
        joined = filter(str.strip, lines[start : start + reader.line_num])
        if reader.line_num > 1 and min(x.count(separator) for x in joined) >= len(row) - 1 > 0:
            warn(
                f"Quotation marks join lines {number} to {number + reader.line_num - 1} into "
                "one row, though each looks like a row of its own. If a mark is a stray one, "
                "delete it."
            )
        yield number, BREAK.join(row)


def _evenness(lines: list[str], mark: str) -> tuple[float, ...]:
    """How well a mark serves as the separator. Each part breaks the ties of those before it."""
    counts = [line.count(mark) for line in lines]
    usual = median_high(counts)
    return (
        usual > 0,  # it splits most lines,
        round(counts.count(usual) / len(counts), 1),  # and splits them alike,
        counts[:TOP_LINES].count(usual),  # the header too;
        mark != ",",  # answers and decimals hold commas as well
        usual,
    )
