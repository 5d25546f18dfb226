"""The study's tables, computed from its records."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from designpriors.families import get_family
from designpriors.studies.comparison.predictions import INTERVAL_LEVEL
from designpriors.studies.data.receipts import SYNTHETIC_NOTE
from designpriors.studies.output.formatted_table import MISSING
from designpriors.studies.output.tables import Column, write_table
from designpriors.studies.realdata.ratios import BaselineRatios
from designpriors.studies.realdata.settings import LARGE_TIER, SMALL_TIER

_SET_COLUMNS: dict[str, Column] = {"Tier": "{tier}", "Set": "{set}"}
# The columns of a summary of ratios over the sets.
_RATIO_COLUMNS: dict[str, Column] = {
    "Sets": "{sets}",
    "Geometric mean": lambda row: (
        f"{row['mean']:.3f}" + ("" if pd.isna(row["low"]) else f" ({row['low']:.3f} to {row['high']:.3f})")
    ),
    "Median": "{median:.3f}",
    "Worst": "{worst:.2f}",
    "Worst set": "{worst_set}",
    "Wins": "{wins}",
}


def write_tables(
    *,
    records: Path,
    summary: list[Path],
    pairwise: list[Path],
    errors: list[Path],
    coverage: list[Path],
    times: list[Path],
    sets: list[Path],
    study: dict[str, Any],
    entries: dict[str, dict[str, Any]],
    left_out: str,
    synthetic: bool,
) -> None:
    """Write the six tables. `study` is the config's `realdata` section, and `entries` is the catalogue."""
    ratios = BaselineRatios(records, study["baseline"])
    caveats = [SYNTHETIC_NOTE, left_out] if synthetic else [left_out]
    _write_summary(summary, ratios, study, caveats)
    _write_pairwise(pairwise, ratios, study["focus"], caveats)
    _write_errors(errors, ratios, caveats)
    _write_coverage(coverage, ratios)
    _write_times(times, ratios)
    _write_sets(sets, {name: entries[name] for name in ratios.by_set["set"].unique()})


def _write_summary(paths: list[Path], ratios: BaselineRatios, study: dict[str, Any], caveats: list[str]) -> None:
    blocks = {}
    for tier, family, rows in ratios.iterate_groups():
        heading = get_family(family).labels.heading
        blocks[tier, heading] = ratios.summarize(rows, "loss")
        if get_family(family).is_additive:
            blocks[tier, f"{heading}, clipped"] = ratios.summarize(rows, "clipped_loss")
    # Times differ from run to run, so they have a separate table.
    frame = _stack_blocks(blocks).drop(columns="time")
    is_baseline = frame["method"] == ratios.baseline
    frame.loc[is_baseline, ["low", "high", "median", "worst", "worst_set"]] = None
    frame["wins"] = frame["wins"].mask(is_baseline).astype("Int64")
    columns = {"Tier": "{tier}", "Response": "{outcome}", "Method": "{method}", **_RATIO_COLUMNS}
    if frame["unconverged"].any():
        columns["Fits not converged"] = "{unconverged}"
    notes = [
        *caveats,
        "A set's error is its test MSE, log loss, Poisson deviance or partial log loss, averaged over random splits of "
        "its rows. Below 1 is better, and counts as a win. Most of a partial log loss is beyond any model's reach, so "
        "its ratios lie close to 1.",
        " ".join(_describe_tiers(ratios, study)),
        "The 95% t intervals are over three sets or more, which are no random sample of data. Methods with different "
        "numbers of sets cannot be ranked by their means.",
        "Clipped predictions are held within the range of the training responses, since one extrapolated row can "
        "decide a set. Probabilities are within it already.",
        *ratios.describe_omissions(),
    ]
    write_table(paths, frame, columns, title=f"Test error over that of {ratios.baseline}", notes=notes)


def _stack_blocks(blocks: dict[tuple[str, str], pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `blocks`, whose keys become the columns `tier` and `outcome`."""
    return pd.concat(blocks, names=["tier", "outcome"]).reset_index(level=["tier", "outcome"]).reset_index(drop=True)


def _describe_tiers(ratios: BaselineRatios, study: dict[str, Any]) -> Iterator[str]:
    """Yield the sentences that give the splits of each tier, and any unknown label in `large.methods`."""
    for tier, split_count in ratios.split_counts.items():
        settings = study if tier == SMALL_TIER else study["large"]
        yield (
            f"The {tier} tier has {split_count} {'split' if split_count == 1 else 'splits'} of each set, with "
            f"{study['train_share']:.0%} of the rows for training, or {settings['max_train_rows']:,} if that is fewer."
        )
    if LARGE_TIER in ratios.split_counts:
        yield f"It has the sets with at least {study['large']['min_rows']:,} rows."
        if unknown_labels := [label for label in study["large"]["methods"] if label not in ratios.methods]:
            yield f"These labels in realdata.large.methods match no method of the study: {', '.join(unknown_labels)}."
    yield f"Tuning is on the same {study['folds']} folds of the training rows, unless a method makes its own."


def _write_pairwise(paths: list[Path], ratios: BaselineRatios, focus: str, caveats: list[str]) -> None:
    title = f"Test error of {focus} over that of each other method"
    blocks = {
        (tier, get_family(family).labels.heading): block
        for tier, family, rows in ratios.iterate_groups()
        if len(block := ratios.summarize_pairs(rows, focus))
    }
    if not blocks:
        notes = [f"realdata.focus is {focus}. The study's methods are {', '.join(ratios.methods)}."]
        frame = pd.DataFrame({"method": ["None shares a set with the focus"]})
        write_table(paths, frame, {"Against": "{method}"}, title=title, notes=notes)
        return
    columns = {"Tier": "{tier}", "Response": "{outcome}", "Against": "{method}", **_RATIO_COLUMNS}
    notes = [
        *caveats,
        "Each ratio is of the two methods' errors on one set, with clipped predictions. Below 1 is a win for "
        f"{focus}. A row covers the sets on which both methods have a fit.",
    ]
    write_table(paths, _stack_blocks(blocks), columns, title=title, notes=notes)


def _write_errors(paths: list[Path], ratios: BaselineRatios, caveats: list[str]) -> None:
    frame, columns = _pivot_by_method(ratios, "loss_ratio", ".2f")
    clipped = _pivot_by_method(ratios, "clipped_loss_ratio", ".2f")[0].drop(columns=["tier", "set"])
    baseline_rows = ratios.by_set[ratios.by_set["method"] == ratios.baseline].reset_index()
    frame = frame.join(baseline_rows[["n_train", "n_features", "loss", "clipped_loss"]]).join(
        clipped.add_prefix("clipped_")
    )
    del columns[ratios.baseline]
    leading_columns: dict[str, Column] = {**_SET_COLUMNS, "Size": "{n_train:.0f} × {n_features:.0f}"}
    leading_columns[f"Error of {ratios.baseline}"] = lambda row: f"{float(format(row['loss'], '.3g')):g}"
    notes = [*caveats, "The size is training rows × features. The CSV file also has the ratios with clipping."]
    write_table(
        paths, frame, leading_columns | columns, title=f"Each set's error over that of {ratios.baseline}", notes=notes
    )


def _write_coverage(paths: list[Path], ratios: BaselineRatios) -> None:
    title = f"Test rows within {INTERVAL_LEVEL:.0%} prediction intervals"
    if "coverage" not in ratios.by_set:
        frame = pd.DataFrame({"method": ["None has predict_interval"]})
        write_table(paths, frame, {"Method": "{method}"}, title=title)
        return
    rows = []
    for (tier, method), method_rows in ratios.by_set.dropna(subset="coverage").groupby(["tier", "method"], sort=False):
        coverages = method_rows.set_index("set")["coverage"]
        row = {"tier": tier, "method": method, "sets": len(coverages), "median": coverages.median()}
        row |= {"lowest": coverages.min(), "lowest_set": coverages.idxmin()}
        row |= {"highest": coverages.max(), "highest_set": coverages.idxmax()}
        rows.append(row | coverages.add_prefix("on_").to_dict())
    columns = {"Tier": "{tier}", "Method": "{method}", "Sets": "{sets}", "Median": "{median:.1%}"}
    columns |= {"Lowest": "{lowest:.1%}", "Lowest set": "{lowest_set}"}
    columns |= {"Highest": "{highest:.1%}", "Highest set": "{highest_set}"}
    notes = ["For each method that gives intervals, on the sets with a numeric response. The CSV file has every set."]
    write_table(paths, pd.DataFrame(rows), columns, title=title, notes=notes)


def _write_times(paths: list[Path], ratios: BaselineRatios) -> None:
    frame, columns = _pivot_by_method(ratios, "seconds", ".3f")
    notes = ["Medians over the splits, on one thread, tuning included. They depend on the machine."]
    write_table(paths, frame, _SET_COLUMNS | columns, title="CPU seconds of a fit", notes=notes)


def _write_sets(paths: list[Path], entries: dict[str, dict[str, Any]]) -> None:
    frame = pd.DataFrame([{"set": name} | entry for name, entry in entries.items()])
    frame = frame.reindex(columns=["set", "field", "credit", "licence", "caveat"])
    columns = {name.capitalize(): f"{{{name}}}" for name in frame.columns}
    notes = ["config/data.yaml has each set's address, checksum and preparation."]
    write_table(paths, frame, columns, title="The data sets", notes=notes)


def _pivot_by_method(ratios: BaselineRatios, measure: str, format_spec: str) -> tuple[pd.DataFrame, dict[str, Column]]:
    """Return a row per tier and set, and a column per method. A label may be any text, so no format string has it."""
    rows = ratios.by_set
    methods = [method for method in ratios.methods if method in set(rows["method"])]
    index = pd.MultiIndex.from_frame(rows[["tier", "set"]].drop_duplicates())
    frame = rows.pivot(index=["tier", "set"], columns="method", values=measure).loc[index, methods]

    def make_column(name: str) -> Column:
        return lambda row: MISSING if pd.isna(row[name]) else format(row[name], format_spec)

    prefix = "seconds_" if measure == "seconds" else "ratio_"
    columns = {method: make_column(prefix + method) for method in methods}
    return frame.add_prefix(prefix).reset_index(), columns
