"""A new file is read by the model's schema, so that a row's prediction does not depend on the other rows."""

from functools import partial

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.data_files import write_labeled_file
from support.new_files import fit_study_model, predict_new_file

from designpriors import copula_glm

SMOKING_LABELS = {1: "Never", 2: "Former", 3: "Current"}


def write_with_smoking_codes(table, path):
    """Write an SPSS or Stata file in which `smoking` is stored as codes. The code 9 has no label."""
    codes = {"Never": 1.0, "Former": 2.0, "Current": 3.0, "9": 9.0}
    coded_table = table.assign(smoking=table["smoking"].map(codes).astype(float))
    write_labeled_file(path, coded_table, {"smoking": SMOKING_LABELS})


WRITER_BY_FILE_NAME = {
    "a.csv": partial(pd.DataFrame.to_csv, index=False),
    "a.csv.gz": partial(pd.DataFrame.to_csv, index=False, float_format="%.3f"),
    "a.tsv": partial(pd.DataFrame.to_csv, index=False, sep="\t", encoding="utf-16"),
    "semicolons.csv": partial(pd.DataFrame.to_csv, index=False, sep=";", decimal=",", encoding="cp1252"),
    "a.xlsx": partial(pd.DataFrame.to_excel, index=False),
    "a.parquet": lambda table, path: table.astype({"dose": "float32", "region": "category"}).to_parquet(path),
    "a.sav": write_with_smoking_codes,
    "a.dta": write_with_smoking_codes,
    "a.xpt": lambda table, path: pyreadstat.write_xport(table, str(path)),
}
TRAINING_VALUES = {
    "dose": [0.7, 1.234, 7804.0, -0.25, np.nan],
    "region": ["NA", "Süd", "01", "1.10", "yes", "Average"],
    "smoking": list(SMOKING_LABELS.values()),
    "stage": [1, 2.5],
}
NEW_VALUES = {
    "dose": TRAINING_VALUES["dose"],
    "region": [*TRAINING_VALUES["region"], "unseen", None],
    "smoking": [*TRAINING_VALUES["smoking"], "9", None],
    "stage": [1.0, 2.5, 4.0, np.nan],
}
ROW_STRATEGY = st.fixed_dictionaries({name: st.sampled_from(values) for name, values in NEW_VALUES.items()})


@pytest.fixture(scope="module")
def imputing_model():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({name: rng.choice(values, 200) for name, values in TRAINING_VALUES.items()})
    data["y"] = rng.normal(size=200)
    formula = "y ~ dose + I(dose >= 0.7) + C(region) + I(smoking == 'Current') + C(stage)"
    return copula_glm(formula, data, estimate="mode", impute=True, rates=[0.1]).as_model()


@pytest.mark.slow
@pytest.mark.parametrize("file_name", WRITER_BY_FILE_NAME)
@settings(max_examples=20, deadline=None, derandomize=True)
@given(rows=st.lists(ROW_STRATEGY, min_size=2, max_size=5), unseen_levels=st.sampled_from(["refuse", "average"]))
def test_prediction_is_independent_of_other_rows(imputing_model, tmp_path_factory, file_name, rows, unseen_levels):
    path = tmp_path_factory.mktemp("rows") / file_name
    table = pd.DataFrame(rows).astype({"dose": float, "stage": float, "region": object, "smoking": object})
    # Between semicolons, 1,234 is ambiguous unless the file has another number that shows the mark.
    reader_settings = {"decimal": ","} if file_name == "semicolons.csv" else {}

    def predict_through_file(subtable):
        WRITER_BY_FILE_NAME[file_name](subtable.reset_index(drop=True), path)
        return predict_new_file(imputing_model, path, unseen_levels, **reader_settings)

    batch_results = predict_through_file(table)
    assert len(batch_results) == len(table)
    for index, row in enumerate(rows):
        single_row = table[index : index + 1]
        row_result = predict_through_file(single_row)
        assert row_result["reason"].fillna("").item() == batch_results["reason"].fillna("")[index]
        np.testing.assert_allclose(row_result["prediction"], batch_results["prediction"][index], rtol=1e-9)
        has_unseen_level = row["region"] == "unseen" or row["stage"] == 4
        if row["smoking"] == "9" or (has_unseen_level and unseen_levels == "refuse"):
            assert "unseen level" in row_result["reason"].item()
        else:
            expected = imputing_model.predict(single_row, unseen_levels=unseen_levels)
            np.testing.assert_allclose(row_result["prediction"], expected, rtol=1e-6)


def test_training_encoding_applies_to_file_that_is_not_utf8(tmp_path):
    table = pd.DataFrame({"town": ["Łódź", "Kraków"] * 15, "y": range(30)})
    table.to_csv(tmp_path / "train.csv", index=False, encoding="cp1250")
    model = fit_study_model(tmp_path / "train.csv", "y ~ town", encoding="cp1250")
    for encoding in ("cp1250", "utf-8"):
        table[:2].to_csv(tmp_path / "new.csv", index=False, encoding=encoding)
        np.testing.assert_allclose(predict_new_file(model, tmp_path / "new.csv")["prediction"], [14, 15], atol=1e-3)


@pytest.mark.parametrize(
    ("text", "is_predicted"),
    [
        ('x\n1\n""\n3\n', [True, False, True]),
        ("x\n\n1\n\n", [False, True, False]),
        ("id,x\n,\na,1\n\n \nb,2\n,\n\n\n", [False, True, False, False, True, False]),
        ("Title\n\nid,x\n,\n", [False]),
        ('"x"\n"1" 0.5\n"2" NA\n', [True, False]),
        ("x\n0,5\n1,5\n", [True, True]),
    ],
)
def test_every_input_row_gets_an_output_row(tmp_path, text, is_predicted):
    model = copula_glm("y ~ x", {"x": range(12), "y": range(12)}, estimate="mode").as_model()
    (tmp_path / "new.csv").write_text(text)
    actual = predict_new_file(model, tmp_path / "new.csv")
    assert actual["prediction"].notna().tolist() == is_predicted
    assert actual["reason"].isna().tolist() == is_predicted
