"""A fitted latent class model: its profiles, their errors, and posteriors."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from lcd.data import Data, Missing, Table, code_rows, warn
from lcd.graphs import Network
from lcd.latent.class_analysis.diagnosis import in_words, more_may_fit
from lcd.latent.classes.mixture import as_network
from lcd.names import Name, listing
from lcd.network import Errors, Inference
from lcd.result import Result

_MOST_LINES = 40  # of profiles in the summary
_CLASS = object()  # the latent's name, which is no column's


@dataclass(frozen=True, repr=False, eq=False)
class LatentClasses(Result):
    """What :func:`lcd.latent_classes` returns. Classes are numbered from 0, largest first.

    Attributes
    ----------
    n_classes, log_likelihood, n_parameters
        Of the reported model. With survey weights, the log-likelihood is the weighted one, and
        the weights add up to the effective sample size.
    comparison
        A row for each number of classes that was fitted: ``log_likelihood``, ``n_parameters``,
        ``aic``, ``bic``, ``entropy`` and the ``smallest_class``'s share. ``entropy`` runs from
        0, if the answers leave every class equally likely, to 1, if they settle it. After a
        bootstrap, ``statistic`` is twice the gain in log-likelihood over one class fewer, and a
        small ``p_value`` rejects that smaller model.
    priors
        Each class's share of the population.
    tables
        P(answer | class), with a row per answer and a column per class.
    identified
        False if other values of the parameters, close by, would fit as well.
    converged
        False if EM ran out of steps.
    n_rows
        The number of people.
    """

    n_classes: int
    log_likelihood: float
    n_parameters: int
    comparison: pd.DataFrame
    priors: pd.Series
    tables: pd.DataFrame
    identified: bool
    converged: bool
    n_rows: int
    table: Table = field(kw_only=True)
    parameters: np.ndarray = field(kw_only=True)  # laid out as in ``mixture``
    unknown: np.ndarray = field(kw_only=True)  # which parameters are not identified
    constant: tuple[Name, ...] = field(kw_only=True)  # the columns that were left out
    missing: Missing = field(kw_only=True)

    @property
    def standard_errors(self) -> pd.DataFrame:
        """The standard error of each entry of ``tables``, or NaN if it is not identified.

        They come from the outer product of the scores, as poLCA's do, and for a survey with
        weights or a design from the sandwich. They take the model as right, its number of
        classes included. An estimate of 0 or 1 gets about 0, which is no measure of its doubt.
        """
        return pd.DataFrame(self.errors[:, 1:].T, self.tables.index, self.tables.columns)

    @property
    def prior_errors(self) -> pd.Series:
        """The standard error of each entry of ``priors``."""
        return pd.Series(self.errors[:, 0], self.priors.index, name="standard error")

    @property
    def used_columns(self) -> tuple[Name, ...]:
        return self.table.names

    def posterior(self, data: Data, *, missing: Missing | None = None) -> pd.DataFrame:
        """P(class | a row's answers), with a column for each class.

        The rows may be those that the model was fitted to or new ones, and keep their order and
        index. Answers may be missing. By default ``missing`` is what it was in the fit.
        """
        network = self._network
        inference = Inference(network, self.table.names, self._read(data, missing))
        chances = inference.posteriors(network.tables)[_CLASS]
        index = data.index if isinstance(data, pd.DataFrame) else None
        return pd.DataFrame(chances.T, index, self.tables.columns)

    def classify(self, data: Data, *, missing: Missing | None = None) -> pd.Series:
        """Each row's most probable class. Rows with no answer get a warning."""
        blank = self.is_blank(data, missing).sum()
        if blank:
            warn(
                f"{blank:,} of the rows answer none of the model's columns. The class given "
                "for those is only the largest one, and says nothing of them."
            )
        posterior = self.posterior(data, missing=missing)
        return pd.Series(posterior.to_numpy().argmax(axis=1), posterior.index, name="class")

    def is_blank(self, data: Data, missing: Missing | None = None) -> np.ndarray:
        """Whether each row answers none of the model's columns."""
        return self._read(data, missing).max(axis=1, initial=-1) < 0

    def _read(self, data: Data, missing: Missing | None) -> np.ndarray:
        missing = self.missing if missing is None else missing
        codebook = self.record.codebook
        return code_rows(
            data, self.table.names, self.table.labels, missing=missing, codebook=codebook
        )

    @property
    def _network(self) -> Network:
        return as_network(self.parameters, _CLASS, self.table)

    @cached_property
    def errors(self) -> np.ndarray:
        """The standard error of each of the ``parameters``."""
        errors = Errors(self._network, self.table)
        found = np.column_stack([errors.of_table(node) for node in errors.places])
        return np.where(self.unknown, np.nan, found)

    def _summary(self) -> str:
        own = self.comparison.loc[self.n_classes]
        rows = f"{self.n_rows:,} rows"
        if not math.isclose(self.table.total, self.n_rows):
            rows += f", worth {self.table.total:,.0f} with their weights"
        fit = (
            f"log-likelihood {self.log_likelihood:,.2f}, {self.n_parameters} parameters, "
            f"BIC {own.bic:,.1f}"
        )
        if self.n_classes > 1:
            fit += f", entropy {own.entropy:.2f}"
        n_columns = len(self.table.names)
        lines = [
            f"{in_words(self.n_classes, 'latent ')} behind {n_columns} columns ({rows})",
            fit,
        ]
        tried = self.comparison.index
        if len(tried) > 1:
            lines.append(f"chosen by BIC from {listing(tried, len(tried))}")
        lines += [*self.data_notes, *self.doubts]
        lines.append("chance of each answer in each class (standard error):")
        return "\n  ".join([*lines, *self._profiles()])

    @property
    def data_notes(self) -> list[str]:
        """How the rows and the columns were taken."""
        lines = []
        df = self.table.degrees_of_freedom
        if math.isfinite(df):
            lines.append(f"the errors follow the survey's design, on {df:,} degrees of freedom")
        if self.constant:
            lines.append(f"left out, as their answers never vary: {listing(self.constant)}")
        return lines

    @property
    def doubts(self) -> list[str]:
        doubts = []
        if len(self.comparison) > 1 and self.n_classes == self.comparison.index.max():
            doubts.append(more_may_fit(self.n_classes))
        if not self.identified:
            doubts.append("NOT IDENTIFIED: other values fit as well as these.")
        if not self.converged:
            doubts.append("NOT CONVERGED: EM ran out of steps.")
        return doubts

    def _profiles(self) -> list[str]:
        names = ["share", *(f"{column}: {label}" for column, label in self.tables.index)]
        width = max(map(len, names[: _MOST_LINES + 1]))
        lines = [" " * width + "".join(f"{f'class {c}':>14}" for c in range(self.n_classes))]
        for name, values, errors in zip(names, self.parameters.T, self.errors.T, strict=True):
            cells = (f"{p:.2f} ({e:.2f})" for p, e in zip(values, errors, strict=True))
            lines.append(name.ljust(width) + "".join(cell.rjust(14) for cell in cells))
        if len(self.tables) > _MOST_LINES:
            lines[_MOST_LINES + 2 :] = [
                f"and {len(self.tables) - _MOST_LINES:,} more in .tables"
            ]
        return lines
