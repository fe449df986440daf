"""Run an experiment over a grid of settings: in parallel, repeatably and resumably."""

import itertools
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lcd.options import check_choice
from lcd.progress import track

Row = dict[str, Any]

# Results are rounded, so that the order of a floating-point sum cannot show in them.
DECIMALS = 6
_LINE_START = b'["{\\"'  # of a journal: a list, that opens with the setting's JSON as a string


@dataclass(frozen=True)
class Grid:
    """An experiment: a list of settings, and the function that runs one of them.

    Parameters
    ----------
    name
        Names the stored results, ``<name>.csv``.
    settings
        Flat dictionaries of strings and numbers, all with the same keys. List them with the
        seed changing slowest, so that the estimate of the time left is good from the start.
    run
        Called as ``run(**setting)``; returns a dictionary of results, or a list of them. It
        takes all its randomness from the setting: that is what makes the numbers the same on
        any number of workers.
    """

    name: str
    settings: Sequence[Row] = field(repr=False)
    run: Callable[..., Row | list[Row]] = field(repr=False)
    #: The grid from which ``where`` cut this one.
    whole: "Grid | None" = field(default=None, repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        if len(set(map(frozenset, self.settings))) != 1:
            raise ValueError(f"Grid {self.name!r} needs settings, all with the same keys.")
        if len(set(map(_key, self.settings))) != len(self.settings):
            raise ValueError(f"Grid {self.name!r} lists a setting twice. Remove the copy.")

    @property
    def keys(self) -> list[str]:
        """The names of the columns that hold the setting."""
        return list(self.settings[0])

    def where(self, **wanted: object) -> "Grid":
        """Keep the settings with the given values. A list or a range means any one of them."""
        chosen = list(self.settings)
        for key, value in wanted.items():
            check_choice(f"A key of the grid {self.name!r}", key, self.keys)
            values = value if isinstance(value, list | tuple | range) else [value]
            present = list(dict.fromkeys(setting[key] for setting in chosen))
            chosen = [setting for setting in chosen if setting[key] in values]
            if not chosen:
                raise ValueError(f"Grid {self.name!r} has no {key}={value!r}. Use {present}.")
        return Grid(self.name, chosen, self.run, whole=self.whole or self)


def combinations(**values: Sequence[object]) -> list[Row]:
    """Every combination of the given values, the first name changing slowest.

    >>> combinations(seed=range(2), n=[100])
    [{'seed': 0, 'n': 100}, {'seed': 1, 'n': 100}]
    """
    return [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]


def run_grid(
    grid: Grid,
    *,
    journal: str | Path | None = None,
    n_jobs: int = 1,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Run every setting of a grid, and return settings and results in the grid's order.

    Parameters
    ----------
    grid
        The experiment. ``grid.where(...)`` picks a part of it.
    journal
        A file to which each finished run is added. Runs that it already holds are not
        repeated, so an interrupted call resumes where it stopped.
    n_jobs
        Worker processes on this machine; -1 means one per core.
    scheduler
        The address of a Dask scheduler, whose workers are then used in place of ``n_jobs``.
        They need the same version of ``lcd``.
    progress
        Show a progress bar with an estimate. By default, only where someone is watching.

    Examples
    --------
    >>> grid = Grid("squares", combinations(x=[2, 3]), lambda x: {"square": x * x})
    >>> run_grid(grid)
       x  square
    0  2       4
    1  3       9
    """
    done = {} if journal is None else _recover(Path(journal))
    pending = [setting for setting in grid.settings if _key(setting) not in done]
    finished = _run_all(grid, pending, n_jobs, scheduler)
    for key, rows in track(finished, grid.name, total=len(pending), progress=progress):
        done[key] = rows
        if journal is not None:  # only this process writes, one whole run to a line
            with open(journal, "a", encoding="utf-8") as log:
                log.write(json.dumps([key, rows]) + "\n")
    return pd.DataFrame(
        [setting | row for setting in grid.settings for row in done[_key(setting)]]
    )


def _run_all(
    grid: Grid, settings: list[Row], n_jobs: int, scheduler: str | None
) -> Iterator[tuple[str, list[Row]]]:
    """Yield the runs as they finish."""
    import joblib

    if scheduler is None:
        # Batches would be sized on the quick runs and then hold back the slow ones.
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        yield from parallel(joblib.delayed(_run_one)(grid.run, setting) for setting in settings)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("A scheduler needs Dask: pip install distributed.") from error
    with Client(scheduler), joblib.parallel_config(backend="dask"):
        yield from _run_all(grid, settings, n_jobs=-1, scheduler=None)


def _run_one(run: Callable[..., Row | list[Row]], setting: Row) -> tuple[str, list[Row]]:
    result = run(**setting)
    rows = []
    for row in [result] if isinstance(result, Mapping) else result:
        rows.append({name: _plain(value) for name, value in row.items()})
    return _key(setting), rows


def _plain(value: object) -> object:
    """A result as it will read back from a journal or a CSV file."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        return int(value)
    return round(value, DECIMALS) if isinstance(value, float) else value


def _key(setting: Row) -> str:
    return json.dumps(setting, sort_keys=True, default=_plain)


def _recover(journal: Path) -> dict[str, list[Row]]:
    """Read the finished runs, and cut off a last line that an interruption left unfinished."""
    journal.parent.mkdir(parents=True, exist_ok=True)
    journal.touch()
    content = journal.read_bytes()
    *lines, unfinished = content.split(b"\n")
    refusal = f"{journal} is not a journal of runs. Delete or move it."
    if not _LINE_START.startswith(content[: len(_LINE_START)]):
        raise ValueError(refusal)
    try:
        done = dict(map(json.loads, lines))
    except (ValueError, TypeError) as error:
        raise ValueError(refusal) from error
    os.truncate(journal, len(content) - len(unfinished))
    return done
