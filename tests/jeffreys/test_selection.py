import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support.jeffreys_sampling import WARNINGS_AS_ERRORS, make_mixed_frame, make_selection_frame

from designpriors import AccuracyWarning, InputError, jeffreys_glm, jeffreys_select, plot_inclusion

pytestmark = WARNINGS_AS_ERRORS


@pytest.fixture(scope="module")
def frame():
    return make_mixed_frame()


@pytest.fixture(scope="module")
def selection(frame):
    return jeffreys_select("y ~ x + b + g", frame)


def test_enumeration_sorts_the_models_and_meets_the_target(selection):
    models = selection.models
    assert len(models) == 8
    assert models["probability"].is_monotonic_decreasing
    assert selection.converged
    assert models["probability_se"].max() <= 0.01
    assert selection.inclusion_se.max() <= 0.01


def test_inclusion_is_the_sum_of_model_probabilities(selection):
    models = selection.models
    assert selection.inclusion["g"] == pytest.approx(models["probability"][models["terms"].str.contains("g")].sum())


def test_enumerated_bic_inclusion_has_no_monte_carlo_error(selection):
    assert (selection.inclusion_bic_se == 0).all()


def test_probabilities_and_predictions_match_separate_fits(frame, selection):
    models = selection.models
    fits = [jeffreys_glm(f"y ~ {terms}", frame, seed=5) for terms in models["terms"]]
    expected_probabilities = special.softmax([fit.log_evidence.value for fit in fits])
    assert (np.abs(models["probability"] - expected_probabilities) < 4 * models["probability_se"] + 0.003).all()
    np.testing.assert_allclose(models[["aic", "bic"]], [(fit.aic, fit.bic) for fit in fits])
    expected_predictions = models["probability"].to_numpy() @ [fit.predict(frame[:10]) for fit in fits]
    np.testing.assert_allclose(selection.predict(frame[:10]), expected_predictions, atol=0.003)


def test_inclusion_of_one_factor_matches_the_closed_form():
    cells = pd.DataFrame({"g": list("abc"), "y": [2, 5, 8], "n": 10})
    full_log_evidence = stats.betabinom.logpmf(cells["y"], 10, 0.5, 0.5).sum()
    null_log_evidence = np.log(special.comb(10, cells["y"])).sum() + special.betaln(15.5, 15.5) - np.log(np.pi)
    inclusion = jeffreys_select("y ~ g", cells, "probit", "n").inclusion
    assert inclusion["g"] == pytest.approx(special.expit(full_log_evidence - null_log_evidence), abs=1e-8)


@pytest.mark.slow
def test_result_does_not_depend_on_n_jobs(frame, selection):
    parallel_selection = jeffreys_select("y ~ x + b + g", frame, n_jobs=2)
    pd.testing.assert_frame_equal(parallel_selection.models, selection.models, check_exact=True)


def test_incomplete_rows_are_dropped_from_all_models(frame):
    incomplete = jeffreys_select("y ~ x + b", frame.assign(x=frame["x"].mask(frame.index < 5)))
    pd.testing.assert_frame_equal(incomplete.models, jeffreys_select("y ~ x + b", frame[5:]).models)
    assert "Dropped 5 of 80" in str(incomplete)


def test_separating_term_is_selected(frame):
    separated = jeffreys_select("y ~ x + b", frame.assign(y=frame["x"] > 0))
    assert separated.converged
    assert separated.inclusion["x"] > 0.999
    assert np.isfinite(separated.models["aic"]).all()


@pytest.mark.parametrize(
    ("term_count", "search", "message"), [(61, "auto", "limit is 60"), (17, "enumerate", "limit is 16")]
)
def test_too_many_terms_raise(term_count, search, message):
    with pytest.raises(InputError, match=message):
        jeffreys_select("y ~ .", make_selection_frame(80, term_count), search=search)


def test_unknown_term_in_keep_raises(frame):
    with pytest.raises(InputError, match="'age', which is not a term"):
        jeffreys_select("y ~ x", frame, keep=["age"])


def test_dependent_columns_raise(frame):
    with pytest.raises(InputError, match="'copy' is a linear combination of 'x'"):
        jeffreys_select("y ~ .", frame.assign(copy=frame["x"]))


@pytest.mark.parametrize(("parameter", "value"), [("search", "mcmc"), ("model_prior", "flat"), ("max_models", 0)])
def test_invalid_argument_raises_with_the_parameter_name(parameter, value):
    with pytest.raises(InputError, match=parameter):
        jeffreys_select("y ~ .", make_selection_frame(40, 2), **{parameter: value})


@pytest.fixture
def _limit_coefficients_to_three(monkeypatch):
    monkeypatch.setattr("designpriors.jeffreys.sampling.prior_constant.MAX_EVIDENCE_COEFFICIENTS", 3)
    monkeypatch.setattr("designpriors.jeffreys.selection.MAX_EVIDENCE_COEFFICIENTS", 3)


@pytest.mark.usefixtures("_limit_coefficients_to_three")
def test_search_raises_when_probable_models_reach_the_coefficient_limit():
    with pytest.raises(InputError, match="limit for the prior constant"):
        jeffreys_select("y ~ .", make_selection_frame(300, 5), search="sample", target_se=0.05)


@pytest.mark.usefixtures("_limit_coefficients_to_three")
def test_search_succeeds_when_only_improbable_models_reach_the_coefficient_limit():
    noise_only = jeffreys_select("y ~ . - x0 - x1", make_selection_frame(300, 5), search="sample", target_se=0.05)
    assert noise_only.inclusion.max() < 0.1


def test_missed_target_warns_and_is_reported(frame):
    with pytest.warns(AccuracyWarning, match="missed"):
        inaccurate = jeffreys_select("y ~ x + b", frame, target_se=1e-4, max_draws=1024)
    assert not inaccurate.converged
    assert not inaccurate.models["converged"].all()
    assert "missed" in str(inaccurate)


def test_progress_bar_is_shown_on_request(frame, capsys):
    jeffreys_select("y ~ b", frame, progress=True)
    assert "Screening" in capsys.readouterr().err


def test_inclusion_plot_has_one_bar_per_term(selection):
    ax = plot_inclusion(selection)
    widths = {label.get_text(): bar.get_width() for label, bar in zip(ax.get_yticklabels(), ax.patches, strict=True)}
    assert widths == selection.inclusion.to_dict()
    plt.close("all")
