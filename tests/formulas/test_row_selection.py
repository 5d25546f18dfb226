import numpy as np
import pandas as pd
import pytest

from designpriors import InputError
from designpriors.formulas.design import build_design


def test_incomplete_rows_are_dropped_before_levels_and_transforms_are_learnt(data):
    data.loc[1, "x"] = np.nan
    data.loc[1, "g"] = "only here"
    data.loc[5, "g"] = None
    data.loc[9, "k"] = np.nan  # The formula does not use k.
    data.index = [0] * 24
    original = data.copy()
    design = build_design("y ~ center(x) + g", data)
    assert design.dropped_row_count == 2
    assert sorted(set(range(24)) - set(design.row_indices)) == [1, 5]
    assert design.names == ["Intercept", "center(x)", "g[T.b]", "g[T.c]"]
    assert design.X[:, 1].mean() == pytest.approx(0, abs=1e-12)
    pd.testing.assert_frame_equal(data, original)


def test_rows_with_zero_trials_are_dropped(data):
    design = build_design("y ~ x", data.assign(n=[0] + [2] * 23), trials="n")
    assert design.dropped_row_count == 1
    assert design.row_indices[0] == 1
    assert len(design.X) == len(design.y) == 23


def test_imputation_uses_the_training_mean_of_each_design_column(data):
    data.loc[[0, 5], "x"] = np.nan
    data.loc[[5, 7], "g"] = None
    data.loc[9, "y"] = np.nan
    design = build_design("y ~ log(x) + g + z", data, impute=True)
    training_rows = data.drop(index=9)
    log_x_mean = np.log(training_rows["x"]).mean()
    level_means = training_rows["g"].value_counts(normalize=True)[["b", "c"]].tolist()
    assert design.dropped_row_count == 1
    np.testing.assert_allclose(design.X[5], [1, log_x_mean, *level_means, data["z"][5]])
    X, _ = design.encode_rows(pd.DataFrame({"x": [np.nan, 50.0], "g": None, "z": 0.0}))
    np.testing.assert_allclose(X, [[1, log_x_mean, *level_means, 0], [1, np.log(50), *level_means, 0]])


def test_table_without_complete_rows_raises(data):
    with pytest.raises(InputError, match=r"No row.*'x' is missing in 24 of 24"):
        build_design("y ~ x", data.assign(x=np.nan))


def test_empty_table_raises(data):
    with pytest.raises(InputError, match="no rows"):
        build_design("y ~ .", data.iloc[:0])
