import re

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tables import write_all_formats

from designpriors.studies.output.html import read_exhibits
from designpriors.studies.records import read_records, write_records


def test_csv_is_exact_and_printed_cells_are_rounded(tmp_path):
    frame = pd.DataFrame({"name": ["a-b", "c", "d"], "value": [-1 / 3, -0.001, np.nan], "se": [0.1, np.nan, np.nan]})
    paths = write_all_formats(tmp_path, frame, {"Name": "{name}", "Value (SE)": "{value:.2f} ({se:.1f})"})
    pd.testing.assert_frame_equal(read_records(paths["csv"]), frame, check_exact=True)
    assert read_exhibits(paths.values())[0].rows == [["a-b", "−0.33 (0.1)"], ["c", "0.00 (–)"], ["d", "–"]]


def test_csv_escapes_spreadsheet_formulas(tmp_path):
    paths = write_all_formats(tmp_path, pd.DataFrame({"@name": ["=SUM(A1)"]}))
    assert paths["csv"].read_text().splitlines() == ["'@name", "'=SUM(A1)"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text(" |\\*_`<a1-:\n#é", max_size=8), min_size=2, max_size=2))
def test_markdown_row_round_trips(tmp_path_factory, texts):
    path = write_all_formats(tmp_path_factory.mktemp("table"), pd.DataFrame([texts], columns=["A", "B"]))["md"]
    cells = re.findall(r"((?:\\.|[^\\|*`<#])+)\|", path.read_text(encoding="utf-8").splitlines()[-1])
    assert [re.sub(r"\\(.)", r"\1", cell.strip()) for cell in cells] == [" ".join(text.split()) for text in texts]


def test_records_round_trip_exactly(tmp_path):
    rows = [{"method": "NA", "loss": np.float64(0.1) + 0.2}, {"method": "1", "loss": np.nan}]
    write_records(tmp_path / "records.csv", rows)
    pd.testing.assert_frame_equal(read_records(tmp_path / "records.csv"), pd.DataFrame(rows), check_exact=True)
