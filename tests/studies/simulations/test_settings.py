"""Configs that must be refused before any job starts."""

import datetime

import pytest
from support.paths import ROOT
from support.simulation_runner import resolve_study

from designpriors import InputError
from designpriors.studies.config import PUBLISHED_SIMULATIONS_FILE, load_default_config, read_yaml
from designpriors.studies.simulations.settings import list_grid_points
from designpriors.studies.simulations.user_functions import check_signatures


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"replicate": 5}, "trial.replicate is not a setting. Did you mean replicates?"),
        ({"rows": {"training": 5}}, "rows.training is not a setting"),
        ({"grid": {"snr": 2}}, "grid.snr: 2 is not of type 'array'"),
        ({"grid": {"snr": [2, 2.0]}}, "grid.snr: 2 is repeated"),
        ({"grid": {"train_rows": [50, 0.5]}}, "grid.train_rows: each value must be a whole number"),
        ({"grid": {"method": ["a"]}}, "grid.method: the outputs have another column"),
        ({"params": {"n_samples": 5}}, "params.n_samples: the study passes this argument itself. Set rows"),
        ({"params": {"day": datetime.date(2020, 1, 1)}}, "params.day: .* Put the value in quotes"),
        ({"params": {"design": {"catalogue": "kolon"}}}, "data.sources has no kolon"),
        ({"methods": ["Rigde"]}, "'Rigde' is not among the config's methods, which are Mean, Ridge"),
        ({"metrics": {"coverage": "a.b"}}, "metrics.coverage: the outputs have another column"),
        ({"metrics": {"../x": "a.b"}}, "does not match"),
        ({"sweep": "snr"}, "sweep: 'snr' is not a key of the grid"),
        ({"grid": {key: list(range(100)) for key in "abcdef"}}, "it has 1,000,000,000,000 points"),
        ({"replicates": 10**6}, "is 2,000,000 fits, and the limit is 1,000,000"),
    ],
)
def test_invalid_entry_is_refused(entry, message):
    with pytest.raises(InputError, match=message):
        resolve_study(entry)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"grid": {"corelation": [0.5]}}, "has no parameter corelation. Did you mean correlation?"),
        ({"grid": {"train_row": [50]}}, "Did you mean train_rows?"),
        ({"generator": "user_code.absent"}, "user_code.absent cannot be imported. AttributeError"),
        ({"generator": "user_code.generate"}, "would fail: missing a required .*argument: 'width'"),
        ({"metrics": {"mine": "user_code.score"}}, r"The call user_code.score\(fit, data\) would fail"),
    ],
)
def test_signature_mismatch_is_refused(write_module, entry, message):
    write_module("def generate(n_samples, random_state, width): ...\ndef score(fit): ...")
    with pytest.raises(InputError, match=f"simulations.trial: .*{message}"):
        check_signatures("trial", resolve_study(entry))


def test_grid_overrides_params_and_rows_and_reads_exponents():
    entry = {"params": {"snr": 9, "signs": "mixed"}, "grid": {"snr": ["1e-2", 2], "train_rows": [30]}}
    first, second = list_grid_points(resolve_study(entry))
    assert first.arguments == {"snr": 0.01, "signs": "mixed"}
    assert (second.train_rows, second.test_rows) == (30, 1000)
    assert second.description == "the grid point snr=2, train_rows=30"


def test_published_studies_are_valid():
    entries = read_yaml(ROOT / PUBLISHED_SIMULATIONS_FILE)["simulations"]
    assert entries
    for name, entry in entries.items():
        check_signatures(name, resolve_study(entry, load_default_config(ROOT)["methods"]))
        assert (ROOT / "results" / "published" / "simulations" / name / "summary.csv").is_file()
