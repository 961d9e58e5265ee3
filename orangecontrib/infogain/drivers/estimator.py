"""The additive model with its parameters, as the `Estimator` that evaluation takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from Orange.data import Domain, Table, Variable

from ..core.binning.bins import Bins
from ..core.binning.counts import build_contingency_tables
from ..core.data.dataset import Dataset, Features
from ..core.data.units import Units
from ..core.drivers.fitting import DriverFit, DriverParams, fit_drivers
from ..core.drivers.model import AdditiveModel
from ..core.drivers.summary import ModelSummary, summarize_fit
from ..core.errors import DataError
from ..core.evaluation.cross_validation import ModelOutputs
from ..core.evaluation.metrics import Metrics
from ..core.runtime.parallel import ProgressCallback, scale_progress
from ..data.date_variables import SECONDS_PER_DAY
from ..data.preparation import PreparedData, prepare_data, prepare_model_data
from ..data.provenance import PreprocessingStep
from ..data.targets import select_target_class
from ..data.training_data import TrainingData
from ..evaluation.evaluate import compute_table_metrics
from ..formatting.values import format_list, quote_name
from .effects import find_number_kind
from .model import DriverModel
from .serialization import DriverState


class DriverPredictions(NamedTuple):
    """A model's predictions for a table and, if the table has the target, their metrics."""

    data: Table
    features: Features
    outputs: np.ndarray
    y_true: np.ndarray | None
    metrics: Metrics | None
    notices: list[str]


@dataclass(frozen=True, eq=False)
class FittedDrivers:
    """A `DriverModel` with the data and the fit that describing it requires."""

    model: DriverModel
    training_data: TrainingData
    prepared: PreparedData
    fit: DriverFit
    calendar_names: frozenset[str]  # The features that were left out because the target drifts.
    outside_sample_metrics = None

    @property
    def target(self) -> Variable:
        return self.model.target

    def predict_table(self, table: Table, progress: ProgressCallback) -> DriverPredictions:
        progress(0)
        match = self.model.match_table(table)
        outputs = _predict(self.model.additive_model, match.features)
        metrics = None
        if match.y_true is not None:
            options = self.prepared.options
            is_regression = self.target.is_continuous
            metrics = compute_table_metrics(table, match.y_true, outputs, options, is_regression)
        return DriverPredictions(
            data=table,
            features=match.features,
            outputs=outputs.outputs,
            y_true=match.y_true,
            metrics=metrics,
            notices=match.notices,
        )


def _predict(model: AdditiveModel, features: Features) -> ModelOutputs:
    outputs = model.predict(features)
    return ModelOutputs(labels=outputs.argmax(axis=1), outputs=outputs, prior=model.prior)


@dataclass(frozen=True, eq=False)
class DriverEstimator:
    """The parameters of `DriverLearner`. Columns are named, since a fold may have other ones.

    `target_class` and `date_names` are set by `bind_table`.
    """

    class_name: str | None = None
    driver_count: int | None = None
    forced_names: tuple[str, ...] = ()
    bin_edges: Mapping[str, Sequence[float]] = field(default_factory=dict)
    preprocessors: tuple[PreprocessingStep, ...] = ()
    target_class: int | None = None
    date_names: frozenset[str] = frozenset()
    reproduces_weka = False

    def bind_table(self, prepared: PreparedData) -> Self:
        """Return the estimator with the index of its class and the date columns of `prepared`."""
        names = (variable.name for variable in prepared.attributes if variable.is_time)
        return replace(self, target_class=self._find_class(prepared), date_names=frozenset(names))

    def _find_class(self, prepared: PreparedData) -> int | None:
        dataset = prepared.dataset
        name = quote_name(prepared.target.name)
        target = dataset.select_active_rows(dataset.target)
        if target.min() == target.max():
            raise DataError(
                f"All rows have the same {name}, so there is nothing to explain. Choose another "
                "target."
            )
        if prepared.target_values is not None:
            return None
        totals = dataset.class_totals
        classes = np.flatnonzero(totals).tolist()
        if self.class_name is None:
            return (
                classes[1] if len(classes) == 2 else select_target_class(prepared.class_var, totals)
            )
        class_names = [prepared.class_var.values[index] for index in classes]
        if self.class_name not in class_names:
            choices = format_list([*map(quote_name, class_names)], 8, "or")
            raise DataError(f"No row has {name} {quote_name(self.class_name)}. Choose {choices}.")
        return classes[class_names.index(self.class_name)]

    def resolve_defaults(self, dataset: Dataset) -> Self:
        return self

    def resolve_threshold(self, target: Variable) -> None:
        return None

    def fit_size_path(
        self,
        dataset: Dataset,
        units: Units | None,
        calendar_names: frozenset[str],
        progress: ProgressCallback,
    ) -> AdditiveModel:
        return self._fit_dataset(dataset, units, calendar_names, progress).model

    def predict(self, size_path: AdditiveModel, features: Features) -> ModelOutputs:
        return _predict(size_path, features)

    def fit_model(self, training_data: TrainingData, progress: ProgressCallback) -> FittedDrivers:
        prepared = prepare_model_data(
            training_data.table, training_data.options, self.preprocessors
        )
        return self.fit_prepared(training_data, prepared, progress)

    def fit_prepared(
        self, training_data: TrainingData, prepared: PreparedData, progress: ProgressCallback
    ) -> FittedDrivers:
        """Fit the model to `prepared`, which is the preprocessed table of `training_data`."""
        estimator = self.bind_table(prepared)
        dataset = prepared.dataset
        structure = prepared.structure
        units = structure.get_units(scale_progress(progress, 0, 0))
        fit = estimator._fit_dataset(dataset, units, frozenset(), scale_progress(progress, 0, 0.7))
        progress = scale_progress(progress, 0.7, 1)
        calendar_names: frozenset[str] = frozenset()
        # The test on later rows is slow, so it runs only if its result could change the model.
        if column := structure.get_time_column():
            names = {dataset.features.names[function.column] for function in fit.model.functions}
            if names & column.calendar_names and structure.get_drifting_column(progress):
                calendar_names = column.calendar_names
                fit = estimator._fit_dataset(dataset, units, calendar_names, progress)
        additive_model, summary = summarize_fit(fit, dataset, units, progress)
        if training_data.is_sample:
            summary = _count_all_rows(training_data, prepared, additive_model, summary, progress)
        model = _build_model(training_data.table, prepared, additive_model, summary)
        return FittedDrivers(
            model=model,
            training_data=training_data,
            prepared=prepared,
            fit=fit,
            calendar_names=calendar_names,
        )

    def _fit_dataset(
        self,
        dataset: Dataset,
        units: Units | None,
        calendar_names: frozenset[str],
        progress: ProgressCallback,
    ) -> DriverFit:
        features = dataset.features
        column_by_name = {name: column for column, name in enumerate(features.names)}
        if calendar_names:
            dataset = dataset.ignore_columns(calendar_names)
        params = DriverParams(
            target_class=self.target_class and min(self.target_class, dataset.n_classes - 1),
            driver_count=self.driver_count,
            forced_columns=[
                column_by_name[name] for name in self.forced_names if name in column_by_name
            ],
            fixed_cuts={
                column_by_name[name]: edges
                for name, edges in self.bin_edges.items()
                if name in column_by_name and features.is_numeric[column_by_name[name]]
            },
            units={
                column: SECONDS_PER_DAY
                for name, column in column_by_name.items()
                if name in self.date_names
            },
        )
        return fit_drivers(dataset, units, params, progress)


def resolve_class_name(prepared: PreparedData, name: str | None) -> str | None:
    """Return `name` if rows have that class, else the default class; None for a numeric target."""
    if prepared.target_values is not None:
        return None
    index = prepared.resolve_target_class(name)
    if index is None:
        index = select_target_class(prepared.class_var, prepared.dataset.class_totals)
    return str(prepared.class_var.values[index])


def _build_model(
    table: Table, prepared: PreparedData, additive_model: AdditiveModel, summary: ModelSummary
) -> DriverModel:
    """Return the Orange model, whose only features are the drivers."""
    functions = additive_model.functions
    dataset = prepared.dataset
    columns = sorted(function.column for function in functions)
    values = (dataset.features.get_column(function.column) for function in functions)
    # The categories of an identifier reveal the training rows.
    identifier_names = {
        prepared.attributes[column].name
        for column in np.flatnonzero(dataset.is_identifier)
        if column not in columns
    }
    original_features = [
        item for item in table.domain.attributes if item.name not in identifier_names
    ]
    state = DriverState(
        additive_model=additive_model._replace(
            functions=tuple(item._replace(column=columns.index(item.column)) for item in functions)
        ),
        summary=summary,
        number_kinds=tuple(map(find_number_kind, values)),
        domain=Domain([prepared.attributes[column] for column in columns], prepared.class_var),
        original_domain=Domain(original_features, table.domain.class_vars),
    )
    model = DriverModel(state)
    model.original_data = table
    return model


def _count_all_rows(
    training_data: TrainingData,
    prepared: PreparedData,
    model: AdditiveModel,
    summary: ModelSummary,
    progress: ProgressCallback,
) -> ModelSummary:
    """Return `summary` with the row counts and observed figures of a sampled source's rows."""
    if not model.functions:
        return summary._replace(row_count=training_data.row_count)
    binned = prepare_data(prepared.data, prepared.options)
    features = binned.dataset.features
    columns = [function.column for function in model.functions]
    selected = Features(features.x[:, columns], features.n_values[columns], [""] * len(columns))
    cuts = {index: function.cut_points for index, function in enumerate(model.functions)}
    bins = Bins.from_cuts_by_column(selected, cuts)
    counts = training_data.count_bins(
        [prepared.attributes[column] for column in columns],
        binned.class_var,
        bins,
        build_contingency_tables(replace(binned.dataset, features=selected), bins),
        progress,
    )
    drivers = []
    for index, (function, driver) in enumerate(zip(model.functions, summary.drivers, strict=True)):
        table = counts.tables.get_table(index)
        if model.target_class is None and counts.sums is not None:
            totals = counts.sums.get_table(index)[:, 1]
        else:
            totals = table[:, model.target_class]
        size = len(function.effects)
        row_counts = np.bincount(function.levels, table.sum(axis=1), size)[:size]
        means = np.bincount(function.levels, totals, size)[:size] / row_counts
        # The ranges stay as wide as in the sample, whose dependent rows they allow for.
        shift = means - driver.observed.estimate
        observed = driver.observed._replace(
            weight=row_counts,
            estimate=means,
            lower_bound=driver.observed.lower_bound + shift,
            upper_bound=driver.observed.upper_bound + shift,
        )
        drivers.append(
            driver._replace(observed=observed, adjusted=driver.adjusted._replace(weight=row_counts))
        )
    return summary._replace(
        drivers=tuple(drivers), mean=float(totals.sum() / table.sum()), row_count=float(table.sum())
    )
