# The validated config, and the directories that it determines.

from snakemake.utils import update_config

from designpriors.errors import InputError
from designpriors.studies.config import check_config, load_default_config

SCHEMA_DIRECTORY = Path(workflow.basedir, "workflow", "schemas")

# Merging into the defaults gives the keys, and so the params, one order whatever their order in the user's file.
merged_config = load_default_config(Path(workflow.basedir))
DEFAULT_SOURCES = deepcopy(merged_config["data"]["sources"])
# A profile can only give --config, which would override the user's files. So its settings come under one key.
update_config(merged_config, USER_CONFIG.pop("profile_defaults", {}))
update_config(merged_config, USER_CONFIG)
config.clear()
config.update(merged_config)

try:
    check_config(config, SCHEMA_DIRECTORY)
except InputError as error:
    raise WorkflowError(str(error)) from None

# The directory of all outputs, that of the intermediate files, and the report's file.
RESULTS = Path(config["results_dir"]).as_posix()
WORK = f"{RESULTS}/work"
REPORT = f"{RESULTS}/report.html"


def select_keys(settings, *keys):
    """Return the entries of `settings` for `keys`, so that a change to any other entry does not rerun the step."""
    return {key: settings[key] for key in keys}


def omit_keys(settings, *keys):
    """Return the entries of `settings` other than those for `keys`."""
    return {key: value for key, value in settings.items() if key not in keys}
