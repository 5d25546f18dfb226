"""Unshuffled cross-validation folds, optionally stratified and grouped."""

import numpy as np
lazy from sklearn.model_selection import KFold, StratifiedGroupKFold, StratifiedKFold

type Folds = list[tuple[np.ndarray, np.ndarray]]
"""The indices of the training rows and of the held-out rows, for each fold."""


def make_contiguous_folds(row_count: int, fold_count: int, group_indices: np.ndarray | None = None) -> Folds:
    """Hold out runs of consecutive rows, or of consecutive groups if `group_indices` (n_rows,) numbers them from 0."""
    if group_indices is None:
        group_indices = np.arange(row_count)
    group_folds = list(KFold(fold_count).split(np.arange(group_indices.max() + 1)))
    return expand_group_folds(group_folds, group_indices)


def make_stratified_folds(strata: np.ndarray, fold_count: int, group_indices: np.ndarray | None = None) -> Folds:
    """Balance the integer `strata` (n_rows,) across folds. With groups, folds that hold out no row are dropped."""
    if group_indices is None:
        return list(StratifiedKFold(fold_count).split(strata, strata))
    folds = StratifiedGroupKFold(fold_count).split(strata, strata, group_indices)
    return [(training_rows, held_out_rows) for training_rows, held_out_rows in folds if len(held_out_rows)]


def make_round_robin_folds(row_order: np.ndarray, fold_count: int) -> Folds:
    """Assign the rows to folds round-robin, in the order of the permutation `row_order`."""
    assignments = np.empty(len(row_order), int)
    assignments[row_order] = np.arange(len(row_order)) % fold_count
    return [(np.flatnonzero(assignments != fold), np.flatnonzero(assignments == fold)) for fold in range(fold_count)]


def expand_group_folds(group_folds: Folds, group_indices: np.ndarray) -> Folds:
    """Convert folds of groups to folds of rows, where `group_indices` (n_rows,) gives each row's group."""

    def find_rows(groups: np.ndarray) -> np.ndarray:
        is_selected = np.zeros(group_indices.max() + 1, bool)
        is_selected[groups] = True
        return np.flatnonzero(is_selected[group_indices])

    return [
        (find_rows(training_groups), find_rows(held_out_groups)) for training_groups, held_out_groups in group_folds
    ]
