"""Random models for the ratings benchmark: Gaussian traits behind five-point items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, count, islice

import numpy as np
import pandas as pd

from lcd.experiments.latent_models import MAX_REDRAWS, named_structure
from lcd.experiments.latent_models import STRUCTURES as CLASS_STRUCTURES
from lcd.graphs import Graph
from lcd.names import Name

STRUCTURES = {
    "chain": CLASS_STRUCTURES["SM2"],
    "collider": CLASS_STRUCTURES["Collider"],
    "star": CLASS_STRUCTURES["Star"],
    "diamond": CLASS_STRUCTURES["SM3"],
    "triangle": Graph.parse("L1 -> L2 -> L3, L1 -> L3"),
}
WEIGHTS = (0.3, 0.8)  # the range of an edge's size
LOADINGS = (0.55, 0.85)
REVERSED = 1 / 3  # the share of items that run against their trait
CUTS = (-1.3, -0.43, 0.43, 1.3)
SHIFT = 0.4  # the standard deviation of an item's shift in all its cuts
WEAKEST_EDGE = 0.15  # no conditioning set takes an edge's partial correlation below this
MOST_NODES = 20  # each further node doubles the conditioning sets to try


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
        rng = np.random.default_rng(seed)
        nodes = normal_rows(n, self.correlations, rng)
        trait_of = [trait for trait, items in self.clusters.items() for _ in items]
        loadings = self.loadings.to_numpy()  # (items,)
        noise = rng.normal(size=(n, len(loadings))) * np.sqrt(1 - loadings**2)
        answers = rate(nodes[trait_of].to_numpy() * loadings + noise, self.thresholds)
        for node in self.observed:
            answers[str(node)] = (nodes[node] > 0).astype(int)
        return answers


def normal_rows(n: int, covariance: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Draw n rows from a normal distribution with mean zero."""
    root = np.linalg.cholesky(covariance)
    return pd.DataFrame(rng.normal(size=(n, len(root))) @ root.T, columns=covariance.index)


def rate(responses: np.ndarray, thresholds: pd.DataFrame) -> pd.DataFrame:
    """Cut continuous responses, (rows, items), at thresholds, (items, cuts), into 1, 2, ..."""
    passed = responses[:, :, None] > thresholds.to_numpy()
    return pd.DataFrame(1 + passed.sum(axis=2), columns=list(thresholds.index))


def trait_model(
    structure: str | Graph,
    *,
    children: int = 5,
    observed: Sequence[Name] = (),
    seed: int | np.random.Generator = 0,
) -> TraitTruth:
    """Draw a linear Gaussian DAG of traits, each with pure items, a third of them reversed.

    ``structure`` is a DAG of up to 20 nodes, or ``"chain"``, ``"collider"``, ``"star"``,
    ``"diamond"`` or ``"triangle"``.

    Weights are uniform on ±[0.3, 0.8], with unit noise, and are redrawn until no conditioning
    set brings an edge's partial correlation under 0.15. Loadings are uniform on [0.55, 0.85].
    An item is cut at ±0.43 and ±1.3, all shifted by one draw from N(0, 0.4²).
    A node that is ``observed`` has no items, and is itself a column, cut at 0.

    Examples
    --------
    >>> truth = trait_model("chain", children=3)
    >>> truth.clusters["L2"], truth.sample(100).shape
    (('X4', 'X5', 'X6'), (100, 9))
    """
    dag = named_structure(structure, STRUCTURES)
    if len(dag.nodes) > MOST_NODES:
        raise ValueError(
            f"The graph has {len(dag.nodes)} nodes, and trait_model is limited to "
            f"{MOST_NODES}, since it checks each edge given every set of other nodes."
        )
    rng = np.random.default_rng(seed)
    correlations = _correlations(dag, rng)
    clusters = numbered_clusters([v for v in dag.nodes if v not in observed], children)
    columns = list(chain(*clusters.values()))
    loadings = random_signs(len(columns), rng) * rng.uniform(*LOADINGS, len(columns))
    thresholds = random_thresholds(columns, rng)
    return TraitTruth(dag, correlations, clusters, pd.Series(loadings, columns), thresholds)


def numbered_clusters(latents: Sequence[Name], children: int) -> dict[Name, tuple[Name, ...]]:
    """Give X1, X2, ... to the latents, so many to each."""
    names = (f"X{number}" for number in count(1))
    return {latent: tuple(islice(names, children)) for latent in latents}


def random_signs(n_items: int, rng: np.random.Generator) -> np.ndarray:
    """-1 for each reversed item, and 1 for the others."""
    return np.where(rng.random(n_items) < REVERSED, -1, 1)


def random_thresholds(items: Sequence[Name], rng: np.random.Generator) -> pd.DataFrame:
    """Each item's cuts, as (items, cuts)."""
    return pd.DataFrame(CUTS + rng.normal(0, SHIFT, (len(items), 1)), items)


def _correlations(dag: Graph, rng: np.random.Generator) -> pd.DataFrame:
    """Draw weights W until every edge is strong. Then x = x W + noise = noise (I - W)⁻¹."""
    arrows = dag.to_adjacency().to_numpy(bool)  # (from, to)
    for _ in range(MAX_REDRAWS):
        weights = (
            arrows * rng.uniform(*WEIGHTS, arrows.shape) * rng.choice([-1, 1], arrows.shape)
        )
        mixing = np.linalg.inv(np.eye(len(arrows)) - weights)
        mixing /= np.linalg.norm(mixing, axis=0)  # so that each node has variance 1
        correlations = mixing.T @ mixing
        if all(_is_strong(correlations, x, y) for x, y in np.argwhere(arrows)):
            return pd.DataFrame(correlations, list(dag.nodes), list(dag.nodes))
    raise ValueError("Found no weights that keep every edge strong. Use a sparser graph.")


def _is_strong(correlations: np.ndarray, x: int, y: int) -> bool:
    """Whether x and y keep a clear partial correlation, whichever other nodes are given."""
    rest = np.delete(range(len(correlations)), [x, y])
    for size in range(len(rest) + 1):
        for given in combinations(rest, size):
            nodes = [x, y, *given]
            precision = np.linalg.inv(correlations[np.ix_(nodes, nodes)])
            if precision[0, 1] ** 2 < WEAKEST_EDGE**2 * precision[0, 0] * precision[1, 1]:
                return False
    return True
