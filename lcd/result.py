"""What every result has: a record of its call, and ways to show and save itself.

A result is plain data. ``lcd.display`` and ``lcd.storage`` read it from above, and it knows
them only as :class:`Outputs`.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

from lcd.names import Name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FilePath = str | os.PathLike
NamePairs = Iterable[tuple[Name, Name]]

BY_COLUMN = ("missing", "order")  # the options that may hold each column's labels


class Estimate(NamedTuple):
    """A number with its 95% interval. The number is NaN if only the interval is known."""

    value: float
    lower: float
    upper: float

    @property
    def interval(self) -> str:
        return (
            "not known" if math.isnan(self.lower) else f"{self.lower:z.2f} to {self.upper:z.2f}"
        )

    def __str__(self) -> str:
        return (
            self.interval if math.isnan(self.value) else f"{self.value:z.2f} ({self.interval})"
        )


@dataclass(frozen=True)
class Record:
    """The call and its settings in words, the table's questions and size, and the warnings.

    ``codebook`` has the value ``labels`` and the ``missing`` codes of the table's file, if any.
    """

    call: str = ""
    version: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)
    questions: Mapping[Name, str] = field(default_factory=dict)
    n_given: int | None = None
    warnings: tuple[str, ...] = ()
    codebook: Mapping[str, Mapping[Hashable, Any]] = field(default_factory=dict)

    def label(self, name: Name) -> str:
        """A column's name with its question, if it has one."""
        return f"{name}: {self.questions[name]}" if name in self.questions else str(name)

    def only(self, columns: Collection[Name]) -> Record:
        """Without the question and the codes of any other column."""
        codebook = {part: of_columns(own, columns) for part, own in self.codebook.items()}
        return replace(self, questions=of_columns(self.questions, columns), codebook=codebook)


def of_columns(by_column: Any, columns: Collection[Name]) -> Any:
    """A dict by column, with only these columns. An option for every column stays as it is."""
    if not isinstance(by_column, Mapping):
        return by_column
    return {name: value for name, value in by_column.items() if name in columns}


if TYPE_CHECKING:

    class Outputs(Protocol):
        """The ways to show and save a result. ``lcd/__init__.py`` installs them."""

        def figure(self, result: Result) -> Figure: ...
        def html(self, result: Result) -> str: ...
        def report(self, result: Result, path: FilePath, *options: Any) -> None: ...
        def save(self, result: Result, path: FilePath) -> None: ...


class Result:
    """Base class of graphs and of the methods' results."""

    record = Record()
    outputs: ClassVar[Outputs]

    @property
    def used_columns(self) -> tuple[Name, ...]:
        """The columns that it describes. Its file and report have only the names of others."""
        return ()

    @property
    def doubts(self) -> list[str]:
        """Each reason to distrust it, as a sentence, but for the doubts about single edges."""
        return []

    def plot(self) -> Figure:
        """Draw the result. Call ``savefig`` on the figure for an SVG, PNG or PDF file."""
        return self.outputs.figure(self)

    def save(self, path: FilePath) -> None:
        """Write the result, without the rows behind it, as JSON that :func:`lcd.load` opens.

        If the writing is interrupted, an older file of that name stays whole.
        """
        self.outputs.save(self, path)

    def report(
        self,
        path: FilePath,
        *,
        title: str | None = None,
        effects: NamePairs | None = None,
        comparisons: Iterable[Result] = (),
    ) -> None:
        """Write one HTML page that needs no other file, for a reader who has no Python.

        It has the question, the answer, the graph, the doubts, what each latent and state
        means, the fit, and a paragraph of method with its citations. The title is by default
        the question.

        For a latent model, ``effects`` lists the pairs ``(cause, outcome)`` to report in full.
        By default the graph's strongest edges get a sentence each. ``comparisons`` are what
        ``model.compare`` and ``graph.compare`` returned, to be reported too.
        """
        self.outputs.report(self, path, title, effects, comparisons)

    def with_record(self, record: Record) -> Self:
        """Note which call made this result, and return it."""
        object.__setattr__(self, "record", record)  # results are frozen
        return self

    def _summary(self) -> str:
        return object.__repr__(self)

    def __repr__(self) -> str:
        """The summary, and under it the question behind each column that it names."""
        summary = self._summary()
        legend = [
            self.record.label(name)
            for name in self.record.questions
            if re.search(rf"(?<!\w){re.escape(str(name))}(?!\w)", summary)
        ]
        if not legend:
            return summary
        return "\n  ".join([f"{summary}\nquestions", *legend])

    def _repr_html_(self) -> str:
        return self.outputs.html(self)
