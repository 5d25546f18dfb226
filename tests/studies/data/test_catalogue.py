"""Preparing the catalogue's data sets."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata
from support.paths import ROOT

from designpriors.errors import InputError
from designpriors.studies.config import load_default_config
from designpriors.studies.data.catalogue import prepare_catalogue_entry
from designpriors.studies.data.receipts import compute_checksum

SOURCES = load_default_config(ROOT)["data"]["sources"]
DATA_DIRECTORY = os.environ.get("DESIGNPRIORS_DATA")
TABLE = "id,y,x,patchy,same,colour,ill\n1,1,1,,5,red,no\n2,10,10,,5,blue,yes\n3,100,100,3,5,,no\n4,,7,5,5,red,yes\n"


@pytest.fixture
def prepare_table(tmp_path):
    def prepare(text=TABLE, **entry):
        (tmp_path / "table.csv").write_text(text)
        return prepare_catalogue_entry("mine", {"family": "gaussian", "response": "y"} | entry, tmp_path / "table.csv")

    return prepare


def test_sparse_and_constant_columns_are_dropped_before_incomplete_rows(prepare_table):
    data = prepare_table(drop=["i?"], transform={"log10": ["x"]}, response_transform="log", shape=[3, 2])
    assert data.names == ["x", "ill[yes]"]
    np.testing.assert_allclose(data.X, [[0, 0], [1, 1], [2, 0]])
    np.testing.assert_allclose(data.y, np.log([1, 10, 100]))


def test_filling_keeps_every_row_that_has_a_response(prepare_table):
    data = prepare_table(drop=["id", "x", "ill"], missing="fill", interactions=True)
    columns = dict(zip(data.names, data.X.T.tolist(), strict=True))
    assert (columns["patchy"], columns["colour[(missing)]"]) == ([4, 4, 3], [0, 0, 1])
    assert columns["patchy:colour[red]"] == [4, 0, 0]


def test_classes_and_events_are_encoded(prepare_table):
    assert prepare_table(family="binomial", response="ill").y.tolist() == [0, 1, 0, 1]
    data = prepare_table(family="cox", response="x", event="ill", event_value="yes")
    assert (data.event.tolist(), data.names) == ([False, True, False, True], ["id"])


def test_duplicates_are_dropped_before_sampling(prepare_table):
    text = "y,x\n" + "".join(f"{i % 10},{i % 10}\n" for i in range(50))
    assert len(set(prepare_table(text, distinct=True, sample=9).y)) == 9


def test_group_is_no_feature_and_distinguishes_duplicates(prepare_table):
    data = prepare_table("y,x,site\n1,1,b\n1,1,a\n1,1,b\n2,3,c\n5,5,\n", group="site", distinct=True)
    assert (data.names, data.groups.tolist()) == (["x"], [1, 0, 2])


def test_response_is_the_mean_of_several_columns(prepare_table):
    data = prepare_table("a,b,x\n1,3,1\n2,,2\n4,8,3\n", response=["a", "b"])
    assert (data.names, data.y.tolist()) == (["x"], [2, 6])


def test_rows_are_dropped_by_value_before_the_transform(prepare_table):
    text = "y,x,answer\n0,1,no\n1,2,no\n10,3,?\n100,4,yes\n"
    data = prepare_table(text, drop_rows={"y": 0, "answer": "?"}, response_transform="log10")
    assert (data.names, data.X.tolist(), data.y.tolist()) == (["x", "answer[yes]"], [[2, 0], [4, 1]], [0, 2])


def test_variance_filter_keeps_the_order_of_the_columns(prepare_table):
    data = prepare_table("y,a,b,c\n1,0,50,0\n2,2,51,9\n", max_features=2)
    assert (data.names, data.X.tolist()) == (["a", "c"], [[0, 0], [2, 9]])


def test_parts_are_stacked_in_the_stated_order(tmp_path):
    X = np.arange(10.0).reshape(5, 2)
    objects = {"xtest": X[3:], "xtrain": X[:3], "ytrain": -X[:3], "ytest": -X[3:], "xshort": X[:, :1], "yshort": X}
    rdata.write_rda(tmp_path / "set.rda", objects)
    entry = {"family": "gaussian", "parts": ["train", "test"], "features": "x{part}", "response": "y{part}/2"}
    data = prepare_catalogue_entry("mine", entry, tmp_path / "set.rda")
    np.testing.assert_array_equal(data.X, X)
    np.testing.assert_array_equal(data.y, -X[:, 1])
    with pytest.raises(InputError, match=r"same number of features, and have \[1, 2\]"):
        prepare_catalogue_entry("mine", entry | {"parts": ["train", "short"]}, tmp_path / "set.rda")


@pytest.mark.parametrize("response", ["y", "set/y", "*/y"])
def test_response_is_removed_from_the_features_of_an_r_file(tmp_path, response):
    X = np.random.default_rng(0).normal(size=(6, 2))
    rdata.write_rda(tmp_path / "set.rda", {"set": {"X": X, "y": np.arange(6.0), "more": pd.DataFrame({"z": X[:, 0]})}})
    data = prepare_catalogue_entry("mine", {"family": "gaussian", "response": response}, tmp_path / "set.rda")
    assert data.names == ["X1", "X2", "z"]
    np.testing.assert_array_equal(data.X, X[:, [0, 1, 0]])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"response": "Y"}, "No column is called 'Y'"),
        ({"text": "y;x\n1;2\n"}, "The first are y;x"),
        ({"text": ""}, "cannot be read"),
        ({"features": "other/X"}, "nothing at 'other/X'"),
        ({"drop": ["size"]}, "No feature is called 'size'"),
        ({"response": "ill"}, "ill is not"),
        ({"family": "binomial"}, "y has 3"),
        ({"transform": {"log": ["ill"]}}, "ill holds values that have no log"),
        ({"missing": "rows"}, "No row is complete"),
        ({"group": "site"}, "No column is called 'site'"),
        ({"response": ["y", "ill"]}, "mean of y, ill, so all of them must be numeric"),
        ({"drop_rows": {"ill": "maybe"}}, "ill never has the value 'maybe'"),
        ({"parts": ["train", "test"]}, "`features` must contain {part}"),
        ({"shape": [3, 9]}, r"come to \[3, 3\]"),
        ({"text": "y,x\n1,?\n" + "".join(f"{i},{i}\n" for i in range(30))}, "x is text with 31 values"),
    ],
)
def test_invalid_entry_raises_with_its_name(prepare_table, entry, message):
    with pytest.raises(InputError, match=f"data.sources.mine: .*{message}"):
        prepare_table(**entry)


@pytest.mark.slow
@pytest.mark.parametrize("name", SOURCES)
def test_catalogue_entry_has_its_stated_shape(name):
    entry = SOURCES[name]
    path = None
    assert {"credit", "licence"} <= set(entry)
    if "file" in entry:
        if not DATA_DIRECTORY:
            pytest.skip("DESIGNPRIORS_DATA is not set")
        path = Path(DATA_DIRECTORY, entry["file"])
        assert compute_checksum(path) == entry["sha256"]
    data = prepare_catalogue_entry(name, entry, path)
    assert [len(data.y), len(data.names)] == entry["shape"]
    assert np.abs(np.corrcoef(data.y, data.X[:, :800].T)[0, 1:]).max() < 0.99
    if name == "colon":
        assert (data.y.sum(), data.y[:40].sum()) == (40, 27)
