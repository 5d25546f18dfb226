"""The study's figures, drawn from its records."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from designpriors.families import get_family
from designpriors.plotting.style import COLORS, FOREGROUND, LIGHT_GRAY, MARKERS, MID_GRAY, escape_mathtext
from designpriors.studies.output.figures import create_figure
from designpriors.studies.realdata.ratios import MIN_SETS_FOR_INTERVAL, BaselineRatios

_MARKERS = (*MARKERS, "<", ">", "*", "p", "h")

_MAX_PLOTTED_RATIO = 2.0
"""Ratios beyond this, or its inverse, are drawn at the edge, so that one set cannot compress the axis."""


class _Panel(NamedTuple):
    """The results of one tier and family: the rows of `BaselineRatios.by_set`, and their summary by method."""

    tier: str
    family: str
    rows: pd.DataFrame
    summary: pd.DataFrame

    @property
    def set_count(self) -> int:
        """The number of data sets."""
        return self.rows["set"].nunique()

    @property
    def title(self) -> str:
        """The family, the number of sets and the largest number of training rows."""
        sets = f"{self.set_count} {'sets' if self.set_count > 1 else 'set'}"
        return f"{get_family(self.family).labels.heading}, {sets}, n ≤ {self.rows['n_train'].max():,.0f}"


def draw_figures(*, records: Path, ratios: list[Path], error_against_time: list[Path], baseline: str) -> None:
    """Write the two figures for the method labelled `baseline`."""
    results = BaselineRatios(records, baseline)
    panels = [
        _Panel(tier, family, rows, results.summarize(rows, "loss")) for tier, family, rows in results.iterate_groups()
    ]
    # One or two sets show no spread, and would only crowd the panels that have more. The tables have them.
    panels = [panel for panel in panels if panel.set_count >= MIN_SETS_FOR_INTERVAL] or panels
    _draw_ratios(ratios, results, panels)
    _draw_error_against_time(error_against_time, results, panels)


def _draw_ratios(paths: list[Path], results: BaselineRatios, panels: list[_Panel]) -> None:
    caption = (
        f"Each dot is a set, and n is the number of training rows. Left of 1 the method predicts better than "
        f"{results.baseline}. The diamond is the geometric mean, with its 95% interval, and the vertical bar is the "
        "median. Each method's worst set is named, and a triangle is a set beyond the axis."
    )
    tiers = list(dict.fromkeys(panel.tier for panel in panels))
    competitors = {panel.family: _list_competitors(results, panel.family) for panel in panels}
    method_counts = [max(1, len(methods)) for methods in competitors.values()]
    height = 0.45 + sum(0.35 + 0.3 * count for count in method_counts)
    visible = _clip_ratios(np.concatenate([panel.rows["loss_ratio"] for panel in panels]))
    with create_figure(paths, title="Every set's test error, by method", caption=caption, height=height) as figure:
        grid = figure.add_gridspec(len(competitors), len(tiers), height_ratios=method_counts)
        labelled_families = set()
        for panel in panels:
            methods = competitors[panel.family]
            axes = figure.add_subplot(grid[list(competitors).index(panel.family), tiers.index(panel.tier)])
            axes.axvline(1, color=MID_GRAY, linestyle="-", linewidth=0.7)
            for row in panel.summary[panel.summary["method"].isin(methods)].to_dict("records"):
                ratios = panel.rows["loss_ratio"][panel.rows["method"] == row["method"]].to_numpy()
                _draw_strip(axes, methods.index(row["method"]), ratios, row)
            axes.set_yticks(range(len(methods)), map(escape_mathtext, methods))
            axes.tick_params(labelleft=panel.family not in labelled_families)
            labelled_families.add(panel.family)
            axes.set(xscale="log", xlim=(visible.min() / 1.03, visible.max() * 1.03))
            axes.set_ylim(max(1, len(methods)) - 0.5, -0.6)
            axes.set_title(panel.title, loc="left")
            axes.grid(axis="x")
            _set_decimal_ticks(axes.xaxis)
        label = f"Test error over that of {escape_mathtext(results.baseline)}"
        figure.supxlabel(label, fontsize=axes.xaxis.label.get_fontsize())


def _list_competitors(results: BaselineRatios, family: str) -> list[str]:
    """Return the labels of the methods other than the baseline that have a fit for `family` in any tier."""
    fitted_methods = set(results.by_set["method"][results.by_set["family"] == family])
    return [method for method in results.methods if method in fitted_methods and method != results.baseline]


def _clip_ratios(ratios: ArrayLike) -> np.ndarray:
    return np.clip(ratios, 1 / _MAX_PLOTTED_RATIO, _MAX_PLOTTED_RATIO)


def _draw_strip(axes: Axes, position: int, ratios: np.ndarray, row: dict[str, Any]) -> None:
    """Draw one method's `ratios` (n_sets,) at the height `position`, with the averages from its summary `row`."""
    visible = _clip_ratios(ratios)
    # Jitter by rank over three heights, so that sets with similar ratios do not overlap.
    heights = position - 0.12 + 0.12 * (ratios.argsort().argsort() % 3 - 1)
    for marker, has_marker in {"o": visible == ratios, ">": visible < ratios, "<": visible > ratios}.items():
        axes.scatter(visible[has_marker], heights[has_marker], 11, COLORS[1], marker=marker, alpha=0.75, linewidths=0)
    low, mean, high, median = _clip_ratios([row["low"], row["mean"], row["high"], row["median"]])
    axes.plot([low, high], [position + 0.22] * 2, color=FOREGROUND, linestyle="-", linewidth=1)
    axes.plot(mean, position + 0.22, color=FOREGROUND, marker="D", markersize=3.5)
    axes.plot(median, position + 0.22, color=COLORS[2], marker="|", markersize=8, markeredgewidth=1.3)
    name = row["worst_set"] + (f", {row['worst']:.3g}" if row["worst"] > _MAX_PLOTTED_RATIO else "")
    anchor = visible.max(), heights[ratios.argmax()]
    axes.annotate(name, anchor, (4, 0), textcoords="offset points", va="center", fontsize=6.5, color=MID_GRAY)


def _draw_error_against_time(paths: list[Path], results: BaselineRatios, panels: list[_Panel]) -> None:
    caption = (
        f"Geometric means over the sets, relative to {results.baseline}, with 95% intervals of the error. A horizontal "
        "bar is the median error, and n is the number of training rows. Lower and further left is better. An open "
        "point is a method that has only some of the sets."
    )
    column_count = min(len(panels), 3 if len(panels) > 4 else 2)
    row_count = math.ceil(len(panels) / column_count)
    height = 0.6 + 2.4 * row_count + 0.17 * math.ceil(len(results.methods) / 5)
    with create_figure(paths, title="Test error against time", caption=caption, height=height) as figure:
        handles = {}
        for position, panel in enumerate(panels, 1):
            summary = panel.summary
            axes: Any = figure.add_subplot(row_count, column_count, position)
            axes.axhline(1, color=LIGHT_GRAY, linestyle="-", linewidth=0.8)
            for row in summary.to_dict("records"):
                index = results.methods.index(row["method"])
                color = COLORS[index % len(COLORS)]
                marker = _MARKERS[index % len(_MARKERS)]
                fill = color if row["sets"] == summary["sets"].max() else "white"
                axes.vlines(row["time"], row["low"], row["high"], color=color, linewidth=0.8)
                axes.plot(row["time"], row["median"], color=color, marker="_", markersize=10, markeredgewidth=1.3)
                style = {"color": color, "marker": marker, "markerfacecolor": fill, "markersize": 5.5}
                handles[index] = axes.plot(
                    row["time"], row["mean"], linestyle="", label=escape_mathtext(row["method"]), **style
                )[0]
            axes.set(xscale="log", yscale="log", xlabel="Relative CPU time", ylabel="Relative test error")
            # The averages set the range, or one long interval would hide the differences between them.
            averages = summary[["mean", "median"]].to_numpy()
            axes.set_ylim(averages.min() / 1.06, averages.max() * 1.06)
            axes.set_title(panel.title, loc="left")
            _set_decimal_ticks(axes.xaxis)
            _set_decimal_ticks(axes.yaxis)
        visible = [handles[index] for index in sorted(handles)]
        figure.legend(
            visible, [handle.get_label() for handle in visible], loc="outside lower center", ncols=5, handlelength=1
        )


def _set_decimal_ticks(axis: Axis) -> None:
    """Label a log axis with ordinary numbers, at steps that suit its span."""
    low, high = axis.get_view_interval()
    span = high / low
    log_locator = LogLocator(subs=(1,) if span > 300 else (1, 3))
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5]) if span < 8 else log_locator)
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())
