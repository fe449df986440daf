"""How much each line of a table counts: its frequency, its weight, its unit and its stratum."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy import sparse

from lcd.data.column import code_column
from lcd.data.design import Design
from lcd.data.labels import plain_label
from lcd.data.numbers import read_numbers
from lcd.data.table import Data, Table, as_frame, check_columns, column_names
from lcd.data.warning import DataError
from lcd.names import Name

#: A column's name, or a value for each line. Units and strata are given as weights are.
Weights: TypeAlias = Name | Sequence[float] | np.ndarray | pd.Series


class Sampling(NamedTuple):
    """The arguments of a call that say how its lines were sampled."""

    counts: Name | None = None
    weights: Weights = None
    units: Weights = None
    strata: Weights = None

    def columns(self, data: Data) -> dict[Name, str]:
        """The role of each column that is named here, and so is no variable by default."""
        roles: dict[Name, str] = {}
        for role, given in self._asdict().items():
            if isinstance(given, pd.Series) and given.name in column_names(data):
                given = given.name if given.equals(as_frame(data)[given.name]) else None
            if given is None or is_list_like(given):
                continue
            if given in roles:
                raise ValueError(f"Column {given!r} holds the {roles[given]} already.")
            roles[given] = role
        return roles

    def lines(self, frame: pd.DataFrame) -> Table:
        """A table with no columns yet, and a row for each line of the frame, in its order."""
        check_columns(list(self.columns(frame)), list(frame))
        people = read_counts(frame, self.counts)
        weights = np.ones(len(frame))
        if self.weights is not None:
            weights = _read_weights(_values_of(frame, self.weights, "weights"), people)
        no_codes = np.empty((len(frame), 0), np.int16)
        design = None
        if self.units is not None or self.strata is not None:
            design = self._design(frame, people, weights)
        elif np.isin(weights, [0, 1]).all():  # equal weights are no weights
            return Table((), (), no_codes, people * (weights == 1))
        return Table((), (), no_codes, people * weights, people * weights**2, people, design)

    def _design(self, frame: pd.DataFrame, people: np.ndarray, weights: np.ndarray) -> Design:
        """Without units, each person is one. Units of two strata may share a name."""
        line = np.repeat(np.arange(len(frame)), people)  # of each person
        given = np.full(len(frame), "all") if self.strata is None else self.strata
        strata = _values_of(frame, given, "strata").iloc[line]
        stratum = _numbered(strata, "stratum")
        unit = np.arange(len(line))
        if self.units is not None:
            unit = _numbered(_values_of(frame, self.units, "units").iloc[line], "sampling unit")
        pairs = np.column_stack([stratum, unit])
        _, first, unit = np.unique(pairs, axis=0, return_index=True, return_inverse=True)

        is_alone = np.bincount(stratum[first])[stratum] == 1
        if is_alone.any():
            raise ValueError(
                f"In {strata.name!r}, the stratum {plain_label(strata[is_alone].iloc[0])!r} "
                "has only one sampling unit, so its variance is unknown. Merge it with a "
                "similar stratum, or give smaller units."
            )
        shape = (len(frame), len(first))
        return Design(sparse.csr_array((weights[line], (line, unit)), shape), stratum[first])


def read_counts(frame: pd.DataFrame, counts: Name | None) -> np.ndarray:
    """How many people each line stands for. A blank line stands for none."""
    is_blank = frame.isna().all(axis=1).to_numpy()
    if counts is None:
        return np.where(is_blank, 0, 1)
    numbers = pd.to_numeric(frame[counts], errors="coerce").to_numpy(float, na_value=np.nan)
    numbers = np.where(is_blank, 0, numbers)
    is_count = (numbers >= 0) & (numbers < 2**53) & (numbers == np.round(numbers))
    if not is_count.all():
        raise DataError(
            f"The counts in column {counts!r} must be whole numbers, zero or more, but one is "
            f"{frame[counts][~is_count].tolist()[0]!r}. If they are survey weights, give them "
            "as weights.",
            see=["weights"],
        )
    return numbers.astype(np.int64)


def _read_weights(values: pd.Series, people: np.ndarray) -> np.ndarray:
    """Each line's survey weight, as a share of the largest. A line of nobody needs none."""
    numbers = np.where(people > 0, read_numbers(values, ()), 0)
    is_bad = ~(numbers >= 0)
    if is_bad.any():
        raise ValueError(
            f"The weight in {values.name!r} of row {values.index[is_bad][0]} is negative or "
            "missing. Correct it, or leave the row out."
        )
    return numbers / (numbers.max(initial=0) or 1)


def _numbered(column: pd.Series, role: str) -> np.ndarray:
    """Number a column's labels in their sorted order, so that the rows' order has no effect."""
    codes, _ = code_column(column, (), most=np.inf)
    if -1 in codes:
        raise ValueError(
            f"The {role} of row {column.index[codes.argmin()]} is missing in {column.name!r}. "
            "Fill it in, or leave the row out."
        )
    return codes


def _values_of(frame: pd.DataFrame, given: Weights, role: str) -> pd.Series:
    if not is_list_like(given):
        return frame[given]
    if np.asarray(given).shape != (len(frame),):
        raise ValueError(
            f"Give {role} for each of the {len(frame):,} rows, or name their column."
        )
    # A Series is matched to the rows by its index, as pandas does everywhere.
    return pd.Series(given, frame.index, name=getattr(given, "name", None) or role)
