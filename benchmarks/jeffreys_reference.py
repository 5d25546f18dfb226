"""Compare `jeffreys_glm` with reference values that were computed independently.

    python -m benchmarks.jeffreys_reference CASES.jsonl DIRECTORY

Each line of CASES.jsonl is a `ReferenceCase`, whose data are in DIRECTORY. The exit status is 1 if any case fails.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd

from designpriors import jeffreys_glm
from designpriors.jeffreys.estimates import LogConstantEstimate

TOLERANCES = {"mode": 1e-4, "mean": 0.02, "sd": 0.02, "hpd": 0.1, "log_c": 4, "log_c0": 4}
"""The mode's is absolute. The summaries' are in posterior SDs, and the constants' are in combined standard errors."""


class ReferenceCase(TypedDict):
    """A model and its reference values. `mode`, `mean`, `sd` and `hpd` have an element for each of `names`."""

    file: str
    """The name of the CSV file, without its suffix."""
    formula: str
    trials: str | None
    link: str
    names: list[str]
    mode: list[float]
    mean: list[float]
    sd: list[float]
    hpd: list[list[float]]
    log_c: list[float]
    """The value and the standard error of log C."""
    log_c0: list[float]
    """The value and the standard error of log C₀."""


def compute_errors(case: ReferenceCase, data_directory: Path) -> dict[str, float]:
    """Return the largest absolute error of each quantity, in the units of TOLERANCES."""
    table = pd.read_csv(data_directory / f"{case['file']}.csv")
    fit = jeffreys_glm(case["formula"], table, link=case["link"], trials=case["trials"])
    summary = fit.summary().loc[case["names"]]
    sd = np.array(case["sd"])
    errors = {
        "mode": summary["mode"] - case["mode"],
        "mean": (summary["mean"] - case["mean"]) / sd,
        "sd": (summary["sd"] - sd) / sd,
        "hpd": (summary[["hpd_low", "hpd_high"]].to_numpy() - case["hpd"]) / sd[:, None],
        "log_c": _compute_z_score(fit.log_posterior_constant, case["log_c"]),
        "log_c0": _compute_z_score(fit.log_prior_constant, case["log_c0"]),
    }
    return {name: float(np.abs(values).max()) for name, values in errors.items()}


def _compute_z_score(estimate: LogConstantEstimate, reference: list[float]) -> float:
    reference_value, reference_se = reference
    return (estimate.value - reference_value) / np.hypot(estimate.se, reference_se)


def main() -> int:
    """Print the errors of every case, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()
    cases: list[ReferenceCase] = [json.loads(line) for line in arguments.cases.read_text(encoding="utf-8").splitlines()]
    labels = [f"{case['file']} ({len(case['names'])}), {case['link']}" for case in cases]
    errors = pd.DataFrame([compute_errors(case, arguments.directory) for case in cases], index=labels)
    passed = (errors <= pd.Series(TOLERANCES)).all(axis=1)
    print(errors.assign(ok=passed).to_string(float_format="{:.2g}".format))
    return 0 if passed.all() else 1


if __name__ == "__main__":
    sys.exit(main())
