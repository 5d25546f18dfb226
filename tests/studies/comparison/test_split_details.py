"""The held-out predictions that the records of splits store."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from support.comparison_data import evaluate_least_squares, make_linear_dataset

from designpriors.studies.comparison.dataset import TEST
from designpriors.studies.comparison.split_details import decode_held_out_predictions


def test_each_row_is_predicted_once_by_first_split_that_holds_it_out():
    data = make_linear_dataset(row_count=40, feature_count=2, split_count=4)
    encoded_predictions = [record["predicted"] for record in evaluate_least_squares(data)]
    rows, predictions = decode_held_out_predictions(data, encoded_predictions)
    assert sorted(rows) == np.flatnonzero((data.roles == TEST).any(axis=0)).tolist()
    for row, prediction in zip(rows, predictions, strict=True):
        training_rows, _ = data.split(np.argmax(data.roles[:, row] == TEST))
        model = LinearRegression().fit(data.X[training_rows], data.y[training_rows])
        assert prediction == pytest.approx(model.predict(data.X[[row]])[0])
