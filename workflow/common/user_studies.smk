# The user's studies: their validated settings, and the jobs that each one needs.
#
# Each fit has its own job, except in a small study, where starting a job costs about as much as a fit. There the copula
# priors run in one job, and so do the two analyses under Jeffreys's prior. An estimator, whose cost is unknown, always
# has its own job.

from designpriors.studies.step import ERROR_PREFIX
from designpriors.studies.user.settings import (
    JEFFREYS_SETTINGS,
    apply_study_defaults,
    check_jeffreys_settings,
    compute_file_checksum,
    get_data_path,
    get_batch_size,
    get_job_priority,
    get_selected_methods,
    is_small_study,
)

STUDIES = {name: apply_study_defaults(study, SCHEMA_DIRECTORY) for name, study in (config.get("studies") or {}).items()}
STUDY_CHECKSUMS = {}
STUDY_WORK = f"{WORK}/studies/{{study_name}}"
STUDY_RESULTS = f"{RESULTS}/studies/{{study_name}}"
MAX_SERIAL_SELECTION_TERMS = 11

for study_name, study in STUDIES.items():
    try:
        STUDY_CHECKSUMS[study_name] = compute_file_checksum(study)
        study_methods = get_selected_methods(study, config["methods"])
    except InputError as error:
        sys.exit(f"{ERROR_PREFIX}{error}")
    # The number of splits is known only after the file is read, so list_study_inputs names the batches.
    register_comparison(
        f"user_{study_name}", splits=0, batch_size=1, folds=study["folds"], methods=study_methods, record_details=True
    )
    register_outputs("studies", [f"{RESULTS}/studies/{study_name}/report.html"])


wildcard_constraints:
    study_name=r"[\w-]+",


def select_study_settings(*keys):
    """Return a function of the wildcards that gives the study's settings for those of `keys` that it has."""
    return lambda wildcards: {key: value for key, value in STUDIES[wildcards.study_name].items() if key in keys}


def get_study_comparison(wildcards):
    return COMPARISONS[f"user_{wildcards.study_name}"]


def get_study_protocol(wildcards):
    return get_study_comparison(wildcards).protocol


def get_study_method(wildcards):
    return get_study_comparison(wildcards).methods[wildcards.method]


def list_study_methods(wildcards):
    return list(get_study_comparison(wildcards).methods.values())


def list_study_batches(wildcards):
    plan = load_study_plan(wildcards.study_name)
    return make_batch_names(plan["split_count"], get_batch_size(STUDIES[wildcards.study_name], plan))


def describe_study_source(study_name):
    """Return everything that the outputs of prepare_study depend on."""
    return {
        "study": omit_keys(STUDIES[study_name], *JEFFREYS_SETTINGS, "methods", "batch_size"),
        "seed": config["seed"],
        "sha256": STUDY_CHECKSUMS[study_name],
        "code": compute_step_hash("user.prepare:prepare_study"),
    }


@cache
def load_study_plan(study_name):
    """Return the study's plan, which says which analyses apply, from the last run if that is current or from the data.

    A checkpoint would avoid reading the data twice, but Snakemake loses grouped cluster jobs after a checkpoint.
    """
    plan_file = Path(STUDY_WORK.format(study_name=study_name), "plan.json")
    plan = json.loads(plan_file.read_bytes()) if plan_file.exists() else {}
    source = describe_study_source(study_name)
    try:
        if plan.get("source") != source:
            # This import takes over a second, and most runs do not need it.
            from designpriors.studies.user.prepare import validate_study

            plan = validate_study(source["study"], source["seed"]).plan
        check_jeffreys_settings(STUDIES[study_name], plan)
    except InputError as error:
        # Snakemake would print a traceback for any other exception from an input function.
        sys.exit(f"{ERROR_PREFIX}{error}")
    return plan


def list_study_inputs(wildcards):
    """Return the named inputs of the study's report, which depend on its plan."""
    study_name = wildcards.study_name
    plan = load_study_plan(study_name)
    work_directory = STUDY_WORK.format(study_name=study_name)
    inputs = {"plan": f"{work_directory}/plan.json", "prepared": f"{work_directory}/design.pickle"}
    if plan["comparison_skip_reason"] is None:
        inputs["dataset"] = dataset_file(f"user_{study_name}")
        inputs["fits"] = list_study_fits(wildcards)
        inputs["splits"] = list_split_files(f"user_{study_name}", lambda method: list_study_batches(wildcards)[1:])
    if plan["is_binomial"]:
        directory = f"{work_directory}/grouped" if is_small_study(plan) else work_directory
        inputs["posterior"] = f"{directory}/posterior.npz"
        inputs["selection"] = f"{directory}/selection.npz"
    return inputs


def list_study_fits(wildcards):
    """Return the outputs of the jobs that fit the study's methods to all rows and to the first batch of splits."""
    work_directory = STUDY_WORK.format(study_name=wildcards.study_name)
    is_small = is_small_study(load_study_plan(wildcards.study_name))
    paths = [
        "grouped/priors" if is_small and "copula" in method else f"methods/{stem}.npz"
        for stem, method in get_study_comparison(wildcards).methods.items()
    ]
    return [f"{work_directory}/{path}" for path in dict.fromkeys(paths)]


def get_selection_threads(wildcards):
    """Use several threads only if there are enough models to pay for starting the workers."""
    return 4 if len(load_study_plan(wildcards.study_name)["terms"]) > MAX_SERIAL_SELECTION_TERMS else 1


def estimate_fit_memory(wildcards, input):
    """Estimate in MB the memory of a job that reads the prepared data."""
    return 2000 + int(30 * input.size_mb)


def estimate_preparation_memory(wildcards):
    """Estimate in MB the memory of the job that reads the study's file."""
    return 1000 + int(30e-6 * get_data_path(STUDIES[wildcards.study_name]).stat().st_size)
