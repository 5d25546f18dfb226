import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.copula_oracle import make_correlated_data

from designpriors import (
    CopulaClassifier,
    CopulaPoissonRegressor,
    CopulaRegressor,
    CopulaRegressorCV,
    InputError,
    MedianOfResamples,
)


class RecordingRegressor(RegressorMixin, BaseEstimator):
    """Stores the first column of its training rows, and fits nothing."""

    def __init__(self, cv):
        self.cv = cv

    def fit(self, X, y):
        self.first_column_ = X[:, 0]
        self.coef_ = np.zeros(1)
        return self


@parametrize_with_checks([MedianOfResamples(CopulaRegressor(), n_resamples=3, size=50)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_slopes_are_median_and_intercept_is_refitted_on_all_rows():
    X, y = make_correlated_data(300, 4, 0.5, 0)
    X += 3
    model = MedianOfResamples(CopulaRegressorCV(cv=3), 5, 80, n_jobs=2, random_state=1).fit(X, y)
    resample_slopes = [model.fit_resample(X, y, index).coef_ for index in (4, 2, 0, 3, 1)]
    assert len(np.unique(resample_slopes, axis=0)) == 5
    assert np.array_equal(model.coef_, np.median(resample_slopes, axis=0))
    assert model.predict(X).mean() == pytest.approx(y.mean())


def test_median_of_least_squares_fits_approximates_least_squares():
    X, y = make_correlated_data(500, 3, 0.2, 1)
    model = MedianOfResamples(LinearRegression(), 200, 300, random_state=0).fit(X, y)
    assert model.coef_ == pytest.approx(LinearRegression().fit(X, y).coef_, abs=0.015)


@pytest.mark.parametrize(("cv", "is_contiguous"), [(5, True), (KFold(5, shuffle=True, random_state=0), False)])
def test_folds_keep_duplicate_rows_together(cv, is_contiguous):
    times = np.arange(60.0)
    fit = MedianOfResamples(RecordingRegressor(cv), size=100, random_state=0).fit_resample(times[:, None], times, 0)
    sampled_times = fit.first_column_
    assert len(set(sampled_times)) < len(sampled_times) == 100
    assert sorted(np.concatenate([held_out_rows for _, held_out_rows in fit.cv])) == list(range(100))
    for training_rows, held_out_rows in fit.cv:
        training_times = sampled_times[training_rows]
        held_out_times = sampled_times[held_out_rows]
        assert set(training_times).isdisjoint(held_out_times)
        is_interleaved = (training_times > held_out_times.min()) & (training_times < held_out_times.max())
        assert is_interleaved.any() != is_contiguous


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (CopulaClassifier(), "linear regressor"),
        (CopulaPoissonRegressor(), "linear regressor"),
        (RecordingRegressor([([0], [1])]), "fixed list"),
    ],
)
def test_fit_raises_on_unsupported_estimator(estimator, message):
    with pytest.raises(InputError, match=message):
        MedianOfResamples(estimator).fit(*make_correlated_data(20, 2, 0, 2))
