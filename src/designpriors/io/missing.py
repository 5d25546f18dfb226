"""Match the values of the `missing` setting in a column of any type."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from designpriors._utils.levels import parse_exact_number


class MissingValueMarkers:
    """The values that mean missing. A numeric marker such as -999 matches however the file spells or stores it.

    Attributes
    ----------
    spellings : list of str
        The texts that mean missing. The first is the empty string.
    finite_numbers : set of Decimal
        The values of the markers that are finite numbers.
    has_numbers : bool
        Whether any marker is a number, finite or infinite.
    """

    def __init__(self, markers: Iterable[object]) -> None:
        texts = [str(marker).strip() for marker in markers]
        # A stored date or boolean is compared as Python spells it.
        dates = [f"{text} 00:00:00" for text in texts if re.fullmatch(r"\d{4}-\d\d-\d\d", text)]
        booleans = [text.title() for text in texts if text.title() in ("True", "False")]
        self.spellings = ["", *texts, *dates, *booleans]
        # A comma before three digits may group thousands, so such a marker matches only its own spelling.
        numbers = (parse_exact_number(re.sub(r",(?!\d{3}$)", ".", text).replace("−", "-")) for text in texts)
        self.finite_numbers = {number for number in numbers if number is not None}
        self._infinities = [text for text in texts if re.fullmatch(r"[-+]?inf", text, re.IGNORECASE)]
        self.has_numbers = bool(self.finite_numbers or self._infinities)
        self._has_markers = bool(texts)

    def is_missing(self, value: object) -> bool:
        """Return whether `value` is blank, or has the spelling or the numeric value of a marker."""
        if str(value).strip() in self.spellings:
            return True
        return bool(self.finite_numbers) and parse_exact_number(value) in self.finite_numbers

    def find_numeric_markers(self, texts: pa.Array) -> np.ndarray:
        """Return the mask (n_texts,) of the strings that spell a numeric marker."""
        # The vectorised pattern leaves few strings to be parsed one at a time.
        mask = pc.match_substring_regex(texts, r"^[-+.\p{Nd}_eE]+$").fill_null(False).to_numpy(zero_copy_only=False)
        mask[mask] = [self.is_missing(text) for text in texts.filter(mask).to_pylist()]
        return mask

    def mask_column(self, column: pd.Series) -> pd.Series:
        """Return `column` with missing values where it matches a marker."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = column.cat.categories
            return column.cat.remove_categories(levels[self._find_matches(levels.to_series())])
        if not self._has_markers:
            return column
        mask = self._find_matches(column)
        if not mask.any():
            return column
        if column.dtype.kind in "iu":
            # A missing value would turn NumPy integers into floats, which cannot keep long ones distinct.
            column = column.convert_dtypes()
        return column.mask(mask)

    def _find_matches(self, column: pd.Series) -> np.ndarray:
        """Return the mask (n_rows,) of the values that match a marker."""
        if types.is_float_dtype(column):
            # Compare at the column's precision: -99.9 in 32 bits differs from -99.9 in 64 bits.
            values = column.to_numpy(dtype=getattr(column.dtype, "numpy_dtype", column.dtype), na_value=np.nan)
            with np.errstate(over="ignore"):
                markers = np.array([*self.finite_numbers, *self._infinities], dtype=float).astype(values.dtype)
            return np.isin(values, markers)
        if types.is_integer_dtype(column):
            matches = [value for value in column.dropna().unique() if int(value) in self.finite_numbers]
            return column.isin(matches).to_numpy(bool)
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            column = column.dt.tz_localize(None)
        return np.array([self.is_missing(value) for value in column], dtype=bool)
