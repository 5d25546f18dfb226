"""Validate the arguments of `compare`, and convert them to a `Dataset`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from designpriors._utils.validation import check_choice
from designpriors.errors import InputError
from designpriors.families import Family, ResponseType, get_default_family, get_family, get_family_names
from designpriors.likelihoods.censoring import EVENT, TIME, encode_survival_response, make_survival_array
from designpriors.studies.comparison.dataset import TRAIN, Dataset, make_repeated_splits, shuffle_group_labels
from designpriors.studies.comparison.estimators import predicts_classes
from designpriors.studies.comparison.summary import NULL_MODEL_LABEL


def check_methods(methods: Mapping[str, Any]) -> None:
    """Raise InputError unless `methods` maps at least one valid label to an estimator instance."""
    if not isinstance(methods, Mapping) or not methods:
        raise InputError("methods must be a non-empty dict of estimators by name, such as {'Ridge': RidgeCV()}.")
    for label, estimator in methods.items():
        if not isinstance(label, str) or label == NULL_MODEL_LABEL:
            raise InputError(f"A method's name must be a string other than {NULL_MODEL_LABEL!r}; got {label!r}.")
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise InputError(f"methods[{label!r}] must be an estimator instance, such as Ridge(); got {estimator!r}.")


def build_dataset(
    methods: Mapping[str, Any],
    X: Any,
    y: Any,
    groups: Any,
    *,
    family_name: str,
    split_count: int,
    test_fraction: float,
    seed: int,
) -> Dataset:
    """Validate the data, infer the family if necessary, and draw the splits.

    Parameters
    ----------
    methods, X, y, groups, seed
        As in `compare`. The methods are used only to infer the family.
    family_name, split_count, test_fraction
        The arguments `family`, `splits` and `test_share` of `compare`.

    Returns
    -------
    Dataset
        Its `X` is an array, a CSR matrix or the caller's data frame.
    """
    check_choice("family", family_name, ("auto", *get_family_names()))
    X = _convert_features(X)
    row_count, feature_count = X.shape
    y, family = _convert_response(y, row_count, family_name, methods)
    group_labels = None
    if groups is not None:
        group_indices, _ = pd.factorize(_convert_column("groups", groups, row_count))
        group_labels = shuffle_group_labels(group_indices, seed)

    strata = _encode_classes(y)[0] if family.is_classification else family.get_strata(y)
    data = Dataset(
        X=X,
        y=y,
        names=[str(name) for name in getattr(X, "columns", range(feature_count))],
        roles=make_repeated_splits(strata, group_labels, split_count, test_fraction, seed),
        family=family.name,
        groups=group_labels,
    )
    _check_training_sets(data)
    return data


def _convert_features(X: Any) -> Any:
    """Return `X` in a form whose rows can be indexed. A data frame stays one, so that pipelines can select columns."""
    if sparse.issparse(X):
        X = X.tocsr()
    elif not hasattr(X, "columns"):
        X = np.asarray(X)
    if len(X.shape) != 2:
        raise InputError(f"X must be two-dimensional, with rows and columns; got shape {X.shape}.")
    return X


def _convert_response(
    y: Any, row_count: int, family_name: str, methods: Mapping[str, Any]
) -> tuple[np.ndarray, Family]:
    """Return the observed response (row_count,) and its family, which is inferred if `family_name` is "auto"."""
    family = None if family_name == "auto" else get_family(family_name)
    is_structured = bool(getattr(getattr(y, "dtype", None), "names", None))
    if family is None and is_structured:
        family = get_default_family(ResponseType.SURVIVAL)
    if family is not None and family.is_survival:
        return _convert_survival_response(y, row_count), family

    response = _convert_column("y", y, row_count)
    if response.nunique() < 2:
        raise InputError("y has only one value; at least 2 distinct values are required.")
    if family is None:
        family = get_default_family(_infer_response_type(response, methods))
    _check_response_values(response, family)
    return np.asarray(response, dtype=None if family.is_classification else float), family


def _infer_response_type(response: pd.Series, methods: Mapping[str, Any]) -> ResponseType:
    """Apply the rule of `family="auto"` to a response that is not a structured array."""
    if response.nunique() == 2:
        return ResponseType.BINARY
    if not pd.api.types.is_any_real_numeric_dtype(response):
        return ResponseType.MULTICLASS
    is_integer_valued = (response % 1 == 0).all()
    if is_integer_valued and all(predicts_classes(estimator) for estimator in methods.values()):
        return ResponseType.MULTICLASS
    return ResponseType.NUMERIC


def _check_response_values(response: pd.Series, family: Family) -> None:
    if family.response_type is ResponseType.BINARY and response.nunique() != 2:
        raise InputError(f"family={family.name!r} requires two values in y; got {response.nunique()}.")
    if not family.is_classification and not (pd.api.types.is_numeric_dtype(response) and np.isfinite(response).all()):
        raise InputError(f"family={family.name!r} requires finite numbers in y.")
    family.check_support(response.to_numpy(), lambda row: f"y holds {response.iloc[row]:g} in row {row}")


def _convert_survival_response(y: Any, row_count: int) -> np.ndarray:
    encoded = encode_survival_response(y)
    if len(encoded) != row_count:
        raise InputError(f"y must have one value for each of the {row_count} rows of X; got {len(encoded)}.")
    return make_survival_array(encoded[:, EVENT], encoded[:, TIME])


def _convert_column(name: str, values: Any, row_count: int) -> pd.Series:
    """Convert the argument `name` to a Series of `row_count` values, none of which is missing."""
    shape = np.shape(values)
    if shape not in ((row_count,), (row_count, 1)):
        raise InputError(f"{name} must have one value for each of the {row_count} rows of X; got shape {shape}.")
    if not isinstance(values, pd.Series | pd.DataFrame):
        values = np.asarray(values)
    column = pd.DataFrame(values).iloc[:, 0]
    if column.hasnans:
        raise InputError(f"{name} has a missing value in row {column.isna().argmax()} (counting from 0).")
    return column.infer_objects()


def _encode_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's class index and the class labels.

    Non-numeric labels need not be sortable, so they are numbered in order of first appearance.
    """
    return pd.factorize(y, sort=y.dtype.kind in "biuf")


def _check_training_sets(data: Dataset) -> None:
    """Raise InputError if a split has fewer than two training rows, training groups, or training rows of a class."""
    training_masks = data.roles == TRAIN
    units = np.arange(len(data.y)) if data.groups is None else data.groups
    if any(len(np.unique(units[is_training])) < 2 for is_training in training_masks):
        unit_name = "rows" if data.groups is None else "groups"
        raise InputError(f"A split has fewer than two {unit_name} in its training set.")
    if not data.response_family.is_classification:
        return
    class_indices, class_labels = _encode_classes(data.y)
    for is_training in training_masks:
        class_sizes = np.bincount(class_indices[is_training], minlength=len(class_labels))
        if class_sizes.min() < 2:
            rarest_class = class_labels.tolist()[class_sizes.argmin()]
            raise InputError(
                f"The class {rarest_class!r} is too rare: a split has fewer than two of its rows in its training set."
            )
