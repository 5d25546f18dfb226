import numpy as np
import pytest
from sklearn import metrics

from designpriors.families import get_family

ROW_COUNT = 80
NO_CLASSES = np.empty(0)


@pytest.mark.parametrize(
    ("name", "reference"), [("gaussian", metrics.mean_squared_error), ("poisson", metrics.mean_poisson_deviance)]
)
def test_numeric_metrics_match_scikit_learn(name, reference):
    rng = np.random.default_rng(0)
    y = rng.poisson(2, ROW_COUNT).astype(float)
    predictions = rng.gamma(2, size=ROW_COUNT)
    result = get_family(name).compute_metrics(y, predictions, NO_CLASSES, np.array([1.0, 3.0]))
    assert result["loss"] == pytest.approx(reference(y, predictions))
    assert result["clipped_loss"] == pytest.approx(reference(y, predictions.clip(1, 3)))
    assert result["mae"] == pytest.approx(metrics.mean_absolute_error(y, predictions))


@pytest.mark.parametrize(("name", "labels"), [("binomial", ["no", "yes"]), ("multinomial", ["a", "b", "c"])])
def test_classification_metrics_match_scikit_learn(name, labels):
    rng = np.random.default_rng(0)
    classes = np.array(labels)
    y = rng.choice(classes, ROW_COUNT)
    probabilities = rng.dirichlet(np.ones(len(classes)), 10)[rng.integers(10, size=ROW_COUNT)]  # With ties.
    result = get_family(name).compute_metrics(y, probabilities, classes, y)
    assert result["loss"] == pytest.approx(metrics.log_loss(y, probabilities))
    assert result["brier"] == pytest.approx(metrics.brier_score_loss(y, probabilities))
    assert result["error_rate"] == pytest.approx(metrics.zero_one_loss(y, classes[probabilities.argmax(axis=1)]))
    if len(classes) == 2:
        assert result["auc"] == pytest.approx(metrics.roc_auc_score(y, probabilities[:, 1]))


@pytest.mark.parametrize("name", ["poisson", "binomial"])
def test_null_model_with_an_offset_reproduces_the_mean(name):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=ROW_COUNT).astype(float)
    offset = rng.normal(size=ROW_COUNT)
    predictions = get_family(name).predict_null_model(y, np.array([0.0, 1.0]), offset, offset)
    assert predictions.reshape(ROW_COUNT, -1)[:, -1].mean() == pytest.approx(y.mean())
