"""The degrees of freedom of a rank test."""

from collections.abc import Iterable
from functools import lru_cache
from math import prod

import numpy as np


def degrees_of_freedom(sizes: Iterable[int], rank: int) -> int:
    """Count the constraints that a rank puts on a table with these numbers of categories.

    This is the number of cells less the dimension of the tensors of that rank. Counting
    parameters overstates the dimension whenever different parameters give the same tensor, so
    we take the rank of the Jacobian at a random point instead (Goodman 1974). At 0 there is
    nothing to test.

    Examples
    --------
    >>> degrees_of_freedom([3, 3, 3, 3], 2)
    63
    >>> degrees_of_freedom([2, 2, 2, 2], 3)  # counting parameters would give 1
    2
    """
    return _degrees_of_freedom(tuple(sorted(int(size) for size in sizes if size > 1)), rank)


@lru_cache(maxsize=1024)
def _degrees_of_freedom(sizes: tuple[int, ...], rank: int) -> int:
    if rank >= prod(sizes[:-1]):  # one term for each fibre of the longest axis fits any table
        return 0
    rng = np.random.default_rng(0)
    factors = [rng.normal(size=(size, rank)) for size in sizes]
    factors = [factor / np.linalg.norm(factor, axis=0) for factor in factors]
    grams = [factor.T @ factor for factor in factors]

    # The Jacobian J has a row for every cell. J'J has the same rank, is small, and has a closed
    # form: this is its block for the entries (a, s) of factor i and (b, t) of factor j.
    def block(i: int, j: int) -> np.ndarray:
        others = [gram for k, gram in enumerate(grams) if k not in (i, j)]
        rest = np.prod([np.ones((rank, rank)), *others], axis=0)
        if i == j:
            return np.kron(np.eye(sizes[i]), rest)
        entries = np.einsum("at,bs,st->asbt", factors[i], factors[j], rest)
        return entries.reshape(sizes[i] * rank, sizes[j] * rank)

    axes = range(len(sizes))
    gram = np.block([[block(i, j) for j in axes] for i in axes])
    return prod(sizes) - int(np.linalg.matrix_rank(gram, hermitian=True))
