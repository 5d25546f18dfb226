"""A real and a simulated prostate cohort. They substitute for the paper's 968 men, whose data are not public."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd
from scipy import special

from designpriors.studies.data.readers import read_prostate
from designpriors.studies.data.receipts import SYNTHETIC_NOTE, read_receipt
from designpriors.studies.seeds import generator

# The first level of each factor is its reference level.
_GLEASON_LEVELS = np.array(["GS6", "GS7", "GS8H"])
_STAGE_LEVELS = np.array(["T1c-T2a", "T2b", "T2c"])


class CovariateDistributions(TypedDict):
    """The config's `jeffreys.simulated.covariates`."""

    age: dict[str, float]
    """The `mean` and `sd` of a normal distribution."""
    log_psa: dict[str, float]
    """The `mean` and `sd` of a normal distribution."""
    ppb: dict[str, float]
    """The shapes `a` and `b` of the beta distribution of the fraction of positive biopsies."""
    gleason: list[float]
    """The relative frequency of each level."""
    stage: list[float]
    """The relative frequency of each level."""


class TrueCoefficients(TypedDict):
    """The config's `jeffreys.simulated.coefficients`. A factor has one per level other than its reference level."""

    intercept: float
    age: float
    log_psa: float
    ppb: float
    gleason: list[float]
    stage: list[float]


@dataclass(frozen=True)
class Cohort:
    """The data of a prostate study, with the text that describes them."""

    label: str
    """The cohort's name in titles and captions."""
    note: str
    """A table note on the origin of the data."""
    data: pd.DataFrame
    """One row per man. The binary response is `spread`, and every other column is a candidate term."""

    def save(self, path: Path) -> None:
        """Write the cohort as JSON."""
        path.write_text(json.dumps([self.label, self.note, self.data.to_dict("list")]), encoding="utf-8")


def load_cohort(path: Path) -> Cohort:
    """Read a file that `Cohort.save` wrote."""
    label, note, columns = json.loads(path.read_bytes())
    return Cohort(label, note, pd.DataFrame(columns))


def prepare_real_cohort(download: Path, cohort: Path) -> None:
    """Save the complete cases of Cata et al. (2011) to `cohort`. `download` is the receipt of the data file."""
    receipt = read_receipt(download)
    raw_data = read_prostate(receipt.path)
    complete_cases = raw_data[["OrganConfined", "Age", "PreopPSA", "bGS", "T.Stage", "PVol"]].dropna()
    data = pd.DataFrame(
        {
            "spread": 1 - complete_cases["OrganConfined"].astype(int),
            "age": complete_cases["Age"],
            "log_psa": np.log(complete_cases["PreopPSA"]),
            "volume": complete_cases["PVol"],
            "gleason": complete_cases["bGS"].map("group {:.0f}".format),
            "stage": complete_cases["T.Stage"].map("group {:.0f}".format),
        }
    )
    if receipt.synthetic:
        label = f"{len(data)} synthetic rows"
        note = SYNTHETIC_NOTE
    else:
        label = f"{len(data)} men of Cata et al. (2011)"
        note = (
            f"The paper's cohort is not public. These are the {len(data)} of {len(raw_data)} men of Cata et al. (2011) "
            "with complete data. The event is disease that is not confined to the prostate."
        )
    Cohort(label, note, data).save(cohort)


def simulate_cohort(
    cohort: Path, seed: int, men: int, covariates: CovariateDistributions, coefficients: TrueCoefficients
) -> None:
    """Draw independent covariates, and responses from a logistic model.

    Parameters
    ----------
    cohort : Path
        The output JSON file.
    seed : int
        The config's seed.
    men : int
        The number of rows.
    covariates : CovariateDistributions
        The distribution of each covariate.
    coefficients : TrueCoefficients
        The coefficients of the logistic model.
    """
    rng = generator(seed, "jeffreys cohort")
    gleason_codes = rng.choice(len(_GLEASON_LEVELS), men, p=_normalize_weights(covariates["gleason"]))
    stage_codes = rng.choice(len(_STAGE_LEVELS), men, p=_normalize_weights(covariates["stage"]))
    data = pd.DataFrame(
        {
            "age": rng.normal(covariates["age"]["mean"], covariates["age"]["sd"], men),
            "log_psa": rng.normal(covariates["log_psa"]["mean"], covariates["log_psa"]["sd"], men),
            "ppb": rng.beta(covariates["ppb"]["a"], covariates["ppb"]["b"], men),
            "gleason": _GLEASON_LEVELS[gleason_codes],
            "stage": _STAGE_LEVELS[stage_codes],
        }
    )
    numeric_effects = (
        coefficients["age"] * data["age"]
        + coefficients["log_psa"] * data["log_psa"]
        + coefficients["ppb"] * data["ppb"]
    )
    gleason_effects = np.append(0, coefficients["gleason"])[gleason_codes]
    stage_effects = np.append(0, coefficients["stage"])[stage_codes]
    log_odds = coefficients["intercept"] + numeric_effects + (gleason_effects + stage_effects)
    data["spread"] = (rng.random(men) < special.expit(log_odds)).astype(int)
    note = (
        "SIMULATED: the paper's cohort is not public. The covariates' distributions and the coefficients are those of "
        "the config, which by default has the coefficients of the paper's Table 2 and none for age or stage."
    )
    Cohort(f"{men} simulated men", note, data).save(cohort)


def _normalize_weights(weights: list[float]) -> np.ndarray:
    return np.divide(weights, sum(weights))
