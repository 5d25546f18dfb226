# The user's studies. The rule fit_splits fits the splits after the first batch.


rule studies:
    input:
        select_outputs("studies"),


rule prepare_study:
    """Read the study's file. That file is not an input, because its checksum and not its date triggers a rerun."""
    output:
        plan=f"{STUDY_WORK}/plan.json",
        prepared=f"{STUDY_WORK}/design.pickle",
        dataset=dataset_file("user_{study_name}"),
    log:
        get_log_file("prepare_study/{study_name}"),
    benchmark:
        get_benchmark_file("prepare_study/{study_name}")
    resources:
        **get_resources(mem_mb=estimate_preparation_memory, runtime=20),
    params:
        **step("user.prepare:prepare_study", source=lambda wildcards: describe_study_source(wildcards.study_name)),
    shell:
        STEP


rule fit_study_method:
    input:
        prepared=rules.prepare_study.output.prepared,
        dataset=rules.prepare_study.output.dataset,
    output:
        fits=f"{STUDY_WORK}/methods/{{method}}.npz",
    log:
        get_log_file("fit_study_method/{study_name}/{method}"),
    benchmark:
        get_benchmark_file("fit_study_method/{study_name}/{method}")
    priority: lambda wildcards: get_job_priority(get_study_method(wildcards))
    resources:
        **get_resources(mem_mb=estimate_fit_memory, runtime=120),
    params:
        **step(
            "user.fit_methods:fit_method",
            method=get_study_method,
            protocol=get_study_protocol,
            batch=lambda wildcards: list_study_batches(wildcards)[0],
        ),
    shell:
        STEP


rule fit_study_posterior:
    input:
        prepared=rules.prepare_study.output.prepared,
    output:
        result=f"{STUDY_WORK}/posterior.npz",
    log:
        get_log_file("fit_study_posterior/{study_name}"),
    benchmark:
        get_benchmark_file("fit_study_posterior/{study_name}")
    resources:
        **get_resources(mem_mb=estimate_fit_memory, runtime=120),
    params:
        **step("user.fit_jeffreys:fit_posterior", study=select_study_settings("link"), seed=config["seed"]),
    shell:
        STEP


rule select_study_models:
    input:
        prepared=rules.prepare_study.output.prepared,
    output:
        result=f"{STUDY_WORK}/selection.npz",
    log:
        get_log_file("select_study_models/{study_name}"),
    benchmark:
        get_benchmark_file("select_study_models/{study_name}")
    priority: 1
    threads: get_selection_threads
    resources:
        **get_resources(mem_mb=estimate_fit_memory, runtime=240),
    params:
        **step("user.fit_jeffreys:select_models", study=select_study_settings(*JEFFREYS_SETTINGS), seed=config["seed"]),
    shell:
        STEP


rule fit_small_study_priors:
    """Replaces fit_study_method for all copula priors of a small study."""
    input:
        prepared=rules.prepare_study.output.prepared,
        dataset=rules.prepare_study.output.dataset,
    output:
        grouped_fits=directory(f"{STUDY_WORK}/grouped/priors"),
    log:
        get_log_file("fit_small_study_priors/{study_name}"),
    benchmark:
        get_benchmark_file("fit_small_study_priors/{study_name}")
    priority: 3
    resources:
        **get_resources(mem_mb=estimate_fit_memory, runtime=120),
    params:
        **step(
            "user.grouped_priors:fit_grouped_priors",
            method_group=lambda wildcards: select_priors(list_study_methods(wildcards)),
            protocol=get_study_protocol,
            batch=lambda wildcards: list_study_batches(wildcards)[0],
        ),
    shell:
        STEP


rule fit_small_study_jeffreys:
    """Replaces fit_study_posterior and select_study_models for a small study."""
    input:
        prepared=rules.prepare_study.output.prepared,
    output:
        posterior=f"{STUDY_WORK}/grouped/posterior.npz",
        selection=f"{STUDY_WORK}/grouped/selection.npz",
    log:
        get_log_file("fit_small_study_jeffreys/{study_name}"),
    benchmark:
        get_benchmark_file("fit_small_study_jeffreys/{study_name}")
    priority: 1
    threads: get_selection_threads
    resources:
        **get_resources(mem_mb=estimate_fit_memory, runtime=240),
    params:
        **step(
            "user.grouped_jeffreys:fit_grouped_jeffreys",
            study=select_study_settings(*JEFFREYS_SETTINGS),
            seed=config["seed"],
        ),
    shell:
        STEP


rule report_study:
    """The set of tables, figures and models depends on the data. Replacing their directories leaves no stale file."""
    input:
        unpack(list_study_inputs),
    output:
        page=f"{STUDY_RESULTS}/report.html",
        tables=directory(f"{STUDY_RESULTS}/tables"),
        figures=directory(f"{STUDY_RESULTS}/figures"),
        models=directory(f"{STUDY_RESULTS}/models"),
        findings=f"{STUDY_RESULTS}/findings.txt",
    log:
        get_log_file("report_study/{study_name}"),
    benchmark:
        get_benchmark_file("report_study/{study_name}")
    threads: 1
    resources:
        **get_resources(mem_mb=estimate_fit_memory, runtime=20),
    params:
        **step(
            "user.final_outputs:write_final_outputs",
            study=lambda wildcards: omit_keys(STUDIES[wildcards.study_name], "batch_size"),
            protocol=lambda wildcards: {"methods": list_study_methods(wildcards)} | get_study_protocol(wildcards),
            output_directory=lambda wildcards: STUDY_RESULTS.format(study_name=wildcards.study_name),
        ),
    shell:
        STEP
