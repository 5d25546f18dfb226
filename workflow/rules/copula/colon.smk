# Colon cancer: Table 4.

COLON = config["copula"]["colon"]
COLON_RECORDS = register_comparison(
    "colon",
    splits=1 + COLON["splits"],
    screen=COLON["genes"],
    **select_keys(COLON, "batch_size", "estimator_batch_size", "folds"),
)
COLON_UNSCREENED_RECORDS = register_comparison(
    "colon_all_genes", dataset="colon", splits=1, batch_size=1, folds=COLON["folds"]
)


rule prepare_colon:
    input:
        receipts=list_receipt_files("colon"),
    output:
        dataset=dataset_file("colon"),
    log:
        get_log_file("prepare_colon"),
    benchmark:
        get_benchmark_file("prepare_colon")
    priority: 1
    group:
        "data"
    resources:
        **get_resources(),
    params:
        **step(
            "copula.prepare:prepare_colon",
            entry=get_preparation_settings("colon"),
            seed=config["seed"],
            **select_keys(COLON, "train_rows", "splits"),
        ),
    shell:
        STEP


rule tabulate_colon:
    input:
        records=COLON_RECORDS,
        unscreened=COLON_UNSCREENED_RECORDS,
    output:
        table=table_files("copula/table4_colon"),
    log:
        get_log_file("tabulate_colon"),
    benchmark:
        get_benchmark_file("tabulate_colon")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step(
            "copula.tables:write_colon_table",
            methods=PAPER_METHODS,
            synthetic=IS_SYNTHETIC,
            **select_keys(COLON, "folds", "genes"),
        ),
    shell:
        STEP
