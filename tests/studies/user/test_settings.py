"""The checks of a study's settings against its plan and against the config's methods."""

import pytest
from support.user_studies import prepare_numeric_study

from designpriors.errors import InputError
from designpriors.studies.user.settings import check_jeffreys_settings, get_selected_methods

METHODS = [
    {"label": "Lasso", "copula": "independent"},
    {"label": "Ridge", "copula": "independent"},
    {"label": "LGC", "copula": "gauss"},
]


def test_link_is_rejected_for_numeric_response(tmp_path):
    with pytest.raises(InputError, match="'y' is fitted as a numeric response"):
        check_jeffreys_settings({"link": "probit"}, prepare_numeric_study(tmp_path).plan)


def test_keep_rejects_unknown_term(tmp_path):
    plan = prepare_numeric_study(tmp_path, {"y": [0, 1] * 40}).plan
    with pytest.raises(InputError, match="`keep` names 'z'"):
        check_jeffreys_settings({"link": "logit", "keep": ["z"]}, plan)


def test_method_with_fixed_noise_variance_is_selected_only_explicitly():
    fixed_variance_method = {"label": "Fixed", "copula": "t", "noise_variance": 0.5}
    methods = [*METHODS, fixed_variance_method]
    assert get_selected_methods({}, methods) == METHODS
    assert get_selected_methods({"methods": ["Fixed"]}, methods) == [fixed_variance_method]


def test_unknown_method_label_raises():
    with pytest.raises(InputError, match=r"'lasso'.*Lasso, Ridge, LGC"):
        get_selected_methods({"methods": ["lasso"]}, METHODS)
