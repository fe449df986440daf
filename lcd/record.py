"""What a result remembers of the call that made it, for its figures and its report."""

import functools
import inspect
import reprlib
from collections.abc import Callable, Iterable
from typing import ParamSpec, TypeVar

import numpy as np
import pandas as pd

from lcd.data.codebook import CODEBOOK
from lcd.data.warning import DataWarning, listening
from lcd.names import Name
from lcd.result import BY_COLUMN, Record, Result, of_columns
from lcd.version import __version__

P = ParamSpec("P")
R = TypeVar("R", bound=Result)

MOST_VALUES = 20  # a longer list is data, such as weights, and not a setting
NO_SETTINGS = ("sources", "progress", "n_jobs")


def recorded(method: Callable[P, R]) -> Callable[P, R]:
    """Give a method's result its record. The method's first argument is its table."""

    @functools.wraps(method)
    def call(*args: P.args, **options: P.kwargs) -> R:
        with listening() as heard:
            result = method(*args, **options)
        bound = inspect.signature(method).bind(*args, **options)
        bound.apply_defaults()
        (_, data), *arguments = bound.arguments.items()
        settings = {}
        for name, value in arguments:
            if name in BY_COLUMN:
                value = of_columns(value, result.used_columns)
            if name not in NO_SETTINGS:
                settings[name] = _in_words(value)
        attrs = getattr(data, "attrs", {})
        asked = of_columns(attrs.get("questions", {}), getattr(data, "columns", ()))
        has_codebook = any(map(attrs.get, CODEBOOK))
        record = Record(
            call=method.__name__,
            version=__version__,
            settings=settings,
            questions={name: str(text) for name, text in asked.items() if text != name},
            n_given=_n_people(data, bound.arguments.get("counts")),
            warnings=kept_warnings(heard, result),
            codebook={part: dict(attrs.get(part, {})) for part in CODEBOOK if has_codebook},
        )
        return result.with_record(record)

    return call


def kept_warnings(heard: Iterable[DataWarning], result: Result) -> tuple[str, ...]:
    """The warnings' texts, less those that quote only columns left out of the result."""
    used = set(result.used_columns)
    kept = [str(one) for one in heard if not one.quotes or used.intersection(one.quotes)]
    return tuple(dict.fromkeys(kept))


def _n_people(data: object, counts: Name | None) -> int | None:
    if isinstance(data, pd.DataFrame) and counts in data:
        return int(pd.to_numeric(data[counts]).sum())
    if isinstance(data, pd.DataFrame | np.ndarray) and counts is None:
        return len(data)
    return getattr(data, "n_rows", None)


def _in_words(value: object) -> str:
    if isinstance(value, pd.Series | pd.Index | np.ndarray | list) and len(value) > MOST_VALUES:
        return f"{len(value):,} values"
    if callable(value):
        return f"the function {getattr(value, '__name__', type(value).__name__)}"
    words = reprlib.Repr()
    words.maxlist = words.maxtuple = words.maxdict = words.maxset = 200
    words.maxstring = words.maxother = 2_000
    return words.repr(value).replace("Ellipsis", "...")
