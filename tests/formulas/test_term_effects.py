import pytest
from matplotlib.figure import Figure
from support.formula_data import simulate_patients

from designpriors import copula_glm, plot_coefficients
from designpriors.formulas.term_effects import build_effect_matrix

PATIENTS = simulate_patients(150)


def test_effect_of_a_level_is_its_difference_from_the_other_rows():
    fit = copula_glm("level ~ site", PATIENTS, estimate="mode")
    effects = build_effect_matrix(fit.design)[:, 1:] @ fit.estimator.coef_
    is_west = PATIENTS["site"] == "west"
    expected = fit.predict(PATIENTS[is_west]).mean() - fit.predict(PATIENTS[~is_west]).mean()
    assert effects[fit.design.features.index("site[west]")] == pytest.approx(expected)


@pytest.mark.parametrize("first_level", ["no", "yes"])
def test_plot_shows_each_level_of_a_factor_but_one_contrast_for_two_levels(first_level):
    data = PATIENTS[(PATIENTS["smoker"] == first_level).idxmax() :]
    data = data.assign(level=data["level"].mask(data["smoker"] == "yes", data["level"] + 9))
    axes = plot_coefficients(copula_glm("level ~ site + smoker", data), Figure().subplots())
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert sorted(labels) == ["site[north]", "site[south]", "site[west]", "smoker[T.yes]"]
    # The plot shows the effect of one standard deviation, which is about 0.5 for this column.
    assert axes.lines[-1].get_xdata()[labels.index("smoker[T.yes]")] == pytest.approx(4.5, abs=0.5)
