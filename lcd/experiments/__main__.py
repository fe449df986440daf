"""``python -m lcd.experiments``: recompute the experiments, and compare with what is stored."""

import argparse
import hashlib
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from lcd.experiments import latent_grid, transfer_2020, transfer_grid
from lcd.experiments.grid import Grid, run_grid
from lcd.experiments.stored import LIBRARIES, RESULTS, differences, store_results
from lcd.options import check_choice

EXAMPLES = """\
examples:
  python -m lcd.experiments                    everything, on every core
  python -m lcd.experiments latent_tables --where method=bpc --where n=5000,10000
  python -m lcd.experiments --scheduler tcp://127.0.0.1:8786

An interrupted run resumes when the command is repeated. The exit status is 1 if any number
differs from the stored one."""


def all_grids() -> tuple[Grid, ...]:
    """The grids behind the tables of both papers."""
    return (*latent_grid.GRIDS, *transfer_grid.GRIDS, transfer_2020.PAPER_2020)


def main(
    argv: Sequence[str] | None = None,
    grids: Sequence[Grid] | None = None,
    folder: Path = RESULTS,
) -> int:
    """Run the command on `grids`, stored in `folder`, and return its exit status."""
    by_name = {grid.name: grid for grid in grids or all_grids()}
    options = _parser(list(by_name)).parse_args(argv)
    try:
        return _reproduce(by_name, options, folder)
    except (ValueError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nInterrupted. Repeat the command to resume.", file=sys.stderr)
        return 130


def _reproduce(by_name: dict[str, Grid], options: argparse.Namespace, folder: Path) -> int:
    """Run each grid that was asked for, and store or compare it. 1 if any differs, else 0."""
    parts = []
    for name in options.grids or by_name:
        check_choice("GRID", name, by_name)
        parts.append(_select(by_name[name], options.where))
    work = _work_folder(options.work, list(by_name))
    print(f"{sum(len(part.settings) for part in parts):,} runs, kept in {work}")

    status = 0
    for part in parts:
        print(part.name, flush=True)
        results = run_grid(
            part,
            journal=work / f"{part.name}.jsonl",
            n_jobs=options.jobs,
            scheduler=options.scheduler,
            progress=not options.quiet,
        )
        results.to_csv(work / f"{part.name}.csv", index=False)
        if options.store:
            print(f"  stored in {store_results(part, results, folder=folder)}")
            continue
        lines = differences(part, results, folder=folder)
        if lines:
            print(f"  {len(lines):,} of {len(part.settings):,} runs DIFFER from those stored")
            for line in lines[:5]:
                print("   ", line)
            status = 1
        else:
            print(f"  all {len(part.settings):,} runs match the stored results")
    return status


def _work_folder(given: Path | None, names: list[str]) -> Path:
    """A folder in which any file named after a grid holds runs of this very code."""
    fingerprint = _fingerprint()
    work = given or Path("_build", "reproduce", fingerprint)
    stamp = work / "lcd-fingerprint"
    if not stamp.exists() or stamp.read_text() != fingerprint:
        for path in sorted(work.glob("*")):
            if path.stem in names:
                raise ValueError(f"This code did not make {path}. Give --work a new folder.")
        work.mkdir(parents=True, exist_ok=True)
        stamp.write_text(fingerprint)
    return work


def _parser(names: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m lcd.experiments",
        description="Recompute the papers' experiments, and compare with the stored results.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("grids", nargs="*", metavar="GRID", help=f"any of {', '.join(names)} (default: all)")
    add("--where", action="append", default=[], metavar="KEY=A,B", help="only these settings")
    add("--jobs", type=int, default=-1, help="worker processes (default: one per core)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    add("--work", type=Path, metavar="DIR", help="for finished runs (default: under _build/)")
    add("--store", action="store_true", help="replace the stored results with the new ones")
    add("--quiet", action="store_true", help="show no progress bar")
    return parser


def _select(grid: Grid, conditions: list[str]) -> Grid:
    """The part of a grid that meets each KEY=A,B."""
    for condition in conditions:
        key, _, listed = condition.partition("=")
        check_choice("The KEY of --where", key, grid.keys)
        known = {str(setting[key]): setting[key] for setting in grid.settings}
        texts = listed.split(",")
        for text in texts:
            check_choice(f"What follows --where {key}=", text, known)
        grid = grid.where(**{key: [known[text] for text in texts]})
    return grid


def _fingerprint() -> str:
    """Names the code, so that runs finished before an edit are never resumed after it."""
    digest = hashlib.sha256(" ".join(map(version, LIBRARIES)).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


if __name__ == "__main__":
    sys.exit(main())
