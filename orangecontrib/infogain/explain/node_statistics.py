"""Sentences on the rows at a tree node: their figures, and how the arithmetic counts them."""

import math

from ..core.evaluation.segments import NodeEstimates, compute_node_estimates
from ..formatting.values import (
    format_class_label,
    format_count,
    format_difference,
    format_lift,
    format_list,
    format_percent,
    format_percent_range,
    format_weighted_count,
    quote_name,
    round_count,
)
from .node_context import NodeContext


def describe_statistics(context: NodeContext, target_class: int | None) -> list[str]:
    """Describe the node's target mean, its rate of `target_class`, or else its predicted class.

    A second sentence has the figure to expect on new rows, if that differs from the observed one.
    """
    tree = context.model.tree
    if tree.weight[context.node] == 0:
        return ["No row comes here whole, only parts of rows that were blank higher up."]
    estimates = compute_node_estimates(tree, target_class)
    if context.is_regression:
        return _describe_mean(context, estimates)
    if target_class is None:
        return _describe_predicted_class(context, estimates)
    return _describe_rate(context, estimates, target_class)


def _format_lift_clause(estimates: NodeEstimates, node: int) -> str:
    node_value = estimates.estimate[node]
    root_value = estimates.estimate[0]
    if node and root_value > 0 and not (estimates.estimate < 0).any():
        return f", {format_lift(node_value / root_value)} times the average"
    return ""


def _describe_mean(context: NodeContext, estimates: NodeEstimates) -> list[str]:
    node = context.node
    extractor = context.model.rule_extractor
    std = format_difference(extractor.target, extractor.node_stds[node])
    mean = extractor.format_target_value(estimates.estimate[node])
    lift_text = _format_lift_clause(estimates, node)
    text = f"Their mean is {mean}{lift_text}, with a standard deviation of {std}."
    if not extractor.target.is_time:
        text += f" Their total is {extractor.format_total(estimates.total[node])}."
    expected = extractor.format_target_value(estimates.expected[node])
    if expected == mean:
        return [text]
    interval_text = ""
    if not math.isnan(estimates.lower_bound[node]):
        lower_bound = extractor.format_target_value(estimates.lower_bound[node])
        upper_bound = extractor.format_target_value(estimates.upper_bound[node])
        interval_text = f" (95% range {lower_bound} to {upper_bound})"
    return [text, f"On new rows, expect a mean of {expected}{interval_text}."]


def _describe_predicted_class(context: NodeContext, estimates: NodeEstimates) -> list[str]:
    node = context.node
    extractor = context.model.rule_extractor
    prediction = quote_name(extractor.format_prediction(node))
    confidence = format_percent(estimates.estimate[node])
    expected = format_percent(estimates.expected[node])
    correct_text = f"{format_weighted_count(estimates.total[node])} of them ({confidence})"
    if extractor.has_weighted_rates:
        correct_text = f"By weight, {confidence} of them"
    text = f"{correct_text} are {prediction}."
    if expected != confidence:
        return [text, f"On new rows, expect {expected}."]
    return [] if context.grower.dataset.is_small_dataset else [text]


def _describe_rate(context: NodeContext, estimates: NodeEstimates, target_class: int) -> list[str]:
    node = context.node
    extractor = context.model.rule_extractor
    class_name = quote_name(format_class_label(extractor.target, target_class))
    rate = format_percent(estimates.estimate[node])
    expected = format_percent(estimates.expected[node])
    interval = format_percent_range(estimates.lower_bound[node], estimates.upper_bound[node])
    if expected == rate:
        text = f"{rate} are {class_name} (95% range {interval})"
        expected_sentences = []
    else:
        text = f"{rate} of these rows are {class_name}"
        expected_sentences = [f"On new rows, expect {expected} (95% range {interval})."]
    text += f"{_format_lift_clause(estimates, node)}."
    if extractor.has_weighted_rates:
        text = f"By weight, {text}"
    if node:
        class_fraction = estimates.total[node] / (estimates.total[0] or 1)
        total, root_total = map(extractor.format_total, estimates.total[[node, 0]])
        text += f" That is {format_percent(class_fraction)} of all {class_name}"
        text += f" ({total} of {root_total})."
    return [text, *expected_sentences]


def describe_fitted_counts(context: NodeContext) -> str:
    """Return why the arithmetic counts the node's rows differently, or "" if it does not."""
    row_count = context.model.tree.row_counts[context.node]
    fitted_weight = context.tree.weight[context.node]
    if math.isclose(row_count, fitted_weight):
        return ""
    reasons = []
    if context.method.counts_units and (units := context.structure.get_units()):
        if units.are_duplicates:
            reasons.append("copies of a row count once")
        else:
            reasons.append("rows that belong together are not separate evidence")
    if context.model.rule_extractor.has_weighted_rates:
        reasons.append("weights are scaled to the evidence that they hold")
    if context.has_fractional_rows:
        reasons.append("rows that were blank higher up count in part")
    weight_text = format_weighted_count(round_count(fitted_weight))
    reason_text = f", because {format_list(reasons, len(reasons))}" if reasons else ""
    rows_text = format_count(row_count, "row")
    return f"The arithmetic counts the {rows_text} as {weight_text}{reason_text}."
