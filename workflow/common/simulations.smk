# The simulation studies: their settings, and the jobs that each one needs.
#
# A study is planned only when a target needs its fits, because that imports the user's functions and reads every record.

from designpriors.studies.comparison.method_hash import find_import_closure
from designpriors.studies.config import PUBLISHED_SIMULATIONS_FILE, read_yaml, resolve_simulations
from designpriors.studies.simulations.jobs import StudyProtocol, compute_design_digest
from designpriors.studies.simulations.planning import plan_study
from designpriors.studies.simulations.settings import list_catalogue_names
from designpriors.studies.simulations.user_functions import check_signatures

SIMULATIONS = resolve_simulations(config, SCHEMA_DIRECTORY)
SIMULATION_WORK = f"{WORK}/simulations/{{simulation}}"
SIMULATION_RESULTS = f"{RESULTS}/simulations/{{simulation}}"
SIMULATION_REPORTS = expand(f"{SIMULATION_RESULTS}/report.html", simulation=list(SIMULATIONS))


wildcard_constraints:
    simulation="|".join(SIMULATIONS) or "(?!)",
    job="[0-9a-f]+",


def list_simulation_reports(wildcards):
    if not SIMULATIONS:
        sys.exit(
            f"{ERROR_PREFIX}The config has no `simulations`. Give a file that has, such as "
            f"--configfile {PUBLISHED_SIMULATIONS_FILE.as_posix()}."
        )
    return SIMULATION_REPORTS


def select_published_simulations():
    """Return the config's entries of the snapshot's studies if it has all of them unchanged, and otherwise none."""
    entries = read_yaml(Path(workflow.basedir, PUBLISHED_SIMULATIONS_FILE))["simulations"]
    return entries if all((config["simulations"] or {}).get(name) == entry for name, entry in entries.items()) else {}


def list_published_simulation_files():
    stems = [f"simulations/{name}" for name in select_published_simulations()]
    summaries = [file for stem in stems for file in table_files(f"{stem}/summary")]
    return summaries + [f"{RESULTS}/{stem}/{name}" for stem in stems for name in ("tables", "figures")]


def get_simulation_setting(key):
    """Return a function of the wildcards that gives the study's setting `key`."""
    return lambda wildcards: SIMULATIONS[wildcards.simulation][key]


def get_presented_settings(wildcards):
    """Return the study's settings that its tables and figures can depend on."""
    return omit_keys(SIMULATIONS[wildcards.simulation], "batch_size")


def get_job_directory(wildcards):
    return f"{SIMULATION_WORK}/jobs".format(simulation=wildcards.simulation)


def describe_design_sources(wildcards):
    """Return the preparation settings and the receipts of each data set whose features the study uses."""
    return {
        source: {"entry": get_preparation_settings(source), "receipts": list_receipt_files(source)}
        for source in list_catalogue_names(SIMULATIONS[wildcards.simulation])
    }


@cache
def compute_design_digests(study_name):
    sources = list_catalogue_names(SIMULATIONS[study_name])
    return {
        source: compute_design_digest(get_preparation_settings(source) | {"synthetic": IS_SYNTHETIC})
        for source in sources
    }


@cache
def plan_simulation(study_name):
    """Return the study's plan. Its job files are written here, since a cluster job cannot repeat the planning."""
    study = SIMULATIONS[study_name]
    protocol = StudyProtocol(
        **select_keys(study, "generator", "family", "folds", "level"), **select_keys(config, "seed", "n_rates")
    )
    work_directory = Path(SIMULATION_WORK.format(simulation=study_name))
    try:
        if is_submitting_process():
            check_signatures(study_name, study)
        plan = plan_study(
            study, protocol, compute_design_digests(study_name), work_directory / "records", get_core_count()
        )
        if is_submitting_process() and will_execute_jobs():
            plan.write_job_files(work_directory / "jobs")
    except InputError as error:
        sys.exit(f"{ERROR_PREFIX}{error}")
    return plan


def list_simulation_records(wildcards):
    """Return the named inputs of collect_simulation."""
    jobs = list(plan_simulation(wildcards.simulation).jobs)
    scored_jobs = jobs if SIMULATIONS[wildcards.simulation]["metrics"] else []
    return {
        "records": expand(rules.fit_simulation.output.records, simulation=wildcards.simulation, job=jobs),
        "scores": expand(rules.score_simulation.output.scores, simulation=wildcards.simulation, job=scored_jobs),
    }


def get_method_keys(wildcards):
    labels = [method["label"] for method in SIMULATIONS[wildcards.simulation]["methods"]]
    return dict(zip(labels, plan_simulation(wildcards.simulation).method_keys))


def get_metric_functions(wildcards):
    return {name: metric["function"] for name, metric in SIMULATIONS[wildcards.simulation]["metrics"].items()}


def compute_metric_code_hash(wildcards):
    return find_import_closure(*get_metric_functions(wildcards).values()).digest
