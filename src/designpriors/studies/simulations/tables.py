"""A study's tables: every estimate and every paired difference as CSV, and a printed table for each metric."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from designpriors.studies.output.formatted_table import MISSING
from designpriors.studies.output.tables import TABLE_SUFFIXES, Column, render_csv, write_table
from designpriors.studies.simulations.estimates import Estimate, StudyResults, estimate_mean, make_grid_frame
from designpriors.studies.simulations.labels import get_metric_label
from designpriors.studies.simulations.settings import Best, Simulation, expand_grid, format_grid_value

_FAILURE_MARK = "†"
_BEST_PHRASES = {"lowest": "the lowest value", "highest": "the highest value", "nominal": "the value nearest the level"}
# A row is printed to two significant digits of its smallest standard error, within these limits.
_MAX_SIGNIFICANT_DIGITS = 5
_MAX_DECIMALS = 6
_MAX_FIXED_POINT_MAGNITUDE = 1e9


def write_tables(*, replicates: Path, summary: list[Path], differences: Path, tables: Path, study: Simulation) -> None:
    """Write `summary`, whose printed formats show the test error, `differences`, and the directory `tables`."""
    results = StudyResults.read(replicates, study)
    tables.mkdir()
    for metric in results.values:
        paths = [tables / f"{metric}{suffix}" for suffix in TABLE_SUFFIXES]
        if metric == "test_error":
            paths += [path for path in summary if path.suffix != ".csv"]
        _write_metric_table(paths, results, metric)
    summary_path = next(path for path in summary if path.suffix == ".csv")
    summary_path.write_text(render_csv(summarize_results(results)), encoding="utf-8", newline="\n")
    differences.write_text(render_csv(compute_paired_differences(results)), encoding="utf-8", newline="\n")


def summarize_results(results: StudyResults) -> pd.DataFrame:
    """Return a row for each grid point, method and metric that applies to the method, with its `value` and `mc_se`."""
    blocks: list[dict[str, object]] = []
    for method in results.methods:
        for metric in results.values:
            methods, values = results.select_metric(metric)
            if method in methods:
                estimate = estimate_mean(values[:, methods.index(method)])
                blocks.append({"method": method, "metric": metric, "value": estimate.value, "mc_se": estimate.mc_se})
    return _stack_by_grid_point(results.study, blocks)


def compute_paired_differences(results: StudyResults) -> pd.DataFrame:
    """Return each method's mean difference from each earlier one, over the replicates in which both have a value."""
    columns = ["method", "baseline", "metric", "difference", "mc_se", "low", "high", "replicates"]
    blocks = []
    for metric in results.values:
        methods, values = results.select_metric(metric)
        for baseline, method in combinations(range(len(methods)), 2):
            estimate = estimate_mean(values[:, method] - values[:, baseline])
            limits = (estimate.value - estimate.margin, estimate.value + estimate.margin)
            fields = (methods[method], methods[baseline], metric, *estimate[:2], *limits, estimate.replicate_count)
            blocks.append(dict(zip(columns, fields, strict=True)))
    if not blocks:
        return pd.DataFrame(columns=[*results.study["grid"], *columns])
    return _stack_by_grid_point(results.study, blocks)


def _stack_by_grid_point(study: Simulation, blocks: list[dict[str, object]]) -> pd.DataFrame:
    """Join `blocks`, whose columns are scalars or have a value per grid point, after the columns of the grid."""
    grid_frame = make_grid_frame(study["grid"])
    rows = pd.concat([pd.DataFrame(block, index=grid_frame.index) for block in blocks]).sort_index(kind="stable")
    return pd.concat([grid_frame.loc[rows.index].reset_index(drop=True), rows.reset_index(drop=True)], axis="columns")


def find_best_and_ties(values: np.ndarray, best: Best, level: float) -> np.ndarray:
    """Mark at each grid point the best method, and those whose 95% interval of the paired difference from it holds 0.

    `values` has the shape (n_points, n_methods, n_replicates), and the result (n_points, n_methods).
    """
    means = estimate_mean(values).value
    losses = {"lowest": means, "highest": -means, "nominal": np.abs(means - level)}[best]
    best_indices = np.where(np.isnan(losses), np.inf, losses).argmin(axis=1)
    differences = estimate_mean(values - values[np.arange(len(values)), best_indices][:, None])
    return (differences.value == 0) | (np.abs(differences.value) <= differences.margin)


def _write_metric_table(paths: list[Path], results: StudyResults, metric: str) -> None:
    """Write a table with a row for each grid point and a column for each method."""
    study = results.study
    label = get_metric_label(study, metric)
    methods, values = results.select_metric(metric)
    estimate = estimate_mean(values)
    is_marked = np.column_stack([results.has_failures(method) for method in methods]) & (metric != "failure_rate")
    cells = _format_cells(estimate, is_marked)
    points = expand_grid(study["grid"])

    def make_column(texts: list[str]) -> Column:
        return lambda row: texts[row["point"] - 1]

    frame = make_grid_frame(study["grid"])
    columns = {key: make_column([format_grid_value(point[key]) for point in points]) for key in study["grid"]}
    for index, method in enumerate(methods):
        heading = f"{method} (method)" if method in ("point", *study["grid"]) else method
        columns[heading] = make_column([row_cells[index] for row_cells in cells])
        frame[heading] = estimate.value[:, index]
        frame[f"{heading} mc_se"] = estimate.mc_se[:, index]
    frame.insert(0, "point", range(1, len(points) + 1))

    notes = [f"{label.definition} Means over {study['replicates']:,} replicates, with Monte Carlo standard errors."]
    bold_columns = []
    if label.best is not None and len(methods) > 1:
        is_bold = find_best_and_ties(values, label.best, study["level"])
        bold_columns = [(len(study["grid"]) + np.flatnonzero(row)).tolist() for row in is_bold]
        notes.append(
            f"Bold marks {_BEST_PHRASES[label.best]} in each row, and those that tie with it: the 95% interval of "
            "their paired difference contains 0."
        )
    if is_marked.any():
        notes.append(f"{_FAILURE_MARK} Some fits failed. The mean is over the others, and can therefore be optimistic.")
    write_table(paths, frame, columns, title=label.title, notes=[*notes, *results.problems], bold_columns=bold_columns)


def _format_cells(estimate: Estimate, is_marked: np.ndarray) -> list[list[str]]:
    """Format each estimate (n_points, n_methods) as "value (SE)", to the same decimals within a row."""
    rows = []
    for row_values, row_ses, row_marks in zip(estimate.value, estimate.mc_se, is_marked, strict=True):
        decimals = _choose_decimals(row_values, row_ses)
        cells = []
        for value, se, has_mark in zip(row_values, row_ses, row_marks, strict=True):
            text = _format_number(value, decimals) + ("" if np.isnan(se) else f" ({_format_number(se, decimals)})")
            cells.append(text + _FAILURE_MARK * bool(has_mark))
        rows.append(cells)
    return rows


def _choose_decimals(values: np.ndarray, ses: np.ndarray) -> int:
    magnitudes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(magnitudes):
        return 2
    limit = _MAX_SIGNIFICANT_DIGITS - 1 - int(np.floor(np.log10(np.median(magnitudes))))
    positive_ses = ses[np.isfinite(ses) & (ses > 0)]
    decimals = 1 - int(np.floor(np.log10(positive_ses.min()))) if len(positive_ses) else limit - 2
    return max(min(decimals, limit), 0)


def _format_number(value: float, decimals: int) -> str:
    if np.isnan(value):
        return MISSING
    is_extreme = value != 0 and (decimals > _MAX_DECIMALS or abs(value) >= _MAX_FIXED_POINT_MAGNITUDE)
    return format(value, ".2e" if is_extreme else f"z,.{min(decimals, _MAX_DECIMALS)}f").replace("-", "−")
