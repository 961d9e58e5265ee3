"""Plots of cumulative gains, a contact plan's profit, a metric by size, and regression errors."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, Qt
from AnyQt.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from AnyQt.QtWidgets import QWidget

from ...core.evaluation.metrics import ClassificationMetrics, RegressionMetrics
from ...formatting.values import format_amount, format_percent
from .metric_messages import TOP_FRACTION
from .text_drawing import (
    ALIGN_CENTER,
    ALIGN_LEFT,
    ALIGN_RIGHT,
    draw_text,
    measure_max_width,
)
from .theme import Theme

_MAX_POINTS = 2_000
#: The y range of a size plot is a multiple of this, so that noise is not magnified.
_SIZE_PLOT_STEP = 0.1
#: The legend takes this fraction of a size plot's height, at the bottom right.
_LEGEND_FRACTION = 0.2
_MIN_INTEGER_TICK_RANGE = 100
_END_TICK_ALIGNMENTS = {0.0: ALIGN_LEFT, 1.0: ALIGN_RIGHT}


class ComparisonCurve(NamedTuple):
    """A second, dashed curve over a plot's `x`, and the legend's labels of both curves."""

    y: np.ndarray
    label: str
    main_label: str


class PlotData(NamedTuple):
    """A plot with a reference line: the diagonal, unless its axes have different ranges.

    Attributes
    ----------
    x, y : ndarray of float, shape (n_points,)
        Coordinates, scaled to [0, 1].
    tick_labels : list of str
        Labels of the ticks of both axes. Those of the y axis are at 0, 0.5 and 1.
    axis_labels : tuple of (str, str)
        Titles of the x axis and the y axis.
    highlighted_point : tuple of (float, float) or None
        A point to mark on the curve. If None, the points are drawn as a scatter plot instead.
    y_tick_labels : list of str or None
        The labels of the y axis, if its range differs from that of the x axis.
    zero_y : float or None
        The height of a horizontal reference line that replaces the diagonal.
    point_label : str
        The label of `highlighted_point`.
    comparison : ComparisonCurve or None
        A curve that replaces the reference line.
    x_ticks : sequence of float
        The position of each of `tick_labels` on the x axis.
    """

    x: np.ndarray
    y: np.ndarray
    tick_labels: list[str]
    axis_labels: tuple[str, str]
    highlighted_point: tuple[float, float] | None = None
    y_tick_labels: list[str] | None = None
    zero_y: float | None = None
    point_label: str = ""
    comparison: ComparisonCurve | None = None
    x_ticks: Sequence[float] = (0, 0.5, 1)


def build_gains_plot(
    metrics: ClassificationMetrics, target_class: int, class_description: str
) -> PlotData:
    """Build the cumulative gains curve of `target_class`, highlighted at `TOP_FRACTION`."""
    x, y = metrics.compute_cumulative_gains(target_class)
    point_indices = _select_point_indices(len(x))
    top_recall = metrics.compute_recall_at_fraction(target_class, TOP_FRACTION)
    return PlotData(
        x=x[point_indices],
        y=y[point_indices],
        tick_labels=[format_percent(fraction) for fraction in (0, 0.5, 1)],
        axis_labels=("Share of the rows, likeliest first", f"Share of all {class_description}"),
        highlighted_point=(TOP_FRACTION, top_recall),
        point_label=format_percent(top_recall),
    )


def build_plan_plot(curve: np.ndarray, row_count: int, title: str) -> PlotData:
    """Build the plot of `curve`, a total for each number of rows from 0, marked at `row_count`."""
    high = float(curve.max())
    if high > 0:  # Losses far beyond the best gain would flatten the part that matters.
        curve = curve[curve >= -high]
    low = float(curve.min())
    value_range = (high - low) or 1
    point_indices = _select_point_indices(len(curve))
    max_rows = max(len(curve) - 1, 1)
    middle = (low + high) / 2
    if value_range >= _MIN_INTEGER_TICK_RANGE:
        middle = round(middle)
    return PlotData(
        x=point_indices / max_rows,
        y=(curve[point_indices] - low) / value_range,
        tick_labels=[f"{round(fraction * max_rows):,}" for fraction in (0, 0.5, 1)],
        axis_labels=("Rows contacted", title),
        highlighted_point=(row_count / max_rows, (curve[row_count] - low) / value_range),
        y_tick_labels=[format_amount(value) for value in (low, middle, high)],
        zero_y=-low / value_range,
        point_label=format_amount(curve[row_count]),
    )


def build_size_plot(
    leaf_counts: np.ndarray,
    test_values: np.ndarray,
    training_values: np.ndarray,
    current_leaf_count: int,
    title: str,
    format_value: Callable[[float], str],
) -> PlotData:
    """Build the plot of a metric on unseen and on training rows, by leaf count on a log scale.

    The arrays have shape (n_points,), and `leaf_counts` ascends from 1 to at least 2.
    `format_value` formats the ticks of the y axis.
    """
    values = np.concatenate([test_values, training_values])
    low = math.floor(values.min() / _SIZE_PLOT_STEP) * _SIZE_PLOT_STEP
    high = math.ceil(values.max() / _SIZE_PLOT_STEP) * _SIZE_PLOT_STEP
    low = min(low, high - _SIZE_PLOT_STEP)
    if test_values[-1] - low < _LEGEND_FRACTION * (high - low):
        low -= _SIZE_PLOT_STEP
    max_leaf_count = int(leaf_counts[-1])
    x = np.log(leaf_counts) / math.log(max_leaf_count)
    y = (test_values - low) / (high - low)
    current_x = math.log(current_leaf_count, max_leaf_count)
    tick_counts = np.unique(np.geomspace(1, max_leaf_count, 5).round().astype(int)).tolist()
    return PlotData(
        x=x,
        y=y,
        tick_labels=[f"{count:,}" for count in tick_counts],
        x_ticks=[math.log(count, max_leaf_count) for count in tick_counts],
        axis_labels=("Leaves", title),
        highlighted_point=(current_x, float(np.interp(current_x, x, y))),
        y_tick_labels=[format_value(value) for value in (low, (low + high) / 2, high)],
        comparison=ComparisonCurve(
            y=(training_values - low) / (high - low),
            label="training rows",
            main_label="unseen rows",
        ),
    )


def build_scatter_plot(
    metrics: RegressionMetrics, format_value: Callable[[float], str]
) -> PlotData:
    """Build the plot of predicted against actual values. `format_value` formats the ticks."""
    n_rows = len(metrics.row_indices)
    point_indices = _select_point_indices(n_rows)
    # Halve the values so that their range cannot overflow.
    x = metrics.actual[point_indices] / 2
    y = metrics.predicted[point_indices] / 2
    low = min(x.min(), y.min())
    high = max(x.max(), y.max())
    if metrics.within_leaf_errors:
        label_suffix = " mean of each segment"
    elif len(point_indices) < n_rows:
        label_suffix = f" ({len(point_indices):,} of the rows)"
    else:
        label_suffix = ""
    value_range = (high - low) or 1
    return PlotData(
        x=(x - low) / value_range,
        y=(y - low) / value_range,
        tick_labels=[format_value(value) for value in (2 * low, low + high, 2 * high)],
        axis_labels=(f"Actual{label_suffix}", "Predicted"),
    )


def _select_point_indices(n_points: int) -> np.ndarray:
    """Return at most `_MAX_POINTS` evenly spaced indices below `n_points`."""
    return np.unique(np.linspace(0, n_points - 1, _MAX_POINTS).astype(int))


def _map_to_area(area: QRectF, x: float, y: float) -> QPointF:
    """Convert plot coordinates in [0, 1] to widget coordinates inside `area`."""
    return QPointF(area.left() + x * area.width(), area.bottom() - y * area.height())


def _map_points(area: QRectF, x: np.ndarray, y: np.ndarray) -> QPolygonF:
    """Apply `_map_to_area` to each pair of `x` and `y`."""
    coordinates = zip(x.tolist(), y.tolist(), strict=True)
    return QPolygonF([_map_to_area(area, *point) for point in coordinates])


class PlotView(QWidget):
    """A widget that paints a `PlotData`."""

    def __init__(self) -> None:
        super().__init__(minimumWidth=160, minimumHeight=140)
        self.plot_data: PlotData | None = None

    def show_plot(self, plot: PlotData | None) -> None:
        """Display `plot`, or hide the widget if it is None."""
        self.plot_data = plot
        self.setVisible(plot is not None)
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        plot = self.plot_data
        if plot is None:
            return
        theme = Theme(self.palette())
        line_height = self.fontMetrics().height()
        left_margin = measure_max_width(self.font(), plot.y_tick_labels or plot.tick_labels) + 10
        area = QRectF(self.rect()).adjusted(left_margin, 2 * line_height, -12, -2.5 * line_height)
        points = _map_points(area, plot.x, plot.y)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.Antialiasing)
            painter.fillRect(self.rect(), theme.background)
            self._paint_axes(painter, theme, area, plot)
            if plot.highlighted_point is None:
                point_color = QColor(theme.accent)
                point_color.setAlphaF(0.35 if len(plot.x) > 200 else 0.8)
                painter.setPen(QPen(point_color, 4, cap=Qt.RoundCap))
                painter.drawPoints(points)
            else:
                self._paint_curve(painter, theme, area, points, plot, plot.highlighted_point)
            if plot.comparison is not None:
                self._paint_comparison(painter, theme, area, plot.x, plot.comparison)

    def _paint_axes(self, painter: QPainter, theme: Theme, area: QRectF, plot: PlotData) -> None:
        """Paint the axis titles, the tick labels, the axes and the diagonal."""
        line_height = self.fontMetrics().height()
        x_label, y_label = plot.axis_labels
        y_label_rect = QRectF(4, 3, self.width() - 8, line_height)
        draw_text(painter, y_label_rect, ALIGN_LEFT, y_label, theme.foreground)
        x_tick_rect = QRectF(area.left(), area.bottom() + 3, area.width(), line_height)
        x_label_rect = x_tick_rect.translated(0, line_height)
        draw_text(painter, x_label_rect, ALIGN_CENTER, x_label, theme.foreground)
        for fraction, tick_label in zip(plot.x_ticks, plot.tick_labels, strict=True):
            alignment = _END_TICK_ALIGNMENTS.get(fraction, ALIGN_CENTER)
            offset = 0 if fraction in _END_TICK_ALIGNMENTS else (fraction - 0.5) * area.width()
            tick_rect = x_tick_rect.translated(offset, 0)
            draw_text(painter, tick_rect, alignment, tick_label, theme.muted_foreground)
        y_tick_labels = plot.y_tick_labels or plot.tick_labels
        for fraction, y_tick_label in zip((0, 0.5, 1), y_tick_labels, strict=True):
            tick_y = _map_to_area(area, 0, fraction).y()
            y_tick_rect = QRectF(0, tick_y - line_height / 2, area.left() - 5, line_height)
            draw_text(painter, y_tick_rect, ALIGN_RIGHT, y_tick_label, theme.muted_foreground)
        painter.setPen(QPen(theme.border, 1))
        painter.drawPolyline(QPolygonF([area.topLeft(), area.bottomLeft(), area.bottomRight()]))
        if plot.comparison is not None:
            return
        painter.setPen(QPen(theme.border, 1, Qt.DashLine))
        start_y, end_y = (0.0, 1.0) if plot.zero_y is None else (plot.zero_y, plot.zero_y)
        painter.drawLine(QLineF(_map_to_area(area, 0, start_y), _map_to_area(area, 1, end_y)))

    def _paint_curve(
        self,
        painter: QPainter,
        theme: Theme,
        area: QRectF,
        points: QPolygonF,
        plot: PlotData,
        highlighted_point: tuple[float, float],
    ) -> None:
        """Paint the gains curve, the highlighted point and the label of the diagonal."""
        line_height = self.fontMetrics().height()
        x, y = highlighted_point
        marker = _map_to_area(area, x, y)
        painter.setPen(QPen(theme.muted_foreground, 1, Qt.DotLine))
        painter.drawPolyline(
            QPolygonF([_map_to_area(area, x, 0), marker, _map_to_area(area, 0, y)])
        )
        painter.setPen(QPen(theme.accent, 2.2))
        painter.drawPolyline(points)
        painter.setBrush(theme.accent)
        painter.drawEllipse(marker, 3, 3)
        marker_label_rect = QRectF(marker.x() + 7, marker.y(), 90, line_height)
        if marker_label_rect.bottom() <= area.bottom():  # Otherwise it would cover the ticks.
            draw_text(painter, marker_label_rect, ALIGN_LEFT, plot.point_label, theme.foreground)
        if plot.zero_y is not None or plot.comparison is not None:
            return
        anchor = _map_to_area(area, 0.62, 0.6)
        diagonal_label_rect = QRectF(anchor.x(), anchor.y(), area.width() * 0.38, line_height)
        draw_text(painter, diagonal_label_rect, ALIGN_LEFT, "at random", theme.muted_foreground)

    def _paint_comparison(
        self, painter: QPainter, theme: Theme, area: QRectF, x: np.ndarray, curve: ComparisonCurve
    ) -> None:
        """Paint the dashed `curve`, and the legend of both curves at the bottom right."""
        line_height = self.fontMetrics().height()
        dashed_pen = QPen(theme.foreground, 1.4, Qt.DashLine)
        painter.setPen(dashed_pen)
        painter.drawPolyline(_map_points(area, x, curve.y))
        width = measure_max_width(self.font(), [curve.label, curve.main_label])
        rect = QRectF(area.right() - width, area.bottom() - 2 * line_height, width, line_height)
        rect.translate(-8, -3)
        for label, pen in ((curve.label, dashed_pen), (curve.main_label, QPen(theme.accent, 2.2))):
            line_y = rect.center().y()
            painter.setPen(pen)
            painter.drawLine(QLineF(rect.left() - 28, line_y, rect.left() - 6, line_y))
            draw_text(painter, rect, ALIGN_LEFT, label, theme.foreground)
            rect.translate(0, line_height)
