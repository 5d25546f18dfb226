"""The study's steps on synthetic versions of the catalogue's counts, classes and survival times."""

import pytest
from support.paths import ROOT

from designpriors.studies.comparison.dataset import TRAIN, load_dataset
from designpriors.studies.comparison.fit import FitProtocol, evaluate_split
from designpriors.studies.comparison.summary import compute_null_row_losses
from designpriors.studies.config import load_default_config
from designpriors.studies.data.synthetic import generate_source
from designpriors.studies.realdata.prepare import prepare_set
from designpriors.studies.realdata.settings import get_selected_datasets, get_selected_methods

CONFIG = load_default_config(ROOT)


@pytest.mark.parametrize("name", ["quine", "vehicle", "pbc"])
def test_baseline_has_lower_loss_than_the_null_model(name, tmp_path):
    assert name in get_selected_datasets(CONFIG)
    receipt = tmp_path / "receipt.json"
    path = tmp_path / "data.npz"
    generate_source(receipt=receipt, source=name, file=str(tmp_path / "real.rda"), revision=1)
    splitting = {"splits": 2, "train_share": 0.6, "max_train_rows": 300, "seed": 1}
    prepare_set(receipts=[receipt], dataset=path, source=name, entry=CONFIG["data"]["sources"][name], **splitting)
    data = load_dataset(path)
    baseline = next(
        method for method in get_selected_methods(CONFIG) if method["label"] == CONFIG["realdata"]["baseline"]
    )
    assert data.names == list("abcdef")
    assert evaluate_split(data, 0, baseline, FitProtocol(1, 3))["loss"] < compute_null_row_losses(data, 0).mean()
    if name == "pbc":
        assert (data.roles == TRAIN) @ data.y["event"].astype(int) == pytest.approx(0.6 * data.y["event"].sum(), abs=1)
