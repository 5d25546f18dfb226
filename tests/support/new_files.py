"""Fit a model to a file as a study does, and predict a new file as `designpriors predict` does."""

from designpriors import load
from designpriors.cli.batch_prediction import predict_every_row
from designpriors.copula.cross_validated import CopulaRegressorCV
from designpriors.copula.formula_fit import CopulaFit
from designpriors.io.new_data import read_new_file
from designpriors.studies.user.prepare import validate_study
from designpriors.studies.user.settings import apply_study_defaults
from support.paths import SCHEMAS


def fit_study_model(path, formula, **settings):
    """Return the model that a study of the file would save, fitted with a negligible penalty."""
    study = apply_study_defaults({"file": str(path), "formula": formula, **settings}, SCHEMAS)
    design = validate_study(study, 1).design
    X, y, _ = design.make_observations()
    estimator = CopulaRegressorCV([1e-6], cv=2, copula="independent", marginal="normal").fit(X, y)
    CopulaFit(design, estimator).save(path.with_name("model.npz"))
    return load(path.with_name("model.npz"))


def read_for_model(model, path, unseen_levels="refuse", **settings):
    """Return the `NewData` of a file under the model's schema."""
    return read_new_file(
        path,
        settings,
        encoder=model.encoder,
        schema=model.schema,
        training_settings=model.reading,
        unseen_levels=unseen_levels,
    )


def predict_new_file(model, path, unseen_levels="refuse", **settings):
    """Return the predictions for a file, without intervals and indexed from 0."""
    new_data = read_for_model(model, path, unseen_levels, **settings)
    predictions = predict_every_row(model, new_data.table, new_data.rejection_reasons, None, (), unseen_levels)
    return predictions.reset_index(drop=True)
