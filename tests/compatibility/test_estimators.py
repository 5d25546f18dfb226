import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from support.compatibility_samples import compute_results
from support.paths import RELEASE_SAMPLES

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning", "ignore::designpriors.errors.AccuracyWarning"
)


@pytest.mark.parametrize("release", ["4f4b791", "dfe9ab0"])
@pytest.mark.parametrize("pickled_again", [False, True])
def test_pickled_estimators_give_the_results_of_their_release(release, pickled_again):
    estimators = pickle.loads((RELEASE_SAMPLES / release / "estimators.pickle").read_bytes())
    if pickled_again:
        estimators = pickle.loads(pickle.dumps(estimators))
    results = {
        f"{name}.{key}": value
        for name, estimator in estimators.items()
        for key, value in compute_results(estimator).items()
    }
    with np.load(RELEASE_SAMPLES / release / "expected.npz") as expected:
        assert set(results) == set(expected)
        for key, value in results.items():
            np.testing.assert_allclose(value, expected[key], rtol=1e-6, atol=1e-9, err_msg=key)


def test_estimators_of_release_0_1_0_predict_and_refit():
    stored = pickle.loads((RELEASE_SAMPLES / "copula-0.1.0.pickle").read_bytes())
    X = pd.DataFrame(stored["X"], columns=["a", "b", "c"])
    for fit, expected in zip(stored["fits"], stored["predictions"], strict=True):
        assert getattr(fit, "decision_function", fit.predict)(X) == pytest.approx(expected, rel=1e-12)
        if hasattr(fit, "path_"):
            assert fit.path_.predict(X)[:, np.argmax(fit.rates_ == fit.rate_)] == pytest.approx(expected)
        y = stored["y"] > 0 if is_classifier(fit) else stored["y"]
        assert clone(fit).fit(X, y).score(X, y) > 0.4
