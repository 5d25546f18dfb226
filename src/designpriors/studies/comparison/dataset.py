"""A data set with its train/test splits, which is the input of every fit in a comparison."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from designpriors._utils.archive import read_archive, write_archive
from designpriors._utils.imputation import compute_column_means, fill_missing_values
from designpriors.families import Family, get_family
from designpriors.formulas.products import FactorBlocks
from designpriors.studies.seeds import generator

# The role of a row in a split.
UNUSED = 0
TRAIN = 1
TEST = 2


@dataclass(frozen=True)
class Dataset:
    """Features, a response, and the splits on which methods are compared.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        The features, without an intercept column.
    y : ndarray of shape (n_rows,)
        The observed response: numbers, class labels, or a structured array of (event, time).
    names : list of str
        The names of the features.
    roles : ndarray of shape (n_splits, n_rows)
        The role of each row in each split: `TRAIN`, `TEST` or `UNUSED`.
    family : str, default="gaussian"
        The name of the response's family.
    groups : ndarray of shape (n_rows,), optional
        Integer labels. Rows with the same label are in the same tuning fold. Folds are runs of consecutive labels, so
        labels in time order give blocks of time. Unless `group_codes` is given, they are also the `effect_groups`.
    offset : ndarray of shape (n_rows,), optional
        A term that is added to the linear predictor. For an additive family, subtract it from `y` instead.
    imputed : ndarray of shape (n_rows, n_features), optional
        True for the cells of `X` that were missing, and hold their column's mean over all rows.
    factor_blocks : FactorBlocks, optional
        The columns of `X` that involve a factor.
    group_codes : ndarray of shape (n_rows, n_group_terms), optional
        The `effect_groups`, if they differ from `groups`. For blocks of time, give an array without columns.
    """

    X: np.ndarray
    y: np.ndarray
    names: list[str]
    roles: np.ndarray
    family: str = "gaussian"
    groups: np.ndarray | None = None
    offset: np.ndarray | None = None
    imputed: np.ndarray | None = None
    factor_blocks: FactorBlocks | None = None
    group_codes: np.ndarray | None = None

    @property
    def response_family(self) -> Family:
        """Family: The registered family whose name is `family`."""
        return get_family(self.family)

    @property
    def split_count(self) -> int:
        """int: The number of splits."""
        return len(self.roles)

    @cached_property
    def classes(self) -> np.ndarray:
        """ndarray of shape (n_classes,): The sorted distinct values of `y`."""
        return np.unique(self.y)

    @cached_property
    def effect_groups(self) -> np.ndarray | None:
        """ndarray or None: The labels that an estimator with group effects receives as `groups`.

        Distinct `groups` in all rows only order the rows, and equal ones have no effect, so neither is passed on.
        """
        if self.group_codes is not None:
            return self.group_codes if self.group_codes.size else None
        if self.groups is not None and 1 < len(np.unique(self.groups)) < len(self.groups):
            return self.groups
        return None

    def split(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of one split.

        Parameters
        ----------
        index : int
            The index of the split.

        Returns
        -------
        training_rows, test_rows : ndarray
            The indices of the rows, in increasing order.
        """
        return np.flatnonzero(self.roles[index] == TRAIN), np.flatnonzero(self.roles[index] == TEST)

    def adapt_to_training_rows(self, rows: np.ndarray) -> Dataset:
        """Recompute the cells of `X` that depend on other rows, from the training rows only.

        A factor's level that no training row has becomes the average of the other levels, and a missing cell becomes
        its column's training mean.

        Parameters
        ----------
        rows : ndarray of shape (n_training_rows,)
            The indices of the training rows.

        Returns
        -------
        Dataset
            A data set with the same rows. It is `self` if no cell depends on other rows.
        """
        X = self.X
        if self.factor_blocks is not None:
            X = self.factor_blocks.average_absent_levels(X, rows)
        if self.imputed is not None:
            X = np.where(self.imputed, np.nan, X)
            X = fill_missing_values(X, compute_column_means(X[rows]))
        return self if X is self.X else replace(self, X=X)

    def get_row_arguments(self, rows: np.ndarray, include_groups: bool = False) -> dict[str, np.ndarray]:
        """Return the keyword arguments that an estimator's `fit` and `predict` need for some rows.

        Parameters
        ----------
        rows : ndarray of shape (n_selected_rows,)
            The indices of the rows.
        include_groups : bool, default=False
            Whether the estimator fits group effects.

        Returns
        -------
        dict of str to ndarray
            The rows' `offset` and `groups`, where they apply.
        """
        arguments = {"offset": self.offset, "groups": self.effect_groups if include_groups else None}
        return {name: values[rows] for name, values in arguments.items() if values is not None}

    def save(self, path: Path) -> None:
        """Write the data set to a file that `load_dataset` reads.

        Parameters
        ----------
        path : Path
            The .npz file to write.
        """
        record = {field.name: getattr(self, field.name) for field in fields(self)}
        record["names"] = [str(name) for name in self.names]
        write_archive(path, record)


def load_dataset(path: Path) -> Dataset:
    """Read a file that `Dataset.save` wrote."""
    record = read_archive(path)
    if record["factor_blocks"] is not None:
        record["factor_blocks"] = FactorBlocks.from_record(record["factor_blocks"])
    return Dataset(**record)


def make_leading_split(row_count: int, train_rows: int) -> np.ndarray:
    """Return the roles (row_count,) of the split that trains on the first `train_rows` rows and tests on the rest."""
    return np.where(np.arange(row_count) < train_rows, TRAIN, TEST).astype(np.int8)


def random_split(rng: np.random.Generator, strata: np.ndarray, train_rows: int) -> np.ndarray:
    """Draw a stratified train/test split.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    strata : ndarray of shape (n_rows,)
        The stratum of each row. Each stratum contributes training rows in proportion to its size, to within one row.
    train_rows : int
        The number of training rows.

    Returns
    -------
    ndarray of shape (n_rows,)
        The role of each row: `TRAIN` or `TEST`.
    """
    row_count = len(strata)
    shuffled_rows = rng.permutation(row_count)
    sorted_rows = shuffled_rows[np.argsort(strata[shuffled_rows], kind="stable")]
    # Systematic sampling: the midpoints of `train_rows` equal intervals of the rows, which are sorted by stratum.
    midpoints = (2 * np.arange(train_rows) + 1) * row_count // (2 * train_rows)
    roles = np.full(row_count, TEST, dtype=np.int8)
    roles[sorted_rows[midpoints]] = TRAIN
    return roles


def shuffle_group_labels(group_indices: np.ndarray, seed: int) -> np.ndarray:
    """Renumber the groups at random. `group_indices` (n_rows,) numbers them from 0.

    Folds are runs of consecutive labels, and the original order may follow a site or a date.
    """
    return generator(seed, "study", "groups").permutation(group_indices.max() + 1)[group_indices]


def make_repeated_splits(
    strata: np.ndarray, groups: np.ndarray | None, split_count: int, test_fraction: float, seed: int
) -> np.ndarray:
    """Draw independent random splits, of whole groups or else of single rows within strata.

    Parameters
    ----------
    strata : ndarray of shape (n_rows,)
        The stratum of each row. It is ignored if there are groups.
    groups : ndarray of shape (n_rows,) or None
        The group of each row, numbered from 0.
    split_count : int
        The number of splits. A split depends on its index, and not on this number.
    test_fraction : float
        The fraction of the groups or rows that each split holds out. At least one is held out.
    seed : int
        The base seed.

    Returns
    -------
    ndarray of shape (split_count, n_rows)
        The role of each row in each split.
    """
    if groups is None:
        row_units = np.arange(len(strata))
        unit_strata = strata
    else:
        row_units = groups
        unit_strata = np.zeros(groups.max() + 1)
    training_unit_count = len(unit_strata) - max(1, round(test_fraction * len(unit_strata)))
    roles = []
    for split in range(split_count):
        unit_roles = random_split(generator(seed, "study", split), unit_strata, training_unit_count)
        roles.append(unit_roles[row_units])
    return np.array(roles)
