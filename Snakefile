# Reproduce both papers: `snakemake --cores all`. docs/pipeline.md lists the targets and the settings.

from copy import deepcopy
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# The settings from --configfile and --config, before the defaults join them.
USER_CONFIG = deepcopy(config)


configfile: Path(workflow.basedir, "config", "config.yaml")


report: "workflow/report/overview.rst"


# The helpers. Each file may use the names that earlier ones define.
include: "workflow/common/settings.smk"
include: "workflow/common/run_state.smk"
include: "workflow/common/steps.smk"
include: "workflow/common/outputs.smk"
include: "workflow/common/comparisons.smk"
include: "workflow/common/availability.smk"
include: "workflow/common/realdata.smk"
include: "workflow/common/user_studies.smk"
include: "workflow/common/simulations.smk"
include: "workflow/common/archive.smk"


# The rule files do not depend on the order of inclusion.
for rule_file in sorted(Path(workflow.basedir, "workflow", "rules").rglob("*.smk")):

    include: rule_file


rule all:
    """Both papers, the report and the user's studies."""
    default_target: True
    input:
        REPORT,
        select_outputs("copula", "jeffreys", "claims", "studies"),


rule papers:
    """The tables, figures and claims of both papers, which `publish` always copies."""
    input:
        select_outputs("copula", "jeffreys", "claims"),


rule copula:
    input:
        select_outputs("copula"),


rule jeffreys:
    input:
        select_outputs("jeffreys"),


rule claims:
    input:
        select_outputs("claims"),


rule report:
    input:
        REPORT,
