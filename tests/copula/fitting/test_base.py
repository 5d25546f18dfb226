from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from support.copula_oracle import make_correlated_data, make_outcome_data
from support.estimator_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors import (
    CopulaClassifierCV,
    CopulaPoissonRegressor,
    CopulaRegressor,
    CopulaRegressorCV,
    InputError,
    copula_path,
)

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


def make_read_only_copy(values):
    values = values.copy()
    values.flags.writeable = False
    return values


ARRAY_CONVERTERS = {
    "float32": lambda X: X.astype(np.float32),
    "integer": lambda X: X.astype(int),
    "boolean": lambda X: X.astype(bool),
    "read-only": make_read_only_copy,
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "big-endian": lambda X: X.astype(">f8"),
    "frame": pd.DataFrame,
    "nullable frame": lambda X: pd.DataFrame(X).astype("Int64"),
    "sparse": sparse.csr_array,
    "list": np.ndarray.tolist,
}


@pytest.mark.parametrize("array_type", ARRAY_CONVERTERS)
def test_every_array_type_gives_same_fit_and_is_not_modified(array_type):
    X, y = make_correlated_data(40, 5, 0.5, 0)
    X = (X > 0).astype(float)
    converted = ARRAY_CONVERTERS[array_type](X)
    expected = CopulaRegressorCV(cv=3).fit(X, y).coef_
    assert np.array_equal(CopulaRegressorCV(cv=3).fit(converted, make_read_only_copy(y)).coef_, expected)
    assert np.array_equal(copula_path(converted, y).coefs, copula_path(X, y).coefs)
    assert np.array_equal(converted.toarray() if array_type == "sparse" else np.asarray(converted, float), X)


def test_feature_names_are_stored_and_checked():
    X, y = make_correlated_data(30, 3, 0.5, 1)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    fit = CopulaRegressorCV(cv=3).fit(frame, y)
    assert fit.feature_names_in_.tolist() == fit.get_feature_names() == ["a", "b", "c"]
    with pytest.raises(ValueError, match="feature names"):
        fit.predict(frame[["b", "a", "c"]])


@pytest.mark.parametrize("fit", [copula_path, CopulaRegressor().fit, CopulaClassifierCV().fit])
def test_fit_raises_on_sparse_matrix_too_large_to_densify(fit):
    with pytest.raises(InputError, match="limit is 250,000,000 cells"):
        fit(sparse.coo_array((50_000, 2_000_000)), np.arange(50_000) % 2)


def test_error_gives_position_of_nan_in_array():
    X, y = make_correlated_data(20, 3, 0.5, 8)
    X[4, 1] = np.nan
    with pytest.raises(InputError, match=r"X holds NaN or infinity at row 4 .*, column 1"):
        CopulaRegressor().fit(X, y)


@pytest.mark.parametrize("fit", [CopulaRegressor().fit, copula_path])
def test_errors_locate_invalid_values_in_frame_and_response(fit):
    X, y = make_correlated_data(20, 2, 0.5, 8)
    frame = pd.DataFrame(X, columns=["age", "dose"])
    with pytest.raises(InputError, match="Column 'site' of X does not hold numbers"):
        fit(frame.assign(site="north"), y)
    with pytest.raises(InputError, match=r"row 3 .*, column 'dose'"):
        fit(frame.assign(dose=frame.dose.where(frame.index != 3)), y)
    with pytest.raises(InputError, match="y holds NaN or infinity at row 0"):
        fit(frame, np.append(np.nan, y[1:]))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_error_names_text_column_of_frame(library):
    frame = import_module(library).DataFrame({"dose": [1.0, 2, 3, 4], "site": list("abab")})
    with pytest.raises(InputError, match="Column 'site' of X does not hold numbers"):
        CopulaRegressor().fit(frame, [1.0, 2, 2, 4])


def test_score_raises_without_offset_if_fit_had_one():
    X, y, offset = make_outcome_data("poisson", 90, 5, 0.5, 4)
    with pytest.raises(InputError, match="score requires one too"):
        CopulaPoissonRegressor().fit(X, y, offset).score(X, y)


def test_metadata_routing_passes_offset_to_score():
    X, y, offset = make_outcome_data("poisson", 90, 5, 0.5, 4)
    with sklearn.config_context(enable_metadata_routing=True):
        model = CopulaPoissonRegressor().set_fit_request(offset=True).set_score_request(offset=True)
        search = GridSearchCV(model, {"rate": [1e5, 1]}, cv=3, error_score="raise").fit(X, y, offset=offset)
    assert search.best_params_ == {"rate": 1}
