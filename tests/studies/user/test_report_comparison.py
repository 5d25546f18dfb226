"""The report's sections on a comparison: the definitions of the priors, unconverged fits and long tables."""

import numpy as np
import pandas as pd
import pytest
from support.comparison_data import LGC, make_random_roles
from support.user_studies import find_exhibit, round_trip_result

from designpriors import CopulaRegressorCV
from designpriors.formulas.design import build_design
from designpriors.studies.comparison.dataset import Dataset
from designpriors.studies.comparison.fit import FitProtocol, evaluate_split
from designpriors.studies.comparison.fit_records import separate_problems
from designpriors.studies.comparison.summary import append_null_model_records
from designpriors.studies.user.comparison_results import ComparisonResults
from designpriors.studies.user.fit_methods import extract_coefficient_path, extract_validation_curve
from designpriors.studies.user.plan import StudyDesigns
from designpriors.studies.user.report_comparison import describe_comparison, describe_copula_priors
from designpriors.studies.user.report_predictors import MAX_COLLAPSED_TABLE_ROWS, describe_predictors
from designpriors.studies.user.section import Section


@pytest.mark.parametrize(
    ("methods", "expected"),
    [
        (
            [{"label": "LGC (paper)", "copula": "gauss"}, {"label": "LGC (default)", "copula": "gauss"}],
            ["LGC is a Gauss copula over Laplace marginals."],
        ),
        ([{"label": "Mine", "copula": "t", "marginal": "normal"}], ["Mine is a t copula over normal marginals."]),
        (
            [{"label": "Prior (a)", "copula": "gauss"}, {"label": "Prior (b)", "copula": "independent"}],
            ["Prior (a) is a Gauss copula over Laplace marginals."],
        ),
        ([{"label": "LGC", "estimator": "sklearn.linear_model.Ridge"}], []),
    ],
)
def test_priors_are_defined_by_settings_and_not_by_label(methods, expected):
    assert describe_copula_priors(methods) == expected


@pytest.fixture(scope="module")
def section(tmp_path_factory):
    """A section on one prior that did not converge on split 1 or on all rows. Only x49 of 50 features has an effect."""
    directory = tmp_path_factory.mktemp("report")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 50)) * np.r_[np.ones(49), 1e6]
    y = X[:, -1] / 1e6 + rng.normal(size=200)
    data = Dataset(X=X, y=y, names=[f"x{j}" for j in range(50)], roles=make_random_roles(200, 2))
    protocol = FitProtocol(seed=0, folds=2, n_rates=5, record_details=True)
    records = pd.DataFrame([evaluate_split(data, split, LGC, protocol) for split in range(2)])
    records, problems = separate_problems(records.assign(method="LGC", converged=[True, False]))
    model = CopulaRegressorCV(n_rates=5, cv=2).fit(X, y)
    full_fit = {
        "converged": False,
        "coefficients": np.append(0, model.coef_),
        "path": extract_coefficient_path(model),
        "validation_curve": extract_validation_curve(model),
    }
    comparison = ComparisonResults(
        data=data,
        methods=[LGC],
        records=append_null_model_records(records, data),
        problems=problems,
        full_fits={"LGC": round_trip_result(directory, full_fit)},
    )

    section = Section("Part", directory, directory)
    plan = {"is_binomial": False, "split_description": "", "response": "y", "group_terms": []}
    describe_comparison(section, comparison, plan, fold_count=2, has_offset=False)
    design = build_design("y ~ .", pd.DataFrame(X, columns=data.names).assign(y=y))
    describe_predictors(section, comparison, StudyDesigns(design=design, contrast_design=design))
    return section


def test_unconverged_fits_are_flagged_in_warnings_and_tables(section):
    assert section.warnings == ["Some fits of LGC did not converge. The tables mark them."]
    errors = find_exhibit(section, "Test error")
    assert (errors.header[-1], errors.rows[0][-1]) == ("Fits not converged", "1")
    assert find_exhibit(section, "Coefficients by method").header[1] == "LGC (not converged)"


def test_long_table_prints_largest_standardized_coefficients_and_saves_all(section):
    coefficients = find_exhibit(section, "Coefficients by method")
    assert len(coefficients.rows) == 1 + MAX_COLLAPSED_TABLE_ROWS
    assert coefficients.rows[-1][0] == "x49"
    assert len(pd.read_csv(section.tables_directory / "coefficients.csv")) == 51
