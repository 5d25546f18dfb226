"""The tables, the figures and the page."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.simulation_runner import MEAN, RIDGE, SMALL_STUDY, run_study

from designpriors.studies.simulations import figures
from designpriors.studies.simulations.page import write_report
from designpriors.studies.simulations.tables import compute_paired_differences, find_best_and_ties, write_tables

HOSTILE_LABEL = r"=1+1 <b>$x_1$ & 50% \relax {"


def write_outputs(directory, entry, methods):
    run = run_study(directory, entry, methods)
    arguments = {"replicates": run.replicates_path, "study": run.results.study}
    summary = [directory / f"summary.{suffix}" for suffix in ("csv", "md", "tex", "json")]
    write_tables(summary=summary, differences=directory / "differences.csv", tables=directory / "tables", **arguments)
    return run, arguments


def test_summary_and_differences_match_scipy(tmp_path):
    entry = SMALL_STUDY | {"grid": {"snr": [2, 0.5], "signs": ["equal", "mixed"]}, "replicates": 6}
    run, _ = write_outputs(tmp_path, entry, [MEAN, RIDGE])
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert list(summary) == ["snr", "signs", "method", "metric", "value", "mc_se"]
    assert not summary.isna().any(axis=None)

    condition = "snr == 0.5 and signs == 'equal'"
    mean, ridge = (
        run.replicates.query(f"{condition} and method == '{name}'")["model_error"] for name in ("Mean", "Ridge")
    )
    (row,) = summary.query(f"{condition} and method == 'Ridge' and metric == 'model_error'").itertuples()
    assert (row.value, row.mc_se) == pytest.approx((ridge.mean(), stats.sem(ridge)))
    (row,) = compute_paired_differences(run.results).query(f"{condition} and metric == 'model_error'").itertuples()
    assert (row.method, row.baseline) == ("Ridge", "Mean")
    assert (row.low, row.high) == pytest.approx(tuple(stats.ttest_rel(ridge, mean).confidence_interval()))


@pytest.mark.parametrize(
    ("best", "expected"),
    [("lowest", [True, True, False, False]), ("highest", [False, False, True, False]), ("nominal", [0, 0, 1, 0])],
)
def test_ties_come_from_paired_differences(best, expected):
    rng = np.random.default_rng(0)
    shared = 10 * rng.normal(size=30)
    noise = np.tile([-1, 1], 15)
    values = np.array([[shared, shared + 0.1 + noise, shared + 5, np.full(30, np.nan)]])
    assert find_best_and_ties(values, best, level=shared.mean() + 4)[0].tolist() == expected


@pytest.mark.slow
def test_best_method_is_bold_and_labels_stay_text(tmp_path):
    entry = SMALL_STUDY | {"grid": {"snr": [50]}, "replicates": 10, "description": "<script>"}
    _, arguments = write_outputs(tmp_path, entry, [MEAN, RIDGE | {"label": HOSTILE_LABEL}])
    figures.draw_figures(figures=tmp_path / "figures", **arguments)
    report = tmp_path / "report.html"
    write_report(
        tables=tmp_path / "tables", figures=tmp_path / "figures", report=report, simulation="a", seed=1, **arguments
    )

    table = json.loads((tmp_path / "summary.json").read_bytes())
    assert table["header"] == ["snr", "Mean", HOSTILE_LABEL]
    best_cell = table["rows"][0][2]
    latex = (tmp_path / "summary.tex").read_text(encoding="utf-8")
    assert latex.count(r"\textbf") == latex.count(rf"\textbf{{{best_cell}}}") == 1
    assert r"\relax" not in latex
    assert f"| **{best_cell}** |" in (tmp_path / "summary.md").read_text(encoding="utf-8")
    page = report.read_text(encoding="utf-8")
    assert f"<b>{best_cell}</b>" in page
    assert "<script>" not in page
    assert "<b>$x" not in page
    assert set(pd.read_csv(tmp_path / "summary.csv")["method"]) == {"Mean", f"'{HOSTILE_LABEL}"}


def test_single_method_and_replicate_without_grid(tmp_path):
    write_outputs(tmp_path, SMALL_STUDY | {"replicates": 1}, [MEAN])
    assert pd.read_csv(tmp_path / "summary.csv")["mc_se"].isna().all()
    assert pd.read_csv(tmp_path / "differences.csv").empty


def test_panels_hold_grid_points_in_ascending_order_of_sweep():
    layout = figures._arrange_grid({"signs": ["a", "b"], "snr": [4, 0.25, 1], "p": [7], "n": [1, 2]}, None)
    assert layout.tick_labels == ["0.25", "1", "4"]
    np.testing.assert_allclose(np.diff(layout.positions), np.log(4))
    assert layout.panel_titles[2] == ["signs = b", "n = 1"]
    assert layout.point_indices[2].tolist() == [8, 10, 6]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("grid", "expected_names"),
    [({}, ["test_error"]), ({"snr": [1, 2], "intercept": list(range(25))}, ["test_error", "test_error-2"])],
)
def test_many_panels_continue_in_further_figure(tmp_path, grid, expected_names):
    _, arguments = write_outputs(tmp_path, SMALL_STUDY | {"grid": grid, "replicates": 2}, [MEAN])
    figures.draw_figures(figures=tmp_path / "figures", **arguments)
    assert sorted(path.stem for path in tmp_path.glob("figures/test_error*.png")) == expected_names
