"""The questions that can be put to a result, and their answers, in a report."""

from lcd.display.report.graphs import describe, edge_names
from lcd.display.report.page import Columns, Page, and_list, element, p_value, picture
from lcd.display.results.diagrams import VERDICTS, draw
from lcd.graphs import GraphComparison
from lcd.latent import Comparison, Effect, RankTestResult, Stability
from lcd.latent.orders import direction_lines
from lcd.latent.results.summary import estimates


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
        page.doubts.append("How well its model fits is not shown here. See the model's report.")


@describe.register
def _comparison(result: Comparison, page: Page) -> None:
    table = result.table
    graphs = [
        f"The {name} graph: {'; '.join(edge_names(graph, graph.edges)) or 'no edge'}."
        for name, graph in zip(table.index, result.graphs, strict=False)
    ]
    fits = {
        "graph": table.index,
        "parameters": table.n_parameters,
        "log-likelihood": table.log_likelihood,
        "BIC (lower is better)": table.bic,
    }
    heading = element("h3", "Two graphs, fitted to the same rows")
    page.add("Answer", f"Two graphs were compared. {result.verdicts[0]}")
    page.add("Comparison", heading, graphs, fits, *result.verdicts)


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
    heading = element("h3", "The graph found, against the one expected")
    page.add("Answer", answer)
    page.add("Comparison", heading, picture(draw(result), answer), lines)


@describe.register
def _stability(result: Stability, page: Page) -> None:
    numbers = and_list(f"{k} in {share:.0%}" for k, share in result.n_latents.items())
    page.add(
        "Answer",
        f"Over {result.n_resamples} resamples, the number of hidden causes was {numbers}.",
        [
            f"{a} and {b} had an edge in {edge:.0%}: {a} → {b} in {to:.0%}, and the reverse "
            f"in {back:.0%}."
            for a, b, edge, to, back, _ in result.edges.query("adjacent > 0").to_numpy()
        ],
        [f"{a} and {b} were linked in {share:.0%}." for (a, b), share in result.links.items()],
    )
    caption = "The share of resamples in which two columns measure the same hidden cause."
    page.add("Measurement", picture(draw(result), caption))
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
