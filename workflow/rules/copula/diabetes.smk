# Diabetes: Table 3 and Figure 5.

DIABETES = config["copula"]["diabetes"]
DIABETES_RECORDS = register_comparison(
    "diabetes",
    splits=1 + DIABETES["splits"],
    record_selected_features=True,
    **select_keys(DIABETES, "batch_size", "estimator_batch_size", "folds"),
)


rule prepare_diabetes:
    input:
        receipts=list_receipt_files("diabetes"),
    output:
        dataset=dataset_file("diabetes"),
    log:
        get_log_file("prepare_diabetes"),
    benchmark:
        get_benchmark_file("prepare_diabetes")
    priority: 1
    group:
        "data"
    resources:
        **get_resources(),
    params:
        **step(
            "copula.prepare:prepare_diabetes",
            entry=get_preparation_settings("diabetes"),
            seed=config["seed"],
            **select_keys(DIABETES, "train_rows", "splits"),
        ),
    shell:
        STEP


rule fit_diabetes_paths:
    input:
        dataset=dataset_file("diabetes"),
    output:
        records=f"{WORK}/diabetes_paths.csv",
    log:
        get_log_file("fit_diabetes_paths"),
    benchmark:
        get_benchmark_file("fit_diabetes_paths")
    resources:
        **get_resources(),
    params:
        **step(
            "copula.diabetes_paths:fit_paths",
            priors=select_priors(PAPER_METHODS),
            protocol=COMPARISONS["diabetes"].protocol,
        ),
    shell:
        STEP


rule tabulate_diabetes:
    input:
        records=DIABETES_RECORDS,
    output:
        table=table_files("copula/table3_diabetes"),
    log:
        get_log_file("tabulate_diabetes"),
    benchmark:
        get_benchmark_file("tabulate_diabetes")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step("copula.tables:write_diabetes_table", methods=PAPER_METHODS, folds=DIABETES["folds"]),
    shell:
        STEP


rule draw_diabetes_paths:
    input:
        records=rules.fit_diabetes_paths.output.records,
    output:
        figure=figure_files("copula/figure5_diabetes_path"),
    log:
        get_log_file("draw_diabetes_paths"),
    benchmark:
        get_benchmark_file("draw_diabetes_paths")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step("copula.figures:draw_diabetes_paths"),
    shell:
        STEP
