"""Planted questionnaires: scales with facets, and questions whose format ties their columns."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from lcd.experiments.trait_models import CUTS, LOADINGS, SHIFT

Scales = dict[int, list[str]]


def ratings_of(traits: np.ndarray, owner: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Five-point items, of which item j measures ``traits[:, owner[j]]``."""
    loadings = rng.uniform(*LOADINGS, len(owner))
    noise = rng.normal(size=(len(traits), len(owner)))
    responses = traits[:, owner] * loadings + noise * np.sqrt(1 - loadings**2)
    responses += rng.normal(0, SHIFT, len(owner))
    return pd.DataFrame(1 + np.digitize(responses, CUTS)).add_prefix("X")


def scales_of(owner: np.ndarray) -> Scales:
    return {a: [f"X{j}" for j in np.flatnonzero(owner == a)] for a in range(owner.max() + 1)}


def chain_of_traits(sizes: Sequence[int], n: int, seed: int) -> tuple[pd.DataFrame, Scales]:
    """Scales of these sizes, each correlated 0.5 with the last."""
    rng = np.random.default_rng(seed)
    places = np.arange(len(sizes))
    correlations = 0.5 ** np.abs(places[:, None] - places)
    traits = rng.multivariate_normal(0 * places, correlations, n, method="cholesky")
    owner = np.repeat(places, sizes)
    return ratings_of(traits, owner, rng), scales_of(owner)


def with_facets(
    n_facets: Sequence[int], n: int, seed: int, items: int = 4
) -> tuple[pd.DataFrame, Scales, Scales]:
    """The answers, the facets and the broad scales, which have so many facets each.

    A facet loads 0.6 to 0.85 on its broad scale, and those correlate 0 to 0.4.
    """
    rng = np.random.default_rng(seed)
    shared = rng.uniform(0, 0.4)
    broad = np.sqrt(1 - shared) * rng.normal(size=(n, len(n_facets)))
    broad += np.sqrt(shared) * rng.normal(size=(n, 1))
    parent = np.repeat(range(len(n_facets)), n_facets)
    slopes = rng.uniform(0.6, 0.85, len(parent))
    noise = rng.normal(size=(n, len(parent)))
    facets = broad[:, parent] * slopes + noise * np.sqrt(1 - slopes**2)
    owner = np.repeat(range(len(parent)), items)
    return ratings_of(facets, owner, rng), scales_of(owner), scales_of(parent[owner])


def _ranks(rng: np.random.Generator, n: int, k: int) -> pd.DataFrame:
    return pd.DataFrame(rng.random((n, k)).argsort(axis=1)).add_prefix("F")


#: Each makes n answers to one question.
FORMATS: dict[str, Callable[[np.random.Generator, int], pd.DataFrame]] = {
    "four dummies": lambda rng, n: _ranks(rng, n, 4) == 0,
    "six dummies": lambda rng, n: _ranks(rng, n, 6) == 0,
    "five dummies of six": lambda rng, n: _ranks(rng, n, 6).iloc[:, 1:] == 0,
    "a ranking of five": lambda rng, n: _ranks(rng, n, 5),
    "three of seven": lambda rng, n: _ranks(rng, n, 7) < 3,
}
