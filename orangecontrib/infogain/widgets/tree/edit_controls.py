"""Controls for stepping through the splits of a tree and for editing it manually."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from AnyQt.QtCore import QObject, pyqtSignal
from AnyQt.QtGui import QKeySequence
from AnyQt.QtWidgets import QCheckBox, QHBoxLayout, QLineEdit, QPushButton, QSizePolicy
from Orange.data import Variable

from ...core.tree.edit import find_expandable_leaves, get_preorder_splits
from ...core.tree.methods import CategoricalSplit
from ...core.tree.structure import EXPANDABLE_STATUSES, Tree
from ...explain.node import NodeExplanation
from ...explain.quiz_question import get_quiz_measure_names
from ...formatting.values import format_number, is_date, quote_name
from ...tree.edits import Edit, create_edit, has_only_step_edits
from ...tree.node_paths import NodePath, get_node_path
from ..common.controls import (
    CollapsibleSection,
    create_button,
    create_plain_label,
    format_tooltip,
    set_row_visible,
)
from ..common.jobs import BackgroundJob
from ..common.variable_combos import VariableComboBox
from .result import TreeResult
from .value_picker import ValuePicker

_FREEZE_BUTTON = ("Freeze", "Keep these questions, and count any other table in the same segments.")
_UNFREEZE_BUTTON = ("Unfreeze", "Drop your edits, and grow the tree anew.")


class _HistoryEntry(NamedTuple):
    """The edits that an undo or a redo restores, and the paths of the nodes to select."""

    edits: list[Edit]
    selection: list[NodePath]


class TreeEditControls(QObject):
    """Translates button clicks into a new edit list and selection, with undo and redo.

    Edits identify nodes by path and features by name, so the history remains valid after a refit.

    Parameters
    ----------
    section : CollapsibleSection
        The section whose form receives the controls.
    quiz_check_box : QCheckBox
        The check box that enables quiz mode.
    job : BackgroundJob
        The job that computes the tree. Clicks are queued while it is running.
    """

    #: Emits the edits and the paths of the nodes to select.
    edits_changed = pyqtSignal(list, list)
    #: Like `edits_changed`, when the last edit is new and may be rejected. The third argument is
    #: the quiz answers, or None.
    edit_attempted = pyqtSignal(list, list, object)
    feature_changed = pyqtSignal()
    #: Emits a message about invalid input.
    edit_rejected = pyqtSignal(str)

    def __init__(
        self, section: CollapsibleSection, quiz_check_box: QCheckBox, job: BackgroundJob
    ) -> None:
        super().__init__(section)
        self.result: TreeResult | None = None
        self._section = section
        self._quiz_check_box = quiz_check_box
        self._current_node = 0
        self._displayed_tree_and_node: tuple[Tree, int] | None = None
        self._best_thresholds: np.ndarray | None = None
        self._undo_stack: list[_HistoryEntry] = []
        self._redo_stack: list[_HistoryEntry] = []

        self._job = job
        self._pending_actions: list[Callable[[], None]] = []
        job.state_changed.connect(self._run_pending_actions)

        self.start_button = self._create_queued_button(
            "Start", "Go back to the root alone.", lambda: self.go_to_step(0)
        )
        self.back_button = self._create_queued_button(
            "Back", "Take the last split away.", lambda: self._move_steps(-1)
        )
        self.next_button = self._create_queued_button(
            "Next", "Make the next split.", lambda: self._move_steps(1)
        )
        self.full_tree_button = self._create_queued_button(
            "All", "The whole tree, unedited.", lambda: self._replace_edits([], [])
        )
        self.progress_label = create_plain_label()
        self.feature_combo = VariableComboBox()
        self.threshold_edit = QLineEdit(toolTip=format_tooltip("Rows up to this value go left."))
        self.value_picker = ValuePicker()
        answer_tooltip = format_tooltip("Work it out, and type it to two or three decimals.")
        self.impurity_edit = QLineEdit(toolTip=answer_tooltip)
        self.gain_edit = QLineEdit(toolTip=answer_tooltip)
        self.score_label = create_plain_label()
        self.split_button = self._create_queued_button(
            "Split", "Split the selected node on this feature.", self._split_node
        )
        self.cut_button = self._create_queued_button(
            "Cut", "Make the selected node a leaf.", lambda: self._append_edit("cut")
        )
        self.finish_button = self._create_queued_button(
            "Finish",
            "Let the method grow the unfinished leaves under the selected node.",
            lambda: self._append_edit("finish"),
        )
        self.undo_button = self._create_queued_button(
            "Undo", "", lambda: self._restore_edits(self._undo_stack, self._redo_stack)
        )
        self.redo_button = self._create_queued_button(
            "Redo", "", lambda: self._restore_edits(self._redo_stack, self._undo_stack)
        )
        self.freeze_button = self._create_queued_button("Freeze", "", self._toggle_frozen)
        self.undo_button.setShortcut(QKeySequence(QKeySequence.Undo))
        self.redo_button.setShortcut(QKeySequence(QKeySequence.Redo))
        self._add_form_rows()

        self.feature_combo.variable_changed.connect(self._reset_split_inputs)
        self.feature_combo.variable_changed.connect(self.feature_changed)
        for line_edit in (self.threshold_edit, self.gain_edit):
            line_edit.returnPressed.connect(self.split_button.click)
        self.show_result(None)
        self._reset_split_inputs()

    def _add_form_rows(self) -> None:
        form = self._section.form
        form.addRow(
            _create_button_row(
                self.start_button, self.back_button, self.next_button, self.full_tree_button
            )
        )
        progress_row = QHBoxLayout()
        progress_row.addWidget(self.progress_label, 2)
        progress_row.addWidget(self.freeze_button, 1)
        form.addRow(progress_row)
        form.addRow("Entropy", self.impurity_edit)
        form.addRow("Split on", self.feature_combo)
        form.addRow("At", self.threshold_edit)
        form.addRow("One side", self.value_picker)
        form.addRow("Gain", self.gain_edit)
        form.addRow(_create_button_row(self.split_button, self.cut_button, self.finish_button))
        history_row = _create_button_row(self.undo_button, self.redo_button)
        history_row.addWidget(self._quiz_check_box, 1)
        form.addRow(history_row)
        form.addRow(self.score_label)

    def _create_queued_button(
        self, caption: str, tooltip: str, action: Callable[[], None]
    ) -> QPushButton:
        """Create a button that defers `action` until the job is idle.

        This prevents `action` from using a tree or a selection that is about to change.
        """

        def run_if_enabled() -> None:
            if button.isEnabled():
                action()

        def on_click() -> None:
            self._pending_actions.append(run_if_enabled)
            self._run_pending_actions()

        button = create_button(caption, tooltip, on_click)
        button.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Fixed)
        button.setMinimumWidth(button.fontMetrics().horizontalAdvance(caption) + 16)
        return button

    def _run_pending_actions(self) -> None:
        while self._pending_actions and not self._job.is_running:
            action = self._pending_actions.pop(0)
            action()

    # Display

    def show_result(self, result: TreeResult | None) -> None:
        """Update the controls for the current node of `result`. None disables them."""
        if result is None or self.result is None:
            variables = result.fit_result.prepared.attributes if result else []
            self.feature_combo.set_variables(variables, 0)
            self._pending_actions = []
            self._best_thresholds = None
            self._displayed_tree_and_node = None
        self.result = result
        self._section.setEnabled(result is not None)
        self.progress_label.clear()
        self._update_quiz_rows(result)
        if result is None:
            return
        tree = result.model.tree
        n_total_splits = int((~result.fit_result.tree.is_leaf).sum())
        node = result.current_node
        if (result.edited_tree, node) != self._displayed_tree_and_node:
            self._displayed_tree_and_node = (result.edited_tree, node)
            self._current_node = node
            self.impurity_edit.clear()
            self.gain_edit.clear()
            self._hide_quiz_answer()
        can_step = has_only_step_edits(result.applied_edits)
        progress_text = f"{self._n_current_splits:,} of {n_total_splits:,} splits made"
        self.progress_label.setText(progress_text if can_step else "Frozen")
        caption, tooltip = _FREEZE_BUTTON if can_step else _UNFREEZE_BUTTON
        self.freeze_button.setText(caption)
        self.freeze_button.setToolTip(format_tooltip(tooltip))
        has_features = self.feature_combo.count() > 0
        self.start_button.setEnabled(len(tree) > 1)
        self.back_button.setEnabled(can_step and len(tree) > 1)
        self.next_button.setEnabled(can_step and self._n_current_splits < n_total_splits)
        self.full_tree_button.setEnabled(bool(result.requested_edits))
        self.split_button.setEnabled(has_features and bool(tree.fitted.weight[node] > 0))
        self.cut_button.setEnabled(not tree.is_leaf[node])
        self.finish_button.setEnabled(len(find_expandable_leaves(tree, node)) > 0)
        self.undo_button.setEnabled(bool(self._undo_stack))
        self.redo_button.setEnabled(bool(self._redo_stack))

    def _update_quiz_rows(self, result: TreeResult | None) -> None:
        form = self._section.form
        is_quiz_active = result is not None and self._quiz_check_box.isChecked()
        for control in (self.impurity_edit, self.gain_edit, self.score_label):
            set_row_visible(form, control, is_quiz_active)
        if result is not None:
            impurity_name, gain_name = get_quiz_measure_names(
                result.model.rule_extractor.is_regression, result.fit_result.grower.method.criterion
            )
            form.labelForField(self.impurity_edit).setText(impurity_name.capitalize())
            form.labelForField(self.gain_edit).setText(gain_name.capitalize())

    @property
    def _is_quiz_node(self) -> bool:
        """Whether quiz mode is enabled and the current node has yet to be split."""
        return (
            self.result is not None
            and self._quiz_check_box.isChecked()
            and self.result.edited_tree.status[self._current_node] in EXPANDABLE_STATUSES
        )

    def _hide_quiz_answer(self) -> None:
        """In quiz mode, deselect the feature if the current node has yet to be split."""
        if self._is_quiz_node:
            self.feature_combo.set_index_silently(-1)

    def update_quiz_mode(self) -> None:
        """Apply the state of the quiz check box.

        Enabling the quiz removes the automatic splits, which would reveal the answers, and
        disabling it restores them. A manually edited tree is left unchanged.
        """
        self._update_quiz_rows(self.result)
        if self.result is None or not has_only_step_edits(self.result.applied_edits):
            self._hide_quiz_answer()
        elif self._quiz_check_box.isChecked():
            self.go_to_step(0)
        elif self.result.is_edited:
            self._replace_edits([], [])

    def show_explanation(self, explanation: NodeExplanation) -> None:
        """Preselect the feature of `explanation`, with its best threshold or category subset."""
        self._best_thresholds = explanation.thresholds
        is_same_feature = explanation.column in (None, self.feature_combo.currentIndex())
        if explanation.column is not None:
            self.feature_combo.set_index_silently(explanation.column)
        if not (is_same_feature and self.threshold_edit.isModified()):
            self._reset_split_inputs()
        self.value_picker.set_checked_indices(explanation.categories)

    @property
    def _n_current_splits(self) -> int:
        return 0 if self.result is None else int((~self.result.model.tree.is_leaf).sum())

    def _reset_split_inputs(self) -> None:
        """Show the input that applies to the selected feature, and suggest its best threshold."""
        variable = self.feature_combo.variable
        is_numeric = variable is not None and not variable.is_discrete
        uses_binary_splits = (
            self.result is not None
            and self.result.fit_result.grower.method.categorical_split is CategoricalSplit.BINARY
        )
        if variable is not None and variable.is_discrete and uses_binary_splits:
            self.value_picker.set_values(variable.values)
        else:
            self.value_picker.set_values(())
        set_row_visible(self._section.form, self.threshold_edit, is_numeric)
        set_row_visible(self._section.form, self.value_picker, self.value_picker.has_values)
        self.threshold_edit.clear()
        if variable is None or variable.is_discrete or self._best_thresholds is None:
            return
        threshold = float(self._best_thresholds[self.feature_combo.currentIndex()])
        if math.isfinite(threshold) and not self._quiz_check_box.isChecked():
            text = variable.str_val(threshold) if is_date(variable) else format_number(threshold)
            self.threshold_edit.setText(text)

    # Actions

    def _move_steps(self, offset: int) -> None:
        self.go_to_step(self._n_current_splits + offset)

    def go_to_step(self, n_splits: int) -> None:
        """Replace the edits so that the tree has only its first `n_splits` splits in preorder."""
        if self.result is None:
            return
        fit_result = self.result.fit_result
        split_nodes = get_preorder_splits(fit_result.tree)
        # Select the last split added when moving forward, and the first one removed otherwise.
        selected_index = n_splits - 1 if n_splits > self._n_current_splits else n_splits
        selected_nodes = split_nodes[selected_index:][:1].tolist()
        edits = []
        if n_splits < len(split_nodes) or n_splits == 0:
            edits.append(create_edit(fit_result, "steps", count=n_splits))
        selection = [get_node_path(fit_result, fit_result.tree, node) for node in selected_nodes]
        self._replace_edits(edits, selection)

    def _toggle_frozen(self) -> None:
        result = self.result
        if result is None:
            return
        if result.manual_tree is None:
            edits = [*result.applied_edits, create_edit(result.fit_result, "freeze")]
            self._replace_edits(edits, result.get_node_paths(result.selected_nodes))
        else:
            self._replace_edits([], [])

    def focus_split_controls(self) -> None:
        """Expand the section, and move the keyboard focus to the choice of a feature."""
        self._section.header_button.setChecked(True)
        self.feature_combo.setFocus()

    def change_threshold(self, result: TreeResult, node: int, text: str) -> None:
        """Move the threshold of `node` to `text`, unless the tree of `result` was replaced."""
        variable = result.fit_result.prepared.attributes[result.edited_tree.splits.feature[node]]

        def append_edit() -> None:
            if self.result is None or self.result.edited_tree is not result.edited_tree:
                return
            threshold = self._read_threshold(variable, text, "")
            if threshold is not None:
                self._current_node = node
                self._append_edit("threshold", threshold=threshold)

        self._pending_actions.append(append_edit)
        self._run_pending_actions()

    def _read_threshold(self, variable: Variable, text: str, location: str) -> float | None:
        """Return the threshold in `text`, or emit `edit_rejected` and return None."""
        threshold = _parse_threshold(variable, text.strip())
        if threshold is None:
            example = "a date such as 2024-11-30" if is_date(variable) else "a number such as 2.5"
            self.edit_rejected.emit(
                f"To split on {quote_name(variable.name)}, type {example}{location}."
            )
        return threshold

    def _has_threshold_on(self, column: int) -> bool:
        """Return whether the current node splits at a threshold of the feature `column`."""
        if self.result is None:
            return False
        splits = self.result.edited_tree.splits
        node = self._current_node
        return bool(splits.feature[node] == column and math.isfinite(splits.threshold[node]))

    def _split_node(self) -> None:
        variable = self.feature_combo.variable
        if variable is None:
            self.edit_rejected.emit("Choose a feature beside Split on.")
            return
        threshold = None
        if not variable.is_discrete:
            threshold = self._read_threshold(variable, self.threshold_edit.text(), " beside At")
            if threshold is None:
                return
            if self._has_threshold_on(self.feature_combo.currentIndex()):
                self._append_edit("threshold", threshold=threshold)
                return
        edit_fields = {"feature": variable.name, "threshold": threshold}
        if checked_values := self.value_picker.checked_values:
            edit_fields["group"] = checked_values
        quiz_answers = None
        if self._is_quiz_node:
            quiz_answers = (self.impurity_edit.text(), self.gain_edit.text())
        self._append_edit("split", quiz_answers, **edit_fields)

    def _append_edit(
        self, action: str, quiz_answers: tuple[str, str] | None = None, **edit_fields: object
    ) -> None:
        if self.result is None:
            return
        fit_result = self.result.fit_result
        path = get_node_path(fit_result, self.result.model.tree, self._current_node)
        edit = create_edit(fit_result, action, path=path, **edit_fields)
        edits = [*self.result.applied_edits, edit]
        self._undo_stack.append(_HistoryEntry(edits=self.result.requested_edits, selection=[path]))
        self._redo_stack.clear()
        self.edit_attempted.emit(edits, [path], quiz_answers)

    def _replace_edits(self, edits: list[Edit], selection: list[NodePath]) -> None:
        if self.result is None:
            return
        self._undo_stack.append(
            _HistoryEntry(edits=self.result.requested_edits, selection=selection)
        )
        self._redo_stack.clear()
        self.edits_changed.emit(edits, selection)

    def _restore_edits(
        self, source_stack: list[_HistoryEntry], destination_stack: list[_HistoryEntry]
    ) -> None:
        """Apply the top entry of `source_stack`; push the current edits on `destination_stack`."""
        if self.result is None or not source_stack:
            return
        entry = source_stack.pop()
        destination_stack.append(
            _HistoryEntry(edits=self.result.requested_edits, selection=entry.selection)
        )
        self.edits_changed.emit(entry.edits, entry.selection)

    def discard_last_edit(self) -> list[Edit]:
        """Remove a rejected edit from the undo history, and return the edits that preceded it."""
        return self._undo_stack.pop().edits


def _create_button_row(*buttons: QPushButton) -> QHBoxLayout:
    row = QHBoxLayout(spacing=3)
    for button in buttons:
        row.addWidget(button, 1)
    return row


def _parse_threshold(variable: Variable, text: str) -> float | None:
    """Parse `text` as a date, or as a number with a decimal point or a decimal comma.

    Returns None if `text` is invalid, not finite, or ambiguous like "1,500".
    """
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        return None
    try:
        # Parse with a copy, because `parse` changes the display format of the variable.
        value = float(variable.copy().parse(text) if is_date(variable) else text.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
