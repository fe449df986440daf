"""Algorithm 1 of Chen et al. (2024): find the causal clusters, the columns with one parent.

It is ``merge(sibling_triples(columns, r, keep))``. Lines 16 to 20 then give each cluster a
latent of its own.

The model is their latent structure model with three pure children (3PLSM): no edge joins two
columns, each latent has r states and at least three children that have no other parent, and
each column has more than r categories. With Assumptions 2.2 to 2.4 (Markov, faithful, full
rank), and if every combination of the latents' states can occur, the true ranks give the true
clusters. Chapter 5 has the proof.
"""

from collections.abc import Callable, Hashable
from itertools import combinations

Columns = tuple[Hashable, ...]

# keep(triples, rank, adding=()) returns the triples whose tensor, with those columns added, has
# Rank(T) <= rank. Behind it is an oracle, or `rank_test.rank_at_most` on their counts. It is
# given many triples at once, so that it can fit them in batches.
Keep = Callable[..., list[Columns]]


def sibling_triples(columns: Columns, r: int, keep: Keep) -> list[Columns]:
    """Lines 5 to 12: the triples of columns that pass both rules of Proposition 4.3."""
    triples = list(combinations(columns, 3))

    # Rule 1: a triple whose rank is not r has three different parents. A test can only say
    # "at most", so rank r must be accepted and rank r - 1 rejected.
    low_enough = keep(triples, r)
    too_low = set(keep(low_enough, r - 1))
    survivors = [triple for triple in low_enough if triple not in too_low]

    # Rule 2: siblings keep rank r, whichever other column X_s joins them. Adding a column
    # cannot lower a rank, so here "at most" is enough. Line 9 takes a triple and tries each
    # X_s. We take an X_s and try each triple, which asks the same questions in batches.
    for x_s in columns:
        tested = [triple for triple in survivors if x_s not in triple]
        passed = set(keep(tested, r, adding=(x_s,)))
        survivors = [triple for triple in survivors if x_s in triple or triple in passed]

    # Lines 4 and 13 repeat all this. They remove no column, so a second pass would ask the
    # same questions, and we make only one.
    return survivors


def merge(triples: list[Columns]) -> list[set[Hashable]]:
    """Line 15, by Proposition 4.5: a column has one parent, so overlapping triples share it."""
    clusters: list[set[Hashable]] = []
    for triple in triples:
        overlapping = [cluster for cluster in clusters if cluster.intersection(triple)]
        clusters = [cluster for cluster in clusters if cluster not in overlapping]
        clusters.append(set(triple).union(*overlapping))
    return clusters
