"""The numerical non-negative rank of an exact probability tensor.

Unfoldings give a lower bound and slicing an upper bound. Each rank in between is tried by
second-order least squares. EM is no use here: on a weakly dependent table it needs millions of
steps to show whether its error is heading for 1e-9 or for 0.
"""

from __future__ import annotations

from functools import reduce
from itertools import combinations
from math import prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

MAX_CELLS = 20_000
MAX_AXES = 10
MAX_JACOBIAN = 300_000  # cells times parameters, in the fit of one rank
N_STARTS = 24
N_STEPS = 120


def tensor_rank(tensor: ArrayLike, *, tolerance: float = 1e-10, seed: int = 0) -> int:
    """Count the non-negative rank-one terms needed to write an exact distribution.

    This is the fewest classes of a latent class model that reproduces the tensor. It is meant
    for probabilities computed from a model. Sampling noise makes the rank of a table of
    frequencies large, so give those to :func:`lcd.rank_test`.

    A decomposition with the returned number of terms exists. That none has fewer is certain
    when the tensor has an unfolding of that rank. Otherwise it rests on a failed search from
    many starts, since the exact problem is NP-hard (Vavasis 2009).

    Parameters
    ----------
    tensor
        Non-negative numbers, with one axis per variable: at most 10 axes and 20,000 cells.
        Their total does not matter.
    tolerance
        The relative error, in the Frobenius norm, that counts as zero. Slices are first scaled
        to equal totals, so that a rare category is not mistaken for rounding error.
    seed
        Seeds the starts of the search.

    Raises
    ------
    ValueError
        If the tensor is not of that form, or if the search would have to fit a model whose
        number of parameters, times the number of cells, is over 300,000.

    Examples
    --------
    Two independent coins, and then the same two with a third that shows whether they agree:

    >>> tensor_rank([[0.25, 0.25], [0.25, 0.25]])
    1
    >>> tensor_rank([[[0, 0.25], [0.25, 0]], [[0.25, 0], [0, 0.25]]])
    4
    """
    if not 0 < tolerance < 1:
        raise ValueError(f"tolerance must lie between 0 and 1, not {tolerance}.")
    table = _drop_redundant_slices(_checked(tensor), tolerance)
    lower = _largest_unfolding_rank(table, tolerance)
    upper = table.size // max(table.shape)  # one term for each fibre along the longest axis
    rng = np.random.default_rng(seed)
    for rank in range(lower, upper):
        if table.size * rank * sum(table.shape) > MAX_JACOBIAN:
            raise ValueError(
                f"tensor has a rank between {rank} and {upper}, too large to search for. "
                "Use fewer variables or categories or, for a sample's frequencies, rank_test."
            )
        if _has_decomposition(table, rank, tolerance, rng):
            return rank
    return upper


def _checked(tensor: ArrayLike) -> Array:
    try:
        table = np.asarray(tensor, dtype=float)
    except (TypeError, ValueError):
        raise ValueError("tensor must be a rectangular array of probabilities.") from None
    if not 1 <= table.ndim <= MAX_AXES or table.size > MAX_CELLS:
        raise ValueError(
            f"tensor has shape {table.shape}: give it 1 to {MAX_AXES} axes "
            f"and at most {MAX_CELLS:,} cells."
        )
    if not np.isfinite(table).all() or (table < 0).any() or not table.any():
        raise ValueError("tensor must hold finite, non-negative numbers that are not all zero.")
    return table / float(table.max())


def _unfold(table: Array, *axes: int) -> Array:
    rows = prod(table.shape[axis] for axis in axes)
    return np.moveaxis(table, axes, range(len(axes))).reshape(rows, -1)


def _drop_redundant_slices(table: Array, tolerance: float) -> Array:
    """Drop each slice that is a non-negative mixture of the others, and rescale the rest.

    Neither changes the rank. A child of a binary latent comes down to two categories.
    """
    from scipy.optimize import nnls

    for axis in range(table.ndim):
        table = np.compress(_unfold(table, axis).any(axis=1), table, axis=axis)
        table = table / table.sum(
            tuple(a for a in range(table.ndim) if a != axis), keepdims=True
        )
    for axis in range(table.ndim):
        slices = _unfold(table, axis)
        kept = list(range(len(slices)))
        for i, own in enumerate(slices):
            others = [j for j in kept if j != i]
            if others and nnls(slices[others].T, own)[1] <= tolerance * np.linalg.norm(own):
                kept = others
        table = np.take(table, kept, axis=axis)
    return table / float(np.linalg.norm(table))


def _largest_unfolding_rank(table: Array, tolerance: float) -> int:
    """Each rank-one term unfolds into a rank-one matrix, so no unfolding exceeds the rank."""
    rank = 1
    for k in range(1, table.ndim // 2 + 1):
        for axes in combinations(range(table.ndim), k):
            rank = max(rank, int(np.linalg.matrix_rank(_unfold(table, *axes), tol=tolerance)))
    return rank


def _has_decomposition(
    table: Array, rank: int, tolerance: float, rng: np.random.Generator
) -> bool:
    """Search for an exact fit by Levenberg-Marquardt, from many starts at once.

    The parameters are the square roots of the factors, which keeps the factors non-negative.
    """
    target, whiteners = _whiten(table, tolerance)
    stretch = reduce(np.multiply.outer, [np.linalg.norm(w, axis=1) for w in whiteners]).ravel()
    vector = np.repeat(np.arange(rank * table.ndim), table.shape * rank)
    same_vector = vector[:, None] == vector
    identity = np.eye(len(vector))

    starts = _random_factors(table, rank, rng)
    if sorted(table.shape)[-2] >= rank:
        starts[0] = _algebraic_factors(table, rank, rng)
    roots = np.sqrt(starts + 1e-20)  # a root at 0 could never move
    fitted, jacobian = _fitted_and_jacobian(roots, whiteners)
    damping = np.ones(N_STARTS)
    for _ in range(N_STEPS):
        residual = fitted - target
        if np.linalg.norm(residual / stretch, axis=1).min() <= tolerance:
            return True
        error = np.linalg.norm(residual, axis=1)
        gram = jacobian @ jacobian.transpose(0, 2, 1)
        # Damping in proportion to the error converges quadratically although scales can pass
        # between a term's vectors. Damping each vector by its own block undoes the whitening.
        weight = (damping * error / np.linalg.norm(target) + 1e-13)[:, None, None]
        ridge = weight * (gram * same_vector + identity) + 1e-14 * gram * identity
        step = np.linalg.solve(gram + ridge, jacobian @ residual[..., None])
        trial = roots - step.reshape(roots.shape)
        new_fitted, new_jacobian = _fitted_and_jacobian(trial, whiteners)
        better = np.linalg.norm(new_fitted - target, axis=1) < error
        roots[better], fitted[better] = trial[better], new_fitted[better]
        jacobian[better] = new_jacobian[better]
        damping = np.where(better, damping / 3, damping * 4).clip(1e-12, 1e12)
    return False


def _whiten(table: Array, tolerance: float) -> tuple[Array, list[Array]]:
    """Stretch each axis until a weak dependence is as large as a strong one.

    Exact fits stay exact, and the long flat valleys that lead to them become short.
    """
    whiteners = []
    for axis in range(table.ndim):
        matrix = _unfold(table, axis)
        u, s, _ = np.linalg.svd(matrix, full_matrices=matrix.shape[0] > matrix.shape[1])
        s = s[s > tolerance * s[0]]
        whiteners.append((u * s[0] / np.pad(s, (0, len(u) - len(s)), mode="edge")).T)
        table = np.moveaxis(np.tensordot(whiteners[-1], table, (1, axis)), 0, axis)
    return table.ravel(), whiteners


def _random_factors(table: Array, rank: int, rng: np.random.Generator) -> Array:
    """Start each vector at a random mixture of the fibres. Axes: start, term, category."""
    factors = []
    for axis in range(table.ndim):
        fibres = _unfold(table, axis).T
        fibres = fibres[fibres.any(axis=1)]
        mixture = rng.dirichlet(
            np.full(len(fibres), min(0.3, 2 / len(fibres))), (N_STARTS, rank)
        )
        factors.append(mixture @ (fibres / fibres.sum(axis=1, keepdims=True)))
    scale = float(table.sum() / rank) ** (1 / table.ndim)
    return scale * np.concatenate(factors, axis=2)


def _algebraic_factors(table: Array, rank: int, rng: np.random.Generator) -> Array:
    """Solve for the factors by Jennrich's method, which a weak dependence does not slow.

    Two mixtures of the slices are A D B' and A E B' with D and E diagonal, so the columns of A
    are eigenvectors of their ratio. Where that does not apply, this is just one more start.
    """
    b, a = map(int, np.argsort(table.shape)[-2:])
    u, v = (np.linalg.svd(_unfold(table, i), full_matrices=False)[0][:, :rank] for i in (a, b))
    slices = _unfold(table, a, b)
    mixtures = (slices @ rng.random((slices.shape[1], 2))).T.reshape(2, len(u), len(v))
    first, second = u.T @ mixtures @ v
    vectors = u @ np.linalg.eig(first @ np.linalg.pinv(second))[1]
    factors = np.zeros((rank, sum(table.shape)))
    for k, row in enumerate(np.linalg.pinv(vectors)):
        term = np.multiply.outer(vectors[:, k], np.tensordot(row, table, (0, a)))
        term = np.abs(np.moveaxis(term, 0, a)) + 1e-300
        margins = [_unfold(term, axis).sum(axis=1) for axis in range(table.ndim)]
        factors[k] = np.concatenate(margins) / term.sum() ** (1 - 1 / table.ndim)
    return factors


def _fitted_and_jacobian(roots: Array, whiteners: list[Array]) -> tuple[Array, Array]:
    """Return each start's whitened tensor, flattened, and its derivative in each parameter."""
    parts = np.split(roots, np.cumsum([len(w) for w in whiteners])[:-1], axis=2)
    vectors = [(part**2 @ w.T)[:, :, None] for part, w in zip(parts, whiteners, strict=True)]
    blocks = []
    for axis, (part, w) in enumerate(zip(parts, whiteners, strict=True)):
        slope = 2 * part[..., None] * w.T
        blocks.append(reduce(_outer, [*vectors[:axis], slope, *vectors[axis + 1 :]]))
    fitted = reduce(_outer, vectors).sum(axis=(1, 2))
    return fitted, np.concatenate(blocks, axis=2).reshape(N_STARTS, -1, fitted.shape[1])


def _outer(a: Array, b: Array) -> Array:
    """Take the flattened outer product of the last axes."""
    product = a[..., :, None] * b[..., None, :]
    return product.reshape(*product.shape[:-2], -1)
