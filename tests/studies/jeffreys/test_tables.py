import numpy as np
import pytest

from designpriors.studies.jeffreys.tables import read_constants_table, read_models_table


def test_models_table_normalizes_probabilities_over_all_models(models_path):
    table = read_models_table([models_path])
    assert table["terms"].nunique() == 32
    assert table["probability"].sum() == pytest.approx(1)


def test_constants_table_joins_paper_values_by_setting(constants_path):
    table = read_constants_table([constants_path])
    np.testing.assert_array_equal(table["prior_paper"], [6.137, 6.131, np.nan])
