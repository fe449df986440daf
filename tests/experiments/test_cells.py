"""One call gives the number that a chapter's table shows."""

import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from lcd.experiments import cells, check_results, load_results
from lcd.experiments.cells import cell_2020, latent_cell, transfer_cell
from lcd.experiments.latent_grid import GAP_SWEEP, TABLES
from lcd.experiments.transfer_2020 import PAPER_2020
from lcd.experiments.transfer_grid import GROWTH, READINGS, TRANSFER

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
METHODS = {"GES": "ges", "PC": "pc", "KTL-WeGES": "ktl", "source alone": "source"}
METHODS |= {"pooling": "pool"}


def shown(chapter, marker):
    """The row labels, column labels and text of each entry of the tables that cells display."""
    for cell in nbformat.read(next(NOTEBOOKS.glob(f"{chapter}-*")), 4).cells:
        if cell.cell_type == "code" and re.search(marker, cell.source):
            table = BeautifulSoup(cell.outputs[-1].data["text/html"], "html.parser")
            heads = [
                [x.text for x in row("th") for _ in range(int(x.get("colspan", 1)))]
                for row in table.thead("tr")
            ]
            labels = []
            for row in table.tbody("tr"):
                own = [x.text for x in row("th")]
                labels = labels[: -len(own)] + own
                for k, entry in enumerate(row("td"), start=len(labels)):
                    if entry.text:
                        yield labels, [head[k] for head in heads if head[k]], entry.text


def agrees(value, text):
    return abs(value - float(text[:4])) < 0.005 + 1e-9


@pytest.fixture
def from_the_store(monkeypatch):
    """Look each run up. The tests of fresh slices show that running it gives the same."""
    latent = pd.concat([load_results("latent_tables"), load_results("latent_gap")])
    store = {"cell": latent} | {x: load_results(x) for x in ("transfer", "transfer_2020")}

    def look_up(grid, n_jobs):
        found = pd.DataFrame(grid.settings).merge(store[grid.name])
        assert len(found) == len(grid.settings)
        return found

    monkeypatch.setattr(cells, "run_grid", look_up)


@pytest.mark.parametrize(
    ("name", "methods", "n_entries"),
    [
        ("tensor rank", {"ours": "rank", "corrected": "rank-corrected", "given": "rank"}, 144),
        ("BPC", {"as published": "bpc", "tuned": "bpc-scaled"}, 144),
        ("LTM", {"as published": "ltm-determinant", "tuned": "ltm"}, 120),
        ("BayPy", {"as published": "baypy-prior", "tuned": "baypy"}, 96),
    ],
)
def test_every_cell_of_appendix_a(from_the_store, name, methods, n_entries):
    entries = [x for x in shown("A", rf'table\(METRICS.*"{name}"') if x[1][1] != "paper"]
    assert len(entries) == n_entries
    for (row,), (error, version), text in entries:
        model, size = row.split()
        cell = (error.replace(" ", "_"), model, 1000 * int(size[:-1]), methods[version])
        value = latent_cell(*cell, clusters="given" if version == "given" else "found")
        assert agrees(value, text), (row, error, version)


def test_every_cell_of_chapter_12(from_the_store):
    checks = [
        agrees(transfer_cell(measure, *row), text)
        for row, (measure, whose), text in shown(12, r"beside = ")
        if whose == "ours"
    ]
    for (network, sources), (name,), text in shown(12, r"simpler = "):
        sources = "none" if name == "GES" else sources
        checks.append(agrees(transfer_cell("f1", network, METHODS[name], sources), text))
    for row, (measure,), text in shown("B", r"table_2020\("):
        network, whose, name = ["random", *row][-3:]
        if whose == "ours":
            checks.append(agrees(cell_2020(measure, network, METHODS[name]), text))
    assert len(checks) == 24 + 16 + 72 and all(checks)


def test_a_cell_really_reruns():
    """Chapter 12 reruns a cell of each of the other two calls, and nbval checks those."""
    assert agrees(latent_cell("latent_omission", "SM1+MM1", 5000), "0.12")
    with pytest.raises(ValueError, match="not 'omission'"):
        latent_cell("omission", "SM2+MM1", 5000)


@pytest.mark.parametrize(
    "part",
    [
        TABLES.where(seed=3, model=["SM2+MM1", "Collider+MM1"], n=5000),
        GAP_SWEEP.where(seed=3, model="SM2+MM1", n=10_000),
        TRANSFER.where(seed=7, network=["coma", "asia"], n=400),
        TRANSFER.where(seed=7, network="child", n=400, sources=["none", "far"]),
        READINGS.where(seed=7, n=400),
        GROWTH.where(seed=7, n=1000),
        PAPER_2020.where(seed=7, network=["coma", "asia", "random 6"]),
    ],
    ids=lambda part: part.name,
)
def test_a_slice_of_every_method_is_as_stored(part):
    assert len(check_results(part)) == len(part.settings)
