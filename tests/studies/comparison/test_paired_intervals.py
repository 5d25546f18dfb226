"""The intervals of paired differences, which determine the verdicts in the tables and the claims."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from designpriors.studies.comparison.paired import compare_over_splits, summarize_differences


def test_independent_differences_give_t_interval():
    values = np.random.default_rng(0).normal(1, 1, 15)
    difference = summarize_differences(values)
    assert (difference.low, difference.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert difference.verdict == "worse"
    assert summarize_differences(-values).verdict == "better"
    assert summarize_differences(values - 1).verdict == "tie"


def test_overlap_correction_controls_false_positive_rate():
    rng = np.random.default_rng(0)
    corrected_rejections = []
    naive_rejections = []
    for _ in range(100):
        row_losses = rng.exponential(size=(2, 90))
        split_losses = np.array([row_losses[:, rng.permutation(90)[:30]].mean(axis=1) for _ in range(100)])
        records = (
            pd.DataFrame(split_losses, columns=["A", "B"])
            .reset_index(names="split")
            .melt(id_vars="split", var_name="method", value_name="loss")
            .assign(n_train=60, n_test=30)
        )
        corrected_rejections.append(compare_over_splits(records, "A", "B").verdict != "tie")
        naive_rejections.append(summarize_differences(split_losses[:, 0] - split_losses[:, 1]).verdict != "tie")
    assert np.mean(corrected_rejections) < 0.12
    assert np.mean(naive_rejections) > 0.6
