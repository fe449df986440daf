"""Columns that hold measurements, and the ranges into which they are cut."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from lcd.data.codebook import MANY_NUMBERS, code_of, value_labels
from lcd.data.labels import as_number, plain_label
from lcd.data.missing import Missing, answers_in, gap_codes
from lcd.data.table import Data, Labels, Table, as_frame
from lcd.data.warning import DataError
from lcd.data.wording import declines
from lcd.names import Name

N_RANGES = 20  # they keep 99% of a normal number's variance, and include its quartiles
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")


@dataclass(frozen=True, repr=False)
class Range:
    """The label of the values from ``low`` to ``high``, for which their median stands."""

    low: float
    high: float
    median: float

    def __float__(self) -> float:
        return self.median

    def __repr__(self) -> str:
        low = _digits(self.low, 6)
        high = _digits(self.high, 6)
        return low if low == high else f"{low} to {high}"


class Bin(Range):
    """A range that the user asked for. It runs from ``low`` to just under ``high``."""

    def __repr__(self) -> str:
        low = _digits(self.low)
        high = _digits(self.high)
        if self.low == -np.inf:
            return f"under {high}"
        return f"{low} or more" if self.high == np.inf else f"{low} to under {high}"


def _digits(number: float, most: int | None = None) -> str:
    return np.format_float_positional(number, most, fractional=False, trim="-")


def holds_ranges(values: pd.Series) -> bool:
    return any(isinstance(v, Range) for v in getattr(values.dtype, "categories", ()))


def is_measurement(values: pd.Series, missing: Missing) -> bool:
    """Whether a column has too many different numbers to take each as a category."""
    _, answers = answers_in(values, missing)
    numbers = [as_number(str(answer).replace(",", "", 1)) for answer in answers]
    return len(numbers) - numbers.count(None) > MANY_NUMBERS


def measurements_in(data: Data, named: Sequence[Name] | None, missing: Missing) -> list[Name]:
    """The measurements among the ``named`` columns, or else among all, but no identifier.

    Whole numbers that never repeat are an identifier. So are those that seldom do, unless the
    user has named their column.
    """
    found = []
    columns = [] if isinstance(data, Table) else as_frame(data).items()
    for name, column in columns:
        if (named is not None and name not in named) or not is_measurement(column, missing):
            continue
        try:
            numbers = pd.Series(read_numbers(column, missing)).dropna()
        except ValueError:  # it has words too, so it is read as categories
            continue
        most = len(numbers) / 2 if named is None else len(numbers) - 1
        if (numbers % 1 != 0).any() or numbers.nunique() <= most:
            found.append(name)
    return found


def read_numbers(values: pd.Series, missing: Missing) -> np.ndarray:
    """The numbers that a column holds, spells or has labelled, with NaN for no answer."""
    codes, answers = answers_in(values, missing)
    # A comma is a decimal mark if some number shows that it cannot mark thousands.
    with_commas = [text.strip() for text in map(str, answers) if "," in text]
    is_decimal = not all(map(THOUSANDS.fullmatch, with_commas))

    numbers = []
    for answer in answers:
        number = as_number(str(answer).replace(",", ".") if is_decimal else answer)
        if number is None:
            number = as_number(code_of(answer, value_labels(values)))
        if number is None:
            raise DataError(
                f"Column {values.name!r} should hold numbers, but has {answer!r}. Write "
                "numbers without units or marks between thousands. If it means no answer, "
                "declare it as missing.",
                see=["missing"],
            )
        numbers.append(number)
    return np.append(numbers, np.nan)[codes]  # the code -1 picks the last


def read_measurements(values: pd.Series, missing: Missing) -> tuple[np.ndarray, Labels]:
    """The same, with NaN too for a usual code that stands apart, such as the age 999.

    It would be lost in the highest or lowest range. The second part has those codes.
    """
    numbers = read_numbers(values, missing)
    distinct = np.unique(numbers[~np.isnan(numbers)]).tolist()
    gaps: set = gap_codes(distinct)
    gaps.update(code for code, text in value_labels(values).items() if declines(text))
    codes = [number for number in distinct if number in gaps]
    numbers[np.isin(numbers, codes)] = np.nan
    return numbers, tuple(map(plain_label, codes))


def ranges(numbers: np.ndarray, weights: np.ndarray, n: int = N_RANGES) -> tuple[Range, ...]:
    """``n`` ranges with equal shares of the rows, or fewer if many rows are tied."""
    totals = pd.Series(weights).groupby(numbers).sum()
    values = totals.index.to_numpy()  # the different numbers, in order
    shares = totals.to_numpy() / totals.sum()
    quantiles = (shares.cumsum() - shares / 2).round(9)  # of the middle of each value's rows
    range_of = np.minimum((quantiles * n).astype(int), n - 1)
    found = []
    for k in np.unique(range_of):
        inside = range_of == k
        middle = np.average(quantiles[inside], weights=shares[inside])
        median = np.interp(middle, quantiles, values)
        found.append(Range(float(values[inside][0]), float(values[inside][-1]), float(median)))
    return tuple(found)


def bins(numbers: np.ndarray, cuts: Sequence[float]) -> tuple[Bin, ...]:
    """The bins between these cuts."""
    found = []
    for low, high in pairwise([-np.inf, *np.unique(cuts).tolist(), np.inf]):
        inside = numbers[(low <= numbers) & (numbers < high)]
        median = np.median(inside) if len(inside) else np.clip(0, low, high)
        found.append(Bin(low, high, float(median)))
    return tuple(found)


def code_numbers(numbers: np.ndarray, found: Sequence[Range]) -> np.ndarray:
    """The position of each number's range, or of the nearest, and -1 for NaN."""
    borders = [(lower.high + upper.low) / 2 for lower, upper in pairwise(found)]
    return np.where(np.isnan(numbers), -1, np.digitize(numbers, borders))
