"""The description of a job, which the planner writes and the job reads, and the keys that identify its fits.

A key is a hash of all that determines a result, the code included. So a stored fit is valid for as long as the config
has a grid point and a method with its keys.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from designpriors.errors import InputError
from designpriors.studies.comparison.method_hash import compute_method_hash, find_import_closure
from designpriors.studies.comparison.methods import Method
from designpriors.studies.simulations.settings import GridPoint, encode_canonically, get_catalogue_name
from designpriors.studies.step import CODE_CHANGED_MESSAGE, compute_step_hash

_FIT_STEP = "simulations.fitting:fit_datasets"
_KEY_LENGTH = 12


@dataclass(frozen=True)
class StudyProtocol:
    """The settings that all fits of a study have in common."""

    generator: str
    family: str
    seed: int
    folds: int
    n_rates: int
    level: float


class DatasetFits(NamedTuple):
    """A data set, and the methods that a job fits to it."""

    point_key: str
    replicate: int
    method_keys: list[str]


@dataclass(frozen=True)
class Job:
    """The fits that belong to one file of records.

    Attributes
    ----------
    protocol : StudyProtocol
        The study's settings.
    points : dict of str to GridPoint
        The grid points that `datasets` refers to, by key.
    methods : dict of str to Method
        The methods that `datasets` refers to, by key.
    datasets : list of DatasetFits
        The fits, in sorted order.
    stores_results : bool
        Whether to store each fit's predictions and slopes, for the user's metrics.
    """

    protocol: StudyProtocol
    points: dict[str, GridPoint]
    methods: dict[str, Method]
    datasets: list[DatasetFits]
    stores_results: bool

    @property
    def digest(self) -> str:
        """A hash of the job's fits."""
        return _hash_text(json.dumps([self.datasets, self.stores_results]))

    def encode(self) -> bytes:
        """Return the content of a file for `load`."""
        return json.dumps(vars(self) | {"protocol": asdict(self.protocol)}).encode()

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the result of `encode`."""
        record = json.loads(path.read_bytes())
        return cls(
            protocol=StudyProtocol(**record["protocol"]),
            points={key: GridPoint(*fields) for key, fields in record["points"].items()},
            methods=record["methods"],
            datasets=[DatasetFits(*fields) for fields in record["datasets"]],
            stores_results=record["stores_results"],
        )

    def check_keys(self, design_digests: Mapping[str, str]) -> None:
        """Raise InputError if the code has changed since the job was planned, so that its keys would be wrong."""
        points = [key == compute_point_key(point, self.protocol, design_digests) for key, point in self.points.items()]
        methods = [key == compute_method_key(method) for key, method in self.methods.items()]
        if not all(points + methods):
            raise InputError(CODE_CHANGED_MESSAGE)


def compute_point_key(point: GridPoint, protocol: StudyProtocol, design_digests: Mapping[str, str]) -> str:
    """Hash what determines a grid point's data and how they are scored. `design_digests` is by catalogue name."""
    designs = {name: design_digests[name] for name in map(get_catalogue_name, point.arguments.values()) if name}
    code_hashes = [find_import_closure(protocol.generator).digest, compute_step_hash(_FIT_STEP)]
    return _hash_text(encode_canonically([point.seed_label, asdict(protocol), designs, code_hashes]))


def compute_method_key(method: Method) -> str:
    """Hash a method's settings and code. Its label is excluded, so that renaming it refits nothing."""
    settings = {key: value for key, value in method.items() if key != "label"}
    return _hash_text(json.dumps([settings, compute_method_hash(method)], sort_keys=True))


def compute_design_digest(entry: Mapping[str, Any]) -> str:
    """Hash a catalogue entry's preparation settings, and the code that applies them."""
    return _hash_text(json.dumps([entry, compute_step_hash("simulations.designs:store_designs")], sort_keys=True))


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_KEY_LENGTH]
