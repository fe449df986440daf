"""From all the columns to those that measure latents, with a reason for each of the others."""

import numpy as np

from lcd.latent.constants import FEWEST_CHILDREN, IMPURE, WORST_SHARE
from lcd.latent.measurement import Measurement, measure
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import Pairs
from lcd.latent.screen import Reason, Why, screen
from lcd.names import Name

Reasons = dict[Name, Reason]


def pure_clusters(
    ordinal: Ordinal, n_latents: int | None, progress: bool | None
) -> tuple[Measurement | None, Reasons]:
    """Screen the columns, measure the rest, and drop those that are not pure children."""
    table, needed = ordinal.pairs.table, FEWEST_CHILDREN * (n_latents or 1)
    aside = list(screen(ordinal).items())
    reasons = dict(aside[: len(table.names) - needed] if n_latents else aside)
    kept = [name for name in table.names if name not in reasons]

    def measured() -> Measurement:
        own = ordinal if len(kept) == len(table.names) else Ordinal(Pairs(table.select(kept)))
        return measure(own, n_latents, None, progress)

    while True:
        if len(kept) < needed:
            return None, reasons | dict.fromkeys(kept, Reason(Why.TOO_FEW))
        best = trial = measured()
        if n_latents or not best.linked:
            break
        reasons |= dict.fromkeys(best.linked, Reason(Why.NO_LATENT))
        kept = [name for name in kept if name not in reasons]

    # A column with a second parent holds most of the misfit, which goes when it does.
    dropped: Reasons = {}
    while len(kept) > max(needed, 2 * FEWEST_CHILDREN):
        held = trial.excess.sum(axis=1)
        worst, goal = int(held.argmax()), _misfit(best) / IMPURE ** (len(dropped) + 1)
        if held[worst] <= WORST_SHARE * held.sum() / 2 or goal < _chance(trial):
            break
        partner = int(trial.excess[worst].argmax())
        linked = 2 * trial.excess[worst, partner] > held[worst]
        reason = Reason(Why.LINKED, kept[partner]) if linked else Reason(Why.IMPURE)
        dropped[kept.pop(worst)] = reason
        trial = measured()
        if _misfit(trial) < goal:
            best, reasons, dropped = trial, reasons | dropped, {}
    return best, reasons


def _chance(measured: Measurement) -> float:
    """The most excess that chance gives: three standard deviations of a chi-square."""
    return float(3 * np.sqrt(2 * measured.df))


def _misfit(measured: Measurement) -> float:
    return max(measured.excess.sum() / 2, 0) + _chance(measured)
