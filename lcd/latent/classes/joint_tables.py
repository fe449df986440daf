"""The joint table of a few nodes, freed from the fitted graph by one Newton step.

The columns' tables move with it, because an error in those can look like an edge.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lcd.data import Table
from lcd.graphs import Network
from lcd.latent.classes.forms import features_of, full_forms
from lcd.names import Name
from lcd.network import Errors
from lcd.network.answers import Answers, surprises
from lcd.network.conditionals import TINY
from lcd.network.covariance import ScoreSums, delta_method, sum_scores

_MOST_KEPT = 5_000_000  # slopes, in the tables that are kept for reuse
_PRIOR_ROWS = 2  # keep a cell of observed answers that is empty by chance from making an edge


class JointTable(NamedTuple):
    """A joint table at the ``start``, as it is in the fit, and after the step."""

    start: np.ndarray
    chances: np.ndarray
    slopes: np.ndarray  # of the cells, as (parameters, *the table)
    covariance: np.ndarray  # of those parameters
    simple: np.ndarray  # the same, had the sample been a simple random one
    free: bool  # whether the step could move each cell on its own

    def covariance_of(self, weights: np.ndarray, simple: bool = False) -> np.ndarray:
        """That of some sums over the cells, whose ``weights`` are (sums, cells)."""
        derivatives = weights @ self.slopes.reshape(len(self.slopes), -1).T
        return delta_method(derivatives, self.simple if simple else self.covariance)


class JointTables:
    """Such tables, for a network in which each column has one parent."""

    def __init__(
        self,
        network: Network,
        nodes: Sequence[Name],
        table: Table,
        hidden_parents: Mapping[Name, Sequence[Name]],
        lent: Mapping[Name, float],
    ) -> None:
        self.network = network
        self.table = table
        self.hidden_parents = hidden_parents
        self.lent = lent
        self.observed = {node for node in nodes if node in table.names}
        self.features = features_of(network, nodes, table)
        self.columns_of: dict[Name, list[Name]] = {}
        for x in table.names:
            if x in network.parents and x not in self.observed:
                self.columns_of.setdefault(network.parents[x][0], []).append(x)
        self._kept: dict[tuple[Name, ...], JointTable] = {}
        self._n_kept = 0

        #: By latent, P(its own columns' answers | state), as (states, rows).
        self.likelihoods = {}
        self._answers = {}
        self._surprises = {}  # (states, the columns' log-odds, patterns)
        for latent, columns in self.columns_of.items():
            sizes = [network.sizes[x] for x in columns]
            answers = Answers(table.codes.T[[table.index(x) for x in columns]], sizes)
            chances = np.hstack([network.tables[x] for x in columns])
            self._answers[latent] = answers
            self.likelihoods[latent] = answers.likelihood(chances)[0].take(
                answers.pattern_of_row, axis=1
            )
            every = surprises(answers.patterns, sizes, chances).astype(np.float32)
            self._surprises[latent] = np.delete(every, answers.starts[:-1], axis=1)

    def of(self, nodes: tuple[Name, ...]) -> JointTable:
        """The table of these nodes, with an axis for each."""
        if nodes not in self._kept:
            if self._n_kept > _MOST_KEPT:
                self._kept.clear()
                self._n_kept = 0
            measured = all(v in self.columns_of for v in nodes)
            step = self._step_in_cells if measured else self._step_in_network
            self._kept[nodes] = step(nodes, self.network.marginal(nodes))
            self._n_kept += self._kept[nodes].slopes.size
        return self._kept[nodes]

    def _step_in_network(self, nodes: tuple[Name, ...], joint: np.ndarray) -> JointTable:
        """The step in a small network that joins each of the nodes to all before it."""
        parents = {node: nodes[:i] for i, node in enumerate(nodes)}
        tables = {node: self.network.conditional(node, parents[node]) for node in nodes}
        children = [c for v in nodes for c in self.hidden_parents.get(v, ()) if c not in nodes]
        columns = [x for v in (*nodes, *children) for x in self.columns_of.get(v, ())]
        tables |= {v: self.network.tables[v] for v in children + columns}
        small = Network(self.network.parents | parents, tables)
        forms = full_forms(small, self.features, self.observed, self.table.total)
        errors = Errors(small, self.table.select(tables.keys() & self.table.names), forms)

        # A cell's logarithm is the sum of the nodes' own, whose tables have its first axes.
        # Transposed, those axes come last, where they broadcast.
        slopes = np.concatenate([(errors.slopes[v].T * joint[None].T).T for v in nodes])
        return _newton_step(joint, slopes, errors.sums, _PRIOR_ROWS, not forms)

    def _step_in_cells(self, latents: tuple[Name, ...], joint: np.ndarray) -> JointTable:
        """The same for latents alone, and quicker. Each parameter adds to one cell."""
        sums = sum_scores(lambda rows: self._scores(latents, joint, rows), self.table)
        if self.lent:
            sums = self._with_lent_rows(latents, joint.size, sums)
        slopes = np.eye(joint.size) - joint.ravel()  # the table must still add up to one
        # What the data cannot tell stays finite by one row's information, and the rounding's.
        ridge = 1 + 1e-6 * self.table.total
        return _newton_step(joint, slopes.reshape(-1, *joint.shape), sums, ridge, free=True)

    def _with_lent_rows(
        self, latents: Sequence[Name], n_cells: int, sums: ScoreSums
    ) -> ScoreSums:
        """Where other groups share a column's table, their rows hold it where it is."""
        column_of: list[Name] = [None] * n_cells  # each parameter's
        for latent in latents:
            own = [x for x in self.columns_of[latent] for _ in self.network.labels[x][1:]]
            column_of += own * self.network.sizes[latent]
        lent = np.array([self.lent.get(x, 0) for x in column_of])
        theirs = sums.information * np.sqrt(np.outer(lent, lent))
        return ScoreSums(
            sums.gradient * (lent == 0), sums.information + theirs, sums.meat + theirs
        )

    def _scores(self, latents: Sequence[Name], joint: np.ndarray, rows: slice) -> np.ndarray:
        """Each row's derivatives: for the joint table's cells, then the columns' log-odds.

        Their products take most of a search's time, and single precision halves that.
        """
        likelihood = np.ones(1)  # P(row | states), as (*states, rows)
        for latent in latents:
            likelihood = likelihood[..., None, :] * self.likelihoods[latent][:, rows]
        ratio = likelihood / (np.tensordot(joint, likelihood, joint.ndim) + TINY)
        posterior = ratio * joint[..., None]
        scores = [ratio.reshape(joint.size, -1) - 1]
        for axis, latent in enumerate(latents):
            states = np.einsum(posterior, range(joint.ndim + 1), [axis, joint.ndim])
            states = np.maximum(states, TINY, dtype=np.float32)  # underflow is slow
            own = self._answers[latent].of_rows(self._surprises[latent], rows) * states[:, None]
            scores.append(own.reshape(-1, own.shape[-1]))
        return np.vstack(scores, dtype=np.float32)


def _newton_step(
    start: np.ndarray, slopes: np.ndarray, sums: ScoreSums, ridge: float, free: bool
) -> JointTable:
    """The step A⁻¹ Σ w s. The table's own parameters are the first of those in ``sums``."""
    prior = ridge * np.eye(len(sums.gradient))
    # Only their rows of A⁻¹ are needed, as (own parameters, parameters).
    inverse = np.linalg.solve(sums.information + prior, np.eye(len(prior), len(slopes))).T
    chances = start + np.tensordot(inverse @ sums.gradient, slopes, 1)
    covariance = delta_method(inverse, sums.meat + prior)
    return JointTable(
        start, chances, slopes, covariance, inverse[:, : len(slopes)].copy(), free
    )
