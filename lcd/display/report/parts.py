"""The pieces of a report. All text goes through here, and is escaped here."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from lcd.display.text import with_fonts


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>\n"


def heading(text: str) -> str:
    return f"<h3>{escape(text)}</h3>\n"


def verbatim(text: str) -> str:
    return f"<pre>{escape(text)}</pre>\n"


def bullets(texts: Iterable[str]) -> str:
    items = "".join(f"<li>{escape(text)}</li>\n" for text in texts)
    return items and f"<ul>\n{items}</ul>\n"


def table(rows: Iterable[Sequence[Any]], header: Sequence[Any]) -> str:
    def line(cells: Sequence[Any], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(_cell(x))}</{tag}>" for x in cells) + "</tr>\n"

    body = "".join(line(row, "td") for row in rows)
    whole = f"<table>\n<thead>{line(header, 'th')}</thead>\n{body}</table>"
    return body and f'<div class="wide">{whole}</div>\n'


def frame(values: pd.DataFrame, index: Any = None) -> str:
    """A DataFrame, with its index as a first column if that is given a heading."""
    header = [index] * (index is not None) + list(values.columns)
    return table(values.itertuples(index=index is not None, name=None), header)


def picture(figure: Figure, caption: str) -> str:
    """A figure as SVG, whose text stays sharp in print. The figure is closed."""
    buffer = io.BytesIO()
    with plt.rc_context({"svg.hashsalt": "lcd"}):  # so that one result gives one file
        with_fonts(figure).savefig(buffer, format="svg", metadata={"Date": None})
    plt.close(figure)
    source = "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
    width, caption = round(100 * figure.get_figwidth()), escape(caption)
    return (
        f'<figure style="--width: {width}px"><div class="wide"><img src="{source}" '
        f'alt="{caption}"></div><figcaption>{caption}</figcaption></figure>\n'
    )


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return (
            "" if value != value else f"{value:,.2f}" if abs(value) < 1e3 else f"{value:,.0f}"
        )
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
