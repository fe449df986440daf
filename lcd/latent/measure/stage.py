"""The first stage from end to end: which rows to keep, the clusters, and their kind."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from lcd.data import Table, TooFewRowsWarning, warn
from lcd.latent.constants import FEWEST_CHILDREN, FEWEST_PURE, MAX_COLUMNS, MAX_TOTAL_CATEGORIES
from lcd.latent.kind import Clusters
from lcd.latent.measure.clusters import pure_clusters
from lcd.latent.measure.habits import warn_of_no_overlap, warn_of_sticky_labels
from lcd.latent.measure.impure import first_parents
from lcd.latent.measure.measurement import Measurement, measure
from lcd.latent.measure.screen import Reason, Reasons, Why
from lcd.latent.measure.straight_lining import attentive_rows
from lcd.latent.orders import (
    disputed,
    in_orders,
    learned_labels,
    warn_of_disputed,
)
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import Pairs
from lcd.latent.settings import Settings
from lcd.names import Name, latent_names, listing, ordered


class Scales(NamedTuple):
    """What the first stage hands on."""

    kept: Table  # the rows to use, and the columns that vary
    clusters: Clusters  # with each column under one latent
    unassigned: dict[Name, str]
    kind: str
    why: str
    impure: Sequence[Name] = ()  # the columns that were set aside as such
    measurement: Measurement | None = None
    other_levels: tuple[Clusters, ...] | None = None  # None if the number was not searched for


def find_scales(given: Table, settings: Settings, progress: bool | None) -> Scales:
    """Find the clusters and the kind, skipping what the user has fixed."""
    observed = settings.assumed.observed
    table = informative(given)
    _check(table, settings)
    table = in_orders(table, learned_labels(table, observed))
    found, reasons = _measure(table, settings, progress)
    if found is not None and not settings.keep_straight_liners:
        attentive = attentive_rows(table, found, lambda rows: _measure(rows, settings)[0])
        if attentive is not table:
            table = informative(attentive)
            found, reasons = _measure(table, settings, progress)
    for name, size in zip(given.names, given.sizes, strict=True):
        if name not in table.names:
            reasons[name] = Reason(Why.CONSTANT if size else Why.EMPTY)
    unassigned = {name: str(reason) for name, reason in reasons.items()}
    asked = settings.asked_kind
    if found is None:
        return Scales(table, {}, unassigned, asked or "classes", "there is no latent to judge")

    columns = found.ordinal.pairs.table.names
    told = first_parents(settings.clusters or {})
    levels = []
    for labels in (found.labels, *found.other_levels):
        latents = told or latent_names(labels.max() + 1, given.names)
        levels.append(_named(labels, columns, list(latents)))
    clusters = levels[0]
    _warn_of_pairs(clusters)
    # The other levels are those of pure columns, whose misfit the impurities may yet remove.
    is_searched = settings.pure and not told and not settings.n_latents
    others = tuple(levels[1:]) if is_searched else None

    impure = [x for x, reason in reasons.items() if reason.why in (Why.IMPURE, Why.LINKED)]
    if impure and not settings.pure:
        clusters = taken_back(clusters, impure, _items(table, observed))
        unassigned = {x: why for x, why in unassigned.items() if x not in impure}
        impure = []
    kind = asked or found.kind
    return Scales(table, clusters, unassigned, kind, _why(found, asked), impure, found, others)


def _measure(
    rows: Table, settings: Settings, progress: bool | None = False
) -> tuple[Measurement | None, Reasons]:
    """The clusters and the kind, from the columns that are not observed nodes.

    Classes need no order. So a stated order that the data dispute is worth a word only if
    traits win once it is set free.
    """
    table = _items(rows, settings.assumed.observed)
    if len(table.names) < (FEWEST_PURE if settings.clusters else FEWEST_CHILDREN):
        return None, dict.fromkeys(table.names, Reason(Why.TOO_FEW))
    pairs = Pairs(table)
    warn_of_sticky_labels(pairs)
    warn_of_no_overlap(pairs, bool(settings.clusters))
    if against := disputed(pairs):
        free = Pairs(replace(table, stated=table.stated - set(against)))
        found, reasons = _measure_pairs(free, settings, progress)
        if found is None or (settings.asked_kind or found.kind) == "classes":
            return found, reasons
        warn_of_disputed({x: order for x, order in against.items() if x not in reasons})
    return _measure_pairs(pairs, settings, progress)


def _measure_pairs(
    pairs: Pairs, settings: Settings, progress: bool | None
) -> tuple[Measurement | None, Reasons]:
    ordinal = Ordinal(pairs)
    if settings.clusters is None:
        return pure_clusters(ordinal, settings.n_latents, settings.pure, progress)
    clusters = first_parents(settings.clusters).values()
    owner = {x: a for a, columns in enumerate(clusters) for x in columns}
    labels = np.array([owner[x] for x in pairs.table.names])
    return measure(ordinal, None, labels, progress), {}


def _named(labels: np.ndarray, columns: Sequence[Name], latents: Sequence[Name]) -> Clusters:
    return {latent: ordered(compress(columns, labels == a)) for a, latent in enumerate(latents)}


def _warn_of_pairs(clusters: Clusters) -> None:
    if pairs := [latent for latent, own in clusters.items() if len(own) < FEWEST_CHILDREN]:
        warn(
            f"A latent has only two columns: {listing(pairs)}. Two cannot fix its tables on "
            "their own, so its states and edges are less sure than the others'. Add a third if "
            "you can."
        )


def _why(found: Measurement, kind: str | None) -> str:
    lead = abs(found.bic["classes"] - found.bic["traits"])
    verdict = f"BIC favours {found.kind} by {lead:,.0f}"
    if kind is None:
        return verdict
    return f"as asked, and {verdict}" if kind == found.kind else f"as asked, though {verdict}"


def taken_back(clusters: Clusters, columns: Sequence[Name], table: Table) -> Clusters:
    """Each of these columns joins the cluster with which it is most associated."""
    phi = Pairs(table).phi
    members = {v: [table.index(x) for x in own] for v, own in clusters.items()}
    grown = {v: list(own) for v, own in clusters.items()}
    for column in columns:
        closeness = {v: phi[table.index(column), own].mean() for v, own in members.items()}
        grown[max(closeness, key=closeness.__getitem__)].append(column)
    return {v: ordered(own) for v, own in grown.items()}


def informative(table: Table) -> Table:
    """The columns that vary, and the rows that answer at least one of them."""
    seen = [np.count_nonzero(np.bincount(column + 1)[1:]) for column in table.codes.T]
    if min(seen, default=0) < 2 or tuple(seen) != table.sizes:
        varying = [name for name, k in zip(table.names, seen, strict=True) if k > 1]
        if not varying:
            return Table((), (), table.codes[:1, :0], np.array([table.n_rows]))
        table = table.select(varying).trimmed()
    keep = (table.codes >= 0).sum(axis=1) > 0
    return table if keep.all() else table.rows(keep)


def _check(table: Table, settings: Settings) -> None:
    n_latents = settings.n_latents
    clusters = settings.clusters or {}
    observed = settings.assumed.observed
    m = len(table.names)
    if m > MAX_COLUMNS or sum(table.sizes) > MAX_TOTAL_CATEGORIES:
        raise ValueError(
            f"The data have {m:,} columns with {sum(table.sizes):,} categories in all; "
            f"discover_latents is limited to {MAX_COLUMNS} and {MAX_TOTAL_CATEGORIES:,}. "
            "Choose fewer columns, or merge categories."
        )
    roles = {"observed": observed, "clusters": list(chain(*clusters.values()))}
    for argument, names in roles.items():
        if constant := [x for x in names if x not in table.names]:
            raise ValueError(
                f"Column {listing(constant)} is constant. Take it out of {argument}."
            )
    if not clusters and n_latents and FEWEST_CHILDREN * n_latents > m - len(observed):
        raise ValueError(
            f"n_latents={n_latents} takes {FEWEST_CHILDREN * n_latents} columns that vary, "
            f"three for each, and the data have {m - len(observed)}. Lower n_latents, or "
            "give the clusters."
        )
    advised = max(200, 10 * m)
    if table.total < advised:
        warn(
            f"Too few rows: {table.total:,.0f}, where latent discovery on {m} columns wants at "
            f"least {advised:,}. Expect it to miss latents and edges.",
            TooFewRowsWarning,
        )


def _items(table: Table, observed: Sequence[Name]) -> Table:
    """The columns that may measure a latent."""
    return informative(table.select(set(table.names) - set(observed)) if observed else table)
