"""Rebuild a predictor from its record in a saved model."""

from designpriors._utils.validation import check_choice
from designpriors.prediction.base import Predictor, PredictorRecord
from designpriors.prediction.coefficients import CoefficientPredictor
from designpriors.prediction.draws import DrawsPredictor
from designpriors.prediction.mixture import MixturePredictor

_PREDICTOR_CLASSES: dict[str, type[Predictor]] = {
    CoefficientPredictor.kind: CoefficientPredictor,
    DrawsPredictor.kind: DrawsPredictor,
    MixturePredictor.kind: MixturePredictor,
}


def read_predictor(record: PredictorRecord) -> Predictor:
    """Return the predictor of the class that the record's `kind` names."""
    check_choice("kind", record["kind"], tuple(_PREDICTOR_CLASSES))
    return _PREDICTOR_CLASSES[record["kind"]].from_record(record)
