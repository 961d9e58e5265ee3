"""The tree widget's background task, which computes a result from cached stages."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any, cast

import numpy as np
from cachetools import LRUCache, cached
from Orange.data import Table

from ...core.errors import DataError
from ...core.evaluation.metrics import ClassificationMetrics
from ...core.evaluation.segments import compute_segment_statistics
from ...core.tree.methods import AUTO_PRESET
from ...data.diagnostics import DataDiagnostics
from ...evaluation.modes import EvaluationMode, get_available_modes
from ...explain.grading import grade_attempt
from ...tree.edited_estimator import adapt_estimator
from ...tree.edits import get_restore_edit, has_only_step_edits
from ...tree.estimator import TreeEstimator
from ...tree.fit_result import FitResult, FullDataStatistics
from ...tree.model import ID3Model
from ...tree.node_paths import find_node
from ...tree.segment_names import find_named_leaves
from ...tree.table_predictions import FittedTree
from ..common.jobs import TaskState
from . import editing, rows, stages
from .result import DisplayedEvaluation, TestDataResult, TreeRequest, TreeResult

#: Maximum total node count of the cached edited trees.
#: With them, a new edit does not replay the earlier ones.
_MAX_CACHED_NODES = 2_000_000


def _cache_stage[Stage: Callable[..., Any]](stage: Stage, cache: LRUCache[Any, Any]) -> Stage:
    """Cache `stage` by its positional arguments. Keyword arguments do not affect its result."""
    return cast(Stage, cached(cache, key=lambda *args, **_kwargs: args, lock=Lock())(stage))


class StageCache:
    """Memoized stages. Create a new instance after any change that requires a refit."""

    def __init__(self) -> None:
        edit_cache: LRUCache[Any, Any] = LRUCache(
            _MAX_CACHED_NODES, getsizeof=lambda tree: len(tree) if tree else 1
        )
        self.fit_tree = _cache_stage(stages.fit_tree, LRUCache(2))
        self.resize_tree = _cache_stage(FitResult.resize_tree, LRUCache(1))
        self.apply_edit = _cache_stage(editing.apply_edit, edit_cache)
        self.restore_tree = _cache_stage(editing.restore_tree, LRUCache(2))
        self.count_tree = _cache_stage(stages.count_tree, LRUCache(1))
        self.build_model = _cache_stage(stages.build_model, LRUCache(1))
        self.build_sample_model = _cache_stage(stages.build_model, LRUCache(1))
        self.find_recurrence = _cache_stage(stages.find_recurrence, LRUCache(1))
        self.find_segments = _cache_stage(compute_segment_statistics, LRUCache(1))
        self.predict_test_data = _cache_stage(stages.predict_test_data, LRUCache(1))
        self.describe_drift = _cache_stage(stages.describe_drift, LRUCache(1))
        self.refit_on_split = _cache_stage(stages.refit_on_split, LRUCache(1))
        self.evaluate_model = _cache_stage(stages.evaluate_model, LRUCache(2))
        self.list_rows = _cache_stage(rows.list_rows, LRUCache(1))
        self.format_text = _cache_stage(stages.format_text, LRUCache(1))


def compute_tree_result(
    request: TreeRequest, cache: StageCache, task_state: TaskState
) -> TreeResult:
    """Compute the result of `request`. For a sample, publish a preliminary result first."""
    fit_result, diagnostics = _fit_tree(request, cache, task_state)
    edit_result = editing.apply_edits(
        fit_result,
        request.edits,
        request.segment_names,
        apply_edit=cache.apply_edit,
        restore_tree=cache.restore_tree,
        task_state=task_state,
    )
    build_result = partial(
        _build_result, request, cache, fit_result, diagnostics, edit_result, task_state
    )
    statistics = cache.count_tree(
        fit_result,
        edit_result.tree,
        before_query=lambda: task_state.publish_partial_result(build_result(None)),
        task_state=task_state,
    )
    return build_result(statistics)


def _fit_tree(
    request: TreeRequest, cache: StageCache, task_state: TaskState
) -> tuple[FitResult, DataDiagnostics]:
    """Fit the tree of the requested size. An automatic method yields to that of a frozen tree."""
    tree_params = request.learner.get_tree_params()
    fit = partial(
        cache.fit_tree,
        input_data=request.input_data,
        learner=request.learner,
        task_state=task_state,
    )
    fit_result, diagnostics = fit(tree_params.preset, ())
    edit = get_restore_edit(request.edits)
    absent_names: tuple[str, ...] = ()
    if edit is not None and edit["target"] == fit_result.prepared.target.name:
        # This table alone may be too small for a feature such as a date's weekday to be added.
        domain = fit_result.prepared.data.domain
        absent_names = tuple(name for name in edit["tree"]["checksums"] if name not in domain)
        if tree_params.preset == AUTO_PRESET:
            frozen_preset = edit["tree"]["preset"]
            if frozen_preset != fit_result.tree_params.preset:
                tree_params = replace(tree_params, preset=frozen_preset, leaves=None)
        fit_result, diagnostics = fit(tree_params.preset, absent_names)
    return cache.resize_tree(fit_result, tree_params), diagnostics


def _build_result(
    request: TreeRequest,
    cache: StageCache,
    fit_result: FitResult,
    diagnostics: DataDiagnostics,
    edit_result: editing.EditResult,
    task_state: TaskState,
    statistics: FullDataStatistics | None,
) -> TreeResult:
    """Build the result for the edited tree, which is preliminary if `statistics` is None."""
    tree = edit_result.tree
    applied_edits = edit_result.applied_edits
    manual_tree = None if has_only_step_edits(applied_edits) else tree
    may_overlap = edit_result.restored is not None and edit_result.restored.may_overlap
    if not request.checks.is_for_tree(fit_result, manual_tree):
        request = request._replace(checks=request.checks.reset_for_tree(fit_result, manual_tree))
    target_class = fit_result.prepared.resolve_target_class(request.target_class_name)
    estimator = replace(
        request.learner.build_estimator(),
        tree_params=fit_result.tree_params,
        threshold=_get_threshold(request.cut_off, fit_result, target_class),
    )
    if manual_tree is not None:
        estimator = adapt_estimator(estimator, fit_result, manual_tree)
    threshold = estimator.resolve_threshold(fit_result.prepared.class_var)
    name = request.learner.name
    sample_statistics = FullDataStatistics(tree=tree, held_out_metrics=None)
    names = tuple(find_named_leaves(fit_result, tree, edit_result.segment_names).items())
    sample_tree = cache.build_sample_model(
        fit_result, sample_statistics, threshold, names, name=name
    )
    fitted_tree = sample_tree
    if statistics is not None and fit_result.training_data.is_sample:
        fitted_tree = cache.build_model(fit_result, statistics, threshold, names, name=name)
    model = fitted_tree.model
    nodes = [find_node(fit_result, tree, path) for path in request.selection]
    selected_nodes = [node for node in nodes if node is not None]
    test_data_result = None
    if request.test_data is not None:
        test_data_result = cache.predict_test_data(
            fit_result,
            fitted_tree,
            request.test_data,
            find_drift=cache.describe_drift,
            task_state=task_state,
        )

    # A mode that refits the model would grow it whole, so a partly grown tree excludes it.
    modes = [
        mode
        for mode in get_available_modes(fit_result.training_data)
        if tree is fit_result.tree or manual_tree is not None or not mode.refits_model
    ]
    evaluate = partial(
        _evaluate_in_mode,
        request=request,
        cache=cache,
        fit_result=fit_result,
        estimator=estimator,
        may_overlap=may_overlap,
        fitted_tree=fitted_tree,
        test_data_result=test_data_result,
        task_state=task_state,
    )
    held_out_metrics = None
    if modes[0] is not EvaluationMode.TRAINING_DATA:
        held_out_metrics = evaluate(modes[0]).metrics
    if test_data_result is not None and test_data_result.test_predictions is not None:
        modes.insert(0, EvaluationMode.TEST_DATA)
    mode = EvaluationMode(request.evaluation_mode) if request.evaluation_mode in modes else modes[0]
    evaluation = evaluate(mode)
    for metrics in (held_out_metrics, evaluation.metrics):
        if isinstance(metrics, ClassificationMetrics):
            metrics.precompute_curves(target_class)

    recurrence = None
    if request.checks.cross_validation is not None and tree is fit_result.tree:
        recurrence = cache.find_recurrence(
            fit_result, request.checks.cross_validation, estimator=estimator, task_state=task_state
        )

    attempt = None
    if request.quiz_answers is not None and applied_edits == request.edits and selected_nodes:
        attempt = grade_attempt(
            fit_result,
            sample_tree.model,
            selected_nodes[-1],
            request.quiz_answers,
            task_state,
        )
    table = request.input_data.table
    test_predictions = test_data_result and test_data_result.test_predictions
    selected_rows = _find_rows_in_cell(evaluation, model, request.confusion_cell)
    if selected_rows is None:
        selected_table = table if test_predictions is None else test_predictions.data
        selected_rows = selected_table, find_rows_in_nodes(selected_table, model, selected_nodes)
    is_ascending = fit_result.prepared.resolve_is_ascending(request.target_class_name)
    segments = cache.find_segments(model.tree, target_class, is_ascending)
    row_list = None
    if target_class is not None or model.rule_extractor.is_regression:
        row_list = cache.list_rows(
            model,
            target_class,
            is_ascending,
            test_predictions,
            held_out_metrics if held_out_metrics and held_out_metrics.is_fair else None,
            fit_result=fit_result,
            segments=segments,
            table=table,
        )
    return TreeResult(
        fit_result=fit_result,
        diagnostics=diagnostics,
        checks=request.checks,
        requested_edits=request.edits,
        applied_edits=applied_edits,
        edited_tree=tree,
        manual_tree=manual_tree,
        may_overlap=may_overlap,
        restored=edit_result.restored,
        new_restore_edit=edit_result.new_restore_edit,
        segment_names=edit_result.segment_names,
        is_preliminary=statistics is None,
        model=model,
        sample_model=sample_tree.model,
        target_class=target_class,
        segments=segments,
        recurrence=recurrence,
        selected_nodes=selected_nodes,
        test_data_result=test_data_result,
        held_out_metrics=held_out_metrics,
        evaluation_modes=modes,
        evaluation=evaluation,
        selected_rows=selected_rows,
        quiz_attempt=attempt,
        weka_text=cache.format_text(model, evaluation) if request.is_text_tab_active else None,
        rows=row_list,
    )


def _evaluate_in_mode(
    mode: EvaluationMode,
    request: TreeRequest,
    cache: StageCache,
    fit_result: FitResult,
    estimator: TreeEstimator,
    may_overlap: bool,
    fitted_tree: FittedTree,
    test_data_result: TestDataResult | None,
    task_state: TaskState,
) -> DisplayedEvaluation:
    """Evaluate `fitted_tree` in `mode`, reusing the refitted models or the test predictions."""
    training_data = fit_result.training_data
    table = None if mode is EvaluationMode.OUTSIDE_SAMPLE else request.input_data.table
    refitted_models = None
    test_predictions = None
    try:
        if mode is EvaluationMode.CROSS_VALIDATION:
            refitted_models = request.checks.cross_validation
            if refitted_models is None:
                return DisplayedEvaluation(mode=mode, metrics=None, data=table)
        elif mode is EvaluationMode.PERCENTAGE_SPLIT:
            refitted_models = cache.refit_on_split(
                request.evaluation_options,
                request.checks.manual_tree,
                may_overlap,
                fit_result=fit_result,
                estimator=estimator,
                task_state=task_state,
            )
        elif mode is EvaluationMode.TEST_DATA and test_data_result is not None:
            table = test_data_result.data
            test_predictions = test_data_result.test_predictions
        metrics = cache.evaluate_model(
            mode,
            fitted_tree,
            refitted_models,
            test_predictions,
            training_data=training_data,
            estimator=estimator,
            task_state=task_state,
        )
    except DataError as error:
        return DisplayedEvaluation(mode=mode, metrics=None, data=table, error_message=str(error))
    return DisplayedEvaluation(mode=mode, metrics=metrics, data=table)


def _get_threshold(
    setting: list[Any], fit_result: FitResult, target_class: int | None
) -> tuple[str, float] | None:
    """Return the stored threshold, unless it was set for a class other than `target_class`."""
    if not setting or target_class is None:
        return None
    class_name, probability = setting
    if class_name != fit_result.prepared.class_var.values[target_class]:
        return None
    return class_name, probability


def find_rows_in_nodes(data: Table, model: ID3Model, nodes: list[int]) -> np.ndarray:
    """Return the indices of the rows of `data` that reach any of `nodes`."""
    if not nodes:
        return np.empty(0, int)
    return model.find_rows_in_nodes(nodes, model.match_table(data).features)


def _find_rows_in_cell(
    evaluation: DisplayedEvaluation, model: ID3Model, cell: list[str]
) -> tuple[Table, np.ndarray] | None:
    """Return the table and the row indices of the confusion matrix `cell`, if it is valid."""
    metrics = evaluation.metrics
    if evaluation.data is None or not isinstance(metrics, ClassificationMetrics):
        return None
    class_names = model.target.values
    if not (cell and set(cell) <= set(class_names)):
        return None
    actual_class, predicted_class = map(class_names.index, cell)
    is_in_cell = (metrics.actual == actual_class) & (metrics.predicted == predicted_class)
    return evaluation.data, np.unique(metrics.row_indices[is_in_cell])
