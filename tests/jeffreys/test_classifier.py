import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.paths import RELEASE_SAMPLES

from designpriors import AccuracyWarning, InputError, JeffreysClassifier, jeffreys_glm

ESTIMATES = ["mode", "posterior"]
# These checks fit more columns than rows, where Jeffreys's prior does not exist. Weights are tested below instead.
EXPECTED_FAILED_CHECKS = {
    "check_sample_weight_equivalence_on_dense_data": "p > n",
    "check_sample_weight_equivalence_on_sparse_data": "p > n",
}


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (70, 3)).astype(float)
    return X, (X[:, 0] + rng.logistic(size=70) > 0.5).astype(int)


def make_read_only_copy(X):
    X = X.copy()
    X.flags.writeable = False
    return X


CONVERTERS = {
    "float32": lambda X: X.astype(np.float32),
    "int": lambda X: X.astype(int),
    "bool": lambda X: X.astype(bool),
    "read_only": make_read_only_copy,
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "frame": pd.DataFrame,
    "csr": sparse.csr_array,
    "coo": sparse.coo_matrix,
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::designpriors.errors.AccuracyWarning")
@parametrize_with_checks(
    [JeffreysClassifier(estimate="mode"), JeffreysClassifier("cloglog", "mode"), JeffreysClassifier(max_draws=4096)],
    expected_failed_checks=lambda estimator: EXPECTED_FAILED_CHECKS,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimate", ESTIMATES)
@pytest.mark.parametrize("storage", CONVERTERS)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_fit_is_invariant_to_storage_and_preserves_input(data, estimate, storage, fit_intercept):
    X, y = data
    converted = CONVERTERS[storage](X.copy())
    model = JeffreysClassifier(estimate=estimate, fit_intercept=fit_intercept)
    np.testing.assert_allclose(model.fit(converted, y).predict_proba(converted), model.fit(X, y).predict_proba(X))
    np.testing.assert_array_equal(converted.toarray() if sparse.issparse(converted) else converted, X)


@pytest.mark.parametrize("estimate", ESTIMATES)
def test_integer_weights_equal_repeated_rows(data, estimate):
    X, y = data
    weights = np.random.default_rng(1).integers(0, 4, len(y))
    weighted = JeffreysClassifier(estimate=estimate).fit(X, y, weights)
    repeated = JeffreysClassifier(estimate=estimate).fit(np.repeat(X, weights, axis=0), np.repeat(y, weights))
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("estimate", ESTIMATES)
@pytest.mark.parametrize("total", [1.0, 1e-9, 30.0])
def test_small_weights_are_scaled_to_mean_one(data, estimate, total):
    X, y = data
    weights = np.tile([0.0, 0.5, 1.5, 0.25, 1.75], 14)
    model = JeffreysClassifier(estimate=estimate)
    expected = model.fit(X, y, weights).coef_
    np.testing.assert_allclose(model.fit(X, y, weights * total / weights.sum()).coef_, expected, atol=1e-6)


@pytest.mark.parametrize("estimate", ESTIMATES)
@pytest.mark.parametrize("transform", [lambda X: X * [1e9, 1e-9, 1], lambda X: X + 1e9], ids=["scale", "shift"])
def test_predictions_are_invariant_to_units(data, estimate, transform):
    X, y = data
    model = JeffreysClassifier(estimate=estimate)
    expected = model.fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.fit(transform(X), y).predict_proba(transform(X)), expected, atol=1e-6)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_classifier_matches_formula_interface(data, link):
    X, y = data
    frame = pd.DataFrame(X, columns=list("abc"))
    labels = np.array(["case", "control"])[y]
    formula_fit = jeffreys_glm("y ~ .", frame.assign(y=y), link)

    mode_model = JeffreysClassifier(link, estimate="mode").fit(frame, labels)
    np.testing.assert_allclose([*mode_model.intercept_, *mode_model.coef_[0]], formula_fit.mode, atol=1e-7)
    posterior_model = JeffreysClassifier(link, estimate="posterior").fit(frame, labels)
    np.testing.assert_allclose(posterior_model.predict_proba(frame)[:, 1], formula_fit.predict(frame), atol=0.003)
    assert list(posterior_model.classes_) == ["case", "control"]
    assert posterior_model.converged_


def test_refit_on_array_clears_feature_names(data):
    X, y = data
    model = JeffreysClassifier(estimate="mode").fit(pd.DataFrame(X, columns=list("abc")), y).fit(X[:, :2], y)
    assert model.n_features_in_ == 2
    assert not hasattr(model, "feature_names_in_")


def test_missed_target_warns_and_is_flagged(data):
    with pytest.warns(AccuracyWarning):
        assert not JeffreysClassifier(target_se=1e-5, max_draws=1024).fit(*data).converged_


@pytest.mark.parametrize("estimate", ESTIMATES)
def test_pickle_from_first_release_gives_stored_predictions(estimate):
    """Each file holds the estimator, some rows and their probabilities, as release 0.1.0 saved them."""
    model, X, expected = pickle.loads((RELEASE_SAMPLES / f"classifier-0.1.0-{estimate}.pickle").read_bytes())
    np.testing.assert_allclose(model.predict_proba(X), expected, rtol=1e-12)
    assert list(model.predict(X)) == ["no", "no", "yes"]
    assert clone(model).estimate == estimate


def test_fit_raises_on_sparse_matrix_above_cell_limit():
    X = sparse.csc_array((3_000_000, 100))
    with pytest.raises(InputError, match="limit is 250,000,000 cells"):
        JeffreysClassifier().fit(X, np.arange(X.shape[0]) % 2)


def test_fit_raises_on_duplicate_column(data):
    X, y = data
    frame = pd.DataFrame(X, columns=list("abc")).assign(duplicate=X[:, 1])
    with pytest.raises(InputError, match="'duplicate' is a linear combination of 'b'"):
        JeffreysClassifier(estimate="mode").fit(frame, y)


def test_fit_raises_on_nan(data):
    X, y = data
    X[2, 1] = np.nan
    with pytest.raises(InputError, match="'x1' has NaN"):
        JeffreysClassifier(estimate="mode").fit(X, y)


def test_fit_raises_on_three_classes(data):
    X, y = data
    with pytest.raises(InputError, match="3 classes"):
        JeffreysClassifier(estimate="mode").fit(X, np.arange(len(y)) % 3)


def test_fit_raises_with_more_columns_than_rows(data):
    _, y = data
    with pytest.raises(InputError, match="dependent"):
        JeffreysClassifier(estimate="mode").fit(np.ones((len(y), 500)), y)


def test_fit_raises_on_unknown_estimate(data):
    with pytest.raises(InputError, match=r"estimate must be one of .*'mean'"):
        JeffreysClassifier(estimate="mean").fit(*data)
