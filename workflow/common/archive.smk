# The contents of the archive. The user's `studies` hold private data, and never enter it.

ARCHIVE = f"{RESULTS}/archive.zip"
PAPER_TARGETS = ("all", "papers", "copula", "jeffreys", "claims", "report")


def list_archived_outputs(wildcards):
    """Return the pages of the simulations and of the other requested targets. If there is none, return the papers'."""
    if STUDIES:
        print_at_exit([f"The archive omits the studies of your own data: {', '.join(STUDIES)}."])
    files = list(SIMULATION_REPORTS)
    if is_target_requested("realdata"):
        files.append(f"{RESULTS}/realdata/report.html")
    if not files or any(map(is_target_requested, PAPER_TARGETS)):
        files.append(REPORT)
    return files


def describe_archive_contents():
    """Return the arguments of write_archive that depend on the job graph, which must be complete."""
    rules_by_file = get_upstream_outputs("write_archive")
    downloads = f"{RESULTS}/downloads/"
    work_prefixes = (f"{WORK}/", downloads)
    # The papers' page would check the downloads, and a simulation's replicates.csv would plan its fits again.
    regenerated = {
        file: rule_name
        for file, rule_name in rules_by_file.items()
        if not file.startswith(work_prefixes) and rule_name not in ("write_report", "collect_simulation")
    }
    return {
        "files": [file for file in rules_by_file if not file.startswith(downloads)],
        "regenerated_files": list(regenerated),
        "regenerating_rules": sorted(set(regenerated.values())),
    }


def get_archived_settings():
    """Return the config, with only the used entries of the catalogue that are local files or differ from the default."""
    used_sources = {*PAPER_SOURCES, *(name for study in SIMULATIONS.values() for name in list_catalogue_names(study))}
    if is_target_requested("realdata"):
        used_sources.update(REALDATA_SOURCES)
    sources = [
        name for name in sorted(used_sources) if "path" in SOURCES[name] or SOURCES[name] != DEFAULT_SOURCES.get(name)
    ]
    settings = get_public_settings(sources) | {"simulations": config["simulations"], "studies": None}
    return settings if is_target_requested("realdata") else omit_keys(settings, "realdata")
