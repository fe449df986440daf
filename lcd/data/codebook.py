"""The codebook of an SPSS or Stata file: its value labels, missing codes and questions."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lcd.data.labels import meaning, plain_label, spelling, tidy
from lcd.names import Name, ordered

if TYPE_CHECKING:
    from pyreadstat import metadata_container as Metadata

MANY_NUMBERS = 20  # a column with more different numbers may be a measurement

CODEBOOK = ("labels", "missing", "missing_ranges")  # the parts of ``attrs``, each by column

ValueLabels = Mapping[Hashable, str]
CodeRange = tuple[Any, Any]  # from one number to another, or from one text to another

# A date is stored as a number. By its format: the day that is 0, and the unit in seconds.
DATE_FORMATS = {
    "[AEJS]?DATE|YMDHMS": ("1582-10-14", 1),  # SPSS
    "%-?t?d": ("1960-01-01", 86_400),  # Stata's dates
    "%-?t[cC]": ("1960-01-01", 0.001),  # and its date-times
}
CALENDAR = np.array(["0001-01-01", "9999-12-31"], "datetime64[s]")  # what Python's dates span


def all_value_labels(data: object) -> Mapping[Name, ValueLabels]:
    """By column, each code's label in the file, as ``lcd.read`` recorded it."""
    return getattr(data, "attrs", {}).get("labels", {})


def value_labels(column: pd.Series) -> ValueLabels:
    return all_value_labels(column).get(column.name, {})


def code_of(answer: Hashable, labels: ValueLabels) -> Hashable:
    """The code that has this label, or else the answer itself."""
    return next((code for code in labels if labels[code] == answer), answer)


def spelling_by(labels: ValueLabels, answer: Hashable) -> Hashable:
    """One spelling for a code and its label. A label such as "1" is not taken for a code."""
    if str(answer) in labels.values():
        return spelling(answer)
    return spelling(labels.get(meaning(answer), answer))


def in_ranges(code: Any, ranges: Iterable[CodeRange]) -> bool:
    """Whether a code lies in one of the ranges. No text lies between two numbers."""
    kind = str if isinstance(code, str) else int | float
    return any(isinstance(low, kind) and low <= code <= high for low, high in ranges)


def apply_codebook(table: pd.DataFrame, metadata: "Metadata") -> pd.DataFrame:
    """The table with labels for codes and NaN for missing codes. ``attrs`` has the codebook."""
    columns = {}
    attrs: dict[str, dict] = {part: {} for part in ("questions", *CODEBOOK)}
    for name, column in table.items():
        written = metadata.variable_value_labels.get(name, {})
        seen = set(map(plain_label, column.dropna().unique()))
        labels = _distinct_labels(written, seen)
        ranges = _missing_ranges(name, metadata)
        gaps = {code for code in seen.union(labels) if in_ranges(code, ranges)}

        answers = column.mask(column.isin([*gaps, ""])).infer_objects()
        answers = _as_dates(answers, metadata.original_variable_types[name] or "")
        valid = seen.union(labels) - gaps - {""}
        # A measurement stays numbers, even if a few of them have labels.
        if valid & seen & set(labels) and len(valid - set(labels)) <= MANY_NUMBERS:
            words = {code: labels.get(code, str(code)) for code in ordered(valid)}
            answers = column.map(words).astype(pd.CategoricalDtype([*words.values()], True))
        columns[name] = answers

        question = tidy(metadata.column_names_to_labels[name] or "")
        entries = [question, labels, list(ordered(gaps & seen)), ranges]
        for part, entry in zip(attrs, entries, strict=True):
            if entry:
                attrs[part][name] = entry
    table = pd.DataFrame(columns)
    table.attrs = attrs
    return table


def _missing_ranges(name: str, metadata: "Metadata") -> list[CodeRange]:
    """All that the file declares as missing in a column, whether or not anybody gave it."""
    is_stata = str(metadata.original_variable_types[name]).startswith("%")
    if is_stata and metadata.readstat_variable_types[name] != "string":
        # Stata's gaps are .a to .z, which pyreadstat gives as bare letters.
        letters = [
            *metadata.missing_user_values.get(name, []),
            *metadata.variable_value_labels.get(name, {}),
        ]
        return [(".a", ".z")] + [(x, x) for x in ordered(set(letters)) if isinstance(x, str)]
    spans: list[Any] = metadata.missing_ranges.get(name, [])
    return [(span["lo"], span["hi"]) for span in spans]


def _distinct_labels(texts: Mapping, seen: set[Hashable]) -> ValueLabels:
    """Each code's label, with the code added if another code would have the same."""
    labels = {plain_label(x): tidy(texts[x]) or str(plain_label(x)) for x in texts}
    uses = Counter(map(spelling, [*labels.values(), *seen.difference(labels)]))
    for code, label in labels.items():
        if uses[spelling(label)] > 1 and meaning(label) != code:
            labels[code] = f"{label} ({code})"
    return labels


def _as_dates(numbers: pd.Series, number_format: str) -> pd.Series:
    """The dates that a column holds, if it does. A number outside the calendar is no date."""
    for pattern, (day_zero, unit) in DATE_FORMATS.items():
        if re.match(pattern, number_format):
            origin = np.datetime64(day_zero, "s")
            earliest, latest = (CALENDAR - origin).astype(float)
            seconds = numbers.astype(float) * unit
            seconds = seconds.where(seconds.between(earliest, latest)).to_numpy()
            return pd.Series(origin + seconds.astype("timedelta64[s]"))
    return numbers
