"""The report: one page with the claims, then every table and figure, then the provenance."""

from pathlib import Path
from typing import Any

import yaml

from designpriors.studies.claims import NOT_REPRODUCED, REPRODUCED, UNCHECKED, read_claims
from designpriors.studies.data.receipts import read_receipt
from designpriors.studies.output.html import read_exhibits, write_page
from designpriors.studies.report import provenance


def write_report(
    *,
    claims: list[Path],
    claims_table: list[Path],
    copula: list[Path],
    jeffreys: list[Path],
    realdata: list[Path],
    receipts: list[Path],
    report: Path,
    settings: dict[str, Any],
    earlier_realdata: dict[str, str],
    left_out: list[str],
) -> None:
    """Write the page `report` from the .json records among each section's files.

    `earlier_realdata` names the files of a previous run, which are used if `realdata` is empty. `left_out` has a
    sentence for each study that lacked its data.
    """
    downloads = [read_receipt(path) for path in receipts]
    write_page(
        report,
        "report/page.jinja",
        left_out=left_out,
        synthetic=settings["data"]["synthetic"],
        claims=[claim for path in claims for claim in read_claims(path)],
        verdicts=(REPRODUCED, NOT_REPRODUCED, UNCHECKED),
        claims_table=read_exhibits(claims_table),
        copula=read_exhibits(copula),
        jeffreys=read_exhibits(jeffreys),
        realdata=read_exhibits(realdata or map(Path, earlier_realdata)),
        realdata_is_earlier=not realdata,
        provenance=[
            provenance.tabulate_software(),
            provenance.tabulate_data_sources(downloads, settings["data"]["sources"]),
        ],
        config=yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True),
    )
