"""Exact inference for many rows at once, by passing messages along a junction tree.

A node is observed if the rows have a column of its name, and hidden otherwise. A row that
leaves a column blank gives no evidence there, which is what summing over the answer would do.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lcd.graphs import Network
from lcd.graphs.network import cliques
from lcd.names import Name
from lcd.network.conditionals import TINY

Tables = Mapping[Name, np.ndarray]
_CHUNK_CELLS = 200_000  # worked on together: bounds the memory, and stays in cache


class Answers:
    """The distinct patterns of some columns. ``index`` gives each row's pattern."""

    def __init__(self, columns: Sequence[np.ndarray], sizes: Sequence[int]) -> None:
        key = np.zeros(len(columns[0]), dtype=np.int64)
        for column, size in zip(columns, sizes, strict=True):
            if key.max() > 2**50:  # renumber the patterns so far, before the key overflows
                key = pd.factorize(key)[0]
            key = key * (size + 1) + column + 1
        self.index = pd.factorize(key)[0]
        example = np.empty(self.index.max() + 1, dtype=np.intp)
        example[self.index] = np.arange(len(self.index))
        patterns, self.starts = np.array([c[example] for c in columns]), np.cumsum([0, *sizes])
        column, pattern = np.nonzero(patterns >= 0)
        cells = (pattern, patterns[column, pattern] + self.starts[column])
        shape = (len(example), sum(sizes))
        #: Patterns by categories, with the columns side by side: 1 where given.
        self.marks: Any = csr_array((np.ones(len(pattern)), cells), shape=shape)
        self._transposed = self.marks.T

    def likelihood(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """P(pattern | state) over its largest value, and the logarithm of that value."""
        logs = np.ascontiguousarray((self.marks @ np.log(np.maximum(table.T, TINY))).T)
        top = logs.max(axis=0)
        return np.exp(logs - top), top

    def tally(self, weights: np.ndarray) -> list[np.ndarray]:
        """From weights of (states, rows), each column's counts of (states, categories)."""
        by_pattern = np.array([np.bincount(self.index, state) for state in weights])
        counts = (self._transposed @ by_pattern.T).T
        return [counts[:, a:b] for a, b in zip(self.starts, self.starts[1:], strict=False)]


class Inference:
    """Posteriors in one DAG for one set of rows, under tables that may change.

    A column with one parent and no child is a leaf: its evidence is handed to that parent. The
    other nodes make up the tree.
    """

    def __init__(self, network: Network, names: Sequence[Name], codes: np.ndarray) -> None:
        self.sizes, self.n = network.sizes, len(codes)
        columns = {v: codes[:, j] for j, v in enumerate(names) if v in network.parents}
        inner = {p for parents in network.parents.values() for p in parents}
        inner |= {v for v, ps in network.parents.items() if v not in columns or len(ps) != 1}
        self.families = {v: (*ps, v) for v, ps in network.parents.items() if v in inner}
        self.leaves: dict[Name, list[Name]] = {}
        for v, parents in network.parents.items():
            if v not in inner:
                self.leaves.setdefault(parents[0], []).append(v)
        self.answers = {
            v: Answers([columns[x] for x in xs], [self.sizes[x] for x in xs])
            for v, xs in self.leaves.items()
        }
        self._observed = {v: column for v, column in columns.items() if v in inner}

        self._cliques = cliques(list(self.families.values()), self.sizes)
        order = list(self._cliques)
        self._home = {v: min(family, key=order.index) for v, family in self.families.items()}
        cells = sum(math.prod(self._shape(c, c)) for c in self._cliques.values())
        self._chunk = max(_CHUNK_CELLS // cells, 256)

    def evidence(self, tables: Tables) -> tuple[dict[Name, np.ndarray], np.ndarray]:
        """What each row says of each node's states, scaled, and the logs of the scales."""
        evidence, logs = {}, np.zeros(self.n)
        for v in self.families:
            if v in self.leaves:
                answers = self.answers[v]
                found, top = answers.likelihood(np.hstack([tables[x] for x in self.leaves[v]]))
                evidence[v] = found.take(answers.index, axis=1)
                logs += top[answers.index]
            else:
                evidence[v] = np.ones((self.sizes[v], self.n))
            if v in self._observed:
                given = self._observed[v]
                evidence[v] *= (given == np.arange(self.sizes[v])[:, None]) | (given < 0)
        return evidence, logs

    def log_likelihoods(self, tables: Tables) -> np.ndarray:
        """The logarithm of each row's probability."""
        return np.concatenate([logs for _, logs, _ in self._collect(tables)])

    def posteriors(self, tables: Tables) -> dict[Name, np.ndarray]:
        """P(state | row) as (states, rows), for each node that is not a leaf."""
        return self.expect(tables, np.ones(self.n))[2]

    def expect(
        self, tables: Tables, counts: np.ndarray
    ) -> tuple[float, dict[Name, np.ndarray], dict[Name, np.ndarray]]:
        """The E step: the log-likelihood, every table's expected counts, and the posteriors."""
        posteriors = {v: np.empty((self.sizes[v], self.n)) for v in self.families}
        totals = {v: np.zeros(self._shape(c, c)) for v, c in self._cliques.items()}
        log_likelihood = 0.0
        for rows, logs, beliefs in self._distribute(tables):
            log_likelihood += logs @ counts[rows]
            for v in self._cliques:
                posteriors[v][:, rows] = _sum_to(beliefs[v], self._cliques[v], [v])
                flat = beliefs[v].reshape(totals[v].size, -1)
                totals[v] += (flat @ counts[rows]).reshape(totals[v].shape)
        expected = {}
        for v, home in self._home.items():
            clique = self._cliques[home]
            axes = [clique.index(u) for u in self.families[v]]
            expected[v] = np.einsum(totals[home], [*range(len(clique))], axes)  # type: ignore
        for v, leaves in self.leaves.items():
            expected |= zip(leaves, self.answers[v].tally(posteriors[v] * counts), strict=True)
        return float(log_likelihood), expected, posteriors

    def family_posteriors(self, tables: Tables) -> dict[Name, np.ndarray]:
        """P(parents, node | row), with the rows last, for each node that is not a leaf."""
        parts, found = [beliefs for _, _, beliefs in self._distribute(tables)], {}
        for v, home in self._home.items():
            clique = self._cliques[home]
            axes: Any = [*(clique.index(u) for u in self.families[v]), len(clique)]
            sums = [np.einsum(part[home], [*range(len(clique) + 1)], axes) for part in parts]
            found[v] = np.concatenate(sums, axis=-1)
        return found

    def _distribute(
        self, tables: Tables
    ) -> Iterator[tuple[slice, np.ndarray, dict[Name, np.ndarray]]]:
        """Pass the messages back. Yields rows, their logs, and each P(clique | row)."""
        for rows, logs, beliefs in self._collect(tables):
            for v, (_, *rest) in reversed(self._cliques.items()):
                if rest:  # P(v | rest) times the finished P(rest)
                    beliefs[v] *= _sum_to(beliefs[rest[0]], self._cliques[rest[0]], rest)
            yield rows, logs, beliefs

    def _collect(
        self, tables: Tables
    ) -> Iterator[tuple[slice, np.ndarray, dict[Name, np.ndarray]]]:
        """Sum out the nodes in turn. Yields rows, their logs, and each P(v | its clique)."""
        potentials = {v: np.ones((*self._shape(c, c), 1)) for v, c in self._cliques.items()}
        for v, home in self._home.items():
            family, clique = self.families[v], self._cliques[home]
            table = tables[v].transpose([family.index(u) for u in clique if u in family])
            potentials[home] *= table.reshape(*self._shape(family, clique), 1)
        evidence, logs = self.evidence(tables)
        for first in range(0, self.n, self._chunk):
            rows = slice(first, first + self._chunk)
            beliefs = {
                v: potentials[v] * evidence[v][:, rows].reshape(*self._shape([v], clique), -1)
                for v, clique in self._cliques.items()
            }
            for v, (_, *rest) in self._cliques.items():
                message = beliefs[v].sum(axis=0) + 1e-300
                beliefs[v] /= message
                scale = message.reshape(-1, message.shape[-1]).sum(axis=0)
                logs[rows] += np.log(scale)
                if rest:
                    shape = self._shape(rest, self._cliques[rest[0]])
                    beliefs[rest[0]] *= (message / scale).reshape(*shape, -1)
            yield rows, logs[rows], beliefs

    def _shape(self, present: Sequence[Name], clique: Sequence[Name]) -> list[int]:
        return [self.sizes[v] if v in present else 1 for v in clique]


def _sum_to(array: np.ndarray, clique: Sequence[Name], kept: Sequence[Name]) -> np.ndarray:
    axes = tuple(i for i, v in enumerate(clique) if v not in kept)
    return array.sum(axis=axes) if axes else array
