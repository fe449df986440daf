"""The one counter: how many rows of a table fall in each cell of some of its columns."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lcd.names import Name

if TYPE_CHECKING:
    from lcd.data.table import Table


def count(table: "Table", columns: Sequence[Name], given: Sequence[Name] = ()) -> np.ndarray:
    """Counts as (configuration of ``given``, an axis for each column), of rows that answer all.

    Configurations of ``given`` that no row has may be left out, so it may have many columns.
    """
    cell, shape = number_cells(table, columns, given)
    n_cells = math.prod(shape)
    if table.has_gaps:
        for name in (*given, *columns):
            is_gap = table.codes[:, table.position[name]] < 0
            cell[is_gap] = n_cells  # a spare cell, which is quicker than a copy
    return np.bincount(cell, table.counts, n_cells + 1)[:-1].reshape(shape)


def number_cells(
    table: "Table", columns: Sequence[Name], given: Sequence[Name] = ()
) -> tuple[np.ndarray, list[int]]:
    """Each row's place in those counts if they are laid flat, and their shape.

    Each column adds a digit. Thirty binary columns have a billion configurations, of which n
    rows show at most n. So when there get to be many, we renumber those that occur.
    """
    most = max(8 * len(table.codes), 2**12)  # until then, empty cells cost less than sorting
    n_cells = math.prod(len(table.labels_of[name]) for name in (*given, *columns))
    dtype = np.int16 if n_cells < 2**15 else np.intp  # the smaller is quicker
    cell: np.ndarray = np.zeros(len(table.codes), dtype)
    shape = [1]
    for name in (*given, *columns):
        j = table.position[name]
        cell *= table.sizes[j]
        cell += table.codes[:, j]
        if name in given:
            shape[0] *= table.sizes[j]
        else:
            shape.append(table.sizes[j])
        if shape[0] > most:
            shown, cell = np.unique(cell, return_inverse=True)
            shape[0] = len(shown)
    return cell.astype(np.intp, copy=False), shape
