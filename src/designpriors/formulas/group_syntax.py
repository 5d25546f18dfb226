"""Parse the group terms of a formula, which are written as in lme4: `(1 | site)`, `(1 | a:b)` and `(1 | a/b)`.

formulaic gives `|` another meaning, so these terms are removed from the text before it parses the other terms.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from designpriors.errors import InputError
from designpriors.formulas.names import mask_quoted_text, quote_column_name, require_column

type GroupColumns = tuple[str, ...]
"""The grouping columns of one group term. Each combination of their values is a group."""

# A parenthesis directly after an operand opens a Python call, and any other one groups terms.
_DELIMITER = re.compile(r"(?P<python>(?<=[\w.)\]])\(|[\[{])|(?P<parenthesis>\()|(?P<close>[)\]}])|(?P<bar>\|)")
_NAME = r"`[^`]+`|[\w.]+"
_NAME_OR_NESTING = re.compile(rf"{_NAME}|/")
_GROUPING = re.compile(rf"\s*(?:{_NAME})\s*(?:[:/]\s*(?:{_NAME})\s*)*")
_LEADING_PLUS = re.compile(r"^\s*\+(?=\s*\S)")


class SplitFormula(NamedTuple):
    """The result of `split_group_terms`.

    Attributes
    ----------
    fixed_formula : str
        The formula without its group terms.
    group_terms : list of tuple of str
        The group terms in order, with nesting expanded. There may be duplicates.
    """

    fixed_formula: str
    group_terms: list[GroupColumns]


class _Bracket(NamedTuple):
    """An opening bracket: its index in the formula, and whether it starts Python code or is within it."""

    start: int
    is_python: bool


def split_group_terms(formula: str, columns: Collection[str]) -> SplitFormula:
    """Separate the group terms from the other terms. Raise InputError if a group term is invalid or unsupported."""
    if "|" not in formula:
        return SplitFormula(formula, [])
    masked_formula = mask_quoted_text(formula)
    right_side_start = masked_formula.find("~") + 1
    group_terms = []
    fixed_parts = []
    part_start = 0
    for start, end in _find_group_spans(formula, masked_formula):
        text = formula[start:end]
        preceding_text = masked_formula[:start].rstrip()
        if not 0 < right_side_start <= start:
            raise InputError(f"The group term {text} must be on the right of ~, as in 'y ~ x + (1 | site)'.")
        if not preceding_text.endswith(("+", "~")) or masked_formula[end:].lstrip()[:1] not in ("", "+", "-"):
            raise _make_operand_error(text)
        group_terms += _parse_group_term(text, columns)
        fixed_parts.append(formula[part_start : len(preceding_text.removesuffix("+"))])
        part_start = end
    if not group_terms:
        return SplitFormula(formula, [])

    fixed_formula = "".join([*fixed_parts, formula[part_start:]])
    right_side = _LEADING_PLUS.sub("", fixed_formula[right_side_start:]).strip()
    return SplitFormula(f"{fixed_formula[:right_side_start]} {right_side or '1'}", group_terms)


def remove_duplicate_group_terms(group_terms: Iterable[GroupColumns]) -> list[GroupColumns]:
    """Keep the first of the terms that have the same set of columns, such as `a:b` and `b:a`."""
    term_by_column_set: dict[frozenset[str], GroupColumns] = {}
    for term in group_terms:
        term_by_column_set.setdefault(frozenset(term), term)
    return list(term_by_column_set.values())


def format_group_term(columns: Iterable[str]) -> str:
    """Return the formula text of the group term that has these grouping columns."""
    return f"(1 | {':'.join(map(quote_column_name, columns))})"


def _find_group_spans(formula: str, masked_formula: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end index of each pair of parentheses that has a `|` outside Python code.

    Unbalanced brackets are left for formulaic to report.
    """
    open_brackets: list[_Bracket] = []
    group_starts = set()
    for match in _DELIMITER.finditer(masked_formula):
        is_python = bool(open_brackets) and open_brackets[-1].is_python
        if match["python"] or match["parenthesis"]:
            open_brackets.append(_Bracket(match.start(), is_python=is_python or bool(match["python"])))
        elif match["bar"] and not open_brackets:
            raise InputError(
                f"The formula {formula!r} must have the form 'response ~ terms', with each group term in parentheses, "
                "as in 'y ~ x + (1 | site)'."
            )
        elif match["bar"] and not is_python:
            group_starts.add(open_brackets[-1].start)
        elif match["close"] and open_brackets:
            start = open_brackets.pop().start
            if start not in group_starts:
                continue
            if open_brackets:
                raise _make_operand_error(formula[start : match.end()])
            yield start, match.end()


def _make_operand_error(text: str) -> InputError:
    """Return the error for a group term that is not a top-level summand."""
    return InputError(
        f"The group term {text} can only be added with +, as in 'y ~ x + (1 | site)'. It cannot be subtracted, "
        "crossed with other terms, or enclosed in further parentheses."
    )


def _parse_group_term(text: str, columns: Collection[str]) -> list[GroupColumns]:
    """Expand one parenthesised term. `:` binds more tightly than `/`, and `a/b` gives `a` and `a:b`."""
    bar_index = mask_quoted_text(text).index("|")
    if text[1:bar_index].strip() != "1":
        raise InputError(
            f"The group term {text} must have only 1 before the |, as in (1 | site). Random slopes are not supported. "
            "For a logical or, write I(a | b)."
        )
    # In lme4, || removes the correlations between a group's effects, so (1 || site) equals (1 | site).
    grouping = text[bar_index + 1 : -1].removeprefix("|")
    if not (text.endswith(")") and _GROUPING.fullmatch(grouping)):
        raise InputError(
            f"The group term {text} must have column names after the |, as in (1 | site), (1 | site:ward) or "
            "(1 | site/ward). A column of any type needs no C(). Add a computed grouping to the data as a column."
        )
    terms = []
    names: dict[str, None] = {}  # An ordered set.
    for token in _NAME_OR_NESTING.findall(grouping):
        if token == "/":
            terms.append(tuple(names))
        else:
            names[require_column(token.strip("`"), columns, f"The group term {text}")] = None
    return [*terms, tuple(names)]
