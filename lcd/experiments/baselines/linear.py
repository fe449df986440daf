"""BPC: BuildPureClusters, then PC among the latents (Silva et al. 2006)."""

from typing import Any, Literal

import numpy as np

from lcd.data import Data, Missing, Name
from lcd.experiments.baselines.canonical import canonical_scores, scored
from lcd.experiments.baselines.pure_clusters import build_pure_clusters, critical_z
from lcd.experiments.baselines.result import BaselineResult, read, report
from lcd.experiments.baselines.tetrads import LatentCorrelations, Moments
from lcd.graphs import Graph, pc
from lcd.options import check_choice


def bpc(
    data: Data,
    *,
    scores: Literal["canonical", "codes"] = "canonical",
    alpha: float = 0.05,
    counts: Name | None = None,
    missing: Missing = (),
) -> BaselineResult:
    """Find clusters by vanishing tetrads, and the graph among their latents by PC.

    The method is meant for linear models, so each category must be given a number.

    Parameters
    ----------
    data
        Categorical columns. Rows with a missing answer are left out, with a warning.
    scores
        ``"codes"`` numbers a column's sorted categories 0, 1, 2, ..., as a program for
        continuous data would read them. ``"canonical"`` chooses the numbers that correlate
        best with the other columns, and so does not depend on the labels.
    alpha
        The level of the tests.
    counts, missing
        A column of row counts, and the labels that mean no answer.

    Examples
    --------
    >>> from lcd.experiments.latent_models import latent_model
    >>> bpc(latent_model("SM1", gap=0.5, shuffle=False).sample(5000))
    L1: X1, X2, X3
    L2: X4, X5, X6
    L1 -- L2
    """
    check_choice("scores", scores, ["canonical", "codes"])
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {alpha!r}.")
    table, constant = read(data, counts, missing)
    numbers = canonical_scores(table) if scores == "canonical" else map(np.arange, table.sizes)
    moments = Moments.of(scored(table, numbers), table.counts)
    clusters = build_pure_clusters(moments, alpha)
    graph = search_among_latents(moments, clusters, alpha)
    return report(
        table,
        constant,
        dict(enumerate(clusters)),
        graph.arcs,
        "it is in no pure cluster of three",
    )


def search_among_latents(moments: Moments, clusters: list[list[int]], alpha: float) -> Graph:
    """PC, with two latents independent given others when their partial covariance vanishes."""
    latents = LatentCorrelations(moments, clusters)

    def independent(a: Any, b: Any, given: tuple[Any, ...]) -> bool:  # the nodes are numbers
        return latents.partial_z(a, b, list(given)) <= critical_z(alpha)

    return pc(range(len(clusters)), independent).graph
