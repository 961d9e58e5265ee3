"""The ID3 Tree widget."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, override

from Orange.data import Table
from Orange.preprocess import Preprocess
from Orange.widgets.settings import Setting
from Orange.widgets.utils.annotated_data import ANNOTATED_DATA_SIGNAL_NAME
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Input, Msg, Output

from ..core.data.folds import DEFAULT_N_FOLDS, DEFAULT_TRAINING_PERCENT
from ..evaluation.modes import EvaluationOptions
from ..explain.document import Explanation
from ..explain.grading import (
    QuizAttempt,
    build_attempt_history,
    format_quiz_score,
)
from ..formatting.values import format_count
from ..tree.edits import Edit
from ..tree.learner import ID3Learner
from ..tree.model import ID3Model
from ..tree.node_paths import NodePath, has_branch_indices
from ..tree.segment_names import SegmentNames
from .common.export_scene import ExportScene
from .common.options_widget import create_workflow_setting
from .common.output_dispatch import OutputSpec
from .common.predictions_patch import patch_predictions_widget
from .resources import get_icon_path
from .tree import messages, quiz, tasks
from .tree.checks import TreeChecks, run_checks
from .tree.edit_controls import TreeEditControls
from .tree.edit_notices import build_freeze_offers, describe_dropped_edits
from .tree.explanation_presenter import ExplanationPresenter
from .tree.exports import TreeExportMenu
from .tree.learner_widget import TreeLearnerWidget
from .tree.node_menu import NodeMenu
from .tree.notices import build_tree_notices
from .tree.outputs import build_table_output_specs
from .tree.result import TreeRequest, TreeResult
from .tree.tabs import TreeTabs
from .tree.text_tab import TextTab


class _PendingEdit(NamedTuple):
    """A manual edit whose result has not arrived yet."""

    is_tentative: bool  # whether it is reverted if it cannot be applied to the tree
    quiz_answers: tuple[str, str] | None


class OWID3Tree(TreeLearnerWidget):
    """Fits, displays, explains and evaluates a decision tree, and supports manual edits.

    The primary job computes the `TreeResult` in `state`. The secondary job then runs the checks,
    such as cross-validation, and the explanation job explains the current node.
    """

    name = "ID3 Tree"
    description = (
        "Find segments with a small decision tree, or study ID3, C4.5 and CART step by step."
    )
    icon = get_icon_path("ID3Tree")
    priority = 20
    keywords = "decision tree, segments, regression tree, id3, c4.5, j48, cart, rules, weka"
    placeholder_text = "Connect data to grow a tree. The Learner output is ready without it."

    class Inputs(TreeLearnerWidget.Inputs):
        test_data = Input("Test Data", Table)
        preprocessor = Input("Preprocessor", Preprocess)

    class Outputs:
        learner = Output("Learner", ID3Learner, dynamic=False)
        model = Output("Model", ID3Model, dynamic=False)
        selected_data = Output("Selected Data", Table, default=True)
        annotated_data = Output(ANNOTATED_DATA_SIGNAL_NAME, Table)
        rules = Output("Rules", Table)
        predictions = Output("Predictions", Table)
        contacts = Output("Contacts", Table)

    class Warning(TreeLearnerWidget.Warning):
        edit_failed = Msg("{}")
        test_data_issues = Msg("{}")
        selected_nodes_missing = Msg("This tree lacks {}. The selection returns with the old tree.")

    #: The value of an `EvaluationMode`, or empty for the most informative available mode.
    tested_on = create_workflow_setting("")
    n_folds = create_workflow_setting(DEFAULT_N_FOLDS)
    seed = create_workflow_setting(1)
    training_percent = create_workflow_setting(DEFAULT_TRAINING_PERCENT)
    tests_later_rows = True
    offers_low_values = True
    collapsed_panel_width = 276
    builder_open = Setting(False)
    quiz = create_workflow_setting(False)
    #: The first quiz attempt at each node of each table.
    attempts: list[QuizAttempt] = create_workflow_setting([])
    edits: list[Edit] = create_workflow_setting([])
    selection: list[NodePath] = create_workflow_setting([])
    segment_names: SegmentNames = create_workflow_setting({})
    #: [actual class, predicted class] of a confusion matrix cell that is selected instead of nodes.
    cell: list[str] = create_workflow_setting([])

    def __init__(self) -> None:
        super().__init__()
        self.test_data: Table | None = None
        self._stage_cache = tasks.StageCache()
        self._checks: TreeChecks | None = None  # None until the checks are started
        self._pending_edit: _PendingEdit | None = None
        self.add_target_controls()
        self.add_method_controls()
        self._add_edit_controls()
        self._explanations = ExplanationPresenter(
            self.explanation_job, self.explanation_panel, self.edit_controls
        )
        self.add_more_options(self.method_controls.option_controls)
        self._add_result_views()
        self._add_node_menu()
        self.recompute_results()

    @classmethod
    @override
    def migrate_settings(cls, settings: dict[str, Any], version: int | None) -> None:
        super().migrate_settings(settings, version)
        # Only settings from a workflow contain "edits"; the user's stored defaults do not.
        if version == 1 and "edits" in settings:
            settings.setdefault("method", "id3")

    # Layout

    def _add_edit_controls(self) -> None:
        section = self.add_collapsible_section("builder_open", "Step through, or build by hand")
        tooltip = (
            "Hide a node's scores until you have worked them out, and keep your first answers."
        )
        quiz_check_box = self.create_check_box("quiz", "Quiz", tooltip, self._on_quiz_toggled)
        self.edit_controls = TreeEditControls(section, quiz_check_box, self.primary_job)
        self.edit_controls.edits_changed.connect(partial(self._on_edits_changed, False))
        self.edit_controls.edit_attempted.connect(partial(self._on_edits_changed, True))
        self.edit_controls.edit_rejected.connect(self.Warning.edit_failed)
        self.edit_controls.feature_changed.connect(
            lambda: self._start_explanation(self.edit_controls.feature_combo.currentIndex())
        )

    def _add_result_views(self) -> None:
        self._export_menu = TreeExportMenu(
            self.export_button,
            run_task=self.run_export,
            show_message=self.Information.export_finished,
            get_terms=lambda: self.rows_tab.terms,
            is_busy=lambda: self.primary_job.is_running or self.secondary_job.is_running,
        )
        text_tab = TextTab(
            self.create_spin_box("n_folds", (2, 1000, 1), "", self.recompute_results),
            self.create_spin_box("training_percent", (1, 99, 1), "", self.update_results),
            self.create_spin_box(
                "seed", (0, 10**9, 1), "It decides how rows are dealt.", self.recompute_results
            ),
        )
        self.tabs = TreeTabs(text_tab, self.rows_tab)
        self.rows_tab.item_selected.connect(
            lambda item: self._explanations.explain_row(self.state, item)
        )
        self.tabs.currentChanged.connect(self._on_tab_changed)
        self.tree_view = self.tabs.tree_view
        evaluation_tab = self.tabs.evaluation_tab
        self.tree_view.selection_changed.connect(self._on_selection_changed)
        for combo_box in (evaluation_tab.evaluation_mode_combo, text_tab.evaluation_mode_combo):
            combo_box.mode_changed.connect(lambda mode: self.apply_settings(tested_on=mode))
        evaluation_tab.confusion_table.cell_selected.connect(
            lambda cell: self.apply_settings(cell=cell, selection=[])
        )
        evaluation_tab.cut_off_changed.connect(self._on_cut_off_changed)
        self.explanation_panel.link_clicked.connect(
            lambda link: self._start_explanation(int(link.partition(":")[2]))
        )
        self.secondary_job.state_changed.connect(self._on_secondary_job_state_changed)
        self.finish_layout(self.tabs)

    def _add_node_menu(self) -> None:
        menu = self.node_menu = NodeMenu(self, self.edit_controls)
        self.tree_view.menu_requested.connect(menu.show_for_node)
        self.tabs.segments_tab.menu_requested.connect(menu.show_for_node)
        menu.names_changed.connect(lambda names: self.apply_settings(segment_names=names))
        menu.feature_excluded.connect(
            lambda name: self._on_notice_action(
                {"excluded_columns": [*self.excluded_columns, name], "selection": []}
            )
        )

    @override
    def create_scene(self, scale: float) -> ExportScene | None:
        subtitle = messages.format_export_subtitle(self.state) if self.state else ""
        return self.tree_view.create_export_scene(subtitle, scale)

    # Inputs and settings

    @Inputs.test_data
    @check_sql_input
    def set_test_data(self, data: Table | None) -> None:
        """Set the table to predict."""
        self.test_data = data

    @Inputs.preprocessor
    def set_preprocessor(self, preprocessor: Preprocess | None) -> None:
        """Set the preprocessor, which invalidates the fitted tree."""
        self.preprocessor = preprocessor
        self.clear_results()

    def setCaption(self, caption: str) -> None:
        """Resend the learner and the model, which are named after `caption` in other widgets."""
        is_renamed = hasattr(self, "tabs") and self.learner.name != caption
        super().setCaption(caption)
        if is_renamed and not self.primary_job.is_running:
            self.send_outputs()

    @override
    def apply_settings(self, **settings: object) -> None:
        self._pending_edit = None
        super().apply_settings(**settings)

    @override
    def on_target_changed(self) -> None:
        self.leaves = 0
        self.cut_off = []
        self.cell = []
        self.recompute_results()

    @override
    def on_target_class_changed(self) -> None:
        self.apply_settings(cut_off=[])

    def _on_tab_changed(self, _index: int) -> None:
        # The contents of this tab are computed only while it is visible.
        if self.tabs.is_text_tab_active:
            self.update_results()
        if self._explanations.is_row_explained:
            self._start_explanation()

    def _on_cut_off_changed(self, probability: float | None) -> None:
        if self.state is not None and self.state.target_class is not None:
            class_name = self.state.model.target.values[self.state.target_class]
            self.apply_settings(cut_off=[] if probability is None else [class_name, probability])

    def _on_quiz_toggled(self) -> None:
        self.edit_controls.update_quiz_mode()
        self._start_explanation()

    def _on_edits_changed(
        self,
        is_tentative: bool,
        edits: list[Edit],
        selection: list[NodePath],
        quiz_answers: tuple[str, str] | None = None,
    ) -> None:
        self.edits = edits
        self.selection = selection
        self.cell = []
        self._pending_edit = _PendingEdit(is_tentative=is_tentative, quiz_answers=quiz_answers)
        self.update_results()

    def _on_selection_changed(self) -> None:
        result = self.state
        if result is not None:
            paths = result.get_node_paths(self.tree_view.selected_nodes)
            self.apply_settings(selection=paths, cell=[])

    # Background tasks

    @override
    def clear_results(self) -> None:
        super().clear_results()
        self._stage_cache = tasks.StageCache()
        self._checks = None
        self._pending_edit = None
        self.tabs.clear_result()
        self.edit_controls.show_result(None)
        self._export_menu.set_result(None, None)

    @override
    def start_task(self) -> None:
        self.update_method_controls()
        input_data = self.input_data
        if input_data is None:
            self.send_outputs()
            return
        request = TreeRequest(
            input_data=input_data,
            learner=self.learner,
            target_class_name=self.look_for,
            cut_off=self.cut_off,
            edits=self.edits,
            selection=self.selection,
            segment_names=self.segment_names,
            confusion_cell=self.cell,
            test_data=self.test_data,
            evaluation_mode=self.tested_on,
            evaluation_options=self._evaluation_options,
            checks=self._checks or TreeChecks(),
            is_text_tab_active=self.tabs.is_text_tab_active,
            quiz_answers=self._pending_edit and self._pending_edit.quiz_answers,
        )
        task = partial(tasks.compute_tree_result, request, self._stage_cache)
        self.primary_job.start_task(task, self._on_done, self._show_result)

    @property
    def _evaluation_options(self) -> EvaluationOptions:
        return EvaluationOptions(
            folds=self.n_folds, seed=self.seed, training_percent=self.training_percent
        )

    def _on_done(self, result: TreeResult) -> None:
        edit = self._pending_edit
        self._pending_edit = None
        is_rejected = (
            edit is not None
            and edit.is_tentative
            and result.applied_edits != result.requested_edits
        )
        if is_rejected:
            self.edits = self.edit_controls.discard_last_edit()
            result = replace(result, requested_edits=self.edits)
        elif edit is not None and self.quiz and self.state is not None:
            self.attempts = quiz.record_first_attempts(self.attempts, self.state, result)
        result = self._store_conditions(result)
        uses_domain_target = self.input_data is not None and self.input_data.uses_domain_target
        if not uses_domain_target:
            patch_predictions_widget(result.model, self.data)
        if self._checks is None or not self._checks.is_for_tree(
            result.fit_result, result.manual_tree
        ):
            self._start_checks(result)
        self._show_messages(result, uses_domain_target)
        if is_rejected:
            self.Warning.edit_failed(messages.INVALID_SPLIT_MESSAGE)
        self._show_result(result)
        self.send_outputs()

    def _store_conditions(self, result: TreeResult) -> TreeResult:
        """Store a newly frozen tree, and migrate a selection that has branch indices."""
        is_outdated = result.new_restore_edit or any(map(has_branch_indices, self.selection))
        if is_outdated and len(result.selected_nodes) == len(self.selection):
            self.selection = result.get_node_paths(result.selected_nodes)
        if result.new_restore_edit is None:
            return result
        self.edits = [result.new_restore_edit]
        self.segment_names = result.segment_names
        return replace(result, requested_edits=self.edits, applied_edits=self.edits)

    def _start_checks(self, result: TreeResult) -> None:
        self._checks = result.checks
        if len(result.fit_result.prepared.dataset.row_indices) > 1:
            estimator = self.learner.build_estimator()
            task = partial(
                run_checks,
                result.fit_result,
                result.manual_tree,
                result.may_overlap,
                estimator,
                self._evaluation_options,
            )
            self.secondary_job.start_task(task, self._on_checks_updated)

    def _on_checks_updated(self, checks: TreeChecks) -> None:
        self._checks = checks
        self.update_results()

    def _on_secondary_job_state_changed(self) -> None:
        # A canceled job delivers no result, so its progress text must be removed here.
        if not self.secondary_job.is_running and self.state is not None:
            self._show_evaluation(self.state)

    # Display

    def _show_messages(self, result: TreeResult, uses_domain_target: bool) -> None:
        self.show_diagnostics(
            result.diagnostics,
            [
                self.target_combo.info_message,
                *messages.build_info_messages(
                    result, uses_domain_target, self.overrides_domain_target
                ),
            ],
        )
        # Retain the warning about a rejected edit if only the checks have changed.
        old_result = self.state
        if (
            old_result is None
            or old_result.is_preliminary
            or old_result.checks is result.checks
            or old_result.edited_tree is not result.edited_tree
        ):
            message = describe_dropped_edits(result)
            self.Warning.edit_failed(message, shown=bool(message))
        n_missing_nodes = len(self.selection) - len(result.selected_nodes)
        self.Warning.selected_nodes_missing(
            format_count(n_missing_nodes, "selected node"), shown=n_missing_nodes > 0
        )
        test_data_message = ""
        if result.test_data_result:
            test_data_message = " ".join(result.test_data_result.notices)
        self.Warning.test_data_issues(test_data_message, shown=bool(test_data_message))

    def _show_result(self, result: TreeResult) -> None:
        old_result = self.state
        self.state = result
        self.show_results()
        self.update_target_classes(result.fit_result.prepared, result.target_class)
        self.update_method_controls()
        self._show_evaluation(result)
        self.tabs.show_result(result)
        self.edit_controls.show_result(result)
        self._export_menu.set_result(result, self.source)
        attempts = quiz.get_table_attempts(self.attempts, result.fit_result)
        score_text = f"{format_quiz_score(attempts)}." if attempts else ""
        self.edit_controls.score_label.setText(score_text)
        if (
            old_result is None
            or old_result.model is not result.model
            or old_result.selected_nodes != result.selected_nodes
            or old_result.target_class != result.target_class
        ):
            self._start_explanation()

    def _show_evaluation(self, result: TreeResult) -> None:
        is_cross_validating = self.secondary_job.is_running or result.checks is not self._checks
        self.summary_label.setText(messages.format_summary(result, is_cross_validating))
        self.notice_bar.show_notices([*build_freeze_offers(result), *build_tree_notices(result)])
        self.tabs.evaluation_tab.show_result(result, self.cell, is_cross_validating)
        self.method_controls.update_leaf_counts(result, self.leaves)

    def _start_explanation(self, column: int | None = None) -> None:
        """Start explaining the current node, with the details of feature `column` if given."""
        self._explanations.explain_node(self.state, self.quiz, column)

    # Outputs

    @override
    def build_output_specs(self) -> dict[Output, OutputSpec]:
        outputs = self.Outputs
        learner = self.learner
        learner_key = (learner.params, learner.name, self.preprocessor)
        specs = {outputs.learner: OutputSpec(cache_key=learner_key, create_value=lambda: learner)}
        result = self.state
        if result is None or self.data is None or result.is_preliminary:
            return specs
        specs[outputs.model] = OutputSpec(
            cache_key=(result.model, learner.name),
            create_value=partial(result.get_named_model, learner.name),
        )
        if result.rows is not None:
            specs[outputs.contacts] = self.build_contacts_spec(result.rows)
        return specs | build_table_output_specs(outputs, result, self.data)

    def send_report(self) -> None:
        result = self.state
        if result is None:
            return
        report_items = {
            "Target": result.fit_result.prepared.target.name,
            **self.method_controls.get_report_items(self.leaves),
        }
        self.report_summary(report_items, messages.describe_top_segments(result))
        if attempts := quiz.get_table_attempts(self.attempts, result.fit_result):
            quiz_history = Explanation(title="Quiz", blocks=build_attempt_history(attempts))
            self.report_raw(self.explanation_panel.build_report_html(quiz_history))
        self.report_plot("", self.create_scene(scale=0.8))
        self.report_raw(self.tabs.segments_tab.build_report_html())
        self.report_raw(self.tabs.evaluation_tab.build_report_html())
        self.report_raw(self.explanation_panel.build_report_html())
