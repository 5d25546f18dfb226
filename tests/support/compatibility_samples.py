"""Write the files that users store with a release, and the results that the release computed from them.

To add a release, run `PYTHONPATH=CHECKOUT/src python tests/support/compatibility_samples.py CHECKOUT OUTPUT_DIRECTORY`.
"""

import pickle
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

import designpriors

ROW_COUNT = 60
STUDY_ARGUMENTS = {
    "numeric": ["number ~ a + b + site"],
    "survival": ["Surv(time, event) ~ a + site"],
}


def make_table(row_count, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(row_count, 3)).round(2), columns=["a", "b", "c"])
    signal = table["a"] - table["b"] / 2
    return table.assign(
        site=rng.choice(["east", "north", "west"], row_count),
        number=(signal + rng.normal(size=row_count)).round(2),
        event=(signal + rng.logistic(size=row_count) > -0.5).astype(int),
        grade=np.array(["low", "middle", "high"])[np.digitize(signal + rng.logistic(size=row_count), [-1, 1])],
        count=rng.poisson(np.exp(signal / 2)),
        time=np.ceil(10 * rng.exponential(np.exp(-signal / 2))),
    )


def fit_estimators():
    """Fit one instance of each public estimator that the imported release has."""
    table = make_table(ROW_COUNT, seed=0)
    survival = np.rec.fromarrays([table["event"] > 0, table["time"]], names="event,time")
    tuning = {"n_rates": 6, "cv": 3}
    sampling = {"chains": 1, "max_sweeps": 400, "progress": False}
    cases = [
        ("CopulaRegressor", {"copula": "t"}, table["number"], {}),
        ("CopulaRegressorCV", tuning, table["number"], {}),
        ("CopulaClassifier", {}, table["event"], {}),
        ("CopulaClassifierCV", tuning, table["event"], {}),
        ("JeffreysClassifier", {"estimate": "mode"}, table["event"], {}),
    ]
    if "BayesianCopulaRegressor" in designpriors.__all__:
        cases += [
            ("CopulaClassifierCV", tuning, table["grade"], {}),
            ("CopulaPoissonRegressor", {}, table["count"], {"offset": table["c"] / 5}),
            ("CopulaPoissonRegressorCV", tuning, table["count"], {}),
            ("CopulaCoxRegressor", {}, survival, {}),
            ("CopulaCoxRegressorCV", tuning, survival, {}),
            ("BayesianCopulaRegressor", sampling | {"penalty_factor": [0, 1, 1]}, table["number"], {}),
            ("BayesianCopulaClassifier", sampling | {"prior": "lgc"}, table["event"], {}),
        ]
    X = table[["a", "b", "c"]]
    estimators = {
        f"{name}-{index}": getattr(designpriors, name)(**settings).fit(X, y, **fit_arguments)
        for index, (name, settings, y, fit_arguments) in enumerate(cases)
    }
    median = designpriors.MedianOfResamples(designpriors.CopulaRegressor(), 3, 30, random_state=0)
    return estimators | {"MedianOfResamples": median.fit(X, table["number"])}


def compute_results(estimator):
    """Return the output of each documented method and attribute of a fitted estimator, by name."""
    X = make_table(5, seed=1)[["a", "b", "c"]]
    results = {"coef_": estimator.coef_, "intercept_": estimator.intercept_}
    results["prediction"] = estimator.predict_proba(X) if is_classifier(estimator) else estimator.predict(X)
    if hasattr(estimator, "path_"):
        results["path"] = estimator.path_.predict(X.to_numpy())
        results["cv_scores_"] = estimator.cv_scores_
        results["objectives"] = estimator.path_.objectives
    if hasattr(estimator, "predict_survival_function"):
        results["survival"] = estimator.predict_survival_function(X, times=[2, 5])
    if hasattr(estimator, "predict_interval"):
        results["interval"] = estimator.predict_interval(X)
        results["std"] = estimator.predict(X, return_std=True)[1]
    if hasattr(estimator, "cluster_inclusion"):
        results["draws"] = estimator.draws(4, intercept=True)
        results["summary"] = estimator.summary().to_numpy()
        results["r_hat"] = estimator.diagnostics_.r_hat
    return results


def write_study(name, output_directory):
    """Run a study through the command line, and keep its saved models and their predictions of new rows."""
    command = [sys.executable, "-c", "import sys; from designpriors.cli import main; sys.exit(main())"]
    with tempfile.TemporaryDirectory() as directory:
        make_table(ROW_COUNT, seed=0).to_csv(Path(directory, "training.csv"), index=False)
        arguments = ["study", "training.csv", *STUDY_ARGUMENTS[name], "--name", name, "--splits", "2"]
        subprocess.run([*command, *arguments], cwd=directory, check=True)
        shutil.copytree(Path(directory, "results", "studies", name, "models"), output_directory / name / "models")
    arguments = ["predict", name, "new_rows.csv", "--output", f"{name}/expected.csv"]
    subprocess.run([*command, *arguments], cwd=output_directory, check=True)


def write_samples(checkout, output_directory):
    shutil.copytree(checkout / "config", output_directory / "config", ignore=shutil.ignore_patterns("data.yaml"))
    estimators = fit_estimators()
    (output_directory / "estimators.pickle").write_bytes(pickle.dumps(estimators))
    expected = {
        f"{name}.{key}": value
        for name, estimator in estimators.items()
        for key, value in compute_results(estimator).items()
    }
    np.savez_compressed(output_directory / "expected.npz", **expected)
    if "load" in designpriors.__all__:
        make_table(5, seed=1).to_csv(output_directory / "new_rows.csv", index=False)
        for name in STUDY_ARGUMENTS:
            write_study(name, output_directory)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write_samples(*(Path(argument).absolute() for argument in sys.argv[1:]))
