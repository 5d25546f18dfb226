"""The base class of all linear estimators: the posterior mode, the posterior average and `MedianOfResamples`.

An estimator combines two subclasses of `LinearModel`. One says how it is fitted. The other is `LinearRegressor`,
`LinearClassifier` or `SurvivalRegressor`, and says how its response is validated, predicted and scored. An estimator
whose `fit` takes no offset overrides the public methods to remove that parameter.
"""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from designpriors._utils.validation import check_array, check_numeric_columns, check_offset, check_sparse_size
from designpriors.copula.fitting.inputs import FitInputs, RowArguments
from designpriors.copula.labels import make_default_feature_names
from designpriors.errors import InputError
from designpriors.families import Family, get_family

# Finiteness is left to our `check_array`, which is faster than scikit-learn's check and reports the position.
_VALIDATION_OPTIONS = {"accept_sparse": ("csr", "csc", "coo"), "dtype": np.float64, "ensure_all_finite": False}

FORMULA_ESTIMATOR_CLASSES: set[type] = set()
"""The classes that `register_formula_estimator` has marked."""


class LinearModel(BaseEstimator):
    """An estimator that predicts from the linear predictor η = X·coef_ᵀ + intercept_ + offset.

    Attributes
    ----------
    family_names : tuple of str
        The families that the class can fit. Every concrete class sets it.
    """

    family_names: ClassVar[tuple[str, ...]]
    coef_: np.ndarray
    intercept_: Any  # A float, or for a classifier an array with an entry per linear predictor.
    _has_offset = False

    def get_family(self) -> Family:
        """Return the response family.

        Returns
        -------
        Family
            The family that the estimator fits. For a classifier it depends on the number of fitted classes.
        """
        return get_family(self.family_names[0])

    def get_feature_names(self) -> list[str]:
        """Return the names of the fitted features.

        Returns
        -------
        list of str
            The column names of X or, if it had none, "x0", "x1" and so on.
        """
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return make_default_feature_names(self.n_features_in_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _validate_training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, ArrayLike]:
        """Record X's features, and return X as finite floats and y in a form that the family can encode."""
        check_sparse_size("X", X)
        check_numeric_columns("X", X)
        X, y = self._apply_sklearn_validation(X, y)
        return self._check_finite_features(X), y

    def _apply_sklearn_validation(self, X: ArrayLike, y: ArrayLike) -> tuple[ArrayLike, ArrayLike]:
        """Validate X and y as scikit-learn does. It has no check for a survival response, so the family does that."""
        if self.get_family().is_survival:
            return validate_data(self, X, **_VALIDATION_OPTIONS), y
        response = np.asarray(y)
        if response.ndim == 1 and response.size > 0 and response.dtype.kind == "f":
            check_array("y", response, 1)  # Unlike scikit-learn's error, this one names the row of a NaN.
        return validate_data(self, X, y, **_VALIDATION_OPTIONS)

    def _validate_new_rows(self, X: ArrayLike) -> np.ndarray:
        """Check that the estimator is fitted and that X has its features, and return X as finite floats."""
        check_is_fitted(self)
        check_numeric_columns("X", X)
        return self._check_finite_features(validate_data(self, X, reset=False, **_VALIDATION_OPTIONS))

    def _check_finite_features(self, X: ArrayLike) -> np.ndarray:
        return check_array("X", X, 2, getattr(self, "feature_names_in_", None))

    def _set_coefficients(self, slopes: np.ndarray, intercept: float | np.ndarray) -> None:
        """Store copies as `coef_` and `intercept_`, in the shapes that scikit-learn's conventions give them."""
        self.coef_ = slopes.copy()
        self.intercept_ = float(intercept)

    def _store_prediction_state(self, inputs: FitInputs, row_arguments: RowArguments) -> None:
        """Store what predictions need besides the coefficients, which must be set already."""
        self._has_offset = row_arguments.offset is not None

    def _compute_linear_predictor(self, X: ArrayLike, offset: ArrayLike | None) -> np.ndarray:
        """Return η with shape (n_rows,), or (n_rows, n_classes) if each class has a linear predictor."""
        rows = self._validate_new_rows(X)
        slopes = np.atleast_2d(self.coef_)
        eta = rows @ slopes.T + self.intercept_ + check_offset(offset, len(rows), len(slopes)).T
        return eta if len(slopes) > 1 else eta[:, 0]

    def _check_score_offset(self, offset: ArrayLike | None) -> None:
        """Raise InputError if the fit had an offset and `offset` is None. A search would use a meaningless score."""
        if self._has_offset and offset is None:
            raise InputError(
                "The model was fitted with an offset, so score requires one too; got offset=None. In a search, enable "
                "scikit-learn's metadata routing, and call set_fit_request(offset=True) and "
                "set_score_request(offset=True)."
            )


def find_estimator_class[Estimator: LinearModel](
    estimator_classes: Iterable[type[Estimator]], family: str
) -> type[Estimator] | None:
    """Return the first of `estimator_classes` that can fit the family of that name, or None."""
    return next((candidate for candidate in estimator_classes if family in candidate.family_names), None)


def register_formula_estimator[Estimator: LinearModel](estimator_class: type[Estimator]) -> type[Estimator]:
    """Mark a class as one whose predictions `CopulaFit` reproduces. Its subclasses do not inherit the mark.

    The classes register themselves so that `formula_fit` need not import them. A pipeline job that saves one kind of
    estimator then does not depend on the code of the other kinds.
    """
    FORMULA_ESTIMATOR_CLASSES.add(estimator_class)
    return estimator_class
