"""Cross-validation must not amplify rounding error, or its choices would depend on the processor."""

import numpy as np
import pytest

from designpriors import CopulaClassifierCV, CopulaRegressorCV


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("estimator_class", [CopulaClassifierCV, CopulaRegressorCV])
@pytest.mark.parametrize("marginal", ["laplace", "elastic_net"])
def test_last_bits_of_wide_features_do_not_change_scores_or_selection(estimator_class, marginal, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 400)) + rng.normal(size=(40, 1))
    y = (X[:, :4].sum(axis=1) + rng.normal(size=40) > 0).astype(int)

    first, second = (
        estimator_class(copula="independent", marginal=marginal, cv=5).fit(X * scale, y) for scale in (1, 1 + 2.0**-49)
    )

    np.testing.assert_allclose(second.cv_scores_, first.cv_scores_, atol=1e-7)
    np.testing.assert_array_equal(second.coef_ != 0, first.coef_ != 0)
