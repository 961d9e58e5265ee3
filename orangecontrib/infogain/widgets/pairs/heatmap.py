"""The heat map of all column pairs. Only visible cells are painted, at most one per pixel."""

import numpy as np
from AnyQt.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, pyqtSignal
from AnyQt.QtGui import (
    QColor,
    QFontMetricsF,
    QImage,
    QKeyEvent,
    QLinearGradient,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from AnyQt.QtWidgets import QGraphicsItem, QToolTip, QWidget

from ...formatting.values import format_score
from ..common.controls import format_tooltip
from ..common.text_drawing import ALIGN_CENTER, ALIGN_LEFT, ALIGN_RIGHT, draw_text
from ..common.theme import Theme, blend_colors
from .tasks import PairsResult

_MAX_CELL_PIXELS = 76
_MIN_VIEWPORT_SIZE = 4
_MIN_EXPORT_PIXELS = 620
_MAX_EXPORT_PIXELS = 1500
#: The (row, column) offset of each arrow key.
_ARROW_KEY_OFFSETS = {
    Qt.Key_Up: (-1, 0),
    Qt.Key_Down: (1, 0),
    Qt.Key_Left: (0, -1),
    Qt.Key_Right: (0, 1),
}


class HeatMap(QWidget):
    """Zoomable heat map of pairwise mutual information.

    A cell is a (row, column) pair of positions in `cluster_order`. `pair_selected` and
    `set_current_pair` use the column indices of the data instead.
    """

    pair_selected = pyqtSignal(int, int)

    def __init__(self) -> None:
        super().__init__(focusPolicy=Qt.StrongFocus, accessibleName="The heat map")
        self.setMinimumSize(220, 220)
        self.result: PairsResult | None = None
        self.current_cell: tuple[int, int] | None = None
        self._names: list[str] = []
        # The viewport is the square of visible cells: its top-left cell and its side in cells.
        self._viewport_origin = np.zeros(2, int)
        self._viewport_size = 0
        # The cursor position and the viewport origin at the last mouse press.
        self._press_position = QPoint()
        self._press_origin = self._viewport_origin

    def show_result(self, result: PairsResult | None) -> None:
        """Display `result` fully zoomed out, unless its color intensities are already displayed."""
        if result and self.result and result.color_intensities is self.result.color_intensities:
            return
        self.result = result
        self.current_cell = None
        self._names = []
        if result:
            names = result.pairwise.names
            self._names = [names[index] for index in result.pairwise.cluster_order]
        self._set_viewport(np.zeros(2), len(self._names))

    def create_copy(self) -> "HeatMap":
        """Return a hidden map of the same viewport, without a selection and sized for export."""
        heat_map = HeatMap()
        heat_map.setFont(self.font())
        heat_map.show_result(self.result)
        heat_map._set_viewport(self._viewport_origin, self._viewport_size)
        side = round(1.6 * self._viewport_size * self.fontMetrics().height())
        side = min(max(side, _MIN_EXPORT_PIXELS), _MAX_EXPORT_PIXELS)
        heat_map.resize(side, side)
        return heat_map

    def set_current_pair(self, first_index: int, second_index: int) -> None:
        """Highlight the cell of two data columns and scroll it into view."""
        if self.result is None:
            return
        order = self.result.pairwise.cluster_order.tolist()
        self.current_cell = (order.index(first_index), order.index(second_index))
        cell = np.array(self.current_cell)
        origin = np.clip(self._viewport_origin, cell - self._viewport_size + 1, cell)
        self._set_viewport(origin, self._viewport_size)

    def _set_viewport(self, origin: np.ndarray, size: float) -> None:
        """Set the viewport, rounded to whole cells and clamped to the matrix."""
        n_columns = len(self._names)
        self._viewport_size = min(max(round(size), _MIN_VIEWPORT_SIZE), n_columns)
        max_origin = n_columns - self._viewport_size
        self._viewport_origin = np.clip(np.round(origin), 0, max_origin).astype(int)
        self.update()

    def zoom_by_factor(self, factor: float, anchor_cell: tuple[int, int] | None = None) -> None:
        """Zoom in if `factor` exceeds 1 and out otherwise, by at least one cell.

        `anchor_cell` stays fixed. It defaults to the current cell, or else the viewport's center.
        """
        origin = self._viewport_origin
        size = self._viewport_size
        anchor = np.array(anchor_cell or self.current_cell or origin + size // 2)
        new_size = min(size / factor, size - 1) if factor > 1 else max(size / factor, size + 1)
        new_size = max(new_size, _MIN_VIEWPORT_SIZE)
        self._set_viewport(anchor - (anchor - origin) * new_size / max(size, 1), new_size)

    # Geometry

    def _compute_layout(self) -> tuple[QRectF, float]:
        """Return the grid rectangle and the label margin, which is 0 if the labels do not fit.

        The column labels repeat the row labels, so they are omitted first.
        """
        metrics = QFontMetricsF(self.font())
        width = self.width() - 16
        height = self.height() - 16 - 3.2 * metrics.height()
        min_side = self._viewport_size * metrics.height() * 0.8
        label_width = 8 + max(metrics.horizontalAdvance(name[:40]) for name in self._names[:500])
        margin = top_margin = 0.0
        if min(width, height) * 0.7 >= min_side:
            margin = top_margin = min(label_width, min(width, height) * 0.3)
        elif min(width * 0.7, height) >= min_side:
            margin = min(label_width, width * 0.3)
        side = min(width - margin, height - top_margin, self._viewport_size * _MAX_CELL_PIXELS)
        grid = QRectF(8 + margin + (width - margin - side) / 2, 8 + top_margin, side, side)
        return grid, margin

    def _find_cell(self, point: QPoint) -> tuple[int, int] | None:
        """Return the cell that contains `point`, or None."""
        if self.result is None:
            return None
        grid, _ = self._compute_layout()
        if not grid.contains(QPointF(point)):
            return None
        pixel_offset = np.array([point.y() - grid.y(), point.x() - grid.x()])
        cell_offset = (pixel_offset * self._viewport_size / grid.width()).astype(int)
        row, column = self._viewport_origin + np.minimum(cell_offset, self._viewport_size - 1)
        return int(row), int(column)

    def get_cell_rect(self, row: int, column: int) -> QRectF:
        """Return the rectangle of a cell in widget coordinates."""
        grid, _ = self._compute_layout()
        cell_size = grid.width() / self._viewport_size
        top, left = (np.array([row, column]) - self._viewport_origin) * cell_size
        return QRectF(grid.x() + left, grid.y() + top, cell_size, cell_size)

    # Painting

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint_map(painter, Theme(self.palette()))

    def paint_map(self, painter: QPainter, theme: Theme) -> None:
        """Paint the viewport, its labels and the legend in the colors of `theme`."""
        painter.fillRect(self.rect(), theme.background)
        if self.result is not None:
            grid, margin = self._compute_layout()
            painter.drawImage(grid, self._render_cells(self.result, theme, int(grid.width())))
            hint = "Grey pairs could be chance. Scroll to zoom in and see names."
            if margin:
                self._paint_row_labels(painter, grid, margin, theme)
                hint = "Grey pairs could be chance. The columns are in the order of the rows."
            if 0 < margin < grid.y():
                self._paint_column_labels(painter, grid, margin, theme)
                self._paint_values(painter, self.result, grid, theme)
                hint = "A dot marks a pair that beats chance. Grey pairs could be chance."
                if self._can_fit_values(grid):
                    hint = "Pairs in brackets could be chance. H is a column's own entropy."
            self._paint_legend(painter, self.result, grid, theme, hint)
            painter.setPen(theme.border)
            painter.drawRect(grid)
            if self.current_cell:
                rect = self.get_cell_rect(*self.current_cell)
                if grid.contains(rect.center()):
                    painter.setPen(QPen(theme.foreground, 3 if self.hasFocus() else 2))
                    painter.drawRect(rect.adjusted(-2, -2, 2, 2) if rect.width() < 8 else rect)

    def _render_cells(self, result: PairsResult, theme: Theme, max_pixels: int) -> QImage:
        """Render the viewport with one pixel per cell, downsampled to `max_pixels` per side."""
        top, left = self._viewport_origin
        size = self._viewport_size
        intensities = result.color_intensities[top : top + size, left : left + size]
        if size > max_pixels:  # Downsample by maximum, so that no significant pair disappears.
            starts = np.arange(max_pixels) * size // max_pixels
            intensities = np.maximum.reduceat(intensities, starts)
            intensities = np.maximum.reduceat(intensities, starts, axis=1)
        levels = np.linspace(-1, 1, 255)
        color_table = np.array([self._get_color(theme, level).rgb() for level in levels], np.uint32)
        level_indices = np.rint(intensities * 127 + 127).astype(np.uint8)
        pixels = np.ascontiguousarray(color_table[level_indices])
        return QImage(pixels.tobytes(), *pixels.shape, QImage.Format_RGB32).copy()

    @staticmethod
    def _get_color(theme: Theme, intensity: float) -> QColor:
        # The square root keeps weak dependencies visible beside strong ones.
        full_color = theme.accent if intensity > 0 else theme.border
        return blend_colors(theme.background, full_color, abs(intensity) ** 0.5)

    def _paint_row_labels(
        self, painter: QPainter, grid: QRectF, margin: float, theme: Theme
    ) -> None:
        cell_size = grid.width() / self._viewport_size
        for offset in range(self._viewport_size):
            row = self._viewport_origin[0] + offset
            top = grid.y() + offset * cell_size - 8
            row_rect = QRectF(grid.x() - margin, top, margin - 5, cell_size + 16)
            draw_text(painter, row_rect, ALIGN_RIGHT, self._names[row], theme.foreground)

    def _paint_column_labels(
        self, painter: QPainter, grid: QRectF, margin: float, theme: Theme
    ) -> None:
        cell_size = grid.width() / self._viewport_size
        for offset in range(self._viewport_size):
            column = self._viewport_origin[1] + offset
            painter.save()
            painter.translate(grid.x() + offset * cell_size, grid.y() - 5)
            painter.rotate(-90)
            column_rect = QRectF(0, -8, margin - 5, cell_size + 16)
            draw_text(painter, column_rect, ALIGN_LEFT, self._names[column], theme.foreground)
            painter.restore()

    def _can_fit_values(self, grid: QRectF) -> bool:
        required_width = QFontMetricsF(self.font()).horizontalAdvance("(0.000)") + 2
        return bool(grid.width() / self._viewport_size >= required_width)

    def _paint_values(
        self, painter: QPainter, result: PairsResult, grid: QRectF, theme: Theme
    ) -> None:
        """Paint each cell's value, in parentheses if it is not significant.

        If the values do not fit, each significant pair is marked with a dot instead.
        """
        cell_size = grid.width() / self._viewport_size
        order = result.pairwise.cluster_order
        can_fit_values = self._can_fit_values(grid)
        origin_row, origin_column = self._viewport_origin
        for row_offset, column_offset in np.ndindex(self._viewport_size, self._viewport_size):
            row = origin_row + row_offset
            column = origin_column + column_offset
            left = grid.x() + column_offset * cell_size
            top = grid.y() + row_offset * cell_size
            rect = QRectF(left, top, cell_size, cell_size)
            intensity = result.color_intensities[row, column]
            value = result.values[order[row], order[column]]
            text_color = theme.background if intensity > 0.6 else theme.foreground
            if row == column and not can_fit_values:
                painter.setPen(theme.border)
                painter.drawLine(rect.topLeft(), rect.bottomRight())
            elif row == column:
                entropy = result.pairwise.mutual_information[order[row], order[row]]
                draw_text(painter, rect, ALIGN_CENTER, f"H {entropy:.2f}", theme.muted_foreground)
            elif can_fit_values:
                text = f"{value:.3f}" if intensity > 0 else f"({value:.3f})"
                draw_text(painter, rect, ALIGN_CENTER, text, text_color)
            elif intensity > 0:
                half_size = QPointF(1.5, 1.5)
                dot_rect = QRectF(rect.center() - half_size, rect.center() + half_size)
                painter.fillRect(dot_rect, text_color)

    def _paint_legend(
        self, painter: QPainter, result: PairsResult, grid: QRectF, theme: Theme, hint: str
    ) -> None:
        line_height = QFontMetricsF(self.font()).height()
        y = grid.bottom() + line_height * 0.6
        color_bar = QRectF(grid.center().x() - 70, y + 3, 110, line_height - 6)
        gradient = QLinearGradient(color_bar.topLeft(), color_bar.topRight())
        for intensity in np.linspace(0, 1, 12):
            gradient.setColorAt(intensity, self._get_color(theme, intensity))
        painter.fillRect(color_bar, gradient)

        unit = "" if result.request.is_scaled else " bits"
        max_label = f"{format_score(result.max_value)}{unit}"
        min_rect = QRectF(color_bar.x() - 30, y, 25, line_height)
        max_rect = QRectF(color_bar.right() + 5, y, 120, line_height)
        draw_text(painter, min_rect, ALIGN_RIGHT, "0", theme.muted_foreground)
        draw_text(painter, max_rect, ALIGN_LEFT, max_label, theme.muted_foreground)

        hint_rect = QRectF(0, y + line_height * 1.2, self.width(), line_height)
        draw_text(painter, hint_rect, ALIGN_CENTER, hint, theme.muted_foreground)

    # Mouse and keyboard

    def _select_cell(self, row: int, column: int) -> None:
        if self.result is not None and row != column:
            order = self.result.pairwise.cluster_order
            self.pair_selected.emit(int(order[row]), int(order[column]))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._press_position = event.pos()
        self._press_origin = self._viewport_origin

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.result is not None:
            grid, _ = self._compute_layout()
            delta = event.pos() - self._press_position
            cell_offset = np.array([delta.y(), delta.x()]) * self._viewport_size / grid.width()
            self._set_viewport(self._press_origin - cell_offset, self._viewport_size)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click = (event.pos() - self._press_position).manhattanLength() < 5
        cell = self._find_cell(event.pos()) if is_click else None
        if cell:
            self._select_cell(*cell)

    def wheelEvent(self, event: QWheelEvent) -> None:
        angle = event.angleDelta().y()
        if angle:
            self.zoom_by_factor(1.003**angle, self._find_cell(event.position().toPoint()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ARROW_KEY_OFFSETS and self.current_cell:
            offset = np.array(_ARROW_KEY_OFFSETS[event.key()])
            cell = self.current_cell + offset
            if cell[0] == cell[1]:
                cell += offset  # Skip the diagonal, which contains no pairs.
            if cell.min() >= 0 and cell.max() < len(self._names):
                self._select_cell(*cell)
        elif event.key() in (Qt.Key_Plus, Qt.Key_Equal, Qt.Key_Minus):
            self.zoom_by_factor(0.6 if event.key() == Qt.Key_Minus else 1 / 0.6)
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() != QEvent.ToolTip:
            return bool(super().event(event))
        cell = self._find_cell(event.pos())
        QToolTip.showText(event.globalPos(), self.format_cell_tooltip(*cell) if cell else "", self)
        return True

    def format_cell_tooltip(self, row: int, column: int) -> str:
        """Format a cell's mutual information and significance, or a diagonal cell's entropy."""
        if self.result is None:
            return ""
        pairwise = self.result.pairwise
        pair = (pairwise.cluster_order[row], pairwise.cluster_order[column])
        bits = f"{format_score(pairwise.mutual_information[pair])} bits"
        if row == column:
            return format_tooltip(f"The entropy of {self._names[row]}: {bits}")
        significance = "beats chance" if pairwise.is_significant[pair] else "could be chance"
        normalized = format_score(pairwise.normalized_information[pair])
        return format_tooltip(
            f"{self._names[row]} and {self._names[column]}\n"
            f"{bits} ({normalized} scaled); {significance}"
        )


class HeatMapItem(QGraphicsItem):
    """Graphics item that draws the viewport of `heat_map` in the print theme."""

    def __init__(self, heat_map: HeatMap, parent: QGraphicsItem) -> None:
        super().__init__(parent)
        self._heat_map = heat_map.create_copy()

    def boundingRect(self) -> QRectF:
        return QRectF(self._heat_map.rect())

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setFont(self._heat_map.font())
        self._heat_map.paint_map(painter, Theme())
