"""GES on a table: check the input, choose a score, and run the one greedy search."""

from collections.abc import Callable
from dataclasses import replace

from lcd.data import Data, Missing, Name, Table, Weights, encode
from lcd.graphs.arguments import Edges, Tiers
from lcd.graphs.gains import LocalScore, Score
from lcd.options import check_choice, check_jobs, check_whole
from lcd.record import recorded
from lcd.scoring.incomplete import warn_of_pairs_apart
from lcd.scoring.result import GESResult
from lcd.scoring.scores import BIC, BDeu, Posterior, check_sample_size, sparse_bdeu
from lcd.scoring.searcher import Searcher, knowledge_of, warn_of_few_rows
from lcd.scoring.strength import edge_strengths

#: Each builds a score from complete rows and an equivalent sample size.
SCORES: dict[str, Callable[[Table, float], Score]] = {
    "sparse": sparse_bdeu,
    "bdeu": BDeu,
    "bic": lambda rows, _: BIC(rows),
}


@recorded
def ges(
    data: Data,
    *,
    score: str | LocalScore = "sparse",
    equivalent_sample_size: float = 1.0,
    required: Edges = (),
    forbidden: Edges = (),
    tiers: Tiers = (),
    max_parents: int | None = None,
    turning: bool = False,
    thorough: bool = False,
    incomplete: str = "use",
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
        Categorical columns. One that nobody answered is set aside, with a warning.
    score
        ``"sparse"`` is BDeu with a prior that expects as many edges as columns: among p > 5
        columns, an edge costs log((p - 3) / 2). ``"bdeu"`` has no such prior, and draws false
        edges among columns of rare answers. Or ``"bic"``, or your own function
        ``score(column, parents)`` of a name and a tuple of names. Higher is better, and a DAG
        scores the sum over its columns.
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
    thorough
        Search on past that optimum: remove each column's edges in turn and climb again, until
        that gains nothing. Several times slower, and never below ``turning=True``.
    incomplete
        ``"use"`` learns from the rows with a missing answer by structural EM, and ``score`` is
        then that of the rows with their gaps filled in. It assumes that a gap does not depend
        on the answer that is missing. ``"drop"`` leaves those rows out, with a warning. So
        does a score of your own, whose rows cannot be filled.
    bootstrap
        How many resamples to search as well, for ``strengths``. Try 100.
    counts, missing
        A column of frequencies, and the labels that mean "no answer".
    weights
        Survey weights: a column's name, or a number for each row. Only their ratios matter.
        The weighted rows are scored as a sample of their effective size.
    seed, n_jobs
        The seed of the resamples and of structural EM, and the number of processes.
    progress
        Whether to show a progress bar. By default, only for a long run that is being watched.

    Returns
    -------
    GESResult
        With ``graph``, ``edges``, ``score`` and ``steps``, and ``to_pgmpy()`` for a fitted
        network.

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
    check_whole("bootstrap", bootstrap, 0)
    check_jobs(n_jobs)
    check_choice("incomplete", incomplete, ["use", "drop"])
    if not callable(score) and str(score).lower() not in SCORES:
        raise ValueError(
            "score must be 'sparse', 'bdeu', 'bic' or a function score(column, parents), "
            f"not {score!r}."
        )
    if callable(score) and (bootstrap or weights is not None):
        raise ValueError(
            "bootstrap and weights cannot reach the rows inside your own score. Use a score of "
            "ours, or resample and weight the rows yourself."
        )
    given = encode(data, counts=counts, missing=missing, weights=weights)
    table = given.settled()
    knowledge = knowledge_of(table, given, required, forbidden, tiers, max_parents)
    if incomplete == "drop" or callable(score):
        table = table.complete()
    warn_of_pairs_apart(table)
    warn_of_few_rows(table)

    def score_of(rows: Table) -> LocalScore:
        return score if callable(score) else SCORES[score.lower()](rows, sample_size)

    searcher = Searcher(knowledge, sample_size, turning, thorough, seed, progress)
    found, rows = searcher.learn(table, score_of)
    strengths = None
    if bootstrap:
        quiet = replace(searcher, progress=False)
        evidence = score_of(rows)
        if isinstance(evidence, Posterior):  # the strengths bring a prior of their own
            evidence = evidence.likelihood
        strengths = edge_strengths(
            table,
            found.graph,
            lambda resample: quiet.learn(resample, score_of).search,
            evidence,
            bootstrap,
            seed,
            n_jobs,
            progress,
        )
    return GESResult.from_search(found, table, rows, sample_size, missing, strengths=strengths)
