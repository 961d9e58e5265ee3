"""The Leaves slider, and its plot of a cross-validated metric by leaf count."""

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, QSignalBlocker, Qt, pyqtSignal
from AnyQt.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from AnyQt.QtWidgets import QGridLayout, QSlider, QSpinBox, QWidget

from ...formatting.values import format_percent
from ..common.controls import format_tooltip
from ..common.text_drawing import ALIGN_LEFT, ALIGN_RIGHT, draw_text
from ..common.theme import Theme
from .checks import SizeCurve

#: Half the width of the slider handle. The track has this margin at both ends.
_TRACK_MARGIN = 7


class LeafCountControl(QWidget):
    """A slider and a spin box for the leaf count. The owner adds `curve_plot` to a layout."""

    #: Emits the leaf count, or 0 if it equals the size that the method selects.
    leaf_count_changed = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__()
        self.slider = QSlider(Qt.Horizontal, minimum=1, accessibleName="Leaves", pageStep=2)
        self.spin_box = QSpinBox(minimum=1, keyboardTracking=False, accessibleName="Leaves")
        self.curve_plot = _SizeCurvePlot(self.slider)
        self.slider.valueChanged.connect(self._on_slider_changed)
        self.spin_box.valueChanged.connect(self.slider.setValue)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.slider, 0, 0)
        layout.addWidget(self.spin_box, 0, 1)

    def set_leaf_counts(
        self,
        leaf_count: int,
        best_leaf_count: int,
        max_leaf_count: int,
        size_curve: SizeCurve | None,
    ) -> None:
        """Update the range, the value and the plot, without emitting `leaf_count_changed`."""
        for control in (self.slider, self.spin_box):
            with QSignalBlocker(control):
                control.setMaximum(max_leaf_count)
                if not self.slider.isSliderDown():
                    control.setValue(leaf_count)
        self.curve_plot.best_leaf_count = best_leaf_count
        self.curve_plot.size_curve = size_curve
        tooltip = f"The method's own choice is {best_leaf_count:,}, which the dashed line marks."
        self.setToolTip(format_tooltip(tooltip))
        self.curve_plot.setToolTip(
            format_tooltip(f"How good each size is in cross-validation. {tooltip}")
        )
        self.curve_plot.update()

    def _on_slider_changed(self, leaf_count: int) -> None:
        with QSignalBlocker(self.spin_box):
            self.spin_box.setValue(leaf_count)
        self.curve_plot.update()
        is_best = leaf_count == self.curve_plot.best_leaf_count
        self.leaf_count_changed.emit(0 if is_best else leaf_count)


class _SizeCurvePlot(QWidget):
    """Plots a `SizeCurve` over the range of `slider`. A click sets the slider's value."""

    def __init__(self, slider: QSlider) -> None:
        super().__init__()
        self._slider = slider
        self.best_leaf_count = 1
        self.size_curve: SizeCurve | None = None
        self.setFixedHeight(5 * self.fontMetrics().height())

    def _to_x(self, leaf_count: float) -> float:
        fraction = (leaf_count - 1) / max(self._slider.maximum() - 1, 1)
        return float(_TRACK_MARGIN + fraction * (self.width() - 2 * _TRACK_MARGIN))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        x = event.pos().x()
        fraction = (x - _TRACK_MARGIN) / (self.width() - 2 * _TRACK_MARGIN)
        if abs(x - self._to_x(self.best_leaf_count)) <= 3:
            self._slider.setValue(self.best_leaf_count)
        else:
            self._slider.setValue(round(1 + fraction * (self._slider.maximum() - 1)))

    def paintEvent(self, _event: QPaintEvent) -> None:
        curve = self.size_curve
        if curve is None or not np.isfinite(curve.metric_values).all():
            return
        theme = Theme(self.palette())
        line_height = self.fontMetrics().height()
        area = QRectF(self.rect()).adjusted(0, 5, 0, -line_height - 3)
        min_value = curve.metric_values.min()
        # The lower bound on the range keeps noise from being magnified.
        value_range = max(np.ptp(curve.metric_values), 0.1)

        def to_point(leaf_count: float) -> QPointF:
            value = np.interp(leaf_count, curve.leaf_counts, curve.metric_values)
            fraction = (value - min_value) / value_range
            return QPointF(self._to_x(leaf_count), area.bottom() - fraction * area.height())

        if curve.metric_name == "Accuracy":
            metric_name = "accuracy"
            max_value_text = format_percent(curve.metric_values.max())
        else:
            metric_name = curve.metric_name
            max_value_text = f"{curve.metric_values.max():z.2f}"
        best_x = self._to_x(self.best_leaf_count)
        points = [to_point(leaf_count) for leaf_count in curve.leaf_counts.tolist()]
        caption_rect = QRectF(0, self.height() - line_height, self.width(), line_height)
        measure_width = self.fontMetrics().horizontalAdvance
        best_text = f"best {max_value_text}"
        title_rect = caption_rect.adjusted(0, 0, -measure_width(f"  {best_text}"), 0)
        title = f"Unseen {metric_name} by leaves"
        if measure_width(title) >= title_rect.width():
            title = f"Unseen {metric_name}"
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.Antialiasing)
            painter.setPen(QPen(theme.muted_foreground, 1, Qt.DashLine))
            painter.drawLine(QLineF(best_x, 0, best_x, area.bottom()))
            painter.setPen(QPen(theme.accent, 1.8))
            painter.drawPolyline(QPolygonF(points))
            painter.setBrush(theme.accent)
            painter.drawEllipse(to_point(self._slider.value()), 3, 3)
            color = theme.muted_foreground
            draw_text(painter, caption_rect, ALIGN_RIGHT, best_text, color)
            draw_text(painter, title_rect, ALIGN_LEFT, title, color)
