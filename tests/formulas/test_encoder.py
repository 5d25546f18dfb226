import numpy as np
import pandas as pd
import pytest
from support.formula_data import simulate_patients
from support.peak_memory import measure_peak_bytes

from designpriors import InputError, copula_glm, jeffreys_glm, jeffreys_select, load
from designpriors.cli.batch_prediction import predict_every_row
from designpriors.formulas.design import build_design

PATIENTS = simulate_patients(150)
COUNTS_BY_ARM = pd.DataFrame({"arm": ["a", "b"], "y": [10, 3], "n": [90, 10]})


@pytest.mark.parametrize(
    ("formula", "columns", "message"),
    [
        ("y ~ x", {"x": np.inf}, "'x' must be finite, but row 0 has inf"),
        ("y ~ log(k - 2)", {}, r"'log\(k - 2\)' must be finite, but row 0"),
        ("y ~ x:g", {"x": [1.0, np.inf] + [2.0] * 22}, "'x' must be finite, but row 1 has inf"),
    ],
)
def test_non_finite_variable_raises(data, formula, columns, message):
    with pytest.raises(InputError, match=message):
        build_design(formula, data.assign(**columns))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"g": "d"}, "'g' has a level that the fit has not seen: row 0 has 'd'"),
        ({"g": 1}, "'g' has a level that the fit has not seen"),
        ({"k": 7}, r"'C\(k\)' has a level that the fit has not seen: row 0 has 7"),
        ({"x": np.nan}, "Row 0 of the new data has no value for 'x'"),
        ({"x": "high"}, "'x' must hold numbers"),
    ],
)
def test_invalid_new_value_raises(data, columns, message):
    design = build_design("y ~ x + g + C(k)", data, offset="z")
    with pytest.raises(InputError, match=message):
        design.encode_rows(data.assign(**columns))


def test_new_data_without_the_offset_column_raises(data):
    design = build_design("y ~ x + g + C(k)", data, offset="z")
    with pytest.raises(InputError, match="column 'z'"):
        design.encode_rows(data.drop(columns="z"))


@pytest.fixture
def ordered_design(data):
    grade = pd.Categorical(["low", "high"] * 12, ["low", "mid", "high"], ordered=True)
    return build_design("y ~ I(grade >= 'mid') + I(grade.cat.codes)", data.assign(grade=grade))


@pytest.mark.parametrize("dtype", [object, "category", pd.CategoricalDtype(["mid", "high", "low"], ordered=True)])
def test_new_rows_use_the_training_order_of_levels(ordered_design, dtype):
    X, _ = ordered_design.encode_rows(pd.DataFrame({"grade": pd.Series(["high", "mid", "low"], dtype=dtype)}))
    np.testing.assert_array_equal(X[:, 1:], [[1, 2], [1, 1], [0, 0]])


def test_unseen_level_of_an_ordered_operand_raises(ordered_design):
    with pytest.raises(InputError, match="not seen: row 0 has 'top'"):
        ordered_design.encode_rows(pd.DataFrame({"grade": ["top"]}))


def test_new_rows_are_converted_to_the_training_dtypes(data):
    design = build_design("y ~ I(~a) + I(b + b)", data.assign(a=data.x > 1.5, b=data.y))
    X, _ = design.encode_rows({"a": [0, 1], "b": [True, False]})
    np.testing.assert_array_equal(X[:, 1:], [[1, 2], [0, 0]])


@pytest.mark.parametrize(
    "terms", ["site*x", "site*smoker", "C(site, contr.sum)*x", "C(site, Treatment('west')):smoker", "site.str.upper()"]
)
@pytest.mark.parametrize("is_ordered", [False, True])
def test_unseen_level_is_the_frequency_weighted_average_on_request(terms, is_ordered, tmp_path):
    training_data = PATIENTS
    if is_ordered:
        training_data = PATIENTS.astype({"site": pd.CategoricalDtype(["west", "south", "north"], ordered=True)})
    fit = copula_glm(f"level ~ {terms}", training_data, estimate="mode")
    fit.save(tmp_path / "model.npz")
    frequencies = PATIENTS["site"].value_counts(normalize=True)
    expected = sum(weight * fit.predict(PATIENTS[:5].assign(site=level)) for level, weight in frequencies.items())
    new_data = PATIENTS[:5].assign(site="east")
    if is_ordered and "str" in terms:  # An ordered factor's methods need the known categories.
        new_data = new_data.astype({"site": object})
    for model in (fit, load(tmp_path / "model.npz")):
        np.testing.assert_allclose(model.predict(new_data, unseen_levels="average"), expected)
        with pytest.raises(InputError, match="has not seen"):
            model.predict(new_data)


def test_unseen_text_level_does_not_change_known_numeric_levels():
    fit = copula_glm("level ~ C(stage)", PATIENTS, estimate="mode", keep="C(stage)")
    actual = fit.predict({"stage": [1, "2b"]}, unseen_levels="average")
    np.testing.assert_allclose(actual, [PATIENTS["level"][PATIENTS["stage"] == 1].mean(), PATIENTS["level"].mean()])


def test_jeffreys_fit_weights_the_average_level_by_trials():
    fit = jeffreys_glm("y ~ arm", COUNTS_BY_ARM, trials="n")
    probability = fit.predict({"arm": ["c"]}, estimate="mode", unseen_levels="average").item()
    assert np.log(probability / (1 - probability)) == pytest.approx(fit.mode @ [1, 0.1])


def test_jeffreys_selection_predicts_an_unseen_level_between_the_known_ones():
    selection = jeffreys_select("y ~ arm", COUNTS_BY_ARM, trials="n")
    low, high = selection.predict(COUNTS_BY_ARM)
    assert low < selection.predict({"arm": ["c"]}, unseen_levels="average").item() < high


def test_predictions_are_computed_in_chunks(monkeypatch):
    row_count = 20_000
    level_count = 200
    level_indices = np.arange(row_count) % level_count
    data = pd.DataFrame({"level": [f"L{index}" for index in level_indices], "y": level_indices})
    model = copula_glm("y ~ level", data[:600], estimate="mode").as_model()
    expected = model.predict(data)
    monkeypatch.setattr("designpriors.formulas.encoder._MAX_CHUNK_CELLS", 200_000)
    last_row_excluded = pd.Series({row_count - 1: "excluded"})
    results = {}

    def predict_by_both_interfaces():
        results["library"] = model.predict(data)
        results["command"] = predict_every_row(model, data[["level"]], last_row_excluded, None, ())

    full_matrix_bytes = 8 * row_count * level_count
    assert measure_peak_bytes(predict_by_both_interfaces) < full_matrix_bytes / 2
    np.testing.assert_allclose(results["library"], expected)
    np.testing.assert_allclose(results["command"]["prediction"], [*expected[:-1], np.nan])
