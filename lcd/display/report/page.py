"""The page that a report fills. All text goes through here, and is escaped here."""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Iterable
from html import escape

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from lcd.display.text import with_fonts
from lcd.result import Estimate, Record

MOST_ACROSS = 4  # on a phone, a table with more columns is shown one row under another
LONGEST_WORD = 11  # in a table, a longer one may be broken anywhere


class Html(str):
    """Markup, in which all text has been escaped."""


Columns = dict[str, Iterable[object]]  # of a table, by their headings
Block = str | Columns | Iterable[str]


class Page:
    """A report's sections, each a piece of HTML, as they are gathered."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.sections: dict[str, str] = defaultdict(str)
        self.doubts: list[str] = []

    def add(self, section: str, *blocks: Block) -> None:
        """A text becomes a paragraph, a dict a table, and several texts a list."""
        for block in blocks:
            self.sections[section] += _markup(block)


def _markup(block: Block) -> str:
    """A block as HTML, or nothing if it is empty."""
    if isinstance(block, Html):
        return block
    if isinstance(block, str):
        return block and element("p", block)
    if isinstance(block, dict):
        return _table(block)
    items = "".join(element("li", text) for text in block)
    return items and f"<ul>\n{items}</ul>\n"


def element(tag: str, text: object) -> Html:
    return Html(f"<{tag}>{escape(str(text))}</{tag}>\n")


def _table(columns: Columns) -> str:
    """Each cell knows its heading, for a phone."""
    body = ""
    for row in zip(*columns.values(), strict=True):
        body += "<tr>"
        for name, value in zip(columns, row, strict=True):
            body += f'<td data-label="{escape(name)}">{_cell(value)}</td>'
        body += "</tr>\n"
    headings = "".join(f"<th>{_cell(name)}</th>" for name in columns)
    width = "wide" if len(columns) > MOST_ACROSS else "narrow"
    return body and f'<table class="{width}"><thead><tr>{headings}</tr></thead>{body}</table>\n'


def _cell(value: object) -> str:
    if isinstance(value, Estimate):
        return f"{_cell(float(value.value))} <small>{value.interval}</small>"
    if isinstance(value, float) and math.isnan(value):
        return ""
    if isinstance(value, float):
        return f"{value:z,.2f}" if abs(value) < 1000 else f"{value:,.0f}"
    is_long = any(len(word) > LONGEST_WORD for word in str(value).split())
    return element("span", value) if is_long else escape(str(value))


def picture(figure: Figure, caption: str) -> Html:
    """A figure as SVG, which stays sharp in print and when enlarged. The figure is closed."""
    buffer = io.BytesIO()
    with_fonts(figure).savefig(buffer, format="svg", metadata={"Date": None})
    plt.close(figure)
    source = "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
    image = f'<img src="{source}" alt="{escape(caption)}">'
    return Html(f"<figure>{image}{element('figcaption', caption)}</figure>\n")


def and_list(names: Iterable[object]) -> str:
    """Such as "a, b and c"."""
    *first, last = [str(name) for name in names] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def sentence(text: str) -> str:
    """A line of a summary as a sentence. It must not start with a user's name."""
    return text[0].upper() + text[1:].removesuffix(".") + "."


def p_value(p: float) -> str:
    if math.isnan(p):
        return "no p-value"
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
