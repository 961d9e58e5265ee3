"""A horizontal waterfall chart: a level, the steps that change it, and the final level."""

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, Qt
from AnyQt.QtGui import QPainter, QPen

from ...explain.document import WaterfallBlock
from .bar_charts import ROW_HEIGHT_LINES
from .text_drawing import ALIGN_LEFT, ALIGN_RIGHT, draw_text, measure_max_width
from .theme import Theme, blend_colors


def compute_waterfall_height(chart: WaterfallBlock, line_height: float) -> float:
    """Return the height of `chart` in pixels."""
    return line_height * ROW_HEIGHT_LINES * len(chart.bar_labels) + 1


def draw_waterfall_chart(
    painter: QPainter, chart: WaterfallBlock, width: int, line_height: float, theme: Theme
) -> None:
    """Draw a row for each bar. The axis does not start at 0, so the two levels are points."""
    font = painter.font()
    row_height = ROW_HEIGHT_LINES * line_height
    label_width = min(measure_max_width(font, chart.bar_labels) + 12, 0.6 * width)
    value_width = measure_max_width(font, chart.value_labels) + 4
    plot_left = label_width + value_width + line_height
    plot_width = max(width - plot_left - line_height, 10)
    half_levels = chart.levels / 2  # Their range cannot overflow.
    fractions = (half_levels - half_levels.min()) / (np.ptp(half_levels) or 1)
    positions = (plot_left + plot_width * fractions).tolist()
    last_row = len(chart.bar_labels) - 1
    painter.setPen(QPen(theme.border, 1))
    for row, x in enumerate(positions):
        painter.drawLine(QLineF(x, (row + 0.5) * row_height, x, (row + 1.5) * row_height))
    for row, label in enumerate(chart.bar_labels):
        top = row * row_height
        label_rect = QRectF(0, top, label_width - 8, row_height)
        value_rect = QRectF(label_width, top, value_width, row_height)
        draw_text(painter, label_rect, ALIGN_LEFT, label, theme.foreground)
        draw_text(painter, value_rect, ALIGN_RIGHT, chart.value_labels[row], theme.foreground)
        if row in (0, last_row):
            painter.setPen(Qt.NoPen)
            painter.setBrush(theme.foreground)
            center = QPointF(positions[-1 if row else 0], top + row_height / 2)
            painter.drawEllipse(center, line_height * 0.3, line_height * 0.3)
            continue
        start, stop = positions[row - 1 : row + 1]
        color = theme.negative if stop < start else theme.accent
        bar = QRectF(
            min(start, stop), top + row_height * 0.15, max(abs(stop - start), 1), row_height * 0.7
        )
        painter.fillRect(bar, blend_colors(theme.background, color, 0.85))
