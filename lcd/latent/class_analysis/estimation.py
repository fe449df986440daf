"""The fit of one number of classes, and its bootstrap test against one fewer."""

import numpy as np

from lcd.data import Table
from lcd.latent.classes.mixture import Mixture, Solution
from lcd.progress import track

# Gains in log-likelihood at which EM stops: to compare starts, to compare models, and to report
# one. ROUGH still ranks two maxima 0.02 apart, as those of poLCA's election ratings are. With a
# spare class and 100,000 rows, FINE takes thousands of cycles, so only one model gets it.
ROUGH = 1e-2
CLOSE = 1e-5
FINE = 1e-9


def fit_classes(mixture: Mixture, r: int, n_starts: int, rng: np.random.Generator) -> Solution:
    """Climb roughly from random starts, and closely from the highest point reached."""
    starts = mixture.random_starts(n_starts if r > 1 else 1, r, rng)
    return mixture.climb(mixture.climb(starts, ROUGH).parameters[None], CLOSE)


def bootstrap_test(
    mixture: Mixture,
    fit: Solution,
    n_starts: int,
    n_bootstrap: int,
    seed: int,
    progress: bool | None,
) -> tuple[float, float]:
    """The likelihood ratio of r classes against r - 1, and its p-value (McLachlan 1987)."""
    r = len(fit.parameters)
    if r == 1:
        return np.nan, np.nan
    rng = np.random.default_rng([seed, r - 1])
    null = fit_classes(mixture, r - 1, n_starts, rng)
    gain = max(fit.log_likelihood - null.log_likelihood, 0)
    as_large = 0
    for _ in track(range(n_bootstrap), f"Bootstrap, {r} against {r - 1}", progress=progress):
        sample = Mixture(simulate(mixture, null.parameters, rng))
        fewer = fit_classes(sample, r - 1, n_starts, rng).log_likelihood
        more = fit_classes(sample, r, n_starts, rng).log_likelihood
        as_large += max(more - fewer, 0) >= gain - 1e-3  # saturated models tie at 0
    return 2 * gain, (as_large + 1) / (n_bootstrap + 1)


def simulate(mixture: Mixture, parameters: np.ndarray, rng: np.random.Generator) -> Table:
    """As many people drawn from the model, with the gaps that the mixture's rows have.

    People are drawn in groups: those with one pattern of gaps are split by their class, and
    each part by its answer to one column after another.
    """
    table = mixture.table
    gaps, pattern = np.unique(table.codes < 0, axis=0, return_inverse=True)
    people = np.bincount(pattern, table.counts).astype(np.int64)
    drawn = rng.multinomial(people, parameters[:, 0])  # (groups, classes)
    group, classes = np.nonzero(drawn)
    people = drawn[group, classes]
    codes = -gaps[group].astype(np.int16)
    for j in range(len(table.names)):
        chances = parameters[:, mixture.owner == j + 1]
        drawn = rng.multinomial(people, chances[classes])  # (groups, categories)
        group, answers = np.nonzero(drawn)
        people = drawn[group, answers]
        classes = classes[group]
        codes = codes[group]
        codes[:, j] = np.where(codes[:, j] < 0, -1, answers)
    return Table(table.names, table.labels, codes, people).gathered()
