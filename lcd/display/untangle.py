"""Improving a layout: each node in turn moves to where its edges are short and cross least."""

import numpy as np

from lcd.graphs import Graph
from lcd.names import Name

CROSSING, COLLISION = 2.0, 3.0  # as costly as so many inches of edge
MOST_SPOTS = 40  # tried for a node: those nearest to its neighbours


def untangle(graph: Graph, at: np.ndarray, size: np.ndarray, step: float) -> np.ndarray:
    """Move nodes (rows of ``at``) along and between layers, keeping arrows pointing down."""
    index: dict[Name, int] = {node: i for i, node in enumerate(graph.nodes)}
    pairs = graph.directed_edges + graph.undirected_edges
    edges = np.array([(index[a], index[b]) for a, b in pairs], dtype=int).reshape(-1, 2)
    if not 2 < len(edges) <= 200:
        return at
    at, pitch = at.copy(), (size[:, 0].mean() + 0.4) / 2
    xs = np.arange(at[:, 0].min() - 2 * pitch, at[:, 0].max() + 2.1 * pitch, pitch)
    grid = np.array([(x, y) for y in np.unique(at[:, 1]) for x in xs])
    for _ in range(4):
        before = at.copy()
        for node, i in index.items():
            spots = np.vstack([at[i], grid])
            others = np.arange(len(at)) != i
            room = (size[others, 0] + size[i, 0]) / 2 + 0.39
            level = spots[:, 1, None] == at[others, 1]  # layers never touch
            free = ~(level & (np.abs(spots[:, 0, None] - at[others, 0]) < room)).any(axis=1)
            for parent in graph.parents(node):
                free &= spots[:, 1] < at[index[parent], 1] - step / 2
            for child in graph.children(node):
                free &= spots[:, 1] > at[index[child], 1] + step / 2
            free[0] = True
            spots, around = spots[free], edges[(edges == i).any(axis=1)].sum(axis=1) - i
            if len(at) > MOST_SPOTS:
                far = np.hypot(*(spots[1:] - at[around if len(around) else [i]].mean(axis=0)).T)
                spots = spots[np.r_[0, 1 + np.argsort(far, stable=True)[:MOST_SPOTS]]]
            at[i] = spots[_cost(i, spots, at, size, edges).round(6).argmin()]
        if np.array_equal(at, before):
            break
    return at


def _cost(
    i: int, spots: np.ndarray, at: np.ndarray, size: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """The price of putting node i at each of the spots."""
    mine, here = (edges == i).any(axis=1), spots[:, None]
    rest = edges[~mine]
    cost = COLLISION * _hits(at[rest[:, 0]], at[rest[:, 1]], here, size[i]).sum(axis=1)
    for j in edges[mine].sum(axis=1) - i:
        c, d = at[rest[(rest != j).all(axis=1)].T]
        apart = _side(here, at[j], c) * _side(here, at[j], d) < 0
        crossed = apart & (_side(c, d, here) * _side(c, d, at[j]) < 0)
        others = ~np.isin(np.arange(len(at)), (i, j))
        cost += CROSSING * crossed.sum(axis=1) + np.hypot(*(spots - at[j]).T) ** 1.3
        cost += COLLISION * _hits(here, at[j], at[others], size[others]).sum(axis=1)
    return cost


def _side(a: np.ndarray, b: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Positive to the left of the line from a to b, and negative to its right."""
    along, to = b - a, point - a
    return along[..., 0] * to[..., 1] - along[..., 1] * to[..., 0]


def _hits(a: np.ndarray, b: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Whether the segment from a to b passes through a box."""
    half, extent = size / 2 + 0.08, np.abs(b - a)
    near = (np.abs((a + b) / 2 - centre) < half + extent / 2).all(axis=-1)
    return near & (np.abs(_side(a, b, centre)) < (half * extent[..., ::-1]).sum(axis=-1))
