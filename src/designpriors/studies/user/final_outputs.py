"""The last job of a study, which saves its models and writes its report."""

from pathlib import Path
from typing import Any

from designpriors.studies.comparison.methods import Method, make_file_stem
from designpriors.studies.user.report import write_report
from designpriors.studies.user.saving import save_models
from designpriors.studies.user.settings import StudySettings


def write_final_outputs(
    *,
    study_name: str,
    study: StudySettings,
    protocol: dict[str, Any],
    output_directory: str,
    plan: Path,
    prepared: Path,
    models: Path,
    page: Path,
    tables: Path,
    figures: Path,
    findings: Path,
    dataset: Path | None = None,
    fits: list[Path] | None = None,
    splits: list[Path] | None = None,
    posterior: Path | None = None,
    selection: Path | None = None,
) -> None:
    """Call `save_models` and then `write_report`.

    Parameters
    ----------
    study_name, study
        The study's name and settings.
    protocol : dict
        The settings of the comparison, with its `methods`.
    output_directory : str
        The final location of the outputs, which the report cites.
    plan, prepared, dataset : Path
        The outputs of `prepare_study`. `dataset` is None if the comparison does not apply.
    models, page, tables, figures, findings : Path
        The outputs.
    fits : list of Path, optional
        The files of `fit_method`, and the directory of `fit_grouped_priors` if the study is small.
    splits : list of Path, optional
        The records of the splits after the first batch.
    posterior, selection : Path, optional
        The results under Jeffreys's prior, for a binary or binomial response.
    """
    methods = protocol["methods"]
    fit_files = None if fits is None else _list_fit_files(fits, methods)
    save_models(
        methods=methods,
        plan=plan,
        models=models,
        dataset=dataset,
        method_fits=fit_files,
        splits=splits,
        posterior=posterior,
        selection=selection,
    )
    write_report(
        study_name=study_name,
        study=study,
        protocol=protocol,
        plan=plan,
        prepared=prepared,
        page=page,
        tables=tables,
        figures=figures,
        findings=findings,
        dataset=dataset,
        method_fits=fit_files,
        splits=splits,
        posterior=posterior,
        selection=selection,
        models=models,
        output_directory=output_directory,
    )


def _list_fit_files(fits: list[Path], methods: list[Method]) -> list[Path]:
    """Return the file of each method, in the order of `methods`, from the files and directories `fits`."""
    files = [file for path in fits for file in (path.iterdir() if path.is_dir() else [path])]
    files_by_stem = {file.stem: file for file in files}
    return [files_by_stem[make_file_stem(method)] for method in methods]
