"""Save the models that a study fitted to all rows, with an index that names the default of `designpriors predict`."""

import json
from pathlib import Path
from typing import TypedDict, cast

from designpriors._utils.archive import read_archive, write_archive
from designpriors.studies.comparison.methods import Method, make_file_stem
from designpriors.studies.user.comparison_results import read_comparison_results
from designpriors.studies.user.results import SavedModelFields

_INDEX_FILE_NAME = "index.json"


class ModelIndex(TypedDict):
    """The contents of index.json in a study's directory of models."""

    default: str | None
    """The label of the first saved model in the report's ranking, or None if no model is saved."""
    files: dict[str, str]
    """The file name of each saved model, by label."""
    unsaved: dict[str, str]
    """Why each other model is not saved, by label."""


def read_model_index(models_directory: Path) -> ModelIndex:
    """Read the index that `save_models` wrote."""
    return json.loads((models_directory / _INDEX_FILE_NAME).read_bytes())


def save_models(
    *,
    methods: list[Method],
    plan: Path,
    models: Path,
    dataset: Path | None = None,
    method_fits: list[Path] | None = None,
    splits: list[Path] | None = None,
    posterior: Path | None = None,
    selection: Path | None = None,
) -> None:
    """Write one file for each model that can be saved, and their `ModelIndex`.

    Parameters
    ----------
    methods : list of Method
        The study's methods.
    plan : Path
        The study's plan. It is not read, but as an input it makes this job depend on the data file.
    models : Path
        The output directory, which must not exist.
    dataset : Path, optional
        The comparison's data set, if the methods are compared.
    method_fits, splits : list of Path, optional
        The outputs of `fit_method` and of `fit_splits`, if the methods are compared.
    posterior, selection : Path, optional
        The outputs of `fit_posterior` and of `select_models`, if the response is binomial.
    """
    results: dict[str, SavedModelFields] = {}
    if method_fits is not None and dataset is not None:
        comparison = read_comparison_results(methods, dataset, method_fits, splits or [])
        results = {label: comparison.full_fits[label] for label in comparison.ranking}
    for label, path in (("Jeffreys", posterior), ("Jeffreys averaged", selection)):
        if path is None:
            continue
        jeffreys_result = read_archive(path)
        if "skip_reason" not in jeffreys_result:
            # A compared method may have the same label.
            unique_label = f"{label} (formula)" if label in results else label
            results[unique_label] = cast(SavedModelFields, jeffreys_result)

    models.mkdir()
    file_names = {}
    unsaved_reasons = {}
    for label, result in results.items():
        if "model" in result:
            file_names[label] = f"{make_file_stem(Method(label=label))}.npz"
            write_archive(models / file_names[label], result["model"])
        else:
            unsaved_reasons[label] = result["unsaved"]
    index = ModelIndex(default=next(iter(file_names), None), files=file_names, unsaved=unsaved_reasons)
    (models / _INDEX_FILE_NAME).write_text(json.dumps(index, indent=2), encoding="utf-8")
