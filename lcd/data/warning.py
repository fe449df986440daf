"""The warnings and errors that lcd gives about data. Code tells them apart by their types."""

import sys
import warnings
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar


class DataWarning(UserWarning):
    """The call went ahead, but there is something about the data that you should know."""

    see: Sequence[str] = ()  # as for DataError
    quotes: Sequence[Hashable] = ()  # the columns whose answers the message gives away


class TooFewRowsWarning(DataWarning):
    """The table is smaller than the method needs."""


class UnmatchedLabelWarning(DataWarning):
    """An option names a label that no answer has."""


class DataError(ValueError):
    """Bad input that an option can mend.

    ``see`` names such options as the command line does, without the dashes in front:
    ``["drop", "skip-rows"]``. The command line then points to those flags.
    """

    def __init__(self, message: str, see: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.see = see


_listeners: ContextVar[tuple[list[DataWarning], ...]] = ContextVar("listeners", default=())
_silenced: ContextVar[tuple[type[DataWarning], ...]] = ContextVar("silenced", default=())


def warn(
    message: str,
    kind: type[DataWarning] = DataWarning,
    see: Sequence[str] = (),
    quotes: Sequence[Hashable] = (),
) -> None:
    """Give a warning that points at the caller's own line, not into lcd.

    A message with labels in it names, in ``quotes``, the columns that each have all of them. A
    result keeps that warning only if it uses one of those.
    """
    if issubclass(kind, _silenced.get()):
        return
    warning = kind(message)
    warning.see = see
    warning.quotes = quotes
    for heard in _listeners.get():
        heard.append(warning)
    frame = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("lcd."):
        frame = frame.f_back
        level += 1
    warnings.warn(warning, stacklevel=level)


@contextmanager
def listening() -> Iterator[list[DataWarning]]:
    """Keep a copy of each warning given inside, whatever the user's filters do with it."""
    heard: list[DataWarning] = []
    token = _listeners.set((*_listeners.get(), heard))
    try:
        yield heard
    finally:
        _listeners.reset(token)


@contextmanager
def silenced(kind: type[DataWarning] = DataWarning) -> Iterator[None]:
    """Give no warning of this kind, as in a fit that the user did not ask for."""
    token = _silenced.set((*_silenced.get(), kind))
    try:
        yield
    finally:
        _silenced.reset(token)


@contextmanager
def errors_in(place: object) -> Iterator[None]:
    """Open the message of any ValueError raised inside with the place, such as a file."""
    try:
        yield
    except ValueError as error:
        raise DataError(f"{place}: {error}", getattr(error, "see", ())) from None
