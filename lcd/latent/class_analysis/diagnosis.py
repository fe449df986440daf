"""What can be wrong with a latent class model: no identification, twin classes, zeros."""

import math
from collections.abc import Hashable
from itertools import combinations

import numpy as np
from scipy.linalg import block_diag

from lcd.data import warn
from lcd.latent.classes.mixture import Mixture, count_parameters
from lcd.names import Name
from lcd.network.conditionals import TINY
from lcd.papers.rank_test import degrees_of_freedom

# A direction is flat if the data hold under this share of its information. In 120 identified
# fits to 1,000 rows the least share was 2e-4; in 70 unidentified ones it was 1e-6 at most.
FLAT = 1e-5
# An estimate is 0 if it stands for under this many people. In those 120 fits, 163 estimates
# were under 0.0001 people, and 3 lay between that and this.
ZERO = 0.01
# Classes coincide if their squared Hellinger distances add up to less, as they do for four
# yes-or-no answers whose chances are 0.5 and 0.54. A spare class fitted to an exact table is
# typically within 1e-7 of another, and the closest two classes of those 120 were 0.02 apart.
ALIKE = 0.005
_FEW_COLUMNS = 8  # with more, every model of up to 20 classes has as many dimensions as counted


def check_identified(mixture: Mixture, parameters: np.ndarray) -> np.ndarray:
    """Warn if the model is not identified, and mark the parameters that are not."""
    r = len(parameters)
    sizes = mixture.table.sizes
    free = count_parameters(sizes, r)
    n_cells = math.prod(sizes) - 1
    rank = free
    if r > 1 and len(sizes) <= _FEW_COLUMNS and free <= n_cells:
        rank = n_cells - degrees_of_freedom(sizes, r)

    unknown = np.ones(parameters.shape, dtype=bool)
    reason = None
    if free > n_cells:
        reason = f"the table of these columns has only {n_cells:,} free cells"
    elif rank < free:
        reason = (
            f"their information has rank {rank:,} at most, whatever the data (Goodman 1974)"
        )
    else:
        flat = _flat_directions(information(mixture, parameters))
        unknown = ((flat**2).sum(axis=1) > FLAT).reshape(parameters.shape)
        if flat.size:
            reason = f"their information has rank {free - flat.shape[1]:,} at this estimate"
    if reason:
        warn(
            f"The model with {in_words(r)} is not identified: it has {free:,} parameters, but "
            f"{reason}. Other values can fit as well, and get no standard errors. Ask for "
            "fewer classes, or add columns."
        )
    return unknown


def information(mixture: Mixture, parameters: np.ndarray) -> np.ndarray:
    """The observed information, as a share of what it would be with nothing hidden.

    That is the information of the answers if the classes were known, less the variance of
    their score given the row (Louis 1982). Each parameter is scaled to have information 1 with
    nothing hidden, so the eigenvalues at a maximum lie between 0 and 1, even on the boundary.
    A direction that only rescales a distribution does not count as flat.
    """
    owner = mixture.owner
    within = between = np.zeros(())  # E[s s'] as (r, W, W), and E[s] E[s]' as (r W, r W)
    for roots, scores in mixture.class_scores(parameters):
        means = (scores * roots).reshape(parameters.size, -1)
        within = within + scores @ scores.mT
        between = between + means @ means.T
    variance = block_diag(*within) - between

    # (r, W): the people of each class who answered each place's column
    tally = mixture.posterior(parameters) * mixture.counts @ mixture.marks.T
    n_answered = mixture.by_column(tally)[:, owner] + TINY
    class_sizes = n_answered[:, :1]
    scale = np.sqrt(class_sizes * np.where(owner > 0, parameters, 1))

    # With the classes known, it is the identity less what gaps take away: (r, W, W).
    identity = np.eye(len(owner))
    rescaling = np.sqrt(parameters[:, :, None] * parameters[:, None]) * (
        owner[:, None] == owner
    )
    known = identity - (1 - n_answered / class_sizes)[:, None] * (identity - rescaling)
    return block_diag(*known) - variance / np.outer(scale, scale)


def _flat_directions(information: np.ndarray) -> np.ndarray:
    """The directions in which the likelihood does not bend, as columns."""
    try:  # the quick way to learn that there are none
        np.linalg.cholesky(information - FLAT * np.eye(len(information)))
        return information[:, :0]
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(information)
        return vectors[:, values < FLAT]


def warn_of_coinciding(mixture: Mixture, parameters: np.ndarray) -> None:
    """Two classes that differ in one column at most are one class, with their mean there."""
    names = mixture.table.names
    found = []
    for a, b in combinations(range(len(parameters)), 2):
        overlaps = mixture.by_column(np.sqrt(parameters[a] * parameters[b]))[1:]
        distances = 1 - overlaps  # Hellinger's, squared, by column
        if distances.sum() < ALIKE:
            found.append(f"{a} and {b}")
        elif distances.sum() - distances.max() < ALIKE:
            found.append(f"{a} and {b} (in every column but {names[distances.argmax()]!r})")
    if found:
        warn(
            f"Classes coincide, giving nearly the same answers: {_some(found)}. Fewer classes "
            "would describe nearly the same population."
        )


def warn_of_boundary(
    mixture: Mixture, parameters: np.ndarray, answers: list[tuple[Name, Hashable]]
) -> None:
    """Name the answers that a class never gives, though others do."""
    shares = parameters[:, :1]
    chances = parameters[:, 1:]
    people = chances * shares * mixture.counts.sum()
    overall = shares.T @ chances
    found = []
    for c, k in np.argwhere((people < ZERO) & (chances < ZERO**2 * overall)):
        column, label = answers[k]
        found.append(f"{column!r} = {label!r} in class {c}")
    if found:
        warn(
            f"Estimates on the boundary, with probability 0: {_some(found)}. Their standard "
            "errors say nothing, and the others take these zeros as known."
        )


def in_words(r: int, kind: str = "") -> str:
    return f"1 {kind}class" if r == 1 else f"{r} {kind}classes"


def _some(phrases: list[str], most: int = 3) -> str:
    if len(phrases) > most:
        phrases = [*phrases[:most], f"and {len(phrases) - most:,} more"]
    return "; ".join(phrases)


def more_may_fit(best: int) -> str:
    return (
        f"BIC is lowest at {in_words(best)}, the most that were tried, so more may fit better."
    )
