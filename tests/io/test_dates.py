"""Date formats of SPSS, Stata and SAS files."""

import datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support.data_files import get_columns

from designpriors.io.reading import read_file

WRITER_BY_SUFFIX = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}
DAYS_SINCE_1960 = (datetime.date(2020, 4, 1) - datetime.date(1960, 1, 1)).days
SECONDS_SINCE_1582 = (datetime.date(2020, 4, 1) - datetime.date(1582, 10, 14)).days * 86_400


@pytest.mark.parametrize(
    ("suffix", "display_format", "stored_value"),
    [
        *[("dta", name, DAYS_SINCE_1960) for name in ("%td", "%tdDD/NN/CCYY", "%-tdMon_dd", "%dD_m_Y")],
        ("dta", "%tcDDmonCCYY_HH:MM", DAYS_SINCE_1960 * 86_400_000),
        ("dta", "%tm", 60 * 12 + 3),
        ("dta", "%tq", 60 * 4 + 1),
        ("dta", "%tw", 60 * 52 + 13),
        *[("sav", name, SECONDS_SINCE_1582) for name in ("DATE11", "MOYR8", "QYR8", "DATETIME20")],
        *[("xpt", name, DAYS_SINCE_1960) for name in ("DATE9.", "MONYY7.", "WORDDATE.", "yymmdd10.")],
        ("xpt", "DATETIME22.3", DAYS_SINCE_1960 * 86_400),
    ],
)
def test_dates_are_converted_and_out_of_range_values_are_missing(tmp_path, suffix, display_format, stored_value):
    path = tmp_path / f"a.{suffix}"
    table = pd.DataFrame({"visit": [float(stored_value), np.nan, 20.0 * stored_value, 1e30], "x": 0.5})
    WRITER_BY_SUFFIX[suffix](table, str(path), variable_format={"visit": display_format})
    visits = read_file(path, {}).table["visit"]
    assert visits[1] == pd.Timestamp("2020-04-01")
    assert visits.isna().tolist() == [False, True, False, True]
    assert visits.astype(str)[1].startswith("2020-04-01")


@pytest.mark.parametrize(("suffix", "display_format"), [("dta", "%9.0g"), ("dta", "%ty"), ("xpt", "DOLLAR8.2")])
def test_other_formats_stay_numbers(tmp_path, suffix, display_format):
    path = tmp_path / f"a.{suffix}"
    WRITER_BY_SUFFIX[suffix](pd.DataFrame({"x": [2020.0]}), str(path), variable_format={"x": display_format})
    assert get_columns(read_file(path, {})) == {"x": [2020]}
