"""`find_clusters`: check a table, and run ``lcd.papers.algorithm_1`` on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from math import comb, prod

import numpy as np

from lcd.data import Data, Missing, Table, encode, warn
from lcd.data.warning import TooFewRowsWarning
from lcd.latent.rank import tables
from lcd.latent.rank.estimate import estimate_n_states
from lcd.latent.rank.testers import RankOracle, RankTester, SampleTester
from lcd.names import Name, commas, latent_names, listing, natural_key, ordered
from lcd.options import check_whole
from lcd.papers.algorithm_1 import Columns, merge, sibling_triples
from lcd.papers.rank_condition import highest_rank
from lcd.progress import track
from lcd.record import recorded
from lcd.result import Result

MAX_COLUMNS = 80
MAX_TOTAL_CELLS = 300_000_000  # in all the four-way tables together


@dataclass(frozen=True, repr=False)
class ClusterResult(Result):
    """The outcome of :func:`~lcd.find_clusters`.

    Attributes
    ----------
    clusters
        Each latent's name and its columns.
    unassigned
        Each column that is in no cluster, and why.
    n_states
        The r that was used, given or estimated. It is 1 if no two columns are dependent.
    triples
        The triples that passed both rules, before merging.
    level, n_rows
        The level of each test, and the number of rows used. None under an oracle.
    """

    clusters: Mapping[str, Columns]
    unassigned: Mapping[Name, str]
    n_states: int
    triples: tuple[Columns, ...]
    level: float | None
    n_rows: int | None

    @property
    def used_columns(self) -> tuple[Name, ...]:
        return tuple(x for own in self.clusters.values() for x in own)

    def _summary(self) -> str:
        noun = "cluster" if len(self.clusters) == 1 else "clusters"
        source = "an oracle" if self.n_rows is None else f"{self.n_rows:,} rows"
        lines = [f"{len(self.clusters)} {noun} at r = {self.n_states}, from {source}"]
        for latent, cluster in self.clusters.items():
            lines.append(f"  {latent}: {commas(cluster)}")
        for reason in dict.fromkeys(self.unassigned.values()):
            columns = [column for column, why in self.unassigned.items() if why == reason]
            lines.append(f"  unassigned ({reason}): {commas(columns)}")
        return "\n".join(lines)


@recorded
def find_clusters(
    data: Data | RankOracle,
    n_states: int | None = None,
    *,
    alpha: float = 0.05,
    correction: str | None = "bonferroni",
    counts: Name | None = None,
    missing: Missing = (),
    seed: int = 0,
    progress: bool | None = None,
) -> ClusterResult:
    """Group columns by their latent parent, with Algorithm 1 of Chen et al. (2024).

    The method assumes that each column has one latent parent and no other, and that each latent
    has three or more children and `n_states` states. It needs tens of thousands of rows, and
    one irrelevant column can join every cluster; :func:`lcd.discover_latents` is more
    forgiving. Rows with a missing answer are left out, with a warning.

    Parameters
    ----------
    data
        A DataFrame or 2-D array of 3 to 80 categorical columns, or a
        :class:`lcd.latent.RankOracle` to answer in place of the sample test.
    n_states
        r, the number of states of every latent. By default it is estimated from the matrix rank
        of the two-way tables.
    alpha, correction
        With ``"bonferroni"``, each test is made at `alpha` over the number of three-way and
        four-way tables. With None, each is made at `alpha`.
    counts
        The column of counts, if `data` is a frequency table.
    missing
        Labels that stand for a missing answer.
    seed
        Seeds the starts of EM.
    progress
        Show a progress bar. By default, only when the run is long.

    Examples
    --------
    >>> from lcd.experiments.latent_models import latent_model
    >>> data = latent_model("SM1", gap=0.4, shuffle=False).sample(20_000)
    >>> find_clusters(data)
    2 clusters at r = 2, from 20,000 rows
      L1: X1, X2, X3
      L2: X4, X5, X6
    """
    if n_states is not None:
        check_whole("n_states", n_states, 2)
    tester: RankTester
    if isinstance(data, RankOracle):
        tester = data
        names = data.columns
        _check_three_columns(names)
        r = n_states or data.highest_pair_rank(names)
    else:
        given = encode(data, counts=counts, missing=missing)
        names = given.names
        table = tables.commonest_first(given.complete())
        columns = tables.smallest_first(table)
        _check_three_columns(columns)
        _check_work(table, columns)
        n_tests = comb(len(columns), 3) + comb(len(columns), 4)
        level = tables.corrected_level(alpha, correction, n_tests)
        tester = SampleTester(table, level, seed, progress)
        r = n_states or estimate_n_states(table, alpha)
        _check_n_states(table, columns, r)

    triples = algorithm_1(tester, r, progress) if r > 1 else []
    clusters = [ordered(cluster) for cluster in merge(triples)]
    clusters.sort(key=lambda cluster: natural_key(cluster[0]))
    placed = set().union(*clusters)
    return ClusterResult(
        clusters=dict(zip(latent_names(len(clusters), names), clusters, strict=True)),
        unassigned={name: _reason(tester, name, r) for name in names if name not in placed},
        n_states=int(r),
        triples=tuple(triples),
        level=tester.level,
        n_rows=tester.n_rows,
    )


def algorithm_1(tester: RankTester, r: int, progress: bool | None = False) -> list[Columns]:
    """Run the paper's two rules under a progress bar, and return the triples that pass."""
    n_rounds = 2 + len(tester.columns)  # two for Rule 1, and one a column for Rule 2
    bar = iter(track(range(n_rounds), "Rules 1 and 2", progress=progress))

    def keep(triples: list[Columns], rank: int, adding: Columns = ()) -> list[Columns]:
        next(bar)
        return tester.keep(triples, rank, adding=adding)

    return sibling_triples(tester.columns, r, keep)


def _reason(tester: RankTester, column: Name, r: int) -> str:
    """Say why a column is in no cluster, from answers that the tester already has."""
    if column not in tester.columns:
        return "constant"
    if r == 1:
        return "no two columns are dependent"
    triples = [triple for triple in combinations(tester.columns, 3) if column in triple]
    low_enough = tester.keep(triples, r)
    if not low_enough:
        return f"Rule 1: every triple has a rank above {r}"
    if all(tester.at_most(low_enough, r - 1)):
        return f"Rule 1: no triple has rank exactly {r}"
    return f"Rule 2: a fourth column raises each triple's rank above {r}"


def _check_three_columns(columns: Columns) -> None:
    """Refuse a table that has no triple."""
    if len(columns) < 3:
        raise ValueError(
            f"A cluster takes three columns that vary, and the data have {len(columns)}. "
            "Add more columns."
        )


def _check_work(table: Table, smallest_first: Columns) -> None:
    """Refuse a search that is past the limits."""
    tables.check_size(table, smallest_first[-4:], 2)
    # In the polynomial whose roots are the sizes, the coefficient at place 4 adds up the
    # products of every four: the cells of all four-way tables. The 0 is for three columns.
    cells = int(np.poly([*tables.shape_of(table, smallest_first), 0])[4])
    if len(smallest_first) > MAX_COLUMNS or cells > MAX_TOTAL_CELLS:
        raise ValueError(
            f"The four-way tables of these {len(smallest_first)} columns have {cells:,} cells; "
            f"Algorithm 1 is limited to {MAX_COLUMNS} columns and {MAX_TOTAL_CELLS:,} cells. "
            "Use fewer columns or categories, or discover_latents with its default method."
        )


def _check_n_states(table: Table, smallest_first: Columns, r: int) -> None:
    """Refuse an r that no table could refute, and warn of weak tests."""
    smallest = smallest_first[:4]
    largest = smallest_first[-4:]
    tables.check_size(table, largest, r)
    if r >= highest_rank(tables.shape_of(table, smallest)):
        raise ValueError(
            f"n_states={r} is not testable by Algorithm 1: every table of {listing(smallest)} "
            "has at most that rank. Lower n_states, or use columns with more categories."
        )
    narrow = [column for column in smallest_first if len(table.labels_of[column]) < r]
    if narrow:
        warn(
            f"n_states={r} is more than the number of categories of {listing(narrow)}, which "
            "breaks an assumption of Algorithm 1. Lower n_states, or drop those columns."
        )
    if tables.is_sparse(table, largest):
        cells = prod(tables.shape_of(table, largest))
        warn(
            f"Too few rows for Algorithm 1: {table.n_rows:,}, for tables of up to {cells:,} "
            "cells. Below ten rows a cell its tests are unreliable, and it tends to join "
            "clusters.",
            TooFewRowsWarning,
        )
