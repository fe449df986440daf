"""From the last stage's solution to the result that the user gets."""

from collections.abc import Sequence
from itertools import permutations

import pandas as pd

from lcd.data import Table, warn
from lcd.graphs import Graph, Network
from lcd.graphs.graph import reached
from lcd.latent.classes.fitted import FittedClasses
from lcd.latent.kind import E, Kind, Solution
from lcd.latent.measure.impure import clusters_and_links
from lcd.latent.measure.stage import Scales
from lcd.latent.orders import off_scale_of
from lcd.latent.results.model import LatentModel
from lcd.latent.results.summary import Note
from lcd.latent.results.trait_model import TraitModel
from lcd.latent.settings import Settings
from lcd.latent.structure.tables import CLAIM_COLUMNS, EDGE_COLUMNS, claims_table, edge_table
from lcd.network import Fit

MODELS: dict[str, type[LatentModel]] = {"classes": LatentModel, "traits": TraitModel}


def assemble(
    kind: Kind[E],
    solution: Solution[E],
    scales: Scales,
    given: Table,
    settings: Settings,
    notes: Sequence[Note] = (),
) -> LatentModel:
    """The result for a table that was ``given``, with any warnings about its search."""
    pilot = solution.pilot
    problem = pilot.problem
    graph = solution.structure.graph
    for doubt in pilot.tests.doubts:
        warn(doubt)
    fitted = kind.fitted(solution)
    latents = [*problem.latents, *problem.hidden_parents]
    clusters, links = clusters_and_links(kind.parents(solution.estimate), latents)

    allowed = Graph(problem.nodes, arcs=problem.assumed.allowed_arrows(latents))
    within_reach = {node: reached(allowed.onward, node) for node in problem.nodes}
    ruled_out = [(a, b) for a, b in permutations(problem.nodes, 2) if b not in within_reach[a]]
    return MODELS[kind.name](
        clusters=clusters,
        unassigned=scales.unassigned,
        n_states={latent: len(fitted.labels(latent)) for latent in latents},
        graph=graph,
        n_rows=scales.kept.n_rows,
        table=given,
        settings=settings,
        links=links,
        kind=kind.name,
        why=scales.why,
        edges=edge_table(solution.structure, pilot.evidence, problem.assumed),
        independences=claims_table(solution.structure, pilot.evidence, problem.assumed),
        fitted=fitted,
        kept=scales.kept,
        inflation=problem.inflation,
        open_graphs=solution.structure.open_graphs,
        ruled_out=tuple(ruled_out),
        required=tuple((a, b) for a, b in problem.assumed.required),
        off_scale=off_scale_of(problem.table),
        notes=notes,
        other_levels=scales.other_levels,
    )


def without_nodes(scales: Scales, given: Table, settings: Settings) -> LatentModel:
    """The result when no latent was found, and there is no graph."""
    alone = dict.fromkeys(settings.assumed.observed, "there is no other node for a graph")
    return LatentModel(
        clusters={},
        unassigned=scales.unassigned | alone,
        n_states={},
        graph=Graph(),
        n_rows=scales.kept.n_rows,
        table=given,
        settings=settings,
        kind=scales.kind,
        why=scales.why,
        edges=pd.DataFrame(columns=list(EDGE_COLUMNS)).astype(EDGE_COLUMNS),
        independences=pd.DataFrame(columns=list(CLAIM_COLUMNS)).astype(CLAIM_COLUMNS),
        fitted=FittedClasses(Fit(Network({}, {}), 0.0, 0, True), (), scales.kept),
        kept=scales.kept,
    )
