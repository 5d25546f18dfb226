import numpy as np
import pandas as pd
import pytest

from designpriors import InputError
from designpriors.formulas.design import build_design


@pytest.mark.parametrize(
    ("levels", "success", "expected_label"),
    [
        ([0, 1], None, "1"),
        ([0.0, 1.0], None, "1"),
        ([False, True], None, "True"),
        (["no", "yes"], None, "yes"),
        (["FALSE", "TRUE"], None, "TRUE"),
        (["No", "Yes", " NO", "yes "], None, "Yes"),
        (["control", "case"], "case", "case"),
        ([1, 2], 2, "2"),
        ([1, 2], "2", "2"),
        ([1, 0], 0, "0"),
        (["yes", "no"], False, "no"),
        (["None", "NA"], "NA", "NA"),
    ],
)
@pytest.mark.parametrize("dtype", [None, object, "category"])
def test_all_spellings_give_the_same_encoding(data, levels, success, expected_label, dtype):
    column = pd.Series(levels * (24 // len(levels)), dtype=dtype)
    design = build_design("r ~ x", data.assign(r=column), success=success)
    assert design.is_binary
    assert design.success == expected_label
    np.testing.assert_array_equal(design.y, data.y)


@pytest.mark.parametrize(
    "levels", [["1.1", "1.10"], ["1", "01"], ["a", "A"], [10**17, 10**17 + 1], [str(10**17), str(10**17 + 1)]]
)
def test_similar_labels_stay_distinct(data, levels):
    for success_index, success in enumerate(levels):
        design = build_design("r ~ x", data.assign(r=levels * 12), success=success)
        assert design.success == str(success)
        np.testing.assert_array_equal(design.y, data.y == success_index)


def test_boolean_response_may_have_no_success(data):
    assert not build_design("y ~ z", data.assign(y="no")).y.any()
    assert build_design("y ~ z", data.assign(y=0)).success == "1"


@pytest.mark.parametrize(
    ("formula", "columns", "options", "message"),
    [
        ("y ~ x", {"y": [1, 2] * 12}, {}, "'1', '2'.*`success`"),
        ("y ~ x", {"y": ["case", "control"] * 12}, {}, "'case', 'control'.*`success`"),
        ("y ~ x", {}, {"success": "case"}, "`success` is 'case'.*'0', '1'"),
        ("g ~ x", {}, {"binomial": True}, "'g' has 3 classes"),
        ("k ~ x", {}, {"binomial": True}, "3 classes.*`trials`"),
        ("y ~ x", {"y": ["01", "1", "2"] * 8}, {"success": "1", "binomial": True}, "3 classes"),
        ("y ~ x", {"y": ["01", "1", "2"] * 8}, {"success": "1"}, "3 classes"),
    ],
)
def test_invalid_binary_response_raises(data, formula, columns, options, message):
    with pytest.raises(InputError, match=message):
        build_design(formula, data.assign(**columns), **options)
