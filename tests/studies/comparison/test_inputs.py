"""The validation of the arguments of `compare`."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor
from support.comparison_data import X, Y

from designpriors import InputError, compare

pytestmark = pytest.mark.filterwarnings("error")

VALID_ARGUMENTS = {"methods": {"A": DecisionTreeRegressor()}, "X": X, "y": Y, "splits": 4, "progress": False}


@pytest.mark.parametrize(
    ("invalid_arguments", "message"),
    [
        ({"methods": [Ridge()]}, "dict of estimators"),
        ({"methods": {"A": Ridge}}, "must be an estimator"),
        ({"methods": {"No predictors": Ridge()}}, "name must be a string other than"),
        ({"X": X[:, 0]}, "rows and columns"),
        ({"y": Y[1:]}, "each of the 80 rows"),
        ({"y": np.r_[Y[:7], np.nan, Y[8:]]}, "missing value in row 7"),
        ({"y": np.r_[Y[1:], np.inf]}, "finite numbers"),
        ({"y": np.ones(80)}, "only one value"),
        ({"y": ["a"] * 79 + ["b"]}, "'b' is too rare"),
        ({"family": "binomial"}, "two values"),
        ({"groups": np.arange(80) % 2}, "fewer than two groups"),
        ({"splits": 1}, "splits"),
    ],
)
def test_invalid_argument_raises_input_error(invalid_arguments, message):
    with pytest.raises(InputError, match=message):
        compare(**(VALID_ARGUMENTS | invalid_arguments))
