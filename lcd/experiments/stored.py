"""The per-run results that ship with the package, and the check that they are not stale.

A grid's results are one CSV file, ``results/<name>.csv``, with a row per result: the setting,
the results, then the version of this format and of the libraries that computed the row.
"""

from collections import defaultdict
from importlib.metadata import version
from math import isclose
from pathlib import Path

import pandas as pd

from lcd.experiments.grid import DECIMALS, Grid, Row, run_grid
from lcd.writing import write_whole

RESULTS = Path(__file__).parent / "results"
FORMAT_VERSION = 1
LIBRARIES = ("lcd", "numpy", "scipy")
_VERSIONS = {f"{library}_version": version(library) for library in LIBRARIES}


def load_results(name: str, *, versions: bool = False, folder: Path = RESULTS) -> pd.DataFrame:
    """Read the stored results of a grid.

    Parameters
    ----------
    name
        The grid's name.
    versions
        Keep the columns that say which versions of the libraries computed each row.
    folder
        Where to look; by default, in the package.
    """
    path = Path(folder) / f"{name}.csv"
    if not path.exists():
        stored = sorted(file.stem for file in path.parent.glob("*.csv"))
        raise ValueError(f"There are no stored results named {name!r}. Use one of {stored}.")
    # Only an empty field is missing: a setting may well be called "None".
    frame = pd.read_csv(
        path, keep_default_na=False, na_values=[""], dtype=dict.fromkeys(_VERSIONS, str)
    )
    if "format_version" not in frame or (frame["format_version"] != FORMAT_VERSION).any():
        raise ValueError(
            f"{path.name} is not in format {FORMAT_VERSION}, the one that this version of lcd "
            "reads. Use the version that wrote it."
        )
    return frame if versions else frame.drop(columns=["format_version", *_VERSIONS])


def store_results(grid: Grid, results: pd.DataFrame, *, folder: Path = RESULTS) -> Path:
    """Store results of the whole `grid`, or of a part of it, and return the file's path.

    Stored rows of the grid's other settings are kept, so one method can be rerun alone. Rows
    of settings that the grid no longer lists are dropped. Results that would cost any other
    stored row are refused.
    """
    grid = grid.whole or grid
    path = Path(folder) / f"{grid.name}.csv"
    results = results.assign(format_version=FORMAT_VERSION, **_VERSIONS)
    runs = _by_setting(grid, results)
    listed = [_values(grid, setting) for setting in grid.settings]
    if not runs or not set(runs).issubset(listed):
        raise ValueError(f"These are not results of the grid {grid.name!r}. Nothing is stored.")
    if path.exists():
        stored = load_results(grid.name, versions=True, folder=folder)
        if len(runs) < len(listed) and set(stored) != set(results):
            raise ValueError(
                f"The results have other columns than {path.name}, so a part cannot join "
                "the stored rows. Rerun the whole grid."
            )
        runs = _by_setting(grid, stored) | runs
    frame = pd.DataFrame([row for setting in listed for row in runs[setting]])
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, frame.to_csv(index=False, lineterminator="\n", float_format="%.12g"))
    return path


def differences(grid: Grid, results: pd.DataFrame, *, folder: Path = RESULTS) -> list[str]:
    """One line for each setting of `grid` whose `results` are not the stored ones."""
    stored = load_results(grid.name, folder=folder)
    if set(stored) != set(results):
        return [f"the columns {sorted(set(stored) ^ set(results))} differ"]
    # A CSV file cannot tell a missing value from empty text.
    before = _by_setting(grid, stored.fillna(""))
    now = _by_setting(grid, results.fillna(""))
    lines = []
    for setting in grid.settings:
        values = _values(grid, setting)
        changes = _changes(before[values], now[values])
        if changes:
            lines.append(f"{setting}: {'; '.join(changes[:3])}")
    return lines


def check_results(grid: Grid, *, folder: Path = RESULTS) -> pd.DataFrame:
    """Rerun a grid, usually a slice ``grid.where(...)``, and return the fresh results.

    Raises
    ------
    AssertionError
        If they are not the stored results.
    """
    results = run_grid(grid, progress=False)
    lines = differences(grid, results, folder=folder)
    if lines:
        raise AssertionError(
            f"The stored results of {grid.name!r} are stale. Recompute them with "
            f"`python -m lcd.experiments {grid.name} --store`.\n" + "\n".join(lines[:10])
        )
    return results


def _values(grid: Grid, row: Row) -> tuple[object, ...]:
    """The values of the setting that a row belongs to."""
    return tuple(map(row.get, grid.keys))


def _by_setting(grid: Grid, frame: pd.DataFrame) -> dict[tuple[object, ...], list[Row]]:
    """The rows of each setting."""
    runs = defaultdict(list)
    for row in frame.to_dict("records"):
        runs[_values(grid, row)].append(row)
    return runs


def _changes(old_rows: list[Row], new_rows: list[Row]) -> list[str]:
    """How one setting's results have changed, in words."""
    if len(old_rows) != len(new_rows):
        return [f"{len(old_rows)} rows stored, {len(new_rows)} now"]
    changes = []
    for old, new in zip(old_rows, new_rows, strict=True):
        changes += [f"{x} was {old[x]}, is {new[x]}" for x in new if not _same(old[x], new[x])]
    return changes


def _same(old: str | float, new: str | float) -> bool:
    """Whether two fields agree, as far as a CSV file of rounded numbers can tell."""
    if isinstance(old, str) or isinstance(new, str):
        return str(old) == str(new)
    return isclose(old, new, abs_tol=2 / 10**DECIMALS)
