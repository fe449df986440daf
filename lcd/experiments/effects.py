"""The effects in a planted model, by cutting the arrows into the cause, not by adjustment."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import multivariate_normal

from lcd.experiments.latent_models import LatentTruth
from lcd.experiments.trait_models import TraitTruth
from lcd.names import Name

_FAR = 9.0  # standard deviations


def true_effect(truth: LatentTruth | TraitTruth, cause: Name, outcome: Name) -> np.ndarray:
    """P(outcome | do(cause)), with a row per value of the cause. A trait's are its thirds."""
    if isinstance(truth, TraitTruth):
        return _among_traits(truth, cause, outcome)
    network = truth.network
    settings = np.eye(network.sizes[cause]) * np.ones_like(network.tables[cause])[..., None, :]
    cut = (network.with_table(cause, table) for table in np.moveaxis(settings, -2, 0))
    return np.array([other.marginal([outcome]) for other in cut])


def _among_traits(truth: TraitTruth, cause: Name, outcome: Name) -> np.ndarray:
    nodes, between = list(truth.correlations.index), truth.correlations.to_numpy()
    weights, noise = np.zeros_like(between), np.ones(len(nodes))
    for y, v in enumerate(nodes):
        if v != cause:
            xs = [nodes.index(u) for u in truth.structure.parents(v)]
            weights[y, xs] = np.linalg.solve(between[np.ix_(xs, xs)], between[xs, y])
            noise[y] = 1 - weights[y] @ between[y]
    mixing = np.linalg.inv(np.eye(len(nodes)) - weights)
    owner = next((v for v, columns in truth.clusters.items() if outcome in columns), outcome)
    loading = 1 if owner == outcome else truth.loadings[outcome]
    pair = mixing[[nodes.index(cause), nodes.index(owner)]] * [[1], [loading]]
    normal = multivariate_normal(cov=pair * noise @ pair.T + np.diag([0, 1 - loading**2]))

    def walls(v: Name) -> np.ndarray:
        cuts = ndtri([1 / 3, 2 / 3] if v in truth.clusters else [1 / 2])
        return np.r_[-_FAR, cuts if v in nodes else truth.thresholds.loc[v], _FAR]

    below = normal.cdf(np.stack(np.meshgrid(walls(cause), walls(outcome), indexing="ij"), -1))
    joint = np.diff(np.diff(below, axis=0), axis=1)
    return joint / joint.sum(axis=1, keepdims=True)
