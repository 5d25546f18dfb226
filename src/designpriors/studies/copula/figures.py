"""Figures 4 and 5, drawn from the records of the fits."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
lazy from scipy.optimize import isotonic_regression

from designpriors.plotting.style import FOREGROUND, LIGHT_GRAY, MID_GRAY, escape_mathtext, get_line_style
from designpriors.studies.copula.summaries import read_simulation
from designpriors.studies.output.figures import create_figure
from designpriors.studies.records import read_records

_BOXPLOT_COLUMN_COUNT = 2
# The minimum vertical distance between the labels of two paths, as a fraction of the range of the slopes.
_MIN_LABEL_GAP_FRACTION = 0.04


def draw_simulation_boxplots(*, records: list[Path], figure: list[Path]) -> None:
    """Draw Figure 4 to the files `figure`: box plots of the test RMSE in the simulation `records`, by scenario."""
    fits = read_simulation(records)
    scenarios = fits["scenario"].unique()
    method_labels = fits["method"].unique()
    row_count = math.ceil(len(scenarios) / _BOXPLOT_COLUMN_COUNT)
    title = "Figure 4. Prediction error in the simulations"
    caption = (
        f"Test RMSE over {fits['replicate'].nunique()} data sets per scenario. Boxes span the quartiles and whiskers "
        "reach 1.5 times that range. The dotted line is the lowest median."
    )
    height = row_count * (0.75 + 0.21 * len(method_labels))
    with create_figure(figure, title=title, caption=caption, height=height) as canvas:
        panels = canvas.subplots(row_count, _BOXPLOT_COLUMN_COUNT, sharey=True, squeeze=False).ravel()
        for axes, scenario in zip(panels, scenarios, strict=False):
            scenario_fits = fits[fits["scenario"] == scenario]
            rmse = scenario_fits.pivot(index="replicate", columns="method", values="rmse")
            _draw_boxplot_panel(axes, rmse[method_labels], title=f"Scenario ({scenario})")
        for axes in panels[len(scenarios) :]:
            axes.set_axis_off()


def _draw_boxplot_panel(axes: Axes, rmse: pd.DataFrame, title: str) -> None:
    """Draw a horizontal box for each column of `rmse` (n_replicates, n_methods), with the first at the top."""
    method_count = len(rmse.columns)
    axes.boxplot(
        rmse.to_numpy(),
        orientation="horizontal",
        widths=0.6,
        patch_artist=True,
        manage_ticks=False,
        boxprops={"facecolor": LIGHT_GRAY, "linewidth": 0.7},
        whiskerprops={"linewidth": 0.7},
        capprops={"linewidth": 0.7},
        medianprops={"color": FOREGROUND, "linewidth": 1.4, "solid_capstyle": "butt"},
        flierprops={"markersize": 2.2, "markeredgewidth": 0.5, "markeredgecolor": MID_GRAY},
    )
    axes.axvline(rmse.median().min(), color=MID_GRAY, linestyle=":", linewidth=0.8, zorder=0)
    axes.set(title=title, xlabel="Test RMSE", ylim=(method_count + 0.6, 0.4))
    axes.set_yticks(np.arange(method_count) + 1, [escape_mathtext(label) for label in rmse.columns])


def draw_diabetes_paths(*, records: Path, figure: list[Path]) -> None:
    """Draw Figure 5 to the files `figure`: the coefficient paths in `records`, with one panel per prior."""
    paths = read_records(records)
    feature_names = paths.columns.drop(["method", "rate", "chosen_rate"]).tolist()
    min_label_gap = _MIN_LABEL_GAP_FRACTION * np.ptp(paths[feature_names].to_numpy())
    title = "Figure 5. Coefficient paths for diabetes"
    caption = (
        "Coefficients per SD of each variable, on the training rows of the one split of Table 3. The prior weakens "
        "from left to right, and the vertical line marks the rate that cross-validation chose. The scale of λ "
        "depends on the noise variance, which differs between the paper's settings and the defaults."
    )
    with create_figure(figure, title=title, caption=caption, height=3.4) as canvas:
        panels = canvas.subplots(1, paths["method"].nunique(), sharey=True, squeeze=False)[0]
        for axes, (label, path) in zip(panels, paths.groupby("method", sort=False), strict=True):
            _draw_path_panel(axes, path, feature_names, title=escape_mathtext(label))
            final_slopes = path[feature_names].loc[path["rate"].idxmin()]
            _label_line_ends(axes, final_slopes, min_label_gap)
        panels[0].set_ylabel("Standardised coefficient")


def _draw_path_panel(axes: Axes, path: pd.DataFrame, feature_names: list[str], title: str) -> None:
    """Plot one prior's slopes against the rate, which decreases from left to right."""
    rates = path["rate"]
    axes.axhline(0, color=LIGHT_GRAY, linestyle="-", linewidth=0.6)
    axes.axvline(path["chosen_rate"].iloc[0], color=MID_GRAY, linestyle="-", linewidth=0.6)
    for index, name in enumerate(feature_names):
        axes.plot(rates, path[name], linewidth=1, **get_line_style(index))
    axes.set(title=title, xlabel="Rate λ", xscale="log", xlim=(rates.max(), rates.min()))


def _label_line_ends(axes: Axes, end_values: pd.Series, min_gap: float) -> None:
    """Label each line at its right end, where `end_values` maps its name to its y coordinate.

    The labels' positions minimise the squared distance to the ends, subject to being `min_gap` apart. Subtracting the
    cumulative gaps turns that problem into an isotonic regression.
    """
    end_values = end_values.sort_values()
    cumulative_gaps = min_gap * np.arange(len(end_values))
    label_positions = isotonic_regression(end_values.to_numpy(dtype=float) - cumulative_gaps).x + cumulative_gaps
    # In this transform, x is a fraction of the axes' width and y is in data units.
    transform = axes.get_yaxis_transform()
    leader_style = {
        "arrowstyle": "-",
        "color": MID_GRAY,
        "linewidth": 0.4,
        "shrinkA": 0,
        "shrinkB": 1,
        "relpos": (0, 0.5),
    }
    for (name, end_value), label_position in zip(end_values.items(), label_positions, strict=True):
        axes.annotate(
            str(name),
            xy=(1, end_value),
            xytext=(1.06, label_position),
            xycoords=transform,
            textcoords=transform,
            arrowprops=leader_style,
            va="center",
            fontsize=7,
        )
