"""Fisher's scoring: Newton's method, with the information in place of the second derivatives.

Nothing here knows the model. Its *cost* is a chi-square, or minus twice a log-likelihood.
"""

from collections.abc import Callable

import numpy as np

#: The g and I by which a small step d lowers the cost by 2 d'g - d'I d, and the cost itself.
Expansion = tuple[np.ndarray, np.ndarray, Callable[[np.ndarray], float]]

MOST_STEPS = 100
_LENGTHS = 0.5 ** np.arange(60)  # of a step, as they are tried


def fisher_scoring(
    values: np.ndarray,
    expansion: Callable[[np.ndarray], Expansion],
    tolerance: float,
    most_steps: int = MOST_STEPS,
) -> tuple[np.ndarray, bool]:
    """The parameters of least cost, and whether the last step promised under ``tolerance``.

    A whole step can overshoot or leave the model, so it is halved until it gains.
    """
    for _ in range(most_steps):
        gradient, information, cost = expansion(values)
        step = np.linalg.solve(information, gradient)
        is_last = step @ gradient <= tolerance
        limit = cost(values) + (tolerance if is_last else 0)  # rounding can hide a last gain
        for length in _LENGTHS:
            if cost(values + length * step) < limit:
                break
        else:
            return values, bool(is_last)
        values = values + length * step
        if is_last:
            return values, True
    return values, False
