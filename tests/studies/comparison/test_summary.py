"""The null model, the table of differences, and the metrics that the tables aggregate."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss, mean_poisson_deviance, roc_auc_score
from support.user_studies import make_outcome_table, prepare_outcome_study

from designpriors.families import get_family
from designpriors.likelihoods.censoring import make_survival_array
from designpriors.studies.comparison.summary import (
    NULL_MODEL_LABEL,
    SingleSplitLosses,
    compute_null_row_losses,
    tabulate_differences,
)


@pytest.mark.parametrize(
    ("response", "family", "reference_family", "loss_per_deviance"),
    [("visits", "poisson", sm.families.Poisson(), 1), ("cured", "binomial", sm.families.Binomial(), 0.5)],
)
def test_null_model_includes_offset(tmp_path, response, family, reference_family, loss_per_deviance):
    data = prepare_outcome_study(tmp_path, f"{response} ~ x", family=family, offset="log_years").dataset
    training_rows, test_rows = data.split(0)
    model = sm.GLM(
        data.y[training_rows], np.ones(len(training_rows)), reference_family, offset=data.offset[training_rows]
    )
    predictions = model.fit().predict(np.ones(len(test_rows)), offset=data.offset[test_rows])
    deviance = reference_family.deviance(data.y[test_rows], predictions)
    assert compute_null_row_losses(data, 0).sum() == pytest.approx(loss_per_deviance * deviance)


@pytest.mark.parametrize(("loss_difference", "expected_verdict"), [(1e-15, "tie"), (1e-3, "better")])
def test_constant_difference_is_a_tie_only_below_loss_resolution(loss_difference, expected_verdict):
    excess_losses = {"a": 0, "b": loss_difference, NULL_MODEL_LABEL: 1}
    rows = [(split, label, 1 + split + excess) for split in range(5) for label, excess in excess_losses.items()]
    records = pd.DataFrame(rows, columns=["split", "method", "loss"]).assign(n_train=30, n_test=10)
    table = tabulate_differences([{"label": "a"}, {"label": "b"}], records, loss_resolution=1e-9)
    assert table["verdict"][0] == expected_verdict


def test_cox_loss_matches_statsmodels():
    table = make_outcome_table()
    y = make_survival_array(table["status"] == 2, table["days"])
    eta = table["x"].to_numpy()
    model = sm.PHReg(y["time"], eta[:, None], y["event"], ties="efron")
    assert get_family("cox").compute_losses(y, eta, np.empty(0)).sum() == pytest.approx(-model.loglike(np.ones(1)))


def test_poisson_loss_matches_scikit_learn():
    table = make_outcome_table()
    counts = table["visits"].to_numpy(float)
    means = np.exp(table["x"].to_numpy())
    losses = get_family("poisson").compute_losses(counts, means, np.empty(0))
    assert losses.mean() == pytest.approx(mean_poisson_deviance(counts, means))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.sampled_from([0.1, 0.3, 0.5, 0.9]), min_size=6, max_size=6), st.permutations([0, 0, 0, 0, 1, 1]))
def test_auc_and_brier_score_match_scikit_learn(probabilities, y):
    probabilities = np.array(probabilities)
    y = np.array(y)
    metrics = get_family("binomial").compute_metrics(y, np.c_[1 - probabilities, probabilities], np.arange(2), y)
    assert metrics["auc"] == pytest.approx(roc_auc_score(y, probabilities))
    assert metrics["brier"] == pytest.approx(brier_score_loss(y, probabilities))


def test_difference_without_an_interval_is_not_reported_as_zero():
    row_losses = {"Model": np.array([1.0, 2.0]), NULL_MODEL_LABEL: np.array([4.0, 5.0])}
    single_split = SingleSplitLosses(row_losses, units=np.zeros(2, int))
    differences = tabulate_differences([{"label": "Model"}], pd.DataFrame({"method": ["Model"]}), 1e-10, single_split)
    assert differences["mean"].tolist() == [-3]
    assert differences["se"].isna().all()
