"""Figures 1 to 3: contours of the prior on two coefficients."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from designpriors.copula.prior import CopulaPrior
from designpriors.plotting.style import get_line_style
from designpriors.studies.output.figures import create_figure

# Each level is a decrease in log density from the origin.
_CONTOUR_LEVELS = (0.5, 1, 2, 3, 4)
_MAX_PANELS_PER_ROW = 5


def draw_contour_figures(
    *,
    t10: list[Path],
    t1: list[Path],
    gauss: list[Path],
    correlations: list[float],
    rate: float,
    limit: float,
    points: int,
) -> None:
    """Draw one figure per copula, with one panel per correlation.

    Parameters
    ----------
    t10, t1, gauss : list of Path
        The output files for the t copula with ν = 10, the t copula with ν = 1, and the Gauss copula.
    correlations : list of float
        The copula's correlation ρ in each panel.
    rate : float
        The rate λ of the Laplace marginals.
    limit : float
        Both coefficients range from `-limit` to `limit`.
    points : int
        The number of grid points per axis. An even number is increased by 1.
    """
    figures = [
        (t10, "t", 10, "Figure 1. Contours of the LTC prior with ν = 10"),
        (t1, "t", 1, "Figure 2. Contours of the LTC prior with ν = 1, the Cauchy copula"),
        (gauss, "gauss", 10, "Figure 3. Contours of the LGC prior"),
    ]
    caption = f"Laplace marginals with λ = {rate:g}, for each correlation ρ. The lasso's contours are diamonds."
    # An odd count puts the axes, where the density has kinks, on the grid.
    point_count = points if points % 2 == 1 else points + 1
    coordinates = np.linspace(-limit, limit, point_count)
    row_count = math.ceil(len(correlations) / _MAX_PANELS_PER_ROW)
    column_count = min(len(correlations), _MAX_PANELS_PER_ROW)

    for paths, copula, df, title in figures:
        with create_figure(paths, title=title, caption=caption, height=0.6 + 1.7 * row_count) as figure:
            figure.set_layout_engine("compressed")
            panels = figure.subplots(row_count, column_count, sharex=True, sharey=True, squeeze=False)
            for axes, rho in zip(panels.flat, correlations, strict=False):
                prior = CopulaPrior([[1, rho], [rho, 1]], rate, copula, df)
                _draw_panel(axes, prior, coordinates, title=f"ρ = {rho:g}".replace("-", "−"))
            for axes in panels.flat[len(correlations) :]:
                axes.set_axis_off()
            for axes in panels[:, 0]:
                axes.set_ylabel("ω₂")
            _add_legend(figure)


def _draw_panel(axes: Axes, prior: CopulaPrior, coordinates: np.ndarray, title: str) -> None:
    """Draw the contours of `prior` on the square grid that has `coordinates` (n_points,) on both axes."""
    grid = np.stack(np.meshgrid(coordinates, coordinates), axis=-1)
    log_density_decrease = prior.logpdf([0, 0]) - prior.logpdf(grid)
    styles = [get_line_style(index) for index in range(len(_CONTOUR_LEVELS))]
    axes.contour(
        coordinates,
        coordinates,
        log_density_decrease,
        _CONTOUR_LEVELS,
        colors=[style["color"] for style in styles],
        linestyles=[style["linestyle"] for style in styles],
        linewidths=0.9,
    )
    axes.set(title=title, xlabel="ω₁", aspect="equal")
    axes.locator_params(nbins=4)


def _add_legend(figure: Figure) -> None:
    """Add a legend of the contour levels below the panels."""
    figure.legend(
        [Line2D([], [], **get_line_style(index)) for index in range(len(_CONTOUR_LEVELS))],
        [f"{level:g}" for level in _CONTOUR_LEVELS],
        title="Fall in log density from the origin",
        loc="outside lower center",
        ncols=len(_CONTOUR_LEVELS),
    )
