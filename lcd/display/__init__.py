"""Figures and explorers, in one style."""

from lcd.display import classes as _classes  # noqa: F401  (registers a figure)
from lcd.display import comparison as _comparison  # noqa: F401
from lcd.display import effects as _effects  # noqa: F401
from lcd.display import groups as _groups  # noqa: F401
from lcd.display import rank as _rank  # noqa: F401
from lcd.display import strengths as _strengths  # noqa: F401
from lcd.display import transfer as _transfer  # noqa: F401
from lcd.display.claims import claim
from lcd.display.explorer import Explorer, explore
from lcd.display.graphs import draw_graph
from lcd.display.latent import draw_associations, draw_profiles
from lcd.display.style import COLOURS, use_style
from lcd.display.tensors import draw_matrix, draw_tensor
from lcd.display.text import plain

__all__ = [
    "COLOURS",
    "Explorer",
    "claim",
    "draw_associations",
    "draw_graph",
    "draw_matrix",
    "draw_profiles",
    "draw_tensor",
    "explore",
    "plain",
    "use_style",
]
