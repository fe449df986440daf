"""Names, edges and tiers as a user gives them."""

from collections.abc import Iterable, Mapping, Set
from types import EllipsisType

from lcd.names import Name

Edges = Iterable[tuple[Name, Name]]
Tiers = Iterable[Iterable[Name] | EllipsisType]


def name_set(names: Iterable[Name]) -> set[Name]:
    """Some names, or one that stands alone."""
    return {names} if isinstance(names, str) else set(names)


def read_edges(edges: Edges, argument: str) -> list[tuple[Name, Name]]:
    """The edges as a list of pairs, or an error that names ``argument``."""
    refusal = (
        f"{argument} must be a list of (cause, effect) pairs, such as "
        f"[('smoke', 'lung')], not {edges!r}."
    )
    if not _is_collection(edges):
        raise ValueError(refusal)
    pairs = []
    for edge in edges:
        ends = tuple(edge) if _has_order(edge) else ()
        if len(ends) != 2:
            raise ValueError(refusal)
        pairs.append(ends)
    return pairs


def read_tiers(tiers: Tiers) -> list[list[Name]]:
    """The tiers as lists, in which a bare ``...`` is a tier of its own."""
    if _has_order(tiers):
        groups = [[...] if tier is ... else tier for tier in tiers]
        if all(map(_is_collection, groups)):
            return [list(group) for group in groups]
    raise ValueError(
        "tiers must be a list of lists of columns, earliest first, such as "
        f"[['age', 'sex'], ['pay']], not {tiers!r}."
    )


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _has_order(value: object) -> bool:
    return _is_collection(value) and not isinstance(value, Set)
