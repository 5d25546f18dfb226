"""Convert a `DesignEncoder` to the record that a saved model holds, and back.

A record may have been corrupted or edited, so deserialising checks it. An inconsistent record raises ValueError or a
lookup error, which `load` reports.
"""

from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from designpriors._utils.floats import is_widened_float32
from designpriors.errors import InputError
from designpriors.formulas.encoder import DesignEncoder, InputColumn, Variable
from designpriors.formulas.groups import GroupEncoder, GroupingColumn, GroupTerm, Label
from designpriors.formulas.limits import MAX_LEVELS
from designpriors.formulas.products import Product
from designpriors.formulas.tree_functions import UnserializableTermError
from designpriors.formulas.tree_limits import check_tree_size, iterate_constants
from designpriors.formulas.trees import SavedExpression, Tree, compile_tree, make_constant_tree

_DTYPE_BY_NAME: dict[str, np.dtype] = {
    "number": np.dtype(float),
    "whole": np.dtype(np.int64),
    "truth": np.dtype(bool),
    "text": np.dtype(object),
}
_DTYPE_NAME_BY_KIND = {dtype.kind: name for name, dtype in _DTYPE_BY_NAME.items()}
_MAX_CODING_ROWS = 5 * MAX_LEVELS  # In format 1, the levels of a computed factor were not limited.
# These codings are the columns of the identity matrix from the given index on.
_FIRST_COLUMN_BY_CODING = {"indicators": 0, "treatment": 1}

type CodingRecord = tuple[str, Any] | None
"""A coding matrix: ("indicators" | "treatment", n_levels), ("permutation", level order), ("matrix", array) or None."""


class InputRecord(TypedDict):
    """An `InputColumn`. `categories` and `ordered` are present for the type "category", and a flag only if true."""

    name: str
    type: str
    categories: NotRequired[Tree]
    ordered: NotRequired[bool]
    labels: NotRequired[Tree]
    names_levels: NotRequired[bool]
    is_text: NotRequired[bool]
    widens_float32: NotRequired[bool]


class VariableRecord(TypedDict):
    """A `Variable`. A field that is None or empty is omitted."""

    name: str
    inputs: list[str]
    tree: NotRequired[Tree]
    levels: NotRequired[Tree]
    frequencies: NotRequired[list[float]]
    nullable_inputs: NotRequired[list[str]]


class ProductRecord(TypedDict):
    """A `Product`."""

    scale: float
    parts: list[tuple[str, CodingRecord]]


class GroupingColumnRecord(TypedDict):
    """A `GroupingColumn`."""

    name: str
    labels: list[Label]


class GroupTermRecord(TypedDict):
    """A `GroupTerm`."""

    columns: list[str]
    label_indices: np.ndarray


class GroupsRecord(TypedDict):
    """A `GroupEncoder`."""

    columns: list[GroupingColumnRecord]
    terms: list[GroupTermRecord]


class EncoderRecord(TypedDict):
    """A `DesignEncoder`. `groups` is present only if there are group terms."""

    inputs: list[InputRecord]
    variables: list[VariableRecord]
    products: list[ProductRecord]
    names: list[str]
    offset: str | None
    fill: np.ndarray | None
    groups: NotRequired[GroupsRecord]


def serialize_encoder(encoder: DesignEncoder) -> EncoderRecord:
    """Return the record of an encoder. Raise InputError if a term uses Python that a saved model cannot hold."""
    record: EncoderRecord = {
        "inputs": [_serialize_input(name, input_column) for name, input_column in encoder.inputs.items()],
        "variables": [_serialize_variable(name, variable) for name, variable in encoder.variables.items()],
        "products": [_serialize_product(product) for product in encoder.products],
        "names": encoder.names,
        "offset": encoder.offset,
        "fill": encoder.fill_values,
    }
    if encoder.groups.terms:
        record["groups"] = _serialize_groups(encoder.groups)
    return record


def deserialize_encoder(record: EncoderRecord) -> DesignEncoder:
    """Invert `serialize_encoder`."""
    inputs = {item["name"]: _deserialize_input(item) for item in record["inputs"]}
    variables = {item["name"]: _deserialize_variable(item) for item in record["variables"]}
    products = [_deserialize_product(item, variables) for item in record["products"]]
    has_all_inputs = all(name in inputs for variable in variables.values() for name in variable.inputs)
    if not has_all_inputs or sum(product.column_count for product in products) != len(record["names"]):
        raise ValueError("its terms do not match its columns")
    return DesignEncoder(
        inputs=inputs,
        variables=variables,
        products=products,
        names=record["names"],
        offset=record["offset"],
        fill_values=record["fill"],
        groups=_deserialize_groups(record["groups"]) if "groups" in record else GroupEncoder(),
    )


def migrate_format_1_encoder(record: EncoderRecord) -> None:
    """Update a record of format 1 to format 2, in place.

    A fit of format 1 cast float32 values to float64 in binary, so that 0.7 became 0.699999988. If a variable's levels,
    knots or summaries come from such values, new values of its inputs must be cast in the same way.
    """
    inputs = {item["name"]: item for item in record["inputs"]}
    for variable in record["variables"]:
        constants = iterate_constants([variable.get("tree"), variable.get("levels")])
        if any(map(is_widened_float32, constants)):
            for name in variable["inputs"]:
                inputs[name]["widens_float32"] = True


def _serialize_input(name: str, input_column: InputColumn) -> InputRecord:
    """Return the record of an input column."""
    dtype = input_column.dtype
    record: InputRecord = {"name": name, "type": _DTYPE_NAME_BY_KIND[dtype.kind]}
    if isinstance(dtype, pd.CategoricalDtype):
        record["type"] = "category"
        record["categories"] = make_constant_tree(dtype.categories.tolist())
        record["ordered"] = bool(dtype.ordered)
    if input_column.labels is not None:
        record["labels"] = make_constant_tree(input_column.labels)
    if input_column.is_declared_factor:
        record["names_levels"] = True
    if input_column.is_text:
        record["is_text"] = True
    if input_column.widens_float32:
        record["widens_float32"] = True
    return record


def _deserialize_input(record: InputRecord) -> InputColumn:
    """Invert `_serialize_input`."""
    if record["type"] == "category":
        dtype = pd.CategoricalDtype(_evaluate_constant_tree(record["categories"]), ordered=record["ordered"])
    else:
        dtype = _DTYPE_BY_NAME[record["type"]]
    return InputColumn(
        dtype=dtype,
        is_declared_factor=record.get("names_levels", False),
        labels=_evaluate_constant_tree(record.get("labels")),
        is_text=record.get("is_text", False),
        widens_float32=record.get("widens_float32", False),
    )


def _serialize_variable(name: str, variable: Variable) -> VariableRecord:
    """Return the record of a variable, or raise InputError if a tree cannot hold its Python or its levels."""
    record: VariableRecord = {"name": name, "inputs": variable.inputs}
    try:
        if variable.compute is not None:
            record["tree"] = variable.compute.tree
        if variable.levels is not None:
            record["levels"] = make_constant_tree(variable.levels)
    except UnserializableTermError as error:
        raise InputError(
            f"The model cannot be saved, since the term {name!r} uses {error}. A saved model holds only arithmetic "
            "and the usual transforms, so that opening it runs no code. Add that term to the data as a column."
        ) from None
    if variable.frequencies is not None:
        record["frequencies"] = variable.frequencies.tolist()
    if variable.nullable_inputs:
        record["nullable_inputs"] = list(variable.nullable_inputs)
    return record


def _deserialize_variable(record: VariableRecord) -> Variable:
    """Invert `_serialize_variable`."""
    compute = SavedExpression(text=record["name"], tree=record["tree"]) if "tree" in record else None
    levels = _evaluate_constant_tree(record.get("levels"))
    frequencies = np.array(record["frequencies"], float) if "frequencies" in record else None
    if frequencies is not None and frequencies.shape != (len(levels),):
        raise ValueError("its frequencies do not match its levels")
    return Variable(
        inputs=record["inputs"],
        compute=compute,
        levels=levels,
        nullable_inputs=record.get("nullable_inputs", ()),
        frequencies=frequencies,
    )


def _serialize_groups(groups: GroupEncoder) -> GroupsRecord:
    """Return the record of the group terms."""
    return {
        "columns": [{"name": name, "labels": column.labels} for name, column in groups.columns.items()],
        "terms": [{"columns": list(term.columns), "label_indices": term.label_indices} for term in groups.terms],
    }


def _deserialize_groups(record: GroupsRecord) -> GroupEncoder:
    """Invert `_serialize_groups`."""
    columns = {item["name"]: _deserialize_grouping_column(item) for item in record["columns"]}
    return GroupEncoder(columns, [_deserialize_group_term(item, columns) for item in record["terms"]])


def _deserialize_grouping_column(record: GroupingColumnRecord) -> GroupingColumn:
    """Return a grouping column, whose labels must be distinct scalars."""
    labels = record["labels"]
    are_scalars = isinstance(labels, list) and all(isinstance(label, int | float | str) for label in labels)
    if not are_scalars or len(set(map(str, labels))) < len(labels):
        raise ValueError("its group labels are not distinct scalars")
    return GroupingColumn(labels)


def _deserialize_group_term(record: GroupTermRecord, columns: dict[str, GroupingColumn]) -> GroupTerm:
    """Return a group term, whose groups must be distinct combinations of the labels in `columns`."""
    label_counts = [len(columns[name].labels) for name in record["columns"]]
    indices = np.asarray(record["label_indices"])
    is_index_matrix = indices.dtype.kind == "i" and indices.size > 0 and indices.shape[1:] == (len(label_counts),)
    if (
        not is_index_matrix
        or ((indices < 0) | (indices >= label_counts)).any()
        or pd.DataFrame(indices).duplicated().any()
    ):
        raise ValueError("its groups do not match its group labels")
    return GroupTerm(tuple(record["columns"]), indices)


def _evaluate_constant_tree(tree: Tree) -> Any:
    """Return the value of a tree that reads no column. The tree None has the value None."""
    check_tree_size(tree)
    return compile_tree(tree)({})


def _serialize_product(product: Product) -> ProductRecord:
    """Return the record of a product."""
    return {"scale": product.scale, "parts": [(name, _serialize_coding(matrix)) for name, matrix in product.parts]}


def _deserialize_product(record: ProductRecord, variables: dict[str, Variable]) -> Product:
    """Invert `_serialize_product`."""
    parts = [(name, _deserialize_coding(coding, variables[name])) for name, coding in record["parts"]]
    return Product(parts=parts, scale=float(record["scale"]))


def _serialize_coding(matrix: np.ndarray | None) -> CodingRecord:
    """Return the record of a coding matrix (n_levels, n_columns). The usual codings are stored without the matrix."""
    if matrix is None:
        return None
    identity = np.eye(len(matrix))
    for kind, first_column in _FIRST_COLUMN_BY_CODING.items():
        if np.array_equal(matrix, identity[:, first_column:]):
            return kind, len(matrix)
    level_order = matrix.argmax(axis=0)
    if len(level_order) == len(matrix) and np.array_equal(matrix, identity[:, level_order]):
        return "permutation", level_order.tolist()
    return "matrix", matrix


def _deserialize_coding(record: CodingRecord, variable: Variable) -> np.ndarray | None:
    """Invert `_serialize_coding`. The size is checked before a matrix is allocated."""
    if record is None:
        return None
    kind, content = record
    row_count = content if kind in _FIRST_COLUMN_BY_CODING else len(content)
    if row_count > _MAX_CODING_ROWS or (variable.levels is not None and row_count != len(variable.levels)):
        raise ValueError("its contrasts do not match its levels")
    if kind == "matrix":
        return content
    if kind == "permutation":
        return np.eye(row_count)[:, content]
    return np.eye(row_count)[:, _FIRST_COLUMN_BY_CODING[kind] :]
