"""Receipts: records of verified data files. Steps take a file's receipt as their input, and not the file."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

SYNTHETIC_NOTE = "SYNTHETIC DATA: a small generated file stands in for the data set, only to exercise the workflow."


@dataclass(frozen=True)
class Receipt:
    """The path and checksum of a verified file. `revision` counts the times that it has been obtained."""

    source: str
    file: str
    sha256: str
    revision: int
    synthetic: bool = False

    def write(self, path: Path) -> None:
        """Write the receipt as JSON."""
        path.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")

    @property
    def path(self) -> Path:
        """The data file."""
        return Path(self.file)


def read_receipt(path: Path) -> Receipt:
    """Return the receipt that `Receipt.write` wrote."""
    return Receipt(**json.loads(path.read_bytes()))


def compute_checksum(path: Path) -> str:
    """Return the SHA-256 of a file in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def get_required_revision(path: Path) -> int:
    """Return the receipt's revision, plus 1 if its file is missing or altered, which reruns the download."""
    if not path.exists():
        return 1
    receipt = read_receipt(path)
    is_intact = receipt.path.is_file() and compute_checksum(receipt.path) == receipt.sha256
    return receipt.revision if is_intact else receipt.revision + 1
