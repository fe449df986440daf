"""Latent causal discovery from categorical data.

This is the top of the package: it imports the rest, and nothing in the package imports it.
Each import waits until it is needed, so that ``import lcd`` is quick.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lcd.result import FilePath, Result
from lcd.version import __version__ as __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lcd.data import DataWarning, read
    from lcd.graphs import Graph
    from lcd.latent import (
        compare_groups,
        discover_latents,
        find_clusters,
        latent_classes,
        pc_tensor_rank,
        rank_test,
        transfer_latents,
    )
    from lcd.scoring import bdeu, ges, transfer_ges
    from lcd.scoring.ktl_weges import ktl_weges
    from lcd.storage import load

__all__ = [
    "DataWarning",
    "Graph",
    "bdeu",
    "compare_groups",
    "discover_latents",
    "find_clusters",
    "ges",
    "ktl_weges",
    "latent_classes",
    "load",
    "pc_tensor_rank",
    "rank_test",
    "read",
    "transfer_ges",
    "transfer_latents",
]


class _Outputs:
    """Hands a result to ``lcd.display`` or ``lcd.storage``."""

    def figure(self, result: Result) -> Figure:
        from lcd.display.results import plot

        return plot(result)

    def html(self, result: Result) -> str:
        from lcd.display.results import html

        return html(result)

    def report(self, result: Result, path: FilePath, *options: Any) -> None:
        from lcd.display.report import write_report

        write_report(result, path, *options)

    def save(self, result: Result, path: FilePath) -> None:
        from lcd.storage import save

        save(result, path)


Result.outputs = _Outputs()


def __getattr__(name: str) -> object:
    """Import a method when it is first asked for, so that the command can catch Ctrl-C."""
    if not name.startswith("_"):
        for part in ("graphs", "data", "scoring", "latent", "storage"):
            package = import_module(f"lcd.{part}")
            if name in __all__ and hasattr(package, name):
                globals()[name] = getattr(package, name)
            if name in globals():  # where an imported package is too
                return globals()[name]
    raise AttributeError(f"module 'lcd' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
