# The config's simulation studies. designpriors.studies.simulations.planning explains how fits are divided into jobs.


rule simulations:
    input:
        list_simulation_reports,


rule store_simulation_designs:
    input:
        receipts=lambda wildcards: list_receipt_files(*describe_design_sources(wildcards)),
    output:
        designs=f"{SIMULATION_WORK}/designs.npz",
    log:
        get_log_file("store_simulation_designs/{simulation}"),
    benchmark:
        get_benchmark_file("store_simulation_designs/{simulation}")
    localrule: True
    resources:
        **get_resources(),
    params:
        **step(
            "simulations.designs:store_designs",
            sources=describe_design_sources,
            digests=lambda wildcards: compute_design_digests(wildcards.simulation),
        ),
    shell:
        STEP


rule fit_simulation:
    """The job's name is a hash of all that its fits depend on. So a new design in `designs` must not rerun it."""
    input:
        designs=ancient(rules.store_simulation_designs.output.designs),
    output:
        records=f"{SIMULATION_WORK}/records/{{job}}.csv",
        results=f"{SIMULATION_WORK}/records/{{job}}.npz",
    log:
        get_log_file("fit_simulation/{simulation}/{job}"),
    benchmark:
        get_benchmark_file("fit_simulation/{simulation}/{job}")
    resources:
        **get_resources(mem_mb=2000, runtime=120),
    params:
        **step("simulations.fitting:fit_datasets", job_directory=get_job_directory),
    shell:
        STEP


rule score_simulation:
    input:
        designs=ancient(rules.store_simulation_designs.output.designs),
        results=rules.fit_simulation.output.results,
    output:
        scores=f"{SIMULATION_WORK}/scores/{{job}}.csv",
    log:
        get_log_file("score_simulation/{simulation}/{job}"),
    benchmark:
        get_benchmark_file("score_simulation/{simulation}/{job}")
    resources:
        **get_resources(mem_mb=2000, runtime=30),
    params:
        **step(
            "simulations.scoring:score_fits",
            job_directory=get_job_directory,
            job_digest=lambda wildcards: plan_simulation(wildcards.simulation).jobs[wildcards.job].digest,
            metrics=get_metric_functions,
            metric_code_hash=compute_metric_code_hash,
        ),
    shell:
        STEP


rule collect_simulation:
    input:
        unpack(list_simulation_records),
    output:
        replicates=f"{SIMULATION_RESULTS}/replicates.csv",
    log:
        get_log_file("collect_simulation/{simulation}"),
    benchmark:
        get_benchmark_file("collect_simulation/{simulation}")
    localrule: True
    resources:
        **get_resources(mem_mb=2000),
    params:
        **step(
            "simulations.collection:collect_records",
            generator=get_simulation_setting("generator"),
            grid=get_simulation_setting("grid"),
            point_keys=lambda wildcards: plan_simulation(wildcards.simulation).point_keys,
            method_keys=get_method_keys,
            replicate_count=get_simulation_setting("replicates"),
            user_metrics=lambda wildcards: list(get_metric_functions(wildcards)),
        ),
    shell:
        STEP


rule tabulate_simulation_metrics:
    input:
        replicates=rules.collect_simulation.output.replicates,
    output:
        summary=table_files("simulations/{simulation}/summary"),
        differences=mark_for_report(f"{SIMULATION_RESULTS}/differences.csv", "simulations/{simulation}/differences"),
        tables=mark_for_report(
            directory(f"{SIMULATION_RESULTS}/tables"), "simulations/{simulation}/tables", patterns=["{name}.csv"]
        ),
    log:
        get_log_file("tabulate_simulation_metrics/{simulation}"),
    benchmark:
        get_benchmark_file("tabulate_simulation_metrics/{simulation}")
    resources:
        **get_resources(mem_mb=2000),
    params:
        **step("simulations.tables:write_tables", study=get_presented_settings),
    shell:
        STEP


rule draw_simulation_metrics:
    input:
        replicates=rules.collect_simulation.output.replicates,
    output:
        figures=mark_for_report(
            directory(f"{SIMULATION_RESULTS}/figures"), "simulations/{simulation}/figures", patterns=["{name}.png"]
        ),
    log:
        get_log_file("draw_simulation_metrics/{simulation}"),
    benchmark:
        get_benchmark_file("draw_simulation_metrics/{simulation}")
    threads: 4
    resources:
        **get_resources(mem_mb=2000, runtime=30),
    params:
        **step("simulations.figures:draw_figures", study=get_presented_settings),
    shell:
        STEP


rule report_simulation:
    input:
        replicates=rules.collect_simulation.output.replicates,
        tables=rules.tabulate_simulation_metrics.output.tables,
        figures=rules.draw_simulation_metrics.output.figures,
    output:
        report=f"{SIMULATION_RESULTS}/report.html",
    log:
        get_log_file("report_simulation/{simulation}"),
    benchmark:
        get_benchmark_file("report_simulation/{simulation}")
    localrule: True
    resources:
        **get_resources(mem_mb=2000),
    params:
        **step("simulations.page:write_report", study=get_presented_settings, seed=config["seed"]),
    shell:
        STEP
