"""KTL-WeGES on tables: check the input, run ``lcd.papers.ktl_weges``, and wrap its answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Real

import numpy as np
import pandas as pd

from lcd.data import Data, Missing, Name, Sources, Table, Weights, encode_together
from lcd.graphs.arguments import Edges, Tiers
from lcd.graphs.network import posterior_mean
from lcd.names import listing
from lcd.options import check_choice
from lcd.papers import ktl_weges as paper
from lcd.papers.ktl_weges import Reading, Reading2020
from lcd.record import recorded
from lcd.scoring.counting import aligned, family_counts, stacked
from lcd.scoring.result import GESResult, describe_shares
from lcd.scoring.scores import check_sample_size
from lcd.scoring.searcher import knowledge_of, warn_of_few_rows

AS_PRINTED = Reading()


class WeightedScore:
    """The local score of KTL-WeGES. ``tables`` holds the target and then the sources."""

    def __init__(
        self,
        tables: Sequence[Table],
        reading: Reading = AS_PRINTED,
        equivalent_sample_size: float = 1.0,
    ) -> None:
        self.count = partial(family_counts, stacked(tables, tables[0].names))
        self.reading = reading
        self.equivalent_sample_size = equivalent_sample_size

    def weights(self, node: Name, parents: Sequence[Name]) -> np.ndarray:
        """W_i of each source, if ``node`` has these parents."""
        return self.reading.weights(*self.count(node, parents))

    def __call__(self, node: Name, parents: Sequence[Name]) -> float:
        return paper.weighted_score(
            self.count, node, parents, self.reading, self.equivalent_sample_size
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class KTLResult(GESResult):
    """What ``ges`` returns, and the weights.

    Attributes
    ----------
    weights
        W_i of Equation 7 (Equation 4 in 2020) for each variable (row) and source (column),
        given the variable's parents in ``dag``. Weights and ``score`` differ between the DAGs
        of one class.
    source_rows
        The number of rows used from each source. ``n_rows`` is the target's.
    """

    weights: pd.DataFrame = field(compare=False)
    source_rows: dict[str, int] = field(compare=False)
    sources: dict[str, Table] = field(compare=False)

    def _fit_table(self, node: Name, family: Sequence[Name]) -> np.ndarray:
        counts = self._counts(family).astype(float)
        weights = self.weights.iloc[self.table.index(node)]
        for key, source in self.sources.items():
            counts += weights[key] * source.contingency(family)  # Equation 5
        return posterior_mean(counts, self.equivalent_sample_size)

    def _summary(self) -> str:
        return super()._summary() + describe_shares("Weights", self.weights)


@recorded
def ktl_weges(
    target: Data,
    sources: Sources,
    *,
    version: int | None = None,
    divergence: str = "printed",
    smoothing: float = 1.0,
    log_base: float = 2.0,
    combine: str = "sum",
    equivalent_sample_size: float = 1.0,
    required: Edges = (),
    forbidden: Edges = (),
    tiers: Tiers = (),
    max_parents: int | None = None,
    counts: Name | None = None,
    missing: Missing = (),
    weights: Weights = None,
    progress: bool | None = None,
) -> KTLResult:
    """Run KTL-WeGES as published, in its first version or in that of 2020.

    The first rewards parents that drive a weight towards zero, so expect far too many edges.
    The second mends that, and does much as pooling does. This call is for studying the papers.
    For your own data, use :func:`~lcd.transfer_ges`.

    Parameters
    ----------
    target
        The small table whose graph is wanted. As in the papers, rows with a gap are left out
        of every table, and a warning says how many.
    sources
        A list of tables with the target's columns, or a dict of them by name. With no source
        rows, the answer is that of :func:`~lcd.ges` with ``score="bdeu"``.
    version
        ``2020`` for the authors' later method, which averages the divergence over a family's
        cells and rescales the counts to a fixed total. It takes neither `divergence` nor
        `combine`. By default, the first version, whose equations are cited below.
    divergence
        ``"printed"`` is Equation 6, a plain sum of log ratios. ``"kl"`` weighs each by the
        target's probability of its cell, which makes it the Kullback-Leibler divergence.
    smoothing
        Added to each count before the two distributions are compared. With 0, a cell that is
        empty in either table is left out of the sum.
    log_base
        The base of Equation 6's logarithm.
    combine
        With several sources: ``"sum"`` adds each with its own weight, ``"best"`` takes for
        each family the one of highest weight, and ``"pool"`` stacks them into one first.
    equivalent_sample_size, required, forbidden, tiers, max_parents, counts, missing, progress
        As for :func:`~lcd.ges`.
    weights
        The target's survey weights, as for :func:`~lcd.transfer_ges`.

    Returns
    -------
    KTLResult
        With ``graph``, ``score``, ``steps`` and ``weights``.

    Examples
    --------
    >>> here = pd.DataFrame({"rain": [0, 0, 1, 1], "wet": [0, 1, 0, 1], "n": [24, 5, 2, 9]})
    >>> there = here.assign(n=[600, 100, 50, 250])
    >>> found = ktl_weges(here, {"there": there}, counts="n", divergence="kl")
    >>> found.graph
    rain -- wet
    >>> bool((found.weights["there"] > 0.9).all())
    True
    """
    reading = _checked(version, divergence, smoothing, log_base, combine)
    sample_size = check_sample_size(equivalent_sample_size)
    given, offered = encode_together(
        target, sources, counts=counts, missing=missing, weights=weights
    )
    answered = given.trimmed().settled()
    knowledge = knowledge_of(answered, given, required, forbidden, tiers, max_parents)
    own = answered.complete()
    warn_of_few_rows(own)
    used = {key: _complete(key, rows, own) for key, rows in offered.items() if rows.n_rows}
    table, *others = aligned([own, *used.values()])

    score = WeightedScore([table, *others], reading, sample_size)
    by_family = pd.DataFrame(0.0, pd.Index(table.names, tupleize_cols=False), list(offered))
    found = paper.ktl_weges(table.names, score.count, reading, sample_size, knowledge, progress)
    by_family[list(used)] = [score.weights(v, found.dag.parents(v)) for v in table.names]
    return KTLResult.from_search(
        found,
        table,
        table,
        sample_size,
        missing,
        weights=by_family,
        source_rows={key: used.get(key, rows).n_rows for key, rows in offered.items()},
        sources=dict(zip(used, others, strict=True)),
    )


def _checked(
    version: int | None, divergence: str, smoothing: float, log_base: float, combine: str
) -> Reading:
    """The reading that these options ask for."""
    check_choice("version", version, [None, 2020])
    check_choice("divergence", divergence, ["printed", "kl"])
    check_choice("combine", combine, ["sum", "best", "pool"])
    if not isinstance(smoothing, Real) or not 0 <= smoothing < math.inf:
        raise ValueError(f"smoothing must be a count, 0 or more, not {smoothing!r}.")
    if not isinstance(log_base, Real) or not 1 < log_base < math.inf:
        raise ValueError(f"log_base must be a number above 1, not {log_base!r}.")
    if version is None:
        return Reading(divergence, smoothing, log_base, combine)
    if (divergence, combine) != ("printed", "sum"):
        raise ValueError(
            "version=2020 has its own divergence and sum. Leave those options out."
        )
    return Reading2020(smoothing=smoothing, log_base=log_base)


def _complete(key: str, source: Table, target: Table) -> Table:
    """A source's complete rows, in the target's columns."""
    lacking = [name for name in target.names if name not in source.names]
    if lacking:
        raise ValueError(
            f"KTL-WeGES needs the target's columns in every source, but {key!r} has no answers "
            f"for {listing(lacking)}. Keep only the shared columns, or use transfer_ges."
        )
    return source.select(target.names).trimmed().complete(where=f"In {key!r}: ")
