"""Write a table as LaTeX, in one piece and within the text width of the `article` class.

A table uses booktabs. One that is longer than a page is a longtable, and one that is too wide even in the smallest
font is scaled down with graphicx. The output is not a float, so authors can add their own `table` and caption.
"""

import math
import re
import textwrap
import unicodedata
from functools import cache
from itertools import groupby

import numpy as np
import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

from designpriors.studies.output.formatted_table import FormattedTable

# Widths are counted in characters. Each font size has room for about this many in a line.
_LINE_CAPACITIES = {"small": 72, "footnotesize": 80, "scriptsize": 88}
_COLUMN_GAP = 2
_BOLD_WIDTH_RATIO = 1.15
_MAX_UNWRAPPED_WIDTH = 28
_MIN_WRAPPED_WIDTH = 12
_MAX_UNBROKEN_WORD_LENGTH = 14
_MAX_LINES_PER_PAGE = 44

# pylatexenc's commands for most other characters need a package or another font encoding.
_HAS_GLYPH = re.compile(r"(?![«»ÐÞðþĄąĐđĘęĮįŉŊŋŲų])[ -~¡-žΑ-ώ–—‘’“”†‡•…‰′‖€ℓ™←→∂∆∈∑−√∝∞∫≈≠≤≥≪≫]")
# A row's \\ would consume the first three as arguments, and pylatexenc gives the others a wrong or a bitmap glyph.
_REPLACEMENTS = {
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "|": "$|$",
    "`": r"\`{}",
    '"': r"\texttt{\char34}",
    "×": r"$\times$",
}
# TeX measures the box. Without graphicx an oversized table still compiles, with a warning.
_SCALE_TO_PAGE = r"""\ifdefined\resizebox
\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi
\ifdim\dimexpr\ht0+\dp0>.9\textheight\sbox0{\resizebox*{!}{.9\textheight}{\usebox0}}\fi
\fi
\noindent\usebox0\par\medskip"""


def render_latex(table: FormattedTable) -> str:
    """Return the LaTeX source of `table` and its notes."""
    font_size, widths = _choose_layout(table)
    capacity = _LINE_CAPACITIES[font_size]
    is_long = _count_lines(table, widths) > _MAX_LINES_PER_PAGE
    # A longtable cannot be scaled, so a table that is both too long and too wide is scaled as a whole.
    if is_long and _compute_total_width(widths) <= capacity:
        packages = "booktabs and longtable"
        body = _render_rows(table, widths, capacity, "longtable")
    else:
        packages = "booktabs and graphicx"
        body = f"\\sbox0{{{_render_rows(table, widths, capacity, None)}}}\n{_SCALE_TO_PAGE}"
    lines = [
        f"% {escape_latex(table.title)}",
        f"% Load the packages {packages}.",
        rf"\begingroup\{font_size}\setlength{{\tabcolsep}}{{3.5pt}}\raggedright",
        body,
        *(rf"\noindent {_escape_breakable(note)}\par" for note in table.notes),
        "\\endgroup\n",
    ]
    return "\n".join(lines)


def escape_latex(text: str) -> str:
    """Return LaTeX that prints `text`. A character that pdflatex has no glyph for prints as its code point."""
    # Otherwise TeX would join two hyphens into a dash.
    return re.sub("-(?=-)", "-{}", "".join(map(_escape_character, text)))


def _choose_layout(table: FormattedTable) -> tuple[str, list[int]]:
    """Return the largest font size in which no cell wraps, or else the smallest, and the width of each column."""
    cell_lengths = np.array([[len(cell) for cell in row] for row in table.rows] or [[0] * len(table.header)])
    for row, columns in enumerate(table.bold_columns):
        cell_lengths[row, columns] = np.ceil(_BOLD_WIDTH_RATIO * cell_lengths[row, columns])
    heading_word_lengths = [max(map(len, heading.split()), default=1) for heading in table.header]
    widths = np.maximum(cell_lengths.max(axis=0), heading_word_lengths)
    for font_size, capacity in _LINE_CAPACITIES.items():
        for candidate in (np.maximum(widths, [len(heading) for heading in table.header]), widths):
            if _compute_total_width(candidate.tolist()) <= capacity:
                return font_size, candidate.tolist()

    # Only a table with long text is worth wrapping. Its text columns then divide the spare width among them.
    if widths.max() > _MAX_UNWRAPPED_WIDTH:
        is_wrapped = widths > np.where(table.is_numeric, _MAX_UNWRAPPED_WIDTH, _MIN_WRAPPED_WIDTH)
        weights = np.maximum(cell_lengths.mean(axis=0)[is_wrapped] - _MIN_WRAPPED_WIDTH, 1)
        widths[is_wrapped] = _MIN_WRAPPED_WIDTH
        spare_width = max(capacity - _compute_total_width(widths.tolist()), 0)
        widths[is_wrapped] += (spare_width * weights / weights.sum()).astype(int)
    return font_size, widths.tolist()


def _compute_total_width(widths: list[int]) -> int:
    return sum(widths) + _COLUMN_GAP * (len(widths) - 1)


def _count_lines(table: FormattedTable, widths: list[int]) -> int:
    return sum(
        max(math.ceil(len(cell) / width) for cell, width in zip(row, widths, strict=True))
        for row in [table.header, *table.rows]
    )


def _render_rows(table: FormattedTable, widths: list[int], capacity: int, environment: str | None) -> str:
    """Return the `tabular`, or the named `environment`."""
    column_formats = []
    headings = []
    frame = pd.DataFrame(table.rows, columns=range(len(widths)))
    for index, (heading, width) in enumerate(zip(table.header, widths, strict=True)):
        is_wrapped = any(len(cell) > width for cell in frame[index]) or width > _MAX_UNWRAPPED_WIDTH
        cells = [
            rf"\textbf{{{text}}}" if table.is_bold(row, index) else text
            for row, text in enumerate(map(_escape_breakable if is_wrapped else escape_latex, frame[index]))
        ]
        if is_wrapped:
            column_formats.append(rf"p{{{width / capacity:.3f}\linewidth}}")
            headings.append(rf"\parbox[b]{{\hsize}}{{\raggedright {_escape_breakable(heading)}}}")
            # TeX hyphenates the first word of a paragraph only after some glue.
            frame[index] = [rf"\raggedright\hspace{{0pt}}{cell}" for cell in cells]
        else:
            alignment = "r" if table.is_numeric[index] else "l"
            column_formats.append(alignment)
            headings.append(_stack_heading(heading, width, alignment))
            frame[index] = cells

    has_wrapped_cells = any(column_format.startswith("p") for column_format in column_formats)
    for row in range(1, len(frame)) if has_wrapped_cells else _find_group_starts(table):
        frame.loc[row, 0] = f"\\addlinespace[3pt]\n{frame.loc[row, 0]}"
    styler = frame.set_axis(headings, axis=1).style.hide()
    source = styler.to_latex(column_format=f"@{{}}{''.join(column_formats)}@{{}}", hrules=True, environment=environment)
    # In a ragged last column, \\ would end the line and not the row.
    return source.replace(" \\\\\n", " \\tabularnewline\n").rstrip() if has_wrapped_cells else source.rstrip()


def _stack_heading(heading: str, width: int, alignment: str) -> str:
    """Return `heading` in lines of at most `width` characters."""
    lines = [escape_latex(line) for line in textwrap.wrap(heading, width)]
    if len(lines) < 2:
        return escape_latex(heading)
    return rf"\begin{{tabular}}[b]{{@{{}}{alignment}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _find_group_starts(table: FormattedTable) -> list[int]:
    """Return the indices at which the first column changes, if its values form runs of two or more rows on average."""
    labels = [row[0] for row in table.rows]
    if not len(list(groupby(labels))) == len(set(labels)) <= len(labels) / 2:
        return []
    return [index for index in range(1, len(labels)) if labels[index] != labels[index - 1]]


def _escape_breakable(text: str) -> str:
    """Escape `text`. As a last resort, allow a line break anywhere in a word that may be wider than its column."""
    words = []
    for word in text.split():
        escaped_word = escape_latex(word)
        is_long = len(word) > _MAX_UNBROKEN_WORD_LENGTH or "U+" in escaped_word
        words.append(r"\penalty999{}".join(map(escape_latex, word)) if is_long else escaped_word)
    return " ".join(words)


@cache
def _escape_character(character: str) -> str:
    decomposition_tag = unicodedata.decomposition(character).partition(" ")[0]
    if decomposition_tag in ("<sub>", "<super>"):
        return f"\\text{decomposition_tag[1:-1]}script{{{escape_latex(unicodedata.normalize('NFKC', character))}}}"
    latex = _REPLACEMENTS.get(character) or unicode_to_latex(character, unknown_char_warning=False)
    return latex if _HAS_GLYPH.match(character) and latex.isascii() else f"{{[}}U+{ord(character):04X}{{]}}"
