"""Reading a study's file into its designs, data set and plan."""

import re

import numpy as np
import pandas as pd
import pytest
from support.paths import SCHEMAS
from support.user_studies import NUMERIC_ROW_COUNT, make_outcome_table, prepare_numeric_study, prepare_outcome_study

from designpriors.errors import InputError
from designpriors.studies.user.prepare import validate_study
from designpriors.studies.user.settings import apply_study_defaults

ROW_INDICES = np.arange(NUMERIC_ROW_COUNT)


def test_rows_with_missing_required_values_are_dropped_and_counted(tmp_path):
    x = np.r_[np.nan, np.nan, np.arange(78.0)]
    columns = {"x": x, "site": [1, None, None, *range(77)], "unused": np.nan}
    study = prepare_numeric_study(tmp_path, columns, formula="y ~ x", group="site")
    assert (study.plan["row_count"], study.plan["dropped_row_count"]) == (77, 3)
    assert study.plan["notes"][0] == "Missing values: x (2), site (2)."
    np.testing.assert_array_equal(study.dataset.X[:, 0], x[3:])


def test_binomial_rows_expand_to_grouped_trials(tmp_path):
    successes = ROW_INDICES % 3
    trials = 2 + ROW_INDICES % 4
    data = prepare_numeric_study(tmp_path, {"y": successes, "n": trials, "x": ROW_INDICES}, trials="n").dataset
    source_rows = data.X[:, 0].astype(int)
    np.testing.assert_array_equal(np.bincount(source_rows), trials)
    np.testing.assert_array_equal(np.bincount(source_rows, data.y), successes)
    np.testing.assert_array_equal(data.groups, source_rows)
    training_rows, test_rows = data.split(0)
    assert not set(source_rows[training_rows]) & set(source_rows[test_rows])


def test_offset_is_subtracted_from_gaussian_response(tmp_path):
    y_with_offset = prepare_numeric_study(tmp_path, {"o": 3.0}, offset="o").dataset.y
    np.testing.assert_allclose(y_with_offset, prepare_numeric_study(tmp_path).dataset.y - 3)


def test_dot_excludes_survival_time_and_event_columns(tmp_path):
    study = prepare_outcome_study(tmp_path, "Surv(days, fate) ~ . - status", success="dead")
    assert not {"days", "fate"} & set(study.plan["terms"])
    assert np.array_equal(study.dataset.y["event"], make_outcome_table()["fate"] == "dead")


@pytest.mark.parametrize(
    ("formula", "settings", "expected_patterns"),
    [
        ("visits ~ x", {}, ["looks like counts.*--family poisson"]),
        ("status ~ x", {}, [r"only 3 whole values \(0, 1, 2\).*--family multinomial.*--family poisson"]),
        ("I(status - 1) ~ x", {}, [r"only 3 whole values.*--family multinomial\.$"]),
        ("status ~ x", {"family": "gaussian"}, []),
        ("z ~ x", {}, []),
        ("I(1000 * days + 50000) ~ x", {}, []),
    ],
)
def test_integer_response_is_gaussian_with_family_suggestion(tmp_path, formula, settings, expected_patterns):
    plan = prepare_outcome_study(tmp_path, formula, **settings).plan
    assert plan["family"] == "gaussian"
    for pattern, suggestion in zip(expected_patterns, plan["family_suggestions"], strict=True):
        assert re.search(pattern, suggestion)


@pytest.mark.parametrize(
    ("columns", "settings", "reason"),
    [
        ({"y": [1] * 4 + [0] * 76}, {}, "has 3 training rows with the event, too few for 5 folds. Set `folds` to 3."),
        ({"y": [0, 1] * 40}, {"formula": "y ~ 1"}, "no predictor"),
        ({"y": 5, "n": 10**7}, {"trials": "n"}, "the limit is 50,000,000"),
    ],
)
def test_binomial_study_records_why_comparison_is_skipped(tmp_path, columns, settings, reason):
    study = prepare_numeric_study(tmp_path, columns, **settings)
    assert study.dataset is None
    assert reason in study.plan["comparison_skip_reason"]


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({}, {"row_count": 8}, "6 observations to train on"),
        ({}, {"row_count": 1}, "to train on"),
        ({}, {"formula": "y ~ 0 + x"}, "fits an intercept"),
        ({}, {"group": "X"}, "`group` names the column 'X'.*Did you mean 'x'"),
        ({"g": ROW_INDICES % 4}, {"group": "g"}, "has 3 training groups.*`folds` to 3"),
        ({"g": 1}, {"group": "g"}, "needs at least 2 groups"),
        ({"g": np.nan}, {"group": "g"}, "No row has a value for 'g'"),
        ({"t": "2024-01-31"}, {}, "'t' holds dates.*`time`"),
        ({"t": 5}, {"time": "t"}, "at least two test"),
        ({"y": [1, 2] * 40, "failed": [4, 3] * 40, "n": 5}, {"trials": "n"}, "'failed' counts the failures"),
        ({"id": [f"p{index}" for index in ROW_INDICES]}, {}, "'id' differs in every row"),
        ({"gene": ["Aa", "aa"] * 40}, {}, r"write C\(gene\)"),
    ],
)
def test_invalid_study_raises_with_file_name(tmp_path, columns, settings, message):
    with pytest.raises(InputError, match=rf"data\.csv: .*{message}"):
        prepare_numeric_study(tmp_path, columns, **settings)


def replace_one_cell(column_name, value):
    """Return the `columns` argument that sets the value in row 6 of the file, where the header is row 1."""
    return {column_name: lambda table: table[column_name].mask(table.index == 4, value)}


@pytest.mark.parametrize(
    ("formula", "columns", "settings", "message"),
    [
        ("visits ~ x", replace_one_cell("visits", -3), {"family": "poisson"}, "not be negative, .*row 6 has -3"),
        ("visits ~ x", {"visits": 0}, {"family": "poisson"}, "only counts of zero"),
        ("visits ~ x", {}, {"family": "poisson", "offset": "days"}, "log of the exposure"),
        ("visits ~ x", {}, {"family": "poisson", "trials": "days"}, "takes no `trials`"),
        ("kind ~ x", {}, {"family": "poisson"}, "must hold numbers"),
        ("kind ~ x", replace_one_cell("kind", "odd"), {}, "training rows of the class 'odd', too few for 5 folds"),
        ("kind ~ x", {}, {"offset": "z"}, "takes no `offset`"),
        ("fate ~ x", {}, {"family": "multinomial"}, "three classes or more"),
        ("days ~ x", {}, {"family": "cox"}, r"Surv\(time, event\) ~ \."),
        ("Surv(days, status == 2) ~ x", replace_one_cell("days", 0), {}, "must be positive, but row 6 has 0"),
        ("Surv(days, status == 7) ~ x", {}, {}, "no events"),
        ("Surv(days, status) ~ x", {}, {}, "status == 2"),
        ("Surv(days, fate) ~ x", {}, {}, "Say which counts as the event"),
        ("Surv(days, days < 0.5 + (z > 2.2)) ~ x", {"days": 1.0}, {}, "with the event, too few"),
        ("Surv(z, days, status) ~ x", {}, {}, "no delayed entry"),
        ("Surv(days, status == 2) ~ x", {}, {"family": "poisson"}, "for the cox family"),
        ("x ~ Surv(days, status == 2)", {}, {}, "left of the ~"),
    ],
)
def test_invalid_response_raises(tmp_path, formula, columns, settings, message):
    with pytest.raises(InputError, match=message):
        prepare_outcome_study(tmp_path, formula, columns, **settings)


def test_explicit_factor_accepts_ambiguous_levels(tmp_path):
    columns = {"gene": ["Aa", "aa"] * 40, "k": ["1", "2", "3+", "1"] * 20}
    study = prepare_numeric_study(tmp_path, columns, formula="y ~ C(gene) + C(k)")
    assert study.contrast_design.features == ["C(gene)[T.aa]", "C(k)[T.2]", "C(k)[T.3+]"]


# Each list has 20 distinct strings, some of which are equal as floating-point numbers.
NUMERIC_LABEL_LISTS = [
    [str(202401150000000000 + index) for index in range(20)],
    [str(10**24 + index) for index in range(20)],
    [f"{major}.{minor}" for major in (1, 2) for minor in range(1, 11)],
    [f"{prefix}{index}" for index in range(1, 11) for prefix in ("0", "")],
    [f"{index}{suffix}" for index in range(1, 11) for suffix in ("000", "e3")],
]


@pytest.mark.parametrize("labels", NUMERIC_LABEL_LISTS)
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_numerically_equal_labels_are_distinct_groups_and_levels(tmp_path, labels, suffix):
    table = pd.DataFrame({"y": ROW_INDICES**0.5, "id": labels * 4, "site": labels * 4})
    table.loc[0, ["id", "site"]] = None
    path = tmp_path / f"data.{suffix}"
    writers = {"csv": table.to_csv, "xlsx": table.to_excel, "parquet": table.to_parquet}
    writers[suffix](path, index=False)
    study = apply_study_defaults({"file": str(path), "formula": "y ~ C(site)", "group": "id"}, SCHEMAS)
    data = validate_study(study, 1).dataset
    assert len(set(data.groups)) == 20
    assert len(data.names) == 20
    for name, column in zip(data.names, data.X.T, strict=True):
        level = name.removeprefix("C(site)[").removesuffix("]")
        np.testing.assert_array_equal(column, table["site"][1:] == level)


@pytest.mark.parametrize(("levels", "success"), [(["1.1", "1.10"], "1.10"), (["1", "01"], "01"), (["01", "02"], 2)])
def test_binary_response_keeps_spelling_of_levels(tmp_path, levels, success):
    study = prepare_numeric_study(tmp_path, {"y": levels * 40}, success=success)
    assert study.plan["success_level"] == levels[1]
    assert list(study.design.y[:2]) == [0, 1]


def test_multiclass_response_keeps_spelling_of_levels(tmp_path):
    codes = np.array(["1.1", "1.10", "2"])[make_outcome_table()["status"]]
    study = prepare_outcome_study(tmp_path, "code ~ x", {"code": codes}, family="multinomial")
    assert list(study.plan["class_counts"]) == ["1.1", "1.10", "2"]


def test_column_with_two_spellings_of_a_number_cannot_be_both_numeric_and_factor(tmp_path):
    columns = {"k": ["1.1", "1.10", "2", "3"] * 20}
    assert list(prepare_numeric_study(tmp_path, columns, formula="y ~ k").dataset.X[:2, 0]) == [1.1, 1.1]
    with pytest.raises(InputError, match="spells one number in two ways"):
        prepare_numeric_study(tmp_path, columns, formula="y ~ C(k) + k:x")
