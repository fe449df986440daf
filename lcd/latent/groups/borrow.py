"""A latent model for a small table, which borrows from larger ones as far as it agrees."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, combinations

import numpy as np
import pandas as pd

from lcd.data import (
    Data,
    Missing,
    Sampling,
    Sources,
    Table,
    Weights,
    column_names,
    common_columns,
    encode_together,
    warn,
)
from lcd.data.scales import Order, read_order
from lcd.data.warning import TooFewRowsWarning, silenced
from lcd.graphs import Graph
from lcd.graphs.arguments import Edges, Tiers
from lcd.latent.constants import FEWEST_CHILDREN, INVARIANCE_LEVEL
from lcd.latent.discover import Given, run_method
from lcd.latent.groups.clusters import lead_of, united
from lcd.latent.groups.edges import borrowed_structure
from lcd.latent.groups.invariance import Group, Invariance
from lcd.latent.groups.kinds import GROUPED
from lcd.latent.groups.members import Grouped, Member, Shared, measured_in, of_groups
from lcd.latent.kind import Clusters, Solution
from lcd.latent.measure.stage import Scales, find_scales, informative, taken_back
from lcd.latent.orders import in_orders
from lcd.latent.pipeline import likelihood_method
from lcd.latent.rank.pc import read_clusters
from lcd.latent.results.assemble import assemble
from lcd.latent.results.model import LatentModel
from lcd.latent.settings import Settings
from lcd.latent.structure.assumed import Assumed, read_assumed
from lcd.names import Name, ordered
from lcd.progress import track
from lcd.record import recorded

ORIGIN = ("origin",)  # the column of groups, when the tables are stacked
TARGET = 0  # the target's label there. A source's is its name, which is text
Offer = tuple[str, str, tuple[Name, ...], bool]  # a row of ``LatentModel.sources``


@recorded
def transfer_latents(
    target: Data,
    sources: Sources,
    *,
    clusters: Given = None,
    kind: str | None = None,
    observed: Iterable[Name] = (),
    required: Edges = (),
    forbidden: Edges = (),
    tiers: Tiers = (),
    weights: Weights = None,
    counts: Name | None = None,
    missing: Missing = (),
    order: Order = None,
    keep_straight_liners: bool = False,
    seed: int = 0,
    progress: bool | None = None,
) -> LatentModel:
    """Find the latents of a small table, with help from the sources that it bears out.

    A source lends its clusters, each column's measurement, and its verdict on each edge. The
    target's rows may refuse any of them. If they refuse every source's clusters, the answer is
    that of :func:`~lcd.discover_latents`.

    Parameters
    ----------
    target
        The table whose model is wanted. Rows with gaps are used.
    sources
        A list of tables, or a dict of them by name. Columns are matched by name and categories
        by label. A source may lack some columns.
    weights
        The target's survey weights: a column's name, or a number for each row.
    clusters, kind, observed, required, forbidden, tiers
        As for :func:`~lcd.discover_latents`. An observed measurement must be binned first.
    counts, missing, order, keep_straight_liners, seed, progress
        As for :func:`~lcd.discover_latents`. They hold for the sources too.

    Returns
    -------
    lcd.latent.LatentModel
        The target's model. Its ``sources`` says what was borrowed and what was refused. The
        intervals of its tables and effects count the target's rows alone, so they are wide.

    Examples
    --------
    >>> from lcd.experiments.latent_models import latent_model
    >>> truth = latent_model("Collider", children=4, gap=0.4, shuffle=False)
    >>> transfer_latents(truth.sample(200), {"large": truth.sample(5000, seed=1)}).graph
    L1 -> L2
    L3 -> L2
    """
    order = read_order(order, column_names(target))
    coded, offered = encode_together(
        target,
        sources,
        counts=counts,
        missing=missing,
        weights=weights,
        scales=True,
        order=order,
    )
    given = None if clusters is None else read_clusters(clusters, 1)
    settings = Settings(
        clusters=given,
        kind=kind,
        assumed=read_assumed(coded.names, given, observed, required, forbidden, tiers, None),
        missing=missing,
        order=order,
        keep_straight_liners=keep_straight_liners,
        seed=seed,
    )
    return run_method(partial(_borrow, offered), coded, settings, Sampling(), progress)


def _borrow(
    offered: Mapping[str, Table], given: Table, settings: Settings, progress: bool | None
) -> LatentModel:
    """The algorithm of chapter 19, on tables that share one coding."""
    offered = {key: rows for key, rows in offered.items() if rows.n_rows}
    trusted = _trusted(offered, informative(given), settings, progress)
    report: list[Offer] = [(key, "clusters", (), key in trusted) for key in offered]
    if not trusted:
        return _with_report(likelihood_method(given, settings, progress), report)

    # The measurement: which columns have one table in the target and in a source.
    best = next(iter(trusted))
    kind = trusted[best].kind
    with silenced(TooFewRowsWarning):  # which is why we borrow
        own = find_scales(given, replace(settings, kind=kind), progress)
    grouped = GROUPED[kind]([*trusted.values(), own], settings)
    stacked = _stacked(given, own, trusted)
    clusters = own.clusters if settings.clusters else united(list(trusted.values()), own)
    shared = _shared(stacked, clusters, grouped)
    moved = clusters if settings.clusters else _rehomed(clusters, shared, own.kept)
    if moved != clusters:
        clusters = moved
        shared = _shared(stacked, clusters, grouped)

    # The graph: each table is fitted with that measurement, and the sources' give the prior.
    settings.assumed.knowledge(list(clusters))  # refuses an unknown name
    rows = of_groups(stacked, ORIGIN, [TARGET])
    target = Member.fit(rows, clusters, shared, TARGET, grouped, settings.assumed)
    sources = _fit_sources(stacked, shared, grouped, settings.assumed.observed)
    structure = borrowed_structure(target, list(sources.values()), grouped)
    dag = target.pilot.problem.dag(structure.graph)
    solution = Solution(target.pilot, structure, target.kind.estimate(target.pilot, dag, True))

    # What was borrowed, and what was refused.
    for key, scales in trusted.items():
        lent = list(chain(*(fit.shared_by(key) for fit in shared.values())))
        for column in chain(*clusters.values()):
            if column in scales.kept.names:
                report.append((key, "column", (column,), column in lent))
        theirs = sources[key].structure.graph if key in sources else Graph()
        for pair in combinations(theirs.nodes, 2):
            is_edge = theirs.adjacent(*pair)
            agrees = is_edge == structure.graph.adjacent(*pair)
            report.append((key, "edge" if is_edge else "no edge", pair, agrees))
    unassigned = {x: why for x, why in own.unassigned.items() if x not in target.table.names}
    scales = Scales(own.kept, clusters, unassigned, kind, why=f"as in {best}")
    return _with_report(assemble(target.kind, solution, scales, given, settings), report)


def _trusted(
    offered: Mapping[str, Table], target: Table, settings: Settings, progress: bool | None
) -> dict[str, Scales]:
    """The scales of each source whose clusters the target bears out, the best first."""
    found = {}
    leads = {}
    for key, rows in track(offered.items(), "Sources", len(offered), progress):
        rows = informative(common_columns(key, rows, target))
        observed = tuple(x for x in settings.assumed.observed if x in rows.names)
        clusters = None
        if settings.clusters:
            clusters = measured_in(rows, settings.clusters)
            if not clusters:
                continue
            rows = rows.select([*observed, *chain(*clusters.values())])
        elif len(rows.names) - len(observed) < FEWEST_CHILDREN:
            continue
        with silenced():  # its warnings would seem to be about the target
            its_settings = replace(settings, clusters=clusters, assumed=Assumed(observed))
            scales = find_scales(rows, its_settings, progress)
        if not scales.clusters:
            continue
        leads[key] = scales.kept.total if clusters else lead_of(scales.clusters, target)
        if leads[key] > 0:
            found[key] = scales
            n_lost = informative(rows).n_rows - scales.kept.n_rows
            if n_lost:
                warn(f"Leaving out {n_lost:,} rows of {key!r}, which give nearly one answer.")
    return {key: found[key] for key in sorted(found, key=lambda key: -leads[key])}


def _stacked(given: Table, own: Scales, sources: Mapping[str, Scales]) -> Table:
    """The rows that each table keeps, with the column ``ORIGIN``.

    A column's labels take the order that they have in the largest table that shows them all.
    """
    names = own.kept.names
    tables: dict[Group, Table] = {TARGET: own.kept}
    for key, scales in sources.items():
        tables[key] = scales.kept.select(set(scales.kept.names) & set(names))
    blocks = []
    for g, rows in enumerate(tables.values()):
        codes = np.full((len(rows.codes), len(names) + 1), -1, dtype=np.int16)
        where = [names.index(x) for x in rows.names]
        codes[:, where] = rows.recoded([given.labels_of[x] for x in rows.names])
        codes[:, -1] = g
        blocks.append(codes)

    labels = (*(given.labels_of[x] for x in names), tuple(tables))
    counts = np.concatenate([rows.counts for rows in tables.values()])
    stacked = Table((*names, ORIGIN), labels, np.vstack(blocks), counts)
    if own.kept.squares is not None:  # each row of a source has the weight 1
        theirs = counts[len(own.kept.counts) :]
        people = np.r_[own.kept.headcounts, theirs]
        stacked = replace(stacked, squares=np.r_[own.kept.squares, theirs], people=people)
    stacked = replace(stacked.trimmed(), off_scale=given.off_scale)
    for rows in sorted(tables.values(), key=lambda rows: rows.total):
        stacked = in_orders(stacked, rows.labels_of)
    return stacked


def _shared(stacked: Table, clusters: Clusters, grouped: Grouped) -> dict[Name, Invariance]:
    """Each latent over the target and those sources, if any, in which it means the same."""
    level = INVARIANCE_LEVEL / sum(map(len, clusters.values()))  # Bonferroni
    keys = stacked.labels_of[ORIGIN][1:]
    measured = {key: measured_in(of_groups(stacked, ORIGIN, [key]), clusters) for key in keys}
    shared = {}
    for latent, columns in clusters.items():
        lenders = [key for key in keys if latent in measured[key]]
        while lenders:
            rows = of_groups(stacked, ORIGIN, [TARGET, *lenders]).select([ORIGIN, *columns])
            one_by_one = [[key] for key in lenders]
            fit = Invariance(informative(rows), ORIGIN, latent, grouped, one_by_one, level)
            if not fit.incomparable:
                shared[latent] = fit
                break
            lenders = [key for key in lenders if key not in fit.incomparable]
    return shared


def _rehomed(clusters: Clusters, shared: Shared, table: Table) -> Clusters:
    """A column that no source measures alike may belong elsewhere, so the target places it."""
    kept = {**clusters, **{v: ordered(fit.shared_by(TARGET)) for v, fit in shared.items()}}
    loose = set(chain(*clusters.values())).difference(*kept.values())
    return taken_back(kept, list(loose), table)


def _fit_sources(
    stacked: Table, shared: Shared, grouped: Grouped, observed: Sequence[Name]
) -> dict[Group, Member]:
    """Each source's fit of the columns that it lends. It owes nothing to our knowledge."""
    members = {}
    for key in stacked.labels_of[ORIGIN][1:]:
        rows = informative(of_groups(stacked, ORIGIN, [key]))
        clusters = measured_in(rows, {v: list(fit.shared_by(key)) for v, fit in shared.items()})
        if clusters:
            assumed = Assumed(tuple(x for x in observed if x in rows.names))
            members[key] = Member.fit(rows, clusters, shared, key, grouped, assumed)
    return members


def _with_report(model: LatentModel, report: Sequence[Offer]) -> LatentModel:
    frame = pd.DataFrame(report, columns=["source", "part", "names", "borrowed"])
    return replace(model, sources=frame.astype({"borrowed": bool}))
