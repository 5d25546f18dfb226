"""Small data files for the tests of `designpriors.io`."""

import pandas as pd
import pyreadstat

CLEAN_CSV = """\
dose (mg),income,région,smoker,change
0.5,1200,NA,yes,-1.25
1.75,35000,None,no,
2.0,980,Süd,no,0.125
3.25,1250000,NA,yes,4.5
"""
CLEAN_LINES = CLEAN_CSV.splitlines()
CLEAN_COLUMNS = {
    "dose (mg)": [0.5, 1.75, 2.0, 3.25],
    "income": [1200, 35000, 980, 1250000],
    "région": ["NA", "None", "Süd", "NA"],
    "smoker": ["yes", "no", "no", "yes"],
    "change": [-1.25, None, 0.125, 4.5],
}

LABELED_TABLE = pd.DataFrame(
    {
        "y": [1.5, 2.25, float("nan"), 4.0, 0.5, 3.0],
        "arm": [2.0, 1, 3, 99, 1, 2],
        "ill": [1.0, 2, 2, 1, 2, 1],
        "pain": [1.0, 4, 7, 98, 3, 5],
        "town": ["Zürich", "", "Bern", "Bern", "Zürich", "Bern"],
    }
)
VALUE_LABELS = {
    "arm": {1: "Placebo", 2: "Low", 3: "High", 4: "Unused", 99: "Refused"},
    "ill": {1: "Yes", 2: "No"},
    "pain": {1: "None", 7: "Worst", 98: "Don't know"},
}


def get_columns(file):
    """Return the table of a `DataFile` as lists by column name, with None for missing values."""
    return {name: [None if pd.isna(value) else value for value in column] for name, column in file.table.items()}


def write_labeled_file(path, table=LABELED_TABLE, labels=VALUE_LABELS, **options):
    """Write a Stata file if `path` ends in .dta, and otherwise an SPSS file. Return `path`."""
    write = pyreadstat.write_dta if path.suffix == ".dta" else pyreadstat.write_sav
    write(table, str(path), variable_value_labels=labels, **options)
    return path
