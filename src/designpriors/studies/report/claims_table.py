"""The claims of both papers as one table."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from designpriors.studies.claims import read_claims
from designpriors.studies.output.tables import write_table


def tabulate_claims(*, claims: list[Path], table: list[Path], synthetic: bool) -> None:
    """Write the records in the files `claims` to the files `table`. `synthetic` adds a warning."""
    rows = [asdict(claim) | {"verdict": claim.verdict} for path in claims for claim in read_claims(path)]
    columns = {
        "Where": "{paper}: {where}",
        "The paper says": "{statement}",
        "We find": "{ours}",
        "Rule": "{rule}",
        "Verdict": "{verdict}",
    }
    notes = [
        "Each verdict follows from its rule, under the paper's own protocol and settings. Ranges in brackets are 95% "
        "intervals. Not reproduced means that the rule is not met, which need not mean that the opposite is true.",
    ]
    if synthetic:
        notes.insert(0, "SMOKE RUN, with tiny sizes and synthetic data: these verdicts say nothing about the papers.")
    write_table(table, pd.DataFrame(rows).drop(columns="holds"), columns, title="Claims of the papers", notes=notes)
