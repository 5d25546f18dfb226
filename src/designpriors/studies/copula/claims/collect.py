"""The step that judges every claim of the copula paper."""

from pathlib import Path

from designpriors.studies.claims import write_claims
from designpriors.studies.comparison.fit_records import read_fits
from designpriors.studies.comparison.methods import Method
from designpriors.studies.copula.claims.colon import ColonFiles, judge_colon_claims
from designpriors.studies.copula.claims.diabetes import judge_diabetes_claims
from designpriors.studies.copula.claims.energy import EnergyFiles, judge_energy_claims
from designpriors.studies.copula.claims.simulation import judge_simulation_claims
from designpriors.studies.copula.claims.theory import judge_theory_claims
from designpriors.studies.copula.designs import Scenario


def judge_all_claims(
    *,
    special_cases: Path,
    formulas: Path,
    simulated: list[Path],
    diabetes_data: Path,
    diabetes_splits: list[Path],
    colon: list[Path],
    energy: list[Path],
    claims: Path,
    methods: list[Method],
    scenarios: dict[str, Scenario],
    genes: int,
) -> None:
    """Judge the claims of all studies. A method that is skipped or fails in one study is excluded from all of them.

    Parameters
    ----------
    special_cases, formulas : Path
        The measurements of the special cases and of the printed equations.
    simulated : list of Path
        The records of the simulation's fits.
    diabetes_data : Path
        The prepared diabetes data.
    diabetes_splits : list of Path
        The records of the fits to the diabetes data.
    colon : list of Path
        The prepared colon data, followed by the records of the fits. Empty if the run lacks the real data.
    energy : list of Path
        The fields of `EnergyFiles`, in order. Empty if the run lacks the real data.
    claims : Path
        The output JSON file.
    methods : list of Method
        The config's methods.
    scenarios : dict of str to Scenario
        The simulation's scenarios, by name.
    genes : int
        The number of colon genes that screening selects.
    """
    colon_files = ColonFiles(dataset=colon[0], fit_records=colon[1:]) if colon else None
    energy_files = EnergyFiles(*energy) if energy else None

    record_paths = [*simulated, *diabetes_splits]
    if colon_files is not None:
        record_paths += colon_files.fit_records
    if energy_files is not None:
        record_paths.append(energy_files.block_errors)
    _, problems = read_fits(record_paths)
    excluded_labels = set(problems["method"])
    fitted_methods = [method for method in methods if method["label"] not in excluded_labels]

    all_claims = [
        *judge_theory_claims(special_cases, formulas),
        *judge_simulation_claims(simulated, scenarios, fitted_methods),
        *judge_diabetes_claims(diabetes_data, diabetes_splits, fitted_methods),
        *judge_colon_claims(colon_files, fitted_methods, genes),
        *judge_energy_claims(energy_files, fitted_methods),
    ]
    write_claims(claims, all_claims)
