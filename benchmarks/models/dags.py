"""Random DAGs."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from lcd.graphs import Graph
from lcd.names import Name


def random_dag(
    names: Sequence[Name], edge_probability: float, rng: np.random.Generator
) -> Graph:
    """Shuffle the names, and point each at each later one with the given probability."""
    order = [names[i] for i in rng.permutation(len(names))]
    return Graph(names, [e for e in combinations(order, 2) if rng.random() < edge_probability])
