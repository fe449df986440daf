"""Coded categorical columns, kept as distinct rows with counts."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from lcd.data.counting import count
from lcd.data.design import Design
from lcd.data.warning import DataError, warn
from lcd.names import Name, listing, ordered

MAX_CELLS = 10_000_000
MAX_COLUMNS = 1_000

Labels = tuple[Hashable, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """What ``encode`` returns. Columns and rows are sorted, so their first order is forgotten.

    ``codes[i, j]`` is the position in ``labels[j]`` of distinct row i's answer to column j,
    or -1 if it is missing, and ``counts[i]`` is how often that row occurs.

    With survey weights, ``counts[i]`` is the sum of the weights of the ``people[i]`` who gave
    that row, and ``squares[i]`` the sum of their squares. The weights are scaled so that both
    add up to the effective sample size (Kish 1965). Without weights, those two are None.
    A table with sampling units or strata has a ``design``, and always has weights.

    ``stated`` names the columns whose labels are known to run from low to high, and
    ``off_scale`` has the answers that were taken as missing because they have no place there.
    """

    names: tuple[Name, ...]
    labels: tuple[Labels, ...]
    codes: np.ndarray
    counts: np.ndarray
    squares: np.ndarray | None = None
    people: np.ndarray | None = None
    design: Design | None = None
    stated: frozenset[Name] = frozenset()
    off_scale: Mapping[Name, Labels] = field(default_factory=dict)

    def gathered(self) -> Table:
        """The same people, with equal rows merged and sorted, and no row that counts for 0."""
        kept = np.flatnonzero(self.counts > 0)
        codes, place = _distinct_rows(self.codes.T.take(kept, axis=1), self.sizes)
        counts = np.bincount(place, self.counts[kept])
        if self.squares is None or not len(kept):
            counts = counts.astype(np.int64)
            return replace(
                self, codes=codes, counts=counts, squares=None, people=None, design=None
            )

        merging = sparse.csr_array(
            (np.ones_like(kept), (place, kept)), (len(codes), len(self.codes))
        )
        squares = merging @ self.squares
        scale = counts.sum() / squares.sum()
        design = self.design
        if design is not None:
            design = replace(design, weights=scale * merging @ design.weights)
        return replace(
            self,
            codes=codes,
            counts=counts * scale,
            squares=squares * scale**2,
            people=merging @ self.people,
            design=design,
        )

    @property
    def headcounts(self) -> np.ndarray:
        """How many people gave each row, whatever their weights."""
        return self.counts if self.people is None else self.people

    @cached_property
    def n_rows(self) -> int:
        """The number of people."""
        return int(self.headcounts.sum())

    @cached_property
    def total(self) -> float:
        """The sum of ``counts``: ``n_rows``, or with weights the effective sample size."""
        return self.counts.sum().item()

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Those of a standard error: infinite, unless it rests on sampling units."""
        return math.inf if self.design is None else self.design.degrees_of_freedom

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The number of categories of each column."""
        return tuple(map(len, self.labels))

    @cached_property
    def has_gaps(self) -> bool:
        return bool((self.codes < 0).any())

    @cached_property
    def position(self) -> dict[Name, int]:
        """Where each column stands, for names that are known to be columns."""
        return {name: j for j, name in enumerate(self.names)}

    @cached_property
    def labels_of(self) -> dict[Name, Labels]:
        """Each column's labels, by its name."""
        return dict(zip(self.names, self.labels, strict=True))

    def index(self, name: Name) -> int:
        """The position of a column."""
        check_known([name], self.names)
        return self.position[name]

    def with_codes(
        self, names: Iterable[Name], labels: Iterable[Labels], codes: np.ndarray
    ) -> Table:
        """The same people and design, with other columns. ``codes`` has a row for each row.

        The rows keep their places, so some may now be equal. ``gathered`` merges those.
        """
        return replace(self, names=tuple(names), labels=tuple(labels), codes=codes)

    def rows(self, keep: np.ndarray) -> Table:
        """The table of the distinct rows that ``keep`` marks."""
        counts = np.zeros_like(self.counts)
        counts[keep] = self.counts[keep]
        return replace(self, counts=counts).gathered()

    def select(self, columns: Iterable[Name]) -> Table:
        """The table of some columns. Rows that answer none of them stay, as missing."""
        names = ordered(set(columns))
        where = [self.index(name) for name in names]
        labels = [self.labels[j] for j in where]
        return self.with_codes(names, labels, self.codes[:, where]).gathered()

    def complete(self, *, where: str = "") -> Table:
        """The rows with no missing answer, with a warning if that loses any.

        Categories that only the lost rows had are forgotten. A column that never varies costs
        no rows. ``where`` opens the message, to say which of several tables is meant.
        """
        table = self.settled()
        is_gap = table.codes < 0
        keep = is_gap.sum(axis=1) == 0
        if keep.all():
            return table
        gaps = table.headcounts @ is_gap
        worst = listing([table.names[j] for j in np.argsort(-gaps, stable=True) if gaps[j]], 3)
        if not keep.any():
            raise DataError(
                f"{where}No row answers every column, and this method needs complete rows. "
                f"Drop the columns with the most missing answers: {worst}.",
                see=["drop"],
            )
        n_kept = table.headcounts[keep].sum()
        warn(
            f"{where}Using the {n_kept:,} complete rows of {table.n_rows:,}. "
            f"The columns with the most missing answers: {worst}."
        )
        return table.rows(keep).trimmed()

    def settled(self) -> Table:
        """Without the empty columns, and with no gaps in those that have only one answer."""
        empty = [name for name in self.names if not self.labels_of[name]]
        if empty:
            warn(f"Setting aside {listing(empty)}, which nobody answered.")
            return self.select(set(self.names) - set(empty)).settled()
        constant = (self.codes < 0).any(axis=0) & (np.array(self.sizes) == 1)
        if not constant.any():
            return self
        if constant.sum() > 1:
            warn(
                f"Columns {listing(self.names[j] for j in np.flatnonzero(constant))} each have "
                "one answer and blanks, so they say nothing. If they are tick boxes, fill the "
                "blanks with a label such as 'no'."
            )
        codes = np.where(constant, 0, self.codes).astype(self.codes.dtype)
        return replace(self, codes=codes).gathered()

    def trimmed(self) -> Table:
        """The same rows, without the categories that none of them has."""
        used = []
        for column, labels in zip(self.codes.T, self.labels, strict=True):
            used.append(tuple(labels[code] for code in np.unique(column) if code >= 0))
        return self.relabelled(used)

    def relabelled(self, labels: Sequence[Labels]) -> Table:
        """The same answers, coded by their positions in other lists of labels."""
        return self.with_codes(self.names, labels, self.recoded(labels)).gathered()

    def recoded(self, labels: Sequence[Labels]) -> np.ndarray:
        """Those codes alone, with the rows in this table's order."""
        codes = np.empty_like(self.codes, order="F")
        for j, new in enumerate(labels):
            codes[:, j] = recode(self.codes[:, j], self.labels[j], new)
        return codes

    def contingency(self, columns: Sequence[Name]) -> np.ndarray:
        """Counts with one axis per column, in the order given, of the rows that answer all."""
        n_cells = math.prod(self.sizes[self.index(name)] for name in columns)
        if n_cells > MAX_CELLS:
            raise ValueError(
                f"The table of {listing(columns)} would have {n_cells:,} cells; "
                f"the limit is {MAX_CELLS:,}. Use fewer columns, or merge categories."
            )
        return count(self, columns)[0].astype(self.counts.dtype)

    def resample(self, rng: np.random.Generator) -> Table:
        """A bootstrap sample of the people, or of the sampling units, under the same coding."""
        order = self._label_free_order
        drawn = np.empty_like(self.counts)
        if self.squares is None:
            drawn[order] = rng.multinomial(self.n_rows, self.counts[order] / self.n_rows)
            return replace(self, counts=drawn).gathered()

        mean_weight = self.squares / self.counts
        design = self.design
        if design is None:
            # Each row keeps the mean and the variance that drawing its people would give it.
            drawn[order] = rng.poisson((self.counts / mean_weight)[order])
            counts = drawn * mean_weight
        else:
            factors = design.draw_units(rng)
            counts = design.weights @ factors
            # A unit drawn twice adds its variance twice, and not four times.
            design = replace(design, weights=(design.weights * np.sqrt(factors)).tocsr())
        sample = replace(self, counts=counts, squares=counts * mean_weight, design=design)
        return sample.gathered()

    @cached_property
    def _label_free_order(self) -> np.ndarray:
        """The rows sorted by a hash of counts alone, so relabelling keeps the resamples."""
        key = _scrambled(self.headcounts.astype(np.uint64))
        for _ in range(3):  # a category is known by its rows, and a row by its categories
            for column, size in zip(self.codes.T, self.sizes, strict=True):
                if size > 1:
                    category = np.zeros(size + 1, dtype=np.uint64)  # the last is "missing"
                    np.add.at(category, column, key)
                    key = _scrambled(key + _scrambled(category)[column])
        return np.argsort(key, kind="stable")

    def to_frame(self) -> pd.DataFrame:
        """One row per observation, with the labels restored and without its weight."""
        rows = np.repeat(self.codes, self.headcounts, axis=0)
        columns = map(pd.Categorical.from_codes, rows.T, map(list, self.labels))
        return pd.DataFrame(dict(zip(self.names, columns, strict=True)))

    def check_rows(self) -> None:
        """Refuse to go on if the rows were not kept."""

    def __repr__(self) -> str:
        return f"Table({self.n_rows:,} rows; columns {listing(self.names)})"


Data: TypeAlias = pd.DataFrame | np.ndarray | Table  # what the calls take


def as_frame(data: object) -> pd.DataFrame:
    """A DataFrame, from one, from a dict of columns or from a 2-D array."""
    if isinstance(data, pd.DataFrame):
        return data
    if not isinstance(data, Mapping) and np.asarray(data).ndim != 2:
        raise ValueError(
            "Expected a DataFrame or a 2-D array with one column per variable. Read a file "
            "first, with lcd.read or pandas.read_csv."
        )
    return pd.DataFrame(data)


def column_names(data: Data) -> list[Name]:
    return list(data.names if isinstance(data, Table) else as_frame(data))


def check_known(wanted: Iterable[Name], present: Sequence[Name]) -> None:
    """Refuse a name that is not a column."""
    unknown = [name for name in wanted if name not in present]
    if unknown:
        raise ValueError(
            f"There is no column {listing(unknown)}. The columns are {listing(present, 12)}."
        )


def check_columns(wanted: Sequence[Name], present: list[Name]) -> None:
    """Refuse too many columns, and any name that does not pick exactly one."""
    if len(wanted) > MAX_COLUMNS:
        raise ValueError(
            f"The table has {len(wanted):,} columns; the limit is {MAX_COLUMNS:,}. "
            "Choose some, and check that rows are observations and columns are variables."
        )
    check_known(wanted, present)
    for name in wanted:
        if present.count(name) > 1:
            raise ValueError(
                f"Duplicate column name {name!r}. Rename or drop one of the columns."
            )
        if wanted.count(name) > 1:
            raise ValueError(f"Column {name!r} is listed twice. Name each column once.")


def recode(codes: np.ndarray, old: Iterable[Hashable], new: Iterable[Hashable]) -> np.ndarray:
    """Turn positions in ``old`` into positions in ``new``, and -1 where there is none."""
    position = {label: code for code, label in enumerate(new)}
    new_codes = [position.get(label, -1) for label in old]
    return np.array([*new_codes, -1], dtype=np.int32)[codes]  # -1 picks the last


def _distinct_rows(columns: np.ndarray, sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of some columns, in sorted order, and each row's place among them.

    A row is read as one number, with a digit for each column.
    """
    number = np.zeros(columns.shape[1], dtype=np.int64)
    bound = 1
    for column, size in zip(columns, sizes, strict=True):
        base = size + 1  # one more for "missing"
        if bound * base >= 2**63:  # renumber the rows so far, before the numbers overflow
            seen, number = np.unique(number, return_inverse=True)
            bound = len(seen)
        number = number * base + (column + 1)
        bound *= base
    _, first, place = np.unique(number, return_index=True, return_inverse=True)
    return columns.take(first, axis=1).T, place  # each column contiguous


def _scrambled(values: np.ndarray) -> np.ndarray:
    """A multiplicative hash of 64-bit numbers."""
    values = values * np.uint64(0x9E3779B97F4A7C15)
    return values ^ (values >> np.uint64(29))
