"""Column names in formulas and in messages.

A column can have any name, but formulaic and Python parse only identifiers reliably. So before parsing, each other name
is replaced by an *alias*: an ASCII identifier that holds the name's UTF-8 bytes in hexadecimal.
"""

import difflib
import keyword
import re
from collections.abc import Collection, Iterable

from designpriors.errors import InputError

_MAX_LISTED_VALUES = 12
_MAX_LISTED_TERMS = 24
_STRING_LITERAL = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_STRING_LITERAL_OR_NAME = re.compile(rf"{_STRING_LITERAL}|`(?P<quoted>[^`]+)`|(?P<word>\w+)")
_QUOTED_TEXT = re.compile(rf"{_STRING_LITERAL}|`[^`]+`")
_ALIAS = re.compile(r"_hex_((?:[0-9a-f]{2})*)_")


def quote_column_name(name: str) -> str:
    """Return `name` as a formula spells it: in backticks, unless it is an identifier."""
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name}`"


def make_alias(name: str) -> str:
    """Return an ASCII identifier that is unique to `name`.

    Other identifiers need an alias too, because Python normalises distinct names such as µ and μ to one.
    """
    is_valid_alias = name.isascii() and quote_column_name(name) == name and not _ALIAS.search(name)
    return name if is_valid_alias else f"_hex_{name.encode().hex()}_"


def substitute_aliases(text: str) -> str:
    """Replace each name that needs an alias in a formula or a part of one. String literals are unchanged."""

    def substitute_match(match: re.Match[str]) -> str:
        if match["quoted"]:
            return f" {make_alias(match['quoted'])} "
        word = match["word"]
        if word and (not word.isascii() or _ALIAS.search(word)):
            return make_alias(word)
        return match[0]

    return _STRING_LITERAL_OR_NAME.sub(substitute_match, text).strip()


def mask_quoted_text(text: str) -> str:
    """Replace each string literal and each name in backticks by underscores. Other characters keep their indices."""
    return _QUOTED_TEXT.sub(lambda match: "_" * len(match[0]), text)


def restore_names(text: str, *, quote: bool = False) -> str:
    """Replace each alias in `text` by its name. With `quote`, names get the backticks that a formula needs."""
    format_name = quote_column_name if quote else str
    return _ALIAS.sub(lambda match: format_name(bytes.fromhex(match[1]).decode()), text)


def format_value_list(values: Iterable[object]) -> str:
    """Join the quoted values for a message. A long list is truncated."""
    quoted_values = [repr(str(value)) for value in values]
    text = ", ".join(quoted_values[:_MAX_LISTED_VALUES])
    omitted_count = len(quoted_values) - _MAX_LISTED_VALUES
    return f"{text} and {omitted_count} more" if omitted_count > 0 else text


def abbreviate_formula(formula: str) -> str:
    """Shorten a long expanded formula, for a heading, to its first three terms, its last and its group terms."""
    fixed_formula, separator, group_terms = formula.partition(" + (1 | ")
    terms = fixed_formula.split(" + ")
    if len(terms) <= _MAX_LISTED_TERMS:
        return formula
    return " + ".join([*terms[:3], f"… {len(terms) - 4:,} more …", terms[-1]]) + separator + group_terms


def require_column(name: object, columns: Collection[str], subject: str) -> str:
    """Return `name` if it is in `columns`, and otherwise raise InputError with the closest match.

    `subject` starts the message and says where the name comes from, such as "`trials`" or "The formula".
    """
    if not isinstance(name, str):
        raise InputError(f"{subject} must be the name of a column, not {type(name).__name__}.")
    if name in columns:
        return name
    column_by_lowercase = {column.lower(): column for column in columns}
    close_matches = difflib.get_close_matches(name.lower(), column_by_lowercase, n=1)
    if close_matches:
        hint = f"Did you mean {column_by_lowercase[close_matches[0]]!r}?"
    else:
        hint = f"The columns are {format_value_list(columns)}."
    raise InputError(f"{subject} names the column {name!r}, which the data does not have. {hint}")
