"""Ways of answering, and of asking, that the model would mistake for causes."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from scipy.linalg import block_diag

from lcd.data import warn
from lcd.latent.constants import APART, FEWEST_CHILDREN, SMALL, STICKY
from lcd.latent.criteria import dispersion
from lcd.latent.orders import disputed, warn_of_disputed
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import Pairs
from lcd.names import ordered


def warn_of_sticky_labels(pairs: Pairs) -> None:
    for code in ordered(_sticky(pairs)):
        warn(
            f'A label looks like a code for no answer, such as "not sure": {code!r}. '
            "The people who give it can pass for a latent, and join every scale to the others. "
            f"If it is one, declare it as missing: missing=[{code!r}].",
            quotes=[name for name, labels in pairs.table.labels_of.items() if code in labels],
        )


def warn_of_no_overlap(pairs: Pairs, clusters_given: bool) -> None:
    apart = np.argwhere(np.triu(pairs.together == 0))
    if len(apart):
        first, second = (pairs.table.names[j] for j in apart[0])
        number = f"{len(apart):,} pairs of columns" if len(apart) > 1 else "Two columns"
        risk = (
            "an edge may be unknown"
            if clusters_given
            else "a scale may be split and an edge unknown. If you know the scales, give "
            "them as clusters"
        )
        warn(
            f"{number} share no rows, such as {first!r} and {second!r}. "
            f"The data cannot say if those go together, so {risk}."
        )


def warn_of_no_order(ordinal: Ordinal, observed: Sequence[int]) -> None:
    """Among traits a column has one order, which may miss some of its associations."""
    pairs = ordinal.pairs
    names = pairs.table.names
    for j in observed:
        # Each other column's squared correlation with this one, beyond that of its order.
        strip = pairs.covariance[pairs.cells[j]] @ block_diag(*ordinal.scores).T
        missed = ((pairs.contrasts[j].T @ strip) ** 2).sum(axis=0) - ordinal.pearson[j] ** 2
        df = len(pairs.shares[j]) - 2
        n = np.maximum(pairs.together[j], 1)
        beyond_chance = missed - df / n
        i = beyond_chance.argmax()
        if beyond_chance[i] <= SMALL**2 or dispersion(n[i] * missed[i], df) == 1:
            continue
        against = disputed(pairs, [names[k] for k in observed])
        if names[j] in against:
            warn_of_disputed({names[j]: against[names[j]]})
        else:
            warn(
                f"Among traits, the values of {names[j]!r} must lie in one order, and that "
                f"misses part of its association with {names[i]!r}. Its edges and effects may "
                "be wrong. Use kind='classes', or split it into yes-or-no columns."
            )


def _sticky(pairs: Pairs) -> set[Hashable]:
    """Labels that predict themselves in other columns, but no other answer there.

    A point of a scale predicts its neighbours too.
    """
    places: dict[Hashable, dict[int, int]] = defaultdict(dict)  # a label's cell, by column
    for j, labels in enumerate(pairs.table.labels):
        if len(labels) > 2:
            for cell, label in enumerate(labels, pairs.cells[j].start):
                places[label][j] = cell

    shares = np.concatenate(pairs.shares)
    spreads = np.sqrt(shares * (1 - shares))
    found = set()
    for label, cells in places.items():
        own = list(cells.values())
        correlations = pairs.covariance[np.ix_(own, own)] / np.outer(spreads[own], spreads[own])
        of_itself = correlations.sum()
        if len(own) < FEWEST_CHILDREN or of_itself <= STICKY * len(own) * (len(own) - 1):
            continue
        if sum(_said_of_rest(pairs, cells, j) for j in cells) < APART * of_itself:
            found.add(label)
    return found if 2 * len(found) < len(places) else set()  # or the labels are just unordered


def _said_of_rest(pairs: Pairs, cells: Mapping[int, int], j: int) -> float:
    """What giving a label elsewhere says of column j's other answers, as chi-square per row."""
    elsewhere = [cell for i, cell in cells.items() if i != j]
    rest = [cell for cell in np.r_[pairs.cells[j]] if cell != cells[j]]
    given = pairs.counts.diagonal()
    seen = pairs.counts[np.ix_(elsewhere, rest)]
    expected = np.outer(seen.sum(axis=1), given[rest] / given[rest].sum())
    chi_squares = ((seen - expected) ** 2 / (expected + 1e-9)).sum(axis=1)
    return float(((chi_squares - (len(rest) - 1)) / given[elsewhere]).sum())
