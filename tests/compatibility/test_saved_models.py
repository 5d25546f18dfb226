"""Models that earlier releases saved, and damaged copies of them.

The sample files are never regenerated. A change that breaks their predictions needs a new version of the format.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.paths import RELEASE_SAMPLES

from designpriors import InputError, load
from designpriors._utils.archive import read_archive, write_archive

FORMAT_1_SAMPLES = RELEASE_SAMPLES / "models-1"
FORMAT_2_SAMPLES = RELEASE_SAMPLES / "models-2"


@pytest.fixture
def format_1_results():
    """The new rows under "data", and the `options` and `predictions` of each model under its name."""
    return json.loads((FORMAT_1_SAMPLES / "expected.json").read_bytes())


@pytest.fixture
def model_path(tmp_path):
    return tmp_path / "model.npz"


def write_edited_sample(path, edit_record):
    """Write the posterior sample of format 1 to `path`, after `edit_record` has changed its record in place."""
    record = read_archive(FORMAT_1_SAMPLES / "posterior.npz")
    edit_record(record)
    write_archive(path, record)


@pytest.mark.parametrize("name", ["posterior", "classes", "poisson", "multinomial", "cox", "jeffreys", "selection"])
def test_format_1_model_gives_its_stored_predictions(name, format_1_results):
    model = load(FORMAT_1_SAMPLES / f"{name}.npz")
    actual = model.predict(format_1_results["data"], **format_1_results[name]["options"])
    np.testing.assert_allclose(actual, format_1_results[name]["predictions"], rtol=1e-4)


def test_format_1_model_of_float32_data_gives_its_stored_predictions():
    """Its median and its levels are float32 values cast in binary, such as 0.699999988."""
    model = load(FORMAT_1_SAMPLES / "float32.npz")
    new_data = pd.DataFrame({"dose": [0.1, 0.3, 0.7, 0.7, 0.9], "size": [0.1, 0.7, 0.9, 0.1, 0.7]}, dtype=np.float32)
    expected = [1.4270380349183132, 2.0625850512617547, 2.1767951120083495, 1.4270380349183132, 3.4660374074522595]
    np.testing.assert_allclose(model.predict(new_data), expected)
    np.testing.assert_allclose(model.predict(new_data.astype(float)), expected)


def test_format_1_model_predicts_survival_after_the_last_follow_up(format_1_results):
    survival = load(FORMAT_1_SAMPLES / "cox.npz").predict(format_1_results["data"], times=[1e6])
    assert survival.notna().all(axis=None)


def test_format_1_model_cannot_average_unseen_levels(format_1_results):
    with pytest.raises(InputError, match="format 1"):
        load(FORMAT_1_SAMPLES / "posterior.npz").predict(format_1_results["data"], unseen_levels="average")


@pytest.mark.parametrize(
    ("name", "options"), [("posterior", []), ("cox", ["--times", "1", "--times", "50"])], ids=["posterior", "cox"]
)
def test_format_2_model_gives_its_stored_predictions_of_a_file(name, options, tmp_path):
    output_path = tmp_path / "actual.csv"
    command = [Path(sys.executable).with_name("designpriors"), "predict"]
    paths = [FORMAT_2_SAMPLES / f"{name}.npz", FORMAT_2_SAMPLES / "new.csv", "--output", output_path]
    subprocess.run([*command, *paths, "--unseen-levels", "average", *options], check=True)
    pd.testing.assert_frame_equal(pd.read_csv(output_path), pd.read_csv(FORMAT_2_SAMPLES / f"{name}.csv"), rtol=1e-4)


@pytest.mark.parametrize("function", ["eval", "open", "np.load", "np.save", ".to_csv", ".apply", ".__class__"])
def test_load_raises_on_a_function_outside_the_allowlist(function, model_path, tmp_path):
    tree = ["call", function, [["column", "x"], str(tmp_path / "side_effect")], {}]
    write_edited_sample(model_path, lambda record: record["design"]["variables"][0].update(tree=tree))
    with pytest.raises(InputError, match="no saved model can"):
        load(model_path)
    assert list(tmp_path.iterdir()) == [model_path]


def test_load_raises_on_a_newer_format(model_path):
    write_edited_sample(model_path, lambda record: record.update(version=3, written_by="9.0", design=None))
    with pytest.raises(InputError, match=r"newer designpriors \(9.0\) in format 3.*Upgrade"):
        load(model_path)


@pytest.mark.parametrize(
    "edit_record",
    [
        lambda record: record.pop("estimates"),
        lambda record: record["estimates"].clear(),
        lambda record: record["design"]["products"].pop(),
        lambda record: record["design"]["inputs"].pop(),
        lambda record: record["estimates"]["posterior"].update(kind="model"),
        lambda record: record["estimates"]["posterior"].update(coefficients=np.zeros((1, 1))),
        lambda record: record["estimates"]["posterior"]["draws"]["sparse_columns"].fill(10**6),
    ],
)
def test_load_raises_on_an_inconsistent_record(edit_record, model_path):
    write_edited_sample(model_path, edit_record)
    with pytest.raises(InputError, match="damaged"):
        load(model_path)


def replace_record_byte(content):
    index = content.index(b"designpriors model") + 300
    return content[:index] + b"?" + content[index + 1 :]


@pytest.mark.parametrize(
    "corrupt",
    [
        pytest.param(lambda content: b"", id="empty"),
        pytest.param(lambda content: b"x,y\n1,2\n", id="csv"),
        pytest.param(lambda content: content[:-100], id="truncated"),
        pytest.param(replace_record_byte, id="changed"),
    ],
)
def test_load_raises_on_a_corrupt_file(corrupt, model_path):
    model_path.write_bytes(corrupt((FORMAT_1_SAMPLES / "posterior.npz").read_bytes()))
    with pytest.raises(InputError, match="damaged, or is not a model"):
        load(model_path)


def test_failed_save_keeps_the_existing_file(model_path, tmp_path, monkeypatch):
    def write_to_full_disk(file, *arrays, **named_arrays):
        file.write(b"part")
        raise OSError(28, "No space left on device")

    model_path.write_bytes(b"old")
    monkeypatch.setattr(np, "savez", write_to_full_disk)
    with pytest.raises(InputError, match="No space left"):
        load(FORMAT_1_SAMPLES / "cox.npz").save(model_path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
