"""The style of every figure. Lines differ in dash and lightness as well as in hue, so that greyscale prints work."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
from cycler import cycler

PAGE_WIDTH = 7.0
"""Inches: the text width of a two-column journal page."""

FOREGROUND = "#1a1a1a"
MID_GRAY = "#707070"
LIGHT_GRAY = "#d9d9d9"
COLORS = (FOREGROUND, "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DASHES = ("-", (0, (5, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 2.5)))
MARKERS = ("o", "s", "^", "D", "v", "P", "X")


def get_line_style(index: int) -> dict[str, Any]:
    """Return the colour and dash of the series `index`, as keywords for `Axes.plot`."""
    return {"color": COLORS[index % len(COLORS)], "linestyle": DASHES[index % len(DASHES)]}


def escape_mathtext(text: object) -> str:
    """Keep matplotlib from reading a user's label as mathematics."""
    return str(text).replace("$", r"\$")


def use_style() -> AbstractContextManager[None]:
    """Apply the style to what is drawn and saved inside the `with` block."""
    settings: Any = {
        "font.family": "DejaVu Sans",
        "font.size": 8,
        "axes.titlesize": 9,
        "axes.labelsize": 8.5,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.prop_cycle": cycler(color=COLORS * len(DASHES)) + cycler(linestyle=DASHES * len(COLORS)),
        "xtick.major.width": 0.6,
        "ytick.major.width": 0.6,
        "grid.color": LIGHT_GRAY,
        "grid.linewidth": 0.5,
        "lines.linewidth": 1.2,
        "lines.markersize": 4,
        "legend.frameon": False,
        "legend.handlelength": 2.8,
        "figure.constrained_layout.use": True,
        "savefig.dpi": 200,
        # Journals reject Type 3 fonts.
        "pdf.fonttype": 42,
    }
    return mpl.rc_context(settings)
