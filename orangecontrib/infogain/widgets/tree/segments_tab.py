"""The Rules tab: a table of the tree's leaves, as rules or as ranked segments."""

import math
from html import escape

import numpy as np
from AnyQt.QtCore import QPoint, Qt, pyqtSignal
from AnyQt.QtGui import QResizeEvent
from AnyQt.QtWidgets import QAbstractItemView, QVBoxLayout, QWidget

from ...core.evaluation.metrics import ClassificationMetrics, RegressionMetrics
from ...formatting.values import format_percent
from ...tree.segments import has_distinct_expected_values
from ..common.controls import create_plain_label
from ..common.metric_messages import TOP_FRACTION, describe_test_rows
from ..common.table_view import LazyTableView
from .result import TreeResult
from .segment_columns import (
    EXPECTED_TITLE,
    RECURRENCE_TITLE,
    build_leaf_columns,
    get_small_segment_mask,
)

#: A training metric that exceeds the held-out one by more than this is reported as optimistic.
_OPTIMISTIC_BIAS_THRESHOLD = 0.05
#: These columns are hidden, in this order, while the conditions have fewer digit widths than this.
_OPTIONAL_TITLES = ("Cases", "So far")
_MIN_CONDITIONS_WIDTH = 30


class SegmentsTab(QWidget):
    """A table with one row per leaf, and a caption about the optimistic bias of its values."""

    #: Emits the node indices of the selected leaves.
    leaves_selected = pyqtSignal(list)
    #: Emits a leaf, or None, and the global position of its context menu.
    menu_requested = pyqtSignal(object, QPoint)

    def __init__(self) -> None:
        super().__init__()
        self._leaf_indices = np.empty(0, int)
        self.table_view = LazyTableView(word_wrap=True)
        self.table_view.setSelectionMode(QAbstractItemView.ExtendedSelection)
        self.table_view.selected_items_changed.connect(
            lambda items: self.leaves_selected.emit(self._leaf_indices[items].tolist())
        )
        self.table_view.setContextMenuPolicy(Qt.CustomContextMenu)
        self.table_view.customContextMenuRequested.connect(self._request_menu)
        self.caption_label = create_plain_label()
        self.caption_label.setMargin(4)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.table_view)
        layout.addWidget(self.caption_label)

    def _request_menu(self, position: QPoint) -> None:
        view = self.table_view
        index = view.indexAt(position)
        leaf = None
        if index.isValid():
            view.selectRow(index.row())
            leaf = int(self._leaf_indices[view.table_model.get_item_index(index.row())])
        self.menu_requested.emit(leaf, view.viewport().mapToGlobal(position))

    def show_segments(self, result: TreeResult | None) -> None:
        """Display the segments of `result`, or clear the table if it is None."""
        self.table_view.clear_contents()
        if result is None:
            return
        self._leaf_indices = result.segments.leaf_indices
        columns = build_leaf_columns(result)
        self.table_view.set_contents(columns, np.arange(len(self._leaf_indices)))
        self._update_column_visibility()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_column_visibility()

    def _update_column_visibility(self) -> None:
        """Hide optional columns that leave the conditions too narrow. Reports still have them."""
        columns = self.table_view.table_model.columns
        total_width = self.width() / self.table_view.fontMetrics().horizontalAdvance("0")
        conditions_width = total_width - sum(column.width for column in columns)
        for section, column in enumerate(columns):
            is_optional = column.title in _OPTIONAL_TITLES
            is_hidden = is_optional and conditions_width < _MIN_CONDITIONS_WIDTH
            self.table_view.setColumnHidden(section, is_hidden)
            if is_hidden:
                conditions_width += column.width

    def build_report_html(self) -> str:
        """Return the table as HTML, with a key to the columns whose titles do not suffice."""
        table_model = self.table_view.table_model
        key = " ".join(
            f"{column.title}: {column.header_tooltip}"
            for column in table_model.columns
            if column.title in (EXPECTED_TITLE, RECURRENCE_TITLE)
        )
        return table_model.build_report_html() + (f"<p>{escape(key)}</p>" if key else "")

    def set_selected_nodes(self, nodes: list[int]) -> None:
        """Select the rows of those `nodes` that are leaves."""
        items = np.flatnonzero(np.isin(self._leaf_indices, nodes)).tolist()
        if sorted(self.table_view.selected_items) != items:
            self.table_view.set_selected_items(items)


def describe_optimistic_bias(result: TreeResult) -> str:
    """Return the caption of the table, which compares a training metric with the held-out one."""
    if result.is_preliminary:
        return "These are the sample's figures."
    if result.has_sampled_shape:
        return "These figures count all the rows."
    tree = result.model.tree
    metrics = result.held_out_metrics
    training_score = 0.0
    held_out_score = 0.0
    score_template = ""
    if isinstance(metrics, RegressionMetrics):
        impurity_sums = tree.statistics.impurity_sums
        if impurity_sums[0]:
            training_score = 1 - impurity_sums[tree.is_leaf].sum() / impurity_sums[0]
        else:
            training_score = math.nan
        held_out_score = metrics.r2
        score_template = "the tree explains {} of the variance"
    elif isinstance(metrics, ClassificationMetrics) and result.target_class is not None:
        row_fractions = np.append(0, result.segments.cumulative_row_fraction)
        target_fractions = np.append(0, result.segments.cumulative_target_fraction)
        training_score = float(np.interp(TOP_FRACTION, row_fractions, target_fractions))
        held_out_score = metrics.compute_recall_at_fraction(result.target_class, TOP_FRACTION)
        score_template = "the top fifth holds {} of the cases"
    elif isinstance(metrics, ClassificationMetrics):
        training_score = tree.n_correct[tree.is_leaf].sum() / tree.weight[0]
        held_out_score = metrics.accuracy
        score_template = "the tree is right on {}"

    text = "These figures are from the training rows"
    if has_distinct_expected_values(result.segments.estimates):
        text = f"{EXPECTED_TITLE} is for new rows. The other figures are from the training rows"
    if (
        metrics is None
        or not metrics.is_fair
        or len(tree) == 1
        or math.isnan(training_score + held_out_score)
        or np.isin(result.checks.leaking_columns, tree.splits.feature).any()
    ):
        text += ", which are likely to flatter." if len(tree) > 1 else "."
    else:
        is_optimistic = training_score - held_out_score > _OPTIMISTIC_BIAS_THRESHOLD
        text += ", and flatter: " if is_optimistic else ", but hold up: "
        text += f"{score_template.format(format_percent(training_score))} here, "
        text += f"and {format_percent(max(held_out_score, 0))} on {describe_test_rows(metrics)}."
    structure = result.fit_result.prepared.structure
    if (drift := structure.get_level_drift()) and drift.is_likely:
        text += " The overall level moves with time, so the ranges are wider."
    if result.has_ranked_segments and get_small_segment_mask(result).any():
        are_independent = np.array_equal(tree.node_summary.effective_sizes, tree.row_counts)
        rows_text = "rows" if are_independent else "independent rows"
        text += f" * Few {rows_text}, so the likeliest to flatter."
    return text
