"""What a row's answers say of some hidden states. A gap, coded -1, says nothing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lcd.network.conditionals import TINY


class Answers:
    """Some columns' codes, as (columns, rows). Each distinct *pattern* is worked on once.

    In a table of (states, categories), the categories of all the columns lie side by side.
    """

    def __init__(self, codes: np.ndarray, sizes: Sequence[int]) -> None:
        self.pattern_of_row = np.zeros(codes.shape[1], dtype=np.int64)
        for column, size in zip(codes, sizes, strict=True):
            self.pattern_of_row, distinct = pd.factorize(
                self.pattern_of_row * (size + 1) + column
            )
        self.patterns = np.empty((len(sizes), len(distinct)), codes.dtype)
        self.patterns[:, self.pattern_of_row] = codes

        self.starts = np.cumsum([0, *sizes])  # of each column's categories
        j, pattern = np.nonzero(self.patterns >= 0)
        category = self.starts[j] + self.patterns[j, pattern]
        shape = (len(distinct), sum(sizes))
        #: (patterns, categories): 1 where the pattern has that answer.
        self.marks = csr_array((np.ones(len(pattern)), (pattern, category)), shape)
        self.transposed = self.marks.T

    def likelihood(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """P(pattern | state) over its largest value, and the logarithm of that value."""
        logs = self.marks @ np.log(np.maximum(table.T, TINY))
        logs = np.ascontiguousarray(logs.T)  # (states, patterns)
        log_scale = logs.max(axis=0)
        return np.exp(logs - log_scale), log_scale

    def of_rows(self, values: np.ndarray, rows: slice) -> np.ndarray:
        """From a value for each pattern, on the last axis, one for each of these rows."""
        if values.shape[-1] == 1:
            return values  # which broadcasts
        return values.take(self.pattern_of_row[rows], axis=-1)

    def tally(self, weights: np.ndarray, rows: slice) -> np.ndarray:
        """The way back: add up weights of (states, rows) into (states, patterns)."""
        n_patterns = self.marks.shape[0]
        if n_patterns == 1:
            return weights.sum(axis=1, keepdims=True)
        patterns = self.pattern_of_row[rows]
        return np.array([np.bincount(patterns, own, n_patterns) for own in weights])


def allowed(codes: np.ndarray, size: int) -> np.ndarray:
    """Whether each state agrees with each answer, as (states, rows). A gap allows all."""
    return (codes == np.arange(size)[:, None]) | (codes < 0)


def surprises(codes: np.ndarray, sizes: Sequence[int], table: np.ndarray) -> np.ndarray:
    """Whether an answer was given, less its chance in a state, as (states, categories, rows).

    That is the row's score for the answer's log-odds, if the state were known.
    """
    given = np.repeat(codes, sizes, axis=0)  # (categories, rows)
    category = np.concatenate([range(size) for size in sizes])
    return (given == category[:, None]) - table[:, :, None] * (given >= 0)
