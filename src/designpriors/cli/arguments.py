"""The argument parser. The options that set a study's settings are generated from studies.schema.yaml."""

import argparse
from importlib import metadata
from pathlib import Path

from designpriors.cli.snakemake_process import SCHEMA_DIRECTORY
from designpriors.studies.schema_validation import Schema
from designpriors.studies.user.settings import READER_SETTINGS, load_study_options

_POSITIONAL_SETTINGS = ("file", "formula")


def build_parser() -> argparse.ArgumentParser:
    """Build the parser of `designpriors`. An omitted option other than `--cores` is absent from its result."""
    parser = argparse.ArgumentParser(prog="designpriors", description=metadata.metadata("designpriors")["Summary"])
    parser.add_argument("--version", action="version", version=f"%(prog)s {metadata.version('designpriors')}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    setting_schemas = load_study_options(SCHEMA_DIRECTORY)

    subparsers.add_parser("run", help="run the workflow in the current directory; accepts any Snakemake option")
    study_parser = subparsers.add_parser(
        "study",
        help="compare the priors on your data file",
        usage="designpriors study FILE FORMULA [options] [-- Snakemake options]",
        description="Compare the priors on your data file, and write results/studies/NAME/report.html.",
        argument_default=argparse.SUPPRESS,
    )
    _add_study_arguments(study_parser, setting_schemas)
    predict_parser = subparsers.add_parser(
        "predict",
        help="predict the rows of a new file from a study or a saved model",
        description="Predict each row of a file. It is parsed by itself or, if that fails, as the study's file was.",
        argument_default=argparse.SUPPRESS,
    )
    _add_predict_arguments(predict_parser, setting_schemas)
    regenerate_parser = subparsers.add_parser(
        "regenerate",
        help="rebuild the tables of an archive from its fit records",
        description="Rebuild the tables and figures of an archive, and compare the tables with the archived ones.",
    )
    regenerate_parser.add_argument(
        "archive", type=Path, metavar="ARCHIVE", help="archive.zip, or the directory that was extracted from it."
    )
    return parser


def _add_study_arguments(parser: argparse.ArgumentParser, setting_schemas: dict[str, Schema]) -> None:
    for name, schema in setting_schemas.items():
        _add_setting_argument(parser, name, schema)
    parser.add_argument("--name", help="The study's name. Default: the file name without its extension.")
    parser.add_argument("--results-dir", help="The directory of all outputs. Default: results.")
    parser.add_argument("--seed", help="The seed of the splits and of the sampling.")
    parser.add_argument("--configfile", type=Path, help="A config file that overrides defaults, such as `methods`.")
    parser.add_argument("--cores", default="all", help="The number of cores to use. Default: all.")


def _add_predict_arguments(parser: argparse.ArgumentParser, setting_schemas: dict[str, Schema]) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="A study's directory, or a saved model's file.")
    parser.add_argument("file", type=Path, metavar="FILE", help=setting_schemas["file"]["description"])
    parser.add_argument("--output", type=Path, help="The CSV file to write. Default: standard output.")
    parser.add_argument("--method", metavar="LABEL", help="One of a study's methods. Default: the recommended one.")
    parser.add_argument(
        "--interval",
        type=float,
        metavar="LEVEL",
        help="The level of the intervals, or 0 for none. Default: 0.9, for a posterior.",
    )
    parser.add_argument(
        "--times",
        type=float,
        action="append",
        metavar="TIME",
        help="A time at which to predict the survival probability. May be repeated.",
    )
    parser.add_argument(
        "--unseen-levels",
        choices=("refuse", "average"),
        help="Whether a level that is absent from the training data gets no prediction, or counts as the average "
        "level, weighted by training frequency. Default: refuse.",
    )
    for name in READER_SETTINGS:
        schema_without_default = {key: value for key, value in setting_schemas[name].items() if key != "default"}
        _add_setting_argument(parser, name, schema_without_default)


def _add_setting_argument(parser: argparse.ArgumentParser, name: str, schema: Schema) -> None:
    """Add the argument for the setting `name`. Its value stays a string until it is validated against `schema`."""
    help_text = schema["description"]
    if "default" in schema:
        help_text += f" Default: {schema['default']}."
    flag = f"--{name.replace('_', '-')}"
    if name in _POSITIONAL_SETTINGS:
        parser.add_argument(name, metavar=name.upper(), help=help_text)
    elif schema.get("type") == "array":
        parser.add_argument(flag, action="append", metavar="VALUE", help=f"{help_text} May be repeated.")
    elif schema.get("type") == "boolean":
        parser.add_argument(flag, action="store_true", help=help_text)
    else:
        parser.add_argument(flag, choices=schema.get("enum"), help=help_text)
