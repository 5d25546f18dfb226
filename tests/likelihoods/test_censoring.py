"""Survival times that differ by rounding error."""

import numpy as np
import pytest
from support.formula_data import simulate_patients

from designpriors import CopulaCoxRegressor
from designpriors.likelihoods.censoring import merge_near_ties


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_near_ties_are_merged_in_any_unit(unit):
    times = unit * np.array([0.3, 40.5 - 40.2, 0.1 + 0.2, 0.3001, 7.0])
    assert merge_near_ties(times).tolist() == [times[:3].min()] * 3 + times[3:].tolist()


def test_rounding_error_in_times_does_not_change_fit():
    data = simulate_patients(100)
    is_event = data["died"] > 0
    tenths = np.ceil(10 * data["time"])
    start = 400.0 + np.arange(len(data))
    exact_times = tenths / 10
    subtracted_times = (start + tenths) / 10 - start / 10
    curves = []
    for times in (exact_times, subtracted_times, np.float32(exact_times)):
        fit = CopulaCoxRegressor().fit(data[["x"]], np.rec.fromarrays([is_event, times]))
        assert len(fit.event_times_) == tenths[is_event].nunique()
        curves.append(fit.predict_survival_function(data[["x"]][:3], [0.1, 0.3, 0.7, 2]))
    np.testing.assert_allclose(curves[1:], [curves[0]] * 2, rtol=1e-9)
