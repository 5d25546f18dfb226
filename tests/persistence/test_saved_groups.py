from datetime import date

import numpy as np
import pandas as pd
import pytest
from support.group_models import make_model, patch_predictor

from designpriors import InputError, load
from designpriors._utils.archive import read_archive, write_archive
from designpriors.formulas import encoder as encoder_module
from designpriors.formulas.design import build_design

DATA = pd.DataFrame(
    {
        "y": [1.5, 2.5, 0.5, 4.0],
        "site": ["007", "7", "007", "$array"],
        "patient": [2**60 + 1, 2**60, 2**60, 2**60],
        "flag": [True, False, True, True],
        "dose": [0.5, np.inf, 2.0, 0.5],
        "day": [date(2024, 1, 31), date(2024, 2, 1)] * 2,
    }
)


@pytest.fixture
def design():
    return build_design("y ~ (1 | flag:dose) + (1 | day) + (1 | site/patient)", DATA, allow_groups=True)


@pytest.fixture
def model_path(design, tmp_path):
    make_model(design).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_loaded_model_has_the_same_groups(design, model_path):
    load(model_path).save(model_path)
    model = load(model_path)
    assert model.formula == design.formula
    assert model.encoder.group_names == ["flag:dose", "day", "site", "site:patient"]
    assert repr(model.encoder.group_levels) == repr(design.encoder.group_levels)
    assert model.encoder.encode_groups(DATA).T.tolist() == [[0, 1, 2, 0], [0, 1, 0, 1], [0, 1, 0, 2], [0, 1, 2, 3]]


@pytest.mark.parametrize("unseen_levels", ["refuse", "average"])
def test_loaded_model_passes_the_codes_of_each_chunk(model_path, monkeypatch, unseen_levels):
    patch_predictor(monkeypatch)
    monkeypatch.setattr(encoder_module, "_MAX_CHUNK_ROWS", 3)
    new_data = DATA[::-1].assign(site=["$array", "007", "new", "007"])
    assert load(model_path).predict(new_data, unseen_levels=unseen_levels).tolist() == [3, 2, -1, 0]


def test_predictor_without_group_effects_ignores_the_codes(model_path):
    assert load(model_path).predict(DATA).tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("columns", "labels", [True]),
        ("columns", "labels", [True, True]),
        ("columns", "labels", [[True], [False]]),
        ("terms", "columns", ["flag", "unknown"]),
        ("terms", "columns", ["flag"]),
        ("terms", "label_indices", np.array([[0, 0], [0, 0]])),
        ("terms", "label_indices", np.array([[0, 0], [0, -1]])),
        ("terms", "label_indices", np.array([[0, 0], [0, 0.5]])),
    ],
)
def test_inconsistent_groups_raise_on_load(model_path, section, key, value):
    record = read_archive(model_path)
    record["design"]["groups"][section][0][key] = value
    write_archive(model_path, record)
    with pytest.raises(InputError, match="is damaged"):
        load(model_path)
