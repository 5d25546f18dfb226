"""Codes and value labels in a new file."""

import numpy as np
import pandas as pd
import pytest
from support.data_files import write_labeled_file
from support.new_files import fit_study_model, predict_new_file

PAIN_LABELS = {1: "None", 5: "Worst"}


@pytest.fixture
def labeled_model(tmp_path):
    """A model of y = 10 × the code of `job` + `pain`, fitted to an SPSS file."""
    table = pd.DataFrame({"job": [1.0, 2, 3, 8] * 15, "pain": [1.0, 3, 5, 5, 99] * 12})
    table["y"] = 10 * table["job"] + table["pain"]
    labels = {"job": {1: "Clerk", 2: "Other", 3: "Other", 8: "Refused"}, "pain": PAIN_LABELS}
    path = write_labeled_file(tmp_path / "train.sav", table, labels, missing_ranges={"pain": [99]})
    return fit_study_model(path, "y ~ job + pain", missing=["Refused"])


def test_codes_in_text_file_are_read_by_training_labels(labeled_model, tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("job,pain\n3,1\nClerk,3\n8,1\n1,99\n7,1\n")
    actual = predict_new_file(labeled_model, path)
    np.testing.assert_allclose(actual["prediction"], [31, 13, np.nan, np.nan, np.nan], atol=1e-3)
    assert actual["reason"][2:].tolist() == ["no value for job", "no value for pain", "job has the unseen level 7"]
    assert predict_new_file(labeled_model, path, missing=["Other (3)"])["reason"][0] == "no value for job"


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
def test_labels_of_new_file_take_precedence_over_its_codes(labeled_model, tmp_path, suffix):
    table = pd.DataFrame({"job": [1.0, 3.0, 2.0], "pain": [1.0, 5.0, 5.0]})
    for job_labels, expected in [
        ({1: "Clerk", 3: "Other"}, [11, 35, 25]),  # Consistent with the training file.
        ({1: "Pilot", 3: "Clerk"}, [np.nan, 15, np.nan]),  # Another code book.
    ]:
        path = write_labeled_file(tmp_path / f"new{suffix}", table, {"job": job_labels, "pain": PAIN_LABELS})
        np.testing.assert_allclose(predict_new_file(labeled_model, path)["prediction"], expected, atol=1e-3)
