import pytest
from support.paper_studies import SCENARIOS, SMOKE_CONFIG

from designpriors.studies.copula.claims.simulation import judge_simulation_claims
from designpriors.studies.records import write_records


@pytest.mark.parametrize(
    ("mse_shift", "method_count", "expected_in_a", "expected_in_d"),
    [(-1, 7, True, True), (0, 7, False, True), (1, 7, False, False), (-1, 3, None, None)],
)
def test_verdicts_depend_only_on_paper_settings(tmp_path, mse_shift, method_count, expected_in_a, expected_in_d):
    """LGC with the default settings always has the lowest MSE here, which must not affect a verdict."""
    methods = SMOKE_CONFIG["methods"][:method_count]
    shift_by_label = {"LGC (paper)": mse_shift, "LGC (default)": -3}
    records = [
        {
            "scenario": scenario,
            "replicate": replicate,
            "method": method["label"],
            "nonzeros": 3,
            "true_kept": 3,
            "mse": 9 + shift_by_label.get(method["label"], 0) + 0.1 * (-1) ** (replicate + method_index),
        }
        for scenario in "abcd"
        for replicate in range(20)
        for method_index, method in enumerate(methods)
    ]
    write_records(tmp_path / "fits.csv", records)
    claims = judge_simulation_claims([tmp_path / "fits.csv"], SCENARIOS, methods)
    holds_by_prefix = {claim.statement[:20]: claim.holds for claim in claims}
    assert holds_by_prefix["In scenario (a), LGC"] == expected_in_a
    assert holds_by_prefix["In scenario (d), LGC"] == expected_in_d
