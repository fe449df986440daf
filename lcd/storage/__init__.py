"""A result as a file, and back. Opening one runs no code from it."""

import hashlib
import json
from pathlib import Path
from typing import Any

from lcd.data import warn
from lcd.result import FilePath, Result
from lcd.storage import v1, v2
from lcd.storage.codec import Json, Reader, Writer
from lcd.version import __version__
from lcd.writing import write_whole

FORMAT = "lcd result"
FORMAT_VERSION = 2
# Only "result" is long, so in any order of the keys the others lie this near to an end.
END_BYTES = 4096


def save(result: Result, path: FilePath) -> None:
    content = Writer(result.used_columns).write(result)
    stored = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "lcd_version": __version__,
        "sha256": _digest(content),
        "result": content,
    }
    write_whole(path, json.dumps(stored, allow_nan=False) + "\n")


def load(path: FilePath) -> Any:
    """Open a result that its ``save`` wrote, with this release of lcd or an earlier one.

    It does all that the original did, but for what needs the rows that it was fitted to:
    ``bootstrap``, and ``compare`` with another model. Of a column that the model does not use
    it knows only the name.

    Examples
    --------
    >>> import tempfile, lcd
    >>> from lcd.experiments.surveys import stouffer_toby
    >>> model = lcd.latent_classes(stouffer_toby(), 2, counts="count")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(Path(folder, "model.json"))
    ...     load(Path(folder, "model.json")).tables.equals(model.tables)
    True
    """
    text = _read_if_ours(path)
    try:
        stored = json.loads(text, parse_float=_whole_as_integer)
        version = stored["version"]
        if version <= FORMAT_VERSION:
            return _result_in(stored, json.loads(text), path)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise _damaged(path) from error
    raise ValueError(
        f"{path} is in version {version} of the format, from a later release of lcd. This "
        f"one reads up to version {FORMAT_VERSION}. Upgrade lcd to open it."
    )


def _read_if_ours(path: FilePath) -> bytes:
    """The file's bytes. Another kind of file is refused by its two ends, and never read."""
    file = Path(path).expanduser()
    if file.is_file():  # and not a pipe
        with file.open("rb") as stream:
            ends = stream.read(END_BYTES)
            stream.seek(max(file.stat().st_size - END_BYTES, 0))
            ends += stream.read()
        text = ends.decode("latin-1").replace("\0", "")  # the zeros of PowerShell's UTF-16
        if f'"{FORMAT}"' not in text:
            raise _damaged(path)
    return file.read_bytes()


def _result_in(with_integers: Json, as_written: Json, path: FilePath) -> Result:
    """Version 1's checksum tells 1.0 from 1, and is of no use once a tool rewrites those."""
    is_old = with_integers["version"] == 1
    stored = as_written if is_old else with_integers
    if stored["sha256"] != _digest(stored["result"]):
        if not is_old or _digest(as_written) != _digest(with_integers):
            raise ValueError("The checksum differs.")
        warn(
            f"Another program has rewritten {path}, so its checksum cannot show that its "
            "numbers are as they were saved. Save it again, and that will no longer matter."
        )
    result = Reader(stored["result"], v1.build if is_old else v2.build).read(stored["result"])
    if not isinstance(result, Result):
        raise TypeError("The file holds no result.")
    return result


def _whole_as_integer(text: str) -> int | float:
    """Some tools write every number as a float, and 3 comes back as 3.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _digest(content: Json) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _damaged(path: FilePath) -> ValueError:
    return ValueError(
        f"{path} is damaged, or is not a result that save or --save wrote. Fit and save it "
        "again."
    )
