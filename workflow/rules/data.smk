# Downloads. Each writes a receipt with the path and checksum of the verified file.

from designpriors.studies.data.receipts import get_required_revision


rule fetch:
    """Only download the papers' data, for a cluster whose compute nodes have no network."""
    input:
        list_available_receipts,


rule download_source:
    output:
        receipt=get_receipt_file("{source}"),
    log:
        get_log_file("download_source/{source}"),
    benchmark:
        get_benchmark_file("download_source/{source}")
    wildcard_constraints:
        source="|".join(DOWNLOADS),
    priority: 1
    localrule: True
    resources:
        **get_resources(runtime=20),
    params:
        **step(
            "data.synthetic:generate_source" if IS_SYNTHETIC else "data.fetch:fetch_source",
            file=lambda wildcards: get_download_file(wildcards.source),
            sha256=lambda wildcards: SOURCES[wildcards.source]["sha256"],
            revision=lambda wildcards: get_required_revision(Path(get_receipt_file(wildcards.source))),
            untracked=RETRY_SETTINGS | {"urls": {source: entry["url"] for source, entry in DOWNLOADS.items()}},
        ),
    shell:
        STEP
