"""Basic controls and layout helpers.

Options are stored by a stable key, and text from the data is never interpreted as HTML.
"""

from collections.abc import Callable, Sequence
from html import escape

from AnyQt.QtCore import QEvent, QObject, QSignalBlocker, Qt, pyqtSignal
from AnyQt.QtGui import QFont, QKeySequence, QPaintEvent
from AnyQt.QtWidgets import (
    QComboBox,
    QFormLayout,
    QLabel,
    QPushButton,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QToolTip,
    QWidget,
)
from Orange.widgets import gui

#: The (key, caption, tooltip) of each item of a combo box. The key is the stored value.
type ComboOptions = Sequence[tuple[str, str, str]]

#: The pixels that a style puts between a combo box's icon and text, and around the text.
_ICON_SPACING = 4
_LABEL_MARGIN = 2


def format_tooltip(text: str) -> str:
    """Escape `text` and mark it as rich text, so that Qt does not guess the tooltip's format."""
    if not text:
        return ""
    html = escape(text).replace("\n", "<br>")
    return f"<qt>{html}</qt>"


def create_plain_label(text: str = "") -> QLabel:
    """Create a word-wrapped label that shows its text as plain text."""
    return QLabel(text, textFormat=Qt.PlainText, wordWrap=True)


def create_finding_label() -> QLabel:
    """Create the bold label of a window's main finding."""
    label = create_plain_label()
    font = QFont()
    font.setBold(True)
    label.setFont(font)
    return label


def create_button(text: str, tooltip: str, on_click: Callable[[], object]) -> QPushButton:
    """Create a push button that calls `on_click` without arguments."""
    button = QPushButton(text, toolTip=format_tooltip(tooltip), autoDefault=False)
    button.clicked.connect(lambda: on_click())
    return button


def add_form_layout(parent: QWidget) -> QFormLayout:
    """Append a form layout to the layout of `parent` and return it."""
    form = QFormLayout(fieldGrowthPolicy=QFormLayout.AllNonFixedFieldsGrow)
    parent.layout().addLayout(form)
    return form


def set_row_visible(form: QFormLayout, field: QWidget, is_visible: bool) -> None:
    """Show or hide `field` and its label. Qt 5 has no `QFormLayout.setRowVisible`."""
    for widget in (field, form.labelForField(field)):
        if widget is not None:
            widget.setVisible(is_visible)


def create_hbox(*widgets: QWidget, stretch_index: int = 0) -> QWidget:
    """Lay out `widgets` horizontally. The one at `stretch_index` takes the remaining width."""
    box = gui.hBox(None, margin=0)
    for index, widget in enumerate(widgets):
        box.layout().addWidget(widget, index == stretch_index)
    return box


def create_vbox(*widgets: QWidget, margin: int = 0) -> QWidget:
    """Lay out `widgets` vertically. The last one takes the remaining height."""
    box = gui.vBox(None, margin=margin)
    for widget in widgets:
        box.layout().addWidget(widget, widget is widgets[-1])
    return box


class CopyShortcutFilter(QObject):
    """Event filter that delivers Ctrl+C to `view`, overriding Orange's Copy Image shortcut."""

    def __init__(self, view: QWidget) -> None:
        super().__init__(view)
        view.installEventFilter(self)

    def eventFilter(self, _view: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.ShortcutOverride and event.matches(QKeySequence.Copy):
            event.accept()
        return False


class ElidedComboBox(QComboBox):
    """Combo box that elides a long current text, and shows all of it above its tooltip."""

    def build_style_option(self) -> QStyleOptionComboBox:
        """Return the style option of the label, with the text elided in the middle to fit."""
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        width = (
            self.style()
            .subControlRect(QStyle.CC_ComboBox, option, QStyle.SC_ComboBoxEditField, self)
            .width()
        )
        if not option.currentIcon.isNull():
            width -= option.iconSize.width() + _ICON_SPACING
        option.currentText = self.fontMetrics().elidedText(
            option.currentText, Qt.ElideMiddle, width - _LABEL_MARGIN
        )
        return option

    def is_label_visible(self) -> bool:
        """Return whether the current text is painted."""
        return True

    def paintEvent(self, _event: QPaintEvent) -> None:
        option = self.build_style_option()
        with QStylePainter(self) as painter:
            painter.drawComplexControl(QStyle.CC_ComboBox, option)
            if self.is_label_visible():
                option.editable = False
                painter.drawControl(QStyle.CE_ComboBoxLabel, option)

    def event(self, event: QEvent) -> bool:
        text = self.currentText() if event.type() == QEvent.ToolTip else ""
        if not text or self.build_style_option().currentText == text:
            return bool(super().event(event))
        parts = filter(None, (format_tooltip(text), self.toolTip()))
        QToolTip.showText(event.globalPos(), "".join(f"<p>{part}</p>" for part in parts), self)
        return True


class KeyedComboBox(ElidedComboBox):
    """Combo box whose items are identified by a string key instead of an index."""

    key_changed = pyqtSignal(str)

    def __init__(self, options: ComboOptions, current_key: str) -> None:
        super().__init__()
        for index, (key, caption, tooltip) in enumerate(options):
            self.addItem(caption, key)
            self.setItemData(index, format_tooltip(tooltip), Qt.ToolTipRole)
        self.set_current_key(current_key)
        self.currentIndexChanged.connect(self._on_index_changed)

    def set_key_silently(self, key: str) -> None:
        """Select the item with `key` without emitting signals."""
        with QSignalBlocker(self):
            self.set_current_key(key)

    def set_current_key(self, key: str) -> None:
        """Select the item with `key` and use its tooltip for the combo box."""
        self.setCurrentIndex(self.findData(key))
        self.setToolTip(self.currentData(Qt.ToolTipRole))

    def _on_index_changed(self) -> None:
        self.setToolTip(self.currentData(Qt.ToolTipRole))
        self.key_changed.emit(self.currentData())


class CollapsibleSection(QWidget):
    """A form of controls under a header button that expands and collapses it."""

    def __init__(self, parent: QWidget, title: str, is_expanded: bool) -> None:
        super().__init__()
        self.form = QFormLayout(self, fieldGrowthPolicy=QFormLayout.AllNonFixedFieldsGrow)
        self.form.setContentsMargins(10, 0, 4, 4)
        self.header_button = QToolButton(text=title, checkable=True, focusPolicy=Qt.TabFocus)
        self.header_button.setToolButtonStyle(Qt.ToolButtonTextBesideIcon)
        self.header_button.setStyleSheet(
            "QToolButton { border: 1px solid transparent; padding: 2px }"
            "QToolButton:focus { border-color: palette(highlight) }"
        )
        self.header_button.setIconSize(self.header_button.iconSize() * 0.6)
        parent.layout().addWidget(self.header_button)
        parent.layout().addWidget(self)
        self.header_button.toggled.connect(self._set_expanded)
        self._set_expanded(is_expanded)

    def _set_expanded(self, is_expanded: bool) -> None:
        self.header_button.setChecked(is_expanded)
        self.header_button.setArrowType(Qt.DownArrow if is_expanded else Qt.RightArrow)
        self.setVisible(is_expanded)
