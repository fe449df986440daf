"""Values as JSON. What JSON lacks is an object whose ``type`` is one of a fixed list.

A tool that reformats JSON may write 1.0 as 1, drop a float's last digits, or round a long
integer. So floats and long integers are written as text, and a bare number is a small integer.
"""

import base64
import datetime as dt
import decimal
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lcd.data import Table
from lcd.names import Name
from lcd.result import BY_COLUMN, Record, Result, of_columns
from lcd.storage.v2 import ENTRIES, Parts
from lcd.storage.without_rows import Outline

Json = Any
Builder = Callable[[str, Parts], object]

LARGEST_EXACT = 10**14  # of the integers that a tool which keeps 14 digits hands back
COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
#: Values that their own text restores. A subclass comes before its base.
TEXTS: dict[str, tuple[type, Callable[[str], object]]] = {
    "int": (int, int),
    "float": (float, float),
    "Decimal": (decimal.Decimal, decimal.Decimal),
    "Timestamp": (dt.datetime, pd.Timestamp),
    "Timedelta": (pd.Timedelta, pd.Timedelta),
    "date": (dt.date, dt.date.fromisoformat),
    "time": (dt.time, dt.time.fromisoformat),
    "Ellipsis": (type(...), lambda text: ...),
    "NA": (type(pd.NA), lambda text: pd.NA),
}
#: The stored dtype of an array, by NumPy's letter for its kind.
DTYPES = {"b": "|b1", "i": "<i8", "u": "<i8", "f": "<f8"}
TYPE_NAMES = {entry.cls: name for name, entry in ENTRIES.items()}


def _is_safe_in_json(value: object) -> bool:
    """Whether every JSON tool hands the value back as it was."""
    if isinstance(value, int):
        return abs(value) < LARGEST_EXACT
    return value is None or isinstance(value, str)


class Writer:
    """Writes each object of ``ENTRIES`` once, and after that refers to it by its number.

    Each table, record and option by column is cut down to the columns that the result ``used``.
    """

    def __init__(self, used: Collection[Name]) -> None:
        self._used = set(used)
        self._numbers: dict[int, int] = {}  # by id
        self._written: list[object] = []  # kept alive, or an id could be used again

    def write(self, value: object) -> Json:
        if isinstance(value, np.generic):
            value = value.item()
        if _is_safe_in_json(value):
            return value
        for cls in type(value).__mro__:  # the class itself, and then its bases
            if cls in TYPE_NAMES:
                return self._write_object(TYPE_NAMES[cls], value)
        for name, (cls, _) in TEXTS.items():
            if isinstance(value, cls):
                return {"type": name, "text": str(value)}
        if isinstance(value, np.ndarray) and value.dtype.kind in DTYPES:
            dtype = DTYPES[value.dtype.kind]
            data = base64.b64encode(value.astype(dtype).tobytes()).decode()
            return {"type": "array", "dtype": dtype, "shape": list(value.shape), "data": data}
        if isinstance(value, Mapping):
            items = [[self.write(key), self.write(item)] for key, item in value.items()]
            return {"type": "dict", "items": items}
        if isinstance(value, Iterable) and not isinstance(value, bytes | Result):
            items = [self.write(item) for item in value]
            for name, cls in COLLECTIONS.items():
                if isinstance(value, cls):
                    return {"type": name, "items": items}
            return items
        raise ValueError(
            f"A {type(value).__name__} cannot be saved. If it is a name or a label, turn it "
            "into text and fit again."
        )

    def _write_object(self, name: str, value: object) -> Json:
        if id(value) in self._numbers:
            return {"type": "same", "number": self._numbers[id(value)]}
        number = len(self._written)
        self._numbers[id(value)] = number
        self._written.append(value)
        if isinstance(value, Table):
            value = Outline.of(value, self._used)
        elif isinstance(value, Record):
            value = value.only(self._used)
        parts = {}
        for key, part in ENTRIES[name].write(value).items():
            parts[key] = self.write(of_columns(part, self._used) if key in BY_COLUMN else part)
        stored = {"type": name, "number": number, "parts": parts}
        if isinstance(value, Result) and value.record != Record():
            stored["record"] = self.write(value.record)
        return stored


class Reader:
    """The inverse of :class:`Writer`. ``build`` makes an object from its type and its parts."""

    def __init__(self, stored: Json, build: Builder) -> None:
        self._build = build
        self._objects: dict[int, object] = {}
        # If a tool has sorted the keys, an object may be referred to before it is given.
        self._unread = {x["number"]: x for x in objects_in(stored)}

    def read(self, stored: Json) -> Any:
        if isinstance(stored, list):
            return [self.read(item) for item in stored]
        if not isinstance(stored, dict):
            return stored
        name = stored["type"]
        if name in TEXTS:
            _, from_text = TEXTS[name]
            return from_text(stored["text"])
        if name == "array":
            dtype = DTYPES[stored["dtype"][1]]
            flat = np.frombuffer(base64.b64decode(stored["data"]), dtype)
            return flat.reshape(stored["shape"]).copy()
        if name == "dict":
            return dict(self.read(stored["items"]))
        if name in COLLECTIONS:
            return COLLECTIONS[name](self.read(stored["items"]))
        number = stored["number"]
        if number not in self._objects:
            self._objects[number] = self._read_object(self._unread.pop(number))
        return self._objects[number]

    def _read_object(self, stored: Json) -> object:
        parts = {key: self.read(part) for key, part in stored["parts"].items()}
        value = self._build(stored["type"], parts)
        if isinstance(value, Result) and "record" in stored:
            value.with_record(self.read(stored["record"]))
        return value


def objects_in(stored: Json) -> Iterable[Json]:
    """Each object of ``ENTRIES`` that is written out in some JSON."""
    if isinstance(stored, dict):
        if "parts" in stored:
            yield stored
        stored = list(stored.values())
    if isinstance(stored, list):
        for item in stored:
            yield from objects_in(item)
