import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.copula_oracle import make_correlated_data
from support.copula_plot_inputs import (
    UNSUPPORTED_INPUT_MESSAGE,
    UNSUPPORTED_INPUTS,
    fit_formula_mode,
    fit_search_over_pipeline,
    make_axes,
    make_frame_with_special_names,
)

from designpriors import (
    BayesianCopulaRegressor,
    CopulaClassifierCV,
    CopulaRegressor,
    CopulaRegressorCV,
    InputError,
    plot_coefficients,
)


def get_row_labels(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def make_frame_with_invalid_mathtext(column_count):
    X, y = make_correlated_data(50, column_count, 0.5, 0)
    return pd.DataFrame(10 * X).add_prefix("$\\bad$ "), y


@pytest.mark.parametrize(("column_count", "uses_rows"), [(3, True), (80, False)])
def test_posterior_means_are_drawn_per_sd_with_escaped_names(column_count, uses_rows):
    mpl.use("agg")
    frame, y = make_frame_with_invalid_mathtext(column_count)
    fit = BayesianCopulaRegressor().fit(frame, y)
    ax = plot_coefficients(fit)
    ax.figure.canvas.draw()
    (mean_line,) = [line for line in ax.lines if line.get_label() == "Posterior mean"]
    drawn_means = mean_line.get_xdata() if uses_rows else mean_line.get_ydata()
    assert np.sort(drawn_means) == pytest.approx(np.sort(fit.coef_ * frame.std(ddof=0)))


@pytest.mark.parametrize("column_count", [3, 80])
def test_plot_unwraps_pipeline(column_count):
    mpl.use("agg")
    frame, y = make_frame_with_invalid_mathtext(column_count)
    assert plot_coefficients(make_pipeline(StandardScaler(), BayesianCopulaRegressor()).fit(frame, y)).lines


@pytest.mark.parametrize("estimator", [CopulaRegressorCV(cv=3), BayesianCopulaRegressor()])
def test_plot_names_selected_features_of_search_over_pipeline(estimator):
    search = fit_search_over_pipeline(estimator)
    assert get_row_labels(plot_coefficients(search, make_axes())) == ["dose (mg)", "_id"]


def test_plot_names_coefficients_of_formula_fit():
    fit = fit_formula_mode()
    assert set(get_row_labels(plot_coefficients(fit, make_axes()))) == set(fit.coefficients.index[1:])


def test_multiclass_plot_has_row_per_class_and_feature():
    frame, _ = make_frame_with_special_names()
    fit = CopulaClassifierCV(cv=3).fit(frame, pd.qcut(frame["_id"], 3, ["a", "b", "c"]))
    ax = plot_coefficients(fit, make_axes())
    value_by_label = dict(zip(get_row_labels(ax), ax.lines[-1].get_xdata(), strict=True))
    assert len(value_by_label) == 9
    assert value_by_label["_id (c)"] == pytest.approx(fit.coef_[2, 0] * frame["_id"].std(ddof=0))


@pytest.mark.parametrize("unsupported_input", UNSUPPORTED_INPUTS)
def test_plot_raises_on_unsupported_input(unsupported_input):
    with pytest.raises(InputError, match=UNSUPPORTED_INPUT_MESSAGE):
        plot_coefficients(unsupported_input)


@pytest.mark.parametrize("column_count", [3, 80])
def test_plot_raises_on_fit_at_fixed_rate(column_count):
    fit = CopulaRegressor().fit(*make_correlated_data(50, column_count, 0.5, 0))
    with pytest.raises(InputError, match="BayesianCopulaRegressor"):
        plot_coefficients(fit)
