"""The request and the result of the tree widget's background task."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from Orange.data import Table

from ...contacts.row_list import RowList
from ...core.evaluation.recurrence import Recurrence
from ...core.evaluation.segments import SegmentStatistics
from ...core.tree.structure import Tree
from ...data.diagnostics import DataDiagnostics
from ...evaluation.modes import EvaluationMode, EvaluationOptions
from ...evaluation.results import EvaluationResult
from ...explain.grading import QuizAttempt
from ...tree.edited_estimator import find_manual_nodes
from ...tree.edits import Edit
from ...tree.fit_result import FitResult
from ...tree.frozen import RestoredTree
from ...tree.learner import ID3Learner
from ...tree.model import ID3Model
from ...tree.node_paths import NodePath, get_node_path
from ...tree.segment_names import SegmentNames
from ...tree.table_predictions import TestPredictions
from ..common.input_data import InputData
from .checks import TreeChecks


class TreeRequest(NamedTuple):
    """A snapshot of the widget's inputs and settings, for the background task.

    Attributes
    ----------
    cut_off : list
        [class name, probability threshold], or empty.
    selection : list of NodePath
        Paths of the selected nodes.
    confusion_cell : list of str
        [actual class, predicted class] of the selected confusion matrix cell, or empty.
    evaluation_mode : str
        The value of an `EvaluationMode`, or empty for the most informative available mode.
    quiz_answers : tuple of (str, str) or None
        The impurity and the gain that were entered in the quiz with the last edit.
    """

    input_data: InputData
    learner: ID3Learner
    target_class_name: str | None
    cut_off: list[Any]
    edits: list[Edit]
    selection: list[NodePath]
    confusion_cell: list[str]
    test_data: Table | None
    evaluation_mode: str
    evaluation_options: EvaluationOptions
    checks: TreeChecks
    is_text_tab_active: bool
    quiz_answers: tuple[str, str] | None = None
    segment_names: SegmentNames = {}


class TestDataResult(NamedTuple):
    """Predictions and diagnostics for the Test Data input.

    Attributes
    ----------
    data : Table
        The test data.
    test_predictions : TestPredictions or None
        None if `data` was rejected.
    notices : list of str
        The reason for the rejection, or messages about unknown values and absent columns.
    drift_messages : list of str
        One sentence for each column whose distribution differs from the training data's.
    overlaps_training_data : bool
        Whether more than half of the rows are training rows.
    """

    data: Table
    test_predictions: TestPredictions | None
    notices: list[str]
    drift_messages: list[str]
    overlaps_training_data: bool = False


class DisplayedEvaluation(NamedTuple):
    """The evaluation that the Quality and Text tabs display.

    Attributes
    ----------
    mode : EvaluationMode
        The evaluation mode.
    metrics : EvaluationResult or None
        None if the evaluation is pending or has failed, or if the rows have no target.
    data : Table or None
        The table that the row indices of `metrics` refer to, if it is in memory.
    error_message : str
        The reason for a failure.
    """

    mode: EvaluationMode
    metrics: EvaluationResult | None
    data: Table | None
    error_message: str = ""


@dataclass(frozen=True, eq=False)
class TreeResult:
    """Everything that the widget displays and outputs for one `TreeRequest`.

    Attributes
    ----------
    applied_edits : list of Edit
        Those of `requested_edits` that could be applied to the tree.
    edited_tree : Tree
        The tree after the edits, without the probability threshold.
    manual_tree : Tree or None
        `edited_tree` if it is frozen or edited by hand, rather than only grown part of the way.
    may_overlap : bool
        As in `RestoredTree`; False if the tree is not frozen.
    restored, new_restore_edit, segment_names
        As in `EditResult`.
    is_preliminary : bool
        Whether the statistics come from a sample, while those of all rows are being computed.
    sample_model : ID3Model
        The model with the statistics of the rows in memory, which explanations use.
    target_class : int or None
        Index of the class of interest.
    recurrence : Recurrence or None
        None until cross-validation has finished, and if its trees cannot be compared with this one.
    selected_nodes : list of int
        Indices of the selected nodes. The last is the current node.
    evaluation_modes : list of EvaluationMode
        The available modes, the most informative first.
    selected_rows : tuple of (Table, ndarray of int)
        The training or test table, and the indices of its selected rows.
    quiz_attempt : QuizAttempt or None
        The graded `TreeRequest.quiz_answers`.
    weka_text : str or None
        The contents of the Text tab, if that tab is active.
    rows : RowList or None
        The rows of the Rows tab. None if the segments are not ranked.
    """

    fit_result: FitResult
    diagnostics: DataDiagnostics
    checks: TreeChecks
    requested_edits: list[Edit]
    applied_edits: list[Edit]
    edited_tree: Tree
    manual_tree: Tree | None
    may_overlap: bool
    restored: RestoredTree | None
    new_restore_edit: Edit | None
    segment_names: SegmentNames
    is_preliminary: bool
    model: ID3Model
    sample_model: ID3Model
    target_class: int | None
    segments: SegmentStatistics
    recurrence: Recurrence | None
    selected_nodes: list[int]
    test_data_result: TestDataResult | None
    held_out_metrics: EvaluationResult | None
    evaluation_modes: list[EvaluationMode]
    evaluation: DisplayedEvaluation
    selected_rows: tuple[Table, np.ndarray]
    quiz_attempt: QuizAttempt | None
    weka_text: str | None
    rows: RowList | None

    @property
    def current_node(self) -> int:
        """The last selected node, or the root if none is selected."""
        return self.selected_nodes[-1] if self.selected_nodes else 0

    @property
    def is_edited(self) -> bool:
        """Whether any edit has changed the fitted tree."""
        return self.edited_tree is not self.fit_result.tree

    @property
    def is_partly_grown(self) -> bool:
        """Whether the tree has only the first splits of the fitted tree, and is not frozen."""
        return self.is_edited and self.manual_tree is None

    @property
    def has_manual_nodes(self) -> bool:
        """Whether any split or cut is the user's, or was frozen on another table."""
        return bool(find_manual_nodes(self.edited_tree).any())

    @property
    def has_foreign_splits(self) -> bool:
        """Whether any split was frozen on another table."""
        restored = self.restored
        return restored is not None and not restored.is_same_table and self.has_manual_nodes

    @property
    def has_ranked_segments(self) -> bool:
        """Whether `segments` is sorted by the rate of the target class or by the mean."""
        return self.target_class is not None or self.model.rule_extractor.is_regression

    @property
    def test_predictions(self) -> TestPredictions | None:
        """The predictions for Test Data, or None if it is absent or was rejected."""
        return None if self.test_data_result is None else self.test_data_result.test_predictions

    @property
    def has_sampled_shape(self) -> bool:
        """Whether the tree was fitted to a sample and `model` has the statistics of all rows."""
        return self.fit_result.training_data.is_sample and not self.is_preliminary

    def get_node_paths(self, nodes: list[int]) -> list[NodePath]:
        """Return the stored form of each of `nodes`."""
        return [get_node_path(self.fit_result, self.edited_tree, node) for node in nodes]

    def get_named_model(self, name: str) -> ID3Model:
        """Return `model` if it is named `name`, else a model of the same tree with that name."""
        model = self.model
        if name == model.name:
            return model
        return self.fit_result.build_model(
            name, model.tree, model.segment_names, model.source_metadata
        )
