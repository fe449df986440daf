"""GES on a table: check the input, choose a score, and run the one greedy search."""

from __future__ import annotations

from lcd.data import Data, Missing, Name, Table, Weights, encode, warn
from lcd.graphs.gains import LocalScore
from lcd.graphs.greedy import Search, greedy_equivalence_search
from lcd.graphs.knowledge import Edges, Knowledge, Tiers
from lcd.options import check_jobs, check_whole
from lcd.scoring.result import GESResult
from lcd.scoring.scores import BIC, BDeu, check_sample_size
from lcd.scoring.strength import edge_strengths

FEW_ROWS = 30


def ges(
    data: Data,
    *,
    score: str | LocalScore = "bdeu",
    equivalent_sample_size: float = 1.0,
    required: Edges = (),
    forbidden: Edges = (),
    tiers: Tiers = (),
    max_parents: int | None = None,
    turning: bool = False,
    bootstrap: int = 0,
    counts: Name | None = None,
    missing: Missing = (),
    weights: Weights = None,
    seed: int = 0,
    n_jobs: int = 1,
    progress: bool | None = None,
) -> GESResult:
    """Find a Markov equivalence class by greedy equivalence search (Chickering 2002).

    Parameters
    ----------
    data
        Categorical columns. Rows with a missing answer are left out, with a warning.
    score
        ``"bdeu"``, ``"bic"``, or your own function ``score(column, parents)`` of a name and a
        tuple of names. Higher is better, and a DAG scores the sum over its columns.
    equivalent_sample_size
        The weight of BDeu's prior, in rows. Larger values tend to give more edges.
    required, forbidden
        Pairs ``(cause, effect)``. Forbid both directions to keep two columns apart. If the
        answer without them already agrees, they only orient its edges.
    tiers
        Lists of columns, earliest first. No arrow points from a later tier to an earlier one.
        A column in no tier is free, unless ``...`` stands as a tier for all such columns.
    max_parents
        The most parents that a column may have.
    turning
        After Chickering's two phases, also reverse edges (Hauser and Bühlmann 2012), and repeat
        until nothing helps. A little slower, and the score can only rise.
    bootstrap
        How many resamples to search as well, for ``strengths``. Try 100.
    counts, missing
        A column of frequencies, and the labels that mean "no answer".
    weights
        Survey weights: a column's name, or a number for each row. Only their ratios matter.
        The weighted rows are scored as a sample of their effective size.
    seed, n_jobs
        The seed of the resamples, and how many processes share them.
    progress
        Whether to show a progress bar. By default, only for a long run that is being watched.

    Returns
    -------
    GESResult
        With ``graph``, ``score`` and ``steps``, and ``to_pgmpy()`` for a fitted network.

    Examples
    --------
    >>> import pandas as pd
    >>> days = pd.DataFrame({"rain": [0, 0, 1, 1], "wet": [0, 1, 0, 1], "n": [60, 10, 5, 25]})
    >>> ges(days, counts="n").graph
    rain -- wet
    >>> ges(days, counts="n", tiers=[["rain"], ["wet"]]).graph
    rain -> wet
    """
    sample_size = check_sample_size(equivalent_sample_size)
    _check_options(score, bootstrap, n_jobs, weights)
    table = encode(data, counts=counts, missing=missing, weights=weights)
    knowledge = Knowledge(
        table.names,
        required=required,
        forbidden=forbidden,
        tiers=tiers,
        max_parents=max_parents,
    )
    table = complete_rows(table)

    def search(rows: Table, progress: bool | None = False) -> Search:
        local, additions = score, None
        if isinstance(local, str):
            local = BDeu(rows, sample_size) if local.lower() == "bdeu" else BIC(rows)
            additions = local.additions
        return greedy_equivalence_search(
            rows.names,
            local,
            knowledge=knowledge,
            turning=turning,
            score_additions=additions,
            progress=progress,
        )

    found, strengths = search(table, progress), None
    if bootstrap:
        strengths = edge_strengths(
            table,
            found.graph,
            lambda rows: search(rows).graph,
            bootstrap,
            seed=seed,
            n_jobs=n_jobs,
            progress=progress,
        )
    return GESResult.from_search(found, table, sample_size, strengths=strengths)


def complete_rows(table: Table, *, keep_labels: bool = False) -> Table:
    """The rows that a score may use, with a warning if they are too few to trust."""
    table = table.complete(keep_labels=keep_labels)
    sizes = sorted([1, *table.sizes])
    # Two rows for each cell of the largest two-way table, which the first move must weigh.
    needed = max(FEW_ROWS, 2 * sizes[-1] * sizes[-2], sum(size > 1 for size in sizes))
    if table.total < needed:
        warn(
            f"Too few rows for a reliable search: {table.total:,.0f}, where these columns call "
            f"for at least {needed:,}. Expect missing and false edges. Merge rare categories, "
            f"or use fewer columns."
        )
    return table


def _check_options(score: object, bootstrap: object, n_jobs: object, weights: object) -> None:
    if not (callable(score) or (isinstance(score, str) and score.lower() in ("bdeu", "bic"))):
        raise ValueError(
            f"score must be 'bdeu', 'bic' or a function score(column, parents), not {score!r}."
        )
    check_whole("bootstrap", bootstrap, 0)
    check_jobs(n_jobs)
    if weights is not None and callable(score):
        raise ValueError(
            "weights cannot reach the rows inside your own score. Use score='bdeu' or 'bic', "
            "or weight the rows in your score."
        )
    if bootstrap and callable(score):
        raise ValueError(
            "bootstrap cannot resample the rows inside your own score. Use score='bdeu' or "
            "'bic', or resample the table yourself and build a score on each resample."
        )
