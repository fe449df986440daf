"""From the files and the flags that describe them to the tables that a method takes."""

import re
from argparse import Namespace
from collections import defaultdict
from collections.abc import Hashable
from itertools import chain
from pathlib import Path

import pandas as pd

from lcd.cli.arguments import UTF_8, names_in
from lcd.data import Missing, Order, as_number, check_known, warn
from lcd.data.files import NOT_TEXT, read_table
from lcd.data.labels import distinct_texts, spelling
from lcd.data.missing import warn_of_taking
from lcd.data.numbers import bins, code_numbers, ranges, read_measurements
from lcd.data.sampling import read_counts
from lcd.data.stray_lines import check_no_stray_line
from lcd.data.survey_tools import bookkeeping
from lcd.data.warning import errors_in
from lcd.names import Name, listing

N_BINS = 4  # by default
MOST_BINS = 10  # a larger number is probably meant as a cut


def open_table(path: Path, args: Namespace, as_text: bool = False) -> pd.DataFrame:
    encoding = None if args.encoding == UTF_8 else args.encoding  # SPSS files state their own
    with errors_in(path):
        return read_table(path, encoding, args.separator, args.sheet, args.skip_rows, as_text)


def chosen_columns(path: Path, args: Namespace) -> pd.DataFrame:
    """The chosen columns of a file. A source need not have every column that is named."""
    table = open_table(path, args)
    keep = names_in(args.columns, table)
    drop = names_in(args.drop, table)
    with errors_in(path):
        if path == args.file:
            if table.shape[1] < 2:
                is_text = not path.name.lower().endswith(NOT_TEXT)
                advice = "If there are more, give --separator" if is_text else "Add more"
                raise ValueError(f"Found only one column. {advice}.")
            check_known(keep + drop, list(table))
        roles = [args.counts, args.weights, args.units, args.strata, args.by]
        roles += [*names_in(args.observed or [], table), *_cuts(args, table)]
        own = [name for name in bookkeeping(table) if name not in roles + drop]
        if keep:
            drop += [name for name in table if name not in keep + roles]
        elif len(own) > 1:
            warn(f"Setting aside the survey tool's own columns: {listing(own, 3)}.")
            drop += own
        table = table.drop(columns=drop, errors="ignore")
        check_no_stray_line(table.drop(columns=roles, errors="ignore"))
    return table


def read_missing(words: list[str], tables: list[pd.DataFrame]) -> Missing:
    """``--missing`` as the methods take it."""
    shared, by_column = _labels(words, tables)
    return {name: shared + by_column[name] for name in chain(*tables)} if by_column else shared


def read_orders(words: list[str], table: pd.DataFrame) -> Order:
    """``--order`` as the methods take it. Each column finds its own labels in a shared list."""
    shared, by_column = _labels(words, [table])
    if shared and by_column:
        raise ValueError("Give --order with NAME= for every scale, or for none.")
    return shared or dict(by_column)


def _labels(
    words: list[str], tables: list[pd.DataFrame]
) -> tuple[list[str], dict[Name, list[str]]]:
    """The labels that a flag gives for every column, and those that NAME= gives for one.

    Commas may join them. But a text that somebody answered is a label, whatever marks it has.
    """
    answers: set[Hashable] = set()
    if re.search("[,=]", "".join(words)):
        for table in tables:
            for _, column in table.items():
                answers.update(map(spelling, distinct_texts(column)))

    def split(text: str, marks: str) -> list[str]:
        return [text] if spelling(text) in answers else re.split(marks, text)

    shared = []
    by_column: dict[Name, list[str]] = defaultdict(list)
    for word in words:
        for part in split(word, r",\s*(?=[^,]*=)"):  # as in a=7,8,b=9
            name, *labels = split(part, r"(?<![ <>])=")  # but not in "1 = no" or ">=5"
            if labels:
                check_known([name], list(chain(*tables)))
                by_column[name] += split("=".join(labels), r"\s*,\s*")
            else:
                shared += split(part, r"\s*,\s*")
    return shared, by_column


def binned(args: Namespace, tables: list[pd.DataFrame], missing: Missing) -> list[pd.DataFrame]:
    """Cut the measurements that ``--bin`` names. The first table sets the cuts for all."""
    first = tables[0]
    for name, cuts in _cuts(args, first).items():
        check_known([name], list(first))
        numbers, _ = read_measurements(first[name], missing)
        if isinstance(cuts, int):
            people = read_counts(first, args.counts if args.counts in first else None)
            counted = people > 0
            cuts = [one.low for one in ranges(numbers[counted], people[counted], cuts)[1:]]
        labels = bins(numbers, cuts)
        for table in tables:
            if name in table:
                numbers, gaps = read_measurements(table[name], missing)
                warn_of_taking({name: gaps}, as_missing=True)
                codes = code_numbers(numbers, labels)
                table[name] = pd.Categorical.from_codes(codes, labels, ordered=True)
    return tables


def _cuts(args: Namespace, table: pd.DataFrame) -> dict[str, int | list]:
    """For each column that ``--bin`` names, the number of bins or the cuts between them."""
    found: dict[str, int | list] = {}
    for word in args.bin:
        name, mark, text = word.rpartition("=")
        cuts = [as_number(part) for part in text.removesuffix(",").split(",")]
        if word in table or not mark:
            found |= dict.fromkeys(names_in([word], table), N_BINS)
        elif text.isdecimal() and 2 <= int(text) <= MOST_BINS:
            found[name] = int(text)
        elif not text.isdecimal() and None not in cuts:
            found[name] = cuts
        else:
            raise ValueError(
                f"--bin {word} is not understood. Give 2 to {MOST_BINS} bins, as in {name}=3, "
                f"or the cuts, as in {name}=30,50. One cut needs its comma: {name}=65,"
            )
    return found
