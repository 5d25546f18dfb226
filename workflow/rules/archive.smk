# One file from which a reviewer can regenerate the tables.


rule archive:
    input:
        ARCHIVE,


rule write_archive:
    input:
        pages=list_archived_outputs,
    output:
        archive=ARCHIVE,
    log:
        get_log_file("write_archive"),
    benchmark:
        get_benchmark_file("write_archive")
    localrule: True
    resources:
        **get_resources(),
    params:
        **step(
            "archive.writing:write_archive",
            settings=lambda wildcards: get_archived_settings(),
            untracked=lambda: describe_archive_contents() | {"home": workflow.basedir},
        ),
    shell:
        STEP
