"""Blocks of columns of a design matrix, as row-wise Kronecker products of coded variables."""

from collections.abc import Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np

# Special level indices. They are negative, so that they index the two rows that are appended to a coding matrix.
AVERAGE_LEVEL = -2
MISSING_LEVEL = -1

type VariableValues = Mapping[str, np.ndarray]
"""The values of each variable, by name.

A factor has level indices of shape (n_rows,). A numeric variable has floats of shape (n_columns, n_rows), with NaN for
missing values.
"""


class Product(NamedTuple):
    """A block of the design: every product of one column from each part, with the first part varying fastest.

    Attributes
    ----------
    parts : list of (str, ndarray or None)
        Each variable's name and coding matrix, which has a row for each of the variable's levels or columns. None
        stands for the identity on a variable of one column. Without parts, the block is one constant column.
    scale : float
        A constant multiplier.
    """

    parts: list[tuple[str, np.ndarray | None]]
    scale: float = 1.0

    @property
    def column_count(self) -> int:
        """The number of columns in the block."""
        return prod(matrix.shape[1] for _, matrix in self.parts if matrix is not None)

    def compute_block(
        self, values: VariableValues, frequencies: Mapping[str, np.ndarray], row_count: int
    ) -> np.ndarray:
        """Return the transposed block, of shape (column_count, row_count).

        `frequencies` holds each factor's weights (n_levels,) for the rows whose index is AVERAGE_LEVEL.
        """
        parts = [_apply_coding(values[name], matrix, frequencies.get(name)) for name, matrix in self.parts]
        block = parts.pop(0) if parts and self.scale == 1 else np.full((1, row_count), self.scale)
        for part in parts:
            block = (part[:, None] * block).reshape(-1, row_count)
        return block


def _apply_coding(values: np.ndarray, matrix: np.ndarray | None, frequencies: np.ndarray | None) -> np.ndarray:
    """Return the coded columns of one variable, transposed to the shape (n_coded_columns, n_rows)."""
    if matrix is None:
        return values
    if values.ndim == 2:
        return matrix.T @ values
    if values.min(initial=0) < 0:
        missing_row = np.full(matrix.shape[1], np.nan)
        average_row = missing_row if frequencies is None else frequencies @ matrix
        matrix = np.vstack([matrix, average_row, missing_row])
    return matrix[values].T


def compute_frequencies(indices: np.ndarray, level_count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Return each level's fraction (level_count,) of the total weight of the rows whose level index is not negative."""
    has_level = indices >= 0
    if weights is not None:
        weights = weights[has_level]
    totals = np.bincount(indices[has_level], weights=weights, minlength=level_count)
    return totals / (totals.sum() or 1)


def mark_absent_levels(indices: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Return the level indices (n_rows,), with AVERAGE_LEVEL for each level whose frequency is 0."""
    return np.where((indices >= 0) & (frequencies[indices.clip(min=0)] == 0), AVERAGE_LEVEL, indices)


class FactorBlocks(NamedTuple):
    """The blocks of a feature matrix that involve a factor, with the values from which to recompute them.

    A data set's file stores the fields by position.

    Attributes
    ----------
    products : list of (int, Product)
        Each block, after the index of its first column.
    values : VariableValues
        The values of the factors, and of the other variables in those blocks.
    level_counts : dict of str to int
        The number of levels of each factor.
    """

    products: list[tuple[int, Product]]
    values: VariableValues
    level_counts: dict[str, int]

    def average_absent_levels(self, X: np.ndarray, training_rows: np.ndarray) -> np.ndarray:
        """Replace each level that is absent from `training_rows` by the frequency-weighted average of their levels.

        X has the shape (n_rows, n_features). It is copied if any row changes.
        """
        frequencies = {
            name: compute_frequencies(self.values[name][training_rows], level_count)
            for name, level_count in self.level_counts.items()
        }
        level_indices = {name: mark_absent_levels(self.values[name], frequencies[name]) for name in frequencies}
        changed_rows = np.flatnonzero(np.any([indices == AVERAGE_LEVEL for indices in level_indices.values()], axis=0))
        if not changed_rows.size:
            return X
        values = {name: array[..., changed_rows] for name, array in {**self.values, **level_indices}.items()}
        averaged = X.copy()
        for start, product in self.products:
            block = product.compute_block(values, frequencies, len(changed_rows))
            averaged[changed_rows, start : start + product.column_count] = block.T
        return averaged

    def select_rows(self, rows: np.ndarray) -> FactorBlocks:
        """Return the blocks of the feature matrix X[rows]."""
        return self._replace(values={name: array[..., rows] for name, array in self.values.items()})

    @classmethod
    def from_record(cls, record: list[Any]) -> FactorBlocks:
        """Restore an instance that was stored as nested lists."""
        products, values, level_counts = record
        return cls(
            products=[(start, Product(parts, scale)) for start, (parts, scale) in products],
            values=values,
            level_counts=level_counts,
        )
