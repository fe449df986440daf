"""The sampling covariance of a least-squares fit, and its indices of fit, from one pass.

The estimates solve J'W (r - ρ) = 0, so a row moves them by (J'W J)⁻¹ J'W times its influence on
the correlations r. The variance of that is the sandwich, which holds with survey weights and
with gaps.
"""

from typing import NamedTuple

import numpy as np

from lcd.latent.traits.fitter import PRIOR, pair_derivatives, scoring
from lcd.latent.traits.gaps import Filled
from lcd.latent.traits.ram import Ram
from lcd.latent.two_way import share_explained
from lcd.network.covariance import sum_scores

_PROBES = 128  # directions in which we measure the residuals' covariance: all, to 16 columns


class Uncertainty(NamedTuple):
    """The indices are lavaan's for ordered columns, with the chi-square scaled and shifted."""

    covariance: np.ndarray  # of the model's parameters, and then the thresholds
    chi_square: float
    df: int
    explained: float
    srmr: float
    rmsea: float
    cfi: float


def uncertainty(ram: Ram, filled: Filled) -> Uncertainty:
    """For a model that was fitted by ``filled.least_squares``."""
    fit = filled.least_squares
    _, _, chain = ram.moves
    jacobian = pair_derivatives(ram)  # (pairs, moves)
    bread = np.linalg.inv(scoring(ram, fit)[1])
    to_parameters = bread @ chain.T

    # Random orthonormal directions among the weighted correlations, as (probes, pairs).
    weights = fit.weights.diagonal()
    shared = weights > 0
    n_pairs = int(shared.sum())
    normal = np.random.default_rng(0).normal(size=(len(weights), min(n_pairs, _PROBES)))
    probes = np.linalg.qr(normal * shared[:, None]).Q.T * np.sqrt(weights)
    followed = probes @ jacobian @ chain  # how the fit moves in them, as (probes, parameters)
    weighted = jacobian.T @ fit.weights

    def combine(influences: np.ndarray) -> np.ndarray:
        on_pairs, on_thresholds = np.split(influences, [len(weights)])
        on_parameters = to_parameters @ (weighted @ on_pairs)
        on_data = probes @ on_pairs
        on_residuals = on_data - followed @ on_parameters
        return np.vstack([on_data, on_residuals, on_parameters, on_thresholds]) / fit.n

    whole = sum_scores(filled.influences(combine), filled.table, filled.block_size).meat
    r = len(probes)
    covariance = whole[2 * r :, 2 * r :]
    covariance[: len(bread), : len(bread)] += PRIOR * bread @ bread

    statistic = fit.chi_square(ram, ram)
    baseline = weights @ fit.seen**2  # the same for independent columns
    df = max(n_pairs - len(bread), 0)
    excess = _excess(statistic, df, whole[r : 2 * r, r : 2 * r], n_pairs)
    misfit = max(excess, 0)
    squares = shared @ fit.residuals(ram) ** 2
    return Uncertainty(
        covariance,
        chi_square=max(df + excess, 0),
        df=df,
        explained=share_explained(statistic, baseline, df, n_pairs),
        srmr=float(np.sqrt(squares / (n_pairs + ram.n_columns))),
        rmsea=float(np.sqrt(misfit / (fit.n * max(df, 1)))),
        cfi=1
        - misfit / max(_excess(baseline, n_pairs, whole[:r, :r], n_pairs), misfit, 1e-300),
    )


def _excess(statistic: float, df: int, probed: np.ndarray, p: int) -> float:
    """The statistic less df, once it has a chi-square's mean and variance.

    If the model holds its mean is tr M and its variance 2 tr M², where M is the covariance of
    the weighted residuals (Asparouhov and Muthén 2010). ``probed`` is M between r random
    directions of the p, and the moments of a random projection give both traces from it.
    """
    if df == 0:
        return 0.0
    r = len(probed)
    mean = probed.trace() * p / r
    same = r * (r + 2) / (p * (p + 2))  # the mean square of the projection's diagonal
    other = r * (p - r) / (p * max(p - 1, 1) * (p + 2))  # and of its other entries
    half_variance = ((probed**2).sum() - other * mean**2) / (same - other)
    return float((statistic - mean) * np.sqrt(df / half_variance))
