"""Figures and tables of the recommended method's held-out predictions against the observed response."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy import stats

from designpriors.families import Family, ResponseType
from designpriors.plotting.style import COLORS, MID_GRAY, escape_mathtext, get_line_style
from designpriors.studies.user.comparison_results import ComparisonResults
from designpriors.studies.user.formatting import truncate_name
from designpriors.studies.user.plan import StudyPlan
from designpriors.studies.user.section import ColumnFormats, Section, TableRow

_FIGURE_WIDTH_INCHES = 3.4
_FIGURE_HEIGHT_INCHES = 3.1
_HISTOGRAM_BIN_COUNT = 20
_ROWS_PER_CALIBRATION_BIN = 20
_MIN_CALIBRATION_BINS = 3
_MAX_CALIBRATION_BINS = 10
# With more points than this, a scatter plot is rasterised to keep its PDF file small.
_MAX_VECTOR_POINTS = 5000
_RISK_TERTILE_NAMES = ("Low", "Middle", "High")


def add_held_out_exhibits(section: Section, comparison: ComparisonResults, plan: StudyPlan, has_offset: bool) -> None:
    """Add the exhibits that suit the type of the response. `has_offset` is whether the study has an offset."""
    label = comparison.recommended_label
    family = comparison.family
    rows, predictions = comparison.get_held_out_predictions(label)
    y = comparison.data.y[rows]
    unit_name = "trials" if plan["is_binomial"] and plan["success_level"] is None else "rows"
    source_note = f"By {label}, for {len(rows):,} {unit_name}, each from a fit that did not see it."

    match family.response_type:
        case ResponseType.NUMERIC:
            response_name = escape_mathtext(truncate_name(plan["response"], 30))
            if has_offset and not family.has_log_offset:
                response_name += " less the offset"
            _add_scatter_plot(section, y, predictions, family, response_name, source_note)
        case ResponseType.BINARY:
            is_success = y == 1
            probabilities = predictions[:, 1]
            _add_probability_histogram(section, is_success, probabilities, _describe_success(plan), source_note)
            _add_calibration_plot(
                section, is_success, probabilities, x_label="Predicted probability", y_label="Observed fraction"
            )
        case ResponseType.MULTICLASS:
            classes = comparison.data.classes
            predicted_classes = classes[predictions.argmax(axis=1)]
            _add_confusion_table(section, y, predicted_classes, classes, source_note)
            _add_calibration_plot(
                section,
                y == predicted_classes,
                predictions.max(axis=1),
                x_label="Probability of the likeliest class",
                y_label="Fraction correct",
            )
        case ResponseType.SURVIVAL:
            _add_survival_curves(section, y, predictions, source_note)


@contextmanager
def _add_small_figure(
    section: Section, caption: str, *, stem: str = "held_out", title: str = "Held-out predictions"
) -> Iterator[Axes]:
    """Add a figure of one panel to the section, and yield its axes."""
    with section.add_figure(
        stem, title=title, caption=caption, height=_FIGURE_HEIGHT_INCHES, width=_FIGURE_WIDTH_INCHES
    ) as figure:
        yield figure.subplots()


def _draw_diagonal(axes: Axes, start: float, end: float) -> None:
    axes.plot([start, end], [start, end], "-", color=MID_GRAY, linewidth=0.8)


def _draw_legend_above(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)


def _add_scatter_plot(
    section: Section, y: np.ndarray, predictions: np.ndarray, family: Family, response_name: str, source_note: str
) -> None:
    """Plot the observed against the predicted response, on square-root axes if the link is the logarithm."""
    uses_square_root_axes = family.has_positive_mean
    caption = f"{source_note} On the line, they are exact."
    if uses_square_root_axes:
        caption += " The axes are on the scale of square roots."
    min_value = min(y.min(), predictions.min())
    max_value = max(y.max(), predictions.max())
    with _add_small_figure(section, caption) as axes:
        _draw_diagonal(axes, min_value, max_value)
        axes.plot(
            predictions,
            y,
            "o",
            color=COLORS[1],
            markersize=3.5,
            markeredgewidth=0,
            alpha=np.clip(12 / np.sqrt(len(y)), 0.1, 0.8),
            rasterized=len(y) > _MAX_VECTOR_POINTS,
        )
        axes.set(xlabel=f"Predicted {response_name}", ylabel=f"Observed {response_name}")
        axes.locator_params(axis="x", nbins=5)
        if uses_square_root_axes:
            _set_square_root_axes(axes, max_value)


def _set_square_root_axes(axes: Axes, max_value: float) -> None:
    """Scale both axes by the signed square root, from just below 0 to just above `max_value`, with ticks at squares."""
    transforms = (lambda x: np.sign(x) * np.sqrt(np.abs(x)), lambda x: x * np.abs(x))
    ticks = np.square(MaxNLocator(5, integer=True).tick_values(0, np.sqrt(max_value)))
    axes.set_xscale("function", functions=transforms)
    axes.set_yscale("function", functions=transforms)
    axes.set(xticks=ticks, yticks=ticks, xlim=(-1e-3 * max_value, 1.05 * max_value))
    axes.set_ylim(axes.get_xlim())


def _describe_success(plan: StudyPlan) -> str:
    if plan["success_level"] is None:
        return "success"
    return truncate_name(f"{plan['response']} = {plan['success_level']}", 26)


def _add_probability_histogram(
    section: Section, is_success: np.ndarray, probabilities: np.ndarray, success_name: str, source_note: str
) -> None:
    """Plot the distribution of the predicted probability of success, among the failures and among the successes."""
    bin_edges = np.linspace(0, min(1, 1.05 * probabilities.max()), _HISTOGRAM_BIN_COUNT + 1).tolist()
    with _add_small_figure(section, f"{source_note} The further apart the two kinds lie, the better.") as axes:
        axes.hist(probabilities[~is_success], bin_edges, color=COLORS[6], label="Observed otherwise")
        axes.hist(
            probabilities[is_success],
            bin_edges,
            histtype="step",
            color=COLORS[2],
            linewidth=1.5,
            label=escape_mathtext(f"Observed {success_name}"),
        )
        axes.set(xlabel=escape_mathtext(f"Predicted probability of {success_name}"), ylabel="Count")
        axes.locator_params(axis="y", integer=True)
        _draw_legend_above(axes)


def compute_calibration_bins(is_event: np.ndarray, probabilities: np.ndarray) -> pd.DataFrame:
    """Group the rows by quantiles of their predicted probability. Equal probabilities are in the same bin.

    Both arguments have the shape (n_rows,). The result has one row per non-empty bin, with the mean `probability`, the
    `observed_fraction` of events, and that fraction's 95% Wilson limits `low` and `high`.
    """
    bin_count = int(
        np.clip(len(probabilities) // _ROWS_PER_CALIBRATION_BIN, _MIN_CALIBRATION_BINS, _MAX_CALIBRATION_BINS)
    )
    bin_edges = np.quantile(probabilities, np.arange(1, bin_count) / bin_count)
    bin_indices = np.searchsorted(bin_edges, probabilities)
    bins = []
    for bin_index in np.unique(bin_indices):
        is_in_bin = bin_indices == bin_index
        outcomes = is_event[is_in_bin]
        interval = stats.binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci(method="wilson")
        bins.append(
            {
                "probability": probabilities[is_in_bin].mean(),
                "observed_fraction": outcomes.mean(),
                "low": interval.low,
                "high": interval.high,
            }
        )
    return pd.DataFrame(bins)


def _add_calibration_plot(
    section: Section, is_event: np.ndarray, probabilities: np.ndarray, *, x_label: str, y_label: str
) -> None:
    """Plot the result of `compute_calibration_bins`."""
    bins = compute_calibration_bins(is_event, probabilities)
    caption = (
        "The held-out predictions in groups of like probability, with 95% intervals for independent observations. "
        "Probabilities that can be taken at face value lie on the line."
    )
    with _add_small_figure(section, caption, stem="calibration", title="Calibration") as axes:
        _draw_diagonal(axes, 0, min(1, 1.1 * bins[["probability", "high"]].to_numpy().max()))
        axes.vlines(bins["probability"], bins["low"], bins["high"], color=COLORS[1])
        axes.plot(bins["probability"], bins["observed_fraction"], "o", color=COLORS[1])
        axes.set(xlabel=x_label, ylabel=y_label)


def _add_confusion_table(
    section: Section, y: np.ndarray, predicted_classes: np.ndarray, classes: np.ndarray, source_note: str
) -> None:
    """Tabulate the number of rows by observed class (rows) and predicted class (columns)."""

    def format_cell(heading: str, row: TableRow) -> str:
        return f"{row[heading]:,}"

    counts = (y[:, None] == classes).T.astype(int) @ (predicted_classes[:, None] == classes)
    headings = [f"As {class_label}" for class_label in classes]
    table = pd.DataFrame(counts, columns=headings)
    table.insert(0, "observed", classes)
    columns: ColumnFormats = {"Observed": "{observed}"}
    for heading in headings:
        columns[heading] = partial(format_cell, heading)
    section.add_table("held_out", table, columns, title="Held-out rows by their likeliest class", notes=[source_note])


def _add_survival_curves(section: Section, y: np.ndarray, log_hazards: np.ndarray, source_note: str) -> None:
    """Plot the Kaplan–Meier curve of each tertile of the predicted log relative hazard."""
    caption = f"{source_note} Kaplan–Meier curves of the thirds by predicted risk: the further apart, the better."
    tertiles = np.searchsorted(np.quantile(log_hazards, [1 / 3, 2 / 3]), log_hazards)
    with _add_small_figure(section, caption) as axes:
        for tertile in np.unique(tertiles):
            times = y["time"][tertiles == tertile]
            is_event = y["event"][tertiles == tertile]
            survival = stats.ecdf(stats.CensoredData.right_censored(times, ~is_event)).sf
            axes.step(
                [0, *survival.quantiles],
                [1, *survival.probabilities],
                where="post",
                label=f"{_RISK_TERTILE_NAMES[tertile]} risk ({len(times):,} rows, {is_event.sum():,} events)",
                **get_line_style(tertile),
            )
        axes.set(xlabel="Time", ylabel="Share without the event", ylim=(-0.02, 1.02))
        _draw_legend_above(axes)
