"""A linear model of a table's ordered answers, and its fit.

A column's response is its loading times its trait, plus noise. An observed node is a trait with
one column. It is that column's response, as an opinion is, or else the column's normal score:
it then acts *by value*, as a treatment does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lcd.data import Table
from lcd.latent.ordinal import Ordinal, standardised
from lcd.latent.pairs import upward
from lcd.latent.structure.dags import Dag
from lcd.latent.traits.fitter import LEAST_NOISE, Discrepancy, Likelihood, fit_ram
from lcd.latent.traits.ram import A, Ram, S, complete_dag


@dataclass(frozen=True, eq=False)
class Traits:
    """A linear model of a table, in which column j chiefly measures node ``labels[j]``."""

    ordinal: Ordinal
    labels: np.ndarray
    ram: Ram
    converged: bool = False
    by_value: tuple[int, ...] = ()  # columns

    def fitted(self, discrepancy: Discrepancy | None = None) -> "Traits":
        """The fit that starts here, by default of the Gaussian likelihood.

        A trait's two ends are arbitrary, so it is turned to rise with most of its columns.
        Known loadings have already said which way it runs.
        """
        ram, converged = fit_ram(self.ram, discrepancy or Likelihood(self.ordinal))
        m = ram.n_columns
        is_free = ram.free[A, range(m), m + self.labels]
        signs = np.ones(len(ram.residuals))
        for a in np.setdiff1d(self.labels, self.labels[~is_free]):
            signs[m + a] = upward(ram.loadings[self.labels == a, a])
        turned = replace(ram, entries=ram.entries * np.outer(signs, signs))
        return replace(self, ram=turned, converged=converged)

    def with_graph(
        self, dag: Dag, between: np.ndarray, confounded: Sequence[Sequence[int]] = ()
    ) -> "Traits":
        """The start of a fit under another graph, from a guess at its nodes' correlations."""
        return replace(self, ram=self.ram.with_graph(dag, between, confounded))

    def acting_by_value(self, columns: tuple[int, ...]) -> "Traits":
        """The same free correlations, with these observed nodes as their columns' scores."""
        traits = replace(self, by_value=columns)
        between = self.between / np.outer(traits.stretch, traits.stretch)
        np.fill_diagonal(between, 1)
        traits = traits.with_graph(complete_dag(range(len(between))), between)
        traits.ram.loadings[:] *= traits.stretch
        return traits

    @property
    def table(self) -> Table:
        return self.ordinal.pairs.table

    @property
    def between(self) -> np.ndarray:
        """The nodes' correlations."""
        return self.ram.between

    @cached_property
    def observed(self) -> np.ndarray:
        """Whether each column is a node."""
        return np.bincount(self.labels)[self.labels] == 1

    @cached_property
    def measures(self) -> np.ndarray:
        """Whether each column is a child of each node."""
        m = len(self.labels)
        return self.ram.free[A, :m, m:] | (self.ram.loadings != 0)

    @cached_property
    def links(self) -> np.ndarray:
        """Whether each column is linked to each earlier one."""
        m = len(self.labels)
        return self.ram.free[S, :m, :m]

    @cached_property
    def confounded(self) -> list[list[int]]:
        """The pairs of nodes whose residuals are correlated."""
        m = len(self.labels)
        return np.argwhere(self.ram.free[S, m:, m:].T).tolist()

    @cached_property
    def loadings(self) -> np.ndarray:
        """The slopes of each response, shrunk if need be to leave it ``LEAST_NOISE``."""
        explained = 1 - self.ram.residuals[: len(self.labels), None]
        return self.ram.loadings / np.sqrt(np.maximum(explained / (1 - LEAST_NOISE), 1))

    @cached_property
    def stretch(self) -> np.ndarray:
        """What turns each node's correlations into its response's: 1, but for ``by_value``."""
        stretch = np.ones(len(self.between))
        for j in self.by_value:
            answered = self.ordinal.pairs.answered[j]
            stretch[self.labels[j]] = np.sqrt(answered) / self.ordinal.attenuation[j]
        return stretch

    # The Gaussian likelihood, by which models are compared.

    @property
    def residuals(self) -> np.ndarray:
        """What the model leaves of ``ordinal.matrix``."""
        return Likelihood(self.ordinal).residuals(self.ram)

    @cached_property
    def chi_square(self) -> float:
        """The likelihood ratio against a model in which every correlation is free."""
        return Likelihood(self.ordinal).chi_square(self.ram, self.ram)

    @property
    def log_likelihood(self) -> float:
        saturated = np.linalg.slogdet(2 * np.pi * np.e * self.ordinal.matrix)[1]
        return float(-(self.ordinal.pairs.n * saturated + self.chi_square) / 2)

    @property
    def n_parameters(self) -> int:
        return len(self.ram.values)

    @property
    def df(self) -> int:
        """The degrees of freedom of ``chi_square``."""
        n_pairs = np.count_nonzero(np.tril(self.ordinal.pairs.together, -1))
        return max(int(n_pairs) - self.n_parameters, 0)

    @cached_property
    def gains(self) -> np.ndarray:
        """The modification indices, as (columns, nodes and then columns).

        They are 0 for a loading or a link that the model has, and for an observed column's.
        """
        has = np.hstack([self.measures, self.links | self.observed]) | self.observed[:, None]
        return Likelihood(self.ordinal).modification_indices(self.ram) * ~has


def fit_traits(
    ordinal: Ordinal,
    labels: np.ndarray,
    loadings: Mapping[int, float] | None = None,
    links: Sequence[Sequence[int]] = (),
) -> Traits:
    """Clusters whose traits correlate freely. Some columns' ``loadings`` may be known."""
    k = labels.max() + 1
    member = np.eye(k)[labels]  # (columns, nodes)
    known = np.where(np.bincount(labels)[labels] == 1, 1.0, 0.0)  # or 0 where it is free
    for j, loading in (loadings or {}).items():
        known[j] = loading

    slopes = _first_slopes(ordinal, member)
    slopes *= np.where(slopes * known @ member < 0, -1, 1)[labels]
    start = Ram.of_clusters(labels, np.where(known, known, slopes), known == 0)
    for earlier, later in links:
        start.free[S, later, earlier] = True
    sums = member * slopes[:, None]  # each trait is first guessed by a weighted sum
    between = standardised(sums.T @ ordinal.matrix @ sums)
    return Traits(ordinal, labels, start.with_graph(complete_dag(range(k)), between)).fitted()


def _first_slopes(ordinal: Ordinal, member: np.ndarray) -> np.ndarray:
    """Each cluster's first principal component, shrunk to leave room for noise.

    Forms that share no rows get one each, signed so as to agree on the traits' correlations.
    """
    by_form = []
    for form in np.unique(ordinal.pairs.forms):
        components = np.zeros_like(member)
        for a, own in enumerate((member.T > 0) & (ordinal.pairs.forms == form)):
            if own.any():
                values, vectors = np.linalg.eigh(ordinal.matrix[np.ix_(own, own)])
                components[own, a] = 0.8 * vectors[:, -1] * np.sqrt(values[-1])
        by_form.append(components)

    slopes = np.zeros(len(member))
    first = by_form[0].T @ ordinal.matrix @ by_form[0]
    for components in by_form:
        agreement = first * (components.T @ ordinal.matrix @ components)
        slopes += components @ np.where(np.linalg.eigh(agreement)[1][:, -1] < 0, -1, 1)
    return slopes
