"""The outputs of a small run of the Jeffreys studies. Each fixture is the path of one step's output."""

import pytest
from support.paper_studies import COHORT_SETTINGS, CONSTANTS_SETTINGS, MODEL_FIT_SETTINGS

from designpriors.studies.jeffreys import cohorts, constants, properties, prostate


@pytest.fixture(scope="session")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("jeffreys")


@pytest.fixture(scope="session")
def cohort_path(output_directory):
    path = output_directory / "cohort.json"
    cohorts.simulate_cohort(cohort=path, men=150, **COHORT_SETTINGS)
    return path


@pytest.fixture(scope="session")
def models_path(output_directory, cohort_path):
    path = output_directory / "models.csv"
    prostate.fit_models(data=cohort_path, records=path, batch="0-31", **MODEL_FIT_SETTINGS)
    return path


@pytest.fixture(scope="session")
def coefficients_path(output_directory, cohort_path, models_path):
    path = output_directory / "coefficients.csv"
    prostate.fit_coefficients(data=cohort_path, models=[models_path], records=path, cohort="simulated", seed=1)
    return path


@pytest.fixture(scope="session")
def constants_path(output_directory):
    path = output_directory / "constants.csv"
    constants.sample_constants(records=path, batch="0-2", **CONSTANTS_SETTINGS)
    return path


@pytest.fixture(scope="session")
def checks_path(output_directory):
    path = output_directory / "checks.csv"
    shapes_path = output_directory / "shapes.npz"
    properties.check_properties(records=path, shapes=shapes_path, seed=1, covariate=[-1.0, 0.2, 1.5], points=21)
    return path
