"""The counts that the scores need: of one family, in several tables, or many at once."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lcd.data import Name, Table
from lcd.data.counting import count, number_cells
from lcd.names import ordered

MOST_CELLS = 10**250  # with more, a cell's share of the prior would round to zero
MOST_IN_A_PACK = 16  # columns. Constant ones would never fill it
WHICH_TABLE = ("which table",)  # the name of the column that tells stacked tables apart


def n_cells(table: Table, columns: Iterable[Name]) -> int:
    """How many configurations some columns have, shown or not."""
    return min(math.prod(len(table.labels_of[name]) for name in columns), MOST_CELLS)


def aligned(tables: Sequence[Table]) -> list[Table]:
    """The same rows, coded alike: a column has the categories that it has in any table."""
    labels: dict[Name, set] = defaultdict(set)
    for table in tables:
        for name, own in table.labels_of.items():
            labels[name].update(own)
    return [recoded(table, [ordered(labels[x]) for x in table.names]) for table in tables]


def recoded(table: Table, labels: Sequence[tuple]) -> Table:
    """Like ``Table.relabelled``, but it keeps the rows' order, and fractional counts."""
    return replace(table, codes=table.recoded(labels), labels=tuple(labels))


def stacked(tables: Sequence[Table], names: Sequence[Name]) -> Table:
    """Some columns of aligned tables, one under another, with the column ``WHICH_TABLE``."""
    blocks = []
    for number, table in enumerate(tables):
        where = list(map(table.index, names))
        blocks.append(np.insert(table.codes[:, where], 0, number, axis=1))
    labels = (tuple(range(len(tables))), *(table.labels[j] for j in where))
    counts = np.hstack([table.counts for table in tables], dtype=float)
    return Table((WHICH_TABLE, *names), labels, np.asfortranarray(np.vstack(blocks)), counts)


def family_counts(stack: Table, node: Name, parents: Sequence[Name]) -> tuple[np.ndarray, int]:
    """N_ijk as (tables, j, k), for the configurations j that any table shows, and q_i."""
    counts = count(stack, [WHICH_TABLE, node], parents)  # (j, tables, k)
    shown = counts.any(axis=(1, 2))
    return counts[shown].swapaxes(0, 1), n_cells(stack, parents)


class PackedColumns:
    """Counts one family against every column of a complete table, as the search asks.

    That would take a pass over the rows for each column. So neighbouring columns are packed
    into one wide column, whose counts are then summed back to theirs.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        # Without weights, bincount is faster.
        self._weights = None if (table.counts == 1).all() else table.counts.astype(float)
        room = int(np.clip(len(table.codes) // 64, 64, 1024))  # categories of a wide column
        self._width = max(room, *table.sizes)
        groups: list[list[Name]] = [[]]
        for name in table.names:
            wider = [*groups[-1], name]
            if n_cells(table, wider) > room or len(wider) > MOST_IN_A_PACK:
                groups.append([])
            groups[-1].append(name)
        self._packs = [self._pack(group) for group in groups if group]

    def worth_using(self, family_cells: int, n_wanted: int) -> bool:
        """Whether :meth:`against_all` beats counting ``n_wanted`` tables one by one."""
        few_empty_cells = family_cells * self._width <= max(4 * len(self.table.codes), 2**14)
        fits_in_memory = family_cells * sum(self.table.sizes) <= 2**23
        return few_empty_cells and fits_in_memory and 4 * n_wanted >= len(self._packs)

    def against_all(self, node: Name, parents: Sequence[Name]) -> np.ndarray:
        """Counts by (configuration of the parents, category of node, any column's category)."""
        cell, (q, r) = number_cells(self.table, [node], parents)
        cell *= self._width
        parts = []
        for packed, unpack in self._packs:
            flat = np.bincount(cell + packed, self._weights, q * r * self._width)
            wide = flat.reshape(q * r, -1)[:, : len(unpack)]
            parts.append(wide @ unpack)  # (family's cells, the members' categories)
        return np.hstack(parts).reshape(q, r, -1)

    def _pack(self, group: list[Name]) -> tuple[np.ndarray, np.ndarray]:
        """The wide column, and the 0/1 matrix from its categories to its members'."""
        packed, (_, *sizes) = number_cells(self.table, group)
        digits = np.indices(sizes).reshape(len(sizes), -1)  # (members, wide categories)
        blocks = [np.eye(size)[digit] for size, digit in zip(sizes, digits, strict=True)]
        return packed.astype(np.int16), np.hstack(blocks)
