"""Names of columns and nodes, and the one order in which we list them."""

import re
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any, TypeVar

Name = Hashable
N = TypeVar("N", bound=Hashable)


@lru_cache(maxsize=2**14, typed=True)  # every graph of a search sorts its nodes
def natural_key(name: Name) -> tuple[Any, ...]:
    """Sort numbers by value, then text as people do: X2 before X10, whatever the case."""
    if isinstance(name, int | float):
        return (0, name)
    parts = re.split(r"([0-9]+)", str(name).casefold())
    return (1, [int(part) if i % 2 else part for i, part in enumerate(parts)], str(name))


def ordered(names: Iterable[N]) -> tuple[N, ...]:
    """The names in natural order, so that no result depends on the order they came in."""
    return tuple(sorted(names, key=natural_key))


def listing(names: Iterable[Name], most: int = 8) -> str:
    """A few names, quoted, for a message."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def commas(names: Iterable[object]) -> str:
    """All the names, as they print, for a summary."""
    return ", ".join(map(str, names))


def latent_names(number: int, columns: Iterable[Name], prefix: str = "L") -> list[str]:
    """L1, L2 and so on, with as many more Ls as it takes to differ from every column."""
    taken = set(map(str, columns))
    names = [f"{prefix}{i + 1}" for i in range(number)]
    while taken.intersection(names):
        names = [prefix + name for name in names]
    return names
