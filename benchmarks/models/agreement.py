"""How well found clusters agree with planted ones."""

from math import comb

from scipy.special import binom

from lcd.experiments.latent_metrics import Clusters, shared_columns


def adjusted_rand_index(true: Clusters, found: Clusters) -> float:
    """Agreement on which columns go together: 1 if complete, about 0 by chance.

    This is Hubert and Arabie's (1985) index, over the columns of ``true``. A column that
    ``found`` leaves out counts as a cluster of its own.
    """
    shared = shared_columns(true, found)
    sizes = list(map(len, true.values()))
    # Count the pairs of columns that are together: in both, in the truth, and in the finding.
    both = binom(shared, 2).sum()
    in_true = binom(sizes, 2).sum()
    in_found = binom(shared.sum(axis=1), 2).sum()
    chance = in_true * in_found / comb(sum(sizes), 2)
    most = (in_true + in_found) / 2
    return float((both - chance) / (most - chance)) if most > chance else 1.0
