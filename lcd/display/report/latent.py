"""The reports of fitted latents: a model, latent classes, and groups."""

from collections.abc import Iterable

import pandas as pd

from lcd.display.report.graphs import add_clusters, add_graph, describe, edge_names
from lcd.display.report.page import Columns, Page, and_list, element, p_value, picture, sentence
from lcd.display.results.diagrams import doubt_marks, draw, draw_marked, draw_model
from lcd.latent import GroupComparison, LatentClasses, LatentModel, TraitModel
from lcd.latent.orders import direction_lines, off_scale_lines, order_lines
from lcd.latent.results.summary import estimates, pairs_in

RELATIONS = {
    "=~": ("loading", "→"),
    "->": ("path coefficient", "→"),
    "--": ("partial correlation", "—"),
    "<->": ("correlation of residuals", "↔"),
}
ESTIMATES = (
    "All are standardised. They take every missing edge as zero, so a partial correlation may "
    "differ from its size under Graph, which does not. The intervals allow for misfit, and the "
    "standard errors do not."
)
MEASURES = {"mean": "mean", "sd": "spread"}
CRITERIA = {
    "log_likelihood": "log-likelihood",
    "n_parameters": "parameters",
    "aic": "AIC",
    "bic": "BIC",
    "entropy": "entropy",
    "smallest_class": "smallest class",
    "p_value": "p against one fewer",
}


@describe.register
def _model(model: LatentModel, page: Page) -> None:
    words = model.words
    add_clusters(page, model.clusters, words.latents)
    if len(model.graph.nodes) > 1:
        figure = draw_model(model, with_columns=False)
        add_graph(page, model.edge_doubts, figure, model.edge_sizes, words.is_signed)
    shared = [
        f"{a} and {b} are assumed to share a cause. Their residuals correlate by {size}."
        for (a, b), size in model.confounded.items()
    ]
    page.add("Answer", shared)
    if model.graph.edges:
        page.add("Graph", words.sizes_explained)
    if model.graph.edges and words.is_signed:
        page.add(
            "Answer", "The numbers are the edges' sizes in standard units, with 95% intervals."
        )
    if model.fit.poor:
        page.add("Answer", "The model fits poorly.")
    page.add("Answer", *direction_lines(model.high_ends))
    page.add("Data", map(sentence, model.data_notes))
    if model.graph.nodes:
        _add_fit(model, page)

    _add_states(model, page)
    links = [f"{a} and {b} are linked, beyond what they measure." for a, b in model.links]
    page.add("Measurement", links, map(sentence, order_lines(model.orders)))


@describe.register
def _traits(model: TraitModel, page: Page) -> None:
    _model(model, page)
    page.add("Estimates", ESTIMATES)
    for relation, own in model.parameters.groupby("relation", sort=False):
        name, mark = RELATIONS[relation]
        columns: Columns = {
            name: [f"{a} {mark} {b}" for a, b in pairs_in(own)],
            "with 95% interval": estimates(own),
            "standard error": map("{:.3f}".format, own.error),
        }
        page.add("Estimates", columns)
    shares = model.r_squared[model.r_squared > 0].map("{:.0%}".format)
    page.add(
        "Estimates", {"node": shares.index, "variance that its causes explain (R²)": shares}
    )


def _add_states(result: LatentModel | GroupComparison, page: Page) -> None:
    """What each latent and each of its states means."""
    tables = result.tables
    page.add("Measurement", result.words.states_explained if tables else "")
    for latent, chances in tables.items():
        states: Iterable[str] = result.words.states
        if isinstance(result, LatentModel):
            states = result.state_names(latent)
        page.add("Measurement", element("h3", latent), _commonest(page, chances, states))


def _commonest(page: Page, chances: pd.DataFrame, states: Iterable[str]) -> Columns:
    """From P(answer | state), a table of each column's commonest answer in each state."""
    table: Columns = {"commonest answer to": map(page.record.label, chances.index.unique(0))}
    for name, (_, own) in zip(states, chances.items(), strict=False):
        best = own.groupby(level=0, sort=False).idxmax()
        table[name] = [f"{key[1]} ({own[key]:.0%})" for key in best]
    return table


def _add_fit(model: LatentModel, page: Page) -> None:
    fit = model.fit
    verdict = "poorly" if fit.poor else "well" if fit.dispersion == 1 else "acceptably"
    page.add(
        "Fit",
        f"The model fits {verdict}: {fit.indices}. {model.words.cut_offs}",
        f"Its log-likelihood is {fit.log_likelihood:,.0f} with {fit.n_parameters:,} "
        f"parameters, and its BIC {fit.bic:,.0f}. Why {model.kind}: {model.why}.",
    )


@describe.register
def _classes(model: LatentClasses, page: Page) -> None:
    names = [f"class {c} ({share:.0%})" for c, share in model.priors.items()]
    words = f"The people fall into {model.n_classes} classes: {and_list(names)}."
    if model.n_classes == 1:
        words = "The answers show no classes: one is enough for everybody."
    page.add("Answer", words, _commonest(page, model.tables, names))
    page.add("Measurement", picture(draw(model), "How each class answers."))
    criteria = model.comparison.filter(CRITERIA).rename(columns=CRITERIA)
    page.add(
        "Fit",
        "A lower BIC is better. Entropy is 1 if the answers settle everyone's class.",
        {"classes": criteria.index, **criteria},
    )
    page.add("Data", map(sentence, model.data_notes))


@describe.register
def _groups(result: GroupComparison, page: Page) -> None:
    words = result.words
    add_clusters(page, result.clusters, words.latents)
    _add_differences(result, page)
    alike = "No column was found to measure differently between the groups."
    if result.differing:
        gaps = and_list(f"{x} ({result.invariance['shift'][x]:.2f})" for x in result.differing)
        alike = f"These columns measure differently, with their gaps in chances: {gaps}."
    page.add("Answer", alike, *direction_lines(result.high_ends))

    if len(result.graph.nodes) > 1:
        doubts = result.edge_doubts
        add_graph(page, doubts, draw_marked(result.graph, doubt_marks(doubts)), {})
    edges = result.edges
    page.add(
        "Graph",
        {
            "edge": edge_names(result.graph, pairs_in(edges)),
            "group": edges.group,
            "size": estimates(edges, "magnitude"),
            "test of one size in all groups": map(p_value, edges.p_value),
        },
        words.sizes_in_groups if result.graph.edges else "",
    )
    _add_states(result, page)
    fits = [
        f"The fit for {group} is {'poor' if fit.poor else 'acceptable'}: {fit.indices}."
        for group, fit in result.fits.items()
    ]
    page.add("Fit", fits, words.cut_offs if fits else "")
    sizes: Columns = {"group": result.groups.keys(), "rows": result.groups.values()}
    page.add("Data", sizes, map(sentence, off_scale_lines(result.off_scale)))


def _add_differences(result: GroupComparison, page: Page) -> None:
    """Each group's estimates beside the first group's, and in words those that differ."""
    first = next(iter(result.groups))
    page.add(
        "Groups",
        f"{result.words.in_groups} Under each is its 95% interval.",
        picture(draw(result), "Each group's estimate, with its 95% interval."),
    )
    tables = {"estimate": result.distributions, f"difference from {first}": result.differences}
    for heading, rows in tables.items():
        names = map("{}: {}".format, rows.latent, rows.measure)
        page.add("Groups", {"measure": names, "group": rows.group, heading: estimates(rows)})

    lines = []
    keys = result.differences[["latent", "measure", "group"]].to_numpy()
    for (latent, measure, group), gap in zip(keys, estimates(result.differences), strict=True):
        if round(gap.lower, 2) > 0 or round(gap.upper, 2) < 0:
            way = "higher" if gap.value > 0 else "lower"
            name = MEASURES.get(measure, f"share in {measure}")
            claim = f"{latent}: the {name} is {way} for {group} than for {first}: {gap}."
            caveat = " But it may not mean the same in both."
            lines.append(claim + caveat if latent in result.incomparable else claim)
    if lines:
        page.add(
            "Answer", f"By {result.by}, these differences are clear, with 95% intervals:", lines
        )
    elif len(keys):  # which a file of version 1 lacks
        page.add("Answer", f"By {result.by}, no group clearly differs from {first}.")
