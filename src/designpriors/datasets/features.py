"""Distributions of the features. Each draws rows, and knows the population variance of a linear predictor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypedDict

import numpy as np

from designpriors._utils.validation import check_choice, check_count, check_number
from designpriors.errors import InputError

STRUCTURES = ("independent", "equicorrelated", "ar1", "block", "factor")


class FeatureBlock(TypedDict):
    """Consecutive features, each of which is the sum of a common normal term and an independent normal term."""

    size: int
    """The number of features."""
    shared_variance: float
    """The variance of the common term."""
    own_variance: float
    """The variance of the independent term."""


class FeatureDistribution(Protocol):
    """A distribution of rows of X, with mean 0 and covariance Σ."""

    def draw_rows(self, row_count: int, rng: np.random.Generator) -> np.ndarray:
        """Return rows of shape (row_count, n_features)."""

    def compute_signal_variance(self, slopes: np.ndarray) -> float:
        """Return βᵀΣβ for the `slopes` β (n_features,)."""


@dataclass(frozen=True)
class BlockFeatures:
    """Independent blocks of equicorrelated normals. The features after the last block are standard normals."""

    feature_count: int
    blocks: Sequence[FeatureBlock]

    def draw_rows(self, row_count: int, rng: np.random.Generator) -> np.ndarray:
        X = rng.standard_normal((row_count, self.feature_count))
        start = 0
        for block in self.blocks:
            stop = start + block["size"]
            X[:, start:stop] *= np.sqrt(block["own_variance"])
            X[:, start:stop] += np.sqrt(block["shared_variance"]) * rng.standard_normal((row_count, 1))
            start = stop
        return X

    def compute_signal_variance(self, slopes: np.ndarray) -> float:
        *block_slopes, remaining_slopes = np.split(
            slopes, np.cumsum([block["size"] for block in self.blocks], dtype=int)
        )
        variance = remaining_slopes @ remaining_slopes
        for block, values in zip(self.blocks, block_slopes, strict=True):
            variance += block["own_variance"] * (values @ values) + block["shared_variance"] * values.sum() ** 2
        return float(variance)


@dataclass(frozen=True)
class AutoregressiveFeatures:
    """Standard normals with the correlation ρ^|i − j| between the features i and j."""

    feature_count: int
    correlation: float

    def draw_rows(self, row_count: int, rng: np.random.Generator) -> np.ndarray:
        columns = rng.standard_normal((self.feature_count, row_count))
        columns[1:] *= np.sqrt(1 - self.correlation**2)
        for j in range(1, self.feature_count):
            columns[j] += self.correlation * columns[j - 1]
        return np.ascontiguousarray(columns.T)

    def compute_signal_variance(self, slopes: np.ndarray) -> float:
        lagged_products = np.correlate(slopes, slopes, "full")
        lags = np.abs(np.arange(1 - self.feature_count, self.feature_count))
        return float(lagged_products @ self.correlation**lags)


@dataclass(frozen=True)
class FactorFeatures:
    """Standard normals that are the sum of `loadings` (n_factors, n_features) on common factors and of unique terms."""

    loadings: np.ndarray
    unique_variance: float

    def draw_rows(self, row_count: int, rng: np.random.Generator) -> np.ndarray:
        factor_count, feature_count = self.loadings.shape
        unique_terms = np.sqrt(self.unique_variance) * rng.standard_normal((row_count, feature_count))
        return rng.standard_normal((row_count, factor_count)) @ self.loadings + unique_terms

    def compute_signal_variance(self, slopes: np.ndarray) -> float:
        return float(np.sum((self.loadings @ slopes) ** 2) + self.unique_variance * (slopes @ slopes))


class EmpiricalFeatures:
    """The rows of a real matrix with standardised columns. They are drawn without replacement.

    With replacement, test rows would repeat training rows, and the test error would be too low.
    """

    def __init__(self, design: np.ndarray) -> None:
        centered = design - design.mean(axis=0)
        is_constant = np.ptp(design, axis=0) == 0
        self._rows = centered / np.where(is_constant, np.inf, centered.std(axis=0))

    def draw_rows(self, row_count: int, rng: np.random.Generator) -> np.ndarray:
        if row_count > len(self._rows):
            raise InputError(
                f"n_samples is {row_count}, but design has only {len(self._rows)} rows, and none is drawn twice. "
                "Use fewer training or test rows."
            )
        return rng.choice(self._rows, row_count, replace=False)

    def compute_signal_variance(self, slopes: np.ndarray) -> float:
        return float(np.var(self._rows @ slopes))


def make_normal_features(
    structure: str,
    feature_count: int,
    *,
    correlation: float,
    block_size: int,
    blocks: Sequence[FeatureBlock] | None,
    factor_count: int,
    rng: np.random.Generator,
) -> FeatureDistribution:
    """Validate the arguments of `make_regression_data` that define a normal distribution, and return it."""
    check_choice("structure", structure, STRUCTURES)
    correlation = check_number("correlation", correlation, -1 if structure == "ar1" else 0, 1)
    if blocks is not None:
        _check_blocks(blocks, structure, feature_count)
        return BlockFeatures(feature_count, blocks)
    if structure == "independent":
        return BlockFeatures(feature_count, [])
    if structure == "ar1":
        return AutoregressiveFeatures(feature_count, correlation)
    if structure == "factor":
        directions = rng.standard_normal((check_count("n_factors", factor_count), feature_count))
        return FactorFeatures(np.sqrt(correlation) * directions / np.linalg.norm(directions, axis=0), 1 - correlation)
    size = check_count("block_size", block_size) if structure == "block" else feature_count
    equal_blocks = [
        FeatureBlock(size=min(size, feature_count - start), shared_variance=correlation, own_variance=1 - correlation)
        for start in range(0, feature_count, size)
    ]
    return BlockFeatures(feature_count, equal_blocks)


def _check_blocks(blocks: Sequence[FeatureBlock], structure: str, feature_count: int) -> None:
    if structure != "block":
        raise InputError(f'blocks requires structure="block"; got structure={structure!r}.')
    for block in blocks:
        if not isinstance(block, dict) or set(block) != FeatureBlock.__required_keys__:
            raise InputError(f"Each of blocks must have a size, a shared_variance and an own_variance; got {block!r}.")
        check_count("A block's size", block["size"])
        check_number("A block's shared_variance", block["shared_variance"], 0)
        check_number("A block's own_variance", block["own_variance"], 0)
    total_size = sum(block["size"] for block in blocks)
    if total_size > feature_count:
        raise InputError(f"blocks has {total_size} features in all, but n_features is {feature_count}.")
