"""The bar that displays notices above a widget's results."""

from AnyQt.QtCore import pyqtSignal
from AnyQt.QtWidgets import QFrame, QHBoxLayout, QMenu, QToolButton

from ...data.notices import Notice
from ...formatting.values import truncate_middle
from .controls import create_button, create_plain_label, format_tooltip

_MAX_CAPTION_LENGTH = 80


class NoticeBar(QFrame):
    """Displays one notice at a time, the most severe first, with a button for its action."""

    action_triggered = pyqtSignal(object)  # the notice's `option_updates`
    notices_changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__(frameShape=QFrame.StyledPanel)
        self.notices: list[Notice] = []
        self._current_index = 0
        self.message_label = create_plain_label()
        self.action_button = create_button(
            "", "", lambda: self.action_triggered.emit(self.current_notice.option_updates)
        )
        self.action_menu = QMenu(self)
        self.action_menu.triggered.connect(
            lambda action: self.action_triggered.emit(
                self.current_notice.menu_actions[action.data()]
            )
        )
        self.next_button = QToolButton(
            autoRaise=True, toolTip=format_tooltip("Show the next notice.")
        )
        self.next_button.clicked.connect(
            lambda: self._show_notice((self._current_index + 1) % len(self.notices))
        )
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 4, 4, 4)
        for widget in (self.message_label, self.action_button, self.next_button):
            layout.addWidget(widget, widget is self.message_label)
        self.hide()

    @property
    def current_notice(self) -> Notice:
        return self.notices[self._current_index]

    @property
    def combined_text(self) -> str:
        """The texts of all notices, joined by spaces."""
        return " ".join(notice.text for notice in self.notices)

    def show_notices(self, notices: list[Notice]) -> None:
        """Replace the notices, unless they are unchanged. An empty list hides the bar."""
        notices = sorted(notices, key=lambda notice: notice.severity)
        if notices != self.notices:
            self.notices = notices
            self.message_label.clear()
            self.setVisible(bool(notices))
            if notices:
                self._show_notice(0)
            self.notices_changed.emit()

    def _show_notice(self, index: int) -> None:
        self._current_index = index
        self.message_label.setText(self.current_notice.text)
        self.action_button.setText(self.current_notice.action_label)
        self.action_menu.clear()
        for caption in self.current_notice.menu_actions:
            # A single ampersand would mark a shortcut.
            text = truncate_middle(caption, _MAX_CAPTION_LENGTH).replace("&", "&&")
            self.action_menu.addAction(text).setData(caption)
        self.action_button.setMenu(self.action_menu if self.current_notice.menu_actions else None)
        self.action_button.setVisible(bool(self.current_notice.action_label))
        self.next_button.setText(f"{index + 1} of {len(self.notices)} ›")
        self.next_button.setVisible(len(self.notices) > 1)
