"""JSON values and arrays in one .npz file, without pickle. The JSON record refers to the arrays by name."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from designpriors._utils.atomic_write import open_atomic

_ARRAY_REFERENCE_KEY = "$array"


def write_archive(path: Path, record: Mapping[str, Any]) -> None:
    """Write `record`, which may nest JSON values, NumPy scalars and arrays of any dtype but object, atomically."""
    arrays: list[np.ndarray] = []

    def encode_numpy_value(value: object) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise ValueError(f"Object arrays, and objects such as this {type(value).__name__}, would need a pickle.")
        arrays.append(value)
        return {_ARRAY_REFERENCE_KEY: f"arr_{len(arrays) - 1}"}

    json_bytes = np.frombuffer(json.dumps(record, default=encode_numpy_value).encode(), np.uint8)
    with open_atomic(path) as file:
        np.savez(file, *arrays, record=json_bytes)


def read_archive(path: Path) -> dict[str, Any]:
    """Return the record that `write_archive` wrote. Tuples are returned as lists."""
    with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:

        def resolve_array_reference(mapping: dict[str, Any]) -> Any:
            return archive[mapping[_ARRAY_REFERENCE_KEY]] if _ARRAY_REFERENCE_KEY in mapping else mapping

        return json.loads(archive["record"].tobytes(), object_hook=resolve_array_reference)
