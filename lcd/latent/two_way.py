"""How well a model explains the two-way tables of its columns."""

from collections.abc import Callable, Collection
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from lcd.data import Table
from lcd.latent.pairs import Pairs, block_sums
from lcd.names import Name

TwoWay = Callable[[Name, Name], np.ndarray]  # a model's P(x, y)

_HEADINGS = ["first", "second", "G2", "df", "residual", "apart", "n"]
_RAKINGS = 5


def two_way_misfit(table: Table, model: TwoWay, modelled: Collection[Name]) -> pd.DataFrame:
    """Each pair's G² against the model, and against independence (``apart``).

    A column that is not ``modelled`` counts as independent of the rest.
    """
    if not table.names:
        return pd.DataFrame([], columns=_HEADINGS)
    pairs = Pairs(table)
    expected = pairs.apart.copy()  # the tables side by side, of which the upper half is used
    for (i, x), (j, y) in combinations(enumerate(table.names), 2):
        if x in modelled and y in modelled:
            expected[pairs.cells[i], pairs.cells[j]] = model(x, y) + 1e-300

    # Each table is raked to the margins that were seen, which gaps in the answers can shift.
    owner = np.repeat(range(len(table.names)), table.sizes)
    starts = [cells.start for cells in pairs.cells]
    for axis in _RAKINGS * [1, 0]:
        seen = np.add.reduceat(pairs.counts, starts, axis)
        ours = np.add.reduceat(expected, starts, axis) + 1e-300
        expected *= np.take(seen / ours, owner, axis)

    shared = np.nonzero(np.triu(pairs.together, 1))

    def g2(expected: np.ndarray) -> np.ndarray:
        return 2 * block_sums(rel_entr(pairs.counts, expected), owner)[shared]

    n = pairs.together[shared]
    df = (np.take(table.sizes, shared) - 1).prod(axis=0)
    misfit = g2(expected)
    first, second = ([table.names[j] for j in own] for own in shared)
    residual = np.sqrt(np.maximum(misfit - df, 0) / n)
    columns = first, second, misfit, df, residual, g2(pairs.apart), n
    return pd.DataFrame(dict(zip(_HEADINGS, columns, strict=True)))


def share_explained(left: float, whole: float, df: float, df_whole: float) -> float:
    """One less the ratio of two chi-squares' excesses over their degrees of freedom."""
    if whole <= df_whole:
        return 0.0
    return float(np.clip(1 - (left - df) / (whole - df_whole), 0, 1))
