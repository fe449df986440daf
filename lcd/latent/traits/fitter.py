"""The one fitter of a linear model, and the two discrepancies that it lowers.

Least squares gives the estimates, as in lavaan's ordinal fit. The Gaussian likelihood chooses
among models, since its differences are chi-squares and need no pass over the rows.
"""

from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform

from lcd.latent.ordinal import Ordinal
from lcd.latent.traits.ram import Ram
from lcd.network.fisher import MOST_STEPS, Expansion, fisher_scoring

LEAST_NOISE = 0.01  # of a variable's variance: no fit leaves it a smaller residual
PRIOR = 1.0  # a precision on each parameter, which keeps what the data cannot tell finite
_STIFFNESS = 1_000  # of the penalty under that floor, per row: it gives way by about 0.001
_TOLERANCE = 1e-5  # a gain in chi-square, for each parameter


class Discrepancy(Protocol):
    """How far a model's correlations are from those of n rows."""

    n: float

    def chi_square(self, ram: Ram, current: Ram) -> float:
        """For ``ram``, while the ``current`` model stands in for what was not observed."""

    def derivatives(self, ram: Ram) -> tuple[np.ndarray, np.ndarray]:
        """The g and I by which a step d in ``ram.moves`` lowers chi-square: 2 d'g - d'I d."""


def fit_ram(
    start: Ram, discrepancy: Discrepancy, most_steps: int = MOST_STEPS
) -> tuple[Ram, bool]:
    """The best fit that leaves each variable ``LEAST_NOISE``, and whether it converged."""
    stiffness = _STIFFNESS * discrepancy.n

    def expansion(values: np.ndarray) -> Expansion:
        ram = start.with_values(values)

        def cost(values: np.ndarray) -> float:
            trial = start.with_values(values)
            return discrepancy.chi_square(trial, ram) + stiffness * sum(_shortfall(trial) ** 2)

        gradient, information = scoring(ram, discrepancy)
        short = _shortfall(ram)
        pushes = ram.residual_derivatives[short > 0]  # (variables under the floor, parameters)
        gradient += stiffness * short @ ram.residual_derivatives
        return gradient, information + stiffness * pushes.T @ pushes, cost

    tolerance = _TOLERANCE * len(start.values)
    values, converged = fisher_scoring(start.values, expansion, tolerance, most_steps)
    return start.with_values(values), converged


def scoring(ram: Ram, discrepancy: Discrepancy) -> tuple[np.ndarray, np.ndarray]:
    """The gradient in the parameters, and their information with the ``PRIOR``."""
    _, _, chain = ram.moves
    gradient, information = discrepancy.derivatives(ram)
    return gradient @ chain, chain.T @ (information @ chain) + PRIOR * np.eye(len(ram.values))


def pair_derivatives(ram: Ram) -> sparse.csr_array:
    """J, the derivatives of the columns' correlations ρ, as (pairs, moves)."""
    first, second = np.triu_indices(ram.n_columns, 1)
    u, v = map(sparse.csr_array, ram.moves[:2])
    return u[first] * v[second] + u[second] * v[first]


def _shortfall(ram: Ram) -> np.ndarray:
    """How far each variable's residual is under ``LEAST_NOISE``, if it has parents."""
    return np.maximum(LEAST_NOISE - ram.residuals, 0) * ram.has_parents


class LeastSquares:
    """Weighted least squares: (r - ρ)' W (r - ρ), over the pairs of ``np.triu_indices``.

    r has the correlations that were seen, and ρ the model's. For columns, W has one over each
    variance on its diagonal, and zeros elsewhere (Muthén, du Toit and Spisic 1997).
    """

    def __init__(
        self, seen: np.ndarray, weights: np.ndarray | sparse.sparray, n: float
    ) -> None:
        self.pairs = np.triu_indices_from(seen, 1)
        self.seen = seen[self.pairs]
        self.weights = weights
        self.n = n

    def residuals(self, ram: Ram) -> np.ndarray:
        return self.seen - ram.implied[self.pairs]

    def chi_square(self, ram: Ram, current: Ram) -> float:
        residuals = self.residuals(ram)
        return float(residuals @ self.weights @ residuals)

    def derivatives(self, ram: Ram) -> tuple[np.ndarray, np.ndarray]:
        """g = J'W (r - ρ), and I = J'W J."""
        jacobian = pair_derivatives(ram)
        weighted = jacobian.T @ self.weights
        return weighted @ self.residuals(ram), weighted @ jacobian


class Likelihood:
    """The Gaussian likelihood ratio n (tr Ω⁻¹C - log |Ω⁻¹C| - columns).

    C is ``ordinal.matrix``, and Ω the model's correlations, attenuated in the same way.
    """

    def __init__(self, ordinal: Ordinal) -> None:
        self.ordinal = ordinal
        self.n = ordinal.pairs.n
        self._scale = np.outer(ordinal.attenuation, ordinal.attenuation)

    def implied(self, ram: Ram) -> np.ndarray:
        """Ω."""
        implied = ram.implied * self._scale
        np.fill_diagonal(implied, 1)
        return implied

    def residuals(self, ram: Ram) -> np.ndarray:
        """C - Ω. The model stands in for rows that a pair lacks, and past a bound."""
        residuals = self.ordinal.matrix - self.implied(ram)
        is_past = self.ordinal.bounds & (self.ordinal.matrix * residuals < 0)
        return residuals * self.ordinal.pairs.overlap * ~is_past

    def chi_square(self, ram: Ram, current: Ram) -> float:
        implied = self.implied(ram)
        if np.linalg.eigvalsh(implied)[0] <= 0:
            return np.inf
        ratio = np.linalg.solve(implied, self.implied(current) + self.residuals(current))
        return float(self.n * (ratio.trace() - np.linalg.slogdet(ratio)[1] - len(ratio)))

    def derivatives(self, ram: Ram) -> tuple[np.ndarray, np.ndarray]:
        """A move D has g = tr(G D) / 2, and two moves have I = n tr(K D K E) / 2."""
        u, v, _ = ram.moves
        precision, pull = self._matrices(ram)
        left = u.T @ precision  # (moves, columns)
        across = left @ v
        information = (left @ u) * (v.T @ precision @ v) + across * across.T
        return np.vecdot(u.T @ pull, v.T), self.n * information

    def modification_indices(self, ram: Ram) -> np.ndarray:
        """About how far chi-square would fall with one more parameter (Sörbom 1989).

        Row j has the gains of a loading of column j on each node, and then of a link to each
        earlier column. A parameter that could not be identified gains nothing.
        """
        precision, pull = self._matrices(ram)
        # A candidate moves column j's correlations by a vector y, and leaves its variance at 1.
        with_nodes = ram.loadings @ ram.between
        y = np.hstack([with_nodes, np.eye(ram.n_columns)])  # (columns, candidates)

        def along(matrix: np.ndarray) -> np.ndarray:
            """Σ M[j, i] y[i] over the columns i other than j, for each j and candidate."""
            others = matrix - np.diag(matrix.diagonal())
            return np.hstack([others @ with_nodes, others])

        # Its information is n (K_jj y'K y + (K y)_j²) with y_j set to zero, which comes to:
        reach = precision @ y
        own = precision.diagonal()[:, None] * (y * reach).sum(axis=0) - reach**2
        new_information = self.n * (own + 2 * along(precision) ** 2) + PRIOR
        new_gradient = along(pull)

        # What the present parameters can imitate is not new. We take it off for one mix of them
        # after another, and choose mixes whose information is the identity.
        gradient, information = scoring(ram, self)
        mixes = np.linalg.inv(np.linalg.cholesky(information))
        derivatives = pair_derivatives(ram)
        for pulled, moved in zip(mixes @ gradient, mixes @ ram.moves[2].T, strict=True):
            imitated = self.n * along(precision @ squareform(derivatives @ moved) @ precision)
            new_information -= imitated**2
            new_gradient -= pulled * imitated
        return np.tril(new_gradient**2 / new_information, with_nodes.shape[1] - 1)

    def _matrices(self, ram: Ram) -> tuple[np.ndarray, np.ndarray]:
        """K = Ω⁻¹ and G = n K (C - Ω) K, both scaled to act on the responses' correlations."""
        precision = np.linalg.inv(self.implied(ram))
        pull = self.n * precision @ self.residuals(ram) @ precision
        return precision * self._scale, pull * self._scale
