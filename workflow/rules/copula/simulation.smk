# Scenarios (a) to (d): Table 2 and Figure 4.

SIMULATION = config["copula"]["simulation"]
SIMULATION_RECORDS = [
    f"{WORK}/simulation/{stem}/{batch}.csv"
    for stem, method in PAPER_METHODS_BY_STEM.items()
    for batch in make_method_batch_names(
        method, SIMULATION["replicates"], **select_keys(SIMULATION, "batch_size", "estimator_batch_size")
    )
]


rule generate_scenario:
    output:
        datasets=f"{WORK}/simulation/{{scenario}}.npz",
    log:
        get_log_file("generate_scenario/{scenario}"),
    benchmark:
        get_benchmark_file("generate_scenario/{scenario}")
    priority: 1
    group:
        "data"
    resources:
        **get_resources(),
    params:
        **step(
            "copula.designs:generate_replicates",
            design=lambda wildcards: SIMULATION["scenarios"][wildcards.scenario],
            count=SIMULATION["replicates"],
            seed=config["seed"],
        ),
    shell:
        STEP


rule fit_scenarios:
    input:
        datasets=expand(rules.generate_scenario.output.datasets, scenario=list(SIMULATION["scenarios"])),
    output:
        records=f"{WORK}/simulation/{{method}}/{{batch}}.csv",
    log:
        get_log_file("fit_scenarios/{method}/{batch}"),
    benchmark:
        get_benchmark_file("fit_scenarios/{method}/{batch}")
    # An estimator, such as the posterior, may have further kernels to compile.
    priority: lambda wildcards: 2 if "estimator" in PAPER_METHODS_BY_STEM[wildcards.method] else 0
    resources:
        **get_resources(runtime=30),
    params:
        **step(
            "copula.simulation:fit_scenarios",
            scenarios=list(SIMULATION["scenarios"]),
            method=lambda wildcards: PAPER_METHODS_BY_STEM[wildcards.method],
            **select_keys(config, "seed", "n_rates"),
        ),
    shell:
        STEP


rule tabulate_simulation:
    input:
        records=SIMULATION_RECORDS,
    output:
        table=table_files("copula/table2_simulation"),
    log:
        get_log_file("tabulate_simulation"),
    benchmark:
        get_benchmark_file("tabulate_simulation")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step(
            "copula.tables:write_simulation_table",
            bootstrap=SIMULATION["bootstrap"],
            methods=PAPER_METHODS,
            seed=config["seed"],
        ),
    shell:
        STEP


rule draw_boxplots:
    input:
        records=SIMULATION_RECORDS,
    output:
        figure=figure_files("copula/figure4_boxplots"),
    log:
        get_log_file("draw_boxplots"),
    benchmark:
        get_benchmark_file("draw_boxplots")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step("copula.figures:draw_simulation_boxplots"),
    shell:
        STEP
