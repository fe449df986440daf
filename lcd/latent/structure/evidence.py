"""What the data say of an edge, when the model is only roughly right.

Each kind tests edges as if its model were exact. Misfit multiplies every variance by the
*inflation* φ (see ``criteria.inflation``), so n rows count as n / φ.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import chdtrc

from lcd.data import Table
from lcd.latent.criteria import price_of_edge
from lcd.names import Name
from lcd.network.covariance import z_value

Test = tuple[float, int]  # a chi-square, and its degrees of freedom


class EdgeTests(Protocol):
    """A kind's tests of nodes x and y given some others, by number. NaN if it cannot say."""

    @property
    def doubts(self) -> Sequence[str]:
        """Warnings about tests that were asked for, and could not be made."""

    def tests(self, x: int, y: int, given: Sequence[int]) -> Sequence[Test]:
        """Tests of independence: one for each form that the dependence might take."""

    def size(self, x: int, y: int, given: Sequence[int], reach: float) -> tuple[float, ...]:
        """The magnitude of x -> y, and an interval of ``reach`` standard errors each way."""

    def association(
        self, x: int, y: int, given: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Measures of the dependence that groups can share, and their covariance."""


@dataclass(frozen=True)
class Evidence:
    """The same by the nodes' names, with misfit as a second source of doubt."""

    exact: EdgeTests
    nodes: Sequence[Name]
    table: Table
    inflation: float

    def test(self, x: Name, y: Name, given: Sequence[Name]) -> Test:
        """The best of the tests."""
        return best_test(self._tests(x, y, given))

    def p_value(self, x: Name, y: Name, given: Sequence[Name]) -> float:
        """The least p-value, times the number of tests (Bonferroni)."""
        p_values = [chdtrc(df, chi_square) for chi_square, df in self._tests(x, y, given)]
        return float(np.minimum(len(p_values) * min(p_values), 1))

    def worth(self, x: Name, y: Name, given: Sequence[Name]) -> float:
        """About what the edge adds to the log-probability of a graph."""
        return worth_of_edge(self.test(x, y, given), self.table.total, self.inflation)

    def size(self, x: Name, y: Name, given: Sequence[Name]) -> tuple[float, ...]:
        """The magnitude of x -> y, and its 95% interval."""
        reach = z_value(self.table) * math.sqrt(self.inflation)
        return self.exact.size(*self._numbers(x, y, given), reach)

    def association(
        self, x: Name, y: Name, given: Sequence[Name]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Measures of the dependence that groups can share, and their covariance."""
        estimates, covariance = self.exact.association(*self._numbers(x, y, given))
        return estimates, self.inflation * covariance

    def _tests(self, x: Name, y: Name, given: Sequence[Name]) -> list[Test]:
        tests = self.exact.tests(*self._numbers(x, y, given))
        return [(chi_square / self.inflation, df) for chi_square, df in tests]

    def _numbers(self, x: Name, y: Name, given: Sequence[Name]) -> tuple[int, int, list[int]]:
        number = self.nodes.index
        return number(x), number(y), [number(node) for node in given]


def best_test(tests: Sequence[Test]) -> Test:
    """The test that speaks most for a dependence, by AIC."""
    return max(tests, key=lambda test: test[0] - 2 * test[1])


def worth_of_edge(test: Test, n: float, inflation: float) -> float:
    """An edge's log odds: half of what its discounted chi-square exceeds its price by."""
    chi_square, df = test
    return (chi_square - price_of_edge(n, df, inflation)) / 2
