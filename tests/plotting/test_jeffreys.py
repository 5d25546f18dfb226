import matplotlib.pyplot as plt
import numpy as np
import pytest
from support.jeffreys_data import make_binary_frame, make_quasi_separated_frame

from designpriors import InputError, JeffreysClassifier, jeffreys_glm, plot_forest, plot_inclusion, plot_posterior

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(("link", "to_axis_scale"), [("logit", np.exp), ("probit", np.asarray)])
@pytest.mark.parametrize("interval", ["profile", "posterior"])
def test_forest_plot_draws_interval_of_each_slope(link, to_axis_scale, interval):
    data = make_quasi_separated_frame()
    mathtext_levels = np.array(list("$^_"))[data["stage"] - 1]
    fit = jeffreys_glm("y ~ x + g", data.assign(g=mathtext_levels), link, trials="n")
    ax = plot_forest(fit, 0.8, interval)
    ax.figure.canvas.draw()
    drawn_limits = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(drawn_limits[:2], to_axis_scale(fit.intervals(0.8, interval)[["low", "high"]][1:3]))
    assert len(drawn_limits) == 3
    assert ax.get_yticklabels()[0].get_text() == "x"


def test_forest_plot_has_finite_axis_when_odds_ratios_overflow():
    ax = plot_forest(jeffreys_glm("y ~ I(x / 1e6) + stage", make_quasi_separated_frame(), trials="n"))
    ax.figure.canvas.draw()
    assert np.isfinite(np.log(ax.get_xlim())).all()


def test_posterior_plot_draws_density_of_each_coefficient():
    data = make_binary_frame()
    fit = jeffreys_glm("y ~ x + g", data.assign(g="$" + data["g"] + "^$"))
    figure = plot_posterior(fit)
    figure.canvas.draw()
    for ax, mean in zip(figure.axes, fit.summary()["mean"], strict=True):
        grid, density = ax.lines[0].get_data()
        assert np.trapezoid(grid * density, grid) == pytest.approx(mean, abs=0.02)
    assert [ax.get_xlabel() for ax in plot_posterior(fit, ["x"]).axes] == ["x"]


@pytest.mark.filterwarnings("error")
def test_posterior_panels_stay_wide_with_long_names():
    data = make_binary_frame()
    renamed = data[["x", "z", "g"]].add_prefix("How often in the last year " * 4).assign(y=data["y"])
    figure = plot_posterior(jeffreys_glm("y ~ .", renamed))
    figure.canvas.draw()
    assert min(ax.get_position().width for ax in figure.axes) > 0.2


def test_plots_raise_on_wrong_result_type():
    data = make_quasi_separated_frame()
    with pytest.raises(InputError, match="result of jeffreys_glm; got a JeffreysClassifier"):
        plot_forest(JeffreysClassifier())
    with pytest.raises(InputError, match="result of jeffreys_glm"):
        plot_posterior(data)
    with pytest.raises(InputError, match="result of jeffreys_select"):
        plot_inclusion(jeffreys_glm("y ~ x", data, trials="n"))
