"""A control that selects the categories for one branch of a binary split."""

from collections.abc import Sequence

from AnyQt.QtCore import QSignalBlocker, Qt
from AnyQt.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QMenu,
    QPushButton,
    QSizePolicy,
    QWidgetAction,
)

from ..common.controls import format_tooltip

#: A feature with more categories than this is always partitioned automatically.
_MAX_VALUES = 200


class ValuePicker(QPushButton):
    """A button with a drop-down list of checkable categories."""

    def __init__(self) -> None:
        tooltip = "Tick the values that go together. With none ticked, the best grouping is taken."
        super().__init__(toolTip=format_tooltip(tooltip), autoDefault=False)
        self.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Fixed)
        self._value_count = 0
        self.value_list = QListWidget()
        list_action = QWidgetAction(self)
        list_action.setDefaultWidget(self.value_list)
        self.setMenu(QMenu(self))
        self.menu().addAction(list_action)
        self.value_list.itemChanged.connect(self._update_text)

    @property
    def has_values(self) -> bool:
        """Whether the feature has values to group, even if they are too many to list."""
        return self._value_count > 2

    @property
    def checked_values(self) -> list[str]:
        items = (self.value_list.item(index) for index in range(self.value_list.count()))
        return [item.text() for item in items if item.checkState() == Qt.Checked]

    def set_values(self, values: Sequence[str]) -> None:
        """List `values`, unchecked. The list is left empty unless 2 < count <= `_MAX_VALUES`."""
        self.value_list.clear()
        self._value_count = len(values)
        self.setEnabled(len(values) <= _MAX_VALUES)
        if 2 < len(values) <= _MAX_VALUES:
            for value in values:
                self.value_list.addItem(QListWidgetItem(value))
        self.set_checked_indices(())

    def set_checked_indices(self, indices: Sequence[int]) -> None:
        """Check the values at `indices`, and uncheck the others."""
        with QSignalBlocker(self.value_list):
            for index in range(self.value_list.count()):
                state = Qt.Checked if index in indices else Qt.Unchecked
                self.value_list.item(index).setCheckState(state)
        self._update_text()

    def _update_text(self) -> None:
        if self._value_count > _MAX_VALUES:
            self.setText(f"(the best: over {_MAX_VALUES} values)")
            return
        text = self.fontMetrics().elidedText(", ".join(self.checked_values), Qt.ElideRight, 120)
        self.setText(text.replace("&", "&&") or "(the best)")
