"""Scenes for image export: a white background, a title and no interactive elements."""

import textwrap
from collections.abc import Sequence

from AnyQt.QtCore import QRectF, Qt
from AnyQt.QtGui import QFont, QFontMetricsF, QPainter, QPen
from AnyQt.QtWidgets import (
    QGraphicsItem,
    QGraphicsRectItem,
    QGraphicsScene,
    QGraphicsSimpleTextItem,
)

from ...explain.document import ChartBlock
from .chart_rendering import compute_chart_height, draw_chart
from .text_drawing import create_font, to_single_line
from .theme import Theme

_CHART_WIDTH = 960
_CHART_SPACING = 24
_MAX_SIDE_PIXELS = 8000


def _wrap_title(text: str, font: QFont, width: float) -> str:
    """Return `text` on at most two lines of `width` pixels, elided if it needs more."""
    metrics = QFontMetricsF(font)
    lines = [text]
    if (text_width := metrics.horizontalAdvance(text)) > width:
        max_length = max(int(0.9 * len(text) * width / text_width), 1)
        first_line, *other_lines = textwrap.wrap(text, max_length) or [""]
        lines = [first_line, " ".join(other_lines)]
    return "\n".join(metrics.elidedText(line, Qt.ElideRight, width) for line in lines)


class ExportScene(QGraphicsScene):
    """Scene for an exported image. Add children to `root_item`, then call `finalize_layout`."""

    def __init__(self, font: QFont) -> None:
        super().__init__()
        self.theme = Theme()
        self._font = font
        self.root_item = QGraphicsRectItem()
        self.root_item.setPen(QPen(Qt.NoPen))
        self.addItem(self.root_item)
        self.setBackgroundBrush(self.theme.background)

    def finalize_layout(self, title: str, subtitle: str, scale: float) -> None:
        """Add `title` and `subtitle` above the content, and scale the scene.

        `scale` is reduced if a side would exceed `_MAX_SIDE_PIXELS`.
        """
        bounds = self.root_item.childrenBoundingRect()
        max_label_width = max(bounds.width(), _CHART_WIDTH)
        y = bounds.top() - 10
        for text, font, color in (
            (subtitle, create_font(self._font, 13), self.theme.muted_foreground),
            (title, create_font(self._font, 19, bold=True), self.theme.foreground),
        ):
            wrapped_text = _wrap_title(to_single_line(text), font, max_label_width)
            label = QGraphicsSimpleTextItem(wrapped_text, self.root_item)
            label.setFont(font)
            label.setBrush(color)
            y -= label.boundingRect().height() + 3
            label.setPos(bounds.left(), y)
        bounds = self.root_item.childrenBoundingRect()
        self.root_item.setRect(bounds)
        self.root_item.setScale(min(scale, _MAX_SIDE_PIXELS / max(bounds.width(), bounds.height())))


def create_chart_scene(
    charts: Sequence[ChartBlock], title: str, subtitle: str, font: QFont, scale: float = 2
) -> ExportScene:
    """Create an export scene that shows `charts`, top to bottom, under `title` and `subtitle`."""
    scene = ExportScene(font)
    y = 0.0
    for chart in charts:
        item = _ChartItem(chart, create_font(font, 15), scene.root_item)
        item.setY(y)
        y += item.boundingRect().height() + _CHART_SPACING
    scene.finalize_layout(title, subtitle, scale)
    return scene


class _ChartItem(QGraphicsItem):
    """Graphics item that draws a chart in the print theme."""

    def __init__(self, chart: ChartBlock, font: QFont, parent: QGraphicsItem) -> None:
        super().__init__(parent)
        self._chart = chart
        self._font = font

    def boundingRect(self) -> QRectF:
        height = compute_chart_height(self._chart, self._font, _CHART_WIDTH)
        return QRectF(0, 0, _CHART_WIDTH, height)

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setFont(self._font)
        draw_chart(painter, self._chart, _CHART_WIDTH, Theme())
