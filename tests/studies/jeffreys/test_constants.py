import numpy as np
from support.paper_studies import CONSTANTS_SETTINGS, assert_records_are_suffix

from designpriors.studies.jeffreys.constants import sample_constants
from designpriors.studies.records import read_records


def test_records_do_not_depend_on_batch(tmp_path, constants_path):
    sample_constants(records=tmp_path / "batch.csv", batch="1-2", **CONSTANTS_SETTINGS)
    assert_records_are_suffix(tmp_path / "batch.csv", constants_path)


def test_posterior_estimates_match_closed_form(constants_path):
    records = read_records(constants_path)
    assert (np.abs(records["posterior"] - records["posterior_exact"]) < 4 * records["posterior_se"]).all()
