"""Rendering of a document as PDF. It needs a `QApplication` for fonts, but runs on any thread."""

import threading
from collections.abc import Sequence
from html import escape
from typing import NamedTuple, cast

from AnyQt.QtCore import QBuffer, QEventLoop, QIODevice, QMarginsF, QRectF, QSizeF, Qt, QUrl
from AnyQt.QtGui import (
    QAbstractTextDocumentLayout,
    QFont,
    QFontDatabase,
    QImage,
    QPageLayout,
    QPageSize,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)

from ...core.runtime.parallel import ProgressCallback, ignore_progress
from ...explain.document import ChartBlock, Explanation, TableBlock
from ...explain.solution import Document, Listing
from ...formatting.values import truncate_middle
from .chart_rendering import render_chart_image
from .html_renderer import HtmlRenderer
from .theme import Theme

# Lengths are in CSS pixels, the unit of the HTML.
_DOTS_PER_INCH = 96
_FONT_SIZE = 13
_CHART_WIDTH = 460
_FOOTER_HEIGHT = 30
_SECTION_SPACING = 18
_CLIP_INSET = 6
#: A heading closer than this to the bottom of the page moves to the next page.
_MIN_HEIGHT_BELOW_HEADING = 150

_MAX_CELL_LENGTH = 60
#: A listing of up to this many lines is not split across pages.
_MAX_UNSPLIT_LISTING_LINES = 25


def render_pdf(document: Document, progress: ProgressCallback = ignore_progress) -> bytes:
    """Render `document` on A4 pages and return the contents of the PDF file."""
    QEventLoop()  # Gives a Python thread the event dispatcher that Qt's layout timers require.
    buffer = QBuffer()
    buffer.open(QIODevice.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(document.title)
    writer.setResolution(_DOTS_PER_INCH)
    writer.setPageSize(QPageSize(QPageSize.A4))
    writer.setPageMargins(QMarginsF(20, 18, 20, 12), QPageLayout.Millimeter)
    painter = QPainter(writer)
    try:
        paginator = _Paginator(writer, painter)
        paginator.append_html(f"<h2>{escape(document.title)}</h2>", [])
        # One section at a time, because Qt holds the GIL during layout.
        for index, section in enumerate(document.sections):
            progress(index / len(document.sections))
            if isinstance(section, Listing):
                keep_together = len(section.lines) <= _MAX_UNSPLIT_LISTING_LINES
                paginator.append_html(_render_listing(section), [], keep_together)
            elif isinstance(section, TableBlock):
                paginator.append_html(_render_table(section), [])
            else:
                html, images = _render_explanation(section)
                paginator.append_html(html, images)
    finally:
        _get_thread_document().layout.setPaintDevice(None)
        painter.end()
    return bytes(buffer.data())


def _create_body_font() -> QFont:
    font = QFont()
    font.setPixelSize(_FONT_SIZE)
    font.setHintingPreference(QFont.PreferNoHinting)
    return font


def _render_explanation(explanation: Explanation) -> tuple[str, list[QImage]]:
    """Return the HTML of `explanation` and the chart images that it references."""
    images: list[QImage] = []

    def build_chart_tag(chart: ChartBlock) -> str:
        image = render_chart_image(chart, _CHART_WIDTH, _create_body_font(), Theme(), pixel_ratio=2)
        images.append(image)
        size = f'width="{_CHART_WIDTH}" height="{image.height() // 2}"'
        return f'<img src="picture{len(images)}" {size}>'

    renderer = HtmlRenderer(Theme(), build_chart_tag, is_interactive=False)
    html = renderer.render_explanation(explanation)
    return html, images


def _render_listing(listing: Listing) -> str:
    style = "margin: 3px 0"
    if listing.is_monospace:
        family = QFontDatabase.systemFont(QFontDatabase.FixedFont).family()
        style = f"margin: 0; white-space: pre-wrap; font-family: '{family}'"
    lines = "".join(f'<p style="{style}">{escape(line) or "&nbsp;"}</p>' for line in listing.lines)
    return f'<h3 style="margin: 0 0 4px 0">{escape(listing.title)}</h3>{lines}'


def _render_table(table: TableBlock) -> str:
    padding = 10 if len(table.header) <= 7 else 3
    style = f"padding: 3px {padding}px; border: 1px solid {Theme().border.name()}"

    def render_row(tag: str, values: Sequence[str]) -> str:
        texts = (escape(truncate_middle(value, _MAX_CELL_LENGTH)) for value in values)
        cells = "".join(f'<{tag} align="left" style="{style}">{text}</{tag}>' for text in texts)
        return f"<tr>{cells}</tr>"

    header = render_row("th", table.header)
    rows = "".join(render_row("td", row) for row in table.rows)
    start_tag = '<table style="border-collapse: collapse; margin: 0 1px">'
    return f"{start_tag}<thead>{header}</thead>{rows}</table>"


class _PdfDocument(NamedTuple):
    """A text document and its layout."""

    text_document: QTextDocument
    layout: QAbstractTextDocumentLayout


_thread_local = threading.local()


def _get_thread_document() -> _PdfDocument:
    """Return the calling thread's document, creating it on first use.

    It is reused because PyQt is notified late of a layout's destruction, and until then mistakes
    a new layout for the destroyed one.
    """
    if not hasattr(_thread_local, "document"):
        text_document = QTextDocument()
        _thread_local.document = _PdfDocument(
            text_document=text_document, layout=text_document.documentLayout()
        )
    return cast(_PdfDocument, _thread_local.document)


class _Paginator:
    """Draws consecutive HTML fragments on numbered pages."""

    def __init__(self, writer: QPdfWriter, painter: QPainter) -> None:
        self.writer = writer
        self.painter = painter
        self.width = writer.width()
        self.height = writer.height() - _FOOTER_HEIGHT
        self.page_number = 1
        self.used_height = 0.0
        painter.setRenderHint(QPainter.LosslessImageRendering)
        self._draw_page_number()

    def append_html(self, html: str, images: list[QImage], keep_together: bool = False) -> None:
        """Draw `html` below the previous fragment.

        `html` references `images` as "picture1", "picture2" and so on. With `keep_together`, a
        fragment that does not fit on the current page starts on a new one.
        """
        document = self._lay_out_html(html, images)
        if keep_together and document.pageCount() > 1:
            self._start_page()
            document = self._lay_out_html(html, images)
        layout = _get_thread_document().layout
        context = QAbstractTextDocumentLayout.PaintContext()
        context.palette.setColor(QPalette.Text, Theme().foreground)  # Ignore the screen's theme.
        bottom = layout.blockBoundingRect(document.lastBlock()).bottom()
        for page_index in range(document.pageCount()):
            if page_index:
                self._start_page()
            page_rect = QRectF(0, page_index * self.height, self.width, self.height)
            # Qt also draws text that only touches the clip boundary. A search would find it twice.
            context.clip = page_rect.adjusted(0, _CLIP_INSET, 0, -_CLIP_INSET)
            self.painter.save()
            self.painter.translate(0, -page_index * self.height)
            self.painter.setClipRect(page_rect)
            layout.draw(self.painter, context)
            self.painter.restore()
        last_page_height = max(bottom - (document.pageCount() - 1) * self.height, 0)
        self.used_height = min(last_page_height + _SECTION_SPACING, self.height)

    def _lay_out_html(self, html: str, images: list[QImage]) -> QTextDocument:
        thread_document = _get_thread_document()
        document = thread_document.text_document
        document.clear()
        thread_document.layout.setPaintDevice(self.writer)
        document.setDefaultFont(_create_body_font())
        document.setUseDesignMetrics(True)
        document.setDocumentMargin(0)
        for number, image in enumerate(images, 1):
            document.addResource(QTextDocument.ImageResource, QUrl(f"picture{number}"), image)
        # An empty paragraph occupies the part of the page that is already drawn.
        spacer_height = max(int(self.used_height), 1)
        spacer_style = f"line-height: {spacer_height}px; -qt-line-height-type: fixed"
        document.setHtml(f'<p style="margin: 0; {spacer_style}">&nbsp;</p>{html}')
        document.setPageSize(QSizeF(self.width, self.height))
        self._prevent_orphan_headings(document)
        return document

    def _prevent_orphan_headings(self, document: QTextDocument) -> None:
        """Insert a page break before each heading that is near the bottom of a page."""
        block = document.begin().next()  # The first block is the spacer.
        while block.isValid():
            cursor = QTextCursor(block)
            is_heading = not cursor.currentTable() and cursor.charFormat().font().bold()
            if is_heading:
                top = _get_thread_document().layout.blockBoundingRect(block).top() % self.height
                if top > self.height - _MIN_HEIGHT_BELOW_HEADING:
                    block_format = block.blockFormat()
                    block_format.setPageBreakPolicy(QTextFormat.PageBreak_AlwaysBefore)
                    cursor.setBlockFormat(block_format)
            block = block.next()

    def _start_page(self) -> None:
        self.writer.newPage()
        self.page_number += 1
        self.used_height = 0.0
        self._draw_page_number()

    def _draw_page_number(self) -> None:
        self.painter.setFont(_create_body_font())
        self.painter.setPen(Theme().muted_foreground)
        footer_rect = QRectF(0, self.height, self.width, _FOOTER_HEIGHT)
        self.painter.drawText(footer_rect, Qt.AlignHCenter | Qt.AlignBottom, str(self.page_number))
