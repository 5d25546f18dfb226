# Every method on every data set of the catalogue. The rule fit_splits does the fitting.


rule realdata:
    input:
        f"{RESULTS}/realdata/report.html",


rule prepare_realdata:
    input:
        receipts=lambda wildcards: list_receipt_files(wildcards.source),
    output:
        dataset=dataset_file(realdata.get_comparison_name("{tier}", "{source}")),
    log:
        get_log_file("prepare_realdata/{tier}/{source}"),
    benchmark:
        get_benchmark_file("prepare_realdata/{tier}/{source}")
    wildcard_constraints:
        tier="|".join(REALDATA_TIERS),
    priority: 1
    group:
        "data"
    resources:
        **get_resources(),
    params:
        **step(
            "realdata.prepare:prepare_set",
            entry=lambda wildcards: get_preparation_settings(wildcards.source),
            seed=config["seed"],
            splits=lambda wildcards: REALDATA_TIERS[wildcards.tier].splits,
            train_share=REALDATA["train_share"],
            max_train_rows=lambda wildcards: REALDATA_TIERS[wildcards.tier].max_train_rows,
        ),
    shell:
        STEP


rule collect_realdata:
    input:
        fits=lambda wildcards: [file for files in get_available_realdata_fits().values() for file in files],
    output:
        records=f"{WORK}/realdata/records.csv",
    log:
        get_log_file("collect_realdata"),
    benchmark:
        get_benchmark_file("collect_realdata")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step("realdata.ratios:collect_records", comparisons=describe_realdata_comparisons),
    shell:
        STEP


rule tabulate_realdata:
    input:
        records=rules.collect_realdata.output.records,
    output:
        **REALDATA_TABLES,
    log:
        get_log_file("tabulate_realdata"),
    benchmark:
        get_benchmark_file("tabulate_realdata")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step(
            "realdata.tables:write_tables",
            study=select_keys(REALDATA, "baseline", "focus", "train_share", "max_train_rows", "folds", "large"),
            entries=lambda wildcards: {
                name: get_source_description(name) for _, name in get_available_realdata_fits()
            },
            left_out=lambda wildcards: report_omitted_realdata(),
            synthetic=IS_SYNTHETIC,
        ),
    shell:
        STEP


rule draw_realdata:
    input:
        records=rules.collect_realdata.output.records,
    output:
        **REALDATA_FIGURES,
    log:
        get_log_file("draw_realdata"),
    benchmark:
        get_benchmark_file("draw_realdata")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step("realdata.figures:draw_figures", baseline=REALDATA["baseline"]),
    shell:
        STEP


rule report_realdata:
    input:
        exhibits=REALDATA_FILES,
    output:
        report=f"{RESULTS}/realdata/report.html",
    log:
        get_log_file("report_realdata"),
    benchmark:
        get_benchmark_file("report_realdata")
    localrule: True
    resources:
        **get_resources(),
    params:
        **step("realdata.page:write_report"),
    shell:
        STEP
