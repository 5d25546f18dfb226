"""What a generator may return, and the messages for what it may not."""

import numpy as np
import pytest
from support.simulation_runner import MEAN, RIDGE, SMALL_STUDY, run_study

from designpriors import InputError

GENERATOR = """
import numpy as np, pandas as pd
from designpriors import SimulatedData

def generate(n_samples, random_state, width):
    X = np.random.default_rng(random_state).normal(size=(n_samples, width))
    y = X[:, 0] + X[:, 1]
    if width == 2:
        return X, y
    {}
"""
STUDY = SMALL_STUDY | {"generator": "user_code.generate", "params": {}, "grid": {"width": [2, 3]}}


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("raise KeyError('absent')", "KeyError: 'absent'"),
        ("raise SystemExit(0)", "SystemExit"),
        ("return None", "got a NoneType"),
        ("return X, y, y, y", "got a tuple of 4 items"),
        ("return X[1:], y[1:]", "X has 29 rows, but n_samples is 30"),
        ("return X, y[1:]", "y has 29 rows"),
        ("return y, y", r"X must be a non-empty 2-dimensional array; got shape \(30,\)"),
        ("return X, X", "y must have one value per row"),
        ("return X * np.nan, y", "X holds NaN or infinity at row 0"),
        ("return X, np.append(y[1:], np.inf)", "y holds NaN or infinity at row 29"),
        ("return X, y, [1, 1]", r"coef has the shape \(2,\), but X has 3 columns"),
        ("return X, y, [1, 1, np.nan]", "coef holds NaN"),
        ("return pd.DataFrame(X).assign(site='a'), y", "Column 'site' of X does not hold numbers"),
        ("return SimulatedData(X, y, mean=y[1:])", "mean has 29 rows"),
        ("return SimulatedData(X, y, groups=y * np.nan)", "groups must have a label"),
    ],
)
def test_invalid_generator_is_named_with_grid_point(tmp_path, write_module, statement, reason):
    write_module(GENERATOR.format(statement))
    with pytest.raises(InputError, match=f"trial: The generator user_code.generate .* grid point width=3, .*{reason}"):
        run_study(tmp_path, STUDY)


def test_response_outside_family_is_refused(tmp_path):
    entry = SMALL_STUDY | {"generator": "sklearn.datasets.make_blobs", "family": "binomial"}
    with pytest.raises(InputError, match="y has 3 classes, but the study's family is binomial"):
        run_study(tmp_path, entry)


def test_generator_that_ignores_seed_is_detected(tmp_path, write_module):
    write_module(GENERATOR.format("return X, y + np.random.default_rng().normal(size=n_samples)"))
    run_study(tmp_path, STUDY, [MEAN])
    with pytest.raises(InputError, match=r"different data for the same random_state at the grid point width=3"):
        run_study(tmp_path, STUDY, [MEAN, RIDGE])


@pytest.mark.parametrize("bias", [0, 100])
def test_make_regression_gives_model_error_with_or_without_intercept(tmp_path, bias):
    params = {"n_features": 3, "coef": True, "noise": 1, "bias": bias}
    entry = {"generator": "sklearn.datasets.make_regression", "params": params, "replicates": 20}
    least_squares = {"label": "OLS", "estimator": "sklearn.linear_model.LinearRegression"}
    errors = run_study(tmp_path, entry, [least_squares]).replicates["model_error"]
    assert errors.mean() == pytest.approx(4 / 100, abs=3 * errors.sem())


def test_text_labels_and_frames_are_accepted(tmp_path, write_module):
    write_module(
        GENERATOR.replace("width == 2", "False").format("return pd.DataFrame(X), pd.Series(np.where(y > 0, 'a', 'b'))")
        + "def count_classes(fit, data): return len(set(fit.classes) & set(data.y))"
    )
    entry = STUDY | {"family": "binomial", "metrics": {"classes": "user_code.count_classes"}}
    method = {"label": "Logistic", "estimator": "sklearn.linear_model.LogisticRegression"}
    replicates = run_study(tmp_path, entry, [method]).replicates
    assert (replicates["test_error"] < np.log(2)).all()
    assert replicates["classes"].max() == 2
