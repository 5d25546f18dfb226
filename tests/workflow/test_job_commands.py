"""The shell commands with which rules run their steps."""

import re

import pytest
from support.workflow_runner import MAX_WINDOWS_COMMAND_LENGTH, parse_step_commands, run_snakemake, write_yaml

from designpriors.studies.step import decode_job

pytestmark = pytest.mark.slow


def test_commands_encode_shell_metacharacters_within_windows_length_limit(tmp_path):
    label = """a > b & "c" | %PATH% ^ $(d) 'e'"""
    config = {"methods": [{"label": label, "copula": "gauss"}], "copula": {"energy": {"batch_size": 1}}}
    config_file = write_yaml(tmp_path / "config.yaml", config)

    output = run_snakemake(tmp_path, "--dry-run", "--printshellcmds", "--configfile", config_file)

    commands = parse_step_commands(output)
    assert len(commands) > 200
    assert max(map(len, commands)) < MAX_WINDOWS_COMMAND_LENGTH
    tokens = [re.search(r"step ([A-Z0-9]+) > \S+ 2>&1$", command)[1] for command in commands]
    settings_by_job = [decode_job(token)[0]["settings"] for token in tokens]
    assert {settings["methods"][0]["label"] for settings in settings_by_job if "methods" in settings} == {label}
