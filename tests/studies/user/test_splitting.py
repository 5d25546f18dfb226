"""How a study's settings divide its rows into training and test rows."""

import numpy as np
import pandas as pd
import pytest
from support.user_studies import NUMERIC_ROW_COUNT, prepare_numeric_study, prepare_outcome_study

from designpriors.errors import InputError
from designpriors.studies.comparison.dataset import TEST

ROW_INDICES = np.arange(NUMERIC_ROW_COUNT)
IMBALANCED_RESPONSE = {"y": ["yes"] * 20 + ["no"] * 60}


def test_random_splits_are_distinct_and_stratified(tmp_path):
    data = prepare_numeric_study(tmp_path, IMBALANCED_RESPONSE).dataset
    assert len(np.unique(data.roles, axis=0)) == 25
    for split in range(25):
        training_rows, test_rows = data.split(split)
        assert (len(training_rows), len(test_rows)) == (60, 20)
        assert data.y[test_rows].sum() == 5


def test_random_splits_depend_on_seed_and_not_on_split_count(tmp_path):
    def get_roles(**settings):
        return prepare_numeric_study(tmp_path, IMBALANCED_RESPONSE, **settings).dataset.roles

    roles = get_roles()
    np.testing.assert_array_equal(get_roles(splits=3), roles[:3])
    assert (get_roles(seed=2) != roles).any()


def test_survival_splits_are_stratified_by_event(tmp_path):
    data = prepare_outcome_study(tmp_path, "Surv(days, fate) ~ . - status", success="dead").dataset
    test_event_counts = (data.roles == TEST) @ data.y["event"].astype(int)
    assert np.abs(test_event_counts - data.y["event"].sum() / 4).max() <= 1


def test_groups_stay_whole_and_are_not_predictors(tmp_path):
    patients = np.array([f"p{index % 16}" for index in ROW_INDICES])
    data = prepare_numeric_study(tmp_path, {"patient": patients}, group="patient").dataset
    assert data.names == ["x"]
    patients_per_group = pd.crosstab(patients, data.groups).gt(0).sum()
    assert (patients_per_group == 1).all()
    for split in range(25):
        training_rows, test_rows = data.split(split)
        assert len(set(patients[test_rows])) == 4
        assert not set(patients[training_rows]) & set(patients[test_rows])


@pytest.mark.parametrize("as_dates", [False, True])
def test_time_split_holds_out_latest_rows_of_unsorted_file(tmp_path, as_dates):
    days = np.random.default_rng(0).permutation(NUMERIC_ROW_COUNT) // 2
    column = pd.to_datetime(days, unit="D") if as_dates else days
    study = prepare_numeric_study(tmp_path, {"day": column}, time="day")
    training_rows, test_rows = study.dataset.split(0)
    assert study.dataset.split_count == 1
    assert (days[training_rows].max(), days[test_rows].min()) == (29, 30)
    assert (np.diff(study.dataset.groups[np.argsort(days)]) >= 0).all()
    np.testing.assert_array_equal(study.units[test_rows], days[test_rows] - 30)


@pytest.mark.parametrize(
    ("column_name", "training_value", "test_value"),
    [("set", "Train", "test"), ("train", True, False), ("is_test", 0, 1), ("Train", "yes", "no")],
)
def test_split_column_defines_single_split(tmp_path, column_name, training_value, test_value):
    columns = {column_name: [training_value] * 50 + [test_value] * 30}
    data = prepare_numeric_study(tmp_path, columns, split=column_name).dataset
    assert data.names == ["x"]
    assert data.split_count == 1
    np.testing.assert_array_equal(data.split(0)[1], np.arange(50, 80))


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"g": ROW_INDICES % 8, "t": 1}, {"group": "g", "time": "t"}, "not both"),
        ({"t": "01/02/2024"}, {"time": "t"}, "row 2 has '01/02/2024'.*2024-01-31"),
        ({"s": [0, 1] * 40}, {"split": "s"}, "Write train or test"),
        ({"s": "train"}, {"split": "s"}, "some as test"),
        ({"s": ["train", "test"] * 40, "g": ROW_INDICES // 8}, {"split": "s", "group": "g"}, "divides a group"),
    ],
)
def test_invalid_split_settings_raise_with_file_name(tmp_path, columns, settings, message):
    with pytest.raises(InputError, match=rf"data\.csv: .*{message}"):
        prepare_numeric_study(tmp_path, columns, **settings)
