"""Latents as classes, as in the paper: each has a few states, and every table is free."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count, islice

import numpy as np
from scipy.special import rel_entr

from lcd.data import Table
from lcd.graphs import Network
from lcd.latent.classes.forms import features_of, full_forms, main_axis
from lcd.latent.classes.mixture import Mixture, Solution, as_network, count_parameters
from lcd.latent.constants import MOST_STATES_FOUND, RESTARTS
from lcd.latent.pairs import Pairs, block_sums
from lcd.latent.structure.dags import Dag, heaviest_tree
from lcd.names import Name
from lcd.network import Fit, Inference, fit_network
from lcd.network.answers import allowed
from lcd.network.conditionals import TINY

# EM's tolerances, for each parameter.
ROUGH = 0.05  # to compare models
FINE = 2e-5  # to report one


def fits_by_states(table: Table, latent: Name) -> list[Fit]:
    """Latent class models of one cluster, from two states up to the number that BIC prefers."""
    solutions = _more_and_more_states(Mixture(table))
    fits = [_as_fit(next(solutions), latent, table)]
    while len(fits) + 2 <= MOST_STATES_FOUND and identifies(table.sizes, len(fits) + 2):
        richer = _as_fit(next(solutions), latent, table)
        if richer.bic(table.total) >= fits[-1].bic(table.total):
            break
        fits.append(richer)
    return fits


def fit_states(table: Table, latent: Name, r: int, seed: int) -> Fit:
    """The best latent class model with r states, from splitting and from random starts."""
    mixture = Mixture(table)
    found = next(islice(_more_and_more_states(mixture), r - 2, None))
    if r > 2:  # one state splits in only one way
        starts = mixture.random_starts(RESTARTS, r, np.random.default_rng(seed))
        tolerance = ROUGH / 100 * count_parameters(table.sizes, r)
        found = mixture.climb(np.array([found.parameters, *starts]), tolerance)
    return _as_fit(found, latent, table)


def _more_and_more_states(mixture: Mixture) -> Iterator[Solution]:
    """The fits with 2 states, then 3, and so on. Each starts from the last."""
    parameters = mixture.normalised(mixture.marks[None] @ mixture.counts + TINY)
    for r in count(2):
        tolerance = ROUGH * count_parameters(mixture.table.sizes, r)
        found = mixture.climb(_split(mixture, parameters)[None], tolerance)
        parameters = found.parameters
        yield found


def _split(mixture: Mixture, parameters: np.ndarray) -> np.ndarray:
    """Split the state in which the columns are most related, along its main residual axis."""
    blocks = (scores @ scores.mT for _, scores in mixture.class_scores(parameters))
    products = sum(blocks, np.zeros(()))  # Σ s s' in each state, as (states, W, W)
    n = products[:, 0, 0] + 1  # the people in each state
    scale = np.sqrt(parameters[:, 0] @ parameters)
    across = mixture.owner[:, None] != mixture.owner  # pairs of different columns
    values, vectors = np.linalg.eigh(products * across / np.outer(scale, scale))
    state = np.argmax(values[:, -1] / np.sqrt(n))
    step = vectors[state, :, -1] * scale * np.sqrt(abs(values[state, -1]) / n[state])
    halves = np.maximum(parameters[state] + np.outer([1, -1], step), parameters[state] / 10)
    halves[:, 0] = parameters[state, 0] / 2
    return np.vstack([np.delete(parameters, state, axis=0), halves])


def _as_fit(found: Solution, latent: Name, table: Table) -> Fit:
    n_parameters = count_parameters(table.sizes, len(found.parameters))
    network = as_network(found.parameters, latent, table)
    return Fit(network, found.log_likelihood, n_parameters, found.converged)


def identifies(sizes: Sequence[int], r: int) -> bool:
    """A necessary condition: no more parameters than the cluster's table has cells."""
    if r == 3 and list(sizes) == [2, 2, 2, 2]:
        return False  # the count passes, but the model is defective (Goodman 1974)
    return len(sizes) >= 3 and count_parameters(sizes, r) < math.prod(sizes)


def residuals(pairs: Pairs, alone: Mapping[Name, Network]) -> np.ndarray:
    """What these measurements leave unexplained of ``pairs.matrix``.

    The latents may depend on each other in any way, so a wrong graph is not counted.
    """
    size = len(pairs.owner)
    names = pairs.table.names
    projection = np.zeros((size, size))  # onto the directions that move with each latent
    within = np.zeros((size, size))
    same = np.zeros((size, size), dtype=bool)
    for latent, network in alone.items():
        columns = [j for j, x in enumerate(names) if x in network.tables]
        prior = network.tables[latent]
        own = np.isin(pairs.owner, columns)
        block = np.ix_(own, own)
        means = np.hstack([network.tables[names[j]] @ pairs.contrasts[j] for j in columns])
        means = (means - prior @ means) * np.sqrt(prior)[:, None]  # (states, contrasts)
        axes = np.linalg.svd(means, full_matrices=False).Vh[: len(prior) - 1]
        projection[block] = axes.T @ axes
        within[block] = means.T @ means
        same[block] = True
    fitted = np.where(same, within, projection @ pairs.matrix @ projection)
    return (pairs.matrix - fitted) * (pairs.owner[:, None] != pairs.owner)


def ties(table: Table, alone: Mapping[Name, Network]) -> np.ndarray:
    """The mutual information of each two nodes' posteriors, from their own columns."""
    network = side_by_side(table, alone)
    posteriors = Inference(network, table.names, table.codes).posteriors(network.tables)
    for v in alone.keys() & table.names:
        agreeing = allowed(table.codes[:, table.index(v)], network.sizes[v])
        chances = agreeing * network.tables[v][:, None]
        posteriors[v] = chances / chances.sum(axis=0)
    stacked = np.vstack([posteriors[v] for v in alone])  # (states of all the nodes, rows)
    shares = table.counts / table.total
    apart = np.outer(stacked @ shares, stacked @ shares)
    owner = np.repeat(range(len(alone)), [network.sizes[v] for v in alone])
    terms = rel_entr(stacked * shares @ stacked.T, apart)
    return block_sums(terms * (owner[:, None] != owner), owner)


def side_by_side(table: Table, alone: Mapping[Name, Network]) -> Network:
    """One network of the nodes and the table's columns, in which the nodes are independent."""
    parents: dict[Name, tuple[Name, ...]] = {}
    tables: dict[Name, np.ndarray] = {}
    for node, network in alone.items():
        parents |= network.parents
        tables |= {v: own for v, own in network.tables.items() if v == node or v in table.names}
    return Network(parents, tables, table.labels_of)


def first_tree(table: Table, alone: Mapping[Name, Network]) -> Fit:
    """The whole network, with the latents joined along their closest ties."""
    tree = by_name(heaviest_tree(ties(table, alone)), list(alone))
    return fit_network(with_parents(side_by_side(table, alone), tree), table, ROUGH)


def by_name(dag: Dag, nodes: Sequence[Name]) -> dict[Name, tuple[Name, ...]]:
    return {nodes[y]: tuple(nodes[x] for x in xs) for y, xs in dag.items()}


def with_parents(network: Network, parents: Mapping[Name, tuple[Name, ...]]) -> Network:
    """The nearest distribution in which some nodes have new parents."""
    tables = {node: network.conditional(node, own) for node, own in parents.items()}
    return Network({**network.parents, **parents}, network.tables | tables, network.labels)


def fit_in_forms(
    start: Network,
    nodes: Sequence[Name],
    table: Table,
    tolerance: float,
    fixed: Collection[Name],
) -> Fit:
    """Fit a network, with each node's table in the fullest form that the rows allow."""
    forms = full_forms(start, features_of(start, nodes, table), table.names, table.total)
    return fit_network(start, table, tolerance, forms, fixed)


def in_order(network: Network, clusters: Mapping[Name, Sequence[Name]]) -> Network:
    """Number each latent's states from the earlier labels of its columns to the later."""
    orders = {v: np.arange(size) for v, size in network.sizes.items()}
    for latent, columns in clusters.items():
        orders[latent] = np.argsort(main_axis(network, latent, columns), stable=True)
    tables = {
        v: table[np.ix_(*(orders[u] for u in (*network.parents[v], v)))]
        for v, table in network.tables.items()
    }
    return Network(network.parents, tables, network.labels)
