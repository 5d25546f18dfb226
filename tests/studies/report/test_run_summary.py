import numpy as np
import pandas as pd
from support.tables import write_all_formats

from designpriors.studies.report import run_summary


def test_small_changes_are_listed_separately(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = tmp_path / "results"
    (results / "published").mkdir(parents=True)

    def write_energy_table(directory, errors):
        frame = pd.DataFrame({"name": ["Lasso", "LGC", "LTC"], "mse": errors, "se": [np.nan, 20, 347]})
        columns = {"Method": "{name}", "Test MSE": "{mse}", "Difference (SE)": "{gap:+.1f} ({se:.1f})"}
        return map(
            str,
            write_all_formats(
                directory, frame.assign(gap=[np.nan, *np.subtract(errors[1:], errors[0])]), columns
            ).values(),
        )

    write_energy_table(results / "published", [7855, 7772, 8016])
    small_changes_line, final_line = run_summary.describe_changes(
        results, write_energy_table(results, [7855, 7772, 8026])
    )
    assert small_changes_line.startswith("Small changes, within 0.25 SE: 2,")
    assert final_line.startswith("No other cell differs")

    lines = run_summary.describe_changes(results, write_energy_table(results, [7855, 7782, 8026]))
    large_changes = [
        "table: LGC | Test MSE: 7772 -> 7782",
        "table: LGC | Difference (SE): −83.0 (20.0) -> −73.0 (20.0)",
    ]
    assert [line.strip() for line in lines[1:]] == [*large_changes, small_changes_line]
    assert (results / "changes.txt").read_text(encoding="utf-8").splitlines() == [
        *large_changes,
        "table: LTC | Test MSE: 8016 -> 8026 [small]",
        "table: LTC | Difference (SE): +161.0 (347.0) -> +171.0 (347.0) [small]",
    ]
