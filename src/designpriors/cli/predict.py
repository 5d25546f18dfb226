"""`designpriors predict`: read a saved model and a file of new rows, and write a CSV file of predictions."""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from designpriors._utils.atomic_write import open_atomic, write_standard_output
from designpriors._utils.spreadsheets import escape_spreadsheet_formula
from designpriors.cli.batch_prediction import predict_every_row
from designpriors.errors import InputError
from designpriors.families import ResponseType, get_family
from designpriors.formulas.names import format_value_list
from designpriors.io.new_data import read_new_file
from designpriors.persistence.model import Model, load

DEFAULT_INTERVAL_LEVEL = 0.9

_SUMMARY_LABEL_BY_COLUMN = {
    "reason": "With an empty result",
    "far_outside": "Far outside the training data",
    "imputed": "Filled in",
    "averaged": "Unseen levels averaged",
    "new_group": "In a new group",
}


def predict_file(
    model: Path,
    file: Path,
    output: Path | None = None,
    method: str | None = None,
    interval: float | None = None,
    times: tuple[float, ...] = (),
    unseen_levels: str = "refuse",
    **reader_settings: Any,
) -> None:
    """Write one line of predictions per input row, and a summary of them to standard error.

    The parameters are named after the command's arguments.

    Parameters
    ----------
    model : Path
        A saved model, a study's directory, or its `models` directory.
    file : Path
        The file of new rows.
    output : Path, optional
        The CSV file to write. By default, standard output.
    method : str, optional
        The label of one of a study's methods. By default, the study's default method.
    interval : float, optional
        The level of the intervals, or 0 for none. By default, 0.9 if the model has intervals.
    times : tuple of float, default ()
        The times at which a survival model gives the probability of survival.
    unseen_levels : {"refuse", "average"}, default "refuse"
        Whether a row with an unseen level gets no prediction, or that of the average level.
    **reader_settings
        The settings for reading `file`, such as `decimal`.

    Raises
    ------
    InputError
        If an argument or an input file is invalid, or the output cannot be written.
    """
    file = file.expanduser()
    if output is not None:
        _check_output_path(output, input_paths=[file, model])
    method_label, saved_model = _load_model(model.expanduser(), method)
    level = _choose_interval_level(saved_model, interval)
    new_data = read_new_file(
        file,
        reader_settings,
        encoder=saved_model.encoder,
        schema=saved_model.schema,
        training_settings=saved_model.reading,
        unseen_levels=unseen_levels,
    )
    try:
        predictions = predict_every_row(
            saved_model, new_data.table, new_data.rejection_reasons, level, times, unseen_levels
        )
    except InputError as error:
        raise InputError(f"{file}: {error}") from None

    content = _format_csv(predictions, new_data.unused_columns)
    summary = [*new_data.notes, _describe_prediction(method_label, saved_model, level), *_summarize_rows(predictions)]
    if output is None:
        write_standard_output(content)
    else:
        with open_atomic(output) as stream:
            stream.write(content)
        summary.append(f"Written to {output}.")
    print(*summary, sep="\n", file=sys.stderr)


def _check_output_path(output: Path, input_paths: list[Path]) -> None:
    """Raise InputError if `output` has the suffix of another format than CSV, or is one of the inputs."""
    if output.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"The predictions are written as CSV, so --output must end in .csv; got {output}.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in input_paths):
        raise InputError(f"The predictions would replace {output}, which is an input. Choose another --output.")


def _load_model(path: Path, method: str | None) -> tuple[str, Model]:
    """Return the method's label and the model, from a model's file or from a study's directory."""
    if path.is_dir():
        return _load_study_model(path, method)
    if method is not None and path.exists():
        raise InputError(f"--method selects among the models of a study's directory, but {path} is one model.")
    model = load(path)
    return model.method, model


def _load_study_model(directory: Path, method: str | None) -> tuple[str, Model]:
    """Return the label and the model of `method`, or of the default method, from a study or its `models` directory."""
    models_directory = directory / "models" if (directory / "models" / "index.json").is_file() else directory
    try:
        index = json.loads((models_directory / "index.json").read_bytes())
        model_paths = {label: models_directory / file_name for label, file_name in index["files"].items()}
        unsaved_reasons = dict(index["unsaved"])
        label = index["default"] if method is None else method
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        raise InputError(
            f"{directory} has no readable index.json of saved models. Pass the directory of a finished study, such as "
            "results/studies/NAME."
        ) from None
    if label in model_paths:
        return label, load(model_paths[label])
    if label in unsaved_reasons:
        raise InputError(f"The study did not save {label}. {unsaved_reasons[label]}")
    if not model_paths:
        distinct_reasons = dict.fromkeys(unsaved_reasons.values())
        raise InputError(f"The study saved no model. {' '.join(distinct_reasons)}")
    raise InputError(f"The study has no method {label!r}. Its models are {format_value_list(model_paths)}.")


def _choose_interval_level(model: Model, interval: float | None) -> float | None:
    """Return the level that the value of --interval selects, or None for no intervals."""
    if interval is None:
        return DEFAULT_INTERVAL_LEVEL if model.default_predictor.has_intervals else None
    return None if interval == 0 else interval


def _format_csv(predictions: pd.DataFrame, unused_columns: pd.DataFrame) -> bytes:
    """Return the row numbers, the input's unused columns and the predictions as CSV that is safe in a spreadsheet."""
    row_numbers = pd.Series(range(1, len(predictions) + 1), predictions.index, name="row")
    reserved_names = {"row", *predictions.columns}
    unused_columns = unused_columns.rename(columns=lambda name: f"input_{name}" if name in reserved_names else name)
    table = pd.concat([row_numbers, unused_columns, predictions], axis=1)
    for index, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table.isetitem(index, table.iloc[:, index].astype(object).map(escape_spreadsheet_formula))
    return table.rename(columns=escape_spreadsheet_formula).to_csv(index=False, lineterminator="\n").encode()


def _describe_prediction(method_label: str, model: Model, level: float | None) -> str:
    """Return a sentence that says which quantity the predictions and their intervals estimate."""
    response = model.response
    event = f"a success in {response}" if model.success is None else f"{response} = {model.success}"
    family = get_family(model.family)
    quantity = family.labels.prediction.format(response=response, event=event)
    if level is None:
        return f"{method_label} predicts {quantity}."
    interval_subject = "a new value" if family.response_type is ResponseType.NUMERIC else "it"
    return f"{method_label} predicts {quantity}, with {100 * level:g}% limits for {interval_subject}."


def _summarize_rows(predictions: pd.DataFrame) -> list[str]:
    """Return the number of predicted rows, and the count and first example of each kind of flagged row."""
    lines = [f"Predicted {predictions['prediction'].notna().sum():,} of {len(predictions):,} rows."]
    for name, label in _SUMMARY_LABEL_BY_COLUMN.items():
        if name in predictions:
            flags = predictions[name].reset_index(drop=True).dropna()
            if not flags.empty:
                lines.append(f"{label}: {len(flags):,}, such as row {flags.index[0] + 1} ({flags.iloc[0]}).")
    return lines
