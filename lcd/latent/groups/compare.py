"""One latent model over groups: do they measure alike, and how do their latents differ?"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, product

import numpy as np
import pandas as pd

from lcd.data import Data, Missing, Sampling, Table, Weights, column_names, encode_scales, warn
from lcd.data.numbers import measurements_in
from lcd.data.scales import Order, read_order
from lcd.data.table import check_known
from lcd.graphs import Network
from lcd.latent.constants import FEWEST_IN_GROUP, FEWEST_TO_JUDGE, INVARIANCE_LEVEL, MAX_GROUPS
from lcd.latent.discover import Given, States, check_names
from lcd.latent.groups.common_graph import common_graph, pooled
from lcd.latent.groups.invariance import Group, Invariance, Test
from lcd.latent.groups.kinds import GROUPED
from lcd.latent.groups.members import Grouped, Member, Shared, measured_in, of_groups
from lcd.latent.groups.result import GroupComparison
from lcd.latent.kind import Clusters
from lcd.latent.measure.stage import Scales, find_scales, informative
from lcd.latent.orders import high_ends_in, off_scale_of
from lcd.latent.rank.pc import read_clusters
from lcd.latent.results.summary import pairs_in
from lcd.latent.settings import Settings
from lcd.latent.structure.assumed import Assumed
from lcd.latent.structure.problem import Problem
from lcd.names import Name, listing
from lcd.network.covariance import z_value
from lcd.network.errors import Function
from lcd.progress import track
from lcd.record import recorded

_EDGE_COLUMNS = ["source", "target", "group", "magnitude", "lower", "upper", "p_value"]
_EDGE_COLUMNS += ["strength", "forward", "backward", "undirected"]


@recorded
def compare_groups(
    data: Data,
    by: Name,
    *,
    clusters: Given = None,
    kind: str | None = None,
    n_states: States = None,
    weights: Weights = None,
    units: Weights = None,
    strata: Weights = None,
    counts: Name | None = None,
    missing: Missing = (),
    order: Order = None,
    keep_straight_liners: bool = False,
    seed: int = 0,
    progress: bool | None = None,
) -> GroupComparison:
    """Test whether groups answer alike at the same state of a latent, and compare them.

    Parameters
    ----------
    data
        Categorical columns, or measurements of traits. Rows with gaps are used, unless they
        have no group. A column that some group was not asked is used in the others.
    by
        The column of groups: 2 to 50 of them, with 30 rows or more in each.
    weights, units, strata
        A survey's design, as for :func:`~lcd.discover_latents`. ``strata`` may be ``by``.
    clusters, kind, n_states, counts, missing, order, keep_straight_liners, seed, progress
        As for :func:`~lcd.discover_latents`.

    Examples
    --------
    >>> from lcd.experiments.latent_models import latent_model
    >>> data = latent_model("SM1", gap=0.5, children=4, shuffle=False).sample(2000)
    >>> data["wave"] = ["spring", "autumn"] * 1000
    >>> data.loc[(data.wave == "autumn") & (data.index < 800), "X2"] = 0
    >>> compare_groups(data, "wave").differing
    ('X2',)
    """
    settings = Settings(
        clusters=None if clusters is None else read_clusters(clusters, 1),
        kind=kind,
        n_states=n_states,
        assumed=Assumed(observed=(by,)),  # so that it measures no latent
        missing=missing,
        order=read_order(order, column_names(data)),
        keep_straight_liners=keep_straight_liners,
        seed=seed,
    )
    settings.check()
    table = _encoded(data, by, settings, Sampling(counts, weights, units, strata))
    scales = find_scales(table, settings, progress)
    return _compare(scales, by, GROUPED[scales.kind]([scales], settings), progress)


def _encoded(data: Data, by: Name, settings: Settings, sampling: Sampling) -> Table:
    """The rows that have a group and an answer."""
    check_known([by], column_names(data))
    chosen = list(chain(*(settings.clusters or {}).values()))
    if by in chosen or sampling.columns(data).get(by) in ("counts", "weights"):
        raise ValueError(
            f"{by!r} gives the groups, so it cannot be in a cluster, or be counts or weights."
        )
    settings.assumed.hidden_parents(settings.clusters or {})  # refuses an empty cluster
    numbers = set()
    if settings.asked_kind != "classes":
        numbers = set(measurements_in(data, chosen or None, settings.missing)) - {by}
    chosen = chosen or [x for x in column_names(data) if x not in {by, *sampling.columns(data)}]
    table = encode_scales(
        data,
        [by, *chosen],
        settings.order,
        missing=settings.missing,
        numbers=numbers,
        nominal=[by],
        **sampling._asdict(),
    )
    check_names(table, settings)

    has_group = table.codes[:, table.index(by)] >= 0
    has_answer = (table.codes >= 0).sum(axis=1) > has_group
    n_lost = table.headcounts @ (has_answer & ~has_group)
    if n_lost:
        warn(f"Leaving out the {n_lost:,} rows that have no {by!r}.")
    labels = table.labels_of[by]
    if not 2 <= len(labels) <= MAX_GROUPS:
        raise ValueError(
            f"Column {by!r} must give 2 to {MAX_GROUPS} groups, and gives {len(labels)}."
        )
    table = table.rows(has_group & has_answer)
    small = [g for g in labels if of_groups(table, by, [g]).n_rows < FEWEST_IN_GROUP]
    if small:
        raise ValueError(
            f"In {by!r}, group {listing(small)} has under {FEWEST_IN_GROUP} rows, which is too "
            "few to compare. Merge it with another, or leave its rows out."
        )
    return replace(table, stated=table.stated | {by})  # the groups keep their order


def _compare(
    scales: Scales, by: Name, grouped: Grouped, progress: bool | None
) -> GroupComparison:
    table = scales.kept
    clusters = scales.clusters
    groups = {label: of_groups(table, by, [label]) for label in table.labels_of[by]}
    measured = {label: measured_in(rows, clusters) for label, rows in groups.items()}
    columns = list(chain(*clusters.values()))
    level = INVARIANCE_LEVEL / max(len(columns), 1)  # Bonferroni

    shared = {}
    for latent, own in track(clusters.items(), "Latents", len(clusters), progress):
        able = [label for label in groups if latent in measured[label]]
        if len(able) < len(groups):
            warn(
                f"In group {listing(g for g in groups if g not in able)}, under two columns of "
                f"{latent} have answers that vary, so nothing is said of {latent} there."
            )
        if len(able) > 1:
            rows = informative(of_groups(table, by, able).select([by, *own]))
            shared[latent] = Invariance(rows, by, latent, grouped, [able], level)
    if not shared:
        raise ValueError(
            "The columns show no latent to compare. Give clusters, or add columns."
        )

    members = {
        label: Member.fit(rows, measured[label], shared, label, grouped, Assumed())
        for label, rows in groups.items()
        if measured[label]
    }
    _, inflation = pooled(members.values())
    graph, pairs = common_graph(Problem(tuple(clusters), table), members)

    # Each end of an edge brings half of φ - 1. Here one end, the group, is known exactly.
    reach = z_value(table) * math.sqrt((1 + inflation) / 2)
    estimates = [_estimates(fit, list(groups), grouped, reach) for fit in shared.values()]
    distributions, differences = zip(*estimates, strict=True)
    invariance = _invariance(clusters, shared, level)
    return GroupComparison(
        by=by,
        groups={label: rows.n_rows for label, rows in groups.items()},
        kind=scales.kind,
        clusters=clusters,
        unassigned=scales.unassigned,
        differing=tuple(invariance.index[invariance.differs]),
        invariance=invariance,
        incomparable=tuple(v for v in clusters if v not in shared or shared[v].incomparable),
        distributions=pd.concat(distributions, ignore_index=True),
        differences=pd.concat(differences, ignore_index=True),
        tables={latent: _state_tables(fit, grouped) for latent, fit in shared.items()},
        graph=graph,
        edges=pairs[pairs.in_graph][_EDGE_COLUMNS].reset_index(drop=True),
        unknown=tuple(dict.fromkeys(pairs_in(pairs[pairs.unknown]))),
        inflation=inflation,
        fits={
            label: member.measures_of_fit()
            for label, member in members.items()
            if groups[label].total >= FEWEST_TO_JUDGE
        },
        n_rows=table.n_rows,
        high_ends={
            latent: high_ends_in(fit.network(fit.groups[0], fit.table), latent, fit.columns)
            for latent, fit in shared.items()
        },
        off_scale=off_scale_of(table.select(columns)),
    )


def _invariance(clusters: Clusters, shared: Shared, level: float) -> pd.DataFrame:
    """Each column's last test. One that only one group was asked has none."""
    untested = Test(math.nan, 0, math.nan, math.nan)
    rows: dict[Name, tuple] = {}
    for latent, columns in clusters.items():
        tests = shared[latent].tests if latent in shared else {}
        rows |= {x: (latent, *tests.get(x, untested)) for x in columns}
    index = pd.Index(list(rows), name="column", tupleize_cols=False)
    frame = pd.DataFrame(list(rows.values()), index, ["latent", *Test._fields])
    return frame.assign(differs=frame.p_value < level)


def _estimates(
    fit: Invariance, labels: Sequence[Group], grouped: Grouped, reach: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A latent's rows of ``distributions`` and of ``differences``, by the delta method."""
    network = fit.fit.network
    shares = network.tables[fit.by]
    errors = fit.errors(fit.fit, fit.freed)
    names = list(grouped.measures(shares, network.tables[fit.latent]))

    def levels(network: Network) -> np.ndarray:
        values = np.full((len(names), len(labels)), np.nan)  # for a group that was not asked
        measures = grouped.measures(shares, network.tables[fit.latent])
        values[:, list(map(labels.index, fit.groups))] = list(measures.values())
        return values

    def gaps(network: Network) -> np.ndarray:
        values = levels(network)
        return values[:, 1:] - values[:, :1]

    def frame(function: Function, groups: Sequence[Group], least: float) -> pd.DataFrame:
        rows = pd.DataFrame(
            [(fit.latent, group, name) for name, group in product(names, groups)],
            columns=["latent", "group", "measure"],
        )
        estimates = function(network).ravel()
        margins = reach * errors.of(function, [fit.latent]).ravel()
        lower, upper = np.clip([estimates - margins, estimates + margins], least, high)
        return rows.assign(estimate=estimates, lower=lower, upper=upper)

    low, high = grouped.limits
    return frame(levels, labels, low), frame(gaps, labels[1:], low - high)


def _state_tables(fit: Invariance, grouped: Grouped) -> pd.DataFrame:
    network = fit.fit.network
    states = grouped.states(network.marginal([fit.latent]))  # (states, values)
    tables = states @ np.hstack([network.tables[x] for x in fit.columns])  # (states, answers)
    answers = chain(*(product([x], fit.table.labels_of[x]) for x in fit.columns))
    index = pd.MultiIndex.from_tuples(answers, names=["column", "category"])
    return pd.DataFrame(tables.T, index).rename_axis(columns="state")
