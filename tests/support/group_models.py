"""A model whose predictions are its rows' group codes, for testing that the codes reach the predictor."""

import numpy as np
import pandas as pd

from designpriors.persistence.model import Model
from designpriors.prediction.coefficients import CoefficientPredictor


def make_model(design):
    """Return a model of `design` whose coefficients are zero."""
    predictor = CoefficientPredictor("identity", np.zeros((1, len(design.names))))
    return Model.from_design(design, "Test model", {"mode": predictor}, pd.DataFrame({"mode": [0.0]}), [])


def patch_predictor(monkeypatch):
    """Make every `CoefficientPredictor` predict each row's code in the last group term."""

    def predict_last_code(self, X, offset, level=None, group_codes=None):
        assert len(group_codes) == len(X)
        return group_codes[:, -1:].astype(float)

    monkeypatch.setattr(CoefficientPredictor, "predict", predict_last_code)
