"""Validate settings against a JSON schema, after converting the strings that represent numbers and booleans.

Such strings are common: YAML 1.1 reads `1e-3` as a string, and so does Snakemake for any value nested in `--config`.
"""

import math
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

lazy from jsonschema import Draft202012Validator, ValidationError, validators

from designpriors.errors import InputError

type Schema = dict[str, Any]

_NUMBER_PATTERN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_INTEGER_PATTERN = re.compile(r"[-+]?\d+")
_BOOLEANS = {"true": True, "false": False}
# These are stricter than JSON Schema's types, which accept 3.0 as an integer and NaN as a number.
_STRICT_TYPE_CHECKS = {
    "integer": lambda _, value: type(value) is int,
    "number": lambda _, value: type(value) in (int, float) and math.isfinite(value),
}


def validate_settings(settings: dict[str, Any], schema: Schema) -> None:
    """Convert values of `settings` in place to the types that `schema` expects, and raise if any is still invalid."""
    type_checker = Draft202012Validator.TYPE_CHECKER.redefine_many(_STRICT_TYPE_CHECKS)
    validator = validators.extend(Draft202012Validator, type_checker=type_checker)(schema)
    _convert_mistyped_values(settings, list(validator.iter_errors(settings)))
    raise_config_errors(sorted({_describe_error(error) for error in validator.iter_errors(settings)}))


def raise_config_errors(messages: Sequence[str]) -> None:
    """Raise one `InputError` that lists `messages`, if there are any."""
    if messages:
        raise InputError("\n  ".join(["Please correct the config:", *messages]))


def infer_value_types(value: Any) -> Any:
    """Convert each string in the nested `value` that represents a number or a boolean, where no schema applies."""
    if isinstance(value, dict):
        return {key: infer_value_types(item) for key, item in value.items()}
    if isinstance(value, list):
        return [infer_value_types(item) for item in value]
    if not isinstance(value, str):
        return value
    if _INTEGER_PATTERN.fullmatch(value):
        return int(value)
    if _NUMBER_PATTERN.fullmatch(value):
        return float(value)
    return _BOOLEANS.get(value.lower(), value)


def _convert_mistyped_values(settings: dict[str, Any], errors: Iterable[ValidationError]) -> None:
    for error in errors:
        # The errors of the branches of an `anyOf`.
        _convert_mistyped_values(settings, error.context)
        if error.validator == "type" and error.absolute_path:
            *parent_keys, key = error.absolute_path
            container: Any = settings
            for parent_key in parent_keys:
                container = container[parent_key]
            container[key] = _convert_value(container[key], error.validator_value)


def _convert_value(value: Any, expected_types: str | list[str]) -> Any:
    """Convert `value` to one of the JSON Schema types `expected_types` if it represents one, or return it unchanged."""
    text = str(value)
    if "boolean" in expected_types and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    expects_number = "number" in expected_types or "integer" in expected_types
    if not (expects_number and _NUMBER_PATTERN.fullmatch(text)):
        return value
    if _INTEGER_PATTERN.fullmatch(text):
        return int(text)
    number = float(text)
    return int(number) if number.is_integer() else number


def _describe_error(error: ValidationError) -> str:
    key_path = [str(key) for key in error.absolute_path]
    if error.validator == "additionalProperties":
        valid_keys = list(error.schema.get("properties", ()))
        unknown_keys = [str(key) for key in error.instance if key not in valid_keys]
        return "\n  ".join(_describe_unknown_key(key_path, key, valid_keys) for key in unknown_keys)
    location = ".".join(key_path) or "top level"
    message = f"{error.instance!r} is not allowed" if error.validator == "anyOf" else error.message
    return f"{location}: {message}. {error.schema.get('description', '')}".rstrip()


def _describe_unknown_key(parent_keys: list[str], key: str, valid_keys: list[str]) -> str:
    close_matches = get_close_matches(key, valid_keys, n=1)
    hint = f"Did you mean {close_matches[0]}?" if close_matches else f"The settings here are {', '.join(valid_keys)}."
    return f"{'.'.join([*parent_keys, key])} is not a setting. {hint}"
