"""How well a latent model fits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlogy

from lcd.data import Table
from lcd.latent.constants import POOR_CFI, POOR_EXPLAINED, POOR_RMSEA, POOR_SRMR
from lcd.latent.kind import Fitted
from lcd.latent.pairs import Pairs
from lcd.latent.two_way import two_way_misfit
from lcd.names import Name, commas


@dataclass(frozen=True, repr=False)
class FitMeasures:
    """How well the model, graph included, fits the columns that are in its clusters.

    Attributes
    ----------
    log_likelihood, n_parameters, bic
        For classes, the maximised log-likelihood of the rows. For traits it is the maximised
        *Gaussian* log-likelihood of the columns' correlations, as in a factor analysis. BIC is
        -2 log-likelihood + parameters x log n, so smaller is better. It compares only models of
        one kind that assign the same columns.
    dispersion
        Chi-square per degree of freedom, or 1 if chance can account for the misfit. It is
        measured on the two-way tables for classes, and on the correlations for traits.
    explained
        The share of the pairwise association, beyond chance, that the model reproduces.
    certainty
        For each latent, the share of its entropy that a row's answers remove, on average.
    converged
        Whether EM reached a maximum.
    srmr
        The typical error in the association of two columns, on the scale of a correlation. It
        includes chance, which for classes is larger the more categories there are.
    rmsea, cfi
        For traits, the root mean square error of approximation and the comparative fit index.
    """

    log_likelihood: float
    n_parameters: int
    bic: float
    dispersion: float
    explained: float
    certainty: Mapping[Name, float]
    converged: bool
    srmr: float = field(default=0.0, kw_only=True)
    rmsea: float | None = field(default=None, kw_only=True)
    cfi: float | None = field(default=None, kw_only=True)

    @property
    def poor(self) -> bool:
        """Whether the misfit is both beyond chance and large by the usual cut-offs."""
        if self.rmsea is None or self.cfi is None:
            large = self.explained < POOR_EXPLAINED
        else:
            large = self.rmsea > POOR_RMSEA or self.srmr > POOR_SRMR or self.cfi < POOR_CFI
        return self.dispersion > 1 and large

    @property
    def indices(self) -> str:
        """The indices of fit, in one line."""
        if self.rmsea is None:
            return f"{self.explained:.0%} of the association explained, SRMR {self.srmr:.3f}"
        return f"RMSEA {self.rmsea:.3f}, SRMR {self.srmr:.3f}, CFI {self.cfi:.3f}"

    def __repr__(self) -> str:
        certainty = commas(f"{v} {share:.2f}" for v, share in self.certainty.items())
        likelihood = "log-likelihood" if self.rmsea is None else "Gaussian log-likelihood"
        unfinished = "" if self.converged else " (EM did not converge)"
        verdict = ": a poor fit" if self.poor else ""
        return (
            f"{likelihood} {self.log_likelihood:,.0f}, {self.n_parameters:,} parameters, "
            f"BIC {self.bic:,.0f}{unfinished}\n"
            f"dispersion {self.dispersion:.1f} (1 if the model fits)\n"
            f"{self.indices}{verdict}\n"
            f"certainty about the states: {certainty or 'no latents'}"
        )


class Diagnostics(NamedTuple):
    """All that a model works out from its rows about how it fits them."""

    fit: FitMeasures
    pairs: pd.DataFrame  # the ``two_way_misfit`` of the columns
    associations: pd.DataFrame  # Cramér's V

    def renamed(self, names: Mapping[Name, Name]) -> "Diagnostics":
        certainty = {names.get(v, v): share for v, share in self.fit.certainty.items()}
        return self._replace(fit=replace(self.fit, certainty=certainty))

    def of(self, columns: Sequence[Name]) -> "Diagnostics":
        """With nothing of any other column."""
        associations = self.associations.loc[list(columns), list(columns)]
        return Diagnostics(self.fit, _among(self.pairs, columns), associations)

    def worst_pairs(self, number: int) -> pd.DataFrame:
        pairs = self.pairs.drop(columns=["apart", "n"])
        order = np.argsort((pairs["df"] - pairs["G2"]).to_numpy(), kind="stable")
        return pairs.iloc[order[:number]].reset_index(drop=True)


def diagnose(
    fitted: Fitted, table: Table, latents: Sequence[Name], columns: Sequence[Name]
) -> Diagnostics:
    """For a model of these columns. The table may have unassigned ones too."""
    pairs = two_way_misfit(table, fitted.two_way, set(columns))
    associations = _cramers_v(table, [*columns, *(x for x in table.names if x not in columns)])
    if not fitted.nodes:
        return Diagnostics(FitMeasures(0.0, 0, 0.0, 1.0, 0.0, {}, True), pairs, associations)

    codes = table.codes[:, [table.index(column) for column in columns]]
    posteriors = fitted.posteriors(columns, codes)
    certainty = {}
    for latent in latents:
        entropy = _entropy(fitted.prior(latent))
        left = _entropy(posteriors[latent]) @ table.counts / table.total
        certainty[latent] = float(1 - left / entropy)
    goodness = fitted.goodness(_among(pairs, columns), table.total)
    bic = float(-2 * goodness.log_likelihood + goodness.n_parameters * np.log(table.total))
    fit = FitMeasures(**goodness._asdict(), bic=bic, certainty=certainty)
    return Diagnostics(fit, pairs, associations)


def _among(pairs: pd.DataFrame, columns: Sequence[Name]) -> pd.DataFrame:
    return pairs[pairs[["first", "second"]].isin(list(columns)).all(axis=1)]


def _entropy(chances: np.ndarray) -> np.ndarray:
    return -xlogy(chances, chances).sum(axis=0)


def _cramers_v(table: Table, names: list[Name]) -> pd.DataFrame:
    values = np.eye(len(names))
    if len(names) > 1:
        squares = Pairs(table).phi_squared / (np.minimum.outer(table.sizes, table.sizes) - 1)
        places = [table.index(name) for name in names]
        values += np.sqrt(squares[np.ix_(places, places)]).clip(max=1)
    return pd.DataFrame(values, names, names)
