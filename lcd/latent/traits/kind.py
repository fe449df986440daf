"""Traits, their columns and the observed nodes as one linear model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from lcd.data import warn
from lcd.latent.constants import BY_VALUE, HEYWOOD
from lcd.latent.criteria import Misfit, dispersion
from lcd.latent.kind import Addition, Clusters, Parents, Pilot, Solution
from lcd.latent.measure.habits import warn_of_no_order
from lcd.latent.ordinal import Ordinal
from lcd.latent.structure.dags import Dag, member_of
from lcd.latent.structure.problem import Problem
from lcd.latent.traits.estimates import Estimates
from lcd.latent.traits.evidence import TraitEvidence
from lcd.latent.traits.fitted import FittedTraits
from lcd.latent.traits.fitting import Traits, fit_traits
from lcd.latent.traits.gaps import Filled
from lcd.latent.traits.ram import A, Ram, complete_dag, unidentified
from lcd.names import Name, listing


class TraitKind:
    """A :class:`~lcd.latent.kind.Kind`, whose pilots have free correlations.

    Some columns' ``loadings`` and ``thresholds`` may be known, and some pairs are ``links``.
    """

    name = "traits"
    directed = False

    def __init__(
        self,
        ordinal: Ordinal,
        clusters: Clusters,
        loadings: Mapping[Name, float] | None = None,
        thresholds: Mapping[Name, np.ndarray] | None = None,
        links: Sequence[tuple[Name, Name]] = (),
    ) -> None:
        self.ordinal = ordinal
        self.latents = list(clusters)
        self.names = ordinal.pairs.table.names
        node_of = {x: a for a, columns in enumerate(clusters.values()) for x in columns}
        if astray := [x for link in links for x in link if x not in node_of]:
            raise ValueError(
                f"links names {listing(astray)}, which measures no latent. Put it in clusters. "
                "For two nodes, write 'a <-> b' in graph."
            )
        self.observed = [j for j, x in enumerate(self.names) if x not in node_of]
        node_of |= {self.names[j]: a for a, j in enumerate(self.observed, len(clusters))}
        self.labels = np.array([node_of[x] for x in self.names])
        self.known = {self.names.index(x): value for x, value in (loadings or {}).items()}
        self.thresholds = thresholds or {}
        self.links = [sorted(map(self.names.index, link)) for link in links]
        self._reported: dict[Traits, Estimates] = {}  # least squares, for each pilot
        warn_of_no_order(ordinal, self.observed)

    def pilot(self, problem: Problem, start: Traits | None = None) -> Pilot[Traits]:
        """The estimate is of greatest likelihood, and the tests come from least squares."""
        if start is None:
            start = self._filled(fit_traits(self.ordinal, self.labels, self.known, self.links))
            start = self._by_value(problem, start)
        elif start not in self._reported:
            start = self._filled(start)
        free = self._reported[start]
        number = problem.nodes.index
        children = {number(v): [*map(number, own)] for v, own in problem.hidden_parents.items()}
        tests = TraitEvidence(free.traits, free.node_covariance, children)
        return Pilot(problem, start, tests, np.abs(free.traits.between))

    def misfit(self, pilot: Pilot[Traits]) -> Misfit:
        """The stray loadings are tested by their modification indices."""
        free = pilot.estimate
        lacking = ~free.measures & ~free.observed[:, None]
        stray = free.gains[:, : len(free.between)][lacking]
        # The scaled chi-square allows for weights, sampling units and gaps. So must the gains.
        indices = self._reported[free].uncertainty
        scale = indices.chi_square / max(free.chi_square, 1e-9)
        # A trait's reliability is its columns' ratio of signal to noise, over one more.
        loadings = free.loadings * free.ordinal.attenuation[:, None]
        noise = 1 - (loadings @ free.between * loadings).sum(axis=1, keepdims=True)
        signal = (loadings**2 / noise).sum(axis=0)
        reliabilities = signal / (1 + signal)
        reliabilities[len(self.latents) :] = 1
        return Misfit(
            overall=dispersion(indices.chi_square, indices.df),
            stray=dispersion(scale * stray.sum(), stray.size),
            reliability=float(reliabilities.mean()),
        )

    def estimate(self, pilot: Pilot[Traits], dag: Dag, final: bool) -> Traits:
        assert isinstance(pilot.tests, TraitEvidence)
        return pilot.estimate.with_graph(dag, pilot.tests.between).fitted()

    def fitted(self, solution: Solution[Traits]) -> FittedTraits:
        """On the graph's own arrows, so that the parameters are its path coefficients."""
        problem = solution.pilot.problem
        nodes = problem.nodes
        found = solution.estimate
        confounded = [list(map(nodes.index, pair)) for pair in problem.assumed.confounded]
        dag = member_of(solution.structure.graph, nodes)
        start = found.with_graph(dag, found.between, confounded)
        if problem.assumed.graph is not None or self.links:
            _check_identified(start.ram, [*self.names, *nodes])
        likeliest = start.fitted()
        is_heywood = (likeliest.ram.residuals < HEYWOOD) & likeliest.ram.has_parents
        heywood = tuple(np.flatnonzero(is_heywood).tolist())

        free = self._reported[solution.pilot.estimate]
        filled = free.filled
        assert filled is not None
        if problem.hidden_parents:
            dag = complete_dag(list(map(nodes.index, problem.searched))) | problem.fixed_arrows
            free = Estimates.of(found.with_graph(dag, found.between), filled)
        estimates = Estimates.of(likeliest, filled)
        fitted = FittedTraits(estimates, nodes, likeliest.log_likelihood, heywood, free)
        for doubt in fitted.doubts:
            warn(doubt)
        return fitted

    def parents(self, estimate: Traits) -> Parents:
        """A link has no direction, and is listed at its later column."""
        parents = {}
        for j in np.flatnonzero(~estimate.observed):
            first = estimate.labels[j]
            others = [a for a in np.flatnonzero(estimate.measures[j]) if a != first]
            linked = [self.names[i] for i in np.flatnonzero(estimate.links[j])]
            parents[self.names[j]] = (*(self.latents[a] for a in [first, *others]), *linked)
        return parents

    def refit(self, estimate: Traits, change: Parents) -> Traits:
        """A link that the user gave is never taken away."""
        ((column, parents),) = change.items()
        j = self.names.index(column)
        own = [self.latents.index(v) for v in parents if v in self.latents]
        linked = [self.names.index(v) for v in parents if v in self.names]
        if any(i not in linked for i, later in self.links if later == j):
            return estimate
        labels = estimate.labels.copy()
        labels[j] = own[0]
        ram = estimate.ram.with_column(j, own, linked)
        return replace(estimate, labels=labels, ram=ram).fitted()

    def additions(self, estimate: Traits) -> tuple[float, list[Addition]]:
        """The gains are the modification indices."""
        parents = [*self.latents, *self.names]
        of_observed = range(len(self.latents), len(estimate.between))
        gains = np.delete(estimate.gains, of_observed, axis=1)  # (columns, parents)
        best_first = np.argwhere(gains > 0)[np.argsort(-gains[gains > 0], stable=True)]
        additions = [Addition(self.names[j], parents[u], gains[j, u], 1) for j, u in best_first]
        return dispersion(estimate.chi_square, estimate.df), additions

    def add_parent(
        self, pilot: Pilot[Traits], parent: Name, children: Sequence[Name]
    ) -> tuple[float, Traits]:
        free = self._reported[pilot.estimate]
        k = len(free.traits.between)
        own = [self.latents.index(child) for child in children]
        tests = TraitEvidence(free.traits, free.node_covariance, {k: own})
        _, _, chi_square = tests.through_children(k)
        return chi_square, pilot.estimate

    def _filled(self, traits: Traits) -> Traits:
        """The same model on the table whose gaps it has filled. Its estimates are noted."""
        filled = Filled(replace(traits, ordinal=self.ordinal))
        thresholds = map(self.thresholds.get, self.names, filled.ordinal.thresholds)
        ordinal = filled.ordinal.with_thresholds(thresholds)
        traits = replace(traits, ordinal=ordinal).fitted()
        self._reported[traits] = Estimates.of(traits, filled)
        return traits

    def _by_value(self, problem: Problem, traits: Traits) -> Traits:
        """Let each observed node in turn act by value, if its best graph then costs less."""
        free = self._reported[traits]

        @cache
        def cost(columns: tuple[int, ...]) -> float:
            trial = free.traits.acting_by_value(columns)
            first, second = np.triu_indices(len(trial.between), 1)
            stretch = trial.stretch[first] * trial.stretch[second]
            covariance = free.node_covariance / np.outer(stretch, stretch)
            dag = problem.quick_dag(TraitEvidence(trial, covariance))
            price = sum(map(len, dag.values())) * problem.price_of_edge(1)
            chi_square = trial.with_graph(dag, trial.between).fitted().chi_square
            return chi_square + price + BY_VALUE * len(columns)

        chosen: tuple[int, ...] = ()
        for j in self.observed:
            chosen = min(chosen, (*chosen, j), key=cost)
        if chosen:
            assert free.filled is not None
            traits = traits.acting_by_value(chosen).fitted()
            self._reported[traits] = Estimates.of(traits, free.filled)
        return traits


def _check_identified(ram: Ram, names: Sequence[Name]) -> None:
    loose = []
    for matrix, to, source in np.transpose(ram.places)[unidentified(ram)]:
        loose.append(f"{names[source]} {'->' if matrix == A else '<->'} {names[to]}")
    if loose:
        raise ValueError(
            f"The model is not identified: no data could fix {listing(loose, 8)}, as other "
            "values give the same correlations. Drop an edge or a link there, or give the "
            "latent another column or a correlate."
        )
