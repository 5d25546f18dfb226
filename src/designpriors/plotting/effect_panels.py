"""Lay out and draw the panels of `plot_effects`, one for each `TermEffect`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from designpriors.copula.effects import TermEffect
from designpriors.formulas.term_grids import format_value
from designpriors.plotting.style import COLORS, DASHES, FOREGROUND, MARKERS, escape_mathtext

# Lengths are in points.
_POINTS_PER_INCH = 72
_COLUMN_WIDTH = 160
_Y_AXIS_WIDTH = 55
_COLUMN_PADDING = 22
_AXES_HEIGHT = 110
_ROW_PADDING = 50
_TICK_FONT_SIZE = 7
_TITLE_FONT_SIZE = 9
_LEVEL_SPACING = 9
_LEGEND_LINE_HEIGHT = 10
_LEGEND_HANDLE_WIDTH = 25
_MAX_ROTATED_LABEL_WIDTH = 95

_MAX_COLUMNS = 3
_MAX_DRAWN_CONDITIONS = 5
_MAX_LABELED_GROUPS = 30
_MAX_UNSORTED_LEVELS = 3
_MAX_TICK_INTERVALS = 5
_MAX_TICK_LABEL_LENGTH = 8
_MAX_RUG_MARKS = 200
_DODGE_WIDTH = 0.6


class _Panel(NamedTuple):
    """An effect, with the number of the figure's columns that it occupies, and any labels of its levels."""

    effect: TermEffect
    column_count: int = 1
    labels: Sequence[str] = ()
    is_rotated: bool = False

    @property
    def width(self) -> float:
        return self.column_count * _COLUMN_WIDTH - _COLUMN_PADDING

    @property
    def margin_height(self) -> float:
        """The height of the rotated labels and of the legend."""
        label_height = max(map(_measure_text, self.labels)) if self.is_rotated else 0
        condition_count = min(len(self.effect.conditions), _MAX_DRAWN_CONDITIONS + 1)
        return label_height + (condition_count * _LEGEND_LINE_HEIGHT if self.effect.conditions[0] else 0)


def compute_figure_size(effects: Sequence[TermEffect]) -> tuple[float, float]:
    """Return the width and the height, in inches, at which no labels of `draw_effects` overlap."""
    rows = _arrange_panels(effects)
    width = _Y_AXIS_WIDTH + _COLUMN_WIDTH * _count_columns(rows)
    height = sum(_AXES_HEIGHT + _ROW_PADDING + max(panel.margin_height for panel in row) for row in rows)
    return width / _POINTS_PER_INCH, height / _POINTS_PER_INCH


def draw_effects(figure: Figure, effects: Sequence[TermEffect], y_label: str) -> None:
    """Draw a panel for each of `effects`, on a shared y-axis. `figure` must be empty and have a constrained layout."""
    rows = _arrange_panels(effects)
    grid = figure.add_gridspec(len(rows), _count_columns(rows))
    first_axes = None
    for row_index, row in enumerate(rows):
        start = 0
        for panel in row:
            ax = figure.add_subplot(grid[row_index, start : start + panel.column_count], sharey=first_axes)
            first_axes = first_axes or ax
            ax.tick_params(labelsize=_TICK_FONT_SIZE, labelleft=start == 0)
            ax.yaxis.get_offset_text().set(visible=start == 0, fontsize=_TICK_FONT_SIZE)
            _draw_panel(ax, panel)
            start += panel.column_count
    figure.supylabel(_fit_text(y_label, _POINTS_PER_INCH * figure.get_figheight()), fontsize=_TICK_FONT_SIZE + 1)


def _arrange_panels(effects: Sequence[TermEffect]) -> list[list[_Panel]]:
    """Put each effect's panel into the first row that has enough free columns."""
    rows: list[list[_Panel]] = []
    for panel in map(_make_panel, effects):
        for row in rows:
            if _count_columns([row]) + panel.column_count <= _MAX_COLUMNS:
                row.append(panel)
                break
        else:
            rows.append([panel])
    return rows


def _count_columns(rows: list[list[_Panel]]) -> int:
    return max(sum(panel.column_count for panel in row) for row in rows)


def _make_panel(effect: TermEffect) -> _Panel:
    """Return the narrowest panel in which every level has a label, or one without labels if there is none."""
    level_count = len(effect.values)
    if effect.kind == "curve" or (effect.kind == "groups" and level_count > _MAX_LABELED_GROUPS):
        return _Panel(effect)
    column_count = math.ceil((level_count * _LEVEL_SPACING + _COLUMN_PADDING) / _COLUMN_WIDTH)
    if column_count > _MAX_COLUMNS:
        return _Panel(effect, _MAX_COLUMNS)
    labels = _shorten_labels([format_value(value) for value in effect.values], _MAX_ROTATED_LABEL_WIDTH)
    panel = _Panel(effect, column_count, labels)
    required_width = level_count * (max(map(_measure_text, labels)) + _TICK_FONT_SIZE)
    return panel._replace(is_rotated=required_width > panel.width)


def _measure_text(text: str, font_size: float = _TICK_FONT_SIZE) -> float:
    """Return the width of `text` in points."""
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=font_size), ismath=False)[0]


def _shorten_text(text: str, max_width: float, font_size: float = _TICK_FONT_SIZE) -> str:
    """Return `text` on one line, with as much of its middle removed as `max_width` requires."""
    text = " ".join(text.split())
    shortened = text
    half_length = min(len(text) // 2, int(max_width / font_size * 2))
    while _measure_text(shortened, font_size) > max_width and half_length > 0:
        shortened = f"{text[:half_length]}…{text[-half_length:]}"
        half_length -= 1
    return shortened


def _fit_text(text: str, max_width: float, font_size: float = _TICK_FONT_SIZE + 1) -> str:
    """Return `text`, shortened and escaped for matplotlib."""
    return escape_mathtext(_shorten_text(text, max_width, font_size))


def _shorten_labels(labels: list[str], max_width: float) -> list[str]:
    """Shorten `labels` to `max_width`, or to a multiple of it if they would otherwise not be distinct."""
    for factor in (1, 1.5, 2):
        shortened = [_shorten_text(label, factor * max_width) for label in labels]
        if len(set(shortened)) == len(set(labels)):
            break
    return shortened


def _draw_panel(ax: Axes, panel: _Panel) -> None:
    effect = panel.effect
    ax.axhline(0, color="0.6", linewidth=0.6, linestyle="-", zorder=0)
    ax.set_title(_fit_text(effect.term, panel.width, _TITLE_FONT_SIZE), fontsize=_TITLE_FONT_SIZE)
    if effect.variable != effect.term and effect.kind != "groups":
        # The ticks' common factor, if there is one, is at the right end of the same line.
        ax.set_xlabel(_fit_text(effect.variable, 0.7 * panel.width), fontsize=_TICK_FONT_SIZE + 1)
    if effect.kind == "curve":
        _draw_curves(ax, panel)
    else:
        _draw_levels(ax, panel)
    if effect.conditions[0]:
        _add_legend(ax, panel)


def _count_tick_intervals(panel: _Panel) -> int:
    """Return the number of intervals between a curve's ticks at which their longest possible labels fit."""
    values = panel.effect.values
    decimal_count = max(0, 2 - math.floor(math.log10(values[-1] - values[0])))
    label = f"{max(values[0], values[-1], key=abs):.{decimal_count}f}"[:_MAX_TICK_LABEL_LENGTH]
    return min(int(panel.width / (_measure_text(label) + 2 * _TICK_FONT_SIZE)), _MAX_TICK_INTERVALS)


def _draw_curves(ax: Axes, panel: _Panel) -> None:
    """Draw a curve with its band for each condition, and a rug of the sample."""
    effect = panel.effect
    for index in range(min(len(effect.conditions), _MAX_DRAWN_CONDITIONS)):
        color = COLORS[1 + index]
        ax.fill_between(effect.values, effect.low[index], effect.high[index], color=color, alpha=0.2, linewidth=0)
        ax.plot(
            effect.values, effect.effect[index], color=color, linestyle=DASHES[index], linewidth=1.3, label=str(index)
        )
    sample = np.sort(effect.sample[(effect.values[0] <= effect.sample) & (effect.sample <= effect.values[-1])])
    marks = sample[:: 1 + len(sample) // _MAX_RUG_MARKS]
    ax.vlines(marks, 0, 0.035, transform=ax.get_xaxis_transform(), color=FOREGROUND, alpha=0.35, linewidth=0.5)
    is_integer = all(float(value).is_integer() for value in effect.values)
    ax.xaxis.set_major_locator(MaxNLocator(_count_tick_intervals(panel), steps=[1, 2, 2.5, 5, 10], integer=is_integer))
    ax.ticklabel_format(axis="x", scilimits=(-3, 5))
    ax.xaxis.get_offset_text().set_fontsize(_TICK_FONT_SIZE)


def _draw_levels(ax: Axes, panel: _Panel) -> None:
    """Draw a point with its interval for each level or group. Those that have no order are sorted by their effects."""
    effect = panel.effect
    level_count = len(effect.values)
    positions = np.arange(level_count)
    is_sorted = effect.kind == "groups" or (effect.kind == "unordered" and level_count > _MAX_UNSORTED_LEVELS)
    order = np.argsort(effect.effect.mean(axis=0), kind="stable") if is_sorted else positions
    condition_count = min(len(effect.conditions), _MAX_DRAWN_CONDITIONS)
    for index in range(condition_count):
        color = COLORS[1 + index]
        x = positions + _DODGE_WIDTH * ((index + 0.5) / condition_count - 0.5)
        line_width, alpha, marker_size = (1.3, 0.7, 3.5) if panel.labels else (0.8, 0.35, 1.5)
        ax.vlines(
            x, effect.low[index, order], effect.high[index, order], color=color, linewidth=line_width, alpha=alpha
        )
        ax.plot(x, effect.effect[index, order], MARKERS[index], color=color, markersize=marker_size, label=str(index))
    ax.set_xlim(-0.5, level_count - 0.5)
    if panel.labels:
        labels = [escape_mathtext(panel.labels[index]) for index in order.tolist()]
        ax.set_xticks(positions, labels, rotation=90 if panel.is_rotated else 0)
    else:
        ax.set_xticks([])
        noun = "groups" if effect.kind == "groups" else "levels"
        ax.set_xlabel(
            f"{level_count:,} {noun}, {'by effect' if is_sorted else 'in order'}", fontsize=_TICK_FONT_SIZE + 1
        )


def _add_legend(ax: Axes, panel: _Panel) -> None:
    """Name the conditions between the title and the axes, where they cover no data."""
    conditions = panel.effect.conditions
    handles, _ = ax.get_legend_handles_labels()
    labels = [
        _fit_text(text, panel.width - _LEGEND_HANDLE_WIDTH, _TICK_FONT_SIZE) for text in conditions[: len(handles)]
    ]
    omitted_count = len(conditions) - len(handles)
    ax.legend(
        handles,
        labels,
        title=f"The first {len(handles)} are shown" if omitted_count else None,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        borderaxespad=0,
        borderpad=0,
        labelspacing=0.2,
        handlelength=2.5,
        frameon=False,
        fontsize=_TICK_FONT_SIZE,
        title_fontsize=_TICK_FONT_SIZE,
        alignment="left",
    )
    line_count = len(handles) + bool(omitted_count)
    ax.set_title(ax.get_title(), fontsize=_TITLE_FONT_SIZE, pad=4 + line_count * _LEGEND_LINE_HEIGHT)
