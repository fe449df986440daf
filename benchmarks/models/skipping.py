"""Designs by which surveys and tests skip their questions."""

import numpy as np
import pandas as pd

BOOKLET_CUTS = np.r_[np.linspace(-0.8, 0.8, 6), np.linspace(-1.4, 0, 6), np.linspace(0, 1.4, 6)]


def booklets(n: int, seed: int | np.random.Generator = 0) -> pd.DataFrame:
    """Six items decide who gets six easy ones, and who six hard. Every loading is 0.7."""
    rng = np.random.default_rng(seed)
    responses = 0.7 * rng.normal(size=(n, 1)) + np.sqrt(0.51) * rng.normal(size=(n, 18))
    marks = 1.0 * (responses > BOOKLET_CUTS)
    able = marks[:, :6].sum(axis=1) > 3
    marks[able, 6:12] = np.nan
    marks[~able, 12:] = np.nan
    return pd.DataFrame(marks, columns=[f"a_{j:02}" for j in range(18)])


def filtered(data: pd.DataFrame) -> pd.DataFrame:
    """Those who answer a_0 with 1 or 2 are not asked about b."""
    data = data.astype(float)
    data.loc[data.a_0 < 3, "b_0":"b_3"] = np.nan
    return data
