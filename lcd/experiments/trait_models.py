"""Random models for the ratings benchmark: Gaussian traits behind five-point items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from lcd.experiments.latent_models import STRUCTURES as CLASS_STRUCTURES
from lcd.graphs import Graph
from lcd.names import Name, listing

STRUCTURES = {
    "chain": CLASS_STRUCTURES["SM2"],
    "collider": CLASS_STRUCTURES["Collider"],
    "star": CLASS_STRUCTURES["Star"],
    "diamond": CLASS_STRUCTURES["SM3"],
    "triangle": Graph.parse("L1 -> L2 -> L3, L1 -> L3"),
}
WEIGHTS, LOADINGS = (0.3, 0.8), (0.55, 0.85)
CUTS, SHIFT = (-1.3, -0.43, 0.43, 1.3), 0.4
WEAKEST_EDGE = 0.15  # no conditioning set takes an edge's partial correlation below this


@dataclass(frozen=True)
class TraitTruth:
    """A planted model: the traits' DAG and correlations, and each item's loading and cuts."""

    structure: Graph
    correlations: pd.DataFrame
    clusters: Mapping[Name, tuple[Name, ...]]
    loadings: pd.Series
    thresholds: pd.DataFrame

    @property
    def columns(self) -> tuple[Name, ...]:
        return (*self.loadings.index, *self.observed)

    @property
    def observed(self) -> tuple[Name, ...]:
        return tuple(v for v in self.structure.nodes if v not in self.clusters)

    def sample(self, n: int, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        """n rows of ratings from 1 to 5, and of the observed nodes as 0 or 1."""
        rng, loadings = np.random.default_rng(seed), self.loadings.to_numpy()
        root = np.linalg.cholesky(self.correlations.to_numpy())
        nodes = pd.DataFrame(
            rng.normal(size=(n, len(root))) @ root.T, None, self.correlations.index
        )
        traits = nodes[list(self.clusters)].to_numpy()
        felt = np.repeat(traits, [len(xs) for xs in self.clusters.values()], axis=1) * loadings
        felt += rng.normal(size=felt.shape) * np.sqrt(1 - loadings**2)
        ratings = 1 + (felt[:, :, None] > self.thresholds.to_numpy()).sum(axis=2)
        answers = pd.DataFrame(ratings, columns=list(self.loadings.index))
        return answers.assign(**{str(v): (nodes[v] > 0).astype(int) for v in self.observed})


def trait_model(
    structure: str | Graph,
    *,
    children: int = 5,
    observed: Sequence[Name] = (),
    seed: int | np.random.Generator = 0,
) -> TraitTruth:
    """Draw a linear Gaussian DAG of traits, each with pure items, a third of them reversed.

    ``structure`` is a DAG, or ``"chain"``, ``"collider"``, ``"star"``, ``"diamond"`` or
    ``"triangle"``. Weights are uniform on ±[0.3, 0.8], with unit noise, and are redrawn until
    no conditioning set brings an edge's partial correlation under 0.15. Loadings are uniform on
    [0.55, 0.85]. An item is cut at ±0.43 and ±1.3, all shifted by one draw from N(0, 0.4²).
    A node that is ``observed`` has no items, and is itself a column, cut at 0.

    Examples
    --------
    >>> truth = trait_model("chain", children=3)
    >>> truth.clusters["L2"], truth.sample(100).shape
    (('X4', 'X5', 'X6'), (100, 9))
    """
    if isinstance(structure, str):
        if structure not in STRUCTURES:
            raise ValueError(f"Unknown structure {structure!r}: use {listing(STRUCTURES)}.")
        structure = STRUCTURES[structure]
    rng, nodes = np.random.default_rng(seed), list(structure.nodes)
    correlations = pd.DataFrame(_correlations(structure, rng), nodes, nodes)
    latents = [v for v in nodes if v not in observed]
    columns = [f"X{j + 1}" for j in range(children * len(latents))]
    signs = np.where(rng.random(len(columns)) < 1 / 3, -1, 1)
    return TraitTruth(
        structure,
        correlations,
        {v: tuple(columns[a * children : (a + 1) * children]) for a, v in enumerate(latents)},
        pd.Series(signs * rng.uniform(*LOADINGS, len(columns)), columns),
        pd.DataFrame(CUTS + rng.normal(0, SHIFT, (len(columns), 1)), columns),
    )


def _correlations(dag: Graph, rng: np.random.Generator) -> np.ndarray:
    arrows = dag.to_adjacency().to_numpy(bool)
    k = len(arrows)
    for _ in range(2_000):
        weights = arrows * rng.uniform(*WEIGHTS, (k, k)) * rng.choice([-1, 1], (k, k))
        mixing = np.linalg.inv(np.eye(k) - weights)
        covariance = mixing.T @ mixing
        if all(_is_strong(covariance, x, y) for x, y in np.argwhere(arrows)):
            return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    raise ValueError("Found no weights that keep every edge strong. Use a sparser graph.")


def _is_strong(covariance: np.ndarray, x: int, y: int) -> bool:
    rest = [v for v in range(len(covariance)) if v not in (x, y)]
    for size in range(len(rest) + 1):
        for given in combinations(rest, size):
            (a, b), (_, c) = np.linalg.inv(covariance[np.ix_(*[[x, y, *given]] * 2)])[:2, :2]
            if b**2 < WEAKEST_EDGE**2 * a * c:
                return False
    return True
