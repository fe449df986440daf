"""The fitted model: its edges, its tables, its posteriors, and how far to trust it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from lcd.data import Data, Missing, Table, code_rows, column_names, warn
from lcd.graphs import Graph, Network
from lcd.graphs.doubts import EdgeDoubts
from lcd.graphs.graph import Edge
from lcd.latent.kind import Clusters, Fitted, Query
from lcd.latent.orders import (
    HighEnds,
    Labels,
    brief_order_lines,
    direction_lines,
    off_scale_lines,
)
from lcd.latent.results.comparison import Comparison, compare, refusals
from lcd.latent.results.effect import Candidate, Effect
from lcd.latent.results.fit import Diagnostics, FitMeasures, diagnose
from lcd.latent.results.identification import dags_by_parents
from lcd.latent.results.outcome import LatentResult
from lcd.latent.results.quartiles import reported_values
from lcd.latent.results.summary import (
    NOT_RULED_OUT,
    NOTES,
    REMEDIES,
    Note,
    by_pair,
    edge_doubts,
    edge_line,
    estimates,
    inflation_doubts,
    pair_lines,
    pairs_in,
    source_lines,
)
from lcd.latent.results.words import WORDS, Words
from lcd.names import Name, commas, listing
from lcd.network.covariance import z_value
from lcd.result import Estimate

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


@dataclass(frozen=True, repr=False, eq=False)
class LatentModel(LatentResult):
    """What :func:`lcd.discover_latents` returns by default: a structure and a fitted model.

    A latent's states are numbered from 0, so that a higher state gives higher answers on most
    of its columns: see ``high_ends``. For traits the result is a :class:`TraitModel`.

    Attributes
    ----------
    kind, why
        ``"classes"`` or ``"traits"``, and the reason in words.
    edges
        A row for each pair of nodes, the edges of ``graph`` first (``in_graph``).
        ``strength`` is the probability that ``source`` and ``target`` are adjacent. It is the
        sum of ``forward`` (source -> target), ``backward``, and ``undirected``, which is the
        chance that the data cannot orient the edge. ``magnitude`` holds the target's other
        parents fixed. It is a partial correlation for traits. For classes it is the most that
        a change of the source's state shifts the target, in total variation. ``lower`` and
        ``upper`` are its 95% interval. ``unknown`` marks a pair with no edge for which the data
        do not rule one out. ``assumed`` marks an edge that was given, or whose arrow was. All
        of these allow for ``inflation``, and take the clusters and the kind as right.
    inflation
        The factor by which the model's misfit multiplies every variance behind a probability,
        a test or an interval. It is 1 if the model fits. Standard errors leave it out.
    open_graphs
        The graphs that effects allow for: ``graph``, and others that are at least a twentieth
        as probable. It is empty if the graph was taken as given.
    independences
        What ``graph`` claims: for each pair with no edge, that ``first`` and ``second`` are
        independent ``given`` some others. Each has a Wald test (``chi_square``, ``df``,
        ``p_value``), and is ``refused`` if that fails at 1%, shared among the claims.
    sources
        From :func:`lcd.transfer_latents`, a row for each thing that a ``source`` offered, and
        whether it was ``borrowed``. Its ``part`` is ``"clusters"``, ``"column"``, ``"edge"`` or
        ``"no edge"``, and ``names`` has the column or the pair. Otherwise None.
    off_scale
        By column, the answers that have no place on its scale, and were taken as missing.

    Examples
    --------
    >>> from lcd import discover_latents
    >>> from lcd.experiments.latent_models import latent_model
    >>> data = latent_model("SM1", gap=0.5, shuffle=False).sample(5000)
    >>> model = discover_latents(data)
    >>> model.posterior(data.head(3))["L1"].sum(axis=1).round(6).tolist()
    [1.0, 1.0, 1.0]
    >>> model.tables["L1"].loc["X1"].shape  # three categories, two states
    (3, 2)
    >>> model.kind, model.fit.dispersion
    ('classes', 1.0)
    """

    kind: str = field(kw_only=True)
    why: str = field(kw_only=True)
    edges: pd.DataFrame = field(kw_only=True)
    independences: pd.DataFrame = field(kw_only=True)
    fitted: Fitted = field(kw_only=True)
    kept: Table = field(kw_only=True)  # the rows that were used, and the columns that vary
    inflation: float = field(default=1.0, kw_only=True)
    open_graphs: tuple[Graph, ...] = field(default=(), kw_only=True)
    #: The pairs (cause, outcome) that the user's knowledge leaves no path for.
    ruled_out: tuple[tuple[Name, Name], ...] = field(default=(), kw_only=True)
    #: The edges that the user required, whose ``strength`` is 1 whatever the data.
    required: tuple[Edge, ...] = field(default=(), kw_only=True)
    sources: pd.DataFrame | None = field(default=None, kw_only=True)
    off_scale: Mapping[Name, Labels] = field(default_factory=dict, kw_only=True)
    notes: Sequence[Note] = field(default=(), kw_only=True)
    #: The rest of ``levels``, or None if the number of latents was not searched for.
    other_levels: tuple[Clusters, ...] | None = field(default=None, kw_only=True)

    @property
    def levels(self) -> dict[int, Clusters]:
        """Up to three readings of the columns, by their numbers of latents, the chosen first.

        ``n_latents=`` fits any of the others, and :func:`lcd.display.draw_levels` shows how
        they nest. Hidden parents are not counted. With ``clusters``, ``n_latents`` or
        ``pure=False`` there is only the chosen one.
        """
        chosen = {latent: columns for latent, columns in self.clusters.items() if columns}
        return {len(level): dict(level) for level in (chosen, *(self.other_levels or ()))}

    @cached_property
    def indicators(self) -> list[Name]:
        """The columns that measure a latent."""
        return list(dict.fromkeys(chain(*self.clusters.values())))

    @property
    def confounded(self) -> dict[Edge, Estimate]:
        """For traits, each two nodes joined by ``<->``, and their residuals' correlation."""
        return {}

    @property
    def reach(self) -> float:
        """How many standard errors a 95% interval reaches to each side, with ``inflation``."""
        return z_value(self.kept) * math.sqrt(self.inflation)

    # The fitted tables.

    @cached_property
    def network(self) -> Network:
        """The nodes and the latents' columns as a Bayesian network, on one DAG of ``graph``."""
        return self.fitted.network(self.graph)

    def to_pgmpy(self) -> DiscreteBayesianNetwork:
        """``network`` as a pgmpy ``DiscreteBayesianNetwork``, with its latents marked."""
        return self.network.to_pgmpy(latents=list(self.clusters))

    @property
    def orders(self) -> dict[Name, Labels]:
        """Each column's labels from low to high, as they were stated or else learned."""
        return {x: self.fitted.order(x) for x in self.kept.names if x in self.used_columns}

    @property
    def high_ends(self) -> HighEnds:
        """For each node and each of its columns, the answer that a higher value leans to."""
        return self.fitted.high_ends(self.clusters)

    @property
    def priors(self) -> dict[Name, pd.Series]:
        """P(state), for each latent."""
        return {
            latent: pd.Series(self.fitted.prior(latent), name=latent).rename_axis("state")
            for latent in self.clusters
        }

    @property
    def tables(self) -> dict[Name, pd.DataFrame]:
        """P(answer | state) by latent, with a row per answer and a column per state.

        An impure column's is averaged over its other parents. A hidden parent has none.
        """
        return self._by_answer(self.fitted.table)

    @cached_property
    def standard_errors(self) -> dict[Name, pd.DataFrame]:
        """The sampling error of each entry of ``tables``, which takes the graph as given."""
        return self._by_answer(self.fitted.table_errors)

    def _by_answer(
        self, values_of: Callable[[Name, Name], np.ndarray]
    ) -> dict[Name, pd.DataFrame]:
        frames = {}
        for latent, columns in self.clusters.items():
            answers, rows = [], []
            for column in columns:
                values = values_of(latent, column)  # (states, answers)
                labels = self.fitted.labels(column)
                for label in self.fitted.order(column):
                    answers.append((column, label))
                    rows.append(values[:, labels.index(label)])
            if columns:
                index = pd.MultiIndex.from_tuples(answers, names=["column", "category"])
                frames[latent] = pd.DataFrame(np.array(rows), index).rename_axis(
                    columns="state"
                )
        return frames

    # Effects.

    @cached_property
    def saturated(self) -> Fitted:
        """The fit behind the effects, which takes a missing edge as zero only if told to."""
        if not self.open_graphs:
            return self.fitted
        # A latent that measures a hidden parent can have no other edge.
        hidden = [(latent,) for latent, columns in self.clusters.items() if not columns]
        free = {node for node in self.graph.nodes if self.graph.adjacents(node) not in hidden}
        absent = self.edges[~self.edges.in_graph]
        absent = absent.sort_values("strength", ascending=False, kind="stable")
        return self.fitted.saturated(list(filter(free.issuperset, pairs_in(absent))))

    def effect(self, cause: Name, outcome: Name) -> Effect:
        """What setting ``cause`` would do to ``outcome``, over the graphs left open.

        Each may be a latent, an observed column, or a column of a cluster.

        Examples
        --------
        >>> from lcd import discover_latents
        >>> from lcd.experiments.latent_models import latent_model
        >>> data = latent_model("SM1", gap=0.5, shuffle=False).sample(5000)
        >>> discover_latents(data).effect("L1", "L2").identified  # L1 -> L2, or L1 <- L2?
        False
        >>> discover_latents(data, required=[("L1", "L2")]).effect("L1", "L2").estimates.shape
        (2, 2)
        """
        self._check_effect(cause, outcome)
        fitted = self.saturated
        joint = fitted.joint(cause, outcome)
        rows, down = reported_values(cause, fitted.labels(cause), joint.sum(axis=1))
        columns, across = reported_values(outcome, fitted.labels(outcome), joint.sum(axis=0))

        def summary(joint: np.ndarray) -> np.ndarray:
            gathered = down @ joint @ across.T
            return gathered / gathered.sum(axis=1, keepdims=True)

        measuring = [
            (latent, column)
            for latent, own in self.clusters.items()
            for column in (cause, outcome)
            if column in own
        ]
        graphs = [
            Graph(g.nodes, measuring, arcs=g.arcs) for g in self.open_graphs or [self.graph]
        ]
        ends = [latent for latent, column in measuring if column == outcome] or [outcome]
        ruled_out = all((cause, end) in self.ruled_out for end in ends)
        dags = list(dags_by_parents(graphs, cause).values())
        if fitted.linear:  # a direct effect turns on the outcome's parents too
            known = {dag.parents(outcome) for dag in dags}
            others = dags_by_parents(graphs, outcome).values()
            dags += [dag for dag in others if dag.parents(outcome) not in known]
        candidates = []
        for dag in dags:
            parents = dag.parents(cause)
            adjustment = None if ruled_out or outcome in parents else parents
            found = fitted.intervention(Query(cause, outcome, dag, adjustment, summary))
            candidates.append(Candidate(parents, dag.children(cause), found))
        doubts = self.edge_doubts
        unsure = dict.fromkeys(doubts.unsure_edges + doubts.unsure_arrows)
        return Effect(
            cause,
            outcome,
            association=pd.DataFrame(summary(joint), rows, columns),
            candidates=tuple(candidates),
            reach=self.reach,
            graph_given=not self.open_graphs,
            n_rows=self.n_rows,
            unsure=tuple(edge for edge in unsure if cause in edge),
            high_ends={v: own for v, own in self.high_ends.items() if v in (cause, outcome)},
            by_paths=bool(self.confounded),
        ).with_record(self.record)

    def _check_effect(self, cause: Name, outcome: Name) -> None:
        known = [*self.fitted.nodes, *self.indicators]
        for name in (cause, outcome):
            if name not in known:
                why = f" ({self.unassigned[name]})" if name in self.unassigned else ""
                raise ValueError(
                    f"{name!r} is not in the model{why}. Choose from {listing(known, 12)}, or "
                    "list it in observed."
                )
        if cause == outcome:
            raise ValueError(f"{cause!r} is both the cause and the outcome. Name two nodes.")
        linked = [b if a == cause else a for a, b in self.links if cause in (a, b)]
        if linked:
            raise ValueError(
                f"{cause!r} is linked to {listing(linked)}, and a link does not say which "
                "way it acts. So its effect is unknown. Ask about its latent instead."
            )

    # New rows.

    def posterior(self, data: Data, *, missing: Missing | None = None) -> pd.DataFrame:
        """P(state | all of a row's answers), with a column for each (latent, state).

        The rows may be those that the model was fitted to or new ones, and keep their order and
        index. Answers may be missing, and so may a whole observed column. By default
        ``missing`` is what it was in the fit.
        """
        codes = self._coded(data, missing)
        states = [(v, state) for v, r in self.n_states.items() for state in range(r)]
        values = np.zeros((len(codes), len(states)))
        if values.size:
            posteriors = self.fitted.posteriors(self.used_columns, codes)
            values = np.vstack([posteriors[latent] for latent in self.clusters]).T
        headings = pd.MultiIndex.from_tuples(states, names=["latent", "state"])
        return self._by_row(values, data, headings)

    def classify(self, data: Data, *, missing: Missing | None = None) -> pd.DataFrame:
        """Each row's most probable state of each latent. Rows with no answer get a warning."""
        posterior = self.posterior(data, missing=missing)
        n_blank = self.is_blank(data, missing).sum()
        if n_blank and self.clusters:
            warn(
                f"{n_blank:,} of the rows answer none of the model's columns. The states given "
                "for those are only the commonest ones, and say nothing of them."
            )
        latents = posterior.columns.get_level_values("latent")
        states = np.zeros((len(posterior), len(self.clusters)), dtype=int)
        for a, latent in enumerate(self.clusters):
            states[:, a] = posterior.to_numpy()[:, latents.isin([latent])].argmax(axis=1)
        return self._by_row(states, data, list(self.clusters))

    def is_blank(self, data: Data, missing: Missing | None = None) -> np.ndarray:
        """Whether each row answers none of the model's columns."""
        return self._coded(data, missing).max(axis=1, initial=-1) < 0

    def _coded(self, data: Data, missing: Missing | None) -> np.ndarray:
        """The rows as (rows, ``used_columns``), with gaps for an absent observed column."""
        present = [*self.indicators, *(x for x in self.observed if x in column_names(data))]
        found = code_rows(
            data,
            present,
            [tuple(self.fitted.labels(column)) for column in present],
            missing=self.settings.missing if missing is None else missing,
            codebook=self.record.codebook,
            off_scale=self.off_scale,
        )
        codes = np.full((len(found), len(self.used_columns)), -1, found.dtype)
        codes[:, [self.used_columns.index(column) for column in present]] = found
        return codes

    def _by_row(
        self, values: np.ndarray, data: Data, headings: pd.Index | list
    ) -> pd.DataFrame:
        index = data.index if isinstance(data, pd.DataFrame) else None
        frame = pd.DataFrame(values, index, headings)
        frame.attrs["high_ends"] = self.high_ends
        return frame

    # How well it fits.

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """What ``fit``, ``worst_pairs`` and ``associations`` show."""
        return diagnose(self.fitted, self.kept, list(self.clusters), self.used_columns)

    @property
    def fit(self) -> FitMeasures:
        """Measures of fit."""
        return self.diagnostics.fit

    def worst_pairs(self, number: int = 10) -> pd.DataFrame:
        """The pairs of columns whose two-way tables the model explains worst.

        ``G2`` compares the table with the model's, and is about ``df`` or less if the model
        holds. ``residual`` is the square root of the excess per row, on the scale of a
        correlation. An unassigned column counts as independent of the rest.
        """
        return self.diagnostics.worst_pairs(number)

    def associations(self) -> pd.DataFrame:
        """Cramér's V for each pair of columns, ordered by cluster, with the unassigned last."""
        return self.diagnostics.associations.copy()

    def compare(self, other: LatentModel) -> Comparison:
        """This model against one of the same kind, on the same rows and columns.

        With weights, the likelihoods are those of a sample of the effective size, so the
        likelihood-ratio test is approximate. The tests in ``independences`` allow for weights.
        """
        return compare(self, other)

    # Names.

    def rename(self, names: Mapping[Name, Name]) -> Self:
        """The same model with new names for some latents, such as ``{"L1": "trust"}``."""
        if unknown := [v for v in names if v not in self.clusters]:
            raise ValueError(
                f"There is no latent {listing(unknown)}; there are {listing(self.clusters)}."
            )

        def new(name: Name) -> Name:
            return names.get(name, name)

        def all_new(some: Sequence[Name]) -> tuple:
            return tuple(map(new, some))

        taken = [*map(new, self.clusters), *self.table.names, *self.unassigned]
        if twice := [v for v in names.values() if taken.count(v) > 1]:
            raise ValueError(f"{twice[0]!r} would name two things. Choose another name.")
        edges = self.edges
        claims = self.independences
        sources = self.sources
        if sources is not None:
            sources = sources.assign(names=list(map(all_new, sources.names)))
        renamed = replace(
            self,
            clusters={new(v): columns for v, columns in self.clusters.items()},
            n_states={new(v): r for v, r in self.n_states.items()},
            graph=self.graph.renamed(names),
            edges=edges.assign(source=edges.source.map(new), target=edges.target.map(new)),
            independences=claims.assign(
                first=claims["first"].map(new),
                second=claims["second"].map(new),
                given=list(map(all_new, claims.given)),
            ),
            fitted=self.fitted.renamed(names),
            open_graphs=tuple(graph.renamed(names) for graph in self.open_graphs),
            ruled_out=tuple(map(all_new, self.ruled_out)),
            required=tuple(map(all_new, self.required)),
            sources=sources,
            notes=[(text, all_new(about)) for text, about in self.notes],
        )
        # A loaded model has no rows from which to work these out again.
        for cached in vars(self).keys() & {"diagnostics", "saturated"}:
            vars(renamed)[cached] = vars(self)[cached].renamed(names)
        return renamed.with_record(self.record)

    # In words, for the summary, the figure and the report.

    @property
    def words(self) -> Words:
        return WORDS[self.kind]

    def state_names(self, latent: Name) -> list[str]:
        shares = zip(self.words.states, self.fitted.prior(latent), strict=False)
        return [self.words.state_title.format(state=name, share=p) for name, p in shares]

    @property
    def edge_sizes(self) -> dict[Edge, Estimate]:
        """The size of each edge of ``graph``, the largest first."""
        own = self.edges[self.edges.in_graph]
        return by_pair(own, estimates(own, "magnitude"))

    @property
    def edge_doubts(self) -> EdgeDoubts:
        unknown = pairs_in(self.edges[self.edges.unknown])
        doubts = edge_doubts(self.graph, self.edges[self.edges.in_graph], unknown)
        tested = {edge: p for edge, p in doubts.edge.items() if edge not in self.required}
        return replace(doubts, edge=tested)

    @property
    def doubts(self) -> list[str]:
        doubts = []
        if self.fit.poor:
            doubts.append("The model fits poorly, so read the graph with care.")
        doubts += inflation_doubts(self.inflation)
        if not self.fit.converged:
            doubts.append("The fit did not converge.")
        if self.settings.assumed.named:  # else the search has weighed these already
            doubts += refusals(self.independences)
        if self.settings.assumed.graph is None and self.graph.skeleton and not self.open_graphs:
            doubts.append("The intervals take the graph that was found as given.")
        return doubts + [NOTES[note].format(commas(names)) for note, names in self.notes]

    @property
    def data_notes(self) -> list[str]:
        """How the rows and the answers were taken, and what other tables lent."""
        lines = []
        if not math.isclose(self.kept.total, self.kept.n_rows):
            lines.append(f"weighted, to an effective sample size of {self.kept.total:,.0f}")
        df = self.kept.degrees_of_freedom
        if math.isfinite(df):
            lines.append(f"the errors follow the survey's design, on {df:,} degrees of freedom")
        lines += [*self.fitted.notes, *off_scale_lines(self.off_scale)]
        return lines if self.sources is None else lines + source_lines(self.sources)

    def _summary(self) -> str:
        before = []
        if self.clusters:
            before.append(f"{'POOR FIT' if self.fit.poor else 'fit'}: {self.fit.indices}")
            before.append(f"kind: {self.kind} ({self.why})")
            if self.other_levels:
                others = " or ".join(f"n_latents={len(level)}" for level in self.other_levels)
                before.append(f"levels: the data also support {others}")
            elif self.other_levels is not None:
                before.append("levels: the data support only this number of latents")
            before += brief_order_lines(self.orders)

        doubts = self.edge_doubts
        edges = [edge_line(doubts, edge, size) for edge, size in self.edge_sizes.items()]
        edges += [f"{a} <-> {b}  {size}" for (a, b), size in self.confounded.items()]
        after = direction_lines(self.high_ends)
        if edges:
            after += [f"edges, as {self.words.sizes} with 95% intervals:", *edges]
        after += pair_lines("no edge", pairs_in(self.edges.query("~in_graph & ~unknown")))
        after += pair_lines(NOT_RULED_OUT, doubts.unknown) + self.data_notes + self.doubts
        after += [REMEDIES[note] for note, _ in self.notes if note in REMEDIES]
        return self._text(before, self.fitted.describe, after)
