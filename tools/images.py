"""Capturing, annotating and saving of images for the manual."""

from collections.abc import Sequence

from AnyQt.QtCore import QPoint, QRect, Qt
from AnyQt.QtGui import QColor, QImage, QPainter, QPixmap
from AnyQt.QtWidgets import QGraphicsScene, QWidget
from PIL import Image

from tools.sandbox import PROJECT_ROOT

IMAGES_DIRECTORY = PROJECT_ROOT / "doc" / "images"
#: A child widget, and the center of its marker as fractions of the widget's width and height.
type Callout = tuple[QWidget, float, float]
_MARKER_DIAMETER = 22
_MARKER_COLOR = "#c2410c"
_PALETTE_SIZE = 160


def save_image(image: QPixmap | QImage, name: str) -> None:
    """Save `image` as doc/images/`name`.png, quantized to reduce the file size."""
    path = IMAGES_DIRECTORY / f"{name}.png"
    image.save(str(path))
    with Image.open(path) as original:
        # Median cut would fill the palette with grays and lose small saturated regions.
        rgb_image = original.convert("RGB")
        quantized = rgb_image.quantize(_PALETTE_SIZE, Image.Quantize.MAXCOVERAGE, kmeans=1)
    quantized.save(path, optimize=True)


def capture_with_callouts(window: QWidget, callouts: Sequence[Callout]) -> QPixmap:
    """Capture `window` and draw a marker for each of `callouts`, numbered from 1."""
    image = window.grab()
    font = window.font()
    font.setBold(True)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.Antialiasing)
        painter.setFont(font)
        painter.setBrush(QColor(_MARKER_COLOR))
        painter.setPen(Qt.white)
        for number, (widget, x_fraction, y_fraction) in enumerate(callouts, 1):
            marker_rect = QRect(0, 0, _MARKER_DIAMETER, _MARKER_DIAMETER)
            center = QPoint(round(x_fraction * widget.width()), round(y_fraction * widget.height()))
            marker_rect.moveCenter(widget.mapTo(window, center))
            painter.drawEllipse(marker_rect)
            painter.drawText(marker_rect, Qt.AlignCenter, str(number))
    return image


def render_scene(scene: QGraphicsScene, width: int) -> QImage:
    """Render the items of `scene`, with a margin, to an image `width` pixels wide."""
    source_rect = scene.itemsBoundingRect().adjusted(-24, -24, 24, 24)
    image = QImage(
        width, round(width * source_rect.height() / source_rect.width()), QImage.Format_RGB32
    )
    image.fill(Qt.white)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.Antialiasing)
        scene.render(painter, source=source_rect)
    return image
