"""`compare`, checked against explicit loops over scikit-learn estimators."""

import warnings
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeRegressor
from support.comparison_data import CLASS_LABELS, ROW_COUNT, X, Y, make_random_roles
from support.user_studies import make_outcome_table

from designpriors import CopulaCoxRegressor, CopulaPoissonRegressor, CopulaRegressorCV, InputError, compare
from designpriors.likelihoods.censoring import make_survival_array
from designpriors.studies.comparison.dataset import TRAIN, make_repeated_splits

pytestmark = pytest.mark.filterwarnings("error")

SPLIT_COUNT = 4


def run_comparison(methods, X=X, y=Y, splits=SPLIT_COUNT, progress=False, **options):
    return compare(methods, X, y, splits=splits, progress=progress, **options)


class RowRecorder(RegressorMixin, BaseEstimator):
    """Records the training rows, folds and test rows of each fit, identified by their first feature."""

    calls: ClassVar[list] = []

    def __init__(self, cv=None):
        self.cv = cv

    def fit(self, X, y):
        self.training_ids_ = X[:, 0]
        return self

    def predict(self, X):
        fold_ids = [self.training_ids_[held_out_rows] for _, held_out_rows in self.cv]
        RowRecorder.calls.append((self.training_ids_, fold_ids, X[:, 0]))
        return np.zeros(len(X))


class FaultyRegressor(LinearRegression):
    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def predict(self, X):
        match self.fault:
            case "exit":
                raise SystemExit("no licence")
            case "error":
                raise RuntimeError("two\nlines")
            case "nan":
                return np.full(len(X), np.nan)
            case "shape":
                return np.zeros((len(X), 2))


class WarningRegressor(LinearRegression):
    def fit(self, X, y):
        warnings.warn("slow", ConvergenceWarning, stacklevel=1)
        warnings.warn("old keyword", UserWarning, stacklevel=1)
        return super().fit(X, y)


def compute_test_mse(model, is_training):
    predictions = model.fit(X[is_training], Y[is_training]).predict(X[~is_training])
    return mean_squared_error(Y[~is_training], predictions)


def test_losses_and_difference_match_explicit_loop():
    models = {"OLS": LinearRegression(), "Ridge": Ridge(30)}
    result = run_comparison(models, splits=6, seed=3)
    training_masks = make_random_roles(ROW_COUNT, 6, seed=3) == TRAIN
    losses = np.array([[compute_test_mse(model, mask) for model in models.values()] for mask in training_masks])
    np.testing.assert_allclose(result.summary["loss"][:2], losses.mean(axis=0))

    differences = losses[:, 0] - losses[:, 1]
    pair = result.differences.iloc[0]
    assert (pair["method"], pair["baseline"]) == ("OLS", "Ridge")
    assert pair["mean"] == pytest.approx(differences.mean())
    assert pair["se"] == pytest.approx(differences.std(ddof=1) * np.sqrt(1 / 6 + 20 / 60))


def test_estimators_are_not_modified():
    model = LinearRegression()
    run_comparison({"OLS": model})
    assert not hasattr(model, "coef_")


def test_result_displays_as_text_and_html():
    result = run_comparison({"OLS": LinearRegression()})
    assert "No predictors" in repr(result)
    assert "<table" in result._repr_html_()


@pytest.mark.parametrize(("X", "y"), [(X, CLASS_LABELS), (X, CLASS_LABELS == "high"), load_iris(return_X_y=True)])
def test_classifier_receives_original_labels_and_is_scored_by_log_loss(X, y):
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight={y[0]: 2}))
    record = run_comparison({"Logistic": model}, X, y).records.iloc[0]
    class_indices = np.unique(y, return_inverse=True)[1]
    is_training = make_repeated_splits(class_indices, None, 1, 0.25, 0)[0] == TRAIN
    model.fit(X[is_training], y[is_training])
    assert record["loss"] == pytest.approx(log_loss(y[~is_training], model.predict_proba(X[~is_training])))
    assert record["error_rate"] == pytest.approx(1 - model.score(X[~is_training], y[~is_training]))


def test_counts_are_scored_by_poisson_deviance():
    table = make_outcome_table()
    methods = {"Copula": CopulaPoissonRegressor(), "GLM": PoissonRegressor(alpha=0), "OLS": LinearRegression()}
    with pytest.warns(match="OLS is skipped, since it predicts negative counts"):
        result = run_comparison(methods, table[["x", "z", "log_years"]], table["visits"], splits=6, family="poisson")
    losses = result.summary.set_index("method")["loss"]
    assert losses["Copula"] == pytest.approx(losses["GLM"], rel=0.02)


def test_structured_response_is_scored_as_survival_times():
    table = make_outcome_table()
    y = make_survival_array(table["status"] == 2, table["days"])
    methods = {"Cox": CopulaCoxRegressor(), "OLS": LinearRegression()}
    with pytest.warns(match="OLS is skipped, since a regressor cannot predict survival times"):
        result = run_comparison(methods, table[["x", "z", "log_years"]], y, splits=6)
    assert result.differences["verdict"].tolist() == ["better"]


@pytest.mark.parametrize("groups", [None, np.arange(ROW_COUNT) % 16])
def test_methods_receive_equal_folds_without_test_rows_or_groups(groups):
    RowRecorder.calls.clear()
    ids = np.arange(ROW_COUNT) if groups is None else groups
    methods = {"Estimator": RowRecorder(), "Pipeline": make_pipeline("passthrough", RowRecorder(cv=3))}
    run_comparison(methods, np.column_stack([ids, X]), groups=groups)
    np.testing.assert_equal(RowRecorder.calls[:SPLIT_COUNT], RowRecorder.calls[SPLIT_COUNT:])
    for training_ids, fold_ids, test_ids in RowRecorder.calls:
        assert not set(training_ids) & set(test_ids)
        assert len(fold_ids) == 5
        assert sorted(row_id for fold in fold_ids for row_id in set(fold)) == sorted(set(training_ids))


@pytest.mark.parametrize(
    ("estimator", "y", "status", "message"),
    [
        (FaultyRegressor("error"), Y, "failed", "RuntimeError: two lines"),
        (FaultyRegressor("exit"), Y, "failed", "no licence"),
        (FaultyRegressor("nan"), Y, "failed", "not finite"),
        (FaultyRegressor("shape"), Y, "failed", "40 predictions for 20 rows"),
        (LogisticRegression(), Y, "skipped", "a classifier cannot predict a numeric response"),
        (Ridge(), CLASS_LABELS, "skipped", "a regressor cannot predict a binary response"),
        (LinearSVC(), CLASS_LABELS, "skipped", "no predict_proba"),
    ],
)
def test_failed_or_skipped_method_is_reported_and_does_not_affect_others(estimator, y, status, message):
    valid_estimator = Ridge() if y is Y else LogisticRegression(max_iter=1000)
    with pytest.warns(UserWarning, match=message):
        result = run_comparison({"Invalid": estimator, "Valid": valid_estimator}, y=y)
    assert result.problems[["method", "status"]].values.tolist() == [["Invalid", status]]
    pd.testing.assert_frame_equal(result.differences, run_comparison({"Valid": valid_estimator}, y=y).differences)
    with pytest.raises(InputError, match=f"No method could be fitted.*{message}"):
        run_comparison({"Invalid": estimator}, y=y)


def test_estimator_warning_is_issued_once_and_unconverged_fits_are_counted():
    with pytest.warns(UserWarning, match="Noisy warned: old keyword") as caught_warnings:
        result = run_comparison({"Noisy": WarningRegressor()})
    assert len(caught_warnings) == 1
    assert result.summary["unconverged"][0] == SPLIT_COUNT


def test_seed_determines_results_of_randomized_estimators():
    methods = {"Random": ExtraTreeRegressor(), "LGC": CopulaRegressorCV(n_rates=5)}
    first, repeated, reseeded = (run_comparison(methods, seed=seed).differences for seed in (1, 1, 2))
    assert first.equals(repeated)
    assert not first.equals(reseeded)


def test_progress_bar_counts_all_fits(capsys):
    run_comparison({"OLS": LinearRegression(), "Ridge": Ridge()}, progress=True)
    assert f"/{2 * SPLIT_COUNT}" in capsys.readouterr().err


def test_data_frames_and_sparse_matrices_are_passed_to_estimators():
    frame = pd.DataFrame({"x": X[:, 0], "level": CLASS_LABELS}, index=np.arange(ROW_COUNT)[::-1])
    encoder = make_column_transformer((OneHotEncoder(drop="first"), ["level"]), remainder="passthrough")
    frame_result = run_comparison({"OLS": make_pipeline(encoder, LinearRegression())}, frame, pd.Series(Y, frame.index))
    encoded = np.column_stack([CLASS_LABELS == "low", X[:, 0]])
    for features in (encoded, sparse.coo_array(encoded)):
        result = run_comparison({"OLS": LinearRegression()}, features)
        np.testing.assert_allclose(result.summary["loss"], frame_result.summary["loss"])


def test_polars_and_pandas_frames_give_equal_results():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40, 3)), columns=list("aby")).assign(site=[*"uvwxyzst"] * 5)
    pandas_result, polars_result = (
        run_comparison({"Ridge": Ridge()}, frame[["a", "b"]], frame["y"], splits=3, groups=frame["site"])
        for frame in (table, pl.from_pandas(table))
    )
    pd.testing.assert_frame_equal(pandas_result.differences, polars_result.differences)
