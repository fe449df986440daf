"""The clusters as latent classes, each with its own number of states."""

from collections.abc import Sequence

import numpy as np

from lcd.graphs import Network
from lcd.latent.classes import fitting as classes
from lcd.latent.classes.kind import best_with_impurities
from lcd.latent.constants import MOST_STATES_FOUND
from lcd.latent.pairs import Pairs, block_sums
from lcd.names import Name
from lcd.network import Fit
from lcd.progress import track

Cluster = frozenset[Name]  # until it has a name, a latent goes by the set of its columns
ClassFits = dict[Cluster, list[Fit]]  # each latent's fits, with more and more states


def fit_clusters(pairs: Pairs, labels: np.ndarray, progress: bool | None) -> ClassFits:
    """Latent class models of each cluster alone."""
    table = pairs.table
    fits = {}
    for a in track(range(labels.max() + 1), "States", None, progress):
        cluster = frozenset(table.names[j] for j in np.flatnonzero(labels == a))
        fits[cluster] = classes.fits_by_states(table.select(cluster), cluster)
    return fits


def labels_of(fits: ClassFits, names: Sequence[Name]) -> np.ndarray:
    """Each column's cluster."""
    owner = {name: a for a, cluster in enumerate(fits) for name in cluster}
    return np.array([owner[name] for name in names])


def richest(fits: ClassFits) -> dict[Name, Network]:
    """Each latent's network, with the number of states that BIC prefers."""
    return {cluster: own[-1].network for cluster, own in fits.items()}


def ties(pairs: Pairs, fits: ClassFits) -> np.ndarray:
    """How close each two latents are, with less than nothing for a latent and itself."""
    return classes.ties(pairs.table, richest(fits)) - np.eye(len(fits))


def excess(pairs: Pairs, residuals: np.ndarray) -> np.ndarray:
    """Each pair of columns' chi-square, less its mean under the model."""
    return pairs.together * block_sums(residuals**2, pairs.owner) - pairs.df


def merged(pairs: Pairs, fits: ClassFits, pure: bool) -> ClassFits:
    """Merge the two closest latents, for as long as one serves both better by BIC.

    A latent of many states looks like several when its columns tell different states apart.
    It must also win against any impurities that are allowed.
    """
    table = pairs.table
    while len(fits) > 1:
        a, b = (list(fits)[i] for i in divmod(ties(pairs, fits).argmax(), len(fits)))
        two = {a: fits[a], b: fits[b]}
        one = _as_one(pairs, fits, two)
        if one is None:
            break
        if not pure:
            rivals = [_n_states({a | b: one}), _n_states(two)]
            if best_with_impurities(table.select(a | b), rivals, 0) == 1:
                break
        fewer = {v: own for v, own in fits.items() if v not in two} | {a | b: one}
        fits = {v: fewer[v] for v in sorted(fewer, key=lambda v: min(map(table.index, v)))}
    return fits


def one_is_better(pairs: Pairs, fits: ClassFits) -> bool:
    """Whether one latent serves all the columns better, though no two gain by merging.

    One that passes for k clusters has about k states. With more, it is only standing in for
    the joint states of several.
    """
    if not 2 < len(fits) <= MOST_STATES_FOUND:
        return False
    one = _as_one(pairs, fits, fits)
    return one is not None and len(one) <= len(fits)  # the first fit has two states


def _as_one(pairs: Pairs, fits: ClassFits, some: ClassFits) -> list[Fit] | None:
    """The fits of one latent in place of ``some`` of these, if BIC prefers it.

    It must also win without the column that fits worst, which may have two of them for parents.
    """
    table = pairs.table
    columns = frozenset().union(*some)
    if len({pairs.forms[table.index(name)] for name in columns}) > 1:
        return None  # no row could refute it
    misfit = excess(pairs, classes.residuals(pairs, richest(fits))).sum(axis=1)
    worst = max(columns, key=lambda name: misfit[table.index(name)])
    for kept in (columns - {worst}, columns):
        trial = table.select(kept)
        one = classes.fits_by_states(trial, columns)
        if one[-1].bic(pairs.n) >= classes.first_tree(trial, richest(some)).bic(pairs.n):
            return None
    return one


def _n_states(fits: ClassFits) -> dict[Cluster, int]:
    return {cluster: own[-1].network.sizes[cluster] for cluster, own in fits.items()}
