"""Convert single- and half-precision floats to the decimal values that they represent."""

import numpy as np
lazy import pyarrow as pa


def convert_to_float64(values: np.ndarray) -> np.ndarray:
    """Return a one-dimensional array as float64, in which float32(0.7) is 0.7 and not 0.699999988.

    A float of fewer than 64 bits becomes the shortest decimal that rounds to it, which is the one that was typed.
    """
    if values.dtype == np.float32:
        return np.array(pa.array(values).cast(pa.string()).cast(pa.float64()))
    return (values.astype(str) if values.dtype == np.float16 else values).astype(float)


def is_widened_float32(value: object) -> bool:
    """Return whether `value` is a float32 that was cast to float64 in binary, such as 0.699999988079071."""
    if not isinstance(value, float) or not abs(value) <= float(np.finfo(np.float32).max):
        return False
    return float(np.float32(value)) == value and float(str(np.float32(value))) != value
