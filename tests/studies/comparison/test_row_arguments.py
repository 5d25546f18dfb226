"""Groups reach the estimators that model them, wherever a comparison fits or predicts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.comparison_data import NONLINEAR_POSTERIOR, POSTERIOR, PROTOCOL, make_random_roles
from support.simulation_runner import RIDGE, run_study

from designpriors.studies.comparison.dataset import Dataset, load_dataset
from designpriors.studies.comparison.fit import evaluate_split, tune_and_fit

GROUPS = np.arange(60) % 6
# The response is determined by the group.
DATA = Dataset(
    np.random.default_rng(0).normal(size=(60, 2)), 10.0 * GROUPS, [], make_random_roles(60, 1), groups=GROUPS
)


class GroupMeans(RegressorMixin, BaseEstimator):
    def __init__(self, weight=1.0):
        self.weight = weight

    def fit(self, X, y, groups=None):
        self.mean_ = y.mean()
        self.effects_ = {} if groups is None else pd.Series(y - self.mean_).groupby(np.ravel(groups)).mean()
        return self

    def predict(self, X, groups=None):
        labels = [None] * len(X) if groups is None else np.ravel(groups)
        return self.mean_ + self.weight * np.array([self.effects_.get(label, 0) for label in labels])

    def predict_interval(self, X, level, groups=None):
        return self.predict(X, groups)[:, None] + [-1, 1]


class FoldGroupsRecorder(DummyRegressor):
    def fit(self, X, y, groups=None):
        self.groups_ = groups
        return super().fit(X, y)


@pytest.mark.parametrize(
    "settings",
    [
        {"estimator": GroupMeans()},
        {"estimator": GroupMeans(), "standardize": True},
        {"estimator": make_pipeline(StandardScaler(), GroupMeans()), "standardize": True},
    ],
    ids=["bare", "pipeline", "nested"],
)
def test_groups_reach_fit_predictions_and_intervals(settings):
    record = evaluate_split(DATA, 0, {"label": "Means", **settings}, PROTOCOL)
    assert record["loss"] == pytest.approx(0)
    assert record["coverage"] == 1


def test_grid_is_tuned_with_groups(tmp_path):
    replace(DATA, groups=None, group_codes=GROUPS[:, None]).save(tmp_path / "data.npz")
    method = {"label": "Means", "estimator": GroupMeans(), "grid": {"weight": [0, 1, 2]}, "standardize": True}
    assert evaluate_split(load_dataset(tmp_path / "data.npz"), 0, method, PROTOCOL)["loss"] == pytest.approx(0)


@pytest.mark.parametrize("changes", [{"group_codes": np.empty((60, 0), int)}, {"groups": np.arange(60)}])
def test_labels_that_only_make_folds_are_not_passed(changes):
    fit = tune_and_fit(replace(DATA, **changes), np.arange(60), {"estimator": GroupMeans()}, PROTOCOL, 0)
    assert len(fit.model.effects_) == 0


def test_estimator_that_predicts_without_groups_gets_none():
    assert tune_and_fit(DATA, np.arange(60), {"estimator": FoldGroupsRecorder()}, PROTOCOL, 0).model.groups_ is None


@pytest.mark.slow
def test_simulation_passes_groups_to_both_posteriors(tmp_path):
    params = {"n_features": 3, "n_informative": 1, "n_groups": 8, "group_sd": 5, "noise_sd": 1}
    entry = {"params": params, "rows": {"train": 80, "test": 80}, "replicates": 2}
    summary = run_study(tmp_path, entry, [RIDGE, POSTERIOR, NONLINEAR_POSTERIOR]).summary
    values = summary.pivot_table(index="method", columns="metric", values="value")
    posteriors = values.drop("Ridge")
    assert (values["failure_rate"] == 0).all()
    assert (posteriors["test_error"] < 2).all()
    assert values.loc["Ridge", "test_error"] > 5
    assert (posteriors["prediction_coverage"] > 0.8).all()
    assert posteriors["coefficient_error"].isna().to_dict() == {"Nonlinear posterior": True, "Posterior": False}
