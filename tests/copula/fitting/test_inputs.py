import numpy as np
import pytest
from support.copula_oracle import make_correlated_data
from support.estimator_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors import CopulaClassifierCV, CopulaRegressorCV, InputError, copula_path

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rates": [1, -1]}, "rates must not be negative"),
        ({"n_rates": 0}, "n_rates"),
        ({"marginal": "cauchy"}, "marginal must be one of"),
        ({"marginal": "elastic_net", "l1_ratio": 2}, "l1_ratio"),
        ({"shrinkage": "1e-3"}, "shrinkage"),
        ({"shrinkage": 0}, "singular"),
        ({"noise_variance": 0}, "noise_variance"),
        ({"correlation": np.eye(2)}, "3 × 3"),
        ({"penalty_factor": [1, 1]}, "penalty_factor has 2 values"),
        ({"sample_weight": -np.ones(20)}, "sample_weight must not be negative"),
        ({"family": "binomial"}, "0 or 1"),
        ({"solver": "lbfgs"}, "solver"),
    ],
)
def test_error_names_invalid_setting(settings, message):
    X, y = make_correlated_data(20, 2, 0.5, 7)
    with pytest.raises(InputError, match=message):
        copula_path(X[:, [0, 1, 1]], y, **settings)


@pytest.mark.parametrize(
    ("family", "y", "row_arguments", "message"),
    [
        ("poisson", [1, 2, -1, 0], {}, "not be negative, but y holds -1 at row 2"),
        ("poisson", [0, 0, 0, 0], {}, "only counts of zero"),
        ("poisson", [1, 2, 1, 0], {"offset": [1, 2]}, "one value for each of the 4 rows"),
        ("poisson", [1, 2, 1, 0], {"offset": [0, -np.inf, 0, 0]}, "offset holds NaN or infinity at row 1"),
        ("poisson", [1, 2, 1, 0], {"offset": [10, 5000, 30, 800]}, r"log\(exposure\)"),
        ("poisson", [1, 2, 1, 0], {"strata": [1, 1, 2, 2]}, 'strata requires a survival family, such as family="cox"'),
        ("multinomial", list("aaaa"), {}, "only one class"),
        ("multinomial", list("abca"), {"offset": [0, 0, 0, 0]}, "each of the 3 classes"),
        ("multinomial", list("abca"), {"sample_weight": [1, 1, 0, 1]}, "only 2 of the 3 classes"),
        ("cox", [3, 1, 2, 4], {}, r"\(event, time\)"),
        ("cox", [[1, 3], [1, 0], [0, 2], [1, 4]], {}, "positive, but y holds 0 at row 1"),
        ("cox", [[1, 3], [2, 5], [1, 2], [2, 4]], {}, "holds 2 at row 1"),
        ("cox", [[1, 3], [1, np.nan], [0, 2], [1, 4]], {}, "NaN or infinity at row 1"),
        ("cox", [[0, 3], [0, 5], [0, 2], [0, 4]], {}, "no events"),
        ("cox", [[1, 3], [1, 5], [0, 2], [1, 4]], {"strata": ["a", None, "a", "b"]}, "no label at row 1"),
    ],
)
def test_error_describes_invalid_response_or_row_argument(family, y, row_arguments, message):
    with pytest.raises(InputError, match=message):
        copula_path([[0], [1], [3], [2]], y, family=family, **row_arguments)


@pytest.mark.parametrize("estimator_class", [CopulaRegressorCV, CopulaClassifierCV])
@pytest.mark.parametrize("total_weight", [1, 1e-9, 20])
def test_weights_with_mean_below_one_are_rescaled(estimator_class, total_weight):
    X, y = make_correlated_data(60, 6, 0.7, 7, estimator_class is CopulaClassifierCV)
    weights = np.resize([0.5, 1.5, 1, 0], 60)
    expected = estimator_class(cv=3).fit(X, y, weights).coef_
    fit = estimator_class(cv=3).fit(X, y, weights * total_weight / weights.sum())
    assert fit.coef_ == pytest.approx(expected, rel=1e-5)
