"""The commands that fit something: read the tables, call the method, write what was asked."""

import inspect
import io
import re
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pandas as pd

import lcd
from lcd.cli.arguments import Options, method_flags, names_in
from lcd.cli.tables import binned, chosen_columns, read_missing, read_orders
from lcd.data.missing import warn_of_unmatched
from lcd.data.warning import UnmatchedLabelWarning, listening, silenced
from lcd.graphs.text import parse, with_names
from lcd.latent import LatentModel
from lcd.names import listing
from lcd.record import kept_warnings
from lcd.result import Result
from lcd.writing import write_whole

#: The call behind each command, or behind each --method of transfer.
METHODS = {
    "latent": "discover_latents",
    "classes": "latent_classes",
    "groups": "compare_groups",
    "ges": "ges",
    "transfer-ges": "transfer_ges",
    "ktl-weges": "ktl_weges",
}
# The options that say which model to look for. The others say how to read and weigh the rows.
SEARCH_OPTIONS = {"n_states", "n_latents", "hierarchy", "required", "forbidden", "tiers"}


def run_discovery(args: Namespace) -> list[Result]:
    """The method's result, and then the answers to any questions that were put to it."""
    method = _method(args)
    with listening() as heard:
        table, options = _inputs(args)
    _check_questions(args, table)
    with silenced(UnmatchedLabelWarning):  # checked before any column was binned
        result = method(table, **options)
        effects = []
        comparisons = []
        if isinstance(result, LatentModel):
            result = result.rename(dict(args.rename or ()))
            effects = [result.effect(cause, outcome) for cause, outcome in args.effects or ()]
            if args.compare is not None:
                comparisons.append(result.compare(_refit(result, args.compare, table, options)))
    if args.expect:
        comparisons.append(result.graph.compare(args.expect))

    settings = {"file": args.file.name, "bin": " ".join(args.bin), **result.record.settings}
    warnings = dict.fromkeys(kept_warnings(heard, result) + result.record.warnings)
    given = {name: value for name, value in settings.items() if value}
    result.with_record(replace(result.record, settings=given, warnings=tuple(warnings)))

    if args.figure:
        _draw(result, args.figure)
    if args.effect_figure:
        _draw(effects[0], args.effect_figure)
    if args.expect_figure:
        _draw(comparisons[-1], args.expect_figure)
    if args.save:
        result.save(args.save)
    if args.report:
        result.report(args.report, effects=args.effects, comparisons=comparisons)
    return [result, *effects, *comparisons]


def _method(args: Namespace) -> Callable:
    """The call to make. Refuse a flag that it does not take."""
    chosen_by = f"--method {args.method}"
    method = getattr(lcd, METHODS.get(args.command) or METHODS[args.method])
    if args.command == "latent" and args.sources:
        chosen_by = "--borrow"
        method = lcd.transfer_latents
    taken = set(inspect.signature(method).parameters)
    if args.method == "ktl-weges":  # whose own weights are those of its sources
        taken = taken - {"weights"} | {"method"}
    for parameter, flag in method_flags(args):
        if parameter not in taken:
            raise ValueError(f"{flag} cannot go with {chosen_by}. Leave one of them out.")
    return method


def _inputs(args: Namespace) -> tuple[pd.DataFrame, Options]:
    """The table, and the method's other arguments."""
    options = {parameter: getattr(args, parameter) for parameter, _ in method_flags(args)}
    paths = [args.file, *(args.sources or ())]
    if len(set(map(Path.resolve, paths))) < len(paths):
        raise ValueError("A file is given twice, so its rows would count double.")
    tables = [chosen_columns(path, args) for path in paths]
    missing = read_missing(args.missing or [], tables)
    warn_of_unmatched(tables, missing)
    table, *sources = binned(args, tables, missing)

    # Any flag may use a latent's new name, but the method knows only the old one.
    old_name = {new: old for old, new in args.rename or ()}
    for key in options.keys() & {"required", "forbidden", "tiers"}:
        options[key] = [_old_names(words, table, old_name) for words in options[key]]
    if args.graph is not None:
        options["graph"] = with_names(args.graph, old_name)
    if args.missing:
        options["missing"] = missing
    if args.order:
        options["order"] = read_orders(args.order, table)
    if args.observed:
        options["observed"] = names_in(args.observed, table)
    if args.clusters:
        options["clusters"] = {name: names_in(own, table) for name, *own in args.clusters}
        if len(options["clusters"]) < len(args.clusters):
            raise ValueError(
                "Two clusters have one name. Start each --cluster with a new name."
            )
    if sources:
        options["sources"] = dict(zip(map(str, args.sources), sources, strict=True))
        options.pop("method", None)
    return table, options


def _old_names(words: list[str], table: pd.DataFrame, old_name: dict[str, str]) -> object:
    if words == ["..."]:
        return ...
    return [old_name.get(name, name) for name in names_in(words, table)]


def _check_questions(args: Namespace, table: pd.DataFrame) -> None:
    """Refuse, before the fit, a question that no model of this table can answer."""
    if args.effect_figure and len(args.effects or ()) != 1:
        raise ValueError("--effect-figure draws one effect. Give --effect once.")
    if args.expect_figure and not args.expect:
        raise ValueError("--expect-figure draws the comparison with --expect. Give that too.")
    if args.method == "tensor-rank" and (args.effects or args.compare or args.rename):
        raise ValueError(
            "--effect, --compare and --rename need a fitted model. Use the default method."
        )
    if args.sources and args.compare:
        raise ValueError("--compare cannot go with --borrow. Leave one of them out.")

    known = [name for name, *_ in args.clusters or ()]
    known += [*dict(args.rename or ()).values(), *parse(args.graph or "").nodes, *table]
    # Latents that are found are L1, L2 and so on, and hidden parents H1, H2 and so on.
    found = r"H+\d+" if args.clusters else r"(L+|H+)\d+"
    asked = {
        "--effect": chain.from_iterable(args.effects or ()),
        "--compare": parse(args.compare or "").nodes,
        "--expect": lcd.Graph.parse(args.expect or "").nodes,
    }
    for flag, names in asked.items():
        for name in names:
            if name not in known and not re.fullmatch(found, str(name)):
                raise ValueError(
                    f"{flag} names {name!r}, which is no column or latent. The known names are "
                    f"{listing(dict.fromkeys(known), 12)}."
                )


def _refit(
    model: LatentModel, graph: str, table: pd.DataFrame, options: Options
) -> LatentModel:
    """The same latents of the same rows, under another graph."""
    # A hidden parent has no columns, and stays only if the other graph has it.
    nodes = parse(graph).nodes
    clusters = {name: own for name, own in model.clusters.items() if own or name in nodes}
    options = {key: options[key] for key in options.keys() - SEARCH_OPTIONS}
    options.update(clusters=clusters, kind=model.kind, observed=model.observed, graph=graph)
    if model.kind == "classes":
        options["n_states"] = {name: model.n_states[name] for name in clusters}
    return lcd.discover_latents(table, **options)


def _draw(shown: Result, path: Path) -> None:
    """Draw in memory first, so that a failure leaves an older file whole."""
    drawing = io.BytesIO()
    shown.plot().savefig(drawing, format=path.suffix[1:], dpi=200, bbox_inches="tight")
    write_whole(path, drawing.getvalue())
