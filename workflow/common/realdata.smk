# The comparisons and outputs of the target realdata, and the data sets that are available for it.

from concurrent.futures import ThreadPoolExecutor

from designpriors.studies.realdata import settings as realdata
from designpriors.studies.step import ERROR_PREFIX

MAX_CONCURRENT_DOWNLOADS = 8

REALDATA = config["realdata"]
REALDATA_TIERS = realdata.get_tiers(config)
REALDATA_SOURCES = realdata.get_selected_datasets(config)
# The files of records of each tier and data set.
REALDATA_FITS = {
    (tier_name, source): register_comparison(
        realdata.get_comparison_name(tier_name, source),
        splits=tier.splits,
        batch_size=tier.splits,
        methods=tier.methods,
        folds=REALDATA["folds"],
    )
    for tier_name, tier in REALDATA_TIERS.items()
    for source in tier.sets
}
REALDATA_TABLES = {
    name: table_files(f"realdata/{name}") for name in ("summary", "pairwise", "errors", "coverage", "times", "sets")
}
REALDATA_FIGURES = {name: figure_files(f"realdata/{name}") for name in ("ratios", "error_against_time")}
# In the order of the report.
REALDATA_FILES = [
    file
    for name in ("summary", "pairwise", "ratios", "error_against_time", "coverage", "errors", "times", "sets")
    for file in (REALDATA_TABLES | REALDATA_FIGURES)[name]
]


@cache
def find_unavailable_realdata():
    """Download the data sets in parallel, and return the error of each one that is unavailable."""
    owners = list(dict.fromkeys(map(get_download_owner, REALDATA_SOURCES)))
    with ThreadPoolExecutor(MAX_CONCURRENT_DOWNLOADS) as pool:
        errors_by_owner = dict(zip(owners, pool.map(try_download, owners)))
    errors = {source: errors_by_owner[get_download_owner(source)] for source in REALDATA_SOURCES}
    return {source: error for source, error in errors.items() if error}


@cache
def report_omitted_realdata():
    """Return a message that lists the unavailable data sets, or "", and print it at exit. Exit if none is available."""
    errors = find_unavailable_realdata()
    if not errors:
        return ""
    first_error = next(iter(errors.values()))
    message = f"Left out of realdata: {', '.join(errors)}. {first_error}"
    if len(errors) == len(REALDATA_SOURCES):
        sys.exit(f"{ERROR_PREFIX}{message}")
    print_at_exit([message])
    return message


def get_available_realdata_fits():
    """Return the entries of REALDATA_FITS whose data set is available."""
    report_omitted_realdata()
    unavailable = find_unavailable_realdata()
    return {(tier, source): files for (tier, source), files in REALDATA_FITS.items() if source not in unavailable}


def describe_realdata_comparisons(wildcards):
    """Return the tier, data set, family and number of record files of each available comparison."""
    return [
        [tier, source, SOURCES[source]["family"], len(files)]
        for (tier, source), files in get_available_realdata_fits().items()
    ]


def get_earlier_realdata_checksums(wildcards):
    """Return the checksums of an earlier run's outputs. Declaring those as inputs would schedule that long study."""
    files = [Path(file) for file in REALDATA_FILES if file.endswith((".json", ".png"))]
    if is_target_requested("realdata") or not all(file.exists() for file in files):
        return {}
    return {file.as_posix(): compute_checksum(file)[:12] for file in files}
