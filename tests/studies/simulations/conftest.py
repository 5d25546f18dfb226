import sys
from functools import partial

import pytest
from support.simulation_runner import write_user_module


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """A function that writes the module user_code into the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    # Bytecode is validated by the time in whole seconds, which an edit within a test does not change.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield partial(write_user_module, tmp_path)
    sys.modules.pop("user_code", None)
