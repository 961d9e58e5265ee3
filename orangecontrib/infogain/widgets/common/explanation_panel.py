"""The panel that displays an `Explanation`."""

import base64
from collections.abc import Callable

from AnyQt.QtCore import QBuffer, QEvent, QIODevice, QTimer, QUrl, pyqtSignal
from AnyQt.QtGui import QImage, QTextDocument, QTextOption
from AnyQt.QtWidgets import QApplication, QHBoxLayout, QVBoxLayout, QWidget

from ...explain.document import ChartBlock, Explanation
from ...explain.latex import render_latex
from ...explain.plain_text import render_plain_text
from ...formatting.values import escape_formulas
from .chart_rendering import render_chart_image
from .controls import CopyShortcutFilter, create_button
from .html_renderer import HtmlRenderer
from .text_views import EscapingTextBrowser
from .theme import Theme

_REPORT_CHART_WIDTH = 460


def build_image_tag(image: QImage, width: int) -> str:
    """Return an `<img>` tag that embeds `image` as a data URI, as a report requires."""
    buffer = QBuffer()
    buffer.open(QIODevice.WriteOnly)
    image.save(buffer, "PNG")
    encoded_png = base64.b64encode(bytes(buffer.data())).decode()
    return f'<img width="{width}" src="data:image/png;base64,{encoded_png}">'


def _render_escaped_latex(explanation: Explanation) -> str:
    # An empty group prints nothing, unlike an apostrophe.
    return escape_formulas(render_latex(explanation), prefix="{}")


class ExplanationPanel(QWidget):
    """Rich-text view of an explanation, with buttons that copy it as plain text or LaTeX.

    Attributes
    ----------
    explanation : Explanation or None
        The displayed explanation.
    is_calculation_expanded : bool
        Whether the blocks after the `CollapseMarker` are shown.
    chart_links : dict of str to str
        The URL and caption of each link under a group chart. A click emits `link_clicked`.
    """

    link_clicked = pyqtSignal(str)
    calculation_toggled = pyqtSignal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.explanation: Explanation | None = None
        self.is_calculation_expanded = True
        self._are_tables_expanded = False
        self.chart_links: dict[str, str] = {}
        self.browser = EscapingTextBrowser(
            openLinks=False, minimumWidth=200, accessibleName="Details"
        )
        CopyShortcutFilter(self.browser)
        self.browser.setWordWrapMode(QTextOption.WordWrap)  # Never break a name or a number.
        self.browser.document().setDocumentMargin(10)
        self.browser.anchorClicked.connect(lambda url: self._on_link_clicked(url.toString()))
        self.copy_text_button = create_button(
            "Copy as text",
            tooltip="Copy all of this as plain text.",
            on_click=lambda: self._copy_explanation(render_plain_text),
        )
        self.copy_latex_button = create_button(
            "Copy as LaTeX",
            tooltip="Copy all of this for a LaTeX document that uses amsmath.",
            on_click=lambda: self._copy_explanation(_render_escaped_latex),
        )
        button_layout = QHBoxLayout()
        button_layout.addStretch()
        button_layout.addWidget(self.copy_text_button)
        button_layout.addWidget(self.copy_latex_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.browser)
        layout.addLayout(button_layout)
        self._update_timer = QTimer(self, singleShot=True, interval=30, timeout=self._update_view)
        self.show_explanation(None)

    def show_explanation(self, explanation: Explanation | None) -> None:
        """Display `explanation`, or clear the panel if it is None.

        The scroll position and the expanded tables are preserved if the title is unchanged.
        """
        if not (explanation and self.explanation and explanation.title == self.explanation.title):
            self.browser.verticalScrollBar().setValue(0)
            self._are_tables_expanded = False
        self.explanation = explanation
        self._update_view()

    def _on_link_clicked(self, url: str) -> None:
        if url == "arithmetic":
            self.is_calculation_expanded = not self.is_calculation_expanded
            self.calculation_toggled.emit(self.is_calculation_expanded)
        elif url == "unfold":
            self._are_tables_expanded = True
        else:
            self.link_clicked.emit(url)
        self._update_view()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Resize, QEvent.PaletteChange) and hasattr(self, "_update_timer"):
            self._update_timer.start()
        return bool(super().event(event))

    def _update_view(self) -> None:
        for button in (self.copy_text_button, self.copy_latex_button):
            button.setVisible(self.explanation is not None and self.is_calculation_expanded)
        if self.explanation is None:
            self.browser.clear()
            return
        theme = Theme(self.palette())
        document = self.browser.document()
        chart_width = min(max(self.browser.width() - 44, 160), 620)
        images = []

        def build_chart_tag(chart: ChartBlock) -> str:
            pixel_ratio = self.devicePixelRatioF()
            images.append(render_chart_image(chart, chart_width, self.font(), theme, pixel_ratio))
            return f'<img src="picture{len(images)}">'

        renderer = HtmlRenderer(theme, build_chart_tag, is_interactive=True)
        renderer.is_calculation_expanded = self.is_calculation_expanded
        renderer.chart_links = self.chart_links
        renderer.are_tables_expanded = self._are_tables_expanded
        html = renderer.render_explanation(self.explanation)
        scroll_position = self.browser.verticalScrollBar().value()
        for number, image in enumerate(images, 1):
            document.addResource(QTextDocument.ImageResource, QUrl(f"picture{number}"), image)
        self.browser.setHtml(html)
        self.browser.verticalScrollBar().setValue(scroll_position)

    def build_report_html(self, explanation: Explanation | None = None) -> str:
        """Render `explanation`, by default the displayed one, as self-contained HTML."""

        def build_chart_tag(chart: ChartBlock) -> str:
            image = render_chart_image(
                chart, _REPORT_CHART_WIDTH, self.font(), Theme(), pixel_ratio=2
            )
            return build_image_tag(image, _REPORT_CHART_WIDTH)

        renderer = HtmlRenderer(Theme(), build_chart_tag, is_interactive=False)
        renderer.is_calculation_expanded = self.is_calculation_expanded
        explanation = explanation or self.explanation
        return renderer.render_explanation(explanation) if explanation else ""

    def _copy_explanation(self, render_text: Callable[[Explanation], str]) -> None:
        if self.explanation:
            QApplication.clipboard().setText(render_text(self.explanation))
