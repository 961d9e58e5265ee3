"""Notices about the reliability of the displayed tree."""

import numpy as np

from ...core.data.folds import ValidationScheme
from ...core.evaluation.metrics import ClassificationMetrics, Metrics, RegressionMetrics
from ...core.tree.structure import NodeStatus
from ...data.diagnostics import build_integer_target_notices
from ...data.notices import Notice, Severity
from ...formatting.values import (
    format_count,
    format_difference,
    format_list,
    format_percent,
    quote_name,
)
from ...ranking.leakage import build_leakage_notices
from . import control_options
from .edit_notices import build_edit_notices
from .messages import SMALL_SAMPLE_THRESHOLD
from .result import TestDataResult, TreeResult
from .validation_messages import describe_time_comparison

_SINGLE_LEAF_MESSAGES = {
    NodeStatus.NO_GAIN: "No single feature helps, so the tree is one leaf.",
    NodeStatus.NOT_SIGNIFICANT: "No split beats chance, so the tree is one leaf.",
    NodeStatus.NO_MDL_GAIN: (
        "No question tells enough to be worth a split, so the tree is one leaf. Key Drivers can "
        "show weaker effects."
    ),
}


def build_tree_notices(result: TreeResult) -> list[Notice]:
    """Return the notices about the test data, the tree and the training data of `result`."""
    checks = result.checks
    prepared = result.fit_result.prepared
    notices = []
    if result.test_data_result:
        notices += _build_test_data_notices(result.test_data_result)
    if np.isin(checks.leaking_columns, result.model.tree.splits.feature).any():
        # The unused leaking columns would replace the used ones, so the notice covers them all.
        leaking_names = [prepared.attributes[column].name for column in checks.leaking_columns]
        notices += build_leakage_notices(leaking_names, prepared.options)
    diagnostics = result.diagnostics
    if checks.structure is not None:
        diagnostics = diagnostics.with_structure(checks.structure)
    weka_message = ""
    if checks.weka_result is not None:
        weka_metric = _format_primary_metric(result, checks.weka_result)
        weka_message = f"Weka, which parts them, would report {weka_metric}."
    data_notices = diagnostics.build_notices(weka_message)
    if result.is_preliminary:
        return data_notices
    if result.has_sampled_shape and result.selected_nodes and result.test_predictions is None:
        text = (
            "Selected Data holds only the selected rows of a sample. To get them all, choose "
            "Export > Rows of the selected segments."
        )
        notices.append(Notice(severity=Severity.ASSUMPTION, text=text))
    notices += build_edit_notices(result)
    if not result.is_partly_grown:
        notices += _build_time_notices(result)
        notices += _build_evaluation_notices(result)
        notices += _build_leaf_notices(result)
    return [*notices, *data_notices, *build_integer_target_notices(prepared)]


def _build_time_notices(result: TreeResult) -> list[Notice]:
    """Report that the metrics are from the chronological test, and the features it excludes."""
    metrics = result.held_out_metrics
    if metrics is None or metrics.validation_scheme is not ValidationScheme.CHRONOLOGICAL:
        return []
    text = f"{describe_time_comparison(result)} So the figures are for later rows."
    dataset = result.fit_result.grower.dataset
    unused_columns = np.setdiff1d(
        np.flatnonzero(dataset.ignored_columns), result.model.tree.splits.feature
    )
    if names := [dataset.features.names[index] for index in unused_columns.tolist()]:
        text += f" The tree does not ask about {format_list([*map(quote_name, names)], 3, 'or')}."
    notice = Notice(
        severity=Severity.ASSUMPTION,
        text=text,
        action_label="Ignore time",
        option_updates={"time_column": None},
    )
    return [notice]


def _format_primary_metric(result: TreeResult, metrics: Metrics) -> str:
    """Format the MAE for regression, and the accuracy for classification."""
    if isinstance(metrics, RegressionMetrics):
        return f"a typical error of {format_difference(result.model.target, metrics.mae)}"
    return format_percent(metrics.accuracy, 1)


def _build_test_data_notices(test_data_result: TestDataResult) -> list[Notice]:
    notices = []
    if test_data_result.notices:
        notices.append(Notice(severity=Severity.WARNING, text=" ".join(test_data_result.notices)))
    if (
        test_data_result.overlaps_training_data
        and test_data_result.test_predictions is not None
        and test_data_result.test_predictions.metrics is not None
    ):
        text = "The test rows are training rows, so their score flatters the tree."
        notices.append(Notice(severity=Severity.WARNING, text=text))
    if drift_messages := test_data_result.drift_messages:
        text = f"The test data looks unlike the training data: {drift_messages[0]}"
        if n_omitted := len(drift_messages) - 1:
            text += f" Quality lists {format_count(n_omitted, 'more such column')}."
        notices.append(Notice(severity=Severity.ASSUMPTION, text=text))
    return notices


def _build_leaf_notices(result: TreeResult) -> list[Notice]:
    """Report a tree that is a single leaf, or classes that no leaf predicts."""
    tree = result.model.tree
    target = result.model.target
    if len(tree) == 1 and tree.status[0] in _SINGLE_LEAF_MESSAGES:
        return [Notice(severity=Severity.ASSUMPTION, text=_SINGLE_LEAF_MESSAGES[tree.status[0]])]
    if not target.is_discrete:
        return []
    counts = tree.get_class_counts(0)
    unpredicted_classes = np.setdiff1d(np.flatnonzero(counts), tree.predicted_class[tree.is_leaf])
    if not len(unpredicted_classes):
        return []
    names = format_list(
        [quote_name(target.values[index]) for index in unpredicted_classes], 3, "or"
    )
    fraction = counts[unpredicted_classes].sum() / counts.sum()
    text = f"This tree never predicts {names}, which is {format_percent(fraction)} of the rows."
    if (
        len(tree) > 1
        and result.target_class is not None
        and unpredicted_classes.tolist() == [result.target_class]
    ):
        threshold = max(round(float(fraction), 3), 0.001)
        text += " A lower cut-off would call it wherever it is more likely than average."
        notice = Notice(
            severity=Severity.ASSUMPTION,
            text=text,
            action_label="Lower the cut-off",
            option_updates={"cut_off": [target.values[result.target_class], threshold]},
        )
        return [notice]
    if len(tree) > 1:
        text += " Its probabilities say where that is most likely."
    predicts_single_class = len(unpredicted_classes) == np.count_nonzero(counts) - 1
    severity = Severity.ASSUMPTION if predicts_single_class else Severity.HINT
    return [Notice(severity=severity, text=text)]


def _build_evaluation_notices(result: TreeResult) -> list[Notice]:
    """Report a tree that does not outperform the baseline, or that pruning would improve."""
    metrics = result.held_out_metrics
    pruned_metrics = result.checks.pruned_result
    tree = result.model.tree
    tree_params = result.fit_result.tree_params
    if metrics is not None and not metrics.is_fair:
        return [Notice(severity=Severity.WARNING, text=metrics.leakage_reason)]
    # With a probability threshold, the user's objective is not accuracy.
    if metrics is None or len(tree) == 1 or tree.probability_threshold is not None:
        return []
    if isinstance(metrics, ClassificationMetrics) and isinstance(
        pruned_metrics, ClassificationMetrics | None
    ):
        sentences, severity = _compare_with_baseline(metrics)
        is_improved_by_pruning = pruned_metrics is not None and (
            pruned_metrics.is_significantly_better_than(metrics)
            or (_is_at_most_baseline(metrics) and pruned_metrics.accuracy > metrics.accuracy)
        )
    else:
        assert isinstance(metrics, RegressionMetrics)
        assert isinstance(pruned_metrics, RegressionMetrics | None)
        severity = Severity.ASSUMPTION
        sentences = []
        if not metrics.is_significantly_better_than(metrics.baseline):
            sentences.append("This tree is not clearly better than guessing the mean.")
        is_improved_by_pruning = (
            pruned_metrics is not None and pruned_metrics.is_significantly_better_than(metrics)
        )
    if not is_improved_by_pruning or pruned_metrics is None or tree_params.max_leaves:
        return [Notice(severity=severity, text=sentence) for sentence in sentences]
    caption, _ = control_options.get_prune_option(tree_params.method)
    pruned_text = _format_primary_metric(result, pruned_metrics)
    sentences.append(f"With {caption}, it would reach {pruned_text}.")
    notice = Notice(
        severity=Severity.ASSUMPTION,
        text=" ".join(sentences),
        action_label=caption,
        option_updates={"prune": True},
    )
    return [notice]


def _is_at_most_baseline(metrics: ClassificationMetrics) -> bool:
    return metrics.accuracy <= metrics.baseline_accuracy + 1e-9


def _compare_with_baseline(metrics: ClassificationMetrics) -> tuple[list[str], Severity]:
    """Return a sentence, unless the accuracy clearly exceeds the baseline, and its severity."""
    is_at_most_baseline = _is_at_most_baseline(metrics)
    if not is_at_most_baseline and (
        metrics.total_weight < SMALL_SAMPLE_THRESHOLD
        or metrics.is_significantly_better_than(metrics.baseline)
    ):
        return [], Severity.ASSUMPTION
    if not metrics.is_auc_significant:
        qualifier = "no" if is_at_most_baseline else "not clearly"
        return [f"This tree is {qualifier} better than guessing."], Severity.ASSUMPTION
    qualifier = "no" if is_at_most_baseline else "hardly"
    scope = " over all classes" if np.count_nonzero(metrics.class_totals) > 2 else ""
    text = (
        f"This tree is right {qualifier} more often than guessing, but it does tell likely rows "
        f"from unlikely ones (AUC {metrics.auc:.2f}{scope}; guessing gets 0.50)."
    )
    return [text], Severity.HINT
