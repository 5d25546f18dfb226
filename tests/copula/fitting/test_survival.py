from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from support.copula_oracle import make_outcome_data
from support.estimator_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors import CopulaCoxRegressor, InputError
from designpriors.likelihoods.concordance import compute_concordance

pytestmark = FAIL_ON_NUMERICAL_WARNINGS

X_SMALL = [[0], [1], [3], [2]]
Y_WITH_TIES = [[1, 2], [1, 2], [0, 2], [1, 5]]


def test_survival_function_matches_statsmodels_without_ties():
    X, y, offset = make_outcome_data("cox", 60, 3, 0.5, 7)
    y.time += np.arange(60) / 100
    strata = np.resize(["north", "south"], 60)
    fit = CopulaCoxRegressor(0).fit(X + 1e4, y, strata=strata)
    reference = sm.PHReg(y.time, X, y.event, strata=strata).fit()
    # statsmodels gives the cumulative hazard just before each time.
    times, cumulative_hazards, _ = reference.baseline_cumulative_hazard[1]
    expected = np.exp(-np.outer(np.exp(X[:4] @ reference.params + offset[:4]), cumulative_hazards))

    curves = fit.predict_survival_function(X[:4] + 1e4, times - 1e-6, offset=offset[:4], strata=["south"] * 4)
    assert curves == pytest.approx(expected, abs=1e-7)
    assert fit.predict_survival_function(X, strata=strata).shape == (60, y.event.sum())


@pytest.mark.parametrize(
    ("fitted_strata", "new_strata", "message"),
    [
        (["north", "south"] * 2, ["west"], "'west' was not in the training rows"),
        (["north", "south"] * 2, None, "strata is required"),
        (None, ["north"], "strata must be None"),
    ],
)
def test_survival_function_raises_on_mismatched_strata(fitted_strata, new_strata, message):
    fit = CopulaCoxRegressor().fit(X_SMALL, Y_WITH_TIES, strata=fitted_strata)
    with pytest.raises(InputError, match=message):
        fit.predict_survival_function([[1]], strata=new_strata)


def test_null_model_survival_function_follows_efron_at_ties():
    fit = CopulaCoxRegressor(1e6).fit(X_SMALL, Y_WITH_TIES)
    cumulative_hazards = np.array([0, 1 / 4 + 1 / 3, 1 / 4 + 1 / 3 + 1])
    assert fit.predict_survival_function([[9]], [1.9, 2, 5])[0] == pytest.approx(np.exp(-cumulative_hazards))


def test_every_form_of_survival_response_gives_same_fit():
    X, y, _ = make_outcome_data("cox", 30, 2, 0, 8)
    expected = CopulaCoxRegressor().fit(X, y).coef_
    frame = pd.DataFrame({"days": y.time, "dead": y.event})
    for response in frame, frame.to_records(index=False), frame.to_numpy(float)[:, ::-1], y.tolist():
        assert np.array_equal(CopulaCoxRegressor().fit(X, response).coef_, expected)


class SurvivalRow(NamedTuple):
    time: int
    event: int
    stratum: int
    risk: int
    weight: int


SURVIVAL_ROWS = st.builds(
    SurvivalRow,
    time=st.integers(0, 3),
    event=st.integers(0, 1),
    stratum=st.integers(0, 2),
    risk=st.integers(0, 3),
    weight=st.integers(0, 2),
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(SURVIVAL_ROWS, min_size=1, max_size=15))
def test_concordance_counts_every_comparable_pair(rows):
    concordant_weight = 0
    comparable_weight = 0
    for first, second in permutations(rows, 2):
        second_survives_longer = second.time > first.time or (second.time == first.time and not second.event)
        if first.event and first.stratum == second.stratum and second_survives_longer:
            pair_weight = first.weight * second.weight
            comparable_weight += pair_weight
            concordant_weight += pair_weight * (np.sign(first.risk - second.risk) + 1) / 2
    expected = concordant_weight / comparable_weight if comparable_weight else np.nan
    table = np.array(rows, float)
    assert compute_concordance(table[:, :3], table[:, 3], table[:, 4]) == pytest.approx(expected, nan_ok=True)
