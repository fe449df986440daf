"""The ``lcd`` command: read a file, call one function, print."""

import csv
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import lcd
from lcd.cli.arguments import FIGURES, METHOD_OPTIONS, names_in, parser
from lcd.cli.latent import clusters_in, run_latent
from lcd.cli.report import to_json
from lcd.data.files import check_no_stray_line, read_table
from lcd.data.table import check_known

__all__ = ["main"]

# The library's messages name a remedy; these are the flags that carry it out.
FLAGS = {
    "drop it": "--drop",
    "drop the columns": "--drop",
    "declare it as missing": "--missing",
    "name it as the counts": "--counts",
    "give them as weights": "--weights",
    "list it in observed": "--observed",
    "give it in clusters": "--cluster",
    "pure=false": "--impure",
}
OPTIONS = {"pure=False": "--impure", "hierarchy=True": "--hierarchy"}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    args = parser().parse_args(argv)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", lcd.DataWarning)
            figures = [args.figure, getattr(args, "effect_figure", None)]
            for path in filter(None, figures):
                _check_figure(path)
            results = _run(args)
            for path, result in zip(figures, results, strict=False):
                if path:
                    result.plot().savefig(path, dpi=200, bbox_inches="tight")
    except (ValueError, OSError) as error:
        print(f"lcd: error: {_one_line(error)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("lcd: interrupted", file=sys.stderr)
        return 130
    notes = list(dict.fromkeys(_one_line(warning.message) for warning in caught))
    for note in notes:
        print(f"lcd: warning: {note}", file=sys.stderr)
    text = "\n\n".join(map(repr, results))
    for option, flag in OPTIONS.items():
        text = text.replace(f"Try {option}.", f"Try {flag}.")
    print(to_json(args, results, notes) if args.json else text)
    return 0


def _check_figure(path: Path) -> None:
    if path.suffix.lower() not in FIGURES:
        raise ValueError(f"The name of the figure must end in one of {', '.join(FIGURES)}.")
    if not path.parent.is_dir():
        raise ValueError(f"There is no folder {path.parent} for the figure.")


def _run(args: Namespace) -> list[Any]:
    """The method's result, and then the answers to any questions put to it."""
    options = {name: getattr(args, name) for name in METHOD_OPTIONS if name in args}
    options = {name: value for name, value in options.items() if value is not None}
    table = _load(args.file, args, is_source=False)
    if "tiers" in options:
        options["tiers"] = [... if t == ["..."] else names_in(t, table) for t in args.tiers]
    paths = getattr(args, "sources", None) or []
    if len({path.resolve() for path in [args.file, *paths]}) <= len(paths):
        raise ValueError("A file is given twice, so its rows would count double.")
    sources = {str(path): _load(path, args, is_source=True) for path in paths}
    if args.command == "latent":
        return run_latent(args, table, sources, options)
    if args.command == "groups":
        return [
            lcd.compare_groups(table, args.by, clusters=clusters_in(args, table), **options)
        ]
    if args.command == "classes":
        return [lcd.latent_classes(table, **options)]
    if args.command == "ges":
        return [lcd.ges(table, **options)]
    if "version" in options and args.method != "ktl-weges":
        raise ValueError("--year is for --method ktl-weges.")
    method: Any = lcd.ktl_weges if args.method == "ktl-weges" else lcd.transfer_ges
    return [method(table, sources, **options)]


def _load(path: Path, args: Namespace, *, is_source: bool) -> pd.DataFrame:
    """The chosen columns of a file. A source need not have every column that is named."""
    try:
        table = read_table(
            path,
            encoding=args.encoding,
            separator=args.separator,
            sheet=args.sheet,
            skip_rows=args.skip_rows,
        )
        if table.shape[1] < 2 and not is_source:
            raise ValueError("Found only one column. If there are more, give --separator.")
        keep, drop = names_in(args.columns, table), names_in(args.drop, table)
        if not is_source:
            check_known(keep + drop, list(table))
        numbers = [args.counts, getattr(args, "weights", None), getattr(args, "by", None)]
        numbers += names_in(getattr(args, "observed", []), table)
        wanted = table.columns.isin([*keep, *numbers]) if keep else True
        table = table.loc[:, wanted & ~table.columns.isin(drop)]
        check_no_stray_line(table.loc[:, ~table.columns.isin(numbers)])
    except UnicodeError:
        raise ValueError(
            f"{path} is not {args.encoding} text. Give its encoding: --encoding cp1252 is "
            f"usual for Excel's CSV, and --encoding utf-16 for its Unicode text."
        ) from None
    except (ValueError, LookupError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    return table


def _one_line(problem: object) -> str:
    if isinstance(problem, OSError) and problem.filename:
        problem = f"{problem.filename}: {problem.strerror}."
    text = " ".join(str(problem).splitlines())
    flags = sorted({flag for remedy, flag in FLAGS.items() if remedy in text.lower()})
    return text + "".join(f" (See {flag}.)" for flag in flags)
