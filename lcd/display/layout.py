"""Where to put a graph's nodes, in inches, so that no two boxes touch."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lcd.display.untangle import untangle
from lcd.graphs import Graph, consistent_extension
from lcd.graphs.equivalence import topological_order
from lcd.names import Name

Positions = dict[Name, tuple[float, float]]
Sizes = Mapping[Name, tuple[float, float]]
Clusters = Mapping[Name, Sequence[Name]]

TALLEST = 14  # layers on a page


def layered(graph: Graph, sizes: Sizes) -> Positions:
    """Causes above their effects, each node near the nodes that it is joined to."""
    around: dict[Name, list[Name]] = {
        node: [other for other in graph.nodes if frozenset((node, other)) in graph.skeleton]
        for node in graph.nodes
    }
    layers = _layers(graph, around)
    x: dict[Name, float] = {}
    for layer in layers:
        x |= _spread(layer, [0.0] * len(layer), sizes)
    for sweep in range(12):
        for layer in layers[:: -1 if sweep % 2 else 1]:
            pull = {v: float(np.mean([x[u] for u in around[v]] or [0])) for v in layer}
            layer.sort(key=pull.__getitem__)
            x |= _spread(layer, [pull[v] for v in layer], sizes)
    step = max(height for _, height in sizes.values()) + 0.45 + 0.005 * min(len(sizes), 50)
    y = {v: -step * depth for depth, layer in enumerate(layers) for v in layer}
    at = np.array([(x[v], y[v]) for v in graph.nodes])
    size = np.array([sizes[v] for v in graph.nodes])
    at = _folded(untangle(graph, at, size, step), size, step)
    return dict(zip(graph.nodes, map(tuple, at), strict=True))


def _folded(at: np.ndarray, size: np.ndarray, step: float) -> np.ndarray:
    """A drawing that is long and thin, wound down and up again like a snake."""
    depth = np.round(-at[:, 1] / step).astype(int)
    width = np.ptp(at[:, 0]) + size[:, 0].max() + 0.5
    folds = int(math.sqrt(depth.max() * step / width))
    if depth.max() < TALLEST or folds < 2:
        return at
    fold, level = np.divmod(depth, layers := depth.max() // folds + 1)
    return np.c_[at[:, 0] + fold * width, -step * np.where(fold % 2, layers - 1 - level, level)]


def _layers(graph: Graph, around: Mapping[Name, list[Name]]) -> list[list[Name]]:
    try:
        order = topological_order(consistent_extension(graph))
    except ValueError:  # noisy tests can leave a graph that no DAG fits
        order = graph.nodes
    widest = max(4, round(math.sqrt(len(order)) * 0.9))
    depth: dict[Name, int] = {}

    def full(level: int) -> bool:
        return list(depth.values()).count(level) >= widest

    for node in sorted(order, key=lambda v: not around[v]):  # nodes with no edge come last
        above = [depth[other] + 1 for other in around[node] if other in depth]
        level = max(above, default=0) if around[node] else max(depth.values(), default=0)
        while full(level):
            level += 1
        depth[node] = level
    for node in reversed(order):  # a cause sinks to just above its first effect
        below = [depth[other] for other in around[node] if depth[other] > depth[node]]
        if below and len(below) == len(around[node]) and not full(min(below) - 1):
            depth[node] = min(below) - 1
    return [[v for v in order if depth[v] == level] for level in sorted(set(depth.values()))]


def _spread(layer: list[Name], wanted: list[float], sizes: Sizes) -> dict[Name, float]:
    """The places nearest to those wanted that keep the order and leave gaps."""
    from scipy.optimize import isotonic_regression

    widths = np.array([sizes[node][0] + 0.4 for node in layer])
    packed = np.cumsum(widths) - widths / 2
    places = isotonic_regression(np.array(wanted) - packed).x + packed
    return dict(zip(layer, places.tolist(), strict=True))


def around_latents(graph: Graph, clusters: Clusters, sizes: Sizes) -> Positions:
    """Latents in the middle, each with its columns on the outside. A node may have none."""
    order = _tour(graph, list(clusters))
    columns = [column for latent in order for column in clusters[latent]]
    small = len(columns) <= 30 and max(width for width, _ in sizes.values()) < 0.65
    return (_ring if small else _two_sides)(order, clusters, sizes)


def _tour(graph: Graph, latents: list[Name]) -> list[Name]:
    """An order in which joined latents tend to be next to each other."""
    order = [latents.pop(0)]
    while latents:
        joined = [v for v in latents if frozenset((order[-1], v)) in graph.skeleton]
        order.append((joined or latents)[0])
        latents.remove(order[-1])
    return order


def _ring(order: list[Name], clusters: Clusters, sizes: Sizes) -> Positions:
    slots = [(len(clusters[latent]) or 3) + 1 for latent in order]
    outer = max(1.75, sum(slots) * 0.45 / (2 * math.pi))
    inner, turn = (outer - 0.95) * (len(order) > 1), 2 * math.pi / max(sum(slots), 6)
    at: Positions = {}
    angle = (math.pi if len(order) == 2 else math.pi / 2) + turn * slots[0] / 2
    if len(order) == 1:
        angle, outer = angle + math.pi, outer - 0.6
    for latent, share in zip(order, slots, strict=True):
        middle = angle - turn * share / 2
        at[latent] = (1.25 * inner * math.cos(middle), inner * math.sin(middle))
        step = min(turn, 0.5 / outer)
        for i, column in enumerate(clusters[latent]):
            own = middle - step * (i - (share - 2) / 2)
            at[column] = (1.25 * outer * math.cos(own), outer * math.sin(own))
        angle -= turn * share
    return at


def _two_sides(order: list[Name], clusters: Clusters, sizes: Sizes) -> Positions:
    reach = 0.7 + 0.07 * len(order) + max(sizes[latent][0] for latent in order) / 2
    half, at = (len(order) + 1) // 2, Positions()
    for side, latents in ((-1, order[:half]), (1, order[half:][::-1])):
        y, heights = 0.0, dict[Name, float]()
        for latent in latents:
            top = y
            for column in clusters[latent]:
                heights[column] = y - sizes[column][1] / 2
                y -= sizes[column][1] + 0.07
            y = min(y, top - sizes[latent][1] - 0.6 * (not clusters[latent]))
            heights[latent] = (top + y) / 2
            y -= 0.2
        for node, height in heights.items():
            if node in clusters:  # on an ellipse, so that edges along one side miss the rest
                x = reach * math.sqrt(1 - 0.8 * (2 * height / y - 1) ** 2)
            else:
                x = reach + max(sizes[v][0] for v in order) / 2 + 0.6 + sizes[node][0] / 2
            at[node] = (side * x, height - y / 2)
    return at
