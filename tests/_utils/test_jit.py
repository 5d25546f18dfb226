import os
import shutil
import subprocess
import sys

import pytest

from designpriors._utils.source_hash import PACKAGE_DIRECTORY

pytestmark = pytest.mark.slow

KERNEL_MODULE = """
import numpy as np
from designpriors._utils.jit import jit_kernel, register_namedtuple_method
from designpriors.helper import increment

register_namedtuple_method("combine")

@jit_kernel
def increment_twice(x):
    return increment(increment(x))

@jit_kernel
def draw_sum(rng):
    return np.sort(rng.normal(0.0, 1.0, 3))[0] + rng.gamma(2.0, 1.0) + increment(rng.integers(0, 9))

@jit_kernel
def call_method(terms):
    return terms.combine(2, 3)
"""
HELPER_MODULE = """
from designpriors._utils.jit import jit_inline

@jit_inline
def increment(x):
    return x + {}
"""
NAMED_TUPLE_MODULE = """
from typing import NamedTuple

class Terms(NamedTuple):
    offset: int

    def combine(self, first, second):
        return self.offset + first {} second
"""
CALL_KERNEL = "from designpriors.kernels import increment_twice; print(increment_twice(0))"


@pytest.fixture
def package(tmp_path):
    directory = tmp_path / "designpriors"
    (directory / "_utils").mkdir(parents=True)
    (directory / "__init__.py").touch()
    for name in ("__init__.py", "heartbeat_lock.py", "jit.py", "source_hash.py"):
        shutil.copy(PACKAGE_DIRECTORY / "_utils" / name, directory / "_utils")
    (directory / "kernels.py").write_text(KERNEL_MODULE)
    (directory / "helper.py").write_text(HELPER_MODULE.format(1))
    return directory


@pytest.fixture
def cache_directory(tmp_path):
    return tmp_path / "cache"


def start_process(package, cache_directory, code=CALL_KERNEL, **variables):
    variables |= {"NUMBA_CACHE_DIR": str(cache_directory), "NUMBA_DEBUG_CACHE": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.Popen(
        [sys.executable, "-c", code], cwd=package.parent, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    )


def run_process(*arguments, **variables):
    return start_process(*arguments, **variables).communicate()[0]


def test_concurrent_processes_compile_once_and_write_nothing_into_the_package(package, cache_directory):
    original_files = sorted(package.rglob("*"))
    processes = [start_process(package, cache_directory) for _ in range(4)]
    outputs = [process.communicate()[0] for process in processes]
    assert [output.splitlines()[-1] for output in outputs] == ["2"] * 4
    assert sum("data saved" in output for output in outputs) == 1
    assert sorted(package.rglob("*")) == original_files


def test_only_compiling_process_logs_that_it_compiles(package, cache_directory):
    """The compilation takes longer than the lock's timeout, as it does on an overloaded machine."""
    code = f"""
import logging, sys, time, numba.core.dispatcher, designpriors._utils.jit as jit
logging.basicConfig(stream=sys.stdout)
jit._LOCK_TIMEOUT_SECONDS = 2
jit._NOTICE_DELAY_SECONDS = 0
compile_function = numba.core.dispatcher._FunctionCompiler.compile
numba.core.dispatcher._FunctionCompiler.compile = lambda *arguments: time.sleep(3) or compile_function(*arguments)
{CALL_KERNEL}
"""
    processes = [start_process(package, cache_directory, code) for _ in range(3)]
    outputs = [process.communicate()[0] for process in processes]
    assert sum("data saved" in output for output in outputs) == 1
    assert all(("is compiling" in output) == ("data saved" in output) for output in outputs)


def test_editing_an_imported_function_recompiles(package, cache_directory):
    assert run_process(package, cache_directory).splitlines()[-1] == "2"
    (package / "helper.py").write_text(HELPER_MODULE.format(5))
    assert run_process(package, cache_directory).splitlines()[-1] == "10"


@pytest.mark.parametrize(("module", "is_cached"), [("designpriors.terms", True), ("user_terms", False)])
def test_editing_the_method_of_an_argument_recompiles(package, cache_directory, module, is_cached):
    path = package.parent.joinpath(*module.split(".")).with_suffix(".py")
    code = f"from designpriors.kernels import call_method; from {module} import Terms; print(call_method(Terms(10)))"
    for operator, expected in [("+", "15"), ("*", "16")]:
        path.write_text(NAMED_TUPLE_MODULE.format(operator))
        output = run_process(package, cache_directory, code)
        assert output.splitlines()[-1] == expected
        assert ("data saved" in output) == is_cached


def test_kernel_runs_without_a_cache_directory(package, tmp_path):
    (tmp_path / "file").touch()
    assert run_process(package, tmp_path / "file" / "cache") == "2\n"


def test_full_disk_affects_neither_this_call_nor_the_next(package, cache_directory):
    pytest.importorskip("resource")
    limit_file_size = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048)); "
    output = run_process(package, cache_directory, limit_file_size + CALL_KERNEL)
    assert output.endswith("\n2\n")
    assert "data saved" not in output
    assert "data saved" in run_process(package, cache_directory)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_corrupt_cache_file_is_rewritten(package, cache_directory, suffix):
    run_process(package, cache_directory)
    (path,) = cache_directory.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:40])
    output = run_process(package, cache_directory)
    assert output.endswith("\n2\n")
    assert "data saved" in output


@pytest.mark.parametrize("error_code", ["ENOLCK", "ENOSYS", "EAGAIN"])
def test_kernel_runs_if_the_lock_is_unavailable(package, cache_directory, error_code):
    pytest.importorskip("fcntl")
    disable_locks = (
        "import errno, fcntl, unittest.mock, designpriors._utils.jit as jit; jit._LOCK_TIMEOUT_SECONDS = 0.1; "
        f"fcntl.flock = unittest.mock.Mock(side_effect=OSError(errno.{error_code}, 'no lock')); "
    )
    assert run_process(package, cache_directory, disable_locks + CALL_KERNEL).endswith("\n2\n")


def test_numba_disable_jit_applies_only_to_user_functions(package, cache_directory):
    code = """
import numba, numpy as np
from designpriors.kernels import draw_sum, increment_twice
rng = np.random.default_rng(1)
expected = rng.normal(size=3).min() + rng.gamma(2.0) + rng.integers(0, 9) + 1
assert abs(draw_sum(np.random.default_rng(1)) - expected) < 1e-12
user_function = lambda: None
is_uncompiled = numba.njit(user_function) is user_function
print(increment_twice(0), increment_twice(0.5), len(increment_twice.signatures), is_uncompiled)
"""
    output = run_process(package, cache_directory, code, NUMBA_DISABLE_JIT="1")
    assert output.splitlines()[-1] == "2 2.5 2 True"


def test_numba_disable_jit_does_not_change_a_fit(cache_directory):
    code = (
        "import numpy as np, designpriors; X = np.random.default_rng(0).normal(size=(30, 4));"
        "print(designpriors.CopulaRegressor(rate=1.0).fit(X, X[:, 0] + X[:, 1] ** 2).coef_.round(8))"
    )
    disabled = os.environ | {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(cache_directory)}
    expected = subprocess.check_output([sys.executable, "-c", code])
    assert subprocess.check_output([sys.executable, "-c", code], env=disabled) == expected


@pytest.mark.parametrize(("delay_seconds", "expected_count"), [(0, 1), (600, 0)])
def test_compilation_notice_is_logged_once_after_the_delay(package, cache_directory, delay_seconds, expected_count):
    code = (
        "import logging, sys, designpriors._utils.jit as jit; logging.basicConfig(stream=sys.stdout);"
        f"jit._NOTICE_DELAY_SECONDS = {delay_seconds}; import numpy as np;"
        "from designpriors.kernels import draw_sum, increment_twice;"
        "increment_twice(0); draw_sum(np.random.default_rng(0))"
    )
    assert run_process(package, cache_directory, code).count("designpriors is compiling") == expected_count
