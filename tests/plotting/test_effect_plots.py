"""`plot_effects`: the values that it draws, its inputs, and the layout of its labels."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from support.comparison_data import FAST_SAMPLING
from support.copula_plot_inputs import UNSUPPORTED_INPUT_MESSAGE, UNSUPPORTED_INPUTS, fit_formula_mode

from designpriors import BayesianCopulaRegressor, InputError, copula_glm, plot_coefficients, plot_effects, plot_path
from designpriors.copula.effects import compute_term_effects
from designpriors.plotting.effect_panels import compute_figure_size

pytestmark = pytest.mark.filterwarnings("ignore::designpriors.AccuracyWarning")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    row_count = 300
    styles = [f"One_and_a_Half_Story_{index}_Finished_All_Ages_and_Styles" for index in range(16)]
    table = pd.DataFrame(
        {
            "noise": rng.normal(size=row_count),
            "area": 1e4 * rng.lognormal(size=row_count),
            "longitude": rng.uniform(-93.69, -93.6, row_count),
            "style": rng.choice(styles, row_count),
            "district": rng.choice([rf"$\broken$ {index}" for index in range(40)], row_count),
            "street": rng.choice([f"s{index}" for index in range(70)], row_count),
            "zone": rng.choice(["Residential_Low_Density", "Residential_High_Density"], row_count),
        }
    )
    return table.assign(y=table["area"] / 1e4 + 20 * table["longitude"] + rng.normal(size=row_count))


def get_curve(ax):
    return ax.lines[-1].get_xydata().T


def list_visible_texts(figure):
    texts = list(figure.texts)
    for ax in figure.axes:
        texts += [ax.title, ax.xaxis.label, ax.xaxis.get_offset_text()]
        texts += ax.get_legend().get_texts() if ax.get_legend() else []
        for axis in (ax.xaxis, ax.yaxis):
            low, high = axis.get_view_interval()
            texts += [tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
    return [text for text in texts if text.get_visible() and text.get_text()]


@pytest.mark.slow
def test_labels_do_not_overlap_or_leave_the_figure(data):
    fit = copula_glm("y ~ . + longitude:zone + noise:style", data, **FAST_SAMPLING)
    figure = plot_effects(fit, figure=Figure(compute_figure_size(compute_term_effects(fit, None, 0.95))))
    FigureCanvasAgg(figure).draw()
    boxes = [(text.get_text(), text.get_window_extent()) for text in list_visible_texts(figure)]
    assert len(boxes) > 56
    assert [(first[0], second[0]) for first, second in combinations(boxes, 2) if first[1].overlaps(second[1])] == []
    assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for _, box in boxes)
    (style_axes,) = [ax for ax in figure.axes if ax.get_title() == "style"]
    assert len({label.get_text() for label in style_axes.get_xticklabels()}) == 16


def test_panels_show_the_table_on_a_shared_axis(data):
    fit = copula_glm("y ~ log(area) + zone", data, **FAST_SAMPLING)
    curve_axes, level_axes = plot_effects(fit, ["log(area)", "zone"], figure=Figure()).axes
    np.testing.assert_allclose(get_curve(curve_axes).T, fit.effects("log(area)")[["value", "effect"]])
    np.testing.assert_allclose(get_curve(level_axes)[1], fit.effects("zone")["effect"])
    assert curve_axes.get_ylim() == level_axes.get_ylim()


def test_default_is_the_twelve_most_important_terms():
    X = np.random.default_rng(0).normal(size=(80, 14))
    estimator = BayesianCopulaRegressor(**FAST_SAMPLING).fit(X, X @ 1.5 ** np.arange(14))
    titles = [ax.get_title() for ax in plot_effects(estimator, figure=Figure()).axes]
    assert titles == [f"x{index}" for index in range(13, 1, -1)]


def test_pipeline_is_drawn_in_the_units_of_its_input(data):
    X = data[["noise", "area", "longitude"]]
    steps = (StandardScaler(), SelectKBest(f_regression, k=2), BayesianCopulaRegressor(**FAST_SAMPLING))
    pipeline = make_pipeline(*steps).fit(X, data["y"])
    values, effects = get_curve(plot_effects(pipeline, "area", figure=Figure()).axes[0])
    expected = [pipeline.predict(X.assign(area=value)).mean() - pipeline.predict(X).mean() for value in values]
    np.testing.assert_allclose(effects, expected, atol=0.05)


def test_axis_of_other_transformer_is_marked(data):
    pipeline = make_pipeline(QuantileTransformer(n_quantiles=20), BayesianCopulaRegressor(**FAST_SAMPLING))
    (ax,) = plot_effects(pipeline.fit(data[["area"]], data["y"]), figure=Figure()).axes
    assert (ax.get_title(), ax.get_xlabel()) == ("area", "transformed value")


@pytest.mark.parametrize("fit", UNSUPPORTED_INPUTS)
def test_other_objects_are_rejected(fit):
    with pytest.raises(InputError, match=UNSUPPORTED_INPUT_MESSAGE):
        plot_effects(fit)


def test_mode_is_rejected_with_alternatives():
    with pytest.raises(InputError, match="A mode has no credible bands"):
        plot_effects(fit_formula_mode())


@pytest.mark.slow
def test_other_plots_of_a_nonlinear_fit_point_to_plot_effects(data):
    fit = copula_glm("y ~ area + zone", data[:40], nonlinear=True, **FAST_SAMPLING)
    for plot in (plot_coefficients, plot_path):
        for argument in (fit, fit.estimator):
            with pytest.raises(InputError, match="plot_effects"):
                plot(argument)
