"""Exact inference for many rows at once, by passing messages along a junction tree.

The tree is that of variable elimination (Koller and Friedman 2009, chapter 10). Each hidden
node has a clique: the node itself, and then the later nodes that it is joined to when its turn
comes. The root is the empty clique. An array over a clique has an axis for each of its nodes,
and a last one for the rows.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array

from lcd.graphs import Network
from lcd.graphs.network import cliques
from lcd.names import Name
from lcd.network.answers import Answers, allowed

Tables = Mapping[Name, np.ndarray]
Nodes = tuple[Name, ...]  # hidden ones, in the order in which they are summed out
Beliefs = dict[Nodes, np.ndarray]  # by clique
Factors = dict[Nodes, list[np.ndarray]]  # by clique: arrays that are yet to be multiplied

_BLOCK_CELLS = 200_000  # worked on together: bounds the memory, and stays in cache
_MOST_CASES = 10  # to a row, on average
_NOT_ZERO = 1e-300  # so that an impossible case has a logarithm


class Inference:
    """Posteriors in one DAG for one set of rows, under tables that may change.

    A node with a column is *known*: it is looked up row by row, and adds nothing to the
    cliques. A gap in a column without children says nothing. A row with any other gap is split
    into a *case* for each answer. A column that would split the rows too far counts as hidden.

    A table is read as a matrix, with the states of its hidden nodes, or *scope*, down the side,
    and those of its known nodes along the top. So the tables of one scope act as the columns of
    one latent do, and are worked on together.
    """

    def __init__(self, network: Network, names: Sequence[Name], codes: np.ndarray) -> None:
        self._sizes = network.sizes
        self._n_rows = len(codes)
        columns = {v: codes[:, j] for j, v in enumerate(names) if v in network.parents}
        self._row_of_case, known = _cases(network, columns, self._n_rows)
        self._first_case = np.searchsorted(self._row_of_case, np.arange(self._n_rows))
        self._hidden_columns = {v: columns[v] for v in columns if v not in known}

        families = {v: (*parents, v) for v, parents in network.parents.items()}
        hidden = [[u for u in family if u not in known] for family in families.values()]
        self._cliques = cliques(hidden, self._sizes)

        self._cells = {}  # each table's matrix, as the numbers of its cells
        self._codes = {}  # each case's place along the top of it, or -1
        self._members: dict[Nodes, list[Name]] = defaultdict(list)  # by scope
        for v, family in families.items():
            scope = tuple(u for u in self._cliques if u in family)
            top = [u for u in family if u in known]
            self._members[scope].append(v)
            cells = np.arange(network.tables[v].size).reshape(network.tables[v].shape)
            cells = cells.transpose([family.index(u) for u in (*scope, *top)])
            self._cells[v] = cells.reshape(self._n_states(scope), -1)
            self._codes[v] = np.zeros(len(self._row_of_case), dtype=np.int32)
            for u in top:
                place = self._codes[v] * self._sizes[u] + known[u]
                self._codes[v] = np.where(known[u] < 0, -1, place)
        self._answers = {}
        for scope, members in self._members.items():
            widths = [self._cells[v].shape[1] for v in members]
            self._answers[scope] = Answers(np.array([self._codes[v] for v in members]), widths)

        n_cells = 1 + sum(map(self._n_states, self._cliques.values()))
        rows = self._row_of_case[:: max(_BLOCK_CELLS // n_cells, 256)]
        borders = np.unique([*self._first_case[rows], len(self._row_of_case)])
        self._blocks = [slice(*ends) for ends in pairwise(borders)]  # each of whole rows

    def log_likelihoods(self, tables: Tables) -> np.ndarray:
        """The logarithm of each row's probability."""
        logs = np.empty(len(self._row_of_case))
        for cases, of_rows, _ in self._collect(tables):
            logs[cases] = of_rows
        return logs[self._first_case]

    def posteriors(self, tables: Tables) -> dict[Name, np.ndarray]:
        """P(state | row) as (states, rows), for each hidden node."""
        found = {v: np.empty((self._sizes[v], len(self._row_of_case))) for v in self._cliques}
        for cases, _, factors in self._collect(tables):
            beliefs = self._distribute(factors)
            for v in found:
                found[v][:, cases] = self._marginal(beliefs, (v,))
        return {v: np.add.reduceat(found[v], self._first_case, axis=1) for v in found}

    def expect(self, tables: Tables, counts: np.ndarray) -> tuple[float, Tables]:
        """The E step: the log-likelihood, and every table's expected counts."""
        log_likelihood = 0.0
        tallies: dict[Nodes, np.ndarray] = defaultdict(lambda: np.zeros(()))
        for cases, of_rows, factors in self._collect(tables):
            factors[()].append(counts[self._row_of_case[cases]])  # so all beliefs count people
            beliefs = self._distribute(factors)
            log_likelihood += of_rows @ beliefs[()]
            for scope, answers in self._answers.items():
                people = self._marginal(beliefs, scope)
                tallies[scope] = tallies[scope] + answers.tally(people, cases)

        expected = {v: np.empty(table.shape) for v, table in tables.items()}
        for scope, answers in self._answers.items():
            side_by_side = (answers.transposed @ tallies[scope].T).T
            for v, ends in zip(self._members[scope], pairwise(answers.starts), strict=True):
                expected[v].put(self._cells[v], side_by_side[:, slice(*ends)])
        return log_likelihood, expected

    def averages(self, tables: Tables, values: Tables) -> np.ndarray:
        """Each node's ``values``, (values, *its table), averaged given each row.

        The result is (the values of all the nodes, rows). A gap that says nothing gets zeros.
        """
        found = {v: np.zeros((self._n_rows, len(own))) for v, own in values.items()}
        for cases, _, factors in self._collect(tables):
            beliefs = self._distribute(factors)
            for scope, members in self._members.items():
                posterior = self._marginal(beliefs, scope)  # (states, cases)
                rows = np.tile(self._row_of_case[cases], len(posterior))
                for v in members:
                    codes = self._codes[v][cases]
                    entries = (posterior * (codes >= 0)).ravel()
                    cells = self._cells[v][:, codes].ravel()
                    chances = coo_array(
                        (entries, (rows, cells)), (self._n_rows, tables[v].size)
                    )
                    found[v] += chances @ values[v].reshape(-1, tables[v].size).T
        return np.hstack(list(found.values())).T

    def _collect(self, tables: Tables) -> Iterator[tuple[slice, np.ndarray, Factors]]:
        """The first pass, which sums out the nodes in turn.

        It yields some cases, the log-likelihood of each one's whole row, and each clique's
        P(first node | the rest, case) as two factors and a divisor. The root has P(case | row).
        """
        likelihoods = {}
        for scope, members in self._members.items():
            side_by_side = np.hstack([tables[v].take(self._cells[v]) for v in members])
            likelihoods[scope] = self._answers[scope].likelihood(side_by_side)

        for cases in self._blocks:
            rows = self._row_of_case[cases]
            logs = np.zeros(len(rows))
            factors: Factors = defaultdict(list)
            for scope, (scaled, log_scale) in likelihoods.items():
                self._place(factors, scope, self._answers[scope].of_rows(scaled, cases))
                logs += self._answers[scope].of_rows(log_scale, cases)
            for v, column in self._hidden_columns.items():
                self._place(factors, (v,), allowed(column[rows], self._sizes[v]))

            for clique in self._cliques.values():
                # The whole product is large, and a likelihood has no need of it.
                *others, large = sorted(factors[clique], key=lambda factor: factor[..., 0].size)
                one = np.ones(len(rows)).reshape(*[1] * len(clique), -1)
                small = math.prod(others, start=one)
                message = np.einsum("s...,s...->...", small, large) + _NOT_ZERO
                factors[clique] = [small, large, message]
                scale = message.reshape(-1, len(rows)).sum(axis=0)  # against underflow
                logs += np.log(scale)
                self._place(factors, clique[1:], message / scale)

            first_cases = np.flatnonzero(np.diff(rows, prepend=-1))
            of_rows = np.logaddexp.reduceat(logs, first_cases)[rows - rows[0]]
            factors[()] = [np.exp(logs - of_rows)]
            yield cases, of_rows, factors

    def _distribute(self, factors: Factors) -> Beliefs:
        """The second pass goes back from the root, and multiplies P(node | rest) by P(rest)."""
        beliefs: Beliefs = {(): np.prod(factors[()], axis=0)}
        for clique in reversed(self._cliques.values()):
            small, large, message = factors[clique]
            rest = self._marginal(beliefs, clique[1:]).reshape(message.shape)
            beliefs[clique] = small * large
            beliefs[clique] *= rest / message
        return beliefs

    def _home(self, nodes: Nodes) -> Nodes:
        """A clique that holds these nodes."""
        return self._cliques[nodes[0]] if nodes else ()

    def _place(self, factors: Factors, nodes: Nodes, factor: np.ndarray) -> None:
        """Lay a factor of (these nodes' states, cases) along the axes of their home."""
        home = self._home(nodes)
        shape = [self._sizes[v] if v in nodes else 1 for v in home]
        factors[home].append(factor.reshape(*shape, -1))

    def _marginal(self, beliefs: Beliefs, nodes: Nodes) -> np.ndarray:
        """The belief in these nodes, as (their states, cases)."""
        home = self._home(nodes)
        others = tuple(axis for axis, v in enumerate(home) if v not in nodes)
        belief = beliefs[home].sum(axis=others) if others else beliefs[home]
        return belief.reshape(-1, belief.shape[-1])

    def _n_states(self, nodes: Nodes) -> int:
        return math.prod(self._sizes[v] for v in nodes)


def _cases(network: Network, columns: Tables, n_rows: int) -> tuple[np.ndarray, Tables]:
    """Each case's row, and each known column's answer in each case."""
    has_children = set().union(*network.parents.values())
    row_of_case = np.arange(n_rows)
    known: dict[Name, np.ndarray] = {}
    for v in sorted(columns, key=network.sizes.__getitem__, reverse=True):
        answers = columns[v][row_of_case]
        if v not in has_children:
            known[v] = answers
            continue
        old_case, states = np.nonzero(allowed(answers, network.sizes[v]).T)
        if len(old_case) <= _MOST_CASES * n_rows:
            known = {u: own[old_case] for u, own in known.items()}
            known[v] = states
            row_of_case = row_of_case[old_case]
    return row_of_case, known
