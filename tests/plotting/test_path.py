import numpy as np
import pandas as pd
import pytest
from support.copula_oracle import make_outcome_data
from support.copula_plot_inputs import (
    UNSUPPORTED_INPUT_MESSAGE,
    UNSUPPORTED_INPUTS,
    fit_formula_mode,
    fit_search_over_pipeline,
    make_axes,
    make_frame_with_special_names,
)
from support.estimator_cases import CV_CLASSES, FAIL_ON_NUMERICAL_WARNINGS

from designpriors import BayesianCopulaRegressor, CopulaRegressorCV, InputError, plot_cv, plot_path
from designpriors.plotting.path import draw_cv

FRAME, RESPONSE = make_frame_with_special_names()


@pytest.fixture(scope="module")
def fit():
    return CopulaRegressorCV(cv=3).fit(FRAME, RESPONSE)


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def get_marked_rate(ax):
    return ax.lines[0].get_xdata()[0]


def test_plot_path_labels_each_standardized_coefficient(fit):
    ax = plot_path(fit, make_axes())
    ax.figure.draw_without_rendering()
    names = get_legend_labels(ax)
    assert sorted(names) == sorted(FRAME.columns)
    for name, line in zip(names, ax.lines[-3:], strict=True):
        expected = fit.path_.coefs[:, FRAME.columns.get_loc(name)] * FRAME[name].std(ddof=0)
        assert line.get_ydata() == pytest.approx(expected)


def test_plot_cv_shows_mean_error_and_chosen_rate(fit):
    rate_marker, error_curve = plot_cv(fit, make_axes()).lines
    assert rate_marker.get_xdata()[0] == fit.rate_
    assert np.array_equal(error_curve.get_ydata(), fit.cv_scores_.mean(axis=0))


def test_draw_cv_limits_axis_to_neighborhood_of_lowest_error():
    scores = np.outer([0.9, 1.1], [1000, 30, 1.2, 1, 1.3, 1e6])
    lower, upper = draw_cv(make_axes(), 0.5 ** np.arange(6), scores, 0.125, "").get_ylim()
    assert lower < 0.9
    assert upper > 1.3
    assert upper - lower < 2


@FAIL_ON_NUMERICAL_WARNINGS
@pytest.mark.parametrize(
    ("family", "line_label", "loss_name"),
    [("poisson", "a", "Poisson deviance"), ("multinomial", "a (2)", "log loss"), ("cox", "a", "partial log loss")],
)
def test_labels_depend_on_family(family, line_label, loss_name):
    X, y, _ = make_outcome_data(family, 90, 5, 0.5, 3)
    fit = CV_CLASSES[family](cv=3, screen=4, n_jobs=2).fit(pd.DataFrame(X, columns=list("abcde")), y)
    assert line_label in get_legend_labels(plot_path(fit))
    assert plot_cv(fit).get_ylabel() == f"Held-out {loss_name}"


def test_plots_unwrap_search_over_pipeline():
    search = fit_search_over_pipeline(CopulaRegressorCV(cv=3))
    assert get_legend_labels(plot_path(search, make_axes()))[0] == "dose (mg)"
    assert get_marked_rate(plot_cv(search, make_axes())) == search.best_estimator_[-1].rate_


def test_plots_unwrap_formula_fit():
    formula_fit = fit_formula_mode()
    assert get_marked_rate(plot_cv(formula_fit, make_axes())) == formula_fit.estimator.rate_
    assert len(get_legend_labels(plot_path(formula_fit, make_axes()))) == 2


def test_plot_cv_raises_on_posterior():
    search = fit_search_over_pipeline(BayesianCopulaRegressor())
    with pytest.raises(InputError, match="see plot_coefficients"):
        plot_cv(search)


@pytest.mark.parametrize("plot", [plot_path, plot_cv])
@pytest.mark.parametrize("unsupported_input", UNSUPPORTED_INPUTS)
def test_plots_raise_on_unsupported_input(plot, unsupported_input):
    with pytest.raises(InputError, match=UNSUPPORTED_INPUT_MESSAGE):
        plot(unsupported_input)
