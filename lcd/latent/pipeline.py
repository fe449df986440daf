"""The default method from end to end: screen, clusters and kind, then the graph."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lcd.data import Table, warn
from lcd.graphs import Graph, Network
from lcd.latent import classes
from lcd.latent.class_evidence import ClassEvidence
from lcd.latent.clusters import pure_clusters
from lcd.latent.constants import (
    FEWEST_CHILDREN,
    MAX_COLUMNS,
    MAX_TOTAL_CATEGORIES,
    MOST_CELLS,
    MOST_PARENTS,
    REFITS,
)
from lcd.latent.habits import warn_of_habits, warn_of_straight_lining
from lcd.latent.measurement import Measurement, measure
from lcd.latent.model import LatentModel
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import Pairs
from lcd.latent.screen import Reason, Why
from lcd.latent.structure import (
    EDGE_COLUMNS,
    TOO_DENSE,
    Dag,
    Structure,
    class_of,
    edge_table,
    find_structure,
    heaviest_tree,
    thinned,
)
from lcd.latent.trait_model import TraitModel
from lcd.latent.traits import TraitEvidence, fit_traits
from lcd.names import Name, listing, ordered
from lcd.network import Fit

Clusters = Mapping[Name, Sequence[Name]]


def likelihood_method(
    given: Table,
    kind: str | None,
    n_states: int | Mapping[Name, int] | None,
    n_latents: int | None,
    clusters: Clusters | None,
    seed: int,
    progress: bool | None,
) -> tuple[type[LatentModel], dict[str, Any]]:
    """Run the stages in turn, skipping what the user has fixed. Returns a result's fields."""
    table = _informative(given)
    reasons = {name: Reason(Why.CONSTANT) for name in given.names if name not in table.names}
    _check(table, n_latents, clusters)
    fields: dict[str, Any] = {"n_rows": table.n_rows, "_seen": table}
    found = None
    if len(table.names) < (2 if clusters else FEWEST_CHILDREN):
        reasons |= dict.fromkeys(table.names, Reason(Why.TOO_FEW))
    else:
        ordinal = Ordinal(Pairs(table))
        warn_of_habits(ordinal.pairs)
        if clusters is None:
            found, aside = pure_clusters(ordinal, n_latents, progress)
            reasons |= aside
        else:
            owner = {x: a for a, columns in enumerate(clusters.values()) for x in columns}
            labels = np.array([owner[x] for x in table.names])
            found = measure(ordinal, None, labels, progress)
    fields["unassigned"] = {name: str(reason) for name, reason in reasons.items()}
    if found is None:
        fields |= {"clusters": {}, "n_states": {}, "graph": Graph()}
        fields["edges"] = pd.DataFrame(columns=list(EDGE_COLUMNS)).astype(EDGE_COLUMNS)
        fields |= {"kind": kind or "classes", "why": "there is no latent to judge"}
        return LatentModel, fields | {"_fitted": Fit(Network({}, {}), 0.0, 0, True)}

    ordinal, table, labels = found.ordinal, found.ordinal.pairs.table, found.labels
    warn_of_straight_lining(table)
    latents = list(clusters or _latent_names(labels.max() + 1, given.names))
    clusters = {
        v: ordered(table.names[j] for j in np.flatnonzero(labels == a))
        for a, v in enumerate(latents)
    }
    for latent, columns in clusters.items():
        if len(columns) < FEWEST_CHILDREN:
            warn(
                f"{latent} has only two columns, which cannot fix its tables on their own, so "
                "its states and edges are less sure than the others'. Add a third if you can."
            )
    fields |= {"clusters": clusters, "kind": kind or found.kind, "why": _why(found, kind)}
    if fields["kind"] == "traits":
        evidence: Any = TraitEvidence(fit_traits(ordinal, labels))
        structure = find_structure(evidence, len(latents), table.n_rows, progress)
        fields["_fitted"] = fit_traits(ordinal, labels, structure.dag)
        fields["n_states"] = dict.fromkeys(latents, 3)
    else:
        if found.kind == "traits":
            found = measure(ordinal, None, labels, progress)
        sizes = dict(zip(latents, found.n_states, strict=True))
        asked = n_states if isinstance(n_states, Mapping) else dict.fromkeys(latents, n_states)
        fields["n_states"] = sizes = {v: int(asked.get(v) or sizes[v]) for v in latents}
        structure, evidence, fields["_fitted"] = _classes(
            table, clusters, sizes, seed, progress
        )
    fields["graph"] = structure.cpdag.named(latents)
    fields["edges"] = edge_table(structure, evidence, latents)
    return TraitModel if fields["kind"] == "traits" else LatentModel, fields


def _classes(
    table: Table,
    clusters: Clusters,
    sizes: Mapping[Name, int],
    seed: int,
    progress: bool | None,
) -> tuple[Structure, ClassEvidence, Fit]:
    """From a tree, search near the fit and refit, until the class stops changing."""
    latents, alone = list(clusters), {}
    for v, columns in clusters.items():
        own = table.select(columns)
        if len(columns) >= FEWEST_CHILDREN and not classes.identifies(own.sizes, sizes[v]):
            warn(
                f"The columns of {v} have too few categories to identify {sizes[v]} states on "
                "their own, so other tables may fit as well. Lower n_states, or add columns."
            )
        alone[v] = classes.fit_states(own, v, sizes[v], seed).network
    k, n, ties = len(latents), table.n_rows, classes.ties(table, alone)

    def refit(start: Fit, dag: Dag, tolerance: float) -> Fit:
        dag = thinned(dag, list(sizes.values()), ties)
        return classes.join(table, dict.fromkeys(latents, start.network), dag, tolerance)

    fit, dag = classes.first_tree(table, alone), heaviest_tree(ties)
    evidence = ClassEvidence(fit.network, latents, table)
    for _ in range(REFITS):
        before, dag = dag, find_structure(evidence, k, n, progress, widely=False).dag
        if class_of(dag) == class_of(before):
            break
        fit = refit(fit, dag, classes.ROUGH / 10)
        evidence = ClassEvidence(fit.network, latents, table)
    structure = find_structure(evidence, k, n, progress)
    fit = refit(fit, structure.dag, classes.FINE)
    if evidence.refused:
        warn(
            f"Some edges were not tried, as a class may have {MOST_PARENTS} parents, and with "
            f"them {MOST_CELLS:,} joint states. Lower n_states, or use kind='traits'."
        )
    if any(len(fit.network.parents[latents[y]]) < len(xs) for y, xs in structure.dag.items()):
        warn(TOO_DENSE)
    return structure, evidence, fit._replace(network=classes.in_order(fit.network, clusters))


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
    if min(seen) < 2 or tuple(seen) != table.sizes:
        varying = [name for name, k in zip(table.names, seen, strict=True) if k > 1]
        if not varying:
            return Table((), (), table.codes[:1, :0], table.counts.sum(keepdims=True))
        table = table.select(varying).trimmed()
    keep = (table.codes >= 0).any(axis=1)
    return (
        table
        if keep.all()
        else Table(table.names, table.labels, table.codes[keep], table.counts[keep])
    )


def _check(
    table: Table, n_latents: int | None, clusters: Mapping[Name, Sequence[Name]] | None
) -> None:
    m = len(table.names)
    if m > MAX_COLUMNS or sum(table.sizes) > MAX_TOTAL_CATEGORIES:
        raise ValueError(
            f"The data have {m:,} columns with {sum(table.sizes):,} categories in all; "
            f"discover_latents is limited to {MAX_COLUMNS} and {MAX_TOTAL_CATEGORIES:,}. "
            "Choose fewer columns, or merge categories."
        )
    if clusters is not None:
        constant = [c for cluster in clusters.values() for c in cluster if c not in table.names]
        if constant:
            raise ValueError(
                f"Column {listing(constant)} is constant. Take it out of clusters."
            )
    elif n_latents is not None and FEWEST_CHILDREN * n_latents > m:
        raise ValueError(
            f"n_latents={n_latents} takes {FEWEST_CHILDREN * n_latents} columns that vary, "
            f"three for each, and the data have {m}. Lower n_latents, or give the clusters."
        )
    advised = max(200, 10 * m)
    if table.n_rows < advised:
        warn(
            f"Too few rows: {table.n_rows:,}, where latent discovery on {m} columns wants at "
            f"least {advised:,}. Expect it to miss latents and edges."
        )
