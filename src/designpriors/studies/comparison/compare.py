"""`compare`: the pipeline's comparison of methods, as one Python call."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from designpriors._utils.html_display import render_html_blocks
from designpriors._utils.validation import check_count, check_number
from designpriors.studies.comparison.dataset import Dataset
from designpriors.studies.comparison.fit import FitProtocol, SplitRecord, evaluate_split
from designpriors.studies.comparison.fit_records import (
    describe_problems,
    require_successful_method,
    run_fits,
    separate_problems,
)
from designpriors.studies.comparison.inputs import build_dataset, check_methods
from designpriors.studies.comparison.methods import Method
from designpriors.studies.comparison.summary import append_null_model_records, tabulate_differences, tabulate_metrics

_MIN_TEST_FRACTION = 0.05
_MAX_TEST_FRACTION = 0.9


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`.

    The loss is the test MSE, log loss, Poisson deviance or partial log loss, according to the family. The null model is
    listed as the method "No predictors".

    Attributes
    ----------
    summary : DataFrame
        One row per `method`, with the mean `loss`, the median number of features with a non-zero slope (`nonzeros`),
        the number of `unconverged` fits, the median CPU `seconds` of a fit, and the family's metrics:

        - numbers: `rmse`, `r2`, `mae`, and the `coverage` of 90% prediction intervals if a method gives them
        - classes: `explained`, `brier`, `error_rate`, and `auc` if there are two
        - counts: `explained`, `mae` and `dispersion`
        - survival times: `concordance`

        `r2` and `explained` are the fraction of the null model's loss that a method removes.
    differences : DataFrame
        One row per pair of `method` and `baseline`, with the `mean` difference in loss, its `se`, its 95% limits `low`
        and `high`, and the `verdict` on the method: "better", "worse" or "tie".
    records : DataFrame
        One row per `method` and `split`, with the metrics of that fit.
    problems : DataFrame
        One row per `method` that was skipped or failed, with its `status`, `reason` and `traceback`.
    """

    summary: pd.DataFrame
    differences: pd.DataFrame
    records: pd.DataFrame
    problems: pd.DataFrame

    def __repr__(self) -> str:
        tables = [
            table.to_string(index=False, float_format="{:.4g}".format, na_rep="–")
            for table in (self.summary, self.differences)
        ]
        return "\n\n".join([*tables, *describe_problems(self.problems)])

    def _repr_html_(self) -> str:
        return render_html_blocks(
            f"Test errors over {self.records['split'].nunique()} splits",
            self.summary,
            "Differences in loss, with 95% intervals. Below zero favours the method.",
            self.differences,
            *describe_problems(self.problems),
        )


def compare(
    methods: Mapping[str, Any],
    X: ArrayLike,
    y: ArrayLike,
    splits: int = 25,
    groups: ArrayLike | None = None,
    seed: int = 0,
    *,
    family: str = "auto",
    test_share: float = 0.25,
    folds: int = 5,
    progress: bool = True,
) -> Comparison:
    """Fit scikit-learn estimators on the same random splits, and compare their test losses in pairs.

    The splits overlap, so over J splits the standard error of a difference is sd·√(1/J + n_test/n_train) (Nadeau and
    Bengio 2003).

    Parameters
    ----------
    methods : dict of str to estimator
        The unfitted estimators by name. They are cloned. If an estimator, or the final step of a pipeline, has a `cv`
        parameter, that is set to the comparison's folds. A `random_state` of None is derived from `seed`.
    X : {array-like, sparse matrix, DataFrame} of shape (n_rows, n_features)
        The features. Estimators receive the rows of a data frame as a data frame, and of a sparse matrix as CSR.
    y : array-like of shape (n_rows,)
        The response: numbers, class labels, or a structured array of (event, time).
    splits : int, default=25
        The number of random train/test splits, at least 2. Without `groups`, they are stratified by class or event.
    groups : array-like of shape (n_rows,), optional
        Labels of rows that stay together, in the splits and in the folds. An estimator whose `fit` and `predict` both
        take `groups`, as the copula posterior's do, also receives the groups, as integer codes.
    seed : int, default=0
        The base seed of the splits, the folds and the estimators.
    family : {"auto", "gaussian", "binomial", "poisson", "multinomial", "cox"}, default="auto"
        The family of the response, which determines the loss. "auto" treats a structured `y` as survival times. It
        treats `y` as classes if it is not numeric, if it has two values, or if it holds integers and every method is a
        classifier. Any other `y` is "gaussian".
    test_share : float, default=0.25
        The fraction of the rows, or of the groups, that each split holds out, from 0.05 to 0.9.
    folds : int, default=5
        The number of cross-validation folds for tuning within the training rows, at least 2.
    progress : bool, default=True
        Whether to show a progress bar.

    Returns
    -------
    Comparison
        The tables `summary`, `differences`, `records` and `problems`.

    Raises
    ------
    InputError
        If an argument is invalid, a split has too few training rows, or every method is skipped or fails.

    Warns
    -----
    UserWarning
        Once for each method that does not support the response or that fails, which is then excluded from the tables.
        Also once for each method that issues a warning other than a ConvergenceWarning.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> result = compare({"Least squares": LinearRegression()}, *load_diabetes(return_X_y=True), progress=False)
    >>> result.differences[["method", "baseline", "verdict"]].values.tolist()
    [['Least squares', 'No predictors', 'better']]
    """
    check_methods(methods)
    split_count = check_count("splits", splits, 2)
    seed = check_count("seed", seed, 0)
    protocol = FitProtocol(seed=seed, folds=check_count("folds", folds, 2))
    test_fraction = check_number("test_share", test_share, _MIN_TEST_FRACTION, _MAX_TEST_FRACTION)
    data = build_dataset(
        methods, X, y, groups, family_name=family, split_count=split_count, test_fraction=test_fraction, seed=seed
    )
    method_entries = [Method(label=label, estimator=estimator) for label, estimator in methods.items()]

    records, problems = separate_problems(_evaluate_methods(data, method_entries, protocol, progress))
    require_successful_method(records, problems)
    for message in [*describe_problems(problems), *_describe_estimator_warnings(records)]:
        warnings.warn(message, stacklevel=2)

    records_with_null_model = append_null_model_records(records, data)
    median_seconds = records.groupby("method")["seconds"].median()
    loss_resolution = data.response_family.compute_loss_resolution(data.y)
    return Comparison(
        summary=tabulate_metrics(records_with_null_model, data.response_family).join(median_seconds, on="method"),
        differences=tabulate_differences(method_entries, records_with_null_model, loss_resolution),
        records=records,
        problems=problems,
    )


def _evaluate_methods(data: Dataset, methods: list[Method], protocol: FitProtocol, show_progress: bool) -> pd.DataFrame:
    """Evaluate every method on every split, and return the fit records and the problem records in one table."""
    records = []
    with tqdm(
        total=len(methods) * data.split_count, unit="fit", disable=not show_progress, leave=False
    ) as progress_bar:

        def evaluate_with_progress(method: Method, split: int) -> SplitRecord:
            record = evaluate_split(data, split, method, protocol)
            progress_bar.update()
            return record

        for completed_method_count, method in enumerate(methods, start=1):
            progress_bar.set_description(method["label"])
            fits = [partial(evaluate_with_progress, method, split) for split in range(data.split_count)]
            records += run_fits(method["label"], fits)
            # Count the splits that a skipped or failed method did not reach.
            progress_bar.update(completed_method_count * data.split_count - progress_bar.n)
    return pd.DataFrame(records)


def _describe_estimator_warnings(records: pd.DataFrame) -> list[str]:
    """Return one message for each method that issued a warning, with the text of its first warning."""
    first_warnings = records[records["warning"] != ""].drop_duplicates("method")
    return [f"{record.method} warned: {record.warning}" for record in first_warnings.itertuples()]
