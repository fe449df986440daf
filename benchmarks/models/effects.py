"""The effects in a planted model, by cutting the arrows into the cause, not by adjustment."""

import numpy as np
import pandas as pd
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
    rows = []
    for certain in np.eye(network.sizes[cause]):  # this state, whatever the parents do
        table = np.broadcast_to(certain, network.tables[cause].shape)
        rows.append(network.with_table(cause, table).marginal([outcome]))
    return np.array(rows)


def _among_traits(truth: TraitTruth, cause: Name, outcome: Name) -> np.ndarray:
    """Cut the linear model, and integrate the cause and the outcome over their ranges."""
    correlations = truth.correlations
    weights = correlations * 0  # W: (parent, child)
    for node in correlations.index.drop(cause):
        parents = list(truth.structure.parents(node))
        weights.loc[parents, node] = np.linalg.solve(
            correlations.loc[parents, parents], correlations.loc[parents, node]
        )
    noise = 1 - (weights * correlations).sum()  # each node's own variance
    mixing = pd.DataFrame(np.linalg.inv(np.eye(len(weights)) - weights), columns=weights.index)

    # An item is its trait times a loading, with noise. A node is itself, with a loading of 1.
    trait = next((v for v, items in truth.clusters.items() if outcome in items), outcome)
    loading = truth.loadings.get(outcome, 1)
    pair = np.array([mixing[cause], mixing[trait] * loading])  # (2, nodes)
    covariance = pair @ np.diag(noise) @ pair.T + np.diag([0, 1 - loading**2])

    corners = np.meshgrid(_cuts(truth, cause), _cuts(truth, outcome), indexing="ij")
    below = multivariate_normal(cov=covariance).cdf(np.dstack(corners))
    joint = np.diff(np.diff(below, axis=0), axis=1)  # the rectangles between the corners
    return joint / joint.sum(axis=1, keepdims=True)


def _cuts(truth: TraitTruth, name: Name) -> list[float]:
    """The ends of a trait's thirds, an observed node's halves, or an item's categories."""
    if name in truth.clusters:
        return [-_FAR, *ndtri([1 / 3, 2 / 3]), _FAR]
    if name in truth.observed:
        return [-_FAR, 0, _FAR]
    return [-_FAR, *truth.thresholds.loc[name], _FAR]
