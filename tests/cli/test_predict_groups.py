"""`designpriors predict` for a model with group terms, from the training file to the output file."""

from dataclasses import replace

import pandas as pd
import pyreadstat
import pytest
from support.group_models import make_model, patch_predictor

from designpriors.cli.predict import predict_file
from designpriors.formulas import encoder as encoder_module
from designpriors.formulas.file_schema import FileSchema
from designpriors.io.design import build_file_design
from designpriors.io.reading import read_file


@pytest.fixture
def predict_codes(tmp_path, monkeypatch):
    """A function that saves a model of a training file, and returns the output for a new file as text.

    Each file is a path or the content of a CSV file. The predictions are the codes of the last group term.
    """
    patch_predictor(monkeypatch)
    monkeypatch.setattr(encoder_module, "_MAX_CHUNK_ROWS", 2)

    def write_csv(name, content):
        if not isinstance(content, str):
            return content
        (tmp_path / name).write_text(content)
        return tmp_path / name

    def predict_codes(formula, training_file, new_file):
        file = read_file(write_csv("train.csv", training_file), {})
        design = build_file_design(file, {"formula": formula}, allow_groups=True).design
        schema = FileSchema({name: file.describe_column(name) for name in design.encoder.used_columns})
        make_model(replace(design, schema=schema)).save(tmp_path / "model.npz")
        predict_file(tmp_path / "model.npz", write_csv("new.csv", new_file), tmp_path / "out.csv")
        output = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
        return output.assign(prediction=pd.to_numeric(output["prediction"]))

    return predict_codes


def format_table(labels):
    return "y,x,site\n" + "".join(f"{index}.5,{index},{label}\n" for index, label in enumerate(labels))


@pytest.mark.parametrize(
    ("training_labels", "new_labels", "expected_codes"),
    [
        (["7", "8", "9"], ["8.0", "7", "new", "", "10", "9"], [1, 0, -1, -1, -1, 2]),
        (["007", "7", "12"], ["7", "007", "07", "12"], [1, 0, -1, 2]),
        (["1.1", "1.10", "2"], ["1.10", "1.1"], [1, 0]),
        (["1", "2", "3b"], ["2", "1"], [1, 0]),
        (["Leeds", "York", "Hull"], ["YORK", "3", "Leeds"], [1, -1, 0]),
        (["aB", "Ab", "c"], ["Ab", "aB", "ab"], [1, 0, -1]),
        (["no", "yes", "no"], ["TRUE", "0"], [1, 0]),
        (["2024-01-31", "2024-02-01", "2024-02-02"], ["2024-02-01T00:00:00", "2024-01-31"], [1, 0]),
    ],
)
def test_labels_are_matched_as_levels_are(predict_codes, training_labels, new_labels, expected_codes):
    output = predict_codes("y ~ . + (1 | site)", format_table(training_labels), format_table(new_labels))
    assert output["prediction"].tolist() == expected_codes
    assert output["new_group"].tolist() == ["site" if code == -1 else "" for code in expected_codes]


def test_summary_counts_the_predicted_rows_in_new_groups(predict_codes, capsys):
    new_file = "x,Site\n1,002\n,009\n1,009\n1,001\n1,\n"
    output = predict_codes("y ~ x + (1 | site)", format_table(["001", "002", "001"]), new_file)
    assert output["prediction"].fillna(99).tolist() == [1, 99, -1, 0, -1]
    assert output["Site"].tolist() == ["002", "009", "009", "001", ""]
    summary = capsys.readouterr().err
    assert "In a new group: 2, such as row 3 (site)." in summary
    assert "lacks" not in summary


@pytest.mark.parametrize("formula", ["y ~ x + (1 | site)", "y ~ (1 | site)"])
def test_absent_grouping_column_is_reported(predict_codes, capsys, formula):
    output = predict_codes(formula, format_table("aba"), "x\n1\n2\n3\n")
    assert output["prediction"].tolist() == [-1, -1, -1]
    summary = capsys.readouterr().err
    assert "lacks the grouping column 'site'" in summary
    assert "In a new group: 3," in summary


def test_file_may_have_only_the_grouping_column(predict_codes):
    output = predict_codes("y ~ (1 | site)", format_table(["St Ann", "St Bee", "St Ann"]), "site\nSt Bee\nSt Ann\n")
    assert output["prediction"].tolist() == [1, 0]


def test_grouping_column_may_also_be_a_predictor(predict_codes):
    output = predict_codes("y ~ site + (1 | site)", format_table(["01", "02", "01"]), format_table(["2", "3", "01"]))
    assert output["prediction"].tolist() == [1, -1, 0]


def test_codes_are_read_by_the_training_file_value_labels(predict_codes, tmp_path):
    table = pd.DataFrame({"y": [0.5, 1.5, 2.5], "site": [5.0, 3.0, 5.0]})
    pyreadstat.write_sav(table, tmp_path / "train.sav", variable_value_labels={"site": {3: "Leeds", 5: "York"}})
    output = predict_codes("y ~ (1 | site)", tmp_path / "train.sav", format_table(["3", "York", "4"]))
    assert output["prediction"].tolist() == [1, 0, -1]


def test_typed_dates_match_the_text_of_the_training_file(predict_codes, tmp_path):
    pd.DataFrame({"site": pd.to_datetime(["2024-02-01", None, "2024-01-31"])}).to_parquet(tmp_path / "new.parquet")
    training_file = format_table(["2024-01-31", "2024-02-01", "2024-01-31"])
    assert predict_codes("y ~ (1 | site)", training_file, tmp_path / "new.parquet")["prediction"].tolist() == [1, -1, 0]
