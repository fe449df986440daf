"""The columns' correlations when answers are missing at random, by EM.

A filter question decides who answers the next items, so the rows that answer a pair are no fair
sample, and their correlation is biased. The rest of the row knows why an answer is missing. So
each gap is filled with the chances that the model gives it, given the row's answers. The model
is refitted to the filled table's correlations, and this repeats until nothing moves.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform
from scipy.special import ndtr

from lcd.latent.ordinal import hermite_steps, mehler
from lcd.latent.traits.fitter import LeastSquares, fit_ram, pair_derivatives
from lcd.latent.traits.fitting import Traits
from lcd.latent.traits.grid import GRID, Grid
from lcd.latent.traits.influences import Influences
from lcd.network.em import run_em

#: A linear map of arrays that are (statistics, rows).
Combine = Callable[[np.ndarray], np.ndarray]

_BLOCK_CELLS = 1_000_000  # rows times pairs of columns, at a time
_SWEEPS = 3  # on binary items a fourth moves a correlation by 0.001, and the third by 0.01
_TERMS = 4  # of Mehler's series for two gaps in a row, whose responses correlate under 0.7
_TOLERANCE = 1e-3  # of n times the squared length of a step
_MOST_CYCLES = 40
_MOST_DRAWS = 20_000  # which leave a standard error unsure by about 1%


class Prediction:
    """What a model expects in the gaps of some rows, given their answers.

    ``marks`` are as in ``complete``, and are expected values in the gaps. ``covariances`` has
    that of each pair of columns' normal scores, as (pairs, rows).
    """

    def __init__(self, grid: Grid, complete: Influences, codes: np.ndarray) -> None:
        ordinal = complete.ordinal
        self._grid = grid
        gapped = np.flatnonzero((codes < 0).any(axis=1))
        is_gap = codes[gapped].T < 0  # (columns, those rows)
        belief, self._covariance = grid.posterior(codes[gapped], _SWEEPS)

        # Each response is about normal, with this mean and spread, as (columns, rows).
        loadings = grid.loadings[:, None]
        mean = loadings * (belief @ GRID).T[grid.labels]
        spread = np.sqrt(1 - loadings**2 * (1 - self._covariance.T[grid.labels, grid.labels]))

        # A gap has a blank mark at each threshold of its column.
        cut, row = np.nonzero(is_gap[ordinal.pairs.owner])
        self._blanks = cut, gapped[row]
        self._gaps = ordinal.pairs.owner[cut], row
        self._usually_above = ndtr(-np.concatenate(ordinal.thresholds))[cut]
        self._to_cuts = np.concatenate(grid.thresholds)[cut] - mean[self._gaps]
        cuts = self._to_cuts / spread[self._gaps]
        self.marks = complete.marks(codes)
        self.marks[self._blanks] = ndtr(-cuts) - self._usually_above

        # Two gaps in one row are correlated, through what the row leaves open of its traits.
        of_steps = hermite_steps(cuts, _TERMS) * ordinal.steps.sum(axis=0)[cut]
        hermite = np.zeros((*is_gap.shape, _TERMS))  # of each gap's score
        np.add.at(hermite, self._gaps, of_steps.T)
        first, second = complete.pairs
        pair, row = np.nonzero(is_gap[first] & is_gap[second])
        both = np.array([first[pair], second[pair]])  # their columns
        reach = (loadings / spread)[both, row].prod(axis=0)
        rho = reach * self._covariance[row, *grid.labels[both]]
        values = mehler(rho, hermite[both, row].prod(axis=0).T)
        shape = len(first), len(codes)
        self.covariances = sparse.coo_array((values, (pair, gapped[row])), shape)

    def drawn(self, rng: np.random.Generator) -> np.ndarray:
        """The marks, with a random answer from the model in each gap."""
        roots = np.linalg.cholesky(self._covariance)  # (rows, traits, traits)
        traits = np.vecdot(roots, rng.normal(size=roots[:, :1].shape)).T  # less their means
        loadings = self._grid.loadings[:, None]
        responses = rng.normal(loadings * traits[self._grid.labels], np.sqrt(1 - loadings**2))
        marks = self.marks.copy()
        marks[self._blanks] = (responses[self._gaps] > self._to_cuts) - self._usually_above
        return marks


class Filled:
    """The ``ordinal`` reading of a table whose gaps a model has filled.

    A table with no gap keeps its own reading, and costs no step of EM. ``least_squares``
    weights each pair of columns by about one over the variance of its correlation.
    """

    def __init__(self, traits: Traits) -> None:
        self.ordinal = traits.ordinal
        self.table = traits.table
        self.converged = True
        self._traits = traits
        self._complete = Influences(self.ordinal)
        self._precisions = sparse.diags_array(1 / self._complete.variances())  # of one row
        together = self.ordinal.pairs.together[self._complete.pairs]
        self.block_size = max(_BLOCK_CELLS // len(together), 128)

        self._has_gap = (self.table.codes < 0).any(axis=1)
        if self._has_gap.any():
            maxima = run_em(
                self._step, np.asarray, self._parameters(), _TOLERANCE, _MOST_CYCLES
            )
            self._step(maxima.parameters)
            self.converged = maxima.converged
        self.least_squares = self._least_squares(together)

    def influences(self, combine: Combine) -> Callable[[slice], np.ndarray]:
        """A function from some rows to their influences on combinations of the statistics.

        With gaps a row also moves the model, and so what is filled in for the other rows.
        """
        complete = self._complete
        if not self._has_gap.any():
            return lambda rows: combine(complete.of(complete.marks(self.table.codes[rows])))
        feedback = self._feedback(combine)

        def of_rows(rows: slice) -> np.ndarray:
            prediction = self._predict(rows)
            direct = complete.of(prediction.marks, prediction.covariances)
            return combine(direct) + feedback(direct)

        return of_rows

    def _least_squares(self, together: np.ndarray | float) -> LeastSquares:
        weights = self._precisions * together
        return LeastSquares(self.ordinal.polychoric, weights, self.table.total)

    def _parameters(self) -> np.ndarray:
        """The model's, and then the thresholds, as the one start of EM."""
        return np.concatenate([self._traits.ram.values, *self.ordinal.thresholds])[None]

    def _step(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One step of EM. The shorter it is, the nearer we are to the fixed point."""
        sizes = [self._traits.n_parameters, *map(len, self.ordinal.thresholds)]
        values, *thresholds = np.split(parameters[0], np.cumsum(sizes[:-1]))
        ram = self._traits.ram.with_values(values)
        ordinal = self.ordinal.with_thresholds(map(np.sort, thresholds))
        self._grid = Grid(replace(self._traits, ordinal=ordinal, ram=ram))

        # E step: the expected marks, and the expected products of the normal scores.
        n = self.table.total
        means = products = np.zeros(())
        for rows in self._blocks(np.arange(len(self.table.codes))):
            shares = self.table.counts[rows] / n
            prediction = self._predict(rows)
            scores = self.ordinal.steps @ prediction.marks
            means = means + prediction.marks @ shares
            products = products + scores * shares @ scores.T
            products += squareform(prediction.covariances.tocsr() @ shares)

        # M step: the correlations that these give, and a step of the fit to them.
        self.ordinal = self.ordinal.with_moments(means, products)
        self._complete = Influences(self.ordinal)
        ram, _ = fit_ram(ram, self._least_squares(n), most_steps=1)
        self._traits = replace(self._traits, ram=ram)
        moved = self._parameters()
        return moved, -n * ((moved - parameters) ** 2).sum(axis=1)

    def _blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        return np.split(rows, range(self.block_size, len(rows), self.block_size))

    def _predict(self, rows: np.ndarray | slice) -> Prediction:
        return Prediction(self._grid, self._complete, self.table.codes[rows])

    def _feedback(self, combine: Combine) -> Combine:
        """From a row's direct influences, how far the combinations move through the gaps.

        The M step matches some combinations t of the statistics. By the missing information
        principle (Orchard and Woodbury 1972), a row's t then adds M O⁻¹ t. O is the sum of
        squares of t as the rows' answers predict it, and M is the covariance with t that the
        gaps leave open. We take M from random fillings.
        """
        ram = self._traits.ram
        jacobian = pair_derivatives(ram)[:, : -ram.n_columns]
        thresholds = sparse.eye_array(len(self.ordinal.pairs.owner))
        to_t = sparse.block_diag([jacobian.T @ self._precisions, thresholds], "csr")

        # A row with a gap is filled once, or more often if it is common and that is cheap.
        counts = self.table.counts
        n_draws = min(_MOST_DRAWS, 4 * self.block_size)
        repeats = np.ceil(n_draws * counts / self.table.total).astype(int)
        repeats[~self._has_gap] = 1
        rng = np.random.default_rng(0)
        observed = missing = whole = np.zeros(())
        for rows in self._blocks(np.repeat(range(len(counts)), repeats)):
            weights = counts[rows] / repeats[rows]
            prediction = self._predict(rows)
            predicted = self._complete.of(prediction.marks, prediction.covariances)
            surprise = self._complete.of(prediction.drawn(rng)) - predicted
            t = to_t @ predicted
            of_surprise = to_t @ surprise
            observed = observed + t * weights @ t.T
            missing = missing + combine(surprise) * weights @ of_surprise.T
            whole = whole + (t**2 + of_surprise**2) @ weights

        # O comes from the rows, so it needs a ridge as their number falls towards its size.
        ridge = (len(whole) / self.table.total) ** 2 * whole + 1e-9
        gain = np.linalg.solve(observed + np.diag(ridge), missing.T).T
        return lambda direct: gain @ (to_t @ direct)
