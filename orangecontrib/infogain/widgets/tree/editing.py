"""The part of the tree widget's task that applies the edits, and converts them for storage."""

import json
from collections.abc import Callable
from typing import NamedTuple

from ...core.runtime.parallel import scale_progress
from ...core.tree.structure import Tree
from ...tree import edits as tree_edits
from ...tree.edits import (
    Edit,
    apply_restore_edit,
    create_edit,
    get_restore_edit,
    has_only_step_edits,
)
from ...tree.fit_result import FitResult
from ...tree.frozen import RestoredTree, freeze_tree
from ...tree.segment_names import SegmentNames, transfer_names
from ..common.jobs import TaskState


class EditResult(NamedTuple):
    """A tree after the requested edits, and the settings that reproduce it.

    Attributes
    ----------
    tree : Tree
    applied_edits : list of Edit
        The requested edits that could be applied.
    restored : RestoredTree or None
        The frozen tree that `tree` is, if any.
    segment_names : SegmentNames
        The requested names, with their paths in `tree`.
    new_restore_edit : Edit or None
        The edit to store instead of the requested ones, if they have just frozen the tree.
    """

    tree: Tree
    applied_edits: list[Edit]
    restored: RestoredTree | None
    segment_names: SegmentNames
    new_restore_edit: Edit | None = None


def _encode_edit(edit: Edit) -> str:
    """Return the cache key of `edit`. Qt's signals reorder the keys of a dict."""
    return json.dumps(edit, sort_keys=True)


def apply_edit(
    fit_result: FitResult, tree: Tree, edit_json: str, *, task_state: TaskState
) -> Tree | None:
    """Return `tree` after the JSON-encoded edit, or None if the edit cannot be applied."""
    progress = scale_progress(task_state, 0, 0)
    return tree_edits.apply_edit(fit_result, tree, json.loads(edit_json), progress)


def restore_tree(
    fit_result: FitResult, edit_json: str, *, task_state: TaskState
) -> RestoredTree | None:
    """Return the tree of the JSON-encoded "restore" edit, or None if it cannot be applied."""
    return apply_restore_edit(fit_result, json.loads(edit_json), scale_progress(task_state, 0, 0))


def apply_edits(
    fit_result: FitResult,
    edits: list[Edit],
    names: SegmentNames,
    *,
    apply_edit: Callable[..., Tree | None],
    restore_tree: Callable[..., RestoredTree | None],
    task_state: TaskState,
) -> EditResult:
    """Apply `edits` with the cached `apply_edit` and `restore_tree`, and freeze a new result."""
    tree = fit_result.tree
    restored = None
    applied_edits = []
    for index, edit in enumerate(edits):
        task_state(index / len(edits))
        if edit is get_restore_edit(edits):
            restored = restore_tree(fit_result, _encode_edit(edit), task_state=task_state)
            edited_tree = None if restored is None else restored.tree
        else:
            edited_tree = apply_edit(fit_result, tree, _encode_edit(edit), task_state=task_state)
        if edited_tree is None:
            continue
        if edit["action"] == "threshold":
            names = transfer_names(fit_result, tree, edited_tree, names)
        tree = edited_tree
        applied_edits.append(edit)
    is_stored = restored is not None and len(applied_edits) == 1
    if is_stored or applied_edits != edits or has_only_step_edits(edits):
        return EditResult(
            tree=tree, applied_edits=applied_edits, restored=restored, segment_names=names
        )
    restore_edit = create_edit(fit_result, "restore", tree=freeze_tree(fit_result, tree))
    restored = restore_tree(fit_result, _encode_edit(restore_edit), task_state=task_state)
    assert restored is not None  # It was frozen for this target and method.
    return EditResult(
        tree=restored.tree,
        applied_edits=applied_edits,
        restored=restored,
        segment_names=transfer_names(fit_result, tree, restored.tree, names),
        new_restore_edit=restore_edit,
    )
