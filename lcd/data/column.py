"""Coding one column, and refusing those that are not categorical."""

import re
from collections.abc import Hashable, Iterable
from itertools import permutations

import numpy as np
import pandas as pd

from lcd.data.codebook import MANY_NUMBERS
from lcd.data.labels import as_number, meaning, spelling, tidy
from lcd.data.missing import Missing, answers_in
from lcd.data.numbers import holds_ranges
from lcd.data.table import Labels, recode
from lcd.data.warning import DataError, warn
from lcd.names import Name, ordered

MAX_CATEGORIES = 250
MOST_TO_TIDY = 10_000  # different values; more would take seconds, and never merge into so few
MANY_WORDS = 60  # a column with more is allowed, but suspicious
RARER = 20  # a typo is at least so many times rarer than the label that was meant


def code_categories(
    column: pd.Series, people: np.ndarray, missing: Missing
) -> tuple[np.ndarray, Labels]:
    """As ``code_column``, with checks on the labels. Each line stands for ``people``."""
    codes, labels = code_column(column, missing)
    answered = codes >= 0
    counts = np.bincount(codes[answered], people[answered])
    if not holds_ranges(column):
        _check_categorical(column.name, labels, answered.sum(), counts.sum())
    if not is_ordered(column):  # those labels were not typed
        _warn_of_typos(column.name, labels, counts)
    return codes, labels


def code_column(
    column: pd.Series, missing: Missing, most: float = MOST_TO_TIDY
) -> tuple[np.ndarray, Labels]:
    """Each row's code (-1 if missing), and the labels that the codes stand for."""
    codes, answers = answers_in(column, missing, most)
    # Of several ways to write one answer, the label is a number if it can, or the shortest.
    label_of = {meaning(answer): answer for answer in sorted(answers, key=_size, reverse=True)}
    if is_ordered(column):
        in_order = list(column.cat.categories)
    else:
        in_order = list(
            ordered(tidy(x) if isinstance(x, str) else x for x in label_of.values())
        )
    meanings = [x for x in dict.fromkeys(map(meaning, in_order)) if x in label_of]
    return recode(codes, map(meaning, answers), meanings), tuple(map(label_of.get, meanings))


def is_ordered(column: pd.Series) -> bool:
    """Whether the column is a Categorical that states the order of its labels."""
    return bool(getattr(column.dtype, "ordered", False))


def _size(answer: Hashable) -> tuple[bool, int, str]:
    return isinstance(answer, str), len(str(answer).encode()), str(answer)


def _check_categorical(name: Name, labels: Labels, n_lines: int, n_answers: int) -> None:
    """Refuse an identifier, free text or a measurement, and warn of what might be one.

    ``n_lines`` lines of the table answer the column, and stand for ``n_answers`` people.
    """
    k = len(labels)
    numbers = [as_number(str(label).replace(",", ".")) for label in labels]
    has_fractions = any(number % 1 for number in filter(None, numbers))
    never_repeats = k >= 10 and k == n_lines
    is_measured = k > MANY_NUMBERS and (2 * k > n_answers or has_fractions)
    if k > MAX_CATEGORIES or never_repeats or is_measured:
        raise DataError(
            f"Column {name!r} has {k:,} different values, so it looks like an identifier, free "
            "text or a continuous measurement. Drop it, or bin it into a few groups: the limit "
            f"is {MAX_CATEGORIES} categories, and most must repeat.",
            see=["bin", "drop"],
        )
    check_spellings(name, labels)
    if k > (MANY_WORDS if None in numbers else MANY_NUMBERS):
        warn(
            f"Column {name!r} has {k} different values, and each is taken as its own category. "
            "If it is a measurement, an identifier or free text, bin it or drop it.",
            see=["bin", "drop"],
        )


def check_spellings(name: Name, labels: Iterable[Hashable]) -> None:
    """Refuse two labels that are probably one answer typed in two ways."""
    seen: dict[Hashable, Hashable] = {}
    for label in labels:
        first = seen.setdefault(spelling(label), label)
        if first != label:
            raise ValueError(
                f"Column {name!r} has the labels {first!r} and {label!r}, which differ only by "
                "case or number format. Spell them one way if they are one answer, or rename "
                "one if they are not."
            )


def _warn_of_typos(name: Name, labels: Labels, counts: np.ndarray) -> None:
    """Name each rare word that is one slip of the finger from a common one."""
    words = {x: n for x, n in zip(labels, counts, strict=True) if isinstance(x, str)}
    typos = [
        f"{rare!r} beside {common!r}"
        for rare, common in permutations(words, 2)
        if RARER * words[rare] <= words[common] and _shortened(rare) & _shortened(common)
    ]
    if typos:
        warn(
            f"Column {name!r} has a rare {', '.join(typos[:3])}, and each is taken as its own "
            "answer. If it is a typo, correct it.",
            quotes=[name],
        )


def _shortened(word: str) -> set[str]:
    """A word without its punctuation, whole and less each one letter.

    Two words share one of these if a letter was added, dropped, changed or swapped.
    """
    text = re.sub(r"[\s;:!?'\"`*_]|[.,](?!\d)", "", tidy(word).casefold())
    droppable = [i for i, letter in enumerate(text) if letter.isalpha() and len(text) > 2]
    return {text, *(text[:i] + text[i + 1 :] for i in droppable)} - {""}
