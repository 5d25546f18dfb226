"""The formatting of lists in a study's report."""

import string

import pytest

from designpriors.studies.user.formatting import abbreviate_terms

SPECTRUM = [f"nm{wavelength}" for wavelength in range(900, 1701, 2)]


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (SPECTRUM, "401 columns, nm900 to nm1700"),
        (["age", "sex", *SPECTRUM, "x1", "x2"], "age, sex; 401 columns, nm900 to nm1700; x1, x2"),
        (list(string.ascii_lowercase), "26 columns, a to z"),
    ],
)
def test_long_runs_of_terms_are_abbreviated(terms, expected):
    assert abbreviate_terms(terms) == expected
