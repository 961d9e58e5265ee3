"""Background tasks of Key Drivers. The model is fitted first, and checked later."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from Orange.data import Table
from Orange.data.table import DomainTransformationError

from ...contacts.row_list import RowList, ScoredRows, build_row_list
from ...core.evaluation.metrics import ClassificationMetrics, Metrics
from ...core.tree.methods import TreeParams
from ...data.diagnostics import DataDiagnostics
from ...data.preparation import prepare_model_data
from ...data.repairs import drop_non_data_rows
from ...data.tables import require_rows
from ...data.targets import require_features
from ...drivers.effects import DriverEffect
from ...drivers.estimator import (
    DriverEstimator,
    DriverPredictions,
    FittedDrivers,
    resolve_class_name,
)
from ...drivers.findings import OtherColumn, describe_other_columns, describe_tree_advantage
from ...drivers.learner import DriverLearner
from ...drivers.outputs import describe_rows
from ...evaluation.modes import EvaluationMode, EvaluationOptions
from ...evaluation.refitting import refit_models
from ...ranking.leakage import find_leaking_columns
from ...tree.estimator import TreeEstimator
from ..common.input_data import InputData
from ..common.jobs import TaskState


@dataclass(frozen=True, eq=False)
class DriversResult:
    """What the widget displays and outputs.

    Attributes
    ----------
    predictions : DriverPredictions
        Those of Test Data if the model accepts it, and otherwise of the input table.
    has_test_rows : bool
        Whether `predictions` are of Test Data.
    test_data_messages : list of str
    rows : RowList
        From `predictions`, with the model's own probabilities until they have been checked.
    leaking_names : tuple of str
    held_out_metrics : Metrics or None
    tree_message : str
        Says that a tree does clearly better, if it does.
    is_checked : bool
        Whether `run_checks` has finished.
    """

    estimator: DriverEstimator
    fitted: FittedDrivers
    effects: list[DriverEffect]
    other_columns: list[OtherColumn]
    diagnostics: DataDiagnostics
    predictions: DriverPredictions
    has_test_rows: bool
    test_data_messages: list[str]
    rows: RowList
    leaking_names: tuple[str, ...] = ()
    held_out_metrics: Metrics | None = None
    tree_message: str = ""
    is_checked: bool = False


class DriversRequest(NamedTuple):
    """The widget's inputs and settings. `class_name` may be absent from the data."""

    input_data: InputData
    learner: DriverLearner
    class_name: str | None
    test_data: Table | None


def compute_result(request: DriversRequest, task_state: TaskState) -> DriversResult:
    """Fit the model, and predict the test rows or else the input's."""
    input_data = request.input_data
    require_rows(input_data.table)
    options = request.learner.get_data_options()
    training_data = input_data.load_training_data(options, task_state)
    require_features(training_data.table.domain)
    task_state.start_stage("Finding the drivers")
    prepared = prepare_model_data(training_data.table, training_data.options, ())
    class_name = resolve_class_name(prepared, request.class_name)
    estimator = replace(request.learner.build_estimator(), class_name=class_name).bind_table(
        prepared
    )
    fitted = estimator.fit_prepared(training_data, prepared, task_state)
    fitted.model.name = request.learner.name

    task_state.start_stage("Scoring the rows")
    predictions = None
    messages = []
    if request.test_data is not None:
        try:
            predictions = fitted.predict_table(
                drop_non_data_rows(request.test_data, options), task_state
            )
            messages = predictions.notices
        except DomainTransformationError as error:
            messages = [str(error)]
    has_test_rows = predictions is not None
    if predictions is None:
        table = (
            input_data.load_output_table(task_state)
            if training_data.is_sample
            else training_data.table
        )
        predictions = fitted.predict_table(table, task_state)
    diagnostics = DataDiagnostics.from_prepared(prepared, training_data)
    return DriversResult(
        estimator=estimator,
        fitted=fitted,
        effects=fitted.model.get_effects(),
        other_columns=describe_other_columns(fitted),
        diagnostics=diagnostics.with_structure(prepared.structure, task_state),
        predictions=predictions,
        has_test_rows=has_test_rows,
        test_data_messages=messages,
        rows=_build_row_list(
            fitted,
            predictions,
            has_test_rows,
            prepared.resolve_is_ascending(request.class_name),
            None,
        ),
    )


def _build_row_list(
    fitted: FittedDrivers,
    predictions: DriverPredictions,
    is_test_data: bool,
    is_ascending: bool,
    metrics: Metrics | None,
) -> RowList:
    model = fitted.model
    sign = -1 if is_ascending else 1
    scored = ScoredRows(
        data=predictions.data,
        outputs=predictions.outputs,
        y_true=None if is_test_data else predictions.y_true,
        describe_rows=lambda rows: describe_rows(model, predictions.features.take_rows(rows), sign),
        is_sample=fitted.training_data.is_sample and not is_test_data,
    )
    return build_row_list(
        model,
        scored,
        target_class=model.target_class,
        is_ascending=is_ascending,
        held_out_metrics=metrics,
        identifier_names=fitted.prepared.identifier_names,
        format_value=model.format_value,
    )


def run_checks(result: DriversResult, task_state: TaskState) -> DriversResult:
    """Look for leaks, cross-validate, and compare with a tree, publishing each result in turn."""
    fitted = result.fitted
    prepared = fitted.prepared
    task_state.start_stage("Looking for leaks")
    leaking_columns = find_leaking_columns(prepared, task_state)
    result = replace(
        result, leaking_names=tuple(prepared.attributes[i].name for i in leaking_columns)
    )
    task_state.publish_partial_result(result)

    def cross_validate(estimator: DriverEstimator | TreeEstimator) -> Metrics | None:
        mode = EvaluationMode.CROSS_VALIDATION
        models = refit_models(
            mode, fitted.training_data, estimator, EvaluationOptions(), task_state
        )
        return models.compute_metrics(estimator)

    task_state.start_stage("Cross-validating")
    metrics = cross_validate(result.estimator)
    if metrics is None or not metrics.is_fair:
        return replace(result, held_out_metrics=metrics, is_checked=True)
    if isinstance(metrics, ClassificationMetrics):
        metrics.precompute_curves(fitted.model.target_class)
    rows = _build_row_list(
        fitted, result.predictions, result.has_test_rows, result.rows.is_ascending, metrics
    )
    rows = result.rows if rows.ranking.held_out_rates is None else rows
    result = replace(result, held_out_metrics=metrics, rows=rows)
    task_state.publish_partial_result(result)

    task_state.start_stage("Comparing with a tree")
    tree_metrics = cross_validate(TreeEstimator(TreeParams(preset="compact")))
    message = "" if tree_metrics is None else describe_tree_advantage(fitted, metrics, tree_metrics)
    return replace(result, tree_message=message, is_checked=True)
