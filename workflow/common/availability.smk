# The catalogue of data sets, and which of them are available to this run.
#
# The outputs that need an unavailable data set are omitted from the job graph, so a missing file is downloaded while
# the graph is built. A checkpoint could do this, but Snakemake loses grouped cluster jobs after a checkpoint.

from functools import cache

from designpriors.studies.data.fetch import Source
from designpriors.studies.data.receipts import compute_checksum

SOURCES = config["data"]["sources"]
DOWNLOADS = {name: entry for name, entry in SOURCES.items() if "file" in entry}
PAPER_SOURCES = ("diabetes", "colon", "energy", "prostate")
DESCRIPTION_KEYS = ("field", "credit", "licence", "caveat")
IS_SYNTHETIC = config["data"]["synthetic"]
RETRY_SETTINGS = select_keys(config["data"], "retries", "timeout")


def get_download_owner(source):
    """Return the first data set with the same file as `source`. Only its job writes that file."""
    if IS_SYNTHETIC:
        return source
    file_name = SOURCES[source].get("file")
    return next((name for name, entry in DOWNLOADS.items() if entry["file"] == file_name), source)


def get_receipt_file(source):
    """Return the file that records the location and checksum of a verified download."""
    return f"{RESULTS}/downloads/{source}.json"


def list_receipt_files(*sources):
    """Return the receipts of those `sources` that are downloads."""
    return [get_receipt_file(get_download_owner(source)) for source in sources if source in DOWNLOADS]


def get_download_file(source):
    """Return the path at which the file of `source` is saved."""
    return f"{RESULTS}/downloads/{SOURCES[source]['file']}"


def get_source_description(source):
    """Return the part of a catalogue entry that tables print."""
    return {key: value for key, value in SOURCES[source].items() if key in DESCRIPTION_KEYS}


def get_preparation_settings(source):
    """Return the part of a catalogue entry that affects the results, with the checksum of a local file."""
    settings = omit_keys(SOURCES[source], *DESCRIPTION_KEYS, "url", "realdata")
    if "path" in settings:
        settings["sha256"] = compute_checksum(Path(settings["path"]).expanduser())
    return settings


@cache
def try_download(source):
    """Download `source` if necessary. Return None if it is available, and otherwise the reason and the remedy."""
    if IS_SYNTHETIC or config["require_data"] or source not in DOWNLOADS:
        return None
    path = Path(get_download_file(source))
    if not is_submitting_process():
        return None if path.exists() else "The submitting host could not download the data."
    if not will_execute_jobs():
        return None
    return Source(source, path, **select_keys(SOURCES[source], "url", "sha256")).get_download_error(**RETRY_SETTINGS)


@cache
def report_omitted_outputs(source):
    """If `source` is unavailable, return a message that lists the papers' omitted outputs, and print it at exit."""
    download_error = try_download(source)
    if download_error is None:
        return None
    stems = dict.fromkeys(Path(file).stem for file in list_paper_files(required_source=source))
    message = f"Left out: {', '.join([*stems, f'all findings on the {source} data'])}. {download_error}"
    if is_submitting_process():
        print_at_exit([message])
    return message


def is_dataset_available(source):
    """Call this only from input functions, so that a target downloads no more than it needs."""
    return report_omitted_outputs(source) is None


def list_available_receipts(wildcards):
    """Return the receipts of the papers' available downloads."""
    return list_receipt_files(*filter(is_dataset_available, PAPER_SOURCES))


def select_if_real(source, files):
    """Return `files`, or an empty list if `source` is unavailable or replaced by synthetic data."""
    return list(files) if is_dataset_available(source) and not IS_SYNTHETIC else []


def get_public_settings(sources):
    """Return the config without the user's studies and simulations, and with only `sources`, since all would not fit in a command."""
    return omit_keys(config, "studies", "simulations") | {
        "data": config["data"] | {"sources": select_keys(SOURCES, *sources)}
    }
