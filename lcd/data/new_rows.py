"""Coding new rows as an earlier table was coded, so that its model can score them."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from lcd.data.codebook import in_ranges, value_labels
from lcd.data.column import code_column
from lcd.data.labels import as_in, as_number, distinct_texts, meaning
from lcd.data.missing import Missing, declared, warn_of_taking
from lcd.data.numbers import Range, code_numbers, holds_ranges, read_measurements
from lcd.data.table import Data, Labels, Table, as_frame, check_columns, recode
from lcd.data.warning import DataError, warn
from lcd.data.wording import declines
from lcd.names import Name, listing

#: Parts of the ``attrs`` that ``lcd.read`` gives, each by column.
Codebook = Mapping[str, Mapping]


def code_rows(
    data: Data,
    names: Sequence[Name],
    labels: Sequence[tuple[Hashable, ...]],
    *,
    missing: Missing = (),
    codebook: Codebook | None = None,
    off_scale: Mapping[Name, Sequence[Hashable]] | None = None,
) -> np.ndarray:
    """Code new rows, one by one and in their own order, with the labels of an earlier table.

    ``codebook`` is that of the earlier table's file. Its missing codes hold for the new rows
    too, and its value labels serve the columns that have none of their own.

    If that table was read as scales, ``off_scale`` has the answers that lay off them. Those are
    missing here too, and so is "Don't know" and the like. Any other new answer is refused.
    """
    frame = data.to_frame() if isinstance(data, Table) else as_frame(data)
    check_columns(names, list(frame))
    off_any_scale = set().union(*(off_scale or {}).values())
    codes = np.empty((len(frame), len(names)), dtype=np.int16)
    newly_off: dict[Name, Sequence[Hashable]] = {}
    for j, (name, known) in enumerate(zip(names, labels, strict=True)):
        column = frame[name].copy()
        gaps = declared(name, missing) + declared(name, off_scale)
        if codebook:
            if not value_labels(column):
                column.attrs = {"labels": codebook["labels"]}
            gaps += _missing_in_codebook(column, known, codebook)

        ranges = [label for label in known if isinstance(label, Range)]
        if ranges and not holds_ranges(column):
            numbers, newly_off[name] = read_measurements(column, gaps)
            _warn_of_units(name, numbers, ranges)
            codes[:, j] = code_numbers(numbers, ranges)
            continue
        codes[:, j], new = _code_answers(column, known, gaps)
        newly_off[name] = new
        if off_scale is not None:
            texts = value_labels(column)
            new = [x for x in new if x not in off_any_scale and not declines(texts.get(x, x))]
        if new:
            raise DataError(
                f"Column {name!r} has {listing(new)}, which the model never saw; it knows "
                f"{listing(known)}. Recode it, or declare it as missing.",
                see=["missing"],
            )
    warn_of_taking(newly_off, as_missing=True)
    return codes


def _code_answers(
    column: pd.Series, known: Labels, missing: Missing
) -> tuple[np.ndarray, list[Hashable]]:
    """Each row's position in ``known``, and the answers that have none."""
    codes, found = code_column(column, missing)
    # One wave may hold the codes, and another their labels. Take the reading that fits best.
    to_label = {meaning(code): text for code, text in value_labels(column).items()}
    to_code = {meaning(text): code for code, text in to_label.items()}
    readings = []
    for translation in ({}, to_label, to_code):
        answers = as_in(known, [translation.get(meaning(x), x) for x in found])
        new = [x for x, answer in zip(found, answers, strict=True) if answer not in known]
        readings.append((recode(codes, answers, known), new))
    return min(readings, key=lambda reading: len(reading[1]))


def _missing_in_codebook(
    column: pd.Series, known: Labels, codebook: Codebook
) -> list[Hashable]:
    """The column's codes that the earlier file declared as missing."""
    ranges = [(code, code) for code in declared(column.name, codebook["missing"])]
    ranges += codebook.get("missing_ranges", {}).get(column.name, [])
    labels = value_labels(column)
    texts = distinct_texts(column)
    return [
        code
        for code in [*labels, *texts, *map(as_number, texts)]
        if code is not None and in_ranges(code, ranges) and labels.get(code, code) not in known
    ]


def _warn_of_units(name: Name, numbers: np.ndarray, ranges: list[Range]) -> None:
    low = ranges[0].low
    high = ranges[-1].high
    if (~pd.Series(numbers).dropna().between(low, high)).mean() > 0.5:
        warn(
            f"Most of column {name!r} lies outside the model's range, {low:g} to "
            f"{high:g}, and is taken as its nearest end. Check the units."
        )
