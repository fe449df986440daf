"""The runs behind Tables 2 and 3 of the tensor rank paper: each is one method on one sample."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from lcd.data import DataWarning, Table, encode
from lcd.data.warning import silenced
from lcd.experiments.baselines import BaselineResult, bayesian_pyramid, bpc, latent_tree
from lcd.experiments.grid import Grid, Row, combinations
from lcd.experiments.latent_metrics import Clusters, latent_errors
from lcd.experiments.latent_models import LatentTruth, latent_model
from lcd.latent import (
    LatentResult,
    StructureResult,
    discover_latents,
    find_clusters,
    pc_tensor_rank,
)
from lcd.options import check_choice

MODELS = ("SM1+MM1", "SM2+MM1", "SM2+MM2", "SM3+MM1", "Collider+MM1", "Star+MM1")
TABLE_3 = ("Collider+MM1", "SM2+MM1", "Star+MM1", "SM3+MM1")
SIZES = (5_000, 10_000, 50_000)
GAP = 0.3
RUNS = 20  # in a cell at that gap
SWEEP_RUNS = 10  # at any other
N_STATES = 2  # an input of Algorithm 1, so the other methods that take it are told it too


def _tensor_rank(
    table: Table, correction: str | None, clusters: Clusters | None = None
) -> StructureResult:
    """Algorithm 1, unless the clusters are given, and then Algorithm 2."""
    if clusters is None:
        clusters = find_clusters(
            table, N_STATES, correction=correction, progress=False
        ).clusters
    return pc_tensor_rank(table, clusters, N_STATES, correction=correction, progress=False)


METHODS: dict[str, Callable[..., StructureResult | LatentResult | BaselineResult]] = {
    "rank": partial(_tensor_rank, correction=None),
    "rank-corrected": partial(_tensor_rank, correction="bonferroni"),
    "baypy": partial(bayesian_pyramid, progress=False),
    "baypy-prior": partial(bayesian_pyramid, start="prior", n_sweeps=2000, progress=False),
    "ltm": partial(latent_tree, n_states=N_STATES),
    "ltm-determinant": latent_tree,
    "bpc": partial(bpc, scores="codes"),
    "bpc-scaled": partial(bpc, scores="canonical"),
    "likelihood": partial(discover_latents, progress=False),
}
_TAKE_CLUSTERS = ("rank", "rank-corrected", "likelihood")


@lru_cache(maxsize=1)  # the methods take their turns on a sample
def draw(model: str, n: int, seed: int, gap: float = GAP) -> tuple[LatentTruth, Table]:
    """The planted model of one run, and its sample. The model is the same at every n."""
    check_choice("model", model, MODELS)
    structure, measurement = model.split("+")
    stream = [seed, MODELS.index(model)]
    truth = latent_model(
        structure,
        children={"MM1": 3, "MM2": 4}[measurement],
        gap=gap,
        seed=np.random.default_rng(stream),
    )
    return truth, encode(truth.sample(n, np.random.default_rng([*stream, n])))


def run(
    method: str, model: str, n: int, seed: int, gap: float = GAP, clusters: str = "found"
) -> Row:
    """The errors of one method on one sample, with the true clusters "given" or to be "found".

    >>> run("ltm", "SM1+MM1", 5000, seed=0)["exact"]
    True
    """
    check_choice("method", method, METHODS)
    check_choice(
        "clusters", clusters, ["found", "given"] if method in _TAKE_CLUSTERS else ["found"]
    )
    truth, table = draw(model, n, seed, gap)
    given = {"clusters": truth.clusters} if clusters == "given" else {}
    with silenced(DataWarning):  # the paper's sizes are not ours to choose
        found = METHODS[method](table, **given)
    errors = latent_errors(truth, found.clusters, found.graph)
    return {"n_latents": len(found.clusters), **errors}


def _settings(runs: int, gaps: list[float], methods: list[str]) -> list[Row]:
    settings = []
    for setting in combinations(
        seed=range(runs), gap=gaps, model=MODELS, n=SIZES, method=methods
    ):
        if setting["method"] == "baypy-prior" and setting["n"] > SIZES[0]:
            continue  # its chain is ten times as long
        settings.append(setting | {"clusters": "found"})
        if setting["method"] in _TAKE_CLUSTERS and setting["model"] in TABLE_3:
            settings.append(setting | {"clusters": "given"})
    return settings


TABLES = Grid("latent_tables", _settings(RUNS, [GAP], list(METHODS)), run)
# The sweep stops at 0.4 because two parents cannot each move a binary child by over 0.45.
GAP_SWEEP = Grid(
    "latent_gap",
    _settings(
        SWEEP_RUNS, [0.1, 0.2, 0.4], ["rank", "rank-corrected", "ltm", "bpc", "likelihood"]
    ),
    run,
)
GRIDS = (TABLES, GAP_SWEEP)
