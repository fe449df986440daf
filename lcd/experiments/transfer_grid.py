"""The transfer experiments: the paper's Coma and Asia design, and our additions to it."""

import math
import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from lcd.data import Table, encode
from lcd.data.warning import silenced
from lcd.experiments.grid import Grid, Row, combinations
from lcd.experiments.networks import asia, coma, example_network
from lcd.experiments.transfer_metrics import graph_errors
from lcd.experiments.transfer_models import hostile_network, related_network
from lcd.graphs import Graph, Network
from lcd.options import check_choice
from lcd.scoring import GESResult, ges, ktl_weges, transfer_ges
from lcd.scoring.counting import aligned, stacked

# Coma's and Asia's are the paper's (Section 4.2). Child's follow them.
SOURCE_ROWS = {"coma": 1_600, "asia": 12_800, "child": 12_800}
TARGET_ROWS = {
    "coma": range(50, 501, 50),
    "asia": range(80, 801, 80),
    "child": range(100, 1_001, 100),
}
CHANGE = {"close": 0.1, "far": 0.4, "remote": 0.9}
SOURCES = {
    "none": (),
    "close": ("close",),
    "far": ("far",),
    "both": ("close", "far"),
    "remote": ("remote",),
    "hostile": ("hostile",),
    "mixed": ("close", "hostile", "hostile 2", "hostile 3"),
}


def true_network(network: str) -> Network:
    """``"coma"``, ``"asia"``, ``"child"`` or ``"sachs"``."""
    small = {"coma": coma, "asia": asia}
    return small[network]() if network in small else example_network(network)


@lru_cache(maxsize=8)
def source_network(network: str, kind: str, seed: int) -> Network:
    """The network behind one run's close, far, remote or hostile source."""
    truth = true_network(network)
    rng = stream(seed, network, kind, "network")
    if kind in CHANGE:
        return related_network(truth, CHANGE[kind], SOURCE_ROWS[network], rng)
    return hostile_network(truth, SOURCE_ROWS[network], rng)


@lru_cache(maxsize=8)
def source_rows(network: str, kind: str, seed: int) -> Table:
    """One run's source. As in the paper, it serves every target size of that run."""
    rng = stream(seed, network, kind, "rows")
    return encode(source_network(network, kind, seed).sample(SOURCE_ROWS[network], rng))


@lru_cache(maxsize=16)
def target_rows(network: str, n: int, seed: int) -> Table:
    """One run's target of ``n`` rows, the same for every method."""
    return encode(true_network(network).sample(n, stream(seed, network, n)))


def pooled(first: Table, *others: Table) -> Table:
    """All the rows in one table, whichever they came from."""
    return stacked(aligned([first, *others]), first.names).select(first.names)


def search(method: str, target: Table, sources: list[Table], **reading: Any) -> GESResult:
    """Run one method. The papers' GES, and the baselines beside it, use plain BDeu."""
    searched = {"ges": [target], "source": sources[:1], "pool": [target, *sources]}
    check_choice("method", method, ["ktl", "transfer", "sparse", *searched])
    with silenced():  # the targets are small on purpose
        if method == "ktl":
            return ktl_weges(target, sources, progress=False, **reading)
        if method == "transfer":
            return transfer_ges(target, sources, progress=False)
        if method == "sparse":  # where transfer_ges starts from
            return ges(target, progress=False)
        return ges(pooled(*searched[method]), score="bdeu", progress=False)


def learn(seed: int, network: str, n: int, method: str, sources: str, **reading: Any) -> Graph:
    """The class that one method finds in one run."""
    tables = [source_rows(network, kind, seed) for kind in SOURCES[sources]]
    return search(method, target_rows(network, n, seed), tables, **reading).graph


def run_method(network: str, **setting: Any) -> dict[str, int]:
    """One row of the grid ``transfer``."""
    return graph_errors(true_network(network).graph, learn(network=network, **setting))


def run_reading(log: str, **setting: Any) -> dict[str, int]:
    """One row of the grid ``transfer_readings``: KTL-WeGES under one reading of the paper."""
    return run_method(method="ktl", log_base={"two": 2, "e": math.e, "ten": 10}[log], **setting)


def run_growth(seed: int, network: str, n: int, method: str, sources: str) -> dict[str, int]:
    """One row of ``transfer_growth``: who is followed where target and source differ?"""
    found = learn(seed, network, n, method, sources)
    ours = true_network(network).graph
    theirs = source_network(network, "far", seed).graph.skeleton
    return graph_errors(ours, found) | {
        "differing": len(ours.skeleton - theirs),
        "target_only": len((ours.skeleton - theirs) & found.skeleton),
        "source_only": len((theirs - ours.skeleton) & found.skeleton),
    }


def stream(seed: int, *words: object) -> np.random.Generator:
    """Random numbers of their own for each part of a run."""
    return np.random.default_rng([seed, zlib.crc32(repr(words).encode())])


def by_seed(runs: dict[str, int], cells: Callable[..., list[Row]]) -> list[Row]:
    """The ``cells(network, seed)`` of each network's runs, with the seed changing slowest."""
    settings = []
    for run in combinations(seed=range(max(runs.values())), network=list(runs)):
        if run["seed"] < runs[run["network"]]:
            settings += [run | cell for cell in cells(**run)]
    return settings


def _methods(network: str, seed: int) -> list[Row]:
    every = [kind for kind in SOURCES if kind != "none"]
    plan = {
        "ges": ["none"],
        "sparse": ["none"],
        "source": ["close", "far", "hostile"],
        "pool": every,
        "transfer": every,
    }
    if network != "child":  # KTL-WeGES's graphs grow so dense that one search takes minutes
        plan["ktl"] = [kind for kind in every if kind != "remote"]
    cells = []
    for n in TARGET_ROWS[network]:
        for method, kinds in plan.items():
            cells += combinations(n=[n], method=[method], sources=kinds)
    return cells


def _readings(network: str, seed: int) -> list[Row]:
    sizes = TARGET_ROWS[network]
    forms = ["printed", "kl"]
    one = combinations(
        n=sizes,
        sources=["close", "far"],
        combine=["sum"],
        divergence=forms,
        smoothing=[0.0, 0.01, 1.0],
        log=["two", "e", "ten"],
    )
    two = combinations(
        n=sizes,
        sources=["both"],
        combine=["sum", "best", "pool"],
        divergence=forms,
        smoothing=[1.0],
        log=["two"],
    )
    return one + two


def _growth(network: str, seed: int) -> list[Row]:
    sizes = [100, 300, 1_000, 3_000, 10_000, 30_000, 100_000]
    return combinations(n=sizes, method=["ges", "pool", "transfer"], sources=["far"])


TRANSFER = Grid(
    "transfer", by_seed({"coma": 50, "asia": 30, "child": 10}, _methods), run_method
)
READINGS = Grid("transfer_readings", by_seed({"coma": 10, "asia": 10}, _readings), run_reading)
GROWTH = Grid("transfer_growth", by_seed({"coma": 30, "asia": 30}, _growth), run_growth)
GRIDS = (TRANSFER, READINGS, GROWTH)
