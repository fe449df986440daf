"""Maximum likelihood for one latent class model on many columns, from many starts at once.

The parameters are one array of (classes, 1 + categories). A class's row holds its share, and
then P(answer | class) with the categories of all the columns side by side. Starts are stacked
along a first axis. A row of data is a vector of ones and zeros in the same layout, so that the
E step of every start is one matrix product, and the M step is another.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from lcd.data import Table
from lcd.graphs import Network
from lcd.names import Name
from lcd.network.answers import surprises
from lcd.network.conditionals import TINY
from lcd.network.em import run_em

MAX_CYCLES = 2_000  # of three EM steps each
_BLOCK_CELLS = 60_000  # posteriors worked on together: bounds the memory, and stays in cache


class Solution(NamedTuple):
    """The best start's end, with its classes from the largest to the smallest."""

    parameters: np.ndarray
    log_likelihood: float
    converged: bool


class Mixture:
    """The likelihood of a table's rows.

    The share is laid out as a first column with one category, which every row gives. So a class
    has W = 1 + categories places. ``owner`` is each place's column, and ``first`` each column's
    first place.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.counts = table.counts.astype(float)
        self.sizes = [1, *table.sizes]
        self.codes = np.insert(table.codes.T, 0, 0, axis=0)  # (1 + columns, rows)
        self.first = np.cumsum(self.sizes) - self.sizes
        self.owner = np.repeat(range(len(self.sizes)), self.sizes)
        category = np.arange(len(self.owner)) - self.first[self.owner]
        self.marks = self.codes[self.owner] == category[:, None]  # (W, rows)

    def random_starts(self, number: int, r: int, rng: np.random.Generator) -> np.ndarray:
        """Classes of equal shares, with each distribution uniform on its simplex."""
        starts = rng.exponential(size=(number, r, len(self.owner)))
        starts[..., 0] = 1
        return starts

    def climb(self, starts: np.ndarray, tolerance: float) -> Solution:
        """Run EM from each start, until it gains under ``tolerance``."""
        # Each answer adds a rounding error. Single precision is quicker, where it is enough.
        answers = self.counts.sum() * len(self.table.names)
        marks = self.marks.astype(np.float32 if 1e-7 * answers < tolerance else float)
        tolerance = max(tolerance, 1e-12 * answers)
        step = partial(self.em_step, marks=marks)
        maxima = run_em(step, self.normalised, self.normalised(starts), tolerance, MAX_CYCLES)
        best = maxima.parameters[maxima.log_likelihoods.argmax()]
        order = np.lexsort(-best.T[::-1].round(4))  # by share, and equal shares by answers
        return Solution(best[order], float(maxima.log_likelihoods.max()), maxima.converged)

    def em_step(
        self, parameters: np.ndarray, marks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """One EM step of each start, and the log-likelihoods before it."""
        expected = np.full(parameters.shape, TINY)  # (starts, r, W)
        log_likelihoods = np.zeros(len(parameters))
        logs = np.log(parameters).astype(marks.dtype).reshape(-1, len(marks))
        for rows in self._blocks(len(logs)):
            # log P(class, row) is (starts x r, W) @ (W, rows), as (starts, r, rows)
            joint = (logs @ marks[:, rows]).reshape(*parameters.shape[:2], -1)
            log_scale = joint.max(axis=1, keepdims=True)
            joint -= log_scale
            np.maximum(joint, -60, out=joint)  # numbers near underflow are slow to multiply
            np.exp(joint, out=joint)
            total = joint.sum(axis=1, keepdims=True)
            log_likelihoods += (np.log(total) + log_scale)[:, 0] @ self.counts[rows]
            joint *= self.counts[rows].astype(marks.dtype) / total  # people in each class
            tally = joint.reshape(len(logs), -1) @ marks[:, rows].T
            expected += tally.reshape(expected.shape)
        return self.normalised(expected), log_likelihoods

    def normalised(self, counts: np.ndarray) -> np.ndarray:
        """The M step: make the shares add up to one, and each column's chances in a class."""
        totals = self.by_column(counts).take(self.owner, axis=-1)
        totals[..., 0] = counts[..., 0].sum(axis=-1, keepdims=True)
        return counts / totals

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """Add up the places of each column, on the last axis."""
        return np.add.reduceat(values, self.first, axis=-1)

    def posterior(self, parameters: np.ndarray) -> np.ndarray:
        """P(class | row), as (classes, rows)."""
        return softmax(np.log(parameters) @ self.marks, axis=0)

    def class_scores(self, parameters: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For blocks of rows, the roots of P(class | row), and each class's weighted scores.

        They are (r, 1, rows) and (r, W, rows). A score is the one that the row would have if
        its class were known, times the root of the number of people with that row and class.
        """
        roots = np.sqrt(self.posterior(parameters))[:, None]
        chances = parameters * (self.owner > 0)  # a share's score is 1 in its own class
        for rows in self._blocks(parameters.size):
            scores = surprises(self.codes[:, rows], self.sizes, chances)
            yield roots[..., rows], scores * (roots[..., rows] * np.sqrt(self.counts[rows]))

    def _blocks(self, cells_a_row: int) -> list[slice]:
        size = max(_BLOCK_CELLS // cells_a_row, 256)
        return [slice(first, first + size) for first in range(0, len(self.counts), size)]


def count_parameters(sizes: Sequence[int], r: int) -> int:
    """Of r classes behind columns with these numbers of categories."""
    return r * (1 + sum(sizes) - len(sizes)) - 1


def as_network(parameters: np.ndarray, latent: Name, table: Table) -> Network:
    """The same model, in which a node of this name is the parent of the table's columns."""
    shares, *chances = np.split(parameters, np.cumsum([1, *table.sizes[:-1]]), axis=1)
    tables = {latent: shares[:, 0], **dict(zip(table.names, chances, strict=True))}
    return Network(dict.fromkeys(table.names, (latent,)), tables, table.labels_of)
