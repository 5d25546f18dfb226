"""A table at printed precision, which reports and the list of changes read, and its Markdown form."""

import re
from dataclasses import dataclass, field
from functools import cached_property

MISSING = "–"
_ROUNDING_ERROR_BOUND = 1e-8

_MARKDOWN_SYNTAX = re.compile(r"([\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_]))")
_NUMERIC_CELL = re.compile(rf"[<>≤≥]? ?[-+−]?(\d|inf)[^A-Za-z]*(e[-+−]?\d+[^A-Za-z]*)*|{MISSING}|")


@dataclass(frozen=True)
class FormattedTable:
    """A table of plain text, which each output format escapes in its own way."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    bold_columns: list[list[int]] = field(default_factory=list)
    """For each row, the indices of its bold cells. It is empty if no row has any."""

    def is_bold(self, row: int, column: int) -> bool:
        """Return whether the cell with these indices is printed in bold."""
        return bool(self.bold_columns) and column in self.bold_columns[row]

    @cached_property
    def is_numeric(self) -> list[bool]:
        """For each column, whether it holds numbers, which are aligned to the right."""
        return [all(_NUMERIC_CELL.fullmatch(row[column]) for row in self.rows) for column in range(len(self.header))]

    @property
    def key_column_count(self) -> int:
        """The smallest number of leading columns that identifies each row."""
        for count in range(1, len(self.header)):
            if len({tuple(row[:count]) for row in self.rows}) == len(self.rows):
                return count
        return len(self.header)


def format_numerical_error(value: float, spec: str = ".0e") -> str:
    """Format an error or a gap. Below 1e-8 its digits depend on the processor's rounding, so it prints as a bound."""
    text = "< 1e-8" if abs(value) < _ROUNDING_ERROR_BOUND else format(value, spec)
    return text.replace("-", "−")


def render_markdown(table: FormattedTable) -> str:
    """Return the title, the table and its notes as Markdown."""
    alignments = ["---:" if is_numeric else ":---" for is_numeric in table.is_numeric]
    rows = [list(map(_escape_markdown, table.header)), alignments]
    for row, cells in enumerate(table.rows):
        texts = map(_escape_markdown, cells)
        rows.append([f"**{text}**" if table.is_bold(row, column) else text for column, text in enumerate(texts)])
    body = "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
    return "\n\n".join([f"**{_escape_markdown(table.title)}**", body, *map(_escape_markdown, table.notes)]) + "\n"


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\1", text)
