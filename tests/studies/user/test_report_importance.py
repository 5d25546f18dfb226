"""Studies with a posterior: group terms, overdispersed trials, nonlinear effects, and the report's first section."""

import numpy as np
import pandas as pd
import pytest
from support.comparison_data import LGC, NONLINEAR_POSTERIOR, POSTERIOR
from support.user_studies import (
    NUMERIC_ROW_COUNT,
    OUTCOME_ROW_COUNT,
    make_outcome_table,
    prepare_numeric_study,
    run_study,
    write_study,
)

from designpriors import jeffreys_glm, load
from designpriors.studies.user.saving import read_model_index

ROW_INDICES = np.arange(NUMERIC_ROW_COUNT)


def read_table(directory, stem):
    return pd.read_csv(directory / "tables" / f"{stem}.csv", index_col=0)


def load_model(directory, label):
    return load(directory / "models" / read_model_index(directory / "models")["files"][label])


def count_clear_slopes(slopes):
    return (slopes["low"] * slopes["high"] > 0).sum()


@pytest.mark.slow
def test_grouped_study_attributes_group_level_variation_to_the_groups(tmp_path):
    rng = np.random.default_rng(3)
    clinics = np.repeat(np.arange(16), 15)
    clinic_effects = rng.normal(size=16)
    table = pd.DataFrame(rng.normal(size=(16, 5))[clinics]).add_prefix("noise")
    table = table.assign(x=rng.normal(size=len(clinics)), clinic=[f"clinic-{index}" for index in clinics])
    table["y"] = 2 * table["x"] + clinic_effects[clinics] + 0.3 * rng.normal(size=len(clinics))
    report = run_study(tmp_path, write_study(tmp_path, table, "y ~ .", group="clinic", splits=2), [LGC, POSTERIOR])

    assert count_clear_slopes(read_table(tmp_path, "predictors").filter(like="noise", axis=0)) <= 1
    assert read_table(tmp_path, "importance").index[:2].tolist() == ["x", "(1 | clinic)"]
    assert read_table(tmp_path, "signal_fractions").index.tolist() == ["linear", "(1 | clinic)"]
    assert np.corrcoef(read_table(tmp_path, "group_effects")["effect"], clinic_effects)[0, 1] > 0.8
    assert "(1 | clinic) has 16 groups of 15 rows each." in report.findings
    assert "LGC has no group effects, and ignores (1 | clinic)." in report.findings

    assert (load_model(tmp_path, "Posterior").predict(table) - table["y"]).std() < 0.35
    mode = load_model(tmp_path, "LGC")
    pd.testing.assert_series_equal(mode.predict(table), mode.predict(table.drop(columns="clinic")))
    assert not any(b"clinic-" in path.read_bytes() for path in (tmp_path / "models").glob("lgc*"))


@pytest.mark.slow
def test_overdispersed_trials_give_no_false_slopes(tmp_path):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(30, 5)), columns=list("abcde"))
    table = table.assign(n=100, y=rng.binomial(100, rng.beta(2, 2, 30)))
    run_study(tmp_path, write_study(tmp_path, table, "y ~ .", trials="n", splits=2), [POSTERIOR])
    assert count_clear_slopes(read_table(tmp_path, "predictors")) <= 1
    assert read_table(tmp_path, "importance").index[0] == "(overdispersion)"


@pytest.mark.slow
def test_findings_and_default_model_come_from_the_better_posterior(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 2)), columns=["weak", "curved"])
    table["y"] = 0.4 * table["weak"] + 2 * table["curved"].abs() + 0.2 * rng.normal(size=120)
    report = run_study(tmp_path, write_study(tmp_path, table, "y ~ .", splits=2), [POSTERIOR, NONLINEAR_POSTERIOR])

    assert "In Nonlinear posterior, the most important terms are curved (" in report.findings
    assert "a lower limit above zero is no evidence" in report.findings
    assert read_table(tmp_path, "signal_fractions")["fraction"].idxmax() == "additive"
    assert set(read_table(tmp_path, "effects").index) == {"weak", "curved"}
    assert report.coefficients.columns.tolist() == ["Posterior"]
    assert read_model_index(tmp_path / "models")["default"] == "Nonlinear posterior"
    assert (load_model(tmp_path, "Nonlinear posterior").predict(table) - table["y"]).std() < 0.3
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("Effects of the leading terms") < page.index('<h2 id="comparison-of-priors"')


@pytest.mark.slow
def test_fractions_of_linear_data_come_from_the_nonlinear_posterior(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.lognormal(size=40)})
    table["y"] = 3 * table["x"] + rng.normal(size=40)
    report = run_study(tmp_path, write_study(tmp_path, table, "y ~ x", splits=2), [POSTERIOR, NONLINEAR_POSTERIOR])
    assert "Of the variation that Nonlinear posterior fits" in report.findings
    fractions = read_table(tmp_path, "signal_fractions")["fraction"]
    assert fractions.index.tolist() == ["linear", "additive", "interaction"]
    assert fractions["linear"] > 0.9


def test_group_terms_of_the_formula_do_not_affect_the_splits(tmp_path):
    columns = {"site": ROW_INDICES % 4, "patient": ROW_INDICES // 4}
    study = prepare_numeric_study(tmp_path, columns, formula="y ~ . + (1 | site)", group="patient")
    assert study.plan["terms"] == ["x"]
    assert study.plan["group_terms"] == ["(1 | site)", "(1 | patient)"]
    np.testing.assert_array_equal(study.dataset.effect_groups, np.column_stack(list(columns.values())))
    assert "(1 | site) whole: 100% of the test rows" in study.plan["split_description"]
    assert "(1 | patient)" not in study.plan["split_description"]
    assert (study.contrast_design.formula, study.contrast_design.encoder.group_names) == ("y ~ x", [])


@pytest.mark.slow
def test_jeffreys_parts_are_said_to_ignore_group_terms(tmp_path):
    table = make_outcome_table().assign(site=np.arange(OUTCOME_ROW_COUNT) % 8)
    study = write_study(tmp_path, table, "cured ~ x + (1 | site)", splits=2)
    report = run_study(tmp_path, study, [POSTERIOR], fits_jeffreys=True)
    assert report.findings.startswith("The Jeffreys parts ignore (1 | site)")
    assert report.findings.index("Importance by term") < report.findings.index("Odds ratios")
    np.testing.assert_allclose(read_table(tmp_path, "posterior")["mode"], jeffreys_glm("cured ~ x", table).mode, 1e-6)
    assert load_model(tmp_path, "Jeffreys").predict({"x": [0.0]}).between(0.3, 0.7).all()


def test_blocks_of_time_are_not_group_effects(tmp_path):
    dataset = prepare_numeric_study(tmp_path, {"day": ROW_INDICES}, time="day").dataset
    assert 1 < len(set(dataset.groups)) < NUMERIC_ROW_COUNT
    assert dataset.effect_groups is None
