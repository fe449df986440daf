"""Latent causal discovery from categorical data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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

__version__ = "0.1.0"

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


def __getattr__(name: str) -> Any:
    """Import the methods when one is first asked for, so that the command can catch Ctrl-C."""
    if not name.startswith("_"):
        for package in ("data", "graphs", "latent", "scoring", "storage"):
            own = vars(import_module(f"lcd.{package}"))
            globals().update({x: own[x] for x in __all__ if x in own})
    if name not in globals():
        raise AttributeError(f"module 'lcd' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
