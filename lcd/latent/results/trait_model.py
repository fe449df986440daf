"""The fitted model when its latents are traits: loadings and scores, and slices for states."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from lcd.data import Data, Missing
from lcd.graphs.graph import Edge
from lcd.latent.results.model import LatentModel
from lcd.latent.results.summary import by_pair, estimates
from lcd.latent.results.words import Words
from lcd.latent.traits.fitted import FittedTraits
from lcd.latent.traits.grid import GRID
from lcd.latent.traits.parameters import parameter_table, r_squared
from lcd.result import Estimate


@dataclass(frozen=True, repr=False, eq=False)
class TraitModel(LatentModel):
    """A :class:`LatentModel` whose latents are standard normal traits, linear in their parents.

    A trait rises with the higher answers of most of its columns. Its three *states* are its
    lowest, middle and highest thirds: ``priors``, ``tables`` and ``posterior`` describe those,
    and ``tables`` lists the answers as in ``orders``. ``network`` has thirds too, so it is an
    approximation: thirds lose some of a trait's independences.

    Examples
    --------
    >>> from lcd import discover_latents
    >>> from lcd.experiments.trait_models import trait_model
    >>> data = trait_model("chain").sample(2000)
    >>> model = discover_latents(data)
    >>> model.kind, model.loadings.shape, model.scores(data).shape
    ('traits', (15, 3), (2000, 3))
    """

    fitted: FittedTraits = field(kw_only=True)

    @property
    def loadings(self) -> pd.DataFrame:
        """The correlation of each column's response with its trait, and 0 for the others.

        A column with two parents has its two standardised slopes.
        """
        traits = self.fitted.traits
        frame = pd.DataFrame(traits.loadings + 0.0, [*traits.table.names], [*self.fitted.nodes])
        return frame.loc[self.indicators, list(self.clusters)]

    @property
    def correlations(self) -> pd.DataFrame:
        """The nodes' correlations under the graph, free of measurement error."""
        nodes = list(self.fitted.nodes)
        return pd.DataFrame(self.fitted.traits.between, nodes, nodes, copy=True)

    @property
    def parameters(self) -> pd.DataFrame:
        """A row for each loading, path and covariance, standardised, with ``graph`` as given.

        The ``relation`` from ``source`` to ``target`` is ``=~`` for a loading, ``->`` for a
        path coefficient, and ``<->`` for the correlation of two residuals. An undirected edge
        has no path coefficient, so ``--`` is a partial correlation. ``error`` is the standard
        error of the ``estimate``. ``lower`` and ``upper`` are its 95% interval, which also
        allows for ``inflation``.

        ``edges`` sizes an edge with no graph imposed, so the two differ if the graph misfits.
        """
        return self._parameters.copy()

    @property
    def r_squared(self) -> pd.Series:
        """By node, the share of its variance that the arrows into it explain."""
        return r_squared(self.fitted, self.graph)

    @property
    def confounded(self) -> dict[Edge, Estimate]:
        if not self.fitted.traits.confounded:  # which spares the errors of the parameters
            return {}
        shared = self._estimates("<->")
        return {pair: size for pair, size in shared.items() if pair[0] in self.graph.nodes}

    def scores(self, data: Data, *, missing: Missing | None = None) -> pd.DataFrame:
        """Each row's expected value of each trait, given its answers. NaN if it has none."""
        codes = self._coded(data, missing)
        means = self.fitted.expected(self.used_columns, codes, GRID[:, None])[..., 0]
        means[(codes < 0).all(axis=1)] = np.nan
        values = means[:, [self.fitted.nodes.index(latent) for latent in self.clusters]]
        return self._by_row(values, data, list(self.clusters))

    @property
    def edge_sizes(self) -> dict[Edge, Estimate]:
        """Each arrow's path coefficient, or an undirected edge's partial correlation."""
        sizes = super().edge_sizes | self._estimates("->")
        return dict(sorted(sizes.items(), key=lambda item: -abs(item[1].value)))

    @property
    def words(self) -> Words:
        edges = {
            "path coefficients (->)": self.graph.directed_edges,
            "partial correlations (--)": self.graph.undirected_edges,
            "residuals' correlations (<->)": self.confounded,
        }
        return super().words._replace(sizes=" and ".join(filter(edges.get, edges)))

    @property
    def doubts(self) -> list[str]:
        return self.fitted.doubts + super().doubts

    def _estimates(self, relation: str) -> dict[Edge, Estimate]:
        rows = self._parameters[self._parameters.relation == relation]
        return by_pair(rows, estimates(rows))

    @cached_property
    def _parameters(self) -> pd.DataFrame:
        return parameter_table(self.fitted, self.graph, self.reach)
