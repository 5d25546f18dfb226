import pandas as pd

from designpriors.studies.copula import tables as copula_tables
from designpriors.studies.copula.claims import theory
from designpriors.studies.jeffreys.claims import judge_theory_claims
from designpriors.studies.records import write_records


def test_errors_below_the_rounding_bound_print_identically(tmp_path):
    def render_text(error):
        names = dict.fromkeys(["copula", "marginal", "quantity", "reference", "where", "statement", "side"], "-")
        priors = ["Lasso", "Ridge", "Elastic net", "g-prior", "LGC with Σ = I"]
        write_records(tmp_path / "cases", [names | {"prior": prior, "difference": error} for prior in priors])
        formulas = dict.fromkeys(["lgc_mass", "ltc_mass", "ltc_mass_corrected", "t_log_copula"], 1 + error)
        formulas |= dict.fromkeys(["gradient_error", "gradient_error_corrected", "penalty_falls"], error)
        write_records(tmp_path / "formulas", [formulas])
        copula_tables.write_priors_table(records=tmp_path / "cases", table=[tmp_path / "table.md"])
        claims = list(theory.judge_theory_claims(tmp_path / "cases", tmp_path / "formulas"))
        claims += judge_theory_claims(pd.DataFrame([names | {"value": -error, "limit": 1e-6, "holds": True}]))
        return "\n".join([(tmp_path / "table.md").read_text(encoding="utf-8"), *(claim.ours for claim in claims)])

    assert render_text(1e-10) == render_text(9e-11) == render_text(2e-9) == render_text(0.0)
    assert render_text(1e-10).count("< 1e−8") == render_text(3e-5).count("3e−05") == 12
