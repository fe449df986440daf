"""A figure with sliders: live under a kernel, and a flip book of frames on the built site."""

import base64
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from html import escape
from typing import Self

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lcd.display.style import figure_of, image_tag, png

MAX_FRAMES = 100

# Show the frame whose number is the sliders' positions, read as the digits of one number.
FLIP = """
let n = 0;
for (const slider of this.querySelectorAll('input')) {
  const text = slider.list.options[slider.value].label;
  slider.nextElementSibling.value = text;
  slider.setAttribute('aria-valuetext', text);
  n = n * (Number(slider.max) + 1) + Number(slider.value);
}
this.querySelectorAll('img').forEach((frame, i) => { frame.hidden = i !== n; });
"""


class Explorer:
    """What ``explore`` returns. Leave it as the last line of a cell to show it."""

    def __init__(
        self, draw: Callable[..., Figure | Axes], alt: str, controls: dict[str, list[object]]
    ):
        self.draw = draw
        self.alt = alt
        self.controls = controls
        self.frame = cache(self._frame)
        self.showing({})

    def showing(self, first: Mapping[str, object], *others: Mapping[str, object]) -> Self:
        """Open on the first of these settings. On paper, show them all.

        A slider that a setting leaves out, or that lacks the value, is at its first stop.
        """
        self._shown = [self._positions_of(setting) for setting in (first, *others)]
        return self

    def _positions_of(self, setting: Mapping[str, object]) -> tuple[int, ...]:
        return tuple(
            values.index(setting[name]) if name in setting and setting[name] in values else 0
            for name, values in self.controls.items()
        )

    def _frame(self, positions: tuple[int, ...]) -> bytes:
        """The picture, as PNG, with the sliders at these positions."""
        chosen = zip(self.controls.items(), positions, strict=True)
        with plt.ioff():
            drawn = self.draw(**{name: values[i] for (name, values), i in chosen})
        return png(drawn if isinstance(drawn, Figure) else figure_of(drawn))

    @cached_property
    def widget(self) -> ipywidgets.VBox:
        """The sliders, and last the picture that they redraw."""
        sliders = [
            ipywidgets.SelectionSlider(
                options=[(_label(value), i) for i, value in enumerate(values)],
                index=start,
                description=name.replace("_", " "),
                continuous_update=False,
                style={"description_width": "initial"},
                layout={"width": "32em", "max_width": "95%"},
            )
            for (name, values), start in zip(self.controls.items(), self._shown[0], strict=True)
        ]
        picture = ipywidgets.HTML()

        def redraw(_: object = None) -> None:
            positions = tuple(slider.value for slider in sliders)
            picture.value = image_tag(self.frame(positions), self.alt)

        for slider in sliders:
            slider.observe(redraw, "value")
        redraw()
        return ipywidgets.VBox([*sliders, picture], layout={"align_items": "flex-start"})

    def to_html(self) -> str:
        """Every frame and its sliders, as HTML that needs no kernel and no network."""
        frames = list(np.ndindex(*map(len, self.controls.values())))
        if len(frames) > MAX_FRAMES:
            raise ValueError(f"An explorer can be saved with at most {MAX_FRAMES} frames.")
        parts: list[str] = []
        names = [escape(name.replace("_", " ")) for name in self.controls]
        labels = [[*map(escape, map(_label, values))] for values in self.controls.values()]
        for name, own, start in zip(names, labels, self._shown[0], strict=True):
            key = f"{id(self)}-{len(parts)}"
            options = "".join(f'<option value="{i}" label="{v}">' for i, v in enumerate(own))
            parts.append(
                f'<label><span>{name}</span><input type="range" min="0" max="{len(own) - 1}" '
                f'value="{start}" list="{key}" autocomplete="off"><output>{own[start]}</output>'
                f'</label><datalist id="{key}">{options}</datalist>'
            )
        parts.append('<div class="frames">')
        for positions in frames:
            marks = "" if positions == self._shown[0] else " hidden"
            if positions in self._shown:
                setting = zip(names, labels, positions, strict=True)
                words = "; ".join(f"{name}: {own[i]}" for name, own, i in setting)
                parts.append(f'<p class="printed" hidden>{words}</p>')
                marks += ' class="printed"'
            parts.append(image_tag(self.frame(positions), self.alt, marks))
        parts.append("</div>")
        return f'<div class="explorer" oninput="{escape(FLIP)}">{"".join(parts)}</div>'

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        if os.environ.get("LCD_EXPLORERS") == "frames":  # set by the book's build
            return {"text/html": self.to_html()}
        # The picture is for readers of a saved notebook, where no kernel runs the sliders.
        first = base64.b64encode(self.frame(self._shown[0])).decode()
        return {**self.widget._repr_mimebundle_(), "image/png": first, "text/plain": repr(self)}

    def __repr__(self) -> str:
        return f"Explorer over {', '.join(self.controls)} (run the cell to get the sliders)"


def explore(
    draw: Callable[..., Figure | Axes], alt: str = "", **controls: Iterable[object]
) -> Explorer:
    """Put a slider on each argument of ``draw``, which returns a figure.

    Examples
    --------
    >>> def wave(cycles):
    ...     figure, ax = plt.subplots()
    ...     ax.plot([0, 1] * cycles)
    ...     return figure
    >>> explore(wave, alt="A zigzag.", cycles=[1, 2, 4])
    Explorer over cycles (run the cell to get the sliders)
    """
    return Explorer(draw, alt, {name: list(values) for name, values in controls.items()})


def _label(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
