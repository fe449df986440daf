"""What every result can do: show itself, save itself and report on itself.

This is the one place where a method's code reaches up to ``lcd.display`` and ``lcd.storage``,
and it does so only when asked, so that ``import lcd`` never pays for matplotlib.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from lcd.names import Name
from lcd.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result:
    """Base class of graphs and of the methods' results."""

    _record = Record()

    def plot(self) -> Figure:
        """Draw the result. Call ``savefig`` on the figure for an SVG, PNG or PDF file."""
        from lcd.display.results import figure
        from lcd.display.text import with_fonts

        return with_fonts(figure(self))

    def save(self, path: str | os.PathLike) -> None:
        """Write the result, without the rows behind it, as JSON that :func:`lcd.load` opens.

        If the writing is interrupted, an older file of that name stays whole.
        """
        from lcd.storage import save

        save(self, path)

    def report(
        self,
        path: str | os.PathLike,
        *,
        title: str | None = None,
        effects: Iterable[tuple[Name, Name]] | None = None,
    ) -> None:
        """Write one HTML page that needs no other file, for a reader who has no Python.

        For a latent model, ``effects`` lists the pairs ``(cause, outcome)`` to report. By
        default they are the graph's strongest edges.
        """
        from lcd.display.report import write_report

        write_report(self, path, title, effects)

    def _summary(self) -> str:
        return object.__repr__(self)

    def _with(self, record: Record) -> Self:
        object.__setattr__(self, "_record", record)
        return self

    def __repr__(self) -> str:
        text = self._summary()
        legend = [
            f"{name}: {question}"
            for name, question in self._record.questions.items()
            if re.search(rf"(?<!\w){re.escape(str(name))}(?!\w)", text)
        ]
        return text + "\n  ".join(["\nquestions", *legend]) * bool(legend)

    def _repr_html_(self) -> str:
        from lcd.display.results import html

        return html(self)
