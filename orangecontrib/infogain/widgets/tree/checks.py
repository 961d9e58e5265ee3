"""Cross-validation and the other checks that run after the tree is displayed."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...core.data.folds import ValidationScheme
from ...core.tree.methods import SearchStrategy
from ...core.tree.structure import Tree
from ...data.row_structure import RowStructure
from ...data.training_data import InMemoryData
from ...evaluation.evaluate import evaluate_estimator
from ...evaluation.modes import EvaluationMode, EvaluationOptions, get_available_modes
from ...evaluation.refitting import RefittedModels
from ...evaluation.results import EvaluationResult
from ...ranking.leakage import find_leaking_columns
from ...tree.edited_estimator import adapt_estimator, refit_trees
from ...tree.estimator import TreeEstimator
from ...tree.fit_result import FitResult
from ...tree.training_metrics import compute_training_metrics
from ..common.jobs import TaskState

_N_SIZE_CURVE_POINTS = 11
_CV_MODE = EvaluationMode.CROSS_VALIDATION


class SizeCurve(NamedTuple):
    """A cross-validated metric as a function of the leaf count.

    Attributes
    ----------
    metric_name : str
        Display name: "AUC", "Accuracy" or "R²".
    leaf_counts : ndarray of int, shape (n_points,)
        Tree sizes, in ascending order.
    metric_values : ndarray of float, shape (n_points,)
        The metric at each size.
    training_values : ndarray of float, shape (n_points,)
        The same metric on the training rows.
    """

    metric_name: str
    leaf_counts: np.ndarray
    metric_values: np.ndarray
    training_values: np.ndarray


@dataclass(frozen=True, eq=False)
class TreeChecks:
    """Results of the finished checks. A field keeps its default until its check has run.

    Attributes
    ----------
    leaking_columns : ndarray of int
        Indices of the features that are suspected of target leakage.
    structure : RowStructure or None
        That of the training rows, once its duplicates and groups have been computed.
    cross_validation : RefittedModels or None
        The models fitted to the cross-validation folds.
    size_curve : SizeCurve or None
        None for an edited tree. For a sample, computed only for methods with a global search.
    weka_result : EvaluationResult or None
        Cross-validation that lets duplicate rows fall in different folds, if there are duplicates.
    pruned_result : EvaluationResult or None
        Cross-validation of the pruned tree, if the displayed tree is unpruned.
    preset : str or None
        The method that the evaluations are for.
    manual_tree : Tree or None
        The edited or frozen tree that they are for, if any.
    """

    leaking_columns: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    structure: RowStructure | None = None
    cross_validation: RefittedModels | None = None
    size_curve: SizeCurve | None = None
    weka_result: EvaluationResult | None = None
    pruned_result: EvaluationResult | None = None
    preset: str | None = None
    manual_tree: Tree | None = None

    def is_for_tree(self, fit_result: FitResult, manual_tree: Tree | None) -> bool:
        """Return whether these checks were started for the method and the edits of a tree."""
        return self.preset == fit_result.tree_params.preset and self.manual_tree is manual_tree

    def reset_for_tree(self, fit_result: FitResult, manual_tree: Tree | None) -> "TreeChecks":
        """Return the checks of another tree, with only the results that hold for any tree."""
        return TreeChecks(
            leaking_columns=self.leaking_columns,
            structure=self.structure,
            preset=fit_result.tree_params.preset,
            manual_tree=manual_tree,
        )


def run_checks(
    fit_result: FitResult,
    manual_tree: Tree | None,
    may_overlap: bool,
    estimator: TreeEstimator,
    options: EvaluationOptions,
    task_state: TaskState,
) -> TreeChecks:
    """Run all checks, publishing a partial result before each slow one starts.

    `manual_tree` and `may_overlap` are as in `TreeResult`.
    """
    task_state.start_stage("Looking for copies and leaks")
    structure = fit_result.prepared.structure
    structure.get_duplicate_rows(task_state)
    units = structure.get_units(task_state)
    checks = TreeChecks(
        leaking_columns=find_leaking_columns(fit_result.prepared, task_state),
        structure=structure,
        preset=fit_result.tree_params.preset,
        manual_tree=manual_tree,
    )
    training_data = fit_result.training_data
    tree_params = fit_result.tree_params
    estimator = replace(estimator, tree_params=tree_params, threshold=None)
    has_size_curve = tree_params.method.search_strategy is SearchStrategy.GLOBAL
    if manual_tree is not None:
        estimator = adapt_estimator(estimator, fit_result, manual_tree)
        has_size_curve = False
    if _CV_MODE not in get_available_modes(training_data):
        if not has_size_curve:
            return checks
        task_state.start_stage("Trying other sizes on the sample")
        fold_models = refit_trees(_CV_MODE, training_data, estimator, options, task_state)
        size_curve = _compute_size_curve(fit_result, estimator, fold_models, task_state)
        return replace(checks, size_curve=size_curve)

    task_state.start_stage("Cross-validating")
    fold_models = refit_trees(_CV_MODE, training_data, estimator, options, task_state, may_overlap)
    checks = replace(checks, cross_validation=fold_models)
    if not fold_models.folds or fold_models.leakage_reason or manual_tree is not None:
        return checks
    task_state.publish_partial_result(checks)
    size_curve = _compute_size_curve(fit_result, estimator, fold_models, task_state)
    checks = replace(checks, size_curve=size_curve)
    is_grouped = fold_models.validation_scheme is ValidationScheme.GROUPED
    if is_grouped and units is not None and units.are_duplicates:
        task_state.start_stage("Cross-validating as Weka does")
        weka_options = replace(
            training_data.options, duplicates="separate", group_column=None, time_column=None
        )
        weka_data = InMemoryData(training_data.table, weka_options)
        weka_result = evaluate_estimator(_CV_MODE, weka_data, estimator, options, task_state)
        checks = replace(checks, weka_result=weka_result)
    if not tree_params.is_pruning_enabled:
        task_state.publish_partial_result(checks)
        task_state.start_stage("Seeing whether a smaller tree does better")
        pruning_estimator = replace(estimator, tree_params=replace(tree_params, prune=True))
        pruned_result = evaluate_estimator(
            _CV_MODE, training_data, pruning_estimator, options, task_state
        )
        checks = replace(checks, pruned_result=pruned_result)
    return checks


def _compute_size_curve(
    fit_result: FitResult,
    estimator: TreeEstimator,
    fold_models: RefittedModels,
    task_state: TaskState,
) -> SizeCurve:
    size_path = fit_result.size_path
    leaf_counts = np.geomspace(1, size_path.max_size, _N_SIZE_CURVE_POINTS).round().astype(int)
    leaf_counts = np.union1d(leaf_counts, size_path.best_size)
    if fit_result.prepared.target_values is not None:
        metric_name = "R²"
        metric_attribute = "r2"
    elif (
        fit_result.tree_params.method.search_strategy is SearchStrategy.GLOBAL
        and np.count_nonzero(fit_result.prepared.dataset.class_totals) == 2
    ):
        metric_name = "AUC"
        metric_attribute = "auc"
    else:
        metric_name = "Accuracy"
        metric_attribute = "accuracy"
    metric_values = []
    training_values = []
    for leaf_count in leaf_counts.tolist():
        task_state(1)
        # As on the slider, the best size means that each fold selects its own size.
        leaves = None if leaf_count == size_path.best_size else leaf_count
        tree_params = replace(fit_result.tree_params, leaves=leaves, max_leaves=None)
        resized_estimator = replace(estimator, tree_params=tree_params)
        metrics = fold_models.compute_metrics(resized_estimator)
        metric_values.append(getattr(metrics, metric_attribute))
        metrics = compute_training_metrics(fit_result, resized_estimator)
        training_values.append(getattr(metrics, metric_attribute))
    return SizeCurve(
        metric_name=metric_name,
        leaf_counts=leaf_counts,
        metric_values=np.array(metric_values),
        training_values=np.array(training_values),
    )
