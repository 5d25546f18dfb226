"""The findings that open a study's report, and their plain-text form for findings.txt and the terminal."""

import textwrap
from dataclasses import dataclass

from designpriors.studies.output.formatted_table import FormattedTable
from designpriors.studies.user.section import Question

_LINE_WIDTH = 100
_INDENT = "  "
_COLUMN_SEPARATOR = "  "


@dataclass(frozen=True, kw_only=True)
class Findings:
    """The summary of a study, with its fields in the order of the plain text."""

    warnings: list[str]
    data_description: list[str]
    leading_tables: list[FormattedTable]
    answers: dict[Question, list[str]]
    """The paragraphs that answer each question."""
    predict_command: str | None
    """The shell command that predicts a new file, if a model was saved. It belongs to the last answer."""

    def to_text(self) -> str:
        """Format the findings as blocks of lines that are separated by blank lines."""
        blocks = [self.warnings, self.data_description, *map(_format_table, self.leading_tables)]
        for question, paragraphs in self.answers.items():
            blocks.append([question, *map(_wrap_paragraph, paragraphs)])
        if self.predict_command is not None:
            blocks[-1] = [*blocks[-1], 2 * _INDENT + self.predict_command]
        return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"


def _wrap_paragraph(paragraph: str) -> str:
    return textwrap.fill(
        paragraph,
        width=_LINE_WIDTH,
        initial_indent=_INDENT,
        subsequent_indent=_INDENT,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _format_table(table: FormattedTable) -> list[str]:
    """Return the table's title and its rows as lines, with the first column aligned left and the others right."""
    rows = [table.header, *table.rows]
    name_width, *value_widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [table.title]
    for name, *values in rows:
        padded_values = [value.rjust(width) for value, width in zip(values, value_widths, strict=True)]
        lines.append(_INDENT + _COLUMN_SEPARATOR.join([name.ljust(name_width), *padded_values]))
    return lines
