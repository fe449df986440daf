"""What the rank tests ask of their input: its limits, and a coding that ignores the labels."""

from collections.abc import Sequence
from math import prod
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from lcd.data import Table
from lcd.names import Name

MAX_TEST_CELLS = 100_000
MAX_TEST_PARAMETERS = 2_500
ROWS_PER_CELL = 10  # with fewer, on average, a table is sparse


def corrected_level(alpha: float, correction: str | None, n_tests: int) -> float:
    """Return the level for each of `n_tests` tests."""
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise ValueError(f"alpha must be a number between 0 and 1, not {alpha!r}.")
    if correction not in ("bonferroni", None):
        raise ValueError(f"correction must be 'bonferroni' or None, not {correction!r}.")
    return float(alpha / max(n_tests, 1) if correction else alpha)


def check_size(columns: Sequence[Name], sizes: Sequence[int], rank: int) -> None:
    """Refuse a test that is past the limits."""
    if not within_limits(sizes, rank):
        raise ValueError(
            f"Testing rank {rank} on the columns {list(columns)} takes {prod(sizes):,} cells "
            f"and {rank * sum(sizes):,} parameters; the limits are {MAX_TEST_CELLS:,} and "
            f"{MAX_TEST_PARAMETERS:,}. Merge categories, or use fewer columns or a lower rank."
        )


def within_limits(sizes: Sequence[int], rank: int) -> bool:
    """Say whether a test of this rank on a table of this shape is within the limits."""
    return prod(sizes) <= MAX_TEST_CELLS and rank * sum(sizes) <= MAX_TEST_PARAMETERS


class Tabulator:
    """Contingency tables of the complete rows, with each column's commonest category first.

    Random starts are drawn by position, so this order keeps every fit the same however the
    categories were labelled. Categories that no complete row shows are left out.
    """

    def __init__(self, table: Table) -> None:
        self.n_rows = table.n_rows
        self.order: dict[Name, NDArray[np.intp]] = {}
        self._counts = np.asarray(table.counts, dtype=float)
        self._codes: dict[Name, NDArray[np.int32]] = {}
        totals = [
            np.bincount(codes, self._counts, size)
            for codes, size in zip(table.codes.T, table.sizes, strict=True)
        ]
        # Equally common categories are told apart by how common their rows' other answers are.
        company = self._counts * sum(
            total[codes] for total, codes in zip(totals, table.codes.T, strict=True)
        )
        for name, codes, total in zip(table.names, table.codes.T, totals, strict=True):
            order = np.lexsort((np.bincount(codes, company, len(total)), -total))
            self.order[name] = order[: np.count_nonzero(total)]
            self._codes[name] = np.argsort(order).astype(np.int32)[codes]

    def shape(self, columns: Sequence[Name]) -> tuple[int, ...]:
        """Return the numbers of categories of these columns."""
        return tuple(len(self.order[column]) for column in columns)

    def count(self, columns: Sequence[Name]) -> NDArray[np.float64]:
        """Return the contingency table of these columns."""
        shape = self.shape(columns)
        cells = self._codes[columns[0]].copy()
        for column, size in zip(columns[1:], shape[1:], strict=True):
            cells *= size
            cells += self._codes[column]
        return np.bincount(cells, self._counts, prod(shape)).astype(float).reshape(shape)
