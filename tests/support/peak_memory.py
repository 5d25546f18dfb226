"""Measure the memory that a call allocates."""

import tracemalloc


def measure_peak_bytes(function):
    """Call `function`, and return the peak size of the memory that Python and NumPy allocated meanwhile."""
    tracemalloc.start()
    try:
        function()
        _, peak_bytes = tracemalloc.get_traced_memory()
        return peak_bytes
    finally:
        tracemalloc.stop()
