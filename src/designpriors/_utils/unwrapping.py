"""Extract the estimator from a fitted pipeline, search or formula fit, with the names of its input features."""

from typing import Any

from sklearn.pipeline import Pipeline


def unwrap_estimator(model: Any) -> tuple[list[Any], Any]:
    """Return the transformers of a fitted model, and the innermost estimator of its searches and pipelines."""
    if hasattr(model, "best_estimator_"):
        return unwrap_estimator(model.best_estimator_)
    if isinstance(model, Pipeline):
        inner_transformers, estimator = unwrap_estimator(model[-1])
        return [
            step for _, step in model.steps[:-1] if step not in (None, "passthrough")
        ] + inner_transformers, estimator
    return [], model


def get_estimator_and_feature_names(fitted: Any) -> tuple[Any, list[str] | None]:
    """Return the innermost estimator and its feature names, or None if no step records them."""
    if hasattr(fitted, "design") and hasattr(fitted, "estimator"):
        fitted = fitted.estimator
    names = getattr(fitted, "feature_names_in_", None)
    transformers, estimator = unwrap_estimator(fitted)
    for step in transformers:
        try:
            names = step.get_feature_names_out(names)
        except AttributeError:  # Not every transformer names its output.
            names = None
    names = getattr(estimator, "feature_names_in_", None) if names is None else names
    return estimator, None if names is None else [*map(str, names)]
