"""The Quality tab: the evaluation mode, the metrics and the probability threshold."""

import math
from html import escape

import numpy as np
from AnyQt.QtCore import QSignalBlocker, Qt, pyqtSignal
from AnyQt.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QLabel,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from ...core.evaluation.metrics import ClassificationMetrics, RegressionMetrics
from ...evaluation.modes import EvaluationMode
from ...formatting.values import format_percent, quote_name, truncate_middle
from ..common.controls import create_button, create_hbox, create_plain_label, format_tooltip
from ..common.evaluation_plots import (
    PlotData,
    PlotView,
    build_gains_plot,
    build_scatter_plot,
    build_size_plot,
)
from . import control_options, messages
from .confusion_matrix import ConfusionMatrixTable
from .evaluation_messages import format_evaluation_summary
from .result import TreeResult

_THRESHOLD_TOOLTIP = (
    "Lower it to catch more, at the price of more wrong calls. It goes into Model, Learner, the "
    "rules and the SQL. A leaf's probability is compared with it."
)
#: A confusion matrix with more classes than this needs more than half of the width.
_MAX_NARROW_CLASSES = 3
_SIZE_PLOT_TOOLTIP = (
    "The tree at other sizes, on the rows that it was grown from and in cross-validation. The dot "
    "is this tree. Where only the dashed line rises, further leaves describe noise."
)


def _format_score(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def _build_size_plot(result: TreeResult) -> PlotData | None:
    """Build the plot of `result.checks.size_curve`; None unless it has two valid sizes."""
    curve = result.checks.size_curve
    if curve is None or result.is_edited or len(curve.leaf_counts) < 2:
        return None
    if not np.isfinite([curve.metric_values, curve.training_values]).all():
        return None
    is_accuracy = curve.metric_name == "Accuracy"
    title = f"{curve.metric_name} by size of tree"
    if result.fit_result.training_data.is_sample:
        title += ", on the sample"
    if is_accuracy and result.model.tree.probability_threshold is not None:
        title += ", without the cut-off"
    return build_size_plot(
        leaf_counts=curve.leaf_counts,
        test_values=curve.metric_values,
        training_values=curve.training_values,
        current_leaf_count=min(result.model.leaf_count(), int(curve.leaf_counts[-1])),
        title=title,
        format_value=format_percent if is_accuracy else _format_score,
    )


class EvaluationModeComboBox(QComboBox):
    """A combo box that lists the evaluation modes available for the current result."""

    mode_changed = pyqtSignal(str)

    def __init__(self) -> None:
        super().__init__(sizeAdjustPolicy=QComboBox.AdjustToContents, accessibleName="Measured on")
        self.currentIndexChanged.connect(lambda: self.mode_changed.emit(self.currentData()))

    def set_modes(self, modes: list[EvaluationMode], current_mode: EvaluationMode) -> None:
        """List `modes` and select `current_mode`, without emitting `mode_changed`."""
        options = [
            (mode, caption, tooltip)
            for mode, caption, tooltip in control_options.EVALUATION_MODE_OPTIONS
            if mode in modes
        ]
        listed_modes = [self.itemData(index) for index in range(self.count())]
        with QSignalBlocker(self):
            if listed_modes != [mode for mode, _, _ in options]:
                self.clear()
                for index, (mode, caption, tooltip) in enumerate(options):
                    self.addItem(caption, mode.value)  # A setting must be a plain string.
                    self.setItemData(index, format_tooltip(tooltip), Qt.ToolTipRole)
            self.setCurrentIndex(self.findData(current_mode.value))


class EvaluationTab(QWidget):
    """Displays the summary, the confusion matrix and the plots of an evaluation."""

    #: Emits the probability threshold, or None to predict the most probable class.
    cut_off_changed = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.evaluation_mode_combo = EvaluationModeComboBox()
        self.summary_label = create_plain_label()
        self.summary_label.setTextInteractionFlags(Qt.TextSelectableByMouse)
        self.confusion_table = ConfusionMatrixTable()
        self.plot_view = PlotView()
        self.size_plot_view = PlotView()
        self.size_plot_view.setToolTip(format_tooltip(_SIZE_PLOT_TOOLTIP))

        self._threshold_label = QLabel(textFormat=Qt.PlainText)
        self.cut_off_spin = QDoubleSpinBox(
            maximum=100, decimals=1, suffix="%", keyboardTracking=False
        )
        self.cut_off_spin.setAccessibleName("Cut-off")
        self._threshold_slider = QSlider(
            Qt.Horizontal, maximum=100, minimumWidth=40, accessibleName="Cut-off"
        )
        self.reset_button = create_button(
            "Reset",
            "Call each row by its likeliest class.",
            lambda: self.cut_off_changed.emit(None),
        )
        self.cut_off_spin.valueChanged.connect(
            lambda percent: self.cut_off_changed.emit(round(percent / 100, 3))
        )
        self._threshold_slider.valueChanged.connect(self.cut_off_spin.setValue)
        self._threshold_row = create_hbox(
            self._threshold_label,
            self._threshold_slider,
            self.cut_off_spin,
            self.reset_button,
            stretch_index=1,
        )
        self._threshold_row.setToolTip(format_tooltip(_THRESHOLD_TOOLTIP))

        header_layout = QHBoxLayout()
        header_layout.addWidget(QLabel("Measured on", textFormat=Qt.PlainText))
        header_layout.addWidget(self.evaluation_mode_combo)
        header_layout.addStretch(1)
        header_layout.addWidget(self._threshold_row, 8)
        summary_layout = QVBoxLayout()
        summary_layout.addWidget(self.confusion_table, 1000)
        summary_layout.addWidget(self.summary_label)
        summary_layout.addStretch(1)
        self._content_layout = QHBoxLayout()
        self._content_layout.addLayout(summary_layout, 1)
        self._plots_layout = QVBoxLayout()
        self._plots_layout.addWidget(self.plot_view, 1)
        self._plots_layout.addWidget(self.size_plot_view, 1)
        self._content_layout.addLayout(self._plots_layout, 1)
        layout = QVBoxLayout(self)
        layout.addLayout(header_layout)
        layout.addLayout(self._content_layout, 1)

    def show_result(
        self, result: TreeResult, selected_cell: list[str], is_cross_validating: bool
    ) -> None:
        """Display `result.evaluation`, with `selected_cell` selected in the confusion matrix."""
        metrics = result.evaluation.metrics
        if metrics is not None and not metrics.is_fair:
            metrics = None
        self.evaluation_mode_combo.set_modes(result.evaluation_modes, result.evaluation.mode)
        paragraphs = format_evaluation_summary(result, is_cross_validating)
        self.summary_label.setText("\n\n".join(paragraphs))
        self._update_threshold_controls(result)
        self.confusion_table.setVisible(isinstance(metrics, ClassificationMetrics))
        # Regression has no confusion matrix, so its plots take the full width.
        is_regression = isinstance(metrics, RegressionMetrics)
        direction = QBoxLayout.TopToBottom if is_regression else QBoxLayout.LeftToRight
        self._content_layout.setDirection(direction)
        self._plots_layout.setDirection(
            QBoxLayout.LeftToRight if is_regression else QBoxLayout.TopToBottom
        )
        matrix_stretch = (
            2 if len(getattr(result.model.target, "values", ())) > _MAX_NARROW_CLASSES else 1
        )
        self._content_layout.setStretch(0, 0 if is_regression else matrix_stretch)
        plot = None
        if isinstance(metrics, RegressionMetrics):
            plot = build_scatter_plot(metrics, result.model.rule_extractor.format_target_value)
        elif isinstance(metrics, ClassificationMetrics):
            has_rows = result.evaluation.data is not None
            self.confusion_table.show_metrics(
                metrics, result.model.target.values, selected_cell if has_rows else None
            )
            target_class = result.target_class
            if target_class is not None and not math.isnan(metrics.compute_class_auc(target_class)):
                plot = build_gains_plot(metrics, target_class, messages.format_target_class(result))
        self.plot_view.show_plot(plot)
        size_plot = None if metrics is None else _build_size_plot(result)
        self.size_plot_view.show_plot(size_plot)
        self._content_layout.setStretch(1, int(plot is not None or size_plot is not None))

    def build_report_html(self) -> str:
        """Return the evaluation mode, the summary and the confusion matrix as HTML."""
        summary = escape(self.summary_label.text()).replace("\n", "<br>")
        matrix = "" if self.confusion_table.isHidden() else self.confusion_table.to_html()
        return f"<p><b>{self.evaluation_mode_combo.currentText()}.</b> {summary}</p>{matrix}"

    def _update_threshold_controls(self, result: TreeResult) -> None:
        self._threshold_row.setVisible(result.target_class is not None)
        if result.target_class is None:
            return
        tree = result.model.tree
        threshold = tree.probability_threshold
        class_name = result.model.target.values[result.target_class]
        uses_multiclass_argmax = (
            threshold is None and np.count_nonzero(tree.get_class_counts(0)) > 2
        )
        label_suffix = "where likeliest, or from" if uses_multiclass_argmax else "from"
        self._threshold_label.setText(
            f"Call it {quote_name(truncate_middle(class_name, 20))} {label_suffix}"
        )
        self.reset_button.setVisible(threshold is not None)
        percent = 100 * (0.5 if threshold is None else threshold.probability)
        if not self._threshold_slider.isSliderDown():
            with QSignalBlocker(self.cut_off_spin), QSignalBlocker(self._threshold_slider):
                self.cut_off_spin.setValue(percent)
                self._threshold_slider.setValue(round(percent))
