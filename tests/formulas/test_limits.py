"""Limits on a formula's expansion and on the size of its design."""

import numpy as np
import pandas as pd
import pytest
from support.peak_memory import measure_peak_bytes

from designpriors import InputError, copula_glm, load
from designpriors.formulas.design import build_design

WIDE_DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 1001))).add_prefix("x")


def join_columns(column_count, operator=" + "):
    return operator.join(WIDE_DATA.columns[:column_count])


@pytest.mark.slow
@pytest.mark.parametrize(
    "terms",
    [
        ".**3",
        ".*.",
        f"({join_columns(30)})**30",
        join_columns(30, "*"),
        join_columns(11, ":"),
        f"I({join_columns(600)})",
        f"I({'-' * 400}x0)",
        "poly(x0, 10**6)",
        "bs(x0, df=10**7)",
        "cr(x0, 10**5)",
        ":".join(f"C(x{index})" for index in range(5)),
    ],
    ids=lambda terms: terms[:20],
)
def test_oversized_formula_raises(terms):
    with pytest.raises(InputError, match="limit"):
        build_design(f"x1000 ~ {terms}", WIDE_DATA)


@pytest.mark.slow
def test_long_sum_within_the_limit_is_fitted_and_saved(tmp_path):
    fit = copula_glm(f"x1000 ~ I({join_columns(250)})", WIDE_DATA, estimate="mode")
    fit.save(tmp_path / "model.npz")
    assert load(tmp_path / "model.npz").predict(WIDE_DATA).equals(fit.predict(WIDE_DATA))


def test_oversized_design_raises_before_allocation():
    row_indices = np.arange(20_000)
    data = pd.DataFrame({"a": row_indices % 200, "b": row_indices // 100, "y": row_indices / 7})

    def build_oversized_design():
        with pytest.raises(InputError, match=r"20,000 rows × 39,999 or more columns, and the limit"):
            build_design("y ~ C(a)*C(b)", data, exchangeable=True)

    assert measure_peak_bytes(build_oversized_design) < 100e6
