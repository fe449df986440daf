"""The default method from end to end: screen, clusters and kind, then the graph."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lcd.data import Table, warn
from lcd.graphs import Graph, Network
from lcd.latent.assumed import Assumed
from lcd.latent.clusters import pure_clusters
from lcd.latent.constants import FEWEST_CHILDREN, MAX_COLUMNS, MAX_TOTAL_CATEGORIES
from lcd.latent.habits import warn_of_habits, warn_of_straight_lining
from lcd.latent.joint import Clusters, Question, with_classes, with_traits
from lcd.latent.measurement import Measurement, measure
from lcd.latent.model import LatentModel
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import Pairs
from lcd.latent.screen import Reason, Why
from lcd.latent.structure import CLAIM_COLUMNS, EDGE_COLUMNS, claims_table, edge_table
from lcd.latent.trait_model import TraitModel
from lcd.names import Name, listing, ordered
from lcd.network import Fit


def likelihood_method(
    given: Table,
    kind: str | None,
    n_states: int | Mapping[Name, int] | None,
    n_latents: int | None,
    clusters: Clusters | None,
    assumed: Assumed,
    seed: int,
    progress: bool | None,
) -> tuple[type[LatentModel], dict[str, Any]]:
    """Run the stages in turn, skipping what the user has fixed. Returns a result's fields."""
    table, observed = _informative(given), assumed.observed
    _check(table, n_latents, clusters, observed)
    items = _informative(table.select(set(table.names) - set(observed))) if observed else table
    found, reasons = _measure(items, n_latents, clusters, progress)
    reasons |= {name: Reason(Why.CONSTANT) for name in given.names if name not in table.names}
    fields: dict[str, Any] = {"n_rows": table.n_rows, "_seen": table, "clusters": {}}
    fields["unassigned"] = {name: str(reason) for name, reason in reasons.items()}
    fields |= {"kind": kind or "classes", "why": "there is no latent to judge", "n_states": {}}
    if found is not None:
        fields["clusters"] = _named(found, clusters, given.names)
        fields |= {"kind": kind or found.kind, "why": _why(found, kind)}
    clusters, latents = fields["clusters"], list(fields["clusters"])
    question = Question(assumed.knowledge(latents), assumed.graph, progress)
    nodes = question.knowledge.nodes
    if found is None and len(nodes) < 2:
        fields["unassigned"] |= dict.fromkeys(observed, "there is no other node for a graph")
        fields["edges"] = pd.DataFrame(columns=list(EDGE_COLUMNS)).astype(EDGE_COLUMNS)
        fields["independences"] = pd.DataFrame(columns=list(CLAIM_COLUMNS)).astype(
            CLAIM_COLUMNS
        )
        fields |= {"graph": Graph(), "_fitted": Fit(Network({}, {}), 0.0, 0, True)}
        return LatentModel, fields

    assert clusters is not None
    table = table.select(x for x in table.names if x not in reasons)
    if fields["kind"] == "traits":
        ordinal = (
            Ordinal(Pairs(table), observed) if observed or found is None else found.ordinal
        )
        fields["n_states"] = dict.fromkeys(latents, 3)
        structure, evidence, fields["_fitted"] = with_traits(ordinal, clusters, question)
    else:
        if found is not None and found.kind == "traits":
            found = measure(found.ordinal, None, found.labels, progress)
        sizes = dict(zip(latents, found.n_states if found else (), strict=True))
        asked = n_states if isinstance(n_states, Mapping) else dict.fromkeys(latents, n_states)
        fields["n_states"] = sizes = {v: int(asked.get(v) or sizes[v]) for v in latents}
        structure, evidence, fields["_fitted"] = with_classes(
            table, clusters, sizes, question, seed
        )
    fields["graph"] = structure.graph.named(nodes)
    fields["edges"] = edge_table(structure, evidence, nodes)
    fields["independences"] = claims_table(structure, evidence, nodes)
    return TraitModel if fields["kind"] == "traits" else LatentModel, fields


def _measure(
    table: Table, n_latents: int | None, clusters: Clusters | None, progress: bool | None
) -> tuple[Measurement | None, dict[Name, Reason]]:
    """The clusters and the kind, from the columns that are not observed nodes."""
    if len(table.names) < (2 if clusters else FEWEST_CHILDREN):
        return None, dict.fromkeys(table.names, Reason(Why.TOO_FEW))
    ordinal = Ordinal(Pairs(table))
    warn_of_habits(ordinal.pairs)
    if clusters is None:
        return pure_clusters(ordinal, n_latents, progress)
    owner = {x: a for a, columns in enumerate(clusters.values()) for x in columns}
    return measure(ordinal, None, np.array([owner[x] for x in table.names]), progress), {}


def _named(found: Measurement, given: Clusters | None, taken: Sequence[Name]) -> Clusters:
    """Each latent's columns, with a warning of whatever makes them measure it badly."""
    table, labels = found.ordinal.pairs.table, found.labels
    warn_of_straight_lining(table)
    clusters = {
        v: ordered(table.names[j] for j in np.flatnonzero(labels == a))
        for a, v in enumerate(given or _latent_names(labels.max() + 1, taken))
    }
    for latent, columns in clusters.items():
        if len(columns) < FEWEST_CHILDREN:
            warn(
                f"{latent} has only two columns, which cannot fix its tables on their own, so "
                "its states and edges are less sure than the others'. Add a third if you can."
            )
    return clusters


def _why(found: Measurement, kind: str | None) -> str:
    lead = abs(found.bic["classes"] - found.bic["traits"])
    other = "classes" if found.kind == "traits" else "traits"
    verdict = f"{found.kind} lead {other} by {lead:,.0f} in BIC on the same rows"
    if found.price > math.log(found.ordinal.pairs.n):
        verdict += f", where misfit raised a parameter's price to {found.price:.0f}"
    if kind is None:
        return verdict
    return f"as asked{', and' if kind == found.kind else ', though'} {verdict}"


def _latent_names(number: int, columns: Sequence[Name], prefix: str = "L") -> list[str]:
    """L1, L2 and so on, unless a column has one of those names."""
    names = [f"{prefix}{i + 1}" for i in range(number)]
    return _latent_names(number, columns, prefix + "L") if set(names) & set(columns) else names


def _informative(table: Table) -> Table:
    """The columns that vary, and the rows that answer at least one of them."""
    seen = [np.count_nonzero(np.bincount(column + 1)[1:]) for column in table.codes.T]
    if min(seen, default=0) < 2 or tuple(seen) != table.sizes:
        varying = [name for name, k in zip(table.names, seen, strict=True) if k > 1]
        if not varying:
            return Table((), (), table.codes[:1, :0], np.array([table.n_rows]))
        table = table.select(varying).trimmed()
    keep = (table.codes >= 0).sum(axis=1) > 0
    return table if keep.all() else table.rows(keep)


def _check(
    table: Table, n_latents: int | None, clusters: Clusters | None, observed: Sequence[Name]
) -> None:
    m = len(table.names)
    if m > MAX_COLUMNS or sum(table.sizes) > MAX_TOTAL_CATEGORIES:
        raise ValueError(
            f"The data have {m:,} columns with {sum(table.sizes):,} categories in all; "
            f"discover_latents is limited to {MAX_COLUMNS} and {MAX_TOTAL_CATEGORIES:,}. "
            "Choose fewer columns, or merge categories."
        )
    if constant := [x for x in observed if x not in table.names]:
        raise ValueError(f"Column {listing(constant)} is constant. Take it out of observed.")
    if clusters is not None:
        constant = [c for cluster in clusters.values() for c in cluster if c not in table.names]
        if constant:
            raise ValueError(
                f"Column {listing(constant)} is constant. Take it out of clusters."
            )
    elif n_latents is not None and FEWEST_CHILDREN * n_latents > m - len(observed):
        raise ValueError(
            f"n_latents={n_latents} takes {FEWEST_CHILDREN * n_latents} columns that vary, "
            f"three for each, and the data have {m - len(observed)}. Lower n_latents, or "
            "give the clusters."
        )
    advised = max(200, 10 * m)
    if table.total < advised:
        warn(
            f"Too few rows: {table.total:,.0f}, where latent discovery on {m} columns wants at "
            f"least {advised:,}. Expect it to miss latents and edges."
        )
