from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from designpriors import InputError, jeffreys_glm, jeffreys_select
from designpriors.formulas.design import build_design
from designpriors.formulas.notes import describe_design

DATA = pd.DataFrame(
    {
        "y": [1.5, 2.5, 0.5, 4.0, 3.0, 2.0],
        "x": [0.1, 0.7, 0.2, 0.9, 0.4, 0.3],
        "site": ["west", "east", "west", "east", "north", "west"],
        "ward": [1, 1, 2, 1, 2, 1],
    }
)
DATES = [date(2024, 3, 1), date(2024, 1, 31), None, date(2024, 3, 1)]


def build_site_design(labels):
    frame_class = pl.DataFrame if isinstance(labels, pl.Series) else pd.DataFrame
    table = frame_class({"y": np.arange(len(labels)) + 0.5, "site": labels})
    return build_design("y ~ (1 | site)", table, family="gaussian", allow_groups=True)


def test_group_terms_give_codes_and_no_columns():
    design = build_design("y ~ . + (1 | site/ward)", DATA, allow_groups=True)
    assert design.formula == "y ~ x + (1 | site) + (1 | site:ward)"
    assert design.names == ["Intercept", "x"]
    assert design.group_codes.dtype == np.intp
    assert design.group_codes.T.tolist() == [[0, 1, 0, 1, 2, 0], [0, 1, 2, 1, 3, 0]]
    assert design.encoder.group_names == ["site", "site:ward"]
    assert design.encoder.group_counts == [3, 4]
    assert design.encoder.group_levels == [
        ["west", "east", "north"],
        [("west", 1), ("east", 1), ("west", 2), ("north", 2)],
    ]
    assert describe_design(design) == [
        "(1 | site) has 3 groups of 1 to 3 rows.",
        "(1 | site:ward) has 4 groups of 1 to 2 rows.",
    ]


def test_design_without_group_terms_has_no_code_columns():
    design = build_design("y ~ x", DATA)
    assert design.group_codes.shape == (6, 0)
    assert design.encoder.group_names == []
    assert design.encoder.encode_groups(DATA[:2]).shape == (2, 0)


@pytest.mark.parametrize(
    ("labels", "expected_levels"),
    [
        (pd.Series(["7", "007", None, "7"]), ["7", "007"]),
        (pd.Series([7, "a", None, "7"]), ["7", "a"]),
        (pd.Series([9, 2, np.nan, 9]), [9, 2]),
        (pd.Series([0.7, 0.1, np.nan, 0.7], dtype="float32"), [0.7, 0.1]),
        (pd.Series([2**60 + 1, 2**60, None, 2**60 + 1], dtype="Int64"), [2**60 + 1, 2**60]),
        (pd.Series([Decimal("2.0"), Decimal("1.5"), None, Decimal(2)]), [2, 1.5]),
        (pd.Series([True, False, None, True], dtype="boolean"), [True, False]),
        (pd.Series(pd.Categorical(["b", "a", None, "b"], ["unused", "a", "b"])), ["b", "a"]),
        (pd.Series(DATES), ["2024-03-01", "2024-01-31"]),
        (pd.Series(pd.to_datetime(DATES)), ["2024-03-01", "2024-01-31"]),
        (pd.Series(pd.to_datetime(DATES), dtype="category"), ["2024-03-01", "2024-01-31"]),
        (pd.Series(pd.to_datetime(DATES).to_period("M")), ["2024-03", "2024-01"]),
        (pd.Series(pd.to_datetime(DATES, utc=True)), ["2024-03-01 00:00:00+00:00", "2024-01-31 00:00:00+00:00"]),
        (pl.Series(DATES), ["2024-03-01", "2024-01-31"]),
        (pl.Series(["b", "a", None, "b"], dtype=pl.Categorical), ["b", "a"]),
        (pl.Series([9, 2, None, 9], dtype=pl.Int32), [9, 2]),
        (pl.Series([True, False, None, True]), [True, False]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_grouping_column_may_have_any_type(labels, expected_levels):
    design = build_site_design(labels)
    assert repr(design.encoder.group_levels) == repr([expected_levels])
    assert design.group_codes[:, 0].tolist() == [0, 1, 0]
    new_data = labels.to_frame("site")
    assert design.encoder.encode_groups(new_data)[:, 0].tolist() == [0, 1, -1, 0]


@pytest.mark.parametrize(
    ("training_labels", "new_labels", "expected_codes"),
    [
        ([7, 8], [7.0, "7", "8.0", "007", 7.5, "new", None], [0, 0, 1, -1, -1, -1, -1]),
        (["007", "7"], [7, "007", "07", 7.0], [1, 0, -1, 1]),
        (["1.1", "1.10"], [1.1, "1.10"], [0, 1]),
        (["1", "b"], ["y", "B", "b"], [-1, -1, 1]),
        ([2**60, 2**60 + 1], [2**60 + 1, 1.5, str(2**60), 2**60 + 2], [1, -1, 0, -1]),
        ([False, True], [1, 0.0, "True", 2], [1, 0, 1, -1]),
        (
            [date(2024, 1, 31), datetime(2024, 1, 31, 9, 30)],
            ["2024-01-31T09:30", "2024-01-31 00:00:00", pd.Timestamp("2024-01-31"), "2024-13-45"],
            [1, 0, 0, -1],
        ),
        (["a", "b"], [], []),
        (["a", "b"], [None, None], [-1, -1]),
    ],
)
def test_new_labels_match_by_spelling_or_value(training_labels, new_labels, expected_codes):
    encoder = build_site_design(training_labels).encoder
    codes = encoder.encode_groups({"site": pd.Series(new_labels, dtype=object)})
    assert codes[:, 0].tolist() == expected_codes


def test_new_combination_and_absent_column_give_new_groups():
    encoder = build_design("y ~ x + (1 | site/ward)", DATA, allow_groups=True).encoder
    new_data = pd.DataFrame({"site": ["east", "north", "south", "west"], "ward": [2, 2, 1, None]})
    assert encoder.encode_groups(new_data).T.tolist() == [[1, 2, -1, 0], [-1, 3, -1, -1]]
    assert encoder.encode_groups(new_data[["site"]]).T.tolist() == [[1, 2, -1, 0], [-1, -1, -1, -1]]
    assert encoder.encode_groups({"x": [1.0]}).tolist() == [[-1, -1]]


def test_dropped_rows_give_no_groups():
    data = DATA.assign(
        y=[0, 1, 2, None, 1, 0],
        trials=[0, 3, 3, 3, 3, 3],
        x=[0.1, None, 0.2, 0.9, 0.4, 0.3],
        site=["no trials", "a", None, "no response", "b", "a"],
    ).set_axis([0] * 6)
    design = build_design("y ~ x + (1 | site)", data, trials="trials", impute=True, allow_groups=True)
    assert design.row_indices.tolist() == [1, 4, 5]
    assert design.encoder.group_levels == [["a", "b"]]
    assert design.group_codes[:, 0].tolist() == [0, 1, 0]


def test_number_of_groups_is_not_limited():
    labels = [f"{index % 5000:05}" for index in range(10_000)]
    design = build_site_design(labels)
    assert design.X.shape == (10_000, 1)
    assert design.group_codes[:, 0].tolist() == [*range(5000)] * 2
    assert describe_design(design) == ["(1 | site) has 5,000 groups of 2 rows each."]


def test_note_explains_a_term_with_one_row_per_group():
    assert "3 groups of 1 row each, so" in describe_design(build_site_design(["a", "b", "c"]))[0]


@pytest.mark.parametrize("groups", [["site", "ward"], "site"])
def test_groups_argument_adds_group_terms(groups):
    design = build_design("y ~ . + (1 | ward)", DATA, groups=groups, allow_groups=True)
    assert design.formula == "y ~ x + (1 | ward) + (1 | site)"


@pytest.mark.parametrize(
    ("formula", "data", "groups", "message"),
    [
        ("y ~ x", DATA, ["Site"], "`groups` names the column 'Site'"),
        ("y ~ x", DATA, ["y"], "response reads the column 'y'"),
        ("y ~ (1 | site)", DATA.assign(site="west"), [], r"\(1 \| site\) needs at least 2 groups.*'west'"),
        ("y ~ (1 | site)", DATA.assign(site=None), [], "'site' is missing in 6 of 6 rows"),
        ("y ~ (1 | site)", DATA.assign(site=[[1], [2]] * 3), [], "'site' must hold text, numbers"),
        ("y ~ (1 | site)", pd.concat([DATA, DATA["site"]], axis=1), [], "More than one column"),
        ("y ~ (1 | site:ward)", DATA.assign(**{"site:ward": [1, 2] * 3}), ["site:ward"], "Two group terms"),
    ],
)
def test_invalid_grouping_column_raises(formula, data, groups, message):
    with pytest.raises(InputError, match=message):
        build_design(formula, data, groups=groups, allow_groups=True)


@pytest.mark.parametrize("function", [build_design, jeffreys_glm, jeffreys_select])
def test_methods_without_group_effects_refuse_group_terms(function):
    with pytest.raises(InputError, match=r"group term \(1 \| site\).*copula_glm"):
        function("I(y > 2) ~ x + (1 | site)", DATA)
