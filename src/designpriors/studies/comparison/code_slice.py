"""Reduce a module to the statements that one of its names can depend on.

A user's file often holds a generator, an estimator and a metric. Editing one of them must not rerun the others.
"""

import ast

# Code that mentions one of these can reach a definition without naming it.
_REFLECTIVE_NAMES = {
    "globals",
    "vars",
    "locals",
    "eval",
    "exec",
    "modules",
    "__subclasses__",
    "__globals__",
    "__import__",
    "import_module",
}
_FUNCTION_NODES = (ast.FunctionDef, ast.AsyncFunctionDef)


def slice_module(tree: ast.Module, name: str) -> ast.Module:
    """Return `tree` without the top-level definitions that only other names use.

    Every statement that may have a side effect is kept, with the definitions that it uses. The whole tree is returned
    if it does not define `name`, or if it uses reflection.
    """
    used_names = [_find_used_names(statement) for statement in tree.body]
    all_used_names = set().union(*used_names)
    defined_names = [_find_defined_names(statement, all_used_names) for statement in tree.body]
    if not any(name in names for names in defined_names) or all_used_names & _REFLECTIVE_NAMES:
        return tree

    required_names = {name}
    kept_indices: set[int] = set()
    while True:
        indices = {index for index, names in enumerate(defined_names) if not names or names & required_names}
        if indices == kept_indices:
            return ast.Module([tree.body[index] for index in sorted(indices)], type_ignores=[])
        kept_indices = indices
        required_names.update(*(used_names[index] for index in indices))


def _find_used_names(statement: ast.stmt) -> set[str]:
    """Return the names that `statement` reads. An attribute or a string can name a definition too."""
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.Attribute):
            names.add(node.attr)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.add(node.value.rpartition(".")[2])
    return names


def _find_defined_names(statement: ast.stmt, all_used_names: set[str]) -> set[str]:
    """Return the names that `statement` binds if that is its only effect, and otherwise an empty set."""
    if isinstance(statement, (*_FUNCTION_NODES, ast.ClassDef)):
        # A decorator can register its function somewhere.
        return set() if statement.decorator_list else {statement.name}
    names = set()
    if isinstance(statement, ast.Import | ast.ImportFrom):
        names = {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    elif isinstance(statement, ast.Assign):
        has_call = any(isinstance(node, ast.Call) for node in ast.walk(statement.value))
        targets = [target.id for target in statement.targets if isinstance(target, ast.Name)]
        if not has_call and len(targets) == len(statement.targets):
            names = set(targets)
    # An import that nothing uses is there for its side effect.
    return names if names <= all_used_names else set()
