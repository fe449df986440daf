"""Measurement invariance: which of a latent's columns have one table in all the groups.

The model is group -> latent -> columns (Clogg and Goodman 1984). To *free* a column in a
group, we move that group's answers to a column of their own, which the others leave blank.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import compress, product
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import chdtrc

from lcd.data import Table
from lcd.graphs import Network
from lcd.latent.constants import FEWEST_ANCHORS
from lcd.names import Name
from lcd.network import Conditional, Errors, Fit, fit_network
from lcd.network.covariance import delta_method, rao_scott

Group = Hashable  # a label of the column of groups
Freed = list[tuple[Name, Group]]  # columns, each with a group that has its own table of it

_TOLERANCE = 5e-4  # of EM, for each parameter: a likelihood ratio is then right to about 0.05


class Forms(Protocol):
    """What the tables of one kind of latent look like."""

    def start(self, latent: Name, rows: Table) -> Network:
        """A fit of the latent and its columns that ignores the groups."""

    def of_latent(self) -> Conditional:
        """The form of P(latent | group)."""

    def of_column(self, n_categories: int) -> Conditional:
        """The form of P(answer | latent)."""


class Test(NamedTuple):
    """Of freeing a column. ``shift`` is the largest mean total variation between two groups."""

    likelihood_ratio: float
    df: int
    p_value: float
    shift: float


class Trial(NamedTuple):
    """One column freed in some more groups."""

    column: Name
    groups: list[Group]
    freed: Freed  # with those that were freed before
    fit: Fit
    test: Test


class Invariance:
    """One latent over the groups of the column ``by``. The table's other columns measure it.

    Each of ``blocks`` has some groups in which a column may be freed at once. The trial with
    the least p-value is kept while that is under ``level``. But each group must still share a
    few columns, which say what its states mean. If those differ too, it is ``incomparable``.
    """

    def __init__(
        self,
        table: Table,
        by: Name,
        latent: Name,
        forms: Forms,
        blocks: Sequence[Collection[Group]],
        level: float,
    ) -> None:
        self.table = table
        self.by = by
        self.latent = latent
        self.forms = forms
        self.groups = table.labels_of[by]
        self.columns = [x for x in table.names if x != by]
        self.sizes = dict(zip(self.groups, table.contingency([by]), strict=True))
        self.asked = {  # the groups that answer each column
            x: list(compress(self.groups, table.contingency([by, x]).sum(axis=1)))
            for x in self.columns
        }
        self.freed: Freed = []
        self.tests: dict[Name, Test] = {}
        self.incomparable: set[Group] = set()
        self.fit = self._refit(self._start(), [])

        while trials := list(self._trials(blocks)):
            self.tests |= {trial.column: trial.test for trial in trials}
            # A p-value can underflow to zero, and then the statistic decides.
            worst = min(trials, key=lambda x: (x.test.p_value, -x.test.likelihood_ratio))
            if worst.test.p_value >= level:
                break
            losing = [self.asked[worst.column][0], *worst.groups]
            if all(len(self.shared_by(group)) > FEWEST_ANCHORS for group in losing):
                self.fit = worst.fit
                self.freed = worst.freed
            else:
                self.incomparable.update(worst.groups)
                blocks = list(filter(self.incomparable.isdisjoint, blocks))

    def shared_by(self, group: Group) -> dict[Name, float]:
        """The columns that a group shares, with the others' rows for each one of its own."""
        lent = {}
        for column in self.columns:
            groups = self._sharing(column)
            if group in groups and len(groups) > 1:
                lent[column] = sum(self.sizes[g] for g in groups) / self.sizes[group] - 1
        return lent

    def network(self, group: Group, rows: Table) -> Network:
        """A group's latent and columns, with just the categories that its ``rows`` have."""
        fitted = self.fit.network
        columns = [x for x in self.columns if x in rows.names]
        tables = {self.latent: fitted.tables[self.latent][self.groups.index(group)]}
        for x in columns:
            kept = list(map(self.table.labels_of[x].index, rows.labels_of[x]))
            table = _table_in(fitted, x, group)[:, kept]
            tables[x] = table / table.sum(axis=1, keepdims=True)
        return Network(dict.fromkeys(columns, (self.latent,)), tables, rows.labels_of)

    def errors(self, fit: Fit, freed: Freed) -> Errors:
        return Errors(fit.network, self._rows(freed), fit.conditionals)

    def _sharing(self, column: Name) -> list[Group]:
        """The groups that have a column's shared table."""
        return [group for group in self.asked[column] if (column, group) not in self.freed]

    def _trials(self, blocks: Sequence[Collection[Group]]) -> Iterator[Trial]:
        """Fit and test each way to free more. The first group keeps the shared table."""
        for column, block in product(self.columns, blocks):
            groups = [group for group in self._sharing(column)[1:] if group in block]
            if groups:
                freed = [*self.freed, *product([column], groups)]
                fit = self._refit(self.fit.network, freed)
                yield Trial(column, groups, freed, fit, self._test(column, freed, fit))

    def _start(self) -> Network:
        pooled = self.forms.start(self.latent, self.table.select(self.columns))
        by_group = np.tile(pooled.tables[self.latent], (len(self.groups), 1))
        shares = self.table.contingency([self.by]) / self.table.total
        tables = pooled.tables | {self.by: shares, self.latent: by_group}
        return Network(pooled.parents | {self.latent: (self.by,)}, tables)

    def _rows(self, freed: Freed) -> Table:
        """The table, with a further column ``(column, group)`` for each that is freed."""
        labels = dict(self.table.labels_of)
        codes = dict(zip(labels, self.table.codes.T, strict=True))
        for column, group in freed:
            is_own = codes[self.by] == self.groups.index(group)
            labels[column, group] = labels[column]
            codes[column, group] = np.where(is_own, codes[column], -1)
            codes[column] = np.where(is_own, -1, codes[column])
        return self.table.with_codes(
            [*labels], [*labels.values()], np.array([*codes.values()]).T
        )

    def _refit(self, start: Network, freed: Freed) -> Fit:
        rows = self._rows(freed)
        parents = start.parents | dict.fromkeys(freed, (self.latent,))
        tables = start.tables | {node: _table_in(start, *node) for node in freed}
        forms = {
            x: self.forms.of_column(len(rows.labels_of[x])) for x in [*self.columns, *freed]
        }
        forms[self.latent] = self.forms.of_latent()
        return fit_network(Network(parents, tables), rows, _TOLERANCE, forms)

    def _test(self, column: Name, freed: Freed, trial: Fit) -> Test:
        """Equation (19.2), with Rao and Scott's correction if the rows are weighted."""
        ratio = max(2 * (trial.log_likelihood - self.fit.log_likelihood), 0)
        df = trial.n_parameters - self.fit.n_parameters
        if self.table.squares is not None:
            errors = self.errors(trial, freed)
            # Each new table's parameters less the shared one's, as (df, parameters).
            pick = np.eye(len(errors.covariance))
            shared = pick[errors.places[column]]
            gaps = np.vstack(
                [pick[errors.places[x]] - shared for x in freed[len(self.freed) :]]
            )
            simple = delta_method(gaps, errors.simple_covariance)
            ratio = rao_scott(ratio, simple, delta_method(gaps, errors.covariance), self.table)

        tables = np.array([_table_in(trial.network, column, g) for g in self.asked[column]])
        # Between each two groups, at each state.
        distances = np.abs(tables[:, None] - tables).sum(axis=-1) / 2
        shift = (distances @ trial.network.marginal([self.latent])).max()
        return Test(ratio, df, float(chdtrc(df, ratio)), float(shift))


def _table_in(network: Network, column: Name, group: Group) -> np.ndarray:
    """A column's table in a group: its own, or else the shared one."""
    return network.tables.get((column, group), network.tables[column])
