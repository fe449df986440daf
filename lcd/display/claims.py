"""Holding a chapter's text to its code, without stopping a reader who experiments."""

import inspect
import linecache
import sys


def claim(holds: object) -> None:
    """Check something that the text says. If it is false, say so, and carry on.

    The note goes to standard error, and the book does not build if a chapter writes there.

    Examples
    --------
    >>> claim(1 + 1 == 2)
    """
    if holds:
        return
    caller = inspect.stack(0)[1]
    last = (caller.positions and caller.positions.end_lineno) or caller.lineno
    source = "".join(linecache.getlines(caller.filename)[caller.lineno - 1 : last])
    print(
        "The text was written for the book's own numbers. With yours, this is not so:",
        source.rstrip(),
        sep="\n",
        file=sys.stderr,
    )
