"""The clusters as traits."""

from dataclasses import replace

import numpy as np

from lcd.data import Table
from lcd.graphs import Network
from lcd.latent.measure.partition import renumbered
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import Pairs
from lcd.latent.structure.dags import heaviest_tree
from lcd.latent.traits.fitting import Traits, fit_traits
from lcd.latent.traits.gaps import Filled
from lcd.latent.traits.grid import GRID, Grid
from lcd.network import Fit, Inference


def tree_of_traits(free: Traits) -> Fit:
    """The traits joined along their closest ties, scored on each whole row of answers."""
    table = free.ordinal.pairs.table
    tree = heaviest_tree(np.abs(free.between))
    network = Grid(free).network(
        tree, [frozenset([a]) for a in sorted(tree)], np.eye(len(GRID))
    )
    n_parameters = sum(table.sizes) + len(tree) - 1  # thresholds, loadings and edges
    return Fit(network, _log_likelihood(network, table), n_parameters, True)


def joined(ordinal: Ordinal, labels: np.ndarray) -> np.ndarray:
    """Join two traits whose correlation may be too low, if the rows prefer one by BIC.

    Nobody passes a very hard item and fails a very easy one, however close the two are. And a
    booklet that only the able are given correlates little with the one that chose them.
    """
    table = ordinal.pairs.table
    member = np.eye(labels.max() + 1)[labels]  # (columns, traits)
    doubtful = ordinal.bounds | ordinal.selects | ordinal.selects.T
    for a, b in np.argwhere(np.triu(member.T @ doubtful @ member, 1)):
        both = np.flatnonzero((labels == a) | (labels == b))
        part = Ordinal(Pairs(table.select(table.names[j] for j in both)))
        as_one = tree_of_traits(free_traits(part, np.zeros_like(both)))
        as_two = tree_of_traits(free_traits(part, renumbered(labels[both])))
        if as_one.bic(part.pairs.n) < as_two.bic(part.pairs.n):
            return joined(ordinal, renumbered(np.where(labels == b, a, labels)))
    return labels


def free_traits(ordinal: Ordinal, labels: np.ndarray) -> Traits:
    """Pairwise correlations will do here, unless the answers decide what is skipped."""
    free = fit_traits(ordinal, labels)
    if ordinal.selects.any():
        return replace(free, ordinal=Filled(free).ordinal).fitted()
    return free


def _log_likelihood(network: Network, table: Table) -> float:
    logs = Inference(network, table.names, table.codes).log_likelihoods(network.tables)
    return float(logs @ table.counts)
