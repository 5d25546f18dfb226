"""The bar chart at the top of docs/performance.md."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from designpriors.families import get_family, get_family_names
from designpriors.plotting import style

_TITLE_BY_TASK = {
    "LGC": "LGC, 10-fold CV\nagainst the lasso",
    "LTC": "LTC, 10-fold CV\nagainst the lasso",
    "Posterior": "Posterior\nagainst four mixings",
}
_FAMILY_GAP = 1.4
"""The vertical space for a family's heading, in units of the distance between two bars."""


def draw_speed_ratios(ratios: pd.DataFrame, path: Path) -> None:
    """Save one panel for each column of `ratios`, whose index has the levels `family`, `set` and `size`."""
    families = get_family_names()
    datasets = ratios.reset_index().sort_values("LGC", ascending=False)
    datasets = pd.concat([datasets[datasets.family == family] for family in families], ignore_index=True)
    positions = datasets.index + _FAMILY_GAP * datasets.family.map(families.index)
    with style.use_style():
        figure = Figure((7, 6.2))
        panels = figure.subplots(1, len(_TITLE_BY_TASK), sharex=True, sharey=True)
        for axes, (task, title) in zip(panels, _TITLE_BY_TASK.items(), strict=True):
            _draw_bars(axes, positions, datasets[task], title)
        _label_datasets(panels[0], positions, datasets)
        figure.supxlabel("Our speed over cv.glmnet's. Right of 1× we are faster.", fontsize=8.5)
        figure.savefig(path, dpi=130)


def _draw_bars(axes: Axes, positions: pd.Series, ratios: pd.Series, title: str) -> None:
    """Draw a horizontal bar from 1 to each ratio, on a logarithmic axis."""
    colors = [style.COLORS[1] if ratio >= 1 else style.COLORS[2] for ratio in ratios]
    axes.barh(positions, ratios - 1, height=0.7, left=1, color=colors)
    axes.axvline(1, color=style.FOREGROUND, linewidth=0.8, linestyle="-")
    axes.set(xscale="log", title=title, ylim=(positions.max() + 0.8, -1.8))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def _label_datasets(axes: Axes, positions: pd.Series, datasets: pd.DataFrame) -> None:
    """Label each bar with its data set, and each group of bars with its family's heading."""
    axes.set_yticks(positions, datasets["set"] + ", " + datasets["size"], fontsize=7)
    for family, first_position in positions.groupby(datasets.family).min().items():
        axes.text(
            -0.03,
            first_position - 1.05,
            get_family(family).labels.heading,
            ha="right",
            va="center",
            weight="bold",
            transform=axes.get_yaxis_transform(),
        )
