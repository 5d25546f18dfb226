"""The summaries over the catalogue's sets."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from designpriors.errors import InputError
from designpriors.studies.data.catalogue import LoadedDataset
from designpriors.studies.realdata import figures, tables
from designpriors.studies.realdata.prepare import make_split_dataset
from designpriors.studies.realdata.ratios import BaselineRatios, collect_records
from designpriors.studies.records import write_records

RATIOS = {"a": 0.5, "b": 0.9, "c": 1.2, "d": 30.0}
LABEL = "{Mine} $5"
LARGE_RATIOS = {"a": 0.4, "b": 0.8, "c": 1.1}
STUDY = {
    **{"baseline": "Net", "focus": LABEL, "train_share": 0.75, "max_train_rows": 300, "folds": 10},
    "large": {"min_rows": 1600, "max_train_rows": 5000, "methods": [LABEL, "Misspelt"]},
}


@pytest.fixture
def records(tmp_path):
    """The baseline fails on the set e, and on d in the large tier. The method Tall applies only to the set a."""
    paths = []
    comparisons = []
    for tier, ratios in {"small": RATIOS | {"e": 1.0}, "large": LARGE_RATIOS | {"d": 1.0}}.items():
        for scale, (name, ratio) in enumerate(ratios.items(), 1):
            losses_by_method = {"Net": [1, 3], LABEL: [3 * ratio, ratio], "Tall": [1, 1]}
            comparisons.append((tier, name, "gaussian", len(losses_by_method)))
            for method, losses in losses_by_method.items():
                rows = [
                    {"method": method, "split": split, "loss": scale * loss, "clipped_loss": scale * min(loss, 3)}
                    | {"n_train": 30 if tier == "small" else 900, "n_features": 4, "converged": True, "seconds": 0.1}
                    | ({"coverage": scale / 5} if method == LABEL else {})
                    for split, loss in enumerate(losses)
                ]
                if (method == "Tall" and name != "a") or (method == "Net" and scale == len(ratios)):
                    rows = [{"method": method, "status": "skipped" if method == "Tall" else "failed", "reason": "so"}]
                paths.append(tmp_path / f"{len(paths)}.csv")
                write_records(paths[-1], rows)
    collect_records(fits=paths, records=tmp_path / "all.csv", comparisons=comparisons)
    return tmp_path / "all.csv"


def write_tables(records, directory, **study):
    """Write every table as CSV and Markdown."""
    names = ("summary", "pairwise", "errors", "coverage", "times", "sets")
    files = {name: [directory / f"{name}.csv", directory / f"{name}.md"] for name in names}
    entries = {name: {} for name in RATIOS}
    tables.write_tables(records=records, **files, study=STUDY | study, entries=entries, left_out="", synthetic=False)


def test_summary_uses_the_ratios_of_mean_errors(records):
    ratios = BaselineRatios(records, "Net")
    rows_by_tier = {tier: rows for tier, _, rows in ratios.iterate_groups()}
    expected = list(RATIOS.values())
    summary = ratios.summarize(rows_by_tier["small"], "loss").set_index("method")
    limits = np.exp(stats.ttest_1samp(np.log(expected), 0).confidence_interval())
    assert summary.loc[LABEL, ["mean", "low", "high"]].tolist() == pytest.approx([stats.gmean(expected), *limits])
    assert summary.loc[LABEL, ["median", "worst", "worst_set", "wins"]].tolist() == [pytest.approx(1.05), 30, "d", 2]
    assert summary["sets"].to_dict() == {"Net": 4, LABEL: 4, "Tall": 1}
    assert ratios.summarize(rows_by_tier["small"], "clipped_loss")["worst"].max() == 1.5
    large_summary = ratios.summarize(rows_by_tier["large"], "loss").set_index("method")
    assert large_summary.loc[LABEL, ["sets", "median", "worst"]].tolist() == pytest.approx([3, 0.8, 1.1])
    notes = " ".join(ratios.describe_omissions())
    assert "Tall is skipped on b, c, d, e," in notes
    assert "Net failed on e, d (large tier)," in notes
    assert "left out: e, d (large tier)." in notes
    with pytest.raises(InputError, match="fitted to no set"):
        BaselineRatios(records, "Other")


def test_pairwise_table_has_clipped_ratios_on_common_sets(records, tmp_path):
    write_tables(records, tmp_path)
    pairs = pd.read_csv(tmp_path / "pairwise.csv", index_col=["tier", "method"])
    clipped_ratios = [0.5, 0.9, 1.05, 1.5]
    assert pairs.index.tolist() == [("small", "Net"), ("small", "Tall"), ("large", "Net"), ("large", "Tall")]
    assert pairs.loc[("small", "Net"), ["mean", "median", "worst"]].tolist() == pytest.approx(
        [stats.gmean(clipped_ratios), 0.975, 1.5]
    )
    assert pairs.loc[("large", "Tall"), ["sets", "mean", "wins"]].tolist() == pytest.approx([1, 0.8, 1])


def test_unknown_labels_are_reported_in_the_tables(records, tmp_path):
    write_tables(records, tmp_path, focus="Absent")
    assert "realdata.focus is Absent" in (tmp_path / "pairwise.md").read_text(encoding="utf-8")
    assert "match no method of the study: Misspelt." in (tmp_path / "summary.md").read_text(encoding="utf-8")


def test_tables_and_figures_accept_any_label_and_missing_sets(records, tmp_path):
    write_tables(records, tmp_path)
    errors = pd.read_csv(tmp_path / "errors.csv")
    assert errors[f"ratio_{LABEL}"].tolist() == pytest.approx([*RATIOS.values(), *LARGE_RATIOS.values()])
    assert errors["n_train"].tolist() == [30] * 4 + [900] * 3
    coverage = (tmp_path / "coverage.md").read_text(encoding="utf-8")
    assert re.search(r"\| small \|.*\| 4 \| 50.0% \| 20.0% \| a \| 80.0% \| d \|", coverage)
    assert re.search(r"\| large \|.*\| 3 \| 40.0% \| 20.0% \| a \| 60.0% \| c \|", coverage)
    figure_paths = {name: [tmp_path / f"{name}.png"] for name in ("ratios", "error_against_time")}
    figures.draw_figures(records=records, **figure_paths, baseline="Net")
    assert all(path.stat().st_size > 10_000 for (path,) in figure_paths.values())


def test_splits_divide_the_rows_of_each_group():
    groups = np.arange(200) // 40
    loaded = LoadedDataset(np.zeros((200, 1)), np.zeros(200), ["x"], groups=groups)
    data = make_split_dataset("a", loaded, "gaussian", splits=1, train_share=0.75, max_train_rows=300, seed=1)
    np.testing.assert_array_equal(data.groups[:, None] == data.groups, groups[:, None] == groups)
    assert [set(groups[rows]) for rows in data.split(0)] == [set(range(5))] * 2


@pytest.mark.parametrize(("row_count", "training_count"), [(62, 46), (1000, 300)])
def test_splits_are_stratified_and_respect_the_training_limit(row_count, training_count):
    y = 1.0 * (np.arange(row_count) < row_count / 4)
    options = {"splits": 8, "train_share": 0.75, "max_train_rows": 300, "seed": 1}
    data = make_split_dataset("a", LoadedDataset(np.zeros((row_count, 1)), y, ["x"]), "binomial", **options)
    assert len(np.unique(data.roles, axis=0)) == 8
    for train, test in map(data.split, range(8)):
        assert (len(train), len(test)) == (training_count, row_count - training_count)
        assert abs(y[train].sum() - training_count * y.mean()) <= 1
