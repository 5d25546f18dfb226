"""Normalise the labels of levels, so that different spellings of one value compare equal."""

from decimal import Decimal, InvalidOperation

BOOLEAN_WORDS = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}


def normalize_level(level: object) -> float | str:
    """Return 1.0 for yes, TRUE, "1" and "1.0", a float for any plain number, and otherwise the case-folded text.

    A number that does not round-trip through a float, such as 01, 1.10 or one of 18 digits, is a label and stays text.
    """
    text = str(level).strip().casefold()
    if (number := parse_exact_number(text)) is None:
        return BOOLEAN_WORDS.get(text, text)
    integer_part, _, decimals = text.partition(".")
    canonical_text = text if decimals.strip("0") else integer_part
    return float(number) if f"{float(number):.15g}" == canonical_text else text


def parse_exact_number(level: object) -> Decimal | None:
    """Return the exact value of a level whose text is a finite number, and otherwise None."""
    try:
        number = Decimal(str(level))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
