"""A study's HTML page: its design, and then the figures and the table of each metric."""

import math
from pathlib import Path

import yaml

from designpriors.studies.output.html import read_exhibits, write_page
from designpriors.studies.report import provenance
from designpriors.studies.simulations.estimates import StudyResults
from designpriors.studies.simulations.labels import get_metric_label
from designpriors.studies.simulations.settings import Simulation, format_grid_value


def write_report(
    *, replicates: Path, tables: Path, figures: Path, report: Path, simulation: str, study: Simulation, seed: int
) -> None:
    """Write the page `report` from the directories `tables` and `figures`."""
    results = StudyResults.read(replicates, study)
    sections = []
    for metric in results.values:
        figure_records = [*figures.glob(f"{metric}.json"), *figures.glob(f"{metric}-*.json")]
        # Sorting by length first puts METRIC-2 before METRIC-10.
        figure_records.sort(key=lambda path: (len(path.name), path.name))
        if figure_records:
            (table,) = read_exhibits([tables / f"{metric}.json"])
            sections.append((get_metric_label(study, metric).title, read_exhibits(figure_records), table))
    write_page(
        report,
        "simulations/page.jinja",
        name=simulation,
        study=study,
        seed=seed,
        methods=results.methods,
        problems=results.problems,
        has_failures=results.values["failure_rate"].any(),
        point_count=math.prod(map(len, study["grid"].values())),
        fixed={key: format_grid_value(value) for key, value in study["params"].items() if key not in study["grid"]},
        varied={key: ", ".join(map(format_grid_value, values)) for key, values in study["grid"].items()},
        sections=sections,
        software=provenance.tabulate_software(),
        config=yaml.safe_dump(dict(study), sort_keys=False, default_flow_style=None, allow_unicode=True),
    )
