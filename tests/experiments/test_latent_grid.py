import pandas as pd
import pytest
from scipy.stats import binomtest

from lcd.experiments import check_results, load_results
from lcd.experiments.latent_grid import GRIDS, TABLES, draw, run
from lcd.experiments.latent_paper import compare_with_paper, paper_figures


@pytest.mark.parametrize("grid", GRIDS, ids=lambda grid: grid.name)
def test_every_setting_is_stored_once_and_a_slice_is_fresh(grid):
    assert load_results(grid.name)[grid.keys].to_dict("records") == list(grid.settings)
    check_results(grid.where(seed=7, model="Collider+MM1", n=10_000, gap=[0.2, 0.3]))


def test_every_printed_cell_has_runs_beside_it():
    paper, results = paper_figures(), load_results(TABLES.name)
    assert len(paper) == 12 * 12 + 12 * 11
    for method, cells in paper.groupby("method"):
        runs = results[(results["method"] == method) & (results["clusters"] == "found")]
        assert len(compare_with_paper(runs, method)) == len(cells)
    with pytest.raises(ValueError, match="mixes experiments"):
        compare_with_paper(results)


def test_a_seed_keeps_its_model_at_every_size():
    draws = [draw("SM2+MM2", n, seed) for n, seed in [(100, 1), (200, 1), (200, 2)]]
    first, second, other = (truth.network.tables["L2"].tolist() for truth, _ in draws)
    assert first == second != other
    assert [(table.n_rows, len(table.names)) for _, table in draws[:2]] == [
        (100, 12),
        (200, 12),
    ]


def test_a_cells_count_and_interval_agree_with_scipy():
    runs = pd.DataFrame([run("ltm", "SM1+MM1", 500, 0)] * 20).assign(
        model="SM1+MM1", n=5000, seed=range(20)
    )
    for wrong in range(21):
        runs["latent_omission"] = [1.0] * wrong + [0] * (20 - wrong)
        cell = compare_with_paper(runs).iloc[0]
        assert (cell["wrong"], cell["runs"]) == (wrong, 20)
        expected = binomtest(wrong, 20).proportion_ci(method="wilson")
        assert (cell["low"], cell["high"]) == pytest.approx(tuple(expected))


def test_unknown_settings_are_named():
    with pytest.raises(ValueError, match="method must be"):
        run("pc", "SM1+MM1", 500, 0)
    with pytest.raises(ValueError, match="model must be"):
        run("ltm", "SM1", 500, 0)
    with pytest.raises(ValueError, match="clusters must be"):
        run("ltm", "SM1+MM1", 500, 0, clusters="given")
