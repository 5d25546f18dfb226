import ast

import pytest

from designpriors.studies.comparison.code_slice import slice_module

SOURCE = """
import json
import math
import plugin_with_side_effect
SCALE = 2
POWER = 3
TABLE = {}
TABLE["a"] = 4

def helper(x):
    return SCALE * math.sqrt(x)

def generate():
    return helper(TABLE["a"])

def metric(x):
    return json.dumps(x**POWER)
"""


def dump_slice(source, name="generate"):
    return ast.dump(slice_module(ast.parse(source), name))


@pytest.mark.parametrize(
    ("old", "new", "changes_slice"),
    [
        ("x**POWER", "x + POWER", False),
        ("POWER = 3", "POWER = 5", False),
        ("import json", "import simplejson as json", False),
        ("def metric", "def added(): ...\ndef metric", False),
        ("SCALE = 2", "SCALE = 7", True),
        ("math.sqrt", "math.exp", True),
        ('TABLE["a"] = 4', 'TABLE["a"] = 5', True),
        ("import plugin_with_side_effect", "", True),
        ("def metric", "def helper(x): ...\ndef metric", True),
        ("def metric", "@register\ndef metric", True),
    ],
)
def test_slice_changes_only_with_code_that_name_can_reach(old, new, changes_slice):
    assert old in SOURCE
    assert (dump_slice(SOURCE.replace(old, new)) != dump_slice(SOURCE)) == changes_slice


@pytest.mark.parametrize(
    "call",
    [
        "globals()['metric'](1)",
        "sys.modules[__name__]",
        "eval('metric')",
        "this_module.metric(1)",
        "resolve_name('mine.metric')",
    ],
)
def test_indirect_use_keeps_definition(call):
    source = SOURCE.replace('helper(TABLE["a"])', call)
    assert dump_slice(source.replace("x**POWER", "x + POWER")) != dump_slice(source)


def test_undefined_name_keeps_whole_module():
    assert dump_slice(SOURCE, "") == ast.dump(ast.parse(SOURCE))
