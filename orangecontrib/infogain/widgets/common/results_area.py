"""The main area of an analysis widget: a placeholder, or the results beside their explanation."""

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QSplitter, QStackedWidget, QWidget

from .controls import create_plain_label

#: The initial widths, in pixels, of the area and of the explanation panel within it.
_AREA_WIDTH = 1040
PANEL_WIDTH = 350


class ResultsArea(QStackedWidget):
    """Shows either a text or two panes.

    `collapsed_width` is the width of the explanation panel while its calculation is collapsed.
    """

    def __init__(self, placeholder_text: str, collapsed_width: int) -> None:
        super().__init__()
        self._collapsed_width = collapsed_width
        self._panel_width = PANEL_WIDTH
        self._placeholder_label = create_plain_label(placeholder_text)
        self._placeholder_label.setAlignment(Qt.AlignCenter)
        self._placeholder_label.setMargin(60)
        self._splitter = QSplitter(Qt.Horizontal)
        self.addWidget(self._placeholder_label)
        self.addWidget(self._splitter)

    def set_panes(self, results_pane: QWidget, explanation_panel: QWidget) -> None:
        """Lay out `results_pane` beside `explanation_panel`."""
        splitter = self._splitter
        splitter.addWidget(results_pane)
        splitter.setStretchFactor(0, 3)
        splitter.addWidget(explanation_panel)
        splitter.setStretchFactor(1, 1)
        splitter.setCollapsible(0, False)
        splitter.setSizes([_AREA_WIDTH - PANEL_WIDTH, PANEL_WIDTH])

    def resize_panel(self, is_expanded: bool) -> None:
        """Resize the panel if its calculation was toggled. Otherwise keep the user's width."""
        width = PANEL_WIDTH if is_expanded else self._collapsed_width
        if width != self._panel_width:
            self._panel_width = width
            total_width = max(self.width(), 2 * width)
            self._splitter.setStretchFactor(1, int(is_expanded))
            self._splitter.setSizes([total_width - width, width])

    def show_placeholder(self, text: str) -> None:
        """Show `text` instead of the results."""
        self._placeholder_label.setText(text)
        self.setCurrentIndex(0)

    def show_results(self) -> None:
        """Show the results instead of the placeholder."""
        self.setCurrentIndex(1)
