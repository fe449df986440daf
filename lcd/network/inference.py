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
_MOST_CASES = 10  # to a row, on average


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

    A column with no child and one hidden parent is a leaf: its evidence is handed to that
    parent. Any other column is looked up row by row, so that it adds nothing to the cliques,
    and a row that leaves it blank is split into a *case* for each answer. The hidden nodes make
    up the tree, with those columns that would split the rows too far.
    """

    def __init__(self, network: Network, names: Sequence[Name], codes: np.ndarray) -> None:
        self.sizes, self.n = network.sizes, len(codes)
        columns = {v: codes[:, j] for j, v in enumerate(names) if v in network.parents}
        inner = {p for parents in network.parents.values() for p in parents}
        inner |= {
            v
            for v, ps in network.parents.items()
            if v not in columns or len(ps) != 1 or ps[0] in columns
        }
        self.families = {v: (*ps, v) for v, ps in network.parents.items() if v in inner}
        self.leaves: dict[Name, list[Name]] = {}
        for v, parents in network.parents.items():
            if v not in inner:
                self.leaves.setdefault(parents[0], []).append(v)
        self.answers = {
            v: Answers([columns[x] for x in xs], [self.sizes[x] for x in xs])
            for v, xs in self.leaves.items()
        }
        self._columns = columns
        self._row, self._known = np.arange(self.n), dict[Name, np.ndarray]()
        for v in sorted(filter(inner.__contains__, columns), key=lambda v: -self.sizes[v]):
            case, states = split_gaps(columns[v][self._row], self.sizes[v])
            if len(case) <= _MOST_CASES * self.n:
                self._known = {u: known[case] for u, known in self._known.items()} | {v: states}
                self._row = self._row[case]
        self._first = np.searchsorted(self._row, np.arange(self.n))

        self._scopes = {
            v: tuple(u for u in family if u not in self._known)
            for v, family in self.families.items()
        }
        self._cliques = cliques(list(self._scopes.values()), self.sizes)
        order = list(self._cliques)
        self._home = {v: min(us, key=order.index) for v, us in self._scopes.items() if us}
        self._looked_up = [v for v in self.families if self._scopes[v] != self.families[v]]
        cells = sum(math.prod(self._shape(c, c)) for c in self._cliques.values())
        self._chunk = max(_CHUNK_CELLS // max(cells, 1), 256)

    def evidence(self, tables: Tables) -> tuple[dict[Name, np.ndarray], np.ndarray]:
        """What each row says of each node of the tree, scaled, and the logs of the scales."""
        evidence, logs = {}, np.zeros(self.n)
        for v in self._cliques:
            if v in self.leaves:
                answers = self.answers[v]
                found, top = answers.likelihood(np.hstack([tables[x] for x in self.leaves[v]]))
                evidence[v] = found.take(answers.index, axis=1)
                logs += top[answers.index]
            else:
                evidence[v] = np.ones((self.sizes[v], self.n))
            if v in self._columns:
                evidence[v] *= allowed(self._columns[v], self.sizes[v])
        return evidence, logs

    def log_likelihoods(self, tables: Tables) -> np.ndarray:
        """The logarithm of each row's probability."""
        logs = np.concatenate([logs for _, logs, _ in self._collect(tables)])
        return np.logaddexp.reduceat(logs, self._first) if len(logs) > self.n else logs

    def posteriors(self, tables: Tables) -> dict[Name, np.ndarray]:
        """P(state | row) as (states, rows), for each node of the tree."""
        return self.expect(tables, np.ones(self.n))[2]

    def expect(
        self, tables: Tables, counts: np.ndarray
    ) -> tuple[float, dict[Name, np.ndarray], dict[Name, np.ndarray]]:
        """The E step: the log-likelihood, every table's expected counts, and the posteriors."""
        posteriors = {v: np.empty((self.sizes[v], len(self._row))) for v in self._cliques}
        totals = {v: np.zeros(self._shape(c, c)) for v, c in self._cliques.items()}
        expected = {v: np.zeros(tables[v].shape) for v in self._looked_up}
        log_likelihood = 0.0
        for cases, logs, shares, beliefs in self._distribute(tables):
            weights = counts[self._row[cases]] * shares
            log_likelihood += logs @ weights
            for v, clique in self._cliques.items():
                posteriors[v][:, cases] = _sum_to(beliefs[v], clique, [v]) * shares
                flat = beliefs[v].reshape(totals[v].size, -1)
                totals[v] += (flat @ weights).reshape(totals[v].shape)
            for v in self._looked_up:
                cells, chances = self._family(v, cases, beliefs)
                tally = np.bincount(cells.ravel(), (chances * weights).ravel(), tables[v].size)
                expected[v] += tally.reshape(tables[v].shape)
        if len(self._row) > self.n:
            posteriors = {v: np.add.reduceat(p, self._first, 1) for v, p in posteriors.items()}
        for v, home in self._home.items():
            if v not in expected:
                clique = self._cliques[home]
                axes = [clique.index(u) for u in self.families[v]]
                expected[v] = np.einsum(totals[home], [*range(len(clique))], axes)  # type: ignore
        for v, leaves in self.leaves.items():
            expected |= zip(leaves, self.answers[v].tally(posteriors[v] * counts), strict=True)
        return float(log_likelihood), expected, posteriors

    def averages(self, tables: Tables, values: Tables) -> dict[Name, np.ndarray]:
        """Each node's ``values``, a line for each cell of its table, averaged given each row.

        A row that leaves a leaf blank gets zeros for it.
        """
        found = {v: np.zeros((self.n, values[v].shape[1])) for v in tables}
        for cases, _, shares, beliefs in self._distribute(tables):
            rows = self._row[cases]
            firsts = np.flatnonzero(np.diff(rows, prepend=-1))
            parts = {v: self._family(v, cases, beliefs) for v in self.families}
            for v, leaves in self.leaves.items():
                states = _sum_to(beliefs[v], self._cliques[v], [v])
                for x in leaves:
                    given = self._columns[x][rows]
                    cells = np.c_[: self.sizes[v]] * self.sizes[x] + np.maximum(given, 0)
                    parts[x] = cells, states * (given >= 0)
            for v, (cells, chances) in parts.items():
                by_case = [
                    x.reshape(-1, len(rows)).T.ravel() for x in (chances * shares, cells)
                ]
                entries = *by_case, np.arange(len(rows) + 1) * (cells.size // len(rows))
                each = csr_array(entries, shape=(len(rows), tables[v].size)) @ values[v]
                found[v][rows[0] : rows[-1] + 1] += np.add.reduceat(each, firsts)
        return found

    def _distribute(
        self, tables: Tables
    ) -> Iterator[tuple[slice, np.ndarray, Any, dict[Name, np.ndarray]]]:
        """Yields cases, their rows' logs, each P(case | row), and each P(clique | case)."""
        whole = self.log_likelihoods(tables)[self._row] if len(self._row) > self.n else None
        for cases, logs, beliefs in self._collect(tables):
            for v, (_, *rest) in reversed(self._cliques.items()):
                if rest:  # P(v | rest) times the finished P(rest)
                    beliefs[v] *= _sum_to(beliefs[rest[0]], self._cliques[rest[0]], rest)
            if whole is None:
                yield cases, logs, 1.0, beliefs
            else:
                yield cases, whole[cases], np.exp(logs - whole[cases]), beliefs

    def _collect(
        self, tables: Tables
    ) -> Iterator[tuple[slice, np.ndarray, dict[Name, np.ndarray]]]:
        """Sum out the nodes in turn. Yields cases, their logs, and each P(v | its clique)."""
        potentials = {v: np.ones((*self._shape(c, c), 1)) for v, c in self._cliques.items()}
        for v, home in self._home.items():
            if v not in self._looked_up:
                family, clique = self.families[v], self._cliques[home]
                table = tables[v].transpose([family.index(u) for u in clique if u in family])
                potentials[home] *= table.reshape(*self._shape(family, clique), 1)
        evidence, logs = self.evidence(tables)
        if len(self._row) > self.n:
            evidence, logs = {v: e[:, self._row] for v, e in evidence.items()}, logs[self._row]
        for first in range(0, len(logs), self._chunk):
            cases = slice(first, first + self._chunk)
            beliefs = {
                v: potentials[v] * evidence[v][:, cases].reshape(*self._shape([v], clique), -1)
                for v, clique in self._cliques.items()
            }
            for v in self._looked_up:
                chances = tables[v].take(self._cells(v, cases))
                if v in self._home:
                    beliefs[self._home[v]] *= chances
                else:
                    logs[cases] += np.log(chances + 1e-300)
            for v, (_, *rest) in self._cliques.items():
                message = beliefs[v].sum(axis=0) + 1e-300
                beliefs[v] /= message
                scale = message.reshape(-1, message.shape[-1]).sum(axis=0)
                logs[cases] += np.log(scale)
                if rest:
                    shape = self._shape(rest, self._cliques[rest[0]])
                    beliefs[rest[0]] *= (message / scale).reshape(*shape, -1)
            yield cases, logs[cases], beliefs

    def _cells(self, v: Name, cases: slice) -> np.ndarray:
        """The cells of v's table that each case allows, on the axes of its clique."""
        clique = self._cliques[self._home[v]] if v in self._home else ()
        cells = np.zeros(len(self._row[cases]), dtype=np.intp)
        for u in self.families[v]:
            if u in self._known:
                states = self._known[u][cases]
            else:
                states = np.arange(self.sizes[u]).reshape(*self._shape([u], clique), 1)
            cells = cells * self.sizes[u] + states
        return cells

    def _family(self, v: Name, cases: slice, beliefs: Tables) -> tuple[np.ndarray, np.ndarray]:
        """Those cells, and the chance of each."""
        cells = self._cells(v, cases)
        if v not in self._home:
            return cells, np.ones(len(cells))
        chances = _sum_to(beliefs[self._home[v]], self._cliques[self._home[v]], self._scopes[v])
        return cells, chances.reshape(cells.shape)

    def _shape(self, present: Sequence[Name], clique: Sequence[Name]) -> list[int]:
        return [self.sizes[v] if v in present else 1 for v in clique]


def allowed(codes: np.ndarray, size: int) -> np.ndarray:
    """Whether each state agrees with each answer, as (states, rows). A blank allows all."""
    return (codes == np.c_[:size]) | (codes < 0)


def split_gaps(codes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A row and a state for each answer, and for each way to fill each blank, row by row."""
    rows, states = np.nonzero(allowed(codes, size).T)
    return rows, states


def _sum_to(array: np.ndarray, clique: Sequence[Name], kept: Sequence[Name]) -> np.ndarray:
    axes = tuple(i for i, v in enumerate(clique) if v not in kept)
    return array.sum(axis=axes) if axes else array
