"""A study's figures: each metric against the swept parameter, with a panel for each combination of the others."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from designpriors.plotting.style import MARKERS, MID_GRAY, escape_mathtext, get_line_style
from designpriors.studies.output.figures import FIGURE_SUFFIXES, create_figure, freeze_layout
from designpriors.studies.simulations.estimates import Estimate, StudyResults, estimate_mean, is_numeric_sweep
from designpriors.studies.simulations.labels import get_metric_label
from designpriors.studies.simulations.settings import Simulation, expand_grid, format_grid_value

DIFFERENCE_STEM = "test_error-difference"

_MAX_COLUMNS = 4
_MAX_ROWS_PER_FIGURE = 6
_MIN_PARALLEL_PANEL_COUNT = 30
# Sizes in inches.
_PANEL_HEIGHT = 1.3
_SINGLE_ROW_PANEL_HEIGHT = 2.2
_TEXT_LINE_HEIGHT = 0.15
_MARGIN_HEIGHT = 0.5
# Widths in characters, across the whole figure.
_TICK_LABEL_CAPACITY = 80
_TEXT_CAPACITY = 96
_MAX_LABEL_LENGTH = 40
# Positive values that span this ratio get a logarithmic axis.
_MIN_LOGARITHMIC_RATIO = 8
# The methods' markers at one value are spread over this fraction of the distance to the nearest other value.
_LINE_DODGE_FRACTION = 0.15
_CATEGORY_DODGE_FRACTION = 0.6


class _Series(NamedTuple):
    """What one figure shows. `estimate` has the shape (n_points, n_methods)."""

    title: str
    caption: str
    methods: list[str]
    estimate: Estimate
    reference: float | None


@dataclass(frozen=True)
class _Layout:
    """The arrangement of the grid in panels.

    Attributes
    ----------
    sweep : str
        The key on the horizontal axis, or "" without a grid.
    tick_labels : list of str
        Its values.
    positions : ndarray of shape (n_values,)
        Their coordinates, in ascending order.
    is_continuous : bool
        Whether they are numbers, and so are joined by lines.
    panel_titles : list of list of str
        For each panel, an assignment for each other key that varies.
    point_indices : ndarray of shape (n_panels, n_values)
        The grid point at each position of each panel.
    column_count : int
        The number of panels in a row.
    """

    sweep: str
    tick_labels: list[str]
    positions: np.ndarray
    is_continuous: bool
    panel_titles: list[list[str]]
    point_indices: np.ndarray
    column_count: int


def draw_figures(*, replicates: Path, figures: Path, study: Simulation, threads: int = 1) -> None:
    """Write the directory `figures`. A grid with too many panels for one figure continues in METRIC-2 and so on."""
    results = StudyResults.read(replicates, study)
    layout = _arrange_grid(study["grid"], study["sweep"])
    figures.mkdir()
    panel_count = len(layout.panel_titles)
    panels_per_figure = layout.column_count * _MAX_ROWS_PER_FIGURE
    tasks = []
    for stem, series in _list_series(results).items():
        for index, start in enumerate(range(0, panel_count, panels_per_figure)):
            numbered_stem = f"{stem}-{index + 1}" if index else stem
            paths = [figures / f"{numbered_stem}{suffix}" for suffix in FIGURE_SUFFIXES]
            panels = range(start, min(start + panels_per_figure, panel_count))
            tasks.append(delayed(_draw_figure)(paths, series, layout, panels, results.methods))
    # For a few panels, starting the worker processes would take longer than drawing.
    process_count = threads if panel_count * len(tasks) >= _MIN_PARALLEL_PANEL_COUNT else 1
    Parallel(n_jobs=min(process_count, len(tasks)), batch_size=1)(tasks)


def _list_series(results: StudyResults) -> dict[str, _Series]:
    """Return the content of each figure, by the stem of its files. Without failures their rate has no figure."""
    study = results.study
    method_note = f"Means over {study['replicates']:,} replicates. Bars are 95% Monte Carlo intervals."
    has_failures = results.values["failure_rate"].any()
    if has_failures:
        method_note += " A mean omits the fits that failed."
    all_series = {}
    for metric in results.values:
        label = get_metric_label(study, metric)
        methods, values = results.select_metric(metric)
        reference = study["level"] if label.best == "nominal" else None
        if metric != "failure_rate" or has_failures:
            caption = f"{label.definition} {method_note}"
            all_series[metric] = _Series(label.title, caption, methods, estimate_mean(values), reference)

    (baseline, *others), test_errors = results.select_metric("test_error")
    if others:
        caption = f"Paired differences on the same data sets. Below 0 a method is better than {baseline}. {method_note}"
        differences = estimate_mean(test_errors[:, 1:] - test_errors[:, :1])
        all_series[DIFFERENCE_STEM] = _Series(f"Test error minus that of {baseline}", caption, others, differences, 0)
    return all_series


def _arrange_grid(grid: dict[str, list[Any]], sweep: str | None) -> _Layout:
    """Put `sweep`, or by default the first numeric key that varies, on the horizontal axis."""
    if sweep is None:
        sweep = min(grid, key=lambda key: (len(grid[key]) == 1, not is_numeric_sweep(grid[key])), default="")
    grid = grid or {sweep: [""]}
    values = grid[sweep]
    is_continuous = len(values) > 1 and is_numeric_sweep(values)
    positions = np.array(values if is_continuous else range(len(values)), dtype=float)
    if is_continuous and positions.max() >= _MIN_LOGARITHMIC_RATIO * positions.min() > 0:
        positions = np.log(positions)
    order = positions.argsort()

    grid_shape = [len(key_values) for key_values in grid.values()]
    indices = np.moveaxis(np.arange(math.prod(grid_shape)).reshape(grid_shape), list(grid).index(sweep), -1)
    facets = {key: key_values for key, key_values in grid.items() if key != sweep and len(key_values) > 1}
    # A row of panels holds all combinations of as many of the last keys as fit.
    row_sizes = np.cumprod([len(key_values) for key_values in reversed(facets.values())], dtype=int)
    fitting_sizes = row_sizes[row_sizes <= _MAX_COLUMNS].tolist()
    return _Layout(
        sweep=sweep,
        tick_labels=[_truncate_label(format_grid_value(values[index])) for index in order],
        positions=positions[order],
        is_continuous=is_continuous,
        panel_titles=[
            [f"{key} = {_truncate_label(format_grid_value(value))}" for key, value in combination.items()]
            for combination in expand_grid(facets)
        ],
        point_indices=indices.reshape(-1, len(values))[:, order],
        column_count=max(fitting_sizes, default=_MAX_COLUMNS if facets else 1),
    )


def _truncate_label(text: str) -> str:
    return text if len(text) <= _MAX_LABEL_LENGTH else f"{text[: _MAX_LABEL_LENGTH - 1]}…"


def _draw_figure(paths: list[Path], series: _Series, layout: _Layout, panels: range, all_methods: list[str]) -> None:
    column_count = layout.column_count
    row_count = math.ceil(len(panels) / column_count)
    titles = [_wrap_title(layout.panel_titles[panel], _TEXT_CAPACITY // column_count) for panel in panels]
    legend_labels = [_truncate_label(method) for method in series.methods]
    legend_columns = max(1, min(len(legend_labels), _TEXT_CAPACITY // (max(map(len, legend_labels)) + 8)))
    text_line_count = row_count * max(map(len, titles)) + math.ceil(len(legend_labels) / legend_columns)
    panel_height = _SINGLE_ROW_PANEL_HEIGHT if row_count == 1 else _PANEL_HEIGHT
    height = _MARGIN_HEIGHT + row_count * panel_height + _TEXT_LINE_HEIGHT * text_line_count
    title = f"{series.title}, continued" if panels.start else series.title

    with create_figure(paths, title=title, caption=series.caption, height=height) as figure:
        grid_spec = figure.add_gridspec(row_count, column_count)
        for index, panel in enumerate(panels):
            axes = figure.add_subplot(grid_spec[index])
            handles = _draw_panel(axes, series, layout, layout.point_indices[panel], all_methods)
            axes.set_title(escape_mathtext("\n".join(titles[index])), fontsize="medium")
            _set_sweep_ticks(axes, layout, has_labels=index + column_count >= len(panels))
        figure.legend(handles, map(escape_mathtext, legend_labels), loc="outside upper center", ncols=legend_columns)
        figure.supxlabel(escape_mathtext(layout.sweep), fontsize="large")
        figure.supylabel(escape_mathtext(textwrap.fill(series.title, int(12 * height))), fontsize="large", ma="center")
        freeze_layout(figure)


def _wrap_title(assignments: Sequence[str], width: int) -> list[str]:
    """Return the lines of a panel's title: one if it fits, and otherwise at least one for each assignment."""
    if len(", ".join(assignments)) <= width:
        return [", ".join(assignments)] if assignments else []
    return [line for assignment in assignments for line in textwrap.wrap(assignment, width)]


def _draw_panel(
    axes: Axes, series: _Series, layout: _Layout, point_indices: np.ndarray, all_methods: list[str]
) -> list[Any]:
    """Draw each method at the grid points `point_indices`, and return the handles for a legend."""
    spacing = np.diff(layout.positions).min(initial=np.ptp(layout.positions) or 1)
    dodge_width = spacing * (_LINE_DODGE_FRACTION if layout.is_continuous else _CATEGORY_DODGE_FRACTION)
    method_count = len(series.methods)
    margins = series.estimate.margin
    if series.reference is not None:
        axes.axhline(series.reference, color=MID_GRAY, linestyle="-", linewidth=0.6)
    handles = []
    for index, method in enumerate(series.methods):
        # A method keeps its style in the figures that omit other methods.
        style_index = all_methods.index(method)
        style = get_line_style(style_index)
        if not layout.is_continuous:
            style["linestyle"] = "none"
        x = layout.positions + dodge_width * ((index + 0.5) / method_count - 0.5)
        y = series.estimate.value[point_indices, index]
        margin = margins[point_indices, index]
        axes.vlines(x, y - margin, y + margin, color=style["color"], linewidth=0.8)
        handles += axes.plot(x, y, marker=MARKERS[style_index % len(MARKERS)], markersize=3, linewidth=1, **style)
    if not layout.is_continuous:
        axes.set_xlim(-0.5, len(layout.positions) - 0.5)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(axis="y")
    return handles


def _set_sweep_ticks(axes: Axes, layout: _Layout, has_labels: bool) -> None:
    """Label the values of the swept key. Numbers that would overlap are omitted, and text that would is rotated."""
    capacity = _TICK_LABEL_CAPACITY / layout.column_count
    widths = [len(label) + 1 for label in layout.tick_labels]
    indices = list(range(len(layout.positions)))
    rotation = 0
    if layout.is_continuous:
        character_positions = layout.positions * capacity / np.ptp(layout.positions)
        indices = [0]
        for index, position in enumerate(character_positions):
            if position - character_positions[indices[-1]] >= (widths[index] + widths[indices[-1]]) / 2:
                indices.append(index)
    elif max(widths) * len(indices) > capacity:
        rotation = 90
    labels = [escape_mathtext(layout.tick_labels[index]) if has_labels else "" for index in indices]
    axes.set_xticks(layout.positions[indices], labels, rotation=rotation)
