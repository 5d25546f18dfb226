# The claims table, the report, the published snapshot and the messages that end a run.

import time

from designpriors.studies.report import run_summary

register_outputs("claims", table_files("claims"))

CLAIM_FILES = [f"{WORK}/claims/copula.json", f"{WORK}/jeffreys/claims.json"]
START_TIME = time.time()


rule tabulate_claims:
    input:
        claims=CLAIM_FILES,
    output:
        table=table_files("claims"),
    log:
        get_log_file("tabulate_claims"),
    benchmark:
        get_benchmark_file("tabulate_claims")
    localrule: True
    resources:
        **get_resources(),
    params:
        **step("report.claims_table:tabulate_claims", synthetic=IS_SYNTHETIC),
    shell:
        STEP


rule write_report:
    input:
        claims=CLAIM_FILES,
        claims_table=table_files("claims"),
        copula=select_outputs("copula"),
        jeffreys=select_outputs("jeffreys"),
        realdata=lambda wildcards: REALDATA_FILES if is_target_requested("realdata") else [],
        receipts=list_available_receipts,
    output:
        report=REPORT,
    log:
        get_log_file("write_report"),
    benchmark:
        get_benchmark_file("write_report")
    localrule: True
    resources:
        **get_resources(),
    params:
        **step(
            "report.page:write_report",
            settings=omit_keys(get_public_settings(PAPER_SOURCES), "realdata"),
            earlier_realdata=get_earlier_realdata_checksums,
            left_out=lambda wildcards: list(filter(None, map(report_omitted_outputs, PAPER_SOURCES))),
        ),
    shell:
        STEP


# This rule has no inputs, so that stale or missing results are an error and are not rebuilt. It has no benchmark,
# because that file would mark it as up to date.
rule publish:
    """Copy the results to the committed snapshot."""
    log:
        get_log_file("publish"),
    localrule: True
    resources:
        **get_resources(),
    params:
        **step(
            "report.publish:publish_results",
            files=lambda wildcards: list_paper_files(),
            parts=lambda wildcards: {"realdata": REALDATA_FILES, "simulations": list_published_simulation_files()},
            receipts=list_receipt_files(*PAPER_SOURCES),
            settings=get_public_settings(name for name, entry in SOURCES.items() if entry != DEFAULT_SOURCES.get(name))
            | {"simulations": select_published_simulations()},
            home=workflow.basedir,
        ),
    shell:
        STEP


onsuccess:
    requested_files = get_job_graph_outputs()
    if not IS_SYNTHETIC:
        # Run times differ on every run, so their table is not compared.
        published_files = [
            *list_paper_files(),
            *(file for file in REALDATA_FILES if file not in REALDATA_TABLES["times"]),
            *list_published_simulation_files(),
        ]
        print_at_exit(
            run_summary.describe_changes(
                Path(RESULTS), [file for file in published_files if file in requested_files]
            )
        )
    print_at_exit(run_summary.describe_failed_methods(Path(RESULTS, "logs"), START_TIME))


onerror:
    print_at_exit(run_summary.find_input_errors(Path(RESULTS, "logs"), START_TIME))
