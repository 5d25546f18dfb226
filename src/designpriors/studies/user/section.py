"""A section of a study's report, which collects its findings, paragraphs, tables and figures."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from designpriors.plotting.style import PAGE_WIDTH
from designpriors.studies.output.figures import create_figure
from designpriors.studies.output.formatted_table import FormattedTable
from designpriors.studies.output.html import EmbeddedFigure
from designpriors.studies.output.tables import write_table

type Exhibit = FormattedTable | EmbeddedFigure
type TableRow = Mapping[str, Any]
type ColumnFormats = dict[str, str | Callable[[TableRow], str]]
"""Maps each printed heading to a format string over a row's fields, or to a function of the row."""


class Question(StrEnum):
    """The headings of the findings, in their default order."""

    ACCURACY = "How well can it be predicted?"
    METHOD = "Which method?"
    PREDICTORS = "Which predictors matter?"
    NEW_DATA = "To predict the next file"


@dataclass
class Section:
    """The contents of one section. Adding a table or a figure also writes its files."""

    heading: str
    tables_directory: Path
    figures_directory: Path
    findings: dict[Question, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The sentences that answer each question, for the top of the report and for the terminal."""
    warnings: list[str] = field(default_factory=list)
    """The sentences that precede the findings."""
    text: list[str] = field(default_factory=list)
    """The section's paragraphs. A section without any is omitted from the report."""
    exhibits: list[Exhibit] = field(default_factory=list)
    collapsed_exhibits: list[Exhibit] = field(default_factory=list)
    """The tables and figures that are hidden until the reader expands them."""
    leading_table: FormattedTable | None = None
    """A table to show at the start of the findings."""

    def add_table(
        self,
        stem: str,
        table: pd.DataFrame,
        columns: ColumnFormats,
        *,
        title: str,
        notes: Sequence[str] = (),
        printed_rows: Sequence[int] | None = None,
        collapsed: bool = False,
        leading: bool = False,
    ) -> None:
        """Write a table as CSV, Markdown and LaTeX, and add it to the section.

        Parameters
        ----------
        stem : str
            The files' name without a suffix.
        table : DataFrame
            The values. The CSV file has all of them.
        columns : dict
            The format of each printed column, by heading.
        title : str
            The title.
        notes : sequence of str
            The paragraphs below the table.
        printed_rows : sequence of int, optional
            The indices of the rows to print. The default is all rows.
        collapsed : bool, default=False
            Whether to add it to `collapsed_exhibits` instead of `exhibits`.
        leading : bool, default=False
            Whether to make it the `leading_table` instead.
        """
        paths = [self.tables_directory / f"{stem}.{suffix}" for suffix in ("csv", "md", "tex")]
        formatted_table = write_table(paths, table, columns, title=title, notes=notes, shown=printed_rows)
        if leading:
            self.leading_table = formatted_table
        else:
            self._add_exhibit(formatted_table, collapsed)

    def add_figure(
        self, stem: str, *, title: str, caption: str, height: float, width: float = PAGE_WIDTH, collapsed: bool = False
    ) -> AbstractContextManager[Figure]:
        """Add a figure to the section.

        Parameters
        ----------
        stem : str
            The files' name without a suffix.
        title, caption : str
            The text below the figure.
        height, width : float
            The size in inches.
        collapsed : bool, default=False
            Whether to add it to `collapsed_exhibits` instead of `exhibits`.

        Returns
        -------
        context manager
            Yields the empty figure, and saves it as PDF and PNG on exit.
        """
        pdf_path = self.figures_directory / f"{stem}.pdf"
        png_path = self.figures_directory / f"{stem}.png"
        self._add_exhibit(EmbeddedFigure(title, caption, png_path, width), collapsed)
        return create_figure([pdf_path, png_path], title=title, caption=caption, height=height, width=width)

    def _add_exhibit(self, exhibit: Exhibit, collapsed: bool) -> None:
        if collapsed:
            self.collapsed_exhibits.append(exhibit)
        else:
            self.exhibits.append(exhibit)
