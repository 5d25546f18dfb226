"""Generate the tables and the figure of docs/performance.md from the CSV files in benchmarks/results/.

A speed ratio is a peer's time divided by designpriors's. A ratio below its target is printed in bold.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks import RESULTS_DIRECTORY, ROOT_DIRECTORY
from benchmarks.figure import draw_speed_ratios
from designpriors.families import get_family, get_family_names

PAGE_PATH = ROOT_DIRECTORY / "docs" / "performance.md"

_CORRELATIONS = (0, 0.5, 0.95)
_EMPTY_CELL = "–"

# The target speed ratios of the result files that have no `target` column.
_REAL_DATA_TARGETS = {"LGC": 2, "LTC": 1, "Posterior": 2}
_SLOWEST_DATASET_TARGET = 0.5
_STUDY_TARGET = 2
_READING_TARGET = 0.5


def write_page(path: Path = PAGE_PATH) -> None:
    """Update the tables in the Markdown file `path`, and write the figure to the same path with the suffix .png."""
    path.write_text(replace_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
    draw_speed_ratios(_average_ratios_by_dataset(_read_results("real")), path.with_suffix(".png"))


def replace_tables(text: str) -> str:
    """Regenerate the text between `<!-- PART -->` and `<!-- end -->` for each part that has a result file."""
    for part, format_table in FORMATTER_BY_PART.items():
        if (RESULTS_DIRECTORY / f"{part}.csv").exists():
            section = f"<!-- {part} -->\n{format_table(_read_results(part))}\n<!-- end -->"
            text = re.sub(f"<!-- {part} -->.*?<!-- end -->", section, text, flags=re.DOTALL)
    return text


def _read_results(part: str) -> pd.DataFrame:
    """Read a result file. If it has peer times, drop the rows without one, and add the column `ratio`."""
    results = pd.read_csv(RESULTS_DIRECTORY / f"{part}.csv")
    if "peer_ms" not in results:
        return results
    results = results.dropna(subset="peer_ms")
    return results.assign(ratio=results.peer_ms / results.ours_ms)


def _average_ratios_by_dataset(results: pd.DataFrame) -> pd.DataFrame:
    """Return the geometric mean ratio over the splits, with a row for each data set and a column for each `work`."""
    return results.pivot_table("ratio", ["family", "set", "size"], "work", gmean)


# Cells.


def _format_number(value: float) -> str:
    """Format with two decimals below 1, with one below 10, and otherwise with none."""
    if np.isnan(value):
        return _EMPTY_CELL
    if value >= 10:
        return f"{value:,.0f}"
    if value >= 1:
        return f"{value:.1f}"
    return f"{value:.2f}"


def _format_ratio(ratio: float, target: float, suffix: str = "") -> str:
    text = _format_number(ratio) + suffix
    return f"**{text}**" if ratio < target else text


def _format_row_ratio(row: pd.Series) -> str:
    return _format_ratio(row.ratio, row.target)


def _format_library_ms(row: pd.Series) -> str:
    return _format_number(row.ours_ms)


def _format_by_correlation(
    results: pd.DataFrame, format_row: Callable[[pd.Series], str], time_column: str = "peer_ms"
) -> str:
    """Format, for each correlation, the row with the smallest `time_column`. Join the texts with slashes."""
    texts = []
    for correlation in _CORRELATIONS:
        rows = results[results.correlation == correlation].sort_values(time_column)
        texts.append(_EMPTY_CELL if rows.empty else format_row(rows.iloc[0]))
    return " / ".join(texts)


def _format_ratio_summary(ratios: pd.Series, target: float) -> str:
    """Format the geometric mean of the data sets' ratios, with their minimum in brackets."""
    if ratios.isna().all():
        return _EMPTY_CELL
    mean = _format_ratio(gmean(ratios), target, suffix="×")
    minimum = _format_ratio(ratios.min(), _SLOWEST_DATASET_TARGET, suffix="×")
    return f"{mean} ({minimum})"


# Tables. Each `results` holds the rows of one result file.


def _format_markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    separators = ["---"] * len(headings)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, separators, *rows])


def _format_real_data_table(results: pd.DataFrame) -> str:
    ratios = _average_ratios_by_dataset(results)
    rows = []
    for family in get_family_names():
        if family in ratios.index:
            family_ratios = ratios.loc[family]
            cells = [_format_ratio_summary(family_ratios[task], target) for task, target in _REAL_DATA_TARGETS.items()]
            rows.append([get_family(family).labels.heading, str(len(family_ratios)), *cells])
    task_headings = [f"{task}, target {target}×" for task, target in _REAL_DATA_TARGETS.items()]
    return _format_markdown_table(["Outcome", "Sets", *task_headings], rows)


def _format_large_data_table(results: pd.DataFrame) -> str:
    rows = [
        [
            size,
            task,
            _format_by_correlation(group, _format_library_ms),
            _format_by_correlation(group, lambda row: row.peer),
            _format_by_correlation(group, _format_row_ratio),
        ]
        for (size, task), group in results.groupby(["size", "work"], sort=False)
    ]
    return _format_markdown_table(["Data", "Work", "Ours, ms", "Fastest peer", "Ratio"], rows)


def _format_paper_method_table(results: pd.DataFrame) -> str:
    rows = []
    for task, group in results.groupby("work", sort=False):
        cells = [f"{_format_row_ratio(row)} ({row.ours_ms:.1f} ms)" for _, row in group.iterrows()]
        rows.append([task, *cells, f"{group.no_worse.mean():.1%}"])
    table = _format_markdown_table(["Ratio (our time)", *results["size"].unique(), "Objective no worse"], rows)
    return (
        f"{table}\n\nThe geometric mean of the ratios is {gmean(results.ratio):.0f}. "
        f"Overall our objective is no worse at {results.no_worse.mean():.1%} of the rates."
    )


def _format_jeffreys_table(results: pd.DataFrame) -> str:
    rows = []
    for (task, size), group in results.groupby(["work", "size"], sort=False):
        fastest = group.sort_values("ratio").iloc[0]
        rows.append(
            [
                task,
                size,
                _format_by_correlation(group, _format_library_ms),
                fastest.peer,
                _format_by_correlation(group, _format_row_ratio),
                f"{fastest.target:g}",
                _format_by_correlation(group, lambda row: _format_number(row.peer_default_ms), "peer_default_ms"),
            ]
        )
    headings = ["Work", "Data", "Ours, ms", "Fastest peer", "Ratio", "Target", "Default tolerance, ms"]
    return _format_markdown_table(headings, rows)


def _format_clinical_table(results: pd.DataFrame) -> str:
    rows = [
        [
            row.work,
            row["size"],
            _format_library_ms(row),
            row.peer,
            _format_number(row.peer_ms),
            _format_row_ratio(row),
            f"{row.target:g}",
            row.note,
        ]
        for _, row in results.iterrows()
    ]
    headings = ["Work", "Data", "Ours, ms", "Against", "Its ms", "Ratio", "Target", "Accuracy"]
    return _format_markdown_table(headings, rows)


def _format_outcomes_table(results: pd.DataFrame) -> str:
    rows = [
        [
            row.family,
            f"{row.n:,} × {row.p:,}",
            f"{row.difference:.0e}",
            _format_number(row.cv_glmnet_ms),
            _format_number(row.glmnet_ms / row.path_ms),
            _format_number(row.cv_glmnet_ms / row.lasso_cv_ms),
            _format_number(row.cv_glmnet_ms / row.lgc_cv_ms),
        ]
        for _, row in results.iterrows()
    ]
    headings = ["Family", "Data", "Largest difference", "cv.glmnet, ms", "Ratio: lasso path", "Lasso CV", "LGC CV"]
    return _format_markdown_table(headings, rows)


def _format_command_tables(results: pd.DataFrame) -> str:
    """Format one table of the studies, which were also timed with release 0.1.0, and one of the formula fits."""
    is_study = results.release_seconds.notna()
    study_rows = [
        [
            row.work,
            _format_number(row.seconds),
            _format_number(row.release_seconds),
            _format_ratio(row.release_seconds / row.seconds, _STUDY_TARGET),
        ]
        for _, row in results[is_study].iterrows()
    ]
    study_table = _format_markdown_table(["Work", "Seconds", "Release 0.1.0", "Ratio"], study_rows)

    fits = results[~is_study]
    sizes = [f"{n:,} × {p:,}" for n, p in zip(fits["rows"], fits["columns"], strict=True)]
    milliseconds = 1000 * fits.assign(size=sizes).pivot_table("seconds", "work", "size", sort=False)
    fit_rows = [[task, *map(_format_number, row)] for task, row in milliseconds.iterrows()]
    fit_table = _format_markdown_table(["ms", *milliseconds.columns], fit_rows)
    return f"{study_table}\n\n{fit_table}"


def _format_reading_table(results: pd.DataFrame) -> str:
    # This file's `ratio` is designpriors's time divided by the peer's: the reciprocal of a speed ratio.
    rows = [
        [row.kind, _format_number(row.seconds), _format_ratio(1 / row.ratio, _READING_TARGET)]
        for _, row in results.iterrows()
    ]
    return _format_markdown_table(["File", "Seconds", "Ratio"], rows)


def _format_all_columns(headings: Sequence[str], results: pd.DataFrame) -> str:
    """Format every column except `seed`, under `headings`."""
    cells = results.drop(columns="seed").map(lambda value: value if isinstance(value, str) else _format_number(value))
    return _format_markdown_table(headings, cells.to_numpy().tolist())


FORMATTER_BY_PART: dict[str, Callable[[pd.DataFrame], str]] = {
    "real": _format_real_data_table,
    "large": _format_large_data_table,
    "paper": _format_paper_method_table,
    "jeffreys": _format_jeffreys_table,
    "clinical": _format_clinical_table,
    "outcomes": _format_outcomes_table,
    "commands": _format_command_tables,
    "reading": _format_reading_table,
    "start-up": partial(_format_all_columns, ["First fit of", "First process, s", "Later processes, s"]),
    "growth": partial(_format_all_columns, ["Work", "Data", "Time, s", "Peak allocation, MB", "Whole process, MB"]),
    "nonlinear": partial(_format_all_columns, ["Work", "Data", "Time, s", "Peak allocation, MB", "Whole process, MB"]),
    "pipeline": partial(_format_all_columns, ["Part", "Seconds"]),
    "simulation": partial(_format_all_columns, ["Data set", "Workflow, s", "Plain loop, s", "Target, s"]),
}
