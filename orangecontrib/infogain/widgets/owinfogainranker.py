"""The Info Gain Ranker widget."""

from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any, override

import numpy as np
from AnyQt.QtWidgets import QApplication, QLineEdit
from Orange.data import Table
from Orange.preprocess import Preprocess
from Orange.preprocess.score import Scorer
from Orange.widgets.widget import AttributeList, Msg, Output
from orangewidget.io import ClipboardFormat
from orangewidget.utils.saveplot import save_plot

from ..core.errors import DataError
from ..core.ranking.scoring import AUTO_MEASURE, MAX_BINS, ScoringOptions
from ..data.provenance import selection_providers
from ..explain.feature import format_chart_title
from ..explain.solution import build_ranking_solution
from ..formatting import weka
from ..formatting.values import MEASURE_NAMES, escape_formulas, format_list, quote_name
from ..ranking.group_summary import GroupSummary
from ..ranking.outputs import build_scores_table
from ..ranking.selection import InfoGainScorer, KeepFeatures, SelectedFeatures, SelectionRule
from .common.controls import create_vbox, set_row_visible
from .common.export_scene import ExportScene, create_chart_scene
from .common.exports import MenuGroup
from .common.options_widget import create_workflow_setting
from .common.output_dispatch import OutputSpec, create_lazy_table_spec
from .common.supervised_widget import SupervisedWidget
from .common.table_view import LazyTableView
from .ranking import control_options, messages, tasks
from .ranking.feature_model import FeatureTableModel
from .ranking.report import create_report_builder
from .resources import get_icon_path

#: The filter field is hidden for up to this many features.
_MAX_FEATURES_WITHOUT_FILTER = 25


class OWInfoGainRanker(SupervisedWidget):
    """Widget that ranks features by their score against the target and outputs a selection."""

    name = "Info Gain Ranker"
    description = "Rank features by what they tell about the target, and keep the best."
    icon = get_icon_path("InfoGainRanker")
    priority = 10
    keywords = "information gain, entropy, rank, feature selection, attribute selection, weka, cfs"
    offers_low_values = True
    collapsed_panel_width = 300
    placeholder_text = "Connect data to see which of its columns tell the most about the target."

    class Outputs:
        reduced_data = Output("Reduced Data", Table, default=True)
        scores = Output("Scores", Table)
        features = Output("Features", AttributeList, dynamic=False)
        discretized_data = Output("Discretized Data", Table)
        preprocessor = Output("Preprocessor", Preprocess, dynamic=False)
        scorer = Output("Scorer", Scorer, dynamic=False)

    class Warning(SupervisedWidget.Warning):
        no_features_selected = Msg("No feature is kept. Choose another way under Keep.")
        checked_features_missing = Msg(
            "Ticked, but not among this data's features: {}. "
            "The ticks return with the columns, unless you change one."
        )

    measure = create_workflow_setting(AUTO_MEASURE, control_options.MEASURE_OPTIONS)
    numeric = create_workflow_setting("mdl", control_options.DISCRETIZATION_OPTIONS)
    bins = create_workflow_setting(10)
    missing = create_workflow_setting("spread", control_options.MISSING_VALUE_OPTIONS)
    cross_validate = create_workflow_setting(False)
    keep = create_workflow_setting("all", control_options.SELECTION_MODE_OPTIONS)
    n_best = create_workflow_setting(5)
    threshold = create_workflow_setting(0.0)
    subset_method = create_workflow_setting("cfs", control_options.SUBSET_METHOD_OPTIONS)
    n_subset = create_workflow_setting(5)
    kept_names: list[str] = create_workflow_setting([])

    state: tasks.RankerResult | None

    def __init__(self) -> None:
        super().__init__()
        self._add_main_controls()
        self._add_advanced_controls()
        self._add_results_pane()
        self.recompute_results()

    @classmethod
    @override
    def migrate_settings(cls, settings: dict[str, Any], version: int | None) -> None:
        super().migrate_settings(settings, version)
        if version is not None and version < 3:
            settings.setdefault("measure", "info_gain")  # The default of those versions.

    # Layout

    def _add_main_controls(self) -> None:
        self.add_target_controls()
        self.measure_combo = self.create_combo_box(
            "measure", control_options.MEASURE_OPTIONS, self.recompute_results
        )
        self.selection_mode_combo = self.create_combo_box(
            "keep",
            control_options.SELECTION_MODE_OPTIONS,
            lambda: self._set_selection_mode(self.keep),
        )
        # Changing a mode's parameter also activates that mode.
        set_best_mode = partial(self._set_selection_mode, "best")
        set_threshold_mode = partial(self._set_selection_mode, "threshold")
        set_subset_mode = partial(self._set_selection_mode, "subset")
        self.subset_method_combo = self.create_combo_box(
            "subset_method", control_options.SUBSET_METHOD_OPTIONS, set_subset_mode
        )
        n_best_spin = self.create_spin_box("n_best", (1, 999_999, 1), "", set_best_mode)
        threshold_spin = self.create_spin_box(
            "threshold", (0.0, 99_999.0, 0.01), "", set_threshold_mode
        )
        n_subset_spin = self.create_spin_box("n_subset", (1, 999_999, 1), "", set_subset_mode)
        self.form.addRow("Score", self.measure_combo)
        self.form.addRow("Keep", self.selection_mode_combo)
        self.form.addRow("How many", n_best_spin)
        self.form.addRow("Above", threshold_spin)
        self.form.addRow("Choose", self.subset_method_combo)
        self.form.addRow("How many", n_subset_spin)
        self._update_selection_controls()

    def _add_advanced_controls(self) -> None:
        self.discretization_combo = self.create_combo_box(
            "numeric", control_options.DISCRETIZATION_OPTIONS, self.recompute_results
        )
        self.missing_values_combo = self.create_combo_box(
            "missing", control_options.MISSING_VALUE_OPTIONS, self.recompute_results
        )
        bins_spin = self.create_spin_box("bins", (2, MAX_BINS, 1), "", self.recompute_results)
        self.add_more_options(
            {
                "Numbers": self.discretization_combo,
                "Bins": bins_spin,
                "Blanks": self.missing_values_combo,
            }
        )
        tooltip = "Show how scores and ranks vary over ten folds. Weka: Cross-validation mode."
        check_box = self.create_check_box(
            "cross_validate", "Cross-validate the ranking", tooltip, self._update_feature_table
        )
        self.more_options_section.form.addRow(check_box)

    def _add_results_pane(self) -> None:
        self.filter_edit = QLineEdit(placeholderText="Filter by name…", clearButtonEnabled=True)
        self.filter_edit.textChanged.connect(self._on_filter_changed)
        self.feature_model = FeatureTableModel()
        self.feature_model.check_state_changed.connect(self._on_check_state_changed)
        self.feature_view = LazyTableView(self.feature_model, word_wrap=True)
        self.feature_view.current_item_changed.connect(self._explain_item)
        self.explanation_panel.chart_links = {"copy": "Copy chart", "save": "Save chart…"}
        self.explanation_panel.link_clicked.connect(self._export_feature_chart)
        self.export_button.add_report_actions(
            lambda: create_report_builder(self.state, self.selected_columns)
        )
        self.export_button.add_solution_actions(
            lambda: partial(build_ranking_solution, self.feature_model.result.ranking)
        )
        self.export_button.add_action("Copy as Weka text", self._copy_weka_text, MenuGroup.TEACHING)
        results_view = create_vbox(self.feature_view)
        results_view.layout().addWidget(self.filter_edit)
        self.finish_layout(results_view)

    @override
    def create_scene(self, scale: float) -> ExportScene | None:
        if self.state is None or self.state.is_preliminary:
            return None
        selected_columns = self.selected_columns
        if selected_columns is None:
            return None
        chart, title, subtitle = messages.build_ranking_chart(self.state, selected_columns)
        return create_chart_scene([chart], title, subtitle, self.font(), scale)

    def _export_feature_chart(self, action: str) -> None:
        """Export the current feature's chart. `action` is "copy" or "save"."""
        explanation = self.explanation_panel.explanation
        item = self.feature_view.current_item
        if self.state is None or item is None or explanation is None or explanation.chart is None:
            return
        group_summary = self.state.group_summary
        scene = create_chart_scene(
            [explanation.chart],
            title=format_chart_title(group_summary, item),
            subtitle=group_summary.overall_summary,
            font=self.font(),
        )
        if action == "copy":
            ClipboardFormat.write_image(None, scene)
        else:
            save_plot(scene, self.graph_writers)

    # Inputs and settings

    @override
    def on_target_class_changed(self) -> None:
        result = self.state
        if result is not None:
            self._update_group_summary(result)
            self._update_feature_table()
            self._explain_item(self.feature_view.current_item or 0)

    def _update_group_summary(self, result: tasks.RankerResult) -> None:
        """Replace the result's group summary unless it already agrees with `look_for`."""
        target_class = result.ranking.prepared.resolve_target_class(self.look_for)
        is_ascending = result.ranking.prepared.resolve_is_ascending(self.look_for)
        summary = result.group_summary
        if (target_class, is_ascending) != (summary.target_class, summary.is_ascending):
            result.group_summary = GroupSummary(result.ranking, target_class, is_ascending)

    @property
    def scoring_options(self) -> ScoringOptions:
        """The scoring options from the settings. Raises `DataError` if they are incompatible."""
        return ScoringOptions(
            measure=self.measure, numeric=self.numeric, missing=self.missing, bins=self.bins
        )

    def _get_applied_options(self) -> ScoringOptions:
        """Return the options as resolved for the ranked target or, without one, as set."""
        return self.state.ranking.feature_scores.options if self.state else self.scoring_options

    @property
    def selection_rule(self) -> SelectionRule:
        """The feature selection rule from the settings."""
        if self.keep == "subset":
            return SelectionRule(mode=self.subset_method, k=self.n_subset)
        names = tuple(self.kept_names) if self.keep == "by_hand" else ()
        return SelectionRule(mode=self.keep, k=self.n_best, threshold=self.threshold, names=names)

    @property
    def selected_columns(self) -> np.ndarray | None:
        """The indices of the selected columns, or None until they can be determined."""
        return self.state.get_selected_columns(self.selection_rule) if self.state else None

    def _set_selection_mode(self, mode: str) -> None:
        # Manual mode restores the stored names or, if there are none, starts from the selection.
        if mode == "by_hand" and not self.kept_names:
            self._store_checked_names()
        self.keep = mode
        self._update_selection_controls()
        self._update_selection()

    def _update_selection_controls(self) -> None:
        self.selection_mode_combo.set_key_silently(self.keep)
        for control, is_visible in (
            (self.controls.n_best, self.keep == "best"),
            (self.controls.threshold, self.keep == "threshold"),
            (self.subset_method_combo, self.keep == "subset"),
            (self.controls.n_subset, self.keep == "subset" and self.subset_method != "cfs"),
        ):
            set_row_visible(self.form, control, is_visible)

    def _store_checked_names(self) -> None:
        if self.selected_columns is not None:
            checked_items = np.flatnonzero(self.feature_model.is_selected).tolist()
            self.kept_names = [self.feature_model.feature_names[item] for item in checked_items]

    def _on_check_state_changed(self) -> None:
        self._store_checked_names()
        self._set_selection_mode("by_hand")

    # Background tasks

    @override
    def clear_results(self) -> None:
        super().clear_results()
        self.feature_view.clear_contents()

    @override
    def start_task(self) -> None:
        uses_bin_count = self.numeric in ("equal_frequency", "equal_width")
        set_row_visible(self.more_options_section.form, self.controls.bins, uses_bin_count)
        try:
            options = self.scoring_options
        except DataError as error:
            self.show_error(str(error))
            return
        input_data = self.input_data
        if input_data is None:
            self.send_outputs()
        else:
            task = partial(
                tasks.compute_ranker_result, input_data, options, self.data_options, self.look_for
            )
            self.primary_job.start_task(task, self._on_ranking_result)

    def _on_ranking_result(self, result: tasks.RankerResult) -> None:
        # Preserve the current item when the result replaces a preliminary one.
        current_item = self.feature_view.current_item if self.state is not None else None
        self.state = result
        ranking = result.ranking
        self._update_group_summary(result)
        info_messages = [self.target_combo.info_message, *ranking.info_messages]
        if self.overrides_domain_target:
            info_messages.append(
                "Preprocessor and Scorer use the target of the data they are given: "
                "set it with Select Columns."
            )
        self.show_diagnostics(result.diagnostics, info_messages)
        self.update_target_classes(ranking.prepared, result.group_summary.target_class)
        has_many_features = len(ranking.scores) > _MAX_FEATURES_WITHOUT_FILTER
        self.filter_edit.setVisible(has_many_features or bool(self.filter_edit.text()))
        self.notice_bar.show_notices(result.build_notices())
        self._update_feature_table()
        if current_item is None:
            current_item = int(ranking.order[0])
        self.feature_view.set_current_item(current_item)
        self._explain_item(current_item)
        self.show_results()

    def _update_selection(self) -> None:
        """Apply the selection rule to the existing scores and send the outputs."""
        result = self.state
        rule = self.selection_rule
        selected_columns = self.selected_columns
        if result is None:
            if not self.primary_job.is_running:
                self.commit.deferred()
            return
        self._update_summary_label(result)
        if result.is_preliminary:  # The selection is not sent until the exact counts are available.
            columns = result.ranking.order if selected_columns is None else selected_columns
            self.feature_model.set_selected_columns(columns, subset=None)
            return
        if selected_columns is None:
            self.secondary_job.cancel()
            task = partial(tasks.compute_selection_inputs, result, rule)
            self.primary_job.start_task(task, lambda _: self._update_selection())
            return
        self.feature_model.set_selected_columns(selected_columns, result.get_subset(rule))
        self.Warning.no_features_selected(shown=not len(selected_columns))
        missing_names = sorted(set(rule.names).difference(result.ranking.names))
        self.Warning.checked_features_missing(
            format_list([quote_name(name) for name in missing_names]), shown=bool(missing_names)
        )
        self.send_outputs()
        self.primary_job.cancel()
        if result.has_pending_results(self.cross_validate) and not self.secondary_job.is_running:
            self.secondary_job.start_task(
                partial(tasks.compute_secondary_results, result, self.cross_validate),
                self._on_secondary_result,
            )

    def _on_secondary_result(self, result: tasks.RankerResult) -> None:
        self.feature_model.emit_data_changed()
        self._update_summary_label(result)
        self.notice_bar.show_notices(result.build_notices())
        if self.feature_view.current_item is not None:
            self._explain_item(self.feature_view.current_item)
        if self.auto_commit:
            self.commit.now()  # The Scores output has new columns.

    # Display

    def _update_feature_table(self) -> None:
        if self.state is not None:
            self.secondary_job.cancel()
            columns = self.feature_model.load_result(self.state, self.cross_validate)
            items = self.feature_model.filter_items(self.filter_edit.text())
            self.feature_view.set_contents(columns, items)
            self._update_selection()

    def _on_filter_changed(self, text: str) -> None:
        if self.state is not None:
            items = self.feature_model.filter_items(text)
            self.feature_model.set_contents(self.feature_model.columns, items)

    def _update_summary_label(self, result: tasks.RankerResult) -> None:
        self.summary_label.setText(messages.format_summary(result, self.selected_columns))

    def _explain_item(self, item: int) -> None:
        if self.state is not None:
            task = partial(tasks.build_explanation, self.state, item)
            self.explanation_job.start_task(task, self.explanation_panel.show_explanation)

    def _copy_weka_text(self) -> None:
        result = self.state
        selected_columns = self.selected_columns
        if result is None or selected_columns is None:
            return
        names = [name.replace("\n", " ").replace("\t", " ") for name in result.ranking.names]
        subset = result.get_subset(self.selection_rule)
        if subset is not None:
            text = weka.format_subset(names, subset.column_indices, subset.merit)
        elif self.cross_validate and result.cv_result is not None:
            text = weka.format_ranking_cv(names, result.cv_result)
        else:
            text = weka.format_ranking(names, result.ranking.scores, selected_columns)
        QApplication.clipboard().setText(escape_formulas(text))

    # Outputs

    @override
    def build_output_specs(self) -> dict[Output, OutputSpec]:
        outputs = self.Outputs
        result = self.state
        rule = self.selection_rule
        specs = {}
        # Preprocessor and Scorer require no data, only compatible settings.
        with suppress(DataError):
            options = asdict(self.scoring_options) | self.data_options.to_keywords()
            create_preprocessor = partial(
                KeepFeatures,
                keep=rule.mode,
                k=rule.k,
                threshold=rule.threshold,
                names=rule.names,
                **options,
            )
            specs[outputs.preprocessor] = OutputSpec(
                cache_key=(rule, options), create_value=create_preprocessor
            )
            # The scorer's name heads a column in Orange's Rank widget.
            scorer_options = options | {"measure": self._get_applied_options().measure}
            specs[outputs.scorer] = OutputSpec(
                cache_key=scorer_options, create_value=partial(InfoGainScorer, **scorer_options)
            )
        if result is None or result.is_preliminary:
            return specs

        ranking = result.output_ranking
        significance = result.significance
        cv_result = result.cv_result if self.cross_validate else None
        specs[outputs.scores] = create_lazy_table_spec(
            cache_key=(result, significance is None, cv_result is None),
            build_table=partial(build_scores_table, ranking, significance, cv_result),
            n_rows=len(ranking.scores),
        )
        columns = self.selected_columns
        if columns is None:
            return specs

        selected_features = SelectedFeatures(ranking=ranking, rule=rule, column_indices=columns)
        # Select Columns may apply the Features output to a table that has no provenance tag.
        result.selection = selected_features.build_selection()
        selection_providers.add(result.selection)
        data = ranking.prepared.data
        attributes = data.domain.attributes
        cache_key = (ranking, rule, columns.tobytes())
        specs[outputs.reduced_data] = create_lazy_table_spec(
            cache_key, selected_features.build_reduced_table, len(data)
        )
        specs[outputs.discretized_data] = create_lazy_table_spec(
            cache_key, selected_features.build_discretized_table, len(data)
        )
        specs[outputs.features] = OutputSpec(
            cache_key=cache_key,
            create_value=lambda: AttributeList(attributes[column] for column in columns),
        )
        return specs

    def send_report(self) -> None:
        if self.state is None:
            return
        mode_parameters = {
            "best": self.n_best,
            "threshold": self.threshold,
            "subset": f"– {self.subset_method_combo.currentText()}",
        }
        mode_parameter = mode_parameters.get(self.keep, "")
        options = self._get_applied_options()
        captions = {key: caption for key, caption, _ in control_options.DISCRETIZATION_OPTIONS}
        self.report_summary(
            {
                "Score": MEASURE_NAMES[options.measure],
                "Numbers": captions[options.numeric],
                "Blanks": self.missing_values_combo.currentText(),
                "Keep": f"{self.selection_mode_combo.currentText()} {mode_parameter}",
            },
            messages.describe_top_features(self.state),
        )
        if scene := self.create_scene(scale=0.7):
            self.report_plot("", scene)
        self.report_raw(self.feature_model.build_report_html())
        self.report_raw(self.explanation_panel.build_report_html())
