"""Graphs, their equivalence classes, and the searches that need no data of their own.

``graph`` has the one graph type, which ``text`` and ``export`` read and write. ``equivalence``,
``separation`` and ``pc_algorithm`` are the theory, and PC over any test. ``greedy`` is GES over
any score: it makes the moves of ``operators``, by the ``gains`` of a score and within some
``knowledge``. ``network`` puts a table of probabilities on each node of a DAG.
"""

from lcd.graphs.equivalence import apply_meek_rules, consistent_extension, cpdag, v_structures
from lcd.graphs.graph import Graph, GraphComparison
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
