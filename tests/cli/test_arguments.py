"""The options that are generated from the schema of a study."""

import pytest
from support.paths import ROOT, SCHEMAS

from designpriors.cli.arguments import build_parser
from designpriors.families import get_family, register_family, unregister_family
from designpriors.studies.user.settings import StudySettings, load_study_options


def test_manual_documents_every_setting():
    manual = (ROOT / "docs" / "your-data.md").read_text(encoding="utf-8")
    setting_names = load_study_options(SCHEMAS).keys() - {"file", "formula"}
    assert [name for name in setting_names if f"`{name}`" not in manual] == []


def test_settings_type_has_keys_of_schema():
    assert StudySettings.__optional_keys__ == load_study_options(SCHEMAS).keys()


def test_family_choices_follow_registry(capsys):
    class CustomFamily(type(get_family("gaussian"))):
        name = "custom"

    arguments = ["study", "data.csv", "y ~ x", "--family", "custom"]
    with pytest.raises(SystemExit):
        build_parser().parse_args(arguments)
    assert "invalid choice: 'custom'" in capsys.readouterr().err

    register_family(CustomFamily())
    try:
        assert build_parser().parse_args(arguments).family == "custom"
    finally:
        unregister_family("custom")
