"""Graphs, their equivalence classes, and the searches that need no data of their own."""

from lcd.graphs.comparison import GraphComparison
from lcd.graphs.equivalence import apply_meek_rules, consistent_extension, cpdag, v_structures
from lcd.graphs.graph import Graph
from lcd.graphs.network import Network
from lcd.graphs.pc_algorithm import PCResult, pc
from lcd.graphs.separation import d_separated

__all__ = [
    "Graph",
    "GraphComparison",
    "Network",
    "PCResult",
    "apply_meek_rules",
    "consistent_extension",
    "cpdag",
    "d_separated",
    "pc",
    "v_structures",
]
