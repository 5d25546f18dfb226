"""The cross-validation folds within a split's training rows, on which every method is tuned."""

import numpy as np

from designpriors._utils.folds import Folds
from designpriors.studies.comparison.dataset import Dataset
from designpriors.studies.seeds import generator


def make_inner_folds(
    data: Dataset, rows: np.ndarray, fold_count: int, seed: int, seed_label: int | str
) -> tuple[np.ndarray, Folds]:
    """Order the training rows, and divide them into folds. The result does not depend on the method.

    Parameters
    ----------
    data : Dataset
        The data set, whose groups stay whole and whose classes or events are balanced.
    rows : ndarray of shape (n_training_rows,)
        The indices of the training rows.
    fold_count : int
        The number of folds. It is reduced if there are fewer rows, groups, or rows of the rarest class.
    seed : int
        The base seed.
    seed_label : int or str
        Identifies the fit, for example by the index of its split.

    Returns
    -------
    rows : ndarray of shape (n_training_rows,)
        The training rows, in the order in which estimators receive them.
    folds : list of (ndarray, ndarray)
        The training and held-out part of each fold, as indices into the returned `rows`.
    """
    rows = order_training_rows(data, rows, seed, seed_label)
    return rows, divide_training_rows(data, rows, fold_count)


def order_training_rows(data: Dataset, rows: np.ndarray, seed: int, seed_label: int | str) -> np.ndarray:
    """Return the `rows` of `make_inner_folds`."""
    # Files are often sorted, which would also bias an estimator that makes its own folds from consecutive rows.
    return generator(seed, "folds", seed_label).permutation(rows) if data.groups is None else rows


def divide_training_rows(data: Dataset, rows: np.ndarray, fold_count: int) -> Folds:
    """Return the `folds` of `make_inner_folds`, for the result of `order_training_rows`."""
    if data.groups is None:
        group_indices = None
        fold_count = min(fold_count, len(rows))
    else:
        group_labels, group_indices = np.unique(data.groups[rows], return_inverse=True)
        fold_count = min(fold_count, len(group_labels))
    family = data.response_family
    strata = family.get_strata(data.y[rows])
    if family.is_classification:
        min_class_size = int(np.bincount(strata).min())
        fold_count = max(2, min(fold_count, min_class_size))
    return family.make_folds(strata, fold_count, group_indices)
