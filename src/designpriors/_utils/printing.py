"""A fit's summary, made of blocks of text and tables, for a terminal and for a notebook."""

import textwrap

import pandas as pd

from designpriors._utils.html_display import MAX_DISPLAYED_ROWS, render_html_blocks

Blocks = list[str | pd.DataFrame]
_TEXT_WIDTH = 100


class Printable:
    """A mixin that derives `str` and a notebook's display from one list of blocks."""

    def _build_summary_blocks(self) -> Blocks:
        """Return the paragraphs and tables. A table follows the paragraph that is its title."""
        raise NotImplementedError

    def __str__(self) -> str:
        text = "".join(_format_block(block) for block in self._build_summary_blocks() if len(block))
        return "\n".join(line.rstrip() for line in text.strip("\n").splitlines())

    def _repr_html_(self) -> str:
        blocks: Blocks = []
        for block in self._build_summary_blocks():
            blocks.extend(block.splitlines() if isinstance(block, str) else [block])
        return render_html_blocks(*blocks)


def _format_block(block: str | pd.DataFrame) -> str:
    if isinstance(block, str):
        lines = (textwrap.fill(line, _TEXT_WIDTH, break_long_words=False) for line in block.splitlines())
        return "\n\n" + "\n".join(lines)
    # A table of text alone has already been formatted and truncated.
    max_rows = MAX_DISPLAYED_ROWS if len(block.select_dtypes("number").columns) else None
    return "\n" + block.to_string(float_format="{:.4g}".format, na_rep="–", max_rows=max_rows)
