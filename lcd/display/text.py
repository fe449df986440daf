"""Users' names and labels, fit to go in a figure."""

from functools import cache
from typing import Any

import matplotlib.pyplot as plt
from matplotlib import font_manager
from matplotlib.text import Text

from lcd.data import warn

OWN_FONT = "DejaVu Sans"  # which comes with matplotlib


def plain(text: object) -> str:
    """A user's text, escaped so that matplotlib does not read ``$...$`` as mathematics."""
    text = "".join(c if c >= " " or c == "\n" else " " for c in str(text))
    if plt.rcParams["svg.fonttype"] != "none" and not all(map(_font_with, text)):
        _warn_of_fonts()
        text = "".join(c if _font_with(c) else "□" for c in text)
    return text.replace("$", r"\$")


def short(name: object, most: int = 44) -> str:
    """Long questions often differ only at one end, so the middle goes."""
    text = str(name)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def families(text: str) -> list[str]:
    """The usual fonts, and after them installed ones that have the text's other characters."""
    more = {font for font in map(_font_with, text) if font and font != OWN_FONT}
    return [*plt.rcParams["font.family"], *sorted(more)]


def with_fonts(artist: Any) -> Any:
    """The same figure or axes, with a font for each character of its texts."""
    for text in artist.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(families(text.get_text()))
    return artist


@cache
def _font_with(character: str) -> str | None:
    if character.isascii():
        return OWN_FONT
    fonts = [
        f for f in font_manager.fontManager.ttflist if not f.name.startswith("Last Resort")
    ]
    for font in sorted(fonts, key=lambda f: (f.name != OWN_FONT, f.name, f.weight != 400)):
        if font.style == "normal" and ord(character) in _characters(font.fname):
            return font.name
    return None


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # a font that was removed after matplotlib listed it
        return frozenset()


@cache
def _warn_of_fonts() -> None:
    warn(
        "No installed font has all the characters of these names, so figures show boxes for "
        "some. Install one, such as Noto Sans CJK, and clear matplotlib's cache of fonts."
    )
