import io
from pkgutil import resolve_name

import pandas as pd
import pytest
from snakemake.utils import update_config
from support.compatibility_samples import STUDY_ARGUMENTS
from support.paths import RELEASE_SAMPLES, ROOT, SCHEMAS

from designpriors.cli import main
from designpriors.studies.config import check_config, load_default_config, read_yaml

SAMPLES = RELEASE_SAMPLES / "dfe9ab0"


@pytest.mark.parametrize("name", STUDY_ARGUMENTS)
def test_study_directory_gives_the_predictions_of_its_release(name, capsys, monkeypatch):
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)  # `main` sets it, and the fixture restores it.
    assert main(["predict", str(SAMPLES / name), str(SAMPLES / "new_rows.csv")]) == 0
    predictions = pd.read_csv(io.StringIO(capsys.readouterr().out))
    pd.testing.assert_frame_equal(predictions, pd.read_csv(SAMPLES / name / "expected.csv"), rtol=1e-6)


def iterate_estimator_names(config):
    for method in [*config["methods"], *config["realdata"]["methods"]]:
        estimator = method.get("estimator", {})
        yield from estimator.values() if isinstance(estimator, dict) else [estimator]


@pytest.mark.parametrize("release", ["4f4b791", "dfe9ab0"])
@pytest.mark.parametrize("file_name", ["config.yaml", "smoke.yaml"])
def test_config_file_is_valid_and_its_estimators_can_be_constructed(release, file_name):
    config = load_default_config(ROOT)
    update_config(config, read_yaml(RELEASE_SAMPLES / release / "config" / file_name))
    check_config(config, SCHEMAS)
    estimators = [resolve_name(name)() for name in iterate_estimator_names(config)]
    assert estimators
    assert all(hasattr(estimator, "fit") for estimator in estimators)


@pytest.mark.parametrize(
    "name",
    [
        "comparison.dataset.Dataset",
        "comparison.dataset.random_split",
        "comparison.fit.fit_splits",
        "comparison.paired.summarise_splits",
        "output.tables.write_table",
        "records.read_records",
        "seeds.generator",
    ],
)
def test_documented_import_path_resolves(name):
    assert callable(resolve_name(f"designpriors.studies.{name}"))
