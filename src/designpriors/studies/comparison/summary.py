"""A comparison's two tables: each method's test metrics, and the paired differences. Both include the null model."""

from dataclasses import asdict, dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from designpriors.families import Family
from designpriors.studies.comparison.dataset import Dataset
from designpriors.studies.comparison.methods import Method
from designpriors.studies.comparison.paired import Difference, compare_over_splits, summarize_clustered_differences

NULL_MODEL_LABEL = "No predictors"

# How each column of the records is aggregated over the splits, in the order of the table's columns.
_AGGREGATIONS = {
    "loss": "mean",
    "mae": "mean",
    "auc": "mean",
    "brier": "mean",
    "error_rate": "mean",
    "concordance": "mean",
    "coverage": "mean",
    "dispersion": "median",
    "nonzeros": "median",
    "unconverged": "sum",
}


@dataclass(frozen=True)
class SingleSplitLosses:
    """The test rows' losses, from which standard errors are estimated when there is only one split."""

    row_losses: dict[str, np.ndarray]
    """The losses (n_test_rows,) of each method and of the null model, by label."""
    units: np.ndarray
    """Labels (n_test_rows,) of the sets of test rows that are treated as independent."""


def predict_null_model(data: Dataset, split: int) -> np.ndarray:
    """Fit the model without predictors to the training rows of `split`, and return its predictions of the test rows."""
    training_rows, test_rows = data.split(split)
    offset = np.zeros(len(data.y)) if data.offset is None else data.offset
    return data.response_family.predict_null_model(
        data.y[training_rows], data.classes, offset[training_rows], offset[test_rows]
    )


def compute_null_row_losses(data: Dataset, split: int) -> np.ndarray:
    """Return the null model's loss on each test row of `split`."""
    _, test_rows = data.split(split)
    return data.response_family.compute_losses(data.y[test_rows], predict_null_model(data, split), data.classes)


def append_null_model_records(records: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Return `records` followed by the null model's record for each split."""
    null_records = []
    for split in range(data.split_count):
        training_rows, test_rows = data.split(split)
        metrics = data.response_family.compute_metrics(
            data.y[test_rows], predict_null_model(data, split), data.classes, data.y[training_rows]
        )
        null_records.append(
            {
                "method": NULL_MODEL_LABEL,
                "split": split,
                "n_train": len(training_rows),
                "n_test": len(test_rows),
                **metrics,
                "nonzeros": 0,
                "converged": True,
            }
        )
    return pd.concat([records, pd.DataFrame(null_records)], ignore_index=True)


def tabulate_metrics(records: pd.DataFrame, family: Family) -> pd.DataFrame:
    """Aggregate `records`, which include the null model's, over the splits to one row per method.

    Derived metrics such as `rmse`, `r2` and `explained` are computed from the mean loss, because a ratio within a small
    test set is biased and noisy.
    """
    records = records.assign(unconverged=~records["converged"])
    aggregations = {column: function for column, function in _AGGREGATIONS.items() if column in records}
    table = records.groupby("method", sort=False).agg(aggregations)
    derived_metrics = family.derive_metrics(table["loss"].to_numpy(), table["loss"][NULL_MODEL_LABEL])
    for column_index, (name, values) in enumerate(derived_metrics.items(), start=1):
        table.insert(column_index, name, values)
    return table.astype({"nonzeros": float}).reset_index()


def tabulate_differences(
    methods: list[Method],
    records: pd.DataFrame,
    loss_resolution: float,
    single_split: SingleSplitLosses | None = None,
) -> pd.DataFrame:
    """Compare the test loss of every pair of fitted methods, and then of each method with the null model.

    Parameters
    ----------
    methods : list of Method
        The methods, in the table's order. Independence priors are moved to the end, so that they are the baselines.
    records : DataFrame
        The result of `append_null_model_records`.
    loss_resolution : float
        A difference whose whole interval is within this distance of 0 is reported as exactly 0. Equal fits differ by
        rounding error, which can have the same sign in every split.
    single_split : SingleSplitLosses, optional
        Required if there is only one split.

    Returns
    -------
    DataFrame
        One row per pair, with the columns `method`, `baseline`, `mean`, `se`, `low`, `high` and `verdict`.
    """
    fitted_labels = set(records["method"])
    ordered_methods = sorted(methods, key=lambda method: method.get("copula") == "independent")
    labels = [method["label"] for method in ordered_methods if method["label"] in fitted_labels]
    pairs = [*combinations(labels, 2), *((label, NULL_MODEL_LABEL) for label in labels)]
    rows = []
    for label, baseline in pairs:
        if single_split is None:
            difference = compare_over_splits(records, label, baseline)
        else:
            row_differences = single_split.row_losses[label] - single_split.row_losses[baseline]
            difference = summarize_clustered_differences(row_differences, single_split.units)
        # An undefined interval fails this test, so it stays undefined.
        if max(-difference.low, difference.high) <= loss_resolution:
            difference = Difference(mean=0.0, se=0.0, low=0.0, high=0.0)
        rows.append({"method": label, "baseline": baseline, **asdict(difference), "verdict": difference.verdict})
    return pd.DataFrame(rows)
