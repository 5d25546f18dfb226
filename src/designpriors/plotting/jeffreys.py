"""Plots of results under Jeffreys's prior: intervals, marginal posteriors and inclusion probabilities.

Each public `plot_` function takes a fit or a selection. It calls a `draw_` function that takes plain tables, which a
study's report also calls with stored results.
"""

import math
import textwrap
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from designpriors.errors import InputError
from designpriors.jeffreys import digits
from designpriors.jeffreys.glm import JeffreysFit
from designpriors.jeffreys.weighted import estimate_marginal_density
from designpriors.plotting import style as plot_style
lazy from designpriors.jeffreys.selection import JeffreysSelection

_MAX_PLOTTED_LOG_ODDS = 200.0  # The limits of an axis must stay well within the range of floats.
_MAX_PANEL_COLUMNS = 4
_TICK_LABEL_WIDTH = 36
_PANEL_LABEL_WIDTH = 24


def plot_forest(fit: JeffreysFit, level: float = 0.95, interval: str = "profile", ax: Axes | None = None) -> Axes:
    """Plot each slope's odds ratio and interval on a log scale, labelled with their values.

    With a link other than the logit, the plot shows the coefficients on a linear scale.

    Parameters
    ----------
    fit : JeffreysFit
        The result of `jeffreys_glm`.
    level : float, default=0.95
        The level of the intervals.
    interval : {"profile", "posterior"}, default="profile"
        As in `JeffreysFit.intervals`.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib Axes
        The axes.

    Raises
    ------
    InputError
        If `fit` is not a result of `jeffreys_glm`.

    Examples
    --------
    >>> from designpriors import jeffreys_glm
    >>> fit = jeffreys_glm("cured ~ dose", {"dose": [0, 0, 1, 1], "cured": [0, 0, 1, 1]})
    >>> plot_forest(fit).get_xlabel()
    'Odds ratio, with 95% profile interval'
    """
    if not isinstance(fit, JeffreysFit):
        raise _make_argument_error("plot_forest", "jeffreys_glm", fit)
    table = fit.intervals(level, interval)
    if fit.design.has_intercept and len(table) > 1:
        table = table.iloc[1:]
    return draw_forest(ax, table, fit.link == "logit", f"{100 * level:g}% {interval} interval")


def draw_forest(ax: Axes | None, table: pd.DataFrame, as_odds_ratios: bool, interval_label: str) -> Axes:
    """Draw a forest plot.

    Parameters
    ----------
    ax : matplotlib Axes or None
        The axes to draw on. None creates a figure.
    table : DataFrame
        The `estimate`, `low` and `high` of each coefficient, on the scale of the link.
    as_odds_ratios : bool
        Whether to exponentiate the values and use a log scale.
    interval_label : str
        The kind of interval, for the label of the axis.

    Returns
    -------
    matplotlib Axes
        The axes.
    """
    values = table[["estimate", "low", "high"]].to_numpy()
    positions = np.arange(len(table))
    with plot_style.use_style():
        if ax is None:
            _, ax = plt.subplots(figsize=(0.85 * plot_style.PAGE_WIDTH, 0.28 * len(table) + 0.8))
        no_effect = 1.0 if as_odds_ratios else 0.0
        ax.axvline(no_effect, color=plot_style.MID_GRAY, linewidth=0.8, linestyle="-")
        _draw_intervals(ax, values, as_odds_ratios)
        if as_odds_ratios:
            _set_ratio_scale(ax)
        quantity = "Odds ratio" if as_odds_ratios else "Coefficient"
        ax.set(xlabel=f"{quantity}, with {interval_label}", ylim=(len(table) - 0.5, -0.5))
        ax.set_yticks(positions, [_wrap_label(name, _TICK_LABEL_WIDTH) for name in table.index])
        value_axis = ax.secondary_yaxis("right")
        value_axis.set_ticks(positions, _format_intervals(values, as_odds_ratios))
        for side, axes in (("left", ax), ("right", value_axis)):
            axes.spines[side].set_visible(False)
            axes.tick_params(axis="y", length=0)
        ax.grid(axis="x")
    return ax


def _draw_intervals(ax: Axes, values: np.ndarray, as_odds_ratios: bool) -> None:
    """Draw a marker and a line for each row of (estimate, low, high) in `values` (n_coefficients, 3).

    A limit far beyond all the others is clipped and ends in an arrow, so that it does not compress them.
    """
    max_magnitude = max(4 * np.nanmedian(np.abs(values).max(axis=1)), 1.5 * np.abs(values[:, 0]).max())
    if as_odds_ratios:
        max_magnitude = min(max_magnitude, _MAX_PLOTTED_LOG_ODDS)
    coordinates = values.clip(-max_magnitude, max_magnitude)
    if as_odds_ratios:
        coordinates = np.exp(coordinates)

    positions = np.arange(len(values))
    color = plot_style.COLORS[1]
    ax.hlines(positions, coordinates[:, 1], coordinates[:, 2], color=color)
    estimates, lower_limits, upper_limits = values.T
    masks_by_marker = {
        "s": np.abs(estimates) <= max_magnitude,
        "<": lower_limits < -max_magnitude,
        ">": upper_limits > max_magnitude,
    }
    for column, (marker, is_marked) in zip(coordinates.T, masks_by_marker.items(), strict=True):
        ax.plot(column[is_marked], positions[is_marked], marker=marker, linestyle="none", color=color)


def _format_intervals(values: np.ndarray, as_odds_ratios: bool) -> list[str]:
    """Return "estimate (low to high)" for each row of `values` (n_coefficients, 3)."""
    format_value = digits.format_odds_ratio if as_odds_ratios else digits.format_exact_value
    if as_odds_ratios:
        with np.errstate(over="ignore"):
            values = np.exp(values)
    return [
        f"{format_value(estimate)} ({format_value(low)} to {format_value(high)})".replace("-", "−")
        for estimate, low, high in values
    ]


def _set_ratio_scale(ax: Axes) -> None:
    """Give the x-axis a log scale, with plain numbers as labels and a spacing of ticks that suits its range."""
    ax.set_xscale("log")
    decade_count = np.ptp(np.log10(ax.get_xlim()))
    if decade_count < 1:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    elif decade_count < 2.5:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=8))
    else:
        ax.xaxis.set_major_locator(LogLocator(subs=(1,), numticks=8))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_locator(NullLocator())


def plot_posterior(
    fit: JeffreysFit, names: Sequence[str] | None = None, figure: Figure | None = None, level: float = 0.95
) -> Figure:
    """Plot each coefficient's marginal posterior, with its HPD interval, the joint mode and the ML estimate.

    Parameters
    ----------
    fit : JeffreysFit
        The result of `jeffreys_glm`.
    names : sequence of str, optional
        The coefficients to plot. The default is all.
    figure : matplotlib Figure, optional
        An empty figure to draw in. By default a new one is created.
    level : float, default=0.95
        The probability of the highest posterior density (HPD) intervals.

    Returns
    -------
    matplotlib Figure
        The figure, with one panel for each coefficient.

    Raises
    ------
    InputError
        If `fit` is not a result of `jeffreys_glm`, or `names` is empty or has an unknown name.

    Examples
    --------
    >>> from designpriors import jeffreys_glm
    >>> fit = jeffreys_glm("cured ~ dose", {"dose": [0, 0, 1, 1], "cured": [0, 0, 1, 1]})
    >>> [ax.get_xlabel() for ax in plot_posterior(fit).axes]
    ['Intercept', 'dose']
    """
    if not isinstance(fit, JeffreysFit):
        raise _make_argument_error("plot_posterior", "jeffreys_glm", fit)
    summary = fit.summary(level)
    if names is not None:
        if not len(names) or not set(names) <= set(summary.index):
            raise InputError(f"names={names!r} must list some of the coefficients: {', '.join(summary.index)}.")
        summary = summary.loc[list(names)]
    draws = fit.analysis.posterior.draws
    curves = [
        estimate_marginal_density(draws.values[:, fit.design.names.index(name)], draws.weights)
        for name in summary.index
    ]
    return draw_posterior(figure, summary, curves, fit.ml_exists, level)


def draw_posterior(
    figure: Figure | None, summary: pd.DataFrame, curves: Sequence[Sequence[np.ndarray]], ml_exists: bool, level: float
) -> Figure:
    """Draw a grid of marginal densities.

    Parameters
    ----------
    figure : matplotlib Figure or None
        An empty figure to draw in. None creates one.
    summary : DataFrame
        The `mode`, `hpd_low`, `hpd_high` and `ml` of each coefficient.
    curves : sequence of (ndarray, ndarray)
        The grid and the density for each row of `summary`.
    ml_exists : bool
        Whether to mark the maximum-likelihood estimates.
    level : float
        The probability of the HPD intervals, for the legend.

    Returns
    -------
    matplotlib Figure
        The figure.
    """
    row_count = math.ceil(len(summary) / _MAX_PANEL_COLUMNS)
    column_count = math.ceil(len(summary) / row_count)
    with plot_style.use_style():
        if figure is None:
            width = plot_style.PAGE_WIDTH * min(column_count + 1, _MAX_PANEL_COLUMNS) / _MAX_PANEL_COLUMNS
            figure = plt.figure(figsize=(width, 1.6 * row_count + 0.4))
        for index, (name, row) in enumerate(summary.iterrows()):
            ax = figure.add_subplot(row_count, column_count, index + 1)
            grid, density = curves[index]
            in_interval = (grid >= row["hpd_low"]) & (grid <= row["hpd_high"])
            interval_label = f"{100 * level:g}% HPD"
            ax.fill_between(grid, density, where=in_interval, color=plot_style.LIGHT_GRAY, label=interval_label)
            ax.plot(grid, density, **plot_style.get_line_style(0))
            ax.axvline(row["mode"], label="Mode", **plot_style.get_line_style(1))
            if ml_exists:
                ax.axvline(row["ml"], label="ML", **plot_style.get_line_style(2))
            ax.set(xlabel=_wrap_label(name, _PANEL_LABEL_WIDTH), yticks=[], ylim=(0, None))
            ax.set_ylabel("Density" if index % column_count == 0 else "")
            ax.locator_params(axis="x", nbins=4)
        figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def plot_inclusion(found: JeffreysSelection, ax: Axes | None = None) -> Axes:
    """Plot each term's inclusion probability ± 2 Monte Carlo standard errors, and its probability under BIC.

    Parameters
    ----------
    found : JeffreysSelection
        The result of `jeffreys_select`.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib Axes
        The axes.

    Raises
    ------
    InputError
        If `found` is not a result of `jeffreys_select`.

    Examples
    --------
    >>> from designpriors import jeffreys_select
    >>> ax = plot_inclusion(jeffreys_select("cured ~ dose", {"dose": [0, 0, 1, 1], "cured": [0, 0, 1, 1]}))
    """
    if not hasattr(found, "inclusion_bic"):
        raise _make_argument_error("plot_inclusion", "jeffreys_select", found)
    return draw_inclusion(ax, found.inclusion, found.inclusion_se, found.inclusion_bic)


def draw_inclusion(
    ax: Axes | None, probabilities: pd.Series, standard_errors: pd.Series, bic_probabilities: pd.Series
) -> Axes:
    """Draw inclusion probabilities as bars, in decreasing order.

    Parameters
    ----------
    ax : matplotlib Axes or None
        The axes to draw on. None creates a figure.
    probabilities, standard_errors, bic_probabilities : Series of shape (n_terms,)
        Each term's probability under the evidence, its Monte Carlo standard error, and its probability under BIC.

    Returns
    -------
    matplotlib Axes
        The axes.
    """
    order = np.argsort(-probabilities.to_numpy(), kind="stable")
    positions = np.arange(len(order))
    with plot_style.use_style():
        if ax is None:
            _, ax = plt.subplots(figsize=(0.7 * plot_style.PAGE_WIDTH, 0.3 * len(order) + 1.1))
        bars = ax.barh(
            positions,
            probabilities.iloc[order],
            height=0.6,
            xerr=2 * standard_errors.iloc[order],
            color=plot_style.COLORS[1],
            ecolor=plot_style.FOREGROUND,
        )
        markers = ax.scatter(
            bic_probabilities.iloc[order], positions, marker="D", color=plot_style.COLORS[5], zorder=3, clip_on=False
        )
        legend_labels = ["By the evidence (± 2 SE)", "By BIC"]
        ax.legend([bars, markers], legend_labels, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
        ax.set_yticks(positions, [_wrap_label(term, _TICK_LABEL_WIDTH) for term in probabilities.index[order]])
        ax.set(xlim=(0, 1), xlabel="Inclusion probability")
        ax.yaxis.set_inverted(True)
        ax.grid(axis="x")
    return ax


def _wrap_label(name: str, width: int) -> str:
    """Wrap `name` at `width` characters. If it exceeds two lines, omit its middle, since its end may name a level."""
    if len(name) > 2 * width:
        return plot_style.escape_mathtext(f"{name[: width - 1]}…\n{name[-width:]}")
    return plot_style.escape_mathtext(textwrap.fill(name, width))


def _make_argument_error(plot_name: str, fitter_name: str, argument: object) -> InputError:
    """Return the error for an `argument` of the function `plot_name` that is not a result of `fitter_name`."""
    return InputError(f"{plot_name} requires the result of {fitter_name}; got a {type(argument).__name__}.")
