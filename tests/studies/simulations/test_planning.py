"""Incremental runs: which fits are repeated, and that the results do not depend on the history."""

import pandas as pd
import pytest
from support.simulation_runner import MEAN, RIDGE, SMALL_STUDY, run_study

STUDY = SMALL_STUDY | {"params": {"n_features": 3, "signs": "mixed"}, "grid": {"snr": [1, 2]}}
STRONG_RIDGE = RIDGE | {"params": {"alpha": 9}}
MODULE = """
import numpy as np
from sklearn.linear_model import Ridge

def generate(n_samples, random_state):
    X = np.random.default_rng(random_state).normal(size=(n_samples, 2))
    return X, X[:, 0] * 1

class Model(Ridge):
    version = 1

def score(fit, data):
    return 1 + 0 * fit.predictions[0]
"""


@pytest.mark.parametrize(
    ("change", "methods", "expected_count"),
    [
        ({}, [MEAN, RIDGE], 0),
        ({"grid": {"snr": [0.5, 1, 2]}}, [MEAN, RIDGE], 6),
        ({"grid": {"snr": [2.0, 1]}, "batch_size": 1}, [RIDGE, MEAN | {"label": "Renamed"}], 0),
        ({"grid": {"signs": ["equal", "mixed"], "snr": [1, 2]}}, [MEAN, RIDGE], 12),
        ({"grid": {"snr": [2]}, "replicates": 2}, [RIDGE], 0),
        ({"replicates": 5}, [MEAN, RIDGE], 8),
        ({}, [MEAN, RIDGE, STRONG_RIDGE | {"label": "Strong"}], 6),
        ({}, [MEAN, RIDGE, RIDGE | {"label": "Copy"}], 0),
        ({}, [MEAN, STRONG_RIDGE], 6),
        ({"level": 0.9}, [MEAN, RIDGE], 12),
    ],
    ids=[
        "unchanged",
        "grid value",
        "reordered",
        "newly swept key",
        "subset",
        "replicates",
        "method",
        "copied method",
        "edited method",
        "level",
    ],
)
def test_changed_study_fits_only_what_is_new_and_equals_fresh_run(tmp_path, change, methods, expected_count):
    assert run_study(tmp_path / "extended", STUDY).new_fit_count == 12
    extended = run_study(tmp_path / "extended", STUDY | change, methods)
    assert extended.new_fit_count == expected_count
    fresh = run_study(tmp_path / "fresh", STUDY | change, methods, core_count=4)
    pd.testing.assert_frame_equal(extended.replicates, fresh.replicates, check_exact=True)


@pytest.mark.parametrize(
    ("old", "new", "expected_count", "expected_score"),
    [("[:, 0] * 1", "[:, 0] * 2", 6, 1), ("version = 1", "version = 2", 3, 1), ("return 1 +", "return 2 +", 0, 2)],
    ids=["generator", "estimator", "metric"],
)
def test_edit_in_shared_file_reruns_only_its_users(tmp_path, write_module, old, new, expected_count, expected_score):
    entry = SMALL_STUDY | {"generator": "user_code.generate", "params": {}, "metrics": {"mine": "user_code.score"}}
    methods = [MEAN, {"label": "Mine", "estimator": "user_code.Model"}]
    write_module(MODULE)
    run_study(tmp_path, entry, methods)
    write_module(MODULE.replace(old, new))
    run = run_study(tmp_path, entry, methods)
    assert run.new_fit_count == expected_count
    assert set(run.replicates["mine"]) == {expected_score}


def test_only_first_metric_needs_refit(tmp_path, write_module):
    write_module(MODULE)
    metrics = {"first": "user_code.score"}
    entries = [{}, metrics, metrics | {"second": "user_code.score"}, {}]
    assert [run_study(tmp_path, STUDY | {"metrics": entry}).new_fit_count for entry in entries] == [12, 12, 0, 0]


@pytest.mark.parametrize(("batch_size", "core_count", "expected_count"), [(None, 4, 4), (None, 64, 6), (2, 1, 3)])
def test_job_count_follows_cores_or_batch_size(tmp_path, batch_size, core_count, expected_count):
    entry = STUDY | ({"batch_size": batch_size} if batch_size else {})
    assert run_study(tmp_path, entry, core_count=core_count).new_job_count == expected_count


def test_file_rewritten_without_results_is_not_reused_for_metric(tmp_path, write_module):
    write_module(MODULE)
    entry = STUDY | {"metrics": {"mine": "user_code.score"}}
    run_study(tmp_path, entry)
    (path,) = tmp_path.glob("records/*.csv")
    pd.read_csv(path, dtype=str).assign(has_result=False).to_csv(path, index=False)
    assert run_study(tmp_path, entry).new_fit_count == 12


def test_data_differ_between_points_replicates_and_seeds(tmp_path):
    errors = [run_study(tmp_path, STUDY, [MEAN], seed=seed).replicates["test_error"] for seed in (1, 2)]
    assert pd.concat(errors).nunique() == 12
