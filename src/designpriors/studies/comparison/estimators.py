"""Create and tune a method's scikit-learn estimator, and extract its coefficients once it is fitted."""

from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from designpriors._utils.folds import Folds
from designpriors._utils.unwrapping import unwrap_estimator
from designpriors.families import Family
from designpriors.studies.comparison.fit_records import NotApplicable
from designpriors.studies.comparison.methods import PRIOR_ESTIMATOR_FACTORY, Method, get_prior_arguments

type FoldEvaluator = Callable[[Any, np.ndarray, np.ndarray], float]
"""Fits a model to a fold's training rows, and returns its mean loss on the fold's held-out rows."""

# The name of the method's estimator in the pipeline that adds screening or scaling to it.
_ESTIMATOR_STEP_NAME = "compared"

_resolve_cached_name = cache(resolve_name)


def make_estimator(method: Method, family: Family, *, seed: int, n_rates: int, screen: int | None = None) -> Any:
    """Create a method's unfitted estimator, preceded by any screening and scaling. Its grid is not applied.

    Parameters
    ----------
    method : Method
        The method.
    family : Family
        The family of the response.
    seed : int
        The value for every `random_state` that is None.
    n_rates : int
        The number of rates on a prior's path.
    screen : int, optional
        The number of features to select by their t statistics.

    Returns
    -------
    estimator
        The estimator, or a pipeline that ends in it.

    Raises
    ------
    NotApplicable
        If the method cannot predict this family's response.
    """
    if "copula" in method:
        make_prior_estimator = _resolve_cached_name(PRIOR_ESTIMATOR_FACTORY)
        return make_prior_estimator(family.name, n_rates=n_rates, screen=screen, **get_prior_arguments(method, family))

    estimator = _construct_estimator(method, family)
    _check_estimator_supports_family(estimator, family)
    _set_missing_seeds(estimator, seed)
    preprocessing_steps = []
    if screen:
        preprocessing_steps.append(("screening", SelectKBest(_compute_screening_scores, k=screen)))
    if method.get("standardize"):
        preprocessing_steps.append(("scaling", StandardScaler()))
    if not preprocessing_steps:
        return estimator
    return Pipeline([*preprocessing_steps, (_ESTIMATOR_STEP_NAME, estimator)])


def _construct_estimator(method: Method, family: Family) -> Any:
    """Instantiate the class that the method names for `family`, or clone the method's estimator."""
    specification = method["estimator"]
    if isinstance(specification, dict):
        specification = specification.get(family.name)
        if specification is None:
            raise NotApplicable(f"it has no estimator for {family.labels.response}")
    if isinstance(specification, str):
        return _resolve_cached_name(specification)(**method.get("params", {}))
    return clone(specification)


def predicts_classes(model: Any) -> bool:
    """Return whether `model` is a classifier. It need not have scikit-learn's tags."""
    return hasattr(model, "predict_proba") or (hasattr(model, "__sklearn_tags__") and is_classifier(model))


def _check_estimator_supports_family(estimator: Any, family: Family) -> None:
    """Raise TypeError if `estimator` lacks the estimator interface, and NotApplicable if it is of the wrong type."""
    for attribute in ("fit", "get_params", "set_params"):
        if not hasattr(estimator, attribute):
            raise TypeError(
                f"{type(estimator).__name__} has no {attribute}. Derive it from sklearn.base.BaseEstimator."
            )
    response = family.labels.response
    if family.is_classification:
        if not predicts_classes(estimator):
            raise NotApplicable(f"a regressor cannot predict {response}")
        if not hasattr(estimator, "predict_proba"):
            raise NotApplicable("it has no predict_proba, which the log loss needs")
    elif predicts_classes(estimator):
        raise NotApplicable(f"a classifier cannot predict {response}")
    elif family.is_survival and is_regressor(estimator):
        raise NotApplicable(f"a regressor cannot predict {response}")


def _set_missing_seeds(estimator: Any, seed: int) -> None:
    """Set every `random_state` that is None, including those of nested estimators."""
    parameters = estimator.get_params()
    seeds = {name: seed for name, value in parameters.items() if name.endswith("random_state") and value is None}
    if seeds:
        estimator.set_params(**seeds)


def _compute_screening_scores(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return scores (n_features,) proportional to |corr(x, y)|, which ranks the features as |t| does."""
    centered = X - X.mean(axis=0)
    norms = np.linalg.norm(centered, axis=0)
    return np.abs((y - y.mean()) @ centered) / np.where(norms > 0, norms, np.inf)


def set_cv_folds(model: Any, method: Method, make_folds: Callable[[], Folds]) -> None:
    """Set the `cv` parameter of the model, or of a pipeline's final step, unless the method's `params` set it.

    A `cv` that is nested more deeply is not set, because its estimator may receive other rows than the folds index.
    `make_folds` is called only if they are needed, since it costs as much as a cheap fit.
    """
    estimator = model
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    # get_params inspects the signature, which is slow, so the attribute is tested first.
    has_cv_parameter = hasattr(estimator, "cv") and "cv" in estimator.get_params(deep=False)
    if has_cv_parameter and "cv" not in method.get("params", {}):
        estimator.set_params(cv=make_folds())


def tune_grid(model: Any, method: Method, folds: Folds, evaluate_fold: FoldEvaluator) -> None:
    """Set the model's parameters to the grid point with the lowest mean loss, among those that fit on every fold.

    scikit-learn's GridSearchCV would pass `groups` to its splitter, and not to the estimator or its predictions.

    Parameters
    ----------
    model : estimator
        The result of `make_estimator`. It is modified, and stays unfitted.
    method : Method
        A method that has a `grid`.
    folds : list of (ndarray, ndarray)
        The training and held-out rows of each fold.
    evaluate_fold : callable
        Maps an unfitted model and those two arrays to the mean held-out loss.

    Raises
    ------
    Exception
        That of the first grid point, if all of them fail.
    """
    prefix = f"{_ESTIMATOR_STEP_NAME}__" if _ESTIMATOR_STEP_NAME in getattr(model, "named_steps", ()) else ""
    grid_points = ParameterGrid({prefix + name: values for name, values in method["grid"].items()})
    losses_by_index = {}
    errors = []
    for index, parameters in enumerate(grid_points):
        candidate = clone(model).set_params(**parameters)
        try:
            losses_by_index[index] = np.mean([evaluate_fold(clone(candidate), *fold) for fold in folds])
        except Exception as error:
            errors.append(error)
    if not losses_by_index:
        raise errors[0]
    model.set_params(**grid_points[min(losses_by_index, key=losses_by_index.__getitem__)])


def extract_slopes(model: Any, feature_count: int) -> np.ndarray | None:
    """Return a fitted linear model's slopes in the units of its input, with any scaling and screening undone.

    The shape is (feature_count,), or (n_classes, feature_count) for more than two classes. The result is None if the
    model has no `coef_`, or has a transformer that cannot be undone.
    """
    transformers, estimator = unwrap_estimator(model)
    if not hasattr(estimator, "coef_"):
        return None
    output_count = np.size(getattr(estimator, "intercept_", 0)) if predicts_classes(estimator) else 1
    slopes = _undo_transformers(np.reshape(estimator.coef_, (output_count, -1)), transformers, feature_count)
    return slopes[0] if slopes is not None and output_count == 1 else slopes


def extract_slope_intervals(model: Any, feature_count: int, level: float) -> np.ndarray | None:
    """Return the intervals (feature_count, 2) of an estimator's `coef_interval` as `extract_slopes` does, or None."""
    transformers, estimator = unwrap_estimator(model)
    if not hasattr(estimator, "coef_interval"):
        return None
    intervals = np.asarray(estimator.coef_interval(level=level), dtype=float)
    if intervals.shape != (np.size(estimator.coef_), 2):
        raise ValueError(f"coef_interval must return a row (low, high) for each slope; got shape {intervals.shape}.")
    limits = _undo_transformers(intervals.T, transformers, feature_count)
    return None if limits is None else limits.T


def _undo_transformers(slopes: np.ndarray, transformers: list[Any], feature_count: int) -> np.ndarray | None:
    """Convert each row of `slopes` to the units of the first transformer's input, or return None if that fails."""
    for transformer in reversed(transformers):
        if isinstance(transformer, StandardScaler) and slopes.shape[1] == transformer.n_features_in_:
            if transformer.with_std:
                slopes = slopes / transformer.scale_
        elif hasattr(transformer, "get_support") and slopes.shape[1] == transformer.get_support().sum():
            is_selected = transformer.get_support()
            all_slopes = np.zeros((len(slopes), len(is_selected)))
            all_slopes[:, is_selected] = slopes
            slopes = all_slopes
        else:
            return None
    return slopes if slopes.shape[1] == feature_count else None


def extract_intercept(model: Any, X: np.ndarray, slopes: np.ndarray, family: Family) -> float | np.ndarray:
    """Compute the intercept that corresponds to `slopes`, as η(x̄) − x̄ᵀβ for the mean row x̄ of `X`.

    The estimator's `intercept_` can refer to transformed features. That of PLS, for example, is for centred features.

    Parameters
    ----------
    model : estimator
        The fitted linear model.
    X : ndarray of shape (n_rows, n_features)
        The training rows.
    slopes : ndarray of shape (n_features,) or (n_classes, n_features)
        The result of `extract_slopes`.
    family : Family
        The family of the response.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        The intercept of each linear predictor.
    """
    transformers, estimator = unwrap_estimator(model)
    mean_row = X.mean(axis=0, keepdims=True)
    if family.is_additive and not predicts_classes(estimator):
        return float(np.ravel(model.predict(mean_row))[0] - mean_row[0] @ slopes)
    transformed_row = mean_row
    for transformer in transformers:
        transformed_row = transformer.transform(transformed_row)
    fitted_intercepts = np.ravel(getattr(estimator, "intercept_", np.nan))
    fitted_slopes = np.reshape(estimator.coef_, (-1, transformed_row.shape[1]))
    eta_at_mean = fitted_intercepts + fitted_slopes @ transformed_row[0]
    return np.squeeze(eta_at_mean - slopes @ mean_row[0])[()]
