import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from designpriors import jeffreys_glm, jeffreys_select

ROW_COUNT = 30


@pytest.mark.parametrize("fit_function", [jeffreys_glm, jeffreys_select])
def test_overdispersion_note_reports_pearson_ratio(fit_function):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=ROW_COUNT), "n": 100, "y": rng.binomial(100, rng.beta(2, 2, ROW_COUNT))})
    counts = np.column_stack([data["y"], data["n"] - data["y"]])
    reference = sm.GLM(counts, sm.add_constant(data["x"]), family=sm.families.Binomial()).fit()
    text = str(fit_function("y ~ x", data, trials="n"))
    reported_ratio = float(re.search(r"overdispersed: Pearson's χ² is ([\d.]+) times", text)[1])
    assert reported_ratio == pytest.approx(reference.pearson_chi2 / reference.df_resid, rel=0.03)


@pytest.mark.parametrize(("trials", "probability"), [(1, 0.3), (3, 0.05), (100, 0.5)])
def test_false_positive_rate_is_low_on_binomial_data(trials, probability):
    false_positive_count = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=ROW_COUNT)
        data = pd.DataFrame({"x": x, "n": trials, "y": rng.binomial(trials, probability, ROW_COUNT)})
        false_positive_count += len(jeffreys_glm("y ~ x", data, trials="n").describe_overdispersion())
    assert false_positive_count <= 4
