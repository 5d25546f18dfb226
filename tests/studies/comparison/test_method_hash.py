"""The code changes that alter a method's hash, and so refit the method."""

import importlib

import pytest

from designpriors.studies.comparison import method_hash

MODEL_SOURCE = "import user_helper, installed_package\nclass Model: ..."
METADATA_FILE = "site-packages/installed-1.dist-info/METADATA"
FILES = {
    "user_package/__init__.py": "from .model import Model",
    "user_package/model.py": MODEL_SOURCE,
    "user_package/unused.py": "A = 1",
    "user_helper.py": "B = 1",
    "site-packages/installed_package.py": "C = 1",
    METADATA_FILE: "Name: installed\nVersion: 1",
    "site-packages/installed-1.dist-info/top_level.txt": "installed_package",
}


def compute_uncached_hash(estimator_name):
    importlib.invalidate_caches()
    method_hash.find_import_closure.cache_clear()
    method_hash._get_distributions_by_package.cache_clear()
    return method_hash.compute_method_hash({"estimator": {"gaussian": estimator_name}})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "new_content", "changes_hash"),
    [
        ("user_package/model.py", MODEL_SOURCE.replace("...", "x = 1"), True),
        ("user_package/model.py", "# A comment.\n" + MODEL_SOURCE.replace("\n", "\n\n"), False),
        ("user_package/model.py", "def broken(", True),
        ("user_package/unused.py", "A = 2", False),
        ("user_helper.py", "B = 2", True),
        (METADATA_FILE, "Name: installed\nVersion: 2", True),
    ],
    ids=["code", "comment", "syntax error", "unimported module", "imported module", "package version"],
)
def test_hash_depends_on_imported_code(tmp_path, monkeypatch, file, new_content, changes_hash):
    monkeypatch.chdir(tmp_path)
    hash_without_files = compute_uncached_hash("user_package.Model")
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    original_hash = compute_uncached_hash("user_package.Model")
    assert original_hash != hash_without_files

    (tmp_path / file).write_text(new_content)
    assert (compute_uncached_hash("user_package.Model") != original_hash) == changes_hash


def test_public_name_has_hash_of_defining_module():
    public_hash = compute_uncached_hash("designpriors.JeffreysClassifier")
    assert public_hash == compute_uncached_hash("designpriors.jeffreys.classifier.JeffreysClassifier")
    assert public_hash != compute_uncached_hash("designpriors.CopulaClassifierCV")


@pytest.mark.parametrize(
    ("qualified_name", "expected_module"),
    [
        ("designpriors", "designpriors"),
        ("designpriors.copula_path", "designpriors.copula.path"),
        ("designpriors.families.get_family", "designpriors.families"),
        ("designpriors.Misspelt", "designpriors"),
    ],
)
def test_name_resolves_to_module_that_covers_its_code(qualified_name, expected_module):
    assert method_hash._find_defining_module(qualified_name) == expected_module
