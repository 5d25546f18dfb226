from dataclasses import asdict

import pandas as pd
import pytest
from support.paper_studies import assert_all_rules_give_verdict, parametrize_agreement

from designpriors.studies.claims import read_claims
from designpriors.studies.jeffreys.claims import (
    judge_all_claims,
    judge_prostate_claims,
    judge_sampler_claims,
    judge_table1_claims,
    judge_theory_claims,
)
from designpriors.studies.jeffreys.theorem_checks import Check
from designpriors.studies.records import read_records, write_records


def make_checks_table(error):
    checks = [
        Check(where="", statement="", quantity="", value=error, side="below", limit=0.1),
        Check(where="", statement="", quantity="", value=-error, side="above", limit=-0.1),
    ]
    return pd.DataFrame([asdict(check) | {"holds": check.holds} for check in checks])


def make_constants_table(error, recommended_df_se):
    table = pd.DataFrame({"df": [3.37, 20], "prior_kappa": 1, "posterior_kappa": 2, "draws": 10_000})
    for constant in ("prior", "posterior"):
        table[f"{constant}_exact"] = 6
        table[f"{constant}_paper"] = 6
        table[f"{constant}_paper_se"] = 0.01
        table[constant] = 6 + error
        table[f"{constant}_se"] = [recommended_df_se, 0.009]
    return table


def make_models_table(error):
    table = pd.DataFrame({"terms": ["age"], "paper_log_c0": error, "paper_log_c": -error, "log_c0": 0, "log_c": 0})
    table[["log_c0_se", "log_c_se", "paper_log_c0_se", "paper_log_c_se", "aic", "bic"]] = 0.01
    table[["probability", "probability_se", "paper_probability"]] = 0.5
    return table


def make_estimates_table(error):
    table = pd.DataFrame({"model": ["best", "full"], "coefficient": "age", "mean": 0, "ml": 0, "sd": 1})
    half_width = 2.24 - error
    return table.assign(hpd_low=-half_width, hpd_high=half_width)


@parametrize_agreement
def test_every_rule_gives_both_verdicts(agrees_with_paper, expected_verdict):
    error = 0.0 if agrees_with_paper else 0.5
    recommended_df_se = 0.002 if agrees_with_paper else 0.02
    models = make_models_table(error)
    claims = [
        *judge_theory_claims(make_checks_table(error)),
        *judge_table1_claims(make_constants_table(error, recommended_df_se)),
        *judge_sampler_claims(models),
        *judge_prostate_claims(models, make_estimates_table(error)),
    ]
    assert_all_rules_give_verdict(claims, expected_verdict)


@pytest.fixture
def judge_models(tmp_path, constants_path, checks_path, coefficients_path):
    """A function that maps the models' records to each statement's `holds`."""

    def judge_records(models):
        write_records(tmp_path / "models.csv", models.to_dict("records"))
        judge_all_claims(
            constants=[constants_path],
            checks=checks_path,
            scores=[tmp_path / "models.csv"],
            coefficients=coefficients_path,
            claims=tmp_path / "claims.json",
        )
        return {claim.statement: claim.holds for claim in read_claims(tmp_path / "claims.json")}

    return judge_records


@pytest.mark.slow
def test_correcting_prior_constants_changes_only_their_verdict(judge_models, models_path):
    models = read_records(models_path, text_columns=["terms"])
    original = judge_models(models)
    corrected = judge_models(models.assign(paper_log_c0=models["log_c0"]))
    (changed_statement,) = [statement for statement in original if original[statement] != corrected[statement]]
    assert "prior constant" in changed_statement
    assert corrected[changed_statement]


def test_true_constant_is_unchecked_and_propriety_holds(judge_models, models_path):
    holds_by_statement = judge_models(read_records(models_path, text_columns=["terms"]))
    # The counts of Table 1 were chosen to give this value, so they cannot test it.
    assert holds_by_statement["The true log C₀ is 6.132."] is None
    assert holds_by_statement["The prior is proper."]
