"""Draw a figure in the common style and save it, with its caption, as PDF and PNG."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure

from designpriors.plotting.style import PAGE_WIDTH, use_style

FIGURE_SUFFIXES = (".pdf", ".png", ".json")


@contextmanager
def create_figure(
    paths: Sequence[Path], *, title: str, caption: str, height: float, width: float = PAGE_WIDTH
) -> Iterator[Figure]:
    """Yield an empty figure (sizes in inches) and save it at the end of the block.

    The title and caption are not drawn. They go into the files' metadata, and for the report into a .json record.
    """
    # Starting from the defaults keeps a personal matplotlibrc out of the results.
    with matplotlib.style.context("default"), use_style():
        figure = Figure(figsize=(width, height))
        yield figure
        _save_figure(figure, paths, title, caption)


def freeze_layout(figure: Figure) -> None:
    """Compute the layout of a finished figure now. Saving would otherwise draw it once more to do so."""
    layout_engine = figure.get_layout_engine()
    if layout_engine is not None:
        layout_engine.execute(figure)
    _disable_layout_engine(figure)


def _disable_layout_engine(figure: Figure) -> None:
    matplotlib.rcParams["figure.constrained_layout.use"] = False
    figure.set_layout_engine(None)


def _save_figure(figure: Figure, paths: Sequence[Path], title: str, caption: str) -> None:
    for path in paths:
        if path.suffix == ".json":
            path.write_text(json.dumps({"title": title, "caption": caption}), encoding="utf-8")
            continue
        # Without a date, equal figures are equal files.
        metadata = {"Subject": caption, "CreationDate": None} if path.suffix == ".pdf" else {"Description": caption}
        figure.savefig(path, metadata={"Title": title, **metadata})
        # Reuse the layout for the other formats, since computing it costs as much as drawing.
        _disable_layout_engine(figure)
