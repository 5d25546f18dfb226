"""formulaic's operators on terms, with bounded work for those that create interactions."""

from collections.abc import Callable
from functools import partial

from formulaic.parser import DefaultOperatorResolver
from formulaic.parser.types import Operator, OrderedSet, Term

from designpriors.errors import InputError
from designpriors.formulas.limits import MAX_INTERACTION_ORDER, MAX_INTERACTION_TERMS

POWER_OPERATORS = ("**", "^")
PRODUCT_OPERATORS = ("*", ":")

type Terms = OrderedSet[Term]


class BoundedOperatorResolver(DefaultOperatorResolver):
    """formulaic's operators, of which the products and powers raise InputError before they exceed the limits."""

    @property
    def operators(self) -> list[Operator]:
        """The operators that the parser recognises."""
        return [_bound_operator(operator) for operator in super().operators]


def check_interactions(terms: Terms) -> None:
    """Raise InputError if the interactions in `terms` exceed the limit on their number or on their order."""
    orders = [term.degree for term in terms if len(term.factors) > 1]
    _check_interaction_count(len(orders))
    highest_order = max(orders, default=0)
    if highest_order > MAX_INTERACTION_ORDER:
        raise InputError(
            f"The formula has an interaction of {highest_order} variables, and the limit is {MAX_INTERACTION_ORDER}."
        )


def _check_interaction_count(interaction_count: int) -> None:
    """Raise InputError if there are more than MAX_INTERACTION_TERMS interactions."""
    if interaction_count > MAX_INTERACTION_TERMS:
        raise InputError(
            f"The formula expands to more interactions than the limit of {MAX_INTERACTION_TERMS:,}. Cross fewer terms."
        )


def _bound_operator(operator: Operator) -> Operator:
    """Return the bounded version of a product or a power, and any other operator unchanged."""
    expand: Callable[..., Terms]
    if operator.symbol in POWER_OPERATORS:
        expand = _expand_power
    elif operator.symbol in PRODUCT_OPERATORS:
        expand = partial(_expand_product, operator.to_terms)
    else:
        return operator
    return Operator(
        operator.symbol,
        arity=operator.arity,
        precedence=operator.precedence,
        associativity=operator.associativity,
        to_terms=expand,
    )


def _expand_product(expand: Callable[..., Terms], left: Terms, right: Terms) -> Terms:
    """Call formulaic's `expand` for `*` or `:`, and check the size before and after."""
    # If the operands have the same terms, as in `.*.`, each interaction arises twice.
    _check_interaction_count(len(left) * len(right) // 2)
    terms = expand(left, right)
    check_interactions(terms)
    return terms


def _expand_power(base: Terms, exponent: Terms) -> Terms:
    """Return the same terms in the same order as formulaic, which enumerates all len(base)**power products.

    Here the base is multiplied in one power at a time, and duplicates are dropped at each step. A term is identified by
    the bit mask of its variables, so the mask of a product is the union of its operands' masks.
    """
    power_text = str(next(iter(exponent), ""))
    if not (power_text.isascii() and power_text.isdigit() and int(power_text) > 0):
        raise InputError(f"The power in a formula must be a positive integer; got {power_text or 0}.")
    variable_names = {factor.expr for term in base for factor in term.factors}
    bit_by_name = {name: 1 << index for index, name in enumerate(variable_names)}
    base_term_by_mask = {sum(bit_by_name[factor.expr] for factor in term.factors): term for term in base}

    operands_by_mask: dict[int, tuple[Term, ...]] = {mask: (term,) for mask, term in base_term_by_mask.items()}
    # A higher power adds a term only if an earlier one has already exceeded the limit on the order.
    for _ in range(min(int(power_text) - 1, MAX_INTERACTION_ORDER)):
        products: dict[int, tuple[Term, ...]] = {}
        for left_mask, left_operands in operands_by_mask.items():
            for right_mask, right_term in base_term_by_mask.items():
                if left_mask | right_mask not in products:
                    products[left_mask | right_mask] = (*left_operands, right_term)
            _check_interaction_count(len(products) - len(base_term_by_mask))
        operands_by_mask = products

    terms = OrderedSet(
        Term(factor for term in operands for factor in term.factors) for operands in operands_by_mask.values()
    )
    check_interactions(terms)
    return terms
