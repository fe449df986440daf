import re

import matplotlib.pyplot as plt

from lcd.display import claim, explore


def test_a_false_claim_quotes_itself_and_carries_on(capsys):
    claim(2 > 1)
    assert capsys.readouterr().err == ""
    claim(len("ab") == 3)
    assert 'claim(len("ab") == 3)' in capsys.readouterr().err


def titled(size, unused=0):
    figure = plt.figure(figsize=(2, 1))
    figure.suptitle("title", size=size)
    return figure


def test_an_explorer_opens_on_a_chosen_frame_and_prints_those_named():
    shown = explore(titled, size=[8, 9, 10], unused=[0, 1]).showing({"size": 10}, {"unused": 1})
    assert [slider.index for slider in shown.widget.children[:2]] == [2, 0]
    marks = re.findall(r'<img src="[^"]*" alt=""([^>]*)>', shown.to_html())
    assert [i for i, mark in enumerate(marks) if "hidden" not in mark] == [4]
    assert [i for i, mark in enumerate(marks) if "printed" in mark] == [1, 4]
