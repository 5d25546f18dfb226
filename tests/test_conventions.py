"""The conventions of CONTRIBUTING.md that ruff does not check."""

import ast
import inspect
from annotationlib import Format

import pytest
from numpydoc.docscrape import NumpyDocString
from support.paths import ROOT

import designpriors
from designpriors.copula.formula_fit import CopulaFit
from designpriors.copula.path import CopulaPath
from designpriors.jeffreys.glm import JeffreysFit
from designpriors.jeffreys.selection import JeffreysSelection
from designpriors.persistence.model import Model

RESULT_CLASSES = [CopulaFit, CopulaPath, JeffreysFit, JeffreysSelection, Model]
EXPORTS = [getattr(designpriors, name) for name in designpriors.__all__]


def collect_public_functions():
    functions = [export for export in EXPORTS if inspect.isfunction(export)]
    for public_class in [*filter(inspect.isclass, EXPORTS), *RESULT_CLASSES]:
        members = inspect.getmembers(public_class, inspect.isfunction)
        functions += [member for name, member in members if not name.startswith("_")]
    return {function.__qualname__: function for function in functions if function.__module__.startswith("designpriors")}


def get_documented_types(docstring):
    parameters = NumpyDocString(docstring)["Parameters"]
    return {name.strip(" *\\"): parameter.type for parameter in parameters for name in parameter.name.split(",")}


PUBLIC_FUNCTIONS = collect_public_functions()


@pytest.mark.parametrize("name", PUBLIC_FUNCTIONS)
def test_public_function_documents_its_parameters_and_result(name):
    function = PUBLIC_FUNCTIONS[name]
    docstring = inspect.getdoc(function)
    assert docstring
    code = inspect.unwrap(function)
    signature = inspect.signature(code, annotation_format=Format.STRING)
    assert set(get_documented_types(docstring)) == set(signature.parameters) - {"self"}
    assert signature.return_annotation == "None" or NumpyDocString(docstring)["Returns"]


@pytest.mark.parametrize(
    "public_class", [export for export in EXPORTS if inspect.isclass(export) and not issubclass(export, Exception)]
)
def test_public_class_documents_its_parameters(public_class):
    types = get_documented_types(inspect.getdoc(public_class))
    assert set(types) == set(inspect.signature(public_class, annotation_format=Format.STRING).parameters)
    assert all(types.values())


def has_several_assignments(node):
    if len(node.targets) > 1:
        return True
    if not (isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple)):
        return False
    is_swap = sorted(map(ast.unparse, node.targets[0].elts)) == sorted(map(ast.unparse, node.value.elts))
    return not is_swap


def test_each_statement_makes_one_assignment():
    paths = [path for name in ("src", "tests", "benchmarks") for path in (ROOT / name).rglob("*.py")]
    violations = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in paths
        if ".peers" not in path.parts
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Assign) and has_several_assignments(node)
    ]
    assert violations == []
