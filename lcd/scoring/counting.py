"""Counting the cells of a family, in memory that follows the rows and not the cells.

Thirty binary parents have a billion configurations, but a table of n rows shows at most n
of them, and an unseen one adds nothing to a score. So whenever the cells outnumber the
rows we renumber those that occur.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from lcd.data import Name, Table


def n_configurations(table: Table, columns: Iterable[Name]) -> int:
    """How many combinations of categories the columns have, seen or not: q for parents."""
    return math.prod(table.sizes[table.index(name)] for name in columns)


def number_cells(
    columns: Iterable[tuple[np.ndarray, int]], n_rows: int
) -> tuple[np.ndarray, int]:
    """Give each row the number of its cell, from (codes, size) pairs. Also returns a bound."""
    cell, span = np.zeros(n_rows, dtype=np.intp), 1
    for codes, size in columns:
        if span * size >= 2**62:
            cell, span = _renumber(cell, span)
        cell *= size
        cell += codes
        span *= size
    return _renumber(cell, span) if span > max(n_rows, 256) else (cell, span)


def _renumber(cell: np.ndarray, span: int) -> tuple[np.ndarray, int]:
    seen, cell = np.unique(cell, return_inverse=True)
    return cell, len(seen)


def family_counts(tables: Sequence[Table], node: Name, parents: Sequence[Name]) -> np.ndarray:
    """N_ijk in tables that share one coding, as an array (table, configuration j, category k).

    Only the configurations that some table shows are listed. A table counts its rows that
    answer the whole family, so one that lacks a column gives zeros.

    Examples
    --------
    >>> from lcd.data import encode
    >>> table = encode(np.array([[0, 0], [0, 1], [1, 1], [1, 1]]))
    >>> family_counts([table], 1, [0]).tolist()
    [[[1.0, 1.0], [0.0, 2.0]]]
    """
    family = [*parents, node]
    sizes = [tables[0].sizes[tables[0].index(name)] for name in family]
    blocks, weights, owners = [], [], []
    for i, table in enumerate(tables):
        if all(name in table.names for name in family):
            block = table.codes.T[[table.names.index(name) for name in family]]
            answered = block.min(axis=0) >= 0
            blocks.append(block if answered.all() else block[:, answered])
            weights.append(table.counts[answered])
            owners.append(np.full(len(weights[-1]), i))
    codes = np.concatenate(blocks, axis=1)
    j, span = number_cells(zip(codes[:-1], sizes, strict=False), codes.shape[1])
    shape = (len(tables), span, sizes[-1])
    cell = (np.concatenate(owners) * span + j) * sizes[-1] + codes[-1]
    counts = np.bincount(cell, np.concatenate(weights), math.prod(shape)).reshape(shape)
    return counts[:, counts.any(axis=(0, 2))]


class Counter:
    """Counts on the distinct rows of one complete table, by column number.

    The search asks for one set of columns against each other column in turn. To answer in
    few passes over the rows, neighbouring columns are packed into one wide column, whose
    counts are then summed back to theirs.
    """

    def __init__(self, table: Table) -> None:
        self.sizes = table.sizes
        self.starts = np.cumsum([0, *table.sizes[:-1]])
        self._codes = np.ascontiguousarray(table.codes.T)
        self._n = len(table.counts)
        self._weights = None if (table.counts == 1).all() else table.counts.astype(float)
        self._width = int(np.clip(self._n // 64, 16, 1024))
        groups: list[list[int]] = []
        for v, size in enumerate(self.sizes):
            room = groups and len(groups[-1]) < 16  # constant columns never fill a pack
            if room and math.prod(self.sizes[u] for u in groups[-1]) * size <= self._width:
                groups[-1].append(v)
            else:
                groups.append([v])
        self._width = max(self._width, *self.sizes)
        self._packs = [self._pack(group) for group in groups]

    def cells(self, columns: Iterable[int]) -> tuple[np.ndarray, int]:
        """Each row's cell in the table of these columns, and a bound on the cell numbers."""
        return number_cells(((self._codes[v], self.sizes[v]) for v in columns), self._n)

    def counts(self, columns: Iterable[int]) -> np.ndarray:
        """The counts in the table of these columns, flat, perhaps without the empty cells."""
        return np.bincount(self.cells(columns)[0], self._weights)

    def worth_packing(self, n_cells: int, n_wanted: int) -> bool:
        """Whether :meth:`against_all` beats counting ``n_wanted`` tables one by one."""
        small = n_cells * self._width <= max(4 * self._n, 2**14)
        return small and n_cells * sum(self.sizes) <= 2**23 and 4 * n_wanted >= len(self._packs)

    def against_all(self, parents: Sequence[int], node: int) -> np.ndarray:
        """Counts by (configuration of the parents, category of node, any column's category)."""
        j, span = self.cells(parents)
        span *= self.sizes[node]
        cell = j * self.sizes[node] + self._codes[node]
        cell *= self._width
        index, parts = np.empty_like(cell), []
        for packed, unpack in self._packs:
            np.add(cell, packed, out=index)
            wide = np.bincount(index, self._weights, span * self._width)
            parts.append(wide.reshape(span, -1)[:, : len(unpack)] @ unpack)
        return np.hstack(parts).reshape(-1, self.sizes[node], sum(self.sizes))

    def _pack(self, group: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The wide column, and the 0/1 matrix from its categories to its members'."""
        sizes = [self.sizes[v] for v in group]
        packed = np.ravel_multi_index(tuple(self._codes[group]), sizes).astype(np.int16)
        digits = np.unravel_index(np.arange(math.prod(sizes)), sizes)
        return packed, np.hstack([np.eye(k)[d] for k, d in zip(sizes, digits, strict=True)])
