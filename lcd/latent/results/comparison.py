"""Two graphs on the same rows: which fits better, and what each claims that the data refuse."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from lcd.data import Table
from lcd.graphs import Graph, d_separated
from lcd.graphs.equivalence import extension
from lcd.graphs.graph import flipped
from lcd.names import Name, commas
from lcd.result import Result

if TYPE_CHECKING:
    from lcd.latent.results.model import LatentModel


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """What :meth:`LatentModel.compare` returns. Its two models are ``first`` and ``second``.

    Attributes
    ----------
    table
        Each model's ``edges``, ``log_likelihood``, ``n_parameters`` and ``bic``.
    preferred
        The one with the lower BIC, or None if the graphs are equivalent.
    likelihood_ratio, df, p_value
        The test of the sparser graph against the denser. All three are None unless the sparser
        makes every claim that the denser makes, and more, with the same clusters and links.
        Under a survey's design it is the sum of the tests of the extra edges, and the denser
        model's ``bic`` rests on it too.
    refused
        The rows of either model's ``independences`` that the data refuse, with a column
        ``model``.
    """

    table: pd.DataFrame
    preferred: str | None
    likelihood_ratio: float | None
    df: int | None
    p_value: float | None
    refused: pd.DataFrame
    n_rows: int
    graphs: tuple[Graph, ...] = ()  # of the two models

    @property
    def verdicts(self) -> list[str]:
        """What it comes to, in sentences."""
        if self.preferred is None:
            lines = ["The graphs are equivalent: no data can tell them apart."]
        else:
            lead = self.table.bic.max() - self.table.bic.min()
            test = "Neither model contains the other, so there is no likelihood-ratio test."
            if self.p_value is not None:
                test = (
                    f"Likelihood ratio {self.likelihood_ratio:,.1f} on {self.df} df, "
                    f"p = {self.p_value:.2g}."
                )
            lines = [f"BIC prefers the {self.preferred}, by {lead:,.1f}.", test]
        for model, claims in self.refused.groupby("model"):
            lines += refusals(claims, f"the {model} graph")
        return lines

    def _summary(self) -> str:
        return "\n".join([self.table.to_string(float_format="{:,.1f}".format), *self.verdicts])


def compare(first: LatentModel, second: LatentModel) -> Comparison:
    _check_comparable(first, second)
    models = {"first": first, "second": second}
    rows = []
    for model in models.values():
        fit = model.fit
        rows.append((len(model.graph.edges), fit.log_likelihood, fit.n_parameters, fit.bic))
    table = pd.DataFrame(rows, list(models), ["edges", "log_likelihood", "n_parameters", "bic"])
    claims = {key: model.independences for key, model in models.items()}
    refused = pd.concat(claims, names=["model"]).reset_index("model").query("refused")

    nested = {}  # by the key of a model that contains the other: that model, and the other
    twin = _under_our_names(first, second)
    for key, dense, sparse in (("first", first, twin), ("second", twin, first)):
        if dense and sparse and _contains(dense, sparse):
            nested[key] = dense, sparse
    ratio = df = p_value = None
    if len(nested) == 1:
        key, (dense, sparse) = nested.popitem()
        ratio, df = _likelihood_ratio(dense, sparse)
        p_value = float(chdtrc(df, ratio))
        if first.kept.design is not None:
            table.loc[key, "bic"] = sparse.fit.bic - ratio + df * math.log(first.kept.total)
    preferred = None if len(nested) == 2 else str(table.bic.idxmin())
    refused = refused.reset_index(drop=True)
    graphs = first.graph, second.graph
    return Comparison(table, preferred, ratio, df, p_value, refused, first.n_rows, graphs)


def _under_our_names(first: LatentModel, second: LatentModel) -> LatentModel | None:
    """The second model with the first's names, if the two differ only in their graphs."""
    ours = {columns: v for v, columns in first.clusters.items()}
    names = {v: ours.get(columns) if columns else v for v, columns in second.clusters.items()}
    states = {names[v]: r for v, r in second.n_states.items()}
    if (states, second.links, second.observed) == (first.n_states, first.links, first.observed):
        return second.rename(names)
    return None


def _contains(dense: LatentModel, sparse: LatentModel) -> bool:
    """Whether ``sparse`` claims every independence that ``dense`` claims."""
    if dense.confounded or sparse.confounded:  # then only the same edges and more will do
        shared = {*dense.confounded, *flipped(dense.confounded)}
        is_directed = not dense.graph.undirected_edges + sparse.graph.undirected_edges
        has_all = shared >= {*sparse.confounded} and dense.graph.arcs >= sparse.graph.arcs
        return is_directed and has_all
    dag = extension(dense.graph)
    pairs = combinations(dag, 2)
    return all(a in dag[b] or d_separated(sparse.graph, a, b, dag[b]) for a, b in pairs)


def _likelihood_ratio(dense: LatentModel, sparse: LatentModel) -> tuple[float, int]:
    """The statistic of the edges that only ``dense`` has, and its degrees of freedom."""
    if dense.kept.design is not None:  # the likelihood takes no account of the units
        claims = sparse.independences
        extra = claims[list(map(dense.graph.adjacent, claims["first"], claims["second"]))]
        return float(extra.chi_square.sum()), int(extra.df.sum())
    high, more = dense.fitted.nested_score(sparse.fitted)
    low, fewer = sparse.fitted.nested_score(dense.fitted)
    return max(2 * (high - low), 0.0), more - fewer


def _check_comparable(first: LatentModel, second: LatentModel) -> None:
    if first.kind != getattr(second, "kind", None):
        difference = "kind"
    elif set(first.used_columns) != set(second.used_columns):
        difference = "columns"
    elif not _same_rows(first.kept, second.kept, first.used_columns):
        difference = "rows and weights"
    else:
        return
    raise ValueError(
        f"The two models differ in their {difference}, so their likelihoods do not compare. "
        "Fit them to the same rows and columns, with the same kind."
    )


def _same_rows(first: Table, second: Table, columns: Sequence[Name]) -> bool:
    first, second = _answered(first.select(columns)), _answered(second.select(columns))
    is_alike = np.array_equal(first.codes, second.codes)
    return is_alike and np.allclose(first.counts, second.counts)


def _answered(table: Table) -> Table:
    return table.rows(table.codes.max(axis=1) >= 0)


def refusals(claims: pd.DataFrame, graph: str = "the graph") -> list[str]:
    """A sentence for each independence that the data refuse."""
    lines = []
    for claim in claims[claims.refused].itertuples():
        given = f" given {commas(claim.given)}" if claim.given else ""
        lines.append(
            f"The data refuse {graph}'s claim that {claim.first} and {claim.second} are "
            f"independent{given} (chi-square {claim.chi_square:,.1f} on {claim.df} df)."
        )
    return lines
