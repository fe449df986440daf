"""Coding a target and its sources alike, so that their rows can be compared."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from lcd.data.codebook import all_value_labels
from lcd.data.column import check_spellings
from lcd.data.encoding import check_table, code_table, warn_of_non_answers
from lcd.data.labels import as_in
from lcd.data.missing import Missing
from lcd.data.sampling import Sampling, Weights
from lcd.data.scales import Order, on_scales
from lcd.data.table import Data, Labels, Table, check_known, column_names
from lcd.data.warning import errors_in, warn
from lcd.names import Name, listing, ordered

Sources: TypeAlias = Data | Sequence[Data] | Mapping


def encode_together(
    target: Data,
    sources: Sources,
    *,
    counts: Name | None = None,
    missing: Missing = (),
    weights: Weights = None,
    scales: bool = False,
    order: Order = None,
) -> tuple[Table, dict[str, Table]]:
    """Code a target and its sources alike, matching columns by name and categories by label.

    A source keeps those of the target's columns that it answers, and may have no rows. Its
    other columns are not looked at. A column's categories are those that any table shows.
    ``weights`` are the target's. With ``scales`` each column is read as a scale, whose order
    any of the tables may state.
    """
    if isinstance(sources, Table) or getattr(sources, "ndim", 0) == 2:
        sources = [sources]
    if not isinstance(sources, Mapping):
        sources = {f"source {i}": source for i, source in enumerate(sources, start=1)}
    given = [target, *sources.values()]
    if counts is not None and not any(counts in column_names(data) for data in given):
        check_known([counts], column_names(target))

    def sampling(data: Data, its_weights: Weights = None) -> Sampling:
        return Sampling(counts if counts in column_names(data) else None, its_weights)

    def read(table: Table, data: Data) -> Table:
        if scales:
            return on_scales(table, order, all_value_labels(data), checked=data is target)
        warn_of_non_answers(table, data)
        return table

    own = code_table(target, None, sampling(target, weights), missing)
    check_table(own, given, missing)
    own = read(own, target)
    shared = dict(own.labels_of)
    tables = {}
    for key, source in sources.items():
        with errors_in(f"In {key!r}"):
            columns = set(own.names).intersection(column_names(source))
            table = code_table(source, columns, sampling(source), missing)
            table = _spelled_as(shared, read(table, source))
            for name, theirs in table.labels_of.items():
                check_spellings(name, shared[name] + theirs)
                _check_comparable(name, own.labels_of[name], theirs, key)
                if not set(theirs) <= set(shared[name]):
                    shared[name] = ordered({*shared[name], *theirs})
        tables[str(key)] = table

    stated = _stated_orders([*tables.values(), own], shared) if scales else {}
    shared |= stated

    def recoded(table: Table) -> Table:
        table = table.relabelled([shared[name] for name in table.names])
        if scales:
            return on_scales(replace(table, stated=frozenset(stated)), order, {}, checked=False)
        return table

    return recoded(own), {key: recoded(table) for key, table in tables.items()}


def common_columns(key: str, source: Table, target: Table) -> Table:
    """The source with only those columns that the target has."""
    common = set(source.names) & set(target.names)
    if not common:
        raise ValueError(
            f"{key!r} shares no column with the target, which has {listing(target.names)}. "
            "Columns are matched by name."
        )
    return source.select(common)


def _spelled_as(known: Mapping[Name, Labels], source: Table) -> Table:
    """The columns that a source answers, with each label written as it is already known."""
    if source.n_rows:
        source = source.select(filter(source.labels_of.get, source.names))
    labels = [as_in(known[name], own) for name, own in source.labels_of.items()]
    return replace(source, labels=tuple(labels))


def _stated_orders(tables: list[Table], shared: Mapping[Name, Labels]) -> dict[Name, Labels]:
    """Each column's order, from the last table that states it for all the labels."""
    orders = {}
    for table in tables:
        for name, labels in table.labels_of.items():
            if name in table.stated and set(labels) == set(shared[name]):
                orders[name] = labels
    return orders


def _check_comparable(name: Name, ours: Labels, theirs: Labels, source: Hashable) -> None:
    """Labels are matched as they are, so say when two tables seem to use different codes."""
    if set(ours) <= set(theirs) or set(theirs) <= set(ours):
        return
    both = (
        f"Column {name!r} has {listing(theirs)} in the source and {listing(ours)} in the target"
    )
    if set(ours).isdisjoint(theirs) and min(len(ours), len(theirs)) > 1:
        raise ValueError(f"{both}, with no label in common. Recode them alike.")
    warn(
        f"In {source!r}: {both}. Categories are matched by label; check that they agree.",
        quotes=[name],
    )
