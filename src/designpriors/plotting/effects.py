"""The plot of a posterior's partial effects."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from sklearn.preprocessing import StandardScaler

from designpriors._utils.unwrapping import get_estimator_and_feature_names, unwrap_estimator
from designpriors.copula.effects import DEFAULT_PLOTTED_TERMS, TermEffect, compute_term_effects
from designpriors.errors import InputError
from designpriors.families import Family
from designpriors.plotting.effect_panels import compute_figure_size, draw_effects


def plot_effects(
    fit: Any, terms: str | Iterable[str] | None = None, level: float = 0.95, figure: Figure | None = None
) -> Figure:
    """Plot the partial effect of each term of a copula posterior, with its credible band.

    A numeric term is a curve over a rug of the training rows, and a term such as `log(x)` is drawn against x. Levels
    and groups are points with intervals. An interaction includes its main effects, and has a curve or a set of points
    for each value of its other variables. The panels share their y-axis, which has the units of the linear predictor.

    Parameters
    ----------
    fit : estimator or CopulaFit
        A fitted Bayesian estimator, linear or nonlinear. It may be inside a pipeline, a search or the result of
        `copula_glm`. A pipeline's StandardScaler is undone, and any other transformation is not.
    terms : str or iterable of str, optional
        The terms to plot, as `importance` labels them. The default is the 12 most important.
    level : float, default=0.95
        The probability of the pointwise central intervals.
    figure : Figure, optional
        An empty figure to draw on, which keeps its size. The default is a new one that fits the labels.

    Returns
    -------
    Figure
        The figure, with one Axes for each term.

    Raises
    ------
    InputError
        If `fit` is not a fitted posterior, or has no such term.

    Examples
    --------
    >>> from designpriors import copula_glm
    >>> dose = np.arange(1, 41)
    >>> fit = copula_glm("y ~ log(dose)", {"dose": dose, "y": np.log(dose) + np.sin(dose)})
    >>> [(ax.get_title(), ax.get_xlabel()) for ax in plot_effects(fit).axes]
    [('log(dose)', 'dose')]
    """
    estimator, feature_names = get_estimator_and_feature_names(fit)
    _check_is_posterior(estimator)
    if hasattr(fit, "design"):
        effects = compute_term_effects(fit, terms, level, max_default_count=DEFAULT_PLOTTED_TERMS)
        response_name = fit.design.response
    else:
        effects = compute_term_effects(
            estimator, terms, level, max_default_count=DEFAULT_PLOTTED_TERMS, feature_names=feature_names
        )
        transformers, _ = unwrap_estimator(fit)
        names = feature_names or estimator.get_feature_names()
        effects = [
            effect if effect.kind == "groups" else _undo_scaling(effect, names.index(effect.term), transformers)
            for effect in effects
        ]
        response_name = "the response"

    if figure is None:
        figure = plt.figure(figsize=compute_figure_size(effects))
    figure.set_layout_engine("constrained")
    draw_effects(figure, effects, f"Effect on {describe_linear_predictor(estimator.get_family(), response_name)}")
    return figure


def describe_linear_predictor(family: Family, response_name: str) -> str:
    """Return the quantity in whose units effects and importances are."""
    if family.is_additive:
        return response_name
    return "the log odds" if family.is_classification else "the linear predictor"


def _check_is_posterior(estimator: object) -> None:
    if hasattr(estimator, "posterior_") and hasattr(estimator, "analyze_terms"):
        return
    message = (
        "This plot needs a copula posterior, such as BayesianCopulaRegressor, that has been fitted. "
        f"This {type(estimator).__name__} is not one."
    )
    if hasattr(estimator, "path_"):
        message += ' A mode has no credible bands: see plot_coefficients, or fit with estimate="posterior".'
    raise InputError(message)


def _undo_scaling(effect: TermEffect, column: int, transformers: list[Any]) -> TermEffect:
    """Convert the effect of the estimator's feature `column` to the units of the pipeline's input, where possible."""
    for transformer in reversed(transformers):
        if hasattr(transformer, "get_support"):
            column = transformer.get_support(indices=True)[column]
        elif isinstance(transformer, StandardScaler):
            scale = transformer.scale_[column] if transformer.with_std else 1.0
            mean = transformer.mean_[column] if transformer.with_mean else 0.0
            values = np.array(effect.values) * scale + mean
            values[np.abs(values) < 1e-12 * scale] = 0  # A level of 0 must not be labelled with its rounding error.
            effect = replace(effect, values=values.tolist(), sample=effect.sample * scale + mean)
        else:
            return replace(effect, variable="transformed value")
    return effect
