"""Convert the dates of SPSS, Stata and SAS files: numbers whose display format gives their unit and epoch.

pyreadstat's conversion knows only a few formats by name, and one date outside Python's range fails the whole file.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

_SECONDS_PER_DAY = 86_400
_MAX_SECONDS = 9e12  # Approximately the range of datetime64[us].
_SPSS_EPOCH = np.datetime64("1582-10-14", "us")
_SAS_STATA_EPOCH = np.datetime64("1960-01-01", "us")
_WEEKS_PER_YEAR = 52
_STATA_PERIODS_PER_YEAR = {"w": _WEEKS_PER_YEAR, "m": 12, "q": 4, "h": 2}

_WIDTH = r"\d*\.?\d*"
_SPSS_DATES = r"[AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR"
_SAS_DATETIMES = (
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(E|B|IS)8601(D[NTXZ]|LX)|NLDATM[A-Z]*|EURDFDT"
)
_SAS_DATES = (
    r"DATE|DAY|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|QTRR?|YEAR|YYMON|WEEK(DAT[EX]|DAY|[UVW])|WORDDAT[EX]"
    r"|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYWEEK[UVW]|(E|B|IS)8601DA|NLDATE[A-Z]*|EURDF[A-Z]+"
)
_SAS_TIMES = r"TIME|TIMEAMPM|TOD|HHMM|(E|B|IS)8601(T[MXZ]|LZ)|NLTIM[A-Z]*"


class _DateFormat(NamedTuple):
    """The display formats that share a unit and an epoch."""

    pattern: str
    unit_seconds: float
    epoch: np.datetime64 | None
    """None for a time without a date."""


_DATE_FORMATS_BY_PROGRAM = {
    "SPSS": [
        _DateFormat(f"({_SPSS_DATES}){_WIDTH}", unit_seconds=1, epoch=_SPSS_EPOCH),
        _DateFormat(f"D?TIME{_WIDTH}", unit_seconds=1, epoch=None),
    ],
    "Stata": [
        _DateFormat(r"%-?t?d.*", unit_seconds=_SECONDS_PER_DAY, epoch=_SAS_STATA_EPOCH),
        _DateFormat(r"%-?t[cC].*", unit_seconds=1e-3, epoch=_SAS_STATA_EPOCH),
    ],
    "SAS": [
        _DateFormat(f"({_SAS_DATETIMES}){_WIDTH}", unit_seconds=1, epoch=_SAS_STATA_EPOCH),
        _DateFormat(f"({_SAS_DATES}){_WIDTH}", unit_seconds=_SECONDS_PER_DAY, epoch=_SAS_STATA_EPOCH),
        _DateFormat(f"({_SAS_TIMES}){_WIDTH}", unit_seconds=1, epoch=None),
    ],
}


def convert_dates(column: pd.Series, program: str, display_format: str | None) -> pd.Series | None:
    """Return the numbers in `column` as dates or durations, or None if `display_format` denotes neither.

    `program` is "SPSS", "Stata" or "SAS". A value outside the range of datetime64[us] becomes NaT.
    """
    display_format = display_format or ""
    if program != "Stata":  # Only Stata's formats are case-sensitive.
        display_format = display_format.upper()
    elif period_match := re.fullmatch(r"%-?t([wmqh]).*", display_format):
        return _convert_stata_periods(column, _STATA_PERIODS_PER_YEAR[period_match[1]])
    for date_format in _DATE_FORMATS_BY_PROGRAM[program]:
        if re.fullmatch(date_format.pattern, display_format):
            seconds = column.to_numpy(float, na_value=np.nan) * date_format.unit_seconds
            microseconds = np.where(np.abs(seconds) < _MAX_SECONDS, np.round(seconds * 1e6), np.nan)
            durations = microseconds.astype("timedelta64[us]")
            return pd.Series(durations if date_format.epoch is None else date_format.epoch + durations, column.index)
    return None


def _convert_stata_periods(column: pd.Series, periods_per_year: int) -> pd.Series:
    """Return the first day of each week, month, quarter or half-year, which Stata counts from the start of 1960."""
    periods = column.to_numpy(float, na_value=np.nan)
    is_in_range = np.abs(periods) < _MAX_SECONDS / (366 * _SECONDS_PER_DAY) * periods_per_year
    years, period_in_year = np.divmod(np.where(is_in_range, periods, np.nan), periods_per_year)
    if periods_per_year == _WEEKS_PER_YEAR:
        months = 12 * years
        days = 7 * period_in_year
    else:
        months = 12 * years + period_in_year * 12 // periods_per_year
        days = np.zeros(len(periods))
    first_days = np.datetime64("1960-01") + months.astype("timedelta64[M]") + days.astype("timedelta64[D]")
    return pd.Series(first_days.astype("datetime64[us]"), column.index)
