"""The context menu of a node or a segment."""

import math
from collections.abc import Callable
from functools import partial

from AnyQt.QtCore import QPoint, pyqtSignal
from AnyQt.QtWidgets import QInputDialog, QMenu, QWidget

from ...formatting.thresholds import format_threshold
from ...formatting.values import format_number, is_date, quote_name, truncate_middle
from .edit_controls import TreeEditControls
from .result import TreeResult

_MAX_NAME_LENGTH = 60
_MAX_CAPTION_NAME_LENGTH = 40


class NodeMenu(QMenu):
    """Offers the actions that apply to a node, and hides the others.

    Parameters
    ----------
    parent : QWidget
    edit_controls : TreeEditControls
        Has the current result, and makes the edits, so that they can be undone.
    """

    #: Emits the new `SegmentNames`.
    names_changed = pyqtSignal(object)
    #: Emits the name of the feature to leave out.
    feature_excluded = pyqtSignal(str)

    def __init__(self, parent: QWidget, edit_controls: TreeEditControls) -> None:
        super().__init__(parent)
        self._edit_controls = edit_controls

    def show_for_node(self, node: int | None, position: QPoint) -> None:
        """Open the menu of `node`, or that of the whole tree, at the global `position`."""
        controls = self._edit_controls
        result = controls.result
        if result is None or result.is_preliminary:
            return
        self.clear()
        if node is not None:
            self._add_node_actions(result, node)
            self.addSeparator()
        if result.manual_tree is None:
            self._add_action("Freeze the tree", controls.freeze_button.click)
        else:
            self._add_action("Unfreeze, and grow the tree anew", controls.freeze_button.click)
        if controls.undo_button.isEnabled():
            self._add_action("Undo the last edit", controls.undo_button.click)
        self.popup(position)

    def _add_action(self, caption: str, action: Callable[[], object]) -> None:
        # A single ampersand would mark a shortcut.
        self.addAction(caption.replace("&", "&&")).triggered.connect(lambda _checked: action())

    def _add_node_actions(self, result: TreeResult, node: int) -> None:
        tree = result.edited_tree
        if tree.is_leaf[node]:
            verb = "Rename" if node in result.model.segment_names else "Name"
            self._add_action(f"{verb} this segment…", partial(self._prompt_for_name, result, node))
        if math.isfinite(tree.splits.threshold[node]):
            self._add_action(
                "Change the threshold…", partial(self._prompt_for_threshold, result, node)
            )
        if tree.weight[node] > 0:
            self._add_action("Split by hand…", self._edit_controls.focus_split_controls)
        # The columns that the node splits on, and that its branch is labeled with.
        nodes = [node] if node == 0 else [node, tree.parent[node]]
        for column in dict.fromkeys(tree.splits.feature[nodes].tolist()):
            if column >= 0:
                name = result.fit_result.prepared.attributes[column].name
                caption = f"Leave out {quote_name(truncate_middle(name, _MAX_CAPTION_NAME_LENGTH))}"
                self._add_action(caption, partial(self.feature_excluded.emit, name))

    def _prompt_for_text(self, title: str, label: str, text: str) -> str | None:
        """Return the text that the user enters, or None on Cancel. `label` may be rich text."""
        text, is_accepted = QInputDialog.getText(self.parentWidget(), title, label, text=text)
        return str(text) if is_accepted else None

    def _prompt_for_name(self, result: TreeResult, leaf: int) -> None:
        old_name = result.model.segment_names.get(leaf, "")
        other_names = set(result.model.segment_names.values()) - {old_name}
        name = old_name
        label = "Name (leave it empty for none):"
        while label:
            text = self._prompt_for_text("Name this segment", label, name)
            name = old_name if text is None else " ".join(text.split())
            label = _get_name_error(name, other_names)
        if name != old_name:
            names = dict(result.segment_names)
            paths = names.pop(old_name, None)
            if name:
                names[name] = paths or result.get_node_paths([leaf])
            self.names_changed.emit(names)

    def _prompt_for_threshold(self, result: TreeResult, node: int) -> None:
        extractor = result.model.rule_extractor
        variable = extractor.attributes[result.edited_tree.splits.feature[node]]
        threshold = extractor.get_printed_threshold(node)
        old_text = (
            format_threshold(variable, threshold) if is_date(variable) else format_number(threshold)
        )
        label = "One branch takes the rows up to and including:"
        text = self._prompt_for_text("Change the threshold", label, old_text)
        if text is not None and text != old_text:
            self._edit_controls.change_threshold(result, node, text)


def _get_name_error(name: str, other_names: set[str]) -> str:
    """Return the prompt that rejects `name`, or "" if it is valid."""
    if name in other_names:
        return "Another segment has that name. Type another:"
    if name.isdecimal():
        return "That would look like a segment's number. Add a word:"
    if len(name) > _MAX_NAME_LENGTH:
        return f"Shorten it to {_MAX_NAME_LENGTH} characters:"
    return ""
