"""The rival with no latent: a tree of direct links among the columns (Chow and Liu 1968)."""

from itertools import chain

import numpy as np
from scipy.special import xlogy

from lcd.data import Table
from lcd.latent.classes.fitting import first_tree
from lcd.latent.constants import FEWEST_CHILDREN
from lcd.latent.criteria import dispersion
from lcd.latent.measure import as_classes, as_traits
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import Pairs, block_sums
from lcd.latent.structure.dags import heaviest_tree
from lcd.names import Name


def linked_columns(pairs: Pairs, fits: as_classes.ClassFits, bic: float) -> list[Name]:
    """The columns that links explain better: all, if they beat ``bic``, or some clusters."""
    names = pairs.table.names
    if bic_of_links(pairs) < bic:
        return list(names)
    clusters = list(fits)
    linked: set[Name] = set()
    for cluster, ties in zip(clusters, as_classes.ties(pairs, fits), strict=True):
        group = [cluster]
        # A link fits any two columns, so they are judged with the nearest cluster.
        if len(cluster) < FEWEST_CHILDREN:
            group.append(clusters[ties.argmax()])
        if _is_linked(pairs.table, {v: fits[v] for v in group}):
            linked |= cluster
    return [name for name in names if name in linked]


def _is_linked(table: Table, fits: as_classes.ClassFits) -> bool:
    """Whether direct links explain these clusters better than latents of either kind do.

    They must lead by more than the two parameters a latent that they save on binary columns.
    """
    part = table.select(chain(*fits))
    if len(part.names) < FEWEST_CHILDREN:
        return False
    pairs = Pairs(part)
    bic = bic_of_links(pairs) + 2 * len(fits) * np.log(pairs.n)
    if np.isinf(bic) or bic >= first_tree(part, as_classes.richest(fits)).bic(pairs.n):
        return False
    traits = as_traits.free_traits(Ordinal(pairs), as_classes.labels_of(fits, part.names))
    return bic < as_traits.tree_of_traits(traits).bic(pairs.n)


def bic_of_links(pairs: Pairs) -> float:
    """BIC of the best tree among the columns, or infinity if it misfits the two-way tables."""
    sizes = np.array(pairs.table.sizes)
    column_of = np.repeat(np.arange(len(sizes)), sizes)
    by_cell = xlogy(pairs.counts, pairs.counts) - xlogy(pairs.counts, pairs.apart)
    gains = block_sums(by_cell, column_of)  # n times each pair's mutual information

    log_likelihood = -gains.trace()  # a column's information on itself is its entropy
    n_parameters = sum(sizes - 1)
    implied = np.eye(len(pairs.owner))  # (contrasts, contrasts)
    _, *children = heaviest_tree(gains).items()
    for child, (parent,) in children:
        log_likelihood += gains[parent, child]
        n_parameters += (sizes[parent] - 1) * (sizes[child] - 1)
        # Correlations multiply along the path.
        own = pairs.owner == child
        above = pairs.owner == parent
        through = pairs.matrix[np.ix_(own, above)] @ implied[above]
        implied[own] += through
        implied[:, own] += through.T

    misfit = pairs.together * block_sums((pairs.matrix - implied) ** 2, pairs.owner)
    if dispersion(np.triu(misfit, 1).sum(), pairs.df.sum() / 2) > 1:
        return np.inf
    return float(n_parameters * np.log(pairs.n) - 2 * log_likelihood)
