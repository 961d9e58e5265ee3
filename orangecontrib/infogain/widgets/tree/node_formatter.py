"""Text and fill colors of the tree's nodes."""

import numpy as np
from AnyQt.QtGui import QColor

from ...core.evaluation.segments import compute_node_estimates
from ...core.tree.structure import EXPANDABLE_STATUSES, NodeStatus
from ...formatting.values import (
    format_class,
    format_class_label,
    format_count,
    format_difference,
    format_weighted_count,
    is_boolean,
    quote_name,
    round_count,
    select_largest_indices,
    truncate_middle,
)
from ...tree.model import ID3Model
from ..common.theme import Theme, blend_colors, get_class_colors

#: A longer class name is omitted from the prediction text of a node.
_MAX_CLASS_NAME_LENGTH = 12
_MAX_BOOLEAN_LABEL_LENGTH = 18
_MAX_TOOLTIP_CONDITIONS = 20


class NodeFormatter:
    """Provides the text and the fill color of each node of `model`.

    Parameters
    ----------
    model : ID3Model
        The model to display.
    target_class : int or None
        Index of the class whose rate is shown. If None, nodes show their classes or their mean.
    theme : Theme
        The colors to use.
    is_ascending : bool, default=False
        Whether the lowest mean has the darkest color.
    """

    def __init__(
        self, model: ID3Model, target_class: int | None, theme: Theme, is_ascending: bool = False
    ) -> None:
        self.model = model
        self.tree = model.tree
        self.rule_extractor = model.rule_extractor
        self.target_class = target_class
        self.theme = theme
        self.is_ascending = is_ascending
        is_regression = self.rule_extractor.is_regression
        #: Whether nodes are colored on a continuous scale from `scale_min` to `scale_max`.
        self.has_color_scale = target_class is not None or is_regression
        self.class_colors = [] if self.has_color_scale else get_class_colors(model.target)
        node_estimates = compute_node_estimates(self.tree, target_class)
        self._estimates = node_estimates.estimate
        self._expected_values = node_estimates.expected
        self.scale_min = float(np.nanmin(self._estimates)) if is_regression else 0.0
        self.scale_max = float(np.nanmax(self._estimates))
        if is_ascending:
            self.scale_min, self.scale_max = self.scale_max, self.scale_min

    def is_unfinished_or_empty(self, node: int) -> bool:
        """Return whether `node` is an expandable leaf or has no rows."""
        return self.tree.status[node] in (*EXPANDABLE_STATUSES, NodeStatus.EMPTY)

    def get_split_feature_name(self, node: int) -> str:
        """Return the name of the feature that the internal node `node` splits on."""
        return str(self.rule_extractor.attributes[self.tree.splits.feature[node]].name)

    def get_segment_name(self, node: int) -> str:
        """Return the name that the user gave to `node`, or ""."""
        return self.model.segment_names.get(node, "")

    def get_edge_condition(self, node: int) -> tuple[str, str]:
        """Return the feature name and the label of the edge that leads to `node`."""
        if node == 0:
            return "All rows", ""
        variable = self.rule_extractor.get_edge_condition(node).variable
        return variable.name, self.rule_extractor.format_edge_label(node)

    def format_prediction(self, node: int) -> str:
        """Return the rate or the mean of `node` if there is a color scale, else its class."""
        if not self.has_color_scale or self.tree.weight[node] == 0:
            is_expandable = self.tree.status[node] in EXPANDABLE_STATUSES
            return f"{self.rule_extractor.format_prediction(node)}{' ?' if is_expandable else ''}"
        estimate_text = self.rule_extractor.format_estimate(self._estimates[node])
        if self.target_class is not None:
            class_name = format_class_label(self.model.target, self.target_class)
            if is_boolean(self.model.target):
                return f"{estimate_text} {truncate_middle(class_name, _MAX_BOOLEAN_LABEL_LENGTH)}"
            if 0 < len(class_name) <= _MAX_CLASS_NAME_LENGTH:
                is_number = class_name[0].isdigit()  # "21% 4" would read as two figures.
                return f"{estimate_text} {quote_name(class_name) if is_number else class_name}"
        return estimate_text

    def format_standard_deviation(self, node: int) -> str:
        """Return "± <std>" for a regression node with a positive one, else an empty string."""
        extractor = self.rule_extractor
        if extractor.is_regression and extractor.node_stds[node] > 0:
            return f"± {format_difference(extractor.target, extractor.node_stds[node])}"
        return ""

    def format_row_count(self, node: int) -> str:
        """Return the row count of `node`; for a leaf that shows its class, "<correct> of <all>"."""
        row_count = self.tree.row_counts[node]
        if row_count == 0:
            return "no rows"
        if self.has_color_scale or not self.tree.is_leaf[node]:
            return format_count(round_count(row_count), "row")
        correct_text = self.rule_extractor.format_class_weight(node, self.tree.n_correct[node])
        return f"{correct_text} of {format_weighted_count(row_count)}"

    def get_scale_color(self, fraction: float) -> QColor:
        """Return the color at `fraction`, from 0 to 1, of the color scale."""
        return blend_colors(self.theme.background, self.theme.strong_fill, 0.03 + 0.97 * fraction)

    def get_fill_color(self, node: int) -> QColor:
        """Return the background color of `node`."""
        if self.has_color_scale and self.tree.weight[node] > 0:
            # Halve the values so that their differences cannot overflow.
            half_range = self.scale_max / 2 - self.scale_min / 2
            fraction = 0.0
            if half_range:
                fraction = (self._estimates[node] / 2 - self.scale_min / 2) / half_range
            return self.get_scale_color(fraction)
        if self.has_color_scale or self.is_unfinished_or_empty(node) or not self.tree.is_leaf[node]:
            return self.theme.background
        class_color = self.class_colors[self.tree.predicted_class[node]]
        return blend_colors(self.theme.background, class_color, 0.22)

    @property
    def legend_title(self) -> str:
        """The name of the quantity that the colors represent."""
        target_name = self.model.target.name
        if self.target_class is not None:
            return f"Rate of {format_class(self.model.target, self.target_class)}"
        return f"Mean {target_name}" if self.has_color_scale else str(target_name)

    def describe_node(self, node: int) -> str:
        """Return the tooltip text of `node`: its path conditions and its target distribution."""
        conditions = self.rule_extractor.get_path_conditions(node)
        lines = [
            truncate_middle(str(condition), 200)
            for condition in conditions[:_MAX_TOOLTIP_CONDITIONS]
        ]
        if n_omitted := len(conditions) - len(lines):
            lines.append(f"and {n_omitted:,} more")
        if not lines:
            lines.append("All rows")
        if name := self.get_segment_name(node):
            lines.insert(0, name)
        lines.append("")
        if self.rule_extractor.is_regression:
            lines.append(f"{self.format_prediction(node)} {self.format_standard_deviation(node)}")
            lines.append(self.format_row_count(node))
        else:
            lines += self._format_class_lines(node)
        if self.tree.weight[node] > 0:
            expected_text = self.rule_extractor.format_estimate(self._expected_values[node])
            if expected_text != self.rule_extractor.format_estimate(self._estimates[node]):
                lines.append(f"Expect {expected_text}{self._format_class_suffix(node)} on new rows")
        return "\n".join(lines)

    def _format_class_suffix(self, node: int) -> str:
        """Return " <class>" for the class whose rate `node` shows, or "" for regression."""
        if self.rule_extractor.is_regression:
            return ""
        if self.target_class is None:
            return f" {self.rule_extractor.format_prediction(node)}"
        return f" {format_class_label(self.model.target, self.target_class)}"

    def _format_class_lines(self, node: int) -> list[str]:
        lines = []
        counts = self.tree.get_class_counts(node)
        class_names = self.model.target.values
        listed_classes, omitted_classes = select_largest_indices(counts, 10)
        for class_index in listed_classes:
            weight_text = self.rule_extractor.format_class_weight(node, counts[class_index])
            lines.append(f"{class_names[class_index]}: {weight_text}")
        if len(omitted_classes):
            lines.append(f"and {len(omitted_classes):,} more classes")
        return lines
