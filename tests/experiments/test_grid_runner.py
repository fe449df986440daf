import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lcd.experiments import (
    Grid,
    check_results,
    combinations,
    load_results,
    run_grid,
    store_results,
)
from lcd.experiments.__main__ import main

SETTINGS = combinations(seed=range(4), scale=[0.5, 2.0])


def toy(calls=None, stop_after=None, shift=0.0):
    def run(seed, scale):  # a closure, so that workers need not import this file
        if calls is not None:
            if len(calls) == stop_after:
                raise KeyboardInterrupt
            calls.append((seed, scale))
        draws = np.random.default_rng(seed).normal(size=2) * scale + shift
        return [{"draw": i, "value": x, "positive": x > 0} for i, x in enumerate(draws)]

    return Grid("toy", SETTINGS, run)


def process_ids():
    return Grid("ids", SETTINGS, lambda seed, scale: {"pid": os.getpid()})


def test_rows_follow_the_settings():
    frame = run_grid(toy())
    assert list(frame.columns) == ["seed", "scale", "draw", "value", "positive"]
    expected = np.random.default_rng(3).normal(size=2) * 2.0
    assert frame["value"].tail(2).to_numpy() == pytest.approx(expected, abs=1e-6)


def test_workers_give_the_same_numbers():
    assert os.getpid() not in set(run_grid(process_ids(), n_jobs=2)["pid"])
    pd.testing.assert_frame_equal(run_grid(toy(), n_jobs=2), run_grid(toy()), check_exact=True)


def test_a_dask_cluster_gives_the_same_numbers(tmp_path):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
    ) as cluster:
        address = cluster.scheduler_address
        frame = run_grid(toy(), scheduler=address, journal=tmp_path / "toy.jsonl")
        assert os.getpid() not in set(run_grid(process_ids(), scheduler=address)["pid"])
    pd.testing.assert_frame_equal(frame, run_grid(toy()), check_exact=True)
    assert len((tmp_path / "toy.jsonl").read_text().splitlines()) == len(SETTINGS)


def test_an_interrupted_grid_resumes(tmp_path):
    journal, calls = tmp_path / "new" / "toy.jsonl", []
    with pytest.raises(KeyboardInterrupt):
        run_grid(toy(calls, stop_after=3), journal=journal)
    frame = run_grid(toy(calls), journal=journal)
    assert calls == [tuple(setting.values()) for setting in SETTINGS]
    pd.testing.assert_frame_equal(frame, run_grid(toy()), check_exact=True)


def test_a_journal_cut_in_mid_line_loses_and_doubles_nothing(tmp_path):
    journal = tmp_path / "toy.jsonl"
    expected = run_grid(toy(), journal=journal)
    whole = journal.read_bytes()
    first = whole.index(b"\n")
    for cut in [0, 1, first, first + 1, first + 9, len(whole) // 2, len(whole) - 1]:
        journal.write_bytes(whole[:cut])
        calls = []
        pd.testing.assert_frame_equal(run_grid(toy(calls), journal=journal), expected)
        assert len(calls) == len(SETTINGS) - whole[:cut].count(b"\n")
        assert journal.read_bytes() == whole


@pytest.mark.parametrize("text", ["my notes\nand more", "my notes", "[1, 2, 3]", "[1, 2]\n"])
def test_another_file_is_not_taken_for_a_journal(tmp_path, text):
    (tmp_path / "notes").write_text(text)
    with pytest.raises(ValueError, match="not a journal"):
        run_grid(toy(), journal=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == text


def test_bad_grids_and_empty_slices_are_refused():
    with pytest.raises(ValueError, match="twice"):
        Grid("toy", SETTINGS * 2, dict)
    with pytest.raises(ValueError, match="same keys"):
        Grid("toy", [{"a": 1}, {"b": 1}], dict)
    with pytest.raises(ValueError, match="not 'size'"):
        toy().where(size=1)
    with pytest.raises(ValueError, match=r"no scale=3\. Use \[0.5, 2.0\]"):
        toy().where(scale=3)


def test_stale_or_absent_results_fail_the_check(tmp_path):
    store_results(toy(), run_grid(toy().where(seed=range(3))), folder=tmp_path)
    assert len(check_results(toy().where(seed=1), folder=tmp_path)) == 4
    with pytest.raises(AssertionError, match="value was"):
        check_results(toy(shift=1e-4).where(seed=1), folder=tmp_path)
    with pytest.raises(AssertionError, match="0 rows stored"):
        check_results(toy().where(seed=3), folder=tmp_path)


def test_storing_a_part_keeps_the_rest(tmp_path):
    before = run_grid(toy())
    store_results(toy(), before, folder=tmp_path)
    store_results(toy(), run_grid(toy(shift=1).where(seed=1)), folder=tmp_path)
    change = load_results("toy", folder=tmp_path)["value"] - before["value"]
    assert change.to_numpy() == pytest.approx((before["seed"] == 1).astype(float), abs=1e-5)
    stored = load_results("toy", versions=True, folder=tmp_path)
    assert set(stored["numpy_version"]) == {np.__version__}


def test_format_1_is_still_read_and_a_later_one_refused(tmp_path):
    folder = Path(__file__).parent / "data"
    frame = load_results("format1", versions=True, folder=folder)
    assert frame["method"].tolist() == ["None", "None"]
    assert frame["note"].tolist() == ["a, b", "NA"]
    assert frame["error"].isna().tolist() == [False, True]
    assert frame["numpy_version"].tolist() == ["2.4.6", "2.10"]
    frame.assign(format_version=2).to_csv(tmp_path / "later.csv", index=False)
    with pytest.raises(ValueError, match="not in format 1"):
        load_results("later", folder=tmp_path)


def test_the_command_recomputes_and_compares(tmp_path, capsys):
    def command(grid, work, *arguments):
        options = ["--jobs", "1", "--quiet", "--work", str(tmp_path / work)]
        return main([*arguments, *options], [grid], tmp_path)

    calls = []
    assert command(toy(), "a", "--store") == 0
    assert command(toy(calls), "b") == 0
    assert len(calls) == 8
    assert "all 8 runs match" in capsys.readouterr().out
    assert command(toy(shift=1), "c", "toy", "--where", "seed=0,2", "--where", "scale=0.5") == 1
    assert "2 of 2 runs DIFFER" in capsys.readouterr().out
    for wrong in (["other"], ["--where", "seed=0,9"], ["--where", "seed"], ["--where", "x=1"]):
        assert command(toy(), "d", *wrong) == 2
        assert len(capsys.readouterr().err.splitlines()) == 1


def test_storing_under_a_slice_of_the_grid_keeps_the_rest(tmp_path):
    store_results(toy(), run_grid(toy()), folder=tmp_path)
    part = toy().where(seed=1).where(scale=0.5)
    store_results(part, run_grid(part), folder=tmp_path)
    assert len(check_results(toy(), folder=tmp_path)) == 2 * len(SETTINGS)


def test_results_that_would_cost_stored_rows_are_refused(tmp_path):
    path = store_results(toy(), run_grid(toy()), folder=tmp_path)
    before, part = path.read_bytes(), run_grid(toy().where(seed=1))
    for wrong in (part.assign(extra=1), part[:0], part.assign(seed=9), part[["value"]]):
        with pytest.raises(ValueError, match="other columns|not results of"):
            store_results(toy(), wrong, folder=tmp_path)
        assert path.read_bytes() == before
    store_results(toy(), run_grid(toy()).assign(extra=1), folder=tmp_path)
    assert "extra" in load_results("toy", folder=tmp_path)


def test_a_work_folder_with_other_files_or_stale_runs_is_refused(tmp_path, monkeypatch):
    def command(grid, work):
        options = ["--store", "--jobs", "1", "--quiet", "--work", str(work)]
        return main(options, [grid], tmp_path)

    assert command(toy(), tmp_path / "work") == command(toy(), tmp_path / "work") == 0
    before = (tmp_path / "toy.csv").read_bytes()
    assert command(toy(shift=1), tmp_path) == 2  # the stored results' own folder
    monkeypatch.setattr("lcd.experiments.__main__._fingerprint", lambda: "after an edit")
    assert command(toy(shift=1), tmp_path / "work") == 2
    assert (tmp_path / "toy.csv").read_bytes() == before
