"""The search for clusters that the authors' code makes, as the peer for our speed benchmark.

We wrote it after reading `LearnCausalCluster.py` and `Gtest.py` in DMIRLAB-Group/CDMIR. Each
triple is tested with each fourth column, until the first rejection. A test is a separate,
randomly started, 800-iteration least-squares fit by tensorly, judged by Pearson's statistic on
cells - 1 degrees of freedom. No three-way tensor is fitted, and no triples are merged. The
counting is ours, and quicker than theirs, so the time is that of the fits.
"""

from itertools import combinations

import numpy as np
from scipy.special import chdtrc
from tensorly import cp_to_tensor
from tensorly.decomposition import non_negative_parafac

from lcd.data import encode


def authors_procedure(data, n_states=2, *, alpha=0.05, seed=0):
    """Return the triples that are kept, and the number of fits that were made."""
    table = encode(data)
    rng = np.random.RandomState(seed)  # the only generator that tensorly takes
    n_fits = 0

    def has_rank(columns):
        nonlocal n_fits
        n_fits += 1
        counts = table.contingency(columns)
        fit = non_negative_parafac(
            counts.astype(float),
            n_states,
            n_iter_max=800,
            init="random",
            tol=1e-50,
            normalize_factors=True,
            random_state=rng,
        )
        expected = cp_to_tensor(fit)
        expected *= table.n_rows / expected.sum()
        return chdtrc(counts.size - 1, np.sum((counts - expected) ** 2 / expected)) > alpha

    triples = [
        triple
        for triple in combinations(table.names, 3)
        if all(has_rank((*triple, other)) for other in table.names if other not in triple)
    ]
    return triples, n_fits
