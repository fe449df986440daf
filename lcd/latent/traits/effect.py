"""From the slope of an effect among traits to the numbers that a result shows."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import ndtr, ndtri

from lcd.latent.traits.ram import explained

_POINTS, _SHARES = leggauss(48)  # for the mean over one slice of the cause
_LEAST_VARIANCE = 1e-4


def as_partial_correlation(
    slope: float, correlations: np.ndarray, x: int, y: int, adjustment: Sequence[int]
) -> float:
    """The correlation of x and y that a slope comes to, with the ``adjustment`` held fixed."""
    of_x = max(1 - explained(correlations, x, adjustment), _LEAST_VARIANCE)
    of_y = max(1 - explained(correlations, y, [x, *adjustment]), _LEAST_VARIANCE)
    return float(slope / np.sqrt(slope**2 + of_y / of_x))


def joint_chances(
    slope: float,
    correlation: float,
    down: np.ndarray,
    across: np.ndarray,
    by_value: bool = False,
) -> np.ndarray:
    """P(x) P(y | do(x)), for a cause cut at the thresholds ``down`` and an outcome ``across``.

    The outcome is the slope times the cause, plus a rest that no intervention on the cause
    moves. To set the cause to a slice is to draw it afresh from that slice.
    """
    rest = np.sqrt(max(1 - 2 * slope * correlation + slope**2, _LEAST_VARIANCE))
    ends = np.r_[0, ndtr(down), 1][:, None]
    shares = np.diff(ends, axis=0)
    values = ndtri(ends[:-1] + shares * (_POINTS + 1) / 2)  # (slices, points)
    if by_value:  # each slice is one value, its normal score
        means = values @ _SHARES[:, None] / 2
        values[:] = means / np.sqrt((shares * means**2).sum())
    below = _SHARES / 2 @ ndtr((across - slope * values[..., None]) / rest)
    return shares * np.diff(below, prepend=0, append=1)
