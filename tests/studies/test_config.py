"""Validation of the config against the schemas and the constraints between settings."""

import re

import pytest
from snakemake.utils import update_config
from support.paths import ROOT, SCHEMAS

from designpriors.errors import InputError
from designpriors.families import get_family, register_family, unregister_family
from designpriors.studies.config import check_config, load_default_config


def build_checked_config(overrides):
    config = load_default_config(ROOT)
    update_config(config, overrides)
    check_config(config, SCHEMAS)
    return config


def test_strings_are_converted_to_schema_types_except_labels():
    method = {"label": "1e-3", "copula": "gauss", "shrinkage": "1e-3", "l1_ratio": ["1e-2", 1]}
    config = build_checked_config({"methods": [method], "n_rates": "1e2", "seed": 3.0, "require_data": "True"})
    assert config["methods"] == [{"label": "1e-3", "copula": "gauss", "shrinkage": 0.001, "l1_ratio": [0.01, 1]}]
    assert [repr(config[name]) for name in ("n_rates", "seed", "require_data")] == ["100", "3", "True"]


def test_estimator_arguments_are_converted_to_numbers_and_booleans():
    method = {
        "label": "A",
        "estimator": "a.B",
        "params": {"tol": "1e-3", "k": "2", "on": "true", "solver": "svd"},
        "grid": {"alpha": ["1e2", 0.5, None]},
    }
    converted = build_checked_config({"methods": [method]})["methods"][0]
    # Unlike ==, repr distinguishes 2 from 2.0 and True from 1.
    assert repr(converted["params"]) == repr({"tol": 0.001, "k": 2, "on": True, "solver": "svd"})
    assert repr(converted["grid"]) == repr({"alpha": [100.0, 0.5, None]})


def test_source_in_format_of_release_0_1_0_keeps_catalogue_preparation():
    mirror = {"file": "Colon.rda", "url": "https://mirror.example/Colon.rda", "sha256": "0" * 64, "credit": "Alon"}
    colon = build_checked_config({"data": {"sources": {"colon": mirror}}})["data"]["sources"]["colon"]
    assert colon["url"] == mirror["url"]
    assert colon["response"] == "Colon/Y"


def test_registered_family_is_valid_in_every_section():
    class CustomFamily(type(get_family("gaussian"))):
        name = "custom"

    register_family(CustomFamily())
    try:
        build_checked_config(
            {
                "data": {"sources": {"ash": {"family": "custom"}}},
                "methods": [{"label": "A", "estimator": {"custom": "a.B"}}],
                "studies": {"a": {"file": "a.csv", "formula": "y ~ x", "family": "custom"}},
            }
        )
    finally:
        unregister_family("custom")


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"sede": 2}, "sede is not a setting. Did you mean seed?"),
        (
            {"copula": {"energy": {"xyz": 1}}},
            "copula.energy.xyz is not a setting. The settings here are train_fraction",
        ),
        ({"n_rates": 2.5}, "n_rates: 2.5 is not of type 'integer'"),
        ({"n_rates": True}, "n_rates: True is not of type"),
        ({"copula": None}, "copula: None is not of type"),
        ({"copula": {"contours": {"rate": float("nan")}}}, "copula.contours.rate"),
        ({"copula": {"energy": {"batch_size": 0}}}, "copula.energy.batch_size"),
        ({"methods": [{"label": "A", "copula": "clayton"}]}, "methods.0.copula"),
        ({"methods": [{"label": "A", "copula": "t", "shrinkage": "tiny"}]}, "auto, or a number from 0 to 1"),
        ({"methods": [{"label": "A", "copula": "t"}] * 2}, "'A' is used more than once"),
        ({"methods": [{"label": "A"}]}, "either a copula or an estimator"),
        ({"methods": [{"label": "A", "estimator": "Ridge"}]}, "A class as module.Name"),
        ({"methods": [{"label": "A", "estimator": "a.B", "param": {}}]}, "Did you mean params?"),
        ({"methods": [{"label": "A", "estimator": "a.B", "copula": "t"}]}, "methods.0.copula is not a setting"),
        ({"realdata": {"methods": [{"label": "A", "estimator": "a.B", "grid": {"c": 1}}]}}, "methods.0.grid.c"),
        ({"methods": [{"label": "A", "copula": "t", "exclude_from": ["paper"]}]}, "methods.0.exclude_from.0"),
        ({"methods": [{"label": "A", "copula": "t", "exclude_from": ["papers"]}]}, "need at least one"),
        ({"realdata": {"large": {"split": 2}}}, "realdata.large.split is not a setting"),
        ({"realdata": {"baseline": "Net"}}, "'Net' is not among the study's methods"),
        ({"realdata": {"sets": ["petrol"]}}, "data.sources has no petrol"),
        ({"data": {"sources": {"new": {"family": "gaussian", "response": "y"}}}}, "a download, a path or a loader"),
        ({"data": {"sources": {"new": {"family": "gaussian", "response": "y", "path": "no.csv"}}}}, "no file no.csv"),
        ({"data": {"sources": {"ash": {"file": "colon.rda"}}}}, "ash has another file called Colon.rda"),
        ({"data": {"sources": {"ash": {"loader": "load_iris"}}}}, "give one of file and loader"),
        ({"data": {"sources": {"ash": {"family": "gamma"}}}}, "data.sources.ash.family: 'gamma' is not one of"),
        ({"data": {"sources": {"ash": {"family": "cox"}}}}, "'event' is a required property"),
        ({"methods": [{"label": "A", "estimator": {"gamma": "a.B"}}]}, "methods.0.estimator"),
        ({"studies": {"a": {"file": "a.csv", "formula": "y ~ x", "family": "gamma"}}}, "studies.a.family"),
        ({"data": {"synthetic": True}}, "generated data may not enter the real results"),
        ({"results_dir": "results/published"}, "only `snakemake publish`"),
        ({"copula": {"simulation": {"scenarios": {"a": {"coefficients": [[1, 2]]}}}}}, "more features than"),
    ],
)
def test_invalid_setting_is_named_in_error(overrides, expected_message):
    with pytest.raises(InputError, match=re.escape(expected_message)):
        build_checked_config(overrides)
