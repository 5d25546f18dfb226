"""The step that assembles a study's report: the findings, the data, the sections that apply, and the provenance."""

import shlex
from collections import defaultdict
from pathlib import Path
from typing import Any, cast

import yaml

from designpriors._utils.archive import read_archive
from designpriors.errors import InputError
from designpriors.studies.output.html import write_page
from designpriors.studies.report import provenance
from designpriors.studies.user.comparison_results import read_comparison_results
from designpriors.studies.user.findings import Findings
from designpriors.studies.user.formatting import join_names
from designpriors.studies.user.plan import StudyPlan, load_designs, read_plan
from designpriors.studies.user.report_comparison import describe_comparison
from designpriors.studies.user.report_data import describe_data
from designpriors.studies.user.report_importance import describe_importance
from designpriors.studies.user.report_jeffreys import describe_posterior, describe_selection
from designpriors.studies.user.report_predictors import describe_predictors
from designpriors.studies.user.results import JeffreysPosteriorResult, JeffreysSelectionResult
from designpriors.studies.user.saving import ModelIndex, read_model_index
from designpriors.studies.user.section import Question, Section
from designpriors.studies.user.settings import StudySettings


def write_report(
    *,
    study_name: str,
    study: StudySettings,
    protocol: dict[str, Any],
    plan: Path,
    prepared: Path,
    page: Path,
    tables: Path,
    figures: Path,
    findings: Path,
    dataset: Path | None = None,
    method_fits: list[Path] | None = None,
    splits: list[Path] | None = None,
    posterior: Path | None = None,
    selection: Path | None = None,
    models: Path | None = None,
    output_directory: str = ".",
) -> None:
    """Write a study's HTML report, its tables and figures, and its findings as plain text.

    Parameters
    ----------
    study_name : str
        The name in the report's title.
    study : Settings
        The study's settings.
    protocol : dict
        `methods`, the study's list of `Method`, and the fields of `Protocol`.
    plan, prepared : Path
        The outputs of `prepare_study`.
    page, findings : Path
        The output files for the HTML and for the plain text.
    tables, figures : Path
        The output directories, which must not exist.
    dataset, method_fits, splits, posterior, selection : optional
        The inputs of `save_models` of the same names.
    models : Path, optional
        The output of `save_models`.
    output_directory : str, default="."
        The study's final output directory, which the report's `designpriors predict` command names.

    Raises
    ------
    InputError
        If no section of the report has results.
    """
    study_plan = read_plan(plan)
    tables.mkdir()
    figures.mkdir()
    importance_section = Section("Importance and effects", tables, figures)
    posterior_section = Section("Jeffreys posterior", tables, figures)
    comparison_section = Section("Comparison of priors", tables, figures)
    predictors_section = Section("Predictors", tables, figures)
    selection_section = Section("Model selection", tables, figures)
    # The Jeffreys posterior precedes the comparison, because most readers of a binary study want the odds ratios.
    sections = [importance_section, posterior_section, comparison_section, predictors_section, selection_section]

    recommended_label = None
    if method_fits is None or dataset is None:
        comparison_section.findings[Question.ACCURACY].append(
            f"Not measured: the comparison of priors does not apply. {study_plan['comparison_skip_reason']}"
        )
    else:
        comparison = read_comparison_results(protocol["methods"], dataset, method_fits, splits or [])
        describe_comparison(
            comparison_section, comparison, study_plan, fold_count=protocol["folds"], has_offset="offset" in study
        )
        describe_importance(importance_section, comparison, study_plan)
        describe_predictors(predictors_section, comparison, load_designs(prepared))
        recommended_label = comparison.recommended_label

    skipped_sections = _describe_jeffreys_analyses(posterior_section, posterior, selection_section, selection, study)
    if study_plan["group_terms"] and (posterior_section.exhibits or selection_section.exhibits):
        posterior_section.warnings.append(
            f"The Jeffreys parts ignore {join_names(study_plan['group_terms'])} and take the rows as independent. If "
            "the groups differ, their intervals are too narrow and their probabilities too sure."
        )
    # Nobody expects Jeffreys's prior to apply to wide data, so the findings on the comparison do not mention it.
    is_wide = study_plan["feature_count"] >= study_plan["row_count"]
    _describe_skipped_sections(skipped_sections, add_findings=recommended_label is None or not is_wide)

    leading_tables = [section.leading_table for section in sections if section.leading_table is not None]
    answers = _collect_answers(sections, predictors_first=bool(leading_tables))
    if not any(section.exhibits for section in sections):
        reasons = " ".join(paragraph for paragraphs in answers.values() for paragraph in paragraphs)
        raise InputError(f"{study['file']}: No part of the study can run. {reasons}")

    predict_command = None
    if models is not None:
        model_index = read_model_index(models)
        if model_index["files"] or model_index["unsaved"]:
            answers[Question.NEW_DATA] = describe_saved_models(model_index, recommended_label)
        predict_command = build_predict_command(model_index, output_directory)
    section_warnings = [warning for section in sections for warning in section.warnings]
    study_findings = Findings(
        warnings=study_plan["family_suggestions"] + section_warnings,
        data_description=describe_data(study_plan, study),
        leading_tables=leading_tables,
        answers=answers,
        predict_command=predict_command,
    )
    findings.write_text(study_findings.to_text(), encoding="utf-8")
    _write_html(page, study_name, study_plan, study_findings, sections, _format_settings(study, protocol))


def _describe_jeffreys_analyses(
    posterior_section: Section,
    posterior_path: Path | None,
    selection_section: Section,
    selection_path: Path | None,
    study: StudySettings,
) -> list[tuple[Section, str]]:
    """Fill the section of each analysis that has a result, and return each skipped one's section with the reason."""
    skipped_sections = []
    if posterior_path is not None:
        result = read_archive(posterior_path)
        if "skip_reason" in result:
            skipped_sections.append((posterior_section, result["skip_reason"]))
        else:
            describe_posterior(posterior_section, cast(JeffreysPosteriorResult, result), study)
    if selection_path is not None:
        result = read_archive(selection_path)
        if "skip_reason" in result:
            skipped_sections.append((selection_section, result["skip_reason"]))
        else:
            describe_selection(selection_section, cast(JeffreysSelectionResult, result))
    return skipped_sections


def _describe_skipped_sections(skipped_sections: list[tuple[Section, str]], *, add_findings: bool) -> None:
    """Give the reason in each skipped section and, if `add_findings`, each distinct reason once in the findings."""
    reported_reasons = set()
    for section, reason in skipped_sections:
        section.text.append(f"This part does not apply. {reason}")
        if add_findings and reason not in reported_reasons:
            section.findings[Question.PREDICTORS].append(f"{section.heading}: does not apply. {reason}")
            reported_reasons.add(reason)


def _collect_answers(sections: list[Section], *, predictors_first: bool) -> dict[Question, list[str]]:
    """Return the answered questions, each with one paragraph from every section that has findings on it."""
    questions = list(Question)
    if predictors_first:
        questions.remove(Question.PREDICTORS)
        questions.insert(0, Question.PREDICTORS)
    answers = {}
    for question in questions:
        paragraphs = [" ".join(section.findings[question]) for section in sections if section.findings[question]]
        if paragraphs:
            answers[question] = paragraphs
    return answers


def describe_saved_models(index: ModelIndex, recommended_label: str | None) -> list[str]:
    """Return the paragraphs on which models are not saved, and on which model the predict command uses."""
    labels_by_reason = defaultdict(list)
    for label, reason in index["unsaved"].items():
        labels_by_reason[reason].append(label)
    paragraphs = [f"Not saved: {join_names(labels)}. {reason}" for reason, labels in labels_by_reason.items()]

    default_label = index["default"]
    if default_label is None:
        return paragraphs
    if recommended_label in (None, default_label):
        usage = f"The command below uses {default_label}, fitted to all rows."
    else:
        usage = f"The command below uses {default_label}, the best of the saved models, fitted to all rows."
    other_labels = [shlex.quote(label) for label in index["files"] if label != default_label]
    if other_labels:
        usage += f" For another, add --method and one of {', '.join(other_labels)}."
    return [*paragraphs, usage]


def build_predict_command(index: ModelIndex, output_directory: str) -> str | None:
    """Return the quoted shell command that predicts new.csv with the default model, or None if no model is saved."""
    if index["default"] is None:
        return None
    # A leading hyphen would be parsed as an option.
    if output_directory.startswith("-"):
        output_directory = f"./{output_directory}"
    return shlex.join(["designpriors", "predict", output_directory, "new.csv", "--output", "predicted.csv"])


def _format_settings(study: StudySettings, protocol: dict[str, Any]) -> str:
    """Return as YAML the settings that a user can change."""
    user_protocol = {key: value for key, value in protocol.items() if key != "record_details"}
    return yaml.safe_dump({"study": study, **user_protocol}, allow_unicode=True, sort_keys=False)


def _write_html(
    path: Path, study_name: str, plan: StudyPlan, findings: Findings, sections: list[Section], settings_yaml: str
) -> None:
    """Render report.jinja, whose opening comment describes its variables."""
    write_page(
        path,
        "user/report.jinja",
        name=study_name,
        warnings=findings.warnings,
        leading=findings.leading_tables,
        answers=findings.answers,
        command=findings.predict_command,
        data=findings.data_description,
        facts=plan,
        sections=[section for section in sections if section.text],
        software=provenance.tabulate_software(),
        settings=settings_yaml,
    )
