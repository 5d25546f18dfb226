"""The designs on which a study's analyses under Jeffreys's prior do not run."""

import numpy as np
import pandas as pd
import pytest
from support.user_studies import make_outcome_table

from designpriors import InputError, jeffreys_glm
from designpriors._utils.archive import read_archive
from designpriors.formulas.design import build_design
from designpriors.studies.user.fit_jeffreys import select_models
from designpriors.studies.user.plan import StudyDesigns


def test_model_search_is_skipped_on_complete_separation(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 20))).add_prefix("x")
    design = build_design("y ~ .", table.assign(y=table["x0"] > 0))
    designs_path = tmp_path / "design.pickle"
    result_path = tmp_path / "selection.npz"
    StudyDesigns(design=design, contrast_design=design).save(designs_path)
    select_models(prepared=designs_path, result=result_path, study={"link": "logit"}, seed=0, threads=1)
    assert "predict every outcome without error" in read_archive(result_path)["skip_reason"]


def test_jeffreys_fit_rejects_survival_response():
    with pytest.raises(InputError, match="this fit is binomial"):
        jeffreys_glm("Surv(days, status == 2) ~ x", make_outcome_table())
