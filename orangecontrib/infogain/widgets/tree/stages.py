"""The stages of the tree widget's task.

`StageCache` caches each by its positional arguments, so any argument that can change without a
refit and affects the stage's result must be positional.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from Orange.data import Table
from Orange.data.table import DomainTransformationError

from ...core.data.dataset import Features
from ...core.evaluation.drift import find_distribution_shifts
from ...core.evaluation.recurrence import Recurrence, compute_recurrence
from ...core.runtime.parallel import scale_progress
from ...core.tree.structure import ProbabilityThreshold, Tree
from ...data.binned_variables import get_bin_labels
from ...data.diagnostics import DataDiagnostics
from ...data.preparation import PreparedData
from ...data.repairs import drop_non_data_rows
from ...data.tables import require_rows
from ...data.targets import require_features
from ...data.training_data import TrainingData, load_training_data
from ...evaluation.evaluate import evaluate_estimator
from ...evaluation.modes import EvaluationMode, EvaluationOptions
from ...evaluation.refitting import RefittedModels
from ...evaluation.results import EvaluationResult
from ...formatting.values import MISSING_LABEL, format_percent, quote_name
from ...tree.edited_estimator import refit_trees
from ...tree.estimator import TreeEstimator
from ...tree.fit_result import FitResult, FullDataStatistics
from ...tree.learner import ID3Learner
from ...tree.model import ID3Model
from ...tree.table_predictions import FittedTree, TestPredictions
from ..common.input_data import InputData
from ..common.jobs import TaskState
from .result import DisplayedEvaluation, TestDataResult

#: Approximate limits on the contents of the Text tab. Exported text is not truncated.
_MAX_TEXT_LENGTH = 150_000
_MAX_CLASSES = 100


def fit_tree(
    preset: str,
    required_features: tuple[str, ...],
    *,
    input_data: InputData,
    learner: ID3Learner,
    task_state: TaskState,
) -> tuple[FitResult, DataDiagnostics]:
    """Fit the tree of `preset` with an extended size path, and compute the data's diagnostics."""
    task_state.start_stage("Growing the tree")
    require_rows(input_data.table)
    data = input_data.apply_target()
    require_features(data.domain)
    options = replace(learner.get_data_options(), required_features=required_features)
    training_data = load_training_data(data, options, scale_progress(task_state, 0, 0))
    estimator = learner.build_estimator(extend_size_path=True)
    estimator = replace(estimator, tree_params=replace(estimator.tree_params, preset=preset))
    fit_result = estimator.fit(training_data, task_state)
    return fit_result, DataDiagnostics.from_prepared(fit_result.prepared, training_data)


def count_tree(
    fit_result: FitResult, tree: Tree, *, before_query: Callable[[], None], task_state: TaskState
) -> FullDataStatistics:
    """Compute the statistics of `tree` over all rows.

    If the tree was fitted to a sample, this queries the source, and calls `before_query` first.
    """
    if fit_result.training_data.is_sample:
        before_query()
        task_state.start_stage("Counting all the rows")
    return fit_result.compute_full_statistics(tree, task_state)


def build_model(
    fit_result: FitResult,
    statistics: FullDataStatistics,
    threshold: ProbabilityThreshold | None,
    segment_names: tuple[tuple[int, str], ...],
    *,
    name: str,
) -> FittedTree:
    """Build the model, and precompute its views so that the GUI thread does not have to."""
    fitted_tree = fit_result.build_fitted_tree(name, statistics, threshold, dict(segment_names))
    fitted_tree.model.precompute_views()
    return fitted_tree


def predict_test_data(
    fit_result: FitResult,
    fitted_tree: FittedTree,
    test_data: Table,
    *,
    find_drift: Callable[..., list[str]],
    task_state: TaskState,
) -> TestDataResult:
    """Predict `test_data` and check it for drift. `find_drift` is a cached `describe_drift`."""
    task_state.start_stage("Predicting")
    test_data = drop_non_data_rows(test_data, fit_result.prepared.options)
    try:
        test_predictions = fitted_tree.predict_table(test_data, task_state)
    except DomainTransformationError as error:
        return TestDataResult(
            data=test_data, test_predictions=None, notices=[str(error)], drift_messages=[]
        )
    drift_messages = find_drift(
        fit_result.prepared, test_data, features=test_predictions.features, task_state=task_state
    )
    is_training_row = np.isin(test_data.ids, fit_result.original_data.ids)
    return TestDataResult(
        data=test_data,
        test_predictions=test_predictions,
        notices=test_predictions.notices,
        drift_messages=drift_messages,
        overlaps_training_data=bool(len(test_data) and is_training_row.mean() > 0.5),
    )


def describe_drift(
    prepared: PreparedData, test_data: Table, *, features: Features, task_state: TaskState
) -> list[str]:
    """Return a sentence for each column whose distribution differs from the training data's."""
    if not len(test_data) or not features.n_columns:
        return []
    bins, shifts = find_distribution_shifts(prepared.dataset, features, task_state)
    sentences = []
    for shift in shifts:
        variable = prepared.attributes[shift.column_index]
        bin_labels = [*get_bin_labels(variable, bins, shift.column_index), MISSING_LABEL]
        sentences.append(
            f"{quote_name(variable.name)} is {bin_labels[shift.bin_index]} in "
            f"{format_percent(shift.after_fraction)} of the rows, "
            f"against {format_percent(shift.before_fraction)} in training."
        )
    return sentences


def refit_on_split(
    options: EvaluationOptions,
    _manual_tree: Tree | None,
    may_overlap: bool,
    *,
    fit_result: FitResult,
    estimator: TreeEstimator,
    task_state: TaskState,
) -> RefittedModels:
    """Fit the trees of every size to the training part of a percentage split.

    `_manual_tree` is the edited tree that `estimator` imitates, if any. It is a key of the cache.
    """
    task_state.start_stage("Growing from part of the rows")
    mode = EvaluationMode.PERCENTAGE_SPLIT
    return refit_trees(mode, fit_result.training_data, estimator, options, task_state, may_overlap)


def evaluate_model(
    mode: EvaluationMode,
    fitted_tree: FittedTree,
    refitted_models: RefittedModels | None,
    test_predictions: TestPredictions | None,
    *,
    training_data: TrainingData,
    estimator: TreeEstimator,
    task_state: TaskState,
) -> EvaluationResult | None:
    """Evaluate `fitted_tree` in `mode`, reusing `refitted_models` or `test_predictions`."""
    return evaluate_estimator(
        mode,
        training_data,
        estimator,
        progress=task_state,
        test_data=test_predictions and test_predictions.data,
        model=fitted_tree,
        refitted_models=refitted_models,
        test_predictions=test_predictions,
    )


def find_recurrence(
    fit_result: FitResult,
    fold_models: RefittedModels,
    *,
    estimator: TreeEstimator,
    task_state: TaskState,
) -> Recurrence | None:
    """Count the folds in which each leaf of `fit_result.tree` recurs.

    Returns None if there is nothing to compare, or if preprocessing gave each fold its own columns.
    """
    dataset = fit_result.prepared.dataset
    fold_features = fold_models.prepared.dataset.features
    folds = [fold.size_path for fold in fold_models.folds]
    has_same_features = (
        all(fold.dataset.features is fold_features for fold in folds)
        and list(fold_features.names) == list(dataset.features.names)
        and fold_features.n_rows == dataset.features.n_rows
    )
    is_comparable = has_same_features and not fold_models.leakage_reason
    if not is_comparable or len(folds) < 2 or len(fit_result.tree) == 1:
        return None

    def iter_fold_trees() -> Iterator[Tree]:
        for index, fold in enumerate(folds):
            task_state(index / len(folds))
            yield estimator.build_fold_tree(fold)

    return compute_recurrence(
        fit_result.tree, iter_fold_trees(), dataset.features, dataset.row_indices
    )


def format_text(model: ID3Model, evaluation: DisplayedEvaluation) -> str:
    """Return the contents of the Text tab."""
    metrics = evaluation.metrics
    max_lines = _MAX_TEXT_LENGTH // (30 + 3 * model.depth())
    sections = [model.to_text(max_lines)]
    if metrics is not None and metrics.is_fair:
        sections.append(metrics.to_text(_MAX_CLASSES))
    sections.append(metrics.leakage_reason if metrics else evaluation.error_message)
    return "\n\n".join(sections).rstrip() + "\n"
