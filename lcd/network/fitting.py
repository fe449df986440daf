"""Maximum likelihood for any network, on counted rows with gaps."""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lcd.data import Table
from lcd.graphs import Network
from lcd.names import Name
from lcd.network.conditionals import Forms, FreeTable
from lcd.network.em import run_em
from lcd.network.inference import Inference, Tables

MAX_CYCLES = 500  # of three EM steps each


class Fit(NamedTuple):
    """A fitted network, and how well it does on the rows that it was fitted to."""

    network: Network
    log_likelihood: float
    n_parameters: int
    converged: bool
    conditionals: Forms | None = None

    def bic(self, n: float) -> float:
        return float(-2 * self.log_likelihood + self.n_parameters * np.log(n))


def fit_network(
    start: Network,
    table: Table,
    tolerance: float,
    conditionals: Forms | None = None,
    fixed: Collection[Name] = (),
) -> Fit:
    """Run EM from ``start``, until two cycles running gain under ``tolerance`` a parameter.

    The nodes that ``table`` lacks are hidden. A node's table is free, unless ``conditionals``
    gives it another form, or it is ``fixed`` as it is in ``start``.
    """
    forms = {v: (conditionals or {}).get(v, FreeTable()) for v in start.tables}
    n_parameters = sum(forms[v].n_parameters(start.tables[v].shape) for v in forms)
    inference = Inference(start, table.names, table.codes)
    borders = np.cumsum([0, *(own.size for own in start.tables.values())]).tolist()

    # The driver sees one start, with all the tables' cells in a line: (1, cells).
    def unpack(cells: np.ndarray) -> Tables:
        return {
            v: cells[0, first:last].reshape(start.tables[v].shape)
            for v, (first, last) in zip(forms, pairwise(borders), strict=True)
        }

    def m_step(expected: Tables) -> np.ndarray:
        tables = [start.tables[v] if v in fixed else forms[v].fit(expected[v]) for v in forms]
        return np.concatenate(tables, axis=None)[None]

    def step(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_likelihood, expected = inference.expect(unpack(cells), table.counts)
        return m_step(expected), np.array([log_likelihood])

    def project(cells: np.ndarray) -> np.ndarray:
        return m_step(unpack(cells))  # each table back into its family

    found = run_em(step, project, m_step(start.tables), tolerance * n_parameters, MAX_CYCLES)
    network = Network(start.parents, unpack(found.parameters), start.labels)
    log_likelihood = float(inference.log_likelihoods(network.tables) @ table.counts)
    return Fit(network, log_likelihood, n_parameters, found.converged, conditionals)
