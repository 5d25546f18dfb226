"""Cross-validation folds from an estimator's `cv` setting: a count, a scikit-learn splitter or a list of splits."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv

from designpriors._utils.folds import Folds
from designpriors._utils.validation import check_count
from designpriors.errors import InputError
from designpriors.families import Family, ResponseType


def resolve_folds(
    cv: Any, X: np.ndarray, y: np.ndarray, groups: ArrayLike | None, family: Family, classes: np.ndarray | None = None
) -> Folds:
    """Return the folds that `cv` specifies.

    Parameters
    ----------
    cv : int, splitter or iterable of (train, test)
        A number of folds, which the family constructs, or anything else that scikit-learn accepts. A splitter receives
        a numeric response unchanged, and otherwise the class indices or the event indicators.
    X : ndarray of shape (n_rows, n_features)
        The features.
    y : ndarray of shape (n_rows,) or (n_rows, n_response_columns)
        The encoded response.
    groups : array-like of shape (n_rows,) or None
        Labels. With a number of folds, rows that have the same label are in the same fold.
    family : Family
        The response family.
    classes : ndarray of shape (n_classes,), optional
        A classifier's labels. With a number of folds, each class must have a row for every fold.

    Returns
    -------
    list of (ndarray, ndarray)
        The indices of each fold's training rows and held-out rows.
    """
    row_count = len(y)
    if groups is not None and np.shape(groups) != (row_count,):
        raise InputError(f"groups must have one label for each of the {row_count} rows; got shape {np.shape(groups)}.")
    strata = family.get_strata(y)
    if not np.isscalar(cv):
        target = y if family.response_type is ResponseType.NUMERIC else strata
        splits = check_cv(cv, target, classifier=family.is_classification).split(X, target, groups)
        rows = np.arange(row_count)
        folds = [(rows[training_rows], rows[held_out_rows]) for training_rows, held_out_rows in splits]
        if not folds:
            raise InputError("cv gave no splits. A generator is exhausted after one fit, so pass a list or a splitter.")
        return folds

    fold_count = check_count("cv", cv, 2)
    group_indices = None if groups is None else np.unique(groups, return_inverse=True)[1]
    _check_unit_count(fold_count, row_count, group_indices)
    if classes is not None:
        _check_class_sizes(fold_count, strata, classes)
    return family.make_folds(strata, fold_count, group_indices, family.get_fold_sort_keys(y))


def select_usable_folds(folds: Folds, y: np.ndarray, weights: np.ndarray, family: Family) -> Folds:
    """Drop the folds that hold out no weight. Raise InputError if none remains, or if one cannot be fitted.

    `y` is the encoded response of all rows, and `weights` has shape (n_rows,).
    """
    folds = [(training_rows, held_out_rows) for training_rows, held_out_rows in folds if weights[held_out_rows].any()]
    if not folds:
        raise InputError("No fold holds out a row with positive weight. Check cv and sample_weight.")
    for fold_number, (training_rows, _) in enumerate(folds, 1):
        y_train = y[training_rows][weights[training_rows] > 0]
        defect = family.describe_degenerate_response(y_train) if len(y_train) else "no row with positive weight"
        if defect:
            raise InputError(f"The training rows of fold {fold_number} hold {defect}. Change cv.")
    return folds


def _check_unit_count(fold_count: int, row_count: int, group_indices: np.ndarray | None) -> None:
    """Raise InputError if there are fewer groups than folds or, without groups, fewer rows."""
    if group_indices is None:
        unit_count = row_count
        description = f"n_samples={row_count}"  # scikit-learn's estimator checks match this wording.
    else:
        unit_count = group_indices.max() + 1
        description = f"{unit_count} groups"
    if unit_count < fold_count:
        raise InputError(
            f"cv={fold_count} requires at least {fold_count} rows or groups; got only {description}. Lower cv."
        )


def _check_class_sizes(fold_count: int, class_indices: np.ndarray, classes: np.ndarray) -> None:
    class_sizes = np.bincount(class_indices, minlength=len(classes))
    if class_sizes.min() < fold_count:
        rarest_class = classes.tolist()[class_sizes.argmin()]
        raise InputError(
            f"Class {rarest_class!r} has {class_sizes.min()} rows, too few for {fold_count} folds. "
            "Lower cv, or fit at one rate."
        )
