"""Drawing and measurement of plain text with `QPainter`."""

from collections.abc import Iterable

from AnyQt.QtCore import QRectF, Qt
from AnyQt.QtGui import QColor, QFont, QFontMetricsF, QPainter

from ...formatting.values import truncate_middle

ALIGN_LEFT = Qt.AlignLeft | Qt.AlignVCenter
ALIGN_RIGHT = Qt.AlignRight | Qt.AlignVCenter
ALIGN_CENTER = Qt.AlignHCenter | Qt.AlignVCenter


def draw_text(
    painter: QPainter, rect: QRectF, alignment: Qt.AlignmentFlag, text: str, color: QColor
) -> None:
    """Draw `text` on one line, elided if it is wider than `rect`."""
    painter.setPen(color)
    metrics = QFontMetricsF(painter.font())
    elided_text = metrics.elidedText(to_single_line(text), Qt.ElideRight, rect.width())
    painter.drawText(rect, alignment, elided_text)


def to_single_line(text: str) -> str:
    """Truncate `text` to 300 characters and replace its control characters with spaces.

    Control characters would also make an exported SVG file invalid.
    """
    return "".join(
        character if character >= " " else " " for character in truncate_middle(text, 300)
    )


def create_font(base_font: QFont, pixel_size: int, bold: bool = False) -> QFont:
    """Return an unhinted copy of `base_font` with the specified size and weight."""
    font = QFont(base_font)
    font.setPixelSize(pixel_size)
    font.setBold(bold)
    font.setHintingPreference(QFont.PreferNoHinting)  # Makes text widths independent of the zoom.
    return font


def measure_max_width(font: QFont, texts: Iterable[str]) -> float:
    """Return the width of the widest of `texts` in pixels, plus a margin of 1."""
    measure_width = QFontMetricsF(font).horizontalAdvance
    return float(max((measure_width(to_single_line(text)) for text in texts), default=0)) + 1
