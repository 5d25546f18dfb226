"""The benchmarks import without their optional peers, and generate the committed tables of docs/performance.md."""

import importlib
import os
import re
import runpy
import sys

import pytest
from support.paths import ROOT

from designpriors.studies.config import load_default_config

BENCHMARK_DIRECTORY = ROOT / "benchmarks"
MODULE_PATHS = sorted([*BENCHMARK_DIRECTORY.glob("*.py"), *BENCHMARK_DIRECTORY.glob("peers/*.py")])
OPTIONAL_PEERS = ("adelie", "firthmodels", "interpret", "jax", "numpyro")
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "XLA_FLAGS")


@pytest.fixture(autouse=True)
def add_root_to_import_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


@pytest.mark.parametrize("path", MODULE_PATHS, ids=lambda path: path.stem)
def test_module_imports_without_peers_or_side_effects(path, monkeypatch, tmp_path, capsys):
    for name in OPTIONAL_PEERS:
        monkeypatch.setitem(sys.modules, name, None)  # An import of `name` then raises ModuleNotFoundError.
    for name in THREAD_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)

    # Unlike an import statement, this also executes a module that an earlier test has imported.
    runpy.run_path(str(path))

    assert capsys.readouterr().out == ""
    assert list(tmp_path.iterdir()) == []
    assert os.environ.keys().isdisjoint(THREAD_VARIABLES)


def test_page_generator_reproduces_committed_tables(tmp_path):
    page = importlib.import_module("benchmarks.page")
    expected = page.PAGE_PATH.read_text(encoding="utf-8")
    template, table_count = re.subn(r"(<!-- [\w-]+ -->).*?(<!-- end -->)", r"\1\2", expected, flags=re.DOTALL)
    assert table_count == len(page.FORMATTER_BY_PART)
    page_copy = tmp_path / "performance.md"
    page_copy.write_text(template, encoding="utf-8")

    page.write_page(page_copy)

    assert page_copy.read_text(encoding="utf-8") == expected
    assert (tmp_path / "performance.png").is_file()


def test_ebm_tables_are_the_ten_that_were_fixed_before_the_comparison():
    select_tables = importlib.import_module("benchmarks.against_ebm").select_tables
    assert select_tables(load_default_config(ROOT)) == [
        *("cran_check_time", "youth_weight", "credit_scoring", "abalone", "london_exam"),
        *("munich_rent", "wage", "contraception", "burn_death", "college"),
    ]
