"""The metrics against closed forms and hand calculations, and the accounting of failures."""

import numpy as np
import pytest
from scipy import special, stats
from support.simulation_runner import MEAN, OLS, RIDGE, SMALL_STUDY, run_study

from designpriors import InputError, SimulatedData
from designpriors.families import get_family, get_family_names
from designpriors.studies.simulations.metrics import FitResult, compute_built_in_metrics
from designpriors.studies.simulations.tables import compute_paired_differences

MODULE = """
import numpy as np
from sklearn.linear_model import Ridge

class Fragile(Ridge):
    def fit(self, X, y):
        if y[0] > 0:
            raise ArithmeticError("y starts above 0")
        return super().fit(X, y)

class Destructive(Ridge):
    def fit(self, X, y):
        super().fit(X, y)
        X[:] = y[:] = 0
        return self

    def predict(self, X):
        predictions = super().predict(X)
        X[:] = 0
        return predictions

def compute_mse(fit, data):
    return np.mean((data.y - fit.predictions) ** 2)

def get_feature_count(fit, data):
    return None if fit.coef is None else fit.attributes["n_features_in_"]

def divide_by_zero(fit, data):
    return 1 / 0

def return_array(fit, data):
    return fit.predictions
"""


@pytest.mark.slow
def test_least_squares_matches_closed_forms(tmp_path):
    n = 20
    p = 4
    correlation = 0.5
    params = {"n_features": p, "n_informative": 2, "correlation": correlation, "noise_sd": 2}
    entry = {"params": params, "rows": {"train": n, "test": 50}, "replicates": 1500, "level": 0.9}
    summary = run_study(tmp_path, entry, [OLS | {"standardize": True}]).summary.set_index("metric")

    # The inverse of a Wishart matrix with n − 1 degrees of freedom has the mean Σ⁻¹ / (n − p − 2).
    precision = np.linalg.inv((1 - correlation) * np.eye(p) + correlation)[0, 0]
    model_error = 4 * (1 / n + (1 + 1 / n) * p / (n - p - 2))
    # A slope's SE is σ·√precision times χ(df)/√df over an independent χ(df + 1).
    df = n - p - 1
    inverse_chi_mean = np.exp(special.gammaln(df / 2) - special.gammaln((df + 1) / 2)) / np.sqrt(2)
    mean_se = 2 * np.sqrt(precision) * stats.chi(df).mean() / np.sqrt(df) * inverse_chi_mean
    expected = {
        "test_error": 4 + model_error,
        "model_error": model_error,
        "coefficient_error": 4 * p * precision / (n - p - 2),
        "coverage": 0.9,
        "coverage_nonzero": 0.9,
        "prediction_coverage": 0.9,
        "interval_width": 2 * stats.t(df).ppf(0.95) * mean_se,
    }
    for metric, value in expected.items():
        assert summary.loc[metric, "value"] == pytest.approx(value, abs=3 * summary.loc[metric, "mc_se"]), metric
        assert summary.loc[metric, "mc_se"] < 0.03 * value


@pytest.mark.slow
def test_standard_errors_match_spread_over_seeds(tmp_path):
    seed_count = 60
    entry = SMALL_STUDY | {"replicates": 25}
    runs = [run_study(tmp_path / str(seed), entry, [OLS, RIDGE], seed=seed) for seed in range(seed_count)]
    estimates = [
        [run.summary.query(f"method == 'OLS' and metric == '{metric}'")[["value", "mc_se"]].iloc[0] for run in runs]
        for metric in ("test_error", "coverage")
    ]
    estimates.append([compute_paired_differences(run.results)[["difference", "mc_se"]].iloc[0] for run in runs])
    low, high = stats.chi2.interval(0.999, seed_count - 1)
    for values, ses in np.array(estimates).transpose(0, 2, 1):
        assert low < (seed_count - 1) * values.var(ddof=1) / np.mean(ses**2) < high


@pytest.mark.parametrize(
    ("intervals", "expected"),
    [
        (None, {"true_positive_rate": 1 / 2, "false_discovery_rate": 2 / 3}),
        (
            [[0.5, 1.5], [-1, 1], [0.1, 2.1], [-1, 3], [np.nan, np.nan]],
            {
                "true_positive_rate": 1 / 2,
                "false_discovery_rate": 1 / 2,
                "coverage": 2 / 4,
                "coverage_nonzero": 1 / 2,
                "interval_width": 9 / 4,
            },
        ),
    ],
)
def test_metrics_of_one_fit(intervals, expected):
    test = SimulatedData(
        np.zeros((2, 5)), np.array([1.0, 3]), coef=np.array([1.0, 2, 0, 0, 0]), mean=np.array([2.0, 2])
    )
    intervals = None if intervals is None else np.array(intervals)
    fit = FitResult(np.array([1.0, 0]), None, np.array([1.0, 0, 1, 1, 0]), intervals, None, {})
    errors = {"test_error": 4.5, "model_error": 2.5, "coefficient_error": 6}
    assert compute_built_in_metrics(fit, test, get_family("gaussian")) == pytest.approx(errors | expected)


@pytest.mark.slow
@pytest.mark.parametrize("family", get_family_names())
def test_lasso_approaches_truth_in_every_family(tmp_path, family):
    params = {"n_features": 4, "n_informative": 3, "snr": 1, "intercept": 0.5}
    entry = {"family": family, "params": params, "grid": {"train_rows": [60, 3000]}, "replicates": 3}
    summary = run_study(tmp_path, entry, [{"label": "Lasso", "copula": "independent"}]).summary
    values = summary.pivot(index="metric", columns="train_rows", values="value")
    for metric in ("model_error", "coefficient_error"):
        assert values.loc[metric, 3000] < values.loc[metric, 60] / 4
    assert values.loc["true_positive_rate", 3000] == 1
    assert not values.loc["failure_rate"].any()


def test_failures_are_counted_and_differences_use_common_replicates(tmp_path, write_module):
    write_module(MODULE)
    methods = [
        RIDGE,
        {"label": "Fragile", "estimator": "user_code.Fragile"},
        {"label": "Misspelt", "estimator": "user_code.Absent"},
        {"label": "Classifier", "estimator": "sklearn.dummy.DummyClassifier"},
    ]
    run = run_study(tmp_path, SMALL_STUDY | {"replicates": 20}, methods)

    failure_count = run.replicates.query("method == 'Fragile'")["status"].eq("failed").sum()
    assert 0 < failure_count < 20
    rates = run.summary.query("metric == 'failure_rate'").set_index("method")["value"].to_dict()
    assert rates == {"Ridge": 0, "Fragile": failure_count / 20, "Misspelt": 1}
    difference = compute_paired_differences(run.results).iloc[0]
    assert (difference["difference"], difference["replicates"]) == (0, 20 - failure_count)
    fragile, _, classifier = run.results.problems
    assert f"failed in {failure_count} of 20 fits" in fragile
    assert "ArithmeticError: y starts above 0" in fragile
    assert classifier.startswith("Classifier is skipped, since")


def test_study_without_successful_fit_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"No method could be fitted\. OLS failed in 3 of 3 fits"):
        run_study(tmp_path, SMALL_STUDY | {"params": {"n_features": 30}}, [OLS])


def test_estimator_that_overwrites_its_input_affects_no_other(tmp_path, write_module):
    write_module(MODULE)
    # Each method runs after the other in one of the jobs' two possible orders.
    methods = [{"label": str(tol), "estimator": "user_code.Destructive", "params": {"tol": tol}} for tol in (0.1, 0.2)]
    expected = run_study(tmp_path, SMALL_STUDY, [RIDGE]).replicates["test_error"].tolist()
    assert run_study(tmp_path, SMALL_STUDY, methods).replicates["test_error"].tolist() == 2 * expected


def test_user_metric_gets_fit_and_test_rows(tmp_path, write_module):
    write_module(MODULE)
    metrics = {"mse": "user_code.compute_mse", "features": "user_code.get_feature_count"}
    run = run_study(tmp_path, SMALL_STUDY | {"metrics": metrics}, [MEAN, RIDGE])
    np.testing.assert_allclose(run.replicates["mse"], run.replicates["test_error"], rtol=1e-14)
    assert run.summary.query("metric == 'features'")[["method", "value"]].to_numpy().tolist() == [["Ridge", 3]]


@pytest.mark.parametrize(
    ("name", "reason"), [("divide_by_zero", "ZeroDivisionError"), ("return_array", "finite number")]
)
def test_failing_user_metric_is_named(tmp_path, write_module, name, reason):
    write_module(MODULE)
    entry = SMALL_STUDY | {"metrics": {"mine": f"user_code.{name}"}, "grid": {"snr": [2]}}
    with pytest.raises(InputError, match=f"user_code.{name} failed for Mean at the grid point snr=2, .*{reason}"):
        run_study(tmp_path, entry, [MEAN])
