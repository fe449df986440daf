"""What an intervention on one node would do to another, over the graphs that are left open."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from lcd.latent.kind import Intervention
from lcd.latent.orders import HighEnds, direction_lines
from lcd.latent.results.robustness import Robustness, e_value, robustness_value
from lcd.latent.results.summary import estimates
from lcd.names import Name, commas, listing, ordered
from lcd.network.covariance import delta_method
from lcd.result import Estimate, Result

_SAME = 1e-7  # two probabilities this close differ by rounding alone


class Candidate(NamedTuple):
    """The effect if the cause has these parents and children."""

    parents: tuple[Name, ...]
    children: tuple[Name, ...]
    intervention: Intervention


@dataclass(frozen=True, repr=False, eq=False)
class Effect(Result):
    """The distribution of ``outcome`` if everyone's ``cause`` were set to each of its values.

    The intervals allow for sampling error, for the model's misfit, and for the doubt about the
    graph: they span every graph that the data leave open. They take the clusters and the kind
    as right, and assume that no two nodes have a common cause outside the graph.

    Attributes
    ----------
    association
        The model's P(outcome | cause), adjusted for nothing.
    graph_given
        Whether the graph was taken as given, so that no doubt about it is in the intervals.
    unsure
        The edges at the cause that the data leave in doubt, or whose arrows they do.
    high_ends
        The model's ``high_ends`` for the cause and the outcome: what "high" means.
    by_paths
        Whether the effect was read off the fitted paths, since the graph has a ``<->``.
    """

    cause: Name
    outcome: Name
    association: pd.DataFrame
    candidates: tuple[Candidate, ...]  # the best graph's first
    reach: float  # of an interval to each side, in standard errors
    graph_given: bool
    n_rows: int
    unsure: tuple[tuple[Name, Name], ...] = ()
    high_ends: HighEnds = field(default_factory=dict)
    by_paths: bool = False

    @property
    def estimates(self) -> pd.DataFrame:
        """P(outcome | do(cause)) under the best graph, or NaN if it is not ``identified``.

        It has a row for each value of the cause and a column for each value of the outcome. A
        trait's values are its thirds, and a measurement's its quartiles.
        """
        chances = self.candidates[0].intervention.chances
        return self._frame(chances if self.identified else chances * np.nan)

    @property
    def lower(self) -> pd.DataFrame:
        """The lower ends of the 95% intervals, over all the ``possible`` effects."""
        return self._frame(self._span(*self._sums(self._each_value))[0])

    @property
    def upper(self) -> pd.DataFrame:
        """The upper ends of the same."""
        return self._frame(self._span(*self._sums(self._each_value))[1])

    @property
    def identified(self) -> bool:
        """Whether all the open graphs give the same effect, to within its error."""
        return all(self._like_the_best)

    @property
    def adjustment(self) -> tuple[Name, ...] | None:
        """The nodes adjusted for, the cause's parents. None unless that identifies it."""
        parents = self.candidates[0].parents
        if not self.identified or self.by_paths:
            return None
        return () if self.outcome in parents else parents

    @property
    def possible(self) -> list[Effect]:
        """Each distinct effect that the open graphs give, as an :class:`Effect` of its own."""
        if self.identified:
            return [self]
        alike = self._among(compress(self.candidates, self._like_the_best))
        others = self._among(compress(self.candidates, ~self._like_the_best))
        return [alike, *others.possible]

    @property
    def cases(self) -> dict[str, Effect]:
        """The effect under each way of the arrows that it turns on, which would settle it.

        Those are one or two edges at the cause. It is empty if the effect is ``identified``.
        """
        if self.identified:
            return {}
        parents = [set(candidate.parents) for candidate in self.candidates]
        doubtful = ordered(set.union(*parents) - set.intersection(*parents))
        # A reader is asked to settle one arrow, or two.
        splits = map(self._split, [*combinations(doubtful, 1), *combinations(doubtful, 2)])
        return min(splits, key=_unsettled, default={})

    @property
    def robustness(self) -> Robustness:
        """How strong an unmeasured confounder must be to bring the effect to zero.

        It is the least over the open graphs, and prints as a sentence.
        """
        found = []
        for _, _, intervention in self.candidates:
            r = intervention.partial_correlation
            if r is None:
                found.append(e_value(intervention.chances, self.cause, self.outcome))
            else:
                found.append(robustness_value(r, self.cause, self.outcome))
        return min(found, key=float)

    @property
    def slopes(self) -> pd.DataFrame | None:
        """For traits, the ``direct``, ``indirect`` and ``total`` effect. None for classes.

        Each is the change in the outcome, in standard deviations, when the cause is raised by
        one. The ``estimate`` is NaN if the open graphs disagree on it, and ``lower`` and
        ``upper`` span their 95% intervals.
        """
        found = [candidate.intervention.slopes for candidate in self.candidates]
        if found[0] is None:
            return None
        values, errors = np.array(found).swapaxes(0, 1)  # each (candidates, 3)
        agreed = self._agree(values, errors).all(axis=0)
        ends = [np.where(agreed, values[0], np.nan), *self._span(values, errors)]
        return _with_intervals(ends, ["direct", "indirect", "total"], 6)

    @property
    def used_columns(self) -> tuple[Name, ...]:
        return (self.cause, self.outcome)

    def contrast(self, value: Hashable, baseline: Hashable) -> pd.DataFrame:
        """How the chance of each outcome changes as the cause is set from one value to another.

        The columns are ``estimate``, ``lower`` and ``upper``, in the sense of the effect's own.
        """
        values = list(self.association.index)
        if unknown := [v for v in (value, baseline) if v not in values]:
            raise ValueError(
                f"{self.cause!r} has no value {listing(unknown)}. It has {listing(values, 20)}."
            )
        signs = self._each_value[[values.index(value)]]
        signs -= self._each_value[values.index(baseline)]
        ends = [signs @ self.estimates.to_numpy(), *self._span(*self._sums(signs))]
        return _with_intervals(ends, self.association.columns, 9).clip(-1, 1)

    @property
    def reading(self) -> str:
        """How an identified effect was reached, in words."""
        if np.ptp(self.estimates.to_numpy(), axis=0).max() < _SAME:
            return f"no effect, as no directed path leads from {self.cause} to {self.outcome}"
        if self.by_paths:
            return "summed over the graph's directed paths, which leaves out the shared causes"
        return f"adjusted for {commas(self.adjustment or ['nothing'])}"

    @property
    def headline(self) -> str:
        """The change from the cause's first value to its last, where it is largest."""
        first, *_, last = self.association.index
        changes = self.contrast(last, first)[::-1]  # of two that are as large, the higher
        place = (changes.lower + changes.upper).abs().round(2).argmax()
        change = Estimate(*changes.iloc[place])
        setting = f"Setting {self.cause} to {last}, and not {first},"
        chance = f"the chance that {self.outcome} is {changes.index[place]}"
        if not self.identified:
            return f"The effect is open. {setting} changes {chance} by anything from {change}."
        if change.lower == change.upper == 0:
            return (
                f"{self.cause} has no effect on {self.outcome}: no directed path leads there."
            )
        return f"{setting} changes {chance} by {change}."

    @property
    def doubts(self) -> list[str]:
        edges = commas(f"{a} and {b}" for a, b in self.unsure)
        if self.graph_given and edges:
            return [f"The effect of {self.cause} takes as drawn the unsure edges of {edges}."]
        return []

    @property
    def cells(self) -> pd.DataFrame:
        """Each of the ``estimates`` with its interval, as an ``Estimate``."""
        return np.frompyfunc(Estimate, 3, 1)(self.estimates, self.lower, self.upper)

    @property
    def _each_value(self) -> np.ndarray:
        return np.eye(len(self.association))

    @cached_property
    def _like_the_best(self) -> np.ndarray:
        """Whether each candidate shifts the outcome from its mean as the first one does."""
        centring = self._each_value - 1 / len(self.association)
        return np.array([cells.all() for cells in self._agree(*self._sums(centring))])

    def _sums(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """``weights`` (sums, the cause's values) times each candidate's table, and the errors.

        Both are (candidates, sums, the outcome's values).
        """
        slopes = np.kron(weights, np.eye(self.association.shape[1]))
        found = [candidate.intervention for candidate in self.candidates]
        values = np.array([weights @ one.chances for one in found])
        variances = [delta_method(slopes, one.covariance).diagonal() for one in found]
        errors = np.sqrt(np.abs(variances)).reshape(values.shape)
        errors[errors < _SAME] = 0  # where terms cancel, the root magnifies their rounding
        return values, errors

    def _span(self, values: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The union of the candidates' intervals."""
        margins = self.reach * errors
        return (values - margins).min(axis=0), (values + margins).max(axis=0)

    def _agree(self, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Where a candidate is within either's error of the first; equal, in a given graph."""
        margins = 0 if self.graph_given else self.reach * np.maximum(errors, errors[0])
        return np.abs(values - values[0]) <= margins + _SAME

    def _split(self, nodes: Sequence[Name]) -> dict[str, Effect]:
        """The effect for each way that these nodes may stand to the cause."""
        groups = defaultdict(list)
        for candidate in self.candidates:
            groups[tuple(node in candidate.parents for node in nodes)].append(candidate)
        return {
            " and ".join(self._edge(group, node) for node in nodes): self._among(group)
            for group in groups.values()
        }

    def _edge(self, group: Sequence[Candidate], node: Name) -> str:
        if node in group[0].parents:
            return f"{node} -> {self.cause}"
        if node in group[0].children:
            return f"{self.cause} -> {node}"
        return f"not {node} -> {self.cause}"

    def _among(self, candidates: Iterable[Candidate]) -> Effect:
        return replace(self, candidates=tuple(candidates)).with_record(self.record)

    def _frame(self, chances: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(
            chances.clip(0, 1), self.association.index, self.association.columns
        )

    def _summary(self) -> str:
        lines = [f"P({self.outcome} | do({self.cause})), with 95% intervals"]
        lines += direction_lines(self.high_ends)
        if self.identified:
            lines += [self.reading, self.cells.map(str).to_string()]
            if self.slopes is not None:
                lines.append(f"standard deviations of {self.outcome} for one of {self.cause}:")
                lines += map("{:8} {}".format, self.slopes.index, estimates(self.slopes))
            lines.append(self.robustness.sentence)
        else:
            lines.append(f"NOT IDENTIFIED: it turns on which way edges at {self.cause} point.")
            for case, effect in self.cases.items():
                reading = effect.reading if effect.identified else "still open"
                lines += [f"if {case}: {reading}", effect.cells.map(str).to_string()]
            lines.append("If you know which, say so with tiers= or required=.")
        if self.graph_given:
            lines += [*self.doubts, "The intervals take the graph as given."]
        else:
            lines.append("The intervals span the graphs that the data leave open.")
        return "\n".join(lines)


def _with_intervals(
    ends: list[np.ndarray], index: pd.Index | list[str], digits: int
) -> pd.DataFrame:
    frame = pd.DataFrame(np.vstack(ends).T, index, ["estimate", "lower", "upper"])
    return frame.round(digits) + 0.0  # so that no zero is negative


def _unsettled(cases: dict[str, Effect]) -> int:
    """How many distinct effects the cases leave, beyond one each."""
    return sum(len(effect.possible) - 1 for effect in cases.values())
