"""The archives in which a study's steps store their results."""

import numpy as np
import pytest
from support.user_studies import round_trip_result

from designpriors import CopulaRegressorCV


def test_result_round_trips_exactly(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 2))
    result = {"parts": [{"values": values, "ok": np.True_}], "loss": [0.1 + 0.2, np.nan, np.inf], "name": "é\0"}
    np.testing.assert_equal(round_trip_result(tmp_path, result), result)


@pytest.mark.parametrize("value", [CopulaRegressorCV(), np.array([CopulaRegressorCV()])], ids=["object", "array"])
def test_result_rejects_values_that_need_pickle(tmp_path, value):
    with pytest.raises(ValueError, match="Object arrays"):
        round_trip_result(tmp_path, {"model": value})
