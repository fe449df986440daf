"""From the table that a user has to a Table of checked, coded columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lcd.data.codebook import all_value_labels
from lcd.data.column import code_categories, is_ordered
from lcd.data.missing import Missing, non_answers, warn_of_taking, warn_of_unmatched
from lcd.data.numbers import (
    code_numbers,
    is_measurement,
    ranges,
    read_measurements,
)
from lcd.data.sampling import Sampling, Weights
from lcd.data.scales import Order, on_scales
from lcd.data.table import (
    Data,
    Labels,
    Table,
    as_frame,
    check_columns,
    check_known,
    column_names,
)
from lcd.data.warning import warn
from lcd.names import Name, listing, ordered

COUNT_NAMES = {"count", "counts", "freq", "frequency", "n"}


def encode(
    data: Data,
    columns: Iterable[Name] | None = None,
    *,
    counts: Name | None = None,
    missing: Missing = (),
    weights: Weights = None,
    units: Weights = None,
    strata: Weights = None,
    numbers: Iterable[Name] = (),
) -> Table:
    """Check and code categorical columns.

    Parameters
    ----------
    data
        A DataFrame, or a 2-D array whose columns are then named 0, 1, 2 and so on.
    columns
        The columns to use. Others are not looked at. By default, all.
    counts
        For a frequency table, the column that says how often each line occurs.
    missing
        Labels that mean "no answer", such as ``[-9, "refused"]``, or a dict of them by column.
        NaN, None and blank text always do.
    weights
        Survey weights: a column's name, or a number for each line. Only their ratios matter.
    units, strata
        The primary sampling units, such as villages, and the strata in which they were drawn:
        a column's name, or a label for each line. Each stratum needs two units or more.
    numbers
        Columns that may hold a measurement, such as age. One with more than 20 different
        numbers is cut into 20 ranges with equal shares of the rows.

    Examples
    --------
    >>> tally = pd.DataFrame({"smokes": ["no", "yes", "refused"], "people": [70, 25, 5]})
    >>> table = encode(tally, counts="people", missing="refused")
    >>> table.labels, table.contingency(["smokes"]).tolist()
    ((('no', 'yes'),), [70, 25])
    """
    table = code_table(
        data, columns, Sampling(counts, weights, units, strata), missing, numbers
    )
    check_table(table, [data], missing)
    warn_of_non_answers(table, data)
    return table


def encode_scales(
    data: Data,
    columns: Iterable[Name] | None,
    order: Order,
    *,
    missing: Missing = (),
    numbers: Iterable[Name] = (),
    nominal: Collection[Name] = (),
    counts: Name | None = None,
    **design: Weights,
) -> Table:
    """As ``encode``, with every column but the ``nominal`` ones read as a scale."""
    table = code_table(data, columns, Sampling(counts, **design), missing, numbers)
    check_table(table, [data], missing)
    if isinstance(data, Table) and order is None:
        nominal = {*nominal, *table.stated}  # their scales are settled
    return on_scales(table, order, all_value_labels(data), nominal)


def code_table(
    data: Data,
    columns: Iterable[Name] | None,
    sampling: Sampling,
    missing: Missing,
    numbers: Iterable[Name] = (),
) -> Table:
    """Code the columns. What only looks like no answer is still a category."""
    names = _variables(data, columns, sampling)
    if isinstance(data, Table):
        if any(given is not None for given in sampling[1:]):
            raise ValueError("A Table has its weights already. Give them to encode instead.")
        return data if columns is None else data.select(names)

    frame = as_frame(data)
    lines = sampling.lines(frame)
    counted = lines.counts > 0
    if not counted.all():  # a line of nobody gives no category
        frame = frame[counted]
    measured = [x for x in numbers if x in names and is_measurement(frame[x], missing)]
    if sampling.counts is None:
        _warn_of_tally(frame, names)

    codes = np.full((len(counted), len(names)), -1, dtype=np.int16, order="F")
    labels: dict[Name, Labels] = {}
    off_scale = {}
    for j, name in enumerate(names):
        if name in measured:
            values, gaps = read_measurements(frame[name], missing)
            if gaps:
                off_scale[name] = gaps
            labels[name] = cut = ranges(values, lines.counts[counted])
            codes[counted, j] = code_numbers(values, cut)
        else:
            people = lines.headcounts[counted]
            codes[counted, j], labels[name] = code_categories(frame[name], people, missing)

    # A person who answered only other columns is a row with missing answers, not a blank.
    is_person = codes.max(axis=1, initial=-1) >= 0
    others = frame.drop(columns=[*names, *sampling.columns(data)])
    is_person[counted] |= others.notna().to_numpy(bool).any(axis=1)

    stated = frozenset(name for name in names if is_ordered(frame[name]))
    table = lines.with_codes(names, labels.values(), codes).rows(is_person)
    return replace(table, stated=stated, off_scale=off_scale)


def check_table(table: Table, given: Sequence[Data], missing: Missing) -> None:
    """Refuse an empty table, and a declaration by column that fits none that was ``given``."""
    if table.n_rows == 0:
        raise ValueError("The table is empty: no row has an answer, or all weights are zero.")
    frames = [as_frame(data) for data in given if not isinstance(data, Table)]
    present = set().union(*map(column_names, given))
    if frames and isinstance(missing, Mapping):
        if present.isdisjoint(missing):
            check_known(missing, column_names(given[0]))
        if unknown := ordered(missing.keys() - present):
            warn(f"missing names {listing(unknown)}, which is no column. Check the spelling.")
    warn_of_unmatched(frames, missing)


def warn_of_non_answers(table: Table, data: Data) -> None:
    """Name the labels that look like no answer, where the columns are not read as scales."""
    if not isinstance(data, Table):  # which has had its warnings
        texts = all_value_labels(data)
        suspects = {x: non_answers(table.labels_of[x], texts.get(x, {})) for x in table.names}
        warn_of_taking(suspects, as_missing=False)
        warn_of_taking(table.off_scale, as_missing=True)


def _variables(
    data: Data, columns: Iterable[Name] | None, sampling: Sampling
) -> tuple[Name, ...]:
    """The names of the columns to code, in order."""
    present = column_names(data)
    roles = sampling.columns(data)
    if columns is None:
        columns = [name for name in present if name not in roles]
    wanted = [columns] if isinstance(columns, str) else list(columns)
    check_columns(wanted, present)
    for name in wanted:
        # Strata may well be variables too, as when countries are compared.
        if roles.get(name) in ("counts", "weights"):
            raise ValueError(
                f"Column {name!r} holds the {roles[name]}, so it cannot be a variable."
            )
    return ordered(wanted)


def _warn_of_tally(frame: pd.DataFrame, names: Sequence[Name]) -> None:
    for name in names:
        may_count = str(name).casefold() in COUNT_NAMES and len(names) > 1 and len(frame) > 3
        if may_count and not frame.duplicated(set(names) - {name}).any():
            warn(
                f"This looks like a frequency table, but column {name!r} is taken as a "
                "variable. If it says how often each line occurs, name it as the counts.",
                see=["counts"],
            )
