"""The command line's flags and help.

A flag is written as its help shows it, with its settings for argparse and its meaning. One in
"the method" goes to the method's parameter of the same name, or of the name in ``dest``.
"""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import lcd

Options = dict[str, Any]  # keyword arguments, of a method or of add_argument
Flags = dict[str, tuple[Options, str]]

UTF_8 = "utf-8-sig"


def _character(text: str) -> str:
    text = "\t" if text in ("tab", r"\t") else text
    if len(text) != 1:
        raise ArgumentTypeError("give one character, or the word tab")
    return text


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("give a whole number, 0 or more")
    return int(text)


TEXT: Options = {}
WHOLE: Options = {"type": int}
PATH: Options = {"type": Path}
SWITCH: Options = {"action": "store_true", "default": False}
MANY: Options = {"nargs": "+", "action": "extend"}
NAMES: Options = MANY | {"default": []}
LISTS: Options = {"nargs": "+", "action": "append"}
PAIRS: Options = {"nargs": 2, "action": "append"}

SEED: Flags = {"--seed N": (WHOLE | {"default": 0}, "of all that is random (default: 0)")}
COUNTS: Flags = {
    "--counts NAME": (TEXT, "the column of counts in a frequency table"),
    "--weights NAME": (TEXT, "the column of survey weights"),
}
DESIGN: Flags = COUNTS | {
    "--units NAME": (TEXT, "the column of sampling units, such as villages"),
    "--strata NAME": (TEXT, "the column of strata, in which units were drawn"),
}
KNOWLEDGE: Flags = {
    "--require CAUSE EFFECT": (
        PAIRS | {"dest": "required"},
        "an arrow that must be there; repeatable",
    ),
    "--forbid CAUSE EFFECT": (
        PAIRS | {"dest": "forbidden"},
        "an arrow that must not be; repeatable",
    ),
    "--tier NAME": (
        LISTS | {"dest": "tiers"},
        "nodes of one time, or ... for all the others; repeat it, earliest first",
    ),
}
MEASUREMENT: Flags = {
    "--kind": ({"choices": ["classes", "traits"]}, "of latent (default: the data decide)"),
    "--n-states R": (WHOLE, "ask for classes, with R states each"),
    "--cluster NAME": (
        LISTS | {"dest": "clusters"},
        "a latent's name and then its columns; repeatable",
    ),
    "--order LABEL": (
        MANY,
        "a scale's labels from low to high, or NAME=LABEL,LABEL,... for one column; repeatable",
    ),
    "--keep-straight-liners": (SWITCH, "keep the rows that give nearly one answer throughout"),
    **DESIGN,
    **SEED,
}
LATENT: Flags = {
    "--method": (
        {"choices": ["likelihood", "tensor-rank"], "default": "likelihood"},
        "how to find the latents; by default, likelihood",
    ),
    "--n-latents K": (WHOLE, "fix the number of hidden causes"),
    **MEASUREMENT,
    "--impure": (
        {"action": "store_false", "dest": "pure", "default": True},
        "let a column have two latents, and two columns a direct link",
    ),
    "--hierarchy": (SWITCH, "look for latents that have no columns"),
    "--borrow SOURCE": (MANY | PATH | {"dest": "sources"}, "related tables to borrow from"),
    "--observed NAME": (NAMES, "columns that are nodes"),
    **KNOWLEDGE,
    "--graph TEXT": (TEXT, "fit this graph, such as 'age -> trust -> vote'"),
    "--link FIRST SECOND": (
        PAIRS | {"dest": "links"},
        "two columns of traits whose residuals are correlated; repeatable",
    ),
}
QUESTIONS: Flags = {
    "--rename OLD NEW": (PAIRS, "name a latent that is found"),
    "--compare TEXT": (TEXT, "fit this graph too, and compare the two"),
    "--effect CAUSE OUTCOME": (
        PAIRS | {"dest": "effects"},
        "what setting the cause would do; repeatable",
    ),
    "--effect-figure PATH": (PATH, "draw the one effect in a file"),
}
CLASSES: Flags = {
    "--n-classes R": (
        MANY | WHOLE,
        "one number, or several for BIC to choose from (default: from 1 up)",
    ),
    "--starts S": (WHOLE | {"dest": "n_starts"}, "of EM (default: 30)"),
    "--bootstrap B": (
        WHOLE | {"dest": "n_bootstrap"},
        "test each number of classes against one fewer, on B samples",
    ),
    **DESIGN,
    **SEED,
}
GROUPS: Flags = {"--by NAME": ({"required": True}, "the column of groups"), **MEASUREMENT}
SEARCH: Flags = {
    **KNOWLEDGE,
    "--max-parents K": (WHOLE, "the most parents of any column"),
    "--equivalent-sample-size S": (
        {"type": float, "default": 1.0},
        "the weight of BDeu's prior, in rows (default: 1)",
    ),
    **COUNTS,
}
GES: Flags = {
    "--score": (
        {"choices": ["sparse", "bdeu", "bic"], "default": "sparse"},
        "default: sparse, which is BDeu with a prior that expects few edges",
    ),
    **SEARCH,
    "--incomplete": (
        {"choices": ["drop", "use"], "default": "use"},
        "what to do with rows that have gaps (default: use)",
    ),
    "--thorough": (SWITCH, "search on past the first optimum"),
    "--bootstrap B": (WHOLE, "rate each edge on B resamples"),
    "--jobs J": (WHOLE | {"dest": "n_jobs"}, "processes for the resamples"),
    **SEED,
}
TRANSFER: Flags = {
    "sources SOURCE": (PATH | {"nargs": "+"}, "related tables"),
    "--method": (
        {"choices": ["transfer-ges", "ktl-weges"], "default": "transfer-ges"},
        "default: transfer-ges",
    ),
    "--year YEAR": (WHOLE | {"dest": "version"}, "2020 for the later version of ktl-weges"),
    **SEARCH,
}
FILE: Flags = {
    "file FILE": (PATH, "a text, Excel, SPSS, Stata or Parquet file"),
    "--missing LABEL": (MANY, "labels that mean no answer; NAME=LABEL for one column alone"),
    "--encoding NAME": ({"default": UTF_8}, "of a text file (default: UTF-8)"),
    "--separator CHAR": (
        {"type": _character},
        "between cells (default: comma, semicolon, tab or |)",
    ),
    "--sheet NAME": (TEXT, "the sheet to read, if a workbook has several"),
    "--skip-rows N": ({"type": _count, "default": 0}, "ignore the first N lines"),
}
TABLE: Flags = FILE | {
    "--columns NAME": (NAMES, "use only these columns"),
    "--drop NAME": (NAMES, "leave these columns out"),
    "--bin NAME": (
        NAMES,
        "cut a measurement into quartiles; or NAME=3 for thirds, NAME=30,50 at those values",
    ),
}
OUTPUT: Flags = {
    "--figure PATH": (PATH, "draw the result in an SVG, PNG or PDF file"),
    "--json": (SWITCH, "print one JSON object, and no summary"),
    "--save PATH": (PATH, "keep the result, for lcd score or lcd.load"),
    "--report PATH": (PATH, "write one HTML page about the result"),
}
GRAPH_OUTPUT: Flags = OUTPUT | {
    "--expect TEXT": (TEXT, "a graph to compare with, such as 'a -> b -> c'"),
    "--expect-figure PATH": (PATH, "draw that comparison"),
}
SCORES: Flags = {
    "--keep NAME": (NAMES, "columns to copy, such as an id"),
    "--output PATH": (PATH, "a CSV file (default: standard output)"),
}


class Command(NamedTuple):
    purpose: str
    example: str
    method: Flags
    output: Flags = GRAPH_OUTPUT
    table: Flags = TABLE
    files: str = "FILE"


COMMANDS = {
    "latent": Command(
        "find hidden causes, their columns, and the graph among them",
        "lcd latent survey.sav --drop id --save model.json --report page.html",
        LATENT,
        QUESTIONS | GRAPH_OUTPUT,
    ),
    "classes": Command(
        "find the classes of people behind all the columns, by latent class analysis",
        "lcd classes ratings.csv --n-classes 2 3 4 --weights weight",
        CLASSES,
        OUTPUT,
    ),
    "groups": Command(
        "test whether groups answer alike, and compare their hidden causes",
        "lcd groups survey.csv --by country --drop id --figure groups.svg",
        GROUPS,
    ),
    "ges": Command(
        "find the graph among the columns, by greedy equivalence search",
        "lcd ges survey.xlsx --tier age sex --tier income vote --bootstrap 100",
        GES,
    ),
    "transfer": Command(
        "find the graph of a small table, borrowing from related ones",
        "lcd transfer clinic.csv hospital.csv registry.csv --json",
        TRANSFER,
        files="FILE SOURCE...",
    ),
    "score": Command(
        "give each row its classes, scores or probability, under a saved model",
        "lcd score model.json wave2.sav --keep id --output scores.csv",
        {},
        SCORES,
        table={"model MODEL": (PATH, "what --save wrote"), **FILE},
        files="MODEL FILE",
    ),
}


class Given(Namespace):
    """What the parser found. A flag that only another command has was not given."""

    def __getattr__(self, flag: str) -> Any:
        return None


class Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # No abbreviations: one that works today could clash with a later flag.
        super().__init__(
            formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False, **settings
        )
        self._negative_number_matcher = re.compile(r"-\.?\d")  # so that -9,-8 is no flag

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"lcd: error: {message} (see {self.prog} --help)\n")


def parser() -> ArgumentParser:
    top = Parser(
        prog="lcd",
        description="Causal discovery from a table of categorical answers.",
        epilog="examples:\n  " + "\n  ".join(command.example for command in COMMANDS.values()),
    )
    top.add_argument("--version", action="version", version=f"lcd {lcd.__version__}")
    subparsers = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=command.purpose,
            description=f"{command.purpose.capitalize()}.",
            usage=f"lcd {name} {command.files} [flags]",
            epilog=f"example:\n  {command.example}",
        )
        for title in ("table", "method", "output"):
            group = subparser.add_argument_group(f"the {title}")
            for usage, (settings, meaning) in getattr(command, title).items():
                flag, *values = usage.split()
                if values:
                    settings = settings | {
                        "metavar": tuple(values) if values[1:] else values[0]
                    }
                group.add_argument(flag, help=meaning, **settings)
    return top


def method_flags(args: Namespace) -> Iterator[tuple[str, str]]:
    """Each flag of the method that was given: its parameter, and the flag with its meaning."""
    for usage, (settings, meaning) in COMMANDS[args.command].method.items():
        flag = usage.split()[0]
        parameter = settings.get("dest", flag.lstrip("-").replace("-", "_"))
        if getattr(args, parameter) != settings.get("default"):
            yield parameter, f"{flag} ({meaning})"


def names_in(words: list[str], columns: Container[str]) -> list[str]:
    """Names given apart or joined by commas. A column's own name may have a comma in it."""
    names: list[str] = []
    for word in words:
        names += [word] if word in columns else map(str.strip, word.split(","))
    return names
