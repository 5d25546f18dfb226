"""Tune and fit a method on the training rows of a split, and score it on the test rows."""

import time
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from designpriors._utils.unwrapping import unwrap_estimator
from designpriors.studies.comparison.dataset import Dataset, load_dataset
from designpriors.studies.comparison.estimators import extract_slopes, make_estimator, set_cv_folds, tune_grid
from designpriors.studies.comparison.fit_records import NotApplicable, run_fits, write_fits
from designpriors.studies.comparison.folds import divide_training_rows, order_training_rows
from designpriors.studies.comparison.methods import Method, is_built_in
from designpriors.studies.comparison.predictions import INTERVAL_LEVEL, predict_checked, predict_intervals
from designpriors.studies.comparison.row_arguments import fit_rows, select_row_arguments
from designpriors.studies.comparison.split_details import encode_array, encode_held_out_predictions
from designpriors.studies.seeds import derive_seed, parse_batch_range


@dataclass(frozen=True)
class FitProtocol:
    """The settings that are common to all methods of a comparison."""

    seed: int
    """The base seed of the folds and of the estimators."""
    folds: int
    """The number of cross-validation folds for tuning."""
    n_rates: int = 100
    """The number of rates on a prior's path."""
    screen: int | None = None
    """The number of features to select by their t statistics on the rows of each fit, or None for all features."""
    record_selected_features: bool = False
    """Whether to record the names of the features that have a non-zero slope."""
    record_details: bool = False
    """Whether to record the held-out predictions and the slopes."""
    threads: int = 1
    """The number of threads for this package's own estimators, whose results do not depend on it."""


@dataclass(frozen=True)
class TunedFit:
    """A tuned and fitted estimator, with the diagnostics of its fit."""

    model: Any
    seconds: float
    """The CPU time of tuning and fitting."""
    converged: bool
    warning: str
    """The message of the first warning other than a ConvergenceWarning, or an empty string."""


class SplitRecord(TypedDict, total=False):
    """The result of one method on one split. It also has a field for each further metric of the family."""

    split: int
    n_train: int
    n_test: int
    n_features: int
    loss: float
    """The mean loss over the test rows."""
    clipped_loss: float
    """The same, with the predicted means clipped to the range of the training response."""
    coverage: float
    """The fraction of the test rows within their prediction intervals, if the estimator gives intervals."""
    predicted: str
    """The encoded held-out predictions, if the protocol asks for details."""
    slopes: str
    """The encoded slopes, if the protocol asks for details. It is empty unless the model is linear."""
    nonzeros: float
    """The number of features with a non-zero slope. It is NaN unless the model is linear."""
    rate: float
    """The rate that a prior selected. It is NaN for other methods."""
    converged: bool
    seconds: float
    warning: str
    kept: str
    """The comma-separated names of the features with a non-zero slope, if the protocol asks for them."""


def fit_splits(*, dataset: Path, records: Path, batch: str, protocol: dict[str, Any], threads: int = 1) -> None:
    """Evaluate methods on a batch of splits, and write one record per method and split.

    A method that is skipped or fails has a single record, with its `status` and `reason`.

    Parameters
    ----------
    dataset : Path
        A file that `Dataset.save` wrote.
    records : Path
        The CSV file to write.
    batch : str
        The inclusive range of the splits' indices, such as "0-4".
    protocol : dict
        `methods`, a list of entries as in the config, and the fields of `FitProtocol`: `seed`, `folds`, and
        optionally others such as `n_rates`.
    threads : int, default=1
        The number of cores that the job may use.
    """
    data = load_dataset(dataset)
    fit_protocol = FitProtocol(**{key: value for key, value in protocol.items() if key != "methods"}, threads=threads)
    all_records = []
    for method in protocol["methods"]:
        fits = [partial(evaluate_split, data, split, method, fit_protocol) for split in parse_batch_range(batch)]
        all_records += run_fits(method["label"], fits)
    write_fits(records, all_records)


def evaluate_split(data: Dataset, split: int, method: Method, protocol: FitProtocol) -> SplitRecord:
    """Tune and fit `method` on the training rows of the split with the index `split`, and score it on the test rows."""
    training_rows, _ = data.split(split)
    data = data.adapt_to_training_rows(training_rows)
    fit = tune_and_fit(data, training_rows, method, protocol, split)
    record = make_split_record(data, split, fit, protocol.record_details)
    if protocol.record_selected_features:
        slopes = extract_slopes(fit.model, len(data.names))
        if slopes is not None:
            record["kept"] = ", ".join(data.names[index] for index in _find_nonzero_features(slopes))
    return record


def make_seeded_estimator(data: Dataset, method: Method, protocol: FitProtocol, seed_label: int | str) -> Any:
    """Create the method's unfitted estimator, with a seed that is derived from the protocol's and from `seed_label`."""
    seed = derive_seed(protocol.seed, "estimator", seed_label)
    model = make_estimator(method, data.response_family, seed=seed, n_rates=protocol.n_rates, screen=protocol.screen)
    if protocol.threads > 1 and is_built_in(method):
        model.set_params(**{name: protocol.threads for name in model.get_params() if name.endswith("n_jobs")})
    return model


def tune_and_fit(
    data: Dataset,
    rows: np.ndarray,
    method: Method,
    protocol: FitProtocol,
    seed_label: int | str,
    validation_rows: np.ndarray | None = None,
) -> TunedFit:
    """Tune a method by cross-validation within some rows, and fit it to those rows.

    Parameters
    ----------
    data : Dataset
        The data set. The estimator receives no row of it outside `rows` and `validation_rows`.
    rows : ndarray of shape (n_training_rows,)
        The indices of the training rows.
    method : Method
        The method.
    protocol : FitProtocol
        The settings of the comparison.
    seed_label : int or str
        Identifies the fit, for example by the index of its split. It determines the folds and the estimator's seed.
    validation_rows : ndarray of shape (n_validation_rows,), optional
        The indices of rows on which to tune a grid, instead of on the folds.

    Returns
    -------
    TunedFit
        The fitted estimator and its diagnostics.

    Raises
    ------
    NotApplicable
        If the method does not support these data.
    """
    model = make_seeded_estimator(data, method, protocol, seed_label)
    rows = order_training_rows(data, rows, protocol.seed, seed_label)
    make_folds = partial(divide_training_rows, data, rows, protocol.folds)
    _check_method_supports_data(method, model, data, rows)

    evaluate_fold = partial(_evaluate_fold, data)
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always", ConvergenceWarning)
        start_time = time.process_time()
        if "grid" not in method:
            set_cv_folds(model, method, make_folds)
        elif validation_rows is None:
            folds = [(rows[training], rows[held_out]) for training, held_out in make_folds()]
            tune_grid(model, method, folds, evaluate_fold)
        else:
            tune_grid(model, method, [(rows, validation_rows)], evaluate_fold)
        fit_rows(data, rows, model)
        seconds = time.process_time() - start_time

    other_warnings = [warning for warning in caught_warnings if not issubclass(warning.category, ConvergenceWarning)]
    has_convergence_warning = len(other_warnings) < len(caught_warnings)
    _, estimator = unwrap_estimator(model)
    return TunedFit(
        model=model,
        seconds=seconds,
        converged=bool(getattr(estimator, "converged_", not has_convergence_warning)),
        warning=str(other_warnings[0].message) if other_warnings else "",
    )


def _check_method_supports_data(method: Method, model: Any, data: Dataset, rows: np.ndarray) -> None:
    """Raise NotApplicable if the training `rows` or the presence of an offset rule the method out."""
    has_offset = data.offset is not None
    if method.get("full_rank") and not _has_full_rank(_safe_indexing(data.X, rows)):
        raise NotApplicable("its training rows do not give a design of full rank")
    if has_offset and not has_fit_parameter(model, "offset"):
        raise NotApplicable("it takes no offset")
    if has_offset and "grid" in method:
        raise NotApplicable("a grid cannot be tuned with an offset")


def _has_full_rank(X: np.ndarray) -> bool:
    """Return whether the columns of `X` and an intercept are linearly independent."""
    row_count, feature_count = X.shape
    has_constant_column = not np.ptp(X, axis=0).all()
    if row_count <= feature_count or has_constant_column:
        return False
    return np.linalg.matrix_rank((X - X.mean(axis=0)) / X.std(axis=0)) == feature_count


def make_split_record(data: Dataset, split: int, fit: TunedFit, include_details: bool = False) -> SplitRecord:
    """Score a fit to the training rows of `split` on the test rows. See `split_details` for `include_details`."""
    family = data.response_family
    training_rows, test_rows = data.split(split)
    feature_count = data.X.shape[1]
    X_test = _safe_indexing(data.X, test_rows)
    y_test = data.y[test_rows]
    row_arguments = select_row_arguments(data, test_rows, fit.model)
    predictions = predict_rows(data, fit.model, X_test, **row_arguments)

    # The order of insertion is the order of the columns.
    record = SplitRecord(split=split, n_train=len(training_rows), n_test=len(test_rows), n_features=feature_count)
    metrics = family.compute_metrics(y_test, predictions, data.classes, data.y[training_rows])
    record.update(cast(SplitRecord, metrics))
    if family.is_additive:
        intervals = predict_intervals(fit.model, X_test, INTERVAL_LEVEL, row_arguments.get("groups"))
        if intervals is not None:
            record["coverage"] = np.mean((intervals[:, 0] <= y_test) & (y_test <= intervals[:, 1]))
    slopes = extract_slopes(fit.model, feature_count)
    if include_details:
        record["predicted"] = encode_held_out_predictions(data, split, predictions)
        record["slopes"] = "" if slopes is None else encode_array(slopes)
    _, estimator = unwrap_estimator(fit.model)
    record["nonzeros"] = np.nan if slopes is None else len(_find_nonzero_features(slopes))
    record["rate"] = getattr(estimator, "rate_", np.nan)
    record["converged"] = fit.converged
    record["seconds"] = fit.seconds
    record["warning"] = fit.warning
    return record


def _find_nonzero_features(slopes: np.ndarray) -> np.ndarray:
    """Return the indices of the features that have a non-zero slope for any class."""
    return np.flatnonzero(np.abs(np.atleast_2d(slopes)).max(axis=0) > 0)


def predict_rows(data: Dataset, model: Any, X: Any, **row_arguments: np.ndarray) -> np.ndarray:
    """Return the model's validated predictions of the rows `X`, for the family and the classes of `data`."""
    return predict_checked(model, X, data.family, data.classes, **row_arguments)


def compute_row_losses(data: Dataset, rows: np.ndarray, model: Any) -> np.ndarray:
    """Return the fitted model's loss on each of the rows of `data` with the indices `rows`."""
    predictions = predict_rows(data, model, _safe_indexing(data.X, rows), **select_row_arguments(data, rows, model))
    return data.response_family.compute_losses(data.y[rows], predictions, data.classes)


def _evaluate_fold(data: Dataset, model: Any, training_rows: np.ndarray, held_out_rows: np.ndarray) -> float:
    fit_rows(data, training_rows, model)
    return float(compute_row_losses(data, held_out_rows, model).mean())
