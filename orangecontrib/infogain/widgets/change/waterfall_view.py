"""The waterfall charts above the list of segments."""

import math

from AnyQt.QtGui import QPainter, QPaintEvent
from AnyQt.QtWidgets import QWidget

from ...explain.document import WaterfallBlock
from ..common.chart_rendering import compute_chart_height, draw_chart
from ..common.theme import Theme

_MARGIN = 8


class WaterfallView(QWidget):
    """Widget that draws `charts` one below the other, and is as high as they need."""

    def __init__(self) -> None:
        super().__init__(accessibleName="Waterfall chart")
        self.charts: list[WaterfallBlock] = []

    def set_charts(self, charts: list[WaterfallBlock]) -> None:
        """Display `charts`, which may be empty."""
        self.charts = charts
        self.setFixedHeight(sum(map(self._compute_height, charts)))
        self.update()

    def _compute_height(self, chart: WaterfallBlock) -> int:
        return math.ceil(compute_chart_height(chart, self.font(), self.width())) + 2 * _MARGIN

    def paintEvent(self, _event: QPaintEvent) -> None:
        theme = Theme(self.palette())
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.background)
            painter.setRenderHint(QPainter.Antialiasing)
            painter.translate(_MARGIN, _MARGIN)
            for chart in self.charts:
                draw_chart(painter, chart, self.width() - 2 * _MARGIN, theme)
                painter.translate(0, self._compute_height(chart))
                painter.setPen(theme.border)
                painter.drawLine(0, -_MARGIN, self.width() - 2 * _MARGIN, -_MARGIN)
