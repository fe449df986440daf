"""What a saved result has in place of the objects that hold rows, or are built from them."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np

from lcd.data import Table
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import Pairs
from lcd.names import Name


class Outline(Table):
    """A table's columns, their labels, and its size."""

    def __init__(
        self,
        names: tuple[Name, ...],
        labels: tuple[tuple[Hashable, ...], ...],
        n_rows: int,
        total: float,
        weighted: bool,
        degrees_of_freedom: float,
    ) -> None:
        # A table is frozen, and is known to be weighted by having ``squares``.
        object.__setattr__(self, "names", names)
        object.__setattr__(self, "labels", labels)
        object.__setattr__(self, "squares", np.empty(0) if weighted else None)
        self.weighted = weighted
        self.n_rows = n_rows
        self.total = total
        self.degrees_of_freedom = degrees_of_freedom

    @classmethod
    def of(cls, table: Table, used: Collection[Name]) -> "Outline":
        """The table's outline, in which only the ``used`` columns have labels."""
        labels = tuple(own if name in used else () for name, own in table.labels_of.items())
        weighted = table.squares is not None
        return cls(
            table.names, labels, table.n_rows, table.total, weighted, table.degrees_of_freedom
        )

    def check_rows(self) -> None:
        raise ValueError(
            "This needs the rows of the fit, and a saved result has none. Fit it again."
        )

    def __getattr__(self, name: str) -> None:
        if name in ("codes", "counts"):
            self.check_rows()
        raise AttributeError(name)


@dataclass(eq=False)
class SavedPairs(Pairs):
    """How many rows answered each pair of columns."""

    table: Table
    n: float
    together: np.ndarray


@dataclass(eq=False)
class SavedOrdinal(Ordinal):
    """What a fit of traits needs of the ordinal reading."""

    orders: list[np.ndarray]
    thresholds: list[np.ndarray]
    attenuation: np.ndarray
    matrix: np.ndarray
    pairs: Pairs
