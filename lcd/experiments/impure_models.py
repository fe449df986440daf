"""Random models past three pure children: impure columns, and hidden parents of latents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lcd.experiments import trait_models
from lcd.experiments.latent_metrics import Clusters, match_latents
from lcd.experiments.latent_models import random_table
from lcd.graphs import Graph, Network
from lcd.graphs.equivalence import equivalence_class, topological_order
from lcd.latent import LatentModel
from lcd.names import Name, ordered
from lcd.options import check_choice

# For classes: how far a parent moves its child.
GAP = 0.4
SECOND_PARENT_GAP = 0.3  # for each of a column's two latents
LINK_GAP = 0.25
# For traits.
CROSS_LOADING = 0.4
LINK_CORRELATION = 0.3
UNDER_HIDDEN = (0.5, 0.8)  # the range of a loading on a hidden parent

Parents = dict[Name, tuple[Name, ...]]
Sampler = Callable[..., pd.DataFrame]


@dataclass(frozen=True)
class ImpureTruth:
    """A planted model, in the terms of a result. ``sample(n, seed)`` draws rows from it."""

    structure: Graph
    clusters: Mapping[Name, tuple[Name, ...]]
    links: tuple[tuple[Name, ...], ...]
    sample: Sampler

    def is_found_by(self, model: LatentModel) -> bool:
        """Whether clusters, links and equivalence class are all exactly right."""
        names = match_latents(self.clusters, model.clusters)
        names |= match_latents(
            _beside_hidden(self.clusters, self.structure),
            _beside_hidden(model.clusters, model.graph),
        )
        if {names.get(v): own for v, own in model.clusters.items()} != self.clusters:
            return False
        found = equivalence_class(model.graph.renamed(names))
        return model.links == self.links and found == equivalence_class(self.structure)


def _beside_hidden(clusters: Clusters, graph: Graph) -> Clusters:
    """A hidden parent has no columns, so we know it by those of the latents beside it."""
    beside = {}
    for latent, columns in clusters.items():
        if not columns:
            beside[latent] = [x for v in graph.adjacents(latent) for x in clusters.get(v, ())]
    return beside


def impure_model(
    kind: str,
    structure: Graph,
    *,
    impure: bool = True,
    hidden: Sequence[Name] = (),
    children: int = 4,
    seed: int | np.random.Generator = 0,
) -> ImpureTruth:
    """Draw ``"classes"`` or ``"traits"`` on a DAG, of which the ``hidden`` have no columns.

    If it is ``impure``, one more column has two latent parents, and two columns of different
    clusters are linked. Classes are binary, with gaps of 0.4, but 0.3 for each of the two
    parents and 0.25 for the link, which is an arrow. Traits are those of
    :func:`~lcd.experiments.trait_models.trait_model`, with a cross-loading of 0.4, a residual
    correlation of 0.3, and loadings between 0.5 and 0.8 on a hidden parent.
    """
    check_choice("kind", kind, ["classes", "traits"])
    topological_order(structure)  # refuses a cycle, and an edge without a direction
    rng = np.random.default_rng(seed)
    latents = [v for v in structure.nodes if v not in hidden]
    clusters = trait_models.numbered_clusters(latents, children)
    parents: Parents = {x: (latent,) for latent in latents for x in clusters[latent]}
    links = []
    if impure:
        extra = f"X{len(parents) + 1}"
        parents[extra] = _two_of(latents, rng)
        for latent in parents[extra]:
            clusters[latent] += (extra,)
        links.append(tuple(clusters[v][rng.integers(children)] for v in _two_of(latents, rng)))
    if kind == "classes":
        sample = _classes(structure, parents, links, rng)
    else:
        sample = _traits(_correlations(structure, hidden, rng), parents, links, rng)
    every_cluster = {v: clusters.get(v, ()) for v in structure.nodes}
    return ImpureTruth(structure, every_cluster, tuple(map(ordered, links)), sample)


def _two_of(latents: Sequence[Name], rng: np.random.Generator) -> tuple[Name, ...]:
    return tuple(latents[i] for i in rng.choice(len(latents), 2, replace=False))


def _classes(
    dag: Graph, latents_of: Parents, links: list[tuple[Name, ...]], rng: np.random.Generator
) -> Sampler:
    """Draw the tables of binary latents, and of columns with three categories."""
    parents = {v: dag.parents(v) for v in dag.nodes} | latents_of
    gaps: dict[Name, float | list[float]]
    gaps = {x: SECOND_PARENT_GAP for x, latents in latents_of.items() if len(latents) > 1}
    for source, target in links:
        parents[target] += (source,)
        gaps[target] = [GAP, LINK_GAP]
    sizes = {v: 3 if v in latents_of else 2 for v in parents}
    tables = {}
    for v, its_parents in parents.items():
        tables[v] = random_table(
            [sizes[u] for u in its_parents], sizes[v], gaps.get(v, GAP), rng
        )
    return lambda n, seed=0: Network(parents, tables).sample(n, seed)[list(latents_of)]


def _correlations(dag: Graph, hidden: Sequence[Name], rng: np.random.Generator) -> pd.DataFrame:
    """Draw the traits' correlations. A hidden parent's children load on it, as items would."""
    below = [v for v in dag.nodes if v not in hidden and dag.pa[v] & set(hidden)]
    upper = Graph(set(dag.nodes) - set(below), [(a, b) for a, b in dag.arcs if b not in below])
    correlations = trait_models.trait_model(upper, seed=rng).correlations
    for v in below:
        (parent,) = dag.parents(v)
        correlations[v] = correlations[parent] * rng.uniform(*UNDER_HIDDEN)
        correlations.loc[v] = [*correlations[v], 1]
    return correlations


def _traits(
    correlations: pd.DataFrame,
    latents_of: Parents,
    links: list[tuple[Name, ...]],
    rng: np.random.Generator,
) -> Sampler:
    """Draw the items. Their responses have the covariance Λ Φ Λ' + Θ of a factor model."""
    items = list(latents_of)
    loadings = pd.DataFrame(0.0, items, correlations.index)  # Λ: (items, traits)
    for item, (first, *second) in latents_of.items():
        loadings.loc[item, first] = rng.uniform(*trait_models.LOADINGS)
        loadings.loc[item, second] = CROSS_LOADING
    common = loadings @ correlations @ loadings.T  # (items, items)

    residuals = pd.DataFrame(np.eye(len(items)), items, items)
    for a, b in links:
        residuals.loc[a, b] = residuals.loc[b, a] = LINK_CORRELATION
    # Two loadings can add up to over 1, so no item gets less noise than the best pure one.
    spread = np.sqrt(1 - np.minimum(np.diag(common), max(trait_models.LOADINGS) ** 2))
    covariance = common + residuals * np.outer(spread, spread)
    signs = trait_models.random_signs(len(items), rng)
    thresholds = trait_models.random_thresholds(items, rng)

    def sample(n: int, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        responses = trait_models.normal_rows(n, covariance, np.random.default_rng(seed))
        return trait_models.rate(responses.to_numpy() * signs, thresholds)

    return sample
