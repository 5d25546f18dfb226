"""Format the names, lists and numbers in a study's report."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import groupby

MAX_NAMED_PREDICTORS = 6
"""The number of predictors after which a sentence of the findings gives only a count."""

_MAX_LISTED_TERMS = 20
_MIN_ABBREVIATED_RUN_LENGTH = 6
# Numbers whose decimal exponent is in this range are printed in fixed-point notation.
_FIXED_POINT_EXPONENTS = range(-4, 9)


def join_names(names: Iterable[str], max_count: int | None = None) -> str:
    """Join names as "a, b and c", or as "a, b and 7 more" if they exceed `max_count` by at least two."""
    items = list(names)
    if max_count is not None and len(items) > max_count + 1:
        items = [*items[:max_count], f"{len(items) - max_count:,} more"]
    *leading_items, last_item = items
    return f"{', '.join(leading_items)} and {last_item}" if leading_items else last_item


def format_count(count: int, noun: str) -> str:
    """Return a count with a regular noun, such as "1 term" or "1,200 terms"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def abbreviate_terms(terms: Sequence[str]) -> str:
    """List terms, with each long run of numbered ones abbreviated as in "401 columns, nm900 to nm1700".

    If the list is still too long, all terms are abbreviated as one run.
    """

    def is_long(run: list[str]) -> bool:
        return len(run) >= _MIN_ABBREVIATED_RUN_LENGTH

    runs = [list(run) for _, run in groupby(terms, key=_mask_numbers)]
    item_count = sum(1 if is_long(run) else len(run) for run in runs)
    if item_count > _MAX_LISTED_TERMS:
        return _abbreviate_run(terms)
    parts = []
    for are_long, adjacent_runs in groupby(runs, key=is_long):
        if are_long:
            parts += [_abbreviate_run(run) for run in adjacent_runs]
        else:
            parts.append(", ".join(term for run in adjacent_runs for term in run))
    return "; ".join(parts)


def _mask_numbers(term: str) -> str:
    return re.sub(r"\d+([.,]\d+)?", "0", term)


def _abbreviate_run(terms: Sequence[str]) -> str:
    has_interaction = any(":" in term for term in terms)
    noun = "terms" if has_interaction else "columns"
    return f"{len(terms):,} {noun}, {terms[0]} to {terms[-1]}"


def truncate_name(name: str, max_length: int) -> str:
    """Shorten a name for a figure by removing its middle. The end is kept because it holds a factor's level."""
    if len(name) <= max_length:
        return name
    half_length = max_length // 2
    return f"{name[:half_length]}…{name[-half_length:]}"


def choose_number_format(typical_value: float, significant_digits: int) -> str:
    """Return a format spec that gives `typical_value` that many digits, and aligns a column's decimal points."""
    exponent = math.floor(math.log10(typical_value)) if 0 < typical_value < math.inf else 0
    if exponent in _FIXED_POINT_EXPONENTS:
        return f",.{max(0, significant_digits - 1 - exponent)}f"
    return f".{significant_digits - 1}e"


def replace_minus_signs(text: str) -> str:
    """Replace each hyphen in formatted numbers by the minus sign U+2212."""
    return text.replace("-", "−")
