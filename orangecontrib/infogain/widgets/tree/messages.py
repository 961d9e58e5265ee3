"""Summary, report and information messages of the tree widget."""

import math

import numpy as np

from ...core.evaluation.metrics import ClassificationMetrics, Metrics, RegressionMetrics
from ...core.tree.compact.grower import CompactGrower
from ...data.amount_names import is_non_additive
from ...evaluation.results import describe_auc_limit
from ...formatting.values import (
    format_class,
    format_count,
    format_difference,
    format_lift,
    format_list,
    format_percent,
    format_percent_pair,
    format_weighted_count,
    quote_name,
    round_count,
    select_largest_indices,
)
from ...tree.conditions import Condition, join_shortened_conditions
from ...tree.table_predictions import TestPredictions
from ..common.input_data import format_preliminary_summary
from ..common.metric_messages import (
    describe_cumulative_gain,
    describe_regression_error,
    describe_test_rows,
)
from .result import TreeResult

INVALID_SPLIT_MESSAGE = (
    "That split would not part the node's rows. Choose another feature or threshold."
)
#: An accuracy measured on fewer rows than this is shown with its confidence interval.
SMALL_SAMPLE_THRESHOLD = 100
#: Orange's Tree Viewer takes seconds to open a tree with more nodes than this.
_MAX_TREE_VIEWER_NODES = 1_000
_MAX_SUMMARY_RULE_LENGTH = 100
_MAX_SUMMARY_VALUES = 6
#: A segment that is further from the overall mean, in standard errors, is not put down to chance.
_MAX_CHANCE_Z_SCORE = 3


def format_target_class(result: TreeResult) -> str:
    """Return "<target> = <class>", or an empty string if there is no target class."""
    if result.target_class is None:
        return ""
    return format_class(result.model.target, result.target_class)


def is_target_class_predicted(result: TreeResult) -> bool:
    """Return whether any leaf of the displayed tree predicts the target class."""
    tree = result.model.tree
    return result.target_class in tree.predicted_class[tree.is_leaf]


def has_best_segment_summary(result: TreeResult) -> bool:
    """Return whether the summary names the best segment, instead of the tree's size and quality."""
    return (
        result.has_ranked_segments
        and len(result.segments.leaf_indices) > 1
        and not result.fit_result.prepared.dataset.is_small_dataset
    )


def format_summary(result: TreeResult, is_cross_validating: bool) -> str:
    """Return the summary above the tabs: the best segment, or the tree's size and quality."""
    if result.is_preliminary:
        return format_preliminary_summary(result.fit_result.training_data)
    model = result.model
    method_name = result.fit_result.tree_params.method.name
    names_best_segment = has_best_segment_summary(result)
    if names_best_segment:
        sentences = [describe_best_segment(result)]
    elif result.has_ranked_segments:
        size_text = format_count(len(result.segments.leaf_indices), "segment")
        subject = f"{method_name} finds" if result.manual_tree is None else "Your tree has"
        sentences = [f"{subject} {size_text} of {quote_name(model.target.name)}."]
    else:
        size_text = format_count(model.leaf_count(), "leaf", "leaves")
        subject = method_name if result.manual_tree is None else "Your tree"
        sentences = [f"{subject} predicts {quote_name(model.target.name)} with {size_text}."]
    if result.has_sampled_shape:
        rows_text = format_count(model.tree.row_counts[0], "row")
        sample_size = len(result.fit_result.original_data)
        sentences.append(
            f"All {rows_text} are counted; the tree's shape comes from a sample of {sample_size:,}."
        )
    if result.is_partly_grown and not result.has_sampled_shape:
        sentences.append("Grown part of the way, so not cross-validated.")
    elif result.held_out_metrics is None:
        if is_cross_validating and not result.has_sampled_shape:
            sentences.append("Cross-validating…")
    elif not result.held_out_metrics.is_fair:
        sentences.append("It cannot be tested fairly on these rows.")
    elif not names_best_segment:
        sentences.append(_describe_held_out_metrics(result, result.held_out_metrics))
    if result.test_predictions is not None:
        sentences.append(_describe_test_metrics(result, result.test_predictions))
    return " ".join(sentences)


def _format_segment_name(result: TreeResult, leaf: int, preposition: str) -> str:
    """Return "<preposition> <quoted name>, ", or "" if `leaf` has no name."""
    name = result.model.segment_names.get(leaf)
    return f"{preposition} {quote_name(name)}, " if name else ""


def summarize_conditions(conditions: list[Condition]) -> str:
    """Format those of `conditions` that are short, in order, and name the columns of the others."""
    texts = [condition.to_text("≤", abbreviate=True) for condition in conditions]
    shown_indices: list[int] = []
    length = 0
    for index, condition in enumerate(conditions):
        if condition.variable.is_discrete and _has_long_value_list(condition):
            continue
        length += len(texts[index]) + len(" and ")
        if length > _MAX_SUMMARY_RULE_LENGTH and shown_indices:
            break
        shown_indices.append(index)
    shown_indices = shown_indices or [0]
    omitted = [item for index, item in enumerate(conditions) if index not in shown_indices]
    return join_shortened_conditions([texts[index] for index in shown_indices], omitted)


def _has_long_value_list(condition: Condition) -> bool:
    """Return whether both the allowed and the excluded categories are too many to list."""
    allowed_count = len(condition.get_allowed_codes())
    excluded_count = len(condition.variable.values) - allowed_count
    return min(allowed_count, excluded_count) > _MAX_SUMMARY_VALUES


def _could_be_chance(result: TreeResult) -> bool:
    """Return whether the first segment is not clearly apart from the overall rate or mean.

    Its range alone cannot tell, since a drift of the overall level widens that too.
    """
    extractor = result.model.rule_extractor
    estimates = result.segments.estimates
    mean = float(result.segments.overall_mean[0])
    deviation = extractor.node_stds[0] if extractor.is_regression else np.sqrt(mean * (1 - mean))
    distance = abs(estimates.estimate[0] - mean) * np.sqrt(estimates.row_count[0])
    is_in_range = estimates.lower_bound[0] <= mean <= estimates.upper_bound[0]
    return bool(is_in_range and distance < _MAX_CHANCE_Z_SCORE * deviation)


def describe_best_segment(result: TreeResult) -> str:
    """Return a sentence with the conditions of the first ranked segment, and three statistics."""
    extractor = result.model.rule_extractor
    segments = result.segments
    leaf = int(segments.leaf_indices[0])
    conditions = summarize_conditions(extractor.get_path_conditions(leaf))
    rule_text = f"{_format_segment_name(result, leaf, 'in')}where {conditions}"
    rows_text = format_count(round_count(segments.estimates.row_count[0]), "row")
    estimate = segments.estimates.estimate[0]
    ending = ", which could be chance." if _could_be_chance(result) else "."
    if not extractor.is_regression:
        rate, overall_rate = format_percent_pair(estimate, segments.overall_mean[0])
        return (
            f"The rate of {format_target_class(result)} is highest {rule_text}: "
            f"{rate} of {rows_text}, against {overall_rate} overall{ending}"
        )
    total_text = ""
    # A sum of dates, or of fractions such as percentages, means nothing.
    if not is_non_additive(extractor.target) and np.nanmax(np.abs(extractor.node_means)) > 1:
        total_text = f", or {extractor.format_total(segments.estimates.total[0])} in all"
    return (
        f"{quote_name(extractor.target.name)} is {'lowest' if segments.is_ascending else 'highest'}"
        f" {rule_text}: a mean of {extractor.format_target_value(estimate)} in {rows_text}"
        f"{total_text}{ending}"
    )


def _describe_held_out_metrics(result: TreeResult, metrics: Metrics) -> str:
    test_rows = describe_test_rows(metrics)
    if isinstance(metrics, RegressionMetrics):
        return f"On {test_rows} it is {describe_regression_error(result.model.target, metrics)}."
    target_class = result.target_class
    majority_class = quote_name(result.model.target.values[metrics.class_totals.argmax()])
    accuracy = format_percent(metrics.accuracy, 1)
    baseline_accuracy = format_percent(metrics.baseline_accuracy, 1)
    baseline_text = f"always guessing {majority_class} gets {baseline_accuracy}"
    if target_class is None or len(result.model.tree) == 1:
        folds_text = ""
        if not result.has_sampled_shape:
            folds_text = f" ({metrics.n_folds}-fold cross-validation)"
        text = f"Right on {accuracy} of {test_rows}{folds_text}; {baseline_text}."
    else:
        gain_text = describe_cumulative_gain(result.model.target, metrics, target_class)
        text = f"On {test_rows}, {gain_text}."
        # A notice reports a class that the tree never predicts, even if a fold's tree does.
        if metrics.predicted_totals[target_class] and is_target_class_predicted(result):
            recall = format_percent(metrics.recall[target_class])
            text += (
                f" The tree catches {recall} of all such cases, and is right on {accuracy} of "
                f"rows; {baseline_text}."
            )
    if metrics.total_weight < SMALL_SAMPLE_THRESHOLD:
        lower_bound, upper_bound = map(format_percent, metrics.accuracy_interval)
        rows_text = format_count(metrics.total_weight, "row")
        if result.model.rule_extractor.has_weighted_rates:
            rows_text = f"{metrics.total_weight:.0f} rows' worth of evidence"
        text += f" With only {rows_text}, the truth could be {lower_bound} to {upper_bound}."
    return text


def _describe_test_metrics(result: TreeResult, test_predictions: TestPredictions) -> str:
    metrics = test_predictions.metrics
    if metrics is None:
        rows_text = format_count(len(test_predictions.data), "test row")
        return f"Of {rows_text}, {describe_predictions(result, test_predictions, max_classes=3)}."
    rows_text = format_count(len(metrics.row_indices), "test row")
    if isinstance(metrics, RegressionMetrics):
        mae = format_difference(result.model.target, metrics.mae)
        return f"On {rows_text} it is typically off by {mae}."
    auc = math.nan
    if result.target_class is not None:
        auc = metrics.compute_class_auc(result.target_class)
    auc_text = "" if math.isnan(auc) else f" (AUC {auc:.2f})"
    return f"Right on {format_percent(metrics.accuracy, 1)} of {rows_text}{auc_text}."


def describe_predictions(
    result: TreeResult, test_predictions: TestPredictions, max_classes: int
) -> str:
    """Return a clause with the distribution of the predictions, naming up to `max_classes`."""
    rule_extractor = result.model.rule_extractor
    labels = test_predictions.prediction.labels
    if not len(labels):
        return "none is predicted"
    if rule_extractor.is_regression:
        predicted_values = test_predictions.prediction.probabilities
        minimum = rule_extractor.format_target_value(np.min(predicted_values))
        mean = rule_extractor.format_target_value(np.mean(predicted_values))
        maximum = rule_extractor.format_target_value(np.max(predicted_values))
        return f"the predictions average {mean}, and run from {minimum} to {maximum}"
    class_names = rule_extractor.target.values
    counts = np.bincount(labels.astype(int), minlength=len(class_names))
    listed_classes, omitted_classes = select_largest_indices(counts, max_classes)
    # The target class comes first, then the others by descending count.
    sorted_classes = sorted(
        listed_classes.tolist(), key=lambda index: (index != result.target_class, -counts[index])
    )
    phrases = []
    for class_index in sorted_classes:
        count = counts[class_index]
        percent = format_percent(count / len(labels))
        phrases.append(f"{count:,} ({percent}) {quote_name(class_names[class_index])}")
    if len(omitted_classes):
        phrases.append(f"{counts[omitted_classes].sum():,} something else")
    return f"it calls {format_list(phrases, len(phrases))}"


def describe_top_segments(result: TreeResult, max_segments: int = 3) -> list[str]:
    """Return a report sentence for each of the top `max_segments` segments, except the lowest."""
    rule_extractor = result.model.rule_extractor
    segments = result.segments
    if not result.has_ranked_segments or len(segments.leaf_indices) < 2:
        return []
    n_segments = min(max_segments, len(segments.leaf_indices) - 1)
    sentences = []
    for index, leaf in enumerate(segments.leaf_indices[:n_segments].tolist()):
        count_text = format_weighted_count(segments.estimates.row_count[index])
        estimate = segments.estimates.estimate[index]
        if rule_extractor.is_regression:
            estimate_text = f"the mean is {rule_extractor.format_target_value(estimate)}"
        else:
            estimate_text = f"{format_percent(estimate)} are {format_target_class(result)}"
        lift = format_lift(segments.lift[index])
        lift_text = f", {lift} times the average" if lift else ""
        name_text = _format_segment_name(result, leaf, "In")
        prefix = f"{name_text}where" if name_text else "Where"
        sentences.append(
            f"{prefix} {rule_extractor.format_path(leaf)} ({count_text} training rows), "
            f"{estimate_text}{lift_text}.{_describe_expected_value(result, index)}"
        )
    return sentences


def _describe_expected_value(result: TreeResult, index: int) -> str:
    """Return " <sentence>" on segment `index` on new rows, or "" if the estimate is the same."""
    format_value = result.model.rule_extractor.format_estimate
    estimates = result.segments.estimates
    expected_text = format_value(estimates.expected[index])
    if expected_text == format_value(estimates.estimate[index]):
        return ""
    return f" On new rows, expect {expected_text}."


def describe_selection(result: TreeResult) -> str:
    """Return a note for the explanation panel, which shows one node, if several are selected."""
    if len(result.selected_nodes) < 2:
        return ""
    tree = result.model.tree
    # Skip nodes with a selected ancestor, so that no row is counted twice.
    topmost_nodes = [
        node
        for node in result.selected_nodes
        if set(result.selected_nodes).isdisjoint(tree.get_path(node)[:-1])
    ]
    rows_text = format_count(tree.row_counts[topmost_nodes].sum(), "row")
    return f"It is one of {len(result.selected_nodes):,} selected, which have {rows_text} in all."


def format_export_subtitle(result: TreeResult) -> str:
    """Return the subtitle of an exported image of the tree."""
    if result.is_preliminary:
        return "A first answer, from a sample."
    method_name = result.fit_result.tree_params.method.name
    rows_text = format_count(result.model.tree.row_counts[0], "row")
    if result.restored is not None:
        method_name = f"Frozen {method_name}"
    return f"{method_name} tree, with the figures of its {rows_text}."


def build_info_messages(
    result: TreeResult, uses_domain_target: bool, overrides_domain_target: bool
) -> list[str]:
    """Return the information messages about the data and the model.

    `uses_domain_target` is True if the target is the class variable of the input domain, and
    `overrides_domain_target` if that domain has another class variable.
    """
    model = result.model
    prepared = result.fit_result.prepared
    grower = result.fit_result.grower
    info_messages = list(prepared.info_messages)
    if overrides_domain_target:
        info_messages.append(
            "Learner predicts the target of the data it is given: set it with Select Columns."
        )
    if prepared.target.is_continuous and prepared.target_values is None and uses_domain_target:
        info_messages.append(
            "For Test and Score to show accuracy, make the target categorical in Edit Domain."
        )
    if model.get_preprocessed_features():
        info_messages.append(
            "The tree and its rules speak of the columns as the preprocessor left them."
        )
    if isinstance(grower, CompactGrower) and grower.encoded_columns.is_screened:
        n_searched = len(grower.encoded_columns.columns)
        n_features = len(prepared.attributes)
        info_messages.append(
            f"Searched the {n_searched:,} of {n_features:,} features that tell most alone."
        )
    if isinstance(result.evaluation.metrics, ClassificationMetrics) and (
        text := describe_auc_limit(result.evaluation.metrics)
    ):
        info_messages.append(text)
    if model.tree.missing_limit_reached:
        info_messages.append(
            "There are too many blanks to send each down every branch, so in places they "
            "follow the largest branch."
        )
    if model.node_count() > _MAX_TREE_VIEWER_NODES:
        info_messages.append(
            f"With {model.node_count():,} nodes, Orange's Tree Viewer would be slow."
        )
    return info_messages
