"""The one kind of warning that lcd gives."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_heard: ContextVar[tuple[list[str], ...]] = ContextVar("heard", default=())
_muted: ContextVar[tuple[str, ...]] = ContextVar("muted", default=())


class DataWarning(UserWarning):
    """The call went ahead, but there is something about the data that you should know."""


def warn(message: str) -> None:
    """Give a DataWarning that points at the caller's own line, not into lcd."""
    if message.startswith(_muted.get()):
        return
    for messages in _heard.get():
        messages.append(message)
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("lcd."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


@contextmanager
def listening() -> Iterator[list[str]]:
    """Keep a copy of each warning given inside, whatever the user's filters do with it."""
    messages: list[str] = []
    token = _heard.set((*_heard.get(), messages))
    try:
        yield messages
    finally:
        _heard.reset(token)


@contextmanager
def silenced(opening: str = "") -> Iterator[None]:
    """Give no warning that opens so, for a fit that the user did not ask for."""
    token = _muted.set((*_muted.get(), opening))
    try:
        yield
    finally:
        _muted.reset(token)
