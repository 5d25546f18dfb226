import numpy as np

from designpriors.formulas.design import build_design
from designpriors.formulas.notes import describe_missing_values


def test_imputation_is_suggested_if_over_a_tenth_of_the_rows_are_dropped_for_predictors(data):
    data.loc[[0, 1], "x"] = np.nan
    assert describe_missing_values(build_design("y ~ x", data)) == []
    data.loc[2, "x"] = np.nan
    assert "impute=True" in describe_missing_values(build_design("y ~ x", data))[0]
    assert describe_missing_values(build_design("x ~ y", data)) == []
