"""Latent classes, their columns and the observed nodes as one network, fitted by EM."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lcd.data import Table, warn
from lcd.graphs import Network
from lcd.latent.class_evidence import ClassEvidence
from lcd.latent.classes import fitting
from lcd.latent.classes.fitted import FittedClasses
from lcd.latent.classes.fitting import FINE, ROUGH
from lcd.latent.classes.forms import best_forms, features_of
from lcd.latent.classes.joint_tables import JointTables
from lcd.latent.classes.misfit import network_misfit, stray_misfit
from lcd.latent.constants import FEWEST_CHILDREN, MOST_TABLE_CELLS
from lcd.latent.criteria import Misfit, dispersion
from lcd.latent.kind import Addition, Clusters, Parents, Pilot, Solution
from lcd.latent.measure.impure import extended_bic, with_impurities
from lcd.latent.structure.dags import TOO_DENSE, Dag, class_of, heaviest_tree, thinned
from lcd.latent.structure.problem import Problem
from lcd.names import Name, listing, ordered
from lcd.network import Fit, fit_network


class ClassKind:
    """A :class:`~lcd.latent.kind.Kind` whose estimates are those of ``fit_network``.

    Some latents may have a ``start``, whose tables stay fixed for the columns in ``lent``.
    """

    name = "classes"
    directed = True

    def __init__(
        self,
        table: Table,
        clusters: Clusters,
        sizes: Mapping[Name, int],
        seed: int,
        start: Mapping[Name, Network] | None = None,
        lent: Mapping[Name, float] | None = None,
    ) -> None:
        self.table = table
        self.latents = list(clusters)
        self.columns = [x for columns in clusters.values() for x in columns]
        self.observed = [x for x in table.names if x not in self.columns]
        self.lent = lent or {}
        #: Each node by itself: a latent with its columns, or an observed column.
        self.alone: dict[Name, Network] = {}
        for latent, columns in clusters.items():
            own = table.select(columns)
            r = sizes[latent]
            if len(columns) >= FEWEST_CHILDREN and not fitting.identifies(own.sizes, r):
                warn(
                    f"The columns of {latent} have too few categories to identify {r} states "
                    "on their own, so other tables may fit as well. Lower n_states, or add "
                    "columns."
                )
            if start and latent in start:
                self.alone[latent] = start[latent]
            else:
                self.alone[latent] = fitting.fit_states(own, latent, r, seed).network
        for column in self.observed:
            counts = table.contingency([column])
            self.alone[column] = Network({}, {column: counts / counts.sum()})
        self._independent = fitting.side_by_side(table, self.alone)
        self._ties = fitting.ties(table, self.alone)

    def pilot(self, problem: Problem, start: Fit | None = None) -> Pilot[Fit]:
        """Fit a tree, search near that fit, and fit the graph that was found."""
        nodes = problem.nodes
        ties = self._ties_of(problem)
        upper = [nodes.index(node) for node in problem.searched]
        tree = heaviest_tree(ties[np.ix_(upper, upper)])
        dag = {upper[y]: tuple(upper[x] for x in xs) for y, xs in tree.items()}
        dag |= problem.fixed_arrows

        def tests_of(fit: Fit, table: Table) -> ClassEvidence:
            return ClassEvidence(fit.network, nodes, table, problem.hidden_parents, self.lent)

        fit = self._on_dag(problem, dag, start.network if start else self._independent, ROUGH)
        # The pilot keeps even what a survey's few units may share by chance. Left out, that
        # would pass for misfit, and the design would count twice.
        tests = tests_of(fit, replace(self.table, design=None))
        found = problem.quick_dag(tests)
        if class_of(found) != class_of(dag) or self.table.design is not None:
            fit = self._on_dag(problem, found, fit.network, ROUGH / 10)
            tests = tests_of(fit, self.table)
        return Pilot(problem, fit, tests, np.sqrt(np.abs(ties)))

    def misfit(self, pilot: Pilot[Fit]) -> Misfit:
        pairs = network_misfit(pilot.estimate.network, self.table.select(self.columns))
        stray, reliability = stray_misfit(_joints(pilot), [*self.latents, *self.observed])
        return Misfit(dispersion(pairs.G2.sum(), pairs.df.sum()), stray, reliability)

    def estimate(self, pilot: Pilot[Fit], dag: Dag, final: bool) -> Fit:
        """With each latent's states in order, and each table in the form that suits it."""
        problem = pilot.problem
        tolerance = FINE if final else ROUGH / 10
        fit = self._on_dag(problem, dag, pilot.estimate.network, tolerance)
        parents = self.parents(fit)
        pure = {v: [x for x in self.columns if parents[x] == (v,)] for v in self.latents}
        network = fitting.in_order(fit.network, pure)
        network = fitting.in_order(network, problem.hidden_parents)
        if not fit.conditionals:
            return fit._replace(network=network)
        features = features_of(network, problem.nodes, self.table)
        forms = best_forms(network, features, self.table, fit.conditionals)
        return fit_network(network, self.table, tolerance, forms, self.lent)

    def fitted(self, solution: Solution[Fit]) -> FittedClasses:
        nodes = solution.pilot.problem.nodes
        n_edges = sum(len(solution.estimate.network.parents[node]) for node in nodes)
        if n_edges < len(solution.structure.graph.skeleton):
            warn(TOO_DENSE)
        return FittedClasses(solution.estimate, nodes, self.table, tuple(self.lent))

    def parents(self, estimate: Fit) -> Parents:
        return {x: estimate.network.parents[x] for x in self.columns}

    def refit(self, estimate: Fit, change: Parents) -> Fit:
        start = fitting.with_parents(estimate.network, change)
        return fit_network(start, self.table, ROUGH / 10, estimate.conditionals)

    def additions(self, estimate: Fit) -> tuple[float, list[Addition]]:
        """The gains are guessed from what the two-way tables leave unexplained."""
        network = estimate.network
        parents = self.parents(estimate)
        pairs = network_misfit(network, self.table.select(self.columns))
        gains: dict[tuple[Name, Name], float] = {}
        for a, b, g2, df in pairs[["first", "second", "G2", "df"]].itertuples(index=False):
            for column, other in ((a, b), (b, a)):
                latent = parents[other][0]
                gains[column, other] = g2
                gains[column, latent] = gains.get((column, latent), 0) + g2 - df

        ancestors = {node: network.ancestors([node]) for node in network.parents}
        additions = []
        for (column, parent), gain in sorted(gains.items(), key=lambda item: -item[1]):
            if parent not in parents[column] and column not in ancestors[parent]:
                df = network.tables[column][..., 1:].size * (network.sizes[parent] - 1)
                additions.append(Addition(column, parent, gain, df))
        return dispersion(pairs.G2.sum(), pairs.df.sum()), additions

    def add_parent(
        self, pilot: Pilot[Fit], parent: Name, children: Sequence[Name]
    ) -> tuple[float, Fit]:
        """A latent class model of the children's likeliest states, each by its own columns."""
        network = pilot.estimate.network
        joints = _joints(pilot)
        states = []
        for child in children:
            likelihood = joints.likelihoods[child]
            answered = np.ptp(likelihood, axis=0) > 0
            states.append(np.where(answered, likelihood.argmax(axis=0), -1))
        labels = [tuple(range(network.sizes[child])) for child in children]
        table = joints.table.with_codes(children, labels, np.transpose(states)).gathered()

        # With more states than its children, one parent could stand in for two.
        most_states = max(network.sizes[child] for child in children)
        family = fitting.fits_by_states(table, parent)[: most_states - 1][-1].network
        # EM is slow to fill an empty cell.
        tables = {v: 0.98 * own + 0.02 / own.shape[-1] for v, own in family.tables.items()}
        start = Network(
            network.parents | family.parents, network.tables | tables, network.labels
        )
        chi_square = float(network_misfit(family, table).G2.sum())
        return chi_square, pilot.estimate._replace(network=start)

    def _ties_of(self, problem: Problem) -> np.ndarray:
        """A hidden parent is as close to a node as the closest of its children is."""
        ties = self._ties
        for children in problem.hidden_parents.values():
            closest = ties[[problem.nodes.index(child) for child in children]].max(axis=0)
            ties = np.block([[ties, closest[:, None]], [closest, 0]])
        return ties

    def _on_dag(self, problem: Problem, dag: Dag, start: Network, tolerance: float) -> Fit:
        nodes = problem.nodes
        hidden = {i: start.sizes[v] for i, v in enumerate(nodes) if v not in self.observed}
        parents = fitting.by_name(thinned(dag, hidden, self._ties_of(problem)), nodes)
        for node, own in parents.items():
            n_cells = math.prod(start.sizes[v] for v in (*own, node))
            if n_cells > 10 * MOST_TABLE_CELLS:
                raise ValueError(
                    f"The table of {node!r} given {listing(own)} would have {n_cells:,} "
                    f"cells; the limit is {10 * MOST_TABLE_CELLS:,}. Merge categories, or use "
                    "kind='traits'."
                )
        start = fitting.with_parents(start, parents)
        return fitting.fit_in_forms(start, nodes, self.table, tolerance, self.lent)


def best_with_impurities(
    table: Table, candidates: Sequence[Mapping[frozenset[Name], int]], seed: int
) -> int:
    """Which candidate does best if columns may be impure. Each gives its clusters' states."""
    if len(candidates) < 2:
        return 0
    fits, prices = [], []
    for candidate in candidates:
        sizes: dict[Name, int] = dict(candidate.items())
        kind = ClassKind(table, {own: ordered(own) for own in candidate}, sizes, seed)
        start = fitting.first_tree(table, kind.alone)
        fit, price = with_impurities(kind, start, table.total, {}, False)
        fits.append((kind, fit))
        prices.append(price)
    return int(np.argmin([extended_bic(kind, min(prices), fit) for kind, fit in fits]))


def _joints(pilot: Pilot[Fit]) -> JointTables:
    assert isinstance(pilot.tests, ClassEvidence)  # the pilot is this kind's own
    return pilot.tests.joints
