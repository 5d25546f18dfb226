"""Small generated files in the formats of the downloads, so that the smoke config runs every rule offline."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy import rdata

from designpriors.families import ResponseType, get_family
from designpriors.studies.data.receipts import Receipt, compute_checksum
from designpriors.studies.seeds import generator

_RESPONSE_COLUMNS = {
    ResponseType.NUMERIC: "number",
    ResponseType.BINARY: "class",
    ResponseType.MULTICLASS: "grade",
    ResponseType.SURVIVAL: "time",
}


def generate_source(*, receipt: Path, source: str, file: str, revision: int, **_: object) -> None:
    """Replace `fetch` in a smoke run. The file's name has a prefix, so it cannot be mistaken for the real one."""
    staged_path = receipt.with_name(
        f"synthetic_{Path(file).name}" if source in _WRITER_BY_SOURCE else f"synthetic_{source}.csv"
    )
    _WRITER_BY_SOURCE.get(source, _write_generic_table)(staged_path, generator(0, source))
    path = staged_path.replace(Path(file).with_name(staged_path.name))
    Receipt(source, path.as_posix(), compute_checksum(path), revision, synthetic=True).write(receipt)


def make_synthetic_entry(source: str, entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entry of the catalogue that describes the generated file."""
    if source in _WRITER_BY_SOURCE:
        return {key: value for key, value in entry.items() if key != "shape"}
    family = get_family(entry["family"])
    outcome = {"response": "count" if family.has_positive_mean else _RESPONSE_COLUMNS[family.response_type]}
    outcome |= {"event": "event"} if family.is_survival else {}
    unused_columns = [name for name in [*_RESPONSE_COLUMNS.values(), "count", "event"] if name not in outcome.values()]
    return {"family": entry["family"], **outcome, "drop": unused_columns}


def _write_generic_table(path: Path, rng: np.random.Generator) -> None:
    table = pd.DataFrame(rng.normal(size=(80, 1)) + rng.normal(size=(80, 6)), columns=list("abcdef"))
    number = table["a"] - table["b"] + rng.normal(size=len(table))
    outcomes = {
        "number": number,
        "class": np.where(number > 0, "high", "low"),
        "count": rng.poisson(np.exp(number / 2)),
    }
    outcomes |= {"grade": np.digitize(number, [-0.7, 0.7]), "time": np.exp(-number), "event": rng.binomial(1, 0.7, 80)}
    table.assign(**outcomes).to_csv(path, index=False)


def _write_colon(path: Path, rng: np.random.Generator) -> None:
    sample_count = 62
    gene_count = 50
    is_tumor = np.arange(sample_count) % 3 > 0
    log_intensities = 2.5 + 0.2 * rng.normal(size=(sample_count, 1)) + 0.2 * rng.normal(size=(sample_count, gene_count))
    log_intensities[:, :5] += 0.25 * is_tumor[:, None]
    names = np.array([f"gene{index}" for index in range(gene_count)])
    _write_rda(path, Colon={"X": 10**log_intensities, "Y": 1.0 + is_tumor, "gene.names": names})


def _write_energy(path: Path, rng: np.random.Generator) -> None:
    row_count = 400
    names = ["lights", "T1", "RH_1", "T2", "RH_2", "rv1"]
    dates = pd.date_range("2016-01-11", periods=row_count, freq="10min", name="date")
    series = pd.DataFrame(rng.normal(size=(row_count, 1)) + rng.normal(size=(row_count, len(names))), dates, names)
    series.insert(0, "Appliances", 100 + 20 * series["lights"] - 10 * series["T2"] + 30 * rng.normal(size=row_count))
    series.assign(rv2=series["rv1"]).to_csv(path)


def _write_prostate(path: Path, rng: np.random.Generator) -> None:
    row_count = 80
    psa = rng.lognormal(1.9, 0.6, row_count).round(1)
    gleason = rng.choice([1.0, 2.0, 3.0], row_count, p=[0.45, 0.35, 0.2])
    cohort = {
        "OrganConfined": 1.0 * (rng.logistic(size=row_count) > np.log(psa) + 0.7 * gleason - 3.5),
        "Age": rng.normal(61, 7, row_count).round(1),
        "PreopPSA": psa,
        "bGS": gleason,
        "T.Stage": rng.choice([1.0, 2.0], row_count, p=[0.7, 0.3]),
        "PVol": np.where(np.arange(row_count) < 2, np.nan, rng.lognormal(3.9, 0.4, row_count).round(1)),
    }
    _write_rda(path, blood_storage=pd.DataFrame(cohort))


def _write_rda(path: Path, **objects: object) -> None:
    rdata.write_rda(path, objects, compression="xz")


# The papers' studies depend on their data's names and sizes. One generic table serves for any other set.
_WRITER_BY_SOURCE = {"colon": _write_colon, "energy": _write_energy, "prostate": _write_prostate}
