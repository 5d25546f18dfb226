import numpy as np
import pandas as pd
import pytest

from designpriors import InputError
from designpriors.formulas.design import build_design


def test_categories_keep_their_order_and_lose_unused_levels(data):
    data["g"] = pd.Categorical(data.g, categories=["c", "unused", "a", "b"])
    assert build_design("y ~ g", data).names == ["Intercept", "g[T.a]", "g[T.b]"]


def test_identifier_column_raises(data):
    with pytest.raises(InputError, match="'id' differs in every row"):
        build_design("y ~ .", data.assign(id=[f"p{index}" for index in range(24)]))


def test_only_factor_of_a_table_of_counts_is_not_an_identifier():
    counts = {"arm": ["a", "b", "c"], "y": [1, 2, 3], "n": [9, 9, 9]}
    assert build_design("y ~ arm", counts, trials="n").names == ["Intercept", "arm[T.b]", "arm[T.c]"]


def test_factor_with_too_many_levels_raises():
    with pytest.raises(InputError, match="1001 levels, and the limit is 1000"):
        build_design("y ~ C(k)", {"y": np.arange(1001.0), "k": np.arange(1001)})
