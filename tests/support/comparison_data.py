"""Small data sets and results for the tests of `studies.comparison` and of a study's report."""

import numpy as np
import pandas as pd

from designpriors.studies.comparison.dataset import Dataset, make_repeated_splits
from designpriors.studies.comparison.fit import FitProtocol, evaluate_split
from designpriors.studies.comparison.summary import NULL_MODEL_LABEL
from designpriors.studies.user.comparison_results import ComparisonResults

ROW_COUNT = 80
_rng = np.random.default_rng(0)
# The columns differ in scale and are not centred.
X = _rng.normal(size=(ROW_COUNT, 5)) * [1, 10, 0.1, 1, 1] + 3
Y = X @ [1, 0.1, 5, 0, 0] + _rng.normal(size=ROW_COUNT)
CLASS_LABELS = np.where(np.median(Y) < Y, "high", "low")

PROTOCOL = FitProtocol(seed=0, folds=4)
OLS = {"label": "OLS", "estimator": "sklearn.linear_model.LinearRegression"}
LGC = {"label": "LGC", "copula": "gauss"}
FAST_SAMPLING = {"chains": 1, "target_se": 0.3, "progress": False}
POSTERIOR = {
    "label": "Posterior",
    "estimator": {
        "gaussian": "designpriors.BayesianCopulaRegressor",
        "binomial": "designpriors.BayesianCopulaClassifier",
    },
    "params": FAST_SAMPLING,
}
NONLINEAR_POSTERIOR = POSTERIOR | {"label": "Nonlinear posterior", "params": FAST_SAMPLING | {"nonlinear": True}}


def make_random_roles(row_count, split_count, test_fraction=0.25, seed=0):
    """Return the roles (split_count, row_count) of unstratified random splits."""
    return make_repeated_splits(np.zeros(row_count), None, split_count, test_fraction, seed)


def make_single_split_dataset(y=Y, family="gaussian"):
    """Return a data set of a copy of `X` and a copy of `y`, with one split."""
    return Dataset(X=X.copy(), y=y.copy(), names=list("abcde"), roles=make_random_roles(ROW_COUNT, 1), family=family)


def make_linear_dataset(row_count, feature_count, split_count):
    """Return standard normal features, and the first of them plus standard normal noise as the response."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(row_count, feature_count))
    return Dataset(
        X=features,
        y=features[:, 0] + rng.normal(size=row_count),
        names=[f"x{j}" for j in range(feature_count)],
        roles=make_random_roles(row_count, split_count),
    )


def evaluate_least_squares(data):
    """Return the detailed record of least squares on each split of `data`."""
    protocol = FitProtocol(seed=0, folds=2, record_details=True)
    return [evaluate_split(data, split, OLS, protocol) for split in range(data.split_count)]


def make_comparison_results(data, metrics_by_label, test_row_count=10, unconverged_split=None, unconverged_fit=None):
    """Build results from each method's metrics, which have one value per split of 30 training rows.

    The method "Posterior" has a posterior. `unconverged_split` is the label of a method that did not converge on
    split 0, and `unconverged_fit` that of one that did not converge on all rows.
    """
    tables = [
        pd.DataFrame(metrics).reset_index(names="split").assign(method=label)
        for label, metrics in metrics_by_label.items()
    ]
    records = pd.concat(tables, ignore_index=True).assign(n_train=30, n_test=test_row_count, nonzeros=1)
    records["converged"] = (records["method"] != unconverged_split) | (records["split"] > 0)
    labels = [label for label in metrics_by_label if label != NULL_MODEL_LABEL]
    full_fits = {label: {"converged": label != unconverged_fit} for label in labels}
    if "Posterior" in full_fits:
        full_fits["Posterior"]["posterior"] = {"is_nonlinear": False}
    return ComparisonResults(
        data=data,
        methods=[{"label": label} for label in labels],
        records=records,
        problems=pd.DataFrame(),
        full_fits=full_fits,
    )
