# Compare methods over repeated splits of one data set, for the papers, realdata and the user's studies.


rule fit_splits:
    input:
        dataset=lambda wildcards: COMPARISONS[wildcards.study].dataset,
    output:
        records=f"{WORK}/splits/{{study}}/{{method}}/{{batch}}.csv",
    log:
        get_log_file("fit_splits/{study}/{method}/{batch}"),
    benchmark:
        get_benchmark_file("fit_splits/{study}/{method}/{batch}")
    priority: get_split_priority
    threads: get_split_threads
    resources:
        **get_resources(mem_mb=estimate_split_memory, runtime=estimate_split_runtime),
    params:
        **step("comparison.fit:fit_splits", method=get_compared_method, protocol=get_split_protocol),
    shell:
        STEP
