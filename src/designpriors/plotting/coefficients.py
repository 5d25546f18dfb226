"""The plot of a copula fit's coefficients, with their intervals if it has a posterior."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from designpriors._utils.unwrapping import get_estimator_and_feature_names
from designpriors.copula.labels import make_coefficient_labels, make_default_feature_names
from designpriors.errors import InputError
from designpriors.plotting.style import COLORS, FOREGROUND, escape_mathtext
lazy from designpriors.formulas.term_effects import build_effect_matrix, get_effect_names

MAX_PLOTTED_COEFFICIENTS = 40
"""The largest number of coefficients that get a labelled row each."""

_COEFFICIENT_AXIS_LABEL = "Coefficient per SD of the feature"
_MEAN_LABEL = "Posterior mean"
# Longer tick labels would overlap unless they are rotated.
_MAX_HORIZONTAL_LABEL_LENGTH = 12
_MAX_ANNOTATIONS = 5
# An annotated coefficient exceeds this fraction of the largest.
_MIN_ANNOTATED_FRACTION = 1 / 5
# Annotations on the same side of zero are further apart than this fraction of the axis.
_MIN_ANNOTATION_SPACING = 1 / 9


class _Intervals(NamedTuple):
    """The limits (n_coefficients,) of the coefficients' lines, and their entry in the legend."""

    lower: np.ndarray
    upper: np.ndarray
    label: str


def plot_coefficients(fitted: Any, ax: Axes | None = None, level: float = 0.95) -> Axes:
    """Plot a copula fit's coefficients per SD of their features, with central intervals if it has a posterior.

    Up to 40 features get a named row each, largest first. More run along the x-axis in the order of the columns, as the
    wavelengths of a spectrum do, and the largest are named. A level of a factor is contrasted with all other rows.

    Parameters
    ----------
    fitted : estimator or CopulaFit
        A fitted Bayesian or cross-validated estimator. It may be inside a pipeline, a search or the result of
        `copula_glm`.
    ax : Axes, optional
        The axes to draw on. The default is a new figure.
    level : float, default=0.95
        The probability of the intervals.

    Returns
    -------
    Axes
        The axes of the plot.

    Raises
    ------
    InputError
        If `fitted` is not such an estimator, or is nonlinear.

    Examples
    --------
    >>> from designpriors import BayesianCopulaRegressor
    >>> X = np.random.default_rng(0).normal(size=(30, 2))
    >>> plot_coefficients(BayesianCopulaRegressor().fit(X, X[:, 0] + X[:, 1] ** 2)).get_xlabel()
    'Coefficient per SD of the feature'
    """
    estimator, names = get_estimator_and_feature_names(fitted)
    if hasattr(estimator, "posterior_") and getattr(estimator, "nonlinear", False):
        raise InputError("A fit with nonlinear=True has no coefficients to plot. Use plot_effects.")
    design = getattr(fitted, "design", None)
    if getattr(design, "contrasts", None) is not None:
        return _plot_level_effects(fitted, ax, level)

    if hasattr(estimator, "posterior_") and hasattr(estimator, "scales_"):
        summary = estimator.summary(level)
        means, lower, upper = summary[["mean", "low", "high"]].to_numpy().T * estimator.scales_
        return draw_coefficients(ax, names or list(summary.index), means, [lower, upper], level)

    if not hasattr(getattr(estimator, "path_", None), "scales"):
        raise InputError(
            "This plot needs a Bayesian or cross-validated estimator, such as BayesianCopulaRegressor, that has been "
            f"fitted. This {type(estimator).__name__} is not one. For Jeffreys's prior, see plot_forest."
        )
    scaled_slopes = np.atleast_2d(estimator.coef_) * estimator.path_.scales
    labels = _label_slopes(estimator, names or make_default_feature_names(scaled_slopes.shape[1]))
    return draw_coefficients(ax, labels, scaled_slopes.ravel())


def draw_coefficients(
    ax: Axes | None, names: Sequence[str], means: np.ndarray, limits: Sequence[np.ndarray] = (), level: float = 0.95
) -> Axes:
    """Draw coefficients as labelled rows or, if there are many, in the order of the columns.

    Parameters
    ----------
    ax : Axes or None
        The axes to draw on, or None for a new figure.
    names : sequence of str
        The name of each coefficient.
    means : ndarray of shape (n_coefficients,)
        The point estimates, per SD of their features.
    limits : pair of ndarray of shape (n_coefficients,), optional
        The lower and upper limits. Without them, a line joins each estimate to zero.
    level : float, default=0.95
        The probability of the intervals, for the legend.

    Returns
    -------
    Axes
        The axes of the plot.
    """
    uses_rows = len(names) <= MAX_PLOTTED_COEFFICIENTS
    if ax is None:
        size_inches = (6.4, 1.4 + 0.22 * len(names)) if uses_rows else (8, 4)
        _, ax = plt.subplots(figsize=size_inches, layout="constrained")
    lower, upper = limits or (np.minimum(means, 0), np.maximum(means, 0))
    intervals = _Intervals(lower, upper, label=f"{100 * level:g}% interval")
    if uses_rows:
        _draw_labeled_rows(ax, names, means, intervals, line_width=2 if limits else 0.8)
    else:
        _draw_in_column_order(ax, names, means, intervals)
    if limits:
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return ax


def _label_slopes(estimator: Any, feature_names: list[str]) -> list[str]:
    """Return a label for each entry of the flattened `estimator.coef_`."""
    has_slopes_per_class = len(np.atleast_2d(estimator.coef_)) > 1
    return make_coefficient_labels(feature_names, estimator.classes_ if has_slopes_per_class else None)


def _plot_level_effects(fit: Any, ax: Axes | None, level: float) -> Axes:
    """Plot a `CopulaFit` that has factors. Each level is contrasted with the other rows, not with a reference level."""
    first_slope_column = 1 if fit.design.has_intercept else 0
    effect_matrix = build_effect_matrix(fit.design)
    scales = fit.design.X.std(axis=0)[first_slope_column:]
    slopes = np.atleast_2d(fit.estimator.coef_)
    scaled_effects = (effect_matrix[:, first_slope_column:] @ slopes.T).T * scales
    limits = []
    if fit.estimate == "posterior":
        summary = fit.summarize_combinations(effect_matrix, level)
        limits = [summary["low"] * scales, summary["high"] * scales]
    labels = _label_slopes(fit.estimator, get_effect_names(fit.design))
    return draw_coefficients(ax, labels, scaled_effects.ravel(), limits, level)


def _rank_by_magnitude(means: np.ndarray) -> np.ndarray:
    return np.argsort(-np.abs(means), kind="stable")


def _draw_labeled_rows(
    ax: Axes, names: Sequence[str], means: np.ndarray, intervals: _Intervals, line_width: float
) -> None:
    """Draw a row for each coefficient, with the largest at the top."""
    positions = np.arange(len(names))
    ranking = _rank_by_magnitude(means)
    ax.axvline(0, color="0.6", linewidth=0.6)
    ax.hlines(
        positions,
        intervals.lower[ranking],
        intervals.upper[ranking],
        color=COLORS[1],
        linewidth=line_width,
        label=intervals.label,
    )
    ax.plot(means[ranking], positions, "o", markersize=4, color=FOREGROUND, label=_MEAN_LABEL)
    ax.set_yticks(positions, [escape_mathtext(names[j]) for j in ranking])
    ax.set(ylim=(len(names) - 0.4, -0.6), xlabel=_COEFFICIENT_AXIS_LABEL)


def _draw_in_column_order(ax: Axes, names: Sequence[str], means: np.ndarray, intervals: _Intervals) -> None:
    """Draw the coefficients along the x-axis, with their intervals as a band."""
    positions = np.arange(len(names))
    ax.axhline(0, color="0.6", linewidth=0.6)
    ax.fill_between(
        positions, intervals.lower, intervals.upper, step="mid", color=COLORS[6], linewidth=0.4, label=intervals.label
    )
    ax.plot(positions, means, ".", markersize=3, color=FOREGROUND, label=_MEAN_LABEL)

    candidate_ticks = MaxNLocator(6, integer=True).tick_values(0, len(names) - 1)
    ticks = [int(tick) for tick in candidate_ticks if 0 <= tick < len(names)]
    tick_labels = [escape_mathtext(names[j]) for j in ticks]
    if max(len(names[j]) for j in ticks) > _MAX_HORIZONTAL_LABEL_LENGTH:
        ax.set_xticks(ticks, tick_labels, rotation=20, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(ticks, tick_labels)
    ax.set(ylabel=_COEFFICIENT_AXIS_LABEL, xlabel="Feature, in the order of the columns")
    _annotate_peaks(ax, names, means, intervals)


def _annotate_peaks(ax: Axes, names: Sequence[str], means: np.ndarray, intervals: _Intervals) -> None:
    """Name the largest coefficients, just beyond the outer limits of their intervals."""
    outer_limits = np.nan_to_num(np.where(means > 0, intervals.upper, intervals.lower))
    for j in _select_peaks(means):
        is_positive = means[j] > 0
        ax.annotate(
            escape_mathtext(names[j]),
            (j, outer_limits[j]),
            xytext=(0, 3 if is_positive else -3),
            textcoords="offset points",
            ha="center",
            va="bottom" if is_positive else "top",
            size="small",
        )
    ax.margins(y=0.1)


def _select_peaks(means: np.ndarray) -> list[int]:
    """Return the indices of the largest coefficients, skipping any whose label would overlap that of a larger one."""
    min_magnitude = _MIN_ANNOTATED_FRACTION * np.abs(means).max()
    min_distance = _MIN_ANNOTATION_SPACING * len(means)
    peaks: list[int] = []
    for j in _rank_by_magnitude(means):
        if len(peaks) == _MAX_ANNOTATIONS or not abs(means[j]) > min_magnitude:
            break
        if all(abs(j - k) > min_distance or means[j] * means[k] < 0 for k in peaks):
            peaks.append(j)
    return peaks
