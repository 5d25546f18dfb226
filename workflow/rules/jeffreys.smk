# The paper on Jeffreys's prior: Table 1, the prostate study on two cohorts, and checks of the theorems.

JEFFREYS = config["jeffreys"]
JEFFREYS_WORK = f"{WORK}/jeffreys"
# The cohort has 5 candidate terms, each of which is in or out of a model.
PROSTATE_MODEL_COUNT = 2**5
# The wildcard `cohort` is also the suffix of the cohort's tables.
COHORT_FILE = f"{JEFFREYS_WORK}/{{cohort}}/cohort.json"
COEFFICIENT_RECORDS = f"{JEFFREYS_WORK}/{{cohort}}/coefficients.csv"
MODEL_RECORDS = [
    f"{JEFFREYS_WORK}/{{cohort}}/models/{batch}.csv"
    for batch in make_batch_names(PROSTATE_MODEL_COUNT, JEFFREYS["prostate"]["batch_size"])
]
SIMULATED_COHORT_FILE = f"{JEFFREYS_WORK}/prostate_simulated/cohort.json"
CONSTANT_RECORDS = [
    f"{JEFFREYS_WORK}/constants/{batch}.csv"
    for batch in make_batch_names(len(JEFFREYS["table1"]["settings"]), JEFFREYS["table1"]["batch_size"])
]
TRACE_RECORDS = [
    f"{JEFFREYS_WORK}/traces/{batch}.csv"
    for batch in make_batch_names(JEFFREYS["samplers"]["runs"], JEFFREYS["samplers"]["batch_size"])
]

register_outputs("jeffreys", table_files("jeffreys/table1_constants"))
register_outputs("jeffreys", table_files("jeffreys/models_prostate"), required_source="prostate")
register_outputs("jeffreys", table_files("jeffreys/table2_prostate"), required_source="prostate")
register_outputs("jeffreys", table_files("jeffreys/models_prostate_simulated"))
register_outputs("jeffreys", table_files("jeffreys/table2_prostate_simulated"))
register_outputs("jeffreys", table_files("jeffreys/properties"))
register_outputs("jeffreys", figure_files("jeffreys/prior_contours"))
register_outputs("jeffreys", figure_files("jeffreys/prior_tails"))
register_outputs("jeffreys", figure_files("jeffreys/prior_constant_samplers"))
register_outputs("jeffreys", figure_files("jeffreys/evidence_charge"))


wildcard_constraints:
    cohort="prostate|prostate_simulated",


rule estimate_jeffreys_constants:
    output:
        records=f"{JEFFREYS_WORK}/constants/{{batch}}.csv",
    log:
        get_log_file("estimate_jeffreys_constants/{batch}"),
    benchmark:
        get_benchmark_file("estimate_jeffreys_constants/{batch}")
    resources:
        **get_resources(),
    params:
        **step(
            "jeffreys.constants:sample_constants",
            seed=config["seed"],
            **select_keys(JEFFREYS["table1"], "successes", "rows", "settings", "draws"),
        ),
    shell:
        STEP


rule prepare_prostate_cohort:
    input:
        download=get_receipt_file("prostate"),
    output:
        cohort=f"{JEFFREYS_WORK}/prostate/cohort.json",
    log:
        get_log_file("prepare_prostate_cohort"),
    benchmark:
        get_benchmark_file("prepare_prostate_cohort")
    resources:
        **get_resources(),
    params:
        **step("jeffreys.cohorts:prepare_real_cohort"),
    shell:
        STEP


rule simulate_prostate_cohort:
    output:
        cohort=SIMULATED_COHORT_FILE,
    log:
        get_log_file("simulate_prostate_cohort"),
    benchmark:
        get_benchmark_file("simulate_prostate_cohort")
    resources:
        **get_resources(),
    params:
        **step("jeffreys.cohorts:simulate_cohort", seed=config["seed"], **JEFFREYS["simulated"]),
    shell:
        STEP


rule fit_prostate_models:
    input:
        data=COHORT_FILE,
    output:
        records=f"{JEFFREYS_WORK}/{{cohort}}/models/{{batch}}.csv",
    log:
        get_log_file("fit_prostate_models/{cohort}/{batch}"),
    benchmark:
        get_benchmark_file("fit_prostate_models/{cohort}/{batch}")
    resources:
        **get_resources(runtime=30),
    params:
        **step(
            "jeffreys.prostate:fit_models",
            seed=config["seed"],
            **select_keys(JEFFREYS["prostate"], "target_se", "paper"),
        ),
    shell:
        STEP


rule fit_prostate_coefficients:
    input:
        data=COHORT_FILE,
        models=MODEL_RECORDS,
    output:
        records=COEFFICIENT_RECORDS,
    log:
        get_log_file("fit_prostate_coefficients/{cohort}"),
    benchmark:
        get_benchmark_file("fit_prostate_coefficients/{cohort}")
    resources:
        **get_resources(),
    params:
        **step("jeffreys.prostate:fit_coefficients", seed=config["seed"]),
    shell:
        STEP


rule trace_prostate_samplers:
    input:
        data=SIMULATED_COHORT_FILE,
    output:
        records=f"{JEFFREYS_WORK}/traces/{{batch}}.csv",
    log:
        get_log_file("trace_prostate_samplers/{batch}"),
    benchmark:
        get_benchmark_file("trace_prostate_samplers/{batch}")
    resources:
        **get_resources(runtime=30),
    params:
        **step(
            "jeffreys.prostate:trace_samplers",
            seed=config["seed"],
            draws=JEFFREYS["samplers"]["draws"],
            paper=JEFFREYS["prostate"]["paper"],
        ),
    shell:
        STEP


rule check_jeffreys_properties:
    output:
        records=f"{JEFFREYS_WORK}/properties.csv",
        shapes=f"{JEFFREYS_WORK}/shapes.npz",
    log:
        get_log_file("check_jeffreys_properties"),
    benchmark:
        get_benchmark_file("check_jeffreys_properties")
    resources:
        **get_resources(),
    params:
        **step("jeffreys.properties:check_properties", seed=config["seed"], **JEFFREYS["properties"]),
    shell:
        STEP


rule measure_evidence_penalty:
    output:
        charges=f"{JEFFREYS_WORK}/charges.csv",
        masses=f"{JEFFREYS_WORK}/masses.csv",
    log:
        get_log_file("measure_evidence_penalty"),
    benchmark:
        get_benchmark_file("measure_evidence_penalty")
    resources:
        **get_resources(runtime=30),
    params:
        **step("jeffreys.evidence_penalty:measure_evidence_penalty", seed=config["seed"], **JEFFREYS["charge"]),
    shell:
        STEP


rule tabulate_jeffreys_theory:
    input:
        constants=CONSTANT_RECORDS,
        checks=rules.check_jeffreys_properties.output.records,
    output:
        table1=table_files("jeffreys/table1_constants"),
        properties=table_files("jeffreys/properties"),
    log:
        get_log_file("tabulate_jeffreys_theory"),
    benchmark:
        get_benchmark_file("tabulate_jeffreys_theory")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step("jeffreys.tables:write_theory_tables"),
    shell:
        STEP


rule tabulate_prostate:
    input:
        data=COHORT_FILE,
        scores=MODEL_RECORDS,
        coefficients=COEFFICIENT_RECORDS,
    output:
        models=table_files("jeffreys/models_{cohort}"),
        table2=table_files("jeffreys/table2_{cohort}"),
    log:
        get_log_file("tabulate_prostate/{cohort}"),
    benchmark:
        get_benchmark_file("tabulate_prostate/{cohort}")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step("jeffreys.tables:write_prostate_tables"),
    shell:
        STEP


rule draw_prior_shapes:
    input:
        shapes=rules.check_jeffreys_properties.output.shapes,
    output:
        contours=figure_files("jeffreys/prior_contours"),
        tails=figure_files("jeffreys/prior_tails"),
    log:
        get_log_file("draw_prior_shapes"),
    benchmark:
        get_benchmark_file("draw_prior_shapes")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step("jeffreys.figures:draw_prior_figures"),
    shell:
        STEP


rule draw_evidence:
    input:
        data=SIMULATED_COHORT_FILE,
        traces=TRACE_RECORDS,
        charges=rules.measure_evidence_penalty.output.charges,
        masses=rules.measure_evidence_penalty.output.masses,
    output:
        samplers=figure_files("jeffreys/prior_constant_samplers"),
        charge=figure_files("jeffreys/evidence_charge"),
    log:
        get_log_file("draw_evidence"),
    benchmark:
        get_benchmark_file("draw_evidence")
    group:
        "summaries"
    resources:
        **get_resources(),
    params:
        **step("jeffreys.figures:draw_evidence_figures"),
    shell:
        STEP


rule evaluate_jeffreys_claims:
    input:
        constants=CONSTANT_RECORDS,
        checks=rules.check_jeffreys_properties.output.records,
        scores=expand(MODEL_RECORDS, cohort="prostate_simulated"),
        coefficients=f"{JEFFREYS_WORK}/prostate_simulated/coefficients.csv",
    output:
        claims=f"{JEFFREYS_WORK}/claims.json",
    log:
        get_log_file("evaluate_jeffreys_claims"),
    benchmark:
        get_benchmark_file("evaluate_jeffreys_claims")
    resources:
        **get_resources(),
    params:
        **step("jeffreys.claims:judge_all_claims"),
    shell:
        STEP
