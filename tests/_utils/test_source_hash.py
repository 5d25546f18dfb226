import shutil

import pytest

from designpriors._utils import source_hash
from designpriors._utils.source_hash import compute_source_hash, find_imported_modules

MODULES = {
    "__init__.py": "lazy from designpriors.unrelated import value",
    "unrelated.py": "value = 0",
    "subpackage/__init__.py": "lazy from .implementation import value",
    "subpackage/implementation.py": "value = 1",
    "subpackage/sibling.py": "value = 2",
    "uses_export.py": "from designpriors.subpackage import value",
    "uses_submodule.py": "from designpriors.subpackage import sibling",
}


def clear_memory_caches():
    for function in (source_hash._get_source_path, source_hash._find_direct_imports, source_hash._parse_package_module):
        function.cache_clear()


@pytest.fixture
def package(tmp_path, monkeypatch):
    directory = tmp_path / "designpriors"
    for name, source in MODULES.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(source)
    monkeypatch.setattr(source_hash, "PACKAGE_DIRECTORY", directory)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    clear_memory_caches()
    yield directory
    clear_memory_caches()


@pytest.mark.parametrize(
    ("module", "edited_file", "source", "changes_hash"),
    [
        ("uses_export", "subpackage/implementation.py", "value = 5", True),
        ("uses_export", "subpackage/__init__.py", "from .sibling import value", True),
        ("uses_export", "uses_export.jinja", "{{ value }}", True),
        ("uses_export", "subpackage/implementation.py", '"""A docstring."""\nvalue = 1  # A comment.', False),
        ("uses_export", "unrelated.py", "value = 5", False),
        ("uses_submodule", "subpackage/sibling.py", "value = 5", True),
        ("uses_submodule", "subpackage/implementation.py", "value = 5", False),
    ],
)
def test_hash_changes_only_with_imported_code(package, module, edited_file, source, changes_hash):
    original_hash = compute_source_hash(f"designpriors.{module}")
    (package / edited_file).write_text(source)
    clear_memory_caches()
    assert (compute_source_hash(f"designpriors.{module}") != original_hash) == changes_hash


def test_unknown_module_raises(package):
    with pytest.raises(ModuleNotFoundError, match="absent"):
        find_imported_modules("designpriors.absent")


def test_truncated_disk_cache_does_not_change_the_hash(package, tmp_path):
    expected = compute_source_hash("designpriors.uses_export")
    cache_files = list((tmp_path / "cache").rglob("*.json"))
    assert cache_files
    for path in cache_files:
        path.write_bytes(path.read_bytes()[:-3])
    clear_memory_caches()
    assert compute_source_hash("designpriors.uses_export") == expected
    shutil.rmtree(tmp_path / "cache")
    clear_memory_caches()
    assert compute_source_hash("designpriors.uses_export") == expected
