"""The tensor rank condition (Chen et al. 2024, Theorem 3.3).

The theorem links two numbers that belong to a set of observed variables X_p:

- `graph_rank`: the fewest joint states |supp(S)| of a set S that d-separates every two of them;
- `tensor_rank`: the fewest non-negative rank-one terms that add up to their tensor T(X_p).

Given S the variables are independent, so each joint state of S gives one term, and the second
number never exceeds the first. The theorem says that they are equal. That can fail (chapter 5),
but the two algorithms use only cases in which it holds.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import combinations
from math import prod

import numpy as np

Parents = Mapping[Hashable, Sequence[Hashable]]  # a DAG, as each node's parents
Nodes = set[Hashable]
Neighbours = dict[Hashable, Nodes]  # an undirected graph


def graph_rank(
    parents: Parents, sizes: Mapping[Hashable, int], columns: Sequence[Hashable]
) -> tuple[int, Nodes]:
    """Return |supp(S)| and S, for the set S that meets conditions (i) and (ii) of Theorem 3.3.

    >>> graph_rank({"L": [], "A": ["L"], "B": ["L"]}, {"L": 2, "A": 3, "B": 3}, ["A", "B"])
    (2, {'L'})
    """
    neighbours = moral_graph(parents, columns)

    def cost(cut: Nodes) -> tuple[int, int, int, list[str]]:
        # The fewest joint states win. Ties go to the fewest columns, then to the fewest nodes.
        joint_states = prod(sizes[node] for node in cut)
        return joint_states, len(cut.intersection(columns)), len(cut), sorted(map(str, cut))

    # Branch and bound. S must hold a node of every open path, so find one and try each node.
    best = set(columns)  # holding every column fixed always works
    lowest = cost(best)
    branches: deque[tuple[Nodes, Nodes]] = deque([(set(), set())])
    while branches:
        cut, ruled_out = branches.popleft()
        if cost(cut) >= lowest:
            continue
        path = open_path(neighbours, columns, cut)
        if not path:
            best = cut
            lowest = cost(best)
        for node in path:
            if node not in ruled_out:
                branches.append((cut | {node}, ruled_out))
                ruled_out = ruled_out | {node}  # that branch covers every set with this node
    return prod(sizes[node] for node in best), best


def moral_graph(parents: Parents, columns: Sequence[Hashable]) -> Neighbours:
    """Keep the columns and their ancestors, and join every two members of a family.

    A set of these nodes d-separates two columns exactly when it cuts every path between them in
    this graph (Lauritzen, Dawid, Larsen and Leimer 1990). Any other node could only open paths.
    """
    neighbours: Neighbours = defaultdict(set)
    nodes = list(columns)
    for node in nodes:  # the list grows as we walk along it
        nodes.extend(parent for parent in parents[node] if parent not in nodes)
        family = {node, *parents[node]}
        for member in family:
            neighbours[member] |= family
    return neighbours


def open_path(
    neighbours: Neighbours, columns: Sequence[Hashable], cut: Nodes
) -> list[Hashable]:
    """Return a short path between two columns that avoids the cut, or [] if there is none."""
    # Search outwards from all the columns at once, until routes from two of them meet.
    route_to = {column: [column] for column in columns if column not in cut}
    frontier = list(route_to)
    for node in frontier:
        for neighbour in neighbours[node] - cut:
            if neighbour not in route_to:
                route_to[neighbour] = [*route_to[node], neighbour]
                frontier.append(neighbour)
            elif route_to[neighbour][0] != route_to[node][0]:
                return route_to[node] + route_to[neighbour][::-1]
    return []


def tensor_rank(
    tensor: np.ndarray, has_decomposition: Callable[[np.ndarray, int], bool], tolerance: float
) -> int:
    """Return Rank(T), which we read as the non-negative rank.

    No formula gives it (Vavasis 2009). So we bound it from both sides, and let the search
    ``has_decomposition(tensor, rank)`` try each rank in between.
    """
    highest = highest_rank(tensor.shape)
    for rank in range(unfolding_rank(tensor, tolerance), highest):
        if has_decomposition(tensor, rank):
            return rank
    return highest


def highest_rank(shape: Sequence[int]) -> int:
    """The upper bound: any tensor is the sum of its lines of cells along the longest axis."""
    return prod(shape) // max(shape)


def unfolding_rank(tensor: np.ndarray, tolerance: float) -> int:
    """The lower bound: r terms unfold into r matrices of rank one, whichever way we unfold."""
    rank = 1
    for n_axes in range(1, tensor.ndim // 2 + 1):
        for axes in combinations(range(tensor.ndim), n_axes):
            matrix = unfold(tensor, *axes)
            rank = max(rank, int(np.linalg.matrix_rank(matrix, tol=tolerance)))
    return rank


def unfold(tensor: np.ndarray, *axes: int) -> np.ndarray:
    """Lay a tensor flat, with these axes down the side and the others along the top."""
    n_rows = prod(tensor.shape[axis] for axis in axes)
    return np.moveaxis(tensor, axes, range(len(axes))).reshape(n_rows, -1)
