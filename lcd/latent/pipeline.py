"""The default method from end to end: scales, impurities, misfit, and then the graph."""

from collections.abc import Sequence
from dataclasses import replace

from lcd.data import Table
from lcd.latent.classes.kind import ClassKind, best_with_impurities
from lcd.latent.criteria import inflation
from lcd.latent.kind import E, Kind, Pilot, Solution, solve
from lcd.latent.measure.impure import clearest_impurity, with_impurities
from lcd.latent.measure.measurement import measure
from lcd.latent.measure.stage import Scales, find_scales
from lcd.latent.orders import labels_in
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import Pairs
from lcd.latent.results.assemble import assemble, without_nodes
from lcd.latent.results.model import LatentModel
from lcd.latent.results.summary import HIDDEN, IMPURE, TIE, Note
from lcd.latent.settings import Settings
from lcd.latent.structure.hierarchy import likely_siblings, with_hidden_parents
from lcd.latent.structure.problem import Problem
from lcd.latent.traits.kind import TraitKind
from lcd.names import Name, latent_names


def likelihood_method(given: Table, settings: Settings, progress: bool | None) -> LatentModel:
    """Run the stages in turn, skipping what the user has fixed."""
    assumed = settings.assumed
    scales = find_scales(given, settings, progress)
    hidden_parents = assumed.hidden_parents(settings.clusters or {})
    assumed.knowledge([*scales.clusters, *hidden_parents])  # refuses an unknown name
    if not scales.clusters and len(assumed.observed) < 2:
        return without_nodes(scales, given, settings)

    table = scales.kept.select(x for x in scales.kept.names if x not in scales.unassigned)
    kind = KINDS[scales.kind](table, scales, settings)
    pilot = kind.pilot(Problem(tuple(scales.clusters), table, assumed, progress=progress))
    notes: list[Note] = []
    if scales.impure:
        notes.append((IMPURE, scales.impure))
    elif scales.clusters and not settings.pure:
        pilot = _with_impurities(kind, pilot, settings)
    elif scales.clusters:
        column = clearest_impurity(kind, pilot.estimate, table.total)
        if column is not None:
            notes.append((IMPURE, [column]))

    pilot = with_misfit(kind, pilot)
    for parent, children in hidden_parents.items():
        _, start = kind.add_parent(pilot, parent, children)
        pilot = kind.pilot(pilot.problem.with_parent(parent, children), start)
    solution = solve(kind, pilot)
    if assumed.graph is None and scales.clusters:
        names = latent_names(len(scales.clusters), [*given.names, *scales.clusters], "H")
        solution, more = _hierarchy(kind, solution, names, settings.hierarchy)
        notes += more
    return assemble(kind, solution, scales, given, settings, notes)


def with_misfit(kind: Kind[E], pilot: Pilot[E]) -> Pilot[E]:
    """The same pilot, with its evidence discounted for the misfit of its columns."""
    if not pilot.problem.latents:
        return pilot
    problem = replace(pilot.problem, inflation=inflation(kind.misfit(pilot)))
    return replace(pilot, problem=problem)


def _with_impurities(kind: Kind[E], pilot: Pilot[E], settings: Settings) -> Pilot[E]:
    problem = pilot.problem
    estimate, _ = with_impurities(
        kind, pilot.estimate, problem.table.total, settings.clusters or {}, problem.progress
    )
    return pilot if estimate is pilot.estimate else kind.pilot(problem, estimate)


def _hierarchy(
    kind: Kind[E], solution: Solution[E], names: Sequence[Name], wanted: bool
) -> tuple[Solution[E], list[Note]]:
    """Add hidden parents if they are ``wanted``. Otherwise only note where one might be."""
    if not wanted:
        siblings = likely_siblings(kind, solution, names[0])
        return solution, [(HIDDEN, siblings)] if siblings else []
    higher, tie = with_hidden_parents(kind, solution, names)
    if higher is not solution:
        solution = solve(kind, higher.pilot)
    return solution, [(TIE, tie)] if tie else []


def numbers_of_states(scales: Scales, settings: Settings) -> dict[Name, int]:
    """For each cluster taken as a class: as asked, or else as found."""
    found = scales.measurement
    if found is not None and found.kind == "traits":  # its clusters were not tried as classes
        found = measure(found.ordinal, None, found.labels, False)
    sizes = dict(zip(scales.clusters, found.n_states if found else (), strict=True))
    for latent, columns in scales.clusters.items():
        if asked := settings.asked_states(latent):
            sizes[latent] = int(asked)
        elif not settings.pure:  # a link inside a cluster can pass for a state, so try fewer
            fewer = [{frozenset(columns): r} for r in range(sizes[latent], 1, -1)]
            own = scales.kept.select(columns)
            sizes[latent] -= best_with_impurities(own, fewer, settings.seed)
    return sizes


def _classes(table: Table, scales: Scales, settings: Settings) -> Kind:
    return ClassKind(table, scales.clusters, numbers_of_states(scales, settings), settings.seed)


def _traits(table: Table, scales: Scales, settings: Settings) -> Kind:
    """On the first stage's correlations, if those have the same columns and orders."""
    orders = dict(zip(table.names, table.labels, strict=True))
    if scales.measurement is not None:
        ordinal = scales.measurement.ordinal
        if labels_in(ordinal.pairs.table, ordinal.orders) == orders:
            return TraitKind(ordinal, scales.clusters, links=settings.links)
    ordinal = Ordinal(Pairs(table), settings.assumed.observed, orders)
    return TraitKind(ordinal, scales.clusters, links=settings.links)


KINDS = {"classes": _classes, "traits": _traits}
