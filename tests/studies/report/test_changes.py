import pytest

from designpriors.studies.output.formatted_table import FormattedTable
from designpriors.studies.report.changes import compare_tables


def test_rows_are_matched_by_key():
    header = ["Scenario", "Method", "MSE"]
    old = FormattedTable("", header, [["a", "Lasso", "1.0"], ["a", "Ridge", "2.0"], ["b", "Lasso", "3.0"]], [])
    new = FormattedTable(
        "", [*header, "N"], [["a", "New", "9", "1"], ["a", "Lasso", "1.0", "1"], ["b", "Lasso", "3.1", "1"]], []
    )
    assert list(compare_tables(old, old)) == []
    assert [change.description for change in compare_tables(old, new)] == [
        "column added: N",
        "row removed: a Ridge",
        "row added: a New",
        "b Lasso | MSE: 3.0 -> 3.1",
    ]


@pytest.mark.parametrize(
    ("before", "after", "is_small"),
    [
        ("+161.2 (347.0)", "+170.9 (341.2)", True),
        ("−0.4 (8.0)", "+0.4 (8.0)", True),
        ("−4.0 (8.0)", "+4.0 (8.0)", False),
        ("1,999.0 (80.0)", "2,001.0 (80.0)", True),
        ("1,999.0 (80.0)", "2,999.0 (80.0)", False),
        ("10.0 (1.0)", "10.0 (2.0)", False),
        ("0.982 (0.000)", "0.981 (0.000)", False),
        ("10.0 (1.0)", "–", False),
        ("24", "25", False),
        ("It is −6.619 (SE 0.424).", "It is −6.601 (SE 0.431).", True),
        ("−83 (−462 to 297) against the lasso.", "−80 (−455 to 295) against the lasso.", True),
        ("−83 (−462 to 297) against the lasso.", "−13 (−392 to 367) against the lasso.", False),
        ("−83 (−462 to 297), with 4 errors.", "−80 (−455 to 295), with 5 errors.", False),
    ],
)
def test_change_is_small_only_relative_to_its_se(before, after, is_small):
    old, new = (FormattedTable("", ["Method", "Result"], [["LTC", cell]], []) for cell in (before, after))
    assert [change.is_small for change in compare_tables(old, new)] == [is_small]
