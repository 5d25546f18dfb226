"""Pass the offsets and the groups of some rows to those estimators that model them."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from designpriors.studies.comparison.dataset import Dataset


def accepts_groups(method: Callable[..., Any] | None) -> bool:
    """Return whether an estimator's method exists and has a parameter called `groups`."""
    return method is not None and "groups" in inspect.signature(method, annotation_format=Format.STRING).parameters


def uses_group_effects(data: Dataset, model: Any) -> bool:
    """Return whether `data` has groups with effects, and the model or its pipeline's final step fits them.

    Such an estimator takes `groups` to predict as well as to fit. If only `fit` does, they define its folds.
    """
    if data.effect_groups is None:
        return False
    _, estimator = _find_final_step(model)
    prediction_method = "predict_proba" if data.response_family.is_classification else "predict"
    return all(accepts_groups(getattr(estimator, name, None)) for name in ("fit", prediction_method))


def select_row_arguments(data: Dataset, rows: np.ndarray, model: Any) -> dict[str, np.ndarray]:
    """Return the keyword arguments with which `model` predicts the rows of `data` that have the indices `rows`."""
    return data.get_row_arguments(rows, include_groups=uses_group_effects(data, model))


def fit_rows(data: Dataset, rows: np.ndarray, model: Any) -> None:
    """Fit `model` to the rows of `data` that have the indices `rows`."""
    prefix, _ = _find_final_step(model)
    arguments = {prefix + name: values for name, values in select_row_arguments(data, rows, model).items()}
    model.fit(_safe_indexing(data.X, rows), data.y[rows], **arguments)


def _find_final_step(model: Any) -> tuple[str, Any]:
    """Return the prefix that routes an argument of `fit` through any nested pipelines, and their final estimator."""
    prefix = ""
    while isinstance(model, Pipeline):
        step_name, model = model.steps[-1]
        prefix += f"{step_name}__"
    return prefix, model
