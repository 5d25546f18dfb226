"""Escape text that a spreadsheet would evaluate as a formula."""

from typing import Any

from designpriors._utils.levels import parse_exact_number


def escape_spreadsheet_formula(value: Any) -> Any:
    """Put an apostrophe before text that starts as a formula does, unless it is a plain number."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula and parse_exact_number(value) is None else value
