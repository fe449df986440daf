"""`pc_tensor_rank`: check a table and its clusters, and run ``lcd.papers.pc_tensor_rank``."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from heapq import nlargest
from itertools import chain, combinations, count
from math import comb, prod

import numpy as np

from lcd.data import Data, Missing, Table, encode, warn
from lcd.data.table import check_known
from lcd.data.warning import TooFewRowsWarning
from lcd.graphs import PCResult
from lcd.graphs.graph import AmongLatents
from lcd.latent.rank import tables
from lcd.latent.rank.estimate import estimate_n_states
from lcd.latent.rank.testers import RankOracle, RankTester, SampleTester
from lcd.names import N, Name, commas, listing
from lcd.options import check_whole
from lcd.papers import pc_tensor_rank as paper
from lcd.papers.algorithm_1 import Columns
from lcd.progress import track
from lcd.record import recorded


@dataclass(frozen=True, repr=False)
class StructureResult(AmongLatents, PCResult):
    """The outcome of :func:`~lcd.pc_tensor_rank`.

    Attributes
    ----------
    graph
        The CPDAG among the latents.
    separating_sets
        For each pair of latents without an edge, the set that separated them.
    conflicts, steps
        The triples on which the tests disagree about a collider, and each stage of the search.
    clusters
        Each latent's columns.
    indicators
        The two columns that stood for each latent in the tests, the stronger first.
    n_states
        The r that was used, given or estimated.
    level, n_rows
        The level of each test, and the number of rows used. None under an oracle.
    """

    clusters: Mapping[Name, Columns]
    indicators: Mapping[Name, Columns]
    n_states: int
    level: float | None
    n_rows: int | None

    def _summary(self) -> str:
        source = "an oracle" if self.n_rows is None else f"{self.n_rows:,} rows"
        lines = super()._summary().splitlines()
        for (a, b), given in self.separating_sets.items():
            condition = f" given {commas(given)}" if given else ""
            lines.append(f"{a} and {b} are independent{condition}")
        return "\n  ".join([f"Latent graph at r = {self.n_states}, from {source}", *lines])


@recorded
def pc_tensor_rank(
    data: Data | RankOracle,
    clusters: Mapping[N, Iterable[Name]],
    n_states: int | None = None,
    *,
    alpha: float = 0.05,
    correction: str | None = "bonferroni",
    max_conditioning: int | None = None,
    counts: Name | None = None,
    missing: Missing = (),
    seed: int = 0,
    progress: bool | None = None,
) -> StructureResult:
    """Find the equivalence class of the latents' graph, with Algorithm 2 of Chen et al. (2024).

    This is the PC algorithm, with each question of independence among latents put as a question
    about the rank of their children (Theorem 4.7). A test whose table has more cells than there
    are rows, or over 100,000, is not made: the edge stays, with a warning. Rows with a missing
    answer in a cluster's column are left out, with a warning.

    Parameters
    ----------
    data
        A DataFrame or 2-D array of categorical columns, or a :class:`lcd.latent.RankOracle` to
        answer in place of the sample test.
    clusters
        Each latent's name and two or more of its columns, as from :func:`~lcd.find_clusters`.
    n_states
        r, the number of states of every latent. By default it is estimated from the matrix rank
        of the two-way tables.
    alpha, correction
        With ``"bonferroni"``, each test is made at `alpha` over the number of pairs of latents,
        which bounds the chance of keeping any false edge by about `alpha`. With None, each is
        made at `alpha`.
    max_conditioning
        The most latents to condition on. By default there is no limit.
    counts
        The column of counts, if `data` is a frequency table.
    missing
        Labels that stand for a missing answer.
    seed
        Seeds the starts of EM.
    progress
        Show the number of tests made. By default, only when the run is long.

    Examples
    --------
    >>> from lcd.experiments.latent_models import latent_model
    >>> truth = latent_model("Collider", gap=0.4)
    >>> pc_tensor_rank(truth.sample(50_000), truth.clusters).graph.directed_edges
    (('L1', 'L2'), ('L3', 'L2'))
    """
    if n_states is not None:
        check_whole("n_states", n_states, 2)
    if max_conditioning is not None:
        check_whole("max_conditioning", max_conditioning, 0)
    children = read_clusters(clusters)
    columns = tuple(chain(*children.values()))
    tester: RankTester
    if isinstance(data, RankOracle):
        check_known(columns, data.columns)
        tester = data
        _check_two_children(children, columns)
        indicators = {latent: cluster[:2] for latent, cluster in children.items()}
        r = n_states or max(data.highest_pair_rank(columns), 2)
    else:
        given = encode(data, columns or None, counts=counts, missing=missing)
        table = tables.commonest_first(given.complete())
        level = tables.corrected_level(alpha, correction, comb(len(children), 2))
        tester = SampleTester(table, level, seed, progress)
        _check_two_children(children, tester.columns)
        indicators = {
            latent: _strongest_two(table, cluster) for latent, cluster in children.items()
        }
        if n_states is None and children:
            n_states = estimate_n_states(table, alpha)
        r = max(n_states or 2, 2)
        _check_n_states(table, indicators, r)

    bar = iter(track(count(), "Rank tests", progress=progress))
    skipped = []

    def at_most(tested: Columns, rank: int) -> bool:
        if isinstance(tester, SampleTester) and _too_large(tester.table, tested, rank):
            skipped.append(tested)
            return False  # so the edge stays
        next(bar)
        return tester.at_most([tested], rank)[0]

    found = paper.pc_tensor_rank(indicators, r, at_most, max_conditioning)
    if isinstance(tester, SampleTester):
        _warn_of_weak_tests(tester.table, indicators, found, skipped)
    return StructureResult(
        found.graph,
        found.separating_sets,
        found.conflicts,
        found.steps,
        clusters=children,
        indicators=indicators,
        n_states=int(r),
        level=tester.level,
        n_rows=tester.n_rows,
    )


def read_clusters(clusters: Mapping[N, Iterable[Name]], most: int = 1) -> dict[Name, Columns]:
    """Check a `clusters` argument, in which a column may have ``most`` latents."""
    if not isinstance(clusters, Mapping):
        raise ValueError(
            "clusters must map each latent's name to its columns, as in {'L1': ['a', 'b']} or "
            f"find_clusters(data).clusters, but it is a {type(clusters).__name__}."
        )
    children: dict[Name, Columns] = {
        latent: tables.as_columns(cluster) for latent, cluster in clusters.items()
    }
    uses = Counter(chain(*children.values()))
    repeated = [column for column, times in uses.items() if times > most]
    if repeated:
        raise ValueError(
            f"clusters lists {listing(repeated)} more than {'once' if most == 1 else 'twice'}. "
            "Give each column to one latent, or with pure=False to two."
        )
    return children


def _check_two_children(children: paper.Children, varying: Columns) -> None:
    """Theorem 4.7 takes two children of each latent that it conditions on."""
    for latent, cluster in children.items():
        usable = sum(column in varying for column in cluster)
        if usable < 2:
            raise ValueError(
                f"The cluster {latent!r} needs two columns that vary, and has {usable}. "
                "Add a column to it, or drop it."
            )


def _strongest_two(table: Table, cluster: Columns) -> Columns:
    """The two children that depend most on their siblings, which give the tests most power."""
    strength = {column: 0.0 for column in tables.smallest_first(table) if column in cluster}
    for a, b in combinations(strength, 2):
        counts = table.contingency([a, b]).astype(float)
        margins = np.outer(counts.sum(axis=1), counts.sum(axis=0))
        dependence = np.sum(counts**2 / margins) - 1  # Pearson's X² / n
        strength[a] += dependence
        strength[b] += dependence
    return tuple(nlargest(2, strength, key=strength.__getitem__))


def _check_n_states(table: Table, indicators: paper.Children, r: int) -> None:
    """Theorem 4.7 needs a table of rank r from each latent's two columns."""
    for latent, pair in indicators.items():
        highest = min(tables.shape_of(table, pair))
        if r > highest:
            raise ValueError(
                f"n_states={r} is impossible for {latent!r}: the table of its columns "
                f"{listing(pair)} has rank at most {highest}. Lower n_states."
            )


def _too_large(table: Table, columns: Columns, rank: int) -> bool:
    """Say whether a test is past the limits, or has more cells than there are rows."""
    shape = tables.shape_of(table, columns)
    return not tables.within_limits(shape, rank) or prod(shape) > table.n_rows


def _warn_of_weak_tests(
    table: Table, indicators: paper.Children, found: PCResult, skipped: list[Columns]
) -> None:
    """Name the edges whose presence or absence rests on too little."""
    # A test's first two columns stand for the two ends of its edge.
    latent_of = {pair[0]: latent for latent, pair in indicators.items()}
    untested = dict.fromkeys((latent_of[x], latent_of[y]) for x, y, *_ in skipped)
    kept = [f"{a} -- {b}" for a, b in untested if found.graph.adjacent(a, b)]
    if kept:
        warn(
            "Too few rows, or too large a table, for some tests. These edges were kept without "
            f"them: {listing(kept)}.",
            TooFewRowsWarning,
        )
    removed = [
        f"{a} -- {b}"
        for (a, b), given in found.separating_sets.items()
        if tables.is_sparse(table, paper.columns_to_test(indicators, a, b, given))
    ]
    if removed:
        warn(
            "Too few rows to trust the absence of these edges, whose tests had under ten rows "
            f"a cell and so little power: {listing(removed)}.",
            TooFewRowsWarning,
        )
