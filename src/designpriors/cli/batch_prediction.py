"""Predict every valid row of a table, and give a reason for each other row instead of raising an error."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from designpriors.errors import InputError
from designpriors.formulas.columns import RowsError
from designpriors.formulas.encoder import DesignEncoder, Variable
from designpriors.formulas.groups import NEW_GROUP
from designpriors.formulas.products import AVERAGE_LEVEL
from designpriors.persistence.model import Model
from designpriors.prediction.base import Predictor
from designpriors.prediction.tables import get_baseline, predict_design_rows, predict_survival_table

_MAX_LISTED_NAMES = 3


class _EncodedRows(NamedTuple):
    """The rows of a table that can be encoded, and the reasons why the others cannot."""

    X: np.ndarray
    """The design matrix, of shape (n_valid_rows, n_columns)."""
    offset: np.ndarray
    """Of shape (n_valid_rows,)."""
    rejection_reasons: pd.Series
    """By the index labels of the other rows."""


def predict_every_row(
    model: Model,
    table: pd.DataFrame,
    rejection_reasons: pd.Series,
    interval: float | None,
    times: Sequence[float],
    unseen_levels: str = "refuse",
) -> pd.DataFrame:
    """Predict the rows in chunks, so that the design matrix has a bounded size.

    Parameters
    ----------
    model : Model
        The fitted model.
    table : DataFrame
        The model's input columns and any grouping columns. The index labels must be unique.
    rejection_reasons : Series of str
        By index label, the reason for each row that is already known to be invalid.
    interval : float or None
        The level of the intervals, or None for no intervals.
    times : sequence of float
        The times at which a survival model gives the probability of survival.
    unseen_levels : {"refuse", "average"}, default "refuse"
        Whether a row with an unseen level gets no prediction, or that of the average level.

    Returns
    -------
    DataFrame
        One row per row of `table`, with the columns `prediction`, `reason` and `far_outside`. Where they apply, it also
        has `low`, `high`, `p_CLASS`, `median_time`, `survival_TIME`, `imputed`, `averaged` and `new_group`.
    """
    results = []
    for chunk in model.encoder.split_rows(table):
        chunk_reasons = rejection_reasons[rejection_reasons.index.isin(chunk.index)]
        results.append(_predict_chunk(model, chunk, chunk_reasons, interval, times, unseen_levels))
    return pd.concat(results)


def _predict_chunk(
    model: Model,
    table: pd.DataFrame,
    rejection_reasons: pd.Series,
    interval: float | None,
    times: Sequence[float],
    unseen_levels: str,
) -> pd.DataFrame:
    """Compute `predict_every_row` for rows whose design matrix fits in memory."""
    encoder = model.encoder
    predictor = model.default_predictor
    is_imputing = encoder.fill_values is not None
    is_missing = table.loc[:, table.columns.isin(encoder.non_nullable_columns)].isna()
    # The offset is never imputed.
    is_unimputed = is_missing.loc[:, is_missing.columns == encoder.offset] if is_imputing else is_missing
    missing_reasons = _list_flagged_columns(is_unimputed).dropna().map("no value for {}".format)
    reasons = pd.concat([missing_reasons, rejection_reasons])
    X, offset, reasons = _encode_valid_rows(encoder, table, reasons[~reasons.index.duplicated()], unseen_levels)
    valid_rows = table.index.drop(reasons.index)
    group_codes = encoder.encode_groups(table.loc[valid_rows])

    results = _predict_encoded_rows(predictor, X, offset, interval, group_codes)
    if times:
        baseline = get_baseline(predictor)
        survival = predict_survival_table(baseline, results["prediction"].to_numpy(), list(dict.fromkeys(times)))
        results = results.join(survival.rename(columns="survival_{:.15g}".format))
        if (time_reason := baseline.describe_missing_times(survival.columns.to_numpy())) is not None:
            reasons = reasons.reindex(table.index).fillna(time_reason)

    results = results.set_axis(valid_rows).reindex(table.index)
    results["reason"] = reasons
    is_far_outside = pd.DataFrame(model.find_extrapolated_cells(X), index=valid_rows, columns=encoder.names, copy=False)
    results["far_outside"] = _list_flagged_columns(is_far_outside)
    if is_imputing:
        results["imputed"] = _list_flagged_columns(is_missing.loc[valid_rows])
    if unseen_levels == "average":
        results["averaged"] = _list_flagged_columns(_find_averaged_levels(encoder, table.loc[valid_rows]))
    if encoder.group_names:
        is_new_group = pd.DataFrame(group_codes == NEW_GROUP, index=valid_rows, columns=encoder.group_names)
        results["new_group"] = _list_flagged_columns(is_new_group)
    return results


def _predict_encoded_rows(
    predictor: Predictor, X: np.ndarray, offset: np.ndarray, interval: float | None, group_codes: np.ndarray
) -> pd.DataFrame:
    """Return the column `prediction`, with any interval limits, class probabilities or median survival times."""
    results = predict_design_rows(predictor, X, offset, interval, group_codes)
    if predictor.classes is not None:
        most_probable_classes = np.array(predictor.classes, object)[results.to_numpy().argmax(axis=1)]
        results = pd.concat([pd.Series(most_probable_classes, name="prediction"), results.add_prefix("p_")], axis=1)
    else:
        results = results.rename(columns={results.columns[0]: "prediction"})
    if predictor.baseline is not None:
        results["median_time"] = get_baseline(predictor).predict_median_times(results["prediction"].to_numpy())
    return results


def _encode_valid_rows(
    encoder: DesignEncoder, table: pd.DataFrame, rejection_reasons: pd.Series, unseen_levels: str
) -> _EncodedRows:
    """Encode the rows that have no rejection reason, and reject further rows until the encoding succeeds."""
    while True:
        remaining_rows = table.drop(index=rejection_reasons.index) if len(rejection_reasons) else table
        try:
            X, offset = encoder.encode_rows(remaining_rows, unseen_levels)
        except RowsError as error:
            new_reasons = error.reasons
        except InputError:
            new_reasons = _describe_undefined_transforms(encoder, remaining_rows, unseen_levels)
            if new_reasons.empty:
                raise
        else:
            return _EncodedRows(X, offset, rejection_reasons)
        rejection_reasons = pd.concat([rejection_reasons, new_reasons])


def _describe_undefined_transforms(encoder: DesignEncoder, table: pd.DataFrame, unseen_levels: str) -> pd.Series:
    """Return a reason for each row outside the domain of a transform.

    A transform, such as a spline beyond its knots, may raise an error that does not identify the row.
    """
    cells = encoder.read_columns(table, unseen_levels)
    reasons: dict[Hashable, str] = {}
    for name, variable in encoder.variables.items():
        if variable.compute is not None:
            _, input_columns = cells.select_complete_inputs(variable.inputs, variable.nullable_inputs)
            inputs = pd.DataFrame({input_name: input_columns[input_name] for input_name in variable.inputs})
            # Sorting makes the failing rows contiguous, so that bisection needs few evaluations.
            failing_rows = _find_failing_rows(variable, inputs.sort_values(variable.inputs))
            reasons |= dict.fromkeys(failing_rows, f"{name} is not defined there")
    return pd.Series(reasons, dtype=object)


def _find_failing_rows(variable: Variable, inputs: pd.DataFrame) -> list[Hashable]:
    """Return the index labels of the rows on which `variable` raises InputError, by recursive bisection."""
    try:
        variable.compute_values(dict(inputs.items()))
    except InputError:
        if len(inputs) <= 1:
            return inputs.index.tolist()
        middle = len(inputs) // 2
        return _find_failing_rows(variable, inputs.iloc[:middle]) + _find_failing_rows(variable, inputs.iloc[middle:])
    return []


def _find_averaged_levels(encoder: DesignEncoder, table: pd.DataFrame) -> pd.DataFrame:
    """Return a column per factor that is true where an unseen level is replaced by the average level."""
    values = encoder.evaluate_variables(encoder.read_columns(table, "average"), {}, "average") if len(table) else {}
    # A factor's values are a vector of level indices, and those of other variables are a matrix.
    flags = {name: level_indices == AVERAGE_LEVEL for name, level_indices in values.items() if level_indices.ndim == 1}
    return pd.DataFrame(flags, table.index)


def _list_flagged_columns(flags: pd.DataFrame) -> pd.Series:
    """Return for each row the names of the first few columns in which `flags` is true, or None if there are none."""
    mask = flags.to_numpy(bool)
    names = flags.columns.tolist()
    listings = np.full(len(flags), None)
    for row_index in np.flatnonzero(mask.any(axis=1)):
        column_indices = np.flatnonzero(mask[row_index])
        listing = ", ".join(names[index] for index in column_indices[:_MAX_LISTED_NAMES])
        if len(column_indices) > _MAX_LISTED_NAMES:
            listing += f" and {len(column_indices) - _MAX_LISTED_NAMES} more"
        listings[row_index] = listing
    return pd.Series(listings, index=flags.index, dtype=object)
