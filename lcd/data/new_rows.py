"""Coding new rows as an earlier table was coded, so that its model can score them."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lcd.data.column import code_column
from lcd.data.door import Data, as_frame, check_columns
from lcd.data.labels import as_in, meaning
from lcd.data.missing import Missing, declared, value_labels
from lcd.data.numbers import Range, code_numbers, holds_ranges, read_numbers, suspect_numbers
from lcd.data.suspects import warn_of_undeclared_gaps
from lcd.data.table import Table, recode
from lcd.data.warning import warn
from lcd.names import Name, listing


def code_rows(
    data: Data,
    names: Sequence[Name],
    labels: Sequence[tuple[Hashable, ...]],
    *,
    missing: Missing = (),
    codebook: Mapping[str, Any] | None = None,
) -> np.ndarray:
    """Code new rows, one by one and in their own order, with the labels of an earlier table.

    ``codebook`` has the ``labels`` and ``missing`` codes of that table's file, as ``lcd.read``
    gave them. It serves the columns that have no value labels of their own.
    """
    frame = data.to_frame() if isinstance(data, Table) else as_frame(data)
    check_columns(list(names), list(frame.columns))
    coded = np.empty((len(frame), len(names)), dtype=np.int16)
    for j, (name, known) in enumerate(zip(names, labels, strict=True)):
        column, gaps = frame[name], declared(name, missing)
        if codebook and not value_labels(column):
            column = column.copy()
            column.attrs = {"labels": {name: codebook["labels"].get(name, {})}}
            gaps += [
                x for x in as_in(known, codebook["missing"].get(name, [])) if x not in known
            ]
        measured = known and isinstance(known[0], Range) and not holds_ranges(column)
        coded[:, j] = (_numbers if measured else _answers)(column, known, gaps)
    return coded


def _numbers(column: pd.Series, known: Sequence[Any], missing: Missing) -> np.ndarray:
    numbers, low, high = read_numbers(column, missing), known[0].low, known[-1].high
    warn_of_undeclared_gaps({column.name: suspect_numbers(numbers, column)})
    if 2 * ((numbers < low) | (numbers > high)).sum() > np.isfinite(numbers).sum():
        warn(
            f"Most of column {column.name!r} lies outside the model's range, {low:g} to "
            f"{high:g}, and is taken as its nearest end. Check the units."
        )
    return code_numbers(numbers, known)


def _answers(column: pd.Series, known: Sequence[Hashable], missing: Missing) -> np.ndarray:
    codes, found = code_column(column.name, column, missing)
    pairs = [*value_labels(column).items()]
    # One wave may hold the codes, and another their labels.
    for swaps in ([], pairs, [(label, code) for code, label in pairs]):
        other = {meaning(a): b for a, b in swaps}
        answers = as_in(known, [other.get(meaning(label), label) for label in found])
        if set(answers) <= set(known):
            return recode(codes, answers, known)
    unknown = [label for label in as_in(known, found) if label not in known]
    raise ValueError(
        f"Column {column.name!r} has {listing(unknown)}, which the model never saw; it knows "
        f"{listing(known)}. Recode it, or declare it as missing."
    )
