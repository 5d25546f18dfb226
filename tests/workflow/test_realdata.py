"""The target realdata, with the example files of docs/comparing.md."""

import re

import pandas as pd
import pytest
import yaml
from sklearn.datasets import load_wine
from support.paths import ROOT
from support.workflow_runner import (
    MAX_WINDOWS_COMMAND_LENGTH,
    SMOKE_OPTIONS,
    get_last_line,
    parse_scheduled_rules,
    parse_step_commands,
    run_snakemake,
    write_yaml,
)

from designpriors.studies.config import load_default_config

pytestmark = pytest.mark.slow

DOCUMENTATION = (ROOT / "docs" / "comparing.md").read_text(encoding="utf-8")
# The code blocks whose first line is a comment with a file name.
EXAMPLE_FILES = dict(re.findall(r"^```\w+\n# (\w+\.\w+)\n(.*?)^```", DOCUMENTATION, re.MULTILINE | re.DOTALL))


def parse_fits(output):
    """Return "DATA_SET/METHOD" for each scheduled job of fit_splits, in any tier."""
    return sorted(set(re.findall(r"output: \S+/splits/realdata_[a-z]+_(\w+/\w+)_\w{6}/", output)))


def parse_downloads(output):
    return set(re.findall(r"output: results/downloads/(\w+)\.json", output))


def run_realdata(directory, *arguments):
    """Run the smoke config. Leading `arguments` are further config files."""
    return run_snakemake(directory, "realdata", "--cores=2", *SMOKE_OPTIONS, *arguments)


def read_errors(directory, tier="small"):
    return pd.read_csv(directory / "results-smoke" / "realdata" / "errors.csv", index_col=["tier", "set"]).loc[tier]


def check_smoke_outputs(directory):
    assert "tabulate_claims" not in parse_scheduled_rules(run_realdata(directory))
    is_skipped = read_errors(directory).filter(regex="^ratio_").isna().stack()
    assert set(is_skipped.index[is_skipped]) == {
        ("hitters", "ratio_Jeffreys mode"),
        ("wdbc", "ratio_PLS"),
    }
    large_errors = read_errors(directory, "large").dropna(axis="columns")
    assert large_errors["n_train"].to_dict() == {"wdbc": 150}
    assert {"ratio_Random forest", "ratio_Boosting", "ratio_Posterior"} <= set(large_errors)
    assert "ratio_Lasso" not in large_errors
    coverage = pd.read_csv(directory / "results-smoke" / "realdata" / "coverage.csv", index_col="method")
    assert 0.7 < coverage.loc["Posterior", "on_hitters"] <= 1
    assert 0.7 < coverage.loc["Nonlinear posterior", "on_hitters"] <= 1
    report = (directory / "results-smoke" / "realdata" / "report.html").read_text(encoding="utf-8")
    assert report.count("<img") == 2
    assert report.count("<table") == 7
    assert "PLS is skipped on wdbc" in report
    assert "SYNTHETIC" in report


def check_user_estimator_is_fitted_incrementally(directory):
    original_errors = read_errors(directory)
    assert parse_fits(run_realdata(directory, "mine.yaml")) == ["hitters/mine", "wdbc/mine"]
    pd.testing.assert_frame_equal(read_errors(directory)[original_errors.columns], original_errors)
    assert 0.5 < read_errors(directory)["ratio_Mine"]["hitters"] < 2

    broken_source = EXAMPLE_FILES["my_prior.py"].replace("y.mean()", "y.maen()")
    (directory / "my_prior.py").write_text(broken_source, encoding="utf-8")
    output = run_realdata(directory, "mine.yaml")
    assert parse_fits(output) == ["hitters/mine", "wdbc/mine"]
    assert re.match(r"Mine failed, .* no attribute 'maen'. See \S+\.log$", get_last_line(output))
    pd.testing.assert_frame_equal(read_errors(directory), original_errors)


def check_user_data_set_is_refitted_after_edit(directory):
    wines = load_wine(as_frame=True).data
    wines.to_csv(directory / "wines.csv", index=False)
    config = {
        "methods": [{"label": "Ridge", "estimator": "sklearn.linear_model.Ridge"}],
        "realdata": {"sets": ["wines"], "methods": [{"label": "Lasso", "copula": "independent"}], "baseline": "Lasso"},
    }
    config_file = write_yaml(directory / "two_methods.yaml", config)
    run_realdata(directory, "wines.yaml", config_file)
    assert read_errors(directory).loc["wines", ["n_train", "n_features"]].tolist() == [100, 12]
    wines[1:].to_csv(directory / "wines.csv", index=False)
    assert parse_fits(run_realdata(directory, "wines.yaml", config_file, "--dry-run")) == ["wines/lasso", "wines/ridge"]


def test_smoke_run_is_extended_by_user_estimator_and_data_set(tmp_path):
    """Each stage starts from the results of the previous one."""
    for name, content in EXAMPLE_FILES.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    check_smoke_outputs(tmp_path)
    check_user_estimator_is_fitted_incrementally(tmp_path)
    check_user_data_set_is_refitted_after_edit(tmp_path)


def test_default_target_downloads_only_paper_data(tmp_path):
    assert parse_downloads(run_snakemake(tmp_path, "--dry-run")) == {"colon", "energy", "prostate"}


def test_catalogue_entry_adds_data_set_without_duplicate_download(tmp_path):
    (tmp_path / "wines.csv").touch()
    config = yaml.safe_load(EXAMPLE_FILES["wines.yaml"])
    # A second response from a file that is in the catalogue already.
    existing_entry = load_default_config(ROOT)["data"]["sources"]["nirsoil"]
    config["data"]["sources"]["carbon"] = existing_entry | {"response": "NIRsoil/Ciso"}
    config_file = write_yaml(tmp_path / "new.yaml", config)

    output = run_snakemake(tmp_path, "realdata", "--dry-run", "--printshellcmds", "--configfile", config_file)

    data_sets = {fit.partition("/")[0] for fit in parse_fits(output)}
    assert {"wines", "carbon", "gasoline", "colon"} <= data_sets
    assert parse_downloads(output) == data_sets - {"wines", "carbon", "wdbc"}
    assert max(map(len, parse_step_commands(output))) < MAX_WINDOWS_COMMAND_LENGTH
