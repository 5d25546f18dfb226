import pytest
from scipy import special

from designpriors.studies.copula.formulas import check_formulas
from designpriors.studies.records import read_records


@pytest.fixture(scope="module")
def measurements(tmp_path_factory):
    path = tmp_path_factory.mktemp("formulas") / "measurements.csv"
    check_formulas(records=path)
    return read_records(path).iloc[0]


def test_lgc_and_corrected_ltc_densities_integrate_to_one(measurements):
    assert measurements[["lgc_mass", "ltc_mass_corrected"]].tolist() == pytest.approx([1, 1], abs=1e-7)


def test_printed_ltc_integral_equals_factor_from_sign_error(measurements):
    assert measurements["ltc_mass"] == pytest.approx((special.gamma(5.5) / special.gamma(5)) ** 4)


def test_only_corrected_gradient_matches_finite_differences(measurements):
    assert measurements["gradient_error_corrected"] < 1e-7
    assert measurements["gradient_error"] > 0.01
