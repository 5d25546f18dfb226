"""The validated data and settings of a fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from designpriors._utils.duplicate_rows import find_first_duplicates
from designpriors._utils.validation import (
    check_correlation,
    check_count,
    check_number,
    check_offset,
    check_sample_weight,
    check_weights,
)
from designpriors.errors import InputError
from designpriors.families import Family, get_family
from designpriors.likelihoods.base import Likelihood
from designpriors.likelihoods.censoring import STRATUM, encode_strata


@dataclass(frozen=True, kw_only=True)
class RowArguments:
    """The arguments of an estimator's `fit`, besides X and y, that have a value per row. They are not validated yet.

    Attributes
    ----------
    sample_weight : array-like of shape (n_rows,), optional
        The number of times that each row counts.
    offset : array-like of shape (n_rows,) or (n_rows, n_classes), optional
        Added to the linear predictor.
    strata : array-like of shape (n_rows,), optional
        Labels, each of which has a separate baseline hazard.
    groups : array-like of shape (n_rows,), optional
        Labels for the cross-validation splitter, or for a posterior's group effects.
    """

    sample_weight: ArrayLike | None = None
    offset: ArrayLike | None = None
    strata: ArrayLike | None = None
    groups: ArrayLike | None = None


@dataclass(frozen=True, kw_only=True)
class FitInputs:
    """All rows of the data, and the settings that are the same for every cross-validation fold.

    A *block* is one linear predictor. A multinomial response has one per class, and every other response has one.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
        The features.
    y : ndarray of shape (n_rows,) or (n_rows, n_response_columns)
        The response, as the family encodes it.
    weights : ndarray of shape (n_rows,)
        The number of times that each row counts.
    offset : ndarray of shape (n_blocks, n_rows)
        Added to the linear predictors. Under squared loss it is zero, because it has been subtracted from `y`.
    family : Family
        The response family.
    has_independent_copula : bool
        Whether the prior ignores the features' correlation.
    shrinkage, noise_variance : float or None
        δ and σ², or None if they are to be estimated.
    correlation : ndarray of shape (n_features, n_features) or None
        The user's replacement for the features' correlation matrix.
    penalty_factors : ndarray of shape (n_features,)
        The multiplier of each feature's rate.
    fit_intercept : bool
        Whether the columns are centred. It is always True if the likelihood is invariant to an intercept.
    screen : int or None
        The number of penalised features that screening keeps.
    group_codes : ndarray of shape (n_rows, n_group_terms) or None
        Each row's level of each grouping column that has effects, numbered from 0.
    """

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray
    family: Family
    has_independent_copula: bool
    shrinkage: float | None
    noise_variance: float | None
    correlation: np.ndarray | None
    penalty_factors: np.ndarray
    fit_intercept: bool
    screen: int | None
    group_codes: np.ndarray | None = None

    @classmethod
    def from_arguments(
        cls,
        X: np.ndarray,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        family: str = "gaussian",
        offset: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        copula: str = "gauss",
        shrinkage: float | str = "auto",
        noise_variance: float | str = "auto",
        correlation: ArrayLike | None = None,
        penalty_factor: ArrayLike | None = None,
        fit_intercept: bool = True,
        screen: int | None = None,
    ) -> Self:
        """Validate arguments that have the meanings given in `copula_path`. X must have passed `check_array`."""
        row_count, feature_count = X.shape
        response_family = get_family(family)
        likelihood = response_family.likelihood
        response = response_family.encode_response(y)
        if len(response) != row_count:
            raise InputError(f"X has {row_count} rows, but y has {len(response)} values.")
        weights = check_sample_weight(sample_weight, row_count)
        offsets = check_offset(offset, row_count, likelihood.count_blocks(response))
        if likelihood.is_quadratic and offset is not None:
            response = response - offsets[0]
            offsets = np.zeros_like(offsets)
        if strata is not None:
            if not response_family.is_survival:
                raise InputError(f'strata requires a survival family, such as family="cox"; got family={family!r}.')
            response[:, STRATUM] = encode_strata(strata, row_count)[1]
        if defect := response_family.describe_degenerate_response(response[weights > 0]):
            raise InputError(f"family={family!r} cannot be fitted: the rows of y with positive weight hold {defect}.")
        if not isinstance(fit_intercept, bool | np.bool_):
            raise InputError(f"fit_intercept must be True or False; got {fit_intercept!r}.")
        return cls(
            X=X,
            y=response,
            weights=weights,
            offset=offsets,
            family=response_family,
            has_independent_copula=copula == "independent",
            shrinkage=_check_shrinkage(shrinkage),
            noise_variance=_check_noise_variance(noise_variance),
            correlation=None if correlation is None else check_correlation(correlation, feature_count),
            penalty_factors=check_weights("penalty_factor", penalty_factor, feature_count, "features"),
            fit_intercept=bool(fit_intercept) or not response_family.has_intercept,
            screen=None if screen is None else check_count("screen", screen),
        )

    @cached_property
    def likelihood(self) -> Likelihood:
        """The family's likelihood."""
        return self.family.likelihood

    @cached_property
    def first_duplicates(self) -> np.ndarray:
        """For each row, the index of the first row with the same features, response, offset and groups."""
        if self.y.ndim == 1 and not self.offset.any() and self.group_codes is None:
            return find_first_duplicates(self.X, self.y)
        keys = np.column_stack([self.y, self.offset.T])
        if self.group_codes is not None:
            keys = np.hstack([keys, self.group_codes])
        return find_first_duplicates(self.X, find_first_duplicates(keys[:, 1:], keys[:, 0]))


def _check_shrinkage(shrinkage: float | str) -> float | None:
    if shrinkage == "auto":
        return None
    return check_number('shrinkage, unless "auto",', shrinkage, 0, 1)


def _check_noise_variance(noise_variance: float | str) -> float | None:
    if noise_variance == "auto":
        return None
    return check_number('noise_variance, unless "auto",', noise_variance, 0, above=True)
