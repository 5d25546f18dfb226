"""Predictions as labelled tables. Formula fits and loaded models share these functions."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from designpriors._utils.parallel import limit_blas_threads
from designpriors._utils.validation import check_level
from designpriors.errors import InputError
from designpriors.formulas.columns import convert_to_frame
from designpriors.formulas.encoder import DesignEncoder
from designpriors.likelihoods.baseline import Baseline
from designpriors.likelihoods.censoring import check_times
from designpriors.prediction.base import Predictor


def predict_design_rows(
    predictor: Predictor,
    X: np.ndarray,
    offset: np.ndarray,
    interval: float | None = None,
    group_codes: np.ndarray | None = None,
) -> pd.DataFrame:
    """Return the column `mean` or `mode`, with `low` and `high` for an `interval`, or else a column per class."""
    if interval is not None:
        check_level(interval)
        if not predictor.has_intervals:
            raise InputError(
                "A copula prior's mode has no intervals. Its posterior has, for a numeric or two-class response."
            )
    has_group_terms = group_codes is not None and group_codes.shape[1] > 0
    group_arguments = {"group_codes": group_codes} if has_group_terms else {}
    with limit_blas_threads():
        values = predictor.predict(X, offset, interval, **group_arguments)
    column_names = predictor.classes or [predictor.estimate_name, "low", "high"][: values.shape[1]]
    return pd.DataFrame(values, columns=column_names)


def get_baseline(predictor: Predictor) -> Baseline:
    """Return the predictor's baseline hazard, or raise InputError if it is not a survival model."""
    if predictor.baseline is None:
        raise InputError("`times` requires a survival model, whose response is Surv(time, event).")
    return predictor.baseline


def predict_survival_table(baseline: Baseline, eta: np.ndarray, times: ArrayLike) -> pd.DataFrame:
    """Return the survival probabilities, with a row per log relative hazard in `eta` and a column per time."""
    checked_times = check_times(times)
    return pd.DataFrame(baseline.predict_survival(eta, checked_times), columns=checked_times)


def predict_table(
    encoder: DesignEncoder,
    predictor: Predictor,
    new_data: Any,
    interval: float | None,
    times: ArrayLike | None = None,
    unseen_levels: str = "refuse",
) -> pd.Series | pd.DataFrame:
    """Encode and predict the rows of `new_data` in chunks.

    A single column is returned as a Series. If `new_data` is a pandas frame, the result has its index.
    """
    tables = [
        predict_design_rows(
            predictor, *encoder.encode_rows(chunk, unseen_levels), interval, encoder.encode_groups(chunk)
        )
        for chunk in encoder.split_rows(convert_to_frame(new_data))
    ]
    table = tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)
    if times is not None:
        baseline = get_baseline(predictor)
        table = predict_survival_table(baseline, table.iloc[:, 0].to_numpy(), times)
        baseline.warn_after_follow_up(table.columns.to_numpy(), stacklevel=3)
    if isinstance(new_data, pd.DataFrame):
        table.index = new_data.index
    return table.iloc[:, 0] if table.shape[1] == 1 and times is None else table
