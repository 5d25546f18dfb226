"""The encoding of jobs, the hash of a step's code, and the process that runs a step."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.paths import SCHEMAS
from support.study_command import make_study_data
from support.workflow_runner import build_environment, copy_edited_package, prepend_python_path

from designpriors._utils import source_hash
from designpriors.studies import step
from designpriors.studies.step import ERROR_PREFIX, JOB_PREFIX, compute_step_hash, decode_job, encode_job
from designpriors.studies.user.settings import apply_study_defaults, compute_file_checksum

JSON_OBJECTS = st.dictionaries(st.text(), st.text() | st.floats(allow_nan=False) | st.lists(st.text()))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(JSON_OBJECTS, JSON_OBJECTS)
def test_job_round_trips_through_alphanumeric_token(call, context):
    token = encode_job(call, context)
    assert re.fullmatch("[A-Z0-9]+", token)
    assert decode_job(token) == (call, context)


def run_job(directory, function, step_settings, outputs, **variables):
    """Run the step `function` in a subprocess, as a rule does."""
    call = {"function": function, "code_hash": compute_step_hash(function), "methods": [], "settings": step_settings}
    context = {"input": {}, "output": outputs, "wildcards": {}, "threads": 1, "untracked": {}}
    return subprocess.run(
        [sys.executable, "-m", step.__name__, encode_job(call, context)],
        cwd=directory,
        env=build_environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run_preparation_job(directory, formula, **variables):
    make_study_data().to_csv(directory / "data.csv", index=False)
    study = apply_study_defaults({"file": str(directory / "data.csv"), "formula": formula}, SCHEMAS)
    source = {"study": study, "seed": 1, "sha256": compute_file_checksum(study)}
    outputs = {"plan": "plan.json", "dataset": "data.npz", "prepared": "design.pickle"}
    return run_job(directory, "user.prepare:prepare_study", {"source": source}, outputs, **variables)


def test_job_writes_outputs_and_log(tmp_path):
    process = run_preparation_job(tmp_path, "y ~ x")
    assert process.returncode == 0
    assert process.stdout.startswith(JOB_PREFIX)
    assert json.loads((tmp_path / "plan.json").read_bytes())["terms"] == ["x"]


def test_job_imports_user_modules_without_shadowing_libraries(tmp_path):
    (tmp_path / "user_module.py").write_text("from wave import Error\nSHIFT = 1\n")
    (tmp_path / "wave.py").write_text("raise SystemExit('the standard library is shadowed')\n")
    process = run_preparation_job(tmp_path, "y ~ I(x + __import__('user_module').SHIFT)", PYTHONSAFEPATH=1)
    assert process.returncode == 0, process.stdout


def test_job_reports_input_error_and_writes_no_output(tmp_path):
    process = run_preparation_job(tmp_path, "y ~ weight")
    assert process.returncode == 1
    assert process.stdout.splitlines()[-1].startswith(ERROR_PREFIX)
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_job_rejects_code_edited_after_submission(tmp_path):
    python_path = copy_edited_package(tmp_path, "studies/records.py")
    process = run_job(
        tmp_path, "copula.formulas:check_formulas", {}, {"records": "records.csv"}, PYTHONPATH=python_path
    )
    assert process.returncode == 1
    assert "changed after this run began" in process.stdout
    assert not (tmp_path / "records.csv").exists()


def compute_hashes_in_subprocess(functions, python_path):
    script = f"from designpriors.studies.step import compute_step_hash; print(*map(compute_step_hash, {functions}))"
    output = subprocess.check_output(
        [sys.executable, "-c", script], env=build_environment(PYTHONPATH=python_path), text=True
    )
    return dict(zip(functions, output.split(), strict=True))


def write_matplotlib_metadata(directory):
    """Make matplotlib appear upgraded to any process that has `directory` on its path."""
    (directory / "matplotlib-99.0.dist-info").mkdir()
    metadata = "Metadata-Version: 2.1\nName: matplotlib\nVersion: 99.0\n"
    (directory / "matplotlib-99.0.dist-info" / "METADATA").write_text(metadata)


def test_matplotlib_upgrade_changes_hash_of_drawing_steps_only(tmp_path):
    drawing_steps = ["copula.figures:draw_simulation_boxplots", "user.final_outputs:write_final_outputs"]
    fitting_steps = ["comparison.fit:fit_splits", "user.grouped_priors:fit_grouped_priors"]
    write_matplotlib_metadata(tmp_path)
    hashes = compute_hashes_in_subprocess([*drawing_steps, *fitting_steps], prepend_python_path(tmp_path))
    assert [function for function in hashes if hashes[function] != compute_step_hash(function)] == drawing_steps


@pytest.mark.parametrize(
    ("added_line", "depends_on_version"),
    [("lazy from matplotlib.figure import Figure", True), ("LIBRARY = 'matplotlib'", False)],
)
def test_matplotlib_dependency_follows_import_statements(tmp_path, added_line, depends_on_version):
    functions = ["comparison.fit:fit_splits"]
    python_path = copy_edited_package(tmp_path, "studies/seeds.py", lambda source: f"{source}\n{added_line}\n")
    original_hashes = compute_hashes_in_subprocess(functions, python_path)
    write_matplotlib_metadata(python_path)
    assert (compute_hashes_in_subprocess(functions, python_path) != original_hashes) == depends_on_version


def test_truncated_cache_file_does_not_change_source_hash(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    hashes = set()
    for _ in range(3):
        source_hash._parse_package_module.cache_clear()
        hashes.add(source_hash.compute_source_hash("designpriors._utils.archive"))
        cache_file = next(tmp_path.rglob("*.json"))
        cache_file.write_bytes(cache_file.read_bytes()[:-3])
    assert len(hashes) == 1
