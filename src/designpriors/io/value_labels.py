"""Convert the codes of an SPSS, Stata or SAS column to levels by their value labels, and format codes for notes."""

from collections import Counter
from typing import Any

import pandas as pd

from designpriors._utils.levels import BOOLEAN_WORDS
from designpriors.io.cells import ValueLabels

_MAX_LISTED_CODES = 8


def convert_codes_to_factor(column: pd.Series, codes: list[Any], labels: ValueLabels) -> pd.Series:
    """Return `column` as a categorical of labels. `codes` are its sorted distinct values, and each has a label.

    Levels follow the order of the codes, except that "no" precedes "yes". A label that two of `codes` have is followed
    by the code, so that their levels stay distinct.
    """
    label_counts = Counter(labels[code] for code in codes)
    levels = [qualify_label(code, labels[code]) if label_counts[labels[code]] > 1 else labels[code] for code in codes]
    factor = pd.Categorical.from_codes(pd.Index(codes).get_indexer(column), levels)
    if all(level.casefold() in BOOLEAN_WORDS for level in levels):
        factor = factor.reorder_categories(sorted(levels, key=lambda level: BOOLEAN_WORDS[level.casefold()]))
    return pd.Series(factor, column.index)


def qualify_label(code: Any, label: str) -> str:
    """Return a level such as "Other (2)"."""
    return f"{label} ({format_code(code)})"


def format_code(code: Any) -> str:
    """Return a code as text, with "2" for the float 2.0."""
    return f"{code:.15g}" if isinstance(code, float) else str(code)


def format_code_list(codes: list[Any], labels: ValueLabels) -> str:
    """Return a list such as "1 = None, 7 = Worst, 8", truncated if there are many codes."""
    listing = ", ".join(
        f"{format_code(code)} = {labels[code]}" if code in labels else format_code(code)
        for code in codes[:_MAX_LISTED_CODES]
    )
    if len(codes) > _MAX_LISTED_CODES:
        listing += f" and {len(codes) - _MAX_LISTED_CODES:,} more"
    return listing
