"""Load the workflow's config and its schemas, and validate the config before any job starts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict, cast

import yaml

from designpriors.studies.comparison.methods import Method, select_paper_methods
from designpriors.studies.realdata import settings as realdata
from designpriors.studies.schema_validation import Schema, infer_value_types, raise_config_errors, validate_settings
from designpriors.studies.simulations import settings as simulations
lazy from designpriors.families import get_family, get_family_names

PUBLISHED_DIRECTORY = Path("results", "published")
"""The committed snapshot of the results."""
PUBLISHED_SIMULATIONS_FILE = Path("config", "published_simulations.yaml")
"""The config of the simulation studies in that snapshot, within the workflow's directory."""

# The records below type the keys that this module reads. The schemas define and describe all of them.


class SourceEntry(TypedDict, total=False):
    """A data set of the catalogue. It has exactly one of `file` (a download), `path` and `loader`."""

    file: str
    sha256: str
    path: str
    loader: str


class DataSection(TypedDict):
    """The config's `data`."""

    synthetic: bool
    sources: dict[str, SourceEntry]


class RealdataSection(TypedDict):
    """The config's `realdata`."""

    methods: list[Method]


class PriorsSection(TypedDict):
    """The config's `copula.priors`."""

    rows: int
    features: int


class ScenarioEntry(TypedDict):
    """A simulation scenario. `coefficients` holds runs of (value, count), and each block has a `size`."""

    coefficients: list[tuple[float, int]]
    blocks: list[dict[str, float]]


class SimulationSection(TypedDict):
    """The config's `copula.simulation`."""

    scenarios: dict[str, ScenarioEntry]


class CopulaSection(TypedDict):
    """The config's `copula`."""

    priors: PriorsSection
    simulation: SimulationSection


class Config(TypedDict):
    """A config that satisfies the schemas."""

    results_dir: str
    methods: list[Method]
    data: DataSection
    realdata: RealdataSection
    copula: CopulaSection


def read_yaml(path: Path) -> Any:
    """Parse a YAML file safely, with PyYAML's C parser if it was built with one, which is ten times faster."""
    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def load_default_config(workflow_directory: Path) -> dict[str, Any]:
    """Load config/config.yaml of `workflow_directory`, with config/data.yaml as the defaults of `data.sources`."""
    config = read_yaml(workflow_directory / "config" / "config.yaml")
    sources = read_yaml(workflow_directory / "config" / "data.yaml")["data"]["sources"]
    for name, overrides in config["data"].get("sources", {}).items():
        sources[name] = sources.get(name, {}) | overrides
    config["data"]["sources"] = sources
    return config


def load_schema(path: Path) -> Schema:
    """Load a schema file, and replace each reference to the family registry by an `enum` of family names."""
    family_names = list(get_family_names())
    enums = {
        "urn:designpriors:family": family_names,
        "urn:designpriors:family-or-auto": ["auto", *family_names],
        "urn:designpriors:survival-family": [name for name in family_names if get_family(name).is_survival],
    }

    def resolve_references(node: Any) -> Any:
        if isinstance(node, list):
            return [resolve_references(item) for item in node]
        if not isinstance(node, dict):
            return node
        resolved = {key: resolve_references(value) for key, value in node.items()}
        if resolved.get("$ref") in enums:
            resolved["enum"] = enums[resolved.pop("$ref")]
        return resolved

    return resolve_references(read_yaml(path))


def check_config(config: dict[str, Any], schema_directory: Path) -> None:
    """Validate `config`, and convert in place the strings in it that represent numbers and booleans.

    Parameters
    ----------
    config : dict
        The default config, updated with the user's settings.
    schema_directory : Path
        Holds config.schema.yaml for the top level, and NAME.schema.yaml for each section NAME.

    Raises
    ------
    InputError
        Listing every invalid setting.
    """
    sections = {path.name.split(".")[0]: load_schema(path) for path in schema_directory.glob("*.schema.yaml")}
    schema = sections.pop("config")
    schema["properties"] |= sections
    validate_settings(config, schema)
    # No schema gives the types of an estimator's or a generator's keyword arguments.
    for entry in [*config["methods"], *config["realdata"]["methods"], *(config["simulations"] or {}).values()]:
        entry |= {key: infer_value_types(entry[key]) for key in ("params", "grid") if key in entry}
    simulation_defaults = get_entry_defaults(sections["simulations"])
    raise_config_errors(
        [*_find_conflicts(cast(Config, config)), *simulations.find_conflicts(config, simulation_defaults)]
    )


def get_entry_defaults(schema: Schema) -> dict[str, Any]:
    """Return the default of each setting that has one, from the `schema` of a section whose entries the user names."""
    options = schema["additionalProperties"]["properties"]
    return {name: option["default"] for name, option in options.items() if "default" in option}


def resolve_simulations(config: Mapping[str, Any], schema_directory: Path) -> dict[str, simulations.Simulation]:
    """Return the settings of each simulation study of a valid `config`, with their defaults."""
    defaults = get_entry_defaults(read_yaml(schema_directory / "simulations.schema.yaml"))
    defaults["batch_size"] = config["simulation_batch_size"]
    entries = config["simulations"] or {}
    return {name: simulations.resolve_simulation(entry, defaults, config["methods"]) for name, entry in entries.items()}


def _find_conflicts(config: Config) -> Iterator[str]:
    """Yield a message for each violated constraint that a schema cannot express."""
    yield from _find_duplicate_labels("methods", config["methods"])
    yield from _find_duplicate_labels("realdata.methods", config["realdata"]["methods"])
    if not select_paper_methods(config["methods"]):
        yield "methods: every method has `exclude_from: [papers]`, but the papers' studies need at least one."
    yield from _find_source_conflicts(config["data"]["sources"])
    yield from realdata.find_conflicts(dict(config))
    yield from _find_results_directory_conflicts(config)
    yield from _find_copula_conflicts(config["copula"])


def _find_duplicate_labels(config_key: str, methods: list[Method]) -> Iterator[str]:
    for label, count in sorted(Counter(method["label"] for method in methods).items()):
        if count > 1:
            yield f"{config_key}: the label {label!r} is used more than once. Labels must be unique."


def _find_source_conflicts(sources: dict[str, SourceEntry]) -> Iterator[str]:
    # The downloads are saved in one directory, possibly on a case-insensitive file system.
    first_source_by_file: dict[str, str] = {}
    for name, entry in sources.items():
        origin_keys = [key for key in ("file", "path", "loader") if key in entry]
        if len(origin_keys) > 1:
            yield f"data.sources.{name}: give one of {' and '.join(origin_keys)}."
        elif "path" in entry and not Path(entry["path"]).expanduser().is_file():
            yield f"data.sources.{name}.path: there is no file {entry['path']}."
        elif "file" in entry:
            first_source = first_source_by_file.setdefault(entry["file"].lower(), name)
            if sources[first_source].get("sha256") != entry.get("sha256"):
                yield (
                    f"data.sources.{name}: {first_source} has another file called {entry['file']}. "
                    "Files with different checksums need different names."
                )


def _find_results_directory_conflicts(config: Config) -> Iterator[str]:
    results_directory = Path(config["results_dir"]).resolve()
    if results_directory.is_relative_to(PUBLISHED_DIRECTORY.resolve()):
        yield f"results_dir: only `snakemake publish` writes to {PUBLISHED_DIRECTORY}. Choose another directory."
    if config["data"]["synthetic"] and results_directory == PUBLISHED_DIRECTORY.parent.resolve():
        yield "data.synthetic: generated data may not enter the real results. Set another results_dir."


def _find_copula_conflicts(section: CopulaSection) -> Iterator[str]:
    row_count = section["priors"]["rows"]
    feature_count = section["priors"]["features"]
    if row_count <= feature_count:
        yield f"copula.priors: the g-prior requires rows > features; got rows={row_count}, features={feature_count}."
    for name, scenario in section["simulation"]["scenarios"].items():
        block_feature_count = sum(block["size"] for block in scenario["blocks"])
        coefficient_count = sum(count for _, count in scenario["coefficients"])
        if block_feature_count > coefficient_count:
            yield (
                f"copula.simulation.scenarios.{name}: `blocks` has more features than `coefficients` "
                f"({block_feature_count} > {coefficient_count})."
            )
