"""The energy study, from the fits to the table."""

import numpy as np
import pandas as pd
import pytest
from support.paper_studies import LEAST_SQUARES_METHOD, LGC_METHOD, SCENARIOS

from designpriors.studies.comparison.dataset import Dataset, make_leading_split
from designpriors.studies.copula import energy, energy_errors, tables
from designpriors.studies.copula.designs import draw_sample
from designpriors.studies.copula.summaries import EnergyErrors, compare_columns
from designpriors.studies.records import read_records, write_records

FEATURE_NAMES = list("abcdefgh")
TRAINING_ROW_COUNT = 140


@pytest.fixture
def sample():
    return draw_sample(SCENARIOS["a"], 200, np.random.default_rng(0))


@pytest.fixture
def error_paths(tmp_path):
    """The two output files of the scoring step, by keyword."""
    return {"records": tmp_path / "block_errors.csv", "redrawn": tmp_path / "bootstrap_errors.csv"}


def save_dataset(directory, X, y):
    path = directory / "data.npz"
    Dataset(X, y, FEATURE_NAMES, make_leading_split(len(y), TRAINING_ROW_COUNT)[None]).save(path)
    return path


def fit_three_resamples(dataset_path):
    fits_path = dataset_path.with_name("fits.csv")
    protocol = {"seed": 0, "n_rates": 10, "folds": 3}
    energy.fit_resamples(
        dataset=dataset_path, records=fits_path, batch="0-2", method=LGC_METHOD, protocol=protocol, size=60
    )
    return fits_path


def scale_test_period(X, y):
    factors = np.where(np.arange(len(y)) < TRAINING_ROW_COUNT, 1, 50)
    return X * factors[:, None], y * factors


def test_fits_do_not_depend_on_test_period(tmp_path, sample):
    original_fits = fit_three_resamples(save_dataset(tmp_path, *sample)).read_bytes()
    scaled_fits = fit_three_resamples(save_dataset(tmp_path, *scale_test_period(*sample))).read_bytes()
    assert scaled_fits == original_fits


def test_mse_uses_median_slopes_and_training_intercept(tmp_path, sample, error_paths):
    X, y = scale_test_period(*sample)
    dataset_path = save_dataset(tmp_path, X, y)
    fits_path = fit_three_resamples(dataset_path)
    energy_errors.compute_test_errors(
        dataset=dataset_path, fits=[fits_path], once=[], **error_paths, labels=["LGC"], seed=0, blocks=1, bootstrap=20
    )
    residuals = y - X @ read_records(fits_path)[FEATURE_NAMES].median().to_numpy()
    expected = np.mean((residuals[TRAINING_ROW_COUNT:] - residuals[:TRAINING_ROW_COUNT].mean()) ** 2)
    assert read_records(error_paths["records"]).set_index("method")["mse"]["LGC"] == pytest.approx(expected)


@pytest.mark.slow
def test_standard_error_includes_resampling_variance(tmp_path, error_paths):
    """Two methods with identically distributed slopes must rarely differ significantly, even with many test rows."""
    rng = np.random.default_rng(0)
    labels = ["A", "B"]
    dataset_path = tmp_path / "data.npz"
    fits_path = tmp_path / "fits.csv"
    X = rng.normal(size=(20_000, 2))
    Dataset(X, X @ [2, 2], ["u", "v"], make_leading_split(len(X), 100)[None]).save(dataset_path)
    corrected_rejections = []
    naive_rejections = []
    for _ in range(30):
        fits = [
            {"resample": resample, "method": label, "converged": True, "u": rng.normal(1), "v": rng.normal(1)}
            for resample in range(40)
            for label in labels
        ]
        write_records(fits_path, fits)
        energy_errors.compute_test_errors(
            dataset=dataset_path,
            fits=[fits_path],
            once=[],
            **error_paths,
            labels=labels,
            seed=0,
            blocks=20,
            bootstrap=100,
        )
        errors = EnergyErrors(error_paths["records"], error_paths["redrawn"])
        corrected_rejections.append(errors.compare_methods("A", "B").verdict != "tie")
        naive_rejections.append(compare_columns(errors.block_losses, "A", "B").verdict != "tie")
    assert np.mean(corrected_rejections) < 0.2
    assert np.mean(naive_rejections) > 0.7


def test_table_reports_fitted_and_failed_estimators(tmp_path, sample, error_paths):
    dataset_path = save_dataset(tmp_path, *sample)
    methods = [{"label": "Broken", "estimator": "nowhere.Model"}, LEAST_SQUARES_METHOD]
    labels = [method["label"] for method in methods]
    fit_paths = [tmp_path / f"{label}.csv" for label in labels]
    protocol = {"seed": 0, "folds": 3}
    for method, path in zip(methods, fit_paths, strict=True):
        energy_errors.fit_once(dataset=dataset_path, records=path, method=method, protocol=protocol, blocks=4)
    energy_errors.compute_test_errors(
        dataset=dataset_path, fits=[], once=fit_paths, **error_paths, labels=labels, seed=0, blocks=4, bootstrap=5
    )
    csv_path = tmp_path / "table.csv"
    markdown_path = tmp_path / "table.md"
    tables.write_energy_table(
        **error_paths, table=[csv_path, markdown_path], methods=methods, resamples=0, resample_rows=0, synthetic=False
    )
    mse = pd.read_csv(csv_path, index_col="method")["mse"]
    assert mse["OLS"] == pytest.approx(mse["Least squares"])
    assert "Broken failed, and is left out. ModuleNotFoundError" in markdown_path.read_text(encoding="utf-8")
