"""Store the features of the catalogue's data sets that a study names."""

from pathlib import Path
from typing import Any

from designpriors._utils.archive import write_archive
lazy from designpriors.studies.data.catalogue import load_catalogue_entry


def store_designs(
    *, receipts: list[Path], designs: Path, sources: dict[str, dict[str, Any]], digests: dict[str, str]
) -> None:
    """Write the file `designs`, which has the `features` and the `digests` by name.

    `sources` has the `entry` of each data set, and the files of its `receipts`, which are among the rule's.
    """
    features = {
        name: load_catalogue_entry(name, source["entry"], list(map(Path, source["receipts"]))).X
        for name, source in sources.items()
    }
    write_archive(designs, {"features": features, "digests": digests})
