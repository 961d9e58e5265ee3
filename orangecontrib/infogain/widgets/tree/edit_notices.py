"""Notices about an edited or frozen tree, and about the names of its segments."""

from ...data.notices import Notice, Severity, limit_notices
from ...formatting.values import format_count, format_list, quote_name
from ...tree.edits import create_edit, get_restore_edit, has_only_step_edits
from ...tree.frozen import RestoredTree
from .control_options import METHOD_OPTIONS
from .result import TreeResult


def _quote_names(names: list[str]) -> str:
    return format_list([*map(quote_name, names)], 5)


def build_edit_notices(result: TreeResult) -> list[Notice]:
    """Return the notices about the edits and the segment names of `result`."""
    notices = _build_name_notices(result)
    restored = result.restored
    if restored is not None:
        return [
            *_build_difference_notices(result, restored),
            *notices,
            Notice(severity=Severity.ASSUMPTION, text=_describe_frozen_tree(result)),
        ]
    if result.is_edited:
        text = "Model sends this edited tree. Learner ignores hand edits and grows its own."
        if has_only_step_edits(result.applied_edits):
            text = "Model sends the tree as far as it is drawn. Learner grows the whole."
        notices.append(Notice(severity=Severity.ASSUMPTION, text=text))
    return notices


def build_freeze_offers(result: TreeResult) -> list[Notice]:
    """Return a notice that offers to freeze a tree with named segments, if it is not frozen."""
    if result.restored is not None or not result.model.segment_names:
        return []
    notice = Notice(
        severity=Severity.ASSUMPTION,
        text="Another table may grow other segments. Freeze the tree to count it in these.",
        action_label="Freeze",
        option_updates={"edits": [*result.applied_edits, create_edit(result.fit_result, "freeze")]},
    )
    return [notice]


def _describe_frozen_tree(result: TreeResult) -> str:
    if result.has_foreign_splits:
        return (
            "The tree is frozen: its questions come from another table, and its figures from "
            "this one. Segments keep their names, and are numbered by these figures."
        )
    if result.has_manual_nodes:
        return (
            "Edited by hand, and frozen: another table is counted in these same segments. Learner "
            "ignores hand edits and grows its own."
        )
    return "The tree is frozen: another table is counted in these same segments."


def _build_difference_notices(result: TreeResult, restored: RestoredTree) -> list[Notice]:
    """Report what in the table does not fit the frozen tree."""
    tree = result.model.tree
    texts = []
    if names := restored.missing_features:
        texts.append(
            f"The frozen tree asks about {_quote_names(names)}, which this table lacks or has as "
            "another type. The tree stops at those questions, so the segments under them are "
            "merged."
        )
    if names := restored.excluded_features:
        texts.append(
            f"Where the frozen tree asked about {_quote_names(names)}, which you left out, it is "
            "grown anew."
        )
    if count := restored.empty_segment_count:
        verb = "has" if count == 1 else "have"
        text = f"{format_count(count, 'frozen segment')} {verb} no rows in this table."
        # An empty branch of a multiway split may have been empty when it was frozen.
        empty_leaves = (tree.weight == 0).nonzero()[0].tolist()
        if leaves := [i for i in empty_leaves if not tree.splits.is_multiway(tree.parent[i])]:
            rule = result.model.rule_extractor.format_path(leaves[0], abbreviate=True)
            text += f" There is none where {rule}."
        texts.append(text)
    feature_names = result.fit_result.prepared.dataset.features.names
    category_notices = []
    for name, values in restored.new_categories.items():
        nodes = (tree.splits.feature == feature_names.index(name)).nonzero()[0]
        outcome = "Rules shows which segments take such rows."
        if any(tree.splits.is_multiway(node) for node in nodes):
            outcome = "Such rows get a new segment wherever the tree asks about it."
        text = (
            f"{quote_name(name)} has {'a value' if len(values) == 1 else 'values'} that the frozen "
            f"tree has not seen: {_quote_names(values)}. {outcome}"
        )
        category_notices.append(Notice(severity=Severity.WARNING, text=text))
    return [
        *(Notice(severity=Severity.WARNING, text=text) for text in texts),
        *limit_notices(category_notices, "to have new values"),
    ]


def _build_name_notices(result: TreeResult) -> list[Notice]:
    """Report the names that no segment has, because it is empty or not in the tree."""
    name_by_leaf = result.model.segment_names
    notices = []
    if names := [name for leaf, name in name_by_leaf.items() if not result.model.tree.weight[leaf]]:
        text = f"No row of this table is in {_quote_names(names)}."
        notices.append(Notice(severity=Severity.WARNING, text=text))
    shown_names = set(name_by_leaf.values())
    if names := [name for name in result.segment_names if name not in shown_names]:
        notice = Notice(
            severity=Severity.WARNING,
            text="No segment of this tree is reached by the same questions as "
            f"{_quote_names(names)}. A name returns with its segment.",
            action_label="Forget it" if len(names) == 1 else "Forget them",
            option_updates={
                "segment_names": {
                    name: paths
                    for name, paths in result.segment_names.items()
                    if name in shown_names
                }
            },
        )
        notices.append(notice)
    return notices


def describe_dropped_edits(result: TreeResult) -> str:
    """Return a warning about the edits that could not be applied, or an empty string.

    Such edits remain stored until the next edit, so they apply again if the old tree is restored.
    """
    restore_edit = get_restore_edit(result.requested_edits)
    if restore_edit is not None and result.restored is None:
        if restore_edit["target"] == result.fit_result.prepared.target.name:
            preset = restore_edit["tree"]["preset"]
            method = next(caption for key, caption, _ in METHOD_OPTIONS if key == preset)
            return f"Your frozen tree is set aside. It returns with the method {method}."
        return (
            f"Your frozen tree is set aside. It returns with the target "
            f"{quote_name(restore_edit['target'])}. Connect rows without that column as Test Data."
        )
    if n_dropped := len(result.requested_edits) - len(result.applied_edits):
        return f"Dropped {format_count(n_dropped, 'hand edit')} that no longer fitted the tree."
    return ""
