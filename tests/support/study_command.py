"""Run the `designpriors` command on a small generated table, and read a study's outputs."""

import subprocess
import sys

import numpy as np
import pandas as pd
from scipy.special import expit

SPECIAL_COLUMN_NAME = "=<b>dose</b> {x} $_1^%$ & 'q'"
"""A name with the special characters of spreadsheets, HTML and LaTeX."""


def make_study_data():
    """Return 60 rows with a continuous response y, a separated binary response ill, and k successes in n trials."""
    rng = np.random.default_rng(0)
    x, unrelated_feature = rng.normal(size=(2, 60))
    return pd.DataFrame(
        {
            "x": x,
            SPECIAL_COLUMN_NAME: unrelated_feature,
            "y": 3 * x + 0.3 * rng.normal(size=60),
            "train": np.arange(60) < 40,
            "ill": np.where(x > 0, "Yes", "No"),
            "n": 4,
            "k": rng.binomial(4, expit(x)),
        }
    )


def run_designpriors(directory, *arguments, **subprocess_options):
    command = [sys.executable, "-P", "-c", "import sys; from designpriors.cli import main; sys.exit(main())"]
    return subprocess.run([*command, *arguments], cwd=directory, capture_output=True, text=True, **subprocess_options)


def read_study_table(directory, study_name, table_name):
    return pd.read_csv(directory / "results" / "studies" / study_name / "tables" / f"{table_name}.csv")


def read_study_file(directory, study_name, relative_path):
    return (directory / "results" / "studies" / study_name / relative_path).read_text(encoding="utf-8")
