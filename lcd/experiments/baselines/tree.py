"""LTM: a latent tree by recursive grouping (Choi, Tan, Anandkumar and Willsky 2011)."""

from itertools import combinations, product

import networkx as nx
import numpy as np

from lcd.data import Data, Missing, Name, Table
from lcd.experiments.baselines.canonical import canonical_correlations
from lcd.experiments.baselines.result import BaselineResult, read, report
from lcd.options import check_choice

SHORT_EDGE = -np.log(0.9)  # a hidden node this close to its neighbour is that neighbour
ERRORS = 3.0  # how many standard errors a distance may be out by


def latent_tree(
    data: Data,
    *,
    n_states: int | None = None,
    observed_leaves: bool = True,
    counts: Name | None = None,
    missing: Missing = (),
) -> BaselineResult:
    """Learn a tree of hidden nodes from the information distances between columns.

    A cluster is the columns next to one hidden node. The edges have no direction.

    Parameters
    ----------
    data
        Categorical columns. Rows with a missing answer are left out, with a warning.
    n_states
        The hidden nodes' number of states. By default, as in the paper, it is the columns'
        number of categories (the least, if they differ).
    observed_leaves
        Whether the columns are known to be leaves. If not, one may be an inner node.
    counts, missing
        A column of row counts, and the labels that mean no answer.

    Examples
    --------
    >>> from lcd.experiments.latent_models import latent_model
    >>> latent_tree(latent_model("SM1", gap=0.5, shuffle=False).sample(5000), n_states=2)
    L1: X1, X2, X3
    L2: X4, X5, X6
    L1 -- L2
    """
    table, constant = read(data, counts, missing)
    if n_states is None:
        n_states = min(table.sizes)
    check_choice("n_states", n_states, range(2, min(table.sizes) + 1))
    distances, errors = information_distances(table, int(n_states))
    tree = recursive_grouping(distances, errors, observed_leaves=observed_leaves)
    m = len(table.names)
    clusters: dict[Name, list[int]] = {node: [] for node in sorted(tree) if node >= m}
    for column in range(m):
        near = [(edge["length"], node) for node, edge in tree[column].items() if node >= m]
        if near:
            _, nearest = min(near)
            clusters[nearest].append(column)
    among = tree.subgraph(clusters).to_directed().edges
    return report(table, constant, clusters, among, "it is next to no hidden node")


def information_distances(table: Table, n_states: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances that add up along the paths of a tree, and their standard errors.

    The paper's distance is -log |det| of the normalised table, which is the sum of -log of all
    its singular values. Behind hidden nodes of fewer states than the columns have categories
    that determinant is zero, so we keep the `n_states` largest. Each has a standard error of
    about 1 / sqrt(n).
    """
    singular = np.maximum(canonical_correlations(table, n_states - 1), 1e-12)
    distances = -np.log(singular).sum(axis=2)  # (columns, columns); the diagonal means nothing
    return distances, np.sqrt(np.sum(singular**-2, axis=2) / table.n_rows)


def recursive_grouping(
    distances: np.ndarray, errors: np.ndarray, *, observed_leaves: bool = False
) -> nx.Graph:
    """The tree, with the columns as nodes 0 to m - 1 and a ``length`` on each edge.

    Each family gets a hidden parent h, which then takes its place among the active nodes.
    """
    m = len(distances)
    d = np.pad(distances, (0, m))  # with room for the hidden nodes
    e = np.pad(np.maximum(errors, 1e-9), (0, m))
    tree = nx.empty_graph(m)
    active = list(tree)
    while len(active) > 2:
        for family in _families(active, d, e):
            h = len(tree)
            branches = [_branch(i, family, active, d, e) for i in family]
            for i, length in zip(family, branches, strict=True):
                tree.add_edge(i, h, length=length)
                active.remove(i)
            for k in active:  # d_hk = d_ik - d_ih, for any child i
                d[h, k] = d[k, h] = np.average(
                    d[family, k] - branches, weights=e[family, k] ** -2
                )
                e[h, k] = e[k, h] = e[family, k].min()
            active.append(h)
    if len(active) == 2:
        tree.add_edge(*active, length=d[tuple(active)])
    _contract(tree, m, observed_leaves)
    return tree


def _families(active: list[int], d: np.ndarray, e: np.ndarray) -> list[list[int]]:
    """Group the nodes for which Φ_ijk = d_ik - d_jk is the same from every third node k."""
    if len(active) == 3:
        return [list(active)]
    # A distance within a few errors of infinity is noise: this is the paper's threshold τ.
    clear = e < 1 / ERRORS
    pairs = sorted(combinations(active, 2), key=lambda pair: d[pair])
    spread = np.zeros_like(d)  # the most that Φ_ijk differs between two k, in standard errors
    for i, j in pairs:
        thirds = [k for k in active if k not in (i, j) and clear[i, k] and clear[j, k]]
        phi = d[i, thirds] - d[j, thirds]
        error = np.hypot(e[i, thirds], e[j, thirds])
        gaps = np.subtract.outer(phi, phi) / np.hypot.outer(error, error)
        spread[i, j] = spread[j, i] = gaps.max(initial=0) if clear[i, j] else np.inf

    group = {i: [i] for i in active}
    for i, j in pairs:  # the closest first
        if group[i] is not group[j] and spread[np.ix_(group[i], group[j])].max() <= ERRORS:
            joined = group[i] + group[j]
            group |= dict.fromkeys(joined, joined)
    families = [members for i, members in group.items() if len(members) > 1 and i == members[0]]
    # Data that no tree fits can leave no family at all. The most nearly related pair goes on.
    return families or [list(min(pairs, key=lambda pair: spread[pair]))]


def _branch(
    i: int, family: list[int], active: list[int], d: np.ndarray, e: np.ndarray
) -> float:
    """d_ih = (d_ij + Φ_ijk) / 2, averaged over each sibling j and each third node k."""
    j, k = np.transpose([pair for pair in product(family, active) if len({i, *pair}) == 3])
    variances = e[i, j] ** 2 + e[i, k] ** 2 + e[j, k] ** 2
    return float(np.average(d[i, j] + d[i, k] - d[j, k], weights=1 / variances) / 2)


def _contract(tree: nx.Graph, m: int, observed_leaves: bool) -> None:
    """Merge each hidden node that is at no distance from a neighbour, or is no junction."""
    while True:
        idle = []
        for *ends, length in tree.edges(data="length"):
            kept, merged = sorted(ends)
            may_merge = (kept if observed_leaves else merged) >= m
            if may_merge and (length < SHORT_EDGE or tree.degree(merged) < 3):
                idle.append((length, kept, merged))
        if not idle:
            return
        _, kept, merged = min(idle)
        nx.contracted_nodes(tree, kept, merged, self_loops=False, copy=False)
