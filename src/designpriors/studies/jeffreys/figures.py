"""The figures of the Jeffreys studies, drawn from the records of the fits."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from designpriors.plotting.style import FOREGROUND, LIGHT_GRAY, MARKERS, MID_GRAY, get_line_style
from designpriors.studies.jeffreys.cohorts import load_cohort
from designpriors.studies.output.figures import create_figure
from designpriors.studies.records import read_records

_TITLE_BY_LINK = {"logit": "Logit", "probit": "Probit", "cloglog": "Complementary log–log"}
_LABEL_BY_SAMPLER = {"subsets": "Subset sampler", "paper": "Paper's sampler"}
_REFERENCE_T_DF = 5
_ERROR_BAR_STRIDE = 4


def draw_prior_figures(shapes: Path, contours: list[Path], tails: list[Path]) -> None:
    """Draw the prior's `contours` and `tails` under each link, from the grids that `properties` saved in `shapes`."""
    with np.load(shapes) as archive:
        arrays = dict(archive)
    covariate_values = ", ".join(f"{value:g}" for value in arrays["covariate"])
    design_description = f"x = {covariate_values}".replace("-", "−")
    _draw_contour_figure(arrays, design_description, contours)
    _draw_tail_figure(arrays, design_description, tails)


def _draw_contour_figure(arrays: Mapping[str, np.ndarray], design_description: str, paths: list[Path]) -> None:
    """Draw contours of the log prior over the intercept and the slope, with one panel per link."""
    caption = (
        "Contours of the log prior, relative to its mode (the dot), for an intercept and one covariate with "
        f"{design_description}. Each row of the design raises a ridge along the line where its predictor is zero."
    )
    coordinates = arrays["axis"]
    with create_figure(paths, title="Jeffreys's prior under three links", caption=caption, height=2.8) as figure:
        panels = figure.subplots(1, 3, sharey=True)
        for axes, (link, title) in zip(panels, _TITLE_BY_LINK.items(), strict=True):
            log_prior = np.maximum(arrays[f"{link}_grid"], -30)
            lines = axes.contour(coordinates, coordinates, log_prior, [-5, -3, -1], colors=FOREGROUND, linestyles="-")
            lines.set_linewidth(0.8)
            axes.clabel(lines, fmt=lambda level: f"−{-level:g}", fontsize=6.5, inline_spacing=2)
            axes.plot(*arrays[f"{link}_mode"], "o", color=FOREGROUND, markersize=2.5)
            axes.set(title=title, xlabel="Intercept", aspect="equal")
        panels[0].set_ylabel("Slope")


def _draw_tail_figure(arrays: Mapping[str, np.ndarray], design_description: str, paths: list[Path]) -> None:
    """Draw the log prior along the intercept, with one panel per link."""
    title = "The prior's tails against a normal's and a t's"
    caption = (
        f"The log prior along the intercept, at slope 0, for {design_description}, beside a normal and a t (ν = 5) "
        "with the same curvature at the mode. The prior ends below the t. It stays above the normal for the logit "
        "link, and on the left only for the complementary log–log."
    )
    offsets = arrays["radii"]
    with create_figure(paths, title=title, caption=caption, height=2.5) as figure:
        panels = figure.subplots(1, 3, sharey=True)
        for axes, (link, link_title) in zip(panels, _TITLE_BY_LINK.items(), strict=True):
            _plot_tails(axes, offsets, arrays[f"{link}_line"])
            axes.set(title=link_title, xlabel="Intercept − mode", ylim=(-35, 1), xlim=(offsets[0], offsets[-1]))
        panels[0].set_ylabel("Log density relative to the mode")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


def _plot_tails(axes: Axes, offsets: np.ndarray, log_prior: np.ndarray) -> None:
    """Plot `log_prior` at equally spaced `offsets` from its mode, and a normal and a t with its curvature there."""
    # The log prior is 0 at the mode, so its second difference there is the sum of the two neighbouring values.
    mode_index = len(offsets) // 2
    normal_sd = (offsets[1] - offsets[0]) / np.sqrt(-log_prior[mode_index - 1] - log_prior[mode_index + 1])
    t_scale = normal_sd * ((_REFERENCE_T_DF + 1) / _REFERENCE_T_DF) ** 0.5
    references = {"Normal": stats.norm(0, normal_sd), "t": stats.t(_REFERENCE_T_DF, 0, t_scale)}
    axes.plot(offsets, np.maximum(log_prior, -100), label="Jeffreys", **get_line_style(0))
    for index, (label, distribution) in enumerate(references.items(), start=1):
        axes.plot(offsets, distribution.logpdf(offsets) - distribution.logpdf(0), label=label, **get_line_style(index))


def draw_evidence_figures(
    data: Path, traces: list[Path], charges: Path, masses: Path, samplers: list[Path], charge: list[Path]
) -> None:
    """Draw the figure that compares the two samplers, and the figure of the evidence's penalty.

    Parameters
    ----------
    data : Path
        The cohort that the samplers ran on.
    traces : list of Path
        The records of each sampler's log C₀ against the number of draws.
    charges, masses : Path
        The records of the penalties and of the prior's tail masses.
    samplers, charge : list of Path
        The output files of the two figures.
    """
    _draw_sampler_figure(read_records(traces), load_cohort(data).label, samplers)
    _draw_penalty_figure(read_records(charges), read_records(masses), charge)


def _draw_sampler_figure(traces: pd.DataFrame, cohort_label: str, paths: list[Path]) -> None:
    """Draw every run of both samplers, with one panel per model."""
    caption = (
        f"log C₀ against the number of draws, in {traces['replicate'].nunique()} independent runs of each sampler on "
        f"{cohort_label}. The bars are ± 2 reported SEs of the first run. The paper's sampler misses the ridges that "
        "hold the mass, so it is usually far too low, jumps when it meets one, and reports an SE that hides this."
    )
    with create_figure(paths, title="Two samplers for the prior constant", caption=caption, height=2.8) as figure:
        panels = figure.subplots(1, 2)
        for axes, (model_name, model_traces) in zip(panels, traces.groupby("model", sort=False), strict=True):
            for style_index, (sampler, label) in enumerate(_LABEL_BY_SAMPLER.items()):
                _plot_sampler_runs(axes, model_traces[model_traces["sampler"] == sampler], label, style_index)
            axes.set(title=f"{model_name} (simulated)", xscale="log", xlabel="Draws", ylabel="log C₀")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)


def _plot_sampler_runs(axes: Axes, traces: pd.DataFrame, label: str, style_index: int) -> None:
    """Plot one line per run of a sampler. Only the first run has error bars and a legend entry."""
    style = get_line_style(style_index)
    for replicate, run in traces.groupby("replicate"):
        is_first_run = replicate == 0
        axes.plot(run["draws"], run["log_c0"], lw=0.8, label=label if is_first_run else None, **style)
        if is_first_run:
            # Step backwards, so that the final estimate has a bar.
            points = run.iloc[::-_ERROR_BAR_STRIDE]
            axes.errorbar(
                points["draws"], points["log_c0"], 2 * points["se"], fmt="none", color=style["color"], capsize=2
            )


def _draw_penalty_figure(penalties: pd.DataFrame, tail_masses: pd.DataFrame, paths: list[Path]) -> None:
    """Draw the penalty against the sample size, and the prior's tail mass against the radius, for each coding."""
    caption = (
        "Left: the gain in log likelihood that a third covariate must bring to leave the log evidence unchanged, for "
        "normal covariates under three codings (logit link, one simulated design at each size, ± 2 Monte Carlo SEs). "
        "Right: the share of the prior's mass beyond each length of β, for one such covariate on "
        f"{tail_masses['rows'][0]} rows, by quadrature."
    )
    with create_figure(paths, title="Why the evidence charges more than BIC", caption=caption, height=2.9) as figure:
        penalty_axes, mass_axes = figure.subplots(1, 2)
        for index, (coding, coding_penalties) in enumerate(penalties.groupby("coding", sort=False)):
            style = get_line_style(index)
            penalty_axes.errorbar(
                coding_penalties["rows"],
                coding_penalties["charge"],
                2 * coding_penalties["se"],
                marker=MARKERS[index],
                label=coding,
                **style,
            )
            mass_axes.plot("radius", "beyond", data=tail_masses[tail_masses["coding"] == coding], **style)
        row_counts = np.unique(penalties["rows"])
        bic_penalties = np.log(row_counts) / 2
        penalty_axes.plot(
            row_counts, bic_penalties, color=MID_GRAY, linestyle="-", lw=3, alpha=0.45, label="BIC: ½ log n", zorder=0
        )
        penalty_axes.set(xscale="log", xlabel="Rows, n", ylabel="Charge for one more covariate")
        mass_axes.set(xscale="log", xlim=(0.1, 1e5), ylim=(0, 1), xlabel="Length of β", ylabel="Prior mass beyond")
        for axes in (penalty_axes, mass_axes):
            axes.grid(color=LIGHT_GRAY)
        figure.legend(*penalty_axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
