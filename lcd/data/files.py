"""A saved table as a DataFrame, whatever its format."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pandas as pd

from lcd.data.cells import sheet_cells, text_cells
from lcd.data.codebook import apply_codebook
from lcd.data.header import to_table
from lcd.data.stray_lines import check_no_stray_line
from lcd.data.survey_tools import without_trials
from lcd.data.warning import DataError, errors_in
from lcd.options import check_whole

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
LABELLED = (".sav", ".zsav", ".por", ".dta")
PARQUET = (".parquet", ".pq")
SAS_OR_R = (".sas7bdat", ".sas7bcat", ".xpt", ".rds", ".rda", ".rdata")
NOT_TEXT = WORKBOOKS + LABELLED + PARQUET + SAS_OR_R
COMPRESSED: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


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
        compressed (``.gz``, ``.bz2``, ``.xz``, ``.zip``). An export of Qualtrics or
        SurveyMonkey is read with its further header lines, and without its previews and spam.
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
        the order of its codes. An empty cell is NaN. So are a program's marks for a gap, such
        as R's ``NA``, and a code that the file declares as missing.
        ``attrs["questions"]``, ``attrs["labels"]`` and ``attrs["missing"]`` hold, by
        column, the question's text, each code's label, and the declared codes that occurred.
        ``attrs["missing_ranges"]`` has all that the file declares, as pairs ``(low, high)``.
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
    with errors_in(path):
        table = read_table(Path(path), encoding, separator, sheet, skip_rows)
        check_no_stray_line(table)
    table.index = pd.RangeIndex(len(table))
    return table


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
    path = path.expanduser()
    path.open("rb").close()  # so that a lost file gets the usual error, in every format
    ending = path.suffix.lower()
    if ending in SAS_OR_R:
        raise ValueError(
            "This is a file of SAS or R, which lcd does not read. Export it from there as "
            ".sav, .dta or CSV."
        )
    if ending in LABELLED:
        with _reading(ending, encoding):
            table = _read_labelled(path, encoding)
    elif ending in PARQUET:
        with _reading(ending, encoding):
            table = pd.read_parquet(path)
        table = table.reset_index(drop=not any(table.index.names))  # a named index is a column
    elif ending in WORKBOOKS:
        with _reading(ending, encoding):
            sheets = pd.read_excel(path, None, header=None, dtype=str, keep_default_na=False)
        table = to_table(sheet_cells(sheets, sheet, skip_rows), as_text)
    else:
        table = to_table(text_cells(_read_lines(path, encoding), separator, skip_rows), as_text)
    return without_trials(table)


def _read_labelled(path: Path, encoding: str | None) -> pd.DataFrame:
    """An SPSS or Stata file."""
    import pyreadstat

    # Its own conversion of dates gives up the whole file over one bad date.
    if path.suffix.lower() == ".por":
        return apply_codebook(*pyreadstat.read_por(path, disable_datetime_conversion=True))
    reader = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    return apply_codebook(
        *reader(path, disable_datetime_conversion=True, encoding=encoding, user_missing=True)
    )


def _read_lines(path: Path, encoding: str | None) -> list[str]:
    """The lines of a text file, with their line ends."""
    with _reading(path.suffix, encoding):
        with io.TextIOWrapper(_unpacked(path), encoding or "utf-8", newline="") as file:
            lines = file.readlines() or [""]
        if any("\0" in line for line in lines):
            raise UnicodeError
    lines[0] = lines[0].removeprefix("\ufeff")
    return lines


def _unpacked(path: Path) -> IO[bytes]:
    """The bytes of a text file, which may be compressed."""
    ending = path.suffix.lower()
    if ending in COMPRESSED:
        _check_is_one_text([path.stem])
        return COMPRESSED[ending](path)
    if ending != ".zip":
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        # Folders are no files, and nor are the notes that macOS adds.
        names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX", name)]
        _check_is_one_text(names)
        return archive.open(names[0])


def _check_is_one_text(packed: list[str]) -> None:
    if len(packed) != 1 or packed[0].lower().endswith(NOT_TEXT):
        raise DataError(
            f"This holds {', '.join(packed[:5]) or 'nothing'}. Unpack it first: only a single "
            "text file may be compressed."
        )


@contextmanager
def _reading(ending: str, encoding: str | None) -> Iterator[None]:
    """Put a library's error into words that say what to do."""
    try:
        yield
    except DataError:
        raise
    except UnicodeError:
        raise DataError(
            f"This is not {encoding or 'UTF-8'} text. Give another encoding: encoding=cp1252 "
            "is usual for Excel's CSV, and encoding=utf-16 for its Unicode text and "
            "Qualtrics's TSV. If it is not text at all, its name must end as its format does: "
            ".sav, .dta, .parquet, .xlsx or .gz."
        ) from None
    except Exception as error:  # each library has errors of its own for a damaged file
        raise ValueError(
            f"This cannot be read as a {ending or 'text'} file ({error}). If it is damaged or "
            "in an old format, save it again. If it is plain text, rename it to end in .csv."
        ) from None
