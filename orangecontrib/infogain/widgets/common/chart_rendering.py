"""Rendering of the chart blocks of an explanation with `QPainter`."""

import math

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, Qt
from AnyQt.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPen, QPolygonF, qGray

from ...explain.document import (
    ChartBlock,
    ClassDistributionChart,
    ContributionChart,
    EntropyOverlapChart,
    GainCurve,
    GroupChart,
    JointCountsChart,
    RankingChart,
    WaterfallBlock,
)
from ...formatting.thresholds import format_threshold
from ...formatting.values import format_score, format_weighted_count
from . import bar_charts
from .text_drawing import ALIGN_CENTER, ALIGN_LEFT, ALIGN_RIGHT, draw_text
from .theme import Theme, blend_colors, get_class_colors
from .waterfall_chart import compute_waterfall_height, draw_waterfall_chart

_LEGEND_COLUMNS = 4
#: The heights of the fixed-size charts, as multiples of the line height.
_FIXED_HEIGHT_LINES = {GainCurve: 8, JointCountsChart: 10, EntropyOverlapChart: 5.8}


def compute_chart_height(chart: ChartBlock, font: QFont, width: int) -> float:
    """Return the height in pixels of `chart`, drawn in `font` and `width` pixels wide."""
    line_height = QFontMetricsF(font).height()
    if isinstance(chart, ClassDistributionChart):
        n_legend_rows = math.ceil(len(chart.class_names) / _LEGEND_COLUMNS)
        return line_height * (1.3 * len(chart.bar_labels) + 0.5 + 1.1 * n_legend_rows)
    if isinstance(chart, GroupChart):
        row_height = bar_charts.compute_group_layout(chart, font, width).row_height
        caption_line_count = len(bar_charts.wrap_caption(chart, font, width))
        return row_height * len(chart.bar_labels) + line_height * (caption_line_count + 1.4)
    if isinstance(chart, RankingChart):
        return line_height * (bar_charts.ROW_HEIGHT_LINES * len(chart.bar_labels) + 2.4)
    if isinstance(chart, ContributionChart):
        return line_height * (bar_charts.ROW_HEIGHT_LINES * len(chart.bar_labels) + 1.4)
    if isinstance(chart, WaterfallBlock):
        return compute_waterfall_height(chart, line_height)
    return line_height * _FIXED_HEIGHT_LINES[type(chart)]


def draw_chart(painter: QPainter, chart: ChartBlock, width: int, theme: Theme) -> None:
    """Draw `chart` in the painter's font, with its top-left corner at the origin."""
    line_height = QFontMetricsF(painter.font()).height()
    rect = QRectF(0, 0, width, compute_chart_height(chart, painter.font(), width))
    if isinstance(chart, ClassDistributionChart):
        _draw_class_distribution(painter, chart, width, line_height, theme)
    elif isinstance(chart, GroupChart):
        bar_charts.draw_group_chart(painter, chart, width, line_height, theme)
    elif isinstance(chart, ContributionChart):
        bar_charts.draw_contribution_chart(painter, chart, width, line_height, theme)
    elif isinstance(chart, RankingChart):
        bar_charts.draw_ranking_chart(painter, chart, width, line_height, theme)
    elif isinstance(chart, WaterfallBlock):
        draw_waterfall_chart(painter, chart, width, line_height, theme)
    elif isinstance(chart, GainCurve):
        _draw_gain_curve(painter, chart, rect, line_height, theme)
    elif isinstance(chart, JointCountsChart):
        _draw_joint_counts(painter, chart, rect, line_height, theme)
    else:
        _draw_entropy_overlap(painter, chart, width, line_height, theme)


def render_chart_image(
    chart: ChartBlock, width: int, font: QFont, theme: Theme, pixel_ratio: float
) -> QImage:
    """Render `chart` to an image `width` logical pixels wide, at the device pixel ratio."""
    height = compute_chart_height(chart, font, width)
    image = QImage(
        round(width * pixel_ratio), round(height * pixel_ratio), QImage.Format_ARGB32_Premultiplied
    )
    image.setDevicePixelRatio(pixel_ratio)
    image.fill(theme.background)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.Antialiasing)
        painter.setFont(font)
        draw_chart(painter, chart, width, theme)
    return image


def _draw_class_distribution(
    painter: QPainter, chart: ClassDistributionChart, width: int, line_height: float, theme: Theme
) -> None:
    """Draw stacked class bars, each group's aligned under its fraction of the parent's bar."""
    measure_width = QFontMetricsF(painter.font()).horizontalAdvance
    palette = get_class_colors(chart.class_var)
    colors = [*(palette[class_index] for class_index in chart.class_indices), theme.border]
    plot_left = min(max(measure_width(name[:60]) for name in chart.bar_labels) + 10, width * 0.33)
    plot_width = width - plot_left - max(map(measure_width, chart.captions)) - 10
    bar_height = line_height * 1.1
    scale = plot_width / chart.counts[0].sum()
    x = plot_left
    y = 0.0
    for row, counts in enumerate(chart.counts):
        label_rect = QRectF(0, y, plot_left - 6, bar_height)
        caption_rect = QRectF(plot_left + plot_width, y, width - plot_left - plot_width, bar_height)
        draw_text(painter, label_rect, ALIGN_LEFT, chart.bar_labels[row], theme.foreground)
        draw_text(painter, caption_rect, ALIGN_RIGHT, chart.captions[row], theme.muted_foreground)
        painter.fillRect(QRectF(plot_left, y, plot_width, bar_height), theme.muted_background)
        for count, color in zip(counts, colors, strict=False):
            segment = QRectF(x, y, count * scale, bar_height)
            painter.fillRect(segment, color)
            if count and measure_width(format_weighted_count(count)) + 4 < segment.width():
                text_color = QColor(Qt.black if qGray(color.rgb()) > 100 else Qt.white)
                draw_text(painter, segment, ALIGN_CENTER, format_weighted_count(count), text_color)
            x += segment.width()
        if row == 0:  # The parent's bar.
            x = plot_left
            y += line_height * 1.7
        else:
            y += line_height * 1.3

    max_name_width = max(measure_width(name[:60]) for name in chart.class_names)
    entry_width = width / min(len(chart.class_names), _LEGEND_COLUMNS)
    entry_width = min(entry_width, max_name_width + 2.2 * line_height)
    for index, name in enumerate(chart.class_names):
        legend_row, legend_column = divmod(index, _LEGEND_COLUMNS)
        left = legend_column * entry_width
        top = y + legend_row * line_height * 1.1
        swatch_rect = QRectF(left, top + line_height * 0.2, line_height * 0.65, line_height * 0.65)
        painter.fillRect(swatch_rect, colors[index])
        name_rect = QRectF(left + line_height, top, entry_width - line_height - 2, line_height)
        draw_text(painter, name_rect, ALIGN_LEFT, name, theme.muted_foreground)


def _draw_gain_curve(
    painter: QPainter, curve: GainCurve, rect: QRectF, line_height: float, theme: Theme
) -> None:
    """Plot the gain against the threshold, with a dashed line at each cut point."""
    max_gain = max(float(curve.gains.max()), 1e-9)
    margin = QFontMetricsF(painter.font()).horizontalAdvance(format_score(max_gain)) + 8
    plot = rect.adjusted(margin, line_height * 0.6, -6, -line_height * 1.3)
    # The limits are halved so that their difference cannot overflow.
    half_min = curve.thresholds[0] / 2
    half_max = curve.thresholds[-1] / 2

    def to_x(threshold: float) -> float:
        fraction = 0.5
        if half_max > half_min:
            fraction = (threshold / 2 - half_min) / (half_max - half_min)
        return plot.left() + 4 + (plot.width() - 8) * float(np.clip(fraction, 0, 1))

    points = [
        QPointF(to_x(threshold), plot.bottom() - plot.height() * gain / max_gain)
        for threshold, gain in zip(curve.thresholds.tolist(), curve.gains.tolist(), strict=True)
    ]
    painter.setPen(QPen(theme.border, 1))
    painter.drawPolyline(QPolygonF([plot.topLeft(), plot.bottomLeft(), plot.bottomRight()]))
    painter.setPen(QPen(theme.foreground, 1, Qt.DashLine))
    for x in {round(to_x(cut_point), 1) for cut_point in curve.cut_points}:
        painter.drawLine(QLineF(x, plot.top(), x, plot.bottom()))
    painter.setPen(QPen(theme.accent, 1.8))
    painter.drawPolyline(QPolygonF(points))
    painter.setBrush(theme.accent)
    if len(points) <= 40:
        for point in points:
            painter.drawEllipse(point, 1.6, 1.6)

    y_labels = [
        (plot.top(), format_score(max_gain)),
        (plot.center().y(), "gain"),
        (plot.bottom(), "0"),
    ]
    for y, text in y_labels:
        label_rect = QRectF(0, y - line_height / 2, margin - 5, line_height)
        draw_text(painter, label_rect, ALIGN_RIGHT, text, theme.muted_foreground)
    x_labels = [
        (ALIGN_LEFT, format_threshold(curve.variable, curve.thresholds[0], short_format=True)),
        (ALIGN_CENTER, "threshold"),
        (ALIGN_RIGHT, format_threshold(curve.variable, curve.thresholds[-1], short_format=True)),
    ]
    first_rect = QRectF(plot.left(), plot.bottom() + 3, plot.width() / 3, line_height)
    for index, (alignment, text) in enumerate(x_labels):
        label_rect = first_rect.translated(index * first_rect.width(), 0)
        draw_text(painter, label_rect, alignment, text, theme.muted_foreground)


def _draw_entropy_overlap(
    painter: QPainter, chart: EntropyOverlapChart, width: int, line_height: float, theme: Theme
) -> None:
    """Draw two bars proportional to the entropies that overlap by the mutual information."""
    first_entropy, second_entropy = chart.entropies
    mutual_information = chart.mutual_information
    scale = (width - 2) / max(first_entropy + second_entropy - mutual_information, 1e-9)
    overlap = QRectF(
        1 + (first_entropy - mutual_information) * scale,
        line_height * 1.2,
        mutual_information * scale,
        line_height * 2.2,
    )
    overlap_color = blend_colors(theme.background, theme.accent, 0.75)
    bars = (
        QRectF(1, overlap.top(), first_entropy * scale, line_height * 1.1),
        QRectF(overlap.left(), overlap.center().y(), second_entropy * scale, line_height * 1.1),
    )
    painter.setPen(QPen(theme.muted_foreground, 1))
    for bar in bars:
        painter.fillRect(bar, theme.muted_background)
        painter.fillRect(bar.intersected(overlap), overlap_color)
        painter.drawRect(bar)

    label_positions = [(0.0, ALIGN_LEFT), (overlap.bottom() + 2, ALIGN_RIGHT)]
    labels = zip(chart.names, chart.entropies, label_positions, strict=True)
    for name, entropy, (y, alignment) in labels:
        text = f"H({name}) = {format_score(entropy)}"
        draw_text(painter, QRectF(0, y, width, line_height), alignment, text, theme.foreground)

    legend_y = overlap.bottom() + line_height * 1.2
    swatch_rect = QRectF(1, legend_y + line_height * 0.2, line_height * 0.65, line_height * 0.65)
    painter.fillRect(swatch_rect, overlap_color)
    legend_rect = QRectF(line_height + 1, legend_y, width - line_height, line_height)
    legend_text = f"overlap: I = {format_score(mutual_information)}"
    draw_text(painter, legend_rect, ALIGN_LEFT, legend_text, theme.muted_foreground)


def _draw_joint_counts(
    painter: QPainter, chart: JointCountsChart, rect: QRectF, line_height: float, theme: Theme
) -> None:
    """Draw the contingency tables side by side as heat maps with a common color scale."""
    max_count = max(table.max() for table in chart.tables)
    grid_width = rect.width() / 2 - 8
    grid_height = rect.height() - line_height * 1.3
    for index, (title, table) in enumerate(zip(chart.titles, chart.tables, strict=True)):
        grid = QRectF(1 + index * (grid_width + 14), line_height * 1.2, grid_width, grid_height)
        title_rect = QRectF(grid.x(), 0, grid_width, line_height)
        draw_text(painter, title_rect, ALIGN_LEFT, title, theme.foreground)
        cell_height = grid.height() / table.shape[0]
        cell_width = grid.width() / table.shape[1]
        for row, column in np.argwhere(table > 0).tolist():
            intensity = (table[row, column] / max_count) ** 0.5
            cell_left = grid.x() + column * cell_width
            cell_top = grid.y() + row * cell_height
            cell_rect = QRectF(cell_left, cell_top, cell_width, cell_height)
            painter.fillRect(cell_rect, blend_colors(theme.background, theme.accent, intensity))
        painter.setPen(theme.border)
        painter.drawRect(grid)
