"""EM (Dempster, Laird and Rubin 1977) for any network, on counted rows with gaps."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lcd.data import Table
from lcd.graphs import Network
from lcd.names import Name
from lcd.network.conditionals import Conditional, FreeTable
from lcd.network.inference import Inference

MAX_CYCLES = 500  # of three EM steps each


class Fit(NamedTuple):
    """A fitted network, and how well it does on the rows that it was fitted to."""

    network: Network
    log_likelihood: float
    n_parameters: int
    converged: bool
    conditionals: Mapping[Name, Conditional] | None = None

    def bic(self, n: float) -> float:
        return float(-2 * self.log_likelihood + self.n_parameters * np.log(n))


def fit_network(
    start: Network,
    table: Table,
    tolerance: float,
    conditionals: Mapping[Name, Conditional] | None = None,
) -> Fit:
    """Climb from ``start`` until two cycles running gain under ``tolerance`` a parameter.

    The nodes that ``table`` lacks are hidden. A node's table is free, unless ``conditionals``
    gives it another form. Two EM steps show where the tables are heading, and a cycle leaps
    that way, unless the leap loses ground (SQUAREM; Varadhan and Roland 2008).
    """
    forms = {v: (conditionals or {}).get(v, FreeTable()) for v in start.tables}
    inference, counts = Inference(start, table.names, table.codes), table.counts.astype(float)
    free = sum(form.n_parameters(start.tables[v].shape) for v, form in forms.items())
    ends = np.cumsum([t.size for t in start.tables.values()]).tolist()

    def unpack(flat: np.ndarray) -> dict[Name, np.ndarray]:
        parts = zip(start.tables.items(), ends, strict=True)
        return {v: flat[end - t.size : end].reshape(t.shape) for (v, t), end in parts}

    def m_step(expected: Mapping[Name, np.ndarray]) -> np.ndarray:
        return np.concatenate([form.fit(expected[v]) for v, form in forms.items()], axis=None)

    def step(flat: np.ndarray) -> tuple[np.ndarray, float]:
        value, expected, _ = inference.expect(unpack(flat), counts)
        return m_step(expected), value

    current, longest, small_gains = m_step(start.tables), 4.0, 0
    for _ in range(MAX_CYCLES):
        once, before = step(current)
        twice, value = step(once)
        stride, bend = once - current, twice - 2 * once + current
        length = np.clip(np.sqrt(stride @ stride / (bend @ bend + 1e-300)), 1, longest)
        leap = np.maximum(current + length * (2 * stride + length * bend), twice / 10)
        landed, reached = step(m_step(unpack(leap)))  # each table back into its family
        if reached >= value:
            current, value, longest = landed, reached, max(longest, 4 * length)
        else:
            current, longest = twice, max(length / 4, 1)
        small_gains = small_gains + 1 if value - before < tolerance * free else 0
        if small_gains == 2:
            break
    network = Network(start.parents, unpack(current), start.labels)
    value = float(inference.log_likelihoods(network.tables) @ counts)
    return Fit(network, value, free, small_gains == 2, conditionals)
