"""Helpers for the claims of every study: identifying the paper's methods, applying a rule, and wording its result."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from designpriors.studies.claims import Claim
from designpriors.studies.comparison.methods import ELASTIC_NET, LASSO, Method, find_prior_label
from designpriors.studies.comparison.paired import Difference

_PAPER_SETTINGS: Method = {"marginal": "laplace", "shrinkage": 0.001, "noise_variance": 0.5}
# The keys are the names by which the claims refer to the paper's priors. The config's labels may differ.
_SETTINGS_BY_PRIOR: dict[str, Method] = {
    "lasso": LASSO,
    "elastic net": ELASTIC_NET,
    "LGC": _PAPER_SETTINGS | {"copula": "gauss"},
    "LTC": _PAPER_SETTINGS | {"copula": "t", "df": 10},
}
BASELINE_PRIORS = ("lasso", "elastic net")


class Finding(NamedTuple):
    """This project's result for one claim."""

    description: str
    holds: bool | None
    """Whether the result satisfies the claim's rule, or None if the claim cannot be checked."""


class MissingResultsError(Exception):
    """The run lacks the data or the fits that a claim needs. The message is published in the claims table."""


def judge_claim(*, where: str, statement: str, rule: str, evaluate: Callable[[], Finding]) -> Claim:
    """Create a `Claim` from the result of `evaluate`. It is unchecked if `evaluate` raises `MissingResultsError`."""
    try:
        finding = evaluate()
    except MissingResultsError as error:
        finding = Finding(str(error), holds=None)
    return Claim(
        paper="Copula", where=where, statement=statement, ours=finding.description, rule=rule, holds=finding.holds
    )


def get_prior_label(methods: list[Method], prior: str) -> str:
    """Return the label of the method that has the paper's settings for `prior`, or raise `MissingResultsError`."""
    label = find_prior_label(methods, _SETTINGS_BY_PRIOR[prior])
    if not label:
        raise MissingResultsError(f"This run has no fits of the {prior} with the paper's settings.")
    return label


def require_real_data[Files](files: Files | None, dataset_name: str) -> Files:
    """Return a study's `files`, or raise `MissingResultsError` if they are None."""
    if files is None:
        raise MissingResultsError(f"This run does not have the real {dataset_name} data.")
    return files


def evaluate_differences(
    differences: Mapping[str, Difference], accepted_verdicts: Collection[str], decimals: int
) -> Finding:
    """Describe the `differences` from each baseline. The rule holds if every verdict is in `accepted_verdicts`."""
    holds = all(difference.verdict in accepted_verdicts for difference in differences.values())
    return Finding(describe_differences(differences, decimals), holds)


def describe_differences(differences: Mapping[str, Difference], decimals: int) -> str:
    """Return a sentence that gives the difference from each baseline, whose name is its key in `differences`."""
    clauses = [
        f"{format_difference(difference, decimals)} against the {baseline}"
        for baseline, difference in differences.items()
    ]
    return "; ".join(clauses) + "."


def format_difference(difference: Difference, decimals: int) -> str:
    """Format a mean difference and its 95% interval, as in "+1.2 (−0.3 to 2.7)"."""
    text = f"{difference.mean:+.{decimals}f} ({difference.low:.{decimals}f} to {difference.high:.{decimals}f})"
    return text.replace("-", "−")


def evaluate_majority(outcomes: Iterable[bool], unit_name: str) -> Finding:
    """Count the true `outcomes`, one per unit, such as "splits". The rule holds if more than half are true."""
    outcomes = list(outcomes)
    true_count = sum(outcomes)
    return Finding(f"In {true_count} of {len(outcomes)} {unit_name}.", holds=2 * true_count > len(outcomes))


def compute_absolute_correlations(X: np.ndarray) -> np.ndarray:
    """Return |r| for every pair of columns of `X` (n_rows, n_features), of shape (n_pairs,)."""
    return np.abs(np.corrcoef(X.T)[np.triu_indices(X.shape[1], 1)])
