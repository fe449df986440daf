"""The order of a column's answers: what the data say of it, and how a result states it."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np
from scipy.linalg import block_diag

from lcd.data import Table, warn
from lcd.data.numbers import Range
from lcd.graphs import Network
from lcd.latent.criteria import dispersion
from lcd.latent.pairs import Pairs, normal_scores
from lcd.names import Name, listing

Order = tuple[int, ...]  # a column's codes, from low to high
Labels = tuple[Hashable, ...]
HighEnds = Mapping[Name, Mapping[Name, Hashable]]  # by node, the high answer of each column

_ROUNDS = 3  # of ordering each column by the others
_MOST_LINES = 3  # in a summary, for the orders of its columns


def learn_orders(pairs: Pairs, observed: Collection[Name] = ()) -> list[Order]:
    """Each column's order: the stated one, or else the one that best predicts related columns.

    The labels' own order is free, and so is the one that most columns with these labels seem
    to have. Any other must overcome odds of one to the number of orders. The ``observed``
    columns are no guide: schooling is ordered, though it rises and falls with age.
    """
    table = pairs.table
    unknown = [j for j, name in enumerate(table.names) if name not in table.stated]
    return _learn(pairs, unknown, observed)


def _learn(pairs: Pairs, unknown: Sequence[int], observed: Collection[Name]) -> list[Order]:
    table = pairs.table
    orders = [tuple(range(size)) for size in table.sizes]
    if len(orders) == 1 or all(table.sizes[j] == 2 for j in unknown):
        return orders

    guides = np.array([name not in observed for name in table.names])
    scores = _leading_scores(pairs, guides)
    votes: dict[Labels, Counter[Order]] = defaultdict(Counter)
    for labels, score in zip(table.labels, scores, strict=True):
        votes[labels][_order_of(score)] += 1
    for turn in range(_ROUNDS):
        pulls = _pulls(pairs, scores, guides)
        for j in unknown:
            orders[j] = _best_order(pairs, j, pulls[j], votes[table.labels[j]], turn == 0)
        scores = list(map(normal_scores, pairs.shares, orders))

    # A column in which nobody gave some answer must still run the same way as the others.
    named = list(labels_in(table, orders).values())
    stated_first = [own for j, own in enumerate(named) if j not in unknown] + named
    for j in unknown:
        fullest = max((other for other in stated_first if set(named[j]) <= set(other)), key=len)
        if tuple(label for label in fullest if label in named[j]) == named[j][::-1]:
            orders[j] = orders[j][::-1]
    return orders


def _best_order(
    pairs: Pairs, j: int, pull: np.ndarray, votes: Counter[Order], only_free: bool
) -> Order:
    """The order of column j whose evidence most exceeds its price, both as chi-squares."""
    shares = pairs.shares[j]
    prices = {tuple(range(len(shares))): 0.0}
    commonest, n_votes = votes.most_common(1)[0]
    if n_votes > 1:
        prices[commonest] = 0.0
    if not only_free:
        prices.setdefault(_order_of(pull / shares), 2 * math.lgamma(len(shares) + 1))

    def worth(order: Order) -> float:
        evidence = pairs.together[j, j] * (normal_scores(shares, order) @ pull) ** 2
        # It counts up to double, by the share of the columns with these labels that agree.
        return float(evidence * (1 + votes[order] / votes.total()) - prices[order])

    return max(prices, key=worth)


def _pulls(pairs: Pairs, scores: list[np.ndarray], guides: np.ndarray) -> list[np.ndarray]:
    """Each category's covariance with a standardised sum of related columns, by column."""
    correlations = pairs.between(scores) + np.eye(len(scores))  # (columns, columns)
    with_scores = pairs.covariance @ block_diag(*scores).T * guides  # (categories, columns)
    pulls = []
    for cells, contrasts in zip(pairs.cells, pairs.contrasts, strict=True):
        strip = contrasts.T @ with_scores[cells]  # (its contrasts, columns)
        axis = _main_axis(strip, (strip**2).sum(axis=0))
        weights = (axis @ strip) ** 3  # cubed, so that the closest columns make up the sum
        variance = max(weights @ correlations @ weights, 1e-300)
        pulls.append(with_scores[cells] @ weights / np.sqrt(variance))
    return pulls


def _leading_scores(pairs: Pairs, guides: np.ndarray) -> list[np.ndarray]:
    """The scoring of each column that correlates most with its closest columns.

    Equal weights would let a habit of giving extreme answers, which ties every column a little
    to every other, outweigh the few strong ties within a scale.
    """
    scores = []
    for j, contrasts in enumerate(pairs.contrasts):
        closeness = pairs.phi_squared[j] * guides
        axis = _main_axis(pairs.matrix[pairs.owner == j], closeness[pairs.owner])
        scores.append(contrasts @ axis)
    return scores


def _main_axis(strip: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The unit mix of the rows that has the largest weighted sum of squares."""
    return np.linalg.eigh(strip * weights @ strip.T).eigenvectors[:, -1]


def _order_of(score: np.ndarray) -> Order:
    """The categories by their scores, up or down so as to end on the later label."""
    order = np.argsort(score, kind="stable").tolist()
    return tuple(order if order[0] < order[-1] else reversed(order))


def labels_in(table: Table, orders: Sequence[Order | np.ndarray]) -> dict[Name, Labels]:
    """Each column's labels in these orders."""
    return {
        name: tuple(labels[code] for code in order)
        for name, labels, order in zip(table.names, table.labels, orders, strict=True)
    }


def learned_labels(table: Table, observed: Collection[Name] = ()) -> dict[Name, Labels]:
    """The labels from low to high, by ``learn_orders``, of a table whose columns all vary."""
    if table.stated.issuperset(table.names):
        return table.labels_of
    return labels_in(table, learn_orders(Pairs(table), observed))


def in_orders(table: Table, orders: Mapping[Name, Labels]) -> Table:
    """The table with its labels in these orders, wherever one lists all of a column's."""
    labels = []
    for name, own in table.labels_of.items():
        in_order = tuple(label for label in orders.get(name, ()) if label in own)
        labels.append(in_order if len(in_order) == len(own) else own)
    return table if tuple(labels) == table.labels else table.relabelled(labels)


def off_scale_of(table: Table) -> dict[Name, Labels]:
    """The answers that were left off the scales of this table's own columns."""
    return {name: table.off_scale[name] for name in table.names if name in table.off_scale}


def disputed(pairs: Pairs, observed: Collection[Name] = ()) -> dict[Name, Labels]:
    """The data's own order, wherever the stated one loses most of a column's association.

    Real ratings bend a little, as those who favour extremes give both ends. That is no dispute.
    """
    table = pairs.table
    orders = _learn(pairs, range(len(table.names)), observed)
    learned = labels_in(table, orders)
    guides = np.array([name not in observed for name in table.names])
    scores = list(map(normal_scores, pairs.shares, orders))
    against = {}
    for j, pull in enumerate(_pulls(pairs, scores, guides)):
        as_stated = (normal_scores(pairs.shares[j], range(len(pull))) @ pull) ** 2
        as_learned = (scores[j] @ pull) ** 2
        is_clear = dispersion(pairs.together[j, j] * (as_learned - as_stated), len(pull)) > 1
        name = table.names[j]
        if name in table.stated and is_clear and as_stated < as_learned / 2:
            against[name] = learned[name]
    return against


def warn_of_disputed(orders: Mapping[Name, Labels]) -> None:
    """Say which stated orders the data speak against."""
    if orders:
        name, order = next(iter(orders.items()))
        warn(
            f"The data speak against the stated order of {listing(orders)}: in {name!r} they "
            f"suggest {_ascending(order)}. The stated order is kept. To use theirs, give it "
            "as the order.",
            see=["order"],
            quotes=[name],
        )


def high_end(order: Labels, slope: float) -> Hashable:
    """The answer that a higher latent goes with, if the column has this slope on it."""
    return order[-1] if slope >= 0 else order[0]


def high_ends_in(
    network: Network, latent: Name, columns: Sequence[Name]
) -> dict[Name, Hashable]:
    """The same for each column, in a network whose states and labels run from low to high."""
    ends = {}
    for name in columns:
        joint = network.marginal([latent, name])  # (states, categories)
        excess = joint - np.outer(joint.sum(axis=1), joint.sum(axis=0))
        covariance = np.arange(len(joint)) @ excess @ np.arange(joint.shape[1])
        ends[name] = high_end(network.labels[name], covariance)
    return ends


def direction_lines(high_ends: HighEnds) -> list[str]:
    """What "higher" means for each node whose answers are words. Numbers speak for themselves.

    Examples
    --------
    >>> direction_lines({"L1": {"a": "Agree", "b": "Agree", "c": "Disagree"}, "L2": {"d": 5}})
    ["L1: higher means towards 'Agree' (a, b) and 'Disagree' (c)"]
    """
    nodes = {}
    for node, ends in high_ends.items():
        columns = _grouped(ends)
        if not any(isinstance(label, str) for label in columns):
            continue
        parts = [f"{label!r} ({_joined(names)})" for label, names in columns.items()]
        nodes[node] = " and ".join(parts) if len(parts) > 1 else repr(next(iter(columns)))
    return [
        f"{_joined(names)}: higher means towards {words}"
        for words, names in _grouped(nodes).items()
    ]


def order_lines(orders: Mapping[Name, Labels]) -> list[str]:
    """A line for each order that a reader could not guess, with the columns that have it."""
    unclear = {name: order for name, order in orders.items() if not _is_plain(order)}
    return [
        f"order {_ascending(order)}: {_joined(names)}"
        for order, names in _grouped(unclear).items()
    ]


def brief_order_lines(orders: Mapping[Name, Labels]) -> list[str]:
    """The same for a summary, which has room for a few."""
    lines = order_lines(orders)
    if len(lines) > _MOST_LINES:
        return [f"the answers have {len(lines)} different orders: see .orders"]
    return lines


def off_scale_lines(off_scale: Mapping[Name, Labels]) -> list[str]:
    """A line for the answers that were taken as missing, with the columns that had them."""
    return [
        f"off the scale, so taken as missing: {listing(labels)} in {_joined(names)}"
        for labels, names in _grouped(off_scale).items()
    ]


def _is_plain(order: Labels) -> bool:
    """Whether an order is only two answers, or rising numbers."""
    values = [float(label) for label in order if isinstance(label, int | float | Range)]
    return len(order) == 2 or (len(values) == len(order) and values == sorted(values))


def _grouped(values: Mapping[Name, Hashable]) -> dict:
    """The names that have each value."""
    names = defaultdict(list)
    for name, value in values.items():
        names[value].append(name)
    return names


def _ascending(order: Labels) -> str:
    return " < ".join(map(str, order))


def _joined(names: Sequence[Name]) -> str:
    return ", ".join(map(str, names))
