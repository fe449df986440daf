"""What the rank tests ask of their input: its limits, and a coding that ignores the labels."""

from collections.abc import Iterable, Sequence
from math import prod
from numbers import Real

import numpy as np

from lcd.data import Table
from lcd.names import Name
from lcd.options import check_choice
from lcd.papers.algorithm_1 import Columns

MAX_TEST_CELLS = 100_000
MAX_TEST_PARAMETERS = 2_500
ROWS_PER_CELL = 10  # with fewer, on average, a table is sparse


def corrected_level(alpha: float, correction: str | None, n_tests: int) -> float:
    """Return the level for each of `n_tests` tests."""
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise ValueError(f"alpha must be a number between 0 and 1, not {alpha!r}.")
    check_choice("correction", correction, ("bonferroni", None))
    return float(alpha / max(n_tests, 1) if correction else alpha)


def as_columns(given: Iterable[Name] | Name) -> Columns:
    """Read an argument that is one column's name, or several."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return (given,)
    return tuple(given)


def commonest_first(table: Table) -> Table:
    """Recode complete rows with each column's commonest category first, and none unused.

    Random starts are drawn by position, so this keeps every fit the same however the categories
    were labelled.
    """
    totals = [table.contingency([name]) for name in table.names]
    # Equally common categories are told apart by how common their rows' other answers are.
    commonness = np.zeros(len(table.codes))
    for codes, total in zip(table.codes.T, totals, strict=True):
        commonness += table.counts * total[codes]
    labels = []
    for codes, total, old_labels in zip(table.codes.T, totals, table.labels, strict=True):
        tie_break = np.bincount(codes, commonness, len(total))
        order = np.lexsort((tie_break, -total))
        labels.append(tuple(old_labels[code] for code in order if total[code]))
    return table.relabelled(labels)


def smallest_first(table: Table) -> Columns:
    """The columns that vary, from the fewest categories to the most."""
    by_size = np.argsort(table.sizes, stable=True)
    return tuple(table.names[j] for j in by_size if table.sizes[j] > 1)


def shape_of(table: Table, columns: Sequence[Name]) -> tuple[int, ...]:
    """Return the numbers of categories of these columns."""
    return tuple(len(table.labels_of[column]) for column in columns)


def is_sparse(table: Table, columns: Sequence[Name]) -> bool:
    """Say whether these columns have too few rows a cell for the chi-squared approximation."""
    return table.n_rows < ROWS_PER_CELL * prod(shape_of(table, columns))


def within_limits(shape: Sequence[int], rank: int) -> bool:
    """Say whether a test of this rank on a table of this shape is within the limits."""
    return prod(shape) <= MAX_TEST_CELLS and rank * sum(shape) <= MAX_TEST_PARAMETERS


def check_size(table: Table, columns: Sequence[Name], rank: int) -> None:
    """Refuse a test that is past the limits."""
    shape = shape_of(table, columns)
    if not within_limits(shape, rank):
        raise ValueError(
            f"Testing rank {rank} on the columns {list(columns)} takes {prod(shape):,} cells "
            f"and {rank * sum(shape):,} parameters; the limits are {MAX_TEST_CELLS:,} and "
            f"{MAX_TEST_PARAMETERS:,}. Merge categories, or use fewer columns or a lower rank."
        )
