import re

import numpy as np
import pandas as pd
import pytest
from support.copula_oracle import make_correlated_data

from designpriors import copula_path


def test_path_html_is_short_table_with_escaped_names():
    X, y = make_correlated_data(40, 30, 0.2, 0)
    path = copula_path(pd.DataFrame(X).add_prefix("<i>"), y + 50 * X[:, 20])
    header, *rows = (re.findall("<t[hd]>(.*?)</t", row) for row in path._repr_html_().split("<tr")[1:])
    assert len(rows) == 12
    assert len(header) == 11
    assert header[3] == "&lt;i&gt;20"
    expected = [99, path.rates[-1], np.count_nonzero(path.coefs[-1]), path.coefs[-1, 20]]
    assert [float(cell) for cell in rows[-1][:4]] == pytest.approx(expected, rel=1e-3)
