"""Latent causal discovery from categorical data."""

from lcd.data import DataWarning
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
from lcd.scoring import bdeu, ges, ktl_weges, transfer_ges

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
    "pc_tensor_rank",
    "rank_test",
    "transfer_ges",
    "transfer_latents",
]
