"""Directories of the checkout."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SCHEMAS = ROOT / "workflow" / "schemas"
RELEASE_SAMPLES = ROOT / "tests" / "compatibility" / "samples"
