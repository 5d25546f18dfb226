"""The selection of the study's tiers, data sets and methods."""

import pytest
from snakemake.utils import update_config
from support.paths import ROOT, SCHEMAS

from designpriors.studies.config import check_config, load_default_config
from designpriors.studies.realdata.settings import get_tiers


def build_tiers(overrides):
    config = load_default_config(ROOT)
    update_config(config, overrides)
    check_config(config, SCHEMAS)
    return get_tiers(config)


def list_labels(tier):
    return [method["label"] for method in tier.methods]


def test_default_large_tier_has_the_baseline_the_trees_and_the_posteriors():
    tiers = build_tiers({})
    expected_labels = ["glmnet-style net", "Random forest", "Boosting", "Posterior", "Nonlinear posterior"]
    assert list_labels(tiers["large"]) == expected_labels
    assert (len(tiers["small"].sets), len(tiers["large"].sets)) == (68, 16)


@pytest.mark.parametrize(
    ("settings", "expected_sets"),
    [
        ({}, ["abalone", "lending_club"]),
        ({"large": {"min_rows": 4178}}, ["lending_club"]),
        ({"large": {"min_rows": 1}}, ["abalone", "lending_club"]),
        ({"max_train_rows": 4000}, ["lending_club"]),
        ({"max_train_rows": 5000}, []),
    ],
)
def test_large_tier_has_only_selected_sets_that_gain_training_rows(settings, expected_sets):
    tiers = build_tiers({"realdata": {"sets": ["hitters", "abalone", "lending_club"], **settings}})
    assert tiers["large"].sets == expected_sets


def test_large_tier_follows_replaced_methods_and_baseline():
    methods = [{"label": label, "estimator": "a.B"} for label in ("Mine", "Other", "Reference")]
    tiers = build_tiers(
        {"methods": methods, "realdata": {"methods": methods, "baseline": "Reference", "focus": "Mine"}}
    )
    assert list_labels(tiers["large"]) == ["Mine", "Reference"]


@pytest.mark.parametrize("key", ["baseline", "focus"])
def test_excluded_method_joins_only_as_the_baseline_or_the_focus(key):
    assert "Ridge" not in list_labels(build_tiers({})["small"])
    assert all("Ridge" in list_labels(tier) for tier in build_tiers({"realdata": {key: "Ridge"}}).values())
