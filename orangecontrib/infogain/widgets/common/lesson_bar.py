"""The bar that repeats a lesson's steps in a widget, whose window covers those on the canvas."""

from functools import partial

from AnyQt.QtCore import Qt, pyqtSignal
from AnyQt.QtWidgets import QFrame, QHBoxLayout, QSizePolicy, QToolButton
from Orange.widgets.widget import OWWidget

from .controls import create_plain_label, format_tooltip


class LessonBar(QFrame):
    """Displays one of `steps`, which are plain text, starting at `step_index`."""

    step_changed = pyqtSignal(int)
    closed = pyqtSignal()

    def __init__(self, steps: list[str], step_index: int) -> None:
        super().__init__(frameShape=QFrame.StyledPanel)
        self.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Maximum)
        self._steps = steps
        self._step_index = 0
        self.step_label = create_plain_label()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 4, 4, 4)
        layout.addWidget(self.step_label, 1)
        self.previous_button = self._add_button("Previous step")
        self.previous_button.setArrowType(Qt.LeftArrow)
        self.previous_button.clicked.connect(lambda: self._show_step(self._step_index - 1))
        self.next_button = self._add_button("Next step")
        self.next_button.setArrowType(Qt.RightArrow)
        self.next_button.clicked.connect(lambda: self._show_step(self._step_index + 1))
        self.close_button = self._add_button("Remove the steps from this window")
        self.close_button.setText("×")
        self.close_button.clicked.connect(self.hide)
        self.close_button.clicked.connect(self.closed)
        self._show_step(step_index)

    def _add_button(self, description: str) -> QToolButton:
        button = QToolButton(
            autoRaise=True, toolTip=format_tooltip(description), accessibleName=description
        )
        self.layout().addWidget(button)
        return button

    def _show_step(self, index: int) -> None:
        step_count = len(self._steps)
        index = self._step_index = min(max(index, 0), step_count - 1)
        self.step_label.setText(f"Step {index + 1} of {step_count}. {self._steps[index]}")
        self.previous_button.setEnabled(index > 0)
        self.next_button.setEnabled(index < step_count - 1)
        self.step_changed.emit(index)


def add_lesson_bar(widget: OWWidget) -> LessonBar | None:
    """Add a bar for the settings `lesson_steps` and `lesson_step_index` of `widget`.

    Returns None, and adds nothing, if there are no steps.
    """
    if not widget.lesson_steps:
        return None
    bar = LessonBar(widget.lesson_steps, widget.lesson_step_index)
    bar.step_changed.connect(partial(setattr, widget, "lesson_step_index"))
    bar.closed.connect(partial(setattr, widget, "lesson_steps", []))
    widget.mainArea.layout().insertWidget(0, bar)
    return bar
