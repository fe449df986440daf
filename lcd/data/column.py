"""Coding one column, and refusing those that are not categorical."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from lcd.data.labels import as_number, meaning, plain_label, spelling, tidy
from lcd.data.missing import Missing, missing_spellings
from lcd.data.table import recode
from lcd.data.warning import warn
from lcd.names import Name, natural_key

MAX_CATEGORIES = 250
MANY_NUMBERS, MANY_WORDS = 20, 60  # more categories than this is allowed, but suspicious


def code_column(
    name: Name, values: pd.Series, missing: Missing
) -> tuple[np.ndarray, tuple[Hashable, ...]]:
    """Each row's code (-1 if missing), and the labels that the codes stand for."""
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:
        raise ValueError(
            f"Column {name!r} holds lists or other containers. Give each answer its own column."
        ) from None
    absent = missing_spellings(values, missing)
    if len(distinct) > 4 * MAX_CATEGORIES + len(absent):  # past what tidying could merge
        raise _not_categorical(name, len(distinct), [plain_label(v) for v in distinct[:99]])
    found, forms = [plain_label(label) for label in distinct], defaultdict(list)
    for label in found:
        if spelling(label) not in absent:
            forms[meaning(label)].append(label)
    keys = sorted(forms, key=lambda key: natural_key(_tidiest(forms[key])))
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
        in_order = dict.fromkeys(meaning(plain_label(v)) for v in values.dtype.categories)
        keys = [key for key in in_order if key in forms]
    labels = tuple(_tidiest(forms[k]) if forms[k][1:] else forms[k][0] for k in keys)
    return recode(codes, [meaning(label) for label in found], keys), labels


def _tidiest(forms: list[Hashable]) -> Hashable:
    """One way to write an answer that has several: a number if it can, or else plain text."""
    tidied = [tidy(v) if isinstance(v, str) else v for v in forms]
    return min(tidied, key=lambda v: (isinstance(v, str), len(str(v).encode()), str(v)))


def check_categorical(
    name: Name, labels: tuple[Hashable, ...], n_lines: int, n_answers: int
) -> None:
    """Refuse an identifier, free text or a measurement, and warn of what might be one.

    ``n_lines`` lines of the table answer the column, and stand for ``n_answers`` people.
    """
    k = len(labels)
    words = [label for label in labels if as_number(label) is None]
    if (
        k > MAX_CATEGORIES
        or (k >= 10 and k == n_lines)
        or (k > MANY_NUMBERS and (2 * k > n_answers or _has_fractions(labels)))
    ):
        raise _not_categorical(name, k, labels)
    check_spellings(name, labels)
    if k > (MANY_WORDS if words else MANY_NUMBERS):
        warn(
            f"Column {name!r} has {k} different values, and each is taken as its own category. "
            f"If it is a measurement, an identifier or free text, bin it or drop it."
        )


def check_spellings(name: Name, labels: Iterable[Hashable]) -> None:
    """Refuse two labels that are probably one answer typed in two ways."""
    first: dict[Hashable, Hashable] = {}
    for label in labels:
        if first.setdefault(spelling(label), label) != label:
            raise ValueError(
                f"Column {name!r} has the labels {first[spelling(label)]!r} and {label!r}, "
                f"which differ only by case or number format. Spell them one way if "
                f"they are one answer, or rename one if they are not."
            )


def _has_fractions(labels: Iterable[Hashable]) -> bool:
    numbers = (as_number(str(label).replace(",", ".")) for label in labels)
    return any(number is not None and not number.is_integer() for number in numbers)


def _not_categorical(name: Name, k: int, labels: Iterable[Hashable]) -> ValueError:
    labels = list(labels)
    if _has_fractions(labels):
        kind, remedy = "a continuous measurement", "Bin it into a few ranges, or drop it"
    elif all(as_number(label) is not None for label in labels):
        kind, remedy = "an identifier or a measurement", "Drop it, or bin it into a few ranges"
    else:
        kind, remedy = "an identifier or free text", "Drop it, or bin it into a few groups"
    limit = f" (the limit is {MAX_CATEGORIES} categories)" if k > MAX_CATEGORIES else ""
    return ValueError(
        f"Column {name!r} has {k:,} different values{limit}, so it looks like {kind}. {remedy}."
    )
