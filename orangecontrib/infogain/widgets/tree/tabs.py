"""The tab widget with the Tree, Rules, Rows, Quality and Text tabs."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QHBoxLayout, QSplitter, QTabWidget, QToolButton, QWidget

from ...core.tree.predict import Prediction
from ...formatting.values import format_percent, truncate_middle
from ...tree.model import ID3Model
from ...tree.outputs import format_applied_rule
from ...tree.simplification import match_printed_rule
from ...tree.table_predictions import TestPredictions
from ..common.controls import format_tooltip
from ..common.rows_tab import RowsTab
from ..common.table_model import ColumnSpec, create_numeric_column
from ..common.table_view import LazyTableView
from .evaluation_tab import EvaluationTab
from .result import TreeResult
from .segments_tab import SegmentsTab, describe_optimistic_bias
from .text_tab import TextTab
from .view import TreeView


class TreeTabs(QTabWidget):
    """Displays a `TreeResult` in five tabs, and synchronizes the selection between them."""

    def __init__(self, text_tab: TextTab, rows_tab: RowsTab) -> None:
        super().__init__()
        self.result: TreeResult | None = None
        self.tree_view = TreeView()
        self.test_rows_view = LazyTableView(word_wrap=True)
        self.segments_tab = SegmentsTab()
        self.evaluation_tab = EvaluationTab()
        self.rows_tab = rows_tab
        self.text_tab = text_tab
        self.text_edit = text_tab.text_edit
        tree_tab = QSplitter(Qt.Vertical, childrenCollapsible=False)
        tree_tab.addWidget(self.tree_view)
        tree_tab.addWidget(self.test_rows_view)
        tree_tab.setSizes([400, 130])
        self.test_rows_view.hide()
        self.addTab(tree_tab, "Tree")
        self.addTab(self.segments_tab, "Rules")
        self.addTab(rows_tab, "Rows")
        self.addTab(self.evaluation_tab, "Quality")
        self.addTab(text_tab, "Text")
        self.setCornerWidget(self._create_toolbar())
        self.segments_tab.leaves_selected.connect(self.tree_view.select_nodes)
        self.test_rows_view.current_item_changed.connect(self._highlight_test_row_path)
        self.tree_view.selection_changed.connect(
            lambda: self.segments_tab.set_selected_nodes(self.tree_view.selected_nodes)
        )

    def _create_toolbar(self) -> QWidget:
        toolbar = QWidget()
        layout = QHBoxLayout(toolbar)
        layout.setContentsMargins(0, 0, 0, 2)
        layout.setSpacing(2)

        def add_zoom_button(text: str, tooltip: str, action: Callable[[], None]) -> None:
            button = QToolButton(text=text, toolTip=format_tooltip(tooltip), autoRaise=True)
            button.clicked.connect(lambda _checked: action())
            self.currentChanged.connect(lambda index: button.setVisible(index == 0))
            layout.addWidget(button)

        zoom_out = partial(self.tree_view.zoom_by_factor, 0.8)
        zoom_in = partial(self.tree_view.zoom_by_factor, 1.25)
        add_zoom_button("−", "Zoom out (the − key, or Ctrl and the wheel)", zoom_out)
        add_zoom_button("+", "Zoom in (the + key, or Ctrl and the wheel)", zoom_in)
        add_zoom_button(
            "Fit", "Fit all that is unfolded (the 0 key)", self.tree_view.fit_to_viewport
        )
        return toolbar

    def clear_result(self) -> None:
        """Clear the tree, the tables and the text."""
        self.result = None
        self.tree_view.show_model(None, None, [])
        self.segments_tab.show_segments(None)
        self.test_rows_view.clear_contents()
        self.text_tab.show_result(None)

    def show_result(self, result: TreeResult) -> None:
        """Display `result`. Unchanged views retain their zoom, expansion state and sort order."""
        old_result = self.result
        self.result = result
        is_model_changed = (
            old_result is None
            or old_result.model is not result.model
            or old_result.target_class != result.target_class
            or old_result.segments.is_ascending != result.segments.is_ascending
        )
        is_test_data_changed = (
            old_result is None or old_result.test_data_result is not result.test_data_result
        )
        if is_model_changed:
            self.tree_view.show_model(
                result.model,
                result.target_class,
                result.selected_nodes,
                result.segments.is_ascending,
            )
        elif self.tree_view.selected_nodes != result.selected_nodes:
            self.tree_view.set_selected_nodes(result.selected_nodes)
        is_recurrence_changed = old_result is None or old_result.recurrence is not result.recurrence
        if is_model_changed or is_test_data_changed or is_recurrence_changed:
            self.segments_tab.show_segments(result)
        if is_model_changed or is_test_data_changed:
            self._show_test_rows(result)
        self.segments_tab.set_selected_nodes(result.selected_nodes)
        self.segments_tab.caption_label.setText(describe_optimistic_bias(result))
        self.text_tab.show_result(result)
        self.rows_tab.show_rows(result.rows, "Choose a class under Look for to rank the rows.")

    @property
    def is_text_tab_active(self) -> bool:
        return self.currentWidget() is self.text_tab

    def _show_test_rows(self, result: TreeResult) -> None:
        test_predictions = result.test_predictions
        self.test_rows_view.clear_contents()
        self.test_rows_view.setVisible(test_predictions is not None)
        if test_predictions is not None:
            columns = _build_test_row_columns(result.model, test_predictions, result.target_class)
            self.test_rows_view.set_contents(columns, np.arange(len(test_predictions.data)))

    def _highlight_test_row_path(self, row: int) -> None:
        if self.result is not None and self.result.test_predictions is not None:
            node = int(self.result.test_predictions.prediction.node_indices[row])
            self.tree_view.select_nodes([node], highlight_path=True)


def _build_test_row_columns(
    model: ID3Model, test_predictions: TestPredictions, target_class: int | None
) -> list[ColumnSpec]:
    prediction = test_predictions.prediction
    y_true = None if test_predictions.metrics is None else test_predictions.y_true
    if model.target.is_discrete:
        prediction_columns = _build_classification_columns(model, prediction, y_true, target_class)
    else:
        prediction_columns = _build_regression_columns(model, prediction, y_true)
    row_number_column = ColumnSpec(
        title="Test row",
        get_text=lambda row: f"{row + 1:,}",
        width=9,
        header_tooltip="Pick a row to light up its path.",
        is_numeric=True,
    )

    @lru_cache(256)
    def format_rule(row: int) -> str:
        node = int(prediction.node_indices[row])
        features = test_predictions.features
        is_match = match_printed_rule(model.rule_extractor, node, features, np.array([row])).item()
        rule = format_applied_rule(model, node, target_class, is_literal=not is_match)
        return model.rule_extractor.prefix_name(node, rule)

    rule_column = ColumnSpec(title="Rule", get_text=format_rule, width=0)
    return [row_number_column, *prediction_columns, rule_column]


def _build_regression_columns(
    model: ID3Model, prediction: Prediction, y_true: np.ndarray | None
) -> list[ColumnSpec]:
    format_value = model.rule_extractor.format_target_value
    columns = [create_numeric_column("Predicted", prediction.probabilities[:, 0], format_value, 13)]
    if y_true is not None:
        columns.append(create_numeric_column("Actual", y_true, model.target.str_val, 13))
    return columns


def _build_classification_columns(
    model: ID3Model, prediction: Prediction, y_true: np.ndarray | None, target_class: int | None
) -> list[ColumnSpec]:
    target = model.target
    labels = prediction.labels
    columns = [
        ColumnSpec(
            title="Predicted",
            get_text=lambda row: target.values[int(labels[row])],
            width=13,
            get_sort_keys=lambda: labels,
        )
    ]
    if y_true is not None:
        is_misclassified = (y_true != labels) & ~np.isnan(y_true)

        def format_actual_class(row: int) -> str:
            return f"{target.str_val(y_true[row])}{' (missed)' if is_misclassified[row] else ''}"

        actual_column = ColumnSpec(
            title="Actual",
            get_text=format_actual_class,
            width=15,
            header_tooltip="Sort by this to see the misses.",
            get_sort_keys=lambda: ~is_misclassified,
        )
        columns.append(actual_column)
    if target_class is None:
        title = "Probability"
        tooltip = "Of the predicted class: the rate to expect on new rows like this one."
    else:  # Sorting by this column then ranks the rows by the probability of the target class.
        title = f"P({truncate_middle(target.values[target_class], 8)})"
        tooltip = "Of the class to look for: the rate to expect on new rows like this one."
    class_indices = labels.astype(int) if target_class is None else target_class
    probabilities = prediction.probabilities[np.arange(len(labels)), class_indices]
    columns.append(create_numeric_column(title, probabilities, format_percent, 11, tooltip))
    return columns
