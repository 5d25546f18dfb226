"""The tuning folds within a split's training rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.user_studies import OUTCOME_ROW_COUNT, prepare_outcome_study

from designpriors.studies.comparison.dataset import Dataset
from designpriors.studies.comparison.folds import make_inner_folds

pytestmark = pytest.mark.filterwarnings("error")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    row_count=st.integers(12, 60),
    fold_count=st.integers(2, 12),
    group_count=st.sampled_from([None, 4, 9]),
    family=st.sampled_from(["gaussian", "binomial"]),
)
def test_folds_partition_rows_and_keep_groups_whole(row_count, fold_count, group_count, family):
    groups = None if group_count is None else np.arange(row_count) * group_count // row_count
    y = np.arange(row_count) % 3 == 0
    data = Dataset(X=np.zeros((row_count, 1)), y=y, names=[], roles=np.empty(0), family=family, groups=groups)
    rows, folds = make_inner_folds(data, np.arange(1, row_count), fold_count, 0, 0)
    assert sorted(np.concatenate([rows[held_out] for _, held_out in folds])) == list(range(1, row_count))
    for training, held_out in folds:
        assert sorted([*training, *held_out]) == list(range(row_count - 1))
        if groups is not None:
            assert not set(groups[rows[training]]) & set(groups[rows[held_out]])


def test_survival_folds_balance_events(tmp_path):
    data = prepare_outcome_study(tmp_path, "Surv(days, fate) ~ . - status", success="dead").dataset
    rows, folds = make_inner_folds(data, np.arange(OUTCOME_ROW_COUNT), 7, 1, 0)
    event_counts = [data.y["event"][rows[held_out]].sum() for _, held_out in folds]
    assert np.ptp(event_counts) <= 1
