# The copula paper: its outputs, the priors themselves and the claims. The studies' rules are in copula/.

COPULA_OUTPUTS = [
    "table1_priors",
    "figure1_contours_t10",
    "figure2_contours_t1",
    "figure3_contours_gauss",
    "table2_simulation",
    "figure4_boxplots",
    "table3_diabetes",
    "figure5_diabetes_path",
    "table4_colon",
    "table5_energy",
    "stationarity",
]
COPULA_REQUIRED_SOURCES = {"table4": "colon", "table5": "energy", "stationarity": "energy"}

# Each output is also a target under its short name: table1, figure1 and so on.
for name in COPULA_OUTPUTS:
    short_name = name.partition("_")[0]
    stem = f"copula/{name}"
    register_outputs(
        "copula",
        figure_files(stem) if short_name.startswith("figure") else table_files(stem),
        required_source=COPULA_REQUIRED_SOURCES.get(short_name),
    )

    rule:
        name:
            short_name
        input:
            select_outputs(stem),


rule measure_special_cases:
    """This short job starts first and compiles the solver. Jobs that need no solver, at priority 1, run meanwhile."""
    output:
        records=f"{WORK}/special_cases.csv",
    log:
        get_log_file("measure_special_cases"),
    benchmark:
        get_benchmark_file("measure_special_cases")
    priority: 2
    group:
        "data"
    resources:
        **get_resources(),
    params:
        **step("copula.special_cases:compare_special_cases", seed=config["seed"], **config["copula"]["priors"]),
    shell:
        STEP


rule check_formulas:
    output:
        records=f"{WORK}/formulas.csv",
    log:
        get_log_file("check_formulas"),
    benchmark:
        get_benchmark_file("check_formulas")
    priority: 1
    group:
        "data"
    resources:
        **get_resources(),
    params:
        **step("copula.formulas:check_formulas"),
    shell:
        STEP


rule tabulate_priors:
    input:
        records=rules.measure_special_cases.output.records,
    output:
        table=table_files("copula/table1_priors"),
    log:
        get_log_file("tabulate_priors"),
    benchmark:
        get_benchmark_file("tabulate_priors")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step("copula.tables:write_priors_table"),
    shell:
        STEP


rule draw_contours:
    output:
        t10=figure_files("copula/figure1_contours_t10"),
        t1=figure_files("copula/figure2_contours_t1"),
        gauss=figure_files("copula/figure3_contours_gauss"),
    log:
        get_log_file("draw_contours"),
    benchmark:
        get_benchmark_file("draw_contours")
    priority: 1
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step("copula.contours:draw_contour_figures", **config["copula"]["contours"]),
    shell:
        STEP


rule evaluate_copula_claims:
    """Synthetic data cannot test a claim about the real data, so a smoke run leaves those claims unchecked."""
    input:
        special_cases=rules.measure_special_cases.output.records,
        formulas=rules.check_formulas.output.records,
        simulated=lambda wildcards: SIMULATION_RECORDS,
        diabetes_data=dataset_file("diabetes"),
        diabetes_splits=lambda wildcards: DIABETES_RECORDS,
        colon=lambda wildcards: select_if_real("colon", [dataset_file("colon"), *COLON_RECORDS]),
        energy=lambda wildcards: select_if_real("energy", ENERGY_CLAIM_INPUTS),
    output:
        claims=f"{WORK}/claims/copula.json",
    log:
        get_log_file("evaluate_copula_claims"),
    benchmark:
        get_benchmark_file("evaluate_copula_claims")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step(
            "copula.claims.collect:judge_all_claims",
            methods=PAPER_METHODS,
            scenarios=config["copula"]["simulation"]["scenarios"],
            genes=config["copula"]["colon"]["genes"],
        ),
    shell:
        STEP
