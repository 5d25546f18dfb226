"""Plots of a regularisation path and of a cross-validation curve."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from designpriors._utils.unwrapping import get_estimator_and_feature_names
from designpriors.copula.cross_validated import summarize_fold_scores
from designpriors.copula.labels import make_coefficient_labels, make_default_feature_names
from designpriors.copula.path import CopulaPath
from designpriors.errors import InputError
from designpriors.plotting.style import COLORS

_MAX_LABELED_LINES = 10
# The error axis extends above the lowest error by this many standard errors or by this fraction, whichever is more.
_VISIBLE_STANDARD_ERRORS = 8
_VISIBLE_ERROR_FRACTION = 0.25


def plot_path(fitted: Any, ax: Axes | None = None, names: Sequence[str] | None = None) -> Axes:
    """Plot the coefficients, per SD of their features, against the rate. The ten largest are named.

    With several classes there is a line for each feature in each class.

    Parameters
    ----------
    fitted : CopulaPath or estimator
        A path, or a fitted cross-validated estimator, whose chosen rate is then marked. The estimator may be inside a
        pipeline, a search or the result of `copula_glm`.
    ax : Axes, optional
        The axes to draw on. The default is a new figure.
    names : sequence of str, optional
        The features' names. The default is those of the fitted columns.

    Returns
    -------
    Axes
        The axes of the plot.

    Raises
    ------
    InputError
        If `fitted` has no path, or if `names` has the wrong length.

    Examples
    --------
    >>> from designpriors import copula_path
    >>> X = np.random.default_rng(0).normal(size=(30, 2))
    >>> plot_path(copula_path(X, X[:, 0] + X[:, 1] ** 2), names=["age", "dose"]).get_xlabel()
    'Rate λ'
    """
    fitted, fitted_names = get_estimator_and_feature_names(fitted)
    if isinstance(fitted, CopulaPath):
        path = fitted
        chosen_rate = None
    else:
        _check_cross_validated(fitted)
        path = fitted.path_
        chosen_rate = fitted.rate_
    feature_count = path.coefs.shape[-1]
    if names is None:
        names = fitted_names or path.names or make_default_feature_names(feature_count)
    names = list(names)
    if len(names) != feature_count:
        raise InputError(f"names has {len(names)} entries, but there are {feature_count} features.")
    scaled_coefficients = (path.coefs * path.scales).reshape(len(path.rates), -1)
    labels = make_coefficient_labels(names, path.slope_classes)
    return draw_path(ax, path.rates, scaled_coefficients, labels, chosen_rate)


def draw_path(
    ax: Axes | None,
    rates: np.ndarray,
    scaled_coefficients: np.ndarray,
    labels: Sequence[str],
    chosen_rate: float | None,
) -> Axes:
    """Draw a line for each coefficient, and name those that are largest at the chosen rate or else the lowest.

    Parameters
    ----------
    ax : Axes or None
        The axes to draw on, or None for a new figure.
    rates : ndarray of shape (n_rates,)
        The descending rates.
    scaled_coefficients : ndarray of shape (n_rates, n_coefficients)
        The coefficients per SD of their features.
    labels : sequence of str
        The name of each coefficient.
    chosen_rate : float or None
        The rate to mark.

    Returns
    -------
    Axes
        The axes of the plot.
    """
    ax = _prepare_rate_axes(ax, rates, chosen_rate)
    ax.axhline(0, color="0.6", linewidth=0.5)
    ax.set_ylabel("Coefficient per SD of the feature")

    # Ties, such as among the zeros, are broken by the largest magnitude along the path.
    reference_heights = scaled_coefficients[np.abs(rates - (chosen_rate or 0)).argmin()]
    ranking = np.lexsort((-np.abs(scaled_coefficients).max(axis=0), -np.abs(reference_heights)))
    if len(labels) > _MAX_LABELED_LINES:
        ax.plot(rates, scaled_coefficients[:, ranking[_MAX_LABELED_LINES:]], "-", color="0.78", linewidth=0.4, zorder=1)

    # The legend lists the lines in the order of their right-hand ends.
    labeled_indices = sorted(ranking[:_MAX_LABELED_LINES], key=lambda j: -scaled_coefficients[-1, j])
    line_styles = cycle(["-", "--", "-.", ":"])
    lines = [
        ax.plot(rates, scaled_coefficients[:, j], linestyle=next(line_styles), marker="")[0] for j in labeled_indices
    ]
    legend_labels = [str(labels[j]) for j in labeled_indices]
    legend = ax.legend(lines, legend_labels, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return ax


def plot_cv(fitted: Any, ax: Axes | None = None) -> Axes:
    """Plot the cross-validated error, ± one standard error, against the rate.

    Errors far above the lowest are outside the axis limits, so that they do not flatten the minimum.
    `ax.autoscale(axis="y")` shows all of them.

    Parameters
    ----------
    fitted : estimator
        A fitted cross-validated estimator. It may be inside a pipeline, a search or the result of `copula_glm`.
    ax : Axes, optional
        The axes to draw on. The default is a new figure.

    Returns
    -------
    Axes
        The axes of the plot.

    Raises
    ------
    InputError
        If `fitted` is not such an estimator.

    Examples
    --------
    >>> from designpriors import CopulaRegressorCV
    >>> X = np.random.default_rng(0).normal(size=(30, 2))
    >>> plot_cv(CopulaRegressorCV().fit(X, X[:, 0] + X[:, 1] ** 2)).get_ylabel()
    'Held-out mean squared error'
    """
    estimator, _ = get_estimator_and_feature_names(fitted)
    _check_cross_validated(estimator)
    loss_name = estimator.get_family().labels.loss.replace("MSE", "mean squared error")
    return draw_cv(ax, estimator.rates_, estimator.cv_scores_, estimator.rate_, loss_name)


def draw_cv(ax: Axes | None, rates: np.ndarray, scores: np.ndarray, chosen_rate: float, loss_name: str) -> Axes:
    """Draw the mean held-out error at each rate, with a band of one standard error.

    Parameters
    ----------
    ax : Axes or None
        The axes to draw on, or None for a new figure.
    rates : ndarray of shape (n_rates,)
        The descending rates.
    scores : ndarray of shape (n_folds, n_rates)
        The held-out errors.
    chosen_rate : float
        The rate to mark.
    loss_name : str
        The name of the error, for the axis label.

    Returns
    -------
    Axes
        The axes of the plot.
    """
    means, standard_errors = summarize_fold_scores(scores)
    best_index = int(np.argmin(means))
    lowest_error = means[best_index]
    ax = _prepare_rate_axes(ax, rates, chosen_rate)
    ax.fill_between(rates, means - standard_errors, means + standard_errors, color="0.85", linewidth=0, label="± 1 SE")
    ax.plot(rates, means, "-", color="black", label="Mean over folds")
    ax.scatter(rates[best_index], lowest_error, s=25, color=COLORS[2], zorder=3, label=f"Lowest, {lowest_error:.3g}")

    visible_range = max(
        _VISIBLE_STANDARD_ERRORS * standard_errors[best_index], _VISIBLE_ERROR_FRACTION * abs(lowest_error)
    )
    if 0 < visible_range < ax.get_ylim()[1] - lowest_error:
        ax.set_ylim(lowest_error - standard_errors[best_index] - visible_range / 10, lowest_error + visible_range)
    ax.set_ylabel(f"Held-out {loss_name}")
    ax.legend(frameon=True, facecolor="white", edgecolor="none", framealpha=1)
    return ax


def _check_cross_validated(estimator: object) -> None:
    """Raise InputError unless `estimator` has a path and cross-validated scores."""
    if hasattr(estimator, "cv_scores_") and hasattr(estimator, "path_"):
        return
    message = (
        "This plot needs a cross-validated estimator, such as CopulaRegressorCV, that has been fitted. "
        f"This {type(estimator).__name__} is not one."
    )
    if hasattr(estimator, "posterior_"):
        plot_name = "plot_effects" if getattr(estimator, "nonlinear", False) else "plot_coefficients"
        message += f" A posterior has no rate to tune: see {plot_name}."
    raise InputError(message)


def _prepare_rate_axes(ax: Axes | None, rates: np.ndarray, chosen_rate: float | None) -> Axes:
    """Give `ax` or new axes a logarithmic x-axis of descending rates, and mark any `chosen_rate`."""
    if ax is None:
        _, ax = plt.subplots(layout="constrained")
    if rates.min() > 0:
        ax.set_xscale("log")
    else:
        ax.set_xscale("symlog", linthresh=rates[rates > 0].min(initial=1))
    ax.xaxis.set_inverted(True)
    ax.set_xlabel("Rate λ")
    if chosen_rate is not None:
        ax.axvline(chosen_rate, color="0.3", linestyle=":", linewidth=1, label="Chosen rate")
    return ax
