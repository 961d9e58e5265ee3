"""The entry point of every evaluation."""

from typing import Any

import numpy as np
from Orange.data import Table

from ..core.errors import DataError
from ..core.evaluation.cross_validation import FoldPredictions, ModelOutputs, compute_metrics
from ..core.evaluation.metrics import Metrics, apply_probability_threshold, apply_sampling_design
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..data.options import DataOptions
from ..data.repairs import drop_non_data_rows
from ..data.tables import compute_row_weights
from ..data.training_data import TrainingData
from ..formatting.values import quote_name
from .modes import EvaluationMode, EvaluationOptions, get_available_modes
from .protocols import Estimator, FittedModel, TablePredictions
from .refitting import RefittedModels, refit_models
from .results import EvaluationResult, build_result


def evaluate_estimator(
    mode: EvaluationMode,
    training_data: TrainingData,
    estimator: Estimator[Any],
    options: EvaluationOptions = EvaluationOptions(),  # noqa: B008  (it is immutable)
    progress: ProgressCallback = ignore_progress,
    *,
    test_data: Table | None = None,
    model: FittedModel | None = None,
    refitted_models: RefittedModels | None = None,
    test_predictions: TablePredictions | None = None,
) -> EvaluationResult | None:
    """Evaluate `estimator` on the rows that `mode` names.

    Parameters
    ----------
    mode : EvaluationMode
        `TEST_DATA`, or one of `get_available_modes(training_data)`.
    training_data : TrainingData
    estimator : Estimator
    options : EvaluationOptions
        Used by cross-validation and the percentage split.
    progress : callable
        Receives the completed fraction, and cancels by raising.
    test_data : Table, optional
        Required by `TEST_DATA`.
    model, refitted_models, test_predictions : optional
        Results that the caller has already computed. Any other that `mode` needs is computed.

    Returns
    -------
    EvaluationResult or None
        None if there are too few rows to hold any out.

    Raises
    ------
    DataError
        If `mode` is not available, or `test_data` has no row with a known target.
    """
    if mode is not EvaluationMode.TEST_DATA and mode not in get_available_modes(training_data):
        raise DataError(
            "Data this large is tested on all the rows outside its sample. Leave out the options "
            "for testing, or give a separate table to test on."
        )
    if mode.refits_model:
        if refitted_models is None:
            refitted_models = refit_models(mode, training_data, estimator, options, progress)
        metrics = refitted_models.compute_metrics(estimator)
        target = refitted_models.prepared.class_var
        return None if metrics is None else build_result(metrics, target, mode)

    model = model or estimator.fit_model(training_data, progress)
    progress = scale_progress(progress, 1, 1)
    if mode is EvaluationMode.TEST_DATA:
        if test_predictions is None:
            test_data = drop_non_data_rows(test_data, training_data.options)
        return _evaluate_test_data(model, test_data, test_predictions, progress)
    if mode is EvaluationMode.TRAINING_DATA:
        metrics = model.predict_table(training_data.table, progress).metrics
    else:
        threshold = estimator.resolve_threshold(model.target)
        metrics = apply_probability_threshold(model.outside_sample_metrics, threshold)
    return None if metrics is None else build_result(metrics, model.target, mode)


def _evaluate_test_data(
    model: FittedModel,
    test_data: Table,
    predictions: TablePredictions | None,
    progress: ProgressCallback,
) -> EvaluationResult:
    """Evaluate `model` on `test_data`, reusing `predictions` unless they are None."""
    if not len(test_data):
        raise DataError("The test data has no rows. Check the file, or the filters before it.")
    predictions = predictions or model.predict_table(test_data, progress)
    name = quote_name(model.target.name)
    if predictions.y_true is None:
        raise DataError(f"The test data has no column {name}. Add it, or name it so.")
    if predictions.metrics is None:
        raise DataError(
            f"No row of the test data has a value of {name} that the model knows. Fill it in as "
            "in the training data."
        )
    notices = tuple(predictions.notices)
    return build_result(predictions.metrics, model.target, EvaluationMode.TEST_DATA, notices)


def compute_table_metrics(
    table: Table,
    y_true: np.ndarray,
    model_outputs: ModelOutputs,
    options: DataOptions,
    is_regression: bool,
) -> Metrics | None:
    """Return the metrics of a model's outputs for `table`; None if all of `y_true` is NaN.

    `options` are the learner's. They specify the weight column and the meaning of the weights.
    """
    has_target = np.isfinite(y_true)
    if not has_target.any():
        return None
    if options.weight_column is not None and options.weight_column in table.domain:
        table = DataOptions(weight_column=options.weight_column).transform_table(table)
    weights = compute_row_weights(table, options.weights == "counts", has_target)
    row_indices = np.flatnonzero(has_target & (weights > 0))
    predictions = FoldPredictions(
        row_indices=row_indices,
        weights=weights[row_indices],
        predicted_labels=model_outputs.labels[row_indices],
        outputs=model_outputs.outputs[row_indices],
        training_prior=model_outputs.prior,
        ignored_weight=float(weights[~has_target].sum()),
    )
    metrics = compute_metrics([predictions], y_true, is_regression)
    return metrics and apply_sampling_design(metrics, options.weights == "counts")
