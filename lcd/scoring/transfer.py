"""GES on a small table, under a prior over graphs that related tables supply."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import logit, softmax

from lcd.data import (
    Data,
    Missing,
    Name,
    Sources,
    Table,
    Weights,
    common_columns,
    encode_together,
)
from lcd.graphs import Graph
from lcd.graphs.arguments import Edges, Tiers
from lcd.graphs.gains import Score
from lcd.graphs.knowledge import Knowledge
from lcd.graphs.network import posterior_mean
from lcd.options import check_jobs, check_whole
from lcd.papers.bdeu import local_score
from lcd.progress import track
from lcd.record import recorded
from lcd.scoring.counting import aligned, family_counts, stacked
from lcd.scoring.incomplete import warn_of_pairs_apart
from lcd.scoring.result import GESResult, describe_shares
from lcd.scoring.scores import BDeu, Posterior, check_sample_size
from lcd.scoring.searcher import Searcher, knowledge_of, warn_of_few_rows
from lcd.scoring.strength import edge_strengths
from lcd.scoring.trust import Source, Triple, evidence, judge, likelihood

TRUSTED = 0.5  # a source that is more likely unrelated than not is ignored
# A smaller Bayes factor is barely worth a mention (Kass and Raftery 1995).
CHECKED = math.log(3)


@dataclass(frozen=True, kw_only=True, repr=False)
class TransferResult(GESResult):
    """What ``ges`` returns, and what was borrowed from which source.

    ``score`` is the log chance of the target's rows plus the log prior. ``n_rows`` is the
    target's too.

    Attributes
    ----------
    trust
        For each source, the probability that it is related to the target. A source at a half
        or less is ignored.
    fidelity
        For each source, the share of pairs on which its graph copies the target's, as inferred.
    origins
        A row for each edge, from ``source`` to ``target``. ``own`` says whether the target
        alone has it, and ``edge_from`` and ``arrow_from`` name the trusted sources that have
        the edge and its arrow. ``evidence`` is the log Bayes factor from the target's rows,
        with the lent rows in the prior. An edge is ``checked`` if it is the target's own or
        that factor is over 3. Otherwise it rests on the sources' word.
    borrowed
        For each variable (row) and source (column), the probability that the variable's table,
        given its parents in ``dag``, is that source's. It is also the source's share in the
        table of ``to_network()``. What a row lacks of 1 comes from the target alone.
    edge_prior
        For each pair of variables, what the sources added to the score for joining them.
    target_graph, source_graphs
        What ``ges`` finds in each table alone.
    source_rows
        The number of rows used from each source.
    """

    trust: pd.Series = field(compare=False)
    fidelity: pd.Series = field(compare=False)
    origins: pd.DataFrame = field(compare=False)
    borrowed: pd.DataFrame = field(compare=False)
    edge_prior: pd.DataFrame = field(compare=False)
    target_graph: Graph
    source_graphs: dict[str, Graph] = field(compare=False)
    source_rows: dict[str, int] = field(compare=False)
    sources: dict[str, Table] = field(compare=False)

    def _fit_table(self, node: Name, family: Sequence[Name]) -> np.ndarray:
        """The target's table, alone and with each source's counts, averaged."""
        own = self._counts(family)
        shares = self.borrowed.iloc[self.table.index(node)]
        table = max(0, 1 - shares.sum()) * posterior_mean(own, self.equivalent_sample_size)
        for key, source in self.sources.items():
            if shares[key] > 0:  # so it has the whole family
                both = own + source.contingency(family)
                table += shares[key] * posterior_mean(both, self.equivalent_sample_size)
        return table

    @property
    def unchecked(self) -> list[tuple[Name, Name]]:
        """The edges that rest on the sources' word."""
        return [(x.source, x.target) for x in self.origins.itertuples() if not x.checked]

    @property
    def doubts(self) -> list[str]:
        pairs = ", ".join(f"{a} and {b}" for a, b in self.unchecked)
        return (
            [f"On the sources' word, as the target could not check: {pairs}."] if pairs else []
        )

    def _summary(self) -> str:
        lines = [super()._summary()]
        if len(self.trust):
            lines.append("")
        for key, n_rows in self.source_rows.items():
            trust = self.trust[key]
            verdict = "ignored" if trust <= TRUSTED else f"fidelity {self.fidelity[key]:.2f}"
            lines.append(f"{key}: {n_rows:,} rows, trust {trust:.2f}, {verdict}")
        lines += self.doubts
        borrowed = self.borrowed.loc[:, self.trust > TRUSTED]
        return "\n".join(lines) + describe_shares("Borrowed", borrowed)


@recorded
def transfer_ges(
    target: Data,
    sources: Sources,
    *,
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
) -> TransferResult:
    """Find the class of a small table, with help from the sources that it bears out.

    Each source's graph is taken for a noisy copy of the target's, and the target's rows say how
    faithful a copy. The sources that are trusted supply a prior over edges, arrows and tables,
    under which GES scores the target's rows. If none is, the answer is exactly that of
    :func:`~lcd.ges`.

    Parameters
    ----------
    target
        The table whose graph is wanted. Rows with gaps are used, here and in the sources,
        by structural EM.
    sources
        A list of tables, or a dict of them by name. Columns are matched by name and
        categories by label. A source may lack some of either, and columns that the target
        lacks are ignored.
    equivalent_sample_size, max_parents, turning
        As for :func:`~lcd.ges`, in every search.
    required, forbidden, tiers
        As for :func:`~lcd.ges`. They describe the target, and do not bind the sources.
    bootstrap, seed, n_jobs
        As for :func:`~lcd.ges`. Only the target is resampled.
    counts, missing, progress
        As for :func:`~lcd.ges`.
    weights
        The target's survey weights, as for :func:`~lcd.ges`. The sources are not weighted.

    Returns
    -------
    TransferResult
        With ``graph``, ``score``, ``steps``, ``trust``, ``origins`` and ``borrowed``.

    Examples
    --------
    Forty rows are too few to show this edge, but they agree with a source that does.

    >>> here = pd.DataFrame({"rain": [0, 0, 1, 1], "wet": [0, 1, 0, 1], "n": [20, 8, 5, 7]})
    >>> there = here.assign(n=[500, 200, 125, 175])
    >>> found = transfer_ges(here, {"there": there}, counts="n")
    >>> found.target_graph
    (no edges: rain, wet)
    >>> found.graph
    rain -- wet
    """
    sample_size = check_sample_size(equivalent_sample_size)
    check_whole("bootstrap", bootstrap, 0)
    check_jobs(n_jobs)
    given, offered = encode_together(
        target, sources, counts=counts, missing=missing, weights=weights
    )
    table = given.trimmed().settled()
    knowledge = knowledge_of(table, given, required, forbidden, tiers, max_parents)
    warn_of_pairs_apart(table)
    warn_of_few_rows(table)
    searcher = Searcher(knowledge, sample_size, turning, seed=seed, progress=progress)
    quiet = replace(searcher, progress=False)

    studied = {}
    for key, source in track(offered.items(), "Sources", len(offered), progress):
        if source.n_rows:
            rows = common_columns(key, source, table).trimmed().settled()
            unbound = replace(quiet, knowledge=Knowledge(rows.names, max_parents=max_parents))
            learned = unbound.learn_alone(rows)
            gains = evidence(BDeu(learned.rows, sample_size), learned.search.dag)
            studied[key] = Source(learned, gains)
    transfer = Transfer(searcher, table, studied)
    found = transfer.helped.search

    # What is reported of an edge rests on gaps that were filled without the sources' help.
    alone = BDeu(transfer.alone.rows, sample_size)
    with_lent_rows = transfer.likelihood(transfer.alone.rows)
    gains = evidence(with_lent_rows, found.dag)
    added = transfer.base_odds + transfer.votes + gains - evidence(alone, found.dag)
    np.fill_diagonal(added, 0)
    strengths = None
    if bootstrap:
        strengths = edge_strengths(
            table,
            found.graph,
            lambda resample: Transfer(quiet, resample.trimmed(), studied).helped.search,
            Posterior(with_lent_rows, table, transfer.votes),
            bootstrap,
            seed,
            n_jobs,
            progress,
        )

    # The fitted network knows every category that any table shows.
    their_rows = [source.learned.rows for source in studied.values()]
    table, rows, *their_rows = aligned([table, transfer.helped.rows, *their_rows])
    by_key = dict(zip(studied, their_rows, strict=True))
    trusted = {key: by_key[key] for key in transfer.trusted}
    graphs = {key: source.learned.search.graph for key, source in studied.items()}
    own_graph = transfer.alone.search.graph
    borrowed = _borrowed(rows, trusted, found.dag, sample_size)
    trust = pd.Series(0.0, list(offered))
    fidelity = pd.Series(0.0, list(offered))
    for key, verdict in transfer.verdicts.items():
        trust[key] = verdict.trust
        fidelity[key] = verdict.fidelity
    return TransferResult.from_search(
        found,
        table,
        rows,
        sample_size,
        missing,
        strengths=strengths,
        trust=trust,
        fidelity=fidelity,
        origins=_origins(found.graph, own_graph, {key: graphs[key] for key in trusted}, gains),
        borrowed=borrowed.reindex(columns=list(offered), fill_value=0.0),
        edge_prior=pd.DataFrame(added, borrowed.index, borrowed.index),
        target_graph=own_graph,
        source_graphs=graphs,
        source_rows={key: source.n_rows for key, source in offered.items()},
        sources=trusted,
    )


class Transfer:
    """Search alone, judge each source, and search again with those that are trusted."""

    def __init__(
        self, searcher: Searcher, target: Table, sources: Mapping[str, Source]
    ) -> None:
        self.sample_size = searcher.sample_size
        self.alone = searcher.learn_alone(target)
        self.verdicts = {
            key: judge(self.alone, x, self.sample_size) for key, x in sources.items()
        }
        self.trusted = {key: x for key, x in self.verdicts.items() if x.trust > TRUSTED}

        trusted = self.trusted.values()
        self.base_odds = logit(max((x.density for x in trusted), default=0.5))  # of any edge
        self.votes = sum(x.votes for x in trusted)  # what the sources add for each pair
        self.helped = self.alone
        if trusted:
            v_structures: Counter[Triple] = Counter()
            for verdict in trusted:
                v_structures.update(verdict.v_structures)
            self.helped = searcher.learn(target, self.score, v_structures)

    def likelihood(self, rows: Table) -> Score:
        lenders = [(x.rows, x.fidelity) for x in self.trusted.values()]
        return likelihood(rows, lenders, self.sample_size)

    def score(self, rows: Table) -> Score:
        """Equation (13.6)."""
        return Posterior(self.likelihood(rows), rows, self.base_odds + self.votes)


def _origins(
    graph: Graph, own: Graph, sources: Mapping[str, Graph], gains: np.ndarray
) -> pd.DataFrame:
    """The table ``TransferResult.origins``."""
    rows = []
    for a, b in graph.edges:
        gain = gains[*graph.positions([a, b])]
        having = tuple(key for key, theirs in sources.items() if theirs.mark(a, b))
        pointing = tuple(
            key for key in having if graph.mark(a, b) == sources[key].mark(a, b) == "->"
        )
        is_own = own.adjacent(a, b)
        rows.append((a, b, is_own, having, pointing, gain, is_own or gain > CHECKED))
    columns = ["source", "target", "own", "edge_from", "arrow_from", "evidence", "checked"]
    return pd.DataFrame(rows, columns=columns).astype({"own": bool, "checked": bool})


def _borrowed(
    target: Table, sources: Mapping[str, Table], dag: Graph, sample_size: float
) -> pd.DataFrame:
    """Whose table is it? Before the evidence, half for the target's own, half for the rest."""
    shares = np.zeros((len(target.names), len(sources)))
    for j, node in enumerate(target.names):
        parents = dag.parents(node)
        log_factors = {}
        for k, source in enumerate(sources.values()):
            if {node, *parents} <= set(source.names) and target.sizes[j] > 1:
                log_factors[k] = same_table(target, source, node, parents, sample_size)
        log_odds = [factor - math.log(len(log_factors)) for factor in log_factors.values()]
        shares[j, list(log_factors)] = softmax([0, *log_odds])[1:]
    return pd.DataFrame(shares, pd.Index(target.names, tupleize_cols=False), list(sources))


def same_table(
    target: Table, source: Table, node: Name, parents: Sequence[Name], sample_size: float
) -> float:
    """The log Bayes factor for the source's P(node | parents) being the target's as well."""
    stack = stacked([target, source], [*parents, node])
    (ours, theirs), q = family_counts(stack, node, parents)
    apart = local_score(ours, q, sample_size) + local_score(theirs, q, sample_size)
    return local_score(ours + theirs, q, sample_size) - apart
