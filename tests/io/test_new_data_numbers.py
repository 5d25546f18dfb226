"""Numeric columns of a new file."""

import pandas as pd
import pytest
from support.data_files import write_labeled_file
from support.new_files import fit_study_model, predict_new_file, read_for_model

from designpriors import InputError, copula_glm


def test_numeric_labels_that_differ_from_their_codes_raise(tmp_path):
    model = copula_glm("y ~ dose", {"dose": [10, 20] * 6, "y": range(12)}, estimate="mode").as_model()
    path = write_labeled_file(tmp_path / "a.sav", pd.DataFrame({"dose": [1.0, 2.0]}), {"dose": {1: "10", 2: "20"}})
    with pytest.raises(InputError, match="labels its code 1"):
        predict_new_file(model, path)


@pytest.mark.parametrize(
    ("training_cells", "separator", "text", "expected"),
    [
        (["7.804", "12,5"], "\t", "x\tid\n7.804\ta\n", [7804]),
        (["7.804", "12,5"], "\t", "x\n7.804\n1,234\n", [7804, 1.234]),
        (["7.804", "12,5"], ";", "x;id\n0.25;a\n1.5;b\n", [0.25, 1.5]),
        (["7.804", "12,5"], ";", "x;id\n7.804;a\n0.25;b\n", "',' was expected"),
        (["7.804", "12,5"], ";", "x,id\n7.804,a\n", "does not show"),
        (["7,804", "12,5"], ";", "x,id\n7.804,a\n", [7.804]),
        (["7,804", "12,5"], ";", "x;id\n7,804;a\n", [7.804]),
        (["7,804", "12,5"], "\t", "x\tid\n7.804\ta\n", "does not show"),
        (['"7,804"', "12.5"], ",", 'x,id\n"7,804",a\n', [7804]),
        (["7.804", "12.5"], ",", "x;id\n7,804;a\n", "does not show"),
        (["7.804", "12.5"], ",", "x;id\n7,804;a\n0,5;b\n", [7.804, 0.5]),
        (["7.804", "12.5"], ",", 'x,id\n7.804,a\n"0,5",b\n', "'.' was expected"),
    ],
)
def test_ambiguous_number_is_read_by_training_mark_or_raises(tmp_path, training_cells, separator, text, expected):
    """`expected` is either the values or a part of the error message."""
    lines = [f"{cell}{separator}{index}\n" for index, cell in enumerate(training_cells * 15)]
    (tmp_path / "train.txt").write_text("".join([f"x{separator}y\n", *lines]))
    model = fit_study_model(tmp_path / "train.txt", "y ~ x")
    (tmp_path / "new.txt").write_text(text)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=f"row 2.*{expected}.*`decimal`"):
            read_for_model(model, tmp_path / "new.txt")
    else:
        assert read_for_model(model, tmp_path / "new.txt").table["x"].tolist() == expected
