import pytest

from designpriors import InputError
from designpriors.io.design import build_file_design
from designpriors.io.reading import read_file

CONTENT = "y,x,site,ward\n0.5,1,1.1,a\n1.5,2,1.10,b\n2.5,4,,a\n3.5,3,1.1,b\n"


def test_study_group_column_gets_a_group_term(read_content):
    settings = {"formula": "y ~ . + (1 | ward)", "group": "site"}
    design, table, notes = build_file_design(read_content(CONTENT), settings, groups=["site"], allow_groups=True)
    assert design.formula == "y ~ x + (1 | ward) + (1 | site)"
    assert design.encoder.group_levels == [["a", "b"], ["1.1", "1.10"]]
    assert table["ward"].tolist() == ["a", "b", "b"]
    assert notes == ["Missing values: site (1)."]


def test_group_terms_are_refused_by_default(read_content):
    with pytest.raises(InputError, match="copula_glm"):
        build_file_design(read_content(CONTENT), {"formula": "y ~ x + (1 | ward)"})


def test_labels_that_numbers_would_merge_cannot_also_be_numbers(read_content):
    with pytest.raises(InputError, match="both the labels of groups and numbers"):
        build_file_design(read_content(CONTENT), {"formula": "y ~ site + (1 | site)"}, allow_groups=True)


def test_variant_spellings_of_a_label_get_a_note(tmp_path):
    (tmp_path / "data.csv").write_text("y,site\n0.5,Leeds\n1.5,leeds\n2.5,York\n")
    file = read_file(tmp_path / "data.csv", {})
    notes = build_file_design(file, {"formula": "y ~ (1 | site)"}, allow_groups=True).notes
    assert notes == ["The grouping column 'site' has both 'Leeds' and 'leeds', which count as two groups."]
