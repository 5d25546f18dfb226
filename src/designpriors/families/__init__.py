"""Response families, their registry and the binomial links. Importing them does not import numba."""

lazy from designpriors.families.base import Family, FamilyLabels, Metrics, NumericFamily, ResponseType
lazy from designpriors.families.registry import (
    get_default_family,
    get_family,
    get_family_names,
    register_family,
    unregister_family,
)

__all__ = [
    "Family",
    "FamilyLabels",
    "Metrics",
    "NumericFamily",
    "ResponseType",
    "get_default_family",
    "get_family",
    "get_family_names",
    "register_family",
    "unregister_family",
]
