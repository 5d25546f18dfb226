from functools import partial

import numpy as np
import pytest
from support.jeffreys_data import BinomialData
from support.jeffreys_oracle import LINK_DISTRIBUTIONS, compute_log_posterior

from designpriors.families.links import LINKS
from designpriors.jeffreys import analysis as analysis_module
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.optimization.density import compute_log_density
from designpriors.jeffreys.optimization.model import build_binomial_model
from designpriors.jeffreys.optimization.series import SeriesDensity, choose_log_density


def make_large_sample(link, row_count=3000):
    """The last column indicates five rows without an event, so one direction of the posterior is far from normal."""
    rng = np.random.default_rng(0)
    is_rare_level = np.arange(row_count) < 5
    X = np.column_stack(
        [np.ones(row_count), rng.normal(size=row_count), rng.exponential(size=row_count), is_rare_level]
    )
    trials = rng.integers(1, 3, row_count)
    offset = 0.2 * rng.normal(size=row_count)
    successes = rng.binomial(trials, LINK_DISTRIBUTIONS[link].cdf(X @ [-1.5, 0.5, 0.2, -30] + offset))
    return BinomialData(X=X, successes=successes, trials=trials, offset=offset)


@pytest.mark.parametrize("link", LINKS)
def test_series_matches_direct_formula_over_posterior(link):
    data = make_large_sample(link)
    model = build_binomial_model(*data, link)
    analysis = Analysis(model)
    series = choose_log_density(analysis.mode.expansion, 0.004, np.random.default_rng(0))
    assert isinstance(series, SeriesDensity)
    assert 5 <= series.exact_rows.row_count < 100

    beta = analysis.posterior.draws.resample(200, np.random.default_rng(1))
    expected = compute_log_posterior(beta, *data, link) + np.linalg.slogdet(model.transform)[1] + model.log_binomial
    errors = series(np.linalg.solve(model.transform, beta.T).T) - expected
    assert np.sqrt(np.mean(errors**2)) < 0.004
    distant_points = analysis.mode.point + 1e3 * np.eye(4)
    assert (series(distant_points) == -np.inf).all()


def test_exact_density_is_chosen_when_series_exceeds_tolerance():
    expansion = Analysis(build_binomial_model(*make_large_sample("logit"))).mode.expansion
    assert choose_log_density(expansion, 1e-12, np.random.default_rng(0)).func is compute_log_density


@pytest.mark.slow
def test_series_summaries_match_those_of_exact_density(monkeypatch):
    model = build_binomial_model(*make_large_sample("logit", 1600))
    series_draws = Analysis(model).posterior.draws
    monkeypatch.setattr(analysis_module, "choose_log_density", lambda *_: partial(compute_log_density, model))
    exact_draws = Analysis(model, seed=1).posterior.draws
    assert (np.abs(series_draws.mean - exact_draws.mean) < 0.02 * exact_draws.sd).all()
    assert (np.abs(series_draws.sd - exact_draws.sd) < 0.02 * exact_draws.sd).all()
    assert (
        np.abs(series_draws.compute_hpd_intervals(0.95) - exact_draws.compute_hpd_intervals(0.95))
        < 0.1 * exact_draws.sd[:, None]
    ).all()
