"""Algorithm 2 of Chen et al. (2024), PC-Tensor-Rank: find the graph among the latents."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from math import comb
from typing import Any

from lcd.data import Data, Missing, encode, warn
from lcd.graphs import PCResult, pc
from lcd.graphs.graph import AmongLatents
from lcd.latent.rank.tables import corrected_level
from lcd.latent.rank.testers import Columns, RankOracle, RankTester, SampleTester
from lcd.names import Name, listing
from lcd.options import check_whole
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
            condition = f" given {', '.join(map(str, given))}" if given else ""
            lines.append(f"{a} and {b} are independent{condition}")
        return "\n  ".join([f"Latent graph at r = {self.n_states}, from {source}", *lines])


@recorded
def pc_tensor_rank(
    data: Data | RankOracle,
    clusters: Mapping[Any, Iterable[Name]],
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
    columns = [column for cluster in children.values() for column in cluster]
    tester: RankTester
    if isinstance(data, RankOracle):
        tester = data.restricted_to(columns)
    else:
        table = encode(data, columns or None, counts=counts, missing=missing)
        tester = SampleTester(table, seed, progress)
    tester.level = corrected_level(alpha, correction, comb(len(children), 2))
    indicators = {latent: _indicators(tester, latent, xs) for latent, xs in children.items()}
    if n_states is None and children:
        n_states = tester.estimate_n_states(alpha)
    r = max(n_states or 2, 2)
    if isinstance(tester, SampleTester):
        _check_n_states(tester, indicators, r)

    untested: dict[tuple[Name, Name], None] = {}
    tests_made = iter(track(count(), "Rank tests", progress=progress))

    def independent(a: Name, b: Name, given: Columns) -> bool:
        # Theorem 4.7. With nothing given the rank is 1, which is plain independence.
        tested, rank = _columns_for(indicators, a, b, given), r ** len(given)
        if not tester.can_test(tested, rank):
            untested[a, b] = None
            return False
        next(tests_made)
        return tester.at_most([tested], rank)[0]

    found = pc(children, independent, max_conditioning=max_conditioning)

    if isinstance(tester, SampleTester):
        _warn_of_weak_tests(tester, indicators, found, untested)
    return StructureResult(
        found.graph,
        found.separating_sets,
        found.conflicts,
        found.steps,
        clusters=children,
        indicators=indicators,
        n_states=int(r),
        level=None if tester.n_rows is None else tester.level,
        n_rows=tester.n_rows,
    )


def _columns_for(
    indicators: Mapping[Name, Columns], a: Name, b: Name, given: Columns
) -> Columns:
    """Take one child of a, one of b, and two of each latent that is given."""
    return (indicators[a][0], indicators[b][0], *(x for v in given for x in indicators[v]))


def read_clusters(clusters: Mapping[Any, Iterable[Name]], most: int = 1) -> dict[Name, Columns]:
    """Check a `clusters` argument, in which a column may have ``most`` latents."""
    if not isinstance(clusters, Mapping):
        raise ValueError(
            "clusters must map each latent's name to its columns, as in {'L1': ['a', 'b']} or "
            f"find_clusters(data).clusters, but it is a {type(clusters).__name__}."
        )
    children = {
        latent: tuple(xs) if isinstance(xs, Iterable) and not isinstance(xs, str) else (xs,)
        for latent, xs in clusters.items()
    }
    uses = Counter(column for cluster in children.values() for column in cluster)
    repeated = [column for column, times in uses.items() if times > most]
    if repeated:
        raise ValueError(
            f"clusters lists {listing(repeated)} more than {'once' if most == 1 else 'twice'}. "
            "Give each column to one latent, or with pure=False to two."
        )
    return children


def _indicators(tester: RankTester, latent: Name, cluster: Columns) -> Columns:
    """Choose two children. The theorem allows any; the strongest give the test most power."""
    varying = tuple(column for column in cluster if column in tester.columns)
    if len(varying) < 2:
        raise ValueError(
            f"The cluster {latent!r} needs two columns that vary, and has {len(varying)}. "
            "Add a column to it, or drop it."
        )
    return tester.best_first(varying)[:2]


def _check_n_states(tester: SampleTester, indicators: Mapping[Name, Columns], r: int) -> None:
    """Theorem 4.7 needs a table of rank r from each latent's two columns."""
    for latent, pair in indicators.items():
        if r > min(tester.tables.shape(pair)):
            raise ValueError(
                f"n_states={r} is impossible for {latent!r}: the table of its columns "
                f"{listing(pair)} has rank at most {min(tester.tables.shape(pair))}. Lower "
                "n_states."
            )


def _warn_of_weak_tests(
    tester: SampleTester,
    indicators: Mapping[Name, Columns],
    found: PCResult,
    untested: Iterable[tuple[Name, Name]],
) -> None:
    """Name the edges whose presence or absence rests on too little."""
    kept = [f"{a} -- {b}" for a, b in untested if found.graph.adjacent(a, b)]
    if kept:
        warn(
            "Too few rows, or too large a table, for some tests. These edges were kept without "
            f"them: {listing(kept)}."
        )
    removed = [
        f"{a} -- {b}"
        for (a, b), given in found.separating_sets.items()
        if tester.is_sparse(_columns_for(indicators, a, b, given))
    ]
    if removed:
        warn(
            "Too few rows to trust the absence of these edges, whose tests had under ten rows "
            f"a cell and so little power: {listing(removed)}."
        )
