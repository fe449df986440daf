"""BayPy: clusters read from the posterior of a Bayesian pyramid (Gu and Dunson 2023)."""

from collections import defaultdict
from typing import Literal

import numpy as np

from lcd.data import MAX_CELLS, Data, Missing, Name, Table
from lcd.experiments.baselines.canonical import canonical_correlations, canonical_scores, scored
from lcd.experiments.baselines.gibbs import Chain
from lcd.experiments.baselines.result import BaselineResult, read, report
from lcd.latent.rank.tables import commonest_first
from lcd.options import check_choice, check_whole
from lcd.progress import track

MAX_LATENTS = 8
WARM_UP_ROWS = 5000
WARM_UP_SWEEPS = 40


def bayesian_pyramid(
    data: Data,
    *,
    max_latents: int | None = None,
    n_deep: int = 2,
    start: Literal["clustering", "prior"] = "clustering",
    n_sweeps: int = 200,
    seed: int = 0,
    progress: bool | None = None,
    counts: Name | None = None,
    missing: Missing = (),
) -> BaselineResult:
    """Find binary latents, and the columns under each, by Gibbs sampling.

    The model explains all dependence among the latents by one deeper class, so the graph that
    it returns has no edges. A column with several parents goes to the strongest.

    Parameters
    ----------
    data
        Categorical columns. Rows with a missing answer are left out, with a warning.
    max_latents
        An upper bound, 8 at most; the prior switches off the latents that are not needed. By
        default a third of the columns, since the model is identified by three children each.
    n_deep
        The number of classes of the deep latent.
    start
        ``"prior"`` starts from a random graph, as the authors do, and then needs thousands of
        sweeps. ``"clustering"`` starts from a rough grouping of the columns.
    n_sweeps
        The length of the chain. Its second half is averaged.
    seed, progress
        The random seed, and whether to show a progress bar.
    counts, missing
        A column of row counts, and the labels that mean no answer.

    Examples
    --------
    >>> from lcd.experiments.latent_models import latent_model
    >>> bayesian_pyramid(latent_model("SM1", gap=0.5, shuffle=False).sample(2000))
    L1: X1, X2, X3
    L2: X4, X5, X6
    """
    table, constant = read(data, counts, missing)
    k = min(len(table.names) // 3, MAX_LATENTS) if max_latents is None else max_latents
    check_choice("max_latents", k, range(1, MAX_LATENTS + 1))
    check_whole("n_deep", n_deep, 1)
    check_whole("n_sweeps", n_sweeps, 1)
    check_choice("start", start, ["clustering", "prior"])
    if table.n_rows * max(2**k, len(table.names) * max(table.sizes)) > 10 * MAX_CELLS:
        raise ValueError(
            f"{table.n_rows:,} rows are too many for the sampler with {k} latents and "
            f"{max(table.sizes)} categories. Use a sample of the rows, or lower max_latents."
        )

    table = commonest_first(table)  # so that the labels do not choose the baseline category
    rng = np.random.default_rng(seed)
    if start == "prior":
        chain = Chain(table, rng.random((len(table.names), k)) < 0.5, n_deep, rng)
    else:
        chain = _warm_start(table, k, n_deep, rng)
    draws = []
    for _ in track(range(n_sweeps), "sampling", progress=progress):
        chain.sweep()
        edges = chain.g[:, 1:] & chain.active
        largest_log_odds_ratio = np.ptp(chain.beta[..., 1:], axis=1)
        draws.append((edges, edges * largest_log_odds_ratio))
    edge_probability, effect = np.mean(draws[n_sweeps // 2 :], axis=0)  # (columns, latents)

    clusters = defaultdict(list)
    for column, strengths in enumerate(effect * (edge_probability > 0.5)):
        if strengths.any():
            clusters[strengths.argmax()].append(column)
    return report(table, constant, clusters, (), "it has no likely parent")


def _warm_start(table: Table, k: int, n_deep: int, rng: np.random.Generator) -> Chain:
    """Group the columns into 1, 2, ..., k groups, run a short chain on each, keep the best."""
    from scipy.cluster.hierarchy import cut_tree, linkage
    from scipy.spatial.distance import pdist

    # Siblings are associated with the other columns in the same proportions.
    association = canonical_correlations(table, 1)[..., 0] + 1e-9
    np.fill_diagonal(association, association.max(axis=0))
    groupings = cut_tree(linkage(pdist(association, "cosine"), "average")).T[::-1]

    direction = _common_direction(table)
    few = rng.multivariate_hypergeometric(table.counts, min(WARM_UP_ROWS, table.n_rows))
    rows = Table(table.names, table.labels, table.codes[few > 0], few[few > 0])
    scores = {}
    for groups in groupings[:k]:
        chain = Chain(rows, groups[:, None] == np.arange(k), n_deep, rng)
        chain.point_along(direction)
        fits = [chain.sweep(hold_graph=True) for _ in range(WARM_UP_SWEEPS)]
        # A latent costs n_deep parameters, at BIC's price.
        scores[chain] = np.mean(fits[-10:]) - groups.max() * n_deep * np.log(rows.n_rows) / 2
    best = max(scores, key=scores.__getitem__)
    best.use(table)
    return best


def _common_direction(table: Table) -> np.ndarray:
    """Score the categories so that all the columns tend to rise together: (columns, d)."""
    by_column = canonical_scores(table)
    values = scored(table, by_column)
    first_component = np.linalg.eigh(values.T * table.counts @ values).eigenvectors[:, -1]
    signs = np.sign(first_component * first_component[0])
    direction = np.zeros((len(by_column), max(table.sizes)))
    for j, scores in enumerate(by_column):
        direction[j, : len(scores)] = np.clip(scores, -2, 2) * signs[j]
    return direction
