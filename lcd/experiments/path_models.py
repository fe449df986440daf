"""Small planted models of traits whose paths are known, for the chapters."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

Seed = int | np.random.Generator


def ratings_of(traits: Mapping[str, np.ndarray], rng: np.random.Generator) -> pd.DataFrame:
    """Four five-point ratings of each standard normal trait, with loadings of 0.75."""
    ratings = {}
    for name, trait in traits.items():
        for i in range(4):
            response = _plus_noise(0.75 * trait, 0.75**2, rng)
            ratings[f"{name}_{i}"] = 1 + np.digitize(response, [-1.2, -0.4, 0.4, 1.2])
    return pd.DataFrame(ratings)


def mediation(n: int, seed: Seed = 0, direct: float = 0.0) -> pd.DataFrame:
    """a -> b -> c with paths of 0.5, and a ``direct`` path from a to c."""
    rng = np.random.default_rng(seed)
    a = rng.normal(size=n)
    b = _plus_noise(0.5 * a, 0.25, rng)
    c = _plus_noise(0.5 * b + direct * a, 0.25 + direct / 2 + direct**2, rng)
    return ratings_of({"a": a, "b": b, "c": c}, rng)


def two_waves(n: int, seed: Seed = 0) -> pd.DataFrame:
    """a1 and b1 correlate 0.4, and give their sequels 0.6, whose shocks correlate 0.6."""
    rng = np.random.default_rng(seed)
    a, shock = rng.normal(size=(2, n))
    b = _plus_noise(0.4 * a, 0.16, rng)
    other_shock = _plus_noise(0.6 * shock, 0.36, rng)
    later = {"a2": 0.6 * a + 0.8 * shock, "b2": 0.6 * b + 0.8 * other_shock}
    return ratings_of({"a1": a, "b1": b, **later}, rng)


def _plus_noise(part: np.ndarray, variance: float, rng: np.random.Generator) -> np.ndarray:
    """A part with this variance, brought up to a variance of 1."""
    return part + np.sqrt(1 - variance) * rng.normal(size=len(part))
