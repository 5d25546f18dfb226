"""A simulation study's settings and its grid. The Snakefile imports this module, so it has no heavy imports."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, Final, Literal, NamedTuple, TypedDict

from designpriors.studies.comparison.methods import Method, select_methods_by_label

BUILT_IN_METRICS: Final = (
    "test_error",
    "model_error",
    "coefficient_error",
    "true_positive_rate",
    "false_discovery_rate",
    "coverage",
    "coverage_nonzero",
    "interval_width",
    "prediction_coverage",
    "fit_seconds",
    "failure_rate",
)
MAX_GRID_POINTS = 2000
MAX_FITS = 1_000_000

_ROW_COUNT_KEYS = {"train_rows": "train", "test_rows": "test"}
_MIN_ROW_COUNTS = {"train_rows": 2, "test_rows": 1}
_DEFAULT_ROWS = {"train": 100, "test": 1000}
_SETTING_BY_RESERVED_ARGUMENT = {"n_samples": "rows", "random_state": "the top-level seed", "family": "family"}
# The columns of the outputs and of the records, beside those of the grid and of the metrics.
_RESERVED_COLUMNS = {
    *("method", "metric", "value", "mc_se", "baseline", "difference", "low", "high", "replicates"),
    *("replicate", "status", "reason", "converged", "point_key", "method_key", "has_result", "data_digest"),
}

type Best = Literal["lowest", "highest", "nominal"]


class UserMetric(TypedDict):
    """A user's metric: the qualified name of its `function`, and which value is `best`, if any."""

    function: str
    best: Best | None


class Simulation(TypedDict):
    """An entry of the config's `simulations` with its defaults applied. simulations.schema.yaml describes the keys."""

    description: str
    generator: str
    params: dict[str, Any]
    grid: dict[str, list[Any]]
    sweep: str | None
    family: str
    rows: dict[str, int]
    replicates: int
    methods: list[Method]
    metrics: dict[str, UserMetric]
    folds: int
    level: float
    batch_size: int | None


class GridPoint(NamedTuple):
    """One combination of the grid's values, merged with the study's fixed settings."""

    grid_values: dict[str, Any]
    arguments: dict[str, Any]
    """The generator's keyword arguments, other than `n_samples`, `random_state` and `family`."""
    train_rows: int
    test_rows: int

    @property
    def seed_label(self) -> str:
        """Identifies the distribution of the data, whichever arguments are swept and in whatever order."""
        return encode_canonically([self.arguments, self.train_rows, self.test_rows])

    @property
    def description(self) -> str:
        """The result of `describe_grid_values`."""
        return describe_grid_values(self.grid_values)


def describe_grid_values(grid_values: Mapping[str, Any]) -> str:
    """Return a phrase for messages, such as "the grid point snr=2, signs=mixed"."""
    assignments = ", ".join(f"{key}={format_grid_value(value)}" for key, value in grid_values.items())
    return f"the grid point {assignments}" if assignments else "the only grid point"


def resolve_simulation(entry: Mapping[str, Any], defaults: Mapping[str, Any], methods: list[Method]) -> Simulation:
    """Return a valid `entry` with the schema's `defaults`, and with the config's `methods` in place of their labels."""
    settings: Any = {"sweep": None, "batch_size": None, **defaults, **entry}
    settings["rows"] = _DEFAULT_ROWS | entry.get("rows", {})
    settings["methods"] = select_methods_by_label(methods, entry.get("methods"))
    settings["metrics"] = {
        name: {"function": metric, "best": None} if isinstance(metric, str) else {"best": None, **metric}
        for name, metric in settings["metrics"].items()
    }
    return settings


def expand_grid(grid: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    """Return every combination of the grid's values. The last key varies fastest."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def list_grid_points(study: Simulation) -> list[GridPoint]:
    """Return the study's grid points, in the order of `expand_grid`."""
    points = []
    for grid_values in expand_grid(study["grid"]):
        arguments = study["params"] | grid_values
        row_counts = {key: arguments.pop(key, study["rows"][partition]) for key, partition in _ROW_COUNT_KEYS.items()}
        points.append(GridPoint(grid_values, arguments, **row_counts))
    return points


def encode_canonically(value: Any) -> str:
    """Return JSON that depends neither on the order of keys, nor on whether a whole number is written as 2 or 2.0."""

    def parse_float(text: str) -> float:
        number = float(text)
        return int(number) if number.is_integer() else number

    return json.dumps(json.loads(json.dumps(value), parse_float=parse_float), sort_keys=True)


def get_catalogue_name(value: Any) -> str | None:
    """Return NAME if an argument's `value` is {catalogue: NAME}, which stands for that data set's features."""
    return str(value["catalogue"]) if isinstance(value, dict) and list(value) == ["catalogue"] else None


def list_catalogue_names(entry: Mapping[str, Any]) -> list[str]:
    """Return the sorted names of the catalogue's data sets that the study's `params` and `grid` refer to."""
    grid_values = [value for values in entry.get("grid", {}).values() for value in values]
    return sorted(set(filter(None, map(get_catalogue_name, [*entry.get("params", {}).values(), *grid_values]))))


def format_grid_value(value: Any) -> str:
    """Return a value of the grid as text."""
    return value if isinstance(value, str) else get_catalogue_name(value) or json.dumps(value, ensure_ascii=False)


def find_conflicts(config: Mapping[str, Any], defaults: Mapping[str, Any]) -> Iterator[str]:
    """Yield a message for each constraint on the config's `simulations` that is violated and not in the schema."""
    for name, entry in (config["simulations"] or {}).items():
        messages = [*_find_unknown_references(entry, config), *_find_invalid_arguments(entry)]
        if not messages:
            study = resolve_simulation(entry, defaults, config["methods"])
            messages = [*_find_invalid_names(study), *_find_exceeded_limits(study)]
        yield from (f"simulations.{name}.{message}" for message in messages)


def _find_unknown_references(entry: Mapping[str, Any], config: Mapping[str, Any]) -> Iterator[str]:
    labels = [method["label"] for method in config["methods"]]
    for label in entry.get("methods", ()):
        if label not in labels:
            yield f"methods: {label!r} is not among the config's methods, which are {', '.join(labels)}."
    sources = config["data"]["sources"]
    for source in list_catalogue_names(entry):
        if source not in sources:
            yield f"params or grid: data.sources has no {source}. It has {', '.join(sources)}."


def _find_invalid_arguments(entry: Mapping[str, Any]) -> Iterator[str]:
    values_by_path = {("params", key): [value] for key, value in entry.get("params", {}).items()}
    values_by_path |= {("grid", key): values for key, values in entry.get("grid", {}).items()}
    for (section, key), values in values_by_path.items():
        if key in _SETTING_BY_RESERVED_ARGUMENT:
            yield f"{section}.{key}: the study passes this argument itself. Set {_SETTING_BY_RESERVED_ARGUMENT[key]}."
        if key in _MIN_ROW_COUNTS and not all(type(count) is int and count >= _MIN_ROW_COUNTS[key] for count in values):
            yield f"{section}.{key}: each value must be a whole number of at least {_MIN_ROW_COUNTS[key]}."
        try:
            value_counts = Counter(map(encode_canonically, values))
        except TypeError as error:
            yield f"{section}.{key}: {error}. Put the value in quotes."
        else:
            yield from (f"{section}.{key}: {value} is repeated." for value, count in value_counts.items() if count > 1)


def _find_invalid_names(study: Simulation) -> Iterator[str]:
    reserved_names = {*_RESERVED_COLUMNS, *BUILT_IN_METRICS}
    for key in study["grid"]:
        if key in reserved_names:
            yield f"grid.{key}: the outputs have another column of this name. Rename the generator's parameter."
    for name in study["metrics"]:
        if name in reserved_names or name in study["grid"]:
            yield f"metrics.{name}: the outputs have another column of this name. Choose another."
    if study["sweep"] is not None and study["sweep"] not in study["grid"]:
        yield f"sweep: {study['sweep']!r} is not a key of the grid, which has {', '.join(study['grid']) or 'none'}."


def _find_exceeded_limits(study: Simulation) -> Iterator[str]:
    point_count = math.prod(map(len, study["grid"].values()))
    fit_count = point_count * len(study["methods"]) * study["replicates"]
    if point_count > MAX_GRID_POINTS:
        yield f"grid: it has {point_count:,} points, and the limit is {MAX_GRID_POINTS:,}. Divide the study."
    elif fit_count > MAX_FITS:
        yield (
            f"replicates: {point_count:,} grid points × {len(study['methods'])} methods × {study['replicates']:,} "
            f"replicates is {fit_count:,} fits, and the limit is {MAX_FITS:,}. Divide the study."
        )
