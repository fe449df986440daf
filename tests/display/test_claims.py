import io
import re

import matplotlib.pyplot as plt
from PIL import Image

from lcd.display import claim, explore
from lcd.display.style import png


def test_a_false_claim_quotes_itself_and_carries_on(capsys):
    claim(2 > 1)
    assert capsys.readouterr().err == ""
    claim(len("ab") == 3)
    assert 'claim(len("ab") == 3)' in capsys.readouterr().err


def titled(size, unused=0):
    figure = plt.figure(figsize=(2, 1))
    figure.suptitle("title", size=size)
    return figure


def test_a_picture_records_its_smallest_text():
    assert float(Image.open(io.BytesIO(png(titled(7.2)))).info["Smallest text"]) == 10


def test_an_explorer_opens_on_a_chosen_frame_and_prints_those_named():
    shown = explore(titled, size=[8, 9, 10], unused=[0, 1]).showing({"size": 10}, {"unused": 1})
    assert [slider.index for slider in shown.widget.children[:2]] == [2, 0]
    marks = re.findall(r'<img src="[^"]*" alt=""([^>]*)>', shown.to_html())
    assert [i for i, mark in enumerate(marks) if "hidden" not in mark] == [4]
    assert [i for i, mark in enumerate(marks) if "printed" in mark] == [1, 4]
