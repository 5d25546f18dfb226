"""Claims about the colon study. They are unchecked in a run that lacks the real data."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from designpriors.studies.claims import Claim
from designpriors.studies.comparison.dataset import load_dataset
from designpriors.studies.comparison.methods import Method
from designpriors.studies.comparison.paired import compare_over_splits
from designpriors.studies.copula.claims.judging import (
    Finding,
    evaluate_differences,
    get_prior_label,
    judge_claim,
    require_real_data,
)
from designpriors.studies.copula.summaries import SplitFits, read_splits

_GENE_COUNT_RULE = "That number lies within the central 90% of ours over repeated splits."


class ColonFiles(NamedTuple):
    """The prepared colon data, and the records of the fits to the screened genes."""

    dataset: Path
    fit_records: list[Path]


def judge_colon_claims(files: ColonFiles | None, methods: list[Method], gene_count: int) -> Iterator[Claim]:
    """Judge the claims, for fits to `gene_count` screened genes. `files` is None if the run lacks the real data."""
    yield judge_claim(
        where="Colon",
        statement="There are 40 tumour and 22 normal samples; 27 and 13 for training.",
        rule="The counts agree.",
        evaluate=partial(_evaluate_class_counts, files),
    )
    yield judge_claim(
        where="Properties",
        statement="LGC works when p > n.",
        rule=f"Every fit to {gene_count} colon genes converges.",
        evaluate=partial(_evaluate_convergence, files, methods),
    )
    yield judge_claim(
        where="Table 4",
        statement="LGC has a much lower misclassification error than the lasso.",
        rule="Over repeated splits, the 95% interval of the paired difference in errors lies below 0.",
        evaluate=partial(_evaluate_errors, files, methods, baseline="lasso", expected_verdict="better"),
    )
    yield judge_claim(
        where="Table 4",
        statement="LGC and the elastic net have the same misclassification error.",
        rule="Over repeated splits, the 95% interval of the paired difference in errors holds 0.",
        evaluate=partial(_evaluate_errors, files, methods, baseline="elastic net", expected_verdict="tie"),
    )
    yield judge_claim(
        where="Table 4",
        statement="LGC is sparser than the elastic net.",
        rule="Over repeated splits, the 95% interval of the paired difference in genes kept lies below 0.",
        evaluate=partial(_evaluate_sparsity, files, methods),
    )
    yield judge_claim(
        where="Table 4",
        statement="LGC selects 70 features.",
        rule=_GENE_COUNT_RULE,
        evaluate=partial(_evaluate_selected_count, files, methods, prior="LGC", expected_count=70),
    )
    yield judge_claim(
        where="Table 4",
        statement="The elastic net selects every feature.",
        rule=_GENE_COUNT_RULE,
        evaluate=partial(_evaluate_selected_count, files, methods, prior="elastic net", expected_count=gene_count),
    )


def _read_colon_fits(files: ColonFiles | None) -> SplitFits:
    return read_splits(require_real_data(files, "colon").fit_records)


def _evaluate_class_counts(files: ColonFiles | None) -> Finding:
    """Compare the numbers of tumour (1) and normal (0) samples with the paper's, in all rows and the training rows."""
    data = load_dataset(require_real_data(files, "colon").dataset)
    training_rows, _ = data.split(0)
    counts = [int(np.sum(y == class_code)) for y in (data.y, data.y[training_rows]) for class_code in (1, 0)]
    return Finding("{} and {}; {} and {} in the training rows.".format(*counts), holds=counts == [40, 22, 27, 13])


def _evaluate_convergence(files: ColonFiles | None, methods: list[Method]) -> Finding:
    """Test whether LGC converges on every repeated split."""
    fits = _read_colon_fits(files).repeated_splits
    lgc_fits = fits[fits["method"] == get_prior_label(methods, "LGC")]
    is_converged = lgc_fits["converged"]
    description = f"{is_converged.sum()} of {len(lgc_fits)} fits converge, with {lgc_fits['n_train'].iloc[0]} rows."
    return Finding(description, holds=is_converged.all())


def _evaluate_errors(
    files: ColonFiles | None, methods: list[Method], *, baseline: str, expected_verdict: str
) -> Finding:
    """Test whether LGC's misclassification count against that of `baseline` gets the `expected_verdict`."""
    paper_split, repeated_splits = _read_colon_fits(files)
    lgc_label = get_prior_label(methods, "LGC")
    baseline_label = get_prior_label(methods, baseline)
    difference = compare_over_splits(repeated_splits, lgc_label, baseline_label, "errors")
    description, holds = evaluate_differences({baseline: difference}, accepted_verdicts={expected_verdict}, decimals=1)
    lgc_errors = paper_split["errors"][lgc_label]
    baseline_errors = paper_split["errors"][baseline_label]
    return Finding(f"{description} On the paper's split, {lgc_errors} errors against {baseline_errors}.", holds)


def _evaluate_sparsity(files: ColonFiles | None, methods: list[Method]) -> Finding:
    """Test whether LGC selects fewer genes than the elastic net."""
    fits = _read_colon_fits(files).repeated_splits
    lgc_label = get_prior_label(methods, "LGC")
    difference = compare_over_splits(fits, lgc_label, get_prior_label(methods, "elastic net"), "nonzeros")
    return evaluate_differences({"elastic net": difference}, accepted_verdicts={"better"}, decimals=0)


def _evaluate_selected_count(
    files: ColonFiles | None, methods: list[Method], *, prior: str, expected_count: int
) -> Finding:
    """Test whether `expected_count` is within the central 90% of the numbers of genes that `prior` selects."""
    paper_split, repeated_splits = _read_colon_fits(files)
    label = get_prior_label(methods, prior)
    selected_counts = repeated_splits.loc[repeated_splits["method"] == label, "nonzeros"]
    lower, upper = np.quantile(selected_counts, [0.05, 0.95], method="nearest")
    description = f"{paper_split['nonzeros'][label]} on the paper's split, and {lower} to {upper} in 90% of the others."
    return Finding(description, holds=lower <= expected_count <= upper)
