"""Store a split's held-out predictions and slopes in its record, for the figures and intervals of a study's report.

A record is a row of a CSV file, so each array is stored as one string: the base64 of its little-endian doubles.
"""

from base64 import b64decode, b64encode

import numpy as np

from designpriors.studies.comparison.dataset import TEST, Dataset

DETAIL_COLUMNS = ("predicted", "slopes")
"""The fields of a record that hold an encoded array."""

_STORAGE_DTYPE = "<f8"


def encode_array(values: np.ndarray) -> str:
    """Encode the values of an array as a string. The shape is not stored."""
    return b64encode(values.astype(_STORAGE_DTYPE).tobytes()).decode()


def decode_array(text: str) -> np.ndarray:
    """Decode the result of `encode_array` to a one-dimensional array."""
    return np.frombuffer(b64decode(text), _STORAGE_DTYPE)


def encode_held_out_predictions(data: Dataset, split: int, predictions: np.ndarray) -> str:
    """Encode the predictions of those test rows of `split` that no earlier split holds out.

    Each row thus has at most one stored prediction, and counts once in a figure. `predictions` has the shape
    (n_test_rows,) or (n_test_rows, n_classes).
    """
    if not data.response_family.has_intercept:
        # The linear predictor is defined only up to a constant, which differs between fits.
        predictions = predictions - predictions.mean()
    _, test_rows = data.split(split)
    is_held_out_earlier = (data.roles[:split, test_rows] == TEST).any(axis=0)
    return encode_array(predictions[~is_held_out_earlier])


def decode_held_out_predictions(data: Dataset, encoded_predictions: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Join the results of `encode_held_out_predictions` for all splits, in order.

    Returns
    -------
    rows : ndarray of shape (n_held_out_rows,)
        The indices of the rows that some split holds out.
    predictions : ndarray of shape (n_held_out_rows,) or (n_held_out_rows, n_classes)
        The prediction of each row by the first split that holds it out.
    """
    is_test = data.roles == TEST
    rows = np.flatnonzero(is_test.any(axis=0))
    first_splits = is_test[:, rows].argmax(axis=0)
    rows = rows[np.argsort(first_splits, kind="stable")]
    predictions = np.concatenate([decode_array(text) for text in encoded_predictions])
    if len(predictions) != len(rows):
        predictions = predictions.reshape(len(rows), -1)
    return rows, predictions
