"""A saved table as a DataFrame, whatever its format."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from lcd.data import cells
from lcd.data.column import MANY_NUMBERS
from lcd.data.labels import meaning, plain_label, spelling, tidy
from lcd.names import ordered
from lcd.options import check_whole

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
LABELLED = {".sav": "read_sav", ".zsav": "read_sav", ".por": "read_por", ".dta": "read_dta"}
PARQUET = (".parquet", ".pq")


def read(
    path: str | os.PathLike,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    skip_rows: int = 0,
) -> pd.DataFrame:
    """Read a survey file, with its value labels and question texts.

    Parameters
    ----------
    path
        Its ending gives the format: SPSS (``.sav``, ``.zsav``, ``.por``), Stata (``.dta``),
        Parquet (``.parquet``) or Excel (``.xlsx``). Any other file is text, which may be
        compressed (``.gz``, ``.bz2``, ``.xz``, ``.zip``). Text and Excel may be Qualtrics's.
    encoding
        By default, UTF-8 for text, and what an SPSS or Stata file states. It is never guessed.
    separator
        By default, whichever of comma, semicolon, tab and ``|`` splits the lines evenly.
    sheet
        Needed if a workbook has several sheets with data.
    skip_rows
        How many lines to ignore at the top of a text file or a sheet.

    Returns
    -------
    pandas.DataFrame
        The columns have their short names. One with value labels is an ordered categorical, in
        the order of its codes. An empty cell is NaN, and so is a code that the file declares as
        missing. ``attrs["questions"]``, ``attrs["labels"]`` and ``attrs["missing"]`` hold, by
        column, the question's text, each code's label, and the declared codes that occurred.
        Results show the questions of the table that they were fitted to.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "pets.csv").write_text("pet;number\\nNone;0\\ncat ;2\\n")
    ...     read(Path(folder, "pets.csv")).values.tolist()
    [['None', 0], ['cat', 2]]
    """
    check_whole("skip_rows", skip_rows, 0)
    if separator is not None and len(str(separator)) != 1:
        raise ValueError(f"separator must be one character, such as '\\t', not {separator!r}.")
    try:
        table = read_table(Path(path), encoding, separator, sheet, skip_rows)
        cells.check_no_stray_line(table)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return table.reset_index(drop=True) if table.index.name == cells.LINE else table


def read_table(
    path: Path,
    encoding: str | None,
    separator: str | None,
    sheet: str | None,
    skip_rows: int,
    as_text: bool = False,
) -> pd.DataFrame:
    """The same before the search for stray lines. Text and sheets are indexed by line.

    With ``as_text``, their numbers stay as they were written.
    """
    path, ending = path.expanduser(), path.suffix.lower()
    path.open("rb").close()  # so that a lost file gets the usual error, in every format
    try:
        if ending in LABELLED:
            import pyreadstat

            options: dict[str, Any] = {"encoding": encoding, "user_missing": True}
            found = getattr(pyreadstat, LABELLED[ending])(
                str(path), **({} if ending == ".por" else options)
            )
        elif ending in PARQUET:
            found = pd.read_parquet(path)
        elif ending in WORKBOOKS:
            found = pd.read_excel(path, None, header=None, dtype=str, keep_default_na=False)
        else:
            found = _text(path, encoding)
    except UnicodeError:
        raise ValueError(_not_text(encoding)) from None
    except Exception as error:  # each library has errors of its own for a damaged file
        raise ValueError(_unreadable(ending, error)) from None
    if ending in LABELLED:
        return _labelled(*found)
    if ending in PARQUET:
        return found.reset_index(drop=not any(found.index.names))  # a named index is a column
    if ending in WORKBOOKS:
        return cells.to_table(cells.of_sheet(found, sheet, skip_rows), as_text)
    return cells.to_table(cells.of_text(found, separator, skip_rows), as_text)


def _text(path: Path, encoding: str | None) -> str:
    from pandas.io.common import get_handle

    with get_handle(path, "r", encoding=encoding or "utf-8", compression="infer") as file:
        text = file.handle.read()
    if "\0" in text:
        raise UnicodeError
    return text.removeprefix("\ufeff")


def _not_text(encoding: str | None) -> str:
    if encoding is None:
        advice = "encoding=cp1252 is usual for Excel's CSV, and encoding=utf-16 for its Unicode"
        advice = f"Give its encoding: {advice} text and Qualtrics's TSV."
    else:
        advice = "Give another encoding=NAME, or save it again as UTF-8."
    return (
        f"This is not {encoding or 'UTF-8'} text. {advice} If it is not text at all, its name "
        "must end as its format does: .sav, .dta, .parquet, .xlsx or .gz."
    )


def _unreadable(ending: str, error: Exception) -> str:
    if ending in WORKBOOKS:
        return (
            "This workbook cannot be read. It may be damaged, or in an old format: save it "
            "again as .xlsx or CSV. If it is really text, rename it to end in .csv."
        )
    return f"This cannot be read as a {ending or 'text'} file: {str(error).rstrip('.')}."


def _labelled(table: pd.DataFrame, meta: Any) -> pd.DataFrame:
    """Apply an SPSS or Stata file's dictionary to its codes."""
    columns, labels, missing = {}, {}, {}
    for name, values in table.items():
        spans, letters = (
            meta.missing_ranges.get(name, []),
            meta.missing_user_values.get(name, []),
        )
        named = {plain_label(k): v for k, v in meta.variable_value_labels.get(name, {}).items()}
        seen = {plain_label(code) for code in values.dropna().unique()}
        gaps = {
            code
            for code in {*seen, *named}
            if code in letters or code == "" or any(s["lo"] <= code <= s["hi"] for s in spans)
        }
        if gaps & seen - {""}:
            missing[name] = list(ordered(gaps & seen - {""}))
        columns[name] = values.mask(values.isin(gaps)).infer_objects()
        if named:
            labels[name] = _distinct(named, seen)
        # A measurement stays numbers, though a few of its values may have labels.
        if named.keys() - gaps and len(seen - gaps - named.keys()) <= MANY_NUMBERS:
            words = {x: labels[name].get(x, str(x)) for x in ordered({*seen, *named} - gaps)}
            if (seen - gaps) & named.keys():
                kind = pd.CategoricalDtype(list(words.values()), ordered=True)
                columns[name] = columns[name].map(words).astype(kind)
    table = pd.DataFrame(columns)
    questions = {x: tidy(text) for x, text in meta.column_names_to_labels.items() if text}
    table.attrs = {"questions": questions, "labels": labels, "missing": missing}
    return table


def _distinct(named: dict[Any, str], seen: set[Any]) -> dict[Any, str]:
    """Each code's label, with the code added if another code would have the same."""
    words = {code: tidy(text) or str(code) for code, text in named.items()}
    uses = Counter(map(spelling, [*words.values(), *(seen - named.keys())]))
    return {
        code: text if uses[spelling(text)] == 1 or meaning(text) == code else f"{text} ({code})"
        for code, text in words.items()
    }
