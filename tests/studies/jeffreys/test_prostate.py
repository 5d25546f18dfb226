import pytest
import statsmodels.formula.api as smf
from support.paper_studies import MODEL_FIT_SETTINGS, assert_records_are_suffix

from designpriors.studies.jeffreys.cohorts import load_cohort
from designpriors.studies.jeffreys.prostate import fit_models
from designpriors.studies.jeffreys.tables import read_models_table
from designpriors.studies.records import read_records


def test_records_do_not_depend_on_batch(tmp_path, cohort_path, models_path):
    fit_models(data=cohort_path, records=tmp_path / "batch.csv", batch="29-31", **MODEL_FIT_SETTINGS)
    assert_records_are_suffix(tmp_path / "batch.csv", models_path)


def test_information_criteria_match_statsmodels(cohort_path, models_path):
    data = load_cohort(cohort_path).data
    for row in read_models_table([models_path])[::8].itertuples():
        expected = smf.logit(f"spread ~ {row.terms}", data).fit(disp=False)
        assert (row.aic, row.bic) == pytest.approx((expected.aic, expected.bic))


def test_best_model_is_most_probable_model(models_path, coefficients_path):
    best_terms = read_records(coefficients_path, text_columns=["terms"])["terms"][0]
    assert best_terms == read_models_table([models_path])["terms"][0]
