"""Parse a formula against a table's column names: expand `.` and the operators, and find the columns in use.

No data is read here. A `Factor` is formulaic's class for any operand of a term, whether or not it is categorical: a
bare column name, a Python expression, or a numeric literal.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos import tokenize
from formulaic.parser.types import ASTNode, Factor, OrderedSet, Term, Token

from designpriors.errors import InputError
from designpriors.formulas.expressions import Expression
from designpriors.formulas.group_syntax import (
    GroupColumns,
    format_group_term,
    remove_duplicate_group_terms,
    split_group_terms,
)
from designpriors.formulas.limits import EXPRESSION_DEPTH_MESSAGE
from designpriors.formulas.names import make_alias, quote_column_name, require_column, restore_names, substitute_aliases
from designpriors.formulas.operators import (
    POWER_OPERATORS,
    PRODUCT_OPERATORS,
    BoundedOperatorResolver,
    Terms,
    check_interactions,
)

_INTERCEPT = Term([Factor("1", eval_method="literal")])
_SIMPLE_NAME = r"[A-Za-z][A-Za-z0-9_]*"
_SIMPLE_TERM = re.compile(
    rf"\s*(?:(?P<name>{_SIMPLE_NAME})|(?P<call>C\((?P<argument>{_SIMPLE_NAME})\))|(?P<dot>\.))\s*", re.ASCII
)
_FUNCTION_CALL = re.compile(r"[\w.]+\(.*\)")
# The keys of formulaic's parsing context. A `.` expands to the names under the first that are not under the second.
_AVAILABLE_NAMES_KEY = "__formulaic_variables_available__"
_RESPONSE_NAMES_KEY = "__formulaic_variables_used_lhs__"


@dataclass(frozen=True, kw_only=True)
class ParsedFormula:
    """An expanded formula. Its `str` is a formula that parses to the same terms.

    Attributes
    ----------
    response : Factor
        The left side.
    terms : list of Term
        The terms of the right side, in formulaic's order and without the intercept.
    has_intercept : bool
        Whether the right side has an intercept.
    group_terms : list of tuple of str
        The grouping columns of each group term. These terms are not in `terms`.
    """

    response: Factor
    terms: list[Term]
    has_intercept: bool
    group_terms: list[GroupColumns] = field(default_factory=list)

    @property
    def grouping_columns(self) -> list[str]:
        """The distinct columns of the group terms."""
        return list(dict.fromkeys(name for term in self.group_terms for name in term))

    @cached_property
    def factors(self) -> list[Factor]:
        """The distinct operands of the terms."""
        return list(dict.fromkeys(factor for term in self.terms for factor in term.factors))

    def find_declared_factors(self, columns: Collection[str]) -> dict[Factor, str]:
        """Map each operand of the form `C(name)` or `C(name, contrasts)` to the name of its column."""
        return {
            factor: expression.factor_column
            for factor, expression in find_python_expressions(self.factors, columns).items()
            if expression.factor_column
        }

    def __str__(self) -> str:
        terms = [":".join(map(_format_factor, term.factors)) for term in self.terms]
        if not self.has_intercept:
            terms.insert(0, "0")
        terms += map(format_group_term, self.group_terms)
        return f"{_format_factor(self.response)} ~ {' + '.join(terms) or '1'}"


def parse_formula(
    formula: str, columns: Collection[str], exclude: Iterable[str] = (), groups: Iterable[str] = ()
) -> ParsedFormula:
    """Parse `response ~ terms`.

    Parameters
    ----------
    formula : str
        The formula.
    columns : collection of str
        The names of the table's columns, in order.
    exclude : iterable of str, default ()
        The columns that a `.` omits, in addition to the grouping columns and those that the response reads.
    groups : str or iterable of str, default ()
        Columns that each get a group term, after those of the formula.

    Returns
    -------
    ParsedFormula
        The response and the expanded terms.

    Raises
    ------
    InputError
        If the formula is malformed, names an unknown column or function, or exceeds a limit.
    """
    if not isinstance(formula, str):
        raise InputError(f"The formula must be a string, such as 'y ~ x1 + x2', not {type(formula).__name__}.")
    columns = dict.fromkeys(columns)  # An ordered set.
    group_names = [groups] if isinstance(groups, str) else groups
    added_group_terms: list[GroupColumns] = [(require_column(name, columns, "`groups`"),) for name in group_names]
    try:
        return _parse_terms(formula, columns, set(exclude), added_group_terms)
    except InputError as error:
        raise InputError(f"{error}{_suggest_backticks(formula, columns)}") from None
    except RecursionError:
        raise InputError(EXPRESSION_DEPTH_MESSAGE) from None
    except (FormulaicError, SyntaxError) as error:
        reason = restore_names(str(error).splitlines()[0].rstrip("."), quote=True)
        hint = _suggest_backticks(formula, columns)
        raise InputError(f"Cannot read the formula {formula!r}: {reason}.{hint}") from None


def is_bare_name(factor: Factor) -> bool:
    """Return whether the operand is the name of a column."""
    return factor.eval_method is Factor.EvalMethod.LOOKUP


def is_literal(factor: Factor) -> bool:
    """Return whether the operand is a literal, such as the 2.5 in `2.5:x`."""
    return factor.eval_method is Factor.EvalMethod.LITERAL


def _is_python(factor: Factor) -> bool:
    """Return whether the operand is a Python expression."""
    return factor.eval_method is Factor.EvalMethod.PYTHON


def get_variable_names(term: Term) -> list[str]:
    """Return the text of each of the term's operands that is not a literal."""
    return [factor.expr for factor in term.factors if not is_literal(factor)]


def find_python_expressions(factors: Iterable[Factor], columns: Collection[str]) -> dict[Factor, Expression]:
    """Return a new, unfitted `Expression` for each operand that is Python."""
    return {factor: Expression(factor.expr, columns) for factor in factors if _is_python(factor)}


def find_used_columns(factors: list[Factor], columns: Collection[str]) -> list[str]:
    """Return the columns that the operands read, in order of first use. An unknown name raises InputError."""
    used_names = []
    for factor in factors:
        if is_bare_name(factor):
            used_names.append(require_column(factor.expr, columns, "The formula"))
        elif _is_python(factor):
            used_names += Expression(factor.expr, columns).inputs
    return list(dict.fromkeys(used_names))


def find_non_nullable_columns(factors: list[Factor], columns: Collection[str]) -> set[str]:
    """Return the columns in which the operands need a value, unlike `z` in `z.isna()` or `z.fillna(0)`."""
    names = {factor.expr for factor in factors if is_bare_name(factor)}
    for expression in find_python_expressions(factors, columns).values():
        names |= set(expression.inputs) - set(expression.nullable_inputs)
    return names


def _parse_terms(
    formula: str, columns: Collection[str], excluded_names: set[str], added_group_terms: list[GroupColumns]
) -> ParsedFormula:
    """Parse the group terms, and then the remaining formula with the grouping columns excluded from a `.`."""
    fixed_formula, group_terms = split_group_terms(formula, columns)
    group_terms = remove_duplicate_group_terms([*group_terms, *added_group_terms])
    excluded_names = excluded_names.union(*group_terms)
    parsed = _parse_simple_sum(fixed_formula, columns, excluded_names)
    parsed = parsed or _parse_with_formulaic(fixed_formula, columns, excluded_names)
    if not (parsed.terms or parsed.has_intercept):
        qualifier = ", apart from its group terms" if group_terms else ""
        raise InputError(f"The formula {formula!r} has neither a term nor an intercept{qualifier}. Add one.")
    if not group_terms:
        return parsed

    parsed = replace(parsed, group_terms=group_terms)
    for name in find_used_columns([parsed.response], columns):
        if name in parsed.grouping_columns:
            raise InputError(f"The response reads the column {name!r}, so it cannot be a grouping column.")
    return parsed


def _parse_simple_sum(formula: str, columns: Collection[str], excluded_names: set[str]) -> ParsedFormula | None:
    """Parse a valid sum of `column`, `C(column)` and `.`, and return None for any other formula.

    This is a fast path: formulaic's parser would take longer than a small fit.
    """

    def is_unquoted_column(name: str) -> bool:
        return name in columns and quote_column_name(name) == name

    left_side, _, right_side = formula.partition("~")
    response = left_side.strip()
    if not (re.fullmatch(_SIMPLE_NAME, response) and is_unquoted_column(response)):
        return None
    eval_methods: dict[str, str] = {}
    for summand in right_side.strip().split("+"):
        match = _SIMPLE_TERM.fullmatch(summand)
        if match is None:
            return None
        if match["dot"]:
            eval_methods |= {name: "lookup" for name in columns if name != response and name not in excluded_names}
            continue
        name = match["name"] or match["argument"]
        if not is_unquoted_column(name) or name == response or match["call"] in columns:
            return None
        if match["call"]:
            eval_methods[match["call"]] = "python"
        else:
            eval_methods[name] = "lookup"
    return ParsedFormula(
        response=Factor(response, eval_method="lookup"),
        terms=[Term([Factor(text, eval_method=method)]) for text, method in eval_methods.items()],
        has_intercept=True,
    )


def _parse_with_formulaic(formula: str, columns: Collection[str], excluded_names: set[str]) -> ParsedFormula:
    """Parse any formula. The first pass finds the response, which determines what a `.` expands to in the second."""
    aliased_response, _ = _expand_sides(formula, dot_aliases={})
    response = _restore_factor(aliased_response)
    # Check tokens and not terms, so that a misspelt name after a minus sign is detected too.
    for token in tokenize(substitute_aliases(formula)):
        if token.kind is Token.Kind.NAME and token.token != ".":
            require_column(restore_names(token.token), columns, "The formula")

    omitted_names = excluded_names.union(find_used_columns([response], columns))
    dot_aliases = dict.fromkeys(make_alias(name) for name in columns if name not in omitted_names)
    _, aliased_terms = _expand_sides(formula, dot_aliases)
    parsed = ParsedFormula(
        response=response,
        terms=sorted(_restore_terms(aliased_terms), key=lambda term: term.degree),
        has_intercept=_INTERCEPT in aliased_terms,
    )

    find_used_columns(parsed.factors, columns)  # Validates the Python expressions.
    if response in parsed.factors:
        raise InputError(f"The response {response.expr!r} is on both sides of the formula. Remove it from the right.")
    return parsed


def _expand_sides(formula: str, dot_aliases: Collection[str]) -> tuple[Factor, Terms]:
    """Return the response and the terms, with `dot_aliases` for a `.`.

    All names are aliases, because formulaic confuses quoted names that differ only in punctuation.
    """
    parser = DefaultFormulaParser(BoundedOperatorResolver())
    context = {_AVAILABLE_NAMES_KEY: dot_aliases, _RESPONSE_NAMES_KEY: []}
    tokens = list(parser.get_tokens_from_formula(substitute_aliases(formula), context=context))
    for token in tokens:
        if token.kind is Token.Kind.NAME:
            # Sepal.Length is one name, with or without backticks.
            token.token = make_alias(restore_names(token.token))
        elif token.kind is Token.Kind.OPERATOR and token.token in ("**-", "^-"):
            raise InputError("In a formula, a power crosses terms. Write arithmetic inside I(), as in I(x**-1).")
    tree = parser.get_ast_from_tokens(tokens, context=context)
    _reject_self_crossing(tree, context)

    sides = parser.get_terms_from_ast(tree, context=context)
    left_terms = getattr(sides, "lhs", None)
    right_terms = getattr(sides, "rhs", None)
    if not isinstance(left_terms, OrderedSet) or not isinstance(right_terms, OrderedSet):
        raise InputError(f"The formula {formula!r} must have the form 'response ~ terms', such as 'y ~ x1 + x2'.")
    if [term.degree for term in left_terms] != [1]:
        raise InputError(f"The formula {formula!r} must have one response. Write arithmetic as I(a + b).")
    check_interactions(right_terms)
    (response_term,) = left_terms
    return response_term.factors[0], right_terms


def _reject_self_crossing(tree: Any, context: dict[str, Any]) -> None:
    """Raise InputError for an operation such as `x**2` or `x*x`, which looks like arithmetic but expands to `x`."""
    nodes = [tree]
    for node in nodes:  # Breadth first: the loop also visits the nodes that it appends.
        if isinstance(node, ASTNode):
            nodes += node.args
    # Check inner operations first, so that the operands of each can be expanded.
    for node in reversed(nodes):
        if not isinstance(node, ASTNode) or node.operator.symbol not in (*POWER_OPERATORS, *PRODUCT_OPERATORS):
            continue
        self_crossed = _find_self_crossed_factors(node, context)
        power = getattr(node.args[1], "token", "2") if node.operator.symbol in POWER_OPERATORS else "2"
        if self_crossed and power != "1":
            base = _format_factor(_restore_factor(min(self_crossed)))
            raise InputError(
                f"In a formula, {node.operator.symbol} crosses terms, so it gives no power of {base}. "
                f"Write arithmetic inside I(), as in I({base}**{restore_names(power, quote=True)})."
            )


def _find_self_crossed_factors(node: ASTNode, context: dict[str, Any]) -> frozenset[Factor]:
    """Return the variables of a power that adds no term, or those on both sides of a product of two single terms."""
    left_terms, right_terms = (_expand_operand(operand, context) for operand in node.args)
    if node.operator.symbol in POWER_OPERATORS:
        if all(first | second in left_terms for first in left_terms for second in left_terms):
            return frozenset().union(*left_terms)
    elif len(left_terms) == len(right_terms) == 1:
        return left_terms.pop() & right_terms.pop()
    return frozenset()


def _expand_operand(operand: Any, context: dict[str, Any]) -> set[frozenset[Factor]]:
    """Return the terms of an operand as sets of variables, without literals.

    A `.` expands to two placeholder columns, so that crossing it is valid however few columns the table has.
    """
    terms = operand.to_terms(context=context | {_AVAILABLE_NAMES_KEY: ["x1", "x2"]})
    if not isinstance(terms, OrderedSet):
        return set()
    return {frozenset(factor for factor in term.factors if not is_literal(factor)) for term in terms if term.degree}


def _restore_terms(aliased_terms: Terms) -> list[Term]:
    """Return the terms other than the intercept, with column names for aliases."""
    terms = [term for term in aliased_terms if term.degree]
    restored_factors = {factor: _restore_factor(factor) for term in terms for factor in term.factors}
    for text, count in Counter(factor.expr for factor in restored_factors.values()).items():
        if count > 1:
            raise InputError(f"Both a column and a term are called {text!r}. Rename the column.")
    return [Term(restored_factors[factor] for factor in term.factors) for term in terms]


def _restore_factor(factor: Factor) -> Factor:
    """Return the operand with column names for aliases. Within Python, names get the backticks that they need."""
    return Factor(restore_names(factor.expr, quote=not is_bare_name(factor)), eval_method=factor.eval_method)


def _format_factor(factor: Factor) -> str:
    """Return the operand as formula text. Python other than a call needs braces."""
    if is_bare_name(factor):
        return quote_column_name(factor.expr)
    if is_literal(factor) or _FUNCTION_CALL.fullmatch(factor.expr):
        return factor.expr
    return f"{{{factor.expr}}}"


def _suggest_backticks(formula: str, columns: Collection[str]) -> str:
    """Return a sentence to append to an error if `formula` has a column name without its backticks, or else ""."""
    unquoted_names = [
        name
        for name in columns
        if name and quote_column_name(name) != name and name in formula and quote_column_name(name) not in formula
    ]
    if not unquoted_names:
        return ""
    return f" Put backticks around a name that has spaces or punctuation: `{max(unquoted_names, key=len)}`."
