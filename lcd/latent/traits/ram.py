"""One linear model of the columns' responses and the nodes (McArdle and McDonald 1984).

Each variable is a weighted sum of its parents plus a residual: x = A x + e, with Cov(e) = S.
With the total effects B = (I - A)⁻¹, the variables' covariance is Σ = B S B'. A loading or an
edge is an entry of A. A link between two columns, or a <-> b, is an entry of S.

Every variable has variance 1. That fixes the diagonal of S, and makes each path standardised.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lcd.latent.structure.dags import Dag

Numbers = list[int] | np.ndarray  # of some variables

# Where each matrix stands in ``Ram.entries``.
A = 0
S = 1


@dataclass(frozen=True, eq=False)
class Ram:
    """The two matrices, whose variables are the columns and then the nodes.

    ``entries[A]`` has the paths, as (to, from). ``entries[S]`` has S below its diagonal, and
    zeros elsewhere. The *parameters* are the entries that are ``free``.
    """

    n_columns: int
    entries: np.ndarray  # (2, variables, variables)
    free: np.ndarray  # the same shape

    @classmethod
    def of_clusters(
        cls, labels: np.ndarray, loadings: np.ndarray, is_free: np.ndarray
    ) -> "Ram":
        """Column j measures node ``labels[j]``, and the nodes are independent."""
        m = len(labels)
        size = m + labels.max() + 1
        entries = np.zeros((2, size, size))
        free = entries != 0
        entries[A, range(m), m + labels] = loadings
        free[A, range(m), m + labels] = is_free
        return cls(m, entries, free)

    def with_values(self, values: np.ndarray) -> "Ram":
        entries = self.entries.copy()
        entries[self.free] = values
        return replace(self, entries=entries)

    def with_graph(
        self, dag: Dag, between: np.ndarray, confounded: Sequence[Sequence[int]] = ()
    ) -> "Ram":
        """The same columns under a new graph, whose edges start as regressions in ``between``.

        Each pair that is ``confounded`` gets correlated residuals. There may be further nodes.
        """
        m = self.n_columns
        k = len(between)
        padding = (0, 0), (0, k), (0, m + k - self.free.shape[1])
        entries = np.pad(self.entries[:, :m], padding)
        free = np.pad(self.free[:, :m], padding)
        for y, xs in dag.items():
            edges = A, m + y, [m + x for x in xs]
            entries[edges] = regression(between, y, xs)
            free[edges] = True
        for pair in confounded:
            free[S, m + max(pair), m + min(pair)] = True
        return Ram(m, entries, free)

    def with_column(self, j: int, nodes: Sequence[int], linked: Sequence[int]) -> "Ram":
        """With column j under these nodes, and linked to these earlier columns."""
        free = self.free.copy()
        free[:, j] = False
        free[A, j, [self.n_columns + a for a in nodes]] = True
        free[S, j, linked] = True
        entries = self.entries.copy()
        entries[:, j] *= free[:, j]
        return Ram(self.n_columns, entries, free)

    @property
    def values(self) -> np.ndarray:
        return self.entries[self.free]

    @cached_property
    def places(self) -> tuple[np.ndarray, ...]:
        """Each parameter's matrix, row and column."""
        return self.free.nonzero()

    @property
    def has_parents(self) -> np.ndarray:
        """Whether a free path leads to each variable."""
        return self.free[A].any(axis=1)

    @cached_property
    def effects(self) -> np.ndarray:
        """B = (I - A)⁻¹, the sum over all directed paths."""
        paths = self.entries[A]
        return np.linalg.inv(np.eye(len(paths)) - paths)

    @cached_property
    def residuals(self) -> np.ndarray:
        """The diagonal s of S, which solves diag(B S B') = 1."""
        shared = 2 * np.vecdot(self.effects @ self.entries[S], self.effects)
        return np.linalg.solve(self.effects**2, 1 - shared)

    @cached_property
    def noise(self) -> np.ndarray:
        """S, whole."""
        return self.entries[S] + self.entries[S].T + np.diag(self.residuals)

    @cached_property
    def correlations(self) -> np.ndarray:
        """Σ = B S B'."""
        return self.effects @ self.noise @ self.effects.T

    @property
    def loadings(self) -> np.ndarray:
        """Λ, as (columns, nodes)."""
        return self.entries[A, : self.n_columns, self.n_columns :]

    @property
    def implied(self) -> np.ndarray:
        """R, the columns' block of Σ."""
        return self.correlations[: self.n_columns, : self.n_columns]

    @property
    def between(self) -> np.ndarray:
        """Φ, the nodes' block of Σ."""
        return self.correlations[self.n_columns :, self.n_columns :]

    # Derivatives in the parameters.

    @cached_property
    def _vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """With s held, each parameter moves Σ by u v' + v u': (variables, parameters)."""
        matrix, to, source = self.places
        v = np.where(matrix == A, self.correlations[:, source], self.effects[:, source])
        return self.effects[:, to], v

    @cached_property
    def residual_derivatives(self) -> np.ndarray:
        """How s must move to keep the variances at 1, as (variables, parameters)."""
        u, v = self._vectors
        return np.linalg.solve(self.effects**2, -2 * u * v)

    def derivatives(self, first: Numbers, second: Numbers) -> np.ndarray:
        """Those of the correlations Σ[first, second], as (pairs, parameters)."""
        u, v = self._vectors
        direct = u[first] * v[second] + u[second] * v[first]
        return direct + self.effects[first] * self.effects[second] @ self.residual_derivatives

    @cached_property
    def node_derivatives(self) -> np.ndarray:
        """Those of Φ, in the order of ``np.triu_indices``."""
        return self.derivatives(*np.add(self.n_columns, np.triu_indices_from(self.between, 1)))

    @cached_property
    def moves(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Those of R = Λ Φ Λ' + Θ, in a form that stays small when there are many columns.

        Θ is the columns' block of S. A *move* changes one free loading or link, one entry of Φ,
        or (last) one variance in Θ. It changes R by u v' + v u', for two vectors that are
        mostly zero (Jöreskog 1969). Returns u and v as (columns, moves), and the *chain*: how
        far each parameter makes each move, as (moves, parameters).
        """
        m = self.n_columns
        own = self.places[1] < m  # the loadings and the links
        u, v = self._vectors
        first, second = np.triu_indices_from(self.between, 1)
        chain = np.eye(len(own))[own], self.node_derivatives, self.residual_derivatives[:m]
        return (
            np.hstack([u[:m, own], self.loadings[:, first], np.eye(m)]),
            np.hstack([v[:m, own], self.loadings[:, second], np.eye(m) / 2]),
            np.vstack(chain),
        )


def unidentified(ram: Ram) -> np.ndarray:
    """Whether each parameter can move, with some others, and leave every correlation the same.

    That shows as a zero eigenvalue of J'J, for the derivatives J of the columns' correlations.
    We take J at random values, so that the answer is about the model and not about the data.
    """
    generic = ram.with_values(np.random.default_rng(0).uniform(0.3, 0.6, len(ram.values)))
    derivatives = generic.derivatives(*np.triu_indices(ram.n_columns, 1))
    derivatives /= np.linalg.norm(derivatives, axis=0) + 1e-9
    values, vectors = np.linalg.eigh(derivatives.T @ derivatives)
    return (vectors[:, values < 1e-12] ** 2).sum(axis=1) > 1e-6


def complete_dag(nodes: Sequence[int]) -> Dag:
    """It makes no claim, so under it the nodes correlate freely."""
    return {y: tuple(nodes[:i]) for i, y in enumerate(nodes)}


def regression(correlations: np.ndarray, y: int, xs: Sequence[int]) -> np.ndarray:
    """The weights of variable y on the variables xs."""
    return np.linalg.solve(correlations[np.ix_(xs, xs)], correlations[xs, y])


def explained(correlations: np.ndarray, y: int, xs: Sequence[int]) -> float:
    """R², the share of y's variance that the same regression explains."""
    return regression(correlations, y, xs) @ correlations[xs, y]


def partial_correlation(correlations: np.ndarray) -> tuple[float, np.ndarray]:
    """That of the first two variables given the rest, and its derivative in each entry.

    With K for the inverse, r = -K₀₁ / √(K₀₀ K₁₁), and dK = -K dΣ K gives the derivatives.
    """
    precision = np.linalg.inv(correlations)
    a, b = precision[:2] / np.sqrt(precision.diagonal()[:2, None])
    r = -a[1] / b[1]
    return r, a[:, None] * (b + r * a) + b[:, None] * (a + r * b)
