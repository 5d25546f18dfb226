"""Render results as HTML for notebooks."""

from html import escape

lazy import pandas as pd

MAX_DISPLAYED_ROWS = 60


def render_html_blocks(*blocks: str | pd.DataFrame) -> str:
    """Return text as paragraphs and frames as tables, all escaped. A long table omits its middle rows."""
    return "".join(_render_block(block) for block in blocks if len(block))


def _render_block(block: str | pd.DataFrame) -> str:
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>"
    return block.to_html(
        index=not isinstance(block.index, pd.RangeIndex),
        float_format="{:.4g}".format,
        na_rep="–",
        max_rows=MAX_DISPLAYED_ROWS,
        show_dimensions="truncate",
        border=0,
    )
