"""The fitted model when its latents are traits: loadings and scores, and slices for states."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lcd.data import Data, Missing, warn
from lcd.graphs import Network
from lcd.latent.criteria import dispersion
from lcd.latent.fit import share_explained
from lcd.latent.model import LatentModel
from lcd.latent.structure import TOO_DENSE, thinned
from lcd.latent.traits import GRID, SLICES
from lcd.names import Name
from lcd.network import Inference

_CHUNK, _SWEEPS = 2_000, 4  # rows at a time, and passes over their traits


@dataclass(frozen=True, repr=False, eq=False)
class TraitModel(LatentModel):
    """A :class:`LatentModel` whose latents are standard normal traits, linear in their parents.

    A trait rises with the later labels of most of its columns. Its three *states* are its
    lowest, middle and highest thirds: ``priors``, ``tables`` and ``posterior`` describe those.

    Examples
    --------
    >>> from lcd import discover_latents
    >>> from lcd.experiments.trait_models import trait_model
    >>> data = trait_model("chain").sample(2000)
    >>> model = discover_latents(data)
    >>> model.kind, model.loadings.shape, model.scores(data).shape
    ('traits', (15, 3), (2000, 3))
    """

    @property
    def loadings(self) -> pd.DataFrame:
        """The correlation of each column's response with its trait, and 0 for the others."""
        fitted, latents = self._fitted, list(self.clusters)
        values = np.eye(len(latents))[fitted.labels] * fitted.loadings[:, None] + 0.0
        return pd.DataFrame(values, list(fitted.table.names), latents).loc[self._columns]

    @property
    def tables(self) -> dict[Name, pd.DataFrame]:
        """P(answer | third of the trait) by latent, with the answers as in ``orders``."""
        rows = {
            v: [(x, a) for x in xs for a in self.orders[x]] for v, xs in self.clusters.items()
        }
        return {v: table.loc[rows[v]] for v, table in super().tables.items()}

    @property
    def correlations(self) -> pd.DataFrame:
        """The traits' correlations under the graph, free of measurement error."""
        latents = list(self.clusters)
        return pd.DataFrame(self._fitted.between, latents, latents, copy=True)

    @cached_property
    def orders(self) -> dict[Name, tuple[Any, ...]]:
        """Each column's labels in the fit's order, which it may have learned."""
        table, orders = self._fitted.table, self._fitted.ordinal.orders
        return {
            name: tuple(labels[i] for i in order)
            for name, labels, order in zip(table.names, table.labels, orders, strict=True)
        }

    def scores(self, data: Data, *, missing: Missing | None = None) -> pd.DataFrame:
        """Each row's expected value of each trait, given its answers. NaN if it has none."""
        codes, index = self._read(data, missing)
        values = self._expected(codes, GRID[:, None])[..., 0]
        values[(codes < 0).all(axis=1)] = np.nan
        return pd.DataFrame(values, index, list(self.clusters))

    @cached_property
    def network(self) -> Network:  # type: ignore[override]
        """An approximation, with each trait cut into thirds, on one DAG of ``graph``.

        Slices lose some of a trait's independences, so it fits worse than the model itself.
        If it would be too large for exact inference it leaves out the weakest edges, and warns.
        """
        fitted = self._fitted
        dag = thinned(fitted.dag, list(self.n_states.values()), np.abs(fitted.between))
        if dag != fitted.dag:
            warn(TOO_DENSE)
        return fitted.network(dag, list(self.clusters), SLICES)

    @cached_property
    def _measured(self) -> Network:  # type: ignore[override]
        return self._fitted.network(
            dict.fromkeys(self._fitted.dag, ()), list(self.clusters), SLICES
        )

    @cached_property
    def _fine(self) -> Network:  # type: ignore[override]
        apart = dict.fromkeys(self._fitted.dag, ())
        return self._fitted.network(apart, list(self.clusters), np.arange(len(GRID)))

    def _joint(self, a: Name, b: Name) -> np.ndarray:
        place = list(self.clusters).index
        prior, r = self._fine.tables[a], self._fitted.between[place(a), place(b)]
        chances = np.exp(-((GRID - r * GRID[:, None]) ** 2) / (2 * (1 - r**2) + 1e-3))
        return prior[:, None] * chances / chances.sum(axis=1, keepdims=True)

    def _posteriors(self, codes: np.ndarray) -> list[np.ndarray]:
        return list(self._expected(codes, np.eye(3)[SLICES]).transpose(1, 2, 0))

    def _expected(self, codes: np.ndarray, functions: np.ndarray) -> np.ndarray:
        """Posterior means of some functions on ``GRID``, as (rows, traits, functions).

        By expectation propagation (Minka 2001): a trait's own answers count exactly, and reach
        the other traits as the Gaussian factor with the same effect on its mean and variance.
        """
        k, prior = len(self.clusters), np.linalg.inv(self._fitted.between)
        found = np.empty((len(codes), k, functions.shape[1]))
        for first in range(0, len(codes), _CHUNK):
            inference = Inference(self._fine, self._columns, codes[first : first + _CHUNK])
            evidence = inference.evidence(self._fine.tables)[0]
            own = np.array([evidence[v] for v in self.clusters]).transpose(2, 0, 1)
            precision, pull = np.zeros((2, len(own), k))
            for _ in range(_SWEEPS):
                covariance = np.linalg.inv(prior + precision[:, None] * np.eye(k))
                variance = covariance.diagonal(axis1=1, axis2=2)
                # What the other traits' answers say of each trait.
                rest = 1 / variance - precision
                rest_pull = (covariance @ pull[..., None])[..., 0] / variance - pull
                logs = rest_pull[..., None] * GRID - rest[..., None] * GRID**2 / 2
                belief = own * np.exp(logs - logs.max(axis=2, keepdims=True)) + 1e-300
                belief /= belief.sum(axis=2, keepdims=True)
                mean = belief @ GRID
                spread = np.maximum(belief @ GRID**2 - mean**2, np.diff(GRID)[0] ** 2 / 12)
                precision = np.maximum(1 / spread - rest, 0)
                pull = mean * (precision + rest) - rest_pull
            found[first : first + _CHUNK] = belief @ functions
        return found

    def _measures(self) -> tuple[float, int, dict[str, Any]]:
        fitted, n = self._fitted, self._seen.total
        seen, implied, pairs = fitted.seen, fitted.implied, fitted.ordinal.pairs
        m, logdet = len(seen), np.linalg.slogdet(seen)[1]
        cost = np.linalg.slogdet(implied)[1] + np.linalg.solve(implied, seen).trace()
        n_pairs = (np.count_nonzero(pairs.together) - m) / 2
        chi_square, df = n * (cost - logdet - m), max(n_pairs - fitted.n_parameters, 0)
        errors = ((seen - implied) ** 2 / np.outer(pairs.answered, pairs.answered)).sum() / 2
        whole = n * (pairs.overlap * (seen - np.eye(m)) ** 2).sum() / 2
        measures = {
            "dispersion": dispersion(chi_square, df),
            "explained": share_explained(n * errors, whole, df, n_pairs),
            "srmr": float(np.sqrt(errors / (n_pairs + m))),
            "rmsea": float(np.sqrt(max(chi_square - df, 0) / (n * max(df, 1)))),
            "cfi": share_explained(chi_square, -n * logdet, df, n_pairs),
        }
        value = float(-n * (cost + m * np.log(2 * np.pi)) / 2)
        return value, fitted.n_parameters + m, measures

    def _heading(self) -> list[str]:
        labels = self._measured.labels
        learned = {x: order for x, order in self.orders.items() if order != labels[x]}
        lines = [
            f"learned order {' < '.join(map(str, order))}: "
            + ", ".join(str(x) for x in learned if learned[x] == order)
            for order in dict.fromkeys(learned.values())
        ]
        if len(lines) > 3:
            lines = [f"learned the order of the labels in {len(learned)} columns: see .orders"]
        return super()._heading() + lines

    def _describe(self, latent: Name) -> str:
        return "trait"
