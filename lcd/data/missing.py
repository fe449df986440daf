"""The labels that mean "no answer": those that the user declares, and those that look it."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from lcd.data.codebook import ValueLabels, code_of, spelling_by, value_labels
from lcd.data.labels import distinct_texts, plain_label, spelling
from lcd.data.table import recode
from lcd.data.warning import DataError, UnmatchedLabelWarning, warn
from lcd.data.wording import band_of, declines, lean, number_in
from lcd.names import Name, listing

# One label, several labels, or a mapping from a column to either.
Missing = Hashable | Collection[Hashable] | Mapping

# What R, pandas, Excel, SQL and Stata write for a gap. "None" and "N/A" are answers.
GAP_MARKS = {"NA", "NaN", "nan", "<NA>", "#N/A", "#NULL!", "NULL", "."}
GAP_CODES = {-9, -99, -999}  # no answers among any codes of 0 or more


def declared(name: Name, missing: Missing) -> list[Hashable]:
    """The labels declared for one column."""
    labels = missing.get(name) if isinstance(missing, Mapping) else missing
    if isinstance(labels, Collection) and not isinstance(labels, str):
        return list(labels)
    return [] if labels is None else [labels]


def answers_in(
    column: pd.Series, missing: Missing, most: float = np.inf
) -> tuple[np.ndarray, list[Hashable]]:
    """Each row's position among the column's different answers, or -1, and those answers.

    A blank is no answer. Where the file gave a code a label, declaring either one names both.
    A column with over ``most`` different values is refused before they are looked at.
    """
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:
        raise ValueError(
            f"Column {column.name!r} holds lists or other containers. Give each answer its own "
            "column."
        ) from None
    if len(distinct) > most:
        raise DataError(
            f"Column {column.name!r} has {len(distinct):,} different values, so it looks like "
            "an identifier, free text or a measurement. Drop it, or bin it into a few groups.",
            see=["bin", "drop"],
        )
    labels = value_labels(column)
    absent = {spelling_by(labels, gap) for gap in ["", *declared(column.name, missing)]}
    found = list(map(plain_label, distinct))
    answers = [answer for answer in found if spelling_by(labels, answer) not in absent]
    return recode(codes, found, answers), answers


def warn_of_unmatched(frames: Sequence[pd.DataFrame], missing: Missing) -> None:
    """Say so if a declared label is in none of the columns that it was declared for."""
    columns_of = defaultdict(list)
    for frame in frames:
        for name, column in frame.items():
            for label in declared(name, missing):
                columns_of[label].append(column)
    for label, columns in columns_of.items():
        was_read_as_gap = pd.isna(label) or label in GAP_MARKS
        if not was_read_as_gap and not any(spelling(label) in _spellings(x) for x in columns):
            warn(
                f"No answer matches {label!r}, declared as missing. Check the spelling.",
                UnmatchedLabelWarning,
                quotes=[column.name for column in columns],
            )


def _spellings(column: pd.Series) -> set[Hashable]:
    """Those of a column's answers, and of the codes and labels of its file."""
    labels = value_labels(column)
    gaps = column.attrs.get("missing", {}).get(column.name, [])
    return set(map(spelling, ["", *distinct_texts(column), *gaps, *labels, *labels.values()]))


def non_answers(labels: Iterable[Hashable], texts: ValueLabels) -> list[Hashable]:
    """The usual words and codes for no answer among a column's labels.

    ``texts`` are the value labels of its file, by which a label counts as its code too.

    Examples
    --------
    >>> non_answers([1, 2, 3, 4, 5, 8, 9, "Don't know"], {})
    [8, 9, "Don't know"]
    >>> non_answers(["Not sure", "Quite sure", "Very sure"], {}), non_answers(range(1, 10), {})
    ([], [])
    """
    labels = [x for x in labels if isinstance(x, str | int | float)]  # and so no range or date
    refusals = [x for x in labels if declines(texts.get(x, x))]
    others = [x for x in labels if x not in refusals]
    # "Not sure" is on a scale beside "Quite sure", and so is "-" beside "+".
    last_words = set(map(_last_word, others))
    found: set[Hashable] = {x for x in refusals if _last_word(x) not in last_words}

    number_of = {x: number_in(code_of(x, texts)) for x in labels}
    numbers = [number for number in number_of.values() if number is not None]
    codes = gap_codes(sorted(set(numbers)))
    found.update(x for x in labels if number_of[x] in codes)

    # So is a word among numbers, unless it is one of the two ends of their row, or could be.
    words = [x for x in others if number_of[x] is None]
    are_ends = len(words) == 2 and all(re.fullmatch(r"[^\W\d]{4,}|\++", str(x)) for x in words)
    if len(numbers) > len(words) and not are_ends:
        found.update(x for x in words if not band_of(x) and lean(x) is None)
    return [x for x in labels if x in found]


def _last_word(label: Hashable) -> str:
    return re.sub("^--?$", "+", str(spelling(label))).rpartition(" ")[2]


def is_usual_code(number: float) -> bool:
    """Whether surveys use this number for "no answer", as they do -1, 8, 97 and 999."""
    return bool(re.fullmatch(r"-\d|-?(66+|7+|8+|9+|9+[5-8])", f"{number:g}"))


def gap_codes(numbers: list[float]) -> set[float]:
    """Of sorted numbers, the usual codes at either end that stand apart from the rest.

    They lie past a step at least twice as wide as any among the rest.
    """
    found: set[float] = set()
    if all(number >= 0 or number in GAP_CODES for number in numbers):
        found.update(GAP_CODES)
    plain = [number for number in numbers if not is_usual_code(number)]
    if len(plain) < 2 or numbers[0] == -numbers[-1]:  # a scale such as -2, -1, 1, 2
        return found
    widest = np.diff([number for number in numbers if plain[0] <= number <= plain[-1]]).max()
    stretches = np.split(numbers, 1 + np.flatnonzero(np.diff(numbers) >= 2 * widest))
    apart = chain.from_iterable(stretch for stretch in stretches if plain[0] not in stretch)
    return found | {number for number in apart if number < 0 or number > plain[-1]}


def warn_of_taking(by_column: Mapping[Name, Sequence[Hashable]], as_missing: bool) -> None:
    """Say how each column's undeclared ways of not answering were taken."""
    columns_of = defaultdict(list)
    for name in filter(by_column.get, by_column):
        columns_of[listing(by_column[name])].append(name)
    for labels, names in columns_of.items():
        where = listing(names, 3)
        if as_missing:
            warn(f"Taking {labels} as missing in {where}: it is off the scale.", quotes=names)
        else:
            warn(
                f"Taking {labels} as a real answer in {where}. If it means no answer, declare "
                "it as missing.",
                see=["missing"],
                quotes=names,
            )
