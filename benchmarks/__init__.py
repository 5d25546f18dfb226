"""Benchmarks of designpriors against its peers, the other programs that solve the same problems.

Run them from the repository root, with `python -m benchmarks` or `python -m benchmarks.MODULE`. A benchmark yields
named tuples, whose fields are the columns of its CSV file in benchmarks/results/.
"""

import sys
from pathlib import Path

ROOT_DIRECTORY = Path(__file__).parents[1]
RESULTS_DIRECTORY = ROOT_DIRECTORY / "benchmarks" / "results"
PEER_SCRIPT_DIRECTORY = ROOT_DIRECTORY / "benchmarks" / "peers"

# The benchmarks use the tests' simulated data and reference implementations, which are in the package `support`.
sys.path.append(str(ROOT_DIRECTORY / "tests"))
