"""Columns as scales: which answers lie on each, and in what order from low to high.

The first of these that speaks gives the order: ``order=``, an ordered Categorical (which a
file's value labels become), and the numbers in the labels. It is then *stated*, and never
changed. Other words are sorted by their wording, and the data may put them in another order.

An answer lies off the scale if ``order=`` leaves it out or, with no such word from the user, if
it is a usual way of not answering. It is then taken as missing.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from lcd.data.codebook import ValueLabels, spelling_by
from lcd.data.labels import spelling
from lcd.data.missing import declared, non_answers
from lcd.data.table import Labels, Table, check_known
from lcd.data.warning import DataError
from lcd.data.wording import by_number, by_wording, number_in
from lcd.names import Name, listing, ordered

#: Labels from low to high: one list for every column that has them, or a list for each column.
Order: TypeAlias = Collection[Hashable] | Mapping[Name, Collection[Hashable]] | None
Codebook: TypeAlias = Mapping[Name, ValueLabels]


def read_order(order: Order, columns: Sequence[Name]) -> Labels | dict[Name, Labels] | None:
    """Check the form of ``order=``, and make its lists tuples."""
    if isinstance(order, Mapping):
        check_known(order, columns)
        return {name: _read_list(labels) for name, labels in order.items()}
    return None if order is None else _read_list(order)


def _read_list(given: object) -> Labels:
    is_list = isinstance(given, Iterable) and not isinstance(given, str | set | frozenset)
    labels: Labels = tuple(given) if is_list else ()  # type: ignore[arg-type]
    if len(labels) < 2 or not all(isinstance(label, Hashable) for label in labels):
        raise ValueError(
            f"order has {given!r} where it needs a list of two or more labels from low to "
            "high, such as ['never', 'sometimes', 'always']. For several scales, give a dict "
            "by column."
        )
    if len(set(map(spelling, labels))) < len(labels):
        raise ValueError(f"order lists a label twice in {given!r}. Name each label once.")
    return labels


def on_scales(
    table: Table,
    order: Order,
    codebook: Codebook,
    nominal: Collection[Name] = (),
    *,
    checked: bool = True,
) -> Table:
    """The table with each column's labels from low to high, and no answer off its scale.

    The ``nominal`` columns stay as they are. If ``checked``, ``order`` must fit this table.
    """
    scales = dict(table.labels_of)
    columns = {name: labels for name, labels in scales.items() if name not in nominal}
    listed = _listed_scales(order, columns, codebook, checked) if order else {}

    how_common = Counter(map(frozenset, columns.values()))
    stated = {*table.stated, *listed}
    off_scale = dict(table.off_scale)
    for name, labels in columns.items():
        # Of 1, 2, 3, 4, 5 and 7, the 7 is no code if most such columns also have a 6.
        fuller = [others for others in how_common if others > set(labels)]
        whole = max([frozenset(labels), *fuller], key=how_common.__getitem__)
        off = _off_scale(whole, codebook.get(name, {}))
        scale = listed.get(name, [label for label in labels if label not in off])
        if name not in stated:
            numbered = by_number(scale)
            scale = numbered or by_wording(ordered(scale))
            if numbered:
                stated.add(name)
        scales[name] = tuple(scale)
        if left_out := [label for label in labels if label not in scale]:
            off_scale[name] = (*off_scale.get(name, ()), *left_out)
    if scales != table.labels_of:
        table = table.relabelled(list(scales.values()))
    return replace(table, stated=frozenset(stated), off_scale=off_scale)


def _off_scale(labels: Collection[Hashable], texts: ValueLabels) -> list[Hashable]:
    found = non_answers(labels, texts)
    return found if len(labels) - len(found) >= 2 else []  # of two answers, both are real


def _listed_scales(
    order: Order, columns: Mapping[Name, Labels], codebook: Codebook, checked: bool
) -> dict[Name, list[Hashable]]:
    """For each column that ``order`` speaks of, its own spelling of the listed labels.

    If ``checked``, refuse an order that is for other labels, or that seems to misspell one.
    """
    scales = {}
    left_out = {}  # by column: what is not listed, though it looks like an answer
    answered: set[Hashable] = set()
    for name, labels in columns.items():
        texts = codebook.get(name, {})
        own = {spelling_by(texts, label): label for label in labels}
        matched = [x for x in declared(name, order) if spelling_by(texts, x) in own]
        scale = [own[spelling_by(texts, x)] for x in matched]
        rest = [x for x in labels if x not in scale + _off_scale(labels, texts)]
        n_numbers = sum(number_in(label) is not None for label in rest)
        # One list is for the columns that it mostly covers: 1 to 5 is not for 1 to 7.
        covers = len(scale) > max(len(rest), 1) and n_numbers <= 1
        if name in order if isinstance(order, Mapping) else covers:
            left_out[name] = rest
            answered.update(matched)
            if scale:
                scales[name] = scale

    if checked and not left_out and not isinstance(order, Mapping):
        raise ValueError(
            f"No column has the labels that order lists: {listing(order or ())}. Check the "
            "spelling, or give the order by column."
        )
    for name, rest in left_out.items():
        unused = [x for x in declared(name, order) if x not in answered or name not in scales]
        if checked and rest and unused:
            raise DataError(
                f"order lists {listing(unused)}, which nobody answered in column {name!r}, and "
                f"leaves out {listing(rest)}. Check the spelling. If that means no answer, "
                "declare it as missing.",
                see=["missing"],
            )
    return scales
