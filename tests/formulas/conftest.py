import pytest
from support.formula_data import make_small_table


@pytest.fixture
def data():
    return make_small_table()
