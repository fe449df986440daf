"""What both methods of latent discovery return."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from lcd.data import Table, warn
from lcd.data.warning import silenced
from lcd.graphs import Graph
from lcd.graphs.graph import AmongLatents
from lcd.latent.results.stability import Findings, Stability, tally
from lcd.latent.settings import Settings
from lcd.names import Name, commas
from lcd.options import check_jobs, check_whole
from lcd.progress import track
from lcd.result import Result


@dataclass(frozen=True, repr=False, eq=False)
class LatentResult(AmongLatents, Result):
    """The outcome of :func:`lcd.discover_latents`, by either method.

    Attributes
    ----------
    clusters
        Each latent's name and its columns. Empty if the data show no latent. A column with two
        parents is under both, and a hidden parent has no columns.
    unassigned
        Each column that is in no cluster, and why.
    n_states
        Each latent's number of states.
    graph
        The CPDAG among the latents and the ``observed`` columns, with any further arrows that
        prior knowledge implies.
    n_rows
        The number of rows used.
    links
        Pairs of columns that depend on each other directly, beyond their latents.
    """

    clusters: Mapping[Name, tuple[Name, ...]]
    unassigned: Mapping[Name, str]
    n_states: Mapping[Name, int]
    graph: Graph
    n_rows: int
    table: Table  # as it was given
    settings: Settings
    refit: Callable[[Table], LatentResult] | None = None  # the same call, on other rows
    links: tuple[tuple[Name, ...], ...] = field(default=(), kw_only=True)

    @property
    def observed(self) -> tuple[Name, ...]:
        """The columns that are nodes of ``graph``."""
        return tuple(v for v in self.graph.nodes if v not in self.clusters)

    def bootstrap(
        self,
        n_resamples: int = 100,
        *,
        seed: int = 0,
        n_jobs: int = 1,
        progress: bool | None = None,
    ) -> Stability:
        """Run the whole discovery again on resampled rows, with the same things held fixed.

        ``n_jobs`` is the number of processes, or -1 for one per core. It changes no number.

        Examples
        --------
        >>> from lcd import discover_latents
        >>> from lcd.experiments.latent_models import latent_model
        >>> data = latent_model("SM1", gap=0.5, shuffle=False).sample(5000)
        >>> discover_latents(data).bootstrap(5)
        5 resamples of 5,000 rows
          latents: 2 in 100%
          L1 and L2 adjacent in 100% (-> 0%, <- 0%)
        """
        from joblib import Parallel, delayed

        check_whole("n_resamples", n_resamples, 1)
        check_jobs(n_jobs)
        self.table.check_rows()
        runs = Parallel(n_jobs, return_as="generator")(
            delayed(_rerun)(self.refit, self.table, [seed, i]) for i in range(n_resamples)
        )
        outcomes = list(track(runs, "Bootstrap", n_resamples, progress))
        found = [outcome for outcome in outcomes if isinstance(outcome, Findings)]
        failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
        if failures:
            told = (
                f"{len(failures)} of {n_resamples} resamples failed. The first: {failures[0]}"
            )
            if not found:
                raise ValueError(told)
            warn(f"{told} The shares are of the others.")
        stability = tally(self, found, len(failures))
        return stability.with_record(self.record.only(self.used_columns))

    def _summary(self) -> str:
        edges = repr(self.graph).splitlines() if len(self.graph.nodes) > 1 else []
        return self._text([], lambda latent: f"{self.n_states[latent]} states", edges)

    def _text(
        self, before: list[str], describe: Callable[[Name], str], after: list[str]
    ) -> str:
        """A summary that says what each column is, between these other lines."""
        k = len(self.clusters)
        number = {0: "No latent found", 1: "1 latent"}.get(k, f"{k} latents")
        lines = [f"{number} in {self.n_rows:,} rows", *before]
        for name, columns in self.clusters.items():
            own = commas(columns) or "no columns; a hidden parent of other latents"
            lines.append(f"{name} ({describe(name)}): {own}")
        n_parents = Counter(chain(*self.clusters.values()))
        roles: dict[str, list[Name]] = {
            "with two parents": [column for column in n_parents if n_parents[column] > 1],
            "linked": [f"{a} and {b}" for a, b in self.links],
            "observed": list(self.observed),
        }
        for column, why in self.unassigned.items():
            roles.setdefault(f"unassigned ({why})", []).append(column)
        lines += [f"{role}: {commas(own)}" for role, own in roles.items() if own]
        return "\n  ".join(lines + after)


def _rerun(
    refit: Callable[[Table], LatentResult], table: Table, seed: list[int]
) -> Findings | str:
    """What one resample gives, or the message of its failure."""
    with silenced():  # the user has had the warnings once
        try:
            result = refit(table.resample(np.random.default_rng(seed)))
        except ValueError as error:  # as when a needed column has become constant
            return str(error)
    return Findings(result.clusters, result.graph, result.links)
