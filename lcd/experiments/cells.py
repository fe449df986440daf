"""Any cell of a reproduced table, computed afresh by one call.

The chapters make their tables from the stored runs. These calls repeat the runs of one cell.
"""

from lcd.experiments import latent_grid, transfer_2020, transfer_grid
from lcd.experiments.grid import Grid, combinations, run_grid
from lcd.experiments.latent_paper import METRICS
from lcd.experiments.transfer_metrics import graph_metrics
from lcd.options import check_choice


def latent_cell(
    error: str,
    model: str,
    n: int,
    method: str = "rank",
    *,
    clusters: str = "found",
    gap: float = latent_grid.GAP,
    n_jobs: int = 1,
) -> float:
    """Our mean error in a cell of the tensor rank paper's Table 2 or 3 (appendix A).

    Parameters
    ----------
    error
        Such as ``"latent_omission"`` or ``"edge_commission"``.
    model, n
        The row of the table, such as ``"SM2+MM1"`` and 5000. Any ``n`` will do.
    method
        ``"rank"``, ``"rank-corrected"``, ``"likelihood"``, or a baseline: ``"baypy"``,
        ``"baypy-prior"``, ``"ltm"``, ``"ltm-determinant"``, ``"bpc"`` or ``"bpc-scaled"``.
    clusters
        ``"given"`` hands the method the true clusters.
    gap
        The strength of the planted edges. The default has 20 runs, and any other has 10.

    Examples
    --------
    >>> latent_cell("latent_omission", "SM1+MM1", 5000, "ltm")
    0.0
    """
    check_choice("error", error, [*METRICS, "exact_clusters", "exact"])
    runs = latent_grid.RUNS if gap == latent_grid.GAP else latent_grid.SWEEP_RUNS
    settings = combinations(
        seed=range(runs), gap=[gap], model=[model], n=[n], method=[method], clusters=[clusters]
    )
    return float(run_grid(Grid("cell", settings, latent_grid.run), n_jobs=n_jobs)[error].mean())


def transfer_cell(
    measure: str, network: str, method: str, sources: str = "none", *, n_jobs: int = 1
) -> float:
    """Our mean in a cell of KTL-WeGES's Table 1 or 2, or of our additions (chapter 12).

    Parameters
    ----------
    measure
        ``"precision"``, ``"recall"``, ``"nshd"``, ``"f1"`` or ``"arrow_f1"``.
    network
        ``"coma"``, ``"asia"`` or ``"child"``.
    method
        ``"ges"``, ``"ktl"``, ``"source"``, ``"pool"`` or ``"transfer"``; or ``"sparse"``,
        which is GES with its default prior.
    sources
        ``"none"`` for GES, or else ``"close"``, ``"far"``, ``"both"``, ``"remote"``,
        ``"hostile"`` or ``"mixed"``.
    """
    check_choice("measure", measure, ["precision", "recall", "nshd", "f1", "arrow_f1"])
    grid = transfer_grid.TRANSFER.where(network=network, method=method, sources=sources)
    truth = transfer_grid.true_network(network).graph
    return float(graph_metrics(truth, run_grid(grid, n_jobs=n_jobs))[measure].mean())


def cell_2020(measure: str, network: str, method: str, *, n_jobs: int = 1) -> float:
    """Our mean in a cell of the 2020 paper's Table 1 or 2 (chapter 12).

    Parameters
    ----------
    measure
        ``"AP"``, ``"AR"``, ``"AHP"``, ``"AHR"`` or ``"NSHD"``.
    network
        ``"random"``, ``"coma"``, ``"asia"`` or ``"sachs"``.
    method
        ``"pc"``, ``"ges"``, ``"ktl"``, ``"pool"`` or ``"transfer"``.
    """
    check_choice("measure", measure, ["AP", "AR", "AHP", "AHR", "NSHD"])
    networks = transfer_2020.RANDOM if network == "random" else network
    grid = transfer_2020.PAPER_2020.where(network=networks, method=method)
    return float(transfer_2020.with_measures(run_grid(grid, n_jobs=n_jobs))[measure].mean())
