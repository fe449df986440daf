"""The ``lcd`` command: read a file, call one function, print."""

import io
import os
import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence

from lcd.cli.arguments import Given, parser
from lcd.cli.discover import run_discovery
from lcd.cli.score import print_csv, run_score
from lcd.cli.to_json import to_json
from lcd.data import DataWarning
from lcd.writing import check_report_path

FIGURES = (".svg", ".png", ".pdf")
OUTPUTS = ("figure", "effect_figure", "expect_figure", "save", "report", "output")
# The library writes an option as Python does. These are the same options as flags.
SWITCHES = {
    "pure=False": "--impure",
    "hierarchy=True": "--hierarchy",
    "keep_straight_liners=True": "--keep-straight-liners",
}
KEYWORD = re.compile(r'\b(encoding|separator|sheet|skip_rows)="?([\w-]+)"?')


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name that it cannot encode
    try:
        _run(Given(**vars(parser().parse_args(argv))))
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`. Python would flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError) as error:
        print(f"lcd: error: {_one_line(error)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("lcd: interrupted", file=sys.stderr)
        return 130
    return 0


def _run(args: Namespace) -> None:
    _check_outputs(args)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        if args.command == "score":
            scores = run_score(args)
        else:
            results = run_discovery(args)
    notes = list(dict.fromkeys(_one_line(warning.message) for warning in caught))
    for note in notes:
        print(f"lcd: warning: {note}", file=sys.stderr)

    if args.command == "score":
        print_csv(scores, args.output)
    elif args.json:
        print(to_json(args, results, notes))
    else:
        print(_with_switches("\n\n".join(map(repr, results))))


def _check_outputs(args: Namespace) -> None:
    """Refuse now what would fail, or overwrite a table, after a long run."""
    flags = vars(args)
    taken = [path.resolve() for path in [args.file, args.model, *(args.sources or ())] if path]
    for name in filter(flags.get, OUTPUTS):
        path = flags[name]
        if name.endswith("figure") and path.suffix.lower() not in FIGURES:
            raise ValueError(f"The name of the figure must end in one of {', '.join(FIGURES)}.")
        if name == "report":
            check_report_path(path)
        if not path.parent.is_dir():
            raise ValueError(f"There is no folder {path.parent} for {path.name}.")
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Give the name of a file.")
        if path.resolve() in taken:
            raise ValueError(f"{path} is named twice, and would be overwritten.")
        taken.append(path.resolve())


def _with_switches(text: str) -> str:
    for option, flag in SWITCHES.items():
        text = text.replace(option, flag)
    return text


def _one_line(problem: object) -> str:
    """An error or a warning, with the flags that would mend it."""
    if isinstance(problem, OSError) and problem.filename:
        return f"{problem.filename}: {problem.strerror}."
    text = _with_switches(" ".join(str(problem).splitlines()))
    text = KEYWORD.sub(lambda found: f"--{found[1].replace('_', '-')} {found[2]}", text)
    flags = " and --".join(getattr(problem, "see", ()))
    return f"{text} (See --{flags}.)" if flags else text
