"""Fills the tree widget's explanation panel, for the current node or for a listed row."""

from functools import partial

from ...contacts.row_list import RowList
from ...core.runtime.parallel import ProgressCallback
from ...explain.document import Explanation, Paragraph
from ...explain.grading import build_feedback_blocks
from ...explain.node import NodeExplanation, explain_node
from ..common.explanation_panel import ExplanationPanel
from ..common.jobs import BackgroundJob
from .edit_controls import TreeEditControls
from .messages import describe_selection
from .result import TreeResult


class ExplanationPresenter:
    """Builds explanations in `job`, and shows them in `panel` and in `edit_controls`."""

    def __init__(
        self, job: BackgroundJob, panel: ExplanationPanel, edit_controls: TreeEditControls
    ) -> None:
        self._job = job
        self._panel = panel
        self._edit_controls = edit_controls
        #: Whether the last explanation is that of a row.
        self.is_row_explained = False

    def explain_node(self, result: TreeResult | None, is_quiz: bool, column: int | None) -> None:
        """Start explaining the current node, with the details of feature `column` if given."""
        self.is_row_explained = False
        if result is not None:
            task = partial(_explain_node, result, result.current_node, column, is_quiz)
            self._job.start_task(task, partial(self._show_node, result))

    def explain_row(self, result: TreeResult | None, item: int) -> None:
        """Start explaining the row at `item` of the Rows tab."""
        if result is not None and result.rows is not None:
            self.is_row_explained = True
            task = partial(_explain_row, result, result.rows, item)
            self._job.start_task(task, self._panel.show_explanation)

    def _show_node(self, result: TreeResult, explanation: NodeExplanation) -> None:
        if result.quiz_attempt is not None:
            explanation.blocks[1:1] = build_feedback_blocks(result.quiz_attempt)
        if text := describe_selection(result):
            explanation.blocks.insert(0, Paragraph(text=text, is_note=True))
        self._panel.show_explanation(explanation)
        self._edit_controls.show_explanation(explanation)


def _explain_node(
    result: TreeResult, node: int, column: int | None, is_quiz: bool, progress: ProgressCallback
) -> NodeExplanation:
    return explain_node(
        result.fit_result,
        result.sample_model,
        node,
        column,
        is_quiz,
        progress,
        target_class=result.target_class,
        full_data_model=result.model if result.has_sampled_shape else None,
    )


def _explain_row(
    result: TreeResult, rows: RowList, item: int, progress: ProgressCallback
) -> Explanation:
    """Explain the segment of the row at `item` of `rows`, under that row's name."""
    index = int(rows.ranking.row_indices[item])
    (leaf,) = result.model.leaves(rows.data[index : index + 1])
    explanation = _explain_node(result, int(leaf), column=None, is_quiz=False, progress=progress)
    value_text = rows.format_value(rows.ranking.expected[item])
    introduction = Paragraph(f"{rows.title} is {value_text}. This is its segment:")
    return Explanation(title=rows.format_name(item), blocks=[introduction, *explanation.blocks])
