"""Classes or traits: measure the latents both ways, and keep the one with the lower BIC.

Both are scored on the chance of each whole row of answers, with the same clusters joined in a
tree.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from lcd.graphs import Network
from lcd.latent.classes import fitting as classes
from lcd.latent.criteria import dispersion, price_of_parameter
from lcd.latent.measure import as_classes, as_traits
from lcd.latent.measure.levels import find_levels
from lcd.latent.measure.links import linked_columns
from lcd.latent.measure.partition import Associations
from lcd.latent.ordinal import Ordinal
from lcd.names import Name
from lcd.network import Fit


class Measurement(NamedTuple):
    """The better kind and its clusters, in which column i is in cluster ``labels[i]``."""

    ordinal: Ordinal
    kind: str
    labels: np.ndarray
    n_states: list[int]  # of the clusters that were tried as classes
    bic: dict[str, float]  # of each kind
    linked: list[Name]  # the columns that direct links explain better than either kind
    excess: np.ndarray  # each pair of columns' chi-square, less its mean under the model
    df: float
    trees: dict[str, Network]  # each kind's latents in a tree, which gives a row its chance
    other_levels: list[np.ndarray]  # the labels of other readings that the data support


def measure(
    ordinal: Ordinal,
    n_latents: int | None,
    given: np.ndarray | None,
    progress: bool | None,
    pure: bool = True,
) -> Measurement:
    """Decide the kind, and find the clusters unless they are ``given``.

    The contest is held on the classes' own clusters, which owe nothing to an order.
    """
    pairs = ordinal.pairs
    table = pairs.table
    is_free = given is None and n_latents is None

    def levels_in(matrix: np.ndarray) -> list[np.ndarray]:
        if given is not None:
            return [given]
        # Nothing could refute a latent that spans two forms, so they count as uncorrelated.
        weights = np.maximum(pairs.overlap, pairs.forms[:, None] != pairs.forms)
        levels = find_levels(Associations(matrix, weights, pairs.n), n_latents)
        return [level.labels for level in levels]

    chosen, *others = levels_in(pairs.unsigned)
    fits = as_classes.fit_clusters(pairs, chosen, progress)
    if is_free:
        fits = as_classes.merged(pairs, fits, pure)
    labels = as_classes.labels_of(fits, table.names)

    residuals = classes.residuals(pairs, as_classes.richest(fits))
    price = price_of_parameter(pairs.n, _dispersion(ordinal, residuals))
    alone: dict[Name, Network] = {
        v: min(own, key=lambda fit: _bic(fit, price)).network for v, own in fits.items()
    }
    traits = as_traits.free_traits(ordinal, labels)
    trees = {
        "classes": classes.first_tree(table, alone),
        "traits": as_traits.tree_of_traits(traits),
    }
    bic = {kind: _bic(tree, price) for kind, tree in trees.items()}
    kind = min(bic, key=bic.__getitem__)

    if kind == "classes":
        misfits = price > np.log(pairs.n)
        if is_free and misfits and as_classes.one_is_better(pairs, fits):
            return measure(ordinal, None, np.zeros_like(labels), progress)
        excess = as_classes.excess(pairs, residuals)
        df = pairs.df.sum() / 2
    else:
        chosen, *others = levels_in(ordinal.matrix)
        labels = as_traits.joined(ordinal, chosen) if is_free else chosen
        if not np.array_equal(labels, traits.labels):
            traits = as_traits.free_traits(ordinal, labels)
        chance = pairs.overlap * (1 - np.eye(len(labels)))
        excess = pairs.n * traits.residuals**2 - chance
        df = chance.sum() / 2
    if labels.max() < chosen.max():  # the rows have overruled the associations
        others = []

    return Measurement(
        ordinal=ordinal,
        kind=kind,
        labels=labels,
        n_states=[network.sizes[v] for v, network in alone.items()],
        bic=bic,
        linked=linked_columns(pairs, fits, min(tree.bic(pairs.n) for tree in trees.values())),
        excess=excess,
        df=df,
        trees={name: tree.network for name, tree in trees.items()},
        other_levels=others,
    )


def _bic(fit: Fit, price: float) -> float:
    return float(price * fit.n_parameters - 2 * fit.log_likelihood)


def _dispersion(ordinal: Ordinal, residuals: np.ndarray) -> float:
    """The classes' misfit in the correlations of the normal scores, where misfit gathers."""
    pairs = ordinal.pairs
    mixes = []  # each column's normal score, as a mix of its contrasts
    for contrasts, score in zip(pairs.contrasts, ordinal.scores, strict=True):
        with_constant = np.column_stack([contrasts, np.ones(len(score))])
        mixes.append(np.linalg.lstsq(with_constant, score)[0][:-1])
    axes = block_diag(*mixes)  # (columns, contrasts)
    chi_square = (pairs.together * (axes @ residuals @ axes.T) ** 2).sum() / 2
    return dispersion(chi_square, np.triu(pairs.together > 0, 1).sum())
