# Appliance energy use: Table 5 and the stationarity tests.

ENERGY = config["copula"]["energy"]
ENERGY_PROTOCOL = make_protocol(folds=ENERGY["folds"])


rule prepare_energy:
    input:
        receipts=list_receipt_files("energy"),
    output:
        dataset=dataset_file("energy"),
    log:
        get_log_file("prepare_energy"),
    benchmark:
        get_benchmark_file("prepare_energy")
    priority: 1
    group:
        "data"
    resources:
        **get_resources(),
    params:
        **step(
            "copula.prepare:prepare_energy",
            entry=get_preparation_settings("energy"),
            train_fraction=ENERGY["train_fraction"],
        ),
    shell:
        STEP


rule fit_resamples:
    """Fit a copula prior to a batch of resamples of the training rows."""
    input:
        dataset=dataset_file("energy"),
    output:
        records=f"{WORK}/energy/resamples/{{method}}/{{batch}}.csv",
    log:
        get_log_file("fit_resamples/{method}/{batch}"),
    benchmark:
        get_benchmark_file("fit_resamples/{method}/{batch}")
    resources:
        **get_resources(runtime=30),
    params:
        **step(
            "copula.energy:fit_resamples",
            method=lambda wildcards: PAPER_METHODS_BY_STEM[wildcards.method],
            protocol=ENERGY_PROTOCOL,
            size=ENERGY["resample_rows"],
        ),
    shell:
        STEP


rule fit_energy_estimator:
    """Fit a method that is not a copula prior once, without resampling."""
    input:
        dataset=dataset_file("energy"),
    output:
        records=f"{WORK}/energy/once/{{method}}.csv",
    log:
        get_log_file("fit_energy_estimator/{method}"),
    benchmark:
        get_benchmark_file("fit_energy_estimator/{method}")
    resources:
        **get_resources(mem_mb=2000, runtime=60),
    params:
        **step(
            "copula.energy_errors:fit_once",
            method=lambda wildcards: PAPER_METHODS_BY_STEM[wildcards.method],
            protocol=ENERGY_PROTOCOL,
            blocks=ENERGY["test_blocks"],
        ),
    shell:
        STEP


rule score_energy:
    input:
        dataset=dataset_file("energy"),
        fits=expand(
            rules.fit_resamples.output.records,
            method=[name for name, method in PAPER_METHODS_BY_STEM.items() if "copula" in method],
            batch=make_batch_names(ENERGY["resamples"], ENERGY["batch_size"]),
        ),
        once=expand(
            rules.fit_energy_estimator.output.records,
            method=[name for name, method in PAPER_METHODS_BY_STEM.items() if "estimator" in method],
        ),
    output:
        records=f"{WORK}/energy/test_errors.csv",
        redrawn=f"{WORK}/energy/test_errors_redrawn.csv",
    log:
        get_log_file("score_energy"),
    benchmark:
        get_benchmark_file("score_energy")
    resources:
        **get_resources(),
    params:
        **step(
            "copula.energy_errors:compute_test_errors",
            labels=[method["label"] for method in PAPER_METHODS],
            seed=config["seed"],
            blocks=ENERGY["test_blocks"],
            bootstrap=ENERGY["bootstrap"],
        ),
    shell:
        STEP


rule test_stationarity:
    input:
        dataset=dataset_file("energy"),
    output:
        records=f"{WORK}/energy/stationarity.csv",
    log:
        get_log_file("test_stationarity"),
    benchmark:
        get_benchmark_file("test_stationarity")
    priority: 1
    resources:
        **get_resources(mem_mb=2000),
    params:
        **step("copula.stationarity:run_dickey_fuller_tests", max_lag=ENERGY["max_lag"]),
    shell:
        STEP


rule tabulate_energy:
    input:
        records=rules.score_energy.output.records,
        redrawn=rules.score_energy.output.redrawn,
    output:
        table=table_files("copula/table5_energy"),
    log:
        get_log_file("tabulate_energy"),
    benchmark:
        get_benchmark_file("tabulate_energy")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step(
            "copula.tables:write_energy_table",
            methods=PAPER_METHODS,
            synthetic=IS_SYNTHETIC,
            **select_keys(ENERGY, "resamples", "resample_rows"),
        ),
    shell:
        STEP


rule tabulate_stationarity:
    input:
        records=rules.test_stationarity.output.records,
    output:
        table=table_files("copula/stationarity"),
    log:
        get_log_file("tabulate_stationarity"),
    benchmark:
        get_benchmark_file("tabulate_stationarity")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step("copula.tables:write_stationarity_table", max_lag=ENERGY["max_lag"], synthetic=IS_SYNTHETIC),
    shell:
        STEP


ENERGY_CLAIM_INPUTS = [dataset_file("energy"), *rules.score_energy.output, *rules.test_stationarity.output]
