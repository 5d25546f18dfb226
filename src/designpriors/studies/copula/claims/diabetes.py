"""Claims about the diabetes study. The paper does not give its split, so they are judged over repeated splits."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from designpriors.studies.claims import Claim
from designpriors.studies.comparison.dataset import load_dataset
from designpriors.studies.comparison.methods import Method
from designpriors.studies.comparison.paired import compare_over_splits
from designpriors.studies.copula.claims.judging import (
    BASELINE_PRIORS,
    Finding,
    compute_absolute_correlations,
    evaluate_differences,
    evaluate_majority,
    get_prior_label,
    judge_claim,
)
from designpriors.studies.copula.summaries import read_splits

_SERUM_FEATURES = ["TC", "LDL", "HDL", "TCH", "LTG", "GLU"]
# The features that the paper's lasso and elastic net select, formatted like the `kept` column of the records.
_PAPER_SELECTION = "sex, BMI, MAP, HDL, LTG, GLU"


def judge_diabetes_claims(dataset_path: Path, record_paths: list[Path], methods: list[Method]) -> Iterator[Claim]:
    """Judge the claims from the prepared data and the records of the fits."""
    data = load_dataset(dataset_path)
    fits = read_splits(record_paths).repeated_splits
    yield from _judge_fit_claims(fits, methods, data.names)
    yield from _judge_correlation_claims(pd.DataFrame(data.X, columns=data.names))


def _judge_fit_claims(fits: pd.DataFrame, methods: list[Method], feature_names: list[str]) -> Iterator[Claim]:
    """Judge the claims of Table 3 and Figure 5."""
    for statement, prior, baselines in [
        ("LGC has a lower test MSE than the lasso and the elastic net.", "LGC", BASELINE_PRIORS),
        ("LTC has a lower test MSE than the lasso and the elastic net.", "LTC", BASELINE_PRIORS),
        ("The elastic net performs better than the lasso.", "elastic net", ("lasso",)),
    ]:
        yield judge_claim(
            where="Table 3",
            statement=statement,
            rule="Over repeated splits, the 95% interval of each paired difference in test MSE lies below 0.",
            evaluate=partial(_evaluate_test_mse, fits, methods, prior, baselines),
        )
    all_features = ", ".join(feature_names)
    for statement, prior, expected_selection in [
        ("LGC selects all the variables.", "LGC", all_features),
        ("LTC selects all the variables.", "LTC", all_features),
        (f"The lasso selects {_PAPER_SELECTION}.", "lasso", _PAPER_SELECTION),
        (f"The elastic net selects {_PAPER_SELECTION}.", "elastic net", _PAPER_SELECTION),
    ]:
        yield judge_claim(
            where="Table 3",
            statement=statement,
            rule="It keeps exactly these in most splits.",
            evaluate=partial(_evaluate_selection, fits, methods, prior, expected_selection),
        )
    yield judge_claim(
        where="Table 3",
        statement="The best λ for LTC is 0.615.",
        rule="None: λ depends on the split and on the scaling of the data, and the paper gives neither.",
        evaluate=partial(_describe_ltc_rates, fits, methods),
    )
    yield judge_claim(
        where="Figure 5",
        statement="The paths of age and sex are similar under all methods, while LGC changes the others.",
        rule="None: the paper gives no measure of similarity.",
        evaluate=lambda: Finding("Figure 5 shows the paths.", holds=None),
    )


def _judge_correlation_claims(features: pd.DataFrame) -> Iterator[Claim]:
    """Judge the paper's description of the correlations between the features."""
    yield judge_claim(
        where="Diabetes",
        statement="The six serum measurements are highly correlated with each other.",
        rule="The median |r| of their 15 pairs is at least 0.5.",
        evaluate=partial(_evaluate_serum_correlations, features),
    )
    yield judge_claim(
        where="Diabetes",
        statement="BMI and MAP are significantly correlated with other predictors.",
        rule="Each has a correlation that is significant at 5%, with Bonferroni's correction.",
        evaluate=partial(_evaluate_significance, features, ["BMI", "MAP"], expect_significant=True),
    )
    yield judge_claim(
        where="Diabetes",
        statement="Age and sex are not correlated with other predictors.",
        rule="Neither has a correlation that is significant at 5%, with Bonferroni's correction.",
        evaluate=partial(_evaluate_significance, features, ["age", "sex"], expect_significant=False),
    )


def _evaluate_test_mse(fits: pd.DataFrame, methods: list[Method], prior: str, baselines: Sequence[str]) -> Finding:
    """Test whether `prior` has a lower test MSE than each of `baselines`."""
    label = get_prior_label(methods, prior)
    differences = {
        baseline: compare_over_splits(fits, label, get_prior_label(methods, baseline)) for baseline in baselines
    }
    return evaluate_differences(differences, accepted_verdicts={"better"}, decimals=1)


def _evaluate_selection(fits: pd.DataFrame, methods: list[Method], prior: str, expected_selection: str) -> Finding:
    """Test whether `prior` selects exactly the comma-separated features of `expected_selection` in most splits."""
    prior_fits = fits[fits["method"] == get_prior_label(methods, prior)]
    description, holds = evaluate_majority(prior_fits["kept"] == expected_selection, "splits")
    return Finding(f"{description} The median number kept is {prior_fits['nonzeros'].median():g}.", holds)


def _describe_ltc_rates(fits: pd.DataFrame, methods: list[Method]) -> Finding:
    """Report the distribution of the rate that LTC selects, without a verdict."""
    rates = fits.loc[fits["method"] == get_prior_label(methods, "LTC"), "rate"]
    lower, median, upper = np.quantile(rates, [0.05, 0.5, 0.95])
    return Finding(f"Median {median:.1f}, and {lower:.1f} to {upper:.1f} in 90% of the splits.", holds=None)


def _evaluate_serum_correlations(features: pd.DataFrame) -> Finding:
    correlations = compute_absolute_correlations(features[_SERUM_FEATURES].to_numpy())
    median = np.median(correlations)
    description = f"The median |r| is {median:.2f}, from {correlations.min():.2f} to {correlations.max():.2f}."
    return Finding(description, holds=bool(median >= 0.5))


def _evaluate_significance(features: pd.DataFrame, names: list[str], *, expect_significant: bool) -> Finding:
    """Test whether each of `names` has a significant correlation with some feature outside `names`, or none has."""
    correlations = features.corr().abs().loc[names].drop(columns=names)
    # Fisher's z test, two-sided at 5%, with Bonferroni's correction over all the pairs.
    critical_value = np.tanh(-special.ndtri(0.025 / correlations.size) / np.sqrt(len(features) - 3))
    max_correlations = correlations.max(axis=1)
    is_significant = max_correlations > critical_value
    listing = " and ".join(f"{correlation:.2f} for {name}" for name, correlation in max_correlations.items())
    description = f"The largest |r| is {listing}; chance allows {critical_value:.2f}."
    return Finding(description, holds=(is_significant == expect_significant).all())
