"""Traits on a grid of values, which turns the linear model into tables of probabilities."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from lcd.graphs import Network
from lcd.latent.ordinal import Ordinal, positive_definite
from lcd.latent.structure.dags import Dag
from lcd.latent.traits.fitter import LEAST_NOISE
from lcd.latent.traits.fitting import Traits
from lcd.latent.traits.ram import regression
from lcd.names import Name

#: Values of a trait, in cells whose walls include the two terciles.
GRID = np.arange(-14, 15) * 2 * ndtri(2 / 3) / 3
_WALLS = np.r_[-np.inf, (GRID[1:] + GRID[:-1]) / 2, np.inf]
WEIGHTS = np.diff(ndtr(_WALLS))
TERCILES = ndtri([1 / 3, 2 / 3])
IN_THIRD = np.eye(3)[np.digitize(GRID, TERCILES)]  # (values, thirds)

_CHUNK = 2_000  # rows at a time
_SWEEPS = 4  # over the traits of a row
_LEAST_VARIANCE = np.diff(GRID)[0] ** 2 / 12  # that of a trait that is known to lie in one cell


def chances(ordinal: Ordinal, j: int, r: float) -> np.ndarray:
    """P(answer | trait) as (values, categories), if response j correlates r with it."""
    below = ndtr((ordinal.thresholds[j] - r * GRID[:, None]) / np.sqrt(1 - r**2))
    return np.diff(below, prepend=0, append=1)[:, np.argsort(ordinal.orders[j])]


class Grid:
    """The same model with pure columns: the response of an ``impure`` one becomes a trait.

    Column j measures trait ``labels[j]`` with ``loadings[j]``, and has the ``chances[j]``. The
    traits are the nodes and then those responses, and have the correlations ``between``.
    """

    def __init__(self, traits: Traits) -> None:
        self.table = traits.table
        self.thresholds = traits.ordinal.thresholds
        is_linked = (traits.links | traits.links.T).any(axis=1)
        self.impure = np.flatnonzero(is_linked | (traits.measures.sum(axis=1) > 1))
        k = len(traits.between)
        slopes = np.vstack([np.eye(k), traits.loadings[self.impure]])  # (traits, nodes)
        self.between = slopes @ traits.between @ slopes.T
        self.between[k:, k:] += traits.ram.noise[np.ix_(self.impure, self.impure)]
        np.fill_diagonal(self.between, 1)

        self.labels = traits.labels.copy()
        self.labels[self.impure] = range(k, len(slopes))
        self.loadings = traits.loadings.sum(axis=1)
        self.loadings[self.impure] = np.sqrt(1 - LEAST_NOISE)
        self.chances = [chances(traits.ordinal, j, r) for j, r in enumerate(self.loadings)]

    def network(self, dag: Dag, names: Sequence[Name], in_state: np.ndarray) -> Network:
        """A discrete network, whose states gather the values as ``in_state`` marks them.

        A parent acts through its state's mean, and its spread in the state counts as noise.
        A node that has its column's name gets that column's categories for states.
        """
        fine = dict(zip(self.table.names, self.chances, strict=True))
        members = [fine.get(v, in_state) for v in names]  # P(state | value)
        within = [own.T * WEIGHTS / (WEIGHTS @ own)[:, None] for own in members]  # the reverse

        tables: dict[Name, np.ndarray] = {}
        parents: dict[Name, list[Name]] = {}
        for y, xs in dag.items():
            weights = regression(self.between, y, xs)
            noise = 1 - weights @ self.between[xs, y]
            centre = np.zeros(())  # gains an axis for each parent
            for weight, x in zip(weights, xs, strict=True):
                means = within[x] @ GRID
                centre = np.add.outer(centre, weight * means)
                noise += weight**2 * max(1 - WEIGHTS @ members[x] @ means**2, 0)
            below = ndtr((_WALLS - centre[..., None]) / np.sqrt(noise))
            tables[names[y]] = np.diff(below) @ members[y]
            parents[names[y]] = [names[x] for x in xs]
        for column, a in zip(fine, self.labels, strict=True):
            if column not in tables:
                tables[column] = within[a] @ fine[column]
                parents[column] = [names[a]]
        return Network(parents, tables, dict(zip(fine, self.table.labels, strict=True)))

    def expected(self, codes: np.ndarray, functions: np.ndarray) -> np.ndarray:
        """Posterior means of some functions on ``GRID``, as (rows, traits, functions)."""
        chunks = np.array_split(codes, 1 + len(codes) // _CHUNK)
        return np.vstack([self.posterior(rows, _SWEEPS)[0] @ functions for rows in chunks])

    def posterior(self, codes: np.ndarray, sweeps: int) -> tuple[np.ndarray, np.ndarray]:
        """Each trait's, as (rows, traits, values), and their covariance in each row.

        By expectation propagation (Minka 2001): a trait's own answers count exactly, and reach
        the other traits as the Gaussian factor with the same effect on its mean and variance.
        """
        own = np.zeros((len(codes), len(self.between), len(GRID)))  # log-likelihoods
        for a, table, answers in zip(self.labels, self.chances, codes.T, strict=True):
            with_gap = np.vstack([table.T, np.ones(len(GRID))])  # whose code is -1
            own[:, a] += np.log(with_gap + 1e-300)[answers]

        prior = np.linalg.inv(positive_definite(self.between, 1e-4))
        # The Gaussian factors exp(pull θ - precision θ² / 2), as (rows, traits).
        precision = pull = np.zeros(own.shape[:2])
        for _ in range(sweeps):
            covariance = np.linalg.inv(prior + precision[:, None] * np.eye(len(prior)))
            variance = covariance.diagonal(axis1=1, axis2=2)
            # The same for what the other traits' answers say of each trait.
            rest = 1 / variance - precision
            rest_pull = np.vecdot(covariance, pull[:, None]) / variance - pull
            belief = softmax(own + np.dstack([rest_pull, -rest / 2]) @ [GRID, GRID**2], axis=2)
            mean = belief @ GRID
            spread = np.maximum(belief @ GRID**2 - mean**2, _LEAST_VARIANCE)
            precision = np.maximum(1 / spread - rest, 0)
            pull = mean * (precision + rest) - rest_pull
        return belief, covariance
