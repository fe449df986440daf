"""Where to put a graph's nodes, in inches, so that no two boxes touch."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import product

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from lcd.graphs import Graph
from lcd.names import N, Name

Positions = dict[Name, np.ndarray]  # the centre of each node's box
Sizes = Mapping[Name, np.ndarray]  # its width and height
Clusters = Mapping[Name, Sequence[Name]]

LAYERING = (2, 0, 0)  # for each sweep, the pull of a node to its own layer
TALLEST = 14  # layers on a page
MOST_NEAR = 25  # nodes that have a say in where one goes
MOST_SPOTS = 30  # of the grid, at which a node's crossings are counted
EDGE = 1.1  # the best length of an edge, in cells
UPHILL = 50  # the cost of an arrow that does not point down, in squared cells of stress
CROSSING = 4  # and of two edges that cross, or an edge through a box
CENTRING = 0.05  # and of each cell to the side, which keeps a drawing narrow
DIAGONALS = np.array([[-3 - 2j, 3 + 2j], [-3 + 2j, 3 - 2j]]) / 8  # of a box, in cells
RING_COLUMNS = 30  # more fit in no ring
RING_WIDTH = 0.65  # and neither does a wider box


def place(graph: Graph, causal: Collection[Name], sizes: Sizes, gap: ArrayLike) -> Positions:
    """Around the ``causal`` nodes if each other node is the child of one, or else on a grid."""
    depths = _depths(graph)
    clusters = {}
    unplaced = set(graph.nodes).difference(causal)
    for node in filter(causal.__contains__, depths):
        clusters[node] = [x for x in graph.children(node) if x in unplaced]
        unplaced.difference_update(clusters[node])
    n_columns = len(sizes) - len(clusters)
    largest = np.max(list(sizes.values()), axis=0)
    if unplaced or n_columns <= 5:
        cell = np.maximum(largest + gap, 0.6 * largest[0])  # a flat one makes flat arrows
        cell += 0.004 * max(len(graph.edges) - len(sizes), 0)  # more edges need more room
        return dict(zip(graph.nodes, _folded(_on_grid(graph, depths)) * cell, strict=True))
    if len(clusters) > 2 and n_columns <= RING_COLUMNS and largest[0] < RING_WIDTH:
        return _ring(graph, clusters)
    return _two_sides(graph, clusters, sizes)


def stretched(given: Mapping[N, ArrayLike], sizes: Mapping[N, np.ndarray]) -> Positions:
    """The user's points, stretched just enough that every two nodes have room between them."""
    points = np.array([given[node] for node in sizes], dtype=float)
    half = np.array(list(sizes.values())) / 2
    needed = half[:, None] + half + (0.2, 0.42)  # (nodes, nodes, 2)
    apart = np.abs(points[:, None] - points) + 1e-9
    least = np.triu((needed / apart).min(axis=2), 1).max()
    to_fit_a_page = 5 / (np.ptp(points, axis=0).max() + 1e-9)
    return dict(zip(sizes, points * max(least, min(1, to_fit_a_page)), strict=True))


def _depths(graph: Graph) -> dict[Name, int]:
    """Each node's layer, the first causes first. The nodes with no edge come last."""
    digraph = graph.to_networkx()
    depths: dict[Name, int] = {}
    for node in reversed(list(nx.dfs_postorder_nodes(digraph))):
        depths[node] = 1 + max((depths.get(v, 0) for v in digraph.pred[node]), default=0)
    depths |= dict.fromkeys(nx.isolates(digraph), max(depths.values()) + 1)
    return {node: depths[node] for node in sorted(graph.nodes, key=depths.__getitem__)}


def _on_grid(graph: Graph, depths: Mapping[Name, int]) -> np.ndarray:
    """Each node's (x, y) in cells. Each in turn takes the free spot that suits it best."""
    n = len(graph.nodes)
    digraph = graph.to_networkx()
    steps = nx.floyd_warshall_numpy(digraph.to_undirected())  # of the shortest paths
    steps = np.nan_to_num(steps, posinf=3)  # so that separate parts stay near
    arcs = nx.to_numpy_array(digraph)
    rise = arcs.T - arcs  # [i, j] is 1 if j is a parent of i, and -1 if it is a child
    edges = np.argwhere(np.triu(steps == 1))

    reach = math.isqrt(n) + 2
    x, y = np.mgrid[-reach : reach + 1, -1 : max(*depths.values(), 1.5 * reach) + 2]
    spots = (x / 2 - 1j * y).ravel()  # a point is the complex number x + iy
    at = np.full(n, np.nan, complex)  # NaN until placed
    for layering, node in product(LAYERING, depths):
        i = graph.nodes.index(node)
        at[i] = np.nan
        near = steps[i].argsort(stable=True)[:MOST_NEAR]
        towards = at[near] - spots[:, None]  # (spots, near nodes)
        # Kamada and Kawai's stress: distances should match the steps, the short ones most.
        stress = (abs(towards) - EDGE * steps[i, near]) ** 2 / steps[i, near].clip(1) ** 3
        is_uphill = rise[i, near] * towards.imag < abs(rise[i, near])
        cost = np.nansum(stress + UPHILL * is_uphill, axis=1)
        cost += layering * (spots.imag + depths[node]) ** 2 + CENTRING * abs(spots.real)
        cost[np.isin(spots, at[:, None] + (-0.5, 0, 0.5))] = np.inf  # taken
        best = cost.round(6).argsort(stable=True)[:MOST_SPOTS]
        crossings = _crossings(spots[best], at[steps[i] == 1], at, at[edges])
        at[i] = spots[best[(cost[best] + CROSSING * crossings).round(6).argmin()]]
    return np.column_stack([at.real, at.imag])


def _folded(at: np.ndarray) -> np.ndarray:
    """A drawing that is long and thin, wound down and up again like a snake."""
    x, y = at.T
    width = np.ptp(x) + 1
    if np.ptp(y) < 6 * width:
        return at
    fold, depth = np.divmod(y.max() - y, TALLEST)
    return np.column_stack([x + fold * width, np.where(fold % 2, depth + 1 - TALLEST, -depth)])


def _crossings(
    spots: np.ndarray, neighbours: np.ndarray, boxes: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """How many crossings a node would make at each spot. ``edges`` are (start, end) rows."""
    here = spots[:, None, None]
    # An edge through a box crosses one of the box's diagonals.
    lines = np.vstack([edges, *(boxes[:, None] + ends for ends in DIAGONALS)])
    by_edges = _cross(here, neighbours[:, None], *lines.T)  # (spots, neighbours, lines)
    by_box = _cross(here + DIAGONALS[:, :1], here + DIAGONALS[:, 1:], *edges.T)
    return by_edges.sum(axis=(1, 2)) + by_box.sum(axis=(1, 2))


def _cross(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Whether the segment from a to b crosses that from c to d."""
    return _splits(a, b, c, d) & _splits(c, d, a, b)


def _splits(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Whether c and d lie on opposite sides of the line through a and b."""
    turn = np.conj(b - a)  # lays that line along the real axis
    return (turn * (c - a)).imag * (turn * (d - a)).imag < 0


def _ring(graph: Graph, clusters: Clusters) -> Positions:
    """The latents on an ellipse, a first cause on top, and their columns on a wider one."""
    joined = nx.empty_graph(clusters)
    joined.add_edges_from(filter(set(clusters).issuperset, graph.edges))
    # In this order, nodes that are joined tend to be next to each other.
    clusters = {latent: clusters[latent] for latent in nx.dfs_preorder_nodes(joined)}
    slots = np.array([(len(columns) or 3) + 1 for columns in clusters.values()])
    slot = 2 * math.pi / slots.sum()  # as an angle
    middles = slot * (slots.cumsum() - slots / 2 - slots[0] / 2)
    radius = max(1.75, 0.45 / slot)
    at = {}
    for (latent, columns), middle in zip(clusters.items(), middles, strict=True):
        at[latent] = _on_ellipse(radius - 0.95, middle)
        for i, column in enumerate(columns):
            turn = 0.45 / radius * (i - (len(columns) - 1) / 2)
            at[column] = _on_ellipse(radius, middle + turn)
    return at


def _on_ellipse(radius: float, angle: float) -> np.ndarray:
    return radius * np.array([1.25 * math.sin(angle), math.cos(angle)])


def _two_sides(graph: Graph, clusters: Clusters, sizes: Sizes) -> Positions:
    """The columns stacked on the left and the right, and the latents between them.

    Each latent in turn goes down the emptier side, and never above one of its parents.
    """
    filled = {-1: 0.0, 1: 0.0}  # how far down each side is
    sides: dict[Name, int] = {}
    down: dict[Name, float] = {}
    for latent, columns in clusters.items():
        side = min(filled, key=filled.__getitem__)
        stack = np.array([sizes[column][1] + 0.07 for column in columns])
        half = max(stack.sum(), sizes[latent][1] + 0.5) / 2
        down[latent] = max([filled[side] + half, *(down.get(v, 0) for v in graph.pa[latent])])
        offsets = stack.cumsum() - stack / 2 - stack.sum() / 2
        down.update(zip(columns, down[latent] + offsets, strict=True))
        sides |= dict.fromkeys([latent, *columns], side)
        filled[side] = down[latent] + half + 0.2

    widest = max(sizes[latent][0] for latent in clusters)
    reach = 0.7 + 0.1 * len(clusters) + widest / 2
    at = {}
    for node, y in down.items():
        if node in clusters:  # on an ellipse, so that edges along one side miss the rest
            x = reach * math.sqrt(1 - 0.8 * (2 * y / max(filled.values()) - 1) ** 2)
        else:
            x = reach + 0.6 + (widest + sizes[node][0]) / 2
        at[node] = np.array([sides[node] * x, -y])
    return at
