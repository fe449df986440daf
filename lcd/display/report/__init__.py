"""A result as one HTML page, for a reader who has no Python."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import matplotlib.pyplot as plt

from lcd.display.report import answers, latent  # noqa: F401  They add cases to ``describe``.
from lcd.display.report.graphs import MOST_SENTENCES, describe
from lcd.display.report.methods import add_method, question_of
from lcd.display.report.page import Page, and_list, element
from lcd.graphs.arguments import read_edges
from lcd.latent import LatentModel
from lcd.result import FilePath, NamePairs, Result
from lcd.writing import check_report_path, write_whole

SECTIONS = (
    *("Answer", "Doubts", "Groups", "Graph", "Effects", "Comparison", "Measurement"),
    *("Estimates", "Fit", "Data", "Method", "References", "Settings"),
)
# A page that can fetch nothing and run nothing, whatever text is put in it.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# The reader's browser supplies the fonts, and the salt makes one result give one file.
SVG: dict[Any, str] = {"svg.fonttype": "none", "svg.hashsalt": "lcd"}


def write_report(
    result: Result,
    path: FilePath,
    title: str | None,
    effects: NamePairs | None,
    comparisons: Iterable[Result],
) -> None:
    check_report_path(path)
    page = Page(result.record.only(result.used_columns))
    asked = []
    if not isinstance(result, LatentModel):
        if effects is not None:
            raise ValueError("effects needs a fitted latent model. Leave it out.")
    elif effects is None:
        largest = list(result.edge_sizes)[:MOST_SENTENCES]
        page.add("Effects", [result.effect(*edge).headline for edge in largest])
    else:
        asked = [result.effect(*pair) for pair in read_edges(effects, "effects")]
    _add_data(result, page)
    with plt.ioff(), plt.rc_context(SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        for shown in (result, *asked, *comparisons):
            page.doubts += shown.doubts
            describe(shown, page)
    doubts = list(dict.fromkeys([*page.doubts, *page.record.warnings]))
    if doubts:
        page.add("Answer", "Read this together with the doubts below.")
        page.add("Doubts", doubts)
    elif page.record.call:
        page.add("Doubts", "The method's checks raised none. Its assumptions are under Method.")
    add_method(result, page)
    write_whole(path, _html(title or question_of(result), page))


def _add_data(result: Result, page: Page) -> None:
    """The rows that were used, the columns that were not, and the questions."""
    used = getattr(result, "n_rows", None)
    given = page.record.n_given
    if used and given:
        page.add("Data", f"The analysis used {used:,} of the {given:,} rows.")
    elif used:
        page.add("Data", f"It has {used:,} rows.")
    left_out = defaultdict(list)
    for column, why in getattr(result, "unassigned", {}).items():
        left_out[why].append(column)
    page.add("Data", [f"Left out ({why}): {and_list(own)}." for why, own in left_out.items()])
    questions = page.record.questions
    page.add("Data", {"column": questions.keys(), "question": questions.values()})


def _html(title: str, page: Page) -> str:
    links = body = ""
    for name in filter(page.sections.get, SECTIONS):
        links += f'<a href="#{name.lower()}">{name}</a>\n'
        body += f'<section id="{name.lower()}"><h2>{name}</h2>\n{page.sections[name]}</section>'
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
{element("title", title)}<style>
{files(__name__).joinpath("report.css").read_text()}</style>
</head>
<body>
{element("h1", title)}<nav>{links}</nav>
{body}
</body>
</html>
"""
