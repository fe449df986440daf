"""Checks on the arguments that many calls share."""

from collections.abc import Iterable
from numbers import Integral

from lcd.names import listing


def check_whole(name: str, value: object, least: int) -> None:
    """Refuse an argument that is not a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def check_jobs(n_jobs: object) -> None:
    """Refuse a number of processes that joblib would not take."""
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of processes, or -1, not {n_jobs!r}.")


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Refuse an argument that is none of its choices."""
    choices = list(choices)
    if value not in choices:
        raise ValueError(f"{name} must be one of {listing(choices, 20)}, not {value!r}.")
