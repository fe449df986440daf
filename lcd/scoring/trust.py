"""The model behind ``transfer_ges``: a source's graph is a noisy copy of the target's.

With chance rho, its *fidelity*, a source copies whether a pair is joined. Otherwise it joins
the pair at random. The equations are those of the book's chapter 13.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from lcd.data import Name, Table
from lcd.graphs import Graph
from lcd.graphs.equivalence import meetings
from lcd.graphs.gains import Score
from lcd.graphs.graph import reached
from lcd.graphs.margins import pairs_in_view
from lcd.names import ordered
from lcd.scoring.counting import aligned, stacked
from lcd.scoring.scores import BDeu
from lcd.scoring.searcher import Learned
from lcd.scoring.strength import arrow_gain

LENT_ROWS = 20  # imaginary rows, spread as the sources' are, in the prior of every table
UNRELATED = 0.2  # the prior chance that a source's fidelity is 0
FIDELITIES = np.arange(10) / 10
PRIOR = (1 - UNRELATED) * FIDELITIES / FIDELITIES.sum()  # the rest rises with the fidelity
PRIOR[0] = UNRELATED

Triple = tuple[Name, Name, Name]  # a -> c <- b, as (a, c, b)


class Source(NamedTuple):
    """What a source finds alone, and its ``evidence`` for each pair of its columns."""

    learned: Learned
    evidence: np.ndarray


class Verdict(NamedTuple):
    """What the target's rows make of a source."""

    rows: Table  # the source's, complete
    trust: float  # P(fidelity > 0)
    fidelity: float  # its posterior mean
    density: float  # π, the chance that a pair is joined
    votes: np.ndarray  # what it adds to the log odds of an edge: (columns, columns)
    v_structures: dict[Triple, float]  # and to those of a v-structure


class LentBDeu(Score):
    """Equation (13.1): log P(target | graph), with the sources' lent rows in the prior."""

    def __init__(self, target: Table, lent: Sequence[Table], sample_size: float) -> None:
        target, *lent = aligned([target, *lent])
        self._lent = BDeu(stacked(lent, target.names), sample_size)
        self._both = BDeu(stacked([target, *lent], target.names), sample_size)

    def __call__(self, node: Name, parents: Sequence[Name]) -> float:
        return self._both(node, parents) - self._lent(node, parents)

    def additions(
        self, node: Name, parents: Sequence[Name], extras: Sequence[Name]
    ) -> np.ndarray:
        both = self._both.additions(node, parents, extras)
        return both - self._lent.additions(node, parents, extras)


def likelihood(
    target: Table, lenders: Sequence[tuple[Table, float]], sample_size: float
) -> Score:
    """log P(target | graph). The lenders that have every column share the lent rows.

    Each lender comes with its fidelity, and lends in proportion, but no more rows than it has.
    """
    able = [(rows, fidelity) for rows, fidelity in lenders if rows.names == target.names]
    if not able:
        return BDeu(target, sample_size)
    per_fidelity = LENT_ROWS / sum(fidelity for _, fidelity in able)
    lent = []
    for rows, fidelity in able:
        weight = min(1, per_fidelity * fidelity / rows.total)
        lent.append(replace(rows, counts=weight * rows.counts))
    return LentBDeu(target, lent, sample_size)


def evidence(score: Score, dag: Graph) -> np.ndarray:
    """For each pair, the score with an edge less that without, the rest of the DAG as it is.

    An absent edge is tried each way that closes no cycle, and the better way counts.
    """
    gains = np.full([len(dag.nodes)] * 2, -np.inf)  # (child, parent)
    np.fill_diagonal(gains, 0)
    for row, child in zip(gains, dag.nodes, strict=True):
        parents = dag.parents(child)
        row[dag.positions(parents)] = [arrow_gain(score, dag, x, child) for x in parents]
        free = ordered(set(dag.nodes) - dag.pa[child] - reached(dag.ch, child))
        row[dag.positions(free)] = score.additions(child, parents, free) - score(child, parents)
    return np.maximum(gains, gains.T)


def judge(target: Learned, source: Source, sample_size: float) -> Verdict:
    """Infer a source's fidelity from the target's rows, and then count its votes."""
    own_dag = target.search.dag
    their_dag = source.learned.search.dag
    their_rows = source.learned.rows
    in_view = pairs_in_view(own_dag, their_rows.names)  # (columns, columns)
    density = max(_density(own_dag), _density(their_dag))

    # The evidence for each edge: g from the target, and h from the source.
    g = evidence(likelihood(target.rows, [(their_rows, 1)], sample_size), own_dag)
    h = np.zeros(g.shape)
    shared = own_dag.positions(their_dag.nodes)
    h[np.ix_(shared, shared)] = source.evidence

    def log_m(e: int, rho: float) -> np.ndarray:
        """Equation (13.2), for each pair."""
        joined = rho * e + (1 - rho) * density
        return np.logaddexp(math.log(joined) + h, math.log(1 - joined))

    def log_likelihood(rho: float) -> float:
        """Equation (13.3)."""
        with_edge = math.log(density) + g + log_m(1, rho)
        without_edge = math.log(1 - density) + log_m(0, rho)
        return np.logaddexp(with_edge, without_edge)[np.triu(in_view, 1)].sum()

    posterior = softmax(np.log(PRIOR) + [log_likelihood(rho) for rho in FIDELITIES])
    rho = float(posterior @ FIDELITIES)
    votes = in_view * (log_m(1, rho) - log_m(0, rho))  # equation (13.4)

    v_structures = {}  # equation (13.5)
    for (a, middle, b), sign in meetings(their_dag).items():
        pairs = combinations(own_dag.positions([a, middle, b]), 2)
        if all(in_view[pair] for pair in pairs):
            first, last = ordered([a, b])  # alike in every source
            v_structures[first, middle, last] = sign * math.log((1 + rho) / (1 - rho))
    return Verdict(their_rows, float(1 - posterior[0]), rho, density, votes, v_structures)


def _density(dag: Graph) -> float:
    """The share of pairs that are joined, by Laplace's rule."""
    return (len(dag.skeleton) + 1) / (math.comb(len(dag.nodes), 2) + 2)
