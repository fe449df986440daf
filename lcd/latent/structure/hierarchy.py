"""Hidden parents: latents with no columns, which other latents measure.

A hidden parent is proposed for latents whose associations are proportional, as a cluster is for
columns. It is kept if the graph that has it costs less, at the usual price of an edge.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from scipy.cluster.hierarchy import to_tree
from scipy.special import logit

from lcd.latent.constants import FEWEST_CHILDREN, SURE, WINDOW
from lcd.latent.kind import E, Kind, Solution, solve
from lcd.latent.measure.partition import by_proportion
from lcd.names import Name

Siblings = tuple[Name, ...]
_CLEAR = 2 * logit(SURE)  # a lead in cost that makes one graph sure against another


def with_hidden_parents(
    kind: Kind[E], solution: Solution[E], names: Sequence[Name]
) -> tuple[Solution[E], Siblings | None]:
    """Add the best hidden parent while one clearly leads. Also returns a group that ties."""
    for name in names:
        trials = {}
        for siblings, start in _candidates(kind, solution, name, -2 * WINDOW):
            pilot = kind.pilot(solution.pilot.problem.with_parent(name, siblings), start)
            trials[siblings] = solve(kind, pilot, final=False)
        leads = {group: _cost(solution) - _cost(trial) for group, trial in trials.items()}
        # Between two that are as good, the larger group says more.
        best = max(leads, key=lambda group: leads[group] + _CLEAR * len(group), default=None)
        if best is None or leads[best] <= _CLEAR:
            ties = (group for group, lead in leads.items() if abs(lead) <= _CLEAR)
            return solution, next(ties, None)
        solution = trials[best]
    return solution, None


def likely_siblings(kind: Kind[E], solution: Solution[E], name: Name) -> Siblings | None:
    """Some latents whose edges one hidden parent would replace at a gain, with no search."""
    for siblings, _ in _candidates(kind, solution, name, _CLEAR):
        return siblings
    return None


def _candidates(
    kind: Kind[E], solution: Solution[E], name: Name, least_gain: float
) -> Iterator[tuple[Siblings, E]]:
    """Groups with a cycle of edges on which a parent would gain, each with a start for it."""
    pilot = solution.pilot
    problem = pilot.problem
    taken = {*problem.parent_of, *chain(*problem.assumed.required)}
    free = [a for a, latent in enumerate(problem.latents) if latent not in taken]
    if len(free) < FEWEST_CHILDREN:
        return
    linkage = by_proportion(pilot.closeness * (1 - np.eye(len(pilot.closeness))), free)
    _, branches = to_tree(linkage, rd=True)
    for branch in sorted(branches, key=lambda branch: -branch.count):
        siblings = tuple(problem.latents[free[i]] for i in sorted(branch.pre_order()))
        n_edges = sum(pair <= {*siblings} for pair in solution.structure.graph.skeleton)
        saving = (n_edges - len(siblings)) * problem.price_of_edge(1)
        if saving >= 0 and saving > least_gain:
            chi_square, start = kind.add_parent(pilot, name, siblings)
            if saving - chi_square / problem.inflation > least_gain:
                yield siblings, start


def _cost(solution: Solution[E]) -> float:
    """Minus twice the log-likelihood, plus ``price_of_edge`` for every edge."""
    problem = solution.pilot.problem
    deviance = -2 * solution.estimate.log_likelihood / problem.inflation
    n_edges = len(solution.structure.graph.skeleton)
    return deviance + 2 * solution.estimate.n_parameters + n_edges * problem.price_of_edge(0)
