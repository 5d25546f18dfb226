"""Designs built from a file with value labels."""

import pytest
from support.data_files import write_labeled_file

from designpriors.errors import InputError
from designpriors.io.design import build_file_design
from designpriors.io.reading import read_file


def test_lowest_code_is_the_reference_and_yes_is_success(tmp_path):
    file = read_file(write_labeled_file(tmp_path / "a.sav", missing_ranges={"arm": [99]}), {})
    design = build_file_design(file, {"formula": "ill ~ arm"}).design
    assert design.names[1:] == ["arm[T.Low]", "arm[T.High]"]
    assert design.y.tolist() == [1, 0, 0, 0, 1]


def test_unknown_column_in_codes_setting_raises(tmp_path):
    settings = {"formula": "y ~ arm", "codes": ["Arm"]}
    file = read_file(write_labeled_file(tmp_path / "a.sav", missing_ranges={"arm": [99]}), settings)
    with pytest.raises(InputError, match=r"`codes`.*'Arm'"):
        build_file_design(file, settings)


@pytest.mark.parametrize(
    "formula", ["y ~ I(ill == 1)", "Surv(pain, ill == 1) ~ y", "y ~ log(ill)", "y ~ I((ill != 1) & (town == 'Bern'))"]
)
def test_numeric_use_of_labeled_column_raises(tmp_path, formula):
    file = read_file(write_labeled_file(tmp_path / "a.sav"), {})
    with pytest.raises(InputError, match=r"'ill' is read by its labels.*`codes`"):
        build_file_design(file, {"formula": formula})


@pytest.mark.parametrize("formula", ["y ~ I(ill == 'Yes')", "Surv(pain / 7, ill) ~ y", "y ~ C(ill)"])
def test_formula_can_use_labels(tmp_path, formula):
    file = read_file(write_labeled_file(tmp_path / "a.sav"), {})
    assert len(build_file_design(file, {"formula": formula}).design.y) == 5
