import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from designpriors import InputError
from designpriors.formulas.design import build_design


@pytest.mark.slow
@pytest.mark.parametrize(
    ("term", "compute_expected"),
    [
        ("I(x - x.mean())", lambda new, train: new.x - train.x.mean()),
        ("I(x > np.median(x))", lambda new, train: new.x > train.x.median()),
        ("I((x - min(x)) / (max(x) - min(x)))", lambda new, train: (new.x - train.x.min()) / np.ptp(train.x)),
        ("I(x / len(x) + z / z.shape[0] + k / k.size)", lambda new, train: (new.x + new.z + new.k) / 24),
        ("I(x - x.iloc[0])", lambda new, train: new.x - train.x[0]),
        ("I(x - x[g == 'a'].mean())", lambda new, train: new.x - train.x[train.g == "a"].mean()),
        ("x.clip(upper=x.quantile(0.9))", lambda new, train: np.minimum(new.x, train.x.quantile(0.9))),
        ("np.digitize(x, np.quantile(x, [0.5]))", lambda new, train: new.x >= train.x.median()),
        ("g.map(x.groupby(g).mean())", lambda new, train: new.g.map(train.groupby("g").x.mean())),
        ("I(center(x) * center(x))", lambda new, train: (new.x - train.x.mean()) ** 2),
        ("center(x / x.std())", lambda new, train: (new.x - train.x.mean()) / train.x.std()),
        ("x.map(lambda v: min(v, 1.5))", lambda new, train: np.minimum(new.x, 1.5)),
        ("I((g + '-1').str.split('-').str[0] == 'a')", lambda new, train: new.g == "a"),
        ("exp10(z)", lambda new, train: 10**new.z),
    ],
)
def test_summary_within_a_term_keeps_its_training_value(data, term, compute_expected):
    design = pickle.loads(pickle.dumps(build_design(f"y ~ {term}", data)))
    np.testing.assert_allclose(design.X[:, 1], compute_expected(data, data))
    new_data = data.assign(x=1.3 * data.x, z=data.z + 1).iloc[5:12]
    expected = compute_expected(new_data, data)
    X, _ = design.encode_rows(new_data)
    np.testing.assert_allclose(X[:, 1], expected)
    single_row, _ = design.encode_rows(new_data.iloc[[3]])
    np.testing.assert_allclose(single_row[:, 1], expected.iloc[3])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first_id", "dtype"), [(2 * 10**17, "int64"), (10**19, "uint64"), (10**25, object), (2 * 10**17, Decimal)]
)
@pytest.mark.parametrize("term", ["C(id)", "C(Q('id'), contr.treatment)", "C(id % 10)", "I(id == {0}) + I(id > {0})"])
def test_large_integers_stay_distinct(data, first_id, dtype, term):
    ids = [first_id + index % 3 for index in range(24)]
    data["id"] = list(map(Decimal, ids)) if dtype is Decimal else pd.Series(ids, dtype=dtype)
    design = build_design(f"y ~ {term.format(first_id + 1)}", data)
    np.testing.assert_array_equal(design.X[:3, 1:], [[0, 0], [1, 0], [0, 1]])
    X, _ = design.encode_rows(data.iloc[[2]])
    np.testing.assert_array_equal(X, [[1, 0, 1]])


def test_integer_factor_does_not_overflow_in_another_term(data):
    design = build_design("y ~ C(k) + I(k**50)", data)
    np.testing.assert_allclose(design.X[:, -1], data.k.astype(float) ** 50)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("log(g)", "cannot be computed"),
        ("I(x.mean())", "one value for each row"),
        ("np.random.rand(24)", "uses no column"),
    ],
)
def test_expression_without_a_value_for_each_row_raises(data, term, message):
    with pytest.raises(InputError, match=message):
        build_design(f"y ~ {term}", data)
