"""Horizontal bar charts: a rate or mean per group, and a score per feature."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, Qt
from AnyQt.QtGui import QFont, QFontMetricsF, QPainter, QPen

from ...explain.document import ContributionChart, GroupChart, RankingChart
from ...formatting.values import format_weighted_count
from .text_drawing import ALIGN_LEFT, ALIGN_RIGHT, draw_text, measure_max_width
from .theme import Theme, blend_colors

#: The height of one chart row, as a multiple of the line height.
ROW_HEIGHT_LINES = 1.45
_CAPTION_INDENT = 7
#: Long labels may narrow the bars to this multiple of the line height.
_MIN_PLOT_LINES = 2.5


class GroupLayout(NamedTuple):
    """The texts and the positions, in pixels, of a `GroupChart`."""

    label_lines: list[list[str]]
    count_labels: list[str]
    row_height: float
    plot_left: float
    plot_width: float
    value_left: float
    value_width: float


def compute_group_layout(chart: GroupChart, font: QFont, width: int) -> GroupLayout:
    """Divide `width` among the labels, the plot and the figures."""
    line_height = QFontMetricsF(font).height()
    count_labels = [
        format_weighted_count(count if count < 10 else round(count))
        for count in chart.row_counts.tolist()
    ]
    count_width = measure_max_width(font, [*count_labels, "rows"]) + 10
    comparison = chart.comparison
    comparison_title, value_title = comparison.header if comparison else ("", "")
    value_width = measure_max_width(font, [*chart.value_labels, value_title]) + 8
    comparison_width = 0.0
    if comparison is not None:
        comparison_width = measure_max_width(font, [*comparison.value_labels, comparison_title]) + 8
    free_width = width - comparison_width - value_width - count_width
    max_label_width = max(0.4 * width, free_width - _MIN_PLOT_LINES * line_height)
    plot_left = min(measure_max_width(font, chart.bar_labels) + 8, max_label_width)
    plot_width = max(free_width - plot_left, 10)
    label_lines = _wrap_labels(chart.bar_labels, font, plot_left - 8)
    extra_line_count = max(map(len, label_lines), default=1) - 1
    return GroupLayout(
        label_lines=label_lines,
        count_labels=count_labels,
        row_height=(ROW_HEIGHT_LINES + extra_line_count) * line_height,
        plot_left=plot_left,
        plot_width=plot_width,
        value_left=plot_left + plot_width + comparison_width,
        value_width=value_width,
    )


def _wrap_labels(labels: Sequence[str], font: QFont, width: float) -> list[list[str]]:
    """Return the lines of each label: two only if eliding would cut a number or make two equal."""
    metrics = QFontMetricsF(font)
    elided_labels = [metrics.elidedText(label, Qt.ElideRight, width + 1) for label in labels]
    has_cut_number = any(
        elided != label and label[-1].isdigit()
        for elided, label in zip(elided_labels, labels, strict=True)
    )
    if not has_cut_number and len(set(elided_labels)) == len(set(labels)):
        return [[label] for label in labels]
    label_lines = []
    for elided, label in zip(elided_labels, labels, strict=True):
        break_index = label.rfind(" ", 0, len(elided) + 1)
        is_wrapped = elided != label and break_index > 0
        label_lines.append(
            [label[:break_index], label[break_index + 1 :]] if is_wrapped else [label]
        )
    return label_lines


def draw_group_chart(
    painter: QPainter, chart: GroupChart, width: int, line_height: float, theme: Theme
) -> None:
    """Draw each group's rate or mean with its confidence interval and row count.

    A rate is a bar from 0 with an error bar. A mean is a point on a bar that spans the interval.
    A dashed line marks `chart.overall_value`. `width` and `line_height` are in pixels.
    """
    groups = chart.estimates
    font = painter.font()
    layout = compute_group_layout(chart, font, width)
    row_height = layout.row_height
    count_labels = layout.count_labels
    value_width = layout.value_width
    plot_left = layout.plot_left
    plot_width = layout.plot_width
    value_left = layout.value_left
    comparison = chart.comparison
    comparison_title, value_title = comparison.header if comparison else ("", "")
    half_min, half_max = _compute_halved_axis_limits(chart)
    inset = 0 if chart.is_rate else 4

    def to_x(value: float) -> float:
        if half_max > half_min:
            fraction = (value / 2 - half_min) / (half_max - half_min)
        else:
            fraction = 0.0 if chart.is_rate else 0.5
        return plot_left + inset + (plot_width - 2 * inset) * float(np.nan_to_num(fraction))

    titles = (
        (value_left, comparison_title),
        (value_left + value_width, value_title),
        (width, "rows"),
    )
    for right, title in titles:
        header_rect = QRectF(0, 0, right, line_height)
        draw_text(painter, header_rect, ALIGN_RIGHT, title, theme.muted_foreground)
    intervals = zip(groups.estimate, groups.lower_bound, groups.upper_bound, strict=True)
    for i, (estimate, lower_bound, upper_bound) in enumerate(intervals):
        row_rect = QRectF(0, line_height + i * row_height, width, row_height)
        value_rect = QRectF(value_left, row_rect.top(), value_width, row_height)
        lines = layout.label_lines[i]
        for line_index, line in enumerate(lines):
            offset = (line_index - (len(lines) - 1) / 2) * line_height
            label_rect = QRectF(0, row_rect.top() + offset, plot_left - 8, row_height)
            draw_text(painter, label_rect, ALIGN_LEFT, line, theme.foreground)
        draw_text(painter, value_rect, ALIGN_RIGHT, chart.value_labels[i], theme.foreground)
        draw_text(painter, row_rect, ALIGN_RIGHT, count_labels[i], theme.muted_foreground)

        center_y = row_rect.center().y()
        estimate_x = to_x(estimate)
        lower_x = to_x(lower_bound)
        upper_x = to_x(upper_bound)
        has_interval = bool(np.isfinite(lower_bound + upper_bound))
        is_highlighted = chart.is_rate and estimate > chart.overall_value
        fill_color = blend_colors(theme.background, theme.accent, 0.7 if is_highlighted else 0.35)
        if chart.is_rate or has_interval:
            bar_left = plot_left if chart.is_rate else lower_x
            bar_right = estimate_x if chart.is_rate else upper_x
            bar_top = center_y - line_height * 0.4
            bar_rect = QRectF(bar_left, bar_top, bar_right - bar_left, line_height * 0.8)
            painter.fillRect(bar_rect, fill_color)
        if chart.is_rate:
            painter.setPen(QPen(theme.foreground, 1))
            painter.drawLine(QLineF(lower_x, center_y, upper_x, center_y))
            for x in (lower_x, upper_x):
                painter.drawLine(QLineF(x, center_y - 2.5, x, center_y + 2.5))
        else:
            radius = line_height * 0.24
            painter.setPen(Qt.NoPen)
            painter.setBrush(theme.accent)
            painter.drawEllipse(QPointF(estimate_x, center_y), radius, radius)
        if comparison is not None:
            text_rect = QRectF(0, row_rect.top(), value_left, row_height)
            text = comparison.value_labels[i]
            draw_text(painter, text_rect, ALIGN_RIGHT, text, theme.muted_foreground)
            painter.setPen(QPen(theme.foreground, 1))
            painter.setBrush(Qt.NoBrush)
            center = QPointF(to_x(comparison.values[i]), center_y)
            painter.drawEllipse(center, line_height * 0.2, line_height * 0.2)

    bottom = line_height + len(count_labels) * row_height
    overall_x = to_x(chart.overall_value)
    painter.setPen(QPen(theme.muted_foreground, 1, Qt.DashLine))
    painter.drawLine(QLineF(overall_x, line_height * 0.8, overall_x, bottom))
    painter.drawLine(QLineF(1, bottom + line_height * 0.4, 1, bottom + line_height * 1.3))
    for index, line in enumerate(wrap_caption(chart, font, width)):
        top = bottom + line_height * (index + 0.3)
        caption_rect = QRectF(_CAPTION_INDENT, top, width - _CAPTION_INDENT, line_height)
        draw_text(painter, caption_rect, ALIGN_LEFT, line, theme.muted_foreground)


def wrap_caption(chart: GroupChart, font: QFont, width: int) -> list[str]:
    """Return the lines of the caption in a chart `width` pixels wide. A sentence is not divided."""
    lines: list[str] = []
    for sentence in re.split(r"(?<=\.) ", chart.caption):
        joined_text = " ".join([*lines[-1:], sentence])
        if measure_max_width(font, [joined_text]) <= width - _CAPTION_INDENT:
            lines[-1:] = [joined_text]
        else:
            lines.append(sentence)
    return lines


def _compute_halved_axis_limits(chart: GroupChart) -> tuple[float, float]:
    """Return half the axis minimum and half the maximum, whose difference cannot overflow."""
    groups = chart.estimates
    values = np.concatenate([groups.estimate, groups.lower_bound, groups.upper_bound])
    if chart.comparison is not None:
        values = np.append(values, chart.comparison.values)
    values = np.append(values, chart.overall_value) / 2
    values = np.append(values[np.isfinite(values)], 0 if chart.is_rate else [])
    return (values.min(), values.max()) if len(values) else (0, 0)


def draw_contribution_chart(
    painter: QPainter, chart: ContributionChart, width: int, line_height: float, theme: Theme
) -> None:
    """Draw a bar from 0 for each driver, rightwards if it raises the score."""
    font = painter.font()
    row_height = ROW_HEIGHT_LINES * line_height
    plot_left = min(measure_max_width(font, chart.bar_labels) + 8, 0.68 * width)
    plot_width = max(width - plot_left - measure_max_width(font, chart.value_labels) - 8, 10)
    low = chart.values.min(initial=0)
    scale = plot_width / ((chart.values.max(initial=0) - low) or 1)
    zero_x = plot_left - low * scale
    for i, value in enumerate(chart.values.tolist()):
        row_rect = QRectF(0, i * row_height, width, row_height)
        label_rect = QRectF(0, row_rect.top(), plot_left - 8, row_height)
        draw_text(painter, label_rect, ALIGN_LEFT, chart.bar_labels[i], theme.foreground)
        draw_text(painter, row_rect, ALIGN_RIGHT, chart.value_labels[i], theme.foreground)
        top = row_rect.center().y() - line_height * 0.4
        color = theme.negative if value < 0 else theme.accent
        bar_rect = QRectF(zero_x, top, value * scale, line_height * 0.8).normalized()
        painter.fillRect(bar_rect, blend_colors(theme.background, color, 0.7))
    bottom = len(chart.values) * row_height
    painter.setPen(QPen(theme.muted_foreground, 1))
    painter.drawLine(QLineF(zero_x, 0, zero_x, bottom))
    caption_rect = QRectF(0, bottom + line_height * 0.3, width, line_height)
    draw_text(painter, caption_rect, ALIGN_LEFT, chart.caption, theme.muted_foreground)


def draw_ranking_chart(
    painter: QPainter, chart: RankingChart, width: int, line_height: float, theme: Theme
) -> None:
    """Draw one row per feature: its name, a score bar, the score and an annotation.

    `width` and `line_height` are in pixels.
    """
    font = painter.font()
    row_height = ROW_HEIGHT_LINES * line_height
    score_header, annotation_header = chart.header
    plot_left = min(measure_max_width(font, chart.bar_labels) + 14, 0.22 * width)
    annotation_width = min(
        measure_max_width(font, [*chart.annotations, annotation_header]), 0.58 * width
    )
    score_width = measure_max_width(font, chart.score_labels) + 24
    plot_width = width - plot_left - score_width - annotation_width
    max_score = max(chart.scores.max(initial=0), 1e-300)
    bar_height = line_height * 0.9

    header_rect = QRectF(plot_left, 0, plot_width + score_width, row_height)
    annotation_rect = QRectF(width - annotation_width, 0, annotation_width, row_height)
    draw_text(painter, header_rect, ALIGN_LEFT, score_header, theme.muted_foreground)
    draw_text(painter, annotation_rect, ALIGN_LEFT, annotation_header, theme.muted_foreground)
    for i, score in enumerate(chart.scores.tolist()):
        y = (i + 1) * row_height
        label_rect = QRectF(0, y, plot_left - 10, row_height)
        draw_text(painter, label_rect, ALIGN_LEFT, chart.bar_labels[i], theme.foreground)
        bar_width = plot_width * score / max_score
        bar_rect = QRectF(plot_left, y + (row_height - bar_height) / 2, bar_width, bar_height)
        painter.fillRect(bar_rect, blend_colors(theme.background, theme.accent, 0.75))
        score_rect = QRectF(bar_rect.right() + 6, y, score_width, row_height)
        draw_text(painter, score_rect, ALIGN_LEFT, chart.score_labels[i], theme.muted_foreground)
        text_rect = annotation_rect.translated(0, y)
        draw_text(painter, text_rect, ALIGN_LEFT, chart.annotations[i], theme.foreground)
