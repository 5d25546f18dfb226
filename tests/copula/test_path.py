import tracemalloc

import numpy as np
import pandas as pd
import pytest
from support.copula_oracle import make_correlated_data
from support.estimator_cases import FAIL_ON_NUMERICAL_WARNINGS, make_spectra

from designpriors import CopulaRegressorCV, InputError, copula_path

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


def test_predict_matches_columns_by_name():
    X, y = make_correlated_data(30, 3, 0.5, 8)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    for path in copula_path(frame, y), CopulaRegressorCV(cv=3).fit(frame, y).path_:
        assert path.predict(frame[["c", "a", "b"]].assign(note="text")) == pytest.approx(path.predict(X))
        with pytest.raises(InputError, match="column 'b'"):
            path.predict(frame.rename(columns={"b": "B"}))


def test_binomial_path_accepts_yes_and_no():
    X, y = make_correlated_data(30, 3, 0.5, 8, logistic=True)
    path = copula_path(X, np.where(y, "Yes", "no"), family="binomial")
    assert np.array_equal(path.coefs, copula_path(X, y, family="binomial").coefs)


def test_binomial_path_raises_on_other_labels():
    X, y = make_correlated_data(30, 3, 0.5, 8, logistic=True)
    with pytest.raises(InputError, match="CopulaClassifier takes any labels"):
        copula_path(X, np.where(y, "case", "control"), family="binomial")


def test_weak_ridge_on_wide_collinear_data_converges_in_few_iterations():
    X, y = make_spectra(40, 90, 0)
    assert copula_path(X, y, [1e-3], copula="independent", marginal="normal").iterations[0] < 20


@pytest.mark.parametrize(
    ("row_count", "column_count", "copula"), [(40, 3000, "gauss"), (40, 3000, "t"), (20_000, 20, "gauss")]
)
def test_peak_memory_is_linear_in_data_size(row_count, column_count, copula):
    X, y = make_correlated_data(row_count, column_count, 0.95, 9)
    copula_path(X[:10, :3], y[:10], copula=copula)  # Loading the compiled code must not count.
    tracemalloc.start()
    path = copula_path(X, y, copula=copula)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    square_matrix_bytes = 8 * max(row_count, column_count) ** 2
    assert peak_bytes < 8 * X.nbytes + 5 * path.coefs.nbytes < square_matrix_bytes / 3
