"""The questions that can be put to a result, and their answers, in a report."""

from lcd.display.report.graphs import describe, edge_names
from lcd.display.report.page import Columns, Page, and_list, element, p_value, picture
from lcd.display.results.diagrams import VERDICTS, draw
from lcd.graphs import GraphComparison
from lcd.latent import Comparison, Effect, RankTestResult, Stability
from lcd.latent.orders import direction_lines
from lcd.latent.results.summary import estimates

FIT_UNSHOWN = "How well the model fits is not shown here. See the model's report."


@describe.register
def _effect(effect: Effect, page: Page) -> None:
    name = f"The effect of {effect.cause} on {effect.outcome}"
    first, *_, last = values = effect.association.index
    changes = estimates(effect.contrast(last, first))
    chances: Columns = {f"{effect.cause} set to": [*values, f"change from {first} to {last}"]}
    for (value, cells), change in zip(effect.cells.items(), changes, strict=True):
        chances[f"{effect.outcome} = {value}"] = [*cells, change]
    is_clear = any(change.lower > 0 or change.upper < 0 for change in changes)
    page.add("Answer", effect.headline)
    page.add(
        "Effects",
        element("h3", name),
        effect.headline,
        [f"If {case.replace('->', '→')}: {one.headline}" for case, one in effect.cases.items()],
        f"It is {effect.reading}." if effect.adjustment else "",
        str(effect.robustness) if is_clear else "",
        *direction_lines(effect.high_ends),
        picture(
            draw(effect),
            f"The chance of each outcome if everyone's {effect.cause} were set to one value, "
            "beside the plain association. The table has the same, with 95% intervals.",
        ),
        chances,
    )
    slopes = effect.slopes
    if slopes is not None:
        unit = f"standard deviations of {effect.outcome} for one of {effect.cause}"
        page.add("Effects", {"effect": slopes.index, unit: estimates(slopes)})
    if not effect.identified:
        page.doubts.append(f"{name} is not identified.")
    if not page.sections["Fit"]:
        page.doubts.append(FIT_UNSHOWN)


@describe.register
def _comparison(result: Comparison, page: Page) -> None:
    graphs = [
        f"The {name} graph: {'; '.join(edge_names(graph, graph.edges)) or 'no edge'}."
        for name, graph in zip(result.table.index, result.graphs, strict=False)
    ]
    page.add("Answer", f"Two graphs were fitted to the same rows. {result.verdicts[0]}")
    page.add("Comparison", graphs, *result.verdicts)


@describe.register
def _graph_comparison(result: GraphComparison, page: Page) -> None:
    lines = []
    for verdict, (words, *_) in VERDICTS.items():
        graph = result.expected if verdict == "missing" else result.found
        edges = edge_names(graph, getattr(result, verdict))
        lines.append(f"{words}: {'; '.join(edges) or 'none'}")
    answer = (
        f"The graph was compared with one that was expected. It has {len(result.agreed)} of "
        f"that one's {len(result.expected.edges)} edges just so, and the two differ in "
        f"{result.shd} of the pairs."
    )
    page.add("Answer", answer)
    page.add("Comparison", picture(draw(result), answer), lines)


@describe.register
def _stability(result: Stability, page: Page) -> None:
    opening = (
        f"This is how often each finding recurred in {result.n_resamples} resamples. Two nodes "
        'are adjacent if an edge joins them, and "->" is an arrow from the first to the second.'
    )
    page.add("Answer", opening, result.findings)
    caption = "The share of resamples in which two columns measure the same hidden cause."
    page.add("Measurement", picture(draw(result), caption))
    page.doubts.append(FIT_UNSHOWN)
    if result.n_failed:
        page.doubts.append(f"{result.n_failed} further resamples could not be fitted.")


@describe.register
def _rank_test(result: RankTestResult, page: Page) -> None:
    claim = f"one hidden cause with {result.rank} states explains {and_list(result.columns)}"
    words = f"No table of this shape could refute the claim that {claim}."
    if result.testable:
        verdict = "reject" if result.p_value < 0.05 else "do not reject"
        words = (
            f"At the 5% level the data {verdict} the claim that {claim}. The statistic is "
            f"{result.statistic:.2f} on {result.df} degrees of freedom "
            f"({p_value(result.p_value)})."
        )
    page.add("Answer", words)
    page.add("Measurement", picture(draw(result), "How each fitted state answers."))
    if not result.converged:
        page.doubts.append("The fit did not converge.")
