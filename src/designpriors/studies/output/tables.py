"""Write a table as CSV at full precision, and as Markdown, LaTeX and a JSON record at printed precision."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from string import Formatter
from typing import Any

import pandas as pd

from designpriors._utils.spreadsheets import escape_spreadsheet_formula
from designpriors.studies.output.formatted_table import MISSING, FormattedTable, render_markdown
from designpriors.studies.output.latex import render_latex

TABLE_SUFFIXES = (".csv", ".md", ".tex", ".json")

Column = str | Callable[[Mapping[str, Any]], str]


def write_table(
    paths: Sequence[Path],
    frame: pd.DataFrame,
    columns: Mapping[str, Column],
    *,
    title: str,
    notes: Sequence[str] = (),
    shown: Sequence[int] | None = None,
    bold_columns: Sequence[Sequence[int]] = (),
) -> FormattedTable:
    """Write all of `frame` to the .csv among `paths`, and the formatted `columns` to the .md, the .tex and the .json.

    All text is plain, Greek letters included: never Markdown or LaTeX.

    Parameters
    ----------
    paths : sequence of Path
        The output files. Each suffix selects a format.
    frame : DataFrame
        The values.
    columns : mapping of str to str or callable
        For each heading, a format string over a row's fields, such as "{mse:.1f} ({mse_se:.1f})", or a function of the
        row. A missing value prints as a dash.
    title : str
        The table's title.
    notes : sequence of str
        Paragraphs below the table. Empty ones are omitted.
    shown : sequence of int, optional
        The indices of the rows to print. The .csv always has all rows.
    bold_columns : sequence of sequence of int, optional
        For each printed row, the indices of the `columns` that are bold.

    Returns
    -------
    FormattedTable
        The printed cells.
    """
    records = (frame if shown is None else frame.iloc[list(shown)]).to_dict("records")
    table = FormattedTable(
        title=_collapse_whitespace(title),
        header=[_collapse_whitespace(heading) for heading in columns],
        rows=[[_collapse_whitespace(_format_cell(column, row)) for column in columns.values()] for row in records],
        notes=[_collapse_whitespace(note) for note in notes if note],
        bold_columns=[list(indices) for indices in bold_columns],
    )
    content_by_suffix = {
        ".csv": render_csv(frame),
        ".md": render_markdown(table),
        ".tex": render_latex(table),
        ".json": json.dumps(asdict(table), ensure_ascii=False),
    }
    for path in paths:
        path.write_text(content_by_suffix[path.suffix], encoding="utf-8", newline="\n")
    return table


def render_csv(frame: pd.DataFrame) -> str:
    """Return `frame` as CSV at full precision, with a quote before any text that a spreadsheet would run."""
    text_columns = frame.select_dtypes(exclude=["number", "bool"])
    escaped_frame = frame.copy()
    escaped_frame[text_columns.columns] = text_columns.map(escape_spreadsheet_formula)
    return escaped_frame.rename(columns=escape_spreadsheet_formula).to_csv(index=False, lineterminator="\n")


class _CellFormatter(Formatter):
    """Format a missing value as a dash, and a negative number with a minus sign."""

    def format_field(self, value: Any, format_spec: str) -> str:
        if pd.isna(value):
            return MISSING
        text = format(value, format_spec)
        if isinstance(value, str):
            return text
        # The sign of a rounded zero would be reported as a changed cell.
        return re.sub(r"^[-+](?=0\.?0*%?$)", "", text).replace("-", "−")


def _format_cell(column: Column, row: Mapping[str, Any]) -> str:
    if callable(column):
        return column(row)
    field_names = [name for _, name, _, _ in Formatter().parse(column) if name]
    if field_names and all(pd.isna(row[name]) for name in field_names):
        return MISSING
    return _CellFormatter().vformat(column, (), row)


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())
