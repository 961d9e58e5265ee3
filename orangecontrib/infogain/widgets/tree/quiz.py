"""Recording of the first quiz attempt at each node."""

import numpy as np

from ...core.tree.structure import NodeStatus
from ...explain.grading import QuizAttempt, compute_table_checksum, create_skipped_attempt
from ...tree.fit_result import FitResult
from ...tree.node_paths import find_node, get_index_path
from .result import TreeResult

#: At most this many automatic splits are recorded as skipped for one edit.
_MAX_SKIPPED_ATTEMPTS = 50


def get_table_attempts(attempts: list[QuizAttempt], fit_result: FitResult) -> list[QuizAttempt]:
    """Return the `attempts` that were made on the training table of `fit_result`."""
    checksum = compute_table_checksum(fit_result) if attempts else ""
    return [attempt for attempt in attempts if attempt["table"] == checksum]


def record_first_attempts(
    attempts: list[QuizAttempt], old_result: TreeResult, new_result: TreeResult
) -> list[QuizAttempt]:
    """Return `attempts` extended with those of the edit from `old_result` to `new_result`.

    These are the graded answer, and a skipped attempt for each automatic split that the edit
    revealed. A node that already has an attempt gets no other.
    """
    fit_result = new_result.fit_result
    tree = new_result.edited_tree
    new_attempts = [] if new_result.quiz_attempt is None else [new_result.quiz_attempt]
    automatic_splits = np.flatnonzero(~tree.is_leaf & (tree.status != NodeStatus.MANUAL_SPLIT))
    for node in automatic_splits[:_MAX_SKIPPED_ATTEMPTS].tolist():
        path = get_index_path(fit_result, tree, node)
        old_node = find_node(old_result.fit_result, old_result.edited_tree, path)
        if old_node is None or old_result.edited_tree.is_leaf[old_node]:
            new_attempts.append(create_skipped_attempt(fit_result, new_result.model, node))
    attempted_paths = [attempt["path"] for attempt in get_table_attempts(attempts, fit_result)]
    first_attempts = [attempt for attempt in new_attempts if attempt["path"] not in attempted_paths]
    return [*attempts, *first_attempts]
