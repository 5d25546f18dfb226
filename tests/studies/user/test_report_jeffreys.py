"""The report's sections on the posterior and on model selection under Jeffreys's prior."""

import numpy as np
import pandas as pd
import pytest
from support.user_studies import find_exhibit, round_trip_result

from designpriors import jeffreys_glm, jeffreys_select
from designpriors.studies.user.fit_jeffreys import make_posterior_result, make_selection_result
from designpriors.studies.user.report_jeffreys import describe_posterior, describe_selection
from designpriors.studies.user.section import Question, Section

THREE_ARMS = pd.DataFrame({"arm": ["a", "b", "c"], "y": [2, 9, 3], "n": 10})
UNREACHABLE_TARGET = {"target_se": 1e-6, "max_draws": 4096}


def make_posterior_section(directory, fit):
    section = Section("Part", directory, directory)
    describe_posterior(section, round_trip_result(directory, make_posterior_result(fit)), {"link": "logit"})
    return section


def make_noise_table():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(size=40), "y": rng.integers(2, size=40)})


@pytest.fixture(scope="module")
def fit():
    return jeffreys_glm("y ~ arm", THREE_ARMS, trials="n", seed=0)


@pytest.fixture(scope="module")
def section(tmp_path_factory, fit):
    return make_posterior_section(tmp_path_factory.mktemp("report"), fit)


@pytest.mark.slow
def test_findings_do_not_depend_on_seed(tmp_path, section):
    reseeded_fit = jeffreys_glm("y ~ arm", THREE_ARMS, trials="n", seed=1)
    assert make_posterior_section(tmp_path, reseeded_fit).findings == section.findings


def test_finding_on_multicolumn_term_gives_its_p_value(section, fit):
    [[finding]] = section.findings.values()
    assert finding.endswith(f"show an effect of arm (p = {fit.test('arm').p:.2g}).")


def test_finding_on_single_slope_gives_its_odds_ratio(tmp_path):
    section = make_posterior_section(tmp_path, jeffreys_glm("y ~ arm", THREE_ARMS[:2], trials="n"))
    # In a 2 × 2 table, the mode adds 1/2 to each cell.
    odds_ratio = 9.5 * 8.5 / 1.5 / 2.5
    assert f"leaves out 1 for arm[T.b] ({odds_ratio:.1f}, " in section.findings[Question.PREDICTORS][0]


def test_odds_ratios_lead_the_report(section, fit):
    assert section.leading_table.title == "Odds ratios"
    assert [exhibit.title for exhibit in section.exhibits[:2]] == ["Tests of whole terms", "Forest plot"]
    profile = pd.read_csv(section.tables_directory / "profile.csv")
    np.testing.assert_allclose(profile["odds_low"], fit.odds_ratios()["low"])


def test_posterior_that_missed_monte_carlo_target_is_flagged(tmp_path):
    with pytest.warns(match="missed"):
        section = make_posterior_section(tmp_path, jeffreys_glm("y ~ x", make_noise_table(), **UNREACHABLE_TARGET))
    [warning] = section.warnings
    assert "missed" in warning
    assert any("missed" in note for note in find_exhibit(section, "Posterior summary").notes)


def test_selection_that_missed_monte_carlo_target_is_flagged(tmp_path):
    with pytest.warns(match="missed"):
        result = make_selection_result(jeffreys_select("y ~ x", make_noise_table(), **UNREACHABLE_TARGET))
    section = Section("Part", tmp_path, tmp_path)
    describe_selection(section, round_trip_result(tmp_path, result))
    [warning] = section.warnings
    assert "missed" in warning
    models = find_exhibit(section, "Models")
    assert models.header[-1] == "Target met"
    assert "False" in [row[-1] for row in models.rows]
