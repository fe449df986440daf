"""Random models past three pure children: impure columns, and hidden parents of latents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lcd.experiments.latent_metrics import match_latents
from lcd.experiments.latent_models import random_table
from lcd.experiments.trait_models import CUTS, LOADINGS, SHIFT, trait_model
from lcd.graphs import Graph, Network, consistent_extension, cpdag
from lcd.names import Name, ordered

GAP, SECOND_PARENT_GAP, LINK_GAP = 0.4, 0.3, 0.25
CROSS_LOADING, LINK_CORRELATION, UNDER_HIDDEN = 0.4, 0.3, (0.5, 0.8)


@dataclass(frozen=True)
class ImpureTruth:
    """A planted model, in the terms of a result. ``sample(n, seed)`` draws rows from it."""

    structure: Graph
    clusters: Mapping[Name, tuple[Name, ...]]
    links: tuple[tuple[Name, ...], ...]
    sample: Callable[..., pd.DataFrame]

    def is_found_by(self, model: Any) -> bool:
        """Whether clusters, links and equivalence class are all exactly right."""
        ours, theirs = (
            _with_children(x.clusters, g)
            for x, g in ((self, self.structure), (model, model.graph))
        )
        names = match_latents(ours[0], theirs[0]) | match_latents(ours[1], theirs[1])
        if {names.get(v): own for v, own in model.clusters.items()} != self.clusters:
            return False
        graph = consistent_extension(model.graph.renamed(names))
        return model.links == self.links and cpdag(graph) == cpdag(self.structure)


def _with_children(clusters: Mapping[Name, Any], graph: Graph) -> tuple[Any, Any]:
    """The clusters, and for each hidden parent the columns of the latents beside it."""
    beside = {
        top: [x for v in clusters if graph.adjacent(top, v) for x in clusters[v]]
        for top, own in clusters.items()
        if not own
    }
    return clusters, beside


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
    rng, latents = np.random.default_rng(seed), [v for v in structure.nodes if v not in hidden]
    names = [f"X{j + 1}" for j in range(children * len(latents))]
    parents: dict[Name, tuple[Name, ...]]
    parents = {x: (latents[j // children],) for j, x in enumerate(names)}
    extra, link = f"X{len(names) + 1}", tuple[str, ...]()
    if impure:
        pair, ends = (rng.choice(len(latents), 2, replace=False) for _ in range(2))
        parents[extra] = tuple(latents[a] for a in pair)
        link = tuple(names[children * a + rng.integers(children)] for a in ends)
    draw = _classes if kind == "classes" else _traits
    clusters = {v: ordered(x for x in parents if v in parents[x]) for v in structure.nodes}
    sample = draw(structure, hidden, parents, link, rng)
    return ImpureTruth(structure, clusters, (ordered(link),) * impure, sample)


def _classes(
    structure: Graph, hidden: Sequence[Name], columns: Any, link: Any, rng: np.random.Generator
) -> Callable[..., pd.DataFrame]:
    parents = {v: structure.parents(v) for v in structure.nodes} | columns
    gaps: dict[Name, Any] = {x: SECOND_PARENT_GAP for x, own in columns.items() if len(own) > 1}
    if link:
        parents[link[1]], gaps[link[1]] = (*parents[link[1]], link[0]), [GAP, LINK_GAP]
    sizes = {v: 3 if v in columns else 2 for v in parents}
    tables = {
        v: random_table([sizes[u] for u in own], sizes[v], gaps.get(v, GAP), rng)
        for v, own in parents.items()
    }
    return lambda n, seed=0: Network(parents, tables).sample(n, seed)[list(columns)]


def _traits(
    structure: Graph, hidden: Sequence[Name], columns: Any, link: Any, rng: np.random.Generator
) -> Callable[..., pd.DataFrame]:
    nodes = list(structure.nodes)
    below = [v for v in nodes if v not in hidden and set(structure.parents(v)) & set(hidden)]
    upper = Graph(
        [v for v in nodes if v not in below],
        [e for e in structure.directed_edges if e[1] not in below],
    )
    between = trait_model(upper, seed=rng).correlations
    for v in below:
        (top,) = structure.parents(v)
        between[v] = between[top] * rng.uniform(*UNDER_HIDDEN)
        between.loc[v] = [*between[v], 1]
    pattern = pd.DataFrame(0.0, list(columns), between.index)
    for x, (own, *second) in columns.items():
        pattern.loc[x, own] = rng.uniform(*LOADINGS)
        pattern.loc[x, second] = CROSS_LOADING
    owed = (pattern @ between @ pattern.T).to_numpy()
    rest = np.sqrt(np.maximum(1 - owed.diagonal(), 1 - LOADINGS[1] ** 2))
    noise = pd.DataFrame(np.eye(len(columns)), list(columns), list(columns))
    if link:
        noise.loc[link] = noise.loc[link[::-1]] = LINK_CORRELATION
    root = np.linalg.cholesky(owed + noise.to_numpy() * np.outer(rest, rest))
    root *= np.where(rng.random((len(root), 1)) < 1 / 3, -1, 1)
    cuts = CUTS + rng.normal(0, SHIFT, (len(root), 1))

    def sample(n: int, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        felt = np.random.default_rng(seed).normal(size=(n, len(root))) @ root.T
        return pd.DataFrame(1 + (felt[..., None] > cuts).sum(axis=2), columns=list(columns))

    return sample
