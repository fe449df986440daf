"""After nbval has run a chapter, move every slider of its live explorers."""

import nbformat
import pytest
from nbval.plugin import IPyNbCell

DRIVE = """
import gc as _gc
from lcd.display import Explorer as _Explorer

_found = [thing for thing in _gc.get_objects() if type(thing) is _Explorer]
assert len(_found) >= {expected}, "an explorer was never shown"
for _explorer in _found:
    *_sliders, _picture = _explorer.widget.children
    for _slider in _sliders:
        _before = _picture.value
        _slider.index = 0 if _slider.index else len(_slider.options) - 1
        assert _picture.value != _before, _slider.description
"""


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if collector.path.suffix == ".ipynb" and report.result:
        shown = sum("explore(" in item.cell.source for item in report.result)
        if shown:
            last = report.result[-1]
            cell = nbformat.v4.new_code_cell(
                DRIVE.format(expected=shown), execution_count=0
            )
            options = last.options | {
                "check": False,
                "skip": False,
                "check_exception": False,
            }
            report.result.append(
                IPyNbCell.from_parent(
                    collector, name="explorers", cell_num=-1, cell=cell, options=options
                )
            )
    return report
