"""The table of a fitted model's standardised parameters."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lcd.graphs import Graph
from lcd.latent.structure.dags import member_of
from lcd.latent.traits.estimates import Quantity
from lcd.latent.traits.fitted import FittedTraits
from lcd.latent.traits.ram import S, explained
from lcd.names import Name


def parameter_table(fitted: FittedTraits, graph: Graph, reach: float) -> pd.DataFrame:
    """As ``TraitModel.parameters`` describes it, with intervals of ± ``reach`` errors."""
    headings = ["source", "relation", "target", "estimate"]
    frame = pd.DataFrame(_rows(fitted, graph), columns=headings, dtype=object)
    errors = fitted.estimates.errors(frame.estimate)
    values = np.array([quantity.value for quantity in frame.estimate])
    margins = reach * errors
    return frame.assign(
        estimate=values, error=errors, lower=values - margins, upper=values + margins
    )


def r_squared(fitted: FittedTraits, graph: Graph) -> pd.Series:
    """The share of each node's variance that the arrows into it explain."""
    ram = fitted.traits.ram
    shares = []
    for node in fitted.nodes:
        y, *xs = map(fitted.number, [node, *graph.parents(node)])
        if fitted.traits.confounded:
            shares.append(1 - ram.residuals[y])
        else:  # the fit had to point the undirected edges somewhere
            shares.append(explained(ram.correlations, y, xs))
    index = pd.Index(fitted.nodes, tupleize_cols=False)
    return pd.Series(shares, index, name="r_squared").round(12) + 0.0


def _rows(fitted: FittedTraits, graph: Graph) -> Iterator[tuple[Name, str, Name, Quantity]]:
    traits = fitted.traits
    estimates = fitted.estimates
    names = fitted.variables
    m = len(traits.labels)
    for a, j in np.argwhere(traits.measures.T & ~traits.observed):
        yield names[m + a], "=~", names[j], estimates.path(m + a, j)

    for child, parents in member_of(graph, fitted.nodes).items():
        y = m + child
        for x in np.add(m, parents):
            source = names[x]
            target = names[y]
            held = {*graph.parents(target)} - {source}
            held |= {*graph.neighbours(target)} & {*graph.adjacents(source)}  # as in ``edges``
            given = sorted(map(fitted.number, held))
            if graph.mark(source, target) == "--":
                size = estimates.partial_correlation(x, y, given)
                yield names[min(x, y)], "--", names[max(x, y)], size
            else:
                yield source, "->", target, estimates.direct_effect(x, y, given)

    for x, y in np.argwhere(traits.ram.free[S].T):
        yield names[x], "<->", names[y], estimates.residual_correlation(x, y)
