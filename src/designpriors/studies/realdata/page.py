"""The study's HTML page, which does not depend on the papers' results."""

from pathlib import Path

from designpriors.studies.output.html import read_exhibits, write_page
from designpriors.studies.report import provenance


def write_report(*, exhibits: list[Path], report: Path) -> None:
    """Write the page `report` from the .json records among `exhibits`."""
    write_page(report, "realdata/page.jinja", realdata=read_exhibits(exhibits), software=provenance.tabulate_software())
