"""The models that a formula's terms allow, their prior, and their posterior probabilities."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
from scipy import special

from designpriors._utils.validation import check_choice
from designpriors.errors import InputError
from designpriors.formulas.terms import find_term
from designpriors.jeffreys.optimization.model import BinomialModel, build_binomial_model
lazy from designpriors.formulas.design import Design

MAX_ENUMERATED_TERMS = 16
MAX_TERMS = 60


class ModelSpace:
    """The hierarchical subsets of a design's terms: an interaction requires its *parents*, the terms that it contains.

    A `model` is a boolean array of shape (n_terms,), and `models` has shape (n_models, n_terms).

    Parameters
    ----------
    design : Design
        The design of the full model.
    keep : str or iterable of str, default=()
        The terms that every model includes. Their parents are included too.
    prior : {"uniform", "beta-binomial"}, default="uniform"
        Whether all models or all numbers of free terms are equally probable.
    max_coefficients : float, default=inf
        Models with more coefficients are outside the space.

    Attributes
    ----------
    is_free : bool ndarray of shape (n_terms,)
        False for the terms that every model includes.
    term_widths : int ndarray of shape (n_terms,)
        The number of columns of each term.
    """

    def __init__(
        self, design: Design, keep: Iterable[str] = (), prior: str = "uniform", max_coefficients: float = np.inf
    ) -> None:
        check_choice("model_prior", prior, ("uniform", "beta-binomial"))
        terms = list(design.terms)
        kept_names = [keep] if isinstance(keep, str) else keep
        kept_terms = {find_term(name, terms, "`keep`") for name in kept_names}
        kept_terms |= {parent for term in kept_terms for parent in design.parents[term]}
        self.is_free = np.array([term not in kept_terms for term in terms], dtype=bool)
        self.free_count = int(self.is_free.sum())
        if self.free_count > MAX_TERMS:
            raise InputError(
                f"The formula has {self.free_count} terms that are not in `keep`, and the limit is {MAX_TERMS}. Remove "
                "terms, or use a copula prior."
            )
        _check_shared_margins(design, kept_terms)

        self.prior = prior
        self.max_coefficients = max_coefficients
        self.term_widths = np.array([len(columns) for columns in design.terms.values()], dtype=int)
        self._intercept_count = int(design.has_intercept)
        # `_requires[i, j]` is true if term j is term i or one of its parents. `_has_parent` is 1.0 for parents only.
        requires = [[other == term or other in design.parents[term] for other in terms] for term in terms]
        self._requires = np.array(requires, dtype=bool).reshape(len(terms), len(terms))
        self._has_parent = self._requires - np.eye(len(terms))
        self._child_indices, self._parent_indices = np.nonzero(self._has_parent)
        self._term_bits = np.zeros(len(terms), np.int64)
        self._term_bits[self.is_free] = 1 << np.arange(self.free_count)

    @property
    def term_count(self) -> int:
        """The number of terms, including the kept ones."""
        return len(self.is_free)

    def encode(self, models: np.ndarray) -> np.ndarray:
        """Return each model's *code*: an int64 with one bit per free term."""
        return models @ self._term_bits

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Invert `encode`."""
        models = np.ones((len(codes), self.term_count), dtype=bool)
        code_bytes = codes.astype("<i8").view(np.uint8).reshape(-1, 8)
        models[:, self.is_free] = np.unpackbits(code_bytes, axis=1, count=self.free_count, bitorder="little")
        return models

    def count_coefficients(self, models: np.ndarray) -> np.ndarray:
        """Return the number of coefficients of each model, including the intercept."""
        return models @ self.term_widths + self._intercept_count

    def contains(self, models: np.ndarray) -> np.ndarray:
        """Return whether each model is in the space."""
        has_kept_terms = models[:, ~self.is_free].all(axis=1)
        lacks_parent = (models[:, self._child_indices] & ~models[:, self._parent_indices]).any(axis=1)
        coefficient_counts = self.count_coefficients(models)
        has_valid_size = (coefficient_counts > 0) & (coefficient_counts <= self.max_coefficients)
        return has_kept_terms & ~lacks_parent & has_valid_size

    def find_flippable_terms(self, models: np.ndarray) -> np.ndarray:
        """Return whether adding or removing each term alone preserves the hierarchy. It broadcasts with `models`."""
        if not len(self._child_indices):
            return self.is_free
        lacks_parent = ~models @ self._has_parent.T > 0
        has_child = models @ self._has_parent > 0
        return self.is_free & ~lacks_parent & ~has_child

    def list_all_models(self) -> np.ndarray:
        """Return every model in the space. Raise `InputError` if there are too many free terms."""
        if self.free_count > MAX_ENUMERATED_TERMS:
            raise InputError(
                f"Enumerating {self.free_count} terms takes up to 2^{self.free_count} models, and the limit is "
                f"{MAX_ENUMERATED_TERMS} terms. Use search='sample', or add terms to `keep`."
            )
        models = self.decode(np.arange(2**self.free_count))
        return models[self.contains(models)]

    def list_smallest_models(self) -> np.ndarray:
        """Return the model of the kept terms alone, or its neighbours if it has no coefficient."""
        model = ~self.is_free
        return model[None] if self.count_coefficients(model) else self.list_neighbors(model)

    def list_neighbors(self, model: np.ndarray) -> np.ndarray:
        """Return the models that add one term with its parents, or remove one term with its interactions."""
        removals = model & ~self._requires.T
        additions = model | self._requires
        neighbors = np.where(model[:, None], removals, additions)[self.is_free]
        return neighbors[self.contains(neighbors)]

    def list_swaps(self, model: np.ndarray) -> np.ndarray:
        """Return the models that remove one term with its interactions, and then add another with its parents."""
        removals = model & ~self._requires.T[model & self.is_free]
        added_terms = self._requires[~model]
        swaps = (removals[:, None] | added_terms).reshape(len(removals) * len(added_terms), len(model))
        return swaps[self.contains(swaps)]

    def compute_log_priors(self, models: np.ndarray) -> np.ndarray:
        """Return each model's log prior, up to a constant.

        With m of the k free terms, the beta-binomial prior is B(m + 1, k − m + 1), which is proportional to 1/C(k, m).
        """
        if self.prior == "uniform":
            return np.zeros(len(models))
        included_counts = models[:, self.is_free].sum(axis=1)
        return special.betaln(included_counts + 1, self.free_count - included_counts + 1)


def list_model_columns(design: Design, included: np.ndarray) -> list[int]:
    """Return the indices of the design's columns in the model with the `included` terms."""
    columns = [0] if design.has_intercept else []
    for term_columns, is_included in zip(design.terms.values(), included, strict=True):
        if is_included:
            columns.extend(term_columns)
    return columns


def format_model_label(design: Design, included: np.ndarray) -> str:
    """Return the right side of the formula of the model with the `included` terms."""
    terms = [term for term, is_included in zip(design.terms, included, strict=True) if is_included]
    return " + ".join(terms if design.has_intercept else ["0", *terms]) or "1"


def build_submodel(design: Design, included: np.ndarray, link: str) -> BinomialModel:
    """Return the binomial regression on the `included` terms, with duplicate rows merged."""
    columns = list_model_columns(design, included)
    names = [design.names[column] for column in columns]
    return build_binomial_model(design.X[:, columns], design.y, design.trials, design.offset, link, names)


def compute_model_probabilities(log_evidence: np.ndarray, se: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return p = softmax(`log_evidence`) and its standard errors, given independent errors `se` in `log_evidence`.

    By the delta method Var p_i = Σ_j (δ_ij − p_i)² (p_j se_j)². All arrays have shape (n_models,).
    """
    probabilities = special.softmax(log_evidence)
    variance_terms = (probabilities * se) ** 2
    other_terms = np.maximum(variance_terms.sum() - variance_terms, 0.0)
    variances = (1 - probabilities) ** 2 * variance_terms + probabilities**2 * other_terms
    return probabilities, np.sqrt(variances)


def compute_inclusion_probabilities(
    models: np.ndarray, probabilities: np.ndarray, se: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each term's inclusion probability q and its standard error, both of shape (n_terms,).

    `probabilities` and the standard errors `se` of the log evidences have shape (n_models,). By the delta method
    Var q_t = Σ_j (models[j, t] − q_t)² (p_j se_j)².
    """
    inclusion = np.where(models.all(axis=0), 1.0, np.minimum(probabilities @ models, 1.0))
    return inclusion, np.sqrt((probabilities * se) ** 2 @ (models - inclusion) ** 2)


def _check_shared_margins(design: Design, kept_terms: set[str]) -> None:
    """Raise `InputError` if two terms span a term that the formula lacks, as `g` and `h` span 1 in `0 + g + h`.

    The second term is then coded without that margin, so its columns would be incomplete in a model without the first.
    """
    present_margins = [set(factors) for factors in design.factors.values()]
    if design.has_intercept:
        present_margins.append(set())
    for (first_term, first_factors), (second_term, second_factors) in combinations(design.factors.items(), 2):
        common_factors = [factor for factor in first_factors if factor in second_factors]
        both_span_margin = all(
            is_categorical
            for factor, is_categorical in (first_factors | second_factors).items()
            if factor not in common_factors
        )
        both_are_kept = {first_term, second_term} <= kept_terms
        if both_span_margin and set(common_factors) not in present_margins and not both_are_kept:
            margin = repr(":".join(common_factors)) if common_factors else "the intercept"
            raise InputError(
                f"The terms {first_term!r} and {second_term!r} both span {margin}, so removing one from a model would "
                f"change the coding of the other. Add {margin} to the formula."
            )
