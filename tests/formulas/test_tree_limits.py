import pytest
from support.formula_data import simulate_patients

from designpriors import InputError, copula_glm, load
from designpriors._utils.archive import read_archive, write_archive

PATIENTS = simulate_patients(120)
COLUMN_TREE = ["column", "x"]


def make_nested_sum(depth):
    tree = COLUMN_TREE
    for _ in range(depth):
        tree = ["call", "add", [tree, 1], {}]
    return tree


def save_model_with_tree(path, tree):
    """Save a model of the column x, and replace the tree of its one variable."""
    copula_glm("level ~ abs(x)", PATIENTS, estimate="mode").save(path)
    record = read_archive(path)
    record["design"]["variables"][0]["tree"] = tree
    write_archive(path, record)


@pytest.mark.parametrize(
    "tree",
    [
        ["call", "round", [5, -(10**8)], {}],
        ["call", "round", [5], {"ndigits": -(10**8)}],
        ["call", "mul", [["list", 1], 10**11], {}],
        ["call", "mul", [["call", ".astype", [COLUMN_TREE, "str"], {}], 10**11], {}],
        ["call", "mod", ["%99999999999d", 1], {}],
        ["call", "np.power", [["array", ["list", 10**30]], 10**9], {}],
        ["call", ".astype", [COLUMN_TREE, "U999999999"], {}],
        ["call", "np.array", [COLUMN_TREE], {"dtype": "(999999999,)f8"}],
        ["call", "poly", [COLUMN_TREE, 10**9], {"_state": ["table"]}],
        ["call", "bs", [COLUMN_TREE], {"df": 10**9, "_state": ["table"]}],
        ["call", "add", [["array", ["list", *[0] * 20_000]], ["array", ["list", *[["list", 0]] * 20_000]]], {}],
        make_nested_sum(400),
    ],
    ids=lambda tree: tree[1],
)
def test_edited_tree_cannot_use_unbounded_time_or_memory(tree, tmp_path):
    save_model_with_tree(tmp_path / "model.npz", tree)
    with pytest.raises(InputError, match=r"limit|must be numbers|scalar type"):
        load(tmp_path / "model.npz").predict({"x": [1.0]})


def test_tree_near_the_depth_limit_stays_within_the_recursion_limit(tmp_path):
    save_model_with_tree(tmp_path / "deep.npz", make_nested_sum(345))
    save_model_with_tree(tmp_path / "shallow.npz", ["call", "add", [COLUMN_TREE, 345], {}])
    assert (
        load(tmp_path / "deep.npz").predict({"x": [1.0]}).equals(load(tmp_path / "shallow.npz").predict({"x": [1.0]}))
    )
