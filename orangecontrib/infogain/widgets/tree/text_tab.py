"""The Text tab: the tree and its evaluation in Weka's output format."""

from AnyQt.QtCore import Qt
from AnyQt.QtGui import QFontDatabase
from AnyQt.QtWidgets import QHBoxLayout, QLabel, QPlainTextEdit, QVBoxLayout, QWidget

from ...evaluation.modes import EvaluationMode
from ..common.controls import CopyShortcutFilter, create_hbox
from ..common.text_views import EscapingTextEdit
from .evaluation_tab import EvaluationModeComboBox
from .result import TreeResult


class TextTab(QWidget):
    """Displays `TreeResult.weka_text`, below the options of the current evaluation mode."""

    def __init__(self, folds_spin: QWidget, percent_spin: QWidget, seed_spin: QWidget) -> None:
        super().__init__()
        self.evaluation_mode_combo = EvaluationModeComboBox()
        self.text_edit = EscapingTextEdit(readOnly=True, lineWrapMode=QPlainTextEdit.NoWrap)
        self.text_edit.setFont(QFontDatabase.systemFont(QFontDatabase.FixedFont))
        CopyShortcutFilter(self.text_edit)
        self._displayed_text: str | None = None
        #: Each option widget, with the evaluation modes that it applies to.
        self._option_widgets = [
            (_create_labeled_control("Folds", folds_spin), (EvaluationMode.CROSS_VALIDATION,)),
            (
                _create_labeled_control("Learn from %", percent_spin),
                (EvaluationMode.PERCENTAGE_SPLIT,),
            ),
            (
                _create_labeled_control("Seed", seed_spin),
                (EvaluationMode.CROSS_VALIDATION, EvaluationMode.PERCENTAGE_SPLIT),
            ),
        ]
        header_layout = QHBoxLayout()
        header_layout.addWidget(_create_labeled_control("Measured on", self.evaluation_mode_combo))
        for option_widget, _ in self._option_widgets:
            header_layout.addWidget(option_widget)
        header_layout.addStretch()
        layout = QVBoxLayout(self)
        layout.addLayout(header_layout)
        layout.addWidget(self.text_edit)

    def show_result(self, result: TreeResult | None) -> None:
        """Display the text of `result`, preserving the scroll position. None clears the text."""
        text = result.weka_text if result else None
        if text != self._displayed_text:
            scroll_position = self.text_edit.verticalScrollBar().value()
            self._displayed_text = text
            self.text_edit.setPlainText(text or "")
            self.text_edit.verticalScrollBar().setValue(scroll_position)
        if result is not None:
            self.evaluation_mode_combo.set_modes(result.evaluation_modes, result.evaluation.mode)
        for option_widget, modes in self._option_widgets:
            option_widget.setVisible(result is not None and result.evaluation.mode in modes)


def _create_labeled_control(caption: str, control: QWidget) -> QWidget:
    control.setAccessibleName(caption)
    return create_hbox(QLabel(caption, textFormat=Qt.PlainText), control, stretch_index=1)
