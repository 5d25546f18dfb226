"""A model as it is saved and loaded: what predictions need, and a summary. It holds no row of the data."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from designpriors._utils.archive import read_archive, write_archive
from designpriors._utils.printing import Blocks, Printable
from designpriors._utils.validation import check_choice
from designpriors.errors import InputError
from designpriors.formulas.encoder import DesignEncoder
from designpriors.formulas.file_schema import FileSchema, FileSchemaRecord
from designpriors.formulas.names import abbreviate_formula
from designpriors.formulas.tree_functions import UnserializableTermError
from designpriors.persistence.encoder_record import (
    EncoderRecord,
    deserialize_encoder,
    migrate_format_1_encoder,
    serialize_encoder,
)
from designpriors.prediction.base import Predictor, PredictorRecord
from designpriors.prediction.records import read_predictor
from designpriors.prediction.tables import predict_design_rows, predict_table
lazy from designpriors.formulas.design import Design

FORMAT_NAME = "designpriors model"
FORMAT_VERSION = 2

# A value is an extrapolation if it lies beyond the training range by over this fraction of the range's width.
_MAX_EXTRAPOLATION_FRACTION = 0.5
# The range of a constant column has no width, and a rounding error must not count as an extrapolation.
_RELATIVE_RANGE_TOLERANCE = 1e-9


class DesignRecord(EncoderRecord):
    """The encoder, and the training minima and maxima of shape (2, n_columns)."""

    ranges: np.ndarray


class SummaryRecord(TypedDict):
    """The summary table: its row labels, and each column's name and values."""

    rows: list[str]
    columns: list[tuple[str, np.ndarray]]


class ModelRecord(TypedDict):
    """The content of a saved model. Format 1 has no `schema`."""

    format: str
    version: int
    written_by: str
    method: str
    formula: str
    response: str
    family: str
    success: str | None
    rows: int
    notes: list[str]
    reading: Mapping[str, Any]
    schema: NotRequired[FileSchemaRecord | None]
    design: DesignRecord
    estimates: dict[str, PredictorRecord]
    summary: SummaryRecord


class StudyModelRecord(TypedDict, total=False):
    """What a study stores of a fit's model: either the `model`, or else the reason why it is `unsaved`."""

    model: ModelRecord
    unsaved: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(Printable):
    """A saved formula fit, as `load` returns it.

    It gives the same predictions as the fit, and printing it shows the fit's summary and notes.

    Attributes
    ----------
    method : str
        A description of the prior and the estimate.
    formula : str
        The formula, with `.` and the operators expanded.
    response : str
        The left side of the formula.
    family : str
        The name of the response family, such as "binomial".
    success : str or None
        The label of the event, for a response of two levels or for survival times.
    row_count : int
        The number of training rows.
    notes : list of str
        The remarks that the fit printed under its summary.
    encoder : DesignEncoder
        Converts new rows to a design matrix.
    column_ranges : ndarray of shape (2, n_columns)
        The training minimum and maximum of each column of the design matrix.
    predictors : mapping of str to Predictor
        The saved estimates: "posterior", "mode" or both.
    summary_table : DataFrame
        The table of which `summary` returns a copy.
    reading : mapping
        The settings with which a study read its file. Empty for a model that was fitted to a table in memory.
    schema : FileSchema or None
        The conventions of that file, by which `designpriors predict` reads new files.

    See Also
    --------
    load : Open a saved model.
    """

    method: str
    formula: str
    response: str
    family: str
    success: str | None
    row_count: int
    notes: list[str]
    encoder: DesignEncoder
    column_ranges: np.ndarray
    predictors: Mapping[str, Predictor]
    summary_table: pd.DataFrame
    reading: Mapping[str, Any] = field(default_factory=dict)
    schema: FileSchema | None = None

    @classmethod
    def from_design(
        cls, design: Design, method: str, predictors: Mapping[str, Predictor], table: pd.DataFrame, notes: list[str]
    ) -> Self:
        """Create the model of a fit.

        Parameters
        ----------
        design : Design
            The training data. The model keeps none of its rows.
        method : str
            A description of the prior and the estimate.
        predictors : mapping of str to Predictor
            The estimates: "posterior", "mode" or both.
        table : DataFrame
            The fit's summary, with numeric columns.
        notes : list of str
            The remarks to print under the summary.

        Returns
        -------
        Model
            The model.
        """
        return cls(
            method=method,
            formula=design.formula,
            response=design.response,
            family=design.family,
            success=design.success,
            row_count=len(design.y),
            notes=notes,
            encoder=design.encoder,
            column_ranges=np.array([design.X.min(axis=0), design.X.max(axis=0)]),
            predictors=predictors,
            summary_table=table,
            reading=design.reading,
            schema=design.schema,
        )

    @property
    def default_predictor(self) -> Predictor:
        """Predictor: The posterior if the model has one, and otherwise the mode."""
        return self.predictors.get("posterior") or self.predictors["mode"]

    def predict(
        self,
        new_data: Any,
        interval: float | None = None,
        estimate: str | None = None,
        *,
        times: ArrayLike | None = None,
        unseen_levels: str = "refuse",
    ) -> pd.Series | pd.DataFrame:
        """Predict new rows, as the saved fit's `predict` does.

        Parameters
        ----------
        new_data : DataFrame or dict of columns
            A pandas or Polars table with the columns that the formula's terms read, and any offset.
        interval : float, optional
            The probability of a central interval, such as 0.95. A copula prior's mode has no intervals.
        estimate : {"posterior", "mode"}, optional
            Which saved estimate to use. A model from `jeffreys_glm` has both. The default is the posterior, if the
            model has one.
        times : array-like of shape (n_times,), optional
            For a survival model, the times at which to predict the probability of survival.
        unseen_levels : {"refuse", "average"}, default "refuse"
            Whether a level that the training rows did not have raises an error, or is encoded as the frequency-weighted
            average of the training levels.

        Returns
        -------
        Series of shape (n_rows,) or DataFrame with n_rows rows
            A Series of means, probabilities or log relative hazards. With `interval`, a DataFrame that also has the
            columns `low` and `high`. A multinomial model gives a column for each class, and `times` a column for each
            time. If `new_data` is a pandas DataFrame, the result has its index.

        Raises
        ------
        InputError
            If a column is absent, a row cannot be encoded, or the model does not support one of the options.
        """
        if estimate is None:
            predictor = self.default_predictor
        else:
            check_choice("estimate", estimate, tuple(self.predictors))
            predictor = self.predictors[estimate]
        return predict_table(self.encoder, predictor, new_data, interval, times, unseen_levels)

    def summary(self) -> pd.DataFrame:
        """Return the saved fit's summary.

        Returns
        -------
        DataFrame
            A copy of what the fit's `summary()` returned. Any limits are at 95%.
        """
        return self.summary_table.copy()

    def find_extrapolated_cells(self, X: np.ndarray) -> np.ndarray:
        """Find the cells of a design matrix that lie beyond their column's training range by over half its width.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_columns)
            Rows that the model's encoder has encoded.

        Returns
        -------
        ndarray of shape (n_rows, n_columns)
            True for those cells.
        """
        minima, maxima = self.column_ranges
        margins = _MAX_EXTRAPOLATION_FRACTION * (maxima - minima) + _RELATIVE_RANGE_TOLERANCE * np.abs(maxima)
        return np.maximum(X - maxima, minima - X) > margins

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, in the current format.

        Parameters
        ----------
        path : str or path-like
            The file, conventionally with the suffix ".npz". An existing file is replaced atomically.

        Raises
        ------
        InputError
            If a term uses Python that a saved model cannot hold, or if the file cannot be written.
        """
        write_archive(Path(path), dict(self.to_record()))

    def to_record(self) -> ModelRecord:
        """Convert the model to the saved-model format.

        Returns
        -------
        ModelRecord
            JSON values and arrays, under the keys that docs/models.md lists.

        Raises
        ------
        InputError
            If a term uses Python that a saved model cannot hold.
        """
        return {
            "format": FORMAT_NAME,
            "version": FORMAT_VERSION,
            "written_by": metadata.version("designpriors"),
            "method": self.method,
            "formula": self.formula,
            "response": self.response,
            "family": self.family,
            "success": self.success,
            "rows": self.row_count,
            "notes": self.notes,
            "reading": self.reading,
            "schema": None if self.schema is None else self.schema.to_record(),
            "design": {**serialize_encoder(self.encoder), "ranges": self.column_ranges},
            "estimates": {name: predictor.to_record() for name, predictor in self.predictors.items()},
            "summary": {
                "rows": self.summary_table.index.tolist(),
                "columns": [(name, column.to_numpy()) for name, column in self.summary_table.items()],
            },
        }

    def to_study_record(self) -> StudyModelRecord:
        """Convert the model for a study, which must finish even if the model cannot be saved.

        Returns
        -------
        StudyModelRecord
            The result of `to_record` under "model", or else its error message under "unsaved".
        """
        try:
            return {"model": self.to_record()}
        except InputError as error:
            return {"unsaved": str(error)}

    def _build_summary_blocks(self) -> Blocks:
        heading = f"{self.method}\n{abbreviate_formula(self.formula)}\n{self.family} response, {self.row_count:,} rows"
        return [heading, "Coefficients", self.summary_table, "\n".join(self.notes)]

    def __repr__(self) -> str:
        return f"<Model {abbreviate_formula(self.formula)!r}: {self.method}, {self.row_count} rows>"


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that a fit's `save` or a study wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path-like
        The model's file. A study's models are in its directory `models`.

    Returns
    -------
    Model
        It has the fit's `predict` and `summary`, and can be printed and saved again.

    Raises
    ------
    InputError
        If the file cannot be opened, is damaged, is not a saved model, or has a newer format than this release reads.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from designpriors import jeffreys_glm
    >>> fit = jeffreys_glm("cured ~ dose", {"dose": [0, 0, 1, 1], "cured": [0, 0, 1, 1]})
    >>> with TemporaryDirectory() as directory:
    ...     fit.save(f"{directory}/model.npz")
    ...     model = load(f"{directory}/model.npz")
    >>> model.predict({"dose": [0, 1]}, estimate="mode").round(2).tolist()
    [0.17, 0.83]
    """
    file = Path(path).expanduser()
    if file.is_dir():
        raise InputError(f"{path} is a directory. Name one model's file; a study's are in its directory `models`.")
    try:
        file.open("rb").close()
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}.") from None
    try:
        record = cast(ModelRecord, read_archive(file))
        if record["format"] != FORMAT_NAME:
            raise ValueError("it is of another format")
        if record["version"] <= FORMAT_VERSION:
            model = _deserialize_model(record)
            _check_predictors(model)
            return model
    except UnserializableTermError as error:
        raise InputError(f"{path} is damaged or was altered: a term uses {error}, which no saved model can.") from None
    except Exception as error:  # zipfile, NumPy and json raise many types of exception for a corrupt file.
        reason = _describe_exception(error)
        raise InputError(f"{path} is damaged, or is not a model that designpriors saved ({reason}).") from None
    raise InputError(
        f"{path} was saved by a newer designpriors ({record.get('written_by')}) in format {record['version']}, and "
        f"this one reads up to format {FORMAT_VERSION}. Upgrade designpriors."
    )


def _deserialize_model(record: ModelRecord) -> Model:
    """Invert `Model.to_record`, for a record of any supported format."""
    if record["version"] == 1:
        migrate_format_1_encoder(record["design"])
    schema_record = record.get("schema")
    return Model(
        method=record["method"],
        formula=record["formula"],
        response=record["response"],
        family=record["family"],
        success=record["success"],
        row_count=record["rows"],
        notes=record["notes"],
        encoder=deserialize_encoder(record["design"]),
        column_ranges=record["design"]["ranges"],
        predictors={name: read_predictor(estimate) for name, estimate in record["estimates"].items()},
        summary_table=pd.DataFrame(dict(record["summary"]["columns"]), index=record["summary"]["rows"]),
        reading=record["reading"],
        schema=FileSchema.from_record(schema_record) if schema_record else None,
    )


def _check_predictors(model: Model) -> None:
    """Predict one row with each estimate, so that arrays with inconsistent shapes raise an exception while loading."""
    if not model.predictors:
        raise ValueError("it has no estimate")
    midpoint_row = model.column_ranges.reshape(2, len(model.encoder.names)).mean(axis=0, keepdims=True)
    last_group_codes = np.array([model.encoder.group_counts], np.intp) - 1
    for predictor in model.predictors.values():
        interval = 0.5 if predictor.has_intervals else None
        predict_design_rows(predictor, midpoint_row, np.zeros(1), interval, last_group_codes)


def _describe_exception(error: Exception) -> str:
    """Return a clause that says why a file could not be read."""
    if isinstance(error, KeyError):
        return f"{error} is missing"
    return str(error) or type(error).__name__
